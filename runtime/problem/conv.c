/* Convolution and GEMM problems: defaults, validity, tensors and facts. */
#include "problem/error.h"
#include "problem/keys.h"
#include "problem/operators.h"

#include <inttypes.h>

static int sum_dtype(const tw_problem *p)
{
    return p->dtype == TW_INT8 ? TW_INT32 : p->dtype;
}

/* A packed tensor of logical shape [outer, inner, size...]. */
static tw_status packed_tensor(int dtype, int layout, int64_t outer, int64_t inner,
                               const int64_t *size, tw_tensor *tensor)
{
    const tw_problem shape = {.layout = layout, .batch = outer, .channels = inner};
    return tw_image_tensor(&shape, dtype, size, tensor);
}

static tw_status matrix(int dtype, bool is_row_major, int64_t rows, int64_t columns,
                        tw_tensor *tensor)
{
    if ((double)rows * (double)columns > TW_MOST_ELEMENTS)
        return tw_reject("m", "a matrix of %" PRId64 " by %" PRId64 " has over 2^52 elements", rows,
                         columns);
    *tensor = (tw_tensor){.dtype = dtype,
                          .rank = 2,
                          .shape = {rows, columns},
                          .strides = {is_row_major ? columns : 1, is_row_major ? 1 : rows},
                          .bytes = rows * columns * tw_dtype_size(dtype)};
    return TW_OK;
}

static tw_status resolve_epilogue(tw_task *task, int64_t filters)
{
    tw_problem *p = &task->problem;
    if (p->dtype == TW_INT8 && p->activation != TW_NO_ACTIVATION && p->activation != TW_RELU)
        return tw_reject("activation", "int8 gives int32, whose only activation is relu, not %s",
                         tw_word_for(p->op, "activation", p->activation));
    if (p->bias == TW_ON)
        task->inputs[task->input_count++] =
            (tw_tensor){.dtype = sum_dtype(p),
                        .rank = 1,
                        .shape = {filters},
                        .strides = {1},
                        .bytes = filters * tw_dtype_size(sum_dtype(p))};
    else
        p->bias = TW_DEFAULT;
    task->facts[TW_FACT_BIAS] = p->bias == TW_ON;
    task->facts[TW_FACT_ACTIVATION] = p->activation;
    return TW_OK;
}

/* The largest power of two that divides `length` and the strides of every axis outside `first` to
 * `last`. It is 0 unless those axes form one run of neighbouring elements. */
static int64_t run_along(const tw_tensor *tensor, int first, int last, int64_t length)
{
    int64_t bits = length, packed_step = 1;
    for (int axis = tensor->rank - 1; axis >= 0; --axis) {
        if (tensor->shape[axis] <= 1)
            continue;
        if (axis < first || axis > last)
            bits |= tensor->strides[axis];
        else if (tensor->strides[axis] == packed_step)
            packed_step *= tensor->shape[axis];
        else
            return 0;
    }
    return bits & -bits;
}

static int64_t tensor_reach(const tw_task *task)
{
    const tw_tensor *input = &task->inputs[0];
    const int64_t input_span = input->bytes / tw_dtype_size(input->dtype);
    double reach = (double)input_span;
    for (int axis = 0; axis < task->axes; ++axis) {
        const tw_problem *p = &task->problem;
        const int64_t beyond = p->pad_left[axis] + p->pad_right[axis] + p->stride[axis];
        const int64_t step = input->strides[2 + axis];
        reach += (double)(beyond + p->dilation[axis]) * (double)(step > 1 ? step : 1);
    }
    /* A broadcast view has more elements than it spans. */
    const tw_tensor *const tensors[] = {input, &task->inputs[1], &task->outputs[0]};
    for (int i = 0; i < 3; ++i)
        if ((double)tw_tensor_elements(tensors[i]) > reach)
            reach = (double)tw_tensor_elements(tensors[i]);
    return tw_saturated(reach);
}

/* The facts of the axes must be set. */
static void set_product_facts(tw_task *task, int64_t batch, int64_t channels, int64_t filters,
                              int64_t groups)
{
    int64_t *facts = task->facts;
    facts[TW_FACT_LAYOUT] = task->problem.layout;
    facts[TW_FACT_BATCH] = batch;
    facts[TW_FACT_CHANNELS] = channels;
    facts[TW_FACT_FILTERS] = filters;
    facts[TW_FACT_GROUPS] = groups;
    facts[TW_FACT_GROUP_CHANNELS] = channels / groups;
    facts[TW_FACT_PLANE] = facts[TW_FACT_POINTWISE] = 1;
    for (const int64_t *along = facts; along < facts + TW_MAX_AXES; ++along) {
        facts[TW_FACT_PLANE] *= along[TW_FACT_OUTPUT_D];
        facts[TW_FACT_POINTWISE] &= along[TW_FACT_WINDOW_D] == 1 && along[TW_FACT_STRIDE_D] == 1 &&
                                    !along[TW_FACT_PAD_LEFT_D] && !along[TW_FACT_PAD_RIGHT_D];
    }
    facts[TW_FACT_M] = batch * facts[TW_FACT_PLANE];
    facts[TW_FACT_N] = filters / groups;
    facts[TW_FACT_K] = facts[TW_FACT_TAPS] * facts[TW_FACT_GROUP_CHANNELS];
    facts[TW_FACT_VECTOR_RUN] = run_along(&task->inputs[0], 1, 1, channels / groups);
    facts[TW_FACT_CHANNEL_RUN] = run_along(&task->inputs[0], 1, 1, channels);
    facts[TW_FACT_TENSOR_REACH] = tensor_reach(task);
    task->operations = 2 * (double)tw_tensor_elements(task->outputs) * (double)facts[TW_FACT_K];
}

static tw_status check_groups(const tw_problem *p, const char *name, int64_t total)
{
    if (total % p->groups == 0)
        return TW_OK;
    return tw_reject("groups", "%" PRId64 " groups do not divide %" PRId64 " %s", p->groups, total,
                     name);
}

static tw_status check_rank(const tw_problem *p, const char *key, int layout)
{
    if (!layout || tw_layout_axes(layout) == tw_layout_axes(p->layout))
        return TW_OK;
    return tw_reject(key, "%s %s has another number of axes than layout %s", key,
                     tw_word_for(TW_CONV, key, layout), tw_word_for(TW_CONV, key, p->layout));
}

/* A layout that is the input's, or comes to the same, goes back to the default, so that problems
 * which mean the same are stored as one. */
static void settle_layouts(tw_task *task)
{
    tw_problem *p = &task->problem;
    if (p->weight_layout == p->layout || p->channels == p->groups || task->facts[TW_FACT_TAPS] == 1)
        p->weight_layout = 0;
    if (p->output_layout == p->layout)
        p->output_layout = 0;
    task->facts[TW_FACT_WEIGHT_LAYOUT] = p->weight_layout ? p->weight_layout : p->layout;
    task->facts[TW_FACT_OUTPUT_LAYOUT] = p->output_layout ? p->output_layout : p->layout;
}

tw_status tw_resolve_conv(tw_task *task)
{
    tw_problem *p = &task->problem;
    int64_t *facts = task->facts, output[TW_MAX_AXES] = {0};
    task->axes = tw_layout_axes(p->layout);
    p->groups = p->groups ? p->groups : 1;
    for (int axis = 0; axis < task->axes; ++axis)
        p->stride[axis] = p->stride[axis] ? p->stride[axis] : 1;
    TW_TRY(check_groups(p, "channels", p->channels));
    TW_TRY(check_groups(p, "filters", p->filters));
    TW_TRY(check_rank(p, "weight_layout", p->weight_layout));
    TW_TRY(check_rank(p, "output_layout", p->output_layout));
    TW_TRY(tw_resolve_windows(task, output));
    tw_set_axis_facts(task, output);
    settle_layouts(task);

    TW_TRY(tw_image_tensor(p, p->dtype, p->size, &task->inputs[task->input_count++]));
    TW_TRY(tw_apply_view(p, &task->inputs[0]));
    TW_TRY(packed_tensor(p->dtype, (int)facts[TW_FACT_WEIGHT_LAYOUT], p->filters,
                         p->channels / p->groups, p->window, &task->inputs[task->input_count++]));
    TW_TRY(packed_tensor(sum_dtype(p), (int)facts[TW_FACT_OUTPUT_LAYOUT], p->batch, p->filters,
                         output, &task->outputs[task->output_count++]));
    TW_TRY(resolve_epilogue(task, p->filters));
    set_product_facts(task, p->batch, p->channels, p->filters, p->groups);
    if (facts[TW_FACT_POINTWISE])
        facts[TW_FACT_PIXEL_RUN] = run_along(task->inputs, 2, 1 + task->axes, facts[TW_FACT_PLANE]);
    return TW_OK;
}

tw_status tw_resolve_gemm(tw_task *task)
{
    tw_problem *p = &task->problem;
    const bool a_by_rows = p->layout == TW_RR || p->layout == TW_RC;
    const bool b_by_rows = p->layout == TW_RR || p->layout == TW_CR;
    TW_TRY(matrix(p->dtype, a_by_rows, p->m, p->k, &task->inputs[task->input_count++]));
    TW_TRY(tw_apply_view(p, &task->inputs[0]));
    TW_TRY(matrix(p->dtype, b_by_rows, p->k, p->n, &task->inputs[task->input_count++]));
    TW_TRY(matrix(sum_dtype(p), true, p->m, p->n, &task->outputs[task->output_count++]));
    TW_TRY(resolve_epilogue(task, p->n));

    tw_set_axis_facts(task, NULL);
    task->facts[TW_FACT_SIZE_W] = task->facts[TW_FACT_OUTPUT_W] = p->m;
    set_product_facts(task, 1, p->k, p->n, 1);
    task->facts[TW_FACT_PIXEL_RUN] = run_along(task->inputs, 0, 0, p->m);
    return TW_OK;
}
