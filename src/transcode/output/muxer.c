#include "transcode/output/muxer.h"

#include "transcode/common/avio_fd.h"
#include "transcode/common/language.h"
#include "transcode/common/stream_list.h"
#include "transcode/common/url.h"
#include "transcode/output/mp4_tags.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>

#define CUE_TICKS 200000
#define LONGEST_BLANK (3600 * (int64_t)CUE_TICKS)
/* Microseconds. */
#define STREAM_FRAGMENT (2 * AV_TIME_BASE)
#define RECORDING_FRAGMENT (AV_TIME_BASE / 2)
#define LIVE_INTERLEAVE AV_TIME_BASE
#define FLV_FIRST_INTERLEAVE (600 * (int64_t)AV_TIME_BASE) /* of sound that waits for the first picture */

static bool is_format(const nvt_muxer *muxer, const char *names)
{
    return av_match_name(muxer->format->oformat->name, names);
}

bool nvt_muxer_is_mp4(const nvt_muxer *muxer)
{
    return is_format(muxer, "mp4,mov");
}

static bool has_fragments(const nvt_muxer *muxer)
{
    return nvt_muxer_is_mp4(muxer) && muxer->muxing != NVT_MUX_FILE;
}

/* Whether packets stay in memory until we end their fragment or, in Matroska, their cluster. */
static bool writes_in_parts(const nvt_muxer *muxer)
{
    return has_fragments(muxer) || (muxer->muxing == NVT_MUX_RECORDING && is_format(muxer, "matroska,webm"));
}

static void begin_fragment(nvt_muxer *muxer)
{
    for (unsigned i = 0; i < muxer->format->nb_streams; i++)
        muxer->fragment_starts[i] = AV_NOPTS_VALUE;
}

/* FFmpeg's muxers of MP4 and MPEG-TS leave out a language that is not of three letters. That of QuickTime knows each by
 * one code only. */
static void spell_language(const nvt_muxer *muxer, AVStream *stream)
{
    const AVDictionaryEntry *entry = av_dict_get(stream->metadata, "language", NULL, 0);
    char code[NVT_LANGUAGE_SIZE];
    if (!entry || !nvt_language_tag(entry->value, code) || !nvt_language_is_common(code))
        return;
    bool mov = is_format(muxer, "mov"), ts = is_format(muxer, "mpegts");
    if (!mov && (strlen(entry->value) == 3 || !(ts || nvt_muxer_is_mp4(muxer))))
        return;
    nvt_language_code(code, ts);
    if (mov && !av_match_name(code, "ces,fra,ron,slk") && nvt_language_tag(entry->value, code))
        nvt_language_code(code, true);
    av_dict_set(&stream->metadata, "language", mov && strcmp(code, "swe") == 0 ? "sve" : code, 0);
}

static void prepare_stream(const nvt_muxer *muxer, AVStream *stream)
{
    AVCodecParameters *codec = stream->codecpar;
    codec->codec_tag = nvt_muxer_is_mp4(muxer) ? nvt_sample_entry_type(codec->codec_id, false) : 0;
    spell_language(muxer, stream);
    if (!stream->sample_aspect_ratio.num)
        stream->sample_aspect_ratio = codec->sample_aspect_ratio;
    /* The format ends a cue with a blank once any track has counted more ticks, and then guesses the blank's length,
     * which can put off the next cue. With finer ticks than all others, that happens only after a long pause. */
    if (codec->codec_id == AV_CODEC_ID_MOV_TEXT && has_fragments(muxer))
        stream->time_base = (AVRational){1, CUE_TICKS};
}

int nvt_muxer_create(nvt_muxer *muxer, const nvt_output *output, const AVFormatContext *stream_list, nvt_muxing muxing)
{
    bool from_caller = nvt_url_kind_of(output->settings->input) == NVT_URL_CALLER;
    *muxer = (nvt_muxer){
        .stream_list = stream_list, .muxing = muxing, .audio_may_lack = output->live_input || from_caller, .fd = -1};
    /* The MPEG-TS muxer goes by this extension for Blu-ray's longer packets. */
    bool bluray = strcasecmp(nvt_url_extension(output->name), ".m2ts") == 0;
    const char *url = output->container->live ? output->name : bluray ? "output.m2ts" : "output";
    int code = avformat_alloc_output_context2(&muxer->format, output->container->format, NULL, url);
    if (code < 0)
        return code;
    AVFormatContext *made = muxer->format;
    code = nvt_stream_list_copy(made, stream_list, 0);
    for (unsigned i = 0; code >= 0 && i < made->nb_streams; i++)
        prepare_stream(muxer, made->streams[i]);
    made->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL; /* FLAC in MP4, before FFmpeg 6 */
    made->flush_packets = muxing != NVT_MUX_FILE;
    if (is_format(muxer, "mpegts"))
        made->max_delay = NVT_TS_DELAY;
    if (output->live_input || output->container->live)
        made->max_interleave_delta = LIVE_INTERLEAVE;
    /* Pictures that still wait for sound when a fragment ends are stored only with the next, so a kill loses both. */
    if (muxing == NVT_MUX_RECORDING && writes_in_parts(muxer))
        made->max_interleave_delta = RECORDING_FRAGMENT;
    muxer->interleave = made->max_interleave_delta;
    muxer->earliest = INT64_MAX;
    if (!(muxer->fragment_starts = av_calloc(made->nb_streams, sizeof *muxer->fragment_starts)))
        return AVERROR(ENOMEM);
    begin_fragment(muxer);
    if (code < 0 || !nvt_muxer_is_mp4(muxer) || made->streams[0]->codecpar->extradata_size < 1 ||
        made->streams[0]->codecpar->extradata[0] != 0) /* only Annex B needs fitting */
        return code;
    nvt_sample_entry_start(&muxer->entry, made->streams[0]->codecpar);
    return nvt_sample_entry_pack(&muxer->entry, made->streams[0]->codecpar);
}

int nvt_muxer_start(nvt_muxer *muxer, AVIOContext *io, AVDictionary **options)
{
    bool fragments = has_fragments(muxer);
    if (nvt_muxer_is_mp4(muxer) && (fragments || !muxer->index_last))
        av_dict_set(options, "movflags", fragments ? "+frag_keyframe+delay_moov+default_base_moof" : "+faststart", 0);
    if (is_format(muxer, "flv") && muxer->muxing == NVT_MUX_STREAM)
        av_dict_set(options, "flvflags", "+no_duration_filesize", 0);
    if (is_format(muxer, "matroska,webm"))
        av_dict_set(options, "default_mode", "passthrough", 0);
    muxer->format->pb = muxer->io = io;
    int code = fragments ? avio_open_dyn_buf(&muxer->format->pb) : 0;
    if (code >= 0)
        code = (nvt_muxer_is_mp4(muxer) ? nvt_mp4_write_header : avformat_write_header)(muxer->format, options);
    av_dict_free(options);
    return code;
}

/* The MP4 muxer reads the file back to put the index in front. */
static int open_again(AVFormatContext *format, AVIOContext **io, const char *url, int flags, AVDictionary **options)
{
    (void)url;
    (void)options;
    const nvt_muxer *muxer = format->opaque;
    if (flags != AVIO_FLAG_READ)
        return AVERROR(EPERM);
    nvt_avio_fd_write_back(muxer->io);
    *io = nvt_avio_fd_open(muxer->fd, false, true, NULL);
    return *io ? 0 : AVERROR(ENOMEM);
}

static void close_reader(AVFormatContext *format, AVIOContext *io)
{
    nvt_muxer *muxer = format->opaque;
    muxer->read_error = io->error;
    nvt_avio_fd_close(&io);
}

NVT_AV_IO_CLOSE(close_again, close_reader)

int nvt_muxer_start_fd(nvt_muxer *muxer, int fd, const nvt_cancel *cancel)
{
    AVIOContext *io = fd >= 0 ? nvt_avio_fd_open(fd, true, muxer->muxing != NVT_MUX_STREAM, cancel) : NULL;
    if (fd >= 0 && !io)
        return AVERROR(ENOMEM);
    if (io && !nvt_muxer_is_mp4(muxer)) /* that is written a second time */
        nvt_avio_fd_write_back(io);
    muxer->fd = fd;
    muxer->format->opaque = muxer;
    muxer->format->io_open = open_again;
    muxer->format->NVT_AV_IO_CLOSE_FIELD = close_again;
    AVDictionary *options = NULL;
    return nvt_muxer_start(muxer, io, &options);
}

static bool awaits_header(const nvt_muxer *muxer)
{
    return muxer->format->pb != muxer->io;
}

/* Once the first fragment is there: keeps the boxes before it, and lets the format write directly. */
static void take_header(nvt_muxer *muxer)
{
    int size = avio_close_dyn_buf(muxer->format->pb, &muxer->header);
    muxer->format->pb = muxer->io;
    if (!muxer->header)
        return;
    avio_write(muxer->io, muxer->header, size);
    avio_flush(muxer->io);
    for (bool last = false; !last && size - muxer->header_size >= 8;) {
        const uint8_t *box = muxer->header + muxer->header_size;
        last = memcmp(box + 4, "moov", 4) == 0;
        muxer->header_size += (int)av_clip64(AV_RB32(box), 8, size - muxer->header_size);
    }
}

/* A recording's header is overwritten. A stream gets a second one, as Media Source Extensions allow. */
static void allow_in_band(nvt_muxer *muxer)
{
    nvt_sample_entry_allow_in_band(muxer->header, muxer->header_size);
    int64_t end = avio_tell(muxer->io);
    if (muxer->muxing == NVT_MUX_RECORDING)
        avio_seek(muxer->io, 0, SEEK_SET);
    avio_write(muxer->io, muxer->header, muxer->header_size);
    if (muxer->muxing == NVT_MUX_RECORDING)
        avio_seek(muxer->io, end, SEEK_SET);
    muxer->header_in_band = true;
}

static void update_header(nvt_muxer *muxer)
{
    if (awaits_header(muxer) && avio_tell(muxer->format->pb) > 0)
        take_header(muxer);
    if (muxer->header && muxer->entry.changes > 0 && !muxer->header_in_band && muxer->entry.codec != NVT_AV1)
        allow_in_band(muxer);
}

/* The header tells when each track starts, so it waits for their first packets; if they may never come, not for long.
 */
static bool header_is_ready(const nvt_muxer *muxer, bool late)
{
    for (unsigned i = 0; i < muxer->format->nb_streams; i++) {
        const AVStream *stream = muxer->format->streams[i];
        bool awaited =
            i == 0 || (stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO && !(late && muxer->audio_may_lack));
        if (awaited && stream->nb_frames == 0)
            return false;
    }
    return true;
}

/* MP4's own frag_duration loses track of the times where there are subtitles, and Matroska's cluster_time_limit does
 * not count a stream that is catching up. A recording's sound ends fragments too, where pictures stop or come late. */
static int end_fragment(nvt_muxer *muxer, const AVPacket *packet)
{
    const AVStream *stream = muxer->stream_list->streams[packet->stream_index];
    bool recording = muxer->muxing == NVT_MUX_RECORDING, picture = packet->stream_index == 0;
    if (!picture && !(recording && stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO))
        return 0;
    int64_t time = av_rescale_q(packet->dts, stream->time_base, AV_TIME_BASE_Q);
    int64_t length = !recording ? STREAM_FRAGMENT : picture ? RECORDING_FRAGMENT : 2 * RECORDING_FRAGMENT;
    int64_t *start = &muxer->fragment_starts[packet->stream_index];
    if (*start == AV_NOPTS_VALUE)
        *start = time;
    int64_t span = time - *start;
    bool first = awaits_header(muxer);
    if (span < length || (first && !header_is_ready(muxer, picture && span > length + LIVE_INTERLEAVE)))
        return 0;
    begin_fragment(muxer);
    *start = time;
    int code = av_write_frame(muxer->format, NULL);
    if (code >= 0 && first) /* that was the header alone */
        code = av_write_frame(muxer->format, NULL);
    if (code < 0 || !nvt_muxer_is_mp4(muxer))
        return code;
    /* So that the next fragment states its own times, and does not take them from the lengths before. */
    return av_opt_set(muxer->format->priv_data, "movflags", "+frag_discont", 0);
}

/* A sample's length has 31 bits, which hold under three hours of CUE_TICKS. So a longer pause gets several blanks. */
static int bridge_pause(nvt_muxer *muxer, const AVPacket *cue)
{
    if (!muxer->cue_ends && !(muxer->cue_ends = av_calloc(muxer->format->nb_streams, sizeof *muxer->cue_ends)))
        return AVERROR(ENOMEM);
    int64_t *end = &muxer->cue_ends[cue->stream_index];
    AVPacket *blank = av_packet_alloc();
    int code = blank ? 0 : AVERROR(ENOMEM);
    while (code >= 0 && (*end += LONGEST_BLANK) < cue->dts && (code = av_new_packet(blank, 2)) >= 0) {
        AV_WB16(blank->data, 0); /* the text's length */
        blank->stream_index = cue->stream_index;
        blank->pts = blank->dts = *end;
        blank->duration = FFMIN(LONGEST_BLANK, cue->dts - *end);
        blank->flags = AV_PKT_FLAG_KEY;
        code = av_interleaved_write_frame(muxer->format, blank);
    }
    av_packet_free(&blank);
    *end = cue->dts + cue->duration;
    return code;
}

/* FLV refuses any packet whose time lies before that of the first one written. So sound waits for the first picture,
 * which lookahead delays; and of sound that comes only after that was written, what lies before it is left out. */
static bool admit_to_flv(nvt_muxer *muxer, const AVPacket *packet)
{
    AVFormatContext *format = muxer->format;
    format->max_interleave_delta = muxer->pictures ? muxer->interleave : FLV_FIRST_INTERLEAVE;
    if (format->streams[0]->nb_frames == 0)
        muxer->earliest = FFMIN(muxer->earliest, packet->dts);
    return packet->stream_index == 0 || packet->dts >= muxer->earliest;
}

/* Beyond these spans the formats would write wrong times. */
static bool can_count(nvt_muxer *muxer, const AVPacket *picture)
{
    int64_t step = muxer->pictures > 1 ? picture->dts - muxer->last_dts : 0, delay = picture->pts - picture->dts;
    muxer->last_dts = picture->dts;
    return nvt_muxer_is_mp4(muxer) ? FFMAX(step, delay) < INT32_MAX : !is_format(muxer, "flv") || delay < 1 << 23;
}

static int write_now(nvt_muxer *muxer, AVPacket *packet)
{
    int index = packet->stream_index;
    const AVStream *stream = muxer->format->streams[index];
    int code = writes_in_parts(muxer) ? end_fragment(muxer, packet) : 0;
    if (code >= 0 && index == 0)
        code = nvt_sample_entry_fit(&muxer->entry, packet);
    if (code < 0)
        return code;
    muxer->pictures += index == 0;
    update_header(muxer);
    av_packet_rescale_ts(packet, muxer->stream_list->streams[index]->time_base, stream->time_base);
    packet->pos = -1;
    if (index == 0 && !can_count(muxer, packet))
        return AVERROR(ERANGE);
    if (is_format(muxer, "flv") && !admit_to_flv(muxer, packet)) {
        av_packet_unref(packet);
        return 0;
    }
    /* These hold one description of AAC; told a second, FFmpeg 5's Matroska muxer writes over its own header. */
    if (stream->codecpar->codec_id == AV_CODEC_ID_AAC && stream->codecpar->extradata_size > 0 &&
        is_format(muxer, "matroska,mp4,mov") && av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL))
        av_packet_free_side_data(packet);
    if (stream->codecpar->codec_id == AV_CODEC_ID_MOV_TEXT && has_fragments(muxer))
        code = bridge_pause(muxer, packet);
    if (code >= 0)
        code = av_interleaved_write_frame(muxer->format, packet);
    update_header(muxer);
    return muxer->io && muxer->io->error < 0 ? muxer->io->error : code;
}

/* A fragment states how long its last picture lasts, in decoding order, which only the next one tells. */
int nvt_muxer_write(nvt_muxer *muxer, AVPacket *packet)
{
    if (packet->stream_index != 0 || !has_fragments(muxer))
        return write_now(muxer, packet);
    int code = 0;
    if (muxer->held) {
        muxer->held->duration = packet->dts - muxer->held->dts;
        code = write_now(muxer, muxer->held);
        av_packet_free(&muxer->held);
    }
    muxer->held = av_packet_clone(packet);
    return code >= 0 && !muxer->held ? AVERROR(ENOMEM) : code;
}

int nvt_muxer_finish(nvt_muxer *muxer)
{
    int code = muxer->held ? write_now(muxer, muxer->held) : 0;
    av_packet_free(&muxer->held);
    if (code >= 0)
        code = av_write_trailer(muxer->format);
    if (!muxer->io)
        return code;
    update_header(muxer);
    avio_flush(muxer->io);
    return muxer->io->error < 0 ? muxer->io->error : muxer->read_error < 0 ? muxer->read_error : code;
}

void nvt_muxer_free(nvt_muxer *muxer)
{
    if (muxer->format && awaits_header(muxer))
        avio_close_dyn_buf(muxer->format->pb, &muxer->header);
    if (muxer->format && muxer->fd >= 0)
        nvt_avio_fd_close(&muxer->io);
    avformat_free_context(muxer->format);
    av_free(muxer->header);
    av_free(muxer->fragment_starts);
    av_free(muxer->cue_ends);
    av_packet_free(&muxer->held);
    *muxer = (nvt_muxer){0};
}
