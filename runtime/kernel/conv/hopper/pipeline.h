/* The Hopper pipeline for convolution and GEMM: what its warps agree on.
 *
 * The product has a row for each output pixel and a column for each filter. One warp, the producer
 * (producer.h), fills a ring of stages through the TMA, each with up to 128 bytes of one tap's
 * channels. The consumers, a warpgroup each, multiply them and write the results (store.h).
 *
 * In the weights' gradient the "pixels" are the channels of each tap, the "weights" are the
 * output's gradient, and a stage has 64 true pixels of both. */
#ifndef TW_KERNEL_CONV_HOPPER_PIPELINE_H
#define TW_KERNEL_CONV_HOPPER_PIPELINE_H

#include "kernel/conv/hopper/phases.h"
#include "kernel/conv/hopper/stream.h"
#include "tile/arch/hopper/wgmma.h"
#include "tile/ring.h"
#include "tile/split.h"

/* All of this is known at compile time, but for parts of `conv`. */
typedef struct tw_pipeline {
    tw_product_args conv;
    int axes;           /* Of the window; 0 if the pixels are just the rows of a matrix. */
    int tile_m, tile_n; /* Pixels and filters. */
    bool transposed_m, transposed_n; /* Whether pixels, or filters, are neighbours in memory. */
    bool has_gaps;                   /* Whether some rows are no pixels. */
    bool swapped;                    /* Whether wgmma has the filters as its rows. */
    bool channels_last;              /* Of the output. */
    int step_bytes;                  /* Of a pixel, in a stage. */
    int stages, consumers, turns, cluster;
    int reuse, halo; /* The taps that one load of pixels serves, and the extra pixels for them. */
    int overlap;     /* The same taps for the weights' gradient. See taps.h. */
    int pixel_buffers;
    int strip, strip_buffers; /* Columns of a slab that leave through shared memory at a time. */
    bool is_drained;          /* Whether they pass through it as sums, and else as results. */
    int element_stages;       /* That follow a job's steps. See elements.h. */
    bool has_phases;          /* Whether it is of a transposed convolution. */
    bool has_groups;          /* Whether each group of a forward one is a product. */
    int diagonal;             /* The channels of a group, if it has so few. See tw_as_one_group. */
    bool streams;             /* Whether the last jobs are shared out by steps. See stream.h. */
    int cluster_splits;       /* Those that a cluster adds up, or 1. See cluster_sum.h. */
    int bundle;               /* Groups whose weights' gradients are cut out of one product. */
} tw_pipeline;

typedef struct tw_pipeline_args {
    CUtensorMap pixel_map, weight_map, output_map, element_map;
    tw_product_args conv;
    /* The rows of the product come in lines, `pitch` apart, whose first `line` are pixels. A line
     * is one along W, a whole plane if that is read in place, or a tap of the weights' gradient. */
    int rows, line;
    tw_divisor pitch;
    int pixel_rows, weight_rows; /* That a load fills. The rest only reach sums that are dropped. */
    tw_divisor channel_steps;
    int loads_each, loads_over; /* Of pixels, for a split. The first few splits take one more. */
    int pixel_layer_step, weight_layer_step; /* For each matrix of a batch: 0 if they share it. */
    bool keeps_weights;                      /* See tw_can_keep_weights. */
    tw_phases phases;
    tw_stream stream;
} tw_pipeline_args;

/* Addresses of the first of each. */
typedef struct tw_pipeline_memory {
    uint32_t pixels, weights, strips;
    uint32_t full, empty; /* A stage has been loaded; all its consumers are done with it. */
    uint32_t turn;        /* A consumer may start on its next tile. */
} tw_pipeline_memory;

/* The TMA could not skip gaps, nor go on into the next image of a channel. */
TW_HOST_DEVICE bool tw_stores_by_tma(tw_pipeline p)
{
    return p.strip_buffers > 0 && !p.is_drained && !p.has_gaps && p.channels_last &&
           !p.conv.has_output_view;
}

/* The blocks that share a sum. `conv` counts only those that a second kernel adds up. */
TW_HOST_DEVICE int tw_pipeline_splits(tw_pipeline p)
{
    return p.conv.splits * p.cluster_splits;
}

/* The terms of a stage. */
TW_HOST_DEVICE int tw_pipeline_step(tw_pipeline p)
{
    return p.step_bytes / TW_BYTES_OF(p.conv.dtype);
}

/* Groups of 16 or 32 channels and filters share a tile of 64 filters, whose step is their 64
 * channels. Each group's part of it is multiplied with its own filters alone. */
TW_HOST_DEVICE tw_product_args tw_as_one_group(tw_product_args args)
{
    args.groups = 1, args.n = args.group_channels = args.filters;
    return args;
}

/* Of a filter, in a stage. */
TW_HOST_DEVICE int tw_filter_bytes(tw_pipeline p)
{
    return p.diagonal ? p.diagonal * TW_BYTES_OF(p.conv.dtype) : p.step_bytes;
}

/* Whether it is the weights' gradient, and finds the pixels of each tap as the windows' loads do.
 */
TW_HOST_DEVICE bool tw_sums_windows(tw_pipeline p)
{
    return p.conv.is_weight_gradient && p.axes > 0;
}

/* Of one product. */
TW_HOST_DEVICE int tw_pipeline_columns(tw_pipeline p)
{
    return p.bundle * p.conv.n;
}

/* The digit that tells a problem's products apart: matrices, groups or bundles of them, or phases.
 * The launch works out the number of the last. */
TW_HOST_DEVICE tw_cut tw_cut_products(tw_pipeline p)
{
    tw_cut cut = tw_cut_of(TW_BY_GROUP, p.conv.groups, p.bundle);
    cut.is_whole = !p.conv.is_batched && !p.has_groups &&
                   !(p.has_phases ? p.conv.has_output_view : tw_sums_windows(p));
    return cut;
}

/* The filters in a box of a step's tensor, which is as wide as a swizzle. */
TW_HOST_DEVICE int tw_element_box(tw_pipeline p)
{
    return tw_min(p.tile_n & -p.tile_n, 64);
}

/* A phase may have no taps, and a split of a phase or of a gradient no terms. */
TW_DEVICE bool tw_may_lack_steps(tw_pipeline p)
{
    return p.has_phases || p.conv.is_weight_gradient;
}

/* Where taps share a load, one run of zeros is a line's right padding and the next line's left. */
TW_HOST_DEVICE int tw_padded_line(tw_pipeline p)
{
    const tw_axis w = p.conv.image.w;
    return tw_max(w.output, w.size + tw_max(w.pad_left, w.pad_right));
}

TW_DEVICE int tw_pixel_bytes(tw_pipeline p)
{
    return tw_ceil_div((p.tile_m / p.overlap + p.halo) * p.step_bytes, TW_SWIZZLE_PERIOD) *
           TW_SWIZZLE_PERIOD;
}

TW_DEVICE int tw_weight_bytes(tw_pipeline p)
{
    return tw_ceil_div(p.tile_n * tw_filter_bytes(p), TW_SWIZZLE_PERIOD) * TW_SWIZZLE_PERIOD;
}

TW_DEVICE int tw_strip_bytes(tw_pipeline p)
{
    return TW_SLAB * p.strip * 2;
}

/* If a block's jobs all have the same weights, and these fit the ring, only its first loads them.
 * Otherwise all blocks would ask for the same few lines of the cache, again and again. */
TW_HOST_DEVICE bool tw_can_keep_weights(tw_pipeline p)
{
    const tw_product_args *c = &p.conv;
    const bool has_like_jobs = !c->is_batched && !p.has_groups && !c->is_weight_gradient &&
                               tw_pipeline_splits(p) == 1 &&
                               !(p.has_phases && c->has_output_view) && !p.streams;
    return has_like_jobs && p.element_stages == 0 && c->taps <= p.stages;
}

TW_DEVICE bool tw_keeps_weights(tw_pipeline p, const tw_pipeline_args *args)
{
    return tw_can_keep_weights(p) && args->keeps_weights;
}

/* For a step of a job, which is in the ring's stage. */
TW_DEVICE uint32_t tw_weight_place(tw_pipeline p, const tw_pipeline_args *args,
                                   tw_pipeline_memory at, tw_ring ring, int step)
{
    return at.weights + (tw_keeps_weights(p, args) ? step : ring.at) * tw_weight_bytes(p);
}

/* Every thread of the block starts here. */
TW_DEVICE tw_pipeline_memory tw_pipeline_start(tw_pipeline p, const tw_pipeline_args *args)
{
    tw_pipeline_memory at;
    at.pixels = tw_swizzle_aligned_shared();
    at.weights = at.pixels + p.pixel_buffers * tw_pixel_bytes(p);
    at.strips = at.weights + p.stages * tw_weight_bytes(p);
    at.full = at.strips + p.consumers * p.strip_buffers * tw_strip_bytes(p);
    at.empty = at.full + p.stages * TW_MBARRIER_BYTES;
    at.turn = at.empty + p.stages * TW_MBARRIER_BYTES;

    if (tw_self().id == 0) {
        tw_tma_prefetch(&args->pixel_map);
        tw_tma_prefetch(&args->weight_map);
        const int warps_on_a_tile = 4 * p.consumers / p.turns;
        for (int s = 0; s < p.stages; ++s) {
            tw_mbarrier_init(at.full + s * TW_MBARRIER_BYTES, 1);
            tw_mbarrier_init(at.empty + s * TW_MBARRIER_BYTES, warps_on_a_tile * p.cluster);
        }
        for (int t = 0; t < p.turns; ++t)
            tw_mbarrier_init(at.turn + t * TW_MBARRIER_BYTES, warps_on_a_tile);
        tw_mbarrier_publish();
    }
    /* In a cluster, a block's barriers must exist before its peer sends to them. */
    if (p.cluster > 1)
        tw_cluster_barrier();
    else
        tw_barrier();
    tw_await_earlier_kernels(); /* The pipeline has no read-only loads. */
    return at;
}

/* One arrival for each warp, in every block that writes into the stage. */
TW_DEVICE void tw_release_stage(tw_pipeline p, tw_pipeline_memory at, uint32_t stage)
{
    const int lane = (int)tw_self().id % 32;
    if (p.cluster == 1 && lane == 0)
        tw_mbarrier_arrive(at.empty + stage * TW_MBARRIER_BYTES);
    if (p.cluster > 1 && lane < p.cluster)
        tw_mbarrier_arrive_in(at.empty + stage * TW_MBARRIER_BYTES, lane);
}

/* For the producer: waits for the ring's stage to be free, and returns the barrier for its loads.
 */
TW_DEVICE uint32_t tw_claim_stage(tw_pipeline_memory at, tw_ring ring)
{
    tw_mbarrier_wait_or_trap(at.empty + ring.at * TW_MBARRIER_BYTES, ring.parity);
    return at.full + ring.at * TW_MBARRIER_BYTES;
}

TW_DEVICE uint32_t tw_job_bound(tw_pipeline p, const tw_pipeline_args *args)
{
    return p.streams ? tw_stream_bound(&args->stream, p.cluster) : p.conv.schedule.jobs;
}

#define TW_EACH_JOB(number, p, args)                                                      \
    for (uint32_t number = tw_self().block / (p).cluster; number < tw_job_bound(p, args); \
         number += tw_grid_blocks() / (p).cluster)

/* A cluster's job, as one of its blocks has it: they take neighbouring tiles of pixels. Its `first`
 * and `end` count loads of pixels, and its `d`, `h` and `w` are its phase. */
TW_DEVICE tw_job tw_pipeline_job(tw_pipeline p, const tw_pipeline_args *args, uint32_t number)
{
    const tw_stretch stretch = tw_stretch_at(&args->stream, p.cluster, number);
    tw_job job = tw_job_at(p.conv.schedule, p.streams ? stretch.job : number);
    job.m += (int)(tw_self().block % p.cluster) * p.tile_m;
    int each = args->loads_each, over = args->loads_over;
    if (p.has_phases) {
        /* Phases differ in their work, so a block takes another on each lap of the grid. */
        const uint32_t lap = (number - (uint32_t)job.group) / (tw_grid_blocks() / p.cluster);
        uint32_t phase = p.conv.has_output_view ? job.group + lap : 0;
        job = tw_take_phase(&args->phases, job, &phase), job.group = 0;
        const int loads =
            tw_phase_of(&args->phases, job).taps / p.reuse * (int)args->channel_steps.value;
        each = loads / tw_pipeline_splits(p), over = loads % tw_pipeline_splits(p);
    }
    job.first = job.split * each + tw_min(job.split, over);
    job.end = job.first + each + (job.split < over);
    if (p.streams)
        job.first = stretch.first, job.end = stretch.end;

    /* Rows outside a matrix load slowly, so a ragged last tile moves back, by whole 16-byte pieces.
     * Where it overlaps its neighbour, both write the same bits, unless they add in place. */
    if (TW_STEP_IS(TW_STEP_ADD, tw_step_set(&p.conv.epilogue)))
        return job;
    if (!p.transposed_n)
        job.n = tw_max(0, tw_min(job.n, (p.conv.n - p.tile_n + 7) & ~7));
    if (!p.transposed_m && p.axes == 0)
        job.m = tw_max(0, tw_min(job.m, args->rows - p.tile_m));
    return job;
}

#endif
