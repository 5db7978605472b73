/* The memory that any kernel has to move. */
#ifndef TW_PROBLEM_TRAFFIC_H
#define TW_PROBLEM_TRAFFIC_H

#include "problem/task.h"

/* The task's bytes, less those of pixels that no window touches. */
int64_t tw_floor_bytes(const tw_task *task);

#endif
