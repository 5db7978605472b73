/* Runs kernels on given numbers, on any target. For each MODULE KERNEL PROBLEM INPUT of its
 * arguments it prints a line: the bytes of the workspace, and then the memory of every output.
 * INPUT is a file of doubles, with one input after another, or "-" to ask for the workspace alone.
 */
#include "buffers.h"
#include "device/launch.h"
#include "module.h"

#include <stdio.h>
#include <stdlib.h>

static tw_status upload_next(tw_arena *arena, FILE *file, const tw_tensor *tensor,
                             const void **input)
{
    void *memory = NULL;
    TW_TRY(tw_arena_alloc(arena, tensor->bytes, &memory));
    *input = memory;
    const size_t count = (size_t)(tensor->bytes / tw_dtype_size(tensor->dtype));
    double *numbers = calloc(count + 1, sizeof *numbers);
    const tw_status status = numbers && fread(numbers, sizeof *numbers, count, file) == count
                                 ? tw_upload_numbers(memory, tensor->dtype, numbers, (int64_t)count)
                                 : tw_fail(TW_INVALID_ARGUMENT, "the file has too few numbers");
    free(numbers);
    return status;
}

static tw_status upload_file(tw_arena *arena, const char *path, const tw_task *task,
                             tw_buffers *buffers)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return tw_fail(TW_INVALID_ARGUMENT, "%s cannot be read", path);
    tw_status status = TW_OK;
    for (int k = 0; k < task->input_count && status == TW_OK; ++k) {
        const void *input = NULL;
        status = upload_next(arena, file, &task->inputs[k], &input);
        tw_set_input(buffers, k, input);
    }
    fclose(file);
    return status;
}

static tw_status run(tw_arena *arena, const tw_kernel *kernel, const tw_task *task,
                     const char *path)
{
    tw_buffers buffers = {.workspace_bytes = tw_kernel_workspace_bytes(kernel, task)};
    TW_TRY(tw_device_open());
    TW_TRY(upload_file(arena, path, task, &buffers));
    TW_TRY(tw_arena_alloc(arena, (int64_t)buffers.workspace_bytes, &buffers.workspace));
    TW_TRY(tw_make_outputs(arena, task, &buffers));
    for (int k = 0; k < task->output_count; ++k)
        TW_TRY(tw_device_set(buffers.outputs[k], 0x5b, (size_t)task->outputs[k].bytes));
    TW_TRY(tw_enqueue(kernel, task, &buffers));
    for (int k = 0; k < task->output_count; ++k)
        for (int64_t i = 0; i < tw_tensor_span(&task->outputs[k]); ++i) {
            double number = 0;
            TW_TRY(tw_download_number(buffers.outputs[k], task->outputs[k].dtype, i, &number));
            printf(" %.17g", number);
        }
    return TW_OK;
}

static tw_status serve(tw_arena *arena, char **arguments)
{
    tw_module_lookup lookup = NULL;
    TW_TRY(tw_load_module(arguments[0], &lookup));
    const tw_kernel *kernel = lookup(arguments[1]);
    tw_task task;
    TW_TRY(tw_task_from_text(arguments[2], &task));
    TW_TRY(tw_check_needs(&task, kernel->needs, kernel->need_count));
    printf("%zu", tw_kernel_workspace_bytes(kernel, &task));
    return strcmp(arguments[3], "-") == 0 ? TW_OK : run(arena, kernel, &task, arguments[3]);
}

int main(int argc, char **argv)
{
    for (int i = 1; i + 3 < argc; i += 4) {
        tw_arena arena = {0};
        const tw_status status = serve(&arena, argv + i);
        tw_arena_release(&arena);
        if (status != TW_OK) {
            fprintf(stderr, "%s: %s\n", argv[i + 1], tw_last_error());
            return 1;
        }
        puts("");
    }
    return 0;
}
