/* Convolution and GEMM, from their definitions. */
#include "reference/reference.h"

#include <math.h>

static double element(const tw_task *task, tw_source source, int input, const int64_t *at)
{
    int64_t offset = 0;
    for (int axis = 0; axis < task->inputs[input].rank; ++axis)
        offset += at[axis] * task->inputs[input].strides[axis];
    return source.read(source.context, input, offset);
}

static double finished(const tw_task *task, tw_source source, int64_t filter, double sum)
{
    const double x = task->problem.bias ? sum + source.read(source.context, 2, filter) : sum;
    switch (task->problem.activation) {
    case TW_RELU:
        return x < 0 ? 0 : x;
    case TW_GELU:
        return x * erfc(-x / sqrt(2)) / 2;
    case TW_SILU:
        return x / (1 + exp(-x));
    default:
        return x;
    }
}

/* Moves to the next tap of the window, innermost axis first. False after the last. */
static bool next_tap(const tw_task *task, int64_t *tap)
{
    for (int axis = TW_MAX_AXES - 1; axis >= 0; --axis) {
        if (axis < task->axes && ++tap[axis] < task->problem.window[axis])
            return true;
        tap[axis] = 0;
    }
    return false;
}

void tw_reference_conv(const tw_task *task, tw_source source, const int64_t *at, double *results)
{
    const tw_problem *p = &task->problem;
    const int64_t channels = p->channels / p->groups, group = at[1] / (p->filters / p->groups);
    int64_t in_input[TW_MAX_RANK] = {at[0]}, in_weights[TW_MAX_RANK] = {at[1]};
    int64_t *position = in_input + 2, *tap = in_weights + 2;
    double sum = 0;
    do {
        bool is_padding = false;
        for (int axis = 0; axis < task->axes; ++axis) {
            position[axis] =
                at[2 + axis] * p->stride[axis] + tap[axis] * p->dilation[axis] - p->pad_left[axis];
            is_padding |= position[axis] < 0 || position[axis] >= p->size[axis];
        }
        for (int64_t channel = 0; channel < channels; ++channel) {
            in_input[1] = group * channels + channel;
            in_weights[1] = channel;
            sum += (is_padding ? 0 : element(task, source, 0, in_input)) *
                   element(task, source, 1, in_weights);
        }
    } while (next_tap(task, tap));
    results[0] = finished(task, source, at[1], sum);
}

void tw_reference_gemm(const tw_task *task, tw_source source, const int64_t *at, double *results)
{
    double sum = 0;
    for (int64_t k = 0; k < task->problem.k; ++k) {
        const int64_t in_a[TW_MAX_RANK] = {at[0], k}, in_b[TW_MAX_RANK] = {k, at[1]};
        sum += element(task, source, 0, in_a) * element(task, source, 1, in_b);
    }
    results[0] = finished(task, source, at[1], sum);
}
