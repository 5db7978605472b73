/* The exit statuses of every command. */
#ifndef TW_BENCHMARK_EXIT_STATUS_H
#define TW_BENCHMARK_EXIT_STATUS_H

#include "tilewright.h"

#include <stdio.h>

enum { TW_EXIT_DONE, TW_EXIT_WRONG, TW_EXIT_BAD_INPUT, TW_EXIT_UNSUPPORTED, TW_EXIT_FAULT };

/* Prints why a call failed, and returns the exit status for that. */
static inline int tw_report_failure(tw_status status)
{
    fprintf(stderr, "error: %s\n", tw_last_error());
    return status == TW_INVALID_ARGUMENT ? TW_EXIT_BAD_INPUT
           : status == TW_UNSUPPORTED    ? TW_EXIT_UNSUPPORTED
                                         : TW_EXIT_FAULT;
}

#endif
