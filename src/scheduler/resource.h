/** @file
 *  What a back end's sessions use of a GPU. Each resource of a GPU has its own capabilities, load and health. */
#ifndef NVT_SCHEDULER_RESOURCE_H
#define NVT_SCHEDULER_RESOURCE_H

#include "core/caps.h"
#include "gpu/device.h"
#include "scheduler/ledger/record.h"

typedef enum nvt_resource {
    NVT_RESOURCE_NONE,    /* no GPU, and so no admission */
    NVT_RESOURCE_NVENC,   /* its engines, and on a limited card a slot of the session limit */
    NVT_RESOURCE_COMPUTE, /* the CUDA cores, which together count as one engine */
} nvt_resource;

/** All that the scheduler knows of a back end. The functions are NULL for NVT_RESOURCE_NONE. */
typedef struct nvt_resource_model {
    nvt_resource resource;
    int api; /* NVENC's version as major * 100 + minor, on which its caps depend; else 0 */

    /** Fills zeroed caps, or says why this GPU is of no use. For NVENC it opens a session, so the answer is cached.
     *  For NVT_RESOURCE_COMPUTE it must not call the driver, and is asked each time. */
    nvt_status (*probe)(const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err);

    /** Frames a second that one engine does with these resolved settings; above 0. */
    double (*speed)(const nvt_gpu *gpu, const nvt_settings *settings);

    /** A rough figure for a session's GPU memory, in bytes. */
    int64_t (*memory)(const nvt_settings *settings);
} nvt_resource_model;

/** The model's probe, as a guarded call (driver/guard.h). */
nvt_status nvt_resource_probe(const nvt_resource_model *model, const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err);

/** Engines that a stream needs at its frame rate. */
double nvt_cost(const nvt_resource_model *model, const nvt_gpu *gpu, const nvt_settings *settings);

/** The ledger's key for one resource of a GPU. Release 0.1.0 knows only NVENC's, and so leaves records under any other
 *  out of its slots and its load. */
uint64_t nvt_resource_key(nvt_resource resource, const char *uuid);

nvt_resource nvt_record_resource(const nvt_record *record);

/** Whether the record's busy and correction have been measured. */
bool nvt_record_measured(const nvt_record *record);

#endif
