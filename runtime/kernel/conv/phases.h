/* What lets a kernel of the forward convolution take the phases of a transposed one
 * (problem/phases.h): one by one, or all in one launch. */
#ifndef TW_KERNEL_CONV_PHASES_H
#define TW_KERNEL_CONV_PHASES_H

#include "kernel/conv/merged.h"
#include "tile/split.h"

/* A thread moves a tile of one tap. On a GPU, its neighbours have the next filters. */
enum {
    TW_TURN_BLOCK = TW_GPU ? 128 : 1,
    TW_TURN_FILTERS = TW_GPU ? 1 : 16,
    TW_TURN_CHANNELS = TW_GPU ? 8 : 32
};

typedef struct tw_turn_args {
    const void *from;
    void *to;
    int filters, channels; /* Of a group. */
    int filter_pitch, channel_pitch;
    tw_image window; /* With the pitches of the taps. */
    int panel;       /* If not 0, the copy has each term of so many filters side by side. */
    bool sorts_taps; /* Whether the window is the whole one, whose taps go phase by phase. */
    tw_phases phases;
    tw_schedule schedule;
} tw_turn_args;

/* The taps of the phases before one, among a filter's. W varies the most slowly. */
TW_DEVICE int tw_taps_before_phase(const tw_phases *phases, tw_point first_tap)
{
    const int in_plane =
        tw_dealt_before(phases->d.taps, first_tap.d) * phases->h.window +
        tw_dealt(phases->d.taps, first_tap.d) * tw_dealt_before(phases->h.taps, first_tap.h);
    return tw_dealt_before(phases->w.taps, first_tap.w) * phases->d.window * phases->h.window +
           tw_dealt(phases->w.taps, first_tap.w) * in_plane;
}

/* Appends a tap's place in its phase's window to *own, and returns that phase's first tap. */
TW_DEVICE int tw_sort_tap(const tw_phase_axis *axis, int tap, int *own)
{
    const int first_tap = tap % axis->period, taps = tw_dealt(axis->taps, first_tap);
    *own = *own * taps + taps - 1 - tap / axis->period;
    return first_tap;
}

TW_DEVICE int tw_sorted_tap(const tw_phases *phases, tw_point tap)
{
    int own = 0;
    tw_point first_tap;
    first_tap.d = tw_sort_tap(&phases->d, tap.d, &own);
    first_tap.h = tw_sort_tap(&phases->h, tap.h, &own);
    first_tap.w = tw_sort_tap(&phases->w, tap.w, &own);
    return tw_taps_before_phase(phases, first_tap) + own;
}

TW_DEVICE void tw_gather_elements(int dtype, void *to, const void *from, int64_t pitch, int count)
{
    if (!TW_GPU && pitch == 1)
        TW_COPY(to, from, (size_t)count * (size_t)TW_BYTES_OF(dtype));
    else
        for (int i = 0; i < count; ++i)
            if (TW_BYTES_OF(dtype) == 4)
                ((uint32_t *)to)[i] = ((const uint32_t *)from)[i * pitch];
            else
                ((uint16_t *)to)[i] = ((const uint16_t *)from)[i * pitch];
}

/* The last panel of a group may be narrower. */
TW_DEVICE void tw_turn_into_panels(int dtype, const tw_turn_args *args, tw_job job, int tap,
                                   int origin)
{
    const tw_format format = TW_FORMAT(dtype, 1);
    const int terms = (int)args->window.by_taps.value * args->channels;
    for (int c = 0; c < tw_min(args->channels - job.channel, TW_TURN_CHANNELS); ++c)
        for (int f = 0; f < args->filters; f += args->panel) {
            const int width = tw_min(args->filters - f, args->panel);
            const int line = (job.group * args->filters + f) * terms +
                             (tap * args->channels + job.channel + c) * width;
            const char *from = tw_address(
                format, args->from, origin + c * args->channel_pitch + f * args->filter_pitch);
            tw_gather_elements(dtype, tw_address(format, args->to, line), from, args->filter_pitch,
                               width);
        }
}

TW_DEVICE void tw_turn_weights(int dtype, tw_turn_args args, tw_thread self)
{
    const tw_job job = tw_job_at(args.schedule, self.block * TW_TURN_BLOCK + self.id);
    if (!job.exists)
        return;
    const tw_format format = TW_FORMAT(dtype, 1);
    const int taps = (int)args.window.by_taps.value;
    const tw_place way = tw_way_to_tap(&args.window, job.m);
    const int tap = args.sorts_taps ? tw_sorted_tap(&args.phases, way.at) : job.m;
    const int origin = (job.group * args.channels + job.channel) * args.channel_pitch + way.offset;
    if (!TW_GPU && args.panel) {
        tw_turn_into_panels(dtype, &args, job, tap, origin);
        return;
    }
    const int channels = tw_min(args.channels - job.channel, TW_TURN_CHANNELS);
    for (int f = job.n; f < job.n + TW_TURN_FILTERS && f < args.filters; ++f) {
        const int line =
            ((job.group * args.filters + f) * taps + tap) * args.channels + job.channel;
        tw_gather_elements(dtype, tw_address(format, args.to, line),
                           tw_address(format, args.from, origin + f * args.filter_pitch),
                           args.channel_pitch, channels);
    }
}

/* Copies the taps of `args.window` to the workspace, as weights with channels last. */
static inline tw_status tw_launch_turn(tw_entry entry, const tw_task *task, tw_turn_args args,
                                       const tw_buffers *buffers, void *stream)
{
    const int64_t *facts = task->facts, *strides = task->inputs[1].strides;
    args.to = buffers->workspace;
    args.filters = (int)facts[TW_FACT_N], args.channels = (int)facts[TW_FACT_GROUP_CHANNELS];
    args.filter_pitch = (int)strides[1], args.channel_pitch = (int)strides[0];
    args.window.d.dilation = args.window.h.dilation = args.window.w.dilation = 1;
    args.window = tw_image_divided(args.window, args.channels);
    const tw_schedule schedule = {
        {tw_cut_of(TW_BY_N, args.filters, args.panel ? args.filters : TW_TURN_FILTERS),
         tw_cut_of(TW_BY_M, (int)args.window.by_taps.value, 1),
         tw_cut_of(TW_BY_CHANNEL, args.channels, TW_TURN_CHANNELS),
         tw_cut_of(TW_BY_GROUP, (int)facts[TW_FACT_GROUPS], 1)},
        0};
    args.schedule = tw_schedule_counted(schedule);
    return tw_launch_jobs(entry, &args, args.schedule, TW_TURN_BLOCK, TW_TURN_BLOCK, 0, stream);
}

/* ---- One by one */

TW_HOST_DEVICE int tw_zeros_run(const tw_product_args *args)
{
    return args->planes.channel_pitch == 1 && (args->filters | args->output_run) % 4 == 0 ? 4 : 1;
}

/* For a phase without taps. Its sizes are not those that the kernel knows, but the rest is. */
TW_DEVICE void tw_finish_zeros(tw_product_args args, tw_product_args known, tw_thread self)
{
    known.m = args.m, known.planes = tw_planes_like(args.planes, TW_MAX_AXES), known.splits = 0;
    known.output_has_channels_last = true; /* A view's runs are along the filters. */
    if (tw_zeros_run(&args) == 4)
        tw_split_finish(&known, 4, self);
    else
        tw_split_finish(&known, 1, self);
}

/* A tw_kernel's start_phase. The entries run tw_turn_weights and tw_finish_zeros. */
static inline tw_status tw_start_phase(tw_entry turn, tw_entry zeros, int panel,
                                       const tw_task *task, const tw_phase *phase,
                                       const tw_buffers *buffers, void *stream)
{
    if (phase->has_taps) {
        tw_turn_args own = TW_ZEROED;
        own.panel = panel;
        own.from =
            tw_address(TW_FORMAT(task->problem.dtype, 1), buffers->inputs[1], phase->tap_offset);
        own.window.d = tw_axis_of(&phase->task, 0, phase->tap_pitches[0]);
        own.window.h = tw_axis_of(&phase->task, 1, phase->tap_pitches[1]);
        own.window.w = tw_axis_of(&phase->task, 2, phase->tap_pitches[2]);
        return tw_launch_turn(turn, task, own, buffers, stream);
    }
    tw_product_args args = tw_view_args_of(&phase->task, buffers);
    return tw_launch_split_finish(TW_OK, zeros, &args, tw_zeros_run(&args), stream);
}

/* ---- In one launch */

/* The phase is the lowest digit of a block's number. `product` is as wide as any phase's. */
typedef struct tw_phased_args {
    tw_product_args product;
    tw_phases phases;
} tw_phased_args;

/* Copies all the weights to the workspace, where each phase has a run of every filter's taps. */
static inline tw_status tw_turn_all(tw_entry turn, int panel, const tw_task *task, tw_phases phases,
                                    const tw_buffers *buffers, void *stream)
{
    const tw_pitches pitches = tw_pitches_of(task, &task->inputs[1]);
    tw_turn_args args = TW_ZEROED;
    args.from = buffers->inputs[1], args.panel = panel, args.sorts_taps = true,
    args.phases = phases;
    args.window.d = args.window.h = args.window.w = tw_absent_axis();
    args.window.d.window = phases.d.window, args.window.d.pitch = (int)pitches.along[0];
    args.window.h.window = phases.h.window, args.window.h.pitch = (int)pitches.along[1];
    args.window.w.window = phases.w.window, args.window.w.pitch = (int)pitches.along[2];
    args.window.d.is_absent = false;
    return tw_launch_turn(turn, task, args, buffers, stream);
}

/* From those of the phase whose facts the task has. */
static inline tw_product_args tw_widest_phase(const tw_task *task, const tw_phases *phases,
                                              tw_product_args args)
{
    args.weights = args.workspace;
    args.filter_pitch =
        phases->d.window * phases->h.window * phases->w.window * args.group_channels;
    args.image = tw_phase_grid(task, phases, args.image);
    args.m = args.batch * args.image.d.output * args.image.h.output * args.image.w.output;
    return args;
}

TW_DEVICE tw_axis tw_axis_of_phase(tw_axis axis, const tw_phase_axis *phases, tw_phase_line line,
                                   int rest)
{
    axis.output = tw_dealt(phases->outputs, rest), axis.window = line.taps,
    axis.dilation = phases->gap;
    axis.pad_left = -line.start, axis.pad_right = 1; /* It says only that there may be padding. */
    return axis;
}

/* The forward convolution that a block's phase comes to, and the block's number within that. */
TW_DEVICE tw_product_args tw_args_of_phase(const tw_phased_args *all, int dtype, uint32_t *block)
{
    const tw_phases *phases = &all->phases;
    const tw_job none = TW_ZEROED, rest = tw_take_phase(phases, none, block);
    const tw_phase_window phase = tw_phase_of(phases, rest);
    tw_product_args args = all->product;
    tw_image *const image = &args.image, *const planes = &args.planes;
    image->d = tw_axis_of_phase(image->d, &phases->d, phase.d, rest.d);
    image->h = tw_axis_of_phase(image->h, &phases->h, phase.h, rest.h);
    image->w = tw_axis_of_phase(image->w, &phases->w, phase.w, rest.w);
    const tw_divisors by_output = {tw_by_dealt(phases->d.outputs, rest.d),
                                   tw_by_dealt(phases->h.outputs, rest.h),
                                   tw_by_dealt(phases->w.outputs, rest.w)};
    const tw_divisors by_window = {phase.d.by_taps, phase.h.by_taps, phase.w.by_taps};
    image->by_output = planes->by_output = by_output, image->by_window = by_window;
    image->by_taps.value = (uint32_t)phase.taps; /* With channels last, nothing divides by it. */

    args.output_origin = tw_image_offset(planes, tw_point_of(rest.d, rest.h, rest.w));
    planes->d.pitch *= image->d.output > 1 ? (int)phases->d.stride.value : 0;
    planes->h.pitch *= image->h.output > 1 ? (int)phases->h.stride.value : 0;
    planes->w.pitch *= image->w.output > 1 ? (int)phases->w.stride.value : 0;
    const int before = tw_taps_before_phase(
        phases, tw_point_of(phase.d.first_tap, phase.h.first_tap, phase.w.first_tap));
    args.earlier_terms = phase.taps > 0 ? before * args.group_channels : 0;
    args.weights = tw_address(TW_FORMAT(dtype, 1), args.weights, args.earlier_terms);
    args.taps = phase.taps, args.k = phase.taps * args.group_channels;
    args.plane = image->d.output * image->h.output * image->w.output,
    args.m = args.batch * args.plane;
    return args;
}

/* Follows a first launch, whose status is `status`. Each phase gets the grid. */
static inline tw_status tw_launch_phases(tw_status status, tw_entry entry, void *args,
                                         const tw_phases *phases, tw_grid grid, void *stream)
{
    grid.blocks *= tw_phase_count(phases);
    return status != TW_OK ? status : tw_launch(entry, grid, args, stream);
}

#endif
