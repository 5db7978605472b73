/* What the checker gives the steps of an epilogue, and how far it then trusts a product. */
#include "problem/epilogue.h"
#include "../operator.h"
#include "device/device.h"

#include <math.h>

enum {
    MULTIPLYING = TW_STEPS_WITH_TENSOR & ~TW_ADDING_STEPS,
    BOUNDED = 1 << TW_STEP_SIGMOID | 1 << TW_STEP_TANH | 1 << TW_STEP_HARDSIGMOID,
    SMOOTH = TW_LONG_STEPS | BOUNDED | 1 << TW_STEP_HARDSWISH /* Inexact even on integers. */
};

/* Random int8 sum to thousands. The first factor brings them to where the later steps show. */
static float largest_fraction(const tw_task *task, int input)
{
    int first = TW_OPERANDS;
    while (first < input && !TW_STEP_IS(tw_step_of_input(task, first), MULTIPLYING))
        ++first;
    const int step = tw_step_of_input(task, input);
    if (task->problem.dtype != TW_INT8 || first != input || !TW_STEP_IS(step, MULTIPLYING) ||
        step == TW_STEP_MUL || step == TW_STEP_LEAKY_RELU)
        return 1;
    return ldexpf(1, -7 - ilogb((double)task->facts[TW_FACT_K] + 1) / 2);
}

/* Every output sums over the channels, so one channel of NaN, or one such weight, would leave
 * nothing else to compare. */
void tw_fit_product_filling(const tw_task *task, int input, tw_filling *filling)
{
    const int image = task->problem.op == TW_CONV_BWD_WEIGHT;
    filling->is_sparse = true;
    filling->largest = largest_fraction(task, input);
    if (input != image && filling->pattern == TW_SPECIAL)
        filling->pattern = TW_INTEGERS;
}

static double largest_element(const tw_task *task, int input, tw_pattern pattern)
{
    const int dtype = task->inputs[input].dtype;
    if (dtype == TW_INT32)
        return 1000;
    if (dtype == TW_INT8 && (pattern == TW_RANDOM || (pattern == TW_SPECIAL && input == 0)))
        return 128;
    return pattern == TW_RANDOM ? largest_fraction(task, input) : 3;
}

/* gfx11's matrix instructions miss even a sum of small integers by a few low bits, which may tip a
 * tie. A term that is dropped is off by 1 or more. */
static bool misses_integers(int dtype)
{
    tw_chip chip;
    return dtype != TW_FP32 && dtype != TW_INT8 &&
           (tw_sweep_simulates_gfx11() ||
            (tw_device_chip(&chip) == TW_OK && strncmp(chip.name, "gfx11", strlen("gfx11")) == 0));
}

/* NVIDIA's instructions for fp8 cut each term off 13 bits below the largest, and kernels give them
 * up to 128 at a time. Sums of small integers are still exact. */
static bool cuts_terms_short(int dtype)
{
    tw_chip chip;
    return TW_IS_FP8(dtype) && tw_device_chip(&chip) == TW_OK &&
           strncmp(chip.name, "sm_", strlen("sm_")) == 0;
}

/* Of a value on its way through the steps. */
typedef struct bound {
    double size, error;
    bool is_exact;
} bound;

static bound bound_of_sums(const tw_task *task, tw_pattern pattern)
{
    const int64_t terms = tw_operator_of(task)->terms(task);
    const double count = (double)terms;
    const double unit = largest_element(task, 0, pattern) * largest_element(task, 1, pattern);
    /* Terms of mixed signs grow as the root of their number, but a view may repeat one. */
    const double size = unit * (task->facts[TW_FACT_DENSE] ? fmin(count, 8 * sqrt(count)) : count);
    if (task->problem.dtype == TW_INT8)
        return (bound){size, size < 0x1p24 ? 0 : size * 0x1p-24, pattern != TW_RANDOM};
    if (pattern != TW_RANDOM && size < 0x1p24) /* fp32 holds every integer up to there. */
        return misses_integers(task->problem.dtype) ? (bound){size, 0x1p-8, false}
                                                    : (bound){size, 0, true};
    /* A product of two fractions is 1/18 on average, but a few of them may all be near 1. */
    const double magnitude = pattern == TW_RANDOM ? 4 + count / 8 : size;
    /* 128 fractions sum to about 4, and what is cut off has mixed signs too. */
    const double cut = cuts_terms_short(task->problem.dtype) ? 4 * 0x1p-13 * size : 0;
    return (bound){size, cut + tw_sum_tolerance(TW_FP32, terms, magnitude).absolute, false};
}

static bound after_step(bound before, int step, double operand)
{
    const double gain = step == TW_STEP_LEAKY_RELU      ? fmax(operand, 1)
                        : TW_STEP_IS(step, MULTIPLYING) ? operand
                                                        : 1;
    bound after = {before.size * gain + (TW_STEP_IS(step, TW_ADDING_STEPS) ? operand : 0),
                   before.error * gain, before.is_exact};
    if (TW_STEP_IS(step, SMOOTH))
        after.error = after.error * 1.5 + 0x1p-20; /* None is steeper than hardswish. */
    if (TW_STEP_IS(step, BOUNDED) || step == TW_STEP_RELU6)
        after.size = fmin(fmax(after.size, 1), step == TW_STEP_RELU6 ? 6 : 1);
    after.is_exact &= !TW_STEP_IS(step, SMOOTH) && after.size < 0x1p24;
    return after;
}

tw_tolerance tw_product_tolerance(const tw_task *task, tw_pattern pattern)
{
    const int dtype = task->outputs[0].dtype;
    bound value = bound_of_sums(task, pattern);
    double rounding = 0; /* Of the last step, relative to its result. */
    int input = TW_OPERANDS;
    for (int64_t left = task->facts[TW_FACT_EPILOGUE]; left; left >>= 8) {
        const int step = TW_FIRST_STEP(left);
        const bool has_tensor = TW_STEP_IS(step, TW_STEPS_WITH_TENSOR);
        value.error += rounding * value.size;
        value = after_step(value, step, has_tensor ? largest_element(task, input++, pattern) : 0);
        rounding = TW_STEP_IS(step, SMOOTH) ? 0x1p-20 : has_tensor && !value.is_exact ? 0x1p-23 : 0;
    }
    if (dtype == TW_INT32 || (value.is_exact && value.error == 0))
        return (tw_tolerance){0, 0};
    tw_tolerance last_place = {0, 1};
    if (TW_IS_FP8(dtype))
        last_place = (tw_tolerance){ldexpf(1, -(int)tw_fp8_form_of(dtype).digits),
                                    tw_fp8_step(tw_fp8_form_of(dtype))};
    else if (dtype != TW_INT8)
        last_place = tw_sum_tolerance(dtype, 1, 0);
    return (tw_tolerance){last_place.relative + (float)rounding,
                          last_place.absolute + (float)value.error};
}
