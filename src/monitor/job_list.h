/** @file
 *  The table of jobs, as the public snapshot shows it. */
#ifndef NVT_MONITOR_JOB_LIST_H
#define NVT_MONITOR_JOB_LIST_H

#include <nvtranscode/machine.h>

#include "monitor/job_table.h"

/** Start it zeroed, and free it whatever happens. */
typedef struct nvt_job_list {
    size_t count;
    const nvt_job_status **jobs;
    nvt_job_row *rows;
    struct nvt_listed_job *listed;
} nvt_job_list;

/** False if memory ran out. */
bool nvt_job_list_read(nvt_job_list *list);

void nvt_job_list_free(nvt_job_list *list);

#endif
