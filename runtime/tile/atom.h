/* The smallest product: a wave multiplies 16 rows by 16 others, and keeps the 16x16 sums in its
 * registers. It rests on the chip's matrix instruction where there is one for the type, and else on
 * plain multiply-adds.
 *
 * The order of the terms of a sum is free as long as both sides agree on it, so every lane loads
 * whole chunks, whichever values of K the instruction takes them for. */
#ifndef TW_TILE_ATOM_H
#define TW_TILE_ATOM_H

#include "tile/arch/matrix.h"
#include "tile/vector.h"

/* The type of the operands, perhaps with TW_LARGE_ATOM or TW_WIDE_ATOM. */
typedef int tw_atom;

/* With multiply-adds the lanes form a grid of 8 rows, and each has 2 rows of sums. */
enum { TW_PLAIN_COLUMNS = TW_ATOM_SUMS / 2 };

/* A lane's share of one side. */
typedef struct tw_fragment {
    uint32_t word[4 * TW_VEC_WORDS];
} tw_fragment;

/* Over `count` chunks of each row, by as many as one multiplication takes. */
#define TW_EACH_CHUNK(chunk, atom, count) \
    TW_UNROLL_CHUNKS(atom)                \
    for (int chunk = 0; chunk < (count); chunk += tw_atom_chunks(atom))

TW_HOST_DEVICE int tw_atom_chunks(tw_atom atom)
{
    (void)atom;
    return TW_HAS_ATOM(atom) ? TW_ATOM_CHUNKS(atom) : 1;
}

/* The row or column that a lane's sum number `r` belongs to. */
TW_DEVICE int tw_atom_place(tw_atom atom, tw_side side, int lane, int r)
{
    if (TW_HAS_ATOM(atom))
        return tw_native_place(atom, side, lane, r);
    /* Lanes that are 1 or 2 apart then read one address, which halves the cost of a wide read. */
    return side == TW_ROWS ? (lane >> 1 & 1) + (lane >> 2 & 6) + r / TW_PLAIN_COLUMNS * 8
                           : (lane & 1) + (lane >> 1 & 2) + (lane >> 3 & 4) +
                                 r % TW_PLAIN_COLUMNS * (TW_ATOM_SIDE / TW_PLAIN_COLUMNS);
}

TW_DEVICE tw_real tw_atom_sum(tw_atom atom, const tw_sums *sums, int r)
{
#if TW_MATRIX == TW_MMA
    if (atom & TW_WIDE_ATOM)
        return (float)sums->wide[r];
#elif TW_IS_CDNA
    if (atom & TW_LARGE_ATOM)
        return sums->large[r];
#endif
    (void)atom;
    return sums->part[r / TW_RAW_SUMS][r % TW_RAW_SUMS];
}

/* Over the chunks whose addresses a lane supplies for a fragment. */
#define TW_EACH_SHARE(i, atom, side) \
    TW_EACH (i, 4)                   \
        if (i < (TW_HAS_ATOM(atom) ? TW_ATOM_SHARES : (side) == TW_ROWS ? 2 : TW_PLAIN_COLUMNS))

TW_DEVICE tw_share tw_share_of(tw_atom atom, tw_side side, int lane, int i)
{
    const tw_share plain = {
        tw_atom_place(atom, side, lane, side == TW_ROWS ? i * TW_PLAIN_COLUMNS : i), 0};
    return TW_HAS_ATOM(atom) ? tw_native_share(atom, side, lane, i) : plain;
}

/* Whether it is of fp8 that the instructions do not take. They get bf16, which holds it exactly. */
#define TW_IS_WIDENED(atom) \
    (TW_HAS_ATOM(atom) && TW_IS_FP8(TW_ATOM_TYPE(atom)) && !TW_HAS_FP8(TW_ATOM_TYPE(atom)))
enum { TW_SECOND_HALF = 2 * TW_VEC_WORDS }; /* Of a widened fragment. */

TW_DEVICE uint32_t tw_widened_pair(int dtype, uint32_t bytes)
{
    return tw_bits_of(tw_from_fp8(dtype, bytes & 0xffU)) >> 16 |
           tw_bits_of(tw_from_fp8(dtype, bytes >> 8 & 0xffU));
}

TW_DEVICE void tw_share_load(tw_atom atom, tw_fragment *fragment, int i, const void *chunk)
{
    uint32_t *words = fragment->word + 4 * i;
#if TW_MATRIX == TW_MMA
    if (TW_HAS_ATOM(atom))
        tw_raw_load_matrices(words, chunk);
    else
#endif
        tw_raw_load(words, chunk, TW_CHUNK_BYTES);
    TW_EACH (w, TW_IS_WIDENED(atom) ? TW_VEC_WORDS : 0) {
        words[TW_SECOND_HALF + w] = tw_widened_pair(TW_ATOM_TYPE(atom), words[w] >> 16);
        words[w] = tw_widened_pair(TW_ATOM_TYPE(atom), words[w]);
        TW_KEEP_ORDER(); /* Or AMD's compiler would widen all at once, and spill. */
    }
}

/* Adds the products of the elements of two words to a sum. */
TW_DEVICE float tw_word_dot(int dtype, uint32_t a, uint32_t b, float sum)
{
    if (dtype == TW_INT8)
        return tw_float_from_bits(tw_raw_dot_int8(a, b, tw_bits_of(sum)));
    const tw_format format = TW_FORMAT(dtype, 1);
    const tw_vec x = {{a}}, y = {{b}};
    sum += tw_vec_lane(format, x, 0) * tw_vec_lane(format, y, 0);
    if (TW_IS_FP8(dtype)) {
        sum += tw_vec_lane(format, x, 2) * tw_vec_lane(format, y, 2);
        sum += tw_vec_lane(format, x, 3) * tw_vec_lane(format, y, 3);
    }
    return dtype == TW_FP32 ? sum : sum + tw_vec_lane(format, x, 1) * tw_vec_lane(format, y, 1);
}

TW_DEVICE void tw_atom_multiply(tw_atom atom, tw_sums *sums, const tw_fragment *rows,
                                const tw_fragment *columns)
{
    if (TW_IS_WIDENED(atom)) {
        const tw_atom wide = (atom & TW_LARGE_ATOM) | TW_BF16;
        tw_native_multiply(wide, sums, rows->word, columns->word);
        tw_native_multiply(wide, sums, rows->word + TW_SECOND_HALF, columns->word + TW_SECOND_HALF);
        return;
    }
    if (TW_HAS_ATOM(atom)) {
        tw_native_multiply(atom, sums, rows->word, columns->word);
        return;
    }
    TW_EACH (turn, TW_VEC_WORDS)
        TW_EACH (r, TW_ATOM_SUMS) {
            /* RDNA issues two multiply-adds as one if they read other banks of registers. */
            const int w = (turn + (TW_MATRIX == TW_MMA ? 0 : r)) % TW_VEC_WORDS;
            sums->part[r / TW_RAW_SUMS][r % TW_RAW_SUMS] = tw_word_dot(
                atom, rows->word[r / TW_PLAIN_COLUMNS * 4 + w],
                columns->word[r % TW_PLAIN_COLUMNS * 4 + w], tw_atom_sum(atom, sums, r));
        }
}

#endif
