/* How the threads of a depthwise convolution divide the work. */
#ifndef TW_KERNEL_CONV_DEPTHWISE_H
#define TW_KERNEL_CONV_DEPTHWISE_H

#include "kernel/conv.h"

/* A line is a row of tiles along W. Lines are numbered over H, D and the batch. */
typedef struct tw_depthwise_args {
    tw_conv_args conv;
    tw_divisor vectors, tiles_w, tiles_h, tiles_d;
    uint32_t lines, threads;
} tw_depthwise_args;

/* `tile` is ordered D, H, W. A thread takes `vector` filters through `repeat` lines. */
static inline tw_depthwise_args tw_depthwise_args_of(tw_conv_args conv, const int *tile, int vector,
                                                     int repeat)
{
    tw_depthwise_args args = TW_ZEROED;
    args.conv = conv;
    args.vectors = tw_divisor_of(conv.filters / vector);
    args.tiles_d = tw_divisor_of(tw_ceil_div(conv.d.output, tile[0]));
    args.tiles_h = tw_divisor_of(tw_ceil_div(conv.h.output, tile[1]));
    args.tiles_w = tw_divisor_of(tw_ceil_div(conv.w.output, tile[2]));
    args.lines = (uint32_t)conv.batch * args.tiles_d.value * args.tiles_h.value;
    args.threads =
        (uint32_t)tw_ceil_div((int)args.lines, repeat) * args.tiles_w.value * args.vectors.value;
    return args;
}

/* The tap that lies `distance` from the start of a window, or -1. */
TW_DEVICE int tw_conv_tap_at(tw_conv_axis axis, int distance)
{
    const int tap = distance / axis.dilation;
    return distance >= 0 && distance % axis.dilation == 0 && tap < axis.window ? tap : -1;
}

#endif
