/* Integer arithmetic for sizes and positions. */
#ifndef TW_TILE_INTEGER_H
#define TW_TILE_INTEGER_H

#include "tile/dialect.h"

TW_HOST_DEVICE int tw_min(int a, int b)
{
    return a < b ? a : b;
}

TW_HOST_DEVICE int tw_max(int a, int b)
{
    return a > b ? a : b;
}

/* For a >= 0 and b > 0. */
TW_HOST_DEVICE int tw_ceil_div(int a, int b)
{
    return (int)(((uint32_t)a + (uint32_t)b - 1U) / (uint32_t)b);
}

static inline int64_t tw_long_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

TW_HOST_DEVICE int64_t tw_long_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Division of numbers under 2^31 by a multiplication and a shift (Granlund and Montgomery). A GPU
 * has no integer divider, and spends some twenty instructions on a division by a variable. */
typedef struct tw_divisor {
    uint32_t value, magic, shift;
} tw_divisor;

TW_HOST_DEVICE tw_divisor tw_divisor_of(int64_t value)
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
TW_HOST_DEVICE int tw_divmod(uint32_t *number, tw_divisor radix)
{
    const uint32_t whole = *number;
    *number = ((uint32_t)((uint64_t)whole * radix.magic >> 32) + whole) >> radix.shift;
    return (int)(whole - *number * radix.value);
}

#endif
