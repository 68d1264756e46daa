/** @file
 *  Where a job's encoders may run, and how many more of them there is room for. Nothing here takes a session or waits.
 *  Safe from any thread. A back end is given as its NVT_BACKEND_ value. */
#ifndef NVT_ENCODER_CAPACITY_H
#define NVT_ENCODER_CAPACITY_H

#include "core/settings.h"
#include "gpu/device.h"

typedef struct nvt_placement {
    int backend; /* auto leaves the choice, and the GPU's, to the settings */
    int gpu;     /* CUDA's index; -1 for software */
} nvt_placement;

#define NVT_MAX_PLACEMENTS (NVT_BACKEND_COUNT * NVT_MAX_GPUS)

/** Every placement that the options backend, when-full and gpu allow, the preferred back end first. Returns how many.
 */
int nvt_placements_allowed(const nvt_settings *settings, nvt_placement placements[NVT_MAX_PLACEMENTS]);

typedef struct nvt_capacity {
    int slots;   /* sessions that could open without passing a waiter; INT_MAX where there is no limit */
    int engines; /* 0 for a GPU that cannot encode, has failed lately, or has not been asked yet */
    double idle; /* engines that no session uses; a file job takes a whole one */
    int workers; /* the chunks of one file that it takes to fill the GPU, where its engines do not tell; else 0 */
} nvt_capacity;

/** For a placement on a GPU. */
nvt_capacity nvt_capacity_at(nvt_placement placement);

/** NVT_OK if that many sessions are worth trying there now; NVT_AGAIN if the GPU is full or has failed lately; or why
 *  it cannot encode. Alone among these it may open a session for a moment, to ask a GPU that nobody has asked yet. */
nvt_status nvt_capacity_check(nvt_placement placement, int sessions);

/** The GPU's free memory in bytes, or -1 if the driver does not say. Slower than nvt_capacity_at(). */
int64_t nvt_capacity_free_memory(int gpu);

/** Roughly the GPU memory that a session with these resolved settings takes, in bytes. */
int64_t nvt_capacity_session_memory(int backend, const nvt_settings *settings);

/** Whether the session limit may cover some GPU of this machine. */
bool nvt_capacity_limited(void);

/** The NVENC sessions that nvtranscode run has reserved for this process, or 0. It cannot wait for more. */
int nvt_capacity_reserved(void);

/** Whether a request of any process is queued for what this back end uses. */
bool nvt_capacity_contended(int backend);

/** Whether the back end's rate control keeps its state over a drain. */
bool nvt_backend_stays_warm(int backend);

/** Whether its rate control is right from the first picture, and heeds bitrate_correction. */
bool nvt_backend_calibrates(int backend);

#endif
