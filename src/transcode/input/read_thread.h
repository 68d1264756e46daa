/** @file
 *  Makes a read that may block on a thread of its own, so that its caller can stop waiting, and ask again later.
 *  What the read works on belongs to that thread until its result has been taken. One caller at a time. */
#ifndef NVT_TRANSCODE_INPUT_READ_THREAD_H
#define NVT_TRANSCODE_INPUT_READ_THREAD_H

#include "core/wait.h"

typedef struct nvt_read_thread nvt_read_thread;

typedef nvt_status nvt_blocking_read(void *user, nvt_error *err);

nvt_status nvt_read_thread_start(nvt_blocking_read *read, void *user, nvt_read_thread **thread, nvt_error *err);

/** Begins a read unless one is under way. False if the deadline came before its result. */
bool nvt_read_thread_await(nvt_read_thread *thread, int64_t deadline, nvt_status *result, nvt_error *err);

/** Waits for a read that is under way, so cancel that first. */
void nvt_read_thread_stop(nvt_read_thread **thread);

#endif
