/* A transposed convolution by overlap and add along W. Along D and H it has phases, as any other.
 *
 * A row of the product is an input i, and a column a filter's tap t. Their sum falls on output
 * i * stride + t * dilation - pad. Row i owns the `stride` outputs from i * stride - pad on, so a
 * line has rows of zeros past the input, as far as there are outputs. */
#ifndef TW_KERNEL_CONV_OVERLAP_H
#define TW_KERNEL_CONV_OVERLAP_H

#include "kernel/conv/phases.h"
#include "tile/mma.h"

typedef struct tw_overlap_line {
    tw_phase_axis axis;
    int outputs, pitch;
    tw_divisor by_filters, by_rows; /* Of a group; and that a job owns. */
} tw_overlap_line;

typedef struct tw_overlap_args {
    tw_phased_args phased;
    tw_overlap_line line;
} tw_overlap_args;

static inline tw_overlap_line tw_overlap_line_of(const tw_task *task, int rows)
{
    const tw_tensor *output = task->outputs;
    const tw_overlap_line line = {tw_phases_of(task).w, (int)output->shape[output->rank - 1],
                                  (int)output->strides[output->rank - 1],
                                  tw_divisor_of(task->facts[TW_FACT_N]), tw_divisor_of(rows)};
    return line;
}

/* Along W, the product has a window of 1. */
static inline tw_phases tw_overlap_phases(const tw_task *task)
{
    const tw_overlap_line line = tw_overlap_line_of(task, 1);
    tw_phases phases = tw_phases_of(task);
    phases.w = tw_phase_axis_of(
        1, 1, 1, 0, (line.outputs - 1 + line.axis.pad) / (int)line.axis.stride.value + 1);
    return phases;
}

/* In the weights' copy, each tap along W is a phase of its own, and so has a row of its own. */
static inline tw_phases tw_overlap_turn(const tw_task *task)
{
    tw_phases phases = tw_phases_of(task);
    phases.w = tw_phase_axis_of(phases.w.window, phases.w.window, 1, 0, 1);
    return phases;
}

/* For a block of so many rows. `tile` becomes those that a job owns. */
static inline tw_product_args tw_overlap_product(const tw_task *task, tw_product_args args,
                                                 int rows)
{
    const tw_phases phases = tw_overlap_phases(task);
    args.n = (int)task->facts[TW_FACT_LINE_WEIGHTS];
    args.tile = rows - (int)task->facts[TW_FACT_LINE_OVERLAP];
    args.planes.w.pitch = 0; /* So that a row leads to the start of its line. */
    return tw_widest_phase(task, &phases, args);
}

/* Shared memory then has the block's sums, and after each row where its line starts and its place
 * in that. The pitch is odd, so a column's rows lie in different banks. */
enum { TW_ROW_ORIGIN, TW_ROW_PLACE, TW_ROW_EXTRA = 3 };

TW_DEVICE float *tw_overlap_row(const tw_wave_tile *wave, int row)
{
    return (float *)tw_shared() + row * (wave->columns.panel.rows + TW_ROW_EXTRA);
}

TW_DEVICE void tw_overlap_spread(const tw_product_args *args, const tw_wave_tile *wave,
                                 tw_sums *sums, int first_row)
{
    tw_raw_await_copies(0, 0);
    tw_barrier(); /* No wave still reads the ring. */
    TW_EACH (t, wave->rows.atoms * wave->columns.atoms) {
        const int row =
            (wave->rows.own * wave->rows.atoms + t / wave->columns.atoms) * TW_ATOM_SIDE;
        const int column =
            (wave->columns.own * wave->columns.atoms + t % wave->columns.atoms) * TW_ATOM_SIDE;
        TW_EACH (r, TW_ATOM_SUMS)
            tw_overlap_row(
                wave, row + tw_atom_place(
                                wave->atom, TW_ROWS, wave->lane,
                                r))[column + tw_atom_place(wave->atom, TW_COLUMNS, wave->lane, r)] =
                tw_atom_sum(wave->atom, &sums[t], r);
    }
    const int threads = wave->rows.waves * wave->columns.waves * TW_WAVE;
    for (int row = (int)wave->thread; row < wave->rows.panel.rows; row += threads) {
        const tw_place line = tw_corner_of(&args->planes, tw_min(first_row + row, args->m - 1));
        float *const extra = tw_overlap_row(wave, row) + wave->columns.panel.rows;
        extra[TW_ROW_ORIGIN] = tw_float_from_bits((uint32_t)line.offset);
        extra[TW_ROW_PLACE] = tw_float_from_bits((uint32_t)line.at.w);
    }
    tw_barrier(); /* They are whole. */
}

TW_DEVICE int tw_overlap_outputs(const tw_overlap_line *line, int rows)
{
    return rows * (int)(line->axis.stride.value * line->by_filters.value);
}

/* Finishes one of a job's outputs. Neighbouring items are neighbours in memory. */
TW_DEVICE void tw_overlap_add(const tw_overlap_line *line, const tw_product_args *args,
                              const tw_wave_tile *wave, tw_job job, int first_row, int item)
{
    const tw_phase_axis *axis = &line->axis;
    uint32_t rest = (uint32_t)item;
    int filter = args->output_has_channels_last ? tw_divmod(&rest, line->by_filters) : 0;
    const int first_tap = tw_divmod(&rest, axis->stride);
    const int own = args->output_has_channels_last ? (int)rest : tw_divmod(&rest, line->by_rows);
    filter = args->output_has_channels_last ? filter : (int)rest;

    const float *row = tw_overlap_row(wave, job.m + own - first_row),
                *extra = row + wave->columns.panel.rows;
    const int place = (int)tw_bits_of(extra[TW_ROW_PLACE]);
    const int output = place * (int)axis->stride.value + first_tap - axis->pad;
    if (job.m + own >= args->m || (uint32_t)output >= (uint32_t)line->outputs)
        return;
    tw_real sum = 0;
    TW_KEEP_ROLLED
    for (int tap = first_tap, back = 0; tap < axis->window && back <= place;
         tap += axis->period, back += axis->gap)
        sum += row[filter * axis->window + tap - back * (wave->columns.panel.rows + TW_ROW_EXTRA)];

    filter += job.group * (int)line->by_filters.value;
    const int offset = args->output_origin + (int)tw_bits_of(extra[TW_ROW_ORIGIN]) +
                       output * line->pitch + filter * args->planes.channel_pitch;
    const tw_run run = {1, 1, 1, offset, filter, 0, true};
    tw_apply(&args->epilogue, run, &sum);
    tw_run_store(args->epilogue.dtype, args->output, run, &sum);
}

#endif
