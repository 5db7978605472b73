/* A third way to write a slab: for results that are no whole pieces of 16-bit elements, and for
 * steps that read by the element where elements.h does not serve. The sums themselves go through
 * shared memory, half a strip in each round, and are finished in runs along the output. */
#ifndef TW_KERNEL_CONV_HOPPER_DRAIN_H
#define TW_KERNEL_CONV_HOPPER_DRAIN_H

#include "kernel/conv/hopper/store.h"

/* What a team has in its buffer in one round. */
typedef struct tw_round {
    bool transposed;
    int team, member, first_row;
    int width;         /* In wgmma's columns. */
    int lines, length; /* As the output runs. */
    int lanes;         /* Of a run. */
    int passes;        /* A thread has one run in each. */
} tw_round;

TW_DEVICE tw_round tw_round_of(tw_pipeline p, int warp, int lanes)
{
    const bool transposed = tw_stages_transposed(p);
    const int team = transposed ? TW_WARPGROUP : 32, width = p.strip / 2;
    const tw_round round = {transposed,
                            team,
                            (int)(tw_self().id % team),
                            transposed ? 0 : warp % 4 * 16,
                            width,
                            transposed ? width : 16,
                            transposed ? TW_SLAB : width,
                            lanes,
                            tw_ceil_div(width / 2, lanes)};
    return round;
}

/* Where a sum lies in the buffer. Pieces of 16 bytes change places within their line, so that
 * neither wgmma's order nor that of the runs meets one bank twice. */
TW_DEVICE int tw_round_place(tw_round round, uint32_t line, uint32_t along)
{
    const uint32_t piece = along / 4;
    const uint32_t turn =
        round.transposed ? (line & 6) | piece / 8 : (line % 4 * 2 | line % 2) % (round.length / 4);
    return (int)(line * round.length + (piece ^ turn) * 4 + along % 4);
}

typedef struct tw_drained_run {
    tw_run run;
    int line, along;
    bool exists;
} tw_drained_run;

/* A thread's, in the round that starts at a slab's column `first`. */
TW_DEVICE tw_drained_run tw_drained_run_at(tw_pipeline p, const tw_pipeline_args *args,
                                           const tw_sink *sink, tw_job job, tw_round round,
                                           int first, int pass)
{
    const uint32_t runs = round.length / round.lanes, member = round.member;
    const int line = pass * (round.team / runs) + member / runs,
              along = member % runs * round.lanes;
    const bool is_in_buffer =
        (pass + 1) * round.team <= round.lines * (int)runs || line < round.lines;
    const int row = round.first_row + (round.transposed ? along : line);
    const int column = first + (round.transposed ? line : along);
    const tw_result to =
        tw_result_at(p, args, job, p.swapped ? column : row, p.swapped ? row : column);
    const int filter = p.channels_last ? to.filter & -round.lanes : to.filter;
    const tw_drained_run found = {tw_run_at(sink, to.pixel, filter, round.lanes),
                                  is_in_buffer ? line : 0, along, to.exists && is_in_buffer};
    return found;
}

TW_DEVICE void tw_fetch_round(tw_pipeline p, const tw_pipeline_args *args, const tw_sink *sink,
                              tw_job job, tw_round round, int first, tw_vec *elements)
{
    TW_EACH (pass, round.passes)
        elements[pass] = tw_fetch_elements(
            &sink->epilogue, tw_drained_run_at(p, args, sink, job, round, first, pass).run);
}

/* The sums have been through tw_finish_slab. */
TW_DEVICE void tw_store_drained(tw_pipeline p, const tw_pipeline_args *args, tw_pipeline_memory at,
                                const tw_sink *sink, tw_job job, int warp, const float *sums,
                                int columns, int lanes)
{
    const tw_round round = tw_round_of(p, warp, lanes);
    float *const buffer =
        tw_shared_sums(at.strips + warp / 4 * tw_strip_bytes(p)) + round.first_row * round.width;
    tw_vec elements[TW_SLAB / 4], next[TW_SLAB / 4];
    tw_fetch_round(p, args, sink, job, round, 0, next);
    TW_UNROLL
    for (int first = 0; first < columns; first += round.width) {
        TW_EACH (pass, round.passes)
            elements[pass] = next[pass];
        if (first + round.width < columns)
            tw_fetch_round(p, args, sink, job, round, first + round.width, next);
        tw_team_barrier(p, warp / 4); /* The buffer's last contents have left. */
        TW_EACH (i, round.width / 4) {
            const float *two = sums + first / 2 + 2 * i;
            const int row = tw_wgmma_row(2 * i) - round.first_row, column = tw_wgmma_column(2 * i);
            const uint32_t words[4] = {tw_bits_of(two[0]), tw_bits_of(two[1])};
            if (!round.transposed)
                tw_raw_store(buffer + tw_round_place(round, row, column), words, 8);
            TW_EACH (k, round.transposed ? 2 : 0)
                buffer[tw_round_place(round, column + k, row)] = two[k];
        }
        tw_team_barrier(p, warp / 4); /* They are whole. */

        /* All are read before any is stored, which the compiler would not dare. */
        float results[TW_SLAB / 4];
        TW_EACH (pass, round.passes) {
            const tw_drained_run to = tw_drained_run_at(p, args, sink, job, round, first, pass);
            const tw_format format = TW_FORMAT(TW_FP32, tw_min(lanes, 4));
            TW_EACH (lane, lanes) {
                const tw_vec four = tw_vec_load(
                    format, buffer + tw_round_place(round, to.line, to.along + lane / 4 * 4));
                results[pass * lanes + lane] = tw_vec_lane(format, four, lane);
            }
            tw_apply_from(&sink->epilogue, tw_early_steps(p, &sink->epilogue), to.run,
                          &elements[pass], results + pass * lanes);
        }
        TW_EACH (pass, round.passes) {
            const tw_drained_run to = tw_drained_run_at(p, args, sink, job, round, first, pass);
            if (to.exists)
                tw_run_store(sink->epilogue.dtype, sink->base, to.run, results + pass * lanes);
        }
    }
}

#endif
