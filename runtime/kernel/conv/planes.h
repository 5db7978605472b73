/* For the CPU, with channels first: registers whose lanes are neighbouring pixels. */
#ifndef TW_KERNEL_CONV_PLANES_H
#define TW_KERNEL_CONV_PLANES_H

#include "kernel/conv/pack.h"

/* The elements of `lanes` from `offset` on, `stride` apart, in a packed input. Other lanes are 0.
 */
TW_DEVICE tw_real tw_load_pixels(const tw_product_args *args, int offset, int stride, tw_mask lanes)
{
    const int last_start = args->batch * args->image.pitch - stride * TW_SIMD_LANES;
    const void *from = tw_element_at(args->dtype, args->input, offset);
    const bool is_inside = offset >= 0 && offset <= last_start;
    return (tw_real)((tw_int)tw_load_apart(args->dtype, from, stride, lanes, is_inside) & lanes);
}

/* Which of the columns from `first` on, a stride apart, are no padding. */
TW_DEVICE tw_mask tw_real_columns(tw_axis w, int first)
{
    const tw_int columns = tw_lane_numbers(0) * w.stride + first;
    return (columns >= 0) & (columns < w.size);
}

/* Finishes and stores `count` neighbouring pixels of one filter, in a packed output. */
TW_DEVICE void tw_finish_pixels(const tw_product_args *args, int64_t offset, int filter,
                                const float *sums, int count)
{
    for (int i = 0; i < count; i += TW_SIMD_LANES) {
        const tw_run run = {TW_SIMD_LANES, count - i, 1, offset + i, filter, 0, false};
        tw_real results = tw_vec_load(TW_FORMAT(TW_FP32, TW_SIMD_LANES), sums + i);
        tw_apply(&args->epilogue, run, &results);
        tw_run_store(args->epilogue.dtype, args->output, run, &results);
    }
}

#endif
