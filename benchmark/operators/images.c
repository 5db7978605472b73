#include "images.h"

#include "problem/keys.h"

#include <ctype.h>

int64_t tw_shortened(int64_t length, int64_t least, int64_t period)
{
    return length > least ? least + (length - least) % period : length;
}

void tw_append_image_shape(tw_text *text, int layout, const tw_tensor *tensor)
{
    for (const char *letter = tw_word_for(TW_POOL, "layout", layout); *letter; ++letter)
        tw_append(text, "%c", toupper(*letter));
    tw_append(text, " = ");
    if (!tw_is_channels_last(layout)) {
        tw_append_list(text, tensor->shape, tensor->rank, "x");
        return;
    }
    tw_append_list(text, tensor->shape, 1, "");
    tw_append(text, "x");
    tw_append_list(text, tensor->shape + 2, tensor->rank - 2, "x");
    tw_append(text, "x");
    tw_append_list(text, tensor->shape + 1, 1, "");
}

void tw_append_window(tw_text *text, const tw_task *task)
{
    tw_append_list(text, task->problem.window, task->axes, "x");
    tw_append(text, ", stride: ");
    tw_append_list(text, task->problem.stride, task->axes, "x");
    tw_append(text, ", dilation: ");
    tw_append_list(text, task->problem.dilation, task->axes, "x");
}
