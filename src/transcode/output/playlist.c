#include "transcode/output/playlist.h"

#include "transcode/common/av_compat.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>

#include <math.h>

static void name_h264(nvt_rendition *rendition, const uint8_t *profile)
{
    snprintf(rendition->codec, sizeof rendition->codec, "avc1.%02x%02x%02x", profile[0], profile[1], profile[2]);
}

/* ISO/IEC 14496-15, E.3. */
static void name_hevc(nvt_rendition *rendition, const uint8_t *record)
{
    static const char *const spaces[] = {"", "A", "B", "C"};
    uint32_t flags = AV_RB32(record + 2), reversed = 0;
    for (int i = 0; i < 32; i++)
        reversed |= (flags >> i & 1) << (31 - i);
    snprintf(rendition->codec, sizeof rendition->codec, "hvc1.%s%d.%X.%c%d", spaces[record[1] >> 6], record[1] & 0x1f,
             reversed, record[1] & 0x20 ? 'H' : 'L', record[12]);
    int constraints = 6;
    while (constraints > 0 && record[5 + constraints] == 0)
        constraints--;
    for (int i = 0; i < constraints; i++)
        av_strlcatf(rendition->codec, sizeof rendition->codec, ".%02X", record[6 + i]);
}

static void name_av1(nvt_rendition *rendition, const uint8_t *record)
{
    int depth = record[2] & 0x20 ? 12 : record[2] & 0x40 ? 10 : 8;
    snprintf(rendition->codec, sizeof rendition->codec, "av01.%d.%02d%c.%02d", record[1] >> 5, record[1] & 0x1f,
             record[2] & 0x80 ? 'H' : 'M', depth);
}

void nvt_rendition_start(nvt_rendition *rendition, const AVCodecParameters *codec)
{
    enum { H264_SPS = 7, AAC_LC = 2 };
    *rendition = (nvt_rendition){0};
    const char *name = "";
    switch (codec->codec_id) {
    case AV_CODEC_ID_H264:
        for (int i = 0; i + 7 <= codec->extradata_size; i++)
            if (AV_RB24(codec->extradata + i) == 1 && (codec->extradata[i + 3] & 0x1f) == H264_SPS)
                name_h264(rendition, codec->extradata + i + 4);
        return;
    case AV_CODEC_ID_AAC:
        snprintf(rendition->codec, sizeof rendition->codec, "mp4a.40.%d",
                 codec->profile < 0 ? AAC_LC : codec->profile + 1);
        return;
    case AV_CODEC_ID_MP3:
        name = "mp4a.40.34";
        break;
    case AV_CODEC_ID_AC3:
        name = "ac-3";
        break;
    case AV_CODEC_ID_EAC3:
        name = "ec-3";
        break;
    case AV_CODEC_ID_OPUS:
        name = "opus";
        break;
    default:
        break;
    }
    av_strlcpy(rendition->codec, name, sizeof rendition->codec);
}

/* The body of the box, if it holds that many bytes. */
static const uint8_t *find_box(const uint8_t *data, size_t size, const char *type, size_t needed)
{
    const uint8_t *found = memmem(data, size, type, 4);
    return found && (size_t)(data + size - found) >= 4 + needed ? found + 4 : NULL;
}

void nvt_rendition_read_init(nvt_rendition *rendition, const uint8_t *data, size_t size)
{
    const uint8_t *hevc = find_box(data, size, "hvcC", 13), *av1 = find_box(data, size, "av1C", 3);
    if (hevc)
        name_hevc(rendition, hevc);
    else if (av1)
        name_av1(rendition, av1);
}

static int64_t bit_rate(nvt_segment_size size)
{
    return size.seconds > 0 ? (int64_t)ceil(8.0 * (double)size.bytes / size.seconds) : 0;
}

void nvt_rendition_add(nvt_rendition *rendition, nvt_segment_size segment, double target)
{
    /* As in RFC 8216, a segment of less than half the length counts together with its neighbour. */
    nvt_segment_size run = segment;
    if (segment.seconds < target / 2)
        run = (nvt_segment_size){segment.bytes + rendition->last.bytes, segment.seconds + rendition->last.seconds};
    rendition->peak = FFMAX(rendition->peak, bit_rate(run));
    rendition->longest = FFMAX(rendition->longest, segment.seconds);
    rendition->last = segment;
    rendition->total.bytes += segment.bytes;
    rendition->total.seconds += segment.seconds;
    rendition->segments++;
}

const char *nvt_playlist_language(const AVStream *stream)
{
    const AVDictionaryEntry *tag = av_dict_get(stream->metadata, "language", NULL, 0);
    if (!tag || !tag->value[0] || strcmp(tag->value, "und") == 0)
        return NULL;
    size_t length = strspn(tag->value, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-");
    return tag->value[length] == '\0' && length <= 35 ? tag->value : NULL;
}

/* A quoted string has no escapes, so what would end it is replaced. */
static void print_text(AVBPrint *out, const char *text)
{
    const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text);
    for (int letters = 0; at < end && letters < 100; letters++) {
        const uint8_t *start = at;
        int32_t letter = 0;
        bool valid = av_utf8_decode(&letter, &at, end, 0) >= 0;
        if (!valid || letter < ' ' || (letter >= 0x7f && letter < 0xa0) || letter == 0x2028 || letter == 0x2029)
            av_bprint_chars(out, ' ', 1);
        else if (letter == '"')
            av_bprint_chars(out, '\'', 1);
        else
            av_bprint_append_data(out, (const char *)start, at - start);
    }
}

static const char *label_of(const AVStream *stream)
{
    const AVDictionaryEntry *title = av_dict_get(stream->metadata, "title", NULL, 0);
    const char *language = nvt_playlist_language(stream);
    return title && title->value[0] ? title->value : language ? language : "Audio";
}

static void print_audio(const nvt_presentation *presentation, int index, bool chosen, AVBPrint *out)
{
    AVStream *const *streams = presentation->stream_list->streams;
    av_bprintf(out, "#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID=\"audio\",NAME=\"");
    print_text(out, label_of(streams[index]));
    bool repeated = false;
    for (int i = presentation->rungs; i < index; i++)
        repeated |= strcmp(label_of(streams[i]), label_of(streams[index])) == 0;
    if (repeated)
        av_bprintf(out, " (%d)", index - presentation->rungs + 1);
    const char *language = nvt_playlist_language(streams[index]);
    if (language)
        av_bprintf(out, "\",LANGUAGE=\"%s", language);
    av_bprintf(out, "\",DEFAULT=%s,AUTOSELECT=YES,CHANNELS=\"%d\",URI=\"%s/" NVT_STREAM_PREFIX "%d.m3u8\"\n",
               chosen ? "YES" : "NO", nvt_av_channels(streams[index]->codecpar), presentation->folder, index);
}

/* What the audio adds to each rung. */
typedef struct audio_group {
    int64_t peak, average;
    char codecs[128]; /* each after a comma */
} audio_group;

static audio_group print_audio_group(const nvt_presentation *presentation, AVBPrint *out)
{
    const AVFormatContext *stream_list = presentation->stream_list;
    int count = (int)stream_list->nb_streams, chosen = -1;
    for (int i = presentation->rungs; i < count; i++) {
        bool better = chosen < 0 || (stream_list->streams[i]->disposition & ~stream_list->streams[chosen]->disposition &
                                     AV_DISPOSITION_DEFAULT);
        if (presentation->renditions[i].segments > 0 && better)
            chosen = i;
    }
    audio_group group = {0};
    for (int i = presentation->rungs; i < count; i++) {
        const nvt_rendition *audio = &presentation->renditions[i];
        if (audio->segments == 0)
            continue;
        print_audio(presentation, i, i == chosen, out);
        group.peak = FFMAX(group.peak, audio->peak);
        group.average = FFMAX(group.average, bit_rate(audio->total));
        if (!av_match_name(audio->codec, group.codecs))
            av_strlcatf(group.codecs, sizeof group.codecs, ",%s", audio->codec);
    }
    return group;
}

static void print_rung(const nvt_presentation *presentation, int index, const audio_group *audio, AVBPrint *out)
{
    const nvt_rendition *video = &presentation->renditions[index];
    const AVStream *stream = presentation->stream_list->streams[index];
    av_bprintf(out,
               "#EXT-X-STREAM-INF:BANDWIDTH=%" PRId64 ",AVERAGE-BANDWIDTH=%" PRId64 ",CODECS=\"%s%s\",RESOLUTION=%dx%d",
               video->peak + audio->peak, bit_rate(video->total) + audio->average, video->codec, audio->codecs,
               stream->codecpar->width, stream->codecpar->height);
    if (stream->avg_frame_rate.num > 0 && stream->avg_frame_rate.den > 0) {
        int64_t rate = av_rescale(1000, stream->avg_frame_rate.num, stream->avg_frame_rate.den);
        av_bprintf(out, ",FRAME-RATE=%" PRId64 ".%03d", rate / 1000, (int)(rate % 1000));
    }
    enum AVColorTransferCharacteristic transfer = stream->codecpar->color_trc;
    if (transfer == AVCOL_TRC_SMPTE2084 || transfer == AVCOL_TRC_ARIB_STD_B67)
        av_bprintf(out, ",VIDEO-RANGE=%s", transfer == AVCOL_TRC_SMPTE2084 ? "PQ" : "HLG");
    av_bprintf(out, "%s\n%s/" NVT_STREAM_PREFIX "%d.m3u8\n", audio->codecs[0] ? ",AUDIO=\"audio\"" : "",
               presentation->folder, index);
}

void nvt_print_master(const nvt_presentation *presentation, AVBPrint *out)
{
    av_bprintf(out, "#EXTM3U\n#EXT-X-VERSION:6\n#EXT-X-INDEPENDENT-SEGMENTS\n");
    audio_group audio = print_audio_group(presentation, out);
    for (int i = 0; i < presentation->rungs; i++)
        if (presentation->renditions[i].segments > 0)
            print_rung(presentation, i, &audio, out);
}

static int64_t longest_ms(const nvt_presentation *presentation)
{
    double longest = 0;
    for (unsigned i = 0; i < presentation->stream_list->nb_streams; i++)
        longest = FFMAX(longest, presentation->renditions[i].longest);
    return (int64_t)ceil(longest * 1000);
}

void nvt_print_manifest(const nvt_presentation *presentation, const char *draft, AVBPrint *out)
{
    const nvt_rendition *rendition = NULL;
    int64_t ms = longest_ms(presentation);
    for (const char *at = draft, *rest; *at;) {
        if (av_strstart(at, "<Representation id=\"", &rest)) {
            unsigned long index = strtoul(rest, NULL, 10);
            rendition = index < presentation->stream_list->nb_streams ? &presentation->renditions[index] : NULL;
        }
        if (rendition && rendition->codec[0] && av_strstart(at, " codecs=\"", &rest)) {
            av_bprintf(out, " codecs=\"%s", rendition->codec);
            at = strchrnul(rest, '"');
        } else if (rendition && rendition->peak > 0 && av_strstart(at, " bandwidth=\"", &rest)) {
            av_bprintf(out, " bandwidth=\"%" PRId64, rendition->peak);
            at = strchrnul(rest, '"');
        } else if (av_strstart(at, "\tmaxSegmentDuration=\"", &rest)) {
            av_bprintf(out, "\tmaxSegmentDuration=\"PT%" PRId64 ".%03dS", ms / 1000, (int)(ms % 1000));
            at = strchrnul(rest, '"');
        } else if (av_strstart(at, "=\"" NVT_STREAM_PREFIX "$", NULL)) {
            av_bprintf(out, "=\"%s/", presentation->folder);
            at += 2;
        } else {
            av_bprint_chars(out, *at++, 1);
        }
    }
}
