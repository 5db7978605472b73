/* Activations, on the parts of vector.h. They are built from arithmetic alone: AMD has no erff
 * without its device library, and the CPU's would not be vectorised. */
#ifndef TW_TILE_ACTIVATION_H
#define TW_TILE_ACTIVATION_H

#include "problem/conv_facts.h"
#include "tile/vector.h"

/* e^-x for x >= 0, to within two units in the last place; 0 where that is not a normal number. */
TW_DEVICE tw_real tw_decay(tw_real x)
{
#ifdef TW_EXPONENTIAL
    /* One instruction. Its error grows with x, but far more slowly than the result shrinks. */
    return TW_EXPONENTIAL(-x);
#else
    const tw_mask is_normal = x < 87.0F;
    const tw_real power = -tw_pick(is_normal, x, tw_splat(0));
    const tw_real rounded = power * 1.44269504F + TW_INTEGER_ROUNDER;
    const tw_real twos = rounded - TW_INTEGER_ROUNDER;
    /* ln 2 in two pieces, the first of which multiplies exactly. */
    const tw_real r = power - twos * 0.693359375F + twos * 2.12194440e-4F;
    tw_real series = r * (1.0F / 5040) + 1.0F / 720;
    series = ((series * r + 1.0F / 120) * r + 1.0F / 24) * r + 1.0F / 6;
    series = ((series * r + 0.5F) * r + 1.0F) * r + 1.0F;

    tw_int exponent;
    tw_real scale;
    TW_COPY(&exponent, &rounded, sizeof exponent);
    exponent = (exponent - (int32_t)tw_bits_of(TW_INTEGER_ROUNDER) + 127) << 23;
    TW_COPY(&scale, &exponent, sizeof scale);
    return tw_pick(is_normal, series * scale, tw_splat(0));
#endif
}

/* The normal distribution's mass beyond x >= 0, to within 1e-7. The polynomial is a minimax fit of
 * its logarithm, weighted by the mass, and rises for ever. */
TW_DEVICE tw_real tw_normal_tail(tw_real x)
{
    tw_real series = (x * 1.19859061e-6F - 1.86514221e-5F) * x + 9.08402948e-5F;
    series = ((series * x + 1.79388512e-4F) * x - 4.99461542e-3F) * x + 3.64464551e-2F;
    return tw_decay(((series * x + 0.31828303F) * x + 0.797886689F) * x + 0.693147181F);
}

TW_DEVICE tw_real tw_clamped(tw_real x, float least, float most)
{
    return tw_pick(x < least, tw_splat(least), tw_pick(x > most, tw_splat(most), x));
}

/* `factor` times the sigmoid of x. */
TW_DEVICE tw_real tw_gated(tw_real factor, tw_real x)
{
#ifdef TW_EXPONENTIAL
    /* It may overflow, since the reciprocal of infinity is 0. */
    return factor * TW_RECIPROCAL(TW_EXPONENTIAL(-x) + 1.0F);
#else
    const tw_mask is_negative = x < 0.0F;
    const tw_real decay = tw_decay(tw_pick(is_negative, -x, x));
    return factor * tw_pick(is_negative, decay, tw_splat(1)) * TW_RECIPROCAL(decay + 1.0F);
#endif
}

TW_DEVICE tw_real tw_tanh(tw_real x)
{
    /* Near zero the difference would cancel, so the series stands in. */
    const tw_real square = x * x, decay = tw_decay(tw_magnitude(x) * 2.0F);
    const tw_real series = ((square * (-17.0F / 315) + 2.0F / 15) * square - 1.0F / 3) * square;
    const tw_real size = (1.0F - decay) * TW_RECIPROCAL(decay + 1.0F);
    return tw_pick(square > 0.04F, tw_pick(x < 0.0F, -size, size), x * series + x);
}

/* Whether a step is `wanted`, given a set that holds it. In a loop over steps, only the set is a
 * constant, and it lets a compiler drop the other steps' code before it unrolls. */
#define TW_STEP_AMONG(step, wanted, set) (((set) & (wanted)) != 0 && TW_STEP_IS(step, wanted))

/* For the steps that have no tensor. NaN stays NaN. As in PyTorch, those that multiply x by a gate
 * turn -infinity into NaN too. */
TW_DEVICE tw_real tw_activate(int step, int set, tw_real x)
{
#define TW_IS(name) TW_STEP_AMONG(step, 1 << TW_STEP_##name, set)
    const tw_mask is_negative = x < 0.0F;
    if (TW_IS(RELU))
        return tw_positive_part(x);
    if (TW_IS(RELU6))
        return tw_clamped(x, 0, 6);
    if (TW_IS(GELU)) {
        const tw_real tail = tw_normal_tail(tw_magnitude(x));
        return x * tw_pick(is_negative, tail, 1.0F - tail);
    }
    if (TW_IS(GELU_TANH))
        return tw_gated(x, (x * x * 0.0713548163F + 1.59576912F) * x);
    if (TW_IS(SILU))
        return tw_gated(x, x);
    if (TW_IS(SIGMOID))
        return tw_gated(tw_pick(x != x, x, tw_splat(1)), x);
    if (TW_IS(TANH))
        return tw_tanh(x);
    if (TW_IS(HARDSWISH))
        return x * (tw_clamped(x + 3.0F, 0, 6) * (1.0F / 6));
    return TW_IS(HARDSIGMOID) ? tw_clamped(x + 3.0F, 0, 6) * (1.0F / 6) : x;
#undef TW_IS
}

#endif
