#include <nvtranscode/base.h>

const char *nvt_version(void)
{
    return NVT_VERSION;
}
