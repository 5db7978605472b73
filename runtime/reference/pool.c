#include "reference/reference.h"

#include <math.h>

/* A window, as the positions first + k * spacing for k below length, on each spatial axis. */
typedef struct box {
    int64_t first[TW_MAX_AXES], spacing[TW_MAX_AXES], length[TW_MAX_AXES];
    int64_t volume;
} box;

typedef struct tap {
    int64_t position[TW_MAX_AXES];
    bool is_real; /* In the input. */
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
    tap result = {.is_real = true};
    for (int axis = task->axes; axis-- > 0;) {
        const int64_t position =
            window->first[axis] + number % window->length[axis] * window->spacing[axis];
        number /= window->length[axis];
        result.position[axis] = position;
        result.is_real &= position >= 0 && position < p->size[axis];
    }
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

/* What counts in an average is a box too, so each axis is counted alone. */
static double divisor_of(const tw_task *task, const box *window)
{
    const tw_problem *p = &task->problem;
    double divisor = 1;
    for (int axis = 0; axis < task->axes; ++axis) {
        int64_t count = 0;
        for (int64_t k = 0; k < window->length[axis]; ++k) {
            const int64_t position = window->first[axis] + k * window->spacing[axis];
            count += p->count_include_pad == TW_OFF ? position >= 0 && position < p->size[axis]
                                                    : position < p->size[axis] + p->pad_right[axis];
        }
        divisor *= (double)count;
    }
    return divisor;
}

static double average(const tw_task *task, tw_source source, const int64_t *at)
{
    const box window = window_of(task, at + 2);
    const double count = divisor_of(task, &window);
    double sum = 0;
    for (int64_t number = 0; number < window.volume; ++number) {
        const tap t = tap_of(task, &window, number);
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

int64_t tw_reference_some_index(const tw_task *task, int64_t offset, uint32_t random)
{
    const tw_tensor *indices = &task->inputs[1];
    int64_t at[TW_MAX_RANK] = {0};
    for (int axis = 0; axis < indices->rank; ++axis)
        at[axis] = offset / indices->strides[axis] % indices->shape[axis];
    const box window = window_of(task, at + 2);
    const int64_t number = random % window.volume;
    const tap t = tap_of(task, &window, number);
    return t.is_real ? index_of(task, task->outputs, at, t.position, number) : -1;
}

/* Windows move right as outputs do, so bisection finds the first output whose window begins after
 * `position`, or with `by_its_end`, does not end before it. */
static int64_t first_output_beyond(const tw_task *task, int axis, int64_t position, bool by_its_end)
{
    int64_t output[TW_MAX_AXES] = {0}, low = 0, high = task->inputs[0].shape[2 + axis];
    while (low < high) {
        output[axis] = low + (high - low) / 2;
        const box w = window_of(task, output);
        const int64_t last = w.first[axis] + (w.length[axis] - 1) * w.spacing[axis];
        if (by_its_end ? last >= position : w.first[axis] > position)
            high = output[axis];
        else
            low = output[axis] + 1;
    }
    return low;
}

/* The share of one output's gradient that goes to the input element `at`. */
static double contribution(const tw_task *task, tw_source source, const int64_t *at,
                           const int64_t *output)
{
    const box window = window_of(task, output);
    int64_t number = 0;
    for (int axis = 0; axis < task->axes; ++axis) {
        const int64_t distance = at[2 + axis] - window.first[axis];
        if (distance % window.spacing[axis] != 0)
            return 0;
        number = number * window.length[axis] + distance / window.spacing[axis];
    }
    const double gradient = source.read(source.context, 0, offset_in(task->inputs, at, output));
    if (task->problem.mode == TW_AVG)
        return gradient / divisor_of(task, &window);
    const double index = source.read(source.context, 1, offset_in(&task->inputs[1], at, output));
    return (int64_t)index == index_of(task, task->outputs, at, at + 2, number) ? gradient : 0;
}

void tw_reference_pool_bwd(const tw_task *task, tw_source source, const int64_t *at,
                           double *results)
{
    box outputs = {.volume = 1};
    for (int axis = 0; axis < task->axes; ++axis) {
        outputs.first[axis] = first_output_beyond(task, axis, at[2 + axis], true);
        outputs.length[axis] =
            first_output_beyond(task, axis, at[2 + axis], false) - outputs.first[axis];
        outputs.spacing[axis] = 1;
        outputs.volume *= outputs.length[axis];
    }
    results[0] = 0;
    for (int64_t number = 0; number < outputs.volume; ++number)
        results[0] += contribution(task, source, at, tap_of(task, &outputs, number).position);
}
