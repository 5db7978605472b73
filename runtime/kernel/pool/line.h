/* For the CPU: a line of fp32 that stays in the cache, and rows of any length that go into it and
 * come out of it in whole vectors. */
#ifndef TW_KERNEL_POOL_LINE_H
#define TW_KERNEL_POOL_LINE_H

#include "tile/fold.h"

static_assert(!TW_GPU, "this kernel is for the CPU");

enum {
    TW_SPARE_FLOATS = 16, /* After a line, for stores that are better made than branched around. */
    TW_CACHED_FLOATS = 4 << 20,
    TW_PREFETCH_BYTES = 2048 /* Ahead of each row. The hardware's prefetcher stops at every page. */
};

TW_DEVICE tw_format tw_line_format(tw_fold fold)
{
    return TW_FORMAT(TW_FP32, tw_format_lanes(fold));
}

TW_DEVICE tw_vec tw_line_join(tw_fold fold, tw_vec a, tw_vec b)
{
    return tw_fold_mode(fold) == TW_AVG ? a + b : tw_best_join(fold, a, b);
}

TW_DEVICE tw_vec tw_line_result(tw_fold fold, tw_vec state, int count)
{
    return tw_fold_mode(fold) == TW_AVG ? tw_sum_result(fold, tw_widen(fold, state), count)
                                        : tw_best_result(fold, state, count);
}

/* Few windows are so wide as to come here. */
static __attribute__((noinline, unused)) tw_vec tw_line_long_sum(const float *first, int taps,
                                                                 int apart)
{
    const tw_fold fold = TW_FOLD(TW_FP32, TW_SIMD_LANES, TW_AVG, TW_KEEP_NAN);
    tw_tally tally = tw_tally_of(true);
    tw_sum sum = tw_sum_start(fold);
    for (int k = 0; k < taps; ++k) {
        sum.part[0] += tw_vec_load(fold, first + k * apart);
        sum = tw_sum_carry(fold, &tally, sum, 1);
    }
    return tw_sum_total(fold, tally, sum).part[0];
}

/* Folds `taps` vectors of the line that lie `apart` floats from each other. */
TW_DEVICE tw_vec tw_line_fold(tw_fold fold, const float *first, int taps, int apart)
{
    if (tw_fold_mode(fold) == TW_AVG && __builtin_expect(taps > TW_LONGEST_SUM, 0))
        return tw_line_long_sum(first, taps, apart);
    tw_vec state = tw_vec_load(tw_line_format(fold), first);
#pragma GCC unroll 16
    for (int k = 1; k < taps; ++k)
        state = tw_line_join(fold, state, tw_vec_load(tw_line_format(fold), first + k * apart));
    return state;
}

/* A register of neighbouring windows of single elements, `stride` apart: 1, 2 or 4. */
TW_DEVICE tw_vec tw_line_fold_strided(tw_fold fold, const float *first, int taps, int apart,
                                      int stride)
{
    tw_vec windows[4] = {{0}};
    TW_EACH (i, 4)
        if (i < stride)
            windows[i] = tw_line_fold(fold, first + i * TW_SIMD_LANES, taps, apart);
    if (stride == 1)
        return windows[0];
    const tw_vec halved = tw_even_lanes(windows[0], windows[1]);
    return stride == 2 ? halved : tw_even_lanes(halved, tw_even_lanes(windows[2], windows[3]));
}

/* May write up to a vector past `end`. */
TW_DEVICE void tw_line_pad(tw_fold fold, float *first, const float *end)
{
    for (; first < end; first += tw_format_lanes(fold))
        tw_vec_store(tw_line_format(fold), first, tw_splat(tw_fold_neutral(fold)));
}

/* Reads nothing at or after `end`. */
TW_DEVICE tw_vec tw_load_before(tw_format format, const char *from, const void *end)
{
    const ptrdiff_t room = (const char *)end - from;
    if (__builtin_expect(room >= tw_format_bytes(format), 1))
        return tw_vec_load(format, from);
    char bytes[sizeof(tw_vec)] = {0};
    memcpy(bytes, from, (size_t)room);
    return tw_vec_load(format, bytes);
}

/* An ordinary store first reads the cache line that it is about to overwrite. A result that is too
 * large to stay in the cache can skip that, if it is fp32 and made of whole, aligned runs. */
TW_DEVICE bool tw_can_stream(tw_format format, const void *result, int64_t elements, int run)
{
    return tw_format_dtype(format) == TW_FP32 && elements > TW_CACHED_FLOATS &&
           run % TW_SIMD_LANES == 0 && (uintptr_t)result % sizeof(tw_vec) == 0;
}

/* The next vector of a result that is written from left to right. */
TW_DEVICE void tw_store_next(tw_format format, void *to, tw_vec vec, int room, bool streams)
{
    if (streams) {
        tw_vec_stream(to, vec);
        return;
    }
    TW_PREFETCH((const char *)to + TW_PREFETCH_BYTES, 1);
    tw_vec_store_n(format, to, 1, room, vec);
}

/* Rows of the input on their way into a line. */
typedef struct tw_rows {
    const char *starts[TW_MOST_ROWS];
    int count, length;
    float *line;
    const float *held; /* NULL, or what was folded before: the line itself, or another. */
    const void *input_end;
    float *carried; /* NULL, or a second line as the tally of a long sum, */
    int terms;      /* and the rows that were folded. */
} tw_rows;

TW_DEVICE tw_rows tw_rows_into(float *line, int length, const void *input_end, float *carried)
{
    tw_rows rows = TW_ZEROED;
    rows.line = line, rows.length = length, rows.input_end = input_end, rows.carried = carried;
    return rows;
}

TW_DEVICE void tw_rows_fold_exactly(tw_fold fold, tw_rows rows, int count, bool is_held)
{
    const tw_format floats = tw_line_format(fold);
    const int lanes = tw_format_lanes(fold);
    const size_t size = (size_t)TW_BYTES_OF(tw_format_dtype(fold));
    size_t i = 0;
    for (; i + (size_t)lanes <= (size_t)rows.length; i += (size_t)lanes) {
        tw_vec state = tw_vec_load(fold, rows.starts[0] + i * size);
        TW_EACH (r, TW_MOST_ROWS) {
            if (r < count)
                TW_PREFETCH(rows.starts[r] + i * size + TW_PREFETCH_BYTES, 0);
            if (r < count && r > 0)
                state = tw_line_join(fold, state, tw_vec_load(fold, rows.starts[r] + i * size));
        }
        if (is_held)
            state = tw_line_join(fold, state, tw_vec_load(floats, rows.held + i));
        tw_vec_store(floats, rows.line + i, state);
    }
    if (i == (size_t)rows.length)
        return;
    tw_vec state = tw_load_before(fold, rows.starts[0] + i * size, rows.input_end);
    TW_UNROLL
    for (int r = 1; r < TW_MOST_ROWS; ++r)
        if (r < count)
            state = tw_line_join(fold, state,
                                 tw_load_before(fold, rows.starts[r] + i * size, rows.input_end));
    if (is_held)
        state = tw_line_join(fold, state, tw_vec_load(floats, rows.held + i));
    tw_vec_store(floats, rows.line + i, state);
}

/* Moves the line to its tally or, at the end, back. Few windows are so tall as to come here. */
static __attribute__((noinline, unused)) void tw_rows_carry(float *line, float *carried, int length,
                                                            bool is_first, bool is_last)
{
    const tw_format floats = TW_FORMAT(TW_FP32, TW_SIMD_LANES);
    for (int i = 0; i < length; i += TW_SIMD_LANES) {
        tw_vec total = is_first ? tw_splat(0) : tw_vec_load(floats, carried + i);
        const tw_vec lost = tw_carry(&total, tw_vec_load(floats, line + i));
        tw_vec_store(floats, carried + i, total);
        tw_vec_store(floats, line + i, is_last ? total : lost);
    }
}

/* Folds the waiting rows, at most `most`, into the line. May write up to a vector past its length.
 * Each count gets a loop of its own, in which the rows are registers. */
TW_DEVICE void tw_rows_fold(tw_fold fold, tw_rows *rows, int most, bool may_be_held, bool is_last)
{
    TW_UNROLL
    for (int count = 1; count <= TW_MOST_ROWS; ++count)
        if (count <= most && count == rows->count)
            tw_rows_fold_exactly(fold, *rows, count, may_be_held && rows->held);
    rows->held = rows->count ? rows->line : rows->held;
    const int runs = rows->terms / TW_LONGEST_SUM;
    rows->terms += rows->count;
    if (rows->carried && (is_last ? runs > 0 : rows->terms / TW_LONGEST_SUM > runs))
        tw_rows_carry(rows->line, rows->carried, rows->length, runs == 0, is_last);
    rows->count = 0;
}

#endif
