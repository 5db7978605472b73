/* How a block fills a panel of matrix.h from global memory.
 *
 * A thread owns one column of chunks, in a few rows: one for each of its turns. It fetches a chunk
 * in pieces before the block multiplies, and deposits it afterwards, so that the loads are under
 * way meanwhile. Where NVIDIA's asynchronous copy can move the pieces, no register holds them. */
#ifndef TW_KERNEL_PANEL_H
#define TW_KERNEL_PANEL_H

#include "kernel/matrix.h"

/* All but `thread` are constants. */
typedef struct tw_panel {
    int element_bytes, rows, row_bytes, threads;
    int along;        /* Elements of a piece along K, */
    int across;       /* or rows of it, where those lie side by side. One of the two is 1. */
    bool is_gathered; /* Rows lie side by side, but are loaded singly, by neighbouring threads. */
    uint32_t thread;
} tw_panel;

TW_DEVICE int tw_panel_row_threads(tw_panel panel)
{
    return panel.threads / (panel.row_bytes / TW_CHUNK_BYTES);
}

TW_DEVICE int tw_panel_chunk(tw_panel panel)
{
    return (int)(panel.is_gathered ? panel.thread / (uint32_t)tw_panel_row_threads(panel)
                                   : panel.thread % (uint32_t)(panel.row_bytes / TW_CHUNK_BYTES));
}

/* The first row of a turn. In the last turn it may lie past the panel. */
TW_DEVICE int tw_panel_row(tw_panel panel, int turn)
{
    const uint32_t own = panel.is_gathered
                             ? panel.thread % (uint32_t)tw_panel_row_threads(panel)
                             : panel.thread / (uint32_t)(panel.row_bytes / TW_CHUNK_BYTES);
    return (turn * tw_panel_row_threads(panel) + (int)own) * panel.across;
}

TW_DEVICE bool tw_panel_has_turn(tw_panel panel, int turn)
{
    return (turn + 1) * tw_panel_row_threads(panel) * panel.across <= panel.rows ||
           tw_panel_row(panel, turn) < panel.rows;
}

/* Where a piece starts along K, in elements from the start of the panel. */
TW_DEVICE int tw_panel_depth(tw_panel panel, int piece)
{
    return tw_panel_chunk(panel) * (TW_CHUNK_BYTES / panel.element_bytes) + piece * panel.along;
}

/* Of the thread's chunk in row `r` of a turn. */
TW_DEVICE int tw_panel_offset(tw_panel panel, int turn, int r)
{
    /* The order of chunks repeats after 8 rows. Said so, a turn only adds a constant. */
    const int period = tw_panel_row_threads(panel) * panel.across;
    const int skipped = period % 8 == 0 ? turn : 0;
    return skipped * period * panel.row_bytes +
           tw_chunk_offset(panel.row_bytes, tw_panel_row(panel, turn - skipped) + r,
                           tw_panel_chunk(panel));
}

TW_DEVICE bool tw_panel_is_copied(tw_panel panel)
{
    return TW_MATRIX == TW_MMA && panel.across == 1 && panel.along * panel.element_bytes >= 4;
}

/* A piece that is not wanted is zeros, and `from` may then point anywhere. */
TW_DEVICE tw_vec tw_panel_fetch(tw_panel panel, char *shared, int turn, int piece, bool wanted,
                                const void *from)
{
    const int bytes = panel.along * panel.across * panel.element_bytes;
    const tw_vec zeros = {{0}};
    if (!tw_panel_has_turn(panel, turn))
        return zeros;
#if TW_MATRIX == TW_MMA
    if (tw_panel_is_copied(panel)) {
        tw_raw_copy_async(shared + tw_panel_offset(panel, turn, 0) + piece * bytes, from, bytes,
                          wanted);
        return zeros;
    }
#endif
    (void)shared, (void)piece;
    return tw_vec_load_if(TW_FORMAT(TW_INT8, bytes), wanted, from, zeros);
}

/* Without an index, for which AMD's compiler would put the vector in memory before it learnt that
 * `w` is constant. */
TW_DEVICE uint32_t tw_vec_word(tw_vec vec, int w)
{
    const uint32_t low = w % 2 ? vec.word[1] : vec.word[0],
                   high = w % 2 ? vec.word[3] : vec.word[2];
    return w < 2 ? low : high;
}

/* Adds a piece to the chunk of row `r` of its turn, which starts as zeros. Pieces that lie across
 * rows are thereby transposed. */
TW_DEVICE tw_vec tw_panel_join(tw_panel panel, tw_vec chunk, int r, int piece, tw_vec fetched)
{
    const int bytes = panel.along * panel.element_bytes;
    const int from = r * panel.element_bytes, to = piece * bytes;
    const uint32_t mask = UINT32_MAX >> (32 - 8 * tw_min(bytes, 4));
    TW_UNROLL
    for (int w = 0; w < TW_VEC_WORDS; ++w) {
        const uint32_t bits = tw_vec_word(fetched, from / 4 + w - to / 4) >> 8 * (from % 4) & mask;
        chunk.word[w] |= w >= to / 4 && 4 * w < to + bytes ? bits << 8 * (to % 4) : 0;
    }
    return chunk;
}

TW_DEVICE void tw_panel_deposit(tw_panel panel, char *shared, int turn, int r, tw_vec chunk)
{
    if (!tw_panel_is_copied(panel) && tw_panel_has_turn(panel, turn))
        tw_raw_store(shared + tw_panel_offset(panel, turn, r), chunk.word, TW_CHUNK_BYTES);
}

/* TW_FETCHED ends the fetches of a step. After TW_AWAIT_FETCHES, and a barrier, all steps but the
 * last few are in shared memory. */
#if TW_MATRIX == TW_MMA
#define TW_FETCHED() tw_raw_close_copies()
#define TW_AWAIT_FETCHES(steps_left) TW_AWAIT_COPIES(steps_left)
#else
#define TW_FETCHED() (void)0
#define TW_AWAIT_FETCHES(steps_left) (void)0
#endif

#endif
