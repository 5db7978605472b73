/* Prints the number of devices, and the first one's architecture, compute units and product, a line
 * each. */
#include "device/device.h"

#include <stdio.h>

int main(void)
{
    tw_device_info info;
    if (tw_device_query(&info) != TW_OK) {
        fprintf(stderr, "%s\n", tw_last_error());
        return 1;
    }
    printf("%d\n%s\n%d\n%s\n", info.visible_count, info.architecture, info.compute_units,
           info.product);
    return 0;
}
