/* Usage: tools_compare [--min-psnr DB] [--video-only] [--any-times] [REFERENCE] OUTPUT
 * Decodes both files, prints what OUTPUT holds as NAME=VALUE lines, and fails unless it looks and sounds like
 * REFERENCE: the same pictures at the same times and shape, audio in sync, and the same cues, chapters and captions. */
#include "transcode/common/av_compat.h"

#include <libavutil/bprint.h>
#include <libavutil/mastering_display_metadata.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include <math.h>
#include <stdbool.h>

enum { SIDE = 32, THUMB = SIDE * SIDE * 3, MAX_FRAMES = 4000, MAX_STREAMS = 16, MAX_CUES = 32 };
enum { BIN_RATE = 200, BINS = 120 * BIN_RATE, MAX_SHIFT = 5 /* bins */, SEARCH = 60 };

typedef struct track {
    AVStream *stream;
    AVCodecContext *decoder;
    double first, next;   /* seconds */
    float loudness[BINS]; /* from first on */
    double cues[MAX_CUES];
    int cue_count;
} track;

typedef struct media {
    AVFormatContext *format;
    track tracks[MAX_STREAMS], *video;
    AVFrame *first;
    struct SwsContext *scaler;
    int frames, errors;
    double times[MAX_FRAMES];
    uint8_t thumbs[MAX_FRAMES][THUMB + 64];
    AVBPrint keys, captions;
} media;

static int failures;

#define EXPECT(condition, ...) ((condition) ? 0 : (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), failures++))

static const char *tag(const AVDictionary *tags, const char *key)
{
    const AVDictionaryEntry *entry = av_dict_get(tags, key, NULL, 0);
    return entry && strcmp(entry->value, "und") != 0 ? entry->value : "";
}

/* In RGB, by the tags or else by the guess that a player makes. */
static void make_thumb(media *m, const AVFrame *frame, uint8_t *thumb)
{
    m->scaler =
        sws_getCachedContext(m->scaler, frame->width, frame->height, frame->format, SIDE, SIDE, AV_PIX_FMT_RGB24,
                             SWS_AREA | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, NULL, NULL, NULL);
    int matrix = frame->colorspace != AVCOL_SPC_UNSPECIFIED ? (int)frame->colorspace
                 : frame->height >= 720                     ? SWS_CS_ITU709
                                                            : SWS_CS_ITU601;
    const int *table = sws_getCoefficients(matrix);
    sws_setColorspaceDetails(m->scaler, table, frame->color_range == AVCOL_RANGE_JPEG, table, 1, 0, 1 << 16, 1 << 16);
    sws_scale(m->scaler, (const uint8_t *const *)frame->data, frame->linesize, 0, frame->height, (uint8_t *[4]){thumb},
              (int[4]){SIDE * 3});
}

static void take_picture(media *m, track *t, const AVFrame *frame, double time)
{
    if (m->frames == MAX_FRAMES)
        return;
    if (!m->frames)
        m->first = av_frame_clone(frame);
    m->times[m->frames] = time;
    make_thumb(m, frame, m->thumbs[m->frames++]);
    AVRational rate = av_guess_frame_rate(m->format, t->stream, NULL);
    t->next = time + (rate.num ? 1 / av_q2d(rate) : 0);
    const AVFrameSideData *cc = av_frame_get_side_data(frame, AV_FRAME_DATA_A53_CC);
    for (size_t i = 0; cc && i + 2 < (size_t)cc->size; i += 3)
        if ((cc->data[i] & 4) && ((cc->data[i + 1] | cc->data[i + 2]) & 0x7f))
            av_bprintf(&m->captions, "%c%c", cc->data[i + 1] & 0x7f, cc->data[i + 2] & 0x7f);
}

static double sample_at(const AVFrame *frame, int channel, int index)
{
    bool planar = av_sample_fmt_is_planar(frame->format);
    const void *data = frame->extended_data[planar ? channel : 0];
    int at = planar ? index : index * nvt_av_channels(frame) + channel;
    enum AVSampleFormat format = av_get_packed_sample_fmt(frame->format);
    return format == AV_SAMPLE_FMT_FLT   ? ((const float *)data)[at]
           : format == AV_SAMPLE_FMT_S16 ? ((const int16_t *)data)[at] / 32768.0
           : format == AV_SAMPLE_FMT_S32 ? ((const int32_t *)data)[at] / 2147483648.0
                                         : 0;
}

static void take_audio(track *t, const AVFrame *frame, double time)
{
    for (int i = 0; i < frame->nb_samples; i++) {
        long bin = lround((time - t->first + (double)i / frame->sample_rate) * BIN_RATE);
        for (int channel = 0; channel < nvt_av_channels(frame) && bin >= 0 && bin < BINS; channel++)
            t->loudness[bin] += (float)fabs(sample_at(frame, channel, i));
    }
    t->next = time + (double)frame->nb_samples / frame->sample_rate;
}

static void decode(media *m, track *t, const AVPacket *packet, AVFrame *frame)
{
    m->errors += avcodec_send_packet(t->decoder, packet) < 0;
    while (avcodec_receive_frame(t->decoder, frame) >= 0) {
        int64_t pts = frame->best_effort_timestamp;
        double time = pts == AV_NOPTS_VALUE ? t->next : (double)pts * av_q2d(t->stream->time_base);
        t->first = isnan(t->first) ? time : t->first;
        m->errors += frame->decode_error_flags != 0;
        if (t == m->video)
            take_picture(m, t, frame, time);
        else
            take_audio(t, frame, time);
    }
}

static void open_track(media *m, track *t, AVStream *stream)
{
    enum AVMediaType type = stream->codecpar->codec_type;
    t->stream = stream;
    t->first = NAN;
    if (type == AVMEDIA_TYPE_VIDEO && !m->video && !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC))
        m->video = t;
    if (t != m->video && type != AVMEDIA_TYPE_AUDIO)
        return;
    const AVCodec *codec = avcodec_find_decoder(stream->codecpar->codec_id);
    t->decoder = avcodec_alloc_context3(codec);
    avcodec_parameters_to_context(t->decoder, stream->codecpar);
    t->decoder->pkt_timebase = stream->time_base;
    t->decoder->flags |= AV_CODEC_FLAG_UNALIGNED;
    if (avcodec_open2(t->decoder, codec, NULL) < 0)
        avcodec_free_context(&t->decoder);
}

static void take_packet(media *m, const AVPacket *packet, AVFrame *frame)
{
    track *t = &m->tracks[packet->stream_index];
    const AVCodecParameters *codec = t->stream->codecpar;
    double time = (double)packet->pts * av_q2d(t->stream->time_base);
    if (t->decoder)
        decode(m, t, packet, frame);
    if (t == m->video && (packet->flags & AV_PKT_FLAG_KEY))
        av_bprintf(&m->keys, " %.3f", time);
    bool blank = codec->codec_id == AV_CODEC_ID_MOV_TEXT && packet->size <= 2;
    if (codec->codec_type == AVMEDIA_TYPE_SUBTITLE && !blank && t->cue_count < MAX_CUES)
        t->cues[t->cue_count++] = time;
}

static void load(media *m, const char *path)
{
    av_bprint_init(&m->keys, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprint_init(&m->captions, 0, AV_BPRINT_SIZE_UNLIMITED);
    if (avformat_open_input(&m->format, path, NULL, NULL) < 0 || avformat_find_stream_info(m->format, NULL) < 0 ||
        m->format->nb_streams > MAX_STREAMS) {
        fprintf(stderr, "%s cannot be read\n", path);
        exit(1);
    }
    int count = (int)m->format->nb_streams;
    for (int i = 0; i < count; i++)
        open_track(m, &m->tracks[i], m->format->streams[i]);
    AVPacket *packet = av_packet_alloc();
    AVFrame *frame = av_frame_alloc();
    for (; av_read_frame(m->format, packet) >= 0; av_packet_unref(packet))
        if (packet->stream_index < count)
            take_packet(m, packet, frame);
    for (int i = 0; i < count; i++)
        if (m->tracks[i].decoder)
            decode(m, &m->tracks[i], NULL, frame);
    av_packet_free(&packet);
    av_frame_free(&frame);
    if (!m->frames) {
        fprintf(stderr, "%s has no picture\n", path);
        exit(1);
    }
}

static double shape(const media *m)
{
    AVRational pixel = av_guess_sample_aspect_ratio(m->format, m->video->stream, m->first);
    return (pixel.num ? av_q2d(pixel) : 1) * m->first->width / m->first->height;
}

static void describe_hdr(const AVFrame *frame)
{
    const AVFrameSideData *data = av_frame_get_side_data(frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
    const AVMasteringDisplayMetadata *display = data ? (const void *)data->data : NULL;
    if (display)
        printf("mastering=red %.3f green %.3f luminance %.4f %.0f\n", av_q2d(display->display_primaries[0][0]),
               av_q2d(display->display_primaries[1][0]), av_q2d(display->min_luminance),
               av_q2d(display->max_luminance));
    data = av_frame_get_side_data(frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL);
    const AVContentLightMetadata *light = data ? (const void *)data->data : NULL;
    if (light)
        printf("light=%u %u\n", light->MaxCLL, light->MaxFALL);
}

static void describe(const media *m)
{
    const AVFrame *f = m->first;
    const uint8_t *centre = m->thumbs[0] + (SIDE / 2 * SIDE + SIDE / 2) * 3;
    printf("frames=%d\nstart=%.3f\nlast=%.3f\nsize=%dx%d\nformat=%s\ncolor=%s %s %s %s\ncentre=%d %d %d\n", m->frames,
           m->times[0], m->times[m->frames - 1], f->width, f->height, av_get_pix_fmt_name(f->format),
           av_color_space_name(f->colorspace), av_color_primaries_name(f->color_primaries),
           av_color_transfer_name(f->color_trc), f->color_range == AVCOL_RANGE_JPEG ? "full" : "limited", centre[0],
           centre[1], centre[2]);
    printf("keys=%s\ncaptions=%s\ntitle=%s\n", m->keys.str + !!m->keys.len, m->captions.str,
           tag(m->format->metadata, "title"));
    describe_hdr(f);
    for (unsigned i = 0; i < m->format->nb_streams && i < MAX_STREAMS; i++) {
        const AVStream *s = m->format->streams[i];
        const AVCodecParameters *p = s->codecpar;
        printf("%s=%s",
               s->disposition & AV_DISPOSITION_ATTACHED_PIC ? "cover" : av_get_media_type_string(p->codec_type),
               avcodec_get_name(p->codec_id));
        if (p->codec_type == AVMEDIA_TYPE_AUDIO)
            printf(" %d channels %.2f s", nvt_av_channels(p), m->tracks[i].next - m->tracks[i].first);
        printf("%s%s%s%s\n", *tag(s->metadata, "language") ? " " : "", tag(s->metadata, "language"),
               s->disposition & AV_DISPOSITION_DEFAULT ? " default" : "",
               s->disposition & AV_DISPOSITION_FORCED ? " forced" : "");
    }
    for (unsigned i = 0; i < m->format->nb_chapters; i++) {
        const AVChapter *c = m->format->chapters[i];
        printf("chapter=%.1f %s\n", (double)c->start * av_q2d(c->time_base), tag(c->metadata, "title"));
    }
}

static void compare_video(const media *a, const media *b, double min_psnr, bool timed)
{
    EXPECT(a->frames == b->frames, "%d frames became %d", a->frames, b->frames);
    EXPECT(fabs(shape(b) / shape(a) - 1) < 0.02, "the shape %.3f became %.3f", shape(a), shape(b));
    for (int i = 0; i < FFMIN(a->frames, b->frames) && !failures; i++) {
        double before = a->times[i] - a->times[0], after = b->times[i] - b->times[0], error = 0.01;
        for (int k = 0; k < THUMB; k++)
            error += pow(a->thumbs[i][k] - b->thumbs[i][k], 2) / THUMB;
        double psnr = 10 * log10(255 * 255 / error);
        EXPECT(psnr >= min_psnr, "frame %d has only %.1f dB", i, psnr);
        EXPECT(!timed || fabs(before - after) < 0.002, "frame %d moved from %.4f s to %.4f s", i, before, after);
    }
    EXPECT(!strcmp(a->captions.str, b->captions.str), "the captions '%s' became '%s'", a->captions.str,
           b->captions.str);
}

/* How alike the two sound, from 0 to 1, when b's bin 0 is a's bin @p offset. */
static double likeness(const track *a, const track *b, long offset)
{
    double both = 0, first = 1e-9, second = 1e-9;
    for (long i = 0; i < BINS && i < (a->next - a->first + 1) * BIN_RATE; i++) {
        double x = a->loudness[i], y = i - offset >= 0 && i - offset < BINS ? b->loudness[i - offset] : 0;
        both += x * y;
        first += x * x;
        second += y * y;
    }
    return both / sqrt(first * second);
}

static void compare_audio(const track *a, double a_zero, const track *b, double b_zero)
{
    long offset = lround(((b->first - b_zero) - (a->first - a_zero)) * BIN_RATE), best = 0;
    double most = 0;
    for (long shift = -SEARCH; shift <= SEARCH && !isnan(a->first + b->first); shift++) {
        double now = likeness(a, b, offset + shift);
        best = now > most ? shift : best;
        most = fmax(most, now);
    }
    EXPECT(most > 0.9, "audio stream %d does not sound like the reference (%.2f)", b->stream->index, most);
    EXPECT(labs(best) < MAX_SHIFT, "audio stream %d is off by %ld ms", b->stream->index, best * 1000 / BIN_RATE);
    EXPECT(fabs((b->next - b_zero) - (a->next - a_zero)) < 0.07, "audio that ended at %.3f s ends at %.3f s",
           a->next - a_zero, b->next - b_zero);
}

static void compare_cues(const track *a, double a_zero, const track *b, double b_zero)
{
    EXPECT(a->cue_count == b->cue_count, "%d cues became %d", a->cue_count, b->cue_count);
    for (int i = 0; i < FFMIN(a->cue_count, b->cue_count); i++)
        EXPECT(fabs((a->cues[i] - a_zero) - (b->cues[i] - b_zero)) < 0.01, "cue %d moved", i);
}

static const track *nth(const media *m, enum AVMediaType type, int n)
{
    for (const track *t = m->tracks; t < m->tracks + MAX_STREAMS && t->stream; t++)
        if (t->stream->codecpar->codec_type == type && n-- == 0)
            return t;
    return NULL;
}

static void compare_tracks(const media *a, const media *b, enum AVMediaType type)
{
    const track *x, *y;
    for (int n = 0; x = nth(a, type, n), y = nth(b, type, n), x && y; n++) {
        const char *before = tag(x->stream->metadata, "language"), *after = tag(y->stream->metadata, "language");
        EXPECT(!strcmp(before, after), "the language '%s' became '%s'", before, after);
        (type == AVMEDIA_TYPE_AUDIO ? compare_audio : compare_cues)(x, a->times[0], y, b->times[0]);
    }
    EXPECT(!x && !y, "the number of %s tracks changed", av_get_media_type_string(type));
}

int main(int argc, char **argv)
{
    static media reference, output;
    double min_psnr = 29;
    bool video_only = false, timed = true;
    int at = 1;
    for (; at < argc - 1 && !strncmp(argv[at], "--", 2); at++) {
        video_only |= !strcmp(argv[at], "--video-only");
        timed &= strcmp(argv[at], "--any-times") != 0;
        if (!strcmp(argv[at], "--min-psnr"))
            min_psnr = strtod(argv[++at], NULL);
    }
    if (at >= argc)
        return 2;
    av_log_set_level(AV_LOG_FATAL);
    load(&output, argv[argc - 1]);
    describe(&output);
    EXPECT(!output.errors, "the output has %d decoding errors", output.errors);
    if (at == argc - 1)
        return failures > 0;
    load(&reference, argv[at]);
    compare_video(&reference, &output, min_psnr, timed);
    if (!video_only) {
        compare_tracks(&reference, &output, AVMEDIA_TYPE_AUDIO);
        compare_tracks(&reference, &output, AVMEDIA_TYPE_SUBTITLE);
        EXPECT(reference.format->nb_chapters == output.format->nb_chapters, "the number of chapters changed");
    }
    return failures > 0;
}
