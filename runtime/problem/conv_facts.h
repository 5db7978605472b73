/* The facts that convolution and GEMM add to those of task.h.
 *
 * Each group of a convolution is a product of an M x K matrix of windows and a K x N matrix of
 * weights. A GEMM has the facts of a convolution over one row of M pixels with K channels, N
 * filters and a window of 1. For both, VECTOR_RUN is the largest power of two that divides a
 * group's channels and every other stride of the input, or 0 unless channels lie side by side. */
#ifndef TW_PROBLEM_CONV_FACTS_H
#define TW_PROBLEM_CONV_FACTS_H

/* clang-format off */
#define TW_CONV_FACTS(X) \
    X(FILTERS) X(GROUPS) X(BIAS) X(ACTIVATION) \
    X(WEIGHT_LAYOUT) X(OUTPUT_LAYOUT) /* 0 for a GEMM. */ \
    X(GROUP_CHANNELS) \
    X(M)            /* Output pixels of the whole batch. */ \
    X(N)            /* Filters of a group. */ \
    X(K)            /* Taps times the channels of a group. */ \
    X(PLANE)        /* Output pixels of one image. */ \
    X(POINTWISE)    /* 1 if the window is 1, with a stride of 1 and no padding. */ \
    X(PIXEL_RUN)    /* Like VECTOR_RUN, for the pixels of a pointwise problem's input. */ \
    X(CHANNEL_RUN)  /* Like VECTOR_RUN, for the channels of all groups together. */ \
    X(COPY_EXCESS)  /* Elements by which channels-last copies of the operands would outgrow \
                       the input and the output together, or 0. */ \
    X(TENSOR_REACH) /* Bounds every offset and coordinate, padding included. */
/* clang-format on */

#endif
