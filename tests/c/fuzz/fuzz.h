/* What the harnesses share. Each defines `accepts`, for libFuzzer or replay.c to feed. */
#ifndef TW_TESTS_FUZZ_H
#define TW_TESTS_FUZZ_H

#include "tilewright.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 64 };

/* Whether the product took the input for valid. It may be cut up in place. */
bool accepts(char *input);

#define MUST(condition)                                                        \
    do {                                                                       \
        if (!(condition)) {                                                    \
            fprintf(stderr, "not so: %s (%s)\n", #condition, tw_last_error()); \
            abort();                                                           \
        }                                                                      \
    } while (0)

/* A failure must blame the input, and say why. */
static inline bool is_ok(tw_status status)
{
    MUST(status == TW_OK || (status == TW_INVALID_ARGUMENT && *tw_last_error()));
    return status == TW_OK;
}

/* Cuts text into at most MOST_WORDS, and returns how many there are. */
static inline int split(char *text, char separator, char **words)
{
    int count = 0;
    while (text && count < MOST_WORDS) {
        words[count++] = text;
        text = strchr(text, separator);
        if (text)
            *text++ = '\0';
    }
    return count;
}

#endif
