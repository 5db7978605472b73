/* Prints the first device's bytes of cache and of memory, the number of devices, and the first
 * one's architecture, compute units and product, a line each. */
#include "device/device.h"

#include <inttypes.h>
#include <stdio.h>

int main(void)
{
    tw_device_info info;
    if (tw_device_query(&info) != TW_OK) {
        fprintf(stderr, "%s\n", tw_last_error());
        return 1;
    }
    printf("%" PRId64 "\n%" PRId64 "\n", info.cache_bytes, info.memory_bytes);
    printf("%d\n%s\n%d\n%s\n", info.visible_count, info.architecture, info.compute_units,
           info.product);
    return 0;
}
