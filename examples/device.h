/* Memory and time on the device that an export is for. A real program has its own way to these.
 * tilewright::platform defines TILEWRIGHT_CUDA, TILEWRIGHT_HIP or TILEWRIGHT_CPU. */
#ifndef EXAMPLES_DEVICE_H
#define EXAMPLES_DEVICE_H

#include <tilewright.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { EXIT_WRONG = 1, EXIT_BAD_INPUT = 2, EXIT_UNSUPPORTED = 3, EXIT_FAULT = 4 };

static inline _Noreturn void stop(int exit_status, const char *message)
{
    fprintf(stderr, "error: %s\n", message);
    exit(exit_status);
}

static inline void require(tw_status status)
{
    if (status != TW_OK)
        stop(status == TW_INVALID_ARGUMENT ? EXIT_BAD_INPUT
             : status == TW_UNSUPPORTED    ? EXIT_UNSUPPORTED
                                           : EXIT_FAULT,
             tw_last_error());
}

/* Aligned for the widest loads: a buffer that is not would get the generic kernel. */
static inline void *host_alloc(size_t bytes)
{
    void *memory = aligned_alloc(64, bytes / 64 * 64 + 64);
    if (!memory)
        stop(EXIT_FAULT, "out of memory");
    return memory;
}

static inline double mean(double sum, long count)
{
    return count > 0 ? sum / (double)count : 0;
}

#if defined(TILEWRIGHT_CUDA)
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#elif defined(TILEWRIGHT_HIP)
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#endif

#ifdef GPU

static inline void require_gpu(GPU(Error_t) error)
{
    if (error != GPU(Success))
        stop(EXIT_FAULT, GPU(GetErrorString)(error));
}

static inline void *device_alloc(size_t bytes)
{
    void *memory = NULL;
    require_gpu(GPU(Malloc)(&memory, bytes));
    return memory;
}

static inline void device_free(void *memory)
{
    require_gpu(GPU(Free)(memory));
}

/* In either direction, after all that the default stream holds. */
static inline void device_copy(void *to, const void *from, size_t bytes)
{
    require_gpu(GPU(Memcpy)(to, from, bytes, GPU(MemcpyDefault)));
}

/* The mean of `repeat` runs on the default stream. */
static inline double milliseconds_of(const tw_plan *plan, const tw_buffers *buffers, long repeat)
{
    GPU(Event_t) start, end;
    float milliseconds = 0;
    require_gpu(GPU(EventCreate)(&start));
    require_gpu(GPU(EventCreate)(&end));
    require_gpu(GPU(EventRecord)(start, NULL));
    for (long i = 0; i < repeat; ++i)
        require(tw_plan_run(plan, buffers, NULL));
    require_gpu(GPU(EventRecord)(end, NULL));
    require_gpu(GPU(EventSynchronize)(end));
    require_gpu(GPU(EventElapsedTime)(&milliseconds, start, end));
    require_gpu(GPU(EventDestroy)(start));
    require_gpu(GPU(EventDestroy)(end));
    return mean(milliseconds, repeat);
}

#else

static inline void *device_alloc(size_t bytes)
{
    return host_alloc(bytes);
}

static inline void device_free(void *memory)
{
    free(memory);
}

static inline void device_copy(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

static inline double milliseconds_of(const tw_plan *plan, const tw_buffers *buffers, long repeat)
{
    struct timespec start, end;
    timespec_get(&start, TIME_UTC);
    for (long i = 0; i < repeat; ++i)
        require(tw_plan_run(plan, buffers, NULL));
    timespec_get(&end, TIME_UTC);
    const double whole = difftime(end.tv_sec, start.tv_sec);
    return mean(1e3 * whole + 1e-6 * (double)(end.tv_nsec - start.tv_nsec), repeat);
}

#endif

#endif
