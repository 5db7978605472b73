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
    TW_EACH (i, 8) {
        const int along = slab * TW_SLAB + tw_wgmma_row(i), across = column + tw_wgmma_column(i);
        const tw_result to =
            tw_result_at(p, args, job, p.swapped ? across : along, p.swapped ? along : across);
        const tw_vec element = {{pairs[i / 2] >> 16 * (i % 2)}};
        tw_apply_from(&sink->epilogue, tw_first_by_element(&sink->epilogue),
                      tw_run_at(sink, to.pixel, to.filter, 1), &element, sums + i);
    }
}

/* Finishes those sums of a consumer's slab `own` whose elements are in the ring's stage, which is
 * the job's number `stage`. They have been through tw_finish_slab. */
TW_DEVICE void tw_finish_with_elements(tw_pipeline p, const tw_pipeline_args *args,
                                       tw_pipeline_memory at, const tw_sink *sink, tw_job job,
                                       tw_ring ring, int stage, int first_slab, int own, int slabs,
                                       float *sums, int columns)
{
    const uint32_t from = at.weights + ring.at * tw_weight_bytes(p);
    if (p.swapped || (stage % slabs == own && stage == first_slab + own))
        TW_EACH (j, columns / 16)
            if (!p.swapped || j * 16 / TW_SLAB == stage)
                tw_finish_with_stage(p, args, sink, job, first_slab + own, 16 * j, from,
                                     stage * TW_SLAB, sums + 8 * j);
}

TW_DEVICE void tw_release_elements(tw_pipeline p, tw_pipeline_memory at, tw_ring *ring)
{
    tw_tma_publish();  /* Or the TMA's next load could overtake an ldmatrix that still waits. */
    tw_wave_barrier(); /* Every lane has its elements. */
    tw_release_stage(p, at, ring->at);
    tw_ring_advance(ring);
}

#endif
