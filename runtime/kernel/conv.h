/* The geometry that the kernels of convolution and GEMM share. problem/conv_facts.h says how each
 * is a matrix product of M pixels, N filters and a depth of K. */
#ifndef TW_KERNEL_CONV_H
#define TW_KERNEL_CONV_H

#include "kernel/conv_epilogue.h"
#include "kernel/descriptor.h"

/* The strides of a tensor. The outer axis is the batch, or for weights the filters. */
typedef struct tw_conv_steps {
    int64_t outer, channel, along[TW_MAX_AXES];
} tw_conv_steps;

static inline tw_conv_steps tw_conv_steps_of(const tw_task *task, const tw_tensor *tensor)
{
    const int64_t *strides = tensor->strides;
    if (task->problem.op == TW_GEMM) {
        const tw_conv_steps by_pixels = {0, strides[1], {0, 0, strides[0]}};
        const tw_conv_steps by_filters = {strides[1], strides[0], {0, 0, 0}};
        return tensor == &task->inputs[1] ? by_filters : by_pixels;
    }
    tw_conv_steps steps = {strides[0], strides[1], {0, 0, 0}};
    for (int axis = 0; axis < task->axes; ++axis)
        steps.along[TW_MAX_AXES - task->axes + axis] = strides[2 + axis];
    return steps;
}

typedef struct tw_conv_axis {
    int size, output, window, stride, dilation, pad_left, pad_right;
    int step; /* Of the input. */
    tw_divisor by_output, by_window;
} tw_conv_axis;

/* For tasks whose TW_FACT_TENSOR_REACH fits an int. */
typedef struct tw_conv_args {
    const void *input, *weights;
    void *output, *workspace;
    tw_epilogue epilogue;
    int batch, groups, group_channels, filters, taps, plane;
    int m, n, k;
    tw_conv_axis d, h, w;
    int image_step, channel_step;                           /* Of the input. */
    int filter_step, weight_channel_step, tap_step;         /* Of the weights. */
    int output_image_step, output_filter_step, output_step; /* The last is between pixels. */
    tw_divisor by_group_channels, by_taps, by_plane;
} tw_conv_args;

static inline tw_conv_axis tw_conv_axis_of(const tw_task *task, int slot)
{
    const int64_t *along = task->facts + slot;
    tw_conv_axis axis = TW_ZEROED;
    axis.size = (int)along[TW_FACT_SIZE_D];
    axis.output = (int)along[TW_FACT_OUTPUT_D];
    axis.window = (int)along[TW_FACT_WINDOW_D];
    axis.stride = (int)along[TW_FACT_STRIDE_D];
    axis.dilation = (int)along[TW_FACT_DILATION_D];
    axis.pad_left = (int)along[TW_FACT_PAD_LEFT_D];
    axis.pad_right = (int)along[TW_FACT_PAD_RIGHT_D];
    axis.step = (int)tw_conv_steps_of(task, &task->inputs[0]).along[slot];
    axis.by_output = tw_divisor_of(axis.output);
    axis.by_window = tw_divisor_of(axis.window);
    return axis;
}

TW_SHARED_CODE tw_conv_axis tw_conv_absent_axis(void)
{
    const tw_conv_axis axis = {1, 1, 1, 1, 1, 0, 0, 0, {1, 0, 0}, {1, 0, 0}};
    return axis;
}

static inline tw_conv_args tw_conv_args_of(const tw_task *task, const tw_buffers *buffers)
{
    const int64_t *facts = task->facts;
    const tw_conv_steps input = tw_conv_steps_of(task, &task->inputs[0]);
    const tw_conv_steps weights = tw_conv_steps_of(task, &task->inputs[1]);
    const tw_conv_steps output = tw_conv_steps_of(task, &task->outputs[0]);
    tw_conv_args args = TW_ZEROED;
    args.input = buffers->inputs[0], args.weights = buffers->inputs[1];
    args.output = buffers->outputs[0], args.workspace = buffers->workspace;
    args.epilogue = tw_epilogue_of(task, buffers);
    args.batch = (int)facts[TW_FACT_BATCH], args.groups = (int)facts[TW_FACT_GROUPS];
    args.group_channels = (int)facts[TW_FACT_GROUP_CHANNELS];
    args.filters = (int)facts[TW_FACT_FILTERS];
    args.taps = (int)facts[TW_FACT_TAPS], args.plane = (int)facts[TW_FACT_PLANE];
    args.m = (int)facts[TW_FACT_M], args.n = (int)facts[TW_FACT_N], args.k = (int)facts[TW_FACT_K];
    args.d = tw_conv_axis_of(task, 0);
    args.h = tw_conv_axis_of(task, 1);
    args.w = tw_conv_axis_of(task, 2);
    args.image_step = (int)input.outer, args.channel_step = (int)input.channel;
    args.filter_step = (int)weights.outer, args.weight_channel_step = (int)weights.channel;
    args.tap_step = (int)weights.along[2];
    args.output_image_step = (int)output.outer, args.output_filter_step = (int)output.channel;
    args.output_step = (int)output.along[2];
    args.by_group_channels = tw_divisor_of(args.group_channels);
    args.by_taps = tw_divisor_of(args.taps);
    args.by_plane = tw_divisor_of(args.plane);
    return args;
}

/* A place in the input, or the way from one place to another. */
typedef struct tw_conv_place {
    int z, y, x;
    int offset;
} tw_conv_place;

/* The first tap of the window of an output pixel, in channel 0. It may lie in the padding. */
TW_DEVICE tw_conv_place tw_conv_corner(tw_conv_args args, int pixel)
{
    uint32_t rest = (uint32_t)pixel;
    tw_conv_place corner;
    corner.x = tw_take_digit(&rest, args.w.by_output) * args.w.stride - args.w.pad_left;
    corner.y = tw_take_digit(&rest, args.h.by_output) * args.h.stride - args.h.pad_left;
    corner.z = tw_take_digit(&rest, args.d.by_output) * args.d.stride - args.d.pad_left;
    corner.offset = (int)rest * args.image_step + corner.z * args.d.step + corner.y * args.h.step +
                    corner.x * args.w.step;
    return corner;
}

/* From the first tap of a window to another. */
TW_DEVICE tw_conv_place tw_conv_tap(tw_conv_args args, int tap)
{
    uint32_t rest = (uint32_t)tap;
    tw_conv_place way;
    way.x = tw_take_digit(&rest, args.w.by_window) * args.w.dilation;
    way.y = tw_take_digit(&rest, args.h.by_window) * args.h.dilation;
    way.z = tw_take_digit(&rest, args.d.by_window) * args.d.dilation;
    way.offset = way.z * args.d.step + way.y * args.h.step + way.x * args.w.step;
    return way;
}

TW_DEVICE bool tw_conv_axis_holds(tw_conv_axis axis, int position)
{
    const bool is_within = (uint32_t)position < (uint32_t)axis.size;
    return (axis.pad_left | axis.pad_right) == 0 || is_within;
}

/* Whether a tap of a window is a real element, and not padding. */
TW_DEVICE bool tw_conv_is_inside(tw_conv_args args, tw_conv_place corner, tw_conv_place way)
{
    const bool in_depth = tw_conv_axis_holds(args.d, corner.z + way.z);
    const bool in_height = tw_conv_axis_holds(args.h, corner.y + way.y);
    const bool in_width = tw_conv_axis_holds(args.w, corner.x + way.x);
    return in_depth & in_height & in_width; /* && would become branches. */
}

/* `filter` counts over all groups. */
TW_DEVICE int tw_conv_output_offset(tw_conv_args args, int pixel, int filter)
{
    if (args.output_filter_step == 1)
        return pixel * args.filters + filter;
    uint32_t image = (uint32_t)pixel;
    const int in_plane = tw_take_digit(&image, args.by_plane);
    return (int)image * args.output_image_step + in_plane * args.output_step +
           filter * args.output_filter_step;
}

#endif
