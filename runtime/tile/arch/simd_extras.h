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
#if TW_SIMD_LANES == 8
    return (tw_vec)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(low, high, 0x88), 0xd8);
#elif !defined(__clang__)
    return __builtin_shuffle(low, high, tw_lane_numbers(0) * 2);
#elif TW_SIMD_LANES == 16
    return __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28,
                                   30);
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

/* Every group of `size` lanes, filled with one of its members. */
TW_DEVICE tw_vec tw_spread_lanes(tw_vec vec, int size, int member)
{
#ifdef __clang__
    tw_vec spread = {0};
    TW_EACH (lane, TW_SIMD_LANES)
        spread[lane] = vec[lane / size * size + member];
    return spread;
#else
    return __builtin_shuffle(vec, (tw_lane_numbers(0) & -size) + member);
#endif
}

typedef float tw_quad __attribute__((vector_size(16)));

TW_DEVICE tw_quad tw_quad_load(int dtype, const void *base, int64_t offset)
{
    const tw_format format = TW_FORMAT(dtype, 4);
    const tw_real lanes = tw_vec_load(format, tw_address(format, base, offset));
    tw_quad quad;
    memcpy(&quad, dtype == TW_FP32 ? (void *)tw_address(format, base, offset) : &lanes,
           sizeof quad);
    return quad;
}

/* Transposes each square of four lanes by the four registers. */
TW_DEVICE void tw_transpose_quads(tw_real rows[4])
{
    const tw_real a = rows[0], b = rows[1], c = rows[2], d = rows[3];
#ifdef TW_X86
    const tw_real ab[] = {TW_X86(unpacklo_ps)(a, b), TW_X86(unpackhi_ps)(a, b)};
    const tw_real cd[] = {TW_X86(unpacklo_ps)(c, d), TW_X86(unpackhi_ps)(c, d)};
    TW_EACH (half, 2) {
        rows[2 * half] = TW_X86(shuffle_ps)(ab[half], cd[half], 0x44);
        rows[2 * half + 1] = TW_X86(shuffle_ps)(ab[half], cd[half], 0xee);
    }
#else
    TW_EACH (i, 4)
        rows[i] = (tw_real){a[i], b[i], c[i], d[i]};
#endif
}

/* Four neighbours from each of a register's worth of rows, `pitch` apart, with a row in each lane.
 */
TW_DEVICE void tw_load_columns(int dtype, const void *from, int64_t pitch, tw_real columns[4])
{
    TW_EACH (i, 4) {
#define TW_QUAD(number) tw_quad_load(dtype, from, (4 * (number) + i) * pitch)
#if TW_SIMD_LANES == 16
        columns[i] =
            _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_set_m128(TW_QUAD(1), TW_QUAD(0))),
                               _mm256_set_m128(TW_QUAD(3), TW_QUAD(2)), 1);
#elif TW_SIMD_LANES == 8
        columns[i] = _mm256_set_m128(TW_QUAD(1), TW_QUAD(0));
#else
        columns[i] = TW_QUAD(0);
#endif
#undef TW_QUAD
    }
    tw_transpose_quads(columns);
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

/* What was loaded through the pointer is forgotten. GCC would rather spill it than load it again.
 */
#define TW_FORGET(pointer) __asm__("" : "+r"(pointer))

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
