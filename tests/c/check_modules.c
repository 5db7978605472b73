/* Runs the checker, and no timer, on each MODULE KERNEL PROBLEM of its arguments: a program that a
 * GPU's sanitizer can watch. */
#include "check.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static tw_status check(const char *path, const char *name, const char *problem, tw_verdict *verdict)
{
    void *module = dlopen(path, RTLD_NOW);
    void *symbol = module ? dlsym(module, "tw_module_kernel") : NULL;
    if (!symbol)
        return tw_fail(TW_INVALID_ARGUMENT, "%s", dlerror());
    const tw_kernel *(*lookup)(const char *) = NULL;
    memcpy((void *)&lookup, (const void *)&symbol, sizeof symbol);
    tw_task task;
    TW_TRY(tw_task_from_text(problem, &task));
    return tw_check_once(&task, lookup(name), verdict);
}

int main(int argc, char **argv)
{
    for (int i = 1; i + 2 < argc; i += 3) {
        tw_verdict verdict = {0};
        const tw_status status = check(argv[i], argv[i + 1], argv[i + 2], &verdict);
        if (status != TW_OK || tw_verdict_is_wrong(&verdict)) {
            printf("%s: %s\n", argv[i + 1], status == TW_OK ? verdict.reason : tw_last_error());
            return 1;
        }
        printf("passed %s\n", argv[i + 1]);
    }
    return 0;
}
