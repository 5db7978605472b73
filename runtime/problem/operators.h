/* What each operator's file provides to task.c, and the helpers that those files share. */
#ifndef TW_PROBLEM_OPERATORS_H
#define TW_PROBLEM_OPERATORS_H

#include "problem/task.h"

/* Validates task->problem, fills in its defaults, and sets the tensors, operations and facts. */
tw_status tw_resolve_pool(tw_task *task);
tw_status tw_resolve_pool_bwd(tw_task *task);
tw_status tw_resolve_reduce(tw_task *task);
tw_status tw_resolve_conv(tw_task *task);
tw_status tw_resolve_gemm(tw_task *task);

/* A tensor of logical shape [batch, channels, size...], packed in the problem's layout. */
tw_status tw_image_tensor(const tw_problem *problem, int dtype, const int64_t *size,
                          tw_tensor *tensor);

/* Fills in the defaults of a pooling window, and gives the output's length on each axis. */
tw_status tw_resolve_windows(tw_task *task, int64_t *output);
/* The facts of D, H and W, and the taps. */
void tw_set_axis_facts(tw_task *task, const int64_t *output);

/* Gives a packed tensor the problem's strides if it is a view. A view that differs from the packed
 * tensor in no way that matters stops being one. */
tw_status tw_apply_view(tw_problem *problem, tw_tensor *tensor);

/* For a fact that is worked out in floating point because it might not fit. */
static inline int64_t tw_saturated(double value)
{
    return value < 0x1p62 ? (int64_t)value : INT64_C(1) << 62;
}

#endif
