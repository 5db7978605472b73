/* The arguments, between spaces, of the example that CLIENT names, up to its plan. */
#include "fuzz.h"

#include <setjmp.h>

#ifndef CLIENT
#define CLIENT "../../../examples/pool2d_fwd.c"
#endif

static jmp_buf stopped;

static _Noreturn void leave(int status)
{
    MUST(status == 2);
    longjmp(stopped, 1);
}

#define exit leave
#define main client_main
#include CLIENT /* NOLINT(bugprone-suspicious-include) */

bool accepts(char *input)
{
    char *argv[MOST_WORDS] = {0};
    const int argc = split(input, ' ', argv);
    long values[COUNT];
    if (setjmp(stopped))
        return false;
    read_arguments(argc, argv, values);
    const tw_problem problem = problem_of(values);
    tw_plan *plan = NULL;
    require(tw_plan_create(&problem, &plan));
    tw_plan_destroy(plan);
    return true;
}
