#include "transcode/video/nvdec_decoder.h"

#include "core/error.h"
#include "driver/guard.h"
#include "transcode/common/av_compat.h"
#include "transcode/video/nvdec.h"

#include <libavutil/pixdesc.h>

/* A packet's frame and the EAGAIN after it are fetched with the packet's own call, which spares two changes of thread.
 */
enum { AHEAD = 2 };

/* All that a call uses. If the call is abandoned, this goes with it. */
struct nvt_nvdec_state {
    nvt_context *context;
    AVCodecContext *codec;
    int held;
    bool refused;
    bool fresh; /* the next packet may make libavcodec build NVDEC's decoder */

    AVPacket *packet; /* blank for the stream's end */
    int64_t tag;
    bool has_references;
    int sent; /* what sending it gave */

    AVFrame *frames[AHEAD];
    int results[AHEAD]; /* of receiving them */
    int fetched, taken;
};

static enum AVPixelFormat choose_format(AVCodecContext *codec, const enum AVPixelFormat *offered)
{
    nvt_nvdec_state *s = codec->opaque;
    /* These can change size between key frames, and a new NVDEC decoder would lack the references. */
    bool resized = (codec->codec_id == AV_CODEC_ID_VP9 || codec->codec_id == AV_CODEC_ID_AV1) && s->has_references;
    if (!resized && nvt_nvdec_suits(codec, offered)) {
        nvt_nvdec_reserve(codec, s->held);
        return AV_PIX_FMT_CUDA;
    }
    s->refused = true;
    while (*offered != AV_PIX_FMT_NONE && (av_pix_fmt_desc_get(*offered)->flags & AV_PIX_FMT_FLAG_HWACCEL))
        offered++;
    return *offered;
}

static void free_state(void *object)
{
    nvt_nvdec_state *s = object;
    for (int i = 0; i < AHEAD; i++)
        av_frame_free(&s->frames[i]);
    nvt_context_hold_work(s->context);
    avcodec_free_context(&s->codec);
    nvt_context_release_work(s->context);
    av_packet_free(&s->packet);
    nvt_context_unref(&s->context);
    free(s);
}

static void clean_up(void *args)
{
    free_state(*(nvt_nvdec_state **)args);
}

static nvt_status call(nvt_nvdec_decoder *d, nvt_status (*run)(void *args, nvt_error *err), nvt_error *err)
{
    int gpu = !d->has_decoded && nvt_guard_hung(0) ? 0 : d->gpu;
    nvt_call guarded = {.run = run, .clean_up = clean_up, .args = &d->state, .size = sizeof d->state, .gpu = gpu};
    nvt_error cause;
    nvt_status status = nvt_guard_call(&guarded, &cause);
    if (guarded.abandoned) {
        d->state = NULL;
        d->hang = cause;
    } else {
        d->refused = d->state->refused;
    }
    return status == NVT_OK ? NVT_OK : nvt_pass_error(err, &cause);
}

static nvt_status run_open(void *args, nvt_error *err)
{
    nvt_nvdec_state *s = *(nvt_nvdec_state **)args;
    nvt_status status = nvt_nvdec_device(s->context, &s->codec->hw_device_ctx, err);
    int result = status == NVT_OK ? avcodec_open2(s->codec, NULL, NULL) : 0;
    return result < 0 ? nvt_fail(err, NVT_ERR_INPUT, "NVDEC does not take the video's headers (%s)", av_err2str(result))
                      : status;
}

nvt_status nvt_nvdec_decoder_open(nvt_nvdec_decoder *d, nvt_context *context, AVCodecContext *codec, int held,
                                  nvt_error *err)
{
    nvt_nvdec_state *s = malloc(sizeof *s);
    *d = (nvt_nvdec_decoder){.state = s, .gpu = nvt_context_gpu(context)->index};
    if (!s) {
        avcodec_free_context(&codec);
        return nvt_no_memory(err);
    }
    *s = (nvt_nvdec_state){.context = nvt_context_ref(context),
                           .codec = codec,
                           .held = held,
                           .fresh = true,
                           .packet = av_packet_alloc(),
                           .frames = {av_frame_alloc(), av_frame_alloc()}};
    codec->opaque = s;
    codec->get_format = choose_format;
    codec->thread_count = 1; /* each would take one of NVDEC's 32 surfaces */
    codec->thread_type = FF_THREAD_SLICE;
    nvt_av_lend_surfaces(codec);
    nvt_status status = s->packet && s->frames[0] && s->frames[1] ? call(d, run_open, err) : nvt_no_memory(err);
    if (status != NVT_OK)
        nvt_nvdec_decoder_close(d);
    return status;
}

static void free_frame(void *object)
{
    av_frame_free(&(AVFrame *){object});
}

static void release_surface(void *opaque, uint8_t *data)
{
    (void)data;
    nvt_guard_dispose(nvt_context_gpu(nvt_nvdec_context(opaque))->index, free_frame, opaque);
}

/* Freeing a frame unmaps its surface, so its buffers are exchanged for one that does that under guard. */
static int guard_release(AVFrame *frame)
{
    AVFrame *original = av_frame_clone(frame);
    AVBufferRef *buffer =
        original ? av_buffer_create(NULL, 0, release_surface, original, AV_BUFFER_FLAG_READONLY) : NULL;
    if (!buffer) {
        av_frame_free(&original);
        av_frame_unref(frame);
        return AVERROR(ENOMEM);
    }
    for (size_t i = 0; i < NVT_COUNT(frame->buf); i++)
        av_buffer_unref(&frame->buf[i]);
    frame->buf[0] = buffer;
    return 0;
}

static nvt_status run_receive(void *args, nvt_error *err)
{
    (void)err;
    nvt_nvdec_state *s = *(nvt_nvdec_state **)args;
    s->fetched = s->taken = 0;
    for (int result = 0; result == 0 && s->fetched < AHEAD; s->results[s->fetched++] = result) {
        AVFrame *frame = s->frames[s->fetched];
        nvt_watch_step();
        result = avcodec_receive_frame(s->codec, frame);
        if (result == 0 && frame->format == AV_PIX_FMT_CUDA)
            result = frame->data[0] ? guard_release(frame) : AVERROR(ENOMEM); /* it got no surface */
    }
    return NVT_OK;
}

static nvt_status run_send(void *args, nvt_error *err)
{
    nvt_nvdec_state *s = *(nvt_nvdec_state **)args;
    if (s->fresh)
        nvt_context_hold_work(s->context);
    s->sent = s->packet->data ? nvt_av_send_tagged(s->codec, s->packet, s->tag) : avcodec_send_packet(s->codec, NULL);
    if (s->fresh)
        nvt_context_release_work(s->context);
    s->fresh = false;
    av_packet_unref(s->packet);
    return s->sent == 0 && s->taken == s->fetched ? run_receive(args, err) : NVT_OK;
}

int nvt_nvdec_decoder_send(nvt_nvdec_decoder *d, const AVPacket *packet, int64_t tag, bool has_references)
{
    nvt_nvdec_state *s = d->state;
    if (packet && av_packet_ref(s->packet, packet) < 0)
        return AVERROR(ENOMEM);
    s->tag = tag;
    s->has_references = has_references;
    return call(d, run_send, NULL) == NVT_OK ? s->sent : AVERROR_EXTERNAL;
}

int nvt_nvdec_decoder_receive(nvt_nvdec_decoder *d, AVFrame *frame)
{
    nvt_nvdec_state *s = d->state;
    if (s->taken == s->fetched && call(d, run_receive, NULL) != NVT_OK)
        return AVERROR_EXTERNAL;
    d->has_decoded |= s->results[s->taken] == 0;
    av_frame_move_ref(frame, s->frames[s->taken]);
    return s->results[s->taken++];
}

static nvt_status run_flush(void *args, nvt_error *err)
{
    (void)err;
    nvt_nvdec_state *s = *(nvt_nvdec_state **)args;
    for (int i = 0; i < AHEAD; i++)
        av_frame_unref(s->frames[i]);
    s->fetched = s->taken = 0;
    avcodec_flush_buffers(s->codec);
    s->fresh = s->codec->codec_id == AV_CODEC_ID_H264; /* older libavcodecs start that one anew */
    return NVT_OK;
}

bool nvt_nvdec_decoder_flush(nvt_nvdec_decoder *d)
{
    return call(d, run_flush, NULL) == NVT_OK;
}

bool nvt_nvdec_decoder_may_lack_surfaces(const nvt_nvdec_decoder *d)
{
    return d->state && d->state->codec->extra_hw_frames < nvt_nvdec_extra_surfaces(d->state->codec, d->state->held);
}

bool nvt_nvdec_decoder_hung_with_gpu_0(const nvt_nvdec_decoder *d)
{
    return d->hang.status == NVT_ERR_DEVICE && !nvt_nvdec_decoder_hung_its_gpu(d) && nvt_guard_hung(0);
}

void nvt_nvdec_decoder_close(nvt_nvdec_decoder *d)
{
    if (d->state)
        nvt_guard_dispose(d->gpu, free_state, d->state);
    d->state = NULL;
}
