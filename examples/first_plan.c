/* Describes a problem, plans it and runs it: the 2x2 maxima of one 4x4 image. */
#include "device.h"

int main(void)
{
    const tw_problem problem = {
        .struct_size = sizeof problem,
        .op = TW_POOL,
        .dtype = TW_FP32,
        .layout = TW_NHWC,
        .mode = TW_MAX,
        .batch = 1,
        .channels = 1,
        .size = {4, 4},
        .window = {2, 2},
    };
    tw_plan *plan = NULL;
    require(tw_plan_create(&problem, &plan));
    printf("%s on %s: %s\n", tw_plan_kernel_name(plan), tw_target(), tw_plan_reason(plan));

    const float image[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    void *input = device_alloc(sizeof image);
    device_copy(input, image, sizeof image);
    const tw_buffers buffers = {
        .struct_size = sizeof buffers,
        .inputs = {input},
        .outputs = {device_alloc((size_t)tw_plan_output(plan, 0)->bytes)},
        .workspace = device_alloc(tw_plan_workspace_bytes(plan)),
        .workspace_bytes = tw_plan_workspace_bytes(plan),
    };
    require(tw_plan_run(plan, &buffers, NULL));

    float maxima[4];
    device_copy(maxima, buffers.outputs[0], sizeof maxima);
    printf("%g %g %g %g\n", maxima[0], maxima[1], maxima[2], maxima[3]);

    device_free(buffers.workspace);
    device_free(buffers.outputs[0]);
    device_free(input);
    tw_plan_destroy(plan);
    return 0;
}
