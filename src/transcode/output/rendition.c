#include "transcode/output/rendition.h"

#include "bitstream/nal.h"

#include <libavutil/avstring.h>

#include <math.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"
#define ROUNDED_RATE 1.05 /* how much higher a rate can seem where times were rounded */

double nvt_rendition_seconds(const nvt_rendition *rendition, int64_t ticks)
{
    return (double)ticks * rendition->time_base.num / rendition->time_base.den;
}

double nvt_rendition_end(const nvt_rendition *r)
{
    const nvt_segment *last = r->count > 0 ? &r->segments[r->count - 1] : NULL;
    return last ? nvt_rendition_seconds(r, last->start + last->duration) : 0;
}

int64_t nvt_bit_rate(nvt_segment_size size)
{
    return size.seconds > 0 ? (int64_t)ceil(8.0 * (double)size.bytes / size.seconds) : 0;
}

bool nvt_rendition_add(nvt_rendition *r, nvt_segment segment)
{
    if (r->count == r->capacity) {
        int capacity = 2 * r->capacity + 16;
        nvt_segment *segments = av_realloc_array(r->segments, capacity, sizeof *segments);
        if (!segments)
            return false;
        r->segments = segments;
        r->capacity = capacity;
    }
    r->segments[r->count++] = segment;
    r->longest = FFMAX(r->longest, nvt_rendition_seconds(r, segment.duration));
    return true;
}

void nvt_rendition_measure(nvt_rendition *r, nvt_segment_size segment, double usual)
{
    /* As in RFC 8216, a segment of less than half the length counts together with its neighbour. */
    nvt_segment_size run = segment;
    if (segment.seconds < usual / 2)
        run = (nvt_segment_size){segment.bytes + r->last.bytes, segment.seconds + r->last.seconds};
    r->peak = FFMAX(r->peak, nvt_bit_rate(run));
    r->last = segment;
    r->total.bytes += segment.bytes;
    r->total.seconds += segment.seconds;
}

/* ATSC A/53: a count, a reserved byte, and triplets. Text carries no channel, but each caption starts with a command.
 */
static void see_captions(nvt_rendition *r, const uint8_t *data, const uint8_t *end)
{
    enum { VALID = 4, FIELD_1 = 0, FIELD_2 = 1, PACKET_START = 3 };
    int count = data[0] & 0x1f;
    for (const uint8_t *at = data + 2; count > 0 && end - at >= 3; count--, at += 3) {
        int type = at[0] & VALID ? at[0] & 3 : -1;
        bool command = (at[1] & 0x70) == 0x10;
        if ((type == FIELD_1 || type == FIELD_2) && command)
            r->caption_channels |= 1U << (2 * type + (at[1] >> 3 & 1));
        else if (type == FIELD_1 && (at[1] & 0x7f) && !(r->caption_channels & 3))
            r->caption_channels |= 1;
        else if (type == PACKET_START && at[2] >> 5 >= 1 && at[2] >> 5 <= 6 && (at[2] & 0x1f))
            r->caption_services |= UINT64_C(1) << (at[2] >> 5);
    }
}

void nvt_rendition_see(nvt_rendition *r, const AVPacket *packet)
{
    int64_t *earlier = &r->times[r->frames % NVT_RATE_FRAMES];
    if (r->frames++ >= NVT_RATE_FRAMES && packet->dts > *earlier)
        r->frame_rate =
            FFMAX(r->frame_rate, NVT_RATE_FRAMES / ((double)(packet->dts - *earlier) * av_q2d(r->stream->time_base)));
    *earlier = packet->dts;

    static const char mark[] = "\x31GA94\x03";
    enum AVCodecID id = r->stream->codecpar->codec_id;
    nvt_codec codec = id == AV_CODEC_ID_HEVC ? NVT_HEVC : id == AV_CODEC_ID_AV1 ? NVT_AV1 : NVT_H264;
    nvt_nal_reader units = {codec, packet->data, packet->data + packet->size, 0};
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit) && unit.kind < NVT_NAL_PICTURE;) {
        const uint8_t *found = memmem(unit.data, unit.size, mark, strlen(mark)), *end = unit.data + unit.size;
        if (found && found + strlen(mark) + 2 < end)
            see_captions(r, found + strlen(mark), end);
    }
}

AVRational nvt_rendition_frame_rate(const nvt_rendition *r)
{
    AVRational stated = r->stream->avg_frame_rate;
    bool holds = stated.num > 0 && stated.den > 0 && r->frame_rate <= av_q2d(stated) * ROUNDED_RATE;
    return holds ? stated : (AVRational){(int)lround(fmin(r->frame_rate, 1000)), 1};
}

int nvt_rendition_slide(nvt_rendition *r, const nvt_presentation *presentation)
{
    if (presentation->window == 0)
        return 0;
    int end = r->count - r->withheld;
    int64_t listed = 0;
    for (int i = r->unlisted; i < end; i++)
        listed += r->segments[i].duration;
    /* RFC 8216 wants three target durations to remain. */
    while (end - r->unlisted > presentation->window &&
           nvt_rendition_seconds(r, listed - r->segments[r->unlisted].duration) >= 3 * presentation->target) {
        listed -= r->segments[r->unlisted].duration;
        r->discontinuities += r->segments[r->unlisted++].discontinuity;
    }
    /* A segment outlives its entry by the playlist's length, for players that have read an earlier playlist. */
    return FFMAX(0, r->unlisted - (end - r->unlisted) - 1);
}

void nvt_rendition_forget(nvt_rendition *r, int count)
{
    r->count -= count;
    r->unlisted -= count;
    r->first += count;
    memmove(r->segments, r->segments + count, r->count * sizeof *r->segments);
}

void nvt_segment_name(const nvt_rendition *r, int index, char name[NVT_FILE_NAME_SIZE])
{
    snprintf(name, NVT_FILE_NAME_SIZE, NVT_STREAM_PREFIX "%d-%05" PRId64 ".%s", r->stream->index, r->first + index,
             nvt_rendition_is(r, AVMEDIA_TYPE_SUBTITLE) ? "vtt"
             : r->segments[index].header                ? "m4s"
                                                        : "ts");
}

void nvt_header_name(const nvt_rendition *r, int header, char name[NVT_FILE_NAME_SIZE])
{
    if (header == 1)
        snprintf(name, NVT_FILE_NAME_SIZE, NVT_STREAM_PREFIX "%d-init.mp4", r->stream->index);
    else
        snprintf(name, NVT_FILE_NAME_SIZE, NVT_STREAM_PREFIX "%d-init-%d.mp4", r->stream->index, header);
}

bool nvt_rendition_language(const nvt_rendition *r, char tag[NVT_LANGUAGE_SIZE])
{
    const AVDictionaryEntry *language = av_dict_get(r->stream->metadata, "language", NULL, 0);
    return nvt_language_tag(language ? language->value : NULL, tag);
}

void nvt_clean_title(const AVDictionary *tags, char title[NVT_LABEL_SIZE])
{
    const AVDictionaryEntry *tag = av_dict_get(tags, "title", NULL, 0);
    const uint8_t *at = (const uint8_t *)(tag ? tag->value : ""), *end = at + strlen((const char *)at);
    char *out = title;
    while (at < end && out - title < NVT_LABEL_SIZE - 8) {
        const uint8_t *start = at;
        int32_t letter = 0;
        if (av_utf8_decode(&letter, &at, end, 0) < 0)
            out = stpcpy(out, REPLACEMENT_CHARACTER);
        else if (letter < ' ' || (letter >= 0x7f && letter < 0xa0) || letter == 0x2028 || letter == 0x2029)
            *out++ = ' ';
        else
            out = mempcpy(out, start, at - start);
    }
    *out = '\0';
}

static int audio_rank(const nvt_rendition *r)
{
    int disposition = r->stream->disposition;
    return 2 * !!(disposition & AV_DISPOSITION_DEFAULT) +
           !(disposition & (AV_DISPOSITION_COMMENT | AV_DISPOSITION_VISUAL_IMPAIRED));
}

int nvt_default_audio(const nvt_presentation *presentation)
{
    int chosen = -1;
    for (int i = presentation->rungs; i < (int)presentation->stream_list->nb_streams; i++) {
        const nvt_rendition *r = &presentation->renditions[i];
        if (nvt_rendition_is(r, AVMEDIA_TYPE_AUDIO) &&
            (chosen < 0 || audio_rank(r) > audio_rank(&presentation->renditions[chosen])))
            chosen = i;
    }
    return chosen;
}
