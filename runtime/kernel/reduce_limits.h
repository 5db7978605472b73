/* Bounds that the reduction kernels keep, and that their checker counts on. */
#ifndef TW_KERNEL_REDUCE_LIMITS_H
#define TW_KERNEL_REDUCE_LIMITS_H

enum {
    TW_LONGEST_CHAIN = 4096, /* Vectors that one thread folds in fp32, which bounds the error. */
    TW_WALK_AXES = 4         /* Merged axes of each kind: all that a packed tensor can have. */
};

#endif
