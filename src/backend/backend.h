/** @file
 *  What the encoder needs of a back end.
 *
 *  A session is driven by two threads. The feeder stages, submits, drains and controls; the collector only collects,
 *  and only what the feeder was told is ready. Opening, and closing, overlap neither. Back ends start no threads of
 *  their own and know nothing of timestamps, or where parameter sets go; of side data that is only carried, just its
 *  size. */
#ifndef NVT_BACKEND_BACKEND_H
#define NVT_BACKEND_BACKEND_H

#include <nvtranscode/motion.h>

#include "bitstream/parameter_sets.h"
#include "core/frame.h"
#include "gpu/fence.h"
#include "scheduler/resource.h"

/** Pictures that may be staged and not yet submitted, so that an upload overlaps the submit before it. */
#define NVT_MAX_STAGED 4
/** The most that nvt_session.depth may be. */
#define NVT_MAX_DEPTH 256

typedef struct nvt_backend nvt_backend;

/** The start of each back end's own struct; open fills it. */
typedef struct nvt_session {
    const nvt_backend *backend;
    int depth;   /* pictures that may be staged or submitted and not yet collected; more than delay + NVT_MAX_STAGED */
    int delay;   /* later pictures that may have to be submitted before a picture's output is ready */
    int reorder; /* pictures by which DTS must trail PTS */
    bool ignores_refresh; /* it cannot honour NVT_FRAME_REFRESH, which the encoder then refuses */
} nvt_session;

/** Bytes that a picture's packet gains once it has left the back end, and that a bitrate has to cover too. */
typedef struct nvt_added_bytes {
    size_t key, other; /* by what the picture turns out to be */
} nvt_added_bytes;

typedef struct nvt_picture {
    uint64_t id; /* rises by one with each picture of the session */
    int64_t pts;
    nvt_frame *frame;
    const nvt_fence *fence;
    unsigned flags;                 /* NVT_FRAME_IDR and NVT_FRAME_REFRESH */
    const nvt_side_data *side_data; /* for regions, QP maps and long-term references; checked against the settings */
    nvt_added_bytes added;
    double buffer_held; /* bits in the decoder's buffer, if it follows a drain or another session; else 0 */
} nvt_picture;

typedef struct nvt_coded_picture {
    uint64_t id;         /* of the picture that it shows */
    const uint8_t *data; /* Annex B or OBUs, with or without parameter sets */
    size_t size;
    bool key;
    char type;
    int qp, temporal_layer;
} nvt_coded_picture;

/** Copies what it needs; the data is valid only during the call. */
typedef void nvt_coded_picture_fn(void *user, const nvt_coded_picture *output);

/** A GPU and what it can do; both NULL for a back end that needs none. */
typedef struct nvt_card {
    const nvt_gpu *gpu;
    const nvt_caps *caps;
} nvt_card;

/** Any failure of the driver once a session is open is NVT_ERR_DEVICE, after which only close is called. */
struct nvt_backend {
    const char *name; /* as the option "backend" spells it */
    nvt_resource_model model;

    /** The options that it carries out or itself refuses, beyond the common ones of fit.c; ends with NVT_OPTION_COUNT.
     *  Any other that is set is refused, or steps down. */
    const nvt_option_id *options;

    /** Rate control keeps its state over a drain, so a session's later chunks need no pre-roll. */
    bool warm;

    /** Rate control tries its first pictures before it codes them, so a session's first chunk needs none either.
     *  It also heeds bitrate_correction. */
    bool calibrates;

    /** The chunks of one file that are worth encoding at once on a GPU; 0 to go by its engines and decoders. */
    int chunk_workers;

    /** The back end's own rules, which nvt_backend_fit() applies after the caps and the options. No driver call. */
    nvt_status (*fit)(const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err);

    /** Takes settings that fit, and writes back what the encoder chose for those left on auto. Copies what it keeps. */
    nvt_status (*open)(const nvt_card *card, nvt_context *context, nvt_settings *settings, nvt_session **session,
                       nvt_error *err);

    /** The parameter sets in force, in Annex B (AV1: the sequence header OBU). */
    nvt_status (*headers)(nvt_session *session, uint8_t data[NVT_MAX_HEADERS], size_t *size, nvt_error *err);

    /** Starts bringing a picture into the encoder's memory. The picture stays valid until its submit returns. */
    nvt_status (*stage)(nvt_session *session, const nvt_picture *picture, nvt_error *err);

    /** Submits the oldest staged picture, and is done with its frame. @p ready: how many more outputs there are now. */
    nvt_status (*submit)(nvt_session *session, const nvt_picture *picture, int *ready, nvt_error *err);

    /** With nothing staged: makes all outputs ready. The next picture, if any, has NVT_FRAME_IDR.
     *  @p end: the PTS of the next chunk's first picture, NVT_STREAM_END, or NVT_NO_PTS if that is not known. */
    nvt_status (*drain)(nvt_session *session, int64_t end, int *ready, nvt_error *err);

    /** Waits for the oldest ready output. There is one for each picture, in decoding order. */
    nvt_status (*collect)(nvt_session *session, nvt_coded_picture_fn *take, void *user, nvt_error *err);

    /** With nothing staged: takes settings that fit and differ only in NVT_OPTION_LIVE options. Before a change of size
     *  or shape the session has been drained and collected. A session that holds no picture may change its depth and
     *  delay. NVT_ERR_UNSUPPORTED leaves it as it was. */
    nvt_status (*update)(nvt_session *session, const nvt_settings *settings, nvt_error *err);

    /** With nothing staged: no later picture may refer to those from @p first to @p last. NVT_AGAIN asks for an IDR
     *  instead. NULL where it is unsupported. */
    nvt_status (*invalidate)(nvt_session *session, uint64_t first, uint64_t last, nvt_error *err);

    /** For a session opened with motion_only, on which nothing else is called. NULL where it is unsupported. */
    nvt_status (*estimate)(nvt_session *session, const nvt_picture *frame, const nvt_picture *reference,
                           const nvt_motion_field **field, nvt_error *err);

    /** In any state, with pictures staged or outputs uncollected. */
    void (*close)(nvt_session *session);
};

/** The copy of the NVENC back end for the newest API that the driver accepts; else NVT_ERR_NO_DRIVER,
 *  NVT_ERR_MISSING_LIBRARY or NVT_ERR_OLD_DRIVER. */
nvt_status nvt_nvenc_backend(const nvt_backend **backend, nvt_error *err);

extern const nvt_backend nvt_backend_cuda, nvt_backend_software;

#endif
