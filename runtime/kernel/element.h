/* Single elements, of a type that may be known only at run time, and integer arithmetic. */
#ifndef TW_KERNEL_ELEMENT_H
#define TW_KERNEL_ELEMENT_H

#include "kernel/dialect.h"

TW_DEVICE float tw_element_load(int dtype, const void *base, int64_t offset)
{
    switch (dtype) {
    case TW_FP32:
        return ((const tw_fp32 *)base)[offset];
    case TW_FP16:
        return tw_raw_from_fp16(((const tw_fp16 *)base)[offset]);
    case TW_BF16:
        return tw_float_from_bits((uint32_t)((const tw_bf16 *)base)[offset] << 16);
    default:
        return (float)((const tw_int8 *)base)[offset];
    }
}

/* Rounds to the nearest even. For int8 the value must be in range. */
TW_DEVICE void tw_element_store(int dtype, void *base, int64_t offset, float value)
{
    switch (dtype) {
    case TW_FP32:
        ((tw_fp32 *)base)[offset] = value;
        break;
    case TW_FP16:
        ((tw_fp16 *)base)[offset] = (tw_fp16)tw_raw_fp16x2(value, 0);
        break;
    case TW_BF16:
        ((tw_bf16 *)base)[offset] = (tw_bf16)tw_raw_bf16x2(value, 0);
        break;
    default:
        ((tw_uint8 *)base)[offset] = (tw_uint8)tw_bits_of(value + TW_INTEGER_ROUNDER);
    }
}

/* An index of all one bits, which stands for none, is -1 in every type. */
TW_DEVICE int64_t tw_index_load(int dtype, const void *base, int64_t offset)
{
    if (dtype == TW_UINT8) {
        const tw_uint8 index = ((const tw_uint8 *)base)[offset];
        return index == UINT8_MAX ? -1 : index;
    }
    return dtype == TW_INT32 ? ((const tw_int32 *)base)[offset] : ((const tw_int64 *)base)[offset];
}

TW_DEVICE void tw_index_store(int dtype, void *base, int64_t offset, int64_t index)
{
    if (dtype == TW_UINT8)
        ((tw_uint8 *)base)[offset] = (tw_uint8)index;
    else if (dtype == TW_INT32)
        ((tw_int32 *)base)[offset] = (tw_int32)index;
    else
        ((tw_int64 *)base)[offset] = index;
}

TW_SHARED_CODE bool tw_is_index_type(int dtype)
{
    return dtype > TW_INT8;
}

/* What no value beats in a search for the largest, or the smallest. */
TW_SHARED_CODE float tw_worst_value(int dtype, bool largest)
{
    if (dtype == TW_INT8)
        return largest ? -128.0F : 127.0F;
    return largest ? -TW_INFINITY : TW_INFINITY;
}

TW_SHARED_CODE int tw_min(int a, int b)
{
    return a < b ? a : b;
}

TW_SHARED_CODE int tw_max(int a, int b)
{
    return a > b ? a : b;
}

/* For a >= 0 and b > 0. */
TW_SHARED_CODE int tw_ceil_div(int a, int b)
{
    return (int)(((uint32_t)a + (uint32_t)b - 1U) / (uint32_t)b);
}

/* Division of numbers under 2^31 by a multiplication and a shift (Granlund and Montgomery). A GPU
 * has no integer divider, and spends some twenty instructions on a division by a variable. */
typedef struct tw_divisor {
    uint32_t value, magic, shift;
} tw_divisor;

TW_SHARED_CODE tw_divisor tw_divisor_of(int64_t value)
{
    uint32_t shift = 0;
    while (INT64_C(1) << shift < value)
        ++shift;
    const uint64_t excess = (UINT64_C(1) << shift) - (uint64_t)value;
    const tw_divisor divisor = {
        (uint32_t)value, (uint32_t)(((excess << 32) + (uint64_t)value - 1) / (uint64_t)value),
        shift};
    return divisor;
}

/* Takes the lowest digit, in base `radix`, off *number. */
TW_DEVICE int tw_take_digit(uint32_t *number, tw_divisor radix)
{
    const uint32_t whole = *number;
    *number = ((uint32_t)((uint64_t)whole * radix.magic >> 32) + whole) >> radix.shift;
    return (int)(whole - *number * radix.value);
}

#endif
