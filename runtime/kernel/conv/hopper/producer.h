/* The warp that feeds the Hopper pipeline. */
#ifndef TW_KERNEL_CONV_HOPPER_PRODUCER_H
#define TW_KERNEL_CONV_HOPPER_PRODUCER_H

#include "kernel/conv/hopper/elements.h"

/* A step of so many rows of a matrix. Each of `blocks` in a cluster fetches a part for them all. */
TW_DEVICE void tw_load_matrix(const CUtensorMap *map, bool transposed, int rows, int row_bytes,
                              int blocks, uint32_t to, uint32_t barrier, int first, int term,
                              int layer)
{
    const int own = rows / blocks, box = transposed ? TW_SLAB : own;
    TW_UNROLL
    for (int part = 0; part < own; part += box) {
        const int row = (int)(tw_self().block % blocks) * own + part;
        tw_tma_load(to + row * row_bytes, map, barrier, blocks, transposed ? first + row : term,
                    layer, transposed ? term : first + row);
    }
}

/* For a pointwise convolution with channels first. No slab crosses from one image into the next. */
TW_DEVICE void tw_load_planes(tw_pipeline p, const tw_pipeline_args *args, uint32_t to,
                              uint32_t barrier, int first, int channel)
{
    TW_UNROLL
    for (int row = 0; row < p.tile_m; row += TW_SLAB) {
        uint32_t image = first + row;
        const int position = tw_divmod(&image, args->pitch);
        tw_tma_load(to + row * TW_ROW_BYTES, &args->pixel_map, barrier, 1, position, (int)image,
                    channel);
    }
}

typedef struct tw_corner {
    tw_point at;
    int image;
} tw_corner;

/* Of the window of an output, in lines that lie `pitch` apart. */
TW_DEVICE tw_corner tw_corner_at(const tw_image *image, tw_divisor pitch, int output)
{
    uint32_t rest = (uint32_t)output;
    tw_corner corner;
    corner.at.w = tw_divmod(&rest, pitch) * image->w.stride - image->w.pad_left;
    corner.at.h = tw_divmod(&rest, image->by_output.h) * image->h.stride - image->h.pad_left;
    corner.at.d = tw_divmod(&rest, image->by_output.d) * image->d.stride - image->d.pad_left;
    corner.image = (int)rest;
    return corner;
}

/* Where groups stand for the map's images, these lie along one more axis (tw_map_windows). A
 * cluster's second tile may start past the last, which on such an axis would be a fault. */
TW_DEVICE tw_corner tw_corner_in_group(tw_pipeline p, tw_corner corner, int group)
{
    const int image = tw_min(corner.image, p.conv.batch - 1);
    const tw_point at = {image, p.axes == 1 ? image : corner.at.h, corner.at.w};
    const tw_corner moved = {at, group};
    return p.has_groups ? moved : corner;
}

/* A job whose sum runs over channels, within taps. In the weights' gradient of planes that are read
 * in place, pixels and images stand for those. */
TW_DEVICE void tw_produce_taps(tw_pipeline p, const tw_pipeline_args *args, tw_pipeline_memory at,
                               tw_job job, bool has_weights, tw_ring *ring, tw_ring *pixel_ring)
{
    const tw_corner corner =
        tw_corner_in_group(p, tw_corner_at(&p.conv.image, args->pitch, job.m), job.group);
    const int filter = job.n + (p.has_groups ? job.group * p.conv.n : 0);
    const tw_phase_window phase = tw_phase_of(&args->phases, job);
    uint32_t run = job.first; /* Of the `reuse` taps that share their pixels. */
    int step = tw_divmod(&run, args->channel_steps);
    TW_KEEP_ROLLED
    for (int load = 0; load < job.end - job.first; ++load) {
        const int tap = (int)run * p.reuse, channel = step * tw_pipeline_step(p);
        const tw_place way = p.has_phases ? tw_way_to_phase_tap(&args->phases, phase, tap)
                                          : tw_way_to_tap(&p.conv.image, tap);
        const uint32_t pixels =
            at.pixels + (p.reuse > 1 ? pixel_ring : ring)->at * tw_pixel_bytes(p);
        TW_EACH (i, p.reuse) {
            const uint32_t full = tw_claim_stage(at, *ring);
            const int layer = p.has_phases ? way.offset - i * args->phases.w.period : tap + i;
            if (tw_elect()) {
                tw_mbarrier_expect(full,
                                   (has_weights ? 0 : args->weight_rows * tw_filter_bytes(p)) +
                                       (i == 0 ? args->pixel_rows * p.step_bytes : 0));
                if (p.transposed_m && !p.conv.is_gemm)
                    tw_load_planes(p, args, pixels, full, job.m, channel);
                else if (p.axes == 0)
                    tw_load_matrix(&args->pixel_map, p.transposed_m, p.tile_m, p.step_bytes, 1,
                                   pixels, full, job.m, channel,
                                   tap + job.group * args->pixel_layer_step);
                else if (i == 0)
                    tw_tma_load_im2col(p.axes + p.has_groups, pixels, &args->pixel_map, full,
                                       p.diagonal ? job.n : channel, corner.at, corner.image,
                                       way.at);
                if (!has_weights)
                    tw_load_matrix(&args->weight_map, p.transposed_n, p.tile_n, tw_filter_bytes(p),
                                   p.cluster,
                                   tw_weight_place(p, args, at, *ring, load * p.reuse + i), full,
                                   filter, channel, layer + job.group * args->weight_layer_step);
            }
            tw_ring_advance(ring);
        }
        tw_ring_advance(pixel_ring);
        if (p.element_stages)
            tw_prefetch_element_stage(p, args, job, load);
        if (++step == (int)args->channel_steps.value)
            step = 0, ++run;
    }
}

/* A job of the weights' gradient. Each slab has 64 channels of one tap, under a run of windows. */
TW_DEVICE void tw_produce_windows(tw_pipeline p, const tw_pipeline_args *args,
                                  tw_pipeline_memory at, tw_job job, tw_ring *ring)
{
    const int rows = tw_max(0, tw_min(p.tile_m / p.overlap, args->rows - job.m));
    TW_KEEP_ROLLED
    for (int pixel = job.first * TW_SLAB; pixel < job.end * TW_SLAB; pixel += TW_SLAB) {
        const tw_corner corner = tw_corner_at(&p.conv.image, p.conv.image.by_output.w, pixel);
        const uint32_t full = tw_claim_stage(at, *ring);
        if (tw_elect()) {
            tw_mbarrier_expect(full, (rows + (rows ? p.halo : 0) + p.tile_n) * TW_ROW_BYTES);
            TW_UNROLL
            for (int row = 0; row < p.tile_m / p.overlap; row += TW_SLAB) {
                uint32_t tap = tw_row_by_taps(p, args, job.m + row);
                const int channel =
                    job.group * p.conv.group_channels + tw_divmod(&tap, args->pitch);
                if (row < rows)
                    tw_tma_load_im2col(
                        p.axes, at.pixels + ring->at * tw_pixel_bytes(p) + row * TW_ROW_BYTES,
                        &args->pixel_map, full, channel, corner.at, corner.image,
                        tw_way_to_tap(&p.conv.image, (int)tap).at);
            }
            tw_load_matrix(&args->weight_map, true, p.tile_n, TW_ROW_BYTES, p.cluster,
                           at.weights + ring->at * tw_weight_bytes(p), full,
                           job.group * p.conv.n + job.n, pixel, 0);
        }
        tw_ring_advance(ring);
    }
}

/* The whole warp walks the loops, which keeps them in uniform registers; one lane issues. Every
 * consumer is waited for here, sooner or later, so this is the watchdog of the whole block. */
TW_DEVICE void tw_produce(tw_pipeline p, const tw_pipeline_args *args, tw_pipeline_memory at)
{
    tw_ring ring = tw_ring_of(p.stages, 1), pixel_ring = tw_ring_of(p.pixel_buffers, 1);
    ring.parity = 1; /* On the first lap every stage is free. */
    TW_EACH_JOB (number, p, args) {
        const tw_job job = tw_pipeline_job(p, args, number);
        const bool has_weights =
            tw_keeps_weights(p, args) && number >= tw_grid_blocks() / p.cluster;
        if (tw_sums_windows(p))
            tw_produce_windows(p, args, at, job, &ring);
        else
            tw_produce_taps(p, args, at, job, has_weights, &ring, &pixel_ring);
        tw_produce_elements(p, args, at, job, &ring);
    }
    /* Watches the last steps too, and lets the block outlive what its peer still sends to it. */
    for (int s = 0; s < p.stages; ++s) {
        tw_claim_stage(at, ring);
        tw_ring_advance(&ring);
    }
}

#endif
