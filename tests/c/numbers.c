/* Lets the tests call the inline arithmetic of the kernels' headers. */
#include "kernel/element.h"

float test_from_fp16(uint32_t half)
{
    return tw_soft_from_fp16(half);
}

uint32_t test_to_fp16(float value)
{
    return tw_soft_fp16(value);
}

uint32_t test_to_bf16(float value)
{
    return tw_soft_bf16(value);
}

uint32_t test_quotient(uint32_t number, uint32_t divisor)
{
    tw_take_digit(&number, tw_divisor_of(divisor));
    return number;
}
