/* What the fast backward kernels add to pool.h. Their `input` is the gradient of the pooled tensor,
 * and their `output` is packed and has the axes' `size`. */
#ifndef TW_KERNEL_POOL_BWD_H
#define TW_KERNEL_POOL_BWD_H

#include "kernel/pool.h"

/* The outputs, from first to end - 1, whose windows reach over a position. */
typedef struct tw_reach {
    int first, end;
} tw_reach;

TW_DEVICE tw_reach tw_pool_reach(tw_pool_args args, tw_pool_axis axis, int position)
{
    if (args.adaptive) {
        const tw_reach bins = {(int)((uint32_t)(position * axis.output) / (uint32_t)axis.size),
                               tw_ceil_div((position + 1) * axis.output, axis.size)};
        return bins;
    }
    const int padded = position + axis.pad_left, back = (axis.window - 1) * axis.dilation;
    const tw_reach windows = {tw_ceil_div(tw_max(padded - back, 0), axis.stride),
                              tw_min(tw_ceil_div(padded + 1, axis.stride), axis.output)};
    return windows;
}

TW_DEVICE bool tw_pool_is_output(tw_pool_axis axis, int output)
{
    return (uint32_t)output < (uint32_t)axis.output;
}

TW_DEVICE int tw_pool_unpooled_offset(tw_pool_args args, int image, int z, int y, int x)
{
    return (((image * args.d.size + z) * args.h.size + y) * args.w.size + x) * args.pixel;
}

TW_DEVICE tw_sum tw_sum_zero(void)
{
    const tw_sum zero = TW_ZEROED;
    return zero;
}

/* Adds the lanes of `gradient` whose winner is `place`, which grows by `lane_step` from each lane
 * to the next. */
TW_DEVICE tw_sum tw_sum_add_won(tw_fold fold, tw_sum sum, tw_sum gradient, tw_places winners,
                                int place, int lane_step)
{
    TW_EACH_PART (p, fold)
        sum.part[p] = tw_pick(winners.part[p] == tw_lane_numbers(p) * lane_step + place,
                              sum.part[p] + gradient.part[p], sum.part[p]);
    return sum;
}

#endif
