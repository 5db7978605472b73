/* How the CPU's products fetch the lines of their output, and store whole rows of it. */
#ifndef TW_KERNEL_CONV_OUTPUTS_H
#define TW_KERNEL_CONV_OUTPUTS_H

#include "tile/product.h"

static_assert(!TW_GPU, "this kernel is for the CPU");

/* For a result that exists. A store would have to wait for the line. */
TW_DEVICE void tw_prefetch_output(const tw_sink *sink, int row, int column)
{
    const int64_t offset = tw_run_at(sink, row, column, 1).offset;
    TW_PREFETCH(tw_address(TW_FORMAT(sink->epilogue.dtype, 1), sink->base, offset), 1);
}

/* Likewise for a tile of `rows` by `columns` with channels last, some tiles after the one from
 * `row` on. */
TW_DEVICE void tw_prefetch_outputs(const tw_sink *sink, int row, int rows, int column, int columns)
{
    enum { TILES_AHEAD = 4 };
    const int first = row + TILES_AHEAD * rows, line = 64 / TW_BYTES_OF(sink->epilogue.dtype);
    if (tw_map_has(sink->rows, first + rows - 1))
        TW_EACH (r, rows)
            TW_EACH (c, tw_ceil_div(columns, line))
                tw_prefetch_output(sink, first + r, column + c * line);
}

/* Finishes and stores the sums of a row, for the columns from `first` to `end`. */
TW_DEVICE void tw_store_row(const tw_sink *sink, int row, int first, int end, const tw_real *sums)
{
    int column = first;
    for (; column + TW_SIMD_LANES <= end; column += TW_SIMD_LANES) {
        tw_real own = sums[column / TW_SIMD_LANES];
        tw_run run = tw_run_at(sink, row, column, TW_SIMD_LANES);
        run.count = TW_SIMD_LANES; /* As a constant, it takes the tests out of the loop. */
        tw_apply(&sink->epilogue, run, &own);
        tw_run_store(sink->epilogue.dtype, sink->base, run, &own);
    }
    if (column < end) {
        tw_real own = sums[column / TW_SIMD_LANES];
        tw_sink_store(sink, row, column, TW_SIMD_LANES, &own);
    }
}

#endif
