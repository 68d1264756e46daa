#include "transcode/input/caller_input.h"

#include "core/error.h"
#include "core/resolve.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/caller_frame.h"
#include "transcode/input/timestamps.h"

#include <inttypes.h>

enum {
    USUAL_RATE = 30,
    FASTEST_RATE = 240, /* a finer time base is a clock, and says nothing of the frame rate */
    PCM_SLICE = 4096,   /* samples to a packet, so that a whole recording sent at once still interleaves */
    MAX_HEADERS = 1 << 20,
    MAX_PACKET = 1 << 30,
};

static int set_headers(AVCodecParameters *codec, const uint8_t *headers, size_t size)
{
    uint8_t *copy = av_mallocz(size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!copy)
        return AVERROR(ENOMEM);
    av_free(codec->extradata);
    codec->extradata = memcpy(copy, headers, size);
    codec->extradata_size = (int)size;
    return 0;
}

static nvt_status find_codec(int track, const nvt_track_info *info, AVCodecParameters *codec, nvt_error *err)
{
    const AVCodecDescriptor *known = avcodec_descriptor_get_by_name(info->codec ? info->codec : "wrapped_avframe");
    codec->codec_type = track == 0 ? AVMEDIA_TYPE_VIDEO : AVMEDIA_TYPE_AUDIO;
    if (!known || known->type != codec->codec_type || (info->codec && known->id == AV_CODEC_ID_WRAPPED_AVFRAME))
        return nvt_fail(err, NVT_ERR_INVALID, "track %d cannot be '%.40s'; %s", track,
                        info->codec ? info->codec : "frames",
                        track == 0 ? "it is the video, so give NULL for frames or a codec such as h264"
                                   : "it is audio, so give a codec such as aac, pcm_s16le or pcm_f32le");
    codec->codec_id = known->id;
    return NVT_OK;
}

static void describe_video(nvt_sender *sender, const nvt_settings *s, AVStream *stream)
{
    AVRational ticks = av_inv_q(sender->time_base);
    bool tells_rate = sender->time_base.num && av_q2d(ticks) <= FASTEST_RATE;
    if (NVT_ASKED(s, frame_rate))
        stream->avg_frame_rate = (AVRational){s->frame_rate.num, s->frame_rate.den};
    else if (tells_rate || !sender->time_base.num)
        stream->avg_frame_rate = tells_rate ? ticks : (AVRational){USUAL_RATE, 1};
    sender->frame_rate = stream->avg_frame_rate.num ? stream->avg_frame_rate : (AVRational){USUAL_RATE, 1};
    if (!sender->time_base.num)
        sender->time_base = av_inv_q(sender->frame_rate);
    AVCodecParameters *video = stream->codecpar;
    video->color_space = s->color_matrix;
    video->color_primaries = s->color_primaries;
    video->color_trc = s->color_transfer;
    video->color_range = s->color_range;
}

static nvt_status describe_audio(nvt_sender *sender, const nvt_track_info *info, AVCodecParameters *audio,
                                 nvt_error *err)
{
    if (info->sample_rate < 1000 || info->sample_rate > 768000 || info->channels < 1 || info->channels > 8)
        return nvt_fail(err, NVT_ERR_INVALID, "track %d has %d channels at %d Hz; give 1 to 8, at 1000 to 768000 Hz",
                        sender->track, info->channels, info->sample_rate);
    audio->sample_rate = sender->sample_rate = info->sample_rate;
    nvt_av_set_channels(audio, nvt_av_default_mask(info->channels));
    if (!sender->time_base.num)
        sender->time_base = (AVRational){1, info->sample_rate};
    const char *name = avcodec_get_name(audio->codec_id);
    if (strncmp(name, "pcm_", 4) == 0 && !strstr(name, "planar")) {
        audio->bits_per_coded_sample = av_get_bits_per_sample(audio->codec_id);
        audio->block_align = sender->sample_bytes = audio->bits_per_coded_sample / 8 * info->channels;
    }
    sender->packet_samples = audio->codec_id == AV_CODEC_ID_AAC ? 1024 : av_get_audio_frame_duration2(audio, 0);
    audio->frame_size = sender->sample_bytes ? 0 : sender->packet_samples;
    return NVT_OK;
}

nvt_status nvt_sender_init(nvt_sender *sender, const nvt_track_info *info, const nvt_settings *settings,
                           AVFormatContext **streams, nvt_error *err)
{
    if (!*streams && (*streams = avformat_alloc_context()))
        (*streams)->iformat = av_find_input_format("rawvideo"); /* one with no framing, index or jumps of its own */
    AVStream *stream = *streams ? avformat_new_stream(*streams, NULL) : NULL;
    if (!stream)
        return nvt_no_memory(err);
    int track = stream->index;
    *sender = (nvt_sender){.track = track,
                           .takes_frames = !info->codec,
                           .time_base = {info->time_base_num, info->time_base_den},
                           .last = INT64_MIN};
    if (info->time_base_num < 0 || info->time_base_den < 0 || !info->time_base_num != !info->time_base_den)
        return nvt_fail(err, NVT_ERR_INVALID, "track %d has a time base of %d/%d; give one such as 1/90000, or 0/0",
                        track, info->time_base_num, info->time_base_den);
    if (info->headers_size > MAX_HEADERS || (info->headers_size && !info->headers))
        return nvt_fail(err, NVT_ERR_INVALID, "track %d has %zu bytes of headers; give up to 1 MiB, and their address",
                        track, info->headers_size);
    nvt_status status = find_codec(track, info, stream->codecpar, err);
    if (status == NVT_OK && track == 0)
        describe_video(sender, settings, stream);
    else if (status == NVT_OK)
        status = describe_audio(sender, info, stream->codecpar, err);
    stream->time_base = sender->time_base;
    stream->disposition = track <= 1 ? AV_DISPOSITION_DEFAULT : 0;
    if (status == NVT_OK &&
        ((info->headers_size && set_headers(stream->codecpar, info->headers, info->headers_size) < 0) ||
         av_dict_set(&stream->metadata, "language", info->language, 0) < 0))
        return nvt_no_memory(err);
    return status;
}

static int64_t usual_duration(const nvt_sender *sender)
{
    if (sender->track == 0)
        return FFMAX(1, av_rescale_q(1, av_inv_q(sender->frame_rate), sender->time_base));
    return av_rescale_q(sender->packet_samples, (AVRational){1, sender->sample_rate}, sender->time_base);
}

static nvt_status check_times(const nvt_sender *sender, int64_t pts, int64_t dts, int64_t duration, nvt_error *err)
{
    if (duration >= 0 && nvt_microseconds(duration, sender->time_base) != AV_NOPTS_VALUE &&
        nvt_microseconds(pts, sender->time_base) != AV_NOPTS_VALUE &&
        (dts == AV_NOPTS_VALUE || (dts <= pts && nvt_microseconds(dts, sender->time_base) != AV_NOPTS_VALUE)))
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_INVALID,
                    "track %d cannot take PTS %" PRId64 " with DTS %" PRId64 " and duration %" PRId64
                    "; give them in its time base, with the DTS no later than the PTS",
                    sender->track, pts, dts, duration);
}

/* Leaves the packet blank. */
static nvt_status put(nvt_sender *sender, nvt_exchange *exchange, AVPacket *packet, nvt_error *err)
{
    int64_t pts = packet->pts, next = pts + (packet->duration ? packet->duration : usual_duration(sender));
    int64_t time = nvt_microseconds(packet->dts != AV_NOPTS_VALUE ? packet->dts : pts, sender->time_base);
    packet->stream_index = sender->track;
    nvt_status status = nvt_exchange_put(exchange, packet, time, err);
    av_packet_unref(packet);
    if (status == NVT_OK) {
        sender->last = pts;
        sender->next = next;
    }
    return status;
}

nvt_status nvt_sender_send_frame(nvt_sender *sender, nvt_exchange *exchange, nvt_frame *frame, int timeout_ms,
                                 nvt_error *err)
{
    if (!sender->takes_frames)
        return nvt_fail(err, NVT_ERR_STATE, "track 0 has a codec, so it takes packets; give it none to send frames");
    int64_t pts = frame->props.pts == NVT_NO_PTS ? sender->next : frame->props.pts;
    if (pts <= sender->last)
        return nvt_fail(err, NVT_ERR_INVALID, "PTS %" PRId64 " follows %" PRId64 "; send frames in display order", pts,
                        sender->last);
    nvt_status status = check_times(sender, pts, pts, frame->props.duration, err);
    if (status == NVT_OK)
        status = nvt_exchange_await_room(exchange, 0, timeout_ms, err);
    if (status != NVT_OK)
        return status;
    AVPacket *packet = av_packet_alloc();
    status = packet ? nvt_caller_frame_pack(frame, packet, err) : nvt_no_memory(err);
    if (status == NVT_OK) {
        packet->pts = packet->dts = pts;
        packet->duration = frame->props.duration;
        status = put(sender, exchange, packet, err);
    }
    av_packet_free(&packet);
    return status;
}

static nvt_status put_samples(nvt_sender *sender, nvt_exchange *exchange, const nvt_packet *given, int64_t pts,
                              AVPacket *packet, nvt_error *err)
{
    AVRational sample = {1, sender->sample_rate};
    int total = (int)given->size / sender->sample_bytes;
    nvt_status status = NVT_OK;
    for (int done = 0, count; done < total && status == NVT_OK; done += count) {
        count = FFMIN(total - done, PCM_SLICE);
        if (av_new_packet(packet, count * sender->sample_bytes) < 0)
            return nvt_no_memory(err);
        memcpy(packet->data, given->data + done * sender->sample_bytes, (size_t)packet->size);
        packet->pts = packet->dts = pts + av_rescale_q(done, sample, sender->time_base);
        packet->duration = pts + av_rescale_q(done + count, sample, sender->time_base) - packet->pts;
        packet->flags = AV_PKT_FLAG_KEY;
        status = put(sender, exchange, packet, err);
    }
    return status;
}

static nvt_status put_coded(nvt_sender *sender, nvt_exchange *exchange, const nvt_packet *given, int64_t pts,
                            AVPacket *packet, nvt_error *err)
{
    if (av_new_packet(packet, (int)given->size) < 0)
        return nvt_no_memory(err);
    memcpy(packet->data, given->data, given->size);
    if (given->headers && given->headers_size) {
        uint8_t *headers = av_packet_new_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, (int)given->headers_size);
        if (!headers)
            return nvt_no_memory(err);
        memcpy(headers, given->headers, given->headers_size);
    }
    bool audio = sender->track > 0;
    packet->pts = pts;
    packet->dts = audio ? pts : given->dts;
    packet->duration = given->duration || !audio ? given->duration : usual_duration(sender);
    packet->flags = audio || given->flags & NVT_PACKET_KEY ? AV_PKT_FLAG_KEY : 0;
    return put(sender, exchange, packet, err);
}

nvt_status nvt_sender_send_packet(nvt_sender *sender, nvt_exchange *exchange, const nvt_packet *given, int timeout_ms,
                                  nvt_error *err)
{
    if (sender->takes_frames)
        return nvt_fail(err, NVT_ERR_STATE, "track 0 has no codec, so it takes frames; name its codec to send packets");
    if ((given->size && !given->data) || given->size > MAX_PACKET ||
        (given->headers && given->headers_size > MAX_HEADERS))
        return nvt_fail(err, NVT_ERR_INVALID,
                        "a packet needs its data's address, and holds up to 1 GiB with 1 MiB of headers");
    if (sender->sample_bytes && given->size % (size_t)sender->sample_bytes)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "%zu bytes are not whole samples of track %d, which take %d for all channels", given->size,
                        sender->track, sender->sample_bytes);
    int64_t pts = given->pts == NVT_NO_TIME ? sender->next : given->pts;
    bool has_dts = sender->track == 0 && given->pts != NVT_NO_TIME;
    nvt_packet timed = {.data = given->data,
                        .size = given->size,
                        .dts = has_dts ? given->dts : AV_NOPTS_VALUE,
                        .duration = given->duration,
                        .flags = given->flags,
                        .headers = given->headers,
                        .headers_size = given->headers_size};
    nvt_status status = check_times(sender, pts, timed.dts, timed.duration, err);
    if (status == NVT_OK)
        status = nvt_exchange_await_room(exchange, sender->track, timeout_ms, err);
    if (status != NVT_OK || !given->size)
        return status;
    AVPacket *packet = av_packet_alloc();
    status = packet ? (sender->sample_bytes ? put_samples : put_coded)(sender, exchange, &timed, pts, packet, err)
                    : nvt_no_memory(err);
    av_packet_free(&packet);
    return status;
}

/* Frames are not kept waiting while their rate is measured, as packets are: the caller may have only a few. */
static void settle_rate(AVStream *video, const AVPacket *first)
{
    bool stated = video->avg_frame_rate.num;
    if (!stated && first->duration > 0)
        video->avg_frame_rate = av_d2q(1 / ((double)first->duration * av_q2d(video->time_base)), 100000);
    if (!stated && nvt_caller_frame_in(first->buf) &&
        (!video->avg_frame_rate.num || av_q2d(video->avg_frame_rate) > 1000))
        video->avg_frame_rate = (AVRational){USUAL_RATE, 1};
    video->r_frame_rate = video->avg_frame_rate;
}

/* RGB that says nothing else is sRGB, for which players expect the tags of BT.709. */
static void settle_color(AVCodecParameters *video, const nvt_caller_frame *first)
{
    if (!first || !nvt_format_describe(first->frame->image.format)->rgb)
        return;
    if (video->color_primaries == AVCOL_PRI_UNSPECIFIED)
        video->color_primaries = AVCOL_PRI_BT709;
    if (video->color_trc == AVCOL_TRC_UNSPECIFIED)
        video->color_trc = AVCOL_TRC_BT709;
}

nvt_status nvt_caller_input_open(const nvt_settings *settings, AVFormatContext **streams, nvt_error *err)
{
    const AVPacket *first[NVT_MAX_CALLER_TRACKS];
    nvt_status status = nvt_exchange_await_video(settings->exchange, streams, first, err);
    for (unsigned i = 0; status == NVT_OK && i < (*streams)->nb_streams; i++) {
        AVStream *stream = (*streams)->streams[i];
        if (!first[i])
            continue;
        size_t size;
        const uint8_t *headers = av_packet_get_side_data(first[i], AV_PKT_DATA_NEW_EXTRADATA, &size);
        if (headers && set_headers(stream->codecpar, headers, size) < 0)
            status = nvt_no_memory(err);
        stream->start_time = first[i]->pts;
        if (i == 0) {
            settle_rate(stream, first[0]);
            settle_color(stream->codecpar, nvt_caller_frame_in(first[0]->buf));
        }
    }
    return status;
}

nvt_status nvt_caller_input_read(const nvt_settings *settings, const nvt_cancel *cancel, AVPacket *packet,
                                 nvt_error *err)
{
    nvt_status status = nvt_exchange_read(settings->exchange, packet, err);
    if (status == NVT_OK)
        status = nvt_caller_frame_await(packet, cancel, err);
    if (status != NVT_OK)
        av_packet_unref(packet);
    return status;
}
