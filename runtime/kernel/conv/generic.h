/* The generic kernel of the products: 64-bit offsets, any strides, and sums in double precision,
 * which is exact for int8. The checker runs it on large problems, so a thread computes a tile,
 * whose outputs share their loads. */
#ifndef TW_KERNEL_CONV_GENERIC_H
#define TW_KERNEL_CONV_GENERIC_H

#include "tile/product.h"

/* A GPU's tile must fit a thread's registers. The CPU's is large, so that converting the operands
 * costs little beside multiplying them, for which its compiler makes vectors of the filters. */
enum {
    TW_GENERIC_PIXELS = TW_GPU ? 4 : 64,
    TW_GENERIC_FILTERS = TW_GPU ? 4 : 32,
    TW_GENERIC_CHANNELS = TW_GPU ? 1 : 32, /* That are converted at a time. */
    TW_GENERIC_CONV_BLOCK = TW_GPU ? 64 : 1
};

typedef struct tw_generic_axis {
    int64_t size, output, window, stride, dilation, pad;
} tw_generic_axis;

/* Every operator is given as a convolution, or a transposed one. Each tensor's `matrix` pitch leads
 * to the next group. */
typedef struct tw_generic_conv_args {
    const void *input, *weights;
    void *output;
    int dtype;
    bool is_transposed;
    tw_epilogue epilogue;
    tw_pitches in_input, in_weights, in_output;
    tw_generic_axis axes[TW_MAX_AXES];
    int64_t m, n, groups, channels, taps;
    int64_t group_filters; /* For the steps' tensors, which a GEMM's batch shares. */
    int64_t filter_tiles, items, teams;
    int team; /* Threads that share a tile's taps: one, or a block. */
} tw_generic_conv_args;

static inline void tw_swap(int64_t *a, int64_t *b)
{
    const int64_t first = *a;
    *a = *b, *b = first;
}

/* The weights' gradient convolves the input with the output's gradient, with the channels as its
 * batch and the batch as its channels. */
static inline void tw_generic_convolve(const tw_task *task, tw_generic_conv_args *args)
{
    const tw_problem *p = &task->problem;
    const int x = p->op == TW_CONV_BWD_WEIGHT;
    const tw_tensor *input = &task->inputs[x], *weights = &task->inputs[!x],
                    *output = task->outputs;
    args->groups = p->groups, args->channels = input->shape[1] / p->groups;
    args->m = output->shape[x], args->group_filters = args->n = output->shape[!x] / p->groups;
    args->in_input.matrix = args->channels * args->in_input.channel;
    args->in_weights.matrix =
        (args->is_transposed ? args->channels : args->n) * weights->strides[x];
    args->in_output.matrix = args->n * output->strides[!x];
    if (x || args->is_transposed)
        tw_swap(&args->in_weights.outer, &args->in_weights.channel);
    if (x) {
        args->channels = p->batch;
        tw_swap(&args->in_input.outer, &args->in_input.channel);
        tw_swap(&args->in_output.outer, &args->in_output.channel);
    }
    for (int axis = 0; axis < task->axes; ++axis) {
        const tw_generic_axis own = {input->shape[2 + axis],
                                     output->shape[2 + axis],
                                     weights->shape[2 + axis],
                                     (x ? p->dilation : p->stride)[axis],
                                     (x ? p->stride : p->dilation)[axis],
                                     p->pad_left[axis]};
        args->axes[TW_MAX_AXES - task->axes + axis] = own;
        args->m *= own.output, args->taps *= own.window;
    }
}

static inline tw_status tw_generic_conv_launch(tw_entry entry, const tw_task *task,
                                               const tw_buffers *buffers, void *stream)
{
    const int64_t most_blocks = 1 << 20;
    const tw_generic_axis absent = {1, 1, 1, 1, 1, 0};
    const int x = task->problem.op == TW_CONV_BWD_WEIGHT;
    tw_generic_conv_args args = TW_ZEROED;
    args.input = buffers->inputs[x], args.weights = buffers->inputs[!x];
    args.output = buffers->outputs[0];
    args.dtype = task->problem.dtype, args.is_transposed = tw_is_transposed(task->problem.op);
    args.epilogue = tw_epilogue_of(task, buffers);
    args.in_input = tw_pitches_of(task, &task->inputs[x]);
    args.in_weights = tw_pitches_of(task, &task->inputs[!x]);
    args.in_output = tw_pitches_of(task, &task->outputs[0]);
    args.axes[0] = args.axes[1] = args.axes[2] = absent, args.taps = 1;
    if (task->problem.op == TW_GEMM) {
        args.m = args.axes[2].size = args.axes[2].output = task->problem.m;
        args.n = task->problem.n, args.channels = task->problem.k;
        args.groups = task->facts[TW_FACT_GROUPS];
    } else {
        tw_generic_convolve(task, &args);
    }
    args.filter_tiles = (args.n - 1) / TW_GENERIC_FILTERS + 1;
    args.items = ((args.m - 1) / TW_GENERIC_PIXELS + 1) * args.groups * args.filter_tiles;
    /* A gradient of weights has few results, each a sum over the whole batch. */
    args.team =
        args.taps >= 4 * TW_GENERIC_CONV_BLOCK && args.items < 1 << 16 ? TW_GENERIC_CONV_BLOCK : 1;
    const int64_t wanted = (args.items * args.team - 1) / TW_GENERIC_CONV_BLOCK + 1;
    const int64_t blocks = wanted < most_blocks ? wanted : most_blocks;
    args.teams = blocks * TW_GENERIC_CONV_BLOCK / args.team;
    const int64_t shared_bytes = args.team > 1 ? args.team * (int64_t)sizeof(double) : 0;
    return tw_launch(entry, tw_grid_of(blocks, TW_GENERIC_CONV_BLOCK, shared_bytes), &args, stream);
}

typedef struct tw_generic_pixel {
    int64_t image, along[TW_MAX_AXES];
} tw_generic_pixel;

TW_DEVICE tw_generic_pixel tw_generic_pixel_at(const tw_generic_conv_args *args, int64_t number)
{
    tw_generic_pixel pixel = TW_ZEROED;
    for (int slot = TW_MAX_AXES - 1; slot >= 0; --slot) {
        pixel.along[slot] = number % args->axes[slot].output;
        number /= args->axes[slot].output;
    }
    pixel.image = number;
    return pixel;
}

typedef struct tw_generic_tile {
    int64_t pixel, group, filter; /* The first of each. */
    int pixels, filters;          /* That exist. */
    tw_generic_pixel places[TW_GENERIC_PIXELS];
    double sums[TW_GENERIC_PIXELS][TW_GENERIC_FILTERS];
} tw_generic_tile;

/* Its constant bound lets a GPU's compiler unroll the loop, and keep the tile in registers. */
#define TW_EACH_OF(i, count, most) for (int i = 0; i < (most) && i < (count); ++i)

TW_DEVICE int tw_generic_count(int64_t left, int most)
{
    return left < most ? (int)left : most;
}

TW_DEVICE void tw_generic_start(const tw_generic_conv_args *args, int64_t item,
                                tw_generic_tile *tile)
{
    tile->filter = item % args->filter_tiles * TW_GENERIC_FILTERS;
    tile->group = item / args->filter_tiles % args->groups;
    tile->pixel = item / args->filter_tiles / args->groups * TW_GENERIC_PIXELS;
    tile->pixels = tw_generic_count(args->m - tile->pixel, TW_GENERIC_PIXELS);
    tile->filters = tw_generic_count(args->n - tile->filter, TW_GENERIC_FILTERS);
    TW_EACH_OF (i, tile->pixels, TW_GENERIC_PIXELS)
        tile->places[i] = tw_generic_pixel_at(args, tile->pixel + i);
}

/* Where in the input an output has a tap. It is negative between a transposed stride's steps. */
TW_DEVICE int64_t tw_generic_position(const tw_generic_conv_args *args, tw_generic_axis axis,
                                      int64_t output, int64_t tap)
{
    if (!args->is_transposed)
        return output * axis.stride + tap * axis.dilation - axis.pad;
    const int64_t spread = output + axis.pad - tap * axis.dilation;
    return axis.stride == 1 ? spread : spread % axis.stride ? -1 : spread / axis.stride;
}

/* Where each pixel of the tile has a tap, in channel 0, or -1. Returns where the weights have it.
 */
TW_DEVICE int64_t tw_generic_find_tap(const tw_generic_conv_args *args, const tw_generic_tile *tile,
                                      int64_t tap, int64_t *offsets)
{
    int64_t in_weights = 0;
    TW_EACH_OF (i, tile->pixels, TW_GENERIC_PIXELS)
        offsets[i] = tile->places[i].image * args->in_input.outer;
    for (int slot = TW_MAX_AXES - 1; slot >= 0; --slot) {
        const tw_generic_axis axis = args->axes[slot];
        const int64_t own = tap % axis.window;
        tap /= axis.window, in_weights += own * args->in_weights.along[slot];
        TW_EACH_OF (i, tile->pixels, TW_GENERIC_PIXELS) {
            const int64_t position =
                tw_generic_position(args, axis, tile->places[i].along[slot], own);
            const bool is_real = offsets[i] >= 0 && position >= 0 && position < axis.size;
            offsets[i] = is_real ? offsets[i] + position * args->in_input.along[slot] : -1;
        }
    }
    return in_weights;
}

/* So many elements, `pitch` apart, and zeros up to `most`. */
TW_DEVICE void tw_generic_gather(int dtype, const void *base, int64_t first, int64_t pitch,
                                 int count, int most, double *to)
{
    /* The CPU's compiler would leave the choice of the type in the loop. */
    if (!TW_GPU && dtype == TW_FP32 && count == most)
        for (int i = 0; i < most; ++i)
            to[i] = ((const float *)base)[first + i * pitch];
    else
        for (int i = 0; i < most; ++i)
            to[i] = i < count ? tw_element_load(dtype, base, first + i * pitch) : 0;
}

TW_DEVICE void tw_generic_add_tap(const tw_generic_conv_args *args, int64_t tap,
                                  tw_generic_tile *tile)
{
    const int dtype = args->dtype;
    const tw_pitches *x = &args->in_input, *w = &args->in_weights;
    int64_t offsets[TW_GENERIC_PIXELS] = {0};
    const int64_t origin = tw_generic_find_tap(args, tile, tap, offsets) + tile->group * w->matrix +
                           tile->filter * w->outer;

    for (int64_t first = 0; first < args->channels; first += TW_GENERIC_CHANNELS) {
        const int depth = tw_generic_count(args->channels - first, TW_GENERIC_CHANNELS);
        double weights[TW_GENERIC_CHANNELS][TW_GENERIC_FILTERS], values[TW_GENERIC_CHANNELS];
        TW_EACH_OF (k, depth, TW_GENERIC_CHANNELS)
            tw_generic_gather(dtype, args->weights, origin + (first + k) * w->channel, w->outer,
                              tile->filters, TW_GENERIC_FILTERS, weights[k]);

        TW_EACH_OF (i, tile->pixels, TW_GENERIC_PIXELS) {
            if (args->is_transposed && offsets[i] < 0)
                continue;
            tw_generic_gather(dtype, args->input,
                              offsets[i] + tile->group * x->matrix + first * x->channel, x->channel,
                              offsets[i] < 0 ? 0 : depth, TW_GPU ? 1 : depth, values);
            double sums[TW_GENERIC_FILTERS] = {0}; /* Few enough for the CPU's registers. */
            TW_EACH_OF (k, depth, TW_GENERIC_CHANNELS)
                TW_EACH (j, TW_GENERIC_FILTERS)
                    sums[j] += values[k] * weights[k][j];
            TW_EACH (j, TW_GENERIC_FILTERS)
                tile->sums[i][j] += sums[j];
        }
    }
}

/* Gives the first thread of a block the sums of all, added up in their order. */
TW_DEVICE void tw_generic_join(tw_generic_tile *tile, uint32_t member)
{
#if TW_GPU
    double *const shares = (double *)tw_shared();
    TW_EACH (own, TW_GENERIC_PIXELS * TW_GENERIC_FILTERS) {
        double *const sum = &tile->sums[own / TW_GENERIC_FILTERS][own % TW_GENERIC_FILTERS];
        shares[member] = *sum;
        tw_barrier();
        TW_KEEP_ROLLED
        for (int other = 1; member == 0 && other < TW_GENERIC_CONV_BLOCK; ++other)
            *sum += shares[other];
        tw_barrier();
    }
#else
    (void)tile, (void)member;
#endif
}

/* As an epilogue wants it. */
TW_DEVICE float tw_generic_sum(const tw_generic_conv_args *args, const tw_generic_tile *tile,
                               int number)
{
#if TW_GPU
    double sum = 0; /* With an index, the tile would not stay in registers. */
    TW_EACH (own, TW_GENERIC_PIXELS * TW_GENERIC_FILTERS)
        sum = own == number ? tile->sums[own / TW_GENERIC_FILTERS][own % TW_GENERIC_FILTERS] : sum;
#else
    const double sum = tile->sums[number / TW_GENERIC_FILTERS][number % TW_GENERIC_FILTERS];
#endif
    return args->dtype == TW_INT8 ? tw_float_from_bits((uint32_t)(int64_t)sum) : (float)sum;
}

/* Of the filters, that one run may take: its pitch is an int. */
TW_DEVICE int tw_generic_run_length(const tw_generic_conv_args *args)
{
    return args->in_output.channel <= INT32_MAX / TW_PART_LANES ? TW_PART_LANES : 1;
}

/* A run from sum `number` of the tile on, in row-major order. */
TW_DEVICE void tw_generic_store(const tw_generic_conv_args *args, const tw_generic_tile *tile,
                                int number)
{
    const int i = number / TW_GENERIC_FILTERS, j = number % TW_GENERIC_FILTERS;
    if (j >= tile->filters)
        return;
    const tw_generic_pixel place =
        TW_GPU ? tw_generic_pixel_at(args, tile->pixel + i) : tile->places[i];
    const tw_pitches *y = &args->in_output;
    const int64_t filter = tile->filter + j;
    int64_t offset = place.image * y->outer + tile->group * y->matrix + filter * y->channel;
    TW_EACH (slot, TW_MAX_AXES)
        offset += place.along[slot] * y->along[slot];
    const int count = tw_min(tile->filters - j, tw_generic_run_length(args));
    const tw_run run = {TW_PART_LANES,
                        count,
                        count > 1 ? (int)y->channel : 1,
                        offset,
                        tile->group * args->group_filters + filter,
                        tile->pixel + i,
                        true};

    float sums[TW_PART_LANES] = {0};
    TW_EACH_OF (lane, count, TW_PART_LANES)
        sums[lane] = tw_generic_sum(args, tile, number + lane);
    tw_real result;
    TW_COPY(&result, sums, sizeof result);
    /* Not tw_apply, which wants to know the steps at compile time. */
    tw_epilogue left = args->epilogue;
    for (; left.count > 0; left = tw_later_steps(left))
        result = tw_apply_step(&left, ~0, result, tw_step_operands(&left, ~0, run).part[0]);
    result = tw_as_result(&left, result);
    tw_run_store(left.dtype, args->output, run, &result);
}

#endif
