/* Convolution, its gradients and the transposed one: defaults, validity, tensors and facts. */
#include "problem/epilogue.h"
#include "problem/keys.h"
#include "problem/operators.h"
#include "problem/phases.h"

#include <inttypes.h>

/* A packed tensor of logical shape [outer, inner, size...]. A layout of 0 is the problem's. */
static tw_status packed_tensor(const tw_problem *p, int dtype, int layout, int64_t outer,
                               int64_t inner, const int64_t *size, tw_tensor *tensor)
{
    const tw_problem shape = {
        .layout = layout ? layout : p->layout, .batch = outer, .channels = inner};
    return tw_image_tensor(&shape, dtype, size, tensor);
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static int64_t tensor_reach(const tw_task *task, const tw_tensor *input)
{
    double reach = (double)tw_tensor_span(input);
    for (int axis = 0; axis < task->axes; ++axis) {
        const tw_problem *p = &task->problem;
        const int64_t beyond = p->pad_left[axis] + p->pad_right[axis] + p->stride[axis];
        reach += (double)(beyond + p->dilation[axis]) * larger((double)input->strides[2 + axis], 1);
    }
    /* A broadcast view has more elements than it spans. */
    const tw_tensor *const tensors[] = {&task->inputs[0], &task->inputs[1], &task->outputs[0]};
    for (int i = 0; i < 3; ++i)
        reach = larger(reach, larger((double)tw_tensor_elements(tensors[i]),
                                     (double)tw_tensor_span(tensors[i])));
    return tw_saturated(reach);
}

void tw_set_product_facts(tw_task *task, const tw_tensor *input, int64_t batch, int64_t channels,
                          int64_t filters, int64_t groups)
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
    facts[TW_FACT_TENSOR_REACH] = tensor_reach(task, input);
    task->operations = 2 * (double)facts[TW_FACT_M] * (double)filters * (double)facts[TW_FACT_K];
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

static tw_status resolve_transposed_windows(const tw_task *task, int64_t *output)
{
    const tw_problem *p = &task->problem;
    for (int axis = 0; axis < task->axes; ++axis) {
        const char letter = "DHW"[TW_MAX_AXES - task->axes + axis];
        const int64_t extra = p->output_pad[axis], pads = p->pad_left[axis] + p->pad_right[axis];
        const double length = (double)(p->size[axis] - 1) * (double)p->stride[axis] +
                              (double)(p->window[axis] - 1) * (double)p->dilation[axis] + 1;
        if (extra >= p->stride[axis] && extra >= p->dilation[axis])
            return tw_reject("output_pad",
                             "output_pad is %" PRId64 " on axis %c, but must be under the stride "
                             "or the dilation",
                             extra, letter);
        if (length > TW_MOST_ELEMENTS)
            return tw_reject("size", "the output would be %.3g long; the limit is 2^52", length);
        output[axis] = (int64_t)length + extra - pads;
        if (output[axis] < 1)
            return tw_reject("pad",
                             "the padding takes %" PRId64 " off axis %c, but the output is "
                             "only %" PRId64 " long",
                             pads, letter, (int64_t)length + extra);
    }
    return TW_OK;
}

/* A layout that is the input's, or comes to the same, goes back to the default, so that problems
 * which mean the same are stored as one. */
static void settle_layouts(tw_task *task)
{
    tw_problem *p = &task->problem;
    const int64_t inner = p->op == TW_CONV_TRANSPOSE ? p->filters : p->channels;
    if (p->weight_layout == p->layout || inner == p->groups || task->facts[TW_FACT_TAPS] == 1)
        p->weight_layout = 0;
    if (p->output_layout == p->layout)
        p->output_layout = 0;
    task->facts[TW_FACT_WEIGHT_LAYOUT] = p->weight_layout ? p->weight_layout : p->layout;
    task->facts[TW_FACT_OUTPUT_LAYOUT] = p->output_layout ? p->output_layout : p->layout;
}

static int dtype_of(const tw_task *task, const tw_tensor *tensor)
{
    return tensor == task->outputs ? (int)task->facts[TW_FACT_OUTPUT_DTYPE] : task->problem.dtype;
}

/* The keys describe x, w and y. The operators differ in which of them is the output. */
static tw_status resolve_tensors(tw_task *task, tw_tensor *x, tw_tensor *w, tw_tensor *y)
{
    tw_problem *p = &task->problem;
    const bool is_transpose = p->op == TW_CONV_TRANSPOSE;
    int64_t output[TW_MAX_AXES] = {0};
    task->axes = tw_layout_axes(p->layout);
    p->groups = p->groups ? p->groups : 1;
    for (int axis = 0; axis < task->axes; ++axis) {
        p->stride[axis] = p->stride[axis] ? p->stride[axis] : 1;
        p->dilation[axis] = p->dilation[axis] ? p->dilation[axis] : 1;
    }
    if (p->op != TW_CONV && p->dtype == TW_INT8)
        return tw_reject("dtype", "%s is for fp32, fp16 and bf16, not int8",
                         tw_word_for(0, "op", p->op));
    TW_TRY(check_groups(p, "channels", p->channels));
    TW_TRY(check_groups(p, "filters", p->filters));
    TW_TRY(check_rank(p, "weight_layout", p->weight_layout));
    TW_TRY(check_rank(p, "output_layout", p->output_layout));
    TW_TRY(is_transpose ? resolve_transposed_windows(task, output)
                        : tw_resolve_windows(task, output));
    tw_set_axis_facts(task, output);
    settle_layouts(task);
    TW_TRY(tw_resolve_steps(task));

    const int64_t outer = is_transpose ? p->channels : p->filters;
    const int64_t inner = (is_transpose ? p->filters : p->channels) / p->groups;
    TW_TRY(tw_image_tensor(p, dtype_of(task, x), p->size, x));
    TW_TRY(packed_tensor(p, dtype_of(task, w), p->weight_layout, outer, inner, p->window, w));
    TW_TRY(packed_tensor(p, dtype_of(task, y), p->output_layout, p->batch, p->filters, output, y));
    task->input_count = TW_OPERANDS, task->output_count = 1;
    TW_TRY(tw_apply_view(task, 0));
    TW_TRY(tw_apply_output_view(task));
    tw_add_step_tensors(task, 1);
    return TW_OK;
}

static void set_conv_facts(tw_task *task, const tw_tensor *x)
{
    const tw_problem *p = &task->problem;
    int64_t *facts = task->facts;
    tw_set_product_facts(task, x, p->batch, p->channels, p->filters, p->groups);
    facts[TW_FACT_VECTOR_RUN] = tw_run_along(x, 1, 1, p->channels / p->groups);
    facts[TW_FACT_CHANNEL_RUN] = tw_run_along(x, 1, 1, p->channels);
    if (facts[TW_FACT_POINTWISE])
        facts[TW_FACT_PIXEL_RUN] = tw_run_along(x, 2, 1 + task->axes, facts[TW_FACT_PLANE]);
}

tw_status tw_resolve_conv(tw_task *task)
{
    int64_t *facts = task->facts;
    TW_TRY(resolve_tensors(task, &task->inputs[0], &task->inputs[1], &task->outputs[0]));
    set_conv_facts(task, &task->inputs[0]);
    facts[TW_FACT_WEIGHT_RUN] = facts[TW_FACT_K] & -facts[TW_FACT_K];
    const bool is_last = tw_is_channels_last((int)facts[TW_FACT_OUTPUT_LAYOUT]);
    tw_set_output_run(task, is_last ? 1 : 2, is_last ? 1 : 1 + task->axes);
    return TW_OK;
}

tw_status tw_resolve_conv_bwd_weight(tw_task *task)
{
    int64_t *facts = task->facts;
    const tw_tensor *dy = &task->inputs[0];
    /* It is given the gradient of the sums, so what became of those makes no difference. */
    task->problem.bias = task->problem.activation = 0;
    TW_TRY(resolve_tensors(task, &task->inputs[1], &task->outputs[0], &task->inputs[0]));
    set_conv_facts(task, &task->inputs[1]);
    const int64_t pixels = facts[TW_FACT_M];
    facts[TW_FACT_M] = facts[TW_FACT_K], facts[TW_FACT_K] = pixels;
    facts[TW_FACT_WEIGHT_RUN] = tw_is_channels_last((int)facts[TW_FACT_OUTPUT_LAYOUT])
                                    ? tw_run_along(dy, 1, 1, facts[TW_FACT_N])
                                    : tw_run_along(dy, 2, 1 + task->axes, facts[TW_FACT_PLANE]);
    tw_set_output_run(task, 1, 1);
    return TW_OK;
}

static void set_transposed_facts(tw_task *task, const tw_tensor *x)
{
    set_conv_facts(task, x);
    task->operations = 2 * (double)tw_tensor_elements(&task->inputs[0]) *
                       (double)task->inputs[1].shape[1] * (double)task->facts[TW_FACT_TAPS];
    tw_set_phase_facts(task);
}

tw_status tw_resolve_conv_bwd_data(tw_task *task)
{
    TW_TRY(resolve_tensors(task, &task->outputs[0], &task->inputs[1], &task->inputs[0]));
    set_transposed_facts(task, &task->outputs[0]);
    return TW_OK;
}

tw_status tw_resolve_conv_transpose(tw_task *task)
{
    TW_TRY(resolve_tensors(task, &task->inputs[0], &task->inputs[1], &task->outputs[0]));
    set_transposed_facts(task, &task->inputs[0]);
    return TW_OK;
}
