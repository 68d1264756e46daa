/* Prints the counts of the machine that NVSIM_MACHINE names. */
#include "common/nvsim.h"

#include <unistd.h>

int main(void)
{
    nvsim_report(STDOUT_FILENO);
    return 0;
}
