/* Describes a problem to the Hopper pipeline, and launches it. */
#ifndef TW_KERNEL_CONV_HOPPER_LAUNCH_H
#define TW_KERNEL_CONV_HOPPER_LAUNCH_H

#include "kernel/conv/hopper/taps.h"
#include "kernel/conv/repack.h"
#include "tile/arch/hopper/host.h"

/* An operand that the TMA reads in boxes: `layers` matrices, of `rows` by `terms`. */
typedef struct tw_matrices {
    const void *base;
    int rows, terms, layers;
    int64_t pitch, layer_pitch; /* The first is along whichever of the two are no neighbours. */
} tw_matrices;

/* Taps are layers, so that a ragged last step reads zeros. */
static inline tw_matrices tw_weight_matrices(tw_pipeline p, const tw_task *task)
{
    const tw_product_args *c = &p.conv;
    const int channels = p.diagonal ? p.diagonal : c->group_channels;
    const int64_t tap_pitch = tw_repacked_pitch(channels);
    const int rows = p.has_groups ? c->filters : c->n;
    tw_matrices own = {c->weights, rows, channels, c->taps, c->taps * tap_pitch, tap_pitch};
    if (c->is_gemm) {
        own.pitch = p.transposed_n ? c->weight_channel_pitch : c->filter_pitch;
        own.layers = c->weight_matrix_pitch ? c->groups : 1,
        own.layer_pitch = c->weight_matrix_pitch;
    } else if (c->is_weight_gradient) {
        const int terms = p.transposed_n ? c->k : c->plane;
        const tw_matrices gradient = {c->weights,
                                      c->filters,
                                      terms,
                                      c->k / terms,
                                      p.transposed_n ? tw_repacked_pitch(c->filters) : terms,
                                      (int64_t)terms * c->filters};
        own = gradient;
    } else if (p.has_phases) { /* A copy has the channels moved from the outside to the inside. */
        const tw_tensor *weights = &task->inputs[1];
        const int64_t scale = p.transposed_n ? 1 : tap_pitch;
        own.layers = (int)(weights->strides[0] / c->n);
        own.pitch = p.transposed_n ? weights->strides[0] : weights->strides[1] * scale;
        own.layer_pitch = weights->strides[weights->rank - 1] * scale;
    }
    return own;
}

static inline tw_matrices tw_pixel_matrices(tw_pipeline p)
{
    const tw_product_args *c = &p.conv;
    const tw_matrices of_gemm = {c->input,
                                 c->m,
                                 c->k,
                                 c->input_matrix_pitch ? c->groups : 1,
                                 p.transposed_m ? c->image.channel_pitch : c->image.w.pitch,
                                 c->input_matrix_pitch};
    const tw_matrices of_planes = {c->input,
                                   p.transposed_m ? c->plane : c->group_channels,
                                   p.transposed_m ? c->group_channels : c->plane,
                                   c->batch,
                                   c->image.channel_pitch,
                                   c->image.pitch};
    return c->is_gemm ? of_gemm : of_planes;
}

static inline tw_status tw_map_matrices(tw_pipeline p, CUtensorMap *map, tw_matrices own,
                                        bool transposed, int row_bytes, int box_rows)
{
    tw_map_shape shape = tw_map_row(TW_BYTES_OF(p.conv.dtype), transposed ? own.rows : own.terms);
    tw_map_add_axis(&shape, own.layers, own.layers > 1 ? own.layer_pitch : own.terms);
    tw_map_add_axis(&shape, transposed ? own.terms : own.rows, own.pitch);
    return tw_map_boxes(map, own.base, shape, row_bytes / shape.element_bytes, 1,
                        transposed ? TW_SLAB : box_rows);
}

/* In a forward convolution a group gets an axis of its own, the outermost. A ragged last step then
 * reads zeros, and not the next group's channels, whose NaN no zero weight would cancel. */
static inline tw_status tw_map_windows(tw_pipeline p, tw_pipeline_args *args)
{
    const tw_product_args *c = &args->conv;
    const tw_axis axes[] = {c->image.w, c->image.h, c->image.d};
    int lower[TW_MAX_AXES], upper[TW_MAX_AXES], stride[TW_MAX_AXES];
    tw_map_shape shape = tw_map_row(TW_BYTES_OF(c->dtype),
                                    c->group_channels * (c->is_weight_gradient ? c->groups : 1));
    for (int i = 0; i < p.axes; ++i) {
        tw_map_add_axis(&shape, axes[i].size, axes[i].pitch);
        lower[i] = -axes[i].pad_left;
        upper[i] = p.has_phases ? axes[i].output - axes[i].size - axes[i].pad_left
                                : axes[i].pad_right - (axes[i].window - 1) * axes[i].dilation;
        stride[i] = axes[i].stride;
    }
    tw_map_add_axis(&shape, c->batch, c->image.pitch);
    if (p.has_groups) {
        lower[p.axes] = upper[p.axes] = 0, stride[p.axes] = 1;
        tw_map_add_axis(&shape, c->groups, c->group_channels);
    }
    if (p.reuse > 1 || p.overlap > 1)
        upper[0] = tw_padded_line(p) - c->image.w.size - c->image.w.pad_left;
    return tw_map_im2col(&args->pixel_map, c->input, shape, lower, upper, stride,
                         tw_pipeline_step(p),
                         c->is_weight_gradient ? TW_SLAB + p.halo : args->pixel_rows);
}

/* For a tensor that is laid out as a packed output is. */
static inline tw_status tw_map_like_output(tw_pipeline p, CUtensorMap *map, const void *base,
                                           int filters, int pixels)
{
    tw_map_shape shape = tw_map_row(2, p.conv.n);
    tw_map_add_axis(&shape, p.conv.m, p.has_groups ? p.conv.filters : p.conv.n);
    tw_map_add_axis(&shape, p.conv.groups, (int64_t)(p.has_groups ? 1 : p.conv.m) * p.conv.n);
    return tw_map_boxes(map, base, shape, filters, pixels, 1);
}

/* The pixels of a line. */
static inline int tw_pipeline_line(tw_pipeline p)
{
    if (p.conv.is_weight_gradient)
        return p.bundle * p.conv.group_channels;
    return p.transposed_m ? p.conv.plane : p.conv.image.w.output;
}

static inline int tw_pipeline_pitch(tw_pipeline p)
{
    const int line = tw_pipeline_line(p);
    return p.reuse > 1  ? tw_padded_line(p)
           : p.has_gaps ? tw_ceil_div(line, TW_SLAB) * TW_SLAB
                        : line;
}

static inline int tw_pipeline_rows(tw_pipeline p)
{
    const tw_product_args *c = &p.conv;
    const int lines = p.transposed_m ? c->batch : c->batch * c->image.d.output * c->image.h.output;
    return (c->is_weight_gradient ? c->taps : lines) * tw_pipeline_pitch(p);
}

/* The pixels and filters that blocks which run together load, if a band has so many tiles. */
static inline int tw_band_span(tw_pipeline p, int band)
{
    const int together = 128;
    const int rows = tw_ceil_div(tw_max(tw_pipeline_rows(p), 1), p.tile_m);
    const int along = tw_min(rows, tw_ceil_div(together, band));
    return along * p.tile_m + tw_ceil_div(together, along) * p.tile_n;
}

/* The filters of a band. Blocks that run together should cover something near a square, but a band
 * must divide the tiles. */
static inline int tw_pipeline_band(tw_pipeline p)
{
    const int widest = 2048, tiles = tw_ceil_div(tw_pipeline_columns(p), p.tile_n);
    int narrow = tw_min(tiles, widest / p.tile_n), wide = narrow;
    while (tiles % narrow)
        --narrow;
    while (tiles % wide)
        ++wide;
    return (tw_band_span(p, narrow) < tw_band_span(p, wide) ? narrow : wide) * p.tile_n;
}

static inline int64_t tw_most_blocks(tw_pipeline p, int64_t each, int multiprocessors)
{
    if (p.cluster_splits > 1) /* A job's sums take the place of the stages, so it is the last. */
        return p.conv.schedule.jobs;
    return p.streams ? tw_min(multiprocessors, TW_MOST_STREAMS) : each * multiprocessors;
}

/* The grid has so many blocks for each multiprocessor, which share out the jobs. */
static inline tw_status tw_pipeline_launch(tw_entry entry, tw_pipeline p, const tw_task *task,
                                           tw_grid each, void *stream)
{
    const tw_product_args conv = p.conv;
    const tw_matrices pixels = tw_pixel_matrices(p), weights = tw_weight_matrices(p, task);
    const int steps = tw_ceil_div(weights.terms, tw_pipeline_step(p));
    const int loads = (conv.is_gemm ? 1 : weights.layers) / p.reuse * steps;
    int multiprocessors = 0;
    tw_pipeline_args args = TW_ZEROED;
    args.conv = conv;
    args.rows = tw_pipeline_rows(p), args.line = tw_pipeline_line(p);
    args.pitch = tw_divisor_of(tw_pipeline_pitch(p));
    args.channel_steps = tw_divisor_of(steps);
    args.loads_each = loads / tw_pipeline_splits(p);
    args.loads_over = loads % tw_pipeline_splits(p);
    args.pixel_layer_step = conv.input_matrix_pitch != 0,
    args.weight_layer_step = conv.weight_matrix_pitch != 0;
    if (p.has_phases)
        args.phases = tw_phases_of(task);
    /* Rows outside a matrix load slowly, so a box is no longer than the matrix. */
    const bool trims_m = p.axes == 0 && !p.transposed_m;
    const bool trims_n = p.cluster == 1 && !p.transposed_n;
    args.pixel_rows = trims_m ? tw_min(p.tile_m, conv.m) : p.tile_m + p.halo;
    args.weight_rows = trims_n ? tw_min(p.tile_n, conv.n) : p.tile_n;
    if (tw_hopper_prepare(entry, &multiprocessors))
        return TW_DEVICE_ERROR;
    if (tw_map_matrices(p, &args.weight_map, weights, p.transposed_n, tw_filter_bytes(p),
                        args.weight_rows / p.cluster) ||
        (p.axes == 0 ? tw_map_matrices(p, &args.pixel_map, pixels, p.transposed_m, p.step_bytes,
                                       args.pixel_rows)
                     : tw_map_windows(p, &args)) ||
        (tw_stores_by_tma(p) &&
         tw_map_like_output(p, &args.output_map, conv.output, p.swapped ? TW_SLAB : p.strip,
                            p.swapped ? p.strip : 16)) ||
        (p.element_stages &&
         tw_map_like_output(p, &args.element_map, tw_element_tensor(&conv.epilogue),
                            tw_element_box(p), TW_SLAB)))
        return TW_UNSUPPORTED;
    const int64_t most = tw_most_blocks(p, each.blocks, multiprocessors);
    const uint32_t clusters = (uint32_t)tw_long_min(conv.schedule.jobs, most / p.cluster);
    args.keeps_weights = loads * p.reuse <= p.stages && conv.tile >= conv.n &&
                         clusters % tw_ceil_div(conv.n, p.tile_n) == 0;
    args.stream = tw_stream_of(conv.schedule.jobs, loads, clusters);
    const tw_grid grid = {(int64_t)clusters * p.cluster, each.block_size, each.shared_bytes};
    return tw_launch_clusters(entry, grid, p.cluster * p.cluster_splits, &args, stream);
}

#endif
