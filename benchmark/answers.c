#include "answers.h"

#include "device/launch.h"
#include "operator.h"
#include "reference/reference.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* In terms summed or compared. Beyond the first, the generic kernel computes the answers and the
 * reference spends the second on confirming them. */
static const double whole_reference_work = 0x1p21, sample_work = 0x1p19;
static const double longest_sample_work = 0x1p22; /* For corners and borders, if sums are long. */
static const double work_per_element = 8;         /* Finding its terms. */

tw_comparison tw_comparison_of(const tw_task *task, int output, tw_pattern pattern,
                               const void *actual, const void *expected)
{
    const tw_tensor *tensor = &task->outputs[output];
    return (tw_comparison){.actual = actual,
                           .expected = expected,
                           .count = tw_tensor_span(tensor),
                           .dtype = tensor->dtype,
                           .tolerance = tw_operator_of(task)->tolerance(task, pattern)};
}

tw_status tw_find_difference(const tw_tensor *tensor, tw_comparison comparison, uint64_t *scratch,
                             tw_text *difference)
{
    int64_t first = 0;
    TW_TRY(tw_device_set(scratch, 0xff, sizeof *scratch));
    TW_TRY(tw_device_launched(tw_sweep_compare(comparison, scratch, tw_device_stream())));
    TW_TRY(tw_device_download(&first, scratch, sizeof first));
    if (first < 0)
        return TW_OK;

    int64_t offset = first, at[TW_MAX_RANK];
    double actual = 0, expected = 0;
    if (comparison.offsets)
        TW_TRY(tw_device_download(&offset, comparison.offsets + first, sizeof offset));
    TW_TRY(tw_download_number(comparison.actual, tensor->dtype, offset, &actual));
    TW_TRY(tw_download_number(comparison.expected, tensor->dtype, first, &expected));
    if (!tw_locate(tensor, offset, at)) {
        tw_append(difference, "it wrote outside the output's view, at element %" PRId64, offset);
        return TW_OK;
    }
    tw_append(difference, "%s[", TW_KIND_OF(tensor->dtype) == TW_INDEXING ? "index" : "output");
    tw_append_list(difference, at, tensor->rank, ", ");
    tw_append(difference, "] is %.10g, but should be %.10g", actual, expected);
    return TW_OK;
}

static double poison_of(int dtype)
{
    const tw_fp32 bits = tw_float_from_bits(TW_POISON * 0x1010101U);
    const tw_fp16 half = TW_POISON * 0x101U;
    if (TW_KIND_OF(dtype) == TW_INDEXING)
        return -1;
    return tw_element_load(dtype, dtype == TW_FP32 ? (const void *)&bits : &half, 0);
}

/* Uploads the reference's results, for the elements at `offsets` or else the first `count`. */
static tw_status upload_reference(const tw_task *task, tw_pattern pattern, const int64_t *offsets,
                                  int64_t count, void *const *outputs)
{
    const tw_inputs inputs = tw_inputs_of(task, pattern);
    double *results = calloc((size_t)(count * task->output_count + 1), sizeof *results);
    if (!results)
        return tw_fail(TW_OUT_OF_MEMORY, "no memory for the reference's results");
    for (int k = 0; k < task->output_count && !task->facts[TW_FACT_DENSE_OUTPUT]; ++k)
        for (int64_t i = 0; i < count; ++i)
            results[k * count + i] = poison_of(task->outputs[k].dtype);
    tw_reference_run(task, (tw_source){tw_read_input, &inputs}, offsets, count, results);
    tw_status status = TW_OK;
    for (int k = 0; k < task->output_count && status == TW_OK; ++k)
        status = tw_upload_numbers(outputs[k], task->outputs[k].dtype, results + k * count, count);
    free(results);
    return status;
}

/* The corners come first. After them, every other coordinate is within two of a border. */
static int64_t sampled_offset(const tw_tensor *tensor, int64_t number)
{
    int64_t offset = 0;
    for (int axis = 0; axis < tensor->rank; ++axis) {
        const int64_t length = tensor->shape[axis];
        const uint32_t bits = tw_hash((uint32_t)axis, number);
        const bool is_corner = number < INT64_C(1) << tensor->rank;
        const uint64_t anywhere = (uint64_t)tw_scramble(bits) << 32 | bits;
        const int64_t depth = is_corner ? 0 : bits & 4U ? (int64_t)(anywhere >> 3) : bits & 1U;
        const bool from_end = is_corner ? number >> axis & 1 : bits & 2U;
        offset += (from_end ? length - 1 - depth % length : depth % length) * tensor->strides[axis];
    }
    return offset;
}

static tw_status confirm_sample(tw_arena *temporary, const tw_task *task, tw_pattern pattern,
                                const tw_buffers *answers, int64_t *offsets, int64_t count)
{
    void *device_offsets = NULL, *scratch = NULL, *samples[TW_MAX_TENSORS] = {0};
    for (int64_t i = 0; i < count; ++i)
        offsets[i] = sampled_offset(&task->outputs[0], i);
    TW_TRY(tw_arena_alloc(temporary, sizeof(uint64_t), &scratch));
    TW_TRY(tw_arena_alloc(temporary, count * (int64_t)sizeof *offsets, &device_offsets));
    TW_TRY(tw_device_upload(device_offsets, offsets, (size_t)count * sizeof *offsets));
    for (int k = 0; k < task->output_count; ++k)
        TW_TRY(tw_arena_alloc(temporary, count * (int64_t)sizeof(int64_t), &samples[k]));
    TW_TRY(upload_reference(task, pattern, offsets, count, samples));

    for (int k = 0; k < task->output_count; ++k) {
        char bytes[TW_MESSAGE_BYTES];
        tw_text difference = tw_text_over(bytes, sizeof bytes);
        tw_comparison sample = tw_comparison_of(task, k, pattern, answers->outputs[k], samples[k]);
        sample.offsets = device_offsets;
        sample.count = count;
        TW_TRY(tw_find_difference(&task->outputs[k], sample, scratch, &difference));
        if (difference.length)
            return tw_fail(TW_DEVICE_ERROR,
                           "nothing can be checked on this device, because the generic kernel "
                           "disagrees with the reference: %s",
                           bytes);
    }
    return TW_OK;
}

tw_status tw_make_answers(tw_arena *arena, const tw_task *task, tw_pattern pattern,
                          tw_buffers *answers)
{
    TW_TRY(tw_make_inputs(arena, task, pattern, answers));
    TW_TRY(tw_make_outputs(arena, task, answers));
    const int64_t elements = tw_tensor_elements(&task->outputs[0]);
    const double terms = (double)tw_operator_of(task)->terms(task) + work_per_element;
    const double borders = fmin(2 << task->outputs[0].rank, fmax(4, longest_sample_work / terms));
    const int64_t samples = (int64_t)(sample_work / terms + borders);
    if ((double)elements * terms <= whole_reference_work || elements <= samples)
        return upload_reference(task, pattern, NULL, tw_tensor_span(task->outputs),
                                answers->outputs);

    for (int k = 0; k < task->output_count && !task->facts[TW_FACT_DENSE_OUTPUT]; ++k)
        TW_TRY(tw_device_set(answers->outputs[k], TW_POISON, (size_t)task->outputs[k].bytes));
    const tw_kernel *generic = tw_generic_kernel(task->problem.op);
    answers->workspace_bytes = tw_kernel_workspace_bytes(generic, task);
    TW_TRY(tw_arena_alloc(arena, (int64_t)answers->workspace_bytes, &answers->workspace));
    TW_TRY(tw_enqueue(generic, task, answers));
    int64_t *offsets = malloc((size_t)samples * sizeof *offsets);
    if (!offsets)
        return tw_fail(TW_OUT_OF_MEMORY, "no memory for the reference's sample");
    tw_arena temporary = {0};
    const tw_status status = confirm_sample(&temporary, task, pattern, answers, offsets, samples);
    tw_arena_release(&temporary);
    free(offsets);
    return status;
}
