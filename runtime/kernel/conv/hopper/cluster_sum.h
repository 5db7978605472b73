/* Split-K without a second kernel. The splits of a tile are the blocks of a cluster, with one job
 * each. A block lays its sums out where its stages were. Then it finishes a share of the tile, from
 * the shared memory of all, and in their order. */
#ifndef TW_KERNEL_CONV_HOPPER_CLUSTER_SUM_H
#define TW_KERNEL_CONV_HOPPER_CLUSTER_SUM_H

#include "kernel/conv/hopper/store.h"

/* The sums lie in lines that run as the output does. */
TW_DEVICE int tw_sum_line(tw_pipeline p)
{
    return p.channels_last ? p.tile_n : p.tile_m;
}

/* The padding spreads a warp's sums over the banks. */
TW_DEVICE float *tw_sum_place(tw_pipeline p, tw_pipeline_memory at, int line, int along)
{
    const int pitch = tw_sum_line(p) + (tw_stages_transposed(p) ? 4 : 8);
    return tw_shared_sums(at.pixels) + line * pitch + along;
}

TW_DEVICE void tw_lay_out_sums(tw_pipeline p, tw_pipeline_memory at, int first_slab, int slabs,
                               const float *sums, int columns)
{
    tw_named_barrier(0, TW_WARPGROUP * p.consumers); /* No consumer still reads a stage. */
    TW_EACH (pair, slabs * columns / 4) {
        const int i = 2 * pair % (columns / 2), slab = first_slab + pair / (columns / 4);
        const int row = slab * TW_SLAB + tw_wgmma_row(i), column = tw_wgmma_column(i);
        const float *two = sums + 2 * pair;
        const uint32_t words[4] = {tw_bits_of(two[0]), tw_bits_of(two[1])};
        if (!tw_stages_transposed(p))
            tw_raw_store(tw_sum_place(p, at, row, column), words, 8);
        TW_EACH (k, tw_stages_transposed(p) ? 2 : 0)
            *tw_sum_place(p, at, column + k, row) = two[k];
    }
    tw_cluster_barrier(); /* The sums of every block are whole. */
}

TW_DEVICE int tw_cluster_threads(tw_pipeline p)
{
    return p.cluster_splits * p.consumers * TW_WARPGROUP;
}

typedef struct tw_shared_run {
    const float *sums; /* In this block. */
    tw_result to;
} tw_shared_run;

/* The `lanes` results that a thread finishes in a pass. */
TW_DEVICE tw_shared_run tw_shared_run_at(tw_pipeline p, const tw_pipeline_args *args,
                                         tw_pipeline_memory at, tw_job job, int pass, int lanes)
{
    const uint32_t member = job.split * p.consumers * TW_WARPGROUP + tw_self().id;
    const uint32_t item = (pass * tw_cluster_threads(p) + member) * lanes;
    const int tile = p.tile_m * p.tile_n;
    const bool is_in_tile = (pass + 1) * tw_cluster_threads(p) * lanes <= tile || item < tile;
    const int line = is_in_tile ? item / tw_sum_line(p) : 0, along = item % tw_sum_line(p);
    tw_shared_run run = {
        tw_sum_place(p, at, line, along),
        tw_result_at(p, args, job, p.channels_last ? line : along, p.channels_last ? along : line)};
    run.to.exists &= is_in_tile;
    return run;
}

TW_DEVICE void tw_add_over_cluster(tw_pipeline p, tw_job job, const float *own, int lanes,
                                   float *totals)
{
    const tw_format format = TW_FORMAT(TW_FP32, lanes);
    TW_EACH (split, p.cluster_splits) {
        const tw_vec share =
            tw_vec_load(format, split == job.split ? own : tw_shared_sums_in(own, split));
        TW_EACH (lane, lanes)
            totals[lane] += tw_vec_lane(format, share, lane);
    }
}

/* Loads cannot pass stores, so a thread finishes several runs before it stores the first. */
TW_DEVICE void tw_finish_over_cluster(tw_pipeline p, const tw_pipeline_args *args,
                                      tw_pipeline_memory at, const tw_sink *sink, tw_job job,
                                      int lanes)
{
    enum { MOST_PASSES = 16, MOST_LANES = 4 };
    const int passes = tw_ceil_div(p.tile_m * p.tile_n, tw_cluster_threads(p) * lanes);
    const int rounds = tw_ceil_div(passes, MOST_PASSES), each = tw_ceil_div(passes, rounds);
    TW_KEEP_ROLLED
    for (int first = 0; first < passes; first += each) {
        float totals[MOST_PASSES][MOST_LANES] = TW_ZEROED;
        tw_result to[MOST_PASSES];
        TW_EACH (i, each) {
            const tw_shared_run run = tw_shared_run_at(p, args, at, job, first + i, lanes);
            tw_add_over_cluster(p, job, run.sums, lanes, totals[i]);
            to[i] = run.to;
            if (p.channels_last) /* One that does not exist is read too, and so is aligned. */
                to[i].filter &= -lanes;
        }
        if (first + each >= passes)
            tw_cluster_arrive();
        TW_EACH (i, each)
            tw_apply(&sink->epilogue, tw_run_at(sink, to[i].pixel, to[i].filter, lanes), totals[i]);
        TW_EACH (i, each)
            if (to[i].exists)
                tw_run_store(sink->epilogue.dtype, sink->base,
                             tw_run_at(sink, to[i].pixel, to[i].filter, lanes), totals[i]);
    }
    tw_cluster_wait(); /* A block's shared memory must outlive its readers. */
}

#endif
