/* Runs the checker, and no timer, on each MODULE KERNEL PROBLEM of its arguments: a program that a
 * GPU's sanitizer can watch, and that leaves all memory to the checker. */
#include "check.h"
#include "module.h"

#include <stdio.h>

static tw_checker *checker;

static tw_status set_problem(const char *text)
{
    tw_task task;
    tw_checker_destroy(checker);
    checker = NULL;
    TW_TRY(tw_task_from_text(text, &task));
    return tw_checker_create(&task, &checker);
}

static tw_status check(char **arguments, const char *problem_before, tw_verdict *verdict)
{
    tw_module_lookup lookup = NULL;
    TW_TRY(tw_load_module(arguments[0], &lookup));
    if (strcmp(arguments[2], problem_before) != 0)
        TW_TRY(set_problem(arguments[2]));
    return tw_check(checker, lookup(arguments[1]), verdict);
}

int main(int argc, char **argv)
{
    for (int i = 1; i + 2 < argc; i += 3) {
        tw_verdict verdict = {0};
        const tw_status status = check(argv + i, i > 1 ? argv[i - 1] : "", &verdict);
        if (status != TW_OK || tw_verdict_is_wrong(&verdict)) {
            printf("%s: %s\n", argv[i + 1], status == TW_OK ? verdict.reason : tw_last_error());
            return 1;
        }
        printf("passed %s\n", argv[i + 1]);
    }
    tw_checker_destroy(checker);
    return 0;
}
