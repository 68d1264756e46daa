/** @file
 *  What a thread is doing, published for another thread that looks out for hangs (driver/guard.h).
 *
 *  The watched thread only stores to one word, so it may do so for each driver call. The functions that take no watch
 *  act on the calling thread's, and do nothing on a thread that has none. */
#ifndef NVT_CORE_WATCH_H
#define NVT_CORE_WATCH_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum nvt_activity {
    NVT_UNTIMED,   /* idle, on the CPU, in the caller's code or memory, or waiting for the caller's stream */
    NVT_IN_DRIVER, /* counts towards hang-timeout */
    NVT_LOADING,   /* the driver starts or compiles PTX, which takes seconds on a healthy machine */
    NVT_ACTIVITIES,
} nvt_activity;

/** Starts zeroed. */
typedef struct nvt_watch {
    _Atomic uint64_t state; /* steps taken * NVT_ACTIVITIES + the activity; a hang is a state that stays the same */
    atomic_int gpu;         /* index of the GPU that the thread last worked on, or -1 */
    atomic_bool abandoned;  /* nobody waits for the thread any more */

    /* The watched thread's own: */
    int contexts;         /* CUDA contexts that it has pushed */
    nvt_activity outside; /* its activity before the first of them */
} nvt_watch;

void nvt_watch_attach(nvt_watch *watch);

/** The calling thread's, or NULL. */
const nvt_watch *nvt_watch_own(void);

/** Takes a step, and returns the activity before it, to be set again afterwards. */
nvt_activity nvt_watch_set(nvt_activity activity);

/** Takes a step: a driver call has returned. */
void nvt_watch_step(void);

/** The time during which a CUDA context is pushed is driver time, whatever the thread does otherwise. */
void nvt_watch_enter_gpu(int gpu);
void nvt_watch_leave_gpu(void);

/** Whether the thread was given up on. If so, the frames that it was lent may be gone. */
bool nvt_watch_abandoned(void);

/** The error with which an abandoned thread turns back. Nobody reads it. */
#define nvt_abandoned(err) nvt_fail((err), NVT_ERR_CANCELLED, "the call was abandoned")

static inline nvt_activity nvt_watch_activity(const nvt_watch *watch)
{
    return watch ? (nvt_activity)(watch->state % NVT_ACTIVITIES) : NVT_UNTIMED;
}

#endif
