/* The language of kernels: C that is also C++, over a few things that each target defines.
 *
 *   TW_DEVICE                    marks a function that kernels call
 *   TW_SHARED_CODE               marks one that the host calls too
 *   TW_UNROLL                    asks to unroll a loop whose bounds are constant
 *   TW_HOLD(pointer)             asks to keep in registers an address that many loads start from
 *   TW_RECIPROCAL(x)             1 / x, to within two units in the last place
 *   TW_KERNEL(entry, thread, args_type, block_size)
 *                                defines `entry`, each of whose threads runs thread(args, self)
 *   tw_launch(TW_ENTRY(entry), grid, &args, stream)
 *                                TW_UNSUPPORTED if the grid is too large for the target, and
 *                                TW_DEVICE_ERROR if a call to its runtime failed
 *
 * GPUs, and the simulator in their place, add the raw instructions that vector_gpu.h rests on, and
 *
 *   TW_WAVE                      the threads that run in lockstep
 *   tw_shared()                  the block's shared memory, aligned to 16 bytes
 *   tw_barrier()                 waits for the block, and publishes its shared memory
 *   tw_shuffle_xor(word, mask)   the word of the wave's lane (own lane ^ mask)
 */
#ifndef TW_KERNEL_DIALECT_H
#define TW_KERNEL_DIALECT_H

#include "tilewright.h"

#include <assert.h>
#include <stdbool.h>

#if defined(__CUDACC__) || defined(__HIP__) || defined(TW_SIM)
#define TW_COOPERATIVE 1
#else
#define TW_COOPERATIVE 0
#endif

#ifdef __cplusplus
#define TW_EXTERN_C extern "C"
#define TW_ZEROED \
    {             \
    }
#else
#define TW_EXTERN_C
#define TW_ZEROED {0}
#endif

/* Elements as they are stored. */
typedef float tw_fp32;
typedef uint16_t tw_fp16;
typedef uint16_t tw_bf16;
typedef int8_t tw_int8;
typedef uint8_t tw_uint8;
typedef int32_t tw_int32;
typedef int64_t tw_int64;

typedef struct tw_thread {
    uint32_t block; /* In the grid. */
    uint32_t id;    /* In the block. */
} tw_thread;

typedef struct tw_grid {
    int64_t blocks; /* Along x alone: y and z end at 65,535. */
    uint32_t block_size, shared_bytes;
} tw_grid;

static inline tw_grid tw_grid_of(int64_t blocks, int block_size, int64_t shared_bytes)
{
    const tw_grid grid = {blocks, (uint32_t)block_size, (uint32_t)shared_bytes};
    return grid;
}

#if defined(__HIP__)
#include "kernel/dialect/hip.h"
#elif defined(__CUDACC__)
#include "kernel/dialect/cuda.h"
#elif defined(TW_SIM)
#include "kernel/dialect/sim.h"
#else
#include "kernel/dialect/cpu.h"
#endif

#ifndef TW_RECIPROCAL
#define TW_RECIPROCAL(x) (1.0F / (x))
#endif
#ifndef TW_HOLD
#define TW_HOLD(pointer) (void)(pointer)
#endif

#endif
