/* Turns channels-first tensors of 16-bit elements into channels-last ones, through shared memory.
 * One launch does an input and its weights. The channels are a multiple of 8. */
#ifndef TW_KERNEL_CONV_REPACK_H
#define TW_KERNEL_CONV_REPACK_H

#include "tile/product.h"

enum {
    TW_REPACK_BLOCK = 256,
    TW_REPACK_SIDE = 64,                      /* A block moves this many channels and positions. */
    TW_REPACK_PITCH = TW_REPACK_SIDE / 2 + 1, /* Words. An odd number spreads them over banks. */
    TW_REPACK_SHARED_BYTES = 4 * TW_REPACK_SIDE * TW_REPACK_PITCH
};

/* From a dense [images][channels][positions] to [images][positions][channels]. */
typedef struct tw_repack {
    const uint16_t *from;
    uint16_t *to;
    int channels, positions;
    tw_divisor channel_tiles, position_tiles;
    uint32_t blocks;
} tw_repack;

typedef struct tw_repack_args {
    tw_repack first, second;
} tw_repack_args;

static inline tw_repack tw_repack_of(const void *from, void *to, int64_t images, int channels,
                                     int positions)
{
    const int across = tw_ceil_div(channels, TW_REPACK_SIDE);
    const int along = tw_ceil_div(positions, TW_REPACK_SIDE);
    const tw_repack repack = {(const uint16_t *)from,
                              (uint16_t *)to,
                              channels,
                              positions,
                              tw_divisor_of(across),
                              tw_divisor_of(along),
                              (uint32_t)(images * across * along)};
    return repack;
}

/* Eight positions of one channel, or those of them that exist. */
TW_DEVICE void tw_repack_load(uint32_t *words, const uint16_t *from, int left, bool is_aligned)
{
    if (is_aligned && left > 0) {
        tw_raw_load(words, from, 16);
        return;
    }
    TW_EACH (i, 8)
        if (i < left)
            words[i / 2] |= (uint32_t)from[i] << 16 * (i % 2);
}

TW_DEVICE void tw_repack_thread(tw_repack_args args, tw_thread self)
{
    const bool is_first = self.block < args.first.blocks;
    const tw_repack r = is_first ? args.first : args.second;
    uint32_t image = is_first ? self.block : self.block - args.first.blocks;
    const int channel = tw_divmod(&image, r.channel_tiles) * TW_REPACK_SIDE;
    const int position = tw_divmod(&image, r.position_tiles) * TW_REPACK_SIDE;
    const int64_t origin = (int64_t)image * r.channels * r.positions;
    const int major = (int)self.id / 8, minor = (int)self.id % 8;
    uint32_t *table = (uint32_t *)tw_shared(); /* [position][pair of channels] */

    const int c = channel + 2 * major, p = position + 8 * minor;
    uint32_t even[4] = {0}, odd[4] = {0};
    if (c < r.channels) {
        const uint16_t *from = r.from + origin + (int64_t)c * r.positions + p;
        tw_repack_load(even, from, r.positions - p, r.positions % 8 == 0);
        tw_repack_load(odd, from + r.positions, r.positions - p, r.positions % 8 == 0);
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
            tw_raw_store(r.to + origin + (int64_t)(position + row) * r.channels + channel +
                             8 * minor,
                         words, 16);
    }
}

/* Of an operand that is to be copied. One with channels last need not be, nor weights of one tap.
 */

static inline size_t tw_input_copy_bytes(const tw_task *task, bool may_copy)
{
    const bool is_copied = may_copy && !tw_is_channels_last((int)task->facts[TW_FACT_LAYOUT]);
    return is_copied ? (size_t)task->inputs[task->problem.op == TW_CONV_BWD_WEIGHT].bytes : 0;
}

static inline size_t tw_weight_copy_bytes(const tw_task *task, bool may_copy)
{
    const int64_t *facts = task->facts;
    const int op = task->problem.op;
    const bool is_in_order =
        op == TW_CONV_BWD_WEIGHT
            ? tw_is_channels_last((int)facts[TW_FACT_OUTPUT_LAYOUT])
            : op == TW_CONV && (tw_is_channels_last((int)facts[TW_FACT_WEIGHT_LAYOUT]) ||
                                facts[TW_FACT_TAPS] == 1);
    return may_copy && !is_in_order ? (size_t)task->inputs[op != TW_CONV_BWD_WEIGHT].bytes : 0;
}

/* The output's gradient is copied as an input is. A transposed convolution's weights have their
 * channels outermost, so they are one image. */
static inline tw_repack tw_weight_repack(const tw_task *task, const tw_product_args *args, void *to)
{
    const int channels = args->group_channels;
    if (task->problem.op == TW_CONV_BWD_WEIGHT)
        return tw_repack_of(args->weights, to, args->batch, args->filters, args->plane);
    return task->problem.op == TW_CONV
               ? tw_repack_of(args->weights, to, args->filters, channels, args->taps)
               : tw_repack_of(args->weights, to, 1, channels, (int)task->inputs[1].strides[0]);
}

/* Enqueues the copies into the start of the workspace, points `args` at them, and leaves it the
 * rest of the workspace. `entry` runs tw_repack_thread. */
static inline tw_status tw_repack_operands(tw_entry entry, const tw_task *task, size_t input_bytes,
                                           size_t weight_bytes, tw_product_args *args, void *stream)
{
    const int channels = (int)task->facts[TW_FACT_CHANNELS];
    char *const input_copy = (char *)args->workspace, *const weight_copy = input_copy + input_bytes;
    args->workspace = weight_copy + weight_bytes;
    tw_repack_args both = TW_ZEROED;
    if (input_bytes) {
        both.first = tw_repack_of(args->input, input_copy, args->batch, channels,
                                  args->image.d.size * args->image.h.size * args->image.w.size);
        args->input = both.first.to;
        args->image.channel_pitch = 1;
        args->image.w.pitch = channels;
        args->image.h.pitch = args->image.w.pitch * args->image.w.size;
        args->image.d.pitch = args->image.h.pitch * args->image.h.size;
        args->image.pitch = args->image.d.pitch * args->image.d.size;
    }
    if (weight_bytes) {
        both.second = tw_weight_repack(task, args, weight_copy);
        args->weights = both.second.to;
    }
    const tw_grid grid =
        tw_grid_of(both.first.blocks + both.second.blocks, TW_REPACK_BLOCK, TW_REPACK_SHARED_BYTES);
    return tw_launch(entry, grid, &both, stream);
}

#endif
