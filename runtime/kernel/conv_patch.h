/* Convolution over few channels: a block stages all the input under its tile of outputs, the patch,
 * and matrix tiles gather their rows from there.
 *
 * A sum runs over chunks of 16 bytes. If a group's channels are whole chunks, the patch is a plain
 * copy. If not, it is unfolded along W: each output has its own copy of a line of taps, packed and
 * filled up with zeros. Either way a sum meets no input but its own, so a NaN stays where it is. */
#ifndef TW_KERNEL_CONV_PATCH_H
#define TW_KERNEL_CONV_PATCH_H

#include "kernel/conv.h"
#include "kernel/matrix.h"

enum {
    TW_CHUNK = TW_CHUNK_BYTES / 2,
    TW_MOST_PATCH_BLOCKS = 1 << 21 /* HIP takes under 2^32 threads. */
};

/* Without matrix instructions, an unrolled sum would be megabytes of code. */
#if TW_MATRIX == TW_MMA
#define TW_UNROLL_ON_MMA TW_UNROLL
#else
#define TW_UNROLL_ON_MMA
#endif

typedef struct tw_patch_args {
    tw_conv_args conv;
    tw_divisor slices, tiles_w, tiles_h; /* A slice is a block's share of the filters. */
    int tiles, repeat;                   /* All of them, and those of a block. */
} tw_patch_args;

/* A block takes `repeat` tiles, or more if the grid would be too large. */
static inline tw_patch_args tw_patch_args_of(tw_conv_args conv, int filters, int tile_h, int tile_w,
                                             int repeat)
{
    tw_patch_args args = TW_ZEROED;
    args.conv = conv;
    args.slices = tw_divisor_of(tw_ceil_div(conv.filters, filters));
    args.tiles_w = tw_divisor_of(tw_ceil_div(conv.w.output, tile_w));
    args.tiles_h = tw_divisor_of(tw_ceil_div(conv.h.output, tile_h));
    args.tiles = conv.batch * conv.d.output * (int)(args.tiles_h.value * args.tiles_w.value);
    args.repeat =
        tw_max(repeat, tw_ceil_div(args.tiles, TW_MOST_PATCH_BLOCKS / (int)args.slices.value));
    return args;
}

/* A tile's first output. */
typedef struct tw_patch_tile {
    int image, d, h, w;
} tw_patch_tile;

TW_DEVICE tw_patch_tile tw_patch_tile_at(const tw_patch_args *args, int tile_number, int tile_h,
                                         int tile_w)
{
    uint32_t number = (uint32_t)tile_number;
    tw_patch_tile tile;
    tile.w = tw_take_digit(&number, args->tiles_w) * tile_w;
    tile.h = tw_take_digit(&number, args->tiles_h) * tile_h;
    tile.d = tw_take_digit(&number, args->conv.d.by_output);
    tile.image = (int)number;
    return tile;
}

/* Reads 1, 2 or 4 elements into a chunk, which starts as zeros, from its element `i` on. */
TW_DEVICE void tw_chunk_gather(tw_vec *chunk, int i, int count, bool wanted, const uint16_t *from)
{
    const tw_vec zeros = TW_ZEROED;
    const tw_vec loaded = tw_vec_load_if(TW_FORMAT(TW_FP16, count), wanted, from, zeros);
    chunk->word[i / 2] |= loaded.word[0] << 16 * (i % 2);
    if (count == 4)
        chunk->word[i / 2 + 1] = loaded.word[1];
}

#endif
