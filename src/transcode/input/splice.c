#include "transcode/input/splice.h"

#include "core/log.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/packet_marks.h"
#include "transcode/common/stream_list.h"

/* Times further back than this have jumped or wrapped, and are not merely out of order. */
#define REORDER_LIMIT (10 * (int64_t)AV_TIME_BASE)
#define ROUNDING 1000 /* microseconds by which two readings of one packet may differ */

static bool is_video(const AVStream *stream)
{
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO;
}

bool nvt_splice_start(nvt_splice *splice, const AVFormatContext *from)
{
    *splice = (nvt_splice){.from = from, .streams = avformat_alloc_context()};
    if (!splice->streams || nvt_stream_list_copy(splice->streams, from, 0) < 0)
        return false;
    splice->streams->iformat = from->iformat;
    splice->streams->start_time = from->start_time;
    splice->streams->duration = AV_NOPTS_VALUE;
    for (unsigned i = 0; i < NVT_MAX_STREAMS; i++) {
        splice->map[i] = i < from->nb_streams ? (int)i : -1;
        splice->reached[i] = INT64_MIN;
    }
    return true;
}

static bool can_go_on(const nvt_splice *splice, const AVCodecParameters *ours, const AVCodecParameters *theirs)
{
    return ours->codec_id == theirs->codec_id || (splice->follows_audio && ours->codec_type == AVMEDIA_TYPE_AUDIO &&
                                                  theirs->codec_type == AVMEDIA_TYPE_AUDIO);
}

bool nvt_splice_resume(nvt_splice *splice, const AVFormatContext *from)
{
    bool video = false;
    for (int i = 0; i < NVT_MAX_STREAMS; i++)
        splice->map[i] = -1;
    for (unsigned ours = 0; ours < splice->streams->nb_streams; ours++) {
        const AVStream *stream = splice->streams->streams[ours];
        unsigned i = 0;
        while (i < from->nb_streams &&
               (splice->map[i] >= 0 || !can_go_on(splice, stream->codecpar, from->streams[i]->codecpar)))
            i++;
        if (i < from->nb_streams) {
            splice->map[i] = (int)ours;
            video |= is_video(stream) && stream->discard < AVDISCARD_ALL;
        } else if (stream->discard < AVDISCARD_ALL && !is_video(stream)) {
            nvt_log(NVT_LOG_WARNING, "the input came back without its stream %u (%s)", ours,
                    avcodec_get_name(stream->codecpar->codec_id));
        }
        splice->joining[ours] = true;
    }
    splice->from = from;
    splice->needs_key = splice->reconnected = true;
    return video;
}

static void attach_extradata(AVPacket *packet, const AVCodecParameters *now, const AVCodecParameters *first,
                             bool *renewed)
{
    int size = now->extradata_size;
    if (size == 0 || av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL))
        return;
    /* Video gets its own in any case, since the connection in between may have had others. */
    if (now->codec_type != AVMEDIA_TYPE_VIDEO && !*renewed && size == first->extradata_size &&
        memcmp(now->extradata, first->extradata, size) == 0)
        return;
    uint8_t *data = av_packet_new_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, size);
    if (data)
        memcpy(data, now->extradata, size);
    *renewed = true;
}

static void attach_audio_parameters(AVPacket *packet, const AVCodecParameters *now)
{
    nvt_audio_parameters *p = (nvt_audio_parameters *)av_packet_new_side_data(packet, NVT_PKT_DATA_AUDIO_PARAMETERS,
                                                                              sizeof *p + now->extradata_size);
    if (!p)
        return;
    *p = (nvt_audio_parameters){now->codec_id,    now->sample_rate,           nvt_av_channels(now),
                                now->block_align, now->bits_per_coded_sample, now->extradata_size};
    if (now->extradata_size)
        memcpy(p->extradata, now->extradata, now->extradata_size);
}

static void track_end(nvt_splice *splice, const AVPacket *packet, const AVStream *stream)
{
    int64_t pts = packet->pts == AV_NOPTS_VALUE ? packet->dts : packet->pts;
    if (pts == AV_NOPTS_VALUE)
        return;
    int64_t end = av_rescale_q(av_sat_add64(pts, FFMAX(packet->duration, 1)), stream->time_base, AV_TIME_BASE_Q);
    if (end > splice->end || av_sat_sub64(splice->end, end) > REORDER_LIMIT)
        splice->end = end;
    int64_t lead = av_rescale_q(av_sat_sub64(pts, packet->dts), stream->time_base, AV_TIME_BASE_Q);
    splice->delay = packet->dts == AV_NOPTS_VALUE ? 0 : av_sat_add64(av_sat_sub64(splice->end, end), lead);
}

static bool was_read(const nvt_splice *splice, nvt_key_frame key)
{
    for (unsigned i = 0; i < FFMIN(splice->key_count, NVT_KNOWN_KEYS); i++)
        if (splice->keys[i].time == key.time && splice->keys[i].size == key.size)
            return true;
    return false;
}

/* A stream that is new is added, so that its loss can be told. */
static int our_index(nvt_splice *splice, int theirs)
{
    if (theirs >= NVT_MAX_STREAMS)
        return -1;
    unsigned count = splice->streams->nb_streams;
    if (splice->map[theirs] < 0 && count < NVT_MAX_STREAMS &&
        nvt_stream_list_add_stream(splice->streams, splice->from->streams[theirs]) >= 0)
        splice->map[theirs] = (int)count;
    return splice->map[theirs];
}

bool nvt_splice_packet(nvt_splice *splice, AVPacket *packet, bool *resumed)
{
    int index = our_index(splice, packet->stream_index);
    if (index < 0 || splice->streams->streams[index]->discard >= AVDISCARD_ALL)
        return false;
    const AVStream *from = splice->from->streams[packet->stream_index], *to = splice->streams->streams[index];
    int64_t stamp = packet->pts == AV_NOPTS_VALUE ? packet->dts : packet->pts;
    int64_t time = stamp == AV_NOPTS_VALUE ? 0 : av_rescale_q(stamp, from->time_base, AV_TIME_BASE_Q);
    int64_t dts = packet->dts == AV_NOPTS_VALUE ? time : av_rescale_q(packet->dts, from->time_base, AV_TIME_BASE_Q);
    bool key = is_video(to) && (packet->flags & AV_PKT_FLAG_KEY);
    if (splice->needs_key) {
        if (!key)
            return false;
        splice->needs_key = false;
        splice->boundary = time;
        splice->repeating = splice->may_repeat && was_read(splice, (nvt_key_frame){time, packet->size});
        if (!splice->repeating) /* if it reorders more than the one before, its DTS needs the room */
            splice->shift = av_sat_sub64(splice->end, FFMIN(time, av_sat_add64(dts, splice->delay)));
        *resumed = !splice->repeating;
    }
    if (splice->joining[index]) {
        bool jumped = av_sat_sub64(splice->boundary, time) >= REORDER_LIMIT;
        bool old = splice->repeating ? av_sat_sub64(dts, ROUNDING) <= splice->reached[index] : time < splice->boundary;
        if (old && !jumped)
            return false;
        splice->joining[index] = false;
        attach_extradata(packet, from->codecpar, to->codecpar, &splice->renewed[index]);
    }
    if (splice->follows_audio && splice->reconnected && to->codecpar->codec_type == AVMEDIA_TYPE_AUDIO)
        attach_audio_parameters(packet, from->codecpar);
    splice->reached[index] = dts;
    if (key)
        splice->keys[splice->key_count++ % NVT_KNOWN_KEYS] = (nvt_key_frame){time, packet->size};

    packet->stream_index = index;
    av_packet_rescale_ts(packet, from->time_base, to->time_base);
    int64_t shift = av_rescale_q(splice->shift, AV_TIME_BASE_Q, to->time_base);
    if (packet->pts != AV_NOPTS_VALUE)
        packet->pts = av_sat_add64(packet->pts, shift);
    if (packet->dts != AV_NOPTS_VALUE)
        packet->dts = av_sat_add64(packet->dts, shift);
    if (is_video(to))
        track_end(splice, packet, to);
    return true;
}
