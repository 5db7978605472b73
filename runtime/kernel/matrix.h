/* The matrix tile: a wave multiplies 16 rows of one panel by 16 rows of another, and keeps the
 * 16x16 sums in its registers. It rests on MFMA, WMMA or mma.sync where the chip has one for the
 * type, and else on plain multiply-adds.
 *
 * A panel lies in shared memory. Each of its rows runs along K, in chunks of 16 bytes. The order of
 * the terms of a sum is free as long as both operands agree on it, so every lane loads whole
 * chunks, whichever values of K the instruction takes them for. */
#ifndef TW_KERNEL_MATRIX_H
#define TW_KERNEL_MATRIX_H

#include "kernel/dialect/matrix.h"
#include "kernel/vector.h"

enum {
    TW_TILE = 16,
    TW_CHUNK_BYTES = 16,
    TW_TILE_SUMS = TW_TILE * TW_TILE / TW_WAVE, /* Of each lane. */
    TW_IS_MFMA = TW_MATRIX == TW_MFMA || TW_MATRIX == TW_MFMA_FP16,
    /* With multiply-adds the lanes form a grid of 8 rows, and each has 2 rows of sums. */
    TW_PLAIN_COLUMNS = TW_TILE_SUMS / 2
};

/* The place of a chunk in a panel. Chunks change places within their row, so that those of one
 * column lie in different banks for any 8 rows in line. `row_bytes` is a power of two. */
TW_DEVICE int tw_chunk_offset(int row_bytes, int row, int chunk)
{
    const uint32_t rows_across_banks = row_bytes < 128 ? 128U / (uint32_t)row_bytes : 1U;
    const int turn = (int)((uint32_t)row % 8U / rows_across_banks);
    return row * row_bytes + (chunk ^ turn) * TW_CHUNK_BYTES;
}

/* How many chunks of each row one tw_tile_multiply takes. */
TW_SHARED_CODE int tw_tile_chunks(int dtype)
{
    return !tw_has_matrix_instruction(dtype) ? 1 : TW_IS_MFMA ? 4 : 2;
}

typedef struct tw_tile {
    tw_raw_sums part[TW_TILE_SUMS / TW_RAW_SUMS];
#if TW_MATRIX == TW_MMA
    double wide[TW_TILE_SUMS]; /* In their place, for TW_FP32_IN_FP64. */
#endif
} tw_tile;

/* A lane's share of an operand. */
typedef struct tw_fragment {
    uint32_t word[4 * TW_VEC_WORDS];
} tw_fragment;

typedef enum tw_side { TW_ROWS, TW_COLUMNS } tw_side;

/* The row or column of the tile that a lane's sum number `r` belongs to. */
TW_DEVICE int tw_tile_place(int dtype, tw_side side, int lane, int r)
{
    /* Lanes that are 1 or 2 apart then read one address, which halves the cost of a wide read. */
    if (!tw_has_matrix_instruction(dtype))
        return side == TW_ROWS ? (lane >> 1 & 1) + (lane >> 2 & 6) + r / TW_PLAIN_COLUMNS * 8
                               : (lane & 1) + (lane >> 1 & 2) + (lane >> 3 & 4) +
                                     r % TW_PLAIN_COLUMNS * (TW_TILE / TW_PLAIN_COLUMNS);
    if (TW_MATRIX == TW_MMA)
        return side == TW_ROWS ? (lane >> 2) + r / 2 % 2 * 8 : (lane & 3) * 2 + r % 2 + r / 4 * 8;
    if (side == TW_COLUMNS)
        return lane & 15;
    return TW_MATRIX == TW_WMMA_GFX11 ? 2 * r + (lane >> 4) : (lane >> 4) * TW_TILE_SUMS + r;
}

/* As conv_epilogue.h takes it. */
TW_DEVICE uint32_t tw_tile_sum(int dtype, const tw_tile *tile, int r)
{
#if TW_MATRIX == TW_MMA
    if (dtype == TW_FP32_IN_FP64)
        return tw_bits_of((float)tile->wide[r]);
#endif
    (void)dtype;
    return tw_bits_of(tile->part[r / TW_RAW_SUMS].value[r % TW_RAW_SUMS]);
}

/* A chunk whose address a lane supplies for a fragment. It counts within the step. */
typedef struct tw_share {
    int row, chunk;
} tw_share;

TW_DEVICE int tw_share_count(int dtype, tw_side side)
{
    if (!tw_has_matrix_instruction(dtype))
        return side == TW_ROWS ? 2 : TW_PLAIN_COLUMNS;
    return TW_MATRIX == TW_WMMA_GFX11 ? 2 : 1;
}

#define TW_EACH_SHARE(i, dtype, side) \
    TW_UNROLL                         \
    for (int i = 0; i < 4; ++i)       \
        if (i < tw_share_count(dtype, side))

TW_DEVICE tw_share tw_share_of(int dtype, tw_side side, int lane, int i)
{
    tw_share share = {lane & 15, TW_MATRIX == TW_WMMA_GFX11 ? i : lane >> 4};
    if (!tw_has_matrix_instruction(dtype)) {
        share.row = tw_tile_place(dtype, side, lane, side == TW_ROWS ? i * TW_PLAIN_COLUMNS : i);
        share.chunk = 0;
    } else if (TW_MATRIX == TW_MMA && side == TW_COLUMNS) {
        /* Four blocks of 8 rows. mma.sync takes A's down and then across, and B's the other way. */
        share.row = (lane & 7) + (lane >> 4) * 8;
        share.chunk = lane >> 3 & 1;
    }
    return share;
}

TW_DEVICE void tw_share_load(int dtype, tw_fragment *fragment, int i, const void *chunk)
{
#if TW_MATRIX == TW_MMA
    if (tw_has_matrix_instruction(dtype)) {
        tw_raw_load_matrices(fragment->word, chunk);
        return;
    }
#endif
    (void)dtype;
    tw_raw_load(fragment->word + 4 * i, chunk, TW_CHUNK_BYTES);
}

/* From the 16 rows of a panel that start at `rows`, which is a multiple of 16 into it. */
TW_DEVICE tw_fragment tw_fragment_load(int dtype, tw_side side, const char *rows, int row_bytes,
                                       int chunk, int lane)
{
    tw_fragment own = {{0}};
    TW_EACH_SHARE (i, dtype, side) {
        const tw_share share = tw_share_of(dtype, side, lane, i);
        tw_share_load(dtype, &own, i,
                      rows + tw_chunk_offset(row_bytes, share.row, chunk + share.chunk));
    }
    return own;
}

/* Adds the products of the elements of two words to a sum. */
TW_DEVICE float tw_word_dot(int dtype, uint32_t a, uint32_t b, float sum)
{
    if (dtype == TW_INT8)
        return tw_float_from_bits(tw_raw_dot_int8(a, b, tw_bits_of(sum)));
    const tw_format format = TW_FORMAT(dtype, 1);
    const tw_vec x = {{a}}, y = {{b}};
    sum += tw_vec_lane(format, x, 0) * tw_vec_lane(format, y, 0);
    return dtype == TW_FP32 ? sum : sum + tw_vec_lane(format, x, 1) * tw_vec_lane(format, y, 1);
}

TW_DEVICE void tw_tile_multiply(int dtype, tw_tile *tile, const tw_fragment *rows,
                                const tw_fragment *columns)
{
#if TW_MATRIX == TW_MMA
    if (dtype == TW_FP32_IN_FP64) {
        tw_raw_multiply_fp64(tile->wide, rows->word, columns->word);
        tw_raw_multiply_fp64(tile->wide + TW_RAW_SUMS, rows->word, columns->word + 2);
        return;
    }
#endif
#if TW_MATRIX != TW_NO_MATRIX
    if (tw_has_matrix_instruction(dtype)) {
        tw_raw_multiply(dtype, &tile->part[0], rows->word, columns->word);
#if TW_MATRIX == TW_MMA
        tw_raw_multiply(dtype, &tile->part[1], rows->word, columns->word + 2);
#endif
        if (TW_IS_MFMA)
            tw_raw_multiply(dtype, &tile->part[0], rows->word + 2, columns->word + 2);
        return;
    }
#endif
    TW_UNROLL
    for (int w = 0; w < TW_VEC_WORDS; ++w) {
        TW_UNROLL
        for (int r = 0; r < TW_TILE_SUMS; ++r) {
            tw_raw_sums *part = &tile->part[r / TW_RAW_SUMS];
            part->value[r % TW_RAW_SUMS] = tw_word_dot(
                dtype, rows->word[r / TW_PLAIN_COLUMNS * 4 + w],
                columns->word[r % TW_PLAIN_COLUMNS * 4 + w], part->value[r % TW_RAW_SUMS]);
        }
    }
}

#endif
