/** @file
 *  Sums over a snapshot of the ledger: pure functions. @p self is the request that asks, whose own records are left
 *  out; NULL stands for a newcomer to NVENC, behind everyone. Each resource has a queue of its own. */
#ifndef NVT_SCHEDULER_ACCOUNTING_H
#define NVT_SCHEDULER_ACCOUNTING_H

#include "scheduler/ledger/ledger.h"
#include "scheduler/resource.h"
#include "scheduler/session_limit.h"

/** Where a request stands. Slots are those of the pool. */
typedef struct nvt_queue_state {
    int taken;            /* slots that are open, or about to be */
    int open;             /* slots whose sessions are open for certain */
    int reserved;         /* slots of granted reservations, which may be open or not */
    uint64_t holders;     /* changes whenever those do */
    int promised;         /* slots that earlier requests wait for */
    int position;         /* earlier requests in the queue */
    bool behind;          /* one of them has to start first, if this one wants a slot too */
    uint64_t engine_gpus; /* nvt_gpu_bit() of the GPUs whose engines earlier requests wait for */
    bool in_flux;         /* a slot or an engine that looks taken may be free in a moment */
    int64_t last_ticket;
} nvt_queue_state;

nvt_queue_state nvt_accounting_queue_state(const nvt_snapshot *snapshot, const nvt_session_limit *session_limit,
                                           const nvt_record *self);

/** The work on one resource of a GPU, in engines. */
typedef struct nvt_work {
    int sessions;
    int files; /* sessions that run as fast as they can */
    double load, live_load;
    double correction; /* to the cost of a new session there */
    double file_load;  /* what a file job has been seen to take, anywhere; 0 if none has been measured */
} nvt_work;

/** @p key is nvt_resource_key(). */
nvt_work nvt_accounting_work(const nvt_snapshot *snapshot, nvt_resource resource, uint64_t key, const nvt_record *self);

/** The engines that one session counts for; @p file_load is nvt_work's. */
double nvt_record_load(const nvt_record *record, double file_load);

/** The engines that NVML shows to be busy beyond @p explained. */
double nvt_other_load(nvt_resource resource, const nvt_nvml_load *seen, int engines, double explained);

/** Names who has the sessions, as "2 by server (pid 12), 1 by nvtranscode (pid 40)". Returns how many they have.
 *  @param session_limit counts only its slots; NULL counts the real-time streams on the same resource instead. */
int nvt_accounting_holders(const nvt_snapshot *snapshot, const nvt_session_limit *session_limit, const nvt_record *self,
                           char *text, size_t size);

#endif
