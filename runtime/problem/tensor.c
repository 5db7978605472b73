/* Shapes, strides and sizes of tensors, without overflow. */
#include "problem/error.h"
#include "problem/operators.h"

#include <string.h>

int64_t tw_tensor_elements(const tw_tensor *tensor)
{
    int64_t elements = 1;
    for (int axis = 0; axis < tensor->rank; ++axis)
        elements *= tensor->shape[axis];
    return elements;
}

static tw_status measure_bytes(tw_tensor *tensor)
{
    double span = 1;
    for (int axis = 0; axis < tensor->rank; ++axis)
        if (tensor->shape[axis] > 0)
            span += (double)(tensor->shape[axis] - 1) * (double)tensor->strides[axis];
    if (span > TW_MOST_ELEMENTS)
        return tw_reject("strides", "the view spans %.3g elements; the limit is 2^52", span);
    tensor->bytes = tw_tensor_elements(tensor) ? (int64_t)span * tw_dtype_size(tensor->dtype) : 0;
    return TW_OK;
}

tw_status tw_image_tensor(const tw_problem *problem, int dtype, const int64_t *size,
                          tw_tensor *tensor)
{
    const int axes = tw_layout_axes(problem->layout);
    *tensor = (tw_tensor){.dtype = dtype, .rank = 2 + axes};
    tensor->shape[0] = problem->batch;
    tensor->shape[1] = problem->channels;
    memcpy(tensor->shape + 2, size, (size_t)axes * sizeof *size);

    double elements = 1;
    for (int axis = 0; axis < tensor->rank; ++axis)
        elements *= tensor->shape[axis] ? (double)tensor->shape[axis] : 1;
    if (elements > TW_MOST_ELEMENTS)
        return tw_reject("size", "a tensor would have %.3g elements; the limit is 2^52", elements);

    const bool channels_last = tw_is_channels_last(problem->layout);
    int64_t step = channels_last ? problem->channels : 1;
    for (int axis = tensor->rank - 1; axis >= 2; --axis) {
        tensor->strides[axis] = step;
        step *= tensor->shape[axis];
    }
    tensor->strides[1] = channels_last ? 1 : step;
    tensor->strides[0] = channels_last ? step : step * problem->channels;
    return measure_bytes(tensor);
}

tw_status tw_apply_view(tw_problem *problem, tw_tensor *tensor)
{
    bool differs = false;
    if (problem->is_view && tw_tensor_elements(tensor) > 0)
        for (int axis = 0; axis < tensor->rank; ++axis) {
            /* An axis of one element is never stepped along, so any stride will do. */
            if (tensor->shape[axis] == 1)
                continue;
            differs |= tensor->strides[axis] != problem->strides[axis];
            tensor->strides[axis] = problem->strides[axis];
        }
    problem->is_view = differs;
    memset(problem->strides, 0, sizeof problem->strides);
    if (differs)
        memcpy(problem->strides, tensor->strides, sizeof problem->strides);
    return measure_bytes(tensor);
}
