/* For the CPU alone. */
#ifndef TW_TILE_ARCH_SIMD_SPACED_H
#define TW_TILE_ARCH_SIMD_SPACED_H

#include "tile/vector.h"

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

#endif
