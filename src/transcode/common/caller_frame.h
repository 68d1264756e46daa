/** @file
 *  A caller's frame on its way through a job. It travels as a packet, so that it is read, probed and replayed as any
 *  input is, and the decoder turns that into an AVFrame with no pixels of its own. Safe from any thread. */
#ifndef NVT_TRANSCODE_COMMON_CALLER_FRAME_H
#define NVT_TRANSCODE_COMMON_CALLER_FRAME_H

#include "core/frame.h"
#include "core/wait.h"
#include "gpu/device.h"
#include "gpu/fence.h"

#include <libavcodec/avcodec.h>

typedef struct nvt_caller_frame {
    nvt_frame *frame;
    nvt_frame_props props; /* as they were when it was sent */
    nvt_context *context;  /* of CUDA memory, or NULL */
    nvt_fence *fence;      /* until the work on its stream has been awaited; or NULL */
} nvt_caller_frame;

/** On the sender's thread: fills a blank packet, but for its times. */
nvt_status nvt_caller_frame_pack(nvt_frame *frame, AVPacket *packet, nvt_error *err);

/** What the first buffer of such a packet or picture holds; NULL for any other. */
const nvt_caller_frame *nvt_caller_frame_in(const AVBufferRef *buffer);

/** Waits for what was on the frame's stream when it was packed, as guarded calls. */
nvt_status nvt_caller_frame_await(const AVPacket *packet, const nvt_cancel *cancel, nvt_error *err);

/** Fills a blank picture as a decoder would. Returns 0 or FFmpeg's code. */
int nvt_caller_frame_unpack(const AVPacket *packet, AVFrame *picture);

/** A new frame with the same pixels, whose properties are the job's to set. */
nvt_status nvt_caller_frame_share(const AVFrame *picture, nvt_frame **frame, nvt_error *err);

#endif
