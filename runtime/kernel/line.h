/* For the CPU: a line of fp32 that stays in the cache, and rows of any length that go into it and
 * come out of it in whole vectors. */
#ifndef TW_KERNEL_LINE_H
#define TW_KERNEL_LINE_H

#include "kernel/fold.h"

static_assert(!TW_COOPERATIVE, "this kernel is for the CPU");

enum {
    TW_SPARE_FLOATS = 16, /* After a line, for stores that are better made than branched around. */
    TW_CACHED_FLOATS = 4 << 20,
    TW_MOST_ROWS = 5,        /* Folded in one pass. */
    TW_PREFETCH_BYTES = 2048 /* Ahead of each row. The hardware's prefetcher stops at every page. */
};

TW_DEVICE tw_format tw_line_format(tw_fold fold)
{
    return TW_FORMAT(TW_FP32, tw_format_lanes(fold));
}

TW_DEVICE size_t tw_element_bytes(tw_format format)
{
    return (size_t)tw_format_bytes(TW_FORMAT(tw_format_dtype(format), 1));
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

/* Folds `taps` vectors of the line that lie `apart` floats from each other. */
TW_DEVICE tw_vec tw_line_fold(tw_fold fold, const float *first, int taps, int apart)
{
    tw_vec state = tw_vec_load(tw_line_format(fold), first);
#pragma GCC unroll 16
    for (int k = 1; k < taps; ++k)
        state = tw_line_join(fold, state, tw_vec_load(tw_line_format(fold), first + k * apart));
    return state;
}

/* The even lanes of `low`, and then those of `high`. */
TW_DEVICE tw_vec tw_even_lanes(tw_vec low, tw_vec high)
{
#ifndef __clang__
    return __builtin_shuffle(low, high, tw_lane_numbers(0) * 2);
#elif TW_SIMD_LANES == 16
    return __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28,
                                   30);
#elif TW_SIMD_LANES == 8
    return __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14);
#else
    return __builtin_shufflevector(low, high, 0, 2, 4, 6);
#endif
}

/* A register of neighbouring windows of single elements, `stride` apart: 1, 2 or 4. */
TW_DEVICE tw_vec tw_line_fold_strided(tw_fold fold, const float *first, int taps, int apart,
                                      int stride)
{
    tw_vec windows[4] = {{0}};
    TW_UNROLL
    for (int i = 0; i < 4; ++i)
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

/* Writes at most `room` elements. */
TW_DEVICE void tw_store_within(tw_format format, void *to, tw_vec vec, int room)
{
    if (__builtin_expect(room >= tw_format_lanes(format), 1)) {
        tw_vec_store(format, to, vec);
        return;
    }
    char bytes[sizeof(tw_vec)];
    tw_vec_store(format, bytes, vec);
    memcpy(to, bytes, (size_t)room * tw_element_bytes(format));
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
#ifdef TW_X86
    if (streams) {
        TW_X86(stream_ps)((float *)to, vec);
        return;
    }
#else
    (void)streams;
#endif
    __builtin_prefetch((const char *)to + TW_PREFETCH_BYTES, 1);
    tw_store_within(format, to, vec, room);
}

/* Other threads may not see streamed stores until this. */
TW_DEVICE void tw_end_streaming(bool streams)
{
#ifdef TW_X86
    if (streams)
        _mm_sfence();
#else
    (void)streams;
#endif
}

/* Rows of the input on their way into a line. */
typedef struct tw_rows {
    const char *starts[TW_MOST_ROWS];
    int count, length;
    float *line;
    bool line_is_set;
    const void *input_end;
} tw_rows;

TW_DEVICE void tw_rows_fold_exactly(tw_fold fold, tw_rows rows, int count, bool line_is_set)
{
    const tw_format floats = tw_line_format(fold);
    const int lanes = tw_format_lanes(fold);
    const size_t size = tw_element_bytes(fold);
    size_t i = 0;
    for (; i + (size_t)lanes <= (size_t)rows.length; i += (size_t)lanes) {
        tw_vec state = tw_vec_load(fold, rows.starts[0] + i * size);
        TW_UNROLL
        for (int r = 0; r < TW_MOST_ROWS; ++r) {
            if (r < count)
                __builtin_prefetch(rows.starts[r] + i * size + TW_PREFETCH_BYTES);
            if (r < count && r > 0)
                state = tw_line_join(fold, state, tw_vec_load(fold, rows.starts[r] + i * size));
        }
        if (line_is_set)
            state = tw_line_join(fold, state, tw_vec_load(floats, rows.line + i));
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
    if (line_is_set)
        state = tw_line_join(fold, state, tw_vec_load(floats, rows.line + i));
    tw_vec_store(floats, rows.line + i, state);
}

/* Folds the waiting rows, at most `most`, into the line. May write up to a vector past its length.
 * Each count gets a loop of its own, in which the rows are registers. */
TW_DEVICE void tw_rows_fold(tw_fold fold, tw_rows *rows, int most, bool may_be_set)
{
    TW_UNROLL
    for (int count = 1; count <= TW_MOST_ROWS; ++count)
        if (count <= most && count == rows->count)
            tw_rows_fold_exactly(fold, *rows, count, may_be_set && rows->line_is_set);
    rows->line_is_set |= rows->count > 0;
    rows->count = 0;
}

#endif
