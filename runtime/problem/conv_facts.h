/* The facts that the products, the convolutions and GEMM, add to those of task.h.
 *
 * Each group of a convolution is a product of an M x K matrix of windows and a K x N matrix of
 * weights. A GEMM has the facts of a convolution over one row of M pixels with a window of 1, and a
 * group of K channels and N filters for each batch. For both, VECTOR_RUN is the largest power of
 * two that divides a group's channels and every other stride of the input, or 0 unless channels lie
 * side by side.
 *
 * The weights' gradient has the facts of its convolution, but with M and K swapped. The data's
 * gradient and the transposed convolution have those of their phases (phases.h). */
#ifndef TW_PROBLEM_CONV_FACTS_H
#define TW_PROBLEM_CONV_FACTS_H

#include "tilewright.h"

/* clang-format off */
#define TW_CONV_FACTS(X) \
    X(FILTERS) X(GROUPS) X(OUTPUT_DTYPE) \
    X(EPILOGUE)       /* A byte for each step, from the lowest on. */ \
    X(STEP_TYPES)     /* Likewise, four bits for the type of each step's tensor. */ \
    X(INTEGER_PLACES) /* Of the places before and after the steps, so many first have int32. */ \
    X(WEIGHT_LAYOUT) X(OUTPUT_LAYOUT) /* 0 for a GEMM. */ \
    X(GROUP_CHANNELS) \
    X(M)            /* Output pixels of the whole batch. */ \
    X(N)            /* Filters of a group. */ \
    X(K)            /* Taps times the channels of a group. */ \
    X(PLANE)        /* Output pixels of one image. */ \
    X(POINTWISE)    /* 1 if the window is 1, with a stride of 1 and no padding. */ \
    X(PIXEL_RUN)    /* Like VECTOR_RUN, for the pixels of a pointwise problem's input. */ \
    X(CHANNEL_RUN)  /* Like VECTOR_RUN, for the channels of all groups together. */ \
    X(WEIGHT_RUN)   /* Like VECTOR_RUN, for the second operand. */ \
    X(PHASES)       /* That have taps. */ \
    X(PHASE_REACH)  /* Bounds the padding and the window that all phases have between them. */ \
    X(FILTER_RUN)   /* Like VECTOR_RUN, for the filters in a transposed convolution's weights. */ \
    X(WEIGHT_TAPS)  /* Its taps, of all phases. */ \
    X(LINE_WEIGHTS) /* Its filters of a group, times its window's width. */ \
    X(LINE_OVERLAP) /* The earlier inputs along W whose windows reach into an input's own. It is \
                       vast with both a stride and a dilation. */ \
    X(TENSOR_REACH) /* Bounds every offset and coordinate, padding included. */
/* clang-format on */

enum { TW_OPERANDS = 2 }; /* The inputs that come before the tensors of the steps. */

#define TW_FIRST_STEP(steps) ((int)((steps) & 0xff))
#define TW_STEP_IS(step, set) (((set) >> (step) & 1) != 0)

enum {
    TW_STEPS_BY_ELEMENT = 1 << TW_STEP_ADD | 1 << TW_STEP_MUL,
    TW_STEPS_BY_FILTER = 1 << TW_STEP_BIAS | 1 << TW_STEP_SCALE,
    TW_STEPS_WITH_TENSOR = TW_STEPS_BY_ELEMENT | TW_STEPS_BY_FILTER | 1 << TW_STEP_ROW_SCALE |
        1 << TW_STEP_ALPHA | 1 << TW_STEP_LEAKY_RELU,
    TW_ADDING_STEPS = 1 << TW_STEP_BIAS | 1 << TW_STEP_ADD,
    TW_INTEGER_STEPS = TW_ADDING_STEPS | 1 << TW_STEP_RELU,
    /* These take dozens of instructions. */
    TW_LONG_STEPS = 1 << TW_STEP_GELU | 1 << TW_STEP_SILU | 1 << TW_STEP_GELU_TANH |
        1 << TW_STEP_SIGMOID | 1 << TW_STEP_TANH
};

#endif
