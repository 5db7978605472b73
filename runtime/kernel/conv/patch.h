/* Convolution over few channels: a block stages all the input under its tile of outputs, the patch,
 * and atoms gather their rows from there.
 *
 * A sum runs over chunks of 16 bytes. If a group's channels are whole chunks, the patch is a plain
 * copy. If not, it is unfolded along W: each output has its own copy of a line of taps, packed and
 * filled up with zeros. Either way a sum meets no input but its own, so a NaN stays where it is. */
#ifndef TW_KERNEL_CONV_PATCH_H
#define TW_KERNEL_CONV_PATCH_H

#include "tile/arch/copy.h"
#include "tile/atom.h"
#include "tile/product.h"

enum { TW_CHUNK = TW_CHUNK_BYTES / 2 };

/* Without matrix instructions, an unrolled sum would be megabytes of code. */
#if TW_MATRIX == TW_MMA
#define TW_UNROLL_ON_MMA TW_UNROLL
#else
#define TW_UNROLL_ON_MMA
#endif

/* Of a pixel of a tile, which has one plane. */
TW_DEVICE int tw_pixel_in_plane(const tw_image *image, tw_job tile, uint32_t pixel)
{
    const uint32_t width = (uint32_t)image->w.tile;
    return (tile.d * image->h.output + tile.h + (int)(pixel / width)) * image->w.output + tile.w +
           (int)(pixel % width);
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

/* Neighbouring results, at `place` in shared memory and `offset` in the output. A run that does not
 * exist has the offset of one that does. */
typedef struct tw_staged_run {
    uint32_t place;
    int64_t offset;
    bool exists;
} tw_staged_run;

#endif
