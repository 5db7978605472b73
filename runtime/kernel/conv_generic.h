/* The generic kernel of convolution and GEMM: 64-bit offsets, any strides, and sums in double
 * precision, which is exact for int8. The checker runs it on large problems, so a thread computes
 * a small tile, whose outputs share their loads. */
#ifndef TW_KERNEL_CONV_GENERIC_H
#define TW_KERNEL_CONV_GENERIC_H

#include "kernel/conv.h"

enum {
    TW_GENERIC_PIXELS = 8,
    TW_GENERIC_FILTERS = TW_COOPERATIVE ? 2 : 8, /* The CPU's compiler makes vectors of them. */
    TW_GENERIC_CONV_BLOCK = 64
};

typedef struct tw_generic_conv_args {
    tw_buffers buffers;
    tw_epilogue epilogue;
    tw_conv_steps input, weights, output;
    int64_t facts[TW_FACT_COUNT];
    int64_t filter_tiles, items, threads;
} tw_generic_conv_args;

static inline tw_status tw_generic_conv_launch(tw_entry entry, const tw_task *task,
                                               const tw_buffers *buffers, void *stream)
{
    const int64_t most_blocks = 1 << 20;
    tw_generic_conv_args args = TW_ZEROED;
    args.buffers = *buffers;
    args.epilogue = tw_epilogue_of(task, buffers);
    args.input = tw_conv_steps_of(task, &task->inputs[0]);
    args.weights = tw_conv_steps_of(task, &task->inputs[1]);
    args.output = tw_conv_steps_of(task, &task->outputs[0]);
    memcpy(args.facts, task->facts, sizeof args.facts);
    args.filter_tiles = (args.facts[TW_FACT_N] - 1) / TW_GENERIC_FILTERS + 1;
    args.items = ((args.facts[TW_FACT_M] - 1) / TW_GENERIC_PIXELS + 1) *
                 args.facts[TW_FACT_GROUPS] * args.filter_tiles;
    const int64_t wanted = (args.items - 1) / TW_GENERIC_CONV_BLOCK + 1;
    const int64_t blocks = wanted < most_blocks ? wanted : most_blocks;
    args.threads = blocks * TW_GENERIC_CONV_BLOCK;
    return tw_launch(entry, tw_grid_of(blocks, TW_GENERIC_CONV_BLOCK, 0), &args, stream);
}

/* The offset in the input of a pixel's tap, in channel 0; -1 in the padding. */
TW_DEVICE int64_t tw_generic_tap_offset(const tw_generic_conv_args *args, int64_t pixel,
                                        int64_t tap)
{
    int64_t offset = 0;
    for (int slot = TW_MAX_AXES - 1; slot >= 0; --slot) {
        const int64_t *along = args->facts + slot;
        const int64_t position = pixel % along[TW_FACT_OUTPUT_D] * along[TW_FACT_STRIDE_D] +
                                 tap % along[TW_FACT_WINDOW_D] * along[TW_FACT_DILATION_D] -
                                 along[TW_FACT_PAD_LEFT_D];
        if (position < 0 || position >= along[TW_FACT_SIZE_D])
            return -1;
        offset += position * args->input.along[slot];
        pixel /= along[TW_FACT_OUTPUT_D];
        tap /= along[TW_FACT_WINDOW_D];
    }
    return offset + pixel * args->input.outer;
}

typedef struct tw_generic_tile {
    int64_t pixel, group, filter; /* The first of each; the filter counts within the group. */
    double sums[TW_GENERIC_PIXELS][TW_GENERIC_FILTERS];
} tw_generic_tile;

TW_DEVICE void tw_generic_add_tap(const tw_generic_conv_args *args, int64_t tap,
                                  tw_generic_tile *tile)
{
    const int dtype = args->epilogue.dtype;
    const int64_t channels = args->facts[TW_FACT_GROUP_CHANNELS], n = args->facts[TW_FACT_N];
    int64_t offsets[TW_GENERIC_PIXELS];
    for (int i = 0; i < TW_GENERIC_PIXELS; ++i)
        offsets[i] = tile->pixel + i < args->facts[TW_FACT_M]
                         ? tw_generic_tap_offset(args, tile->pixel + i, tap)
                         : -1;

    for (int64_t channel = 0; channel < channels; ++channel) {
        const int64_t in_input = (tile->group * channels + channel) * args->input.channel;
        const int64_t in_weights = (tile->group * n + tile->filter) * args->weights.outer +
                                   channel * args->weights.channel + tap * args->weights.along[2];
        double weights[TW_GENERIC_FILTERS] = {0};
        TW_UNROLL
        for (int j = 0; j < TW_GENERIC_FILTERS; ++j)
            if (tile->filter + j < n)
                weights[j] = tw_element_load(dtype, args->buffers.inputs[1],
                                             in_weights + j * args->weights.outer);
        TW_UNROLL
        for (int i = 0; i < TW_GENERIC_PIXELS; ++i) {
            const double value = offsets[i] < 0 ? 0
                                                : tw_element_load(dtype, args->buffers.inputs[0],
                                                                  offsets[i] + in_input);
            TW_UNROLL
            for (int j = 0; j < TW_GENERIC_FILTERS; ++j)
                tile->sums[i][j] += value * weights[j];
        }
    }
}

TW_DEVICE void tw_generic_store(const tw_generic_conv_args *args, int64_t pixel, int64_t filter,
                                double sum)
{
    const int dtype = args->epilogue.dtype;
    const int64_t plane = args->facts[TW_FACT_PLANE];
    const int64_t offset = pixel / plane * args->output.outer + filter * args->output.channel +
                           pixel % plane * args->output.along[2];
    const uint32_t word = dtype == TW_INT8 ? (uint32_t)(int64_t)sum : tw_bits_of((float)sum);
    tw_store_result(dtype, args->buffers.outputs[0], offset,
                    tw_finish_sum(args->epilogue, word, filter));
}

#endif
