/* The second half of pooling by lines: folds along a line, and writes a band of one output row. */
#ifndef TW_KERNEL_POOL_ALONG_H
#define TW_KERNEL_POOL_ALONG_H

#include "kernel/pool/band.h"
#include "kernel/pool/line.h"

/* How much of a line to fill. A band that is no longer than what is on its way from memory lets
 * loads and stores overlap in time. But it must hold several windows, whose overlap it repeats. */
static inline int tw_used_line(tw_pool_args args, int line)
{
    const int64_t extent = tw_band_span(args.w, 1);
    const int64_t wanted = (extent > args.w.stride ? 8 : 4) * extent * args.pixel;
    const int least = TW_PREFETCH_BYTES / (int)sizeof(float);
    for (int used = least; used <= 4 * least; used *= 2)
        if (used >= wanted)
            return tw_min(used, line);
    return line;
}

typedef struct tw_stretch {
    tw_columns columns;
    const float *line; /* From columns.padded_first. */
    int counted_rows;
    char *output;
    int pitch;    /* Of its pixels. */
    int room;     /* Elements from `output` on that stores may run over into. */
    bool streams; /* Only then must they come in order, and fill whole lines of the cache. */
} tw_stretch;

TW_DEVICE const float *tw_stretch_taps(tw_pool_args args, tw_stretch s, int output)
{
    return s.line + (tw_window_of(args.w, output).start - s.columns.padded_first) * args.pixel;
}

TW_DEVICE int tw_stretch_count(tw_pool_args args, tw_stretch s, int output)
{
    return s.counted_rows * tw_pool_counted(args, args.w, output);
}

/* The end of a run of outputs that have as many taps, count as many, and lie evenly apart. */
TW_DEVICE int tw_alike_until(tw_fold fold, tw_axis w, int output, int end)
{
    const int spare = w.size - tw_band_span(w, 1), start = tw_window_of(w, output).start;
    if (w.is_adaptive || (tw_fold_mode(fold) == TW_AVG && (start < 0 || start > spare)))
        return output + 1;
    return tw_fold_mode(fold) == TW_AVG ? tw_min(output + (spare - start) / w.stride + 1, end)
                                        : end;
}

/* For a long window of single elements side by side. The result is in lane 0. */
TW_DEVICE tw_vec tw_fold_across_lanes(tw_fold fold, const float *first, int taps)
{
    const int rest = taps % TW_SIMD_LANES;
    float lanes[2 * TW_SIMD_LANES] = {0};
    tw_vec_store(tw_line_format(fold), lanes,
                 tw_line_fold(fold, first, taps / TW_SIMD_LANES, TW_SIMD_LANES));
    const tw_vec whole = tw_line_fold(fold, lanes, TW_SIMD_LANES, 1);
    return rest ? tw_line_join(fold, whole, tw_line_fold(fold, first + taps - rest, rest, 1))
                : whole;
}

/* A register holds channels. At stride 1 it goes on into the next pixel. */
TW_DEVICE void tw_along_pixels(tw_fold fold, tw_pool_args args, tw_stretch s)
{
    const bool is_flat = args.w.stride == 1 && !args.has_output_view;
    const int apart = args.w.dilation * args.pixel;
    for (int first = s.columns.first, end = 0; first < s.columns.end; first = end) {
        end = tw_alike_until(fold, args.w, first, s.columns.end);
        const int taps = tw_window_of(args.w, first).taps, count = tw_stretch_count(args, s, first);
        const int length = is_flat ? (end - first) * args.pixel : args.pixel;
        const bool is_long = apart == 1 && length == 1 && taps >= 4 * TW_SIMD_LANES;
        const float *from = tw_stretch_taps(args, s, first);
        int at = (first - s.columns.first) * s.pitch;
        for (int left = is_flat ? 1 : end - first; left > 0; --left) {
            const int room = args.has_output_view ? args.pixel : s.room - at;
            for (int i = 0; i < length; i += TW_SIMD_LANES) {
                const tw_vec state = is_long ? tw_fold_across_lanes(fold, from, taps)
                                             : tw_line_fold(fold, from + i, taps, apart);
                tw_store_next(fold, tw_address(fold, s.output, at + i),
                              tw_line_result(fold, state, count), room - i, s.streams);
            }
            from += args.w.stride * args.pixel, at += s.pitch;
        }
    }
}

/* A register holds outputs, of one channel. The stride is 1, 2 or 4. */
TW_DEVICE void tw_along_lanes(tw_fold fold, tw_pool_args args, tw_stretch s)
{
    const tw_axis w = args.w;
    const int first = s.columns.first, outputs = s.columns.end - first;
    for (int i = 0; i < outputs; i += TW_SIMD_LANES) {
        const tw_vec state =
            tw_line_fold_strided(fold, s.line + i * w.stride, w.window, w.dilation, w.stride);
        tw_store_next(fold, tw_address(fold, s.output, i),
                      tw_line_result(fold, state, s.counted_rows * w.window), s.room - i, false);
    }
    /* That took every window for a whole one. Those at the two ends may count fewer taps. */
    for (int step = -1; tw_fold_mode(fold) == TW_AVG && step <= 1; step += 2)
        for (int i = step > 0 ? 0 : outputs - 1; i >= 0 && i < outputs; i += step) {
            const int counted = tw_pool_counted(args, w, first + i);
            if (counted == w.window)
                break;
            const tw_vec state = tw_line_fold(fold, s.line + i * w.stride, w.window, w.dilation);
            tw_vec_store(tw_fold_single(fold), tw_address(fold, s.output, i),
                         tw_line_result(fold, state, s.counted_rows * counted));
        }
}

#endif
