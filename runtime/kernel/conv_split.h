/* Split-K on GPUs. Each split leaves its sums in the workspace as [split][pixel][filter], and a
 * second kernel adds them up in that order, so that every run gives the same bits. */
#ifndef TW_KERNEL_CONV_SPLIT_H
#define TW_KERNEL_CONV_SPLIT_H

#include "kernel/conv.h"

enum { TW_SPLIT_BLOCK = 128 };

static inline size_t tw_split_workspace_bytes(const tw_task *task, int splits)
{
    return (size_t)task->facts[TW_FACT_OUTPUT_ITEMS] * (size_t)splits * sizeof(uint32_t);
}

/* Where a split keeps one sum. `filter` counts over all groups. */
TW_DEVICE uint32_t *tw_split_sum(tw_conv_args args, int split, int pixel, int filter)
{
    return (uint32_t *)args.workspace + ((int64_t)split * args.m + pixel) * args.filters + filter;
}

/* A thread finishes `run` neighbouring filters: 1, or if the output is channels last, 2 or 4. */
static inline tw_grid tw_split_grid(const tw_task *task, int run)
{
    const int threads = (int)task->facts[TW_FACT_OUTPUT_ITEMS] / run;
    return tw_grid_of(tw_ceil_div(threads, TW_SPLIT_BLOCK), TW_SPLIT_BLOCK, 0);
}

TW_DEVICE void tw_split_finish(tw_conv_args args, int splits, int run, tw_thread self)
{
    const uint32_t item = (self.block * TW_SPLIT_BLOCK + self.id) * (uint32_t)run;
    const int pixel = (int)(item / (uint32_t)args.filters);
    const int filter = (int)(item % (uint32_t)args.filters);
    if (pixel >= args.m)
        return;

    uint32_t sums[TW_VEC_WORDS] = {0};
    TW_UNROLL
    for (int split = 0; split < splits; ++split) {
        uint32_t part[TW_VEC_WORDS] = {0};
        tw_raw_load(part, tw_split_sum(args, split, pixel, filter), 4 * run);
        TW_UNROLL
        for (int i = 0; i < run; ++i)
            sums[i] = tw_add_sums(args.epilogue.dtype, sums[i], part[i]);
    }
    TW_UNROLL
    for (int i = 0; i < run; ++i)
        sums[i] = tw_finish_sum(args.epilogue, sums[i], filter + i);
    tw_store_results(args.epilogue.dtype, args.output, tw_conv_output_offset(args, pixel, filter),
                     sums, run);
}

#endif
