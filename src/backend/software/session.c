/* The software back end: encoding happens in submit, and collect only hands over what came out. */
#include "backend/software/codec.h"
#include "backend/software/picture.h"
#include "bitstream/nal.h"
#include "convert/converter.h"
#include "core/av_packet.h"
#include "core/error.h"
#include "core/resolve.h"
#include "gpu/frame_pool.h"

#include <libavutil/intreadwrite.h>

#include <stdlib.h>

enum { SLACK = 8, SURFACES = NVT_MAX_STAGED + 2 };

typedef struct software_session {
    nvt_session base;
    nvt_settings settings;
    nvt_format format;
    AVCodecContext *codec; /* NULL from a drain, which ends it for good, to the next picture */
    bool fed;              /* the codec has had a picture, so a new one would cost a key frame */
    bool drops_version;    /* from the next packet, since the decoder's buffer may have no room for it */
    AVFrame *frame;
    nvt_converter *converter;
    nvt_frame_pool *pool;
    nvt_frame *staged[NVT_MAX_STAGED]; /* by id; NULL where the caller's frame serves as it is */
    /* Each slot passes from the feeder to the collector by being reported ready, and back by being collected. */
    AVPacket *packets[NVT_MAX_DEPTH];
    uint64_t produced, collected;
    nvt_codec codec_id; /* for the collector, which must not read settings */
} session;

static nvt_format pick_format(const nvt_settings *settings)
{
    bool deep = settings->bit_depth == NVT_DEPTH_10;
    if (settings->chroma == NVT_CHROMA_444)
        return deep ? NVT_FORMAT_YUV444_10 : NVT_FORMAT_YUV444;
    if (settings->codec == NVT_H264 && !deep && settings->input_format == NVT_FORMAT_NV12)
        return NVT_FORMAT_NV12;
    return deep ? NVT_FORMAT_YUV420_10 : NVT_FORMAT_YUV420;
}

static void close_session(nvt_session *base)
{
    session *self = (session *)base;
    nvt_converter_destroy(&self->converter);
    for (int i = 0; i < NVT_MAX_STAGED; i++)
        nvt_frame_unref(&self->staged[i]);
    avcodec_free_context(&self->codec);
    for (int i = 0; i < NVT_MAX_DEPTH; i++)
        av_packet_free(&self->packets[i]);
    av_frame_free(&self->frame);
    nvt_frame_pool_destroy(&self->pool);
    free(self);
}

/* Opens the encoder and its pool, in place of any before; a failure changes nothing. */
static nvt_status restart(session *self, const nvt_settings *settings, nvt_error *err)
{
    nvt_frame_pool_params params = {.memory = NVT_MEMORY_HOST,
                                    .format = self->format,
                                    .width = settings->size.width,
                                    .height = settings->size.height,
                                    .limit = SURFACES};
    nvt_frame_pool *pool = NULL;
    AVCodecContext *codec = NULL;
    nvt_status status = nvt_frame_pool_create(&params, &pool, err);
    if (status == NVT_OK)
        status = nvt_software_codec_open(settings, self->format, 0, &codec, err);
    if (status != NVT_OK) {
        nvt_frame_pool_destroy(&pool);
        return status;
    }
    avcodec_free_context(&self->codec);
    nvt_frame_pool_destroy(&self->pool);
    self->codec = codec;
    self->fed = false;
    self->pool = pool;
    return NVT_OK;
}

static nvt_status open_session(const nvt_card *card, nvt_context *context, nvt_settings *settings, nvt_session **out,
                               nvt_error *err)
{
    (void)card, (void)context;
    session *self = calloc(1, sizeof *self);
    if (!self)
        return nvt_no_memory(err);
    int delay = FFMIN(nvt_software_codec_for(settings->codec)->delay(settings), NVT_MAX_DEPTH - SLACK);
    int reorder = settings->b_ref == NVT_BREF_OFF ? 1 : 2;
    self->base = (nvt_session){.backend = &nvt_backend_software,
                               .depth = delay + SLACK,
                               .delay = delay,
                               .reorder = FFMIN(settings->bframes, reorder),
                               .ignores_refresh = true};
    self->settings = *settings;
    self->codec_id = settings->codec;
    self->format = pick_format(settings);
    nvt_status status =
        (self->frame = av_frame_alloc()) ? nvt_converter_create(NULL, &self->converter, err) : nvt_no_memory(err);
    if (status == NVT_OK)
        status = restart(self, settings, err);
    if (status != NVT_OK) {
        close_session(&self->base);
        return status;
    }
    *out = &self->base;
    return NVT_OK;
}

static nvt_status copy_headers(const uint8_t *from, size_t length, uint8_t *data, size_t *size, nvt_error *err)
{
    if (length == 0 || length > NVT_MAX_HEADERS)
        return nvt_fail(err, NVT_ERR_CODEC, "the software encoder gave %zu bytes of parameter sets; report this",
                        length);
    memcpy(data, from, length);
    *size = length;
    return NVT_OK;
}

/* libaom tells its sequence header only with its first packet, so a twin encodes a blank picture. */
static nvt_status sequence_header(session *self, uint8_t *data, size_t *size, nvt_error *err)
{
    AVCodecContext *twin = NULL;
    AVPacket *packet = av_packet_alloc();
    nvt_frame *blank = NULL;
    nvt_status status = packet ? nvt_frame_pool_get(self->pool, &blank, err) : nvt_no_memory(err);
    if (status == NVT_OK)
        status = nvt_software_codec_open(&self->settings, self->format, 0, &twin, err);
    if (status == NVT_OK) {
        for (int plane = 0; plane < 3; plane++)
            memset(blank->image.planes[plane], 0,
                   (size_t)blank->image.strides[plane] * (size_t)nvt_plane_rows(&blank->image, plane));
        nvt_nal_unit unit = {0};
        if (nvt_software_picture(&self->settings, &(nvt_picture){0}, blank, self->frame) &&
            avcodec_send_frame(twin, self->frame) >= 0 && avcodec_send_frame(twin, NULL) >= 0 &&
            avcodec_receive_packet(twin, packet) >= 0) {
            nvt_nal_reader units = {NVT_AV1, packet->data, packet->data + packet->size, 0};
            while (unit.kind != NVT_NAL_SPS && nvt_nal_next(&units, &unit))
                continue;
        }
        status = copy_headers(unit.data, unit.kind == NVT_NAL_SPS ? unit.size : 0, data, size, err);
    }
    av_frame_unref(self->frame);
    av_packet_free(&packet);
    avcodec_free_context(&twin);
    nvt_frame_unref(&blank);
    return status;
}

/* An encoder learns how full the buffer is only as it opens. Only x264, which may follow the CUDA encoder, is told. */
static double initial_occupancy(const session *self, const nvt_picture *picture)
{
    /* Where x264's buffer is the larger, the model would take it for empty and starve the key frame. */
    bool known = picture->id == 0 || nvt_software_codec_has_modelled_buffer(&self->settings);
    return self->codec_id == NVT_H264 && known ? picture->buffer_held : 0;
}

static nvt_status revive(session *self, double buffer_held, nvt_error *err)
{
    if (buffer_held > 0) {
        avcodec_free_context(&self->codec);
        self->drops_version = true;
    }
    return self->codec ? NVT_OK
                       : nvt_software_codec_open(&self->settings, self->format, buffer_held, &self->codec, err);
}

static nvt_status headers(nvt_session *base, uint8_t data[NVT_MAX_HEADERS], size_t *size, nvt_error *err)
{
    session *self = (session *)base;
    if (self->codec_id == NVT_AV1)
        return sequence_header(self, data, size, err);
    nvt_status status = revive(self, 0, err);
    return status == NVT_OK ? copy_headers(self->codec->extradata, (size_t)self->codec->extradata_size, data, size, err)
                            : status;
}

static bool differ(int a, int b, int unspecified)
{
    return a != b && a != unspecified && b != unspecified;
}

static bool serves_as_it_is(const session *self, const nvt_frame *frame)
{
    nvt_color ours = nvt_settings_color(&self->settings);
    return frame->memory != NVT_MEMORY_CUDA && frame->image.format == self->format &&
           frame->image.width == self->settings.size.width && frame->image.height == self->settings.size.height &&
           !differ(frame->color.matrix, ours.matrix, NVT_COLOR_UNSPECIFIED) &&
           !differ(frame->color.transfer, ours.transfer, NVT_COLOR_UNSPECIFIED) &&
           !differ(frame->color.range, ours.range, NVT_RANGE_UNSPECIFIED);
}

static nvt_status stage(nvt_session *base, const nvt_picture *picture, nvt_error *err)
{
    session *self = (session *)base;
    if (serves_as_it_is(self, picture->frame))
        return NVT_OK;
    nvt_frame **surface = &self->staged[picture->id % NVT_MAX_STAGED];
    nvt_status status = nvt_frame_pool_get(self->pool, surface, err);
    if (status == NVT_AGAIN)
        return nvt_fail(err, NVT_ERR_CODEC, "the software encoder keeps the pictures it is lent; report this");
    if (status != NVT_OK)
        return status;
    (*surface)->color = nvt_settings_color(&self->settings);
    nvt_conversion conversion = {.source = picture->frame, .fence = picture->fence, .target = *surface};
    return nvt_converter_start(self->converter, &conversion, err);
}

/* x264's first packet begins with its version and settings, some 700 bytes that its rate control does not count. */
static void drop_version(AVPacket *packet)
{
    nvt_nal_reader units = {NVT_H264, packet->data, packet->data + packet->size, 0};
    nvt_nal_unit unit;
    if (nvt_nal_next(&units, &unit) && unit.kind == NVT_NAL_OTHER) {
        int size = (int)(unit.data + unit.size - packet->data);
        packet->data += size;
        packet->size -= size;
    }
}

/* Sends a frame, or the end, and takes all that comes out. */
static nvt_status encode(session *self, const AVFrame *frame, int *ready, nvt_error *err)
{
    errno = 0; /* for nvt_software_codec_error() */
    int result = avcodec_send_frame(self->codec, frame);
    while (result >= 0) {
        AVPacket **packet = &self->packets[self->produced % NVT_MAX_DEPTH];
        if (!*packet && !(*packet = av_packet_alloc()))
            return nvt_no_memory(err);
        if ((result = avcodec_receive_packet(self->codec, *packet)) >= 0) {
            if (self->drops_version)
                drop_version(*packet);
            self->drops_version = false;
            self->produced++;
            ++*ready;
        }
    }
    return result == AVERROR(EAGAIN) || result == AVERROR_EOF ? NVT_OK
                                                              : nvt_software_codec_error(self->codec_id, result, err);
}

static nvt_status submit(nvt_session *base, const nvt_picture *picture, int *ready, nvt_error *err)
{
    session *self = (session *)base;
    nvt_frame **surface = &self->staged[picture->id % NVT_MAX_STAGED];
    *ready = 0;
    nvt_status status = *surface ? nvt_converter_finish(self->converter, err) : NVT_OK;
    if (status == NVT_OK)
        status = revive(self, initial_occupancy(self, picture), err);
    if (status != NVT_OK)
        return status;
    self->fed = true;
    bool wrapped = nvt_software_picture(&self->settings, picture, *surface ? *surface : picture->frame, self->frame);
    status = wrapped ? encode(self, self->frame, ready, err) : nvt_no_memory(err);
    av_frame_unref(self->frame);
    nvt_frame_unref(surface);
    return status;
}

static nvt_status drain(nvt_session *base, int64_t end, int *ready, nvt_error *err)
{
    (void)end;
    session *self = (session *)base;
    *ready = 0;
    nvt_status status = self->codec ? encode(self, NULL, ready, err) : NVT_OK;
    avcodec_free_context(&self->codec);
    self->fed = false;
    return status;
}

/* libavcodec also calls the start of a wave of intra refresh a key frame. */
static bool is_idr(nvt_codec codec, const AVPacket *packet)
{
    if (!(packet->flags & AV_PKT_FLAG_KEY) || codec == NVT_AV1)
        return packet->flags & AV_PKT_FLAG_KEY;
    nvt_nal_reader units = {codec, packet->data, packet->data + packet->size, 0};
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);)
        if (unit.kind >= NVT_NAL_PICTURE)
            return unit.kind == NVT_NAL_IDR;
    return false;
}

static nvt_status collect(nvt_session *base, nvt_coded_picture_fn *take, void *user, nvt_error *err)
{
    (void)err;
    session *self = (session *)base;
    AVPacket *packet = self->packets[self->collected++ % NVT_MAX_DEPTH];
    nvt_coded_picture output = {.id = (uint64_t)packet->pts,
                                .data = packet->data,
                                .size = (size_t)packet->size,
                                .key = is_idr(self->codec_id, packet),
                                .qp = -1};
    output.type = output.key ? 'I' : 'P';
    size_t size;
    const uint8_t *stats = av_packet_get_side_data(packet, AV_PKT_DATA_QUALITY_STATS, &size);
    if (stats && size > 4 && self->codec_id != NVT_AV1) {
        output.qp = FFMAX((int)AV_RL32(stats) / FF_QP2LAMBDA, 0);
        output.type = av_get_picture_type_char(stats[4]);
    }
    take(user, &output);
    av_packet_unref(packet);
    return NVT_OK;
}

static bool same_rate(const nvt_settings *a, const nvt_settings *b)
{
    bool by_time = a->rate_control != NVT_RC_QP && (a->rate_control != NVT_RC_QUALITY || a->max_bitrate > 0);
    return a->bitrate == b->bitrate && a->max_bitrate == b->max_bitrate && a->buffer_size == b->buffer_size &&
           a->quality == b->quality && memcmp(&a->qp, &b->qp, sizeof a->qp) == 0 &&
           (!by_time || memcmp(&a->frame_rate, &b->frame_rate, sizeof a->frame_rate) == 0);
}

static nvt_status update(nvt_session *base, const nvt_settings *settings, nvt_error *err)
{
    session *self = (session *)base;
    const nvt_software_codec *adapter = nvt_software_codec_for(self->codec_id);
    if (!self->fed || nvt_settings_reshaped(&self->settings, settings)) {
        nvt_error cause;
        if (restart(self, settings, &cause) != NVT_OK)
            return nvt_fail(err, NVT_ERR_UNSUPPORTED, "%s", cause.message);
    } else if (!same_rate(settings, &self->settings) &&
               !(adapter->change_rate && adapter->change_rate(settings, self->codec))) {
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "%s cannot make this change of rate while it runs; drain first, which costs "
                        "a key frame, or use NVENC, or H.264 with rate-control=cbr",
                        adapter->name);
    }
    self->settings = *settings;
    return NVT_OK;
}

static const nvt_option_id options[] = {NVT_OPT_quality,
                                        NVT_OPT_chroma_location,
                                        NVT_OPT_bitrate,
                                        NVT_OPT_max_bitrate,
                                        NVT_OPT_gop,
                                        NVT_OPT_bframes,
                                        NVT_OPT_lookahead,
                                        NVT_OPT_effort,
                                        NVT_OPT_tune,
                                        NVT_OPT_rate_control,
                                        NVT_OPT_buffer_size,
                                        NVT_OPT_filler,
                                        NVT_OPT_qp,
                                        NVT_OPT_min_qp,
                                        NVT_OPT_max_qp,
                                        NVT_OPT_cb_qp_offset,
                                        NVT_OPT_cr_qp_offset,
                                        NVT_OPT_qp_map,
                                        NVT_OPT_spatial_aq,
                                        NVT_OPT_temporal_aq,
                                        NVT_OPT_aq_strength,
                                        NVT_OPT_b_ref,
                                        NVT_OPT_b_adapt,
                                        NVT_OPT_scenecut,
                                        NVT_OPT_zero_latency,
                                        NVT_OPT_refs,
                                        NVT_OPT_weighted_prediction,
                                        NVT_OPT_profile,
                                        NVT_OPT_level,
                                        NVT_OPT_tier,
                                        NVT_OPT_cabac,
                                        NVT_OPT_slices,
                                        NVT_OPT_intra_refresh,
                                        NVT_OPT_refresh_length,
                                        NVT_OPT_single_slice,
                                        NVT_OPT_aud,
                                        NVT_OPTION_COUNT};

const nvt_backend nvt_backend_software = {
    .name = "software",
    .model = {.resource = NVT_RESOURCE_NONE},
    .options = options,
    .fit = nvt_software_fit,
    .open = open_session,
    .headers = headers,
    .stage = stage,
    .submit = submit,
    .drain = drain,
    .collect = collect,
    .update = update,
    .close = close_session,
};
