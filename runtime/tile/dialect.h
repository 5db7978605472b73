/* The language of kernels: C that is also C++, over a few things that each target defines.
 *
 *   TW_DEVICE                    marks a function that kernels call
 *   TW_HOST_DEVICE               marks one that the host calls too
 *   TW_UNROLL                    asks to unroll a loop whole, once its bounds are constant
 *   TW_HOLD(pointer)             asks to keep in registers an address that many loads start from
 *   TW_RECIPROCAL(x)             1 / x, to within two units in the last place
 *   TW_KERNEL(entry, thread, args_type, block_size)
 *                                defines `entry`, each of whose threads runs thread(args, self)
 *   TW_EAGER_KERNEL(...)         the same, for threads that should issue all their loads at once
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
 *
 * Three hints matter on AMD alone:
 *
 *   TW_UNIFORM(number)           it is the same in the whole wave, so a scalar register holds it
 *   TW_PRIORITY(level)           from here on, the wave issues before those of a lower level
 *   TW_KEEP_ORDER()              the compiler moves no instruction across it
 */
#ifndef TW_TILE_DIALECT_H
#define TW_TILE_DIALECT_H

#include "tile/limits.h"
#include "tile/types.h"

#include <assert.h>
#include <stdalign.h>
#include <stdbool.h>

#if defined(__CUDACC__) || defined(__HIP__) || defined(TW_SIM)
#define TW_GPU 1
#else
#define TW_GPU 0
#endif

/* The values of TW_MATRIX, which names a chip's matrix instructions. */
#define TW_NO_MATRIX 1
#define TW_MFMA_GFX908 2
#define TW_MFMA_GFX90A 3
#define TW_MFMA_GFX942 4
#define TW_MFMA_GFX950 5
#define TW_WMMA_GFX11 6
#define TW_WMMA_GFX12 7
#define TW_MMA 8

#ifdef __cplusplus
#define TW_EXTERN_C extern "C"
#define TW_ZEROED \
    {             \
    }
#else
#define TW_EXTERN_C
#define TW_ZEROED {0}
#endif

/* Of a matrix. */
typedef enum tw_side { TW_ROWS, TW_COLUMNS } tw_side;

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
#include "tile/arch/amd.h"
#elif defined(__CUDACC__)
#include "tile/arch/nvidia.h"
#elif defined(TW_SIM)
#include "tile/arch/sim.h"
#else
#include "tile/arch/cpu.h"
#endif

/* A loop that unrolls whole, so that the arrays which it indexes stay in registers. `count` may
 * come from an argument, as long as that is a constant where the kernel calls. */
#define TW_EACH(i, count) \
    TW_UNROLL             \
    for (int i = 0; i < (count); ++i)

#define TW_PASTE_NOW(a, b) a##b
#define TW_PASTE(a, b) TW_PASTE_NOW(a, b)

#if TW_GPU
#define TW_FITS_SHARED_MEMORY(bytes) ((bytes) <= TW_SHARED_BYTES)
#define TW_THREADS_OF(waves) ((waves) * TW_WAVE)
#else
/* One thread does the work of a block of waves, and shares nothing. */
#define TW_FITS_SHARED_MEMORY(bytes) true
#define TW_THREADS_OF(waves) 1
#endif

#ifndef TW_EAGER_KERNEL
#define TW_EAGER_KERNEL TW_KERNEL
#endif
#ifndef TW_RECIPROCAL
#define TW_RECIPROCAL(x) (1.0F / (x))
#endif
#ifndef TW_UNIFORM
#define TW_UNIFORM(number) (number)
#endif
#ifndef TW_PRIORITY
#define TW_PRIORITY(level) (void)0
#endif
#ifndef TW_KEEP_ORDER
#define TW_KEEP_ORDER() (void)0
#endif
enum { TW_L2_LINE_BYTES = 64 };
#ifndef TW_PREFETCH_TO_L2
#define TW_PREFETCH_TO_L2(address) (void)(address)
#endif
#ifndef TW_HOLD
#define TW_HOLD(pointer) (void)(pointer)
#endif

#endif
