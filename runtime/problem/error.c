#include "problem/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_message[TW_MESSAGE_BYTES];
static _Thread_local char last_key[64];

void tw_set_error(const char *key, const char *format, ...)
{
    /* The arguments may quote the message that this one replaces. */
    char message[TW_MESSAGE_BYTES] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_message, message, sizeof message);
    snprintf(last_key, sizeof last_key, "%s", key);
}

const char *tw_last_error(void)
{
    return last_message;
}

const char *tw_last_error_key(void)
{
    return last_key;
}

tw_text tw_text_over(char *bytes, size_t capacity)
{
    bytes[0] = '\0';
    return (tw_text){bytes, capacity, 0};
}

void tw_append(tw_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->bytes + text->length, text->capacity - text->length, format, arguments);
    va_end(arguments);
    text->length += strlen(text->bytes + text->length);
}

void tw_append_list(tw_text *text, const int64_t *values, int count, const char *separator)
{
    for (int i = 0; i < count; ++i)
        tw_append(text, "%s%" PRId64, i ? separator : "", values[i]);
}
