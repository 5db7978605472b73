/* Folds combine many vectors into one, lane by lane. There are three, with the same functions:
 *
 *   tw_best   the largest or smallest value, or the largest magnitude
 *   tw_sum    in fp32, the sum of the values, their magnitudes or their squares; or their product
 *   tw_arg    what tw_best finds, and the place of its first occurrence
 *
 *   _start(fold)                 the fold of nothing
 *   _of(fold, vec, place)        the fold of one vector; a place of TW_NOWHERE marks padding
 *   _join(fold, earlier, later)  the fold of two runs, one before the other
 *   _merge(fold, state, other)   the fold of two sets of places, in any order
 *   _result(fold, state, count)  the values to store; a sum is divided by `count`
 *   _lane(fold, state, lane)     one lane, as a state of tw_fold_single(fold)
 */
#ifndef TW_KERNEL_FOLD_H
#define TW_KERNEL_FOLD_H

#include "kernel/lanes.h"

/* A tw_format, a tw_mode, and what to do with a NaN. It also serves as that tw_format. */
typedef int tw_fold;
enum { TW_SKIP_NAN = 0, TW_KEEP_NAN = 1, TW_NOWHERE = -1 };
#define TW_FOLD(dtype, lanes, mode, nan_rule) \
    (TW_FORMAT(dtype, lanes) | (mode) << 12 | (nan_rule) << 16)

TW_SHARED_CODE int tw_fold_mode(tw_fold fold)
{
    return fold >> 12 & 0xf;
}

TW_SHARED_CODE bool tw_fold_keeps_nan(tw_fold fold)
{
    return fold >> 16 & 1;
}

TW_SHARED_CODE bool tw_fold_seeks_largest(tw_fold fold)
{
    return tw_fold_mode(fold) == TW_MAX || tw_fold_mode(fold) == TW_AMAX;
}

TW_SHARED_CODE bool tw_fold_is_extreme(tw_fold fold)
{
    return tw_fold_seeks_largest(fold) || tw_fold_mode(fold) == TW_MIN;
}

/* The same fold, of one lane. */
TW_SHARED_CODE tw_fold tw_fold_single(tw_fold fold)
{
    return TW_FOLD(tw_format_dtype(fold), 1, tw_fold_mode(fold), tw_fold_keeps_nan(fold));
}

/* The value that leaves a fold as it is. */
TW_SHARED_CODE float tw_fold_neutral(tw_fold fold)
{
    const int mode = tw_fold_mode(fold);
    if (mode == TW_MAX || mode == TW_MIN)
        return tw_worst_value(tw_format_dtype(fold), mode == TW_MAX);
    return mode == TW_PROD ? 1.0F : 0.0F;
}

/* What stands in for absent terms whatever their place. Where NaN is skipped it is NaN, because
 * there the place of a real term that equals the neutral value counts. */
TW_DEVICE tw_vec tw_fold_blank(tw_fold fold)
{
    return tw_vec_splat(fold, tw_fold_keeps_nan(fold) ? tw_fold_neutral(fold) : TW_NAN);
}

/* A vector of the input; for padding, the neutral one. */
TW_DEVICE tw_vec tw_fold_load(tw_fold fold, bool is_real, const void *from)
{
    return tw_vec_load_if(fold, is_real, from, tw_vec_splat(fold, tw_fold_neutral(fold)));
}

typedef tw_vec tw_best;

TW_DEVICE tw_best tw_best_start(tw_fold fold)
{
    return tw_vec_splat(fold, tw_fold_neutral(fold));
}

TW_DEVICE tw_best tw_best_of(tw_fold fold, tw_vec vec, int place)
{
    (void)place;
    return tw_fold_mode(fold) == TW_AMAX ? tw_vec_magnitude(fold, vec) : vec;
}

TW_DEVICE tw_best tw_best_join(tw_fold fold, tw_best earlier, tw_best later)
{
    return tw_vec_extreme(fold, tw_fold_seeks_largest(fold), tw_fold_keeps_nan(fold), earlier,
                          later);
}

TW_DEVICE tw_best tw_best_merge(tw_fold fold, tw_best best, tw_best other)
{
    return tw_best_join(fold, best, other);
}

TW_DEVICE tw_vec tw_best_result(tw_fold fold, tw_best best, int count)
{
    (void)count;
    /* A window of skipped NaNs alone is an empty one. */
    return tw_fold_keeps_nan(fold) ? best : tw_best_join(fold, best, tw_best_start(fold));
}

TW_DEVICE tw_best tw_best_lane(tw_fold fold, tw_best best, int lane)
{
    return tw_vec_with_lane(fold, best, 0, best, lane);
}

/* Sums of int8 are exact in fp32, and their quotients round as the true ones do, up to here. */
enum { TW_LONGEST_INT8_SUM = 32768 };

typedef tw_wide tw_sum;

TW_DEVICE tw_sum tw_sum_start(tw_fold fold)
{
    tw_sum sum = TW_ZEROED;
    /* Adding -0 changes nothing, so the compiler drops it. */
    TW_EACH_PART (p, fold)
        sum.part[p] = tw_splat(tw_fold_mode(fold) == TW_PROD ? 1.0F : -0.0F);
    return sum;
}

TW_DEVICE tw_sum tw_sum_of(tw_fold fold, tw_vec vec, int place)
{
    (void)place;
    tw_sum sum = tw_widen(fold, vec);
    TW_EACH_PART (p, fold) {
        if (tw_fold_mode(fold) == TW_NORM1)
            sum.part[p] = tw_magnitude(sum.part[p]);
        if (tw_fold_mode(fold) == TW_NORM2)
            sum.part[p] *= sum.part[p];
    }
    return sum;
}

TW_DEVICE tw_sum tw_sum_join(tw_fold fold, tw_sum earlier, tw_sum later)
{
    TW_EACH_PART (p, fold)
        earlier.part[p] = tw_fold_mode(fold) == TW_PROD ? earlier.part[p] * later.part[p]
                                                        : earlier.part[p] + later.part[p];
    return earlier;
}

TW_DEVICE tw_sum tw_sum_merge(tw_fold fold, tw_sum sum, tw_sum other)
{
    return tw_sum_join(fold, sum, other);
}

TW_DEVICE tw_sum tw_sum_divided(tw_fold fold, tw_sum sum, int count)
{
    /* A reciprocal's error vanishes in a 16-bit result; fp32 and int8's ties would show it. */
    const bool divide = tw_format_dtype(fold) == TW_FP32 || tw_format_dtype(fold) == TW_INT8;
    const float divisor = (float)tw_max(count, 1), reciprocal = TW_RECIPROCAL(divisor);
    TW_EACH_PART (p, fold)
        sum.part[p] = divide ? sum.part[p] / divisor : sum.part[p] * reciprocal;
    return sum;
}

TW_DEVICE tw_vec tw_sum_result(tw_fold fold, tw_sum sum, int count)
{
    return tw_narrow(fold, tw_sum_divided(fold, sum, count));
}

TW_DEVICE tw_sum tw_sum_lane(tw_fold fold, tw_sum sum, int lane)
{
    (void)fold;
    sum.part[0] = tw_splat(TW_LANE(sum, lane));
    return sum;
}

typedef struct tw_arg {
    tw_wide value;
    tw_places place;
} tw_arg;

TW_DEVICE tw_arg tw_arg_start(tw_fold fold)
{
    tw_arg arg = TW_ZEROED;
    TW_EACH_PART (p, fold) {
        arg.value.part[p] = tw_splat(tw_fold_neutral(fold));
        arg.place.part[p] = tw_splat_int(TW_NOWHERE);
    }
    return arg;
}

TW_DEVICE tw_arg tw_arg_of(tw_fold fold, tw_vec vec, int place)
{
    tw_arg arg = TW_ZEROED;
    arg.value = tw_widen(fold, vec);
    TW_EACH_PART (p, fold) {
        if (tw_fold_mode(fold) == TW_AMAX)
            arg.value.part[p] = tw_magnitude(arg.value.part[p]);
        arg.place.part[p] = tw_splat_int(place);
    }
    return arg;
}

/* `later` must descend from tw_arg_start, so walk a window from its last tap to its first. Then
 * one comparison settles ties, NaN, and a window that holds nothing but the neutral value. */
TW_DEVICE tw_arg tw_arg_join(tw_fold fold, tw_arg earlier, tw_arg later)
{
    TW_EACH_PART (p, fold) {
        const tw_real ours = earlier.value.part[p], theirs = later.value.part[p];
        tw_mask wins = tw_fold_seeks_largest(fold) ? ours >= theirs : ours <= theirs;
        if (tw_fold_keeps_nan(fold) && tw_format_dtype(fold) != TW_INT8)
            wins |= ours != ours;
        wins &= earlier.place.part[p] != TW_NOWHERE;
        later.value.part[p] = tw_pick(wins, ours, theirs);
        later.place.part[p] = tw_pick_int(wins, earlier.place.part[p], later.place.part[p]);
    }
    return later;
}

/* A join for walking forwards, from the fold of tw_fold_blank at TW_NOWHERE. Only a better value
 * takes the lead, so the place stays TW_NOWHERE if all are blank. Merge the result into
 * tw_arg_start, which drops a skipped NaN. */
TW_DEVICE tw_arg tw_arg_follow(tw_fold fold, tw_arg earlier, tw_arg later)
{
    TW_EACH_PART (p, fold) {
        const tw_real ours = earlier.value.part[p], theirs = later.value.part[p];
        tw_mask stays = tw_fold_seeks_largest(fold) ? ours >= theirs : ours <= theirs;
        if (tw_format_dtype(fold) != TW_INT8)
            stays |= tw_fold_keeps_nan(fold) ? ours != ours : theirs != theirs;
        earlier.value.part[p] = tw_pick(stays, ours, theirs);
        earlier.place.part[p] = tw_pick_int(stays, earlier.place.part[p], later.place.part[p]);
    }
    return earlier;
}

/* `arg` must descend from tw_arg_start. */
TW_DEVICE tw_arg tw_arg_merge(tw_fold fold, tw_arg arg, tw_arg other)
{
    TW_EACH_PART (p, fold) {
        const tw_real held = arg.value.part[p], offered = other.value.part[p];
        const tw_int held_at = arg.place.part[p], offered_at = other.place.part[p];
        /* Without its sign, TW_NOWHERE comes after every place. */
        const tw_mask is_first = (offered_at & INT32_MAX) < (held_at & INT32_MAX);
        tw_mask wins = tw_fold_seeks_largest(fold) ? offered > held : offered < held;
        wins |= (offered == held) & is_first;
        if (tw_fold_keeps_nan(fold) && tw_format_dtype(fold) != TW_INT8)
            wins |= (offered != offered) & ((held == held) | is_first);
        arg.value.part[p] = tw_pick(wins, offered, held);
        arg.place.part[p] = tw_pick_int(wins, offered_at, held_at);
    }
    return arg;
}

TW_DEVICE tw_vec tw_arg_result(tw_fold fold, tw_arg arg, int count)
{
    (void)count;
    return tw_narrow(fold, arg.value);
}

/* Where places counted vectors, the lane's counts elements. */
TW_DEVICE tw_arg tw_arg_lane(tw_fold fold, tw_arg arg, int lane)
{
    const int place = TW_LANE(arg.place, lane);
    arg.value.part[0] = tw_splat(TW_LANE(arg.value, lane));
    arg.place.part[0] =
        tw_splat_int(place == TW_NOWHERE ? place : place * tw_format_lanes(fold) + lane);
    return arg;
}

#endif
