/* In the Hopper pipeline, the phases of a transposed convolution share one grid of windows and one
 * tensor of weights. They differ in the taps that they take, and in where their results go. */
#ifndef TW_KERNEL_CONV_HOPPER_PHASES_H
#define TW_KERNEL_CONV_HOPPER_PHASES_H

#include "kernel/conv/merged.h"

/* From the corner of a window of the grid to the phase's tap `own`. Appends its place in the whole
 * window to *number. */
TW_DEVICE int tw_way_along_phase(const tw_phase_axis *axis, tw_phase_line line, int own,
                                 int *number)
{
    *number = *number * axis->window + line.first_tap + (line.taps - 1 - own) * axis->period;
    return axis->lead + line.start + own * axis->gap;
}

/* Its offset is the tap's number in the weights. */
TW_DEVICE tw_place tw_way_to_phase_tap(const tw_phases *phases, tw_phase_window phase, int tap)
{
    uint32_t d = (uint32_t)tap;
    const int w = tw_divmod(&d, phase.w.by_taps), h = tw_divmod(&d, phase.h.by_taps);
    tw_place way = TW_ZEROED;
    way.at.d = tw_way_along_phase(&phases->d, phase.d, (int)d, &way.offset);
    way.at.h = tw_way_along_phase(&phases->h, phase.h, h, &way.offset);
    way.at.w = tw_way_along_phase(&phases->w, phase.w, w, &way.offset);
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

/* From the arguments of the phase whose facts the task has, to those of the grid. The result is the
 * whole output, and `groups` counts the phases. */
static inline void tw_merge_phases(const tw_task *task, tw_product_args *args)
{
    const tw_phases phases = tw_phases_of(task);
    tw_divisor *const lengths[] = {&args->planes.by_output.d, &args->planes.by_output.h,
                                   &args->planes.by_output.w};
    args->image = tw_phase_grid(task, &phases, args->image);
    args->groups = tw_phase_count(&phases);
    args->m = (int)(task->facts[TW_FACT_OUTPUT_ITEMS] / args->n);
    args->plane = args->m / args->batch;
    for (int axis = 0; args->has_output_view && axis < task->axes; ++axis)
        *lengths[TW_MAX_AXES - task->axes + axis] = tw_divisor_of(task->outputs[0].shape[2 + axis]);
}

#endif
