/* What the kernels of the products are given. */
#ifndef TW_TILE_PRODUCT_ARGS_H
#define TW_TILE_PRODUCT_ARGS_H

#include "tile/descriptor.h"
#include "tile/sink.h"

/* Of a tensor. The outer axis is the batch, or for weights the filters. */
typedef struct tw_pitches {
    int64_t outer, channel, along[TW_MAX_AXES];
    int64_t matrix; /* Along a GEMM's batch. */
} tw_pitches;

static inline tw_pitches tw_pitches_of(const tw_task *task, const tw_tensor *tensor)
{
    const int64_t *strides = tensor->strides;
    if (task->problem.op == TW_GEMM) {
        const int64_t matrix = tensor->rank > 2 ? *strides++ : 0;
        const tw_pitches by_pixels = {0, strides[1], {0, 0, strides[0]}, matrix};
        const tw_pitches by_filters = {strides[1], strides[0], {0, 0, 0}, matrix};
        return tensor == &task->inputs[1] ? by_filters : by_pixels;
    }
    tw_pitches pitches = {strides[0], strides[1], {0, 0, 0}, 0};
    for (int axis = 0; axis < task->axes; ++axis)
        pitches.along[TW_MAX_AXES - task->axes + axis] = strides[2 + axis];
    return pitches;
}

/* For tasks whose TW_FACT_TENSOR_REACH fits an int. A kernel overwrites the fields that it is
 * specialised on with constants, and sets those marked "known".
 *
 * In the weights' gradient, the output's gradient stands for the weights, and the result is a view
 * with an image for each tap and a pixel for each channel. */
typedef struct tw_product_args {
    const void *input, *weights;
    void *output, *workspace;
    int dtype;
    int output_run;    /* Of a view: at least 1. */
    int output_origin; /* Of a phase. Others know that it is 0. */
    tw_epilogue epilogue;
    int batch, groups, group_channels, filters, taps, plane;
    int m, n, k;
    tw_image image;  /* The input. */
    tw_image planes; /* The output. Unless that is a view, each plane is one row. */
    int filter_pitch, weight_channel_pitch, tap_pitch;
    bool input_has_channels_last, output_has_channels_last, gradient_has_channels_last; /* Known. */
    bool has_output_view;                                                               /* Known. */
    int splits;             /* Known: of the sum. */
    bool has_turned_splits; /* Known: the workspace has their pixels side by side. */
    int channel_run; /* Known: a power of two that divides each run of terms, such as a tap's. */
    bool is_small;   /* Known: no tensor reaches 2 GiB. */
    bool is_gemm, is_batched, is_weight_gradient; /* Known. */
    bool has_weights_in_place; /* Known: those of a pointwise transposed convolution. */
    int length, tile;          /* For a cut that a kernel works out as it launches. */
    tw_schedule schedule;
    tw_schedule turns; /* For a kernel whose jobs are split into turns, and those into digits. */
    int input_matrix_pitch, weight_matrix_pitch, output_matrix_pitch;
    tw_image gradient; /* Of the output, with each plane as one row. */
    int earlier_terms; /* Of a filter, in other phases. `weights` has been moved past them. */
} tw_product_args;

/* Sets the divisors, from the axes. */
TW_HOST_DEVICE tw_image tw_image_divided(tw_image image, int channels)
{
    const tw_divisors by_output = {tw_divisor_of(image.d.output), tw_divisor_of(image.h.output),
                                   tw_divisor_of(image.w.output)};
    const tw_divisors by_window = {tw_divisor_of(image.d.window), tw_divisor_of(image.h.window),
                                   tw_divisor_of(image.w.window)};
    image.by_output = by_output, image.by_window = by_window;
    image.by_channels = tw_divisor_of(channels);
    image.by_taps = tw_divisor_of(image.d.window * image.h.window * image.w.window);
    return image;
}

/* Planes of so many axes, of which only the lengths and the pitches are taken from `given`. */
TW_HOST_DEVICE tw_image tw_planes_like(tw_image given, int axes)
{
    const tw_divisor one = {1, 0, 0};
    tw_image planes = TW_ZEROED;
    planes.d = planes.h = planes.w = tw_absent_axis();
    planes.by_output.d = planes.by_output.h = one, planes.by_output.w = given.by_output.w;
    planes.w.pitch = given.w.pitch;
    if (axes > 1)
        planes.by_output.h = given.by_output.h, planes.h.pitch = given.h.pitch;
    if (axes > 2)
        planes.by_output.d = given.by_output.d, planes.d.pitch = given.d.pitch;
    planes.pitch = given.pitch, planes.channel_pitch = given.channel_pitch;
    return planes;
}

static inline tw_image tw_planes_of(tw_pitches pitches, int length)
{
    tw_image planes = TW_ZEROED;
    planes.by_output.w = tw_divisor_of(length);
    planes.d.pitch = (int)pitches.along[0], planes.h.pitch = (int)pitches.along[1];
    planes.w.pitch = (int)pitches.along[2];
    planes.pitch = (int)pitches.outer, planes.channel_pitch = (int)pitches.channel;
    return planes;
}

static inline tw_product_args tw_product_args_of(const tw_task *task, const tw_buffers *buffers)
{
    const int64_t *facts = task->facts;
    const int x = task->problem.op == TW_CONV_BWD_WEIGHT;
    const tw_pitches input = tw_pitches_of(task, &task->inputs[x]);
    const tw_pitches weights = tw_pitches_of(task, &task->inputs[!x]);
    const tw_pitches output = tw_pitches_of(task, &task->outputs[0]);
    tw_product_args args = TW_ZEROED;
    args.input = buffers->inputs[x], args.weights = buffers->inputs[!x];
    args.output = buffers->outputs[0], args.workspace = buffers->workspace;
    args.dtype = task->problem.dtype, args.epilogue = tw_epilogue_of(task, buffers);
    args.batch = (int)facts[TW_FACT_BATCH], args.groups = (int)facts[TW_FACT_GROUPS];
    args.group_channels = (int)facts[TW_FACT_GROUP_CHANNELS];
    args.filters = (int)facts[TW_FACT_FILTERS];
    args.taps = (int)facts[TW_FACT_TAPS], args.plane = (int)facts[TW_FACT_PLANE];
    args.m = (int)facts[TW_FACT_M], args.n = (int)facts[TW_FACT_N], args.k = (int)facts[TW_FACT_K];

    args.image.d = tw_axis_of(task, 0, input.along[0]);
    args.image.h = tw_axis_of(task, 1, input.along[1]);
    args.image.w = tw_axis_of(task, 2, input.along[2]);
    args.image.pitch = (int)input.outer, args.image.channel_pitch = (int)input.channel;
    args.image = tw_image_divided(args.image, args.group_channels);
    args.planes = tw_planes_of(output, args.plane);
    args.output_run = tw_max((int)facts[TW_FACT_OUTPUT_RUN], 1);
    args.filter_pitch = (int)weights.outer, args.weight_channel_pitch = (int)weights.channel;
    args.tap_pitch = (int)weights.along[2];
    args.input_matrix_pitch = (int)input.matrix, args.weight_matrix_pitch = (int)weights.matrix;
    args.output_matrix_pitch = (int)output.matrix;
    if (task->problem.op == TW_CONV_BWD_WEIGHT) {
        const tw_pitches by_taps = {output.along[2], output.outer, {0, 0, output.channel}, 0};
        args.planes = tw_planes_of(by_taps, args.group_channels);
        args.gradient = tw_planes_of(weights, args.plane);
        args.filter_pitch = (int)weights.channel;
    }
    return args;
}

/* For a kernel that writes any view of a convolution's output. */
static inline tw_product_args tw_view_args_of(const tw_task *task, const tw_buffers *buffers)
{
    tw_product_args args = tw_product_args_of(task, buffers);
    args.planes.by_output = args.image.by_output;
    return args;
}

#endif
