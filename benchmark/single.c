/* The benchmark of one kernel. Compile it with `-include KERNEL.h`, and link the runtime. */
#include "command.h"

#ifndef TW_FIRST_KERNEL
#error "name a generated kernel header with -include"
#endif

int main(int argc, char **argv)
{
    return tw_benchmark_command(TW_FIRST_KERNEL(), argc, argv);
}
