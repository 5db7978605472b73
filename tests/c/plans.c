/* Uses an exported library as a careless caller would, and as eight threads would. It is linked
 * with the library's archive, which lets it also reach the plan code with a kernel of its own. */
#define _POSIX_C_SOURCE 200809L
#include "plan/plan.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 8, RUNS = 20, INPUTS = 2 * 9 * 11 * 8, OUTPUTS = 2 * 5 * 6 * 8 };

static const char text[] =
    "op=pool dtype=fp32 layout=nhwc batch=2 channels=8 size=9x11 mode=max window=3 stride=2 pad=1";

static tw_problem problem = {.struct_size = sizeof problem};
static tw_plan *plan;
static _Alignas(64) float input[INPUTS + 1], expected[OUTPUTS];

#define BUFFERS(...) ((tw_buffers){sizeof(tw_buffers), __VA_ARGS__})
#define REQUIRE(condition) require(condition, #condition)
#define REFUSED(call, words) \
    REQUIRE((call) == TW_INVALID_ARGUMENT && strstr(tw_last_error(), words))

static void require(bool holds, const char *condition)
{
    if (holds)
        return;
    fprintf(stderr, "not so: %s\nthe last error: %s\n", condition, tw_last_error());
    exit(1);
}

static tw_status planned(tw_problem changed)
{
    tw_plan *made = plan;
    const tw_status status = tw_plan_create(&changed, &made);
    REQUIRE((made != NULL) == (status == TW_OK));
    tw_plan_destroy(made);
    return status;
}

static void try_bad_problems(void)
{
    tw_plan *made = NULL;
    REFUSED(tw_plan_create(NULL, &made), "null pointer");
    REFUSED(tw_plan_create(&problem, NULL), "null pointer");
    REFUSED(tw_problem_parse(NULL, &problem), "null pointer");
    REFUSED(tw_problem_parse(text, NULL), "null pointer");
    REFUSED(planned((tw_problem){0}), "sizeof(tw_problem)");
    REFUSED(tw_problem_parse(text, &(tw_problem){0}), "sizeof(tw_problem)");
    REFUSED(tw_problem_parse("op=gemm", &problem), "dtype is missing");
    REQUIRE(problem.op == TW_POOL);

    tw_problem changed;
#define PLANNED_WITH(field, value) (changed = problem, changed.field = (value), planned(changed))
    REFUSED(PLANNED_WITH(dtype, 99), "99 is not a known dtype");
    REFUSED(PLANNED_WITH(op, -1), "-1 is not a known op");
    changed = problem;
    changed.batch = changed.channels = changed.size[0] = INT64_C(1) << 40;
    REFUSED(planned(changed), "the limit is 2^52");
    changed.batch = INT64_MAX;
    REFUSED(planned(changed), "batch must be at most");

    REFUSED(PLANNED_WITH(filters, 4), "pool has no filters");
    REFUSED(PLANNED_WITH(bias, TW_ON), "pool has no bias");
    REFUSED(PLANNED_WITH(axis_count, 99), "only reduce has");
    REFUSED(PLANNED_WITH(size[2], 5), "size has more values than the 2 that the layout calls for");
    REFUSED(PLANNED_WITH(strides[0], 1), "is_view is not");
    REQUIRE(tw_problem_parse("op=reduce dtype=fp32 shape=4x5 mode=sum", &changed) == TW_OK);
    changed.axes[0] = 1;
    REFUSED(planned(changed), "the 0 that axis_count calls for");

    /* Whatever stands in any one field, there is a plan or a message. */
    static const int64_t extremes[] = {-1, 0, INT32_MAX, INT64_C(1) << 47, INT64_MAX, INT64_MIN};
    for (size_t offset = 0; offset < sizeof problem; offset += sizeof(int64_t))
        for (size_t i = 0; i < sizeof extremes / sizeof *extremes; ++i) {
            changed = problem;
            memcpy((char *)&changed + offset, &extremes[i], sizeof(int64_t));
            const tw_status status = planned(changed);
            REQUIRE(status == TW_OK || (status == TW_INVALID_ARGUMENT && *tw_last_error()));
        }
}

static void try_bad_runs(void)
{
    const tw_buffers good = BUFFERS(.inputs = {input}, .outputs = {expected});
    REFUSED(tw_plan_run(NULL, &good, NULL), "plan is a null pointer");
    REFUSED(tw_plan_run(plan, NULL, NULL), "buffers is a null pointer");
    REFUSED(tw_plan_run(plan, &(tw_buffers){.inputs = {input}}, NULL), "sizeof(tw_buffers)");
    REFUSED(tw_plan_run(plan, &(tw_buffers){.struct_size = sizeof good + 8}, NULL), "older than");
    REFUSED(tw_plan_run(plan, &BUFFERS(.outputs = {expected}), NULL), "inputs[0] is a null");
    REFUSED(tw_plan_run(plan, &BUFFERS(.inputs = {input}), NULL), "outputs[0] is a null");
    const tw_buffers odd = BUFFERS(.inputs = {(char *)input + 1}, .outputs = {expected});
    REFUSED(tw_plan_run(plan, &odd, NULL), "not aligned to its elements");

    tw_plan_destroy(NULL);
    REQUIRE(!tw_plan_input(NULL, 0) && !tw_plan_output(plan, 1) && !tw_plan_output(plan, -1));
    REQUIRE(tw_plan_workspace_bytes(NULL) == 0 && tw_plan_choice(NULL) == TW_CHOICE_NONE);
    REQUIRE(!*tw_plan_kernel_name(NULL) && !*tw_plan_reason(NULL));
}

static size_t some_workspace(const tw_task *task)
{
    (void)task;
    return 64;
}

static tw_status launch_status;

static tw_status launch_in_vain(const tw_task *task, const tw_buffers *buffers, void *stream)
{
    (void)task, (void)buffers, (void)stream;
    return launch_status;
}

static void try_workspace_and_alignment(void)
{
    const tw_kernel kernel = {
        .name = "", .alignment = 16, .workspace_bytes = some_workspace, .launch = launch_in_vain};
    static _Alignas(64) char workspace[64];
    static _Alignas(64) float output[OUTPUTS];
    tw_plan *own = NULL;
    REQUIRE(tw_plan_with_kernel(&plan->task, &kernel, &own) == TW_OK);
    tw_buffers buffers = BUFFERS({input}, {output}, NULL, sizeof workspace);
    REFUSED(tw_plan_run(own, &buffers, NULL), "has 0 bytes, but the plan needs 64");
    buffers = BUFFERS({input}, {output}, workspace, sizeof workspace - 1);
    REFUSED(tw_plan_run(own, &buffers, NULL), "has 63 bytes, but the plan needs 64");
    ++buffers.workspace_bytes;
    launch_status = TW_UNSUPPORTED; /* As for a grid that is too large. */
    REQUIRE(tw_plan_run(own, &buffers, NULL) == TW_OK && output[0] == expected[0]);
    launch_status = TW_DEVICE_ERROR;
    REQUIRE(tw_plan_run(own, &buffers, NULL) == TW_DEVICE_ERROR);

    memmove(input + 1, input, INPUTS * sizeof *input);
    buffers.inputs[0] = input + 1;
    memset(output, 0, sizeof output);
    REQUIRE(tw_plan_run(own, &buffers, NULL) == TW_OK);
    for (int i = 0; i < OUTPUTS; ++i)
        REQUIRE(output[i] == expected[i]);
    tw_plan_destroy(own);
}

static void *share_the_plan(void *number)
{
    _Alignas(64) float output[OUTPUTS];
    const tw_buffers buffers = BUFFERS(.inputs = {input}, .outputs = {output});
    tw_problem changed = problem;
    changed.dtype = 100 + *(int *)number;
    char own_error[16];
    snprintf(own_error, sizeof own_error, "%d is not", (int)changed.dtype);
    for (int run = 0; run < RUNS; ++run) {
        memset(output, 0, sizeof output);
        REFUSED(planned(changed), own_error);
        REQUIRE(planned(problem) == TW_OK && tw_plan_run(plan, &buffers, NULL) == TW_OK);
        for (int i = 0; i < OUTPUTS; ++i)
            REQUIRE(output[i] == expected[i]);
    }
    return NULL;
}

int main(void)
{
    for (int i = 0; i < INPUTS; ++i)
        input[i] = (float)(i * 37 % 101 + 1);
    REQUIRE(tw_problem_parse(text, &problem) == TW_OK && tw_plan_create(&problem, &plan) == TW_OK);
    REQUIRE(tw_plan_run(plan, &BUFFERS(.inputs = {input}, .outputs = {expected}), 0) == TW_OK);
    printf("%d %s: %s\n", tw_plan_choice(plan), tw_plan_kernel_name(plan), tw_plan_reason(plan));

    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; ++i) {
        numbers[i] = i;
        REQUIRE(pthread_create(&threads[i], NULL, share_the_plan, &numbers[i]) == 0);
    }
    for (int i = 0; i < THREADS; ++i)
        pthread_join(threads[i], NULL);

    try_bad_problems();
    try_bad_runs();
    try_workspace_and_alignment();
    tw_plan_destroy(plan);
    return 0;
}
