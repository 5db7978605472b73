/* NVIDIA, sm_80 and up. Inline PTX stands in for cuda_fp16.h and cuda_bf16.h, which would add a
 * second to every compilation. */
#ifndef TW_TILE_ARCH_NVIDIA_H
#define TW_TILE_ARCH_NVIDIA_H

#define TW_DEVICE static __device__ __forceinline__
#define TW_HOST_DEVICE static __host__ __device__ __forceinline__
#define TW_UNROLL _Pragma("unroll")
#define TW_KEEP_ROLLED _Pragma("unroll 1")
#define TW_RECIPROCAL(x) tw_raw_reciprocal(x)
#define TW_EXPONENTIAL(x) tw_power_of_two((x) * 1.44269504F)
#define TW_WAVE 32
#define TW_HAS_NVIDIA_MAX 1

#include "tile/bits.h"

/* From sm_90 on, a kernel is launched while the one before it in the stream ends, and then waits
 * for that one's writes. Its code must do so on every chip that it is compiled for. No kernel lets
 * the next start sooner: its blocks would crowd the multiprocessors that fall idle first. */
#define TW_FIRST_OF(first, ...) first
#define TW_OLDEST_CHIP(...) TW_FIRST_OF(__VA_ARGS__, 0)
#define TW_STARTS_EARLY (CUDART_VERSION >= 12030 && TW_OLDEST_CHIP(__CUDA_ARCH_LIST__) >= 900)

/* Before a thread touches global memory. ptxas may move a read-only load above the wait, though not
 * above a branch, so a kernel goes on only if this is true, which it always is. */
TW_DEVICE bool tw_await_earlier_kernels(void)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    return gridDim.y == 1;
#else
    return true;
#endif
}

#define TW_BOUNDED_KERNEL(entry, thread, args_type, ...)                                  \
    extern "C" __global__ void __launch_bounds__(__VA_ARGS__) entry(const args_type args) \
    {                                                                                     \
        const tw_thread self = {blockIdx.x, threadIdx.x};                                 \
        if (tw_await_earlier_kernels())                                                   \
            thread(args, self);                                                           \
    }
#define TW_KERNEL(entry, thread, args_type, block_size) \
    TW_BOUNDED_KERNEL(entry, thread, args_type, block_size)
/* Unless one block is enough, ptxas holds loads back to save registers. */
#define TW_EAGER_KERNEL(entry, thread, args_type, block_size) \
    TW_BOUNDED_KERNEL(entry, thread, args_type, block_size, 1)
#define TW_ENTRY(entry) ((const void *)(entry))

typedef const void *tw_entry;

static inline tw_status tw_launch_clusters(tw_entry entry, tw_grid grid, int cluster, void *args,
                                           void *stream)
{
    cudaLaunchAttribute attributes[2] = TW_ZEROED;
    attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[0].val.programmaticStreamSerializationAllowed = TW_STARTS_EARLY;
    attributes[1].id = cudaLaunchAttributeClusterDimension;
    attributes[1].val.clusterDim.x = (unsigned)cluster;
    attributes[1].val.clusterDim.y = attributes[1].val.clusterDim.z = 1;
    const cudaLaunchConfig_t config = {dim3((uint32_t)grid.blocks),
                                       dim3(grid.block_size),
                                       grid.shared_bytes,
                                       (cudaStream_t)stream,
                                       attributes,
                                       cluster > 1 ? 2U : 1U};
    return cudaLaunchKernelExC(&config, entry, &args) ? TW_DEVICE_ERROR : TW_OK;
}

static inline tw_status tw_launch(tw_entry entry, tw_grid grid, void *args, void *stream)
{
    if (grid.blocks > INT32_MAX)
        return TW_UNSUPPORTED;
    /* A kernel must ask before it uses more than 48 KiB. */
    if (grid.shared_bytes > 48 * 1024 &&
        cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize, TW_SHARED_BYTES))
        return TW_DEVICE_ERROR;
    return tw_launch_clusters(entry, grid, 1, args, stream);
}

extern __shared__ uint4 tw_shared_memory[];

TW_DEVICE void *tw_shared(void)
{
    return tw_shared_memory;
}

TW_DEVICE void tw_barrier(void)
{
    __syncthreads();
}

TW_DEVICE uint32_t tw_shuffle_xor(uint32_t word, int mask)
{
    return __shfl_xor_sync(0xffffffffU, word, mask);
}

/* `words` has room for four; `bytes` is 1, 2, 4, 8 or 16, and divides the address. */
TW_DEVICE void tw_raw_load(uint32_t *words, const void *from, int bytes)
{
    if (bytes == 16) {
        const uint4 quad = *(const uint4 *)from;
        words[0] = quad.x, words[1] = quad.y, words[2] = quad.z, words[3] = quad.w;
    } else if (bytes == 8) {
        const uint2 pair = *(const uint2 *)from;
        words[0] = pair.x, words[1] = pair.y;
    } else if (bytes == 4) {
        words[0] = *(const uint32_t *)from;
    } else {
        words[0] = bytes == 2 ? *(const uint16_t *)from : *(const uint8_t *)from;
    }
}

/* Loads from an input, or leaves `words` as they are. Given a branch, nvcc would move the whole
 * address calculation into it, once for every load. */
#define TW_PTX_LOAD_IF(load, flag) \
    "{ .reg .pred p; setp.ne.u32 p, " flag ", 0; @p ld.global.nc." load "; }"

TW_DEVICE void tw_raw_load_if(bool wanted, uint32_t *words, const void *from, int bytes)
{
    const uint32_t flag = wanted;
    if (bytes == 16)
        asm(TW_PTX_LOAD_IF("v4.u32 {%0, %1, %2, %3}, [%4]", "%5")
            : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])
            : "l"(from), "r"(flag));
    else if (bytes == 8)
        asm(TW_PTX_LOAD_IF("v2.u32 {%0, %1}, [%2]", "%3")
            : "+r"(words[0]), "+r"(words[1])
            : "l"(from), "r"(flag));
    else if (bytes == 4)
        asm(TW_PTX_LOAD_IF("u32 %0, [%1]", "%2") : "+r"(words[0]) : "l"(from), "r"(flag));
    else if (bytes == 2)
        asm(TW_PTX_LOAD_IF("u16 %0, [%1]", "%2") : "+r"(words[0]) : "l"(from), "r"(flag));
    else
        asm(TW_PTX_LOAD_IF("u8 %0, [%1]", "%2") : "+r"(words[0]) : "l"(from), "r"(flag));
}

/* Brings the TW_L2_LINE_BYTES around an address as far as the L2 cache. */
#define TW_PREFETCH_TO_L2(address) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))

/* Makes nvcc hold an address, where it would otherwise rebuild it from its terms at each use. */
#define TW_HOLD(pointer) asm("" : "+l"(pointer))

TW_DEVICE void tw_raw_store(void *to, const uint32_t *words, int bytes)
{
    if (bytes == 16)
        *(uint4 *)to = make_uint4(words[0], words[1], words[2], words[3]);
    else if (bytes == 8)
        *(uint2 *)to = make_uint2(words[0], words[1]);
    else if (bytes == 4)
        *(uint32_t *)to = words[0];
    else if (bytes == 2)
        *(uint16_t *)to = (uint16_t)words[0];
    else
        *(uint8_t *)to = (uint8_t)words[0];
}

/* 0 where that is not a normal number. */
TW_DEVICE float tw_power_of_two(float x)
{
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

/* Unlike __fdividef, it spends no instructions on numbers that are not normal. */
TW_DEVICE float tw_raw_reciprocal(float x)
{
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(x));
    return reciprocal;
}

TW_DEVICE float tw_raw_from_fp16(uint32_t half)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((uint16_t)half));
    return value;
}

TW_DEVICE uint32_t tw_raw_fp16x2(float low, float high)
{
    uint32_t pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

TW_DEVICE uint32_t tw_raw_bf16x2(float low, float high)
{
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

#define TW_PTX_EXTREME(type, kind, result, a, b)                                   \
    if (largest && keep_nan)                                                       \
        asm("max.NaN." type " %0, %1, %2;" : "=" kind(result) : kind(a), kind(b)); \
    else if (largest)                                                              \
        asm("max." type " %0, %1, %2;" : "=" kind(result) : kind(a), kind(b));     \
    else if (keep_nan)                                                             \
        asm("min.NaN." type " %0, %1, %2;" : "=" kind(result) : kind(a), kind(b)); \
    else                                                                           \
        asm("min." type " %0, %1, %2;" : "=" kind(result) : kind(a), kind(b))

TW_DEVICE float tw_raw_extreme_fp32(bool largest, bool keep_nan, float a, float b)
{
    float result;
    TW_PTX_EXTREME("f32", "f", result, a, b);
    return result;
}

TW_DEVICE uint32_t tw_raw_extreme_fp16x2(bool largest, bool keep_nan, uint32_t a, uint32_t b)
{
    uint32_t result;
    TW_PTX_EXTREME("f16x2", "r", result, a, b);
    return result;
}

TW_DEVICE uint32_t tw_raw_extreme_bf16x2(bool largest, bool keep_nan, uint32_t a, uint32_t b)
{
    uint32_t result;
    TW_PTX_EXTREME("bf16x2", "r", result, a, b);
    return result;
}

/* One instruction from sm_90 on. */
TW_DEVICE uint32_t tw_raw_extreme_int16x2(bool largest, uint32_t a, uint32_t b)
{
    return largest ? __vmaxs2(a, b) : __vmins2(a, b);
}

#endif
