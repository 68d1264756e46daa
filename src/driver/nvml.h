/** @file
 *  What NVML knows of the machine. It is optional, and so is each answer. All of it is safe from any thread.
 *  NVML numbers GPUs its own way, and shows those that CUDA_VISIBLE_DEVICES hides: match them by UUID. */
#ifndef NVT_DRIVER_NVML_H
#define NVT_DRIVER_NVML_H

#include <nvtranscode/base.h>

typedef enum nvt_brand {
    NVT_BRAND_UNKNOWN,
    NVT_BRAND_CONSUMER,    /* GeForce and Titan */
    NVT_BRAND_WORKSTATION, /* Quadro, NVS and RTX; the small ones are restricted too */
    NVT_BRAND_DATA_CENTRE, /* Tesla, plain "NVIDIA" and the virtual GPUs */
} nvt_brand;

/** Lasts as long as the process. */
typedef struct nvt_nvml_gpu {
    void *handle;
    char uuid[96];
    char name[96];
    nvt_brand brand;
    int video_clock; /* the highest, in MHz; 0 if unknown */
} nvt_nvml_gpu;

/** A number that NVML does not give is -1. */
typedef struct nvt_nvml_load {
    bool lost;                            /* the GPU has fallen off the bus */
    int encoder_percent, decoder_percent; /* one figure for all engines */
    int sessions, average_fps, average_latency_us;
    int64_t memory_total, memory_free;
} nvt_nvml_load;

/** Laid out as NVML's own. In a container the pid may be the host's. */
typedef struct nvt_nvml_session {
    unsigned id, pid, vgpu;
    unsigned codec; /* 0 H.264, 1 HEVC, 2 AV1 */
    unsigned width, height, average_fps, average_latency_us;
} nvt_nvml_session;

/** Such as "580.178.04"; empty if unknown. */
const char *nvt_nvml_driver_version(void);

/** Returns how many there are: 0 without NVML. */
int nvt_nvml_gpus(const nvt_nvml_gpu **gpus);

/** NULL if NVML does not show it. */
const nvt_nvml_gpu *nvt_nvml_find(const char *uuid);

/** @p gpu may be NULL, of which nothing is known. */
nvt_nvml_load nvt_nvml_read_load(const nvt_nvml_gpu *gpu);

/** Writes up to @p capacity encoder sessions of all processes, and returns how many there are, or -1. */
int nvt_nvml_sessions(const nvt_nvml_gpu *gpu, nvt_nvml_session *sessions, int capacity);

#endif
