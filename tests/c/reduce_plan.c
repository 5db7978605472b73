/* Sums ones through an exported library for the CPU: with no workspace, with one, and from an
 * address one element further on. */
#include "tilewright.h"

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000003 };

int main(void)
{
    static float ones[COUNT + 1];
    for (int i = 0; i <= COUNT; ++i)
        ones[i] = 1;
    const tw_problem problem = {.struct_size = sizeof problem,
                                .op = TW_REDUCE,
                                .dtype = TW_FP32,
                                .mode = TW_SUM,
                                .rank = 1,
                                .shape = {COUNT}};
    tw_plan *plan = NULL;
    if (tw_plan_create(&problem, &plan) != TW_OK)
        return 1;
    puts(tw_plan_kernel_name(plan));

    float sum = 0;
    tw_buffers buffers = {.struct_size = sizeof buffers, .inputs = {ones}, .outputs = {&sum}};
    puts(tw_plan_run(plan, &buffers, NULL) == TW_OK ? "no error" : tw_last_error());
    buffers.workspace_bytes = tw_plan_workspace_bytes(plan);
    buffers.workspace = malloc(buffers.workspace_bytes);
    for (int first = 0; first < 2; ++first) {
        sum = 0;
        buffers.inputs[0] = ones + first;
        const tw_status status = tw_plan_run(plan, &buffers, NULL);
        printf("%d %.1f\n", status, sum);
    }
    free(buffers.workspace);
    tw_plan_destroy(plan);
    return 0;
}
