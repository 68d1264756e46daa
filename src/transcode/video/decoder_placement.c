#include "transcode/video/decoder_placement.h"

#include "core/error.h"
#include "driver/guard.h"
#include "gpu/nvdec_engines.h"
#include "transcode/video/nvdec.h"

enum { NVDEC_TRIES = 2 /* on one GPU, where the CPU may not step in */ };

static bool may_use(const nvt_decoder_placement *p, const nvt_gpu *gpu, int tries)
{
    return p->failures[gpu->index] < tries && nvt_gpu_in_service(gpu);
}

/* For a decoder that cannot be where the encoders are. Jobs in one process take turns among the GPUs. */
static nvt_status any_context(nvt_decoder_placement *p, const char *option, int tries, nvt_context **context,
                              nvt_error *err)
{
    static atomic_uint turn;
    const nvt_gpu *gpus, *only = NULL;
    int count;
    nvt_status status = nvt_gpu_list(&gpus, &count, err);
    if (status == NVT_OK)
        status = nvt_gpu_fixed(option, &only, err);
    if (status != NVT_OK)
        return status;
    status = nvt_fail(err, NVT_ERR_DEVICE, "no working GPU is left");
    unsigned first = turn++;
    for (int i = 0; i < tries * count && status != NVT_OK && status != NVT_ERR_CANCELLED; i++) {
        const nvt_gpu *gpu = &gpus[(first + (unsigned)i) % (unsigned)count];
        if ((only && gpu != only) || !may_use(p, gpu, 1 + i / count))
            continue;
        status = nvt_context_shared(gpu, context, err);
        p->failures[gpu->index] += status == NVT_OK ? 0 : nvt_guard_hung(gpu->index) ? NVDEC_TRIES : 1;
    }
    return status;
}

nvt_status nvt_decoder_placement_choose(nvt_decoder_placement *p, nvt_decoder_request request, nvt_context **context,
                                        nvt_error *err)
{
    enum AVCodecID codec = request.codec;
    bool asked = request.decoder == NVT_DECODER_NVDEC;
    *context = NULL;
    p->gpu = NULL;
    /* NVDEC takes only some kinds of JPEG, and does not always say so. */
    if (request.decoder == NVT_DECODER_SOFTWARE || (!asked && (!nvt_nvdec_codec(codec) || codec == AV_CODEC_ID_MJPEG)))
        return NVT_OK;
    /* In a context that it was given, FFmpeg asks GPU 0 how to align pictures, and would hang with it. */
    if (!asked && nvt_guard_hung(0))
        return NVT_OK;
    nvt_error cause;
    if (nvt_gpu_list(&(const nvt_gpu *){NULL}, &(int){0}, NULL) == NVT_OK && nvt_nvdec_load(&cause) != NVT_OK)
        return asked ? nvt_fail(err, cause.status, "decoder=nvdec: %s", cause.message) : NVT_OK;
    *context = nvt_context_ref(p->context);
    nvt_status status = *context || (request.recovered && !asked)
                            ? NVT_OK
                            : any_context(p, request.gpu, asked ? NVDEC_TRIES : 1, context, &cause);
    p->gpu = *context ? nvt_context_gpu(*context) : NULL;
    return status == NVT_OK || !asked ? NVT_OK
                                      : nvt_fail(err, cause.status, "decoder=nvdec needs a GPU: %s", cause.message);
}

void nvt_decoder_placement_follow(nvt_decoder_placement *p, nvt_encoder *encoder)
{
    nvt_context_unref(&p->context);
    p->context = nvt_encoder_context(encoder);
    if (p->context && !may_use(p, nvt_context_gpu(p->context), 1))
        nvt_context_unref(&p->context);
}

void nvt_decoder_placement_count_failure(nvt_decoder_placement *p, const nvt_gpu *gpu)
{
    if (gpu && p->failures[gpu->index] < NVDEC_TRIES)
        p->failures[gpu->index]++;
    if (p->context && nvt_context_gpu(p->context) == gpu)
        nvt_context_unref(&p->context);
}

bool nvt_decoder_placement_trusts(const nvt_decoder_placement *p, const nvt_gpu *gpu)
{
    return may_use(p, gpu, 1);
}

bool nvt_decoder_placement_may_retry(const nvt_decoder_placement *placement, const nvt_gpu *gpu)
{
    return placement->failures[gpu->index] < NVDEC_TRIES;
}
