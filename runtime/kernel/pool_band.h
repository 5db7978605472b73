/* For kernels that fold the rows of a window first, into a buffer of columns, and then fold along
 * that. A row that is too long for the buffer is cut into bands. */
#ifndef TW_KERNEL_POOL_BAND_H
#define TW_KERNEL_POOL_BAND_H

#include "kernel/pool.h"

typedef struct tw_band_args {
    tw_pool_args pool;
    const void *input_end;
    int outputs; /* Along W, in a band. */
} tw_band_args;

/* At most this far from the start of one window along W to that of the next. */
TW_SHARED_CODE int tw_band_stride(tw_pool_args args)
{
    return args.adaptive ? tw_ceil_div(args.w.size, args.w.output) : args.w.stride;
}

/* At most this many columns, padding included, lie under so many neighbouring outputs. */
TW_SHARED_CODE int tw_band_span(tw_pool_args args, int outputs)
{
    return (outputs - 1) * tw_band_stride(args) + (args.w.window - 1) * args.w.dilation + 1;
}

/* Cuts rows into bands of equal width, in whole tiles. `columns` must span at least one tile.
 * Unless `holds_padding`, only columns of the input take room. */
static inline tw_band_args tw_band_args_of(const tw_task *task, const tw_buffers *buffers,
                                           int columns, int tile, bool holds_padding)
{
    const tw_pool_args pool = tw_pool_args_of(task, buffers);
    const int tiles = tw_ceil_div(pool.w.output, tile);
    const int fitting = ((columns - tw_band_span(pool, 1)) / tw_band_stride(pool) + 1) / tile;
    const int bands = !holds_padding && pool.w.size <= columns ? 1 : tw_ceil_div(tiles, fitting);
    const tw_band_args args = {pool, (const char *)pool.input + task->inputs[0].bytes,
                               tw_ceil_div(tiles, bands) * tile};
    return args;
}

/* Each range runs up to its end, which it does not include. */
typedef struct tw_columns {
    int first, end;               /* The outputs of a band. */
    int padded_first, padded_end; /* The columns under them, */
    int real_first, real_end;     /* and those of them that are in the input. */
} tw_columns;

/* The last band's columns also cover the outputs by which its last tile hangs over the row. */
TW_DEVICE tw_columns tw_band_columns(tw_pool_args args, int band, int outputs, int tile)
{
    tw_columns c;
    c.first = band * outputs;
    c.end = tw_min(c.first + outputs, args.w.output);
    const tw_window last = tw_pool_window(args, args.w, tw_ceil_div(c.end, tile) * tile - 1);
    c.padded_first = tw_pool_window(args, args.w, c.first).start;
    c.padded_end = last.start + (last.taps - 1) * args.w.dilation + 1;
    c.real_first = tw_min(tw_max(c.padded_first, 0), c.padded_end);
    c.real_end = tw_max(tw_min(c.padded_end, args.w.size), c.real_first);
    return c;
}

#endif
