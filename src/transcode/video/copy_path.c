#include "transcode/video/copy_path.h"

#include "bitstream/parameter_sets.h"
#include "core/error.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/random_access.h"
#include "transcode/video/restamp.h"

#include <libavutil/avstring.h>

enum { MAX_HIDDEN = 64, MAX_GROUP_BYTES = 1 << 30, MATRIX_SIZE = 9 * sizeof(int32_t) };

#define REMEDY "give the rung copy a size instead"

typedef struct copy_path {
    nvt_video_path base;
    nvt_video_path *encoded; /* or NULL */
    nvt_pipeline_params params;
    const nvt_input *input;
    const AVFrame *picture; /* the first */
    nvt_codec codec;
    nvt_decoder_state state;
    nvt_parameter_sets first_sets;
    AVPacket *packet;
    nvt_packet_queue hidden; /* not to be shown, but a later packet may be shown before them, and need them */
    nvt_restamper restamper;
    int64_t following;   /* the PTS for a packet that has none, in the input's time base */
    int64_t first;       /* no earlier picture is taken */
    int64_t group_bytes; /* since the last key frame */
    bool started, complete;
} copy_path;

static nvt_codec codec_of(enum AVCodecID id)
{
    return id == AV_CODEC_ID_HEVC ? NVT_HEVC : id == AV_CODEC_ID_AV1 ? NVT_AV1 : NVT_H264;
}

/* Looks ahead to the first key frame, and notes the packets up to it in @p state. */
static nvt_status find_key_frame(nvt_input *input, nvt_decoder_state *state, size_t *index, const AVPacket **key,
                                 nvt_error *err)
{
    nvt_status status;
    while ((status = nvt_input_peek(input, index, key, err)) == NVT_OK) {
        nvt_decoder_state_note(state, *key);
        if ((*key)->flags & AV_PKT_FLAG_KEY)
            return NVT_OK;
    }
    return status == NVT_END
               ? nvt_fail(err, NVT_ERR_INPUT, "%s has no key frame for a copy to begin with; " REMEDY, input->info.name)
               : status;
}

static nvt_status refuse_edit_list(const nvt_input *input, nvt_error *err)
{
    return nvt_fail(err, NVT_ERR_INPUT,
                    "%s has an edit list that cuts between key frames, which a copy cannot; " REMEDY, input->info.name);
}

static nvt_status check_start(nvt_input *input, nvt_decoder_state *state, nvt_error *err)
{
    const AVCodecParameters *codec = input->video->codecpar;
    size_t index = 0;
    const AVPacket *packet;
    nvt_status status = find_key_frame(input, state, &index, &packet, err);
    if (status != NVT_OK)
        return status;
    if (packet->flags & AV_PKT_FLAG_DISCARD)
        return refuse_edit_list(input, err);
    if (!nvt_can_start_at(state, packet))
        return nvt_fail(err, NVT_ERR_INPUT,
                        "%s has intra refresh in place of key frames, so its copy cannot be joined; " REMEDY,
                        input->info.name);
    if (packet->pts == AV_NOPTS_VALUE && (codec->video_delay > 0 || *input->settings->work_dir))
        return nvt_fail(err, NVT_ERR_INPUT,
                        "%s does not state when its pictures are shown, which a copy needs; " REMEDY, input->info.name);
    return NVT_OK;
}

nvt_status nvt_copy_check(nvt_input *input, nvt_error *err)
{
    const char *codec = avcodec_get_name(input->video->codecpar->codec_id);
    if (!av_match_name(codec, "h264,hevc,av1"))
        return nvt_fail(err, NVT_ERR_INPUT, "%s has %s video, and only H.264, HEVC and AV1 are copied; " REMEDY,
                        input->info.name, codec);
    nvt_decoder_state state = {0};
    nvt_decoder_state_copy(&state, &input->skipped);
    nvt_status status = check_start(input, &state, err);
    nvt_decoder_state_free(&state);
    return status;
}

/* Those in force once @p key has been noted. AV1 has them in each key frame. */
static nvt_status find_sets(const copy_path *c, const nvt_decoder_state *state, const AVPacket *key,
                            nvt_parameter_sets *sets, nvt_error *err)
{
    if (state->out_of_memory)
        return nvt_no_memory(err);
    if (c->codec == NVT_AV1 ? nvt_parameter_sets_find(NVT_AV1, key->data, (size_t)key->size, sets)
                            : nvt_decoder_state_sets(state, sets))
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_INPUT, "%s lacks its parameter sets, or has over %d bytes of them; " REMEDY,
                    c->input->info.name, NVT_MAX_HEADERS);
}

static bool is_set(nvt_nal_kind kind)
{
    return kind == NVT_NAL_VPS || kind == NVT_NAL_SPS || kind == NVT_NAL_PPS;
}

static bool has_sets(nvt_nal_reader units)
{
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);)
        if (is_set(unit.kind))
            return true;
    return false;
}

/* @p sets, which may be NULL, take the place of the packet's own. */
static void put_units(nvt_writer *writer, nvt_nal_reader units, const nvt_parameter_sets *sets)
{
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);) {
        if (sets && unit.kind != NVT_NAL_DELIMITER) {
            nvt_put_parameter_sets(writer, sets);
            sets = NULL;
        }
        if (!is_set(unit.kind))
            nvt_put_nal(writer, unit.data, unit.size);
    }
}

/* Outputs take parameter sets only as a whole, so a packet that renews one gets them all. */
static nvt_status repack(copy_path *c, const AVPacket *from, AVPacket *to, nvt_error *err)
{
    if (c->codec == NVT_AV1) {
        int code = av_packet_ref(to, from);
        av_packet_free_side_data(to);
        return code < 0 ? nvt_no_memory(err) : NVT_OK;
    }
    nvt_nal_reader units = nvt_decoder_state_units(&c->state, from);
    bool renews = (from->flags & AV_PKT_FLAG_KEY) || has_sets(units) ||
                  av_packet_get_side_data(from, AV_PKT_DATA_NEW_EXTRADATA, NULL);
    nvt_parameter_sets sets;
    nvt_status status = renews ? find_sets(c, &c->state, from, &sets, err) : NVT_OK;
    if (status != NVT_OK)
        return status;
    nvt_writer writer = {.codec = c->codec};
    put_units(&writer, units, renews ? &sets : NULL);
    if (writer.size > INT_MAX / 2 || av_new_packet(to, (int)writer.size) < 0)
        return nvt_no_memory(err);
    writer = (nvt_writer){.data = to->data, .codec = c->codec};
    put_units(&writer, units, renews ? &sets : NULL);
    return NVT_OK;
}

static int64_t on_clock(const copy_path *c, int64_t time)
{
    const nvt_video_params *video = c->params.video_params;
    return nvt_video_time(time, c->params.stream->time_base, video->time_base, video->origin, &video->grid);
}

/* As the decoder would time its picture. The encoders' key frames are then found by the same time. */
static void supply_time(copy_path *c, AVPacket *packet)
{
    if (packet->pts == AV_NOPTS_VALUE)
        packet->pts = packet->dts != AV_NOPTS_VALUE ? packet->dts : c->following;
    AVRational period = av_inv_q(c->params.video_params->stored_rate);
    if (packet->duration <= 0)
        packet->duration = FFMAX(1, av_rescale_q(1, period, c->params.stream->time_base));
    int64_t end = packet->pts + packet->duration;
    c->following = packet->flags & AV_PKT_FLAG_KEY ? end : FFMAX(c->following, end);
}

/* Matroska's first packets have no DTS, and a program's may have none. Past the delay, the DTS values are the PTS
 * values in order. */
static int64_t make_up_dts(const nvt_restamper *before, const AVPacket *packet, int delay)
{
    if (before->count < delay)
        return before->count ? before->last_dts + packet->duration : packet->pts - delay * packet->duration;
    int64_t dts = packet->pts;
    for (int64_t i = 0; delay && i < FFMIN(before->count, (int64_t)FF_ARRAY_ELEMS(before->recent)); i++)
        if (before->recent[i] > before->last_dts)
            dts = FFMIN(dts, before->recent[i]);
    return dts;
}

static void set_times(copy_path *c, const AVPacket *from, AVPacket *to)
{
    const nvt_video_params *video = c->params.video_params;
    int delay = c->params.stream->codecpar->video_delay;
    to->pts = on_clock(c, from->pts);
    to->duration = FFMAX(1, on_clock(c, from->pts + from->duration) - to->pts);
    int64_t dts = from->dts != AV_NOPTS_VALUE ? on_clock(c, from->dts) : make_up_dts(&c->restamper, to, delay);
    to->dts = FFMIN(dts, to->pts);
    nvt_restamp(&c->restamper, to, video->time_base);
}

static nvt_status hand_on(copy_path *c, AVPacket *packet, nvt_error *err)
{
    const nvt_encoder_group_params *out = &c->params.encoders;
    c->group_bytes = (packet->flags & AV_PKT_FLAG_KEY ? 0 : c->group_bytes) + packet->size;
    packet->stream_index = out->count;
    nvt_status status = NVT_OK;
    if (c->group_bytes > MAX_GROUP_BYTES && c->params.segmented) /* a segment is made in memory */
        status = nvt_fail(err, NVT_ERR_INPUT, "%s goes on for 1 GiB with no key frame to start a segment; " REMEDY,
                          c->input->info.name);
    if (status == NVT_OK)
        status = out->take(out->user, packet, err);
    av_packet_unref(packet);
    return status;
}

/* Before a packet that is shown. */
static nvt_status release_hidden(copy_path *c, const AVPacket *shown, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (size_t i = 0; i < c->hidden.count && status == NVT_OK && !(shown->flags & AV_PKT_FLAG_KEY); i++) {
        AVPacket *packet = nvt_packet_queue_at(&c->hidden, i)->packet;
        status = packet->pts < shown->pts ? refuse_edit_list(c->input, err) : hand_on(c, packet, err);
    }
    nvt_packet_queue_drop(&c->hidden, c->hidden.count);
    return status;
}

/* Pictures before the first key frame, and those that lead it, cannot be decoded. */
static bool is_taken(copy_path *c, const AVPacket *packet)
{
    int64_t time = on_clock(c, packet->pts);
    if (!c->started && (packet->flags & AV_PKT_FLAG_KEY) && time >= c->first) {
        c->started = true;
        c->first = time;
    }
    return c->started && time >= c->first && packet->size > 0;
}

static nvt_status copy(copy_path *c, AVPacket *from, nvt_error *err)
{
    supply_time(c, from);
    nvt_decoder_state_note(&c->state, from);
    if (c->complete || !is_taken(c, from))
        return NVT_OK;
    AVPacket *to = c->packet;
    av_packet_unref(to);
    nvt_status status = repack(c, from, to, err);
    if (status != NVT_OK || !to->size)
        return status;
    to->flags = from->flags & AV_PKT_FLAG_KEY;
    set_times(c, from, to);
    c->complete = to->dts >= c->params.range.to;
    if ((from->flags & AV_PKT_FLAG_DISCARD) || to->pts >= c->params.range.to)
        return c->hidden.count >= MAX_HIDDEN || nvt_packet_queue_add(&c->hidden, to) ? NVT_OK : nvt_no_memory(err);
    status = release_hidden(c, to, err);
    return status == NVT_OK ? hand_on(c, to, err) : status;
}

static nvt_status feed(nvt_video_path *path, AVPacket *packet, nvt_error *err)
{
    copy_path *c = (copy_path *)path;
    nvt_status status = packet ? copy(c, packet, err) : NVT_OK;
    if (status == NVT_OK)
        status = c->encoded ? c->encoded->ops->feed(c->encoded, packet, err) : NVT_END;
    return status == NVT_END && packet && !c->complete ? NVT_OK : status;
}

static nvt_status describe_copy(const copy_path *c, AVStream *stream, nvt_error *err)
{
    const nvt_video_params *video = c->params.video_params;
    const AVCodecParameters *from = c->params.stream->codecpar;
    AVCodecParameters *p = stream->codecpar;
    p->extradata = av_mallocz(c->first_sets.size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!p->extradata)
        return nvt_no_memory(err);
    memcpy(p->extradata, c->first_sets.data, c->first_sets.size);
    p->extradata_size = (int)c->first_sets.size;
    p->codec_type = AVMEDIA_TYPE_VIDEO;
    p->codec_id = from->codec_id;
    p->width = c->picture->width;
    p->height = c->picture->height;
    p->format = c->picture->format;
    p->bit_rate = from->bit_rate;
    p->video_delay = from->video_delay;
    p->field_order = from->field_order;
    p->color_space = video->stored_color.matrix;
    p->color_primaries = video->stored_color.primaries;
    p->color_trc = video->stored_color.transfer;
    p->color_range = video->stored_color.range;
    p->chroma_location = from->chroma_location;
    stream->sample_aspect_ratio = p->sample_aspect_ratio =
        video->transpose ? av_inv_q(video->pixel_aspect) : video->pixel_aspect;
    stream->avg_frame_rate = video->frame_rate;
    stream->time_base = video->time_base;
    const AVPacketSideData *matrix = nvt_av_side_data(c->params.stream, AV_PKT_DATA_DISPLAYMATRIX, MATRIX_SIZE);
    if (matrix && !nvt_av_add_side_data(stream, matrix->type, matrix->data, MATRIX_SIZE))
        return nvt_no_memory(err);
    return video->tone_map ? nvt_hdr10_to_stream(&video->hdr, stream, err) : NVT_OK; /* else every rung gets it */
}

static nvt_status describe(const nvt_video_path *path, int rung, AVStream *stream, nvt_error *err)
{
    const copy_path *c = (const copy_path *)path;
    return rung < c->params.encoders.count ? c->encoded->ops->describe(c->encoded, rung, stream, err)
                                           : describe_copy(c, stream, err);
}

static void fill_report(const nvt_video_path *path, nvt_report *report)
{
    const nvt_video_path *encoded = ((const copy_path *)path)->encoded;
    if (encoded)
        encoded->ops->report(encoded, report);
    else
        report->backend = "copy";
}

static bool tell_losses(const nvt_video_path *path, nvt_message_list *losses)
{
    const nvt_video_path *encoded = ((const copy_path *)path)->encoded;
    return encoded && encoded->ops->tell_losses(encoded, losses);
}

static void close_path(nvt_video_path *path)
{
    copy_path *c = (copy_path *)path;
    nvt_video_path_close(&c->encoded);
    nvt_decoder_state_free(&c->state);
    nvt_packet_queue_free(&c->hidden);
    av_packet_free(&c->packet);
    free(c);
}

nvt_status nvt_copy_open(const nvt_pipeline_params *params, nvt_input *input, const nvt_probe *probe,
                         nvt_video_path **path, nvt_error *err)
{
    static const nvt_video_path_ops ops = {describe, feed, NULL, fill_report, tell_losses, close_path};
    copy_path *c = malloc(sizeof *c);
    if (!c)
        return nvt_no_memory(err);
    *c = (copy_path){.base = {&ops, .cancel_truncates = *path && (*path)->cancel_truncates},
                     .encoded = *path,
                     .params = *params,
                     .input = input,
                     .picture = probe->picture,
                     .codec = codec_of(params->stream->codecpar->codec_id),
                     .packet = av_packet_alloc(),
                     .first =
                         nvt_ticks(probe->first - probe->origin - NVT_SECOND / 500, params->video_params->time_base)};
    *path = &c->base;
    nvt_decoder_state ahead = {0};
    nvt_decoder_state_copy(&c->state, params->decoder_state);
    nvt_decoder_state_copy(&ahead, params->decoder_state);
    const AVPacket *key;
    nvt_status status = c->packet ? find_key_frame(input, &ahead, &(size_t){0}, &key, err) : nvt_no_memory(err);
    if (status == NVT_OK)
        status = find_sets(c, &ahead, key, &c->first_sets, err);
    nvt_decoder_state_free(&ahead);
    return status;
}
