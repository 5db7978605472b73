/* The phases of a transposed convolution (problem/phases.h), as a kernel finds them that takes all
 * in one launch. */
#ifndef TW_KERNEL_CONV_MERGED_H
#define TW_KERNEL_CONV_MERGED_H

#include "tile/product_args.h"

/* So many things that are dealt out in turn. Those who come before `extra` get one more. */
typedef struct tw_deal {
    tw_divisor fewer, more; /* The first is 1 in place of 0. */
    int extra;
} tw_deal;

static inline tw_deal tw_deal_of(int things, int takers)
{
    const tw_deal deal = {tw_divisor_of(tw_max(things / takers, 1)),
                          tw_divisor_of(things / takers + 1), things % takers};
    return deal;
}

TW_HOST_DEVICE int tw_dealt(tw_deal deal, int taker)
{
    return (int)deal.more.value - (taker >= deal.extra);
}

TW_HOST_DEVICE tw_divisor tw_by_dealt(tw_deal deal, int taker)
{
    const bool has_more = taker < deal.extra;
    const tw_divisor own = {has_more ? deal.more.value : deal.fewer.value,
                            has_more ? deal.more.magic : deal.fewer.magic,
                            has_more ? deal.more.shift : deal.fewer.shift};
    return own;
}

TW_HOST_DEVICE int tw_dealt_before(tw_deal deal, int taker)
{
    return taker * ((int)deal.more.value - 1) + tw_min(taker, deal.extra);
}

/* Input i and tap t reach output i * stride + t * dilation - pad. So the taps of a phase lie a
 * `period` apart, and their inputs a `gap`. */
typedef struct tw_phase_axis {
    tw_divisor stride, count; /* Of the phases: fewer than the stride, if the output is shorter. */
    int window, pad, dilation, period, gap;
    int inverse;           /* Of the gap, modulo the period. */
    tw_deal taps, outputs; /* By a phase's first tap, and by its first output. */
    int lead;              /* The most that a phase's first window starts before the input. */
} tw_phase_axis;

typedef struct tw_phases {
    tw_phase_axis d, h, w;
} tw_phases;

/* A phase along one axis. Its window has its taps backwards. */
typedef struct tw_phase_line {
    int taps, first_tap;
    tw_divisor by_taps;
    int start; /* Of its first output's window, in the input. */
} tw_phase_line;

typedef struct tw_phase_window {
    tw_phase_line d, h, w;
    int taps;
} tw_phase_window;

/* For the phase whose first output is `rest`. */
TW_HOST_DEVICE tw_phase_line tw_phase_along(const tw_phase_axis *axis, int rest)
{
    const int padded = rest + axis->pad, stride = (int)axis->stride.value;
    uint32_t quotient = (uint32_t)padded;
    int first_tap = tw_divmod(&quotient, axis->stride), last_input = (int)quotient;
    bool has_taps = true;
    if (stride > 1 && axis->dilation > 1) { /* Rare, so it may divide. */
        const int shared = stride / axis->period;
        has_taps = first_tap % shared == 0;
        first_tap = first_tap / shared * axis->inverse % axis->period;
        last_input = (int)((padded - (int64_t)first_tap * axis->dilation) / stride);
    }
    const int taps = has_taps ? tw_dealt(axis->taps, first_tap) : 0;
    const tw_phase_line line = {taps, first_tap, tw_by_dealt(axis->taps, first_tap),
                                taps > 0 ? last_input - (taps - 1) * axis->gap : 0};
    return line;
}

/* A job has its phase's first output as `d`, `h` and `w`. */
TW_DEVICE tw_phase_window tw_phase_of(const tw_phases *phases, tw_job job)
{
    tw_phase_window phase = {tw_phase_along(&phases->d, job.d), tw_phase_along(&phases->h, job.h),
                             tw_phase_along(&phases->w, job.w), 0};
    phase.taps = phase.d.taps * phase.h.taps * phase.w.taps;
    return phase;
}

/* Takes a phase off the low digits of *number. */
TW_DEVICE tw_job tw_take_phase(const tw_phases *phases, tw_job job, uint32_t *number)
{
    job.w = tw_divmod(number, phases->w.count);
    job.h = tw_divmod(number, phases->h.count);
    job.d = tw_divmod(number, phases->d.count);
    return job;
}

static inline tw_phase_axis tw_phase_axis_of(int window, int stride, int dilation, int pad,
                                             int outputs)
{
    tw_phase_axis axis = TW_ZEROED;
    axis.stride = tw_divisor_of(stride), axis.count = tw_divisor_of(tw_min(stride, outputs));
    axis.window = window, axis.pad = pad, axis.dilation = window > 1 ? dilation : 1;
    for (axis.period = 1; (int64_t)axis.period * axis.dilation % stride != 0;)
        ++axis.period;
    axis.gap = axis.dilation / (stride / axis.period);
    while (((int64_t)axis.inverse * axis.gap - 1) % axis.period != 0)
        ++axis.inverse;
    axis.taps = tw_deal_of(window, axis.period), axis.outputs = tw_deal_of(outputs, stride);
    for (int rest = 0; rest < (int)axis.count.value; ++rest)
        axis.lead = tw_max(axis.lead, -tw_phase_along(&axis, rest).start);
    return axis;
}

static inline tw_phases tw_phases_of(const tw_task *task)
{
    const tw_problem *p = &task->problem;
    tw_phase_axis along[TW_MAX_AXES];
    for (int slot = 0; slot < TW_MAX_AXES; ++slot) {
        const int axis = slot - (TW_MAX_AXES - task->axes);
        along[slot] = axis < 0 ? tw_phase_axis_of(1, 1, 1, 0, 1)
                               : tw_phase_axis_of((int)p->window[axis], (int)p->stride[axis],
                                                  (int)p->dilation[axis], (int)p->pad_left[axis],
                                                  (int)task->outputs[0].shape[2 + axis]);
    }
    const tw_phases phases = {along[0], along[1], along[2]};
    return phases;
}

static inline int tw_phase_count(const tw_phases *phases)
{
    return (int)(phases->d.count.value * phases->h.count.value * phases->w.count.value);
}

/* The windows of the phase with the most outputs, padded on the left as far as any phase is. */
static inline tw_axis tw_phase_grid_axis(tw_axis axis, const tw_phase_axis *phases, int64_t inputs)
{
    axis.size = (int)inputs, axis.output = tw_dealt(phases->outputs, 0),
    axis.pad_left = phases->lead;
    return axis;
}

/* In place of the input of the phase whose facts the task has. */
static inline tw_image tw_phase_grid(const tw_task *task, const tw_phases *phases, tw_image image)
{
    const int64_t *inputs = task->inputs[0].shape + 1 + task->axes;
    image.w = tw_phase_grid_axis(image.w, &phases->w, inputs[0]);
    image.h = task->axes > 1 ? tw_phase_grid_axis(image.h, &phases->h, inputs[-1]) : image.h;
    image.d = task->axes > 2 ? tw_phase_grid_axis(image.d, &phases->d, inputs[-2]) : image.d;
    return tw_image_divided(image, (int)image.by_channels.value);
}

#endif
