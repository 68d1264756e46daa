/** @file
 *  Sessions that are reserved for a command, and their use by the processes under it.
 *
 *  A reservation's records stay in the ledger through exec. The variable NVT_CLAIM tells the command, and whatever it
 *  starts, of a byte that the holder keeps locked, how many sessions there are, and on which GPU. Each of those
 *  sessions has a further byte, which its user locks. A user writes no record, so the session is counted once. */
#ifndef NVT_SCHEDULER_RESERVED_H
#define NVT_SCHEDULER_RESERVED_H

#include "scheduler/scheduler.h"

#define NVT_CLAIM_VARIABLE_SIZE 96

/** nvt_scheduler_admit() for a request with a program, whose claims last through exec. */
nvt_status nvt_scheduler_reserve(const nvt_admission *request, nvt_claim **claims, nvt_error *err);

/** Writes "NVT_CLAIM=…" for the reservation whose first claim this is. */
void nvt_claim_variable(const nvt_claim *first, int sessions, char text[NVT_CLAIM_VARIABLE_SIZE]);

/** The sessions that are reserved for this process; 0 if none are. */
int nvt_reserved_sessions(void);

/** Those of them on this GPU that are not in use. */
int nvt_reserved_unused(const nvt_gpu *gpu);

#endif
