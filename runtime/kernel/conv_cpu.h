/* What the CPU's convolution kernels share: loads and stores of any type and stride, and the
 * epilogue, on SIMD registers of fp32. */
#ifndef TW_KERNEL_CONV_CPU_H
#define TW_KERNEL_CONV_CPU_H

#include "kernel/conv.h"

static_assert(!TW_COOPERATIVE, "this kernel is for the CPU");

/* Terms of int8 that fp32 sums exactly: 2^24 / 128^2. */
enum { TW_EXACT_INT8_TERMS = 1024 };

/* ISO C lets no compiler fuse a * b + c by itself. */
TW_DEVICE tw_real tw_multiply_add(tw_real a, tw_real b, tw_real c)
{
#if defined(TW_X86) && defined(__FMA__)
    return TW_X86(fmadd_ps)(a, b, c);
#else
    return a * b + c;
#endif
}

TW_DEVICE const void *tw_element_at(int dtype, const void *base, int64_t offset)
{
    return (const char *)base + offset * tw_dtype_size(dtype);
}

/* Out of line, because kernels unroll their loads many times over and seldom come here. */
static __attribute__((noinline, unused)) tw_real tw_lanes_gather(int dtype, const void *from,
                                                                 int64_t step, int count)
{
    float values[TW_SIMD_LANES] = {0};
    for (int lane = 0; lane < count && lane < TW_SIMD_LANES; ++lane)
        values[lane] = tw_element_load(dtype, from, lane * step);
    return tw_vec_load(TW_FORMAT(TW_FP32, TW_SIMD_LANES), values);
}

/* Elements `step` apart. Lanes from `count` on are zero. */
TW_DEVICE tw_real tw_lanes_load(int dtype, const void *base, int offset, int step, int count)
{
    const void *from = tw_element_at(dtype, base, offset);
    if (__builtin_expect(step == 1 && count >= TW_SIMD_LANES, 1))
        return tw_vec_load(TW_FORMAT(dtype, TW_SIMD_LANES), from);
    return tw_lanes_gather(dtype, from, step, count);
}

/* Sums as conv_epilogue.h has them: for int8, the bits of int32. */
TW_DEVICE tw_real tw_lanes_as_sums(int dtype, tw_real lanes)
{
    return dtype == TW_INT8 ? (tw_real) __builtin_convertvector(lanes, tw_int) : lanes;
}

TW_DEVICE tw_real tw_lanes_add_sums(int dtype, tw_real a, tw_real b)
{
    return dtype == TW_INT8 ? (tw_real)((tw_simd_words)a + (tw_simd_words)b) : a + b;
}

/* Finishes the sums of `count` neighbouring filters, or a register's worth if that is fewer, and
 * stores them from `offset` on. */
TW_DEVICE void tw_lanes_finish(const tw_conv_args *args, tw_real sums, int offset, int filter,
                               int count)
{
    const tw_epilogue epilogue = args->epilogue;
    const int dtype = epilogue.dtype == TW_INT8 ? TW_FP32 : epilogue.dtype; /* Moves the bits. */
    if (epilogue.has_bias)
        sums = tw_lanes_add_sums(epilogue.dtype, sums,
                                 tw_lanes_load(dtype, epilogue.bias, filter, 1, count));
    if (epilogue.dtype != TW_INT8)
        sums = tw_activate(epilogue.activation, sums);
    else if (epilogue.activation == TW_RELU)
        sums = (tw_real)((tw_int)sums & ((tw_int)sums > 0));

    const size_t bytes = (size_t)tw_dtype_size(dtype);
    char *to = (char *)args->output + (size_t)offset * bytes;
    if (args->output_filter_step == 1 && count >= TW_SIMD_LANES) {
        tw_vec_store(TW_FORMAT(dtype, TW_SIMD_LANES), to, sums);
        return;
    }
    char results[sizeof sums];
    tw_vec_store(TW_FORMAT(dtype, TW_SIMD_LANES), results, sums);
    for (size_t lane = 0; lane < (size_t)tw_min(count, TW_SIMD_LANES); ++lane)
        memcpy(to + lane * (size_t)args->output_filter_step * bytes, results + lane * bytes, bytes);
}

#endif
