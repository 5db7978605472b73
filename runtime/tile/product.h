/* The operands and outputs of the products. problem/conv_facts.h says how each is a matrix product
 * of M pixels, N filters and a depth of K. */
#ifndef TW_TILE_PRODUCT_H
#define TW_TILE_PRODUCT_H

#include "tile/product_args.h"

TW_HOST_DEVICE tw_cut tw_cut_groups(tw_product_args args)
{
    tw_cut cut = tw_cut_of(TW_BY_GROUP, args.groups, 1);
    cut.is_whole = args.is_gemm && !args.is_batched;
    return cut;
}

/* Where a group starts in each operand. */

TW_DEVICE int tw_input_origin(const tw_product_args *args, int group)
{
    return args->is_batched ? group * args->input_matrix_pitch
                            : group * args->group_channels * args->image.channel_pitch;
}

TW_DEVICE int tw_weight_origin(const tw_product_args *args, int group)
{
    return args->is_batched
               ? group * args->weight_matrix_pitch
               : group * args->n * (args->has_weights_in_place ? args->k : args->filter_pitch);
}

TW_DEVICE tw_map tw_output_rows(const tw_product_args *args, int first)
{
    if (args->is_batched || (args->is_gemm && args->has_output_view))
        return tw_strided_map(first, args->m, args->planes.w.pitch);
    return args->output_has_channels_last && !args->has_output_view
               ? tw_strided_map(first, args->m, args->filters)
               : tw_image_map(TW_PIXELS, first, args->m);
}

/* The output, from the job's pixel and filter on. */
TW_DEVICE tw_sink tw_output_sink(const tw_product_args *args, tw_job job)
{
    const bool is_last = args->output_has_channels_last;
    const int first_filter = args->is_batched ? 0 : job.group * args->n;
    const int line = is_last ? args->n : args->is_weight_gradient ? 0 : args->plane;
    const tw_sink sink = {args->output,
                          args->is_batched
                              ? job.group * args->output_matrix_pitch
                              : args->output_origin + first_filter * args->planes.channel_pitch,
                          first_filter,
                          &args->planes,
                          tw_output_rows(args, job.m),
                          tw_strided_map(job.n, args->n, args->planes.channel_pitch),
                          is_last ? TW_COLUMNS : TW_ROWS,
                          args->has_output_view ? line | args->output_run : line,
                          args->epilogue};
    return sink;
}

/* One image of the output. Its rows are the pixels of a plane, and its columns all filters. */
TW_DEVICE tw_sink tw_image_sink(const tw_product_args *args, int image)
{
    const tw_job all = TW_ZEROED;
    tw_sink sink = tw_output_sink(args, all);
    sink.origin = image * args->planes.pitch;
    sink.rows = tw_strided_map(0, args->plane, args->planes.w.pitch);
    sink.columns.end = args->filters;
    return sink;
}

/* The same for a view. In a kernel for views, the frame has it stand for tw_image_sink. */
TW_DEVICE tw_sink tw_image_view_sink(const tw_product_args *args, int image)
{
    tw_sink sink = tw_image_sink(args, image);
    sink.rows = tw_image_map(TW_PIXELS, 0, args->plane);
    return sink;
}

/* With split-K each split leaves its sums in the workspace as [split][pixel][filter], or turned
 * as [split][filter][pixel]. A second kernel adds them up in a fixed order. */
TW_DEVICE tw_sink tw_split_sink(const tw_product_args *args, tw_job job)
{
    tw_sink sink = tw_output_sink(args, job);
    if (args->splits > 1) {
        sink.base = (float *)args->workspace + (int64_t)job.split * args->m * args->filters;
        const bool is_turned = args->has_turned_splits;
        sink.rows = tw_strided_map(job.m, args->m, is_turned ? 1 : args->filters);
        sink.columns = tw_strided_map(job.n, args->n, is_turned ? args->m : 1);
        sink.origin = job.group * args->n * sink.columns.pitch;
        sink.along = is_turned ? TW_ROWS : TW_COLUMNS, sink.line = is_turned ? args->m : args->n;
        sink.epilogue = tw_no_epilogue();
    }
    return sink;
}

/* All that an operator decides about a job: sink[i][j] is the sum of a[i][k] * b[j][k] over its
 * terms, from job.first to job.end. Rows and columns count from the job's own, and terms from 0. */
typedef struct tw_product {
    tw_operand a, b;
    tw_sink sink;
} tw_product;

/* The forward product turned round: rows are taps and channels, and terms are pixels. */
TW_DEVICE tw_product tw_weight_gradient_of(const tw_product_args *args, tw_job job)
{
    const tw_format format = TW_FORMAT(args->dtype, 1);
    const bool is_last = args->gradient_has_channels_last;
    const tw_product product = {
        {tw_address(format, args->input, tw_input_origin(args, job.group)), args->dtype,
         &args->image, tw_image_map(TW_TAPS, job.m, args->m), tw_image_map(TW_PIXELS, 0, job.end),
         !args->input_has_channels_last, 1, args->is_small},
        {tw_address(format, args->weights, tw_weight_origin(args, job.group)), args->dtype,
         &args->gradient, tw_strided_map(job.n, args->n, args->filter_pitch),
         is_last ? tw_strided_map(0, job.end, args->filters) : tw_image_map(TW_PIXELS, 0, job.end),
         !is_last, is_last ? args->channel_run : 1, args->is_small},
        tw_split_sink(args, job)};
    return product;
}

/* K runs in the order of the weights in memory. */
TW_DEVICE tw_product tw_product_of(const tw_product_args *args, tw_job job)
{
    const tw_format format = TW_FORMAT(args->dtype, 1);
    const tw_image *image = &args->image;
    const bool is_gemm = args->is_gemm, in_place = args->has_weights_in_place;
    const bool runs_along_channels =
        is_gemm || image->channels_are_inner || (image->is_masked && args->taps == 1);
    const tw_product product = {
        {tw_address(format, args->input, tw_input_origin(args, job.group)), args->dtype, image,
         is_gemm ? tw_strided_map(job.m, args->m, image->w.pitch)
                 : tw_image_map(TW_PIXELS, job.m, args->m),
         is_gemm ? tw_strided_map(0, job.end, image->channel_pitch)
                 : tw_image_map(TW_TAPS, 0, job.end),
         args->input_has_channels_last, runs_along_channels ? args->channel_run : 1,
         args->is_small},
        {tw_address(format, args->weights, tw_weight_origin(args, job.group)), args->dtype, image,
         tw_strided_map(job.n, args->n, in_place ? 1 : args->filter_pitch),
         tw_strided_map(0, job.end,
                        is_gemm    ? args->weight_channel_pitch
                        : in_place ? args->n
                                   : 1),
         !in_place && (!is_gemm || image->channels_are_inner), args->channel_run, args->is_small},
        tw_split_sink(args, job)};
    return product;
}

/* One thread computes and stores `m` x `n` sums, an element at a time. It is right on every target,
 * and slow: a kernel's first draft, or its stand-in where there are no waves. */
TW_DEVICE void tw_multiply_alone(const tw_product *p, tw_job job, int m, int n)
{
    const int dtype = p->a.dtype;
    for (int i = 0; i < m * n; ++i) {
        if (!tw_sink_has(&p->sink, i / n, i % n))
            continue;
        tw_real sum = tw_splat(0);
        for (int first = job.first; first < job.end; first += TW_EXACT_INT8_TERMS) {
            float part = 0;
            for (int k = first; k < job.end && k - first < TW_EXACT_INT8_TERMS; ++k)
                part += tw_operand_at(&p->a, i / n, k) * tw_operand_at(&p->b, i % n, k);
            sum = tw_add_sums(dtype, sum, tw_as_sum(dtype, tw_splat(part)));
        }
        tw_sink_store(&p->sink, i / n, i % n, 1, &sum);
    }
}

#endif
