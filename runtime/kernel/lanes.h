/* Single lanes of vectors, and operations on lanes that reductions need beyond vector.h.
 *
 *   TW_LANE(wide, lane)                     a lane of a tw_wide or tw_places, as an lvalue
 *   tw_vec_with_lane(format, vec, lane, from, from_lane)
 *   tw_vec_magnitude(format, vec)           that of int8's -128 is 127
 *   tw_magnitude(part)
 *
 * On a GPU, a lane's number must be a constant once loops are unrolled. */
#ifndef TW_KERNEL_LANES_H
#define TW_KERNEL_LANES_H

#include "kernel/vector.h"

#define TW_EACH_LANE(lane, format)                                  \
    TW_UNROLL                                                       \
    for (int lane = 0; lane < TW_MAX_PARTS * TW_PART_LANES; ++lane) \
        if (lane < tw_format_lanes(format))

#if TW_COOPERATIVE

#define TW_LANE(wide, lane) ((wide).part[lane])

TW_DEVICE tw_real tw_magnitude(tw_real part)
{
    return __builtin_fabsf(part);
}

TW_DEVICE tw_vec tw_vec_with_lane(tw_format format, tw_vec vec, int lane, tw_vec from,
                                  int from_lane)
{
    const int size = tw_format_bytes(TW_FORMAT(tw_format_dtype(format), 1));
    const int to_byte = lane * size % 16, from_byte = from_lane * size % 16;
    const uint32_t mask = UINT32_MAX >> (32 - 8 * size) << 8 * (to_byte % 4);
    const uint32_t moved = from.word[from_byte / 4] >> 8 * (from_byte % 4) << 8 * (to_byte % 4);
    vec.word[to_byte / 4] = (vec.word[to_byte / 4] & ~mask) | (moved & mask);
    return vec;
}

TW_DEVICE tw_vec tw_vec_magnitude(tw_format format, tw_vec vec)
{
    const int dtype = tw_format_dtype(format);
    TW_EACH_WORD (w, format) {
        if (dtype == TW_INT8) {
            /* A negated byte is at most 0x80, so nothing carries into its neighbour. */
            const uint32_t negative = vec.word[w] >> 7 & 0x01010101U;
            const uint32_t magnitudes = (vec.word[w] ^ negative * 0xffU) + negative;
            vec.word[w] = magnitudes - (magnitudes >> 7 & 0x01010101U);
        } else {
            vec.word[w] &= dtype == TW_FP32 ? 0x7fffffffU : 0x7fff7fffU;
        }
    }
    return vec;
}

#else

#define TW_LANE(wide, lane) ((wide).part[0][lane])

TW_DEVICE tw_real tw_magnitude(tw_real part)
{
    return (tw_real)((tw_int)part & INT32_MAX);
}

TW_DEVICE tw_vec tw_vec_with_lane(tw_format format, tw_vec vec, int lane, tw_vec from,
                                  int from_lane)
{
    (void)format;
    vec[lane] = from[from_lane];
    return vec;
}

TW_DEVICE tw_vec tw_vec_magnitude(tw_format format, tw_vec vec)
{
    const tw_vec magnitude = tw_magnitude(vec), most = tw_splat(INT8_MAX);
    return tw_format_dtype(format) == TW_INT8 ? tw_vec_extreme(format, false, true, magnitude, most)
                                              : magnitude;
}

#endif

#endif
