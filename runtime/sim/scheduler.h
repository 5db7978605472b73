#ifndef TW_SIM_SCHEDULER_H
#define TW_SIM_SCHEDULER_H

#include <stdbool.h>

/* From now on, runs blocks and threads from the last to the first, or from the first to the last.
 * A kernel that lacks a barrier reads too early in one of the two orders. */
void tw_sim_reverse(bool reversed);

#endif
