/* What the backward pass adds to pool.h. Its `input` is the gradient of the pooled tensor, and its
 * `output` is packed and has the axes' `size`. So its jobs are positions, and not outputs. */
#ifndef TW_TILE_POOL_BWD_H
#define TW_TILE_POOL_BWD_H

#include "tile/pool.h"

/* Cuts the positions into the axis's tiles. */
TW_HOST_DEVICE tw_cut tw_cut_positions(tw_digit digit, tw_axis axis)
{
    axis.output = axis.size;
    return tw_cut_along(digit, axis);
}

/* The outputs, from first to end - 1, whose windows reach over a position. */
typedef struct tw_reach {
    int first, end;
} tw_reach;

TW_DEVICE tw_reach tw_reach_of(tw_axis axis, int position)
{
    if (axis.is_adaptive) {
        const tw_reach bins = {(int)((uint32_t)(position * axis.output) / (uint32_t)axis.size),
                               tw_ceil_div((position + 1) * axis.output, axis.size)};
        return bins;
    }
    const int padded = position + axis.pad_left, back = (axis.window - 1) * axis.dilation;
    const tw_reach windows = {tw_ceil_div(tw_max(padded - back, 0), axis.stride),
                              tw_min(tw_ceil_div(padded + 1, axis.stride), axis.output)};
    return windows;
}

/* From the start of an output's window to a position. */
TW_DEVICE tw_point tw_way_between(tw_pool_args args, tw_job output, tw_job position)
{
    return tw_point_of(position.d - tw_window_of(args.d, output.d).start,
                       position.h - tw_window_of(args.h, output.h).start,
                       position.w - tw_window_of(args.w, output.w).start);
}

/* In this form nvcc needs fewer registers. */
TW_DEVICE bool tw_pool_has_position(tw_pool_args args, tw_job position)
{
    return !(position.d >= args.d.size || position.h >= args.h.size || position.w >= args.w.size);
}

TW_DEVICE int tw_pool_plane_offset(tw_pool_args args, tw_job position)
{
    return (position.d * args.h.size + position.h) * args.w.size + position.w;
}

TW_DEVICE int tw_pool_position_offset(tw_pool_args args, tw_job position)
{
    const int row = (position.image * args.d.size + position.d) * args.h.size + position.h;
    return (row * args.w.size + position.w) * args.pixel + position.channel;
}

/* What an output sends back: to each tap of an average, or else to its winners. */
typedef struct tw_gradient {
    tw_job output;
    tw_sum share;
    tw_indices winners;
} tw_gradient;

/* `fold` is an average's, whatever the mode. An output that does not exist sends zeros. */
TW_DEVICE tw_gradient tw_gradient_of(tw_fold fold, tw_pool_args args, tw_job output, bool exists)
{
    const char *image = tw_pool_image(fold, args, output);
    TW_HOLD(image);
    const int offset = output.d * args.d.pitch + output.h * args.h.pitch + output.w * args.w.pitch;
    const tw_vec loaded = tw_fold_load(fold, exists, tw_address(fold, image, offset));
    tw_gradient gradient = {output, tw_widen(fold, loaded), tw_no_indices()};
    if (args.index == TW_INDEX_NONE) {
        gradient.share = tw_sum_divided(fold, gradient.share, tw_pool_divisor(args, output));
        return gradient;
    }
    const tw_format format = TW_FORMAT(args.index_dtype, tw_format_lanes(fold));
    const char *winners = tw_address(format, args.winners, output.channel);
    output.channel = 0;
    const int pixel = tw_pool_output_offset(args, output);
    gradient.winners = tw_indices_load(format, tw_address(format, winners, exists ? pixel : 0));
    return gradient;
}

/* Adds what goes to `position`, which lies this way from the start of the window, at a tap. */
TW_DEVICE tw_sum tw_gradient_add(tw_fold fold, tw_pool_args args, tw_sum sum, tw_gradient gradient,
                                 tw_job position, tw_point way)
{
    if (args.index == TW_INDEX_NONE)
        return tw_sum_join(fold, sum, gradient.share);
    const int height = tw_window_of(args.h, gradient.output.h).taps;
    const int width = tw_window_of(args.w, gradient.output.w).taps;
    const int index = args.index == TW_INDEX_PLANE ? tw_pool_plane_offset(args, position)
                      : args.index == TW_INDEX_TENSOR
                          ? tw_pool_position_offset(args, position)
                          : (way.d / args.d.dilation * height + way.h / args.h.dilation) * width +
                                way.w / args.w.dilation;
    const int by_lane = args.index == TW_INDEX_TENSOR;
    TW_EACH_PART (p, fold)
        sum.part[p] = tw_pick(gradient.winners.part[p] == tw_lane_numbers(p) * by_lane + index,
                              sum.part[p] + gradient.share.part[p], sum.part[p]);
    return sum;
}

#endif
