/* Comes before kernels' headers, and notes how one function is launched. The kernels' own code is
 * as in an export: only the host's call of the launch passes through here. */
#ifndef TW_BENCHMARK_WATCH_H
#define TW_BENCHMARK_WATCH_H

#include "main_launch.h"
#include "tile/dialect.h"

static tw_main_launch *tw_watched;

/* From now on, each launch of `entry` is written to *launch. NULL: the first to be launched. */
static inline void tw_watch(tw_entry entry, tw_main_launch *launch)
{
    const tw_main_launch none = {(const void *)entry, 0, 0, 0, false};
    *launch = none;
    tw_watched = launch;
}

/* Returns whether to make it. */
static inline bool tw_note_launch(tw_entry entry, tw_grid grid)
{
    if (tw_watched && (!tw_watched->function || tw_watched->function == (const void *)entry)) {
        tw_watched->function = (const void *)entry;
        tw_watched->blocks = grid.blocks;
        tw_watched->threads = (int)grid.block_size;
        tw_watched->shared_bytes = (int)grid.shared_bytes;
    }
    return !tw_watched || !tw_watched->is_dry;
}

static inline tw_status tw_launch_watched(tw_entry entry, tw_grid grid, void *args, void *stream)
{
    return tw_note_launch(entry, grid) ? tw_launch(entry, grid, args, stream) : TW_OK;
}
#define tw_launch tw_launch_watched

#ifdef __CUDACC__
static inline tw_status tw_launch_clusters_watched(tw_entry entry, tw_grid grid, int cluster,
                                                   void *args, void *stream)
{
    return tw_note_launch(entry, grid) ? tw_launch_clusters(entry, grid, cluster, args, stream)
                                       : TW_OK;
}
#define tw_launch_clusters tw_launch_clusters_watched
#endif

#endif
