/** @file
 *  A job's report, for programs. The Python package uses it too. */
#ifndef CLI_REPORT_JSON_H
#define CLI_REPORT_JSON_H

#include <nvtranscode/job.h>

#include <stdio.h>

void write_report_json(FILE *file, const nvt_report *report);

void write_progress_json(FILE *file, const nvt_report *report);

#endif
