/* The ways for a consumer of the Hopper pipeline to write a slab: 64 rows and `columns` columns of
 * wgmma's result. Its first is at `m` and `n` of the job that they are given. */
#ifndef TW_KERNEL_CONV_HOPPER_STORE_H
#define TW_KERNEL_CONV_HOPPER_STORE_H

#include "kernel/conv/hopper/pipeline.h"

TW_DEVICE int tw_sum_pixel(tw_pipeline p, int i)
{
    return p.swapped ? tw_wgmma_column(i) : tw_wgmma_row(i);
}

TW_DEVICE int tw_sum_filter(tw_pipeline p, int i)
{
    return p.swapped ? tw_wgmma_row(i) : tw_wgmma_column(i);
}

/* A place in the sink. One that does not exist borrows a neighbour's, so it can still be read. */
typedef struct tw_result {
    int pixel, filter;
    bool exists;
} tw_result;

TW_DEVICE tw_result tw_result_at(tw_pipeline p, const tw_pipeline_args *args, tw_job job, int row,
                                 int column)
{
    uint32_t line = job.m + row;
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

/* Starts the tensors that steps read by the element on their way, for a whole tile. */
TW_DEVICE void tw_prefetch_steps(tw_pipeline p, const tw_pipeline_args *args, const tw_sink *sink,
                                 tw_job job)
{
    const int team = TW_WARPGROUP * p.consumers / p.turns, member = (int)tw_self().id % team;
    const int run = 64 / TW_BYTES_OF(sink->epilogue.dtype);
    const int lines = p.channels_last ? p.tile_m : p.tile_n;
    const int runs = tw_ceil_div(p.channels_last ? p.tile_n : p.tile_m, run);
    TW_KEEP_ROLLED
    for (int item = member; item < lines * runs; item += team) {
        const int line = item / runs, along = item % runs * run;
        const tw_result at = tw_result_at(p, args, job, p.channels_last ? line : along,
                                          p.channels_last ? along : line);
        const int64_t offset = tw_run_at(sink, at.pixel, at.filter, 1).offset;
        tw_epilogue left = sink->epilogue;
        TW_EACH (s, sink->epilogue.count) {
            if (TW_STEP_IS(TW_FIRST_STEP(left.steps), TW_STEPS_BY_ELEMENT))
                tw_prefetch(tw_address(TW_FORMAT(left.dtype, 1), left.tensors[0], offset));
            left = tw_later_steps(left);
        }
    }
}

/* Ahead of any store, so that the loads overlap. */
TW_DEVICE void tw_finish_slab(tw_pipeline p, const tw_pipeline_args *args, const tw_sink *sink,
                              tw_job job, float *sums, int columns)
{
    TW_EACH (i, columns / 2) {
        const tw_result at = tw_result_at(p, args, job, tw_sum_pixel(p, i), tw_sum_filter(p, i));
        tw_apply(&sink->epilogue, tw_run_at(sink, at.pixel, at.filter, 1), sums + i);
    }
}

/* From the registers, 1 or 2 at a time: for partial sums, and where no shared memory is left. */
TW_DEVICE void tw_store_scattered(tw_pipeline p, const tw_pipeline_args *args, const tw_sink *sink,
                                  tw_job job, float *sums, int columns, int lanes)
{
    tw_finish_slab(p, args, sink, job, sums, columns);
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
        tw_warpgroup_barrier(consumer);
    else
        tw_wave_barrier();
}

/* Results of 16 bits go through shared memory, a strip at a time. `ring` says which of the
 * consumer's buffers is next. */
TW_DEVICE void tw_store_staged(tw_pipeline p, const tw_pipeline_args *args, tw_pipeline_memory at,
                               const tw_sink *sink, tw_job job, tw_ring *ring, int warp,
                               float *sums, int columns)
{
    tw_finish_slab(p, args, sink, job, sums, columns);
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

/* Where a sum lies in half a strip. Pieces of 16 bytes change places within their line, so that
 * neither wgmma's order nor that of the runs meets one bank twice. */
TW_DEVICE int tw_drained_place(bool transposed, int length, uint32_t line, uint32_t along)
{
    const uint32_t piece = along / 4;
    const uint32_t turn =
        transposed ? (line & 6) | piece / 8 : (line % 4 * 2 | line % 2) % (length / 4);
    return (int)(line * length + (piece ^ turn) * 4 + along % 4);
}

/* For any other results, and for steps that read a tensor by the element. The sums themselves go
 * through shared memory, half a strip at a time, and are finished in runs along the output. */
TW_DEVICE void tw_store_drained(tw_pipeline p, const tw_pipeline_args *args, tw_pipeline_memory at,
                                const tw_sink *sink, tw_job job, int warp, const float *sums,
                                int columns, int lanes)
{
    const bool transposed = tw_stages_transposed(p);
    const int team = transposed ? TW_WARPGROUP : 32, member = (int)tw_self().id % team;
    const int width = p.strip / 2, team_row = transposed ? 0 : warp % 4 * 16;
    const int lines = transposed ? width : 16, length = transposed ? TW_SLAB : width;
    const int runs = length / lanes, passes = tw_ceil_div(lines * runs, team);
    float *const buffer =
        tw_shared_sums(at.strips + warp / 4 * tw_strip_bytes(p)) + team_row * width;

    TW_UNROLL
    for (int column = 0; column < columns; column += width) {
        tw_team_barrier(p, warp / 4); /* The buffer's last contents have left. */
        TW_EACH (i, width / 4) {
            const float *two = sums + column / 2 + 2 * i;
            const int row = tw_wgmma_row(2 * i) - team_row, own = tw_wgmma_column(2 * i);
            const uint32_t words[4] = {tw_bits_of(two[0]), tw_bits_of(two[1])};
            if (!transposed)
                tw_raw_store(buffer + tw_drained_place(false, length, row, own), words, 8);
            TW_EACH (k, transposed ? 2 : 0)
                buffer[tw_drained_place(true, length, own + k, row)] = two[k];
        }
        tw_team_barrier(p, warp / 4); /* They are whole. */

        /* All are finished before any is stored, so that their loads overlap. */
        float results[TW_SLAB / 4];
        TW_EACH (stores, 2)
            TW_EACH (pass, passes) {
                const int line = pass * (team / runs) + member / runs,
                          along = member % runs * lanes;
                const bool is_in_strip = (pass + 1) * team <= lines * runs || line < lines;
                const int row = (transposed ? along : line) + team_row,
                          across = (transposed ? line : along) + column;
                const tw_result to =
                    tw_result_at(p, args, job, p.swapped ? across : row, p.swapped ? row : across);
                const int filter = p.channels_last ? to.filter / lanes * lanes : to.filter;
                const tw_run run = tw_run_at(sink, to.pixel, filter, lanes);
                float *const own = results + pass * lanes;
                if (stores) {
                    if (to.exists && is_in_strip)
                        tw_run_store(sink->epilogue.dtype, sink->base, run, own);
                    continue;
                }
                TW_EACH (piece, tw_ceil_div(lanes, 4)) {
                    const tw_format format = TW_FORMAT(TW_FP32, tw_min(lanes, 4));
                    const int place = tw_drained_place(transposed, length, is_in_strip ? line : 0,
                                                       along + 4 * piece);
                    const tw_wide four = tw_wide_load(format, buffer + place, 1, lanes);
                    TW_EACH_PART (k, format)
                        own[4 * piece + k] = four.part[k];
                }
                tw_apply(&sink->epilogue, run, own);
            }
    }
}

#endif
