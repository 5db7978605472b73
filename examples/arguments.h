/* The positional arguments of the client programs. */
#ifndef EXAMPLES_ARGUMENTS_H
#define EXAMPLES_ARGUMENTS_H

#include "device.h"

#include <errno.h>

static inline long number_argument(const char *name, const char *text, long least, long most)
{
    char *end = NULL;
    errno = 0;
    const long value = strtol(text, &end, 10);
    if (end == text || *end || errno || value < least || value > most) {
        char message[160];
        snprintf(message, sizeof message, "%s must be a number from %ld to %ld, not '%.40s'", name,
                 least, most, text);
        stop(EXIT_BAD_INPUT, message);
    }
    return value;
}

#endif
