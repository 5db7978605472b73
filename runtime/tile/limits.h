/* Sizes and bounds that kernels, their rules and the checker agree on. Python reads these lines. */
#ifndef TW_TILE_LIMITS_H
#define TW_TILE_LIMITS_H

enum {
    TW_LONGEST_TILE = 32,    /* Along any axis. TW_FACT_IMAGE_REACH allows for it. */
    TW_LONGEST_UNROLL = 128, /* Turns of a loop that GCC is asked to unroll. */
    TW_LONGEST_CHAIN = 4096, /* Vectors that a thread of a reduction folds in fp32. */
    TW_LONGEST_SUM = 1024,   /* Taps that pooling adds up before it carries. See tw_tally. */
    TW_WALK_AXES = 4,        /* Merged axes of each kind: all that a packed tensor can have. */
    TW_MOST_ROWS = 5,        /* That `lines` folds in one pass. */
    TW_MASKED_TAPS = 31,     /* Along all axes of a window whose padding is kept as bits. */

    /* Up to here, fp32 sums int8 exactly, and the quotients round as the true ones do. */
    TW_LONGEST_INT8_SUM = 32768,
    /* Products of int8 that fp32 sums exactly: 2^24 / 128^2. */
    TW_EXACT_INT8_TERMS = 1024,

    TW_CHUNK_BYTES = 16,   /* What one load moves. */
    TW_ATOM_SIDE = 16,     /* Rows, and columns, of the sums of one matrix instruction. */
    TW_STRIP_PADDING = 8,  /* Words after each row of sums in tw_drain, on any chip at most. */
    TW_SEGMENT_BYTES = 20, /* Of a tw_segment, which `blocked` keeps on its stack. */
    TW_MOST_PATCH_BLOCKS = 2097152, /* HIP takes under 2^32 threads. */

    TW_SLAB = 64,       /* The rows of the result of Hopper's wgmma. */
    TW_ROW_BYTES = 128, /* Along the sum in one of its stages: a row of the swizzle. */
};

#endif
