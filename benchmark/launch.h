#ifndef TW_BENCHMARK_LAUNCH_H
#define TW_BENCHMARK_LAUNCH_H

#include "device/device.h"
#include "kernel/descriptor.h"

/* Enqueues a kernel on the device's stream. A grid cannot be empty, so an empty task is done. */
static inline tw_status tw_enqueue(const tw_kernel *kernel, const tw_task *task,
                                   const tw_buffers *buffers)
{
    if (task->facts[TW_FACT_OUTPUT_ITEMS] == 0)
        return TW_OK;
    return tw_device_launched(kernel->launch(task, buffers, tw_device_stream()));
}

#endif
