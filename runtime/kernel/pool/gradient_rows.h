/* For the backward pass on the CPU, where a task makes whole rows of the result. */
#ifndef TW_KERNEL_POOL_GRADIENT_ROWS_H
#define TW_KERNEL_POOL_GRADIENT_ROWS_H

#include "kernel/pool/line.h"
#include "tile/pool_bwd.h"

/* The outputs whose windows reach over any position from `first` up to `end`. */
TW_DEVICE tw_reach tw_reach_over(tw_axis axis, int first, int end)
{
    const tw_reach reach = {tw_reach_of(axis, first).first, tw_reach_of(axis, end - 1).end};
    return reach;
}

/* How many positions, from this one on, are taps of the same windows. An average sends them the
 * same. */
TW_DEVICE int tw_alike_positions(tw_axis axis, int position)
{
    if (axis.dilation > 1)
        return 1;
    const tw_reach reach = tw_reach_of(axis, position);
    int end = axis.size;
    if (reach.end < axis.output)
        end = tw_min(end, tw_window_of(axis, reach.end).start);
    if (reach.first < reach.end) {
        const tw_window oldest = tw_window_of(axis, reach.first);
        end = tw_min(end, oldest.start + oldest.taps);
    }
    return end - position;
}

/* Whether an output's window has taps in a position's row, given that it reaches over it. */
TW_DEVICE bool tw_taps_row(tw_pool_args args, tw_job output, tw_job position)
{
    const tw_point way = tw_way_between(args, output, position);
    return way.d % args.d.dilation == 0 && way.h % args.h.dilation == 0;
}

/* What comes some way after an output. */
TW_DEVICE void tw_prefetch_gradient(tw_fold fold, tw_pool_args args, int pooled)
{
    const tw_format index = TW_FORMAT(args.index_dtype, 1);
    TW_PREFETCH(tw_address(fold, args.input, pooled) + TW_PREFETCH_BYTES, 0);
    if (args.index)
        TW_PREFETCH(tw_address(index, args.winners, pooled) + TW_PREFETCH_BYTES, 0);
}

/* Adds the first `count` lanes. */
TW_DEVICE void tw_line_add(float *to, tw_vec vec, int count)
{
    const tw_format floats = TW_FORMAT(TW_FP32, TW_SIMD_LANES);
    if (__builtin_expect(count < TW_SIMD_LANES, 0))
        vec = tw_pick(tw_lane_numbers(0) < count, vec, tw_splat(0));
    tw_vec_store(floats, to, tw_vec_load(floats, to) + vec);
}

/* The rows of a task. */
typedef struct tw_result_rows {
    int first, end, length;
    bool streams;
} tw_result_rows;

/* `band` is the positions of a row that are written at a time. */
TW_DEVICE tw_result_rows tw_result_rows_of(tw_fold fold, tw_pool_args args, int first, int most,
                                           int band)
{
    const int all = (int)args.schedule.jobs, length = args.w.size * args.pixel;
    const int run = args.w.size <= band ? length : args.pixel;
    const tw_result_rows rows = {first, first + tw_min(most, all - first), length,
                                 tw_can_stream(fold, args.output, (int64_t)all * length, run)};
    return rows;
}

/* Writes `positions` from `first` on, and the same in each of `copies` rows. A position gets the
 * sum of `taps` of the line, from its own on. */
TW_DEVICE void tw_write_rows(tw_fold fold, tw_pool_args args, tw_result_rows rows, tw_job first,
                             int positions, int copies, const float *line, int taps)
{
    const int length = positions * args.pixel;
    /* Stores that go from left to right may run over into all that the task has yet to write. */
    const bool is_in_order = copies == 1 || length == rows.length;
    int at = tw_pool_position_offset(args, first);
    for (; copies > 0; --copies, at += rows.length) {
        const int room = is_in_order ? rows.end * rows.length - at : length;
        for (int i = 0; i < length; i += TW_SIMD_LANES)
            tw_store_next(fold, tw_address(fold, args.output, at + i),
                          tw_line_fold(fold, line + i, taps, args.w.dilation * args.pixel),
                          room - i, rows.streams);
    }
}

#endif
