/** @file
 *  Puts into words why a request cannot start. */
#ifndef NVT_SCHEDULER_EXPLAIN_H
#define NVT_SCHEDULER_EXPLAIN_H

#include "scheduler/plan.h"

/** Fills @p err, with the remedy, for a plan that neither opens nor probes. */
nvt_status nvt_explain_failure(const nvt_planner *planner, const nvt_plan *plan, nvt_error *err);

/** Logs what the request waits for. */
void nvt_explain_wait(const nvt_planner *planner, const nvt_plan *plan);

#endif
