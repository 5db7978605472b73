/* In the weights' gradient, the taps along W can share one load of pixels. A tile then has a slab
 * for each of them, all of the same 64 channels, and these overlap in shared memory.
 *
 * The load brings the padding between lines too, which wgmma must skip: a zero of the gradient
 * would turn an infinity of the input into a NaN. It reads 8 pixels at a time, so lines must be
 * made of such eights. */
#ifndef TW_KERNEL_CONV_HOPPER_TAPS_H
#define TW_KERNEL_CONV_HOPPER_TAPS_H

#include "kernel/conv/hopper/pipeline.h"

/* From a row in the order of the tiles to one that counts taps, and channels within them. */
TW_DEVICE int tw_row_by_taps(tw_pipeline p, const tw_pipeline_args *args, uint32_t row)
{
    if (p.overlap == 1)
        return (int)row;
    uint32_t run = row / p.tile_m * TW_SLAB;
    const int channel = tw_divmod(&run, args->pitch) + row % TW_SLAB;
    return (run * p.overlap + row % p.tile_m / TW_SLAB) * args->pitch.value + channel;
}

TW_DEVICE int tw_pixel_slab_bytes(tw_pipeline p)
{
    return p.overlap > 1 ? p.conv.image.w.dilation * TW_ROW_BYTES : TW_SLAB * p.step_bytes;
}

/* What to add to the operand of each piece of a step. */
typedef struct tw_skips {
    uint64_t of[TW_PIECES];
} tw_skips;

/* For the step from a pixel on. */
TW_DEVICE tw_skips tw_skips_of(tw_pipeline p, uint32_t pixel)
{
    const int line = p.conv.image.w.output, gap = tw_padded_line(p) - line;
    const int period = tw_min(line / 8, 8);
    const int left = tw_min((line - tw_divmod(&pixel, p.conv.image.by_output.w)) / 8, 9);
    /* A bit for each eight that ends a line. */
    const uint32_t ends = (1U | 1U << period | 1U << 2 * period) << (left - 1);
    tw_skips skips = TW_ZEROED;
    TW_EACH (piece, p.overlap > 1 ? TW_PIECES : 0)
        skips.of[piece] = tw_wgmma_skip(gap * tw_bit_count(ends & ((1U << 2 * piece) - 1)),
                                        gap * (ends >> 2 * piece & 1));
    return skips;
}

#endif
