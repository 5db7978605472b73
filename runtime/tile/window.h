/* Windows that slide over images of D x H x W pixels, for pooling and convolution. An image is
 * found with 64-bit arithmetic, and everything in it with 32 bits. */
#ifndef TW_TILE_WINDOW_H
#define TW_TILE_WINDOW_H

#include "problem/task.h"
#include "tile/fold.h"
#include "tile/schedule.h"

/* A kernel overwrites the fields that it is specialised on with constants. */
typedef struct tw_axis {
    int size, output;
    int window, stride, dilation, pad_left, pad_right;
    int pitch; /* Elements from one position of the input to the next. */
    int tile;  /* Outputs of a job, */
    int gap;   /* and how far apart. A dilation apart, they share taps as dense windows do. */
    bool is_absent, is_adaptive;
    bool is_known; /* Whether `output` is a constant. Only the products say so. */
} tw_axis;

/* An axis that the problem does not have. */
TW_HOST_DEVICE tw_axis tw_absent_axis(void)
{
    const tw_axis absent = {1, 1, 1, 1, 1, 0, 0, 0, 1, 1, true, false, false};
    return absent;
}

/* `slot` is 0, 1 or 2 for D, H or W. */
static inline tw_axis tw_axis_of(const tw_task *task, int slot, int64_t pitch)
{
    const int64_t *facts = task->facts + slot;
    tw_axis axis = tw_absent_axis();
    axis.size = (int)facts[TW_FACT_SIZE_D], axis.output = (int)facts[TW_FACT_OUTPUT_D];
    axis.window = (int)facts[TW_FACT_WINDOW_D], axis.stride = (int)facts[TW_FACT_STRIDE_D];
    axis.dilation = (int)facts[TW_FACT_DILATION_D], axis.pitch = (int)pitch;
    axis.pad_left = (int)facts[TW_FACT_PAD_LEFT_D],
    axis.pad_right = (int)facts[TW_FACT_PAD_RIGHT_D];
    axis.is_absent = false, axis.is_adaptive = task->facts[TW_FACT_ADAPTIVE] != 0;
    return axis;
}

/* Cuts the outputs into the axis's tiles. */
TW_HOST_DEVICE tw_cut tw_cut_along(tw_digit digit, tw_axis axis)
{
    const int run = axis.tile * axis.gap;
    tw_cut cut = tw_cut_of(digit, axis.output, axis.tile);
    cut.gap = axis.gap, cut.is_whole = axis.is_absent;
    cut.tiles.value =
        (uint32_t)(axis.output / run * axis.gap + tw_min(axis.output % run, axis.gap));
    return cut;
}

/* Output `t` of a job's tile, in row-major order. */
TW_DEVICE tw_job tw_tile_output(tw_job job, tw_axis d, tw_axis h, tw_axis w, int t)
{
    job.d += t / w.tile / h.tile * d.gap;
    job.h += t / w.tile % h.tile * h.gap;
    job.w += t % w.tile * w.gap;
    return job;
}

/* Where the tiles are known to be whole, it costs nothing. */
TW_DEVICE bool tw_axis_has_output(tw_axis axis, int first, int output)
{
    return (int)(output == first || (axis.is_known && axis.output % axis.tile == 0)) |
           (output < axis.output);
}

/* Whether output `t` of a job's tile exists. The tile has no gaps. */
TW_DEVICE bool tw_tile_holds(tw_job job, tw_axis d, tw_axis h, tw_axis w, int t)
{
    const tw_job output = tw_tile_output(job, d, h, w, t);
    return (int)tw_axis_has_output(d, job.d, output.d) & tw_axis_has_output(h, job.h, output.h) &
           tw_axis_has_output(w, job.w, output.w);
}

/* Its number in the image. */
TW_DEVICE int tw_tile_pixel(tw_job job, tw_axis d, tw_axis h, tw_axis w, int t)
{
    const tw_job output = tw_tile_output(job, d, h, w, t);
    return (output.d * h.output + output.h) * w.output + output.w;
}

/* One output's window along one axis. It starts at a negative position in the left padding. */
typedef struct tw_window {
    int start, taps;
} tw_window;

TW_DEVICE tw_window tw_window_of(tw_axis axis, int output)
{
    tw_window window = {axis.is_absent ? 0 : output * axis.stride - axis.pad_left, axis.window};
    if (axis.is_adaptive) {
        window.start = (int)((uint32_t)(output * axis.size) / (uint32_t)axis.output);
        window.taps = tw_ceil_div((output + 1) * axis.size, axis.output) - window.start;
    }
    return window;
}

/* Whether a position is in the input, and not padding. */
TW_DEVICE bool tw_is_real(tw_axis axis, int position)
{
    return (uint32_t)position < (uint32_t)axis.size;
}

/* Whether a window has a tap `distance` after its start. */
TW_DEVICE bool tw_has_tap(tw_axis axis, int distance)
{
    return distance >= 0 && distance % axis.dilation == 0 && distance / axis.dilation < axis.window;
}

/* The positions under a tile, counted in gaps. */
TW_DEVICE int tw_span(tw_axis axis)
{
    return (axis.tile - 1) * axis.stride + (axis.window - 1) * axis.dilation / axis.gap + 1;
}

/* A position, the way from one to another, or as a tw_tap the number of a tap along each axis. */
typedef struct tw_point {
    int d, h, w;
} tw_point, tw_tap;

TW_DEVICE tw_point tw_point_of(int d, int h, int w)
{
    const tw_point point = {d, h, w};
    return point;
}

/* The padded input under a job's tile. The axes have the window of its first output. */
typedef struct tw_view {
    const char *corner; /* Where that window starts, which may be outside the input. */
    tw_point start;
    tw_axis d, h, w;
    int index; /* A tw_index: how the taps are numbered. */
} tw_view;

TW_DEVICE int tw_view_offset(tw_view view, tw_point way)
{
    return way.d * view.d.pitch + way.h * view.h.pitch + way.w * view.w.pitch;
}

/* The job's channel, at position 0, lies `origin` elements on from `base`. */
TW_DEVICE tw_view tw_view_of(tw_format format, const void *base, int origin, tw_axis d, tw_axis h,
                             tw_axis w, tw_job job)
{
    const tw_window x = tw_window_of(w, job.w), y = tw_window_of(h, job.h);
    const tw_window z = tw_window_of(d, job.d);
    tw_view view = {NULL, {z.start, y.start, x.start}, d, h, w, TW_INDEX_NONE};
    view.d.window = z.taps, view.h.window = y.taps, view.w.window = x.taps;
    view.corner = tw_address(format, base, origin + tw_view_offset(view, view.start));
    TW_HOLD(view.corner);
    return view;
}

/* Whether the position that lies this way from the corner is in the input. With &&, nvcc would
 * start on a tile's arithmetic before it had issued all the loads. */
TW_DEVICE bool tw_view_holds(tw_view view, tw_point way)
{
    return (int)tw_is_real(view.d, view.start.d + way.d) &
           tw_is_real(view.h, view.start.h + way.h) & tw_is_real(view.w, view.start.w + way.w);
}

TW_DEVICE tw_point tw_way_to(tw_view view, tw_tap tap)
{
    return tw_point_of(tap.d * view.d.dilation, tap.h * view.h.dilation, tap.w * view.w.dilation);
}

/* Its number in the window, or its offset in the plane. */
TW_DEVICE int tw_tap_index(tw_view view, tw_tap tap)
{
    if (view.index == TW_INDEX_NONE)
        return 0;
    if (view.index == TW_INDEX_WINDOW)
        return (tap.d * view.h.window + tap.h) * view.w.window + tap.w;
    const tw_point way = tw_way_to(view, tap);
    return ((view.start.d + way.d) * view.h.size + view.start.h + way.h) * view.w.size +
           view.start.w + way.w;
}

/* Both go from the last tap to the first, as tw_fold_join wants. The second unrolls whole, for a
 * window that is compiled in. */
#define TW_EACH_TAP(tap, view) TW_TAP_LOOPS(tap, view, )
#define TW_EACH_KNOWN_TAP(tap, view) TW_TAP_LOOPS(tap, view, TW_UNROLL)
/* clang-format off */
#define TW_TAP_LOOPS(tap, view, unroll) \
    unroll for (tw_tap tap = {(view).d.window - 1, 0, 0}; tap.d >= 0; --tap.d) \
    unroll for (tap.h = (view).h.window - 1; tap.h >= 0; --tap.h) \
    unroll for (tap.w = (view).w.window - 1; tap.w >= 0; --tap.w)
/* clang-format on */

#define TW_STATE tw_best
#include "tile/window_ops.h"
#define TW_STATE tw_sum
#include "tile/window_ops.h"
#define TW_STATE tw_arg
#include "tile/window_ops.h"

#endif
