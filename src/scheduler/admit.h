/** @file
 *  Admission through the machine's queue. */
#ifndef NVT_SCHEDULER_ADMIT_H
#define NVT_SCHEDULER_ADMIT_H

#include "scheduler/scheduler.h"

/** nvt_scheduler_admit() with no regard to sessions that are reserved for this process. */
nvt_status nvt_admit_from_queue(const nvt_admission *request, nvt_claim **claims, nvt_error *err);

#endif
