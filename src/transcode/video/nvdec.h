/** @file
 *  libavcodec's NVDEC decoding, in one of our CUDA contexts. */
#ifndef NVT_TRANSCODE_VIDEO_NVDEC_H
#define NVT_TRANSCODE_VIDEO_NVDEC_H

#include "gpu/device.h"

#include <libavcodec/avcodec.h>

/** The decoder that can hand this codec to NVDEC, or NULL. */
const AVCodec *nvt_nvdec_codec(enum AVCodecID id);

/** A device for AVCodecContext.hw_device_ctx, with a stream of its own. It holds the context while its frames last. */
nvt_status nvt_nvdec_device(nvt_context *context, AVBufferRef **device, nvt_error *err);

/** For get_format: whether NVDEC is on offer, and would give pictures that we can read. */
bool nvt_nvdec_suits(const AVCodecContext *codec, const enum AVPixelFormat *offered);

/** The surfaces that a decoder may need beyond libavcodec's own count, where the caller holds that many frames. */
int nvt_nvdec_extra_surfaces(const AVCodecContext *codec, int held);

/** For get_format: asks for those surfaces, as far as NVDEC has them. */
void nvt_nvdec_reserve(AVCodecContext *codec, int held);

/** The context of a decoded frame, borrowed; NULL for one in host memory. */
nvt_context *nvt_nvdec_context(const AVFrame *frame);

/** The CUstream on which a frame in CUDA memory gets its pixels. */
void *nvt_nvdec_stream(const AVFrame *frame);

#endif
