#include "command.h"

#include "check.h"
#include "device/device.h"
#include "exit_status.h"
#include "operator.h"
#include "options.h"
#include "problem/keys.h"
#include "timer.h"

#include <stdio.h>

typedef struct findings {
    tw_device_info device;
    tw_verdict verdict;
    bool is_timed, is_warm;
    tw_timing timing, floor;
} findings;

static tw_status measure(const tw_kernel *kernel, const tw_options *options, findings *found)
{
    tw_timer *timer = NULL;
    TW_TRY(tw_timer_create(&options->task, options->timing != TW_TIME_COLD, &timer));
    const tw_race race = {.kernels = {kernel},
                          .kernel_count = 1,
                          .with_floor = true,
                          .warmups = (int)options->warmup,
                          .rounds = (int)options->repeat};
    tw_race_result result = {0};
    found->is_timed = options->timing != TW_TIME_NONE;
    found->is_warm = tw_timer_is_warm(timer);
    const tw_status status = found->is_timed
                                 ? tw_timer_race(timer, &race, &result)
                                 : tw_timer_launch(timer, kernel, race.warmups + race.rounds);
    found->timing = result.kernels[0];
    found->floor = result.floor;
    tw_timer_destroy(timer);
    return status;
}

static tw_status run(const tw_kernel *kernel, const tw_options *options, findings *found)
{
    TW_TRY(tw_check_needs(&options->task, kernel->needs, kernel->need_count));
    TW_TRY(tw_device_query(&found->device));
    if (options->verify)
        TW_TRY(tw_check_once(&options->task, kernel, &found->verdict));
    /* A wrong kernel gets no time that a script could rank. */
    if (found->device.is_simulated || tw_verdict_is_wrong(&found->verdict))
        return TW_OK;
    return measure(kernel, options, found);
}

static double gigabytes_per_second(const tw_task *task, tw_timing timing)
{
    return timing.microseconds > 0 ? (double)task->bytes / timing.microseconds / 1e3 : 0;
}

static void print_lines(const tw_kernel *kernel, const tw_options *options, const findings *found)
{
    const tw_task *task = &options->task;
    tw_operator_of(task)->print(task, kernel->name);
    if (found->is_timed)
        printf("  Latency: %.6f ms\n  Bandwidth: %.3f GB/s\n", found->timing.microseconds / 1e3,
               gigabytes_per_second(task, found->timing));
    if (options->verify)
        printf("  Verification: %s\n", found->verdict.wrong_values ? "FAIL" : "PASS");
    if (options->verify && task->output_count > 1)
        printf("  Index verification: %s\n", found->verdict.wrong_indices ? "FAIL" : "PASS");
    fflush(stdout);
    if (options->log && found->is_timed)
        fprintf(stderr, "%s, %s: the floor is %.6f ms; the spread is %.1f%%\n",
                found->device.product, found->is_warm ? "warm" : "cold",
                found->floor.microseconds / 1e3, 100 * found->timing.spread);
}

static void print_json(const tw_kernel *kernel, const tw_options *options, const findings *found)
{
    char problem[TW_PROBLEM_TEXT_BYTES];
    tw_text text = tw_text_over(problem, sizeof problem);
    tw_append_task(&text, &options->task);
    printf("{\"kernel\": \"%s\", \"problem\": \"%s\", \"verified\": %s", kernel->name, problem,
           !options->verify                       ? "null"
           : tw_verdict_is_wrong(&found->verdict) ? "false"
                                                  : "true");
    if (found->is_timed)
        printf(", \"time_us\": %.4f, \"floor_us\": %.4f, \"spread\": %.4f, \"warm\": %s, "
               "\"bandwidth_gb_s\": %.3f",
               found->timing.microseconds, found->floor.microseconds, found->timing.spread,
               found->is_warm ? "true" : "false",
               gigabytes_per_second(&options->task, found->timing));
    puts("}");
}

int tw_benchmark_command(const tw_kernel *kernel, int argc, char **argv)
{
    tw_options options;
    findings found = {0};
    tw_status status = tw_read_options(kernel, argc, argv, &options);
    if (status == TW_OK && options.wants_help) {
        tw_print_help(kernel, &options);
        return TW_EXIT_DONE;
    }
    if (status == TW_OK)
        status = run(kernel, &options, &found);
    if (status != TW_OK)
        return tw_report_failure(status);

    (options.json ? print_json : print_lines)(kernel, &options, &found);
    if (!tw_verdict_is_wrong(&found.verdict))
        return TW_EXIT_DONE;
    fprintf(stderr, "wrong: %s\n", found.verdict.reason);
    return TW_EXIT_WRONG;
}
