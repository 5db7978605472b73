/* For the CPU: a register's worth of channels, over all of a small image. With channels first, its
 * planes are turned on their way in and out, so that in any layout a lane is a channel. */
#ifndef TW_KERNEL_POOL_BUNDLE_H
#define TW_KERNEL_POOL_BUNDLE_H

#include "tile/pool.h"

static_assert(!TW_GPU, "this kernel is for the CPU");

/* Where it lies in a packed tensor. */
typedef struct tw_bundle {
    int64_t origin;
    int lanes, lane_pitch;
    int places, place_pitch;
    bool is_turned;
} tw_bundle;

/* Cuts an image's channels, or with channels first all the planes. */
TW_HOST_DEVICE tw_cut tw_cut_bundles(tw_pool_args args, bool is_turned, int lanes)
{
    return tw_cut_of(TW_BY_CHANNEL, is_turned ? args.images : args.pixel, lanes);
}

/* Up to `most` channels from the job's on, in a tensor whose planes have so many places. */
TW_DEVICE tw_bundle tw_bundle_of(tw_pool_args args, tw_job job, bool is_turned, int most,
                                 int places)
{
    const int lane_pitch = is_turned ? places : 1;
    const tw_bundle bundle = {(int64_t)job.image * places * args.pixel +
                                  (int64_t)job.channel * lane_pitch,
                              tw_min((is_turned ? args.images : args.pixel) - job.channel, most),
                              lane_pitch,
                              places,
                              args.pixel,
                              is_turned};
    return bundle;
}

TW_DEVICE int64_t tw_bundle_offset(tw_bundle bundle, int place, int lane)
{
    return bundle.origin + (int64_t)place * bundle.place_pitch + (int64_t)lane * bundle.lane_pitch;
}

/* Its part from `lane` on. Loads and stores take no more. */
TW_DEVICE tw_bundle tw_one_register(tw_bundle bundle, int lane)
{
    bundle.origin = tw_bundle_offset(bundle, 0, lane);
    bundle.lanes = tw_min(bundle.lanes - lane, TW_SIMD_LANES);
    return bundle;
}

/* Whether it can be turned in blocks of four places. The last block overlaps the one before. */
TW_DEVICE bool tw_turns_by_fours(tw_bundle bundle)
{
    return bundle.is_turned && bundle.lanes >= TW_SIMD_LANES && bundle.places >= 4;
}

/* What the next job will have in place of these four places. */
TW_DEVICE void tw_prefetch_bundle(tw_bundle bundle, int dtype, const void *base, int place)
{
    const tw_format format = TW_FORMAT(dtype, 1);
    const int64_t next = tw_bundle_offset(bundle, 0, bundle.lanes) + (int64_t)place * bundle.lanes;
    for (int i = 0; i < 4 * bundle.lanes; i += 64 / TW_BYTES_OF(dtype))
        TW_PREFETCH_LATER(tw_address(format, base, next + i));
}

TW_DEVICE void tw_bundle_load(tw_bundle bundle, int dtype, const void *base, tw_real *places)
{
    const tw_format format = TW_FORMAT(dtype, TW_SIMD_LANES);
    if (tw_turns_by_fours(bundle)) {
        for (int next = 0; next < bundle.places; next += 4) {
            const int first = tw_min(next, bundle.places - 4);
            tw_prefetch_bundle(bundle, dtype, base, first);
            tw_load_columns(dtype, tw_address(format, base, bundle.origin + first),
                            bundle.lane_pitch, places + first);
        }
        return;
    }
    for (int place = 0; place < bundle.places; ++place)
        places[place] =
            tw_part_load(format, tw_address(format, base, tw_bundle_offset(bundle, place, 0)),
                         bundle.lane_pitch, bundle.lanes);
}

/* Indices travel as the bits of a tw_real. */
TW_DEVICE void tw_store_lanes(tw_format format, void *to, tw_real lanes)
{
    const tw_dtype dtype = tw_format_dtype(format);
    const tw_indices indices = {{(tw_int)lanes}};
    if (dtype == TW_UINT8 || dtype == TW_INT32 || dtype == TW_INT64)
        tw_indices_store(format, to, indices);
    else
        tw_vec_store(format, to, lanes);
}

/* Each place has its register `pitch` registers after the last. */
TW_DEVICE void tw_bundle_store(tw_bundle bundle, int dtype, void *base, const tw_real *places,
                               int64_t pitch)
{
    const tw_format whole = TW_FORMAT(dtype, TW_SIMD_LANES);
    if (tw_turns_by_fours(bundle)) {
        for (int next = 0; next < bundle.places; next += 4) {
            const int first = tw_min(next, bundle.places - 4);
            tw_real turned[4];
            TW_EACH (i, 4)
                turned[i] = places[(first + i) * pitch];
            tw_transpose_quads(turned);
            tw_prefetch_bundle(bundle, dtype, base, first);
            TW_EACH (each, TW_SIMD_LANES)
                tw_store_lanes(TW_FORMAT(dtype, 4),
                               tw_address(whole, base, tw_bundle_offset(bundle, first, each)),
                               tw_vec_load(TW_FORMAT(TW_FP32, 4),
                                           (const float *)&turned[each % 4] + each / 4 * 4));
        }
        return;
    }
    for (int place = 0; place < bundle.places; ++place, places += pitch) {
        if (bundle.lane_pitch == 1 && bundle.lanes == TW_SIMD_LANES) {
            tw_store_lanes(whole, tw_address(whole, base, tw_bundle_offset(bundle, place, 0)),
                           *places);
            continue;
        }
        for (int each = 0; each < bundle.lanes; ++each)
            tw_store_lanes(TW_FORMAT(dtype, 1),
                           tw_address(whole, base, tw_bundle_offset(bundle, place, each)),
                           (tw_real)tw_splat_int(((tw_int)*places)[each]));
    }
}

#endif
