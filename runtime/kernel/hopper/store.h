/* Three ways for a consumer of the Hopper pipeline to write a slab: 64 rows and `columns` columns
 * of wgmma's result, whose first is pixel m and filter n. */
#ifndef TW_KERNEL_HOPPER_STORE_H
#define TW_KERNEL_HOPPER_STORE_H

#include "kernel/hopper/pipeline.h"

TW_DEVICE int tw_sum_pixel(tw_pipeline p, int i)
{
    return p.swapped ? tw_wgmma_column(i) : tw_wgmma_row(i);
}

TW_DEVICE int tw_sum_filter(tw_pipeline p, int i)
{
    return p.swapped ? tw_wgmma_row(i) : tw_wgmma_column(i);
}

/* The output pixel for a row of the product, or -1 if it has none. */
TW_DEVICE int tw_pixel_of_row(tw_pipeline p, const tw_pipeline_args *args, int row)
{
    if (!p.has_gaps)
        return row < args->rows ? row : -1;
    uint32_t line = row;
    const int w = tw_take_digit(&line, args->pitch);
    return row < args->rows && w < args->line ? (int)line * args->line + w : -1;
}

/* Adds the bias and applies the activation. Ahead of any store, so that the loads overlap. */
TW_DEVICE void tw_finish_slab(tw_pipeline p, float *sums, int columns, int n)
{
    TW_UNROLL
    for (int i = 0; i < columns / 2; ++i)
        sums[i] = tw_finish_float(p.conv.epilogue, sums[i],
                                  tw_min(n + tw_sum_filter(p, i), p.conv.filters - 1));
}

/* As fp32, into the split's own matrix of pixels by filters, 1 or 2 filters at a time. */
TW_DEVICE void tw_store_partials(tw_pipeline p, const tw_pipeline_args *args, const float *sums,
                                 int columns, int m, int n, int split, int run)
{
    TW_UNROLL
    for (int i = 0; i < columns / 2; i += run) {
        const int pixel = tw_pixel_of_row(p, args, m + tw_sum_pixel(p, i));
        const int filter = n + tw_sum_filter(p, i);
        const uint32_t words[TW_VEC_WORDS] = {tw_bits_of(sums[i]), tw_bits_of(sums[i | 1])};
        if (pixel >= 0 && filter < p.conv.filters)
            tw_raw_store(tw_split_sum(p.conv, split, pixel, filter), words, 4 * run);
    }
}

/* Unlike tw_conv_output_offset, it knows the layout at compile time. */
TW_DEVICE uint16_t *tw_output_at(tw_pipeline p, int pixel, int filter)
{
    uint32_t image = pixel;
    const int position = tw_take_digit(&image, p.conv.by_plane);
    return (uint16_t *)p.conv.output +
           (p.channels_last ? pixel * p.conv.filters + filter
                            : ((int)image * p.conv.filters + filter) * p.conv.plane + position);
}

/* Element by element, for an output that is not made of whole 16-byte pieces. */
TW_DEVICE void tw_store_scattered(tw_pipeline p, const tw_pipeline_args *args, const float *sums,
                                  int columns, int m, int n)
{
    TW_UNROLL
    for (int i = 0; i < columns / 2; ++i) {
        const int pixel = tw_pixel_of_row(p, args, m + tw_sum_pixel(p, i));
        const int filter = n + tw_sum_filter(p, i);
        if (pixel >= 0 && filter < p.conv.filters)
            tw_element_store(p.conv.epilogue.dtype, tw_output_at(p, pixel, filter), 0, sums[i]);
    }
}

/* A chunk is staged as lines that run the way of the output's memory. If wgmma's rows run that way
 * too, each warp holds whole lines and is a team of its own. If not, the warpgroup is the team. */
TW_DEVICE bool tw_stages_transposed(tw_pipeline p)
{
    return p.swapped == p.channels_last;
}

TW_DEVICE void tw_team_barrier(tw_pipeline p, int consumer)
{
    if (tw_stages_transposed(p))
        tw_warpgroup_barrier(consumer);
    else
        __syncwarp();
}

/* Through shared memory, a chunk at a time. `ring` says which of the consumer's buffers is next. */
TW_DEVICE void tw_store_staged(tw_pipeline p, const tw_pipeline_args *args, tw_pipeline_memory at,
                               tw_ring *ring, int warp, const float *sums, int columns, int m,
                               int n)
{
    const bool transposed = tw_stages_transposed(p), by_tma = tw_stores_by_tma(p);
    const int team = transposed ? TW_WARPGROUP : 32, consumer = warp / 4;
    const int lines = transposed ? p.chunk : 16, line_bytes = 2 * (transposed ? TW_SLAB : p.chunk);
    const int lane = (int)threadIdx.x % 32, member = (int)threadIdx.x % team;
    const int team_row = transposed ? 0 : warp % 4 * 16;

    TW_UNROLL
    for (int column = 0; column < columns; column += p.chunk) {
        const uint32_t buffer = at.chunks + team_row * line_bytes +
                                (consumer * p.chunk_buffers + ring->stage) * tw_chunk_bytes(p);
        tw_ring_advance(ring, p.chunk_buffers);
        if (by_tma && member == 0 && p.chunk_buffers == 1)
            TW_TMA_AWAIT_STORES(0);
        if (by_tma && member == 0 && p.chunk_buffers == 2)
            TW_TMA_AWAIT_STORES(1);
        tw_team_barrier(p, consumer); /* The buffer's last contents have left. */

        TW_UNROLL
        for (int j = 0; j < p.chunk / 16; ++j) {
            uint32_t pairs[4];
            TW_UNROLL
            for (int k = 0; k < 4; ++k) {
                const float *two = sums + column / 2 + 8 * j + 2 * k;
                pairs[k] = p.conv.epilogue.dtype == TW_FP16 ? tw_raw_fp16x2(two[0], two[1])
                                                            : tw_raw_bf16x2(two[0], two[1]);
            }
            const int line = transposed ? 16 * j + lane / 16 * 8 + lane % 8 : lane % 16;
            const int piece = transposed ? warp % 4 * 2 + lane / 8 % 2 : 2 * j + lane / 16;
            tw_store_matrices(transposed, buffer + tw_swizzled(line_bytes, line, piece), pairs);
        }
        if (by_tma)
            tw_tma_publish();
        tw_team_barrier(p, consumer); /* The chunk is whole. */

        const int first_row = m + (p.swapped ? column : team_row);
        const int first_filter = n + (p.swapped ? team_row : column);
        if (by_tma) {
            if (member == 0)
                tw_tma_store(&args->output_map, buffer, first_filter, first_row);
            continue;
        }
        const int pieces = line_bytes / 16, piece = member % pieces;
        TW_UNROLL
        for (int first = 0; first < lines; first += team / pieces) {
            const int line = first + member / pieces;
            const int pixel =
                tw_pixel_of_row(p, args, first_row + (p.channels_last ? line : 8 * piece));
            const int filter = first_filter + (p.channels_last ? 8 * piece : line);
            const uint4 eight = tw_load_shared_16(buffer + tw_swizzled(line_bytes, line, piece));
            if (pixel >= 0 && filter < p.conv.filters)
                *(uint4 *)tw_output_at(p, pixel, filter) = eight;
        }
    }
}

#endif
