#include "transcode/video/nvdec.h"

#include "core/error.h"
#include "driver/cuda.h"
#include "driver/guard.h"
#include "transcode/video/mpeg_sequence.h"

#include <libavutil/hwcontext.h>
#include <libavutil/hwcontext_cuda.h>
#include <libavutil/pixdesc.h>

const AVCodec *nvt_nvdec_codec(enum AVCodecID id)
{
    void *state = NULL;
    for (const AVCodec *codec; (codec = av_codec_iterate(&state));) {
        /* The cuvid wrappers parse for themselves, and lose side data. */
        if (codec->id != id || !av_codec_is_decoder(codec) || codec->wrapper_name)
            continue;
        const AVCodecHWConfig *config;
        for (int i = 0; (config = avcodec_get_hw_config(codec, i)); i++)
            if (config->device_type == AV_HWDEVICE_TYPE_CUDA)
                return codec;
    }
    return NULL;
}

typedef struct own_stream {
    nvt_context *context;
    CUstream stream; /* or NULL */
} own_stream;

static void free_stream(void *object)
{
    own_stream *own = object;
    if (own->stream && nvt_context_push(own->context, NULL) == NVT_OK) {
        NVT_CU(NULL, cuStreamDestroy, own->stream);
        nvt_context_pop(own->context);
    }
    nvt_context_unref(&own->context);
    free(own);
}

/* On whichever thread frees the last frame. */
static void free_device(AVHWDeviceContext *device)
{
    own_stream *own = device->user_opaque;
    nvt_guard_dispose(nvt_context_gpu(own->context)->index, free_stream, own);
}

nvt_status nvt_nvdec_device(nvt_context *context, AVBufferRef **device, nvt_error *err)
{
    *device = av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA);
    if (!*device)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "this FFmpeg was built without CUDA");
    own_stream *own = calloc(1, sizeof *own);
    if (!own) {
        av_buffer_unref(device);
        return nvt_no_memory(err);
    }
    own->context = nvt_context_ref(context);
    AVHWDeviceContext *hardware = (AVHWDeviceContext *)(*device)->data;
    AVCUDADeviceContext *cuda = hardware->hwctx;
    hardware->user_opaque = own;
    hardware->free = free_device;
    cuda->cuda_ctx = nvt_context_cuda(context);

    /* On the default stream, all decoders of the context would wait for each other's pictures. */
    nvt_status status = nvt_context_push(context, err);
    if (status == NVT_OK) {
        status = NVT_CU(err, cuStreamCreateWithPriority, &own->stream, CU_STREAM_NON_BLOCKING, NVT_CU_URGENT);
        cuda->stream = own->stream;
        nvt_context_pop(context);
    }
    if (status == NVT_OK && av_hwdevice_ctx_init(*device) < 0)
        status = nvt_fail(err, NVT_ERR_UNSUPPORTED, "FFmpeg cannot load the CUDA driver");
    if (status != NVT_OK)
        av_buffer_unref(device);
    return status;
}

bool nvt_nvdec_suits(const AVCodecContext *codec, const enum AVPixelFormat *offered)
{
    while (*offered != AV_PIX_FMT_NONE && *offered != AV_PIX_FMT_CUDA)
        offered++;
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(codec->sw_pix_fmt);
    if (*offered == AV_PIX_FMT_NONE || !format || format->nb_components != 3 || (format->flags & AV_PIX_FMT_FLAG_RGB))
        return false;
    /* FFmpeg does not tell NVDEC of that row. On an H200 such a stream can come out wrong, in FFmpeg itself too. */
    if (nvt_mpeg_has_extra_macroblock_row(codec))
        return false;
    /* NVDEC rounds an odd size up, and FFmpeg then looks for the chroma a row too early. */
    return format->log2_chroma_w == format->log2_chroma_h && !(codec->coded_width % 2) && !(codec->coded_height % 2);
}

/* libavcodec counts the reordering that the stream's headers state. An edit list or a wrong header makes it hold more.
 */
int nvt_nvdec_extra_surfaces(const AVCodecContext *codec, int held)
{
    enum { USUAL_DELAY = 2 };
    return held + (codec->has_b_frames > USUAL_DELAY ? codec->has_b_frames - USUAL_DELAY : 0);
}

/* With more than it has, no decoder is made at all. Streams seldom use all the references that they claim, and should
 * the surfaces run out, the CPU steps in. */
void nvt_nvdec_reserve(AVCodecContext *codec, int held)
{
    enum { MAX_SURFACES = 32 - 3 /* which libavcodec adds afterwards */ };
    AVBufferRef *frames = NULL;
    codec->extra_hw_frames = 0;
    held = nvt_nvdec_extra_surfaces(codec, held);
    if (avcodec_get_hw_frames_parameters(codec, codec->hw_device_ctx, AV_PIX_FMT_CUDA, &frames) >= 0)
        held = av_clip(MAX_SURFACES - ((AVHWFramesContext *)frames->data)->initial_pool_size, 0, held);
    av_buffer_unref(&frames);
    codec->extra_hw_frames = held;
}

static const AVHWDeviceContext *device_of(const AVFrame *frame)
{
    return ((const AVHWFramesContext *)frame->hw_frames_ctx->data)->device_ctx;
}

nvt_context *nvt_nvdec_context(const AVFrame *frame)
{
    return frame->format == AV_PIX_FMT_CUDA ? ((own_stream *)device_of(frame)->user_opaque)->context : NULL;
}

void *nvt_nvdec_stream(const AVFrame *frame)
{
    return ((const AVCUDADeviceContext *)device_of(frame)->hwctx)->stream;
}
