#include "problem/traffic.h"

#include "problem/operators.h"

/* A longer window is taken to touch all, since every problem that is read comes here. */
enum { MOST_COUNTED_TAPS = 4096 };

/* How many of `first`, `first + step` and so on, `count` in all, lie under `bound`. */
static int64_t count_under(int64_t bound, int64_t first, int64_t step, int64_t count)
{
    const int64_t under = bound > first ? (bound - first - 1) / step + 1 : 0;
    return under < count ? under : count;
}

/* `facts` is shifted to the axis. A tap touches one position for each output. The tap one `period`
 * later touches the same ones `lead` outputs sooner, so only its last are new. */
static int64_t touched_along(const int64_t *facts)
{
    if (facts[TW_FACT_WINDOW_D] > MOST_COUNTED_TAPS)
        return facts[TW_FACT_SIZE_D];
    const int64_t stride = facts[TW_FACT_STRIDE_D], dilation = facts[TW_FACT_DILATION_D];
    const int64_t outputs = facts[TW_FACT_OUTPUT_D], common = tw_common_divisor(stride, dilation);
    const int64_t period = stride / common, lead = dilation / common;
    int64_t touched = 0;
    for (int64_t tap = 0; tap < facts[TW_FACT_WINDOW_D]; ++tap) {
        const int64_t count = tap >= period && lead < outputs ? lead : outputs;
        const int64_t first =
            (outputs - count) * stride + tap * dilation - facts[TW_FACT_PAD_LEFT_D];
        touched += count_under(facts[TW_FACT_SIZE_D], first, stride, count) -
                   count_under(0, first, stride, count);
    }
    return touched;
}

int64_t tw_floor_bytes(const tw_task *task)
{
    const int op = task->problem.op;
    const bool has_windows = op == TW_POOL || op == TW_CONV || op == TW_CONV_BWD_WEIGHT;
    const tw_tensor *image = &task->inputs[op == TW_CONV_BWD_WEIGHT];
    if (!has_windows || task->facts[TW_FACT_ADAPTIVE] || image->bytes == 0)
        return task->bytes;

    const int64_t size = tw_dtype_size(image->dtype), held = tw_tensor_elements(image) * size;
    int64_t touched = held;
    for (int axis = TW_MAX_AXES - task->axes; axis < TW_MAX_AXES; ++axis)
        touched = touched / task->facts[TW_FACT_SIZE_D + axis] * touched_along(task->facts + axis);
    const int64_t counted = held < image->bytes ? held : image->bytes;
    return touched < counted ? task->bytes - counted + touched : task->bytes;
}
