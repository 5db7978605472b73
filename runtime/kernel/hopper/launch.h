/* Describes a problem to the Hopper pipeline, and launches it. */
#ifndef TW_KERNEL_HOPPER_LAUNCH_H
#define TW_KERNEL_HOPPER_LAUNCH_H

#include "kernel/hopper/host.h"
#include "kernel/hopper/pipeline.h"

typedef struct tw_pipeline_block {
    int threads, shared_bytes;
    int count; /* For each multiprocessor. */
} tw_pipeline_block;

/* With the taps as an axis of their own, so that a ragged last step reads zeros. */
static inline tw_status tw_map_weights(tw_pipeline p, tw_pipeline_args *args)
{
    const tw_conv_args *c = &args->conv;
    tw_map_shape shape = tw_map_row(p.transposed_n ? c->filters : c->group_channels);
    tw_map_add_axis(&shape, c->taps, c->group_channels);
    if (p.transposed_n)
        tw_map_add_axis(&shape, c->group_channels, c->weight_channel_step);
    else
        tw_map_add_axis(&shape, c->filters, c->filter_step);
    return tw_map_boxes(&args->weight_map, c->weights, shape, TW_STEP, 1,
                        p.transposed_n ? TW_STEP : args->weight_rows / p.cluster);
}

static inline tw_status tw_map_pixel_matrix(tw_pipeline p, tw_pipeline_args *args)
{
    const tw_conv_args *c = &args->conv;
    tw_map_shape shape = tw_map_row(p.transposed_m ? c->plane : c->k);
    tw_map_add_axis(&shape, c->batch, c->batch > 1 ? c->image_step : c->k);
    if (p.transposed_m)
        tw_map_add_axis(&shape, c->k, c->channel_step);
    else
        tw_map_add_axis(&shape, c->m, c->w.step);
    return tw_map_boxes(&args->pixel_map, c->input, shape, TW_STEP, 1,
                        p.transposed_m ? TW_STEP : args->pixel_rows);
}

static inline tw_status tw_map_windows(tw_pipeline p, tw_pipeline_args *args)
{
    const tw_conv_args *c = &args->conv;
    const tw_conv_axis axes[] = {c->w, c->h, c->d};
    int lower[TW_MAX_AXES], upper[TW_MAX_AXES], stride[TW_MAX_AXES];
    tw_map_shape shape = tw_map_row(c->group_channels);
    for (int i = 0; i < p.axes; ++i) {
        tw_map_add_axis(&shape, axes[i].size, axes[i].step);
        lower[i] = -axes[i].pad_left;
        upper[i] = axes[i].pad_right - (axes[i].window - 1) * axes[i].dilation;
        stride[i] = axes[i].stride;
    }
    tw_map_add_axis(&shape, c->batch, c->image_step);
    if (p.reuse > 1)
        upper[0] = (int)args->pitch.value - c->w.size - c->w.pad_left;
    return tw_map_im2col(&args->pixel_map, c->input, shape, lower, upper, stride, args->pixel_rows);
}

static inline tw_status tw_map_output(tw_pipeline p, tw_pipeline_args *args)
{
    tw_map_shape shape = tw_map_row(args->conv.filters);
    tw_map_add_axis(&shape, args->conv.m, args->conv.filters);
    return tw_map_boxes(&args->output_map, args->conv.output, shape, p.swapped ? TW_SLAB : p.chunk,
                        p.swapped ? p.chunk : 16, 1);
}

static inline void tw_number_jobs(tw_pipeline p, tw_pipeline_args *args)
{
    const tw_conv_args *c = &args->conv;
    /* With reuse, one run of zeros is both a line's right padding and the next line's left. */
    const int padded = c->w.size + tw_max(c->w.pad_left, c->w.pad_right);
    args->line = p.transposed_m ? c->plane : c->w.output;
    const int pitch = p.reuse > 1  ? tw_max(args->line, padded)
                      : p.has_gaps ? tw_ceil_div(args->line, TW_SLAB) * TW_SLAB
                                   : args->line;
    args->pitch = tw_divisor_of(pitch);
    args->rows = c->m / args->line * pitch;

    const int steps = tw_ceil_div(c->group_channels, TW_STEP), loads = c->taps / p.reuse * steps;
    args->channel_steps = tw_divisor_of(steps);
    args->loads_each = loads / p.splits, args->loads_over = loads % p.splits;

    /* Blocks that run together then cover something near a square of the output. */
    const int widest_band = 2048;
    const int tiles_m = tw_ceil_div(args->rows, p.tile_m * p.cluster);
    const int tiles_n = tw_ceil_div(c->filters, p.tile_n);
    int band = tw_min(tiles_n, widest_band / p.tile_n);
    while (tiles_n % band)
        ++band;
    args->band = tw_divisor_of(band);
    args->bands = tw_divisor_of(tiles_n / band);
    args->tiles_m = tw_divisor_of(tiles_m);
    args->jobs = (uint32_t)(tiles_m * tiles_n * p.splits);
}

static inline tw_status tw_pipeline_launch(tw_entry entry, tw_pipeline p, tw_conv_args conv,
                                           tw_pipeline_block block, void *stream)
{
    int multiprocessors = 0;
    tw_pipeline_args args = TW_ZEROED;
    args.conv = conv;
    tw_number_jobs(p, &args);
    /* Rows outside a matrix load slowly, so a box is no longer than the matrix. */
    const bool trims_m = p.axes == 0 && !p.transposed_m,
               trims_n = p.cluster == 1 && !p.transposed_n;
    args.pixel_rows = trims_m ? tw_min(p.tile_m, conv.m) : p.tile_m + p.halo;
    args.weight_rows = trims_n ? tw_min(p.tile_n, conv.filters) : p.tile_n;
    if (tw_hopper_prepare(entry, &multiprocessors))
        return TW_DEVICE_ERROR;
    if (tw_map_weights(p, &args) ||
        (p.axes == 0 ? tw_map_pixel_matrix : tw_map_windows)(p, &args) ||
        (tw_stores_by_tma(p) && tw_map_output(p, &args)))
        return TW_UNSUPPORTED;
    const int clusters = tw_min((int)args.jobs, block.count * multiprocessors / p.cluster);
    const tw_grid grid =
        tw_grid_of((int64_t)clusters * p.cluster, block.threads, block.shared_bytes);
    return tw_launch_clusters(entry, grid, p.cluster, &args, stream);
}

#endif
