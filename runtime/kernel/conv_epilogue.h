/* What becomes of a finished sum: bias, activation, and rounding to the output's type.
 *
 * A sum travels as a word: the bits of an fp32 or, for int8, an int32, which wraps. */
#ifndef TW_KERNEL_CONV_EPILOGUE_H
#define TW_KERNEL_CONV_EPILOGUE_H

#include "kernel/activation.h"
#include "problem/task.h"

typedef struct tw_epilogue {
    const void *bias;
    int dtype; /* Of the problem. */
    int activation;
    bool has_bias;
} tw_epilogue;

static inline tw_epilogue tw_epilogue_of(const tw_task *task, const tw_buffers *buffers)
{
    const tw_epilogue epilogue = {buffers->inputs[2], task->problem.dtype, task->problem.activation,
                                  task->facts[TW_FACT_BIAS] != 0};
    return epilogue;
}

/* Of the output and the bias. */
TW_SHARED_CODE int tw_result_bytes(int dtype)
{
    return dtype == TW_FP16 || dtype == TW_BF16 ? 2 : 4;
}

TW_DEVICE uint32_t tw_add_sums(int dtype, uint32_t a, uint32_t b)
{
    return dtype == TW_INT8 ? a + b : tw_bits_of(tw_float_from_bits(a) + tw_float_from_bits(b));
}

/* For the floating-point types. `filter` counts over all groups, and must exist. */
TW_DEVICE float tw_finish_float(tw_epilogue epilogue, float sum, int64_t filter)
{
    if (epilogue.has_bias)
        sum += tw_element_load(epilogue.dtype, epilogue.bias, filter);
    return tw_activate_one(epilogue.activation, sum);
}

TW_DEVICE uint32_t tw_finish_sum(tw_epilogue epilogue, uint32_t sum, int64_t filter)
{
    if (epilogue.dtype != TW_INT8)
        return tw_bits_of(tw_finish_float(epilogue, tw_float_from_bits(sum), filter));
    if (epilogue.has_bias)
        sum += ((const uint32_t *)epilogue.bias)[filter];
    return epilogue.activation == TW_RELU && sum >> 31 ? 0 : sum;
}

TW_DEVICE void tw_store_result(int dtype, void *output, int64_t offset, uint32_t result)
{
    if (dtype == TW_INT8)
        ((uint32_t *)output)[offset] = result;
    else
        tw_element_store(dtype, output, offset, tw_float_from_bits(result));
}

#if TW_COOPERATIVE
/* Stores 1, 2 or 4 neighbouring results, or 8 of 16 bits, at an offset that `count` divides. */
TW_DEVICE void tw_store_results(int dtype, void *output, int64_t offset, const uint32_t *results,
                                int count)
{
    const int bytes = tw_result_bytes(dtype);
    uint32_t words[TW_VEC_WORDS] = {0};
    TW_UNROLL
    for (int w = 0; w < TW_VEC_WORDS; ++w) {
        if (4 * w >= count * bytes)
            continue;
        if (bytes == 4) {
            words[w] = results[w];
            continue;
        }
        const float low = tw_float_from_bits(results[2 * w]);
        const float high = count > 1 ? tw_float_from_bits(results[2 * w + 1]) : 0;
        words[w] = dtype == TW_FP16 ? tw_raw_fp16x2(low, high) : tw_raw_bf16x2(low, high);
    }
    tw_raw_store((char *)output + offset * bytes, words, count * bytes);
}
#endif

#endif
