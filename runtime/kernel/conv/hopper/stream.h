/* Stream-K. A last lap of the grid that has few jobs would leave most blocks idle. So the loads of
 * the last two laps are laid end to end, and each block takes an equal share of them.
 *
 * A share is longer than a job, so a job is cut once at most. A block goes through its share
 * backwards: it first sums the start of a job, and hands the sums on to the next block, which gets
 * to the rest of that job last. So terms are added in the same order as without streaming, and a
 * block waits only for one that was started before it. */
#ifndef TW_KERNEL_CONV_HOPPER_STREAM_H
#define TW_KERNEL_CONV_HOPPER_STREAM_H

#include "tile/arch/hopper/instructions.h"

enum {
    TW_MOST_STREAMS = 144,        /* Blocks. No sm_90 has more multiprocessors. */
    TW_MOST_STREAMED = 1 << 22,   /* Loads of a job, so that an int counts those of two laps. */
    TW_STREAM_FLAG_BYTES = 16 * 8 /* A block has a flag for each warp, before its sums. */
};

/* Marks sums as handed on, until their taker clears it. A workspace comes with any contents, and
 * these are no numbers of any type. */
#define TW_HANDED_ON UINT64_C(0x7ff7ffb57fd3ff9d)

typedef struct tw_stream {
    uint32_t whole_jobs; /* That come first, one for each block on each lap. */
    tw_divisor loads;    /* Of a job. */
    int share, over;     /* Loads for a cluster, of which the first few take one more. */
} tw_stream;

static inline size_t tw_stream_workspace_bytes(int tile)
{
    return TW_MOST_STREAMS * (TW_STREAM_FLAG_BYTES + tile * sizeof(float));
}

static inline tw_stream tw_stream_of(uint32_t jobs, int loads, uint32_t clusters)
{
    const bool is_uneven = jobs > clusters && jobs % clusters != 0 && loads <= TW_MOST_STREAMED;
    const uint32_t streamed = is_uneven ? clusters + jobs % clusters : 0;
    const tw_stream stream = {jobs - streamed, tw_divisor_of(loads),
                              (int)(streamed * loads / clusters),
                              (int)(streamed * loads % clusters)};
    return stream;
}

/* Where the share of a cluster starts, counted from this one. */
TW_DEVICE int tw_share_start(const tw_stream *stream, int cluster, int later)
{
    const int number = (int)(tw_self().block / cluster) + later;
    return number * stream->share + tw_min(number, stream->over);
}

TW_DEVICE int tw_streamed_job(const tw_stream *stream, uint32_t load)
{
    tw_divmod(&load, stream->loads);
    return (int)load;
}

/* Of a block's numbers: there is a lap for each job that its share touches. */
TW_DEVICE uint32_t tw_stream_bound(const tw_stream *stream, int cluster)
{
    const int laps = tw_streamed_job(stream, tw_share_start(stream, cluster, 1) - 1) -
                     tw_streamed_job(stream, tw_share_start(stream, cluster, 0)) + 1;
    return stream->whole_jobs + (stream->share ? laps * (tw_grid_blocks() / cluster) : 0);
}

/* The loads of a job that one block does. */
typedef struct tw_stretch {
    uint32_t job;
    int first, end;
} tw_stretch;

TW_DEVICE tw_stretch tw_stretch_at(const tw_stream *stream, int cluster, uint32_t number)
{
    const int loads = (int)stream->loads.value;
    const tw_stretch whole = {number, 0, loads};
    if (number < stream->whole_jobs)
        return whole;
    const uint32_t past = number - stream->whole_jobs, clusters = tw_grid_blocks() / cluster;
    const int from = tw_share_start(stream, cluster, 0), to = tw_share_start(stream, cluster, 1);
    const int job = tw_streamed_job(stream, to - 1) - (past >= clusters) - (past >= 2 * clusters);
    const tw_stretch part = {stream->whole_jobs + job, tw_max(from - job * loads, 0),
                             tw_min(to - job * loads, loads)};
    return part;
}

/* Where a warp leaves its sums, as they lie in its registers. */
typedef struct tw_handover {
    uint64_t *flag;
    float *sums;
} tw_handover;

/* `warps` of them share a tile, with `count` sums in each thread. */
TW_DEVICE tw_handover tw_handover_of(void *workspace, uint32_t block, int warps, int count)
{
    const uint32_t warp = tw_self().id / 32 % warps, lane = tw_self().id % 32;
    char *const own = (char *)workspace + block * (TW_STREAM_FLAG_BYTES + warps * count * 128);
    const tw_handover at = {(uint64_t *)own + warp,
                            (float *)(own + TW_STREAM_FLAG_BYTES) + warp * count * 32 + lane};
    return at;
}

TW_DEVICE void tw_hand_on(tw_handover at, const float *sums, int count)
{
    TW_EACH (i, count)
        at.sums[32 * i] = sums[i];
    tw_flag_set(at.flag, TW_HANDED_ON);
}

TW_DEVICE void tw_take_over(tw_handover at, float *sums, int count)
{
    tw_flag_await(at.flag, TW_HANDED_ON);
    *at.flag = 0;
    TW_EACH (i, count)
        sums[i] = at.sums[32 * i];
}

#endif
