/* What becomes of a finished sum before it is rounded: a list of steps.
 *
 * Sums travel as the parts of vector.h. Those of integers are the bits of an int32, which wraps. */
#ifndef TW_TILE_EPILOGUE_H
#define TW_TILE_EPILOGUE_H

#include "problem/task.h"
#include "tile/activation.h"

#define TW_STEP(number, step) ((uint64_t)(step) << 8 * (number))

/* problem/conv_facts.h describes `types`, `steps` and `integer_places`. */
typedef struct tw_epilogue {
    int count;
    uint32_t types;
    uint64_t steps;
    const void *tensors[TW_MAX_STEPS];
    int dtype; /* Of the results. */
    int integer_places;
} tw_epilogue;

static inline tw_epilogue tw_epilogue_of(const tw_task *task, const tw_buffers *buffers)
{
    tw_epilogue epilogue = TW_ZEROED;
    epilogue.types = (uint32_t)task->facts[TW_FACT_STEP_TYPES];
    epilogue.steps = (uint64_t)task->facts[TW_FACT_EPILOGUE];
    epilogue.dtype = task->outputs[0].dtype;
    epilogue.integer_places = (int)task->facts[TW_FACT_INTEGER_PLACES];
    int input = TW_OPERANDS;
    for (uint64_t left = epilogue.steps; left; left >>= 8, ++epilogue.count)
        if (TW_STEP_IS(TW_FIRST_STEP(left), TW_STEPS_WITH_TENSOR))
            epilogue.tensors[epilogue.count] = tw_input(buffers, input++);
    return epilogue;
}

/* Leaves sums as they are, whether of fp32 or of int32. */
TW_DEVICE tw_epilogue tw_no_epilogue(void)
{
    tw_epilogue none = TW_ZEROED;
    none.dtype = TW_FP32;
    return none;
}

/* All but its first step. An index instead would keep a kernel's arguments in memory. */
TW_DEVICE tw_epilogue tw_later_steps(tw_epilogue e)
{
    const tw_epilogue later = {e.count - 1,
                               e.types >> 4,
                               e.steps >> 8,
                               {e.tensors[1], e.tensors[2], e.tensors[3], e.tensors[4],
                                e.tensors[5], e.tensors[6], e.tensors[7], NULL},
                               e.dtype,
                               e.integer_places - 1};
    return later;
}

/* A bit for each of its steps. Not a loop, which would hide a constant. */
TW_DEVICE int tw_step_set(const tw_epilogue *epilogue)
{
#define TW_BIT(number) (1 << TW_FIRST_STEP(epilogue->steps >> 8 * (number)))
    return TW_BIT(0) | TW_BIT(1) | TW_BIT(2) | TW_BIT(3) | TW_BIT(4) | TW_BIT(5) | TW_BIT(6) |
           TW_BIT(7);
#undef TW_BIT
}

/* Whether it takes dozens of instructions for each result. */
TW_DEVICE bool tw_epilogue_is_long(const tw_epilogue *epilogue)
{
    return epilogue->count > 3 || (tw_step_set(epilogue) & TW_LONG_STEPS) != 0;
}

/* An int32 is moved as the fp32 with the same bits. */
TW_DEVICE tw_format tw_result_format(int dtype, int lanes)
{
    return TW_FORMAT(dtype == TW_INT32 ? TW_FP32 : dtype, lanes);
}

/* For operands of `dtype` that were summed in fp32. */
TW_DEVICE tw_real tw_as_sum(int dtype, tw_real sum)
{
    return TW_KIND_OF(dtype) == TW_FLOATING ? sum : tw_integer_of(sum);
}

TW_DEVICE tw_real tw_add_sums(int dtype, tw_real a, tw_real b)
{
    return TW_KIND_OF(dtype) == TW_FLOATING ? a + b : tw_integer_add(a, b);
}

/* Neighbouring results: the first `count` of `lanes`, `pitch` apart from `offset` on. */
typedef struct tw_run {
    int lanes, count, pitch;
    int64_t offset, filter, row; /* The first one's. The filter counts over all groups. */
    bool is_along_filters;
} tw_run;

TW_DEVICE int tw_run_parts(tw_run run)
{
    return tw_ceil_div(run.lanes, TW_PART_LANES);
}

/* What the first step reads for a run. `set` holds that step. */
TW_DEVICE tw_wide tw_step_operands(const tw_epilogue *epilogue, int set, tw_run run)
{
    const int step = TW_FIRST_STEP(epilogue->steps), pitch = run.is_along_filters;
    const void *tensor = epilogue->tensors[0];
    if (TW_STEP_AMONG(step, TW_STEPS_BY_ELEMENT, set)) {
        const tw_format whole = tw_result_format(epilogue->dtype, run.lanes);
        return tw_wide_load(whole, tw_address(whole, tensor, run.offset), run.pitch, run.count);
    }
    const tw_format format = tw_result_format((int)(epilogue->types & 0xfU), run.lanes);
    tw_wide operands = TW_ZEROED;
    TW_EACH (p, tw_run_parts(run)) {
        const int64_t filter = run.filter + p * TW_PART_LANES * pitch;
        if (TW_STEP_AMONG(step, TW_STEPS_BY_FILTER, set))
            operands.part[p] =
                tw_part_load(format, tw_address(format, tensor, filter), pitch, run.count);
        else if (TW_STEP_AMONG(step, TW_STEPS_WITH_TENSOR, set))
            operands.part[p] =
                tw_splat(((const float *)tensor)[step == TW_STEP_ROW_SCALE ? run.row : 0]);
    }
    return operands;
}

/* The first step, on a part of a run. */
TW_DEVICE tw_real tw_apply_step(const tw_epilogue *epilogue, int set, tw_real sum, tw_real operand)
{
    const int step = TW_FIRST_STEP(epilogue->steps);
    const bool is_int32 = (epilogue->types & 0xfU) == TW_INT32;
    if (epilogue->integer_places > 1)
        return step == TW_STEP_RELU
                   ? tw_integer_relu(sum)
                   : tw_integer_add(sum, is_int32 ? operand : tw_integer_of(operand));
    const tw_real x = epilogue->integer_places == 1 ? tw_real_of(sum) : sum;
    if (TW_STEP_AMONG(step, TW_ADDING_STEPS, set))
        return x + (is_int32 ? tw_real_of(operand) : operand);
    if (TW_STEP_AMONG(step, 1 << TW_STEP_LEAKY_RELU, set))
        return tw_pick(x < 0.0F, x * operand, x);
    return TW_STEP_AMONG(step, TW_STEPS_WITH_TENSOR, set) ? x * operand : tw_activate(step, set, x);
}

/* After the last step: ready to be rounded to the results' type. In int8, a NaN is 0. */
TW_DEVICE tw_real tw_as_result(const tw_epilogue *left, tw_real sum)
{
    const tw_real x = left->integer_places == 1 && left->dtype != TW_INT32 ? tw_real_of(sum) : sum;
    return left->dtype == TW_INT8 ? tw_pick(x != x, tw_splat(0), tw_clamped(x, INT8_MIN, INT8_MAX))
                                  : x;
}

/* The number of the first step that reads a tensor by the element, or else the count. */
TW_HOST_DEVICE int tw_first_by_element(const tw_epilogue *epilogue)
{
#define TW_AT(number) \
    TW_STEP_IS(TW_FIRST_STEP(epilogue->steps >> 8 * (number)), TW_STEPS_BY_ELEMENT) ? (number):
    return TW_AT(0) TW_AT(1) TW_AT(2) TW_AT(3) TW_AT(4) TW_AT(5) TW_AT(6) TW_AT(7) epilogue->count;
#undef TW_AT
}

/* Every kernel finishes its sums here, from step `first` on. They must exist. If it has fetched
 * what the first step by the element reads, that is in `elements`, and else this is NULL. */
TW_DEVICE void tw_apply_from(const tw_epilogue *epilogue, int first, tw_run run,
                             const tw_vec *elements, tw_real *sums)
{
    const int set = tw_step_set(epilogue);
    tw_epilogue left = *epilogue;
    TW_EACH (s, epilogue->count) {
        tw_wide operands = TW_ZEROED;
        if (elements && s == tw_first_by_element(epilogue))
            operands = tw_widen(tw_result_format(epilogue->dtype, run.lanes), *elements);
        else
            operands = tw_step_operands(&left, set, run);
        TW_EACH (p, tw_run_parts(run))
            sums[p] = s < first ? sums[p] : tw_apply_step(&left, set, sums[p], operands.part[p]);
        left = tw_later_steps(left);
    }
    TW_EACH (p, tw_run_parts(run))
        sums[p] = tw_as_result(&left, sums[p]);
}

TW_DEVICE void tw_apply(const tw_epilogue *epilogue, tw_run run, tw_real *sums)
{
    tw_apply_from(epilogue, 0, run, NULL, sums);
}

/* The tensor of the first step by the element; NULL if there is none. */
TW_HOST_DEVICE const void *tw_element_tensor(const tw_epilogue *epilogue)
{
    const void *const *tensors = epilogue->tensors;
#define TW_AT(number) tw_first_by_element(epilogue) == (number) ? tensors[number]:
    return TW_AT(0) TW_AT(1) TW_AT(2) TW_AT(3) TW_AT(4) TW_AT(5) TW_AT(6) TW_AT(7) NULL;
#undef TW_AT
}

#if TW_GPU
/* Step `number` alone, on one sum of floating operands. It is for a thread with so many sums that
 * nvcc would give up unrolling a loop over steps for each, and keep the sums in memory. */
TW_DEVICE float tw_apply_only(const tw_epilogue *epilogue, int number, tw_run run,
                              const tw_vec *element, float sum)
{
    tw_epilogue own = TW_ZEROED;
    own.types = epilogue->types >> 4 * number, own.steps = epilogue->steps >> 8 * number;
    own.tensors[0] = epilogue->tensors[number], own.dtype = epilogue->dtype;
    const int set = 1 << TW_FIRST_STEP(own.steps);
    const tw_wide operand = element && number == tw_first_by_element(epilogue)
                                ? tw_widen(tw_result_format(own.dtype, 1), *element)
                                : tw_step_operands(&own, set, run);
    return tw_apply_step(&own, set, sum, operand.part[0]);
}

/* A load cannot pass a store that may be to the same tensor. So a kernel with few threads fetches
 * for many runs, well before it stores the first. */
TW_DEVICE tw_vec tw_fetch_elements(const tw_epilogue *epilogue, tw_run run)
{
    const tw_format format = tw_result_format(epilogue->dtype, run.lanes);
    tw_vec elements = TW_ZEROED;
    if (tw_first_by_element(epilogue) < epilogue->count)
        elements = tw_vec_load(format, tw_address(format, tw_element_tensor(epilogue), run.offset));
    return elements;
}

/* For where registers are too few for that. */
TW_DEVICE void tw_prefetch_elements(const tw_epilogue *epilogue, tw_run run)
{
    const tw_format format = tw_result_format(epilogue->dtype, 1);
    if (tw_first_by_element(epilogue) < epilogue->count)
        TW_PREFETCH_TO_L2(tw_address(format, tw_element_tensor(epilogue), run.offset));
}
#endif

#endif
