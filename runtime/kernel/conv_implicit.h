/* The matrix of windows, which an implicit GEMM reads without its ever being built, and the way
 * from a block's sums to the output. */
#ifndef TW_KERNEL_CONV_IMPLICIT_H
#define TW_KERNEL_CONV_IMPLICIT_H

#include "kernel/conv_split.h"
#include "kernel/panel.h"

/* A row of the matrix (a window) or a column (a channel of a tap). Where they share a bit, the
 * matrix has a zero. Rows have TW_ANY_ROW and columns some other bit, and a line past the end has
 * all. If the window's lengths add up to at most TW_MASKED_TAPS, each position along each axis has
 * a bit too: a row sets those that are padding, and a column its own. One test then replaces six,
 * and one register three. */
typedef struct tw_implicit_line {
    tw_conv_place place;
    uint32_t bits;
} tw_implicit_line;

enum { TW_MASKED_TAPS = 31 };
#define TW_ANY_ROW (1U << TW_MASKED_TAPS)

TW_DEVICE uint32_t tw_padding_bits(tw_conv_axis axis, int corner)
{
    if ((axis.pad_left | axis.pad_right) == 0)
        return 0;
    const int first = tw_min(tw_ceil_div(tw_max(-corner, 0), axis.dilation), axis.window);
    const int end = tw_min(tw_ceil_div(tw_max(axis.size - corner, 0), axis.dilation), axis.window);
    return (1U << axis.window) - (1U << end) + (1U << first) - 1U;
}

TW_DEVICE tw_implicit_line tw_implicit_row(tw_conv_args args, bool is_masked, int group, int pixel)
{
    tw_implicit_line row = {tw_conv_corner(args, tw_min(pixel, args.m - 1)), 0};
    row.place.offset += group * args.group_channels * args.channel_step;
    if (is_masked)
        row.bits = (tw_padding_bits(args.d, row.place.z) << args.h.window |
                    tw_padding_bits(args.h, row.place.y))
                       << args.w.window |
                   tw_padding_bits(args.w, row.place.x);
    row.bits = pixel < args.m ? row.bits | TW_ANY_ROW : UINT32_MAX;
    return row;
}

/* K runs in the order of the weights in memory. */
TW_DEVICE tw_implicit_line tw_implicit_column(tw_conv_args args, bool is_masked,
                                              bool channels_are_inner, int wanted_k, int end_k)
{
    const int k = wanted_k < end_k ? wanted_k : 0;
    uint32_t outer = (uint32_t)k;
    int tap = 0, channel = k;
    if (args.taps > 1 && channels_are_inner)
        channel = tw_take_digit(&outer, args.by_group_channels), tap = (int)outer;
    else if (args.taps > 1)
        tap = tw_take_digit(&outer, args.by_taps), channel = (int)outer;

    tw_implicit_line column = {tw_conv_tap(args, tap), 1};
    column.place.offset += channel * args.channel_step;
    if (is_masked) {
        const uint32_t x = (uint32_t)column.place.x / (uint32_t)args.w.dilation;
        const uint32_t y = (uint32_t)column.place.y / (uint32_t)args.h.dilation;
        const uint32_t z = (uint32_t)column.place.z / (uint32_t)args.d.dilation;
        column.bits = (1U << z << args.h.window | 1U << y) << args.w.window | 1U << x;
    }
    column.bits = wanted_k < end_k ? column.bits : UINT32_MAX;
    return column;
}

/* The masked column of the lane (own lane ^ mask). */
TW_DEVICE tw_implicit_line tw_implicit_column_of_lane(tw_implicit_line column, int mask)
{
    column.place.offset = (int)tw_shuffle_xor((uint32_t)column.place.offset, mask);
    column.bits = tw_shuffle_xor(column.bits, mask);
    return column;
}

TW_DEVICE bool tw_implicit_is_real(tw_conv_args args, bool is_masked, tw_implicit_line row,
                                   tw_implicit_line column)
{
    const bool is_inside = tw_conv_is_inside(args, row.place, column.place);
    return ((row.bits & column.bits) == 0) & (is_masked | is_inside);
}

/* What one block computes. The filter counts within the group. */
typedef struct tw_implicit_job {
    int pixel, filter, group, split;
    int first_k, end_k;
} tw_implicit_job;

static inline int64_t tw_implicit_jobs(tw_conv_args args, int tile_m, int tile_n, int splits)
{
    return (int64_t)tw_ceil_div(args.m, tile_m) * tw_ceil_div(args.n, tile_n) * args.groups *
           splits;
}

/* Blocks that run together read the same pixels. */
TW_DEVICE tw_implicit_job tw_implicit_job_of(tw_conv_args args, uint32_t block, int tile_m,
                                             int tile_n, int tile_k, int splits)
{
    const uint32_t across = (uint32_t)tw_ceil_div(args.n, tile_n), groups = (uint32_t)args.groups;
    const uint32_t down = (uint32_t)tw_ceil_div(args.m, tile_m);
    const int share = tw_ceil_div(tw_ceil_div(args.k, tile_k), splits) * tile_k;
    tw_implicit_job job;
    job.filter = (int)(block % across) * tile_n;
    job.group = (int)(block / across % groups);
    job.pixel = (int)(block / across / groups % down) * tile_m;
    job.split = splits > 1 ? (int)(block / across / groups / down) : 0;
    job.first_k = job.split * share;
    job.end_k = splits > 1 ? tw_min(job.first_k + share, args.k) : args.k;
    return job;
}

/* Sums leave through shared memory, so that threads in line store runs in line. The padding, in
 * words, puts the rows that a wave writes at once in different banks. */
enum { TW_RUN = 4, TW_STRIP_PADDING = TW_MATRIX == TW_MMA ? 8 : 4 };

/* Stores TW_RUN sums of neighbouring filters, or else pixels, as far as those exist. */
TW_DEVICE void tw_implicit_store(tw_conv_args args, tw_implicit_job job, bool is_partial,
                                 bool along_filters, int row, int column, uint32_t *sums)
{
    const int pixel = job.pixel + (along_filters ? row : column);
    const int own_filter = job.filter + (along_filters ? column : row);
    const int filter = job.group * args.n + own_filter, dtype = args.epilogue.dtype;
    if (pixel >= args.m || own_filter >= args.n)
        return;

    if ((along_filters ? args.n : args.plane) % TW_RUN != 0) {
        const int count = along_filters ? args.n - own_filter : args.m - pixel;
        TW_UNROLL
        for (int i = 0; i < TW_RUN; ++i) {
            const int p = pixel + (along_filters ? 0 : i), f = filter + (along_filters ? i : 0);
            if (i < count && is_partial)
                *tw_split_sum(args, job.split, p, f) = sums[i];
            else if (i < count)
                tw_store_result(dtype, args.output, tw_conv_output_offset(args, p, f),
                                tw_finish_sum(args.epilogue, sums[i], f));
        }
    } else if (is_partial) {
        tw_raw_store(tw_split_sum(args, job.split, pixel, filter), sums, 4 * TW_RUN);
    } else {
        TW_UNROLL
        for (int i = 0; i < TW_RUN; ++i)
            sums[i] = tw_finish_sum(args.epilogue, sums[i], filter + (along_filters ? i : 0));
        tw_store_results(dtype, args.output, tw_conv_output_offset(args, pixel, filter), sums,
                         TW_RUN);
    }
}

#endif
