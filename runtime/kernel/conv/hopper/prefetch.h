/* While a consumer waits for a job's first stage, it brings what the epilogue will read as far as
 * the L2 cache. What comes through the ring is the producer's matter. */
#ifndef TW_KERNEL_CONV_HOPPER_PREFETCH_H
#define TW_KERNEL_CONV_HOPPER_PREFETCH_H

#include "kernel/conv/hopper/store.h"

TW_DEVICE int tw_threads_on_a_tile(tw_pipeline p)
{
    return TW_WARPGROUP * p.consumers / p.turns;
}

TW_DEVICE void tw_prefetch_by_filter(tw_pipeline p, const tw_pipeline_args *args,
                                     const tw_sink *sink, tw_job job)
{
    const int first = (int)tw_self().id % tw_threads_on_a_tile(p) * TW_L2_LINE_BYTES / 4;
    const int filter = sink->first_filter + tw_result_at(p, args, job, 0, first).filter;
    tw_epilogue left = sink->epilogue;
    TW_EACH (s, TW_MAX_STEPS) {
        const tw_format format = tw_result_format((int)(left.types & 0xfU), 1);
        if (TW_STEP_IS(TW_FIRST_STEP(left.steps), TW_STEPS_BY_FILTER) && first < p.tile_n)
            TW_PREFETCH_TO_L2(tw_address(format, left.tensors[0], filter));
        left = tw_later_steps(left);
    }
}

TW_DEVICE void tw_prefetch_by_element(tw_pipeline p, const tw_pipeline_args *args,
                                      const tw_sink *sink, tw_job job)
{
    const int team = tw_threads_on_a_tile(p),
              run = TW_L2_LINE_BYTES / TW_BYTES_OF(sink->epilogue.dtype);
    const int lines = p.channels_last ? p.tile_m : p.tile_n;
    const int runs = tw_ceil_div(p.channels_last ? p.tile_n : p.tile_m, run);
    TW_KEEP_ROLLED
    for (int item = (int)tw_self().id % team; item < lines * runs; item += team) {
        const int line = item / runs, along = item % runs * run;
        const tw_result at = tw_result_at(p, args, job, p.channels_last ? line : along,
                                          p.channels_last ? along : line);
        tw_prefetch_elements(&sink->epilogue, tw_run_at(sink, at.pixel, at.filter, 1));
    }
}

TW_DEVICE void tw_prefetch_steps(tw_pipeline p, const tw_pipeline_args *args, tw_sink sink,
                                 tw_job job)
{
    tw_prefetch_by_filter(p, args, &sink, job);
    if (p.element_stages == 0 && tw_first_by_element(&sink.epilogue) < sink.epilogue.count)
        tw_prefetch_by_element(p, args, &sink, job);
}

#endif
