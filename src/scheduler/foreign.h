/** @file
 *  Sessions that the driver shows and the ledger does not. */
#ifndef NVT_SCHEDULER_FOREIGN_H
#define NVT_SCHEDULER_FOREIGN_H

#include "scheduler/ledger/ledger.h"
#include "scheduler/session_limit.h"

/** The pool's sessions that no record stands for, found by their process ids. Subtracting totals would miss them while
 *  a reserved session is not open yet. 0 where NVML's ids are not this PID namespace's. */
int nvt_foreign_sessions(const nvt_session_limit *session_limit, const nvt_snapshot *snapshot);

#endif
