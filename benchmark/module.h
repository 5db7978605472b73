/* Kernels that were compiled from templates/module.c.j2, for a running program to load. */
#ifndef TW_BENCHMARK_MODULE_H
#define TW_BENCHMARK_MODULE_H

#include "kernel/descriptor.h"
#include "problem/error.h"

#include <dlfcn.h>
#include <string.h>

/* A module's one export. It returns NULL for a name that it does not hold. */
typedef const tw_kernel *(*tw_module_lookup)(const char *name);

static inline tw_status tw_load_module(const char *path, tw_module_lookup *lookup)
{
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = module ? dlsym(module, "tw_module_kernel") : NULL;
    if (!symbol)
        return tw_fail(TW_INVALID_ARGUMENT, "%s", dlerror());
    memcpy((void *)lookup, (const void *)&symbol, sizeof symbol);
    return TW_OK;
}

#endif
