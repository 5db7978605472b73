/* fp16 on the host, for compilers that have no such type. */
#ifndef EXAMPLES_HALF_H
#define EXAMPLES_HALF_H

#include <stdint.h>
#include <string.h>

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_MINUS_INFINITY = 0xfc00 };

/* Rounds towards zero. The value is zero, or normal in fp16. */
static inline uint16_t half_of(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const uint32_t magnitude = value == 0 ? 0 : ((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10);
    return (uint16_t)((bits >> 16 & HALF_SIGN) | magnitude);
}

static inline float float_of(uint16_t half)
{
    const uint32_t exponent = (half & HALF_INFINITY) == HALF_INFINITY ? 0x7f800000 : 0;
    const uint32_t bits = (half & 0x8000U) << 16 | (half & 0x7fffU) << 13 | exponent;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value * 0x1p112F; /* The exponents' biases differ by 112. */
}

#endif
