/** @file
 *  The machine: its GPUs, what they can do, and who is using them. */
#ifndef NVTRANSCODE_MACHINE_H
#define NVTRANSCODE_MACHINE_H

#include <nvtranscode/base.h>

#endif
