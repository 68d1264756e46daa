/** @file
 *  The machine: its GPUs, what they can do, and who is using them.
 *  Threading: any thread. A snapshot never changes, and all that it points to lasts until it is freed.
 *  No string is NULL. Strings hold no control characters, but names of processes are chosen by other users. */
#ifndef NVTRANSCODE_MACHINE_H
#define NVTRANSCODE_MACHINE_H

#include <nvtranscode/base.h>

/** A GPU that CUDA shows this process. */
typedef struct nvt_device {
    int index; /**< CUDA's, as the option "gpu" takes it. */
    const char *uuid, *name, *bus_id;
    int compute_major, compute_minor;
    int copy_engines;
    bool gpudirect_rdma;
    uint64_t memory;
    int64_t free_memory; /**< -1 if unknown. */
    /** NVT_OK if its NVENC can encode. NVT_ERR_SESSION_LIMIT: no session was free to ask it with. */
    nvt_status status;
    const char *problem; /**< The cause and the remedy, or "". */
    int engines;         /**< NVENC engines. */
    bool limited;        /**< Its sessions count towards the machine's limit. */
    bool avoided;        /**< It failed a short while ago. */
    int sessions;        /**< Those in nvt_machine.sessions that are on it. */
    int other_sessions;  /**< Those of programs that do not share the ledger, as far as the driver tells. */
    double load;         /**< Demand per NVENC engine by the cost model, other programs included: 1 is full. */
    double live_load;    /**< The part of it that real-time streams need. */
    int encoder_percent, decoder_percent; /**< How busy the driver says NVENC and NVDEC are; -1 if unknown. */
    /* Since 0.2.0: */
    nvt_status cuda_status;   /**< NVT_OK if it can encode on its CUDA cores. */
    const char *cuda_problem; /**< The cause and the remedy, or "". */
    int cuda_sessions;        /**< Those of its sessions that encode there, and take no slot. */
    double cuda_load;         /**< Their demand by the cost model: 1 is full. */
    double cuda_live_load;    /**< The part of it that real-time streams need. */
} nvt_device;

/** An open session, or a request in the queue, of any process that shares the ledger. */
typedef struct nvt_client {
    int pid; /**< 0 for a process outside this one's PID namespace. */
    int uid;
    const char *process;
    int gpu;              /**< The device's index; -1 in the queue, and for a GPU that is hidden from this process. */
    const char *gpu_uuid; /**< "" in the queue. */
    const char *codec;
    int width, height;
    double frame_rate;
    bool realtime;
    int count;      /**< Sessions that it stands for: more than 1 for a ladder in the queue. */
    double seconds; /**< How long it has been open, or waiting. */
    double fps;     /**< Frames a second that it was last seen to encode. */
    double load;    /**< Engines that it needs. */
    bool stalled;   /**< It is in the queue but does not answer, as when stopped, and is passed over. */
    /* Since 0.2.0: */
    const char *backend; /**< "nvenc" or "cuda". The CUDA cores of a GPU count as one engine. */
    bool reserved;       /**< For a program that opens it itself (reservation.h), so its size and rates are 0. */
} nvt_client;

/** One place that a job writes to. Since 0.2.0. */
typedef struct nvt_output_status {
    const char *name;       /**< With passwords and stream keys hidden. */
    const char *state;      /**< "starting", "writing", "reconnecting" or "failed". */
    int64_t frames_dropped; /**< Because it was slow or away. */
    int reconnections;
} nvt_output_status;

/** A running job that has the option "name", as of at most a second ago. Since 0.2.0. */
typedef struct nvt_job_status {
    const char *name; /**< Valid UTF-8. Several jobs may have the same. */
    int pid;          /**< 0 for a process outside this one's PID namespace. */
    int uid;
    bool live;
    const char *backend; /**< "nvenc", "cuda" or "software"; "" until it has an encoder. */
    double seconds;      /**< Since it began. */
    double idle_seconds; /**< Since a frame last came in. */
    double lag_seconds;  /**< How far the output trailed a live input then. */
    int64_t frames_in, frames_out;
    int64_t frames_dropped; /**< The sum over its outputs. */
    int64_t bitrate;        /**< Bits a second, over the last five. */
    int reconnections;      /**< Of the input. */
    size_t output_count;
    const nvt_output_status *const *outputs;
} nvt_job_status;

typedef struct nvt_machine {
    nvt_status status;          /**< NVT_OK if a GPU's NVENC can encode; else the most telling reason why none can. */
    const char *problem;        /**< The cause and the remedy, or "". */
    const char *driver_version; /**< "580.178.04", or "". */
    int nvenc_api;              /**< The version in use, as major * 100 + minor, or 0. */
    const char *state_dir;      /**< The ledger's folder; "" if it is unusable, or there is no GPU. */
    int session_limit;          /**< For all limited GPUs together; 0 if there is none. */
    const char *limit_source;   /**< "driver-version", "environment", "learnt", or "" with no limit. */
    int slots_used;             /**< Sessions that count towards the limit, other programs' included. */
    size_t device_count, session_count, queue_length;
    const nvt_device *const *devices;
    const nvt_client *const *sessions; /**< Oldest first. */
    const nvt_client *const *queue;    /**< In the order that they will be served. */
    /* Since 0.2.0: */
    const char *backend; /**< What backend=auto gives an ordinary H.264 job: "nvenc", "cuda" or "software". */
    size_t job_count;
    const nvt_job_status *const *jobs; /**< Oldest first. */
} nvt_machine;

/** Takes a snapshot. It succeeds on a machine with no driver, and never waits in the queue. A GPU that no process has
 *  asked for its capabilities yet is asked now, which takes a session for a moment, but never one that a waiter needs.
 *  Ownership: the caller frees it with nvt_machine_free(). */
NVT_API nvt_status nvt_machine_read(const nvt_machine **machine, nvt_error *err);

/** Frees a snapshot and sets the pointer to NULL. */
NVT_API void nvt_machine_free(const nvt_machine **machine);

/** The keys of capabilities, such as "supported", "max-width" or "10-bit", then NULL. */
NVT_API const char *nvt_capability_at(size_t index);

/** Of NVENC: a limit, or 1 or 0 for a feature. All are 0 for a codec that the device lacks.
 *  @param codec "h264", "hevc" or "av1".
 *  @return NVT_ERR_INVALID for an unknown codec or key; else the device's status. */
NVT_API nvt_status nvt_device_capability(const nvt_device *device, const char *codec, const char *key, int *value,
                                         nvt_error *err);

/** The same of the encoder on the device's CUDA cores, with its cuda_status. */
NVT_API nvt_status nvt_device_cuda_capability(const nvt_device *device, const char *codec, const char *key, int *value,
                                              nvt_error *err);

#endif
