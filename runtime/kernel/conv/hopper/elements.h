/* A residual, or another tensor that a step reads by the element, comes through the ring too. After
 * a job's steps, each further stage has 64 pixels of it in the place of the weights. So it is on
 * its way while the job is multiplied, and takes no registers. The output must be packed, with
 * channels last. */
#ifndef TW_KERNEL_CONV_HOPPER_ELEMENTS_H
#define TW_KERNEL_CONV_HOPPER_ELEMENTS_H

#include "kernel/conv/hopper/store.h"

/* The pixel of a row, or for a gap the next one. */
TW_DEVICE int tw_pixel_from(tw_pipeline p, const tw_pipeline_args *args, int row)
{
    uint32_t line = row;
    const int along = tw_divmod(&line, args->pitch);
    return p.has_gaps ? (int)line * args->line + tw_min(along, args->line) : row;
}

/* The ring alone would not hide the latency of memory, if a job is long. This goes with each of
 * its loads, and waits for the middle ones so as not to delay the first. */
TW_DEVICE void tw_prefetch_element_stage(tw_pipeline p, const tw_pipeline_args *args, tw_job job,
                                         int load)
{
    const int loads = job.end - job.first, stage = load - (loads - p.pixel_buffers) / 2;
    if (loads <= p.pixel_buffers || stage < 0 || stage >= p.element_stages)
        return;
    const int pixel = tw_pixel_from(p, args, job.m + stage * TW_SLAB);
    if (tw_elect())
        TW_EACH (box, p.tile_n / tw_element_box(p))
            tw_tma_prefetch_box(&args->element_map, job.n + box * tw_element_box(p), pixel,
                                job.group);
}

TW_DEVICE void tw_produce_elements(tw_pipeline p, const tw_pipeline_args *args,
                                   tw_pipeline_memory at, tw_job job, tw_ring *ring)
{
    TW_EACH (stage, p.element_stages) {
        const int pixel = tw_pixel_from(p, args, job.m + stage * TW_SLAB);
        const uint32_t full = tw_claim_stage(at, *ring),
                       to = at.weights + ring->at * tw_weight_bytes(p);
        if (tw_elect()) {
            tw_mbarrier_expect(full, tw_weight_bytes(p));
            TW_UNROLL
            for (int filter = 0; filter < p.tile_n; filter += tw_element_box(p))
                tw_tma_load(to + filter * TW_SLAB * 2, &args->element_map, full, 1, job.n + filter,
                            pixel, job.group);
        }
        tw_ring_advance(ring);
    }
}

/* For all of a job's, from the ring's stage on. */
TW_DEVICE void tw_await_elements(tw_pipeline p, tw_pipeline_memory at, tw_ring ring)
{
    TW_EACH (stage, p.element_stages) {
        tw_mbarrier_wait(at.full + ring.at * TW_MBARRIER_BYTES, ring.parity);
        tw_ring_advance(&ring);
    }
}

/* Finishes a thread's 8 sums among 16 columns of a slab, from `column` on. `first_row` of the tile
 * is the first in the stage at `from`. */
TW_DEVICE void tw_finish_with_stage(tw_pipeline p, const tw_pipeline_args *args,
                                    const tw_sink *sink, tw_job job, int slab, int column,
                                    uint32_t from, int first_row, float *sums)
{
    const int lane = (int)tw_self().id % 32, box = tw_element_box(p);
    const int warp_row = slab * TW_SLAB + (int)(tw_self().id / 32 % 4) * 16;
    const int row = p.swapped ? column + lane / 16 * 8 + lane % 8 : warp_row + lane % 16;
    const uint32_t filter = p.swapped ? warp_row + lane / 8 % 2 * 8 : column + lane / 16 * 8;
    const int line =
        tw_pixel_from(p, args, job.m + row) - tw_pixel_from(p, args, job.m + first_row);
    uint32_t pairs[4];
    tw_load_matrices(p.swapped,
                     from + filter / box * box * TW_SLAB * 2 +
                         tw_swizzled(2 * box, line, filter % box / 8),
                     pairs);
    tw_apply_steps_in_slab(p, args, sink, tw_slab_of(p, job, slab),
                           tw_first_by_element(&sink->epilogue), sink->epilogue.count, column,
                           pairs, sums, 8);
}

/* Finishes those sums of a consumer's slabs whose elements are in the ring's stage, which is the
 * job's number `stage`. They have been through tw_finish_slab. */
TW_DEVICE void tw_finish_with_elements(tw_pipeline p, const tw_pipeline_args *args,
                                       tw_pipeline_memory at, const tw_sink *sink, tw_job job,
                                       tw_ring ring, int stage, int first_slab, int slabs,
                                       float *sums, int columns)
{
    /* The stage's pixels are some columns of each slab, or all columns of one. */
    const int across = (p.swapped ? TW_SLAB : columns) / 16;
    TW_EACH (i, p.swapped ? slabs * across : across) {
        const int own = p.swapped ? i / across : stage % slabs;
        const int column = p.swapped ? stage * TW_SLAB + i % across * 16 : 16 * i;
        if (p.swapped ? column < columns : stage == first_slab + own)
            tw_finish_with_stage(p, args, sink, job, first_slab + own, column,
                                 at.weights + ring.at * tw_weight_bytes(p), stage * TW_SLAB,
                                 sums + (own * columns + column) / 2);
    }
}

TW_DEVICE void tw_release_elements(tw_pipeline p, tw_pipeline_memory at, tw_ring *ring)
{
    tw_tma_publish();  /* Or the TMA's next load could overtake an ldmatrix that still waits. */
    tw_wave_barrier(); /* Every lane has its elements. */
    tw_release_stage(p, at, ring->at);
    tw_ring_advance(ring);
}

#endif
