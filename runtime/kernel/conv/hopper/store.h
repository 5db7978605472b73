/* Two ways for a consumer of the Hopper pipeline to write a slab: 64 rows and `columns` columns of
 * wgmma's result. Its first is at `m` and `n` of the job that they are given. */
#ifndef TW_KERNEL_CONV_HOPPER_STORE_H
#define TW_KERNEL_CONV_HOPPER_STORE_H

#include "kernel/conv/hopper/taps.h"

TW_DEVICE int tw_sum_pixel(tw_pipeline p, int i)
{
    return p.swapped ? tw_wgmma_column(i) : tw_wgmma_row(i);
}

TW_DEVICE int tw_sum_filter(tw_pipeline p, int i)
{
    return p.swapped ? tw_wgmma_row(i) : tw_wgmma_column(i);
}

TW_DEVICE tw_job tw_slab_of(tw_pipeline p, tw_job job, int slab)
{
    job.m += p.swapped ? 0 : slab * TW_SLAB, job.n += p.swapped ? slab * TW_SLAB : 0;
    return job;
}

/* A place in the sink. One that does not exist borrows a neighbour's, so it can still be read. */
typedef struct tw_result {
    int pixel, filter;
    bool exists;
} tw_result;

TW_DEVICE tw_result tw_result_at(tw_pipeline p, const tw_pipeline_args *args, tw_job job, int row,
                                 int column)
{
    uint32_t line = tw_row_by_taps(p, args, job.m + row);
    const int n = job.n + column, columns = tw_pipeline_columns(p);
    tw_result result = {(int)line, tw_min(n, columns - 1), (int)line < args->rows && n < columns};
    if (p.has_gaps) {
        const int along = tw_divmod(&line, args->pitch);
        result.pixel = (int)line * args->line + along, result.exists &= along < args->line;
        if (p.bundle > 1) { /* Channels and filters of different groups have no weight. */
            result.pixel =
                ((int)line - along / p.conv.group_channels) * p.conv.group_channels + along;
            result.exists &= along / p.conv.group_channels == n / p.conv.n;
        }
    }
    if (p.has_phases && p.conv.has_output_view) {
        result.pixel = tw_pixel_of_phase(&args->phases, &p.conv, job, result.pixel);
        result.exists &= result.pixel >= 0;
    }
    if (tw_sums_windows(p)) {
        result.filter += job.group * p.conv.n;
        result.exists &= result.filter < p.conv.filters;
    }
    const bool has_pixel = p.has_gaps || p.has_phases ? result.exists : job.m + row < args->rows;
    result.pixel = has_pixel ? result.pixel : 0;
    return result;
}

/* The steps that are applied where the sums lie. Later ones wait for a tensor's elements. In a
 * drain, the earlier ones wait too, or the registers would run out. */
TW_DEVICE int tw_early_steps(tw_pipeline p, const tw_epilogue *epilogue)
{
    const int first = tw_first_by_element(epilogue);
    return p.element_stages ? first : p.is_drained && first < epilogue->count ? 0 : epilogue->count;
}

/* On a thread's `count` sums from column `column` of a slab on. `pairs` has what the first step by
 * the element reads for them, or is NULL. */
TW_DEVICE void tw_apply_in_slab(tw_pipeline p, const tw_pipeline_args *args, const tw_sink *sink,
                                tw_job job, int number, int column, const uint32_t *pairs,
                                float *sums, int count)
{
    TW_EACH (i, count) {
        const int own = column / 2 + i;
        const tw_result at =
            tw_result_at(p, args, job, tw_sum_pixel(p, own), tw_sum_filter(p, own));
        const tw_vec element = {{pairs ? pairs[i / 2] >> 16 * (i % 2) : 0}};
        sums[i] = tw_apply_only(&sink->epilogue, number, tw_run_at(sink, at.pixel, at.filter, 1),
                                pairs ? &element : NULL, sums[i]);
    }
}

/* The same for the steps from `first` to `end`. Not a loop, so that each is a constant at once. */
TW_DEVICE void tw_apply_steps_in_slab(tw_pipeline p, const tw_pipeline_args *args,
                                      const tw_sink *sink, tw_job job, int first, int end,
                                      int column, const uint32_t *pairs, float *sums, int count)
{
#define TW_AT(number)                                                               \
    (first <= (number) && (number) < end                                            \
         ? tw_apply_in_slab(p, args, sink, job, number, column, pairs, sums, count) \
         : (void)0)
    TW_AT(0), TW_AT(1), TW_AT(2), TW_AT(3), TW_AT(4), TW_AT(5), TW_AT(6), TW_AT(7);
#undef TW_AT
}

/* The early steps come ahead of any store, so that their loads overlap. */
TW_DEVICE void tw_finish_slab(tw_pipeline p, const tw_pipeline_args *args, const tw_sink *sink,
                              tw_job job, float *sums, int columns)
{
    tw_apply_steps_in_slab(p, args, sink, job, 0, tw_early_steps(p, &sink->epilogue), 0, NULL, sums,
                           columns / 2);
}

/* From the registers, 1 or 2 at a time: for partial sums, and where no shared memory is left. */
TW_DEVICE void tw_store_scattered(tw_pipeline p, const tw_pipeline_args *args, const tw_sink *sink,
                                  tw_job job, const float *sums, int columns, int lanes)
{
    TW_UNROLL
    for (int i = 0; i < columns / 2; i += lanes) {
        const tw_result at = tw_result_at(p, args, job, tw_sum_pixel(p, i), tw_sum_filter(p, i));
        if (at.exists)
            tw_run_store(sink->epilogue.dtype, sink->base,
                         tw_run_at(sink, at.pixel, at.filter, lanes), sums + i);
    }
}

/* A strip is staged as lines that run the way of the output's memory. If wgmma's rows run that way
 * too, each warp holds whole lines and is a team of its own. If not, the warpgroup is the team. */
TW_DEVICE bool tw_stages_transposed(tw_pipeline p)
{
    return p.swapped == p.channels_last;
}

TW_DEVICE void tw_team_barrier(tw_pipeline p, int consumer)
{
    if (tw_stages_transposed(p))
        tw_named_barrier(consumer, TW_WARPGROUP);
    else
        tw_wave_barrier();
}

/* Results of 16 bits go through shared memory, a strip at a time. `ring` says which of the
 * consumer's buffers is next. */
TW_DEVICE void tw_store_staged(tw_pipeline p, const tw_pipeline_args *args, tw_pipeline_memory at,
                               const tw_sink *sink, tw_job job, tw_ring *ring, int warp,
                               const float *sums, int columns)
{
    const bool transposed = tw_stages_transposed(p), by_tma = tw_stores_by_tma(p);
    const int team = transposed ? TW_WARPGROUP : 32, consumer = warp / 4;
    const int lines = transposed ? p.strip : 16, line_bytes = 2 * (transposed ? TW_SLAB : p.strip);
    const int lane = (int)tw_self().id % 32, member = (int)tw_self().id % team;
    const int team_row = transposed ? 0 : warp % 4 * 16;

    TW_UNROLL
    for (int column = 0; column < columns; column += p.strip) {
        const uint32_t buffer = at.strips + team_row * line_bytes +
                                (consumer * p.strip_buffers + ring->at) * tw_strip_bytes(p);
        tw_ring_advance(ring);
        if (by_tma && member == 0 && p.strip_buffers == 1)
            TW_TMA_AWAIT_STORES(0);
        if (by_tma && member == 0 && p.strip_buffers == 2)
            TW_TMA_AWAIT_STORES(1);
        tw_team_barrier(p, consumer); /* The buffer's last contents have left. */

        TW_EACH (j, p.strip / 16) {
            uint32_t pairs[4];
            TW_EACH (k, 4) {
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
        tw_team_barrier(p, consumer); /* The strip is whole. */

        const int first_row = p.swapped ? column : team_row;
        const int first_filter = p.swapped ? team_row : column;
        if (by_tma) {
            if (member == 0)
                tw_tma_store(&args->output_map, buffer, job.n + first_filter, job.m + first_row,
                             job.group);
            continue;
        }
        const int pieces = line_bytes / 16, piece = member % pieces;
        TW_UNROLL
        for (int first = 0; first < lines; first += team / pieces) {
            const int line = first + member / pieces;
            const tw_result to =
                tw_result_at(p, args, job, first_row + (p.channels_last ? line : 8 * piece),
                             first_filter + (p.channels_last ? 8 * piece : line));
            const tw_vec eight = tw_load_shared_16(buffer + tw_swizzled(line_bytes, line, piece));
            if (to.exists)
                tw_raw_store((uint16_t *)sink->base +
                                 tw_run_at(sink, to.pixel, to.filter, 8).offset,
                             eight.word, sizeof eight);
        }
    }
}

#endif
