/* The message behind a status. Each thread has its own. */
#ifndef TW_PROBLEM_ERROR_H
#define TW_PROBLEM_ERROR_H

#include "tilewright.h"

#define TW_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Returns from the calling function if `call` fails. */
#define TW_TRY(call)                     \
    do {                                 \
        const tw_status tried_ = (call); \
        if (tried_ != TW_OK)             \
            return tried_;               \
    } while (0)

enum { TW_MESSAGE_BYTES = 1024 };

void tw_set_error(const char *key, const char *format, ...) TW_PRINTF(2);

/* Records a message and yields `status`. */
#define tw_fail(status, ...) (tw_set_error("", __VA_ARGS__), (status))
/* The same for a bad value of one key of a problem, so that a caller can point at its line. */
#define tw_reject(key, ...) (tw_set_error(key, __VA_ARGS__), TW_INVALID_ARGUMENT)

/* The key that the last message is about, or "". */
const char *tw_last_error_key(void);

/* Text that is built piece by piece. What does not fit is cut off. */
typedef struct tw_text {
    char *bytes;
    size_t capacity, length;
} tw_text;

tw_text tw_text_over(char *bytes, size_t capacity);
void tw_append(tw_text *text, const char *format, ...) TW_PRINTF(2);
void tw_append_list(tw_text *text, const int64_t *values, int count, const char *separator);

#endif
