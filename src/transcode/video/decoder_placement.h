/** @file
 *  Which GPU a pipeline decodes and filters on: the encoders' own, else any that is in service, else none. A GPU on
 *  which the decoder or a filter has failed is not used for them again, but for one more try under decoder=nvdec. */
#ifndef NVT_TRANSCODE_VIDEO_DECODER_PLACEMENT_H
#define NVT_TRANSCODE_VIDEO_DECODER_PLACEMENT_H

#include "encoder/internal.h"

#include <libavcodec/avcodec.h>

/** Start it zeroed, and release `context` at the end. */
typedef struct nvt_decoder_placement {
    nvt_context *context;           /* the encoders', if the decoder and the filters may work there; else NULL */
    const nvt_gpu *gpu;             /* that the decoder was started on, or NULL */
    uint8_t failures[NVT_MAX_GPUS]; /* of the decoder and the filters */
} nvt_decoder_placement;

typedef struct nvt_decoder_request {
    enum AVCodecID codec;
    int decoder;     /* NVT_DECODER_AUTO and so on */
    const char *gpu; /* the option */
    bool recovered;  /* from some failure, after which no further GPU is taken up unasked */
} nvt_decoder_request;

/** After the encoders have opened or moved. */
void nvt_decoder_placement_follow(nvt_decoder_placement *placement, nvt_encoder *encoder);

/** Gives a reference to the decoder's context, or NULL for the CPU. */
nvt_status nvt_decoder_placement_choose(nvt_decoder_placement *placement, nvt_decoder_request request,
                                        nvt_context **context, nvt_error *err);

/** @p gpu may be NULL. */
void nvt_decoder_placement_count_failure(nvt_decoder_placement *placement, const nvt_gpu *gpu);

/** False once the GPU has had all its tries. */
bool nvt_decoder_placement_may_retry(const nvt_decoder_placement *placement, const nvt_gpu *gpu);

/** Whether nothing has failed on the GPU. */
bool nvt_decoder_placement_trusts(const nvt_decoder_placement *placement, const nvt_gpu *gpu);

#endif
