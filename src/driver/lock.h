/** @file
 *  The process's one lock around creating a context and opening or initialising a session: doing those at the same
 *  time has crashed the driver. A holder that has not returned after a few seconds is taken to hang, and loses the lock
 *  to the next in line. A thread may take it more than once. */
#ifndef NVT_DRIVER_LOCK_H
#define NVT_DRIVER_LOCK_H

#include "core/watch.h"

void nvt_driver_lock(void);
void nvt_driver_unlock(void);

/** Frees the lock if the thread with that watch holds it. */
void nvt_driver_lock_revoke(const nvt_watch *watch);

#endif
