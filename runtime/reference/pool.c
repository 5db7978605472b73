#include "reference/reference.h"

#include <math.h>

/* A window, as the positions first + k * spacing for k below length, on each spatial axis. */
typedef struct box {
    int64_t first[TW_MAX_AXES], spacing[TW_MAX_AXES], length[TW_MAX_AXES];
    int64_t volume;
} box;

typedef struct tap {
    int64_t position[TW_MAX_AXES];
    bool is_real;    /* In the input. */
    bool is_counted; /* In the divisor of an average. */
} tap;

static box window_of(const tw_task *task, const int64_t *output)
{
    const tw_problem *p = &task->problem;
    box window = {.volume = 1};
    for (int axis = 0; axis < task->axes; ++axis) {
        const int64_t bins = p->output_size[axis];
        if (bins) {
            const int64_t scaled_end = (output[axis] + 1) * p->size[axis];
            window.first[axis] = output[axis] * p->size[axis] / bins;
            window.length[axis] = scaled_end / bins + (scaled_end % bins != 0) - window.first[axis];
            window.spacing[axis] = 1;
        } else {
            window.first[axis] = output[axis] * p->stride[axis] - p->pad_left[axis];
            window.length[axis] = p->window[axis];
            window.spacing[axis] = p->dilation[axis];
        }
        window.volume *= window.length[axis];
    }
    return window;
}

/* Taps are numbered in row-major order. */
static tap tap_of(const tw_task *task, const box *window, int64_t number)
{
    const tw_problem *p = &task->problem;
    tap result = {.is_real = true, .is_counted = true};
    for (int axis = task->axes - 1; axis >= 0; --axis) {
        const int64_t position =
            window->first[axis] + number % window->length[axis] * window->spacing[axis];
        number /= window->length[axis];
        result.position[axis] = position;
        result.is_real &= position >= 0 && position < p->size[axis];
        result.is_counted &= position < p->size[axis] + p->pad_right[axis];
    }
    if (p->count_include_pad == TW_OFF)
        result.is_counted = result.is_real;
    return result;
}

/* `at` supplies the image and the channel. */
static int64_t offset_in(const tw_tensor *tensor, const int64_t *at, const int64_t *position)
{
    int64_t offset = 0;
    for (int axis = 0; axis < tensor->rank; ++axis)
        offset += (axis < 2 ? at[axis] : position[axis - 2]) * tensor->strides[axis];
    return offset;
}

static int64_t index_of(const tw_task *task, const tw_tensor *indexed, const int64_t *at,
                        const int64_t *position, int64_t tap_number)
{
    if (task->problem.index == TW_INDEX_WINDOW)
        return tap_number;
    if (task->problem.index == TW_INDEX_TENSOR)
        return offset_in(indexed, at, position);
    int64_t offset = 0;
    for (int axis = 0; axis < task->axes; ++axis)
        offset = offset * task->problem.size[axis] + position[axis];
    return offset;
}

static double average(const tw_task *task, tw_source source, const int64_t *at)
{
    const box window = window_of(task, at + 2);
    double sum = 0, count = 0;
    for (int64_t number = 0; number < window.volume; ++number) {
        const tap t = tap_of(task, &window, number);
        count += t.is_counted;
        if (t.is_real)
            sum += source.read(source.context, 0, offset_in(task->inputs, at, t.position));
    }
    const double mean = count > 0 ? sum / count : 0;
    return task->problem.dtype == TW_INT8 ? nearbyint(mean) : mean;
}

void tw_reference_pool(const tw_task *task, tw_source source, const int64_t *at, double *results)
{
    const tw_problem *p = &task->problem;
    if (p->mode == TW_AVG) {
        results[0] = average(task, source, at);
        return;
    }

    const box window = window_of(task, at + 2);
    const double sign = p->mode == TW_MAX ? 1 : -1;
    double best = p->dtype != TW_INT8 ? -sign * INFINITY : p->mode == TW_MAX ? INT8_MIN : INT8_MAX;
    int64_t index = -1;
    for (int64_t number = 0; number < window.volume && !isnan(best); ++number) {
        const tap t = tap_of(task, &window, number);
        if (!t.is_real)
            continue;
        const double value =
            source.read(source.context, 0, offset_in(task->inputs, at, t.position));
        if (isnan(value) ? p->propagate_nan != TW_OFF : index < 0 || sign * value > sign * best) {
            best = value;
            index = index_of(task, task->inputs, at, t.position, number);
        }
    }
    results[0] = best;
    results[1] = (double)index;
}
