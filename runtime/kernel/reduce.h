/* The geometry that the fast reduction kernels share.
 *
 * An output's terms are a sequence of slots, each one vector. The vectors lie either along the
 * innermost reduced axis, in rows, or across neighbouring outputs, in columns. A work item folds
 * one split of the slots for one unit: a row's output, or a tile of columns. Items and slots are
 * counted in 32 bits, and offsets in 64. */
#ifndef TW_KERNEL_REDUCE_H
#define TW_KERNEL_REDUCE_H

#include "kernel/reduce_finish.h"

/* A tw_axes, for the device. */
typedef struct tw_walk {
    int count;
    tw_divisor length[TW_WALK_AXES];
    int64_t step[TW_WALK_AXES];
} tw_walk;

/* A kernel overwrites the fields that it is specialised on with constants. */
typedef struct tw_reduce_args {
    const void *input;
    tw_results results;
    tw_walk kept, reduced;
    int64_t length;    /* Of the axis that vectors lie along. */
    tw_divisor pieces; /* Of that axis: the slots of a row's run, or the tiles of the columns. */
    tw_divisor units;
    tw_divisor across; /* The threads that lie side by side on a tile of columns. */
    uint32_t items;    /* Units times splits. */
    int slots, split_slots;
} tw_reduce_args;

static inline tw_walk tw_walk_of(const tw_axes *axes)
{
    tw_walk walk = TW_ZEROED;
    walk.count = axes->count;
    for (int axis = 0; axis < axes->count; ++axis) {
        walk.length[axis] = tw_divisor_of(tw_long_min(axes->length[axis], INT32_MAX));
        walk.step[axis] = axes->step[axis];
    }
    return walk;
}

/* The offset of the element that has this number along the axes from `first` outwards. */
TW_DEVICE int64_t tw_walk_offset(tw_walk walk, int first, uint32_t number)
{
    int64_t offset = 0;
    TW_UNROLL
    for (int axis = 0; axis < TW_WALK_AXES; ++axis) {
        if (axis >= first && axis + 1 < walk.count)
            offset += (uint32_t)tw_take_digit(&number, walk.length[axis]) * walk.step[axis];
        else if (axis >= first && axis < walk.count)
            offset += number * walk.step[axis];
    }
    return offset;
}

/* How a kernel shares out its work. */
typedef struct tw_sharing {
    int vector, unroll;
    int team;   /* The threads that share an item's slots. */
    int wanted; /* Items: with fewer units than this, outputs are split. */
} tw_sharing;

/* Completes arguments whose length, pieces, units and slots are set. A slot stands for up to
 * `slot_terms` terms of an output. */
static inline void tw_split_slots(tw_reduce_args *args, const tw_task *task, const tw_reduction *r,
                                  const tw_buffers *buffers, tw_sharing sharing, int slot_terms)
{
    /* Less than this is not worth waking a core for. */
    const int64_t least_input = TW_COOPERATIVE ? 1 : 32768;
    const int64_t batch = (int64_t)sharing.team * sharing.unroll;
    const int64_t wanted = tw_long_min(sharing.wanted, r->outputs * r->terms / least_input);
    const int64_t splits = tw_affordable_splits(task, r->terms, wanted / args->units.value);
    int64_t slots = tw_long_ceil_div(args->slots, splits * batch) * batch;
    slots = tw_long_min(slots, (int64_t)sharing.team * TW_LONGEST_CHAIN);
    const int mode = task->problem.mode;
    if (task->problem.dtype == TW_INT8 && (mode == TW_SUM || mode == TW_MEAN))
        slots = tw_long_min(slots, TW_LONGEST_INT8_SUM / slot_terms);

    args->split_slots = (int)slots;
    args->results = tw_results_of(task, r, buffers, tw_long_ceil_div(args->slots, slots));
    args->items = args->units.value * (uint32_t)args->results.splits;
    args->input = buffers ? buffers->inputs[0] : NULL;
    args->kept = tw_walk_of(&r->kept);
    args->reduced = tw_walk_of(&r->reduced);
}

static inline tw_reduce_args tw_rows_args(const tw_task *task, const tw_buffers *buffers,
                                          tw_sharing sharing)
{
    const tw_reduction r = tw_reduction_of(task);
    tw_reduce_args args = TW_ZEROED;
    args.length = r.reduced.length[0];
    /* What fills no vector is a slot on a processor, and on a GPU an edge of the slot beside it. */
    args.pieces = tw_divisor_of(TW_COOPERATIVE ? args.length / sharing.vector
                                               : tw_long_ceil_div(args.length, sharing.vector));
    args.units = tw_divisor_of(r.outputs);
    args.slots = (int)(r.terms / args.length * args.pieces.value);
    tw_split_slots(&args, task, &r, buffers, sharing, 2 * sharing.vector);
    return args;
}

/* A tile is up to `width` vectors. With a team, its threads first spread across those. A slot is
 * `run` terms of each output. */
static inline tw_reduce_args tw_columns_args(const tw_task *task, const tw_buffers *buffers,
                                             tw_sharing sharing, int width, int run)
{
    const tw_reduction given = tw_reduction_of(task);
    tw_reduction r = given;
    int group_shift = 0;
    for (; TW_COOPERATIVE && r.kept.length[0] % sharing.vector != 0; ++group_shift)
        tw_group_rows(&r, 2);
    tw_reduce_args args = TW_ZEROED;
    args.length = r.kept.length[0];
    const int64_t vectors = tw_long_ceil_div(args.length, sharing.vector);
    args.pieces = tw_divisor_of(tw_long_ceil_div(vectors, width));
    args.units = tw_divisor_of(r.outputs / args.length * args.pieces.value);
    args.across = tw_divisor_of(tw_long_min(tw_long_min(vectors, width), sharing.team));
    args.slots = (int)(r.terms / run);
    sharing.team /= (int)args.across.value;
    tw_split_slots(&args, task, &r, buffers, sharing, run);
    args.results = tw_results_of(task, &given, buffers, args.results.splits << group_shift);
    args.results.group_shift = group_shift;
    args.results.columns = (int)given.kept.length[0];
    return args;
}

typedef struct tw_reduce_item {
    uint32_t unit;
    int split, first, end; /* Its slots. An item past the last has none. */
} tw_reduce_item;

TW_DEVICE tw_reduce_item tw_reduce_item_at(tw_reduce_args args, uint32_t number)
{
    const bool exists = number < args.items;
    uint32_t split = exists ? number : 0;
    tw_reduce_item item;
    item.unit = (uint32_t)tw_take_digit(&split, args.units);
    item.split = (int)split;
    item.first = item.split * args.split_slots;
    item.end = exists ? tw_min(item.first + args.split_slots, args.slots) : item.first;
    return item;
}

/* A slot of a row: the run that it is in, and its number there. */
typedef struct tw_row_slot {
    uint32_t run;
    int piece;
} tw_row_slot;

TW_DEVICE tw_row_slot tw_row_slot_at(tw_reduce_args args, int slot)
{
    tw_row_slot at = {0, slot};
    if (args.reduced.count > 1) {
        at.run = (uint32_t)slot;
        at.piece = tw_take_digit(&at.run, args.pieces);
    }
    return at;
}

/* The position, among an output's terms, where a slot would begin if its run were aligned. An
 * item counts places from that of its first slot, so that they fit 32 bits. */
TW_DEVICE int64_t tw_row_position(tw_reduce_args args, int slot, int vector)
{
    const tw_row_slot at = tw_row_slot_at(args, slot);
    return at.run * args.length + (int64_t)at.piece * vector;
}

/* The elements before the first aligned vector of the run that begins at this offset. */
TW_DEVICE int tw_row_head(int64_t run, int vector)
{
    return (int)(-run & (vector - 1));
}

/* The whole vectors after the head. */
TW_DEVICE int tw_row_vectors(tw_reduce_args args, int head, int vector)
{
    return (int)args.pieces.value - (head > (int)(args.length & (vector - 1)));
}

/* The place of a lane, which is numbered through the item's slots. */
TW_DEVICE int tw_row_place_of_lane(tw_reduce_args args, tw_reduce_item item, int64_t origin,
                                   int lane, int vector)
{
    if (lane == TW_NOWHERE)
        return lane;
    const int slot = item.first + lane / vector;
    const int64_t run = origin + tw_walk_offset(args.reduced, 1, tw_row_slot_at(args, slot).run);
    return (int)(tw_row_position(args, slot, vector) - tw_row_position(args, item.first, vector)) +
           tw_row_head(run, vector) + lane % vector;
}

/* An element in the head or the tail of a run. Each run that an item touches has two vectors' worth
 * of numbers for those. A head goes with the run's first slot, and a tail with its last. */
typedef struct tw_row_edge {
    int64_t offset;
    int place; /* TW_NOWHERE if the number stands for no element of this item. */
    int count; /* Of the item's numbers. */
} tw_row_edge;

TW_DEVICE tw_row_edge tw_row_edge_at(tw_reduce_args args, tw_reduce_item item, int64_t origin,
                                     int number, int vector)
{
    const uint32_t first_run = tw_row_slot_at(args, item.first).run;
    const uint32_t last_run = tw_row_slot_at(args, tw_max(item.end - 1, item.first)).run;
    const uint32_t run = first_run + (uint32_t)number / (uint32_t)(2 * vector);
    const int64_t start = origin + tw_walk_offset(args.reduced, 1, run);
    const int head = tw_row_head(start, vector), lane = number & (vector - 1);
    const bool is_tail = (number & vector) != 0;
    const int64_t at =
        lane + (is_tail ? head + (int64_t)tw_row_vectors(args, head, vector) * vector : 0);
    const int64_t slot = ((int64_t)run + is_tail) * args.pieces.value - is_tail;
    const bool exists =
        slot >= item.first && slot < item.end && at < (is_tail ? args.length : head);
    const int64_t place = run * args.length + at - tw_row_position(args, item.first, vector);
    const tw_row_edge edge = {exists ? start + at : 0, exists ? (int)place : TW_NOWHERE,
                              (int)(last_run - first_run + 1) * 2 * vector};
    return edge;
}

TW_DEVICE int64_t tw_total_slot(tw_results results, int output, int split)
{
    return (split * results.outputs << results.group_shift) + output;
}

/* Stores the folded values of neighbouring outputs, one for each lane. */
TW_DEVICE void tw_store_values(tw_fold fold, tw_results results, int output, int split,
                               tw_wide values)
{
    const int dtype = tw_format_dtype(fold), mode = tw_fold_mode(fold);
    if (results.splits > 1) {
        TW_EACH_LANE(lane, fold)
        results.values[tw_total_slot(results, output + lane, split)] = TW_LANE(values, lane);
        return;
    }
    if (dtype == TW_INT8 && mode == TW_SUM) {
        tw_places sums = TW_ZEROED;
        TW_EACH_LANE(lane, fold)
        TW_LANE(sums, lane) = (int32_t)TW_LANE(values, lane);
        tw_places_store(TW_FORMAT(TW_INT32, tw_format_lanes(fold)),
                        (tw_int32 *)results.output + output, sums);
        return;
    }
    if (mode == TW_MEAN)
        values = tw_sum_divided(fold, values, (int)results.terms);
    TW_EACH_LANE(lane, fold)
    {
        if (mode == TW_NORM2)
            TW_LANE(values, lane) = __builtin_sqrtf(TW_LANE(values, lane));
        if (mode == TW_AMAX && dtype == TW_INT8 && TW_LANE(values, lane) > INT8_MAX)
            TW_LANE(values, lane) = INT8_MAX;
    }
    const int64_t size = tw_format_bytes(tw_fold_single(fold));
    tw_vec_store(fold, (char *)results.output + output * size, tw_narrow(fold, values));
}

TW_DEVICE void tw_store_place(tw_results results, int output, int split, int64_t place)
{
    if (results.splits > 1)
        results.places[tw_total_slot(results, output, split)] = place;
    else
        tw_index_store(results.index_dtype, results.indices, output,
                       tw_index_of_place(results.fold, place));
}

TW_DEVICE void tw_store_places(tw_fold fold, tw_results results, int output, int split,
                               tw_places places)
{
    TW_EACH_LANE(lane, fold)
    {
        if (results.splits > 1)
            tw_store_place(results, output + lane, split, TW_LANE(places, lane));
        TW_LANE(places, lane) = (int32_t)tw_index_of_place(fold, TW_LANE(places, lane));
    }
    const int64_t size = tw_format_bytes(TW_FORMAT(results.index_dtype, 1));
    if (results.splits == 1)
        tw_places_store(TW_FORMAT(results.index_dtype, tw_format_lanes(fold)),
                        (char *)results.indices + output * size, places);
}

#endif
