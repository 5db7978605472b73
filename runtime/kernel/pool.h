/* The geometry that the fast pooling kernels share.
 *
 * They see a tensor as images of D x H x W pixels. Channels last, a pixel is a run of channels;
 * channels first, every channel is an image of its own, and a pixel is one element. An image of the
 * input is found with 64-bit arithmetic, and everything else with 32 bits. */
#ifndef TW_KERNEL_POOL_H
#define TW_KERNEL_POOL_H

#include "kernel/descriptor.h"
#include "kernel/fold.h"

typedef struct tw_pool_axis {
    int size, output;
    int window, stride, dilation, pad_left, pad_right;
    int step;         /* Elements from one position of `input` to the next. */
    tw_divisor tiles; /* The tiles that cover the axis. */
} tw_pool_axis;

/* A kernel overwrites the fields that it is specialised on with constants. */
typedef struct tw_pool_args {
    const void *input, *winners; /* Backward: the gradient, and the indices of the forward pass. */
    void *output, *indices;
    int64_t image_step;
    tw_pool_axis d, h, w;
    int pixel;
    bool adaptive, count_include_pad;
    tw_divisor vectors; /* The vectors in a pixel. */
    uint32_t items;     /* Images times tiles times vectors. */
} tw_pool_args;

static inline tw_pool_axis tw_pool_axis_of(const tw_task *task, int slot)
{
    const int64_t *facts = task->facts + slot;
    const int axis = 2 + slot - (TW_MAX_AXES - task->axes);
    const tw_pool_axis along = {(int)facts[TW_FACT_SIZE_D],
                                (int)facts[TW_FACT_OUTPUT_D],
                                (int)facts[TW_FACT_WINDOW_D],
                                (int)facts[TW_FACT_STRIDE_D],
                                (int)facts[TW_FACT_DILATION_D],
                                (int)facts[TW_FACT_PAD_LEFT_D],
                                (int)facts[TW_FACT_PAD_RIGHT_D],
                                axis < 2 ? 0 : (int)task->inputs[0].strides[axis],
                                {1, 0, 0}};
    return along;
}

static inline tw_pool_args tw_pool_args_of(const tw_task *task, const tw_buffers *buffers)
{
    const bool planes = !tw_is_channels_last(task->problem.layout) && task->problem.channels > 1;
    const tw_pool_args args = {buffers->inputs[0],
                               buffers->inputs[1],
                               buffers->outputs[0],
                               buffers->outputs[1],
                               task->inputs[0].strides[planes ? 1 : 0],
                               tw_pool_axis_of(task, 0),
                               tw_pool_axis_of(task, 1),
                               tw_pool_axis_of(task, 2),
                               (int)task->facts[TW_FACT_PIXEL],
                               task->facts[TW_FACT_ADAPTIVE] != 0,
                               task->facts[TW_FACT_COUNT_INCLUDE_PAD] != 0,
                               {1, 0, 0},
                               0};
    return args;
}

/* Numbers the work items: vectors vary fastest, then tiles along W, H and D, then images. */
static inline void tw_pool_number_items(tw_pool_args *args, const tw_task *task, int tiles_d,
                                        int tiles_h, int tiles_w, int vectors)
{
    args->d.tiles = tw_divisor_of(tiles_d);
    args->h.tiles = tw_divisor_of(tiles_h);
    args->w.tiles = tw_divisor_of(tiles_w);
    args->vectors = tw_divisor_of(vectors);
    args->items = (uint32_t)(task->facts[TW_FACT_IMAGES] * tiles_d * tiles_h * tiles_w * vectors);
}

typedef struct tw_pool_item {
    int image, d, h, w, vector;
} tw_pool_item;

TW_DEVICE tw_pool_item tw_pool_item_at(tw_pool_args args, uint32_t number)
{
    tw_pool_item item;
    item.vector = tw_take_digit(&number, args.vectors);
    item.w = tw_take_digit(&number, args.w.tiles);
    item.h = tw_take_digit(&number, args.h.tiles);
    item.d = tw_take_digit(&number, args.d.tiles);
    item.image = (int)number;
    return item;
}

/* An axis that the problem does not have. */
TW_SHARED_CODE tw_pool_axis tw_pool_absent_axis(void)
{
    const tw_pool_axis absent = {1, 1, 1, 1, 1, 0, 0, 0, {1, 0, 0}};
    return absent;
}

/* The outputs of a tile lie `gap` apart. With a gap equal to the dilation they share their taps
 * as those of a dense window do. */
TW_SHARED_CODE int tw_tile_count(int length, int tile, int gap)
{
    return length / (tile * gap) * gap + tw_min(length % (tile * gap), gap);
}

TW_DEVICE int tw_tile_start(int number, int tile, int gap)
{
    return (int)((uint32_t)number / (uint32_t)gap * (uint32_t)(gap * tile) +
                 (uint32_t)number % (uint32_t)gap);
}

/* One output's window along one axis. It starts at a negative position in the left padding. */
typedef struct tw_window {
    int start, taps;
} tw_window;

TW_DEVICE tw_window tw_pool_window(tw_pool_args args, tw_pool_axis axis, int output)
{
    tw_window window = {output * axis.stride - axis.pad_left, axis.window};
    if (args.adaptive) {
        window.start = (int)((uint32_t)(output * axis.size) / (uint32_t)axis.output);
        window.taps = tw_ceil_div((output + 1) * axis.size, axis.output) - window.start;
    }
    return window;
}

/* Whether a tap is an element of the input, and not padding. */
TW_DEVICE bool tw_pool_is_real(tw_pool_axis axis, int position)
{
    return (uint32_t)position < (uint32_t)axis.size;
}

/* Whether a window has a tap `distance` after its start. */
TW_DEVICE bool tw_pool_has_tap(tw_pool_axis axis, int distance)
{
    return distance >= 0 && distance % axis.dilation == 0 && distance / axis.dilation < axis.window;
}

/* The taps of an output that count in its average. Those that ceil_mode lets hang over the right
 * padding never do. */
TW_DEVICE int tw_pool_counted(tw_pool_args args, tw_pool_axis axis, int output)
{
    const tw_window window = tw_pool_window(args, axis, output);
    if (args.adaptive)
        return window.taps;
    const int before = args.count_include_pad ? 0 : tw_max(-window.start, 0);
    const int until = axis.size + (args.count_include_pad ? axis.pad_right : 0) - window.start;
    const int end = tw_min(tw_ceil_div(tw_max(until, 0), axis.dilation), axis.window);
    return tw_max(end - tw_ceil_div(before, axis.dilation), 0);
}

/* A tap of a window, by its number in row-major order and by its place on each axis. */
typedef struct tw_tap {
    int number, kz, ky, kx;
} tw_tap;

/* A number beyond the window gives a place beyond it along the outermost axis. */
TW_DEVICE tw_tap tw_tap_numbered(tw_pool_args args, int number, tw_window h, tw_window w)
{
    const int rows = (int)((uint32_t)number / (uint32_t)w.taps);
    const int planes = args.d.window > 1 ? (int)((uint32_t)rows / (uint32_t)h.taps) : 0;
    const tw_tap tap = {number, planes, rows - planes * h.taps, number - rows * w.taps};
    return tap;
}

/* Adds two taps with carries, which costs less than numbering one anew. */
TW_DEVICE tw_tap tw_tap_after(tw_pool_args args, tw_tap tap, tw_tap leap, tw_window h, tw_window w)
{
    tap.number += leap.number, tap.kz += leap.kz, tap.ky += leap.ky, tap.kx += leap.kx;
    if (tap.kx >= w.taps)
        tap.kx -= w.taps, ++tap.ky;
    if (args.d.window > 1 && tap.ky >= h.taps)
        tap.ky -= h.taps, ++tap.kz;
    return tap;
}

TW_DEVICE int tw_pool_divisor(tw_pool_args args, int od, int oh, int ow)
{
    return tw_pool_counted(args, args.d, od) * tw_pool_counted(args, args.h, oh) *
           tw_pool_counted(args, args.w, ow);
}

TW_DEVICE int tw_pool_input_offset(tw_pool_args args, int z, int y, int x)
{
    return z * args.d.step + y * args.h.step + x * args.w.step;
}

TW_DEVICE int tw_pool_plane_offset(tw_pool_args args, int z, int y, int x)
{
    return (z * args.h.size + y) * args.w.size + x;
}

TW_DEVICE int tw_pool_output_offset(tw_pool_args args, int image, int od, int oh, int ow)
{
    return (((image * args.d.output + od) * args.h.output + oh) * args.w.output + ow) * args.pixel;
}

/* Turns offsets in the plane into offsets in the dense tensor, given that of lane 0 at pixel 0. */
TW_DEVICE tw_places tw_pool_tensor_places(tw_format format, tw_places places, int origin, int pixel)
{
    TW_EACH_PART (p, format)
        places.part[p] = tw_pick_int(places.part[p] == TW_NOWHERE, places.part[p],
                                     places.part[p] * pixel + origin + tw_lane_numbers(p));
    return places;
}

#endif
