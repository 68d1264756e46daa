#include "transcode/filler/still_clip.h"

#include "core/error.h"
#include "transcode/common/av_compat.h"

#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include <math.h>

enum { SCALER = SWS_BICUBIC | SWS_ACCURATE_RND, RGBA_BYTES = 4, LONGEST_CLIP = 60, QUANTISER = 3, SD_HEIGHT = 576 };

/* Where BT.2408 puts the white of graphics, as a share of the signal. */
#define PQ_WHITE 0.58
#define HLG_WHITE 0.75

static bool allocate(AVFrame *picture, enum AVPixelFormat format, int width, int height)
{
    picture->format = format;
    picture->width = width;
    picture->height = height;
    return av_frame_get_buffer(picture, 0) >= 0;
}

static bool scale(const AVFrame *from, const AVFrame *to)
{
    struct SwsContext *scaler = sws_getContext(from->width, from->height, from->format, to->width, to->height,
                                               to->format, SCALER, NULL, NULL, NULL);
    int matrix = to->colorspace != AVCOL_SPC_UNSPECIFIED ? (int)to->colorspace
                 : to->height > SD_HEIGHT                ? SWS_CS_ITU709
                                                         : SWS_CS_ITU601;
    const int *coefficients = sws_getCoefficients(matrix);
    if (scaler)
        sws_setColorspaceDetails(scaler, coefficients, from->color_range == AVCOL_RANGE_JPEG, coefficients,
                                 to->color_range == AVCOL_RANGE_JPEG, 0, 1 << 16, 1 << 16);
    bool done = scaler && sws_scale(scaler, (const uint8_t *const *)from->data, from->linesize, 0, from->height,
                                    to->data, to->linesize) >= 0;
    sws_freeContext(scaler);
    return done;
}

static bool allocate_like(AVFrame *picture, const AVFrame *model, enum AVPixelFormat format)
{
    picture->colorspace = model->colorspace;
    picture->color_primaries = model->color_primaries;
    picture->color_trc = model->color_trc;
    picture->color_range = model->color_range;
    picture->sample_aspect_ratio = model->sample_aspect_ratio;
    return allocate(picture, format, model->width, model->height);
}

static bool lay_on(const AVFrame *image, const AVFrame *model, AVFrame *canvas)
{
    double pixel_aspect = model->sample_aspect_ratio.num > 0 ? av_q2d(model->sample_aspect_ratio) : 1;
    double zoom = fmin(canvas->width * pixel_aspect / image->width, (double)canvas->height / image->height);
    int width = av_clip((int)lround(image->width * zoom / pixel_aspect), 1, canvas->width);
    int height = av_clip((int)lround(image->height * zoom), 1, canvas->height);
    double white = model->color_trc == AVCOL_TRC_SMPTE2084      ? PQ_WHITE
                   : model->color_trc == AVCOL_TRC_ARIB_STD_B67 ? HLG_WHITE
                                                                : 1;
    AVFrame *fitted = av_frame_alloc();
    bool done = fitted && allocate(fitted, AV_PIX_FMT_RGBA, width, height) && scale(image, fitted);
    for (int y = 0; done && y < height; y++) {
        const uint8_t *from = fitted->data[0] + (ptrdiff_t)y * fitted->linesize[0];
        uint8_t *to = canvas->data[0] + (ptrdiff_t)(y + (canvas->height - height) / 2) * canvas->linesize[0] +
                      (canvas->width - width) / 2 * RGBA_BYTES;
        for (int i = 0; i < width * RGBA_BYTES; i++)
            to[i] = (uint8_t)(from[i] * white);
    }
    av_frame_free(&fitted);
    return done;
}

nvt_status nvt_still_draw(const AVFrame *image, const AVFrame *model, AVFrame *picture, nvt_error *err)
{
    AVFrame *canvas = av_frame_alloc();
    bool done = canvas && allocate(canvas, AV_PIX_FMT_RGB0, model->width, model->height);
    if (done)
        memset(canvas->data[0], 0, (size_t)canvas->linesize[0] * canvas->height);
    done = done && (!image || lay_on(image, model, canvas)) && allocate_like(picture, model, model->format) &&
           scale(canvas, picture);
    av_frame_free(&canvas);
    return done ? NVT_OK
                : nvt_fail(err, NVT_ERR_UNSUPPORTED,
                           "when-input-lost cannot make a picture of %dx%d in %s; set it to skip", model->width,
                           model->height, av_get_pix_fmt_name(model->format));
}

static void keep_latest(AVCodecContext *decoder, AVFrame *next, AVFrame *picture)
{
    while (avcodec_receive_frame(decoder, next) >= 0) {
        if (next->decode_error_flags || (next->flags & AV_FRAME_FLAG_CORRUPT))
            continue;
        av_frame_unref(picture);
        av_frame_move_ref(picture, next);
    }
}

bool nvt_still_decode(const AVCodecParameters *codec, const nvt_decoder_state *state, const nvt_packet_queue *group,
                      AVFrame *picture)
{
    const AVCodec *kind = avcodec_find_decoder(codec->codec_id);
    AVCodecContext *decoder = avcodec_alloc_context3(kind);
    AVPacket *first = av_packet_alloc();
    AVFrame *next = av_frame_alloc();
    bool ready = group->count && decoder && first && next && avcodec_parameters_to_context(decoder, codec) >= 0 &&
                 nvt_decoder_state_prime(state, nvt_packet_queue_at(group, 0)->packet, first);
    if (ready) {
        decoder->thread_count = 0;
        decoder->flags |= AV_CODEC_FLAG_UNALIGNED;
        ready = avcodec_open2(decoder, kind, NULL) >= 0;
    }
    for (size_t i = 0; ready && i <= group->count; i++) {
        avcodec_send_packet(decoder, i == 0 ? first : i < group->count ? nvt_packet_queue_at(group, i)->packet : NULL);
        keep_latest(decoder, next, picture);
    }
    av_frame_free(&next);
    av_packet_free(&first);
    avcodec_free_context(&decoder);
    return picture->buf[0];
}

/* One that takes no session of a GPU. */
static const AVCodec *find_encoder(enum AVCodecID codec)
{
    const int unfit = AV_CODEC_CAP_HARDWARE | AV_CODEC_CAP_HYBRID | AV_CODEC_CAP_EXPERIMENTAL;
    void *position = NULL;
    const AVCodec *kind;
    while ((kind = av_codec_iterate(&position)))
        if (kind->id == codec && av_codec_is_encoder(kind) && !(kind->capabilities & unfit))
            break;
    return kind;
}

/* Each encoder knows some of these: as fast as it can, at a good quality, and with no picture held back. */
static const char fast_options[] = "preset=ultrafast,tune=zerolatency,crf=20,x265-params=log-level\\=none:info\\=0";
static const char other_options[] =
    "crf=20,usage=realtime,deadline=realtime,cpu-used=8,lag-in-frames=0,huffman=default";

static AVCodecContext *open_encoder(const AVCodec *kind, const AVFrame *picture, AVRational rate)
{
    AVCodecContext *e = avcodec_alloc_context3(kind);
    if (!e)
        return NULL;
    e->width = picture->width;
    e->height = picture->height;
    e->pix_fmt = picture->format;
    e->sample_aspect_ratio = picture->sample_aspect_ratio;
    e->colorspace = picture->colorspace;
    e->color_primaries = picture->color_primaries;
    e->color_trc = picture->color_trc;
    e->color_range = picture->color_range;
    av_reduce(&e->framerate.num, &e->framerate.den, rate.num, rate.den, UINT16_MAX); /* MPEG-4's limit */
    e->time_base = av_inv_q(e->framerate);
    e->gop_size = 2 * LONGEST_CLIP;
    e->max_b_frames = 0;
    e->bit_rate = 0;
    e->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL; /* any rate in MPEG-2 */
    if (!kind->wrapper_name)
        e->flags |= AV_CODEC_FLAG_QSCALE;
    AVDictionary *options = NULL;
    bool x26x = kind->id == AV_CODEC_ID_H264 || kind->id == AV_CODEC_ID_HEVC;
    av_dict_parse_string(&options, x26x ? fast_options : other_options, "=", ",", 0);
    if (avcodec_open2(e, kind, &options) < 0)
        avcodec_free_context(&e);
    av_dict_free(&options);
    return e;
}

static bool encode(AVCodecContext *encoder, AVFrame *picture, nvt_packet_queue *clip)
{
    /* Two at least, since an IDR may not follow one with the same number. */
    bool intra = avcodec_descriptor_get(encoder->codec_id)->props & AV_CODEC_PROP_INTRA_ONLY;
    int count = intra ? 1 : (int)av_clipd(round(av_q2d(encoder->framerate)), 2, LONGEST_CLIP);
    AVPacket *packet = av_packet_alloc();
    bool done = packet;
    picture->quality = QUANTISER * FF_QP2LAMBDA;
    for (picture->pts = 0; done && picture->pts <= count; picture->pts++) {
        done = avcodec_send_frame(encoder, picture->pts < count ? picture : NULL) >= 0;
        while (done && avcodec_receive_packet(encoder, packet) >= 0) {
            av_packet_free_side_data(packet);
            done = nvt_packet_queue_add(clip, packet);
        }
    }
    av_packet_free(&packet);
    return done && clip->count;
}

nvt_status nvt_still_encode(const AVFrame *picture, enum AVCodecID codec, AVRational rate, nvt_packet_queue *clip,
                            nvt_error *err)
{
    const AVCodec *kind = find_encoder(codec);
    const enum AVPixelFormat formats[] = {picture->format, AV_PIX_FMT_YUV420P};
    AVFrame *plain = av_frame_alloc(); /* with no captions, and no type of picture */
    AVCodecContext *encoder = NULL;
    for (size_t i = 0; kind && plain && !encoder && i < NVT_COUNT(formats); i++) {
        av_frame_unref(plain);
        if (allocate_like(plain, picture, formats[i]) && scale(picture, plain))
            encoder = open_encoder(kind, plain, rate);
    }
    bool done = encoder && encode(encoder, plain, clip);
    avcodec_free_context(&encoder);
    av_frame_free(&plain);
    return done ? NVT_OK
                : nvt_fail(err, NVT_ERR_UNSUPPORTED,
                           "when-input-lost must make pictures like the input's (%s, %dx%d), which this FFmpeg cannot "
                           "encode; set it to skip",
                           avcodec_get_name(codec), picture->width, picture->height);
}

bool nvt_still_packet(const AVPacket *encoded, const nvt_decoder_state *state, AVPacket *packet)
{
    bool has_units = state->codec == AV_CODEC_ID_H264 || state->codec == AV_CODEC_ID_HEVC;
    int length_size = has_units && state->extradata
                          ? nvt_length_size(state->codec, state->extradata->data, (size_t)state->extradata->size)
                          : 0;
    if (!length_size)
        return av_packet_ref(packet, encoded) >= 0;
    nvt_nal_reader units = {state->codec == AV_CODEC_ID_H264 ? NVT_H264 : NVT_HEVC, encoded->data,
                            encoded->data + encoded->size, 0};
    packet->flags = encoded->flags;
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);) {
        int start = packet->size;
        if (av_grow_packet(packet, length_size + (int)unit.size) < 0)
            return false;
        for (int i = 0; i < length_size; i++)
            packet->data[start + i] = (uint8_t)(unit.size >> 8 * (length_size - 1 - i));
        memcpy(packet->data + start + length_size, unit.data, unit.size);
    }
    return true;
}
