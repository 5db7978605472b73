/* Passes the state of a fold between threads, as words: by a shuffle, or through shared memory.
 * Each fold has _word_count(fold), _pack(fold, state) and _unpack(fold, words). */
#ifndef TW_KERNEL_EXCHANGE_H
#define TW_KERNEL_EXCHANGE_H

#include "kernel/fold.h"

static_assert(TW_COOPERATIVE, "this kernel needs the barriers and shared memory of a GPU");

enum { TW_MAX_WORDS = 2 * TW_MAX_PARTS };

typedef struct tw_words {
    uint32_t word[TW_MAX_WORDS];
} tw_words;

TW_DEVICE tw_words tw_words_shuffle_xor(tw_words words, int count, int mask)
{
    TW_UNROLL
    for (int w = 0; w < TW_MAX_WORDS; ++w)
        if (w < count)
            words.word[w] = tw_shuffle_xor(words.word[w], mask);
    return words;
}

/* Shared memory as a table of `slots` states, of `count` words each, a power of two. A state of
 * over 16 bytes is stored in pieces, each beside its neighbours', so that no bank is hit twice. */
typedef struct tw_table {
    int slots, count;
} tw_table;

TW_DEVICE uint32_t *tw_table_piece(tw_table table, int slot, int first_word)
{
    return (uint32_t *)tw_shared() + first_word * table.slots + slot * tw_min(table.count, 4);
}

TW_DEVICE void tw_table_put(tw_table table, int slot, tw_words words)
{
    TW_UNROLL
    for (int w = 0; w < TW_MAX_WORDS; w += 4)
        if (w < table.count)
            tw_raw_store(tw_table_piece(table, slot, w), words.word + w,
                         4 * tw_min(table.count, 4));
}

TW_DEVICE tw_words tw_table_get(tw_table table, int slot)
{
    tw_words words = TW_ZEROED;
    TW_UNROLL
    for (int w = 0; w < TW_MAX_WORDS; w += 4)
        if (w < table.count)
            tw_raw_load(words.word + w, tw_table_piece(table, slot, w), 4 * tw_min(table.count, 4));
    return words;
}

TW_SHARED_CODE int tw_best_word_count(tw_fold fold)
{
    return tw_ceil_div(tw_format_bytes(fold), 4);
}

TW_DEVICE tw_words tw_best_pack(tw_fold fold, tw_best best)
{
    tw_words words = TW_ZEROED;
    TW_EACH_WORD (w, fold)
        words.word[w] = best.word[w];
    return words;
}

TW_DEVICE tw_best tw_best_unpack(tw_fold fold, tw_words words)
{
    tw_best best = TW_ZEROED;
    TW_EACH_WORD (w, fold)
        best.word[w] = words.word[w];
    return best;
}

TW_SHARED_CODE int tw_sum_word_count(tw_fold fold)
{
    return tw_format_lanes(fold);
}

TW_DEVICE tw_words tw_sum_pack(tw_fold fold, tw_sum sum)
{
    tw_words words = TW_ZEROED;
    TW_EACH_PART (lane, fold)
        words.word[lane] = tw_bits_of(sum.part[lane]);
    return words;
}

TW_DEVICE tw_sum tw_sum_unpack(tw_fold fold, tw_words words)
{
    tw_sum sum = TW_ZEROED;
    TW_EACH_PART (lane, fold)
        sum.part[lane] = tw_float_from_bits(words.word[lane]);
    return sum;
}

TW_SHARED_CODE int tw_arg_word_count(tw_fold fold)
{
    return 2 * tw_format_lanes(fold);
}

TW_DEVICE tw_words tw_arg_pack(tw_fold fold, tw_arg arg)
{
    tw_words words = TW_ZEROED;
    TW_EACH_PART (lane, fold) {
        words.word[2 * lane] = tw_bits_of(arg.value.part[lane]);
        words.word[2 * lane + 1] = (uint32_t)arg.place.part[lane];
    }
    return words;
}

TW_DEVICE tw_arg tw_arg_unpack(tw_fold fold, tw_words words)
{
    tw_arg arg = TW_ZEROED;
    TW_EACH_PART (lane, fold) {
        arg.value.part[lane] = tw_float_from_bits(words.word[2 * lane]);
        arg.place.part[lane] = (tw_int)words.word[2 * lane + 1];
    }
    return arg;
}

#endif
