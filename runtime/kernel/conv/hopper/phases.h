/* The phases of a transposed convolution (problem/phases.h), all in one launch.
 *
 * They share one grid of windows, which is that of the phase with the most outputs, and one tensor
 * of weights. They differ in the taps that they take, and in where their results go. */
#ifndef TW_KERNEL_CONV_HOPPER_PHASES_H
#define TW_KERNEL_CONV_HOPPER_PHASES_H

#include "tile/product_args.h"

/* Its stride or its dilation is 1, so the taps of a phase lie a stride apart. */
typedef struct tw_phase_axis {
    tw_divisor stride, count; /* Of the phases: fewer than the stride, if the output is shorter. */
    tw_divisor fewer_taps, more_taps; /* The first is 1 in place of 0. */
    int longer;                       /* Phases whose first tap is below this have more. */
    int pad, dilation;
    int lead;      /* How far the grid's first window starts before the input. */
    int tap_pitch; /* In taps. */
} tw_phase_axis;

typedef struct tw_phases {
    tw_phase_axis d, h, w;
} tw_phases;

/* A phase along one axis. Taps are taken in the order of the inputs that they read. */
typedef struct tw_phase_line {
    int taps;
    tw_divisor by_taps;
    int start; /* From the corner of a window of the grid to the first of them, */
    int tap;   /* and its number among all the weights' taps. */
} tw_phase_line;

typedef struct tw_phase_window {
    tw_phase_line d, h, w;
    int taps;
} tw_phase_window;

TW_HOST_DEVICE tw_phase_line tw_phase_along(const tw_phase_axis *axis, int rest)
{
    uint32_t last_input = (uint32_t)(rest + axis->pad);
    const int first_tap = tw_divmod(&last_input, axis->stride);
    const bool has_more = first_tap < axis->longer;
    tw_phase_line line;
    line.taps = (int)axis->more_taps.value - !has_more;
    line.by_taps = has_more ? axis->more_taps : axis->fewer_taps;
    line.start = axis->lead + (int)last_input - (line.taps - 1) * axis->dilation;
    line.tap = (first_tap + (line.taps - 1) * (int)axis->stride.value) * axis->tap_pitch;
    return line;
}

TW_DEVICE tw_phase_window tw_phase_of(const tw_phases *phases, tw_job job)
{
    tw_phase_window phase = {tw_phase_along(&phases->d, job.d), tw_phase_along(&phases->h, job.h),
                             tw_phase_along(&phases->w, job.w), 0};
    phase.taps = phase.d.taps * phase.h.taps * phase.w.taps;
    return phase;
}

/* `number` wraps round. */
TW_DEVICE tw_job tw_job_of_phase(const tw_phases *phases, tw_job job, uint32_t number)
{
    job.group = 0;
    job.w = tw_divmod(&number, phases->w.count);
    job.h = tw_divmod(&number, phases->h.count);
    job.d = tw_divmod(&number, phases->d.count);
    return job;
}

/* The way to a phase's tap from the grid's corner. Its offset is its number in the weights. */
TW_DEVICE tw_place tw_way_to_phase_tap(const tw_phases *phases, tw_phase_window phase, int tap)
{
    uint32_t d = (uint32_t)tap;
    const int w = tw_divmod(&d, phase.w.by_taps), h = tw_divmod(&d, phase.h.by_taps);
    const tw_place way = {{phase.d.start + (int)d * phases->d.dilation,
                           phase.h.start + h * phases->h.dilation,
                           phase.w.start + w * phases->w.dilation},
                          phase.d.tap - (int)(d * phases->d.stride.value) * phases->d.tap_pitch +
                              phase.h.tap - h * (int)phases->h.stride.value * phases->h.tap_pitch +
                              phase.w.tap - w * (int)phases->w.stride.value};
    return way;
}

/* The output pixel for a window of the grid, or -1 if the job's phase has none there. */
TW_DEVICE int tw_pixel_of_phase(const tw_phases *phases, const tw_product_args *args, tw_job job,
                                int window)
{
    const tw_divisors grid = args->image.by_output, whole = args->planes.by_output;
    uint32_t image = (uint32_t)window;
    const uint32_t w = tw_divmod(&image, grid.w) * phases->w.stride.value + job.w;
    const uint32_t h = tw_divmod(&image, grid.h) * phases->h.stride.value + job.h;
    const uint32_t d = tw_divmod(&image, grid.d) * phases->d.stride.value + job.d;
    const bool exists = (d < whole.d.value) & (h < whole.h.value) & (w < whole.w.value);
    return exists ? (int)(((image * whole.d.value + d) * whole.h.value + h) * whole.w.value + w)
                  : -1;
}

/* `slot` is 0, 1 or 2 for D, H or W. */
static inline tw_phase_axis tw_phase_axis_of(const tw_task *task, int slot, int tap_pitch)
{
    const tw_problem *p = &task->problem;
    const int axis = slot - (TW_MAX_AXES - task->axes);
    const int stride = axis < 0 ? 1 : (int)p->stride[axis],
              window = axis < 0 ? 1 : (int)p->window[axis];
    const int outputs = axis < 0 ? 1 : (int)task->outputs[0].shape[2 + axis];
    tw_phase_axis own = {tw_divisor_of(stride),
                         tw_divisor_of(tw_min(stride, outputs)),
                         tw_divisor_of(tw_max(window / stride, 1)),
                         tw_divisor_of(window / stride + 1),
                         window % stride,
                         axis < 0 ? 0 : (int)p->pad_left[axis],
                         axis < 0 ? 1 : (int)p->dilation[axis],
                         0,
                         tap_pitch};
    int lowest = 0;
    for (int rest = 0; rest < (int)own.count.value; ++rest)
        if (tw_phase_along(&own, rest).taps > 0)
            lowest = tw_min(lowest, tw_phase_along(&own, rest).start);
    own.lead = -lowest;
    return own;
}

static inline int tw_whole_window(tw_phase_axis axis)
{
    return (int)((axis.more_taps.value - 1) * axis.stride.value) + axis.longer;
}

static inline tw_phases tw_phases_of(const tw_task *task)
{
    tw_phases phases;
    phases.w = tw_phase_axis_of(task, 2, 1);
    phases.h = tw_phase_axis_of(task, 1, tw_whole_window(phases.w));
    phases.d = tw_phase_axis_of(task, 0, tw_whole_window(phases.h) * phases.h.tap_pitch);
    return phases;
}

/* From the arguments of the phase whose facts the task has, to those of the grid. The result is the
 * whole output, and `groups` counts the phases. */
static inline void tw_merge_phases(const tw_task *task, tw_product_args *args)
{
    const tw_phases phases = tw_phases_of(task);
    const tw_phase_axis along[] = {phases.d, phases.h, phases.w};
    tw_axis *const axes[] = {&args->image.d, &args->image.h, &args->image.w};
    tw_divisor *const lengths[] = {&args->planes.by_output.d, &args->planes.by_output.h,
                                   &args->planes.by_output.w};
    args->plane = args->groups = 1;
    for (int axis = 0; axis < task->axes; ++axis) {
        const int slot = TW_MAX_AXES - task->axes + axis;
        const int outputs = (int)task->outputs[0].shape[2 + axis];
        axes[slot]->size = (int)task->inputs[0].shape[2 + axis];
        axes[slot]->output = tw_ceil_div(outputs, (int)along[slot].stride.value);
        axes[slot]->pad_left = along[slot].lead;
        if (args->has_output_view)
            *lengths[slot] = tw_divisor_of(outputs);
        args->plane *= outputs, args->groups *= (int)along[slot].count.value;
    }
    args->image = tw_image_divided(args->image, args->group_channels);
    args->m = args->batch * args->plane;
}

#endif
