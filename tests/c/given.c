/* Runs kernels on given data: given KERNEL PROBLEM FOLDER, any number of times over. Inputs are the
 * folder's files 0, 1 and so on, and the output goes to its file `out`. Unlike the array functions,
 * this works on the simulator, whose sanitizers cannot be loaded into Python. */
#include "device/launch.h"

#include <stdio.h>
#include <stdlib.h>

const tw_kernel *tw_module_kernel(const char *name);

static void require(bool condition)
{
    if (condition)
        return;
    fprintf(stderr, "failed: %s\n", tw_last_error());
    exit(EXIT_FAILURE);
}

static void *allocated(size_t bytes)
{
    void *memory = NULL;
    require(tw_device_alloc(bytes, &memory) == TW_OK);
    require(tw_device_set(memory, 0xff, bytes) == TW_OK);
    return memory;
}

static void transfer(const char *folder, const char *name, void *on_device, size_t bytes, bool in)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, in ? "rb" : "wb");
    void *data = malloc(bytes);
    require(file && data);
    if (in)
        require(fread(data, bytes, 1, file) && tw_device_upload(on_device, data, bytes) == TW_OK);
    else
        require(tw_device_download(data, on_device, bytes) == TW_OK &&
                fwrite(data, bytes, 1, file));
    free(data);
    fclose(file);
}

static void run(const tw_kernel *kernel, const char *problem, const char *folder)
{
    tw_task task;
    require(kernel && tw_task_from_text(problem, &task) == TW_OK);
    require(tw_check_needs(&task, kernel->needs, kernel->need_count) == TW_OK);
    tw_buffers buffers = {.workspace_bytes = tw_kernel_workspace_bytes(kernel, &task)};
    buffers.workspace = allocated(buffers.workspace_bytes);
    buffers.outputs[0] = allocated((size_t)task.outputs[0].bytes);
    for (int i = 0; i < task.input_count; ++i) {
        const char name[] = {(char)('0' + i), '\0'};
        void *input = allocated((size_t)task.inputs[i].bytes);
        transfer(folder, name, input, (size_t)task.inputs[i].bytes, true);
        buffers.inputs[i] = input;
    }
    require(tw_enqueue(kernel, &task, &buffers) == TW_OK);
    transfer(folder, "out", buffers.outputs[0], (size_t)task.outputs[0].bytes, false);
    for (int i = 0; i < task.input_count; ++i)
        tw_device_free((void *)buffers.inputs[i]);
    tw_device_free(buffers.outputs[0]);
    tw_device_free(buffers.workspace);
}

int main(int argc, char **argv)
{
    require(tw_device_open() == TW_OK);
    for (int i = 1; i + 2 < argc; i += 3)
        run(tw_module_kernel(argv[i]), argv[i + 1], argv[i + 2]);
    return EXIT_SUCCESS;
}
