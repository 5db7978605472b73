/* What the Python package calls through ctypes. It treats a task as opaque bytes, and learns what
 * is in it as JSON, so that no structure is declared in two languages. */
#include "problem/keys.h"
#include "problem/traffic.h"

#include <inttypes.h>

size_t tw_task_size(void)
{
    return sizeof(tw_task);
}

tw_status tw_task_from_settings(const tw_setting *settings, size_t count, tw_task *task)
{
    tw_problem problem = {.struct_size = sizeof problem};
    TW_TRY(tw_problem_from_settings(settings, count, &problem));
    return tw_task_from_problem(&problem, task);
}

void tw_list_keys(int op, char *bytes, size_t capacity)
{
    tw_text text = tw_text_over(bytes, capacity);
    tw_append_keys(&text, op);
}

static void append_tensors(tw_text *json, const char *name, const tw_tensor *tensors, int count)
{
    tw_append(json, ",\"%s\":[", name);
    for (const tw_tensor *tensor = tensors; tensor < tensors + count; ++tensor) {
        const char *dtype = tw_word_for(0, "output_dtype", tensor->dtype);
        tw_append(json, "%s{\"dtype\":\"%s\",\"shape\":[", tensor == tensors ? "" : ",",
                  dtype ? dtype : tw_word_for(0, "index_dtype", tensor->dtype));
        tw_append_list(json, tensor->shape, tensor->rank, ",");
        tw_append(json, "],\"strides\":[");
        tw_append_list(json, tensor->strides, tensor->rank, ",");
        tw_append(json, "],\"bytes\":%" PRId64 "}", tensor->bytes);
    }
    tw_append(json, "]");
}

void tw_describe_task(const tw_task *task, char *bytes, size_t capacity)
{
    tw_text json = tw_text_over(bytes, capacity);
    tw_append(&json, "{\"text\":\"");
    tw_append_task(&json, task);
    tw_append(&json, "\",\"bytes\":%" PRId64 ",\"operations\":%.0f", task->bytes, task->operations);
    tw_append(&json, ",\"floor_bytes\":%" PRId64, tw_floor_bytes(task));
    append_tensors(&json, "inputs", task->inputs, task->input_count);
    append_tensors(&json, "outputs", task->outputs, task->output_count);
    for (int fact = 0; fact < TW_FACT_COUNT; ++fact)
        tw_append(&json, "%s\"%s\":%" PRId64, fact ? "," : ",\"facts\":{",
                  tw_fact_name((tw_fact)fact), task->facts[fact]);
    tw_append(&json, "}}");
}
