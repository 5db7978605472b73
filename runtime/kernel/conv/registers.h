/* The innermost loop of the CPU's products. */
#ifndef TW_KERNEL_CONV_REGISTERS_H
#define TW_KERNEL_CONV_REGISTERS_H

#include "tile/vector.h"

static_assert(!TW_GPU, "this kernel is for the CPU");

/* Adds `depth` terms to a tile of `height` rows by `vectors` registers. A row's terms lie
 * `term_pitch` apart, and the panel has a line of the registers' lanes for each term. */
TW_DEVICE void tw_add_terms(tw_real *tile, int height, int vectors, const float *const *rows,
                            int64_t term_pitch, const float *panel, int64_t panel_pitch,
                            int64_t depth)
{
    const tw_format floats = TW_FORMAT(TW_FP32, TW_SIMD_LANES);
#pragma GCC unroll 4
    for (int64_t k = 0; k < depth; ++k, panel += panel_pitch)
        TW_EACH (i, height) {
            const tw_real term = tw_splat(rows[i][k * term_pitch]);
            TW_EACH (j, vectors)
                tile[i * vectors + j] = tw_multiply_add(
                    term, tw_vec_load(floats, panel + j * TW_SIMD_LANES), tile[i * vectors + j]);
        }
}

/* Where a task really starts, if a schedule cut `all` rows into blocks and gave it `first`. Tasks
 * are of one size, as nearly as tiles of `height` rows allow, so that threads finish together. */
TW_DEVICE int tw_even_start(int first, int all, int block, int height)
{
    const int64_t tiles = tw_ceil_div(all, height);
    return tw_min((int)(tiles * (first / block) / tw_ceil_div(all, block)) * height, all);
}

#endif
