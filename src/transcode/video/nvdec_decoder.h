/** @file
 *  A libavcodec decoder on NVDEC, all of whose work is guarded calls (driver/guard.h). So is freeing its frames.
 *  One thread at a time. */
#ifndef NVT_TRANSCODE_VIDEO_NVDEC_DECODER_H
#define NVT_TRANSCODE_VIDEO_NVDEC_DECODER_H

#include "gpu/device.h"

#include <libavcodec/avcodec.h>

typedef struct nvt_nvdec_state nvt_nvdec_state;

typedef struct nvt_nvdec_decoder {
    nvt_nvdec_state *state; /* NULL once it is closed or abandoned */
    int gpu;                /* index */
    /* Until then a hang may be GPU 0's: in a context that it was given, FFmpeg asks that one how to align pictures. */
    bool has_decoded;
    bool refused;   /* NVDEC does not take the stream, so the codec has turned to the CPU with one thread */
    nvt_error hang; /* why a call was abandoned, and the codec with it; NVT_OK until then */
} nvt_nvdec_decoder;

/** Takes over a codec that is set up and not yet open, whatever the result.
 *  @param held frames that the caller refers to at once. */
nvt_status nvt_nvdec_decoder_open(nvt_nvdec_decoder *decoder, nvt_context *context, AVCodecContext *codec, int held,
                                  nvt_error *err);

/** As nvt_av_send_tagged(); NULL ends the stream. @p has_references: the packet builds on earlier ones. */
int nvt_nvdec_decoder_send(nvt_nvdec_decoder *decoder, const AVPacket *packet, int64_t tag, bool has_references);

/** As avcodec_receive_frame(). */
int nvt_nvdec_decoder_receive(nvt_nvdec_decoder *decoder, AVFrame *frame);

/** As avcodec_flush_buffers(). False if it hung. */
bool nvt_nvdec_decoder_flush(nvt_nvdec_decoder *decoder);

/** Whether AVERROR_INVALIDDATA may mean that the surfaces ran out, which libavcodec does not tell from damage. */
bool nvt_nvdec_decoder_may_lack_surfaces(const nvt_nvdec_decoder *decoder);

/** Whether a call has hung, and can only have hung on the decoder's own GPU. */
static inline bool nvt_nvdec_decoder_hung_its_gpu(const nvt_nvdec_decoder *decoder)
{
    return decoder->hang.status == NVT_ERR_DEVICE && (decoder->gpu == 0 || decoder->has_decoded);
}

/** Whether a call on another GPU has hung before the first picture, while GPU 0 hangs. */
bool nvt_nvdec_decoder_hung_with_gpu_0(const nvt_nvdec_decoder *decoder);

void nvt_nvdec_decoder_close(nvt_nvdec_decoder *decoder);

#endif
