#define _GNU_SOURCE
#include "device/host_memory.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { PATH_BYTES = 4096 };

/* The number that follows `label` at the start of a line, or `otherwise`. */
static int64_t number_in(const char *folder, const char *name, const char *label, int64_t otherwise)
{
    char line[2 * PATH_BYTES];
    snprintf(line, sizeof line, "%s/%s", folder, name);
    FILE *file = fopen(line, "r");
    if (!file)
        return otherwise;
    int64_t number = otherwise;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0) {
            const char *digits = line + strlen(label) + strspn(line + strlen(label), " \t");
            number = isdigit((unsigned char)*digits) ? strtoll(digits, NULL, 10) : otherwise;
            break;
        }
    fclose(file);
    return number;
}

static int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The two versions of control groups. Cached files are left out of what is used: they give way. */
typedef struct hierarchy {
    const char *marker, *mount, *limit, *used;
} hierarchy;

static const hierarchy hierarchies[] = {
    {"::", "/sys/fs/cgroup", "memory.max", "anon "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "},
};

/* Every group above ours limits it too. In a container, only the topmost may be there. */
static int64_t left_in_group(const char *root, const hierarchy *h, const char *group)
{
    int64_t left = INT64_MAX;
    for (int length = (int)strcspn(group, "\n"); length >= 0; --length) {
        if (group[length] != '/' && group[length] != '\n')
            continue;
        char folder[PATH_BYTES];
        snprintf(folder, sizeof folder, "%s%s%.*s", root, h->mount, length, group);
        left = lesser(left, number_in(folder, h->limit, "", INT64_MAX) -
                                number_in(folder, "memory.stat", h->used, 0));
    }
    return left;
}

static int64_t left_in_groups(const char *root)
{
    char line[PATH_BYTES];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "r");
    if (!file)
        return INT64_MAX;
    int64_t left = INT64_MAX;
    while (fgets(line, sizeof line, file))
        for (size_t i = 0; i < sizeof hierarchies / sizeof *hierarchies; ++i) {
            const char *marker = strstr(line, hierarchies[i].marker);
            if (marker)
                left = lesser(left, left_in_group(root, &hierarchies[i],
                                                  marker + strlen(hierarchies[i].marker)));
        }
    fclose(file);
    return left;
}

static int64_t left_under_limit(const char *root, int resource, const char *used)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX)
        return INT64_MAX;
    return (int64_t)limit.rlim_cur - 1024 * number_in(root, "proc/self/status", used, 0);
}

int64_t tw_host_free_bytes(const char *root)
{
    int64_t left = 1024 * number_in(root, "proc/meminfo", "MemAvailable:", INT64_MAX / 1024);
    left = lesser(left, left_in_groups(root));
    left = lesser(left, left_under_limit(root, RLIMIT_AS, "VmSize:"));
    left = lesser(left, left_under_limit(root, RLIMIT_DATA, "VmData:"));
    return left > 0 ? left : 0;
}
