/* Packs pieces of the two matrices of a convolution for the CPU's register-blocked kernel, as fp32
 * and in the order in which it reads them. K runs over the channels of one tap after another. */
#ifndef TW_KERNEL_CONV_PACK_H
#define TW_KERNEL_CONV_PACK_H

#include "tile/product.h"

static_assert(!TW_GPU, "this kernel is for the CPU");

TW_DEVICE const void *tw_element_at(int dtype, const void *base, int64_t offset)
{
    return tw_address(TW_FORMAT(dtype, 1), base, offset);
}

/* Elements that lie a channel apart in the input. */
typedef struct tw_segment {
    tw_place way; /* From the corner of a window. */
    int length;
} tw_segment;
static_assert(sizeof(tw_segment) == TW_SEGMENT_BYTES, "the rule on the stack counts on it");

/* Cuts a range of K where the tap changes. If `merges`, taps that follow each other in memory stay
 * together, which suits windows that touch no padding. Returns how many segments there are. */
TW_DEVICE int tw_cut_segments(const tw_product_args *args, int first_k, int depth, bool merges,
                              tw_segment *segments)
{
    uint32_t tap = (uint32_t)first_k;
    int count = 0, channel = tw_divmod(&tap, args->image.by_channels);
    int64_t following = 0;
    for (; depth > 0; ++tap, channel = 0) {
        tw_segment next = {tw_way_to_tap(&args->image, (int)tap),
                           tw_min(args->group_channels - channel, depth)};
        next.way.offset += channel * args->image.channel_pitch;
        if (merges && count > 0 && next.way.offset == following)
            segments[count - 1].length += next.length;
        else
            segments[count++] = next;
        following = next.way.offset + (int64_t)next.length * args->image.channel_pitch;
        depth -= next.length;
    }
    return count;
}

TW_DEVICE void tw_pack_run(int dtype, float *to, const void *from, int64_t pitch, int length)
{
    if (pitch != 1 || length < TW_SIMD_LANES) {
        for (int i = 0; i < length; ++i)
            to[i] = tw_element_load(dtype, from, i * pitch);
        return;
    }
    /* The last register overlaps the one before it. */
    for (int next = 0; next < length; next += TW_SIMD_LANES) {
        const int i = tw_min(next, length - TW_SIMD_LANES);
        const tw_real lanes =
            tw_vec_load(TW_FORMAT(dtype, TW_SIMD_LANES), tw_element_at(dtype, from, i));
        memcpy(to + i, &lanes, sizeof lanes);
    }
}

/* Turns a register's worth of rows of four, `from_pitch` apart, into four lines, `to_pitch` apart.
 */
TW_DEVICE void tw_pack_transposed(int dtype, float *to, int64_t to_pitch, const void *from,
                                  int64_t from_pitch)
{
    tw_real columns[4];
    tw_load_columns(dtype, from, from_pitch, columns);
    TW_EACH (i, 4)
        memcpy(to + i * to_pitch, &columns[i], sizeof *columns);
}

/* The offset of the input's last element. */
TW_DEVICE int tw_last_input(const tw_product_args *args)
{
    const tw_image *image = &args->image;
    const tw_point last = {image->d.size - 1, image->h.size - 1, image->w.size - 1};
    return (args->batch - 1) * image->pitch + tw_image_offset(image, last) +
           tw_input_origin(args, args->groups - 1) +
           (args->group_channels - 1) * image->channel_pitch;
}

/* tw_pack_windows for a GEMM whose A lies by columns. */
TW_DEVICE void tw_pack_columns(const tw_product_args *args, int group, int first_row, int count,
                               int first_k, int depth, float *rows, int64_t pitch)
{
    const int dtype = args->dtype;
    const int64_t apart = args->image.channel_pitch;
    const int64_t origin = tw_input_origin(args, group) + first_k * apart + first_row;
    const int turned_depth = depth / TW_SIMD_LANES * TW_SIMD_LANES, turned_count = count / 4 * 4;
    for (int k = 0; k < turned_depth; k += TW_SIMD_LANES)
        for (int i = 0; i < turned_count; i += 4) {
            const int64_t corner = origin + k * apart + i;
            /* Four turns share a cache line, and so the fetching of the next rows. */
            TW_EACH (r, TW_SIMD_LANES / 4)
                TW_PREFETCH(tw_element_at(dtype, args->input,
                                          corner + (2 * TW_SIMD_LANES + 4 * r + i / 4 % 4) * apart),
                            0);
            tw_pack_transposed(dtype, rows + i * pitch + k, pitch,
                               tw_element_at(dtype, args->input, corner), apart);
        }
    for (int i = 0; i < count; ++i) {
        const int k = i < turned_count ? turned_depth : 0;
        tw_pack_run(dtype, rows + i * pitch + k,
                    tw_element_at(dtype, args->input, origin + k * apart + i), apart, depth - k);
    }
}

/* How many windows of a row, from this one on, touch no padding and start no later than `last`. */
TW_DEVICE int tw_alike_windows(const tw_product_args *args, tw_place corner, int last, int most)
{
    const tw_axis w = args->image.w;
    const int final =
        tw_min(w.size - 1 - (w.window - 1) * w.dilation, tw_window_of(w, w.output - 1).start);
    const int alike = tw_min(most, (final - corner.at.w) / w.stride + 1);
    return (int)tw_long_min(alike,
                            (last - corner.offset) / ((int64_t)w.stride * tw_max(w.pitch, 1)) + 1);
}

/* Packs such windows. What a segment's last register has too much, the next segment overwrites. */
TW_DEVICE void tw_pack_by_registers(const tw_product_args *args, int64_t corner, int windows,
                                    const tw_segment *segments, int count, float *rows,
                                    int64_t pitch)
{
    enum { AHEAD = 512 };
    const tw_format format = TW_FORMAT(args->dtype, TW_SIMD_LANES);
    const int64_t apart = (int64_t)args->image.w.stride * args->image.w.pitch;
    for (const tw_segment *segment = segments; segment < segments + count;
         rows += segment++->length)
        for (int k = 0; k < segment->length; k += TW_SIMD_LANES) {
            const char *from = tw_address(format, args->input, corner + segment->way.offset + k);
            TW_PREFETCH(tw_address(format, from, AHEAD), 0);
            for (int64_t i = 0; i < windows; ++i) {
                const tw_real run = tw_vec_load(format, tw_address(format, from, i * apart));
                memcpy(rows + i * pitch + k, &run, sizeof run);
            }
        }
}

/* A row of `depth` terms for each of `count` pixels, `pitch` apart, which leaves room for one
 * register more. `scratch` has room for twice `depth` segments. */
TW_DEVICE void tw_pack_windows(const tw_product_args *args, int group, int first_pixel, int count,
                               int first_k, int depth, float *rows, int pitch, tw_segment *scratch)
{
    if (args->is_gemm && !args->input_has_channels_last && args->image.w.pitch == 1) {
        tw_pack_columns(args, group, first_pixel, count, first_k, depth, rows, pitch);
        return;
    }
    const int dtype = args->dtype;
    const int origin = tw_input_origin(args, group);
    const tw_place first_tap = TW_ZEROED, last_tap = tw_way_to_tap(&args->image, args->taps - 1);
    tw_segment *const by_tap = scratch, *const merged = scratch + depth;
    const int tap_count = tw_cut_segments(args, first_k, depth, false, by_tap);
    const int merged_count = tw_cut_segments(args, first_k, depth, true, merged);

    const int last_corner =
        tw_last_input(args) - origin - last_tap.offset - args->group_channels - TW_SIMD_LANES;
    const bool has_short_runs =
        args->image.channel_pitch == 1 && merged[merged_count / 2].length <= 4 * TW_SIMD_LANES;

    for (int pixel = first_pixel, end_pixel = first_pixel + count; pixel < end_pixel;
         ++pixel, rows += pitch) {
        const tw_place corner = tw_corner_of(&args->image, pixel);
        const bool is_interior = tw_image_holds(&args->image, corner, first_tap) &&
                                 tw_image_holds(&args->image, corner, last_tap);
        if (has_short_runs && is_interior && corner.offset <= last_corner) {
            const int alike = tw_alike_windows(args, corner, last_corner, end_pixel - pixel);
            tw_pack_by_registers(args, origin + corner.offset, alike, merged, merged_count, rows,
                                 pitch);
            pixel += alike - 1, rows += (int64_t)(alike - 1) * pitch;
            continue;
        }
        const tw_segment *segment = is_interior ? merged : by_tap;
        const tw_segment *const end = segment + (is_interior ? merged_count : tap_count);
        for (float *to = rows; segment < end; to += segment++->length)
            if (is_interior || tw_image_holds(&args->image, corner, segment->way))
                tw_pack_run(
                    dtype, to,
                    tw_element_at(dtype, args->input, origin + corner.offset + segment->way.offset),
                    args->image.channel_pitch, segment->length);
            else
                memset(to, 0, (size_t)segment->length * sizeof *to);
    }
}

/* A step's windows: packed, or if there are segments, where they lie in the input. */
typedef struct tw_windows {
    float *packed;
    const float **starts; /* For each register tile, each segment, and each of the tile's pixels. */
    tw_segment *segments;
    int count;
} tw_windows;

enum { TW_SHORTEST_SEGMENT = 8 };
#define TW_MOST_SEGMENTS(depth) ((depth) / TW_SHORTEST_SEGMENT + 2)

/* For fp32. If a whole block of pixels must stay in the cache, and they lie far apart, they would
 * crowd into a few of its sets. */
TW_DEVICE bool tw_suits_reading_in_place(const tw_product_args *args, bool keeps_block)
{
    const tw_image *image = &args->image;
    return image->channel_pitch == 1 && args->group_channels >= TW_SHORTEST_SEGMENT &&
           (!keeps_block || (int64_t)image->w.pitch * image->w.stride <= 512);
}

/* In place of packing. Padding starts at `zeros`, but where a whole tile of `height` pixels has
 * nothing else, the first start is NULL. */
TW_DEVICE void tw_find_windows(const tw_product_args *args, int group, int first_pixel, int count,
                               int first_k, int depth, int height, const float *zeros,
                               tw_windows *windows)
{
    const tw_image *image = &args->image;
    const float *input = (const float *)args->input + tw_input_origin(args, group);
    const tw_place first_tap = TW_ZEROED, last_tap = tw_way_to_tap(image, args->taps - 1);
    const int segments = tw_cut_segments(args, first_k, depth, false, windows->segments);
    windows->count = segments;
    for (int64_t first = 0; first < count; first += height) {
        const float **starts = windows->starts + first * segments;
        bool has_padding = false;
        for (int i = 0; i < height; ++i) {
            const tw_place corner =
                tw_corner_of(image, first_pixel + tw_min((int)first + i, count - 1));
            const bool is_interior =
                tw_image_holds(image, corner, first_tap) && tw_image_holds(image, corner, last_tap);
            has_padding |= !is_interior;
            for (int s = 0; s < segments; ++s) {
                const tw_place way = windows->segments[s].way;
                const bool is_real = is_interior || tw_image_holds(image, corner, way);
                starts[s * height + i] = is_real ? input + (corner.offset + way.offset) : zeros;
            }
        }
        for (int s = 0; has_padding && s < segments; ++s, starts += height) {
            int padded = 0;
            while (padded < height && starts[padded] == zeros)
                ++padded;
            starts[0] = padded == height ? NULL : starts[0];
        }
    }
}

/* Brings near the window of one pixel of the tile from `first` on, if it is read in place. */
TW_DEVICE void tw_prefetch_window(const tw_windows *windows, int first, int pixel, int height)
{
    const float *const *starts = windows->starts + first * windows->count + pixel;
    for (int s = 0; s < windows->count; ++s, starts += height)
        for (int k = 0; *starts && k < windows->segments[s].length; k += 64 / (int)sizeof(float))
            TW_PREFETCH_LATER(*starts + k);
}

/* For each of `depth` terms, `width` filters, of which those from `count` on are zero. Returns
 * where they are. */
TW_DEVICE const float *tw_pack_weights(const tw_product_args *args, int group, int first_filter,
                                       int count, int first_k, int depth, float *panel,
                                       int64_t width)
{
    const int dtype = args->dtype;
    const int64_t filter_pitch = args->filter_pitch;
    const void *filters = tw_element_at(
        dtype, args->weights, tw_weight_origin(args, group) + first_filter * filter_pitch);
    if (count < width)
        memset(panel, 0, (size_t)(depth * width) * sizeof *panel);

    const bool lie_along_k = args->weight_channel_pitch == 1;
    const int turned_depth = lie_along_k ? depth / 4 * 4 : 0;
    const int turned_count = count / TW_SIMD_LANES * TW_SIMD_LANES;
    for (int f = 0; f < turned_count; f += TW_SIMD_LANES)
        for (int k = 0; k < turned_depth; k += 4)
            tw_pack_transposed(dtype, panel + k * width + f, width,
                               tw_element_at(dtype, filters, f * filter_pitch + first_k + k),
                               filter_pitch);

    for (int k = turned_count == count ? turned_depth : 0; k < depth; ++k) {
        uint32_t tap = (uint32_t)(first_k + k);
        const int channel = tw_divmod(&tap, args->image.by_channels);
        const int f = k < turned_depth ? turned_count : 0;
        const int offset = (int)tap * args->tap_pitch + channel * args->weight_channel_pitch;
        if (filter_pitch == 1) /* The next panel's. */
            TW_PREFETCH_LATER(tw_element_at(dtype, filters, offset + width + 15));
        tw_pack_run(dtype, panel + k * width + f,
                    tw_element_at(dtype, filters, f * filter_pitch + offset), filter_pitch,
                    count - f);
    }
    return panel;
}

/* For packing a filter's weights in the order of memory, as if it had one tap. */
TW_DEVICE tw_product_args tw_with_terms_in_order(const tw_product_args *args)
{
    tw_product_args matrix = *args;
    matrix.weight_channel_pitch = 1;
    matrix.image.by_channels = tw_divisor_of(1 << 30);
    return matrix;
}

/* Brings near what tw_pack_weights will read of one filter, if that exists and lies in one run. */
TW_DEVICE void tw_prefetch_filter(const tw_product_args *args, int group, int filter, int first_k,
                                  int depth)
{
    if (args->weight_channel_pitch != 1 || filter >= args->n || first_k >= args->k)
        return;
    const int start = tw_weight_origin(args, group) + filter * args->filter_pitch + first_k;
    for (int64_t k = 0; k < tw_min(depth, args->k - first_k); k += 64 / TW_BYTES_OF(args->dtype))
        TW_PREFETCH_LATER(tw_element_at(args->dtype, args->weights, start + k));
}

/* Like tw_pack_weights, for the weights of a phase, which tw_turn_into_panels has put in order. */
TW_DEVICE const float *tw_pack_panel(const tw_product_args *args, int group, int first_filter,
                                     int count, int first_k, int depth, float *panel, int64_t width)
{
    const int dtype = args->dtype;
    const int start = (group * args->n + first_filter) * args->filter_pitch - args->earlier_terms;
    const void *from =
        tw_element_at(dtype, args->weights, start + (args->earlier_terms + first_k) * count);
    if (count == width && dtype == TW_FP32)
        return from;
    if (count == width) {
        tw_pack_run(dtype, panel, from, 1, depth * count);
        return panel;
    }
    memset(panel, 0, (size_t)(depth * width) * sizeof *panel);
    for (int64_t k = 0; k < depth; ++k)
        tw_pack_run(dtype, panel + k * width, tw_element_at(dtype, from, k * count), 1, count);
    return panel;
}

/* Likewise for the output's gradient, whose terms are pixels. */
TW_DEVICE const float *tw_pack_gradient(const tw_product_args *args, int group, int first_filter,
                                        int count, int first_k, int depth, float *panel,
                                        int64_t width)
{
    tw_product_args matrix = *args;
    matrix.weight_channel_pitch = args->gradient.w.pitch;
    matrix.image.by_channels = args->gradient.by_output.w;
    for (int done = 0, length = 0; done < depth; done += length) {
        uint32_t image = (uint32_t)(first_k + done);
        const int pixel = tw_divmod(&image, args->gradient.by_output.w);
        length = tw_min(args->plane - pixel, depth - done);
        matrix.weights =
            tw_element_at(args->dtype, args->weights, (int)image * args->gradient.pitch);
        tw_pack_weights(&matrix, group, first_filter, count, pixel, length, panel + done * width,
                        width);
    }
    return panel;
}

#endif
