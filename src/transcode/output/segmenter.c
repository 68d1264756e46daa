#include "transcode/output/segmenter.h"

#include "bitstream/nal.h"
#include "transcode/common/packet_marks.h"
#include "transcode/common/stream_list.h"
#include "transcode/output/adts.h"
#include "transcode/output/muxer.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include <math.h>

#define SHORTEST_AUDIO 0.3 /* seconds; less at the end of a file goes into the segment before */
#define ONCE (INT_MAX / 2 - 1)

static bool is_video(const nvt_segmenter *s)
{
    return s->rendition->stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO;
}

static AVCodecParameters *codec_of(const nvt_segmenter *s)
{
    return s->format->streams[0]->codecpar;
}

static int describe(nvt_segmenter *s)
{
    const AVStream *given = s->rendition->stream;
    int code = avformat_alloc_output_context2(&s->format, NULL, s->fragments ? "mp4" : "mpegts", NULL);
    if (code >= 0)
        code = nvt_stream_list_add_stream(s->format, given);
    if (code < 0)
        return code;
    AVStream *stream = s->format->streams[0];
    const AVDictionaryEntry *language = av_dict_get(given->metadata, "language", NULL, 0);
    av_dict_free(&stream->metadata);
    if (language && strlen(language->value) == 3)
        av_dict_set(&stream->metadata, "language", language->value, 0);
    bool in_band = s->entry.changes > 0;
    stream->codecpar->codec_tag = s->fragments ? nvt_sample_entry_type(stream->codecpar->codec_id, in_band) : 0;
    if (!stream->sample_aspect_ratio.num)
        stream->sample_aspect_ratio = stream->codecpar->sample_aspect_ratio;
    s->format->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
    s->format->avoid_negative_ts = 0;
    s->format->max_delay = s->fragments ? 0 : NVT_TS_DELAY;
    return in_band ? nvt_set_parameter_sets(stream->codecpar, &s->entry.sets) : 0;
}

static void name_codec(nvt_segmenter *s, const uint8_t *header, int size)
{
    nvt_rendition *r = s->rendition;
    char before[NVT_CODEC_STRING_SIZE];
    av_strlcpy(before, *r->first_codec ? r->first_codec : r->codec, sizeof before);
    nvt_codec_string(codec_of(s), header, size, r->codec);
    av_strlcpy(r->first_codec, strcmp(before, r->codec) == 0 ? "" : before, sizeof before);
}

/* HEVC is named from the record that an MP4 would have. */
static int name_ts_codec(nvt_segmenter *s)
{
    nvt_sample_entry entry = s->entry;
    AVCodecParameters packed = {.format = codec_of(s)->format};
    int code = is_video(s) ? nvt_sample_entry_pack(&entry, &packed) : 0;
    uint8_t box[32] = "hvcC";
    if (packed.extradata)
        memcpy(box + 4, packed.extradata, FFMIN((size_t)packed.extradata_size, sizeof box - 4));
    av_free(packed.extradata);
    name_codec(s, box, sizeof box);
    return code;
}

static int open_format(nvt_segmenter *s)
{
    int code = describe(s);
    if (code >= 0)
        code = avio_open_dyn_buf(&s->format->pb);
    if (code < 0)
        return code;
    AVDictionary *options = NULL;
    if (s->fragments) {
        av_dict_set(&options, "movflags", "+frag_custom+delay_moov+default_base_moof+frag_discont+skip_trailer", 0);
        av_dict_set(&options, "use_editlist", "0", 0);
        if (!is_video(s))
            name_codec(s, NULL, 0);
        av_dict_set_int(&options, "fragment_index", s->rendition->first + s->rendition->count + 1, 0);
    } else {
        av_dict_set(&options, "mpegts_copyts", "1", 0);
        av_dict_set(&options, "mpegts_flags", s->written ? "+initial_discontinuity" : NULL, 0);
        av_dict_set_int(&options, "pat_period", ONCE, 0);
        av_dict_set_int(&options, "sdt_period", ONCE, 0);
        code = name_ts_codec(s);
    }
    s->header_due = s->fragments;
    if (code >= 0)
        code = avformat_write_header(s->format, &options);
    av_dict_free(&options);
    return code;
}

static void close_format(nvt_segmenter *s)
{
    uint8_t *data = NULL;
    if (s->format && s->format->pb)
        avio_close_dyn_buf(s->format->pb, &data);
    av_free(data);
    avformat_free_context(s->format);
    s->format = NULL;
}

int nvt_segmenter_start(nvt_segmenter *s)
{
    s->start = AV_NOPTS_VALUE;
    s->last_dts = s->number = -1;
    if (is_video(s))
        nvt_sample_entry_start(&s->entry, s->rendition->stream->codecpar);
    int code = open_format(s);
    if (code >= 0)
        s->rendition->time_base = s->format->streams[0]->time_base;
    return code;
}

static bool describes(const uint8_t *header, int size, const nvt_sample_entry *entry)
{
    nvt_nal_reader units = {entry->codec, entry->sets.data, entry->sets.data + entry->sets.size, 0};
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);)
        if (!memmem(header, size, unit.data, unit.size))
            return false;
    return !memmem(header, size, "avc3", 4) && !memmem(header, size, "hev1", 4);
}

int nvt_segmenter_follow(nvt_segmenter *s, int64_t origin, const uint8_t *header, int size)
{
    const nvt_rendition *r = s->rendition;
    s->origin = origin;
    s->follows = true;
    s->header = r->count > 0 ? r->segments[r->count - 1].header : 0;
    s->entry.changes += header && is_video(s) && !describes(header, size, &s->entry);
    close_format(s);
    return open_format(s);
}

/* Takes what the format has gathered: with the MP4 format, its header the first time. */
static int flush(nvt_segmenter *s, uint8_t **data, int *size)
{
    int code = av_write_frame(s->format, NULL);
    avio_flush(s->format->pb);
    if (s->format->pb->error < 0)
        code = s->format->pb->error;
    *size = avio_close_dyn_buf(s->format->pb, data);
    s->format->pb = NULL;
    return code < 0 ? code : *data && *size > 0 ? avio_open_dyn_buf(&s->format->pb) : AVERROR(ENOMEM);
}

/* Also one that is stored already, once it must allow parameter sets in the samples. */
static int store_header(nvt_segmenter *s)
{
    if (s->header_due) {
        s->header++;
        s->header_due = false;
        av_freep(&s->header_data);
        int code = flush(s, &s->header_data, &s->header_size);
        if (code < 0)
            return code;
    }
    if (s->mixed) {
        nvt_sample_entry_allow_in_band(s->header_data, s->header_size);
        codec_of(s)->codec_tag = nvt_sample_entry_type(codec_of(s)->codec_id, true);
    }
    name_codec(s, s->header_data, s->header_size);
    return s->store(s, NULL, s->header_data, s->header_size);
}

static int64_t on_clock(const nvt_segmenter *s, int64_t time)
{
    AVRational base = s->rendition->time_base;
    return av_rescale_q(time, s->rendition->stream->time_base, base) + av_rescale_q(s->origin, AV_TIME_BASE_Q, base);
}

/* @p end is where the next one starts. */
static int end_segment(nvt_segmenter *s, int64_t end)
{
    /* A live playlist's bound cannot grow for a pause in the sound. */
    double seconds = (double)(end - s->start) * av_q2d(s->rendition->stream->time_base);
    if (s->presentation->live && !is_video(s) && lround(seconds) > s->presentation->target)
        end = s->end;
    int code = s->header_due || (s->mixed && s->fragments) ? store_header(s) : 0;
    int64_t start = on_clock(s, s->start);
    nvt_segment segment = {start, FFMAX(on_clock(s, end) - start, 1), s->header, s->follows};
    s->follows = s->mixed = false;
    s->start = AV_NOPTS_VALUE;
    s->written++;
    uint8_t *data = NULL;
    int size = 0;
    if (code >= 0)
        code = flush(s, &data, &size);
    if (code >= 0)
        code = s->store(s, &segment, data, size);
    av_free(data);
    return code;
}

/* In MPEG-TS, only the first packet of AAC says where the channels are, unless the layout has a number. */
static bool needs_new_format(const nvt_segmenter *s)
{
    return !s->fragments && nvt_aac_lists_channels(s->rendition->stream->codecpar);
}

static int cut(nvt_segmenter *s, int64_t time, bool changed)
{
    int code = s->start == AV_NOPTS_VALUE ? 0 : end_segment(s, time);
    if (code < 0)
        return code;
    if (changed || needs_new_format(s)) {
        close_format(s);
        return open_format(s);
    }
    return s->fragments ? 0 : av_opt_set(s->format->priv_data, "mpegts_flags", "resend_headers", 0);
}

/* As the job counts when it asks for IDRs: from the first picture. Sound counts from 0. */
static int64_t number_at(const nvt_segmenter *s, int64_t time)
{
    int64_t length = FFMAX(1, llround(fmin(s->presentation->segment, 1e9) * AV_TIME_BASE));
    return av_rescale_q_rnd(FFMAX(time - s->grid, 0), s->rendition->stream->time_base, AV_TIME_BASE_Q, AV_ROUND_DOWN) /
           length;
}

static bool is_short_tail(const nvt_segmenter *s)
{
    int64_t span =
        nvt_packet_queue_at(&s->held, s->held.count - 1)->packet->pts - nvt_packet_queue_at(&s->held, 0)->packet->pts;
    return !is_video(s) && !s->presentation->live && !nvt_packet_queue_full(&s->held) &&
           (double)span * av_q2d(s->rendition->stream->time_base) < fmin(SHORTEST_AUDIO, s->presentation->segment / 4);
}

static bool is_due(const nvt_segmenter *s, const AVPacket *key, int64_t number)
{
    if (!s->cuts)
        return number > s->number;
    for (int64_t i = 0; i < FFMIN(s->cuts->count, NVT_KEPT_CUTS); i++)
        if (s->cuts->pts[i] == key->pts)
            return true;
    return number > s->number && !(key->flags & NVT_PKT_FLAG_FAILOVER);
}

/* Starts a segment with the packet, if one is due. Players switch rungs by a segment's number, so a rung that changes
 * its parameter sets alone carries them in the samples until then. */
static int place(nvt_segmenter *s, AVPacket *packet, bool ending)
{
    if (s->grid == AV_NOPTS_VALUE)
        s->grid = packet->pts;
    if (s->number < 0)
        s->number = number_at(s, packet->pts);
    int64_t number = number_at(s, packet->pts);
    bool may_start = !is_video(s) || (packet->flags & AV_PKT_FLAG_KEY);
    bool due = may_start && is_due(s, packet, number);
    if (due && is_short_tail(s) && !ending)
        return 0;
    s->first_placed = true;
    int changed = s->fragments ? nvt_sample_entry_fit(&s->entry, packet) : nvt_sample_entry_update(&s->entry, packet);
    if (changed < 0)
        return changed;
    bool forced = changed && may_start && (s->leads || s->start == AV_NOPTS_VALUE);
    if (forced && s->cuts)
        s->cuts->pts[s->cuts->count++ % NVT_KEPT_CUTS] = packet->pts;
    if (!forced && (!due || (is_short_tail(s) && number == s->number + 1))) {
        s->mixed |= changed;
        return 0;
    }
    s->number = FFMAX(number, s->number);
    return cut(s, packet->pts, changed || s->mixed);
}

/* @p next is NULL for the last. */
static int mux(nvt_segmenter *s, AVPacket *packet, const AVPacket *next)
{
    if (s->start == AV_NOPTS_VALUE)
        s->start = s->latest = packet->pts;
    if (packet->pts >= s->latest) {
        s->latest = packet->pts;
        s->end = packet->pts + packet->duration;
    }
    int64_t dts = FFMAX(on_clock(s, packet->dts), s->last_dts + 1);
    packet->duration = FFMAX(on_clock(s, next ? next->dts : packet->dts + packet->duration) - dts, 1);
    packet->pts = FFMAX(on_clock(s, packet->pts), dts);
    packet->dts = s->last_dts = dts;
    packet->stream_index = 0;
    packet->pos = -1;
    av_packet_free_side_data(packet);
    return av_write_frame(s->format, packet);
}

static int pass_on(nvt_segmenter *s, bool ending)
{
    while (s->held.count > 0) {
        AVPacket *packet = nvt_packet_queue_at(&s->held, 0)->packet;
        const AVPacket *next = s->held.count > 1 ? nvt_packet_queue_at(&s->held, 1)->packet : NULL;
        int size = packet->size, code = s->first_placed ? 0 : place(s, packet, ending);
        s->held.bytes += packet->size - size;
        if (code < 0 || !s->first_placed || (!next && !ending))
            return code;
        code = mux(s, packet, next);
        nvt_packet_queue_drop(&s->held, 1);
        s->first_placed = false;
        if (code < 0)
            return code;
    }
    return 0;
}

int nvt_segmenter_write(nvt_segmenter *s, AVPacket *packet)
{
    if (is_video(s))
        nvt_rendition_see(s->rendition, packet);
    return nvt_packet_queue_add(&s->held, packet) ? pass_on(s, false) : AVERROR(ENOMEM);
}

int nvt_segmenter_finish(nvt_segmenter *s)
{
    int code = pass_on(s, true);
    return code < 0 || s->start == AV_NOPTS_VALUE ? code : end_segment(s, s->end);
}

void nvt_segmenter_free(nvt_segmenter *s)
{
    close_format(s);
    av_free(s->header_data);
    nvt_packet_queue_free(&s->held);
}
