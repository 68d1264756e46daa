/** @file
 *  What jobs need of an encoder beyond the public API. */
#ifndef NVT_ENCODER_INTERNAL_H
#define NVT_ENCODER_INTERNAL_H

#include <nvtranscode/encoder.h>

#include "core/settings.h"
#include "core/wait.h"
#include "encoder/capacity.h"

/** From send, drain and receive under nvt_open_params.replay: the session failed; call nvt_encoder_resume(). */
#define NVT_REPLAY ((nvt_status)100)

typedef struct nvt_open_params {
    const nvt_settings *settings; /* one for each encoder, resolved; their TEXT fields must outlive the encoders */
    size_t count;                 /* 1 to NVT_MAX_GROUP */

    /* For this open, but not for a failover: */
    nvt_placement placement; /* zeroed, it leaves the choice to the settings */
    bool never_wait;         /* as when-full=fail */

    /* Ends any wait for a session, now or in a failover, and cuts short the wait for a driver that hangs. Encoding goes
     * on, so that the stream can be finished. NULL, or it must outlive the encoders. */
    const nvt_cancel *cancel;

    /* After a failover the caller sends frames again, and none is lost. Packets then come with no holes: that of a
     * picture waits for those of all earlier ones. */
    bool replay;
} nvt_open_params;

/** nvt_encoder_open_all() from settings. Such encoders take no nvt_encoder_update(). */
nvt_status nvt_encoders_open(nvt_encoder *const *encoders, const nvt_open_params *params, nvt_error *err);

/** Replaces nvt_open_params.cancel. The earlier one must still outlive the encoder. */
void nvt_encoder_set_cancel(nvt_encoder *encoder, const nvt_cancel *cancel);

/** nvt_encoder_drain() for a job. @p end: the PTS at which its next chunk begins, or NVT_STREAM_END. */
nvt_status nvt_encoder_drain_until(nvt_encoder *encoder, int64_t end, nvt_error *err);

/** Scales the peak rate and the buffer with it. NVT_AGAIN, with nothing changed, during a failover. */
nvt_status nvt_encoder_set_bitrate(nvt_encoder *encoder, int64_t bitrate, nvt_error *err);

typedef struct nvt_resumption {
    int64_t after;   /* send again all frames with a later PTS; INT64_MIN for all since the last drain */
    nvt_error cause; /* why the session was replaced */
} nvt_resumption;

/** Once receive has given NVT_REPLAY: waits for the new session, whose parameter sets may differ. A drain that had not
 *  ended is called off.
 *  @return the error that ended the encoder, if nothing can take over. */
nvt_status nvt_encoder_resume(nvt_encoder *encoder, nvt_resumption *resumption, nvt_error *err);

/** A reference to the context that the encoder works in now, or NULL for software. */
nvt_context *nvt_encoder_context(nvt_encoder *encoder);

/** The settings in force. Their TEXT fields last until the encoder is opened again or closed. */
nvt_settings nvt_encoder_settings(nvt_encoder *encoder);

/** Resolved settings for another encoder that is to carry on this one's stream, in the same format. */
nvt_settings nvt_encoder_successor_settings(nvt_encoder *encoder);

/** Before that other's first frame, once this one is drained: hands on the state of the decoder's buffer. */
void nvt_encoder_hand_over(nvt_encoder *encoder, nvt_encoder *successor);

/** Once it is drained: its next frame begins another chunk, which does not inherit the decoder's buffer. */
void nvt_encoder_forget_buffer(nvt_encoder *encoder);

/** Takes a GPU out of service after it gave NVT_ERR_DEVICE outside an encoder. */
void nvt_gpu_retire(const nvt_gpu *gpu);

/** Likewise after a decoder has hung, but encoders may still open there if no other GPU will do. */
void nvt_gpu_retire_nvdec(const nvt_gpu *gpu);

/** False while this process keeps off the GPU, or its NVDEC. */
bool nvt_gpu_in_service(const nvt_gpu *gpu);

#endif
