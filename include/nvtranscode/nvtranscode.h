/** @file
 *  All of libnvtranscode. */
#ifndef NVTRANSCODE_NVTRANSCODE_H
#define NVTRANSCODE_NVTRANSCODE_H

#include <nvtranscode/array.h>
#include <nvtranscode/base.h>
#include <nvtranscode/config.h>
#include <nvtranscode/encoder.h>
#include <nvtranscode/exchange.h>
#include <nvtranscode/frame.h>
#include <nvtranscode/job.h>
#include <nvtranscode/machine.h>
#include <nvtranscode/motion.h>
#include <nvtranscode/reservation.h>
#include <nvtranscode/selftest.h>

#endif
