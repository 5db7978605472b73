/* The second kernel of split-K, which feeds the output from the workspace. */
#ifndef TW_TILE_SPLIT_H
#define TW_TILE_SPLIT_H

#include "tile/product.h"

enum {
    TW_SPLIT_BLOCK = TW_GPU ? 128 : 1,
    TW_SPLIT_ROWS = TW_GPU ? 1 : 16, /* That a core takes whole. */
    TW_TEAM_RUNS = 8                 /* Of a block, where a team of threads adds up each. */
};

/* Many splits mean few results, which alone would leave a GPU idle. */
#define TW_FINISH_TEAM(splits) (!TW_GPU || (splits) <= 32 ? 1 : (splits) <= 256 ? 16 : 64)
#define TW_FINISH_THREADS(splits) \
    (TW_FINISH_TEAM(splits) > 1 ? TW_FINISH_TEAM(splits) * TW_TEAM_RUNS : TW_SPLIT_BLOCK)

static inline size_t tw_split_workspace_bytes(const tw_task *task, int splits)
{
    return (size_t)task->facts[TW_FACT_OUTPUT_ITEMS] * (size_t)splits * sizeof(float);
}

/* Adds up every `team`th split from `first` on, for a run from an item of the workspace on. */
TW_DEVICE tw_wide tw_added_splits(const tw_product_args *args, uint32_t item, int lanes, int first,
                                  int team)
{
    const tw_format format = TW_FORMAT(TW_FP32, lanes);
    const int64_t items = (int64_t)args->m * args->filters;
    const int left = args->filters - (int)(item % (uint32_t)args->filters);
    tw_wide sums = TW_ZEROED;
    TW_EACH (turn, tw_ceil_div(args->splits, team)) {
        const int split = turn * team + first;
        if ((turn + 1) * team > args->splits && split >= args->splits)
            continue;
        const tw_wide share =
            tw_wide_load(format, (const float *)args->workspace + split * items + item, 1, left);
        TW_EACH_PART (p, format)
            sums.part[p] = tw_add_sums(args->dtype, sums.part[p], share.part[p]);
    }
    return sums;
}

TW_DEVICE void tw_finish_run(const tw_product_args *args, uint32_t item, int lanes, tw_wide sums)
{
    const bool is_turned = args->has_turned_splits;
    const uint32_t line = (uint32_t)(is_turned ? args->m : args->filters);
    tw_job job = TW_ZEROED;
    job.m = (int)(is_turned ? item % line : item / line);
    job.n = (int)(is_turned ? item / line : item % line);
    if (args->is_batched)
        job.group = job.n / args->n, job.n %= args->n;
    tw_sink sink = tw_output_sink(args, job);
    sink.columns.end = args->is_batched ? args->n : args->filters;
    tw_sink_store(&sink, 0, 0, lanes, sums.part);
}

#if TW_GPU
/* A thread, or a team, finishes `lanes` neighbours. With no splits, the sums are zero. */
TW_DEVICE void tw_split_finish(const tw_product_args *args, int lanes, tw_thread self)
{
    const int team = TW_FINISH_TEAM(args->splits), runs = TW_FINISH_THREADS(args->splits) / team;
    const int member = team > 1 ? (int)self.id / runs : 0;
    const uint32_t item =
        (self.block * (uint32_t)runs + self.id % (uint32_t)runs) * (uint32_t)lanes;
    const bool exists = item < (uint32_t)(args->m * args->filters);
    tw_wide sums = TW_ZEROED;
    if (exists)
        sums = tw_added_splits(args, item, lanes, member, team);
    if (team > 1) {
        const tw_format format = TW_FORMAT(TW_FP32, lanes);
        float *const own = (float *)tw_shared() + self.id * (uint32_t)lanes;
        tw_vec_store(format, own, tw_narrow(format, sums));
        tw_barrier();
        if (member > 0)
            return;
        TW_EACH (other, team - 1) {
            const tw_wide share = tw_wide_load(format, own + (other + 1) * runs * lanes, 1, lanes);
            TW_EACH_PART (p, format)
                sums.part[p] = tw_add_sums(args->dtype, sums.part[p], share.part[p]);
        }
    }
    if (exists)
        tw_finish_run(args, item, lanes, sums);
}
#else
TW_DEVICE void tw_split_finish(const tw_product_args *args, int lanes, tw_thread self)
{
    const int first = (int)self.block * TW_SPLIT_ROWS;
    (void)lanes;
    for (int row = first; row < first + TW_SPLIT_ROWS && row < args->m; ++row)
        for (int filter = 0; filter < args->filters; filter += TW_PART_LANES) {
            const uint32_t item = (uint32_t)(row * args->filters + filter);
            tw_finish_run(args, item, TW_PART_LANES,
                          tw_added_splits(args, item, TW_PART_LANES, 0, 1));
        }
}
#endif

/* Follows a first launch, whose status is `status`. */
static inline tw_status tw_launch_split_finish(tw_status status, tw_entry entry,
                                               tw_product_args *args, int lanes, void *stream)
{
    const int team = TW_FINISH_TEAM(args->splits), threads = TW_FINISH_THREADS(args->splits);
    const int blocks = TW_GPU ? tw_ceil_div(args->m * args->filters / lanes, threads / team)
                              : tw_ceil_div(args->m, TW_SPLIT_ROWS);
    const tw_grid grid =
        tw_grid_of(blocks, threads, team > 1 ? threads * lanes * (int)sizeof(float) : 0);
    return status != TW_OK ? status : tw_launch(entry, grid, args, stream);
}

#endif
