#include "command.h"

#include "exit_status.h"
#include "findings.h"
#include "operator.h"
#include "problem/keys.h"
#include "problem/traffic.h"
#include "record.h"

#include <stdio.h>

static double gigabytes_per_second(const tw_task *task, tw_timing timing)
{
    return timing.microseconds > 0 ? (double)tw_floor_bytes(task) / timing.microseconds / 1e3 : 0;
}

static void print_lines(const tw_kernel *kernel, const tw_options *options,
                        const tw_findings *found)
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

static void print_json(const tw_kernel *kernel, const tw_options *options, const tw_findings *found)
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

int tw_benchmark_command(const tw_binary *binary, int argc, char **argv)
{
    const tw_kernel *kernel = binary->kernel;
    tw_options options;
    tw_findings found = {0};
    tw_status status = tw_read_options(binary, argc, argv, &options);
    if (status == TW_OK && options.wants_help) {
        tw_print_help(binary, &options);
        return TW_EXIT_DONE;
    }
    if (status == TW_OK)
        status = options.record ? tw_print_record(binary, &options)
                                : tw_examine(binary, &options, &found);
    if (status != TW_OK)
        return tw_report_failure(status);
    if (options.record)
        return TW_EXIT_DONE;

    (options.json ? print_json : print_lines)(kernel, &options, &found);
    if (!tw_verdict_is_wrong(&found.verdict))
        return TW_EXIT_DONE;
    fprintf(stderr, "wrong: %s\n", found.verdict.reason);
    return TW_EXIT_WRONG;
}
