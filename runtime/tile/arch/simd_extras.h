/* What kernels for the CPU alone may use beside vector.h: lane shuffles, prefetches and streams. */
#ifndef TW_TILE_ARCH_SIMD_EXTRAS_H
#define TW_TILE_ARCH_SIMD_EXTRAS_H

#include "tile/arch/simd.h"

/* ISO C lets no compiler fuse a * b + c by itself. */
TW_DEVICE tw_real tw_multiply_add(tw_real a, tw_real b, tw_real c)
{
#if defined(TW_X86) && defined(__FMA__)
    return TW_X86(fmadd_ps)(a, b, c);
#else
    return a * b + c;
#endif
}

/* The even lanes of `low`, and then those of `high`. */
TW_DEVICE tw_vec tw_even_lanes(tw_vec low, tw_vec high)
{
#ifndef __clang__
    return __builtin_shuffle(low, high, tw_lane_numbers(0) * 2);
#elif TW_SIMD_LANES == 16
    return __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28,
                                   30);
#elif TW_SIMD_LANES == 8
    return __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14);
#else
    return __builtin_shufflevector(low, high, 0, 2, 4, 6);
#endif
}

/* One of the `stride` registers that hold the lanes of `vec`, with zeros between them. */
TW_DEVICE tw_vec tw_spaced_lanes(tw_vec vec, int stride, int part)
{
    tw_int from = {0};
    TW_EACH (lane, TW_SIMD_LANES) {
        const int at = part * TW_SIMD_LANES + lane;
        from[lane] = at % stride ? TW_SIMD_LANES : at / stride;
    }
#ifdef __clang__
    tw_vec spaced = {0};
    TW_EACH (lane, TW_SIMD_LANES)
        spaced[lane] = from[lane] < TW_SIMD_LANES ? vec[from[lane]] : 0;
    return spaced;
#else
    return __builtin_shuffle(vec, tw_splat(0), from);
#endif
}

/* Reads only the lanes that are wanted. Few loads come here. */
static __attribute__((noinline, unused)) tw_real tw_gather_lanes(int dtype, const void *from,
                                                                 int64_t pitch, tw_mask wanted)
{
    tw_real values = {0};
    for (int lane = 0; lane < TW_SIMD_LANES; ++lane)
        values[lane] = wanted[lane] ? tw_element_load(dtype, from, lane * pitch) : 0;
    return values;
}

/* Elements `stride` apart. Unless `stride` registers from there on lie inside the tensor, only the
 * lanes that are wanted are read. */
TW_DEVICE tw_real tw_load_apart(int dtype, const void *from, int stride, tw_mask wanted,
                                bool is_inside)
{
    const tw_format format = TW_FORMAT(dtype, TW_SIMD_LANES);
    if (__builtin_expect(!is_inside, 0))
        return tw_gather_lanes(dtype, from, stride, wanted);
    if (stride == 1)
        return tw_vec_load(format, from);
    if (stride == 2)
        return tw_even_lanes(tw_vec_load(format, from),
                             tw_vec_load(format, tw_address(format, from, TW_SIMD_LANES)));
    tw_real lanes = {0};
    TW_EACH (lane, TW_SIMD_LANES)
        lanes[lane] = tw_element_load(dtype, from, (int64_t)lane * stride);
    return lanes;
}

/* Or GCC would load it again for each use, and run short of loads. */
#ifdef TW_X86
#define TW_IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define TW_IN_REGISTER(vector) (void)(vector)
#endif

#define TW_PREFETCH(address, is_for_writing) __builtin_prefetch(address, is_for_writing)
#define TW_PREFETCH_LATER(address) __builtin_prefetch(address, 0, 2) /* To the second level. */

/* Stores fp32 at an aligned address, without first reading the cache line that it overwrites. */
TW_DEVICE void tw_vec_stream(void *to, tw_vec vec)
{
#ifdef TW_X86
    TW_X86(stream_ps)((float *)to, vec);
#else
    memcpy(to, &vec, sizeof vec);
#endif
}

/* Other threads may not see streamed stores until this. */
TW_DEVICE void tw_end_streaming(void)
{
#ifdef TW_X86
    _mm_sfence();
#endif
}

#endif
