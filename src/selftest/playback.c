#include "selftest/playback.h"

#include "selftest/pattern.h"
#include "transcode/video/nvdec.h"

#include <libavutil/hwcontext.h>
#include <libavutil/pixdesc.h>

typedef struct player {
    AVCodecContext *codec;
    AVPacket *packet;
    AVFrame *decoded, *downloaded;
    bool refused; /* by NVDEC */
    nvt_playback *seen;
} player;

static enum AVPixelFormat require_nvdec(AVCodecContext *codec, const enum AVPixelFormat *offered)
{
    player *p = codec->opaque;
    p->refused = !nvt_nvdec_suits(codec, offered);
    return p->refused ? AV_PIX_FMT_NONE : AV_PIX_FMT_CUDA;
}

static nvt_status open_player(player *p, nvt_codec codec, nvt_context *nvdec, nvt_error *err)
{
    enum AVCodecID id = codec == NVT_H264 ? AV_CODEC_ID_H264 : codec == NVT_HEVC ? AV_CODEC_ID_HEVC : AV_CODEC_ID_AV1;
    const AVCodec *kind = nvdec ? nvt_nvdec_codec(id) : avcodec_find_decoder(id);
    /* FFmpeg's own AV1 decoder works only through hardware. */
    if (!kind || (!nvdec && id == AV_CODEC_ID_AV1 && !kind->wrapper_name))
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "these FFmpeg libraries cannot decode it on %s",
                        nvdec ? "NVDEC" : "the CPU");
    p->codec = avcodec_alloc_context3(kind);
    p->packet = av_packet_alloc();
    p->decoded = av_frame_alloc();
    p->downloaded = av_frame_alloc();
    if (!p->codec || !p->packet || !p->decoded || !p->downloaded)
        return nvt_no_memory(err);
    p->codec->opaque = p;
    p->codec->thread_count = 1;
    p->codec->err_recognition = AV_EF_EXPLODE;
    if (nvdec) {
        p->codec->get_format = require_nvdec;
        nvt_status status = nvt_nvdec_device(nvdec, &p->codec->hw_device_ctx, err);
        if (status != NVT_OK)
            return status;
    }
    int result = avcodec_open2(p->codec, kind, NULL);
    return result < 0 ? nvt_fail(err, NVT_ERR_CODEC, "cannot open the decoder: %s", av_err2str(result)) : NVT_OK;
}

static nvt_status inspect(const player *p, const AVFrame *picture, nvt_error *err)
{
    nvt_playback *seen = p->seen;
    int index = seen->pictures++;
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(picture->format);
    if (format->nb_components != 3 || format->log2_chroma_h != 1 || picture->width > NVT_PATTERN_MAX_WIDTH)
        return nvt_fail(err, NVT_ERR_DEVICE, "picture %d came back as %dx%d %s", index, picture->width, picture->height,
                        format->name);
    nvt_likeness likeness = nvt_pattern_compare(picture, index);
    if (likeness.psnr < NVT_PATTERN_MIN_PSNR)
        return nvt_fail(err, NVT_ERR_DEVICE, "picture %d is wrong: %.1f dB from what went in", index, likeness.psnr);
    if (p->decoded->pts != index)
        return nvt_fail(err, NVT_ERR_DEVICE, "picture %d has the time %" PRId64, index, p->decoded->pts);
    seen->psnr = FFMIN(seen->psnr, likeness.psnr);
    seen->hash = seen->hash * 31 + likeness.hash;
    seen->b_pictures += p->decoded->pict_type == AV_PICTURE_TYPE_B;
    seen->depth = format->comp[0].depth;
    seen->width = picture->width;
    return NVT_OK;
}

/* NULL ends the stream. */
static nvt_status decode(player *p, const nvt_packet *packet, nvt_error *err)
{
    if (packet) {
        p->packet->data = (uint8_t *)packet->data;
        p->packet->size = (int)packet->size;
        p->packet->pts = packet->pts;
    }
    int result = avcodec_send_packet(p->codec, packet ? p->packet : NULL);
    while (result >= 0 && (result = avcodec_receive_frame(p->codec, p->decoded)) >= 0) {
        bool on_gpu = p->decoded->format == AV_PIX_FMT_CUDA;
        av_frame_unref(p->downloaded);
        if (on_gpu && (result = av_hwframe_transfer_data(p->downloaded, p->decoded, 0)) < 0)
            break;
        nvt_status status = inspect(p, on_gpu ? p->downloaded : p->decoded, err);
        if (status != NVT_OK)
            return status;
    }
    if (p->refused)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "this GPU's NVDEC does not take it");
    if (result == AVERROR(EAGAIN) || result == AVERROR_EOF)
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_DEVICE, "decoding failed after %d pictures: %s", p->seen->pictures,
                    av_err2str(result));
}

nvt_status nvt_clip_play(const nvt_clip *clip, nvt_context *nvdec, nvt_playback *seen, nvt_error *err)
{
    *seen = (nvt_playback){.psnr = INFINITY};
    player p = {.seen = seen};
    nvt_status status = open_player(&p, clip->codec, nvdec, err);
    for (int i = 0; i <= clip->count && status == NVT_OK; i++)
        status = decode(&p, i < clip->count ? clip->packets[i] : NULL, err);
    if (status == NVT_OK && seen->pictures != clip->sent)
        status = nvt_fail(err, NVT_ERR_DEVICE, "%d pictures went in, and %d came back", clip->sent, seen->pictures);
    av_frame_free(&p.downloaded);
    av_frame_free(&p.decoded);
    av_packet_free(&p.packet);
    avcodec_free_context(&p.codec);
    return status;
}
