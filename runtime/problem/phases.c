#include "problem/phases.h"

#include "problem/epilogue.h"
#include "problem/operators.h"

#include <stdlib.h>
#include <string.h>

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t phases_along(const tw_task *task, int axis)
{
    return smaller(task->problem.stride[axis], task->outputs[0].shape[2 + axis]);
}

/* Input i and tap t reach output i * stride + t * dilation - pad_left. */
static void cut_axis(const tw_task *task, int axis, int64_t rest, tw_phase *phase, tw_problem *own)
{
    const tw_problem *p = &task->problem;
    const int64_t stride = p->stride[axis], dilation = p->dilation[axis];
    const int64_t shared = tw_common_divisor(stride, dilation), period = stride / shared;
    const int64_t outputs = (task->outputs[0].shape[2 + axis] - rest - 1) / stride + 1;
    const int64_t inputs = task->inputs[0].shape[2 + axis], padded = rest + p->pad_left[axis];
    phase->output_offset += rest * own->output_strides[2 + axis];
    own->output_strides[2 + axis] *= outputs > 1 ? stride : 1;
    own->size[axis] = outputs, own->window[axis] = 1;

    const int64_t candidates = smaller(p->window[axis], period);
    int64_t tap = 0;
    while (tap < candidates && (padded - tap * dilation) % stride != 0)
        ++tap;
    const int64_t taps = (p->window[axis] - tap - 1) / period + 1, gap = dilation / shared;
    /* The inputs that its first output's first tap reads, and its last output's last. */
    const int64_t first = (padded - tap * dilation) / stride - (taps - 1) * gap;
    const int64_t last = first + (taps - 1) * gap + outputs - 1;
    if (tap == candidates || first >= inputs || last < 0) {
        phase->has_taps = false;
        return;
    }
    const int64_t tap_pitch = task->inputs[1].strides[2 + axis];
    own->window[axis] = taps, own->dilation[axis] = taps > 1 ? gap : 1;
    own->pad_left[axis] = larger(-first, 0), own->pad_right[axis] = larger(last + 1 - inputs, 0);
    own->size[axis] = smaller(last + 1, inputs) - larger(first, 0);
    phase->input_offset += larger(first, 0) * own->strides[2 + axis];
    phase->tap_offset += (tap + (taps - 1) * period) * tap_pitch;
    phase->tap_pitches[TW_MAX_AXES - task->axes + axis] = taps > 1 ? -period * tap_pitch : 0;
}

/* All but the axes. */
static tw_problem forward_problem(const tw_task *task)
{
    const tw_problem *p = &task->problem;
    const int other_layout = p->output_layout ? p->output_layout : p->layout;
    const bool is_gradient = p->op == TW_CONV_BWD_DATA;
    tw_problem own = {.struct_size = sizeof own,
                      .op = TW_CONV,
                      .dtype = p->dtype,
                      .layout = is_gradient ? other_layout : p->layout,
                      .batch = p->batch,
                      .channels = task->inputs[0].shape[1],
                      .is_view = true,
                      .bias = p->bias,
                      .activation = p->activation,
                      .weight_layout = TW_NWC + task->axes - 1,
                      .output_layout = is_gradient ? p->layout : other_layout,
                      .filters = task->outputs[0].shape[1],
                      .groups = p->groups,
                      .output_dtype = p->output_dtype};
    memcpy(own.epilogue, p->epilogue, sizeof own.epilogue);
    memcpy(own.strides, task->inputs[0].strides, sizeof own.strides);
    memcpy(own.output_strides, task->outputs[0].strides, sizeof own.output_strides);
    return own;
}

static int phase_count(const tw_task *task)
{
    int64_t count = 1;
    for (int axis = 0; axis < task->axes; ++axis) {
        count *= phases_along(task, axis);
        if (count > TW_MOST_PHASES || task->problem.stride[axis] > TW_MOST_PHASES)
            return 0;
    }
    return (int)count;
}

bool tw_find_phase(const tw_task *task, int number, tw_phase *phase)
{
    if (number >= phase_count(task))
        return false;
    tw_problem own = forward_problem(task);
    memset(phase, 0, sizeof *phase);
    phase->has_taps = true;
    for (int axis = task->axes - 1; axis >= 0; --axis) {
        cut_axis(task, axis, number % phases_along(task, axis), phase, &own);
        number /= (int)phases_along(task, axis);
    }
    if (!phase->has_taps)
        memset(own.strides, 0, sizeof own.strides);
    return tw_task_from_problem(&own, &phase->task) == TW_OK;
}

/* The first with the most taps. False if none has any. */
static bool find_leading_phase(const tw_task *task, tw_phase *phase)
{
    int leader = 0;
    int64_t most = 0;
    for (int number = 0; number < phase_count(task); ++number) {
        if (!tw_find_phase(task, number, phase))
            return false;
        if (phase->has_taps && phase->task.facts[TW_FACT_TAPS] > most)
            leader = number, most = phase->task.facts[TW_FACT_TAPS];
    }
    return most > 0 && tw_find_phase(task, leader, phase);
}

/* A run is only as aligned as the place where the phase starts. */
static void shorten_run(int64_t *run, int64_t own, int64_t offset)
{
    *run = smaller(*run, offset ? smaller(own, offset & -offset) : own);
}

static void allow_for(const tw_phase *phase, int64_t *facts)
{
    const int64_t *own = phase->task.facts;
    facts[TW_FACT_DENSE_OUTPUT] &= own[TW_FACT_DENSE_OUTPUT] && !phase->output_offset;
    shorten_run(&facts[TW_FACT_OUTPUT_RUN], own[TW_FACT_OUTPUT_RUN], phase->output_offset);
    facts[TW_FACT_TENSOR_REACH] = larger(facts[TW_FACT_TENSOR_REACH], own[TW_FACT_TENSOR_REACH]);
    if (!phase->has_taps)
        return;
    facts[TW_FACT_PHASES] += 1;
    facts[TW_FACT_DENSE] &= own[TW_FACT_DENSE] && !phase->input_offset;
    facts[TW_FACT_M] = larger(facts[TW_FACT_M], own[TW_FACT_M]);
    facts[TW_FACT_K] = smaller(facts[TW_FACT_K], own[TW_FACT_K]);
    shorten_run(&facts[TW_FACT_PIXEL_RUN], own[TW_FACT_PIXEL_RUN], phase->input_offset);
    shorten_run(&facts[TW_FACT_CHANNEL_RUN], own[TW_FACT_CHANNEL_RUN], phase->input_offset);
    shorten_run(&facts[TW_FACT_VECTOR_RUN], own[TW_FACT_VECTOR_RUN], phase->input_offset);
    shorten_run(&facts[TW_FACT_WEIGHT_RUN], own[TW_FACT_WEIGHT_RUN], 0);
    for (int pad = TW_FACT_PAD_LEFT_D; pad <= TW_FACT_PAD_RIGHT_W; ++pad)
        facts[pad] = larger(facts[pad], own[pad]);
}

/* What a kernel needs to know that takes all phases at once. */
static void set_joint_facts(tw_task *task)
{
    const tw_problem *p = &task->problem;
    int64_t *facts = task->facts;
    for (int axis = 0; axis < task->axes; ++axis) {
        const int64_t stride = p->stride[axis], pad = p->pad_left[axis];
        const int64_t extent = (p->window[axis] - 1) * p->dilation[axis] / stride;
        const int64_t outputs = (task->outputs[0].shape[2 + axis] - 1) / stride + 1;
        const int64_t excess = llabs(outputs - task->inputs[0].shape[2 + axis]);
        const int64_t reach = larger(extent, pad / stride) + 1 + excess;
        facts[TW_FACT_PHASE_REACH] = larger(facts[TW_FACT_PHASE_REACH], reach);
        const bool interleaves = stride > 1 && p->dilation[axis] > 1 && p->window[axis] > 1;
        facts[TW_FACT_LINE_OVERLAP] = interleaves ? INT32_MAX : extent; /* The last axis is W. */
    }
    facts[TW_FACT_WEIGHT_TAPS] = task->inputs[1].strides[0] / task->inputs[1].shape[1];
    facts[TW_FACT_LINE_WEIGHTS] = task->inputs[1].shape[1] * p->window[task->axes - 1];
    facts[TW_FACT_FILTER_RUN] = tw_run_along(&task->inputs[1], 1, 1, task->inputs[1].shape[1]);
}

void tw_set_phase_facts(tw_task *task)
{
    int64_t *facts = task->facts;
    tw_phase phase;
    facts[TW_FACT_K] = 0; /* Without phases, only the generic kernel takes it. */
    if (!find_leading_phase(task, &phase))
        return;
    const int64_t reach = facts[TW_FACT_TENSOR_REACH];
    memcpy(facts, phase.task.facts, sizeof task->facts);
    facts[TW_FACT_TENSOR_REACH] = reach;
    for (int number = 0; tw_find_phase(task, number, &phase); ++number)
        allow_for(&phase, facts);
    set_joint_facts(task);
}

tw_buffers tw_buffers_of_phase(const tw_task *task, const tw_buffers *whole, const tw_phase *phase)
{
    const int64_t way = phase->output_offset * tw_dtype_size(task->outputs[0].dtype);
    tw_buffers own = *whole;
    own.inputs[0] =
        (const char *)own.inputs[0] + phase->input_offset * tw_dtype_size(task->problem.dtype);
    own.outputs[0] = (char *)own.outputs[0] + way;
    for (int i = TW_OPERANDS; i < task->input_count; ++i)
        if (TW_STEP_IS(tw_step_of_input(task, i), TW_STEPS_BY_ELEMENT))
            tw_set_input(&own, i, (const char *)tw_input(whole, i) + way);
    return own;
}
