#include "operator.h"

#include <math.h>

const tw_operator *tw_operator_of(const tw_task *task)
{
    static const tw_operator *const operators[] = {
        [TW_POOL] = &tw_pool_operator,     [TW_POOL_BWD] = &tw_pool_bwd_operator,
        [TW_REDUCE] = &tw_reduce_operator, [TW_CONV] = &tw_conv_operator,
        [TW_GEMM] = &tw_gemm_operator,
    };
    return operators[task->problem.op];
}

int tw_neighbours_of(const tw_task *task, tw_task *neighbours)
{
    tw_problem problems[TW_MAX_NEIGHBOURS];
    for (tw_problem *p = problems; p < problems + TW_MAX_NEIGHBOURS; ++p) {
        *p = task->problem;
        p->is_view = false;
        memset(p->strides, 0, sizeof p->strides);
    }
    const int count = tw_operator_of(task)->neighbours(task, problems);
    int valid = 0;
    for (int i = 0; i < count; ++i)
        valid += tw_task_from_problem(&problems[i], &neighbours[valid]) == TW_OK;
    return valid;
}

tw_tolerance tw_sum_tolerance(int dtype, int64_t terms, double magnitude)
{
    if (dtype == TW_INT8)
        return (tw_tolerance){0, 0};
    /* One unit in the last place; fp32 gets two, for the scaling. */
    const float relative = dtype == TW_FP32 ? 0x1p-22F : dtype == TW_FP16 ? 0x1p-10F : 0x1p-7F;
    const double subnormal_step = dtype == TW_FP16 ? 0x1p-24 : 0;
    /* Rounding errors of mixed signs grow as the root of their number (Higham and Mary). */
    const double summing = 2 * sqrt((double)terms) * 0x1p-24 * magnitude;
    return (tw_tolerance){relative, (float)(summing + subnormal_step)};
}
