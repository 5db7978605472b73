/* Copies tensors of 16-bit elements so that the TMA can read them: with channels last, and pixels
 * that lie a multiple of 8 apart. One launch does an input and its weights. */
#ifndef TW_KERNEL_CONV_REPACK_H
#define TW_KERNEL_CONV_REPACK_H

#include "tile/product.h"

enum {
    TW_REPACK_BLOCK = 256,
    TW_REPACK_SIDE = 64,                      /* A block moves this many channels and positions. */
    TW_REPACK_PITCH = TW_REPACK_SIDE / 2 + 1, /* Words. An odd number spreads them over banks. */
    TW_REPACK_SHARED_BYTES = 4 * TW_REPACK_SIDE * TW_REPACK_PITCH
};

/* From a dense [images][channels][positions] to [images][positions][channels]. With one position,
 * rows only move apart, and a thread has one chunk of a row for its tile. */
typedef struct tw_repack {
    const uint16_t *from;
    uint16_t *to;
    int images, channels, positions;
    tw_divisor channel_tiles, position_tiles;
    uint32_t blocks;
} tw_repack;

typedef struct tw_repack_args {
    tw_repack first, second;
} tw_repack_args;

TW_HOST_DEVICE int tw_repacked_pitch(int channels)
{
    return (channels + 7) & ~7;
}

static inline tw_repack tw_repack_of(int64_t images, int channels, int positions)
{
    const int across = tw_ceil_div(channels, positions == 1 ? 8 : TW_REPACK_SIDE);
    const int along = tw_ceil_div(positions, TW_REPACK_SIDE);
    const int64_t tiles = images * across * along;
    const tw_repack repack = {
        NULL,
        NULL,
        (int)images,
        channels,
        positions,
        tw_divisor_of(tw_max(across, 1)),
        tw_divisor_of(tw_max(along, 1)),
        (uint32_t)tw_long_ceil_div(tiles, positions == 1 ? TW_REPACK_BLOCK : 1)};
    return repack;
}

/* Eight neighbours, or those of them that exist, from a row of `length`. Rows are aligned as far as
 * their length allows. */
TW_DEVICE void tw_repack_load(uint32_t *words, const uint16_t *from, int left, int length)
{
    if (length % 8 == 0 && left > 0) {
        tw_raw_load(words, from, 16);
    } else if (length % 4 == 0) {
        TW_EACH (i, 2)
            if (4 * i < left)
                tw_raw_load(words + 2 * i, from + 4 * i, 8);
    } else if (length % 2 == 0) {
        TW_EACH (i, 4)
            if (2 * i < left)
                tw_raw_load(words + i, from + 2 * i, 4);
    } else {
        TW_EACH (i, 8)
            if (i < left)
                words[i / 2] |= (uint32_t)from[i] << 16 * (i % 2);
    }
}

TW_DEVICE void tw_space_rows(tw_repack r, tw_thread self)
{
    uint32_t row = self.block * TW_REPACK_BLOCK + self.id, words[4] = {0};
    const int channel = tw_divmod(&row, r.channel_tiles) * 8;
    if ((int)row >= r.images)
        return;
    tw_repack_load(words, r.from + (int64_t)row * r.channels + channel, r.channels - channel,
                   r.channels);
    tw_raw_store(r.to + (int64_t)row * tw_repacked_pitch(r.channels) + channel, words, 16);
}

/* Through shared memory. */
TW_DEVICE void tw_turn_tile(tw_repack r, tw_thread self)
{
    uint32_t image = self.block;
    const int channel = tw_divmod(&image, r.channel_tiles) * TW_REPACK_SIDE;
    const int position = tw_divmod(&image, r.position_tiles) * TW_REPACK_SIDE;
    const int64_t origin = (int64_t)image * r.channels * r.positions;
    const int major = (int)self.id / 8, minor = (int)self.id % 8;
    uint32_t *table = (uint32_t *)tw_shared(); /* [position][pair of channels] */

    const int c = channel + 2 * major, p = position + 8 * minor;
    uint32_t even[4] = {0}, odd[4] = {0};
    if (c < r.channels) {
        const uint16_t *from = r.from + origin + (int64_t)c * r.positions + p;
        tw_repack_load(even, from, r.positions - p, r.positions);
        tw_repack_load(odd, from + r.positions, c + 1 < r.channels ? r.positions - p : 0,
                       r.positions);
    }
    TW_EACH (i, 8)
        table[(8 * minor + i) * TW_REPACK_PITCH + major] =
            (even[i / 2] >> 16 * (i % 2) & 0xffffU) | odd[i / 2] >> 16 * (i % 2) << 16;
    tw_barrier();

    TW_UNROLL
    for (int row = major; row < TW_REPACK_SIDE; row += TW_REPACK_BLOCK / 8) {
        const uint32_t *pairs = table + row * TW_REPACK_PITCH + 4 * minor;
        const uint32_t words[4] = {pairs[0], pairs[1], pairs[2], pairs[3]};
        if (position + row < r.positions && channel + 8 * minor < r.channels)
            tw_raw_store(r.to +
                             ((int64_t)image * r.positions + position + row) *
                                 tw_repacked_pitch(r.channels) +
                             channel + 8 * minor,
                         words, 16);
    }
}

TW_DEVICE void tw_repack_thread(tw_repack_args args, tw_thread self)
{
    const bool is_first = self.block < args.first.blocks;
    const tw_repack r = is_first ? args.first : args.second;
    self.block -= is_first ? 0 : args.first.blocks;
    if (r.positions == 1)
        tw_space_rows(r, self);
    else
        tw_turn_tile(r, self);
}

/* It has no blocks if the tensor lies as it should already. */
static inline tw_repack tw_needed_repack(int64_t images, int channels, int positions, bool is_last)
{
    if (!is_last && positions != 1)
        return tw_repack_of(images, channels, positions);
    return tw_repack_of(channels % 8 ? images * positions : 0, channels, 1);
}

/* Its channels are the tensor's second axis. */
static inline tw_repack tw_repack_of_images(const tw_tensor *tensor, int layout)
{
    int positions = 1;
    for (int axis = 2; axis < tensor->rank; ++axis)
        positions *= (int)tensor->shape[axis];
    return tw_needed_repack(tensor->shape[0], (int)tensor->shape[1], positions,
                            tw_is_channels_last(layout));
}

/* A GEMM's matrices are images, and its terms are their channels. */
static inline tw_repack tw_repack_of_matrices(const tw_task *task, bool is_b)
{
    const int64_t *facts = task->facts;
    const int layout = task->problem.layout;
    return tw_needed_repack(facts[TW_FACT_GROUPS], (int)facts[TW_FACT_K],
                            (int)facts[is_b ? TW_FACT_N : TW_FACT_M],
                            layout == TW_RC || layout == (is_b ? TW_CC : TW_RR));
}

/* The output's gradient is copied as an input is. A transposed convolution's weights have their
 * channels outermost, so they are one image. */
static inline tw_repack_args tw_repacks_of(const tw_task *task, bool of_input, bool of_weights)
{
    const int64_t *facts = task->facts;
    const bool is_gradient = task->problem.op == TW_CONV_BWD_WEIGHT;
    const bool is_gemm = task->problem.op == TW_GEMM;
    const tw_tensor *weights = &task->inputs[!is_gradient];
    tw_repack_args both = TW_ZEROED;
    if (of_input && is_gemm)
        both.first = tw_repack_of_matrices(task, false);
    else if (of_input)
        both.first = tw_repack_of_images(&task->inputs[is_gradient], (int)facts[TW_FACT_LAYOUT]);
    if (of_weights && is_gemm)
        both.second = tw_repack_of_matrices(task, true);
    else if (of_weights && tw_is_transposed(task->problem.op))
        both.second = tw_repack_of(1, (int)weights->shape[0], (int)weights->strides[0]);
    else if (of_weights)
        both.second = tw_repack_of_images(
            weights, (int)facts[is_gradient ? TW_FACT_OUTPUT_LAYOUT : TW_FACT_WEIGHT_LAYOUT]);
    return both;
}

static inline size_t tw_copy_bytes(tw_repack r)
{
    return (size_t)r.images * (size_t)r.positions * (size_t)tw_repacked_pitch(r.channels) *
           sizeof *r.to;
}

static inline size_t tw_copy_workspace_bytes(const tw_task *task, bool of_input, bool of_weights)
{
    const tw_repack_args both = tw_repacks_of(task, of_input, of_weights);
    return tw_copy_bytes(both.first) + tw_copy_bytes(both.second);
}

/* Enqueues the copies into the start of the workspace, points `args` at them, and leaves it the
 * rest of the workspace. `entry` runs tw_repack_thread. */
static inline tw_status tw_repack_operands(tw_entry entry, tw_repack_args both,
                                           tw_product_args *args, void *stream)
{
    both.first.from = (const uint16_t *)args->input,
    both.second.from = (const uint16_t *)args->weights;
    both.first.to = (uint16_t *)args->workspace;
    both.second.to = both.first.to + tw_copy_bytes(both.first) / sizeof(uint16_t);
    args->workspace = (char *)both.second.to + tw_copy_bytes(both.second);
    if (both.first.blocks)
        args->input = both.first.to;
    /* A matrix of one row may need no copy, and yet have had another pitch. */
    if (both.first.blocks || (args->is_gemm && both.first.channels)) {
        args->image.channel_pitch = 1;
        args->image.w.pitch = tw_repacked_pitch(both.first.channels);
        args->image.h.pitch = args->image.w.pitch * args->image.w.size;
        args->image.d.pitch = args->image.h.pitch * args->image.h.size;
        args->image.pitch = args->image.d.pitch * args->image.d.size;
        args->input_matrix_pitch = args->is_batched ? args->image.pitch : 0;
    }
    if (both.second.blocks)
        args->weights = both.second.to;
    if (args->is_gemm && both.second.channels) {
        args->filter_pitch = tw_repacked_pitch(args->k);
        args->weight_matrix_pitch = args->is_batched ? args->n * args->filter_pitch : 0;
    }
    const tw_grid grid =
        tw_grid_of(both.first.blocks + both.second.blocks, TW_REPACK_BLOCK, TW_REPACK_SHARED_BYTES);
    return grid.blocks ? tw_launch(entry, grid, &both, stream) : TW_OK;
}

#endif
