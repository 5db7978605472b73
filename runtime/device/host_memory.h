#ifndef TW_DEVICE_HOST_MEMORY_H
#define TW_DEVICE_HOST_MEMORY_H

#include <stdint.h>

/* What this process can still allocate and fill: the least that the machine, its control groups and
 * its own limits leave. `root` is the folder that holds proc/ and sys/: "" but in tests. */
int64_t tw_host_free_bytes(const char *root);

#endif
