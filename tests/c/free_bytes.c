/* Prints the host's free bytes, as the files under each of its arguments tell. */
#include "device/host_memory.h"

#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; ++i)
        printf("%" PRId64 "\n", tw_host_free_bytes(argv[i]));
    return 0;
}
