/** @file
 *  Calls that may never return, as any call into the driver does once its GPU has hung.
 *
 *  A guarded call runs on a thread of the library's while its caller looks at that thread's watch (core/watch.h). If
 *  the watch stands still for too long, the caller gives up; the thread is abandoned, and cleans up if it ever comes
 *  back. An encoder's own threads are judged by the same rules, through nvt_guard_look().
 *
 *  | The thread is                        | It is given up on after                      |
 *  | in the driver                        | hang-timeout; a quarter if its GPU just hung |
 *  | loading the driver or compiling PTX  | two minutes, or hang-timeout if that is more |
 *  | in either, and the work is cancelled | two seconds                                  |
 *  | anywhere else                        | never                                        |
 *
 *  Silence is counted in looks, so a process that was stopped, or a machine that slept, wakes to no false alarm. */
#ifndef NVT_DRIVER_GUARD_H
#define NVT_DRIVER_GUARD_H

#include "core/wait.h"
#include "core/watch.h"

/** For a call that concerns no GPU in particular. */
#define NVT_NO_GPU (-1)

/** The limits for one thread's guarded calls, and the thread that runs them. Set the first fields and zero the rest. */
typedef struct nvt_guard {
    double timeout;           /* seconds; negative for no limit */
    const nvt_cancel *cancel; /* or NULL */
    int64_t deadline;         /* when all waiting ends, with no GPU blamed; or 0 */

    bool gave_up;                    /* on a call, for the cancel; later calls then get a single look */
    struct nvt_guard_thread *thread; /* started by the first call */
    struct nvt_guard *outer;         /* the calling thread's guard before this one */
} nvt_guard;

/** Between these two, the calling thread's guarded calls use @p guard. With none, their limit is two minutes. */
void nvt_guard_enter(nvt_guard *guard);
void nvt_guard_leave(nvt_guard *guard);

/** Ends the guard's thread. */
void nvt_guard_destroy(nvt_guard *guard);

typedef struct nvt_call {
    nvt_status (*run)(void *args, nvt_error *err);
    void (*clean_up)(void *args); /* follows run, whatever its result, if the call was abandoned; may be NULL */
    void *args;                   /* run works on a copy, which is copied back; it must not point to the stack */
    size_t size;
    int gpu;        /* index, or NVT_NO_GPU */
    bool optional;  /* it only informs, so it gets a quarter of the time */
    bool abandoned; /* set by nvt_guard_call(): what the arguments point to now belongs to clean_up */
} nvt_call;

/** Within another guarded call, or an encoder's call into its back end, it runs on the calling thread.
 *  @return what run does, or NVT_ERR_DEVICE or NVT_ERR_CANCELLED if the call was abandoned. */
nvt_status nvt_guard_call(nvt_call *call, nvt_error *err);

/** Frees an object by a guarded call, for which it hardly waits if the GPU just hung. */
void nvt_guard_dispose(int gpu, void (*destroy)(void *object), void *object);

typedef struct nvt_guarded_once {
    void (*load)(void);
    pthread_once_t once;
    atomic_bool done, hung;
} nvt_guarded_once;

/** pthread_once() as a guarded call, whose activity starts as NVT_LOADING. After a hang it fails at once, for as long
 * as the load has not returned. */
nvt_status nvt_guard_once(nvt_guarded_once *once, nvt_error *err);

/** What has been seen of one watch. Starts zeroed. */
typedef struct nvt_silence {
    uint64_t state;
    double seconds; /* for which the state has stayed the same */
} nvt_silence;

/** When the next look is due. */
int64_t nvt_guard_next_look(const nvt_guard *guard);

/** NVT_OK, or NVT_ERR_DEVICE or NVT_ERR_CANCELLED if the watched thread is to be given up on. */
nvt_status nvt_guard_look(const nvt_guard *guard, const nvt_watch *watch, nvt_silence *silence, nvt_error *err);

/** Tells the thread, and takes the driver lock from it. Returns whether it is inside the driver, and so will see
 *  nvt_watch_abandoned() before it next reads a frame. */
bool nvt_guard_abandon(nvt_watch *watch);

/** Whether a call on that GPU hung in the last 30 seconds. */
bool nvt_guard_hung(int gpu);

#endif
