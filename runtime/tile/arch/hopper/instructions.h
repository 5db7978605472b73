/* The instructions that sm_90a adds: barriers in shared memory, the tensor memory accelerator (TMA)
 * and warpgroup matrix products (wgmma). Addresses in shared memory are 32-bit numbers. */
#ifndef TW_TILE_ARCH_HOPPER_INSTRUCTIONS_H
#define TW_TILE_ARCH_HOPPER_INSTRUCTIONS_H

#include "tile/window.h"

#include <cuda.h>

enum {
    TW_WARPGROUP = 128,  /* The threads that issue one wgmma. */
    TW_PIECE_BYTES = 32, /* What one wgmma takes of a row. */
    TW_PIECES = 4,       /* Of the longest. */
    TW_SLAB_BYTES = TW_SLAB * TW_ROW_BYTES,
    TW_SWIZZLE_PERIOD = 1024 /* Bytes. Swizzled buffers are aligned to it. */
};

/* Like TW_KERNEL, for a block that has a multiprocessor's registers to itself. `thread` gets the
 * address of its arguments, since the TMA reads tensor maps where they lie, and must call
 * tw_await_earlier_kernels itself. */
#define TW_HOPPER_KERNEL(entry, thread, args_type, block_size)  \
    extern "C" __global__ void __launch_bounds__(block_size, 1) \
        entry(const __grid_constant__ args_type args)           \
    {                                                           \
        thread(&args);                                          \
    }

TW_DEVICE tw_thread tw_self(void)
{
    const tw_thread self = {blockIdx.x, threadIdx.x};
    return self;
}

TW_DEVICE uint32_t tw_grid_blocks(void)
{
    return gridDim.x;
}

/* For the compiler, which may count on it. */
#define TW_ASSUME(condition) __builtin_assume(condition)

TW_DEVICE void tw_wave_barrier(void)
{
    __syncwarp();
}

/* After a shuffle the compiler knows that a warp agrees on a value, and keeps it in one place. */
TW_DEVICE uint32_t tw_uniform(uint32_t value)
{
    return __shfl_sync(0xffffffffU, value, 0);
}

TW_DEVICE uint32_t tw_swizzle_aligned_shared(void)
{
    const uint32_t start = (uint32_t)__cvta_generic_to_shared(tw_shared());
    return tw_uniform((start + TW_SWIZZLE_PERIOD - 1) & ~(TW_SWIZZLE_PERIOD - 1U));
}

TW_DEVICE float *tw_shared_sums(uint32_t address)
{
    return (float *)__cvta_shared_to_generic(address);
}

/* The same place in another block of the cluster. */
TW_DEVICE const float *tw_shared_sums_in(const float *own, int rank)
{
    return (const float *)__cluster_map_shared_rank(own, rank);
}

/* True in one lane of the warp. */
TW_DEVICE bool tw_elect(void)
{
    uint32_t chosen;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }"
                 : "=r"(chosen));
    return chosen;
}

#define TW_GIVE_UP_REGISTERS(kept) asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kept))
#define TW_CLAIM_REGISTERS(count) asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count))

/* For some threads of a block. Barriers are told apart by their number. */
TW_DEVICE void tw_named_barrier(int number, int threads)
{
    asm volatile("bar.sync %0, %1;" ::"r"(1 + number), "r"(threads) : "memory");
}

/* A barrier in two halves, for all threads of the cluster that have not ended. The first waits for
 * a thread's earlier loads and stores. */
TW_DEVICE void tw_cluster_arrive(void)
{
    asm volatile("barrier.cluster.arrive;" ::: "memory");
}

TW_DEVICE void tw_cluster_wait(void)
{
    asm volatile("barrier.cluster.wait;" ::: "memory");
}

TW_DEVICE void tw_cluster_barrier(void)
{
    asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}

/* ---- Barriers in shared memory: a phase ends when all have arrived and all bytes have landed. */

enum { TW_MBARRIER_BYTES = 8 };

TW_DEVICE void tw_mbarrier_init(uint32_t barrier, int arrivals)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

TW_DEVICE void tw_mbarrier_publish(void)
{
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

TW_DEVICE void tw_mbarrier_arrive(uint32_t barrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/* At the same barrier in another block of the cluster. */
TW_DEVICE void tw_mbarrier_arrive_in(uint32_t barrier, int rank)
{
    asm volatile("{ .reg .u32 a; mapa.shared::cluster.u32 a, %0, %1;"
                 "  mbarrier.arrive.shared::cluster.b64 _, [a]; }" ::"r"(barrier),
                 "r"(rank)
                 : "memory");
}

/* Arrives, and announces the bytes of whole boxes: what the TMA fills with zeros counts too. */
TW_DEVICE void tw_mbarrier_expect(uint32_t barrier, int bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

/* Whether the phase of this parity has ended. On a new barrier, that of parity 1 has. */
TW_DEVICE bool tw_mbarrier_test(uint32_t barrier, uint32_t parity)
{
    uint32_t ended;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                 "  selp.b32 %0, 1, 0, p; }"
                 : "=r"(ended)
                 : "r"(barrier), "r"(parity)
                 : "memory");
    return ended;
}

/* Only for a warp that another one waits for with tw_mbarrier_wait_or_trap. A trap of its own would
 * make ptxas ignore TW_CLAIM_REGISTERS, spill, and have each wgmma wait for the one before, with no
 * more than a note (C7512). */
TW_DEVICE void tw_mbarrier_wait(uint32_t barrier, uint32_t parity)
{
    while (!tw_mbarrier_test(barrier, parity)) {
    }
}

/* The watchdog: fails the launch after 2^33 cycles, some five seconds. */
TW_DEVICE void tw_mbarrier_wait_or_trap(uint32_t barrier, uint32_t parity)
{
    if (tw_mbarrier_test(barrier, parity))
        return;
    const long long start = clock64();
    while (!tw_mbarrier_test(barrier, parity))
        if (clock64() - start > 1LL << 33)
            __trap();
}

/* ---- Between blocks. What a warp stored before it sets a flag, one that sees the flag can load.
 */

TW_DEVICE void tw_flag_set(uint64_t *flag, uint64_t value)
{
    __syncwarp();
    if (threadIdx.x % 32 == 0)
        asm volatile("st.release.gpu.global.u64 [%0], %1;" ::"l"(flag), "l"(value) : "memory");
}

TW_DEVICE void tw_flag_await(const uint64_t *flag, uint64_t value)
{
    uint64_t seen = 0;
    while (seen != value)
        asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(seen) : "l"(flag) : "memory");
    __syncwarp();
}

/* ---- The TMA. Coordinates go from the innermost outwards. */

TW_DEVICE void tw_tma_prefetch(const CUtensorMap *map)
{
    asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

#define TW_PTX_TMA_LOAD(rank, mode) \
    "cp.async.bulk.tensor." rank ".shared::cluster.global" mode ".mbarrier::complete_tx::bytes"

/* With `blocks` above 1, into that many blocks of the cluster, each with its own barrier. */
TW_DEVICE void tw_tma_load(uint32_t to, const CUtensorMap *map, uint32_t barrier, int blocks, int x,
                           int y, int z)
{
    if (blocks == 1)
        asm volatile(TW_PTX_TMA_LOAD("3d", "") " [%0], [%1, {%3, %4, %5}], [%2];" ::"r"(to),
                     "l"(map), "r"(barrier), "r"(x), "r"(y), "r"(z)
                     : "memory");
    else
        asm volatile(TW_PTX_TMA_LOAD("3d", "") ".multicast::cluster"
                                               " [%0], [%1, {%3, %4, %5}], [%2], %6;" ::"r"(to),
                     "l"(map), "r"(barrier), "r"(x), "r"(y), "r"(z),
                     "h"((uint16_t)((1 << blocks) - 1))
                     : "memory");
}

/* Brings a box as far as the L2 cache. */
TW_DEVICE void tw_tma_prefetch_box(const CUtensorMap *map, int x, int y, int z)
{
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(map),
                 "r"(x), "r"(y), "r"(z));
}

/* Loads one tap of a run of outputs, wrapping over rows and images, with zeros for padding.
 * `corner` is where the first output's window starts, and `tap` is measured from there. */
TW_DEVICE void tw_tma_load_im2col(int axes, uint32_t to, const CUtensorMap *map, uint32_t barrier,
                                  int channel, tw_point corner, int image, tw_point tap)
{
    const uint16_t w = (uint16_t)tap.w, h = (uint16_t)tap.h, d = (uint16_t)tap.d;
    if (axes == 1)
        asm volatile(
            TW_PTX_TMA_LOAD("3d", ".im2col") " [%0], [%1, {%3, %4, %5}], [%2], {%6};" ::"r"(to),
            "l"(map), "r"(barrier), "r"(channel), "r"(corner.w), "r"(image), "h"(w)
            : "memory");
    else if (axes == 2)
        asm volatile(TW_PTX_TMA_LOAD("4d", ".im2col") " [%0], [%1, {%3, %4, %5, %6}], [%2],"
                                                      " {%7, %8};" ::"r"(to),
                     "l"(map), "r"(barrier), "r"(channel), "r"(corner.w), "r"(corner.h), "r"(image),
                     "h"(w), "h"(h)
                     : "memory");
    else
        asm volatile(TW_PTX_TMA_LOAD("5d", ".im2col") " [%0], [%1, {%3, %4, %5, %6, %7}], [%2],"
                                                      " {%8, %9, %10};" ::"r"(to),
                     "l"(map), "r"(barrier), "r"(channel), "r"(corner.w), "r"(corner.h),
                     "r"(corner.d), "r"(image), "h"(w), "h"(h), "h"(d)
                     : "memory");
}

/* Drops what lies outside the tensor. */
TW_DEVICE void tw_tma_store(const CUtensorMap *map, uint32_t from, int x, int y, int z)
{
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%2, %3, %4}], [%1];"
                 "cp.async.bulk.commit_group;" ::"l"(map),
                 "r"(from), "r"(x), "r"(y), "r"(z)
                 : "memory");
}

/* Until all but this thread's latest `pending` stores have read their shared memory. */
#define TW_TMA_AWAIT_STORES(pending) \
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending) : "memory")

/* Before the barrier, for each thread that wrote what the TMA is to read, or read what it is to
 * overwrite. */
TW_DEVICE void tw_tma_publish(void)
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* ---- wgmma. The product itself is in wgmma.h. */

/* An operand under the swizzle of its rows, of 32, 64 or 128 bytes. It may start at any row: the
 * base offset stays 0. Groups of 8 rows lie a period apart; where the rows run along the sum, the
 * next 64 columns lie `slab_bytes` further on. */
TW_DEVICE uint64_t tw_wgmma_operand(uint32_t address, int row_bytes, int slab_bytes)
{
    const uint32_t low = (address & 0x3ffffU) >> 4 | (slab_bytes >> 4) << 16;
    const uint64_t swizzle = row_bytes == 128 ? 1 : row_bytes == 64 ? 2 : 3;
    return low | (uint64_t)(8 * row_bytes >> 4) << 32 | swizzle << 62;
}

/* What to add to an operand to go so many bytes on, and to a piece along the sum. Only elements of
 * 16 bits can be transposed. */
TW_DEVICE int tw_wgmma_offset(bool transposed, int bytes, int piece)
{
    return (bytes + piece * 16 * (transposed ? TW_ROW_BYTES : 2)) >> 4;
}

/* The same to skip rows before a transposed piece, and between its two groups of 8. */
TW_DEVICE uint64_t tw_wgmma_skip(uint32_t before, uint32_t between)
{
    return before * (TW_ROW_BYTES >> 4) | (uint64_t)(between * (TW_ROW_BYTES >> 4)) << 32;
}

TW_DEVICE int tw_bit_count(uint32_t bits)
{
    return __popc(bits);
}

TW_DEVICE void tw_wgmma_begin(void)
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

TW_DEVICE void tw_wgmma_commit(void)
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

#define TW_WGMMA_AWAIT(pending) \
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory")

/* An accumulator, after the wait that completes it. Nothing else may read one: the compiler would
 * not wait, and if it saw the bits in use it would move them while wgmma still writes. */
TW_DEVICE float tw_wgmma_result(float sum)
{
    asm volatile("" : "+f"(sum)::"memory");
    return sum;
}

/* Where a thread's accumulator `i` lies in a slab. */
TW_DEVICE int tw_wgmma_row(int i)
{
    return (int)(threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4) + i / 2 % 2 * 8;
}

TW_DEVICE int tw_wgmma_column(int i)
{
    return (int)(threadIdx.x % 4 * 2) + i / 4 * 8 + i % 2;
}

/* Stores four 8x8 matrices of 16-bit elements. Each lane gives the address of one row. */
TW_DEVICE void tw_store_matrices(bool transpose, uint32_t row, const uint32_t *pairs)
{
    if (transpose)
        asm volatile(
            "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
            "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
            : "memory");
    else
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
                     "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
                     : "memory");
}

/* The reverse. */
TW_DEVICE void tw_load_matrices(bool transpose, uint32_t row, uint32_t *pairs)
{
    if (transpose)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                     : "r"(row));
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                     : "r"(row));
}

TW_DEVICE tw_vec tw_load_shared_16(uint32_t from)
{
    tw_vec v;
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.word[0]), "=r"(v.word[1]), "=r"(v.word[2]), "=r"(v.word[3])
                 : "r"(from)
                 : "memory");
    return v;
}

/* Where 16-byte piece `piece` of a row lies, under the swizzle for rows of 32, 64 or 128 bytes. */
TW_DEVICE uint32_t tw_swizzled(int row_bytes, uint32_t row, uint32_t piece)
{
    return row * row_bytes + (piece ^ (row * row_bytes / 128 % (row_bytes / 16))) * 16;
}

#endif
