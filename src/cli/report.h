/** @file
 *  Shows a job's reports: a progress line, a line for each finished file, and JSON. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <nvtranscode/job.h>

typedef struct reporter {
    bool json, folder, dry_run;
    bool progress_line, progress_json;
    double next_json; /* seconds on the monotonic clock */
    int finished, skipped, failed, copied;
    int64_t read, written; /* bytes of the files that this run has done */
} reporter;

/** An nvt_progress_fn whose user is a reporter. */
void report_show(void *user, const nvt_report *report);

/** Says how the job as a whole has ended. */
void report_end(const reporter *shown, nvt_status status, const nvt_error *err);

#endif
