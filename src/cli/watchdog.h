/** @file
 *  systemd's watchdog, for a unit with WatchdogSec=. */
#ifndef CLI_WATCHDOG_H
#define CLI_WATCHDOG_H

#include <nvtranscode/job.h>

/** Tells systemd that the job is alive, if it has made frames since the last report. One thread at a time. */
void watchdog_report(const nvt_report *report);

#endif
