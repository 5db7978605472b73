/* Reductions, over the logical axes as they are given. */
#include "reference/reference.h"

#include <math.h>

/* A long reduction is cut into this many pieces, for the cores to share. */
enum { PIECES = 64, LEAST_SHARED = 1 << 16 };

/* The elements of one output. */
typedef struct slice {
    int rank;
    int64_t origin, count, shape[TW_MAX_RANK], strides[TW_MAX_RANK];
} slice;

typedef struct answer {
    double value;
    int64_t index; /* -1 until an extreme has been seen. */
} answer;

static slice slice_at(const tw_task *task, const int64_t *at)
{
    const tw_problem *p = &task->problem;
    slice s = {.count = 1, .shape = {1}};
    for (int axis = 0; axis < p->rank; ++axis) {
        const int64_t stride = task->inputs[0].strides[axis];
        if (s.rank < p->axis_count && p->axes[s.rank] == axis) {
            s.shape[s.rank] = p->shape[axis];
            s.strides[s.rank++] = stride;
            s.count *= p->shape[axis];
        } else {
            s.origin += at[p->keepdims ? axis : axis - s.rank] * stride;
        }
    }
    return s;
}

static answer of_nothing(const tw_problem *p)
{
    /* Only floating-point numbers can all be skipped, so int8 never shows these infinities. */
    const double value = p->mode == TW_MAX ? -INFINITY : p->mode == TW_MIN ? INFINITY : 0;
    return (answer){p->mode == TW_PROD ? 1 : value, -1};
}

static answer combined(const tw_problem *p, answer earlier, answer later)
{
    if (p->mode == TW_PROD)
        return (answer){earlier.value * later.value, -1};
    if (p->mode != TW_MAX && p->mode != TW_MIN && p->mode != TW_AMAX)
        return (answer){earlier.value + later.value, -1};
    if (later.index < 0 || (isnan(later.value) && p->propagate_nan == TW_OFF))
        return earlier;
    if (earlier.index < 0 || (isnan(later.value) && !isnan(earlier.value)))
        return later;
    const bool wins = p->mode == TW_MIN ? later.value < earlier.value : later.value > earlier.value;
    return wins ? later : earlier;
}

static answer of_range(const tw_problem *p, tw_source source, const slice *s, int64_t first,
                       int64_t end)
{
    answer result = of_nothing(p);
    const int last = s->rank > 0 ? s->rank - 1 : 0;
    for (int64_t index = first; index < end;) {
        int64_t row = s->origin, rest = index / s->shape[last];
        for (int axis = last - 1; axis >= 0; rest /= s->shape[axis--])
            row += rest % s->shape[axis] * s->strides[axis];
        for (int64_t x = index % s->shape[last]; x < s->shape[last] && index < end; ++x, ++index) {
            const double element = source.read(source.context, 0, row + x * s->strides[last]);
            const double term = p->mode == TW_NORM2                         ? element * element
                                : p->mode == TW_NORM1 || p->mode == TW_AMAX ? fabs(element)
                                                                            : element;
            result = combined(p, result, (answer){term, index});
        }
    }
    return result;
}

static answer of_slice(const tw_problem *p, tw_source source, const slice *s)
{
    if (s->count < LEAST_SHARED)
        return of_range(p, source, s, 0, s->count);
    answer pieces[PIECES], result = of_nothing(p);
#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic)
#endif
    for (int i = 0; i < PIECES; ++i)
        pieces[i] = of_range(p, source, s, s->count * i / PIECES, s->count * (i + 1) / PIECES);
    for (int i = 0; i < PIECES; ++i)
        result = combined(p, result, pieces[i]);
    return result;
}

void tw_reference_reduce(const tw_task *task, tw_source source, const int64_t *at, double *results)
{
    const tw_problem *p = &task->problem;
    const slice s = slice_at(task, at);
    const answer result = of_slice(p, source, &s);
    double value = result.value;
    if (p->mode == TW_MEAN && p->dtype == TW_INT8)
        value = s.count ? nearbyint(value / (double)s.count) : 0;
    else if (p->mode == TW_MEAN)
        value = s.count ? value / (double)s.count : NAN;
    else if (p->mode == TW_NORM2)
        value = sqrt(value);
    else if (p->mode == TW_AMAX && p->dtype == TW_INT8)
        value = fmin(value, INT8_MAX);
    results[0] = value;
    results[1] = (double)result.index;
}
