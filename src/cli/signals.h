/** @file
 *  The first SIGINT, SIGTERM or SIGHUP cancels the job; a second ends the process at once. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <nvtranscode/job.h>

/** Call it with NULL before the job is destroyed. */
void signals_watch(nvt_job *job);

/** The signal that cancelled the job, or 0. */
int signals_received(void);

#endif
