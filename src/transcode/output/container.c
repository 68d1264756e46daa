#include "transcode/output/output.h"

#include "core/error.h"
#include "transcode/common/network.h"
#include "transcode/common/url.h"
#include "transcode/output/adts.h"

#include <libavcodec/avcodec.h>
#include <libavutil/avstring.h>

#include <sys/stat.h>

typedef struct row {
    const char *muxer;
    const char *names;  /* for "format", and as extensions */
    const char *codecs; /* NULL leaves it to the muxer */
    nvt_container container;
} row;

static const row rows[] = {
    {"mp4",
     "mp4,m4v",
     "h264,hevc,av1,aac,mp3,mp2,ac3,eac3,dts,opus,flac,alac,mov_text,mjpeg,png",
     {.name = "MP4",
      .extension = "mp4",
      .rotation = true,
      .chapters = true,
      .cover_art = true,
      .web_audio = true,
      .audio_tracks = INT_MAX,
      .audio = AV_CODEC_ID_AAC,
      .subtitles = AV_CODEC_ID_MOV_TEXT}},
    {"mov",
     "mov",
     "h264,hevc,aac,mp3,ac3,eac3,alac,pcm_s16le,pcm_s16be,pcm_s24le,pcm_s24be,pcm_f32le,mov_text",
     {.name = "QuickTime",
      .extension = "mov",
      .rotation = true,
      .chapters = true,
      .audio_tracks = INT_MAX,
      .audio = AV_CODEC_ID_AAC,
      .subtitles = AV_CODEC_ID_MOV_TEXT}},
    {"matroska",
     "mkv,matroska",
     NULL,
     {.name = "Matroska",
      .extension = "mkv",
      .chapters = true,
      .attachments = true,
      .audio_tracks = INT_MAX,
      .audio = AV_CODEC_ID_AAC,
      .subtitles = AV_CODEC_ID_SUBRIP}},
    {"webm",
     "webm",
     "av1,opus,vorbis,webvtt",
     {.name = "WebM",
      .extension = "webm",
      .chapters = true,
      .audio_tracks = INT_MAX,
      .audio = AV_CODEC_ID_OPUS,
      .subtitles = AV_CODEC_ID_WEBVTT}},
    {"mpegts",
     "ts,mpegts,m2ts,mts",
     "h264,hevc,aac,aac_latm,mp3,mp2,ac3,eac3,dts,opus,dvb_subtitle,dvb_teletext",
     {.name = "MPEG-TS", .extension = "ts", .header_changes = true, .audio_tracks = INT_MAX, .audio = AV_CODEC_ID_AAC}},
    {"flv",
     "flv",
     LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 100) ? "h264,hevc,av1,aac" : "h264,aac",
     {.name = "FLV",
      .extension = "flv",
      .header_changes = true,
      .web_audio = true,
      .audio_tracks = 1,
      .audio = AV_CODEC_ID_AAC}},
    {"hls",
     "hls,m3u8",
     "h264,hevc,av1,aac,mp3,ac3,eac3,opus",
     {.name = "HLS", .extension = "m3u8", .web_audio = true, .audio_tracks = INT_MAX, .audio = AV_CODEC_ID_AAC}},
    {"dash",
     "dash,mpd",
     "h264,hevc,av1,aac,mp3,ac3,eac3,opus",
     {.name = "DASH", .extension = "mpd", .web_audio = true, .audio_tracks = INT_MAX, .audio = AV_CODEC_ID_AAC}},
    {"rtsp",
     "rtsp",
     "h264,hevc,aac,opus",
     {.name = "RTSP", .extension = "", .header_changes = true, .audio_tracks = 1, .audio = AV_CODEC_ID_AAC}},
    {"h264", "h264,264,avc", "h264", {.name = "raw H.264", .extension = "h264", .header_changes = true}},
    {"hevc", "hevc,h265,265", "hevc", {.name = "raw HEVC", .extension = "hevc", .header_changes = true}},
    {"obu", "obu", "av1", {.name = "raw AV1", .extension = "obu", .header_changes = true}},
    {"ivf", "ivf", "av1", {.name = "IVF", .extension = "ivf", .header_changes = true}},
    {"null",
     "null",
     NULL,
     {.name = "nothing",
      .extension = "null",
      .header_changes = true,
      .rotation = true,
      .chapters = true,
      .attachments = true,
      .audio_tracks = INT_MAX,
      .audio = AV_CODEC_ID_AAC,
      .subtitles = AV_CODEC_ID_SUBRIP}},
};

static const row packets_row = {"null",
                                "",
                                NULL,
                                {.name = "a program's packets",
                                 .extension = "",
                                 .header_changes = true,
                                 .web_audio = true,
                                 .packets = true,
                                 .audio_tracks = INT_MAX,
                                 .audio = AV_CODEC_ID_AAC}};

#define KNOWN_NAMES "mp4, mov, mkv, webm, ts, flv, hls, dash, h264, hevc, obu, ivf or null"

static const row *find_row(const char *name)
{
    for (size_t i = 0; i < NVT_COUNT(rows); i++)
        if (*name && av_match_name(name, rows[i].names))
            return &rows[i];
    return NULL;
}

static bool holds(const row *found, enum AVCodecID codec)
{
    nvt_av_output_format *format = av_guess_format(found->muxer, NULL, NULL);
    if (found->codecs)
        return av_match_name(avcodec_get_name(codec), found->codecs);
    if (format->flags & AVFMT_NOFILE)
        return true;
    /* The muxer claims some that it then refuses, or that no player finds again. */
    return !av_match_name(avcodec_get_name(codec), "aac_latm,cook,ra_288,sipr,atrac3,text") &&
           avformat_query_codec(format, codec, FF_COMPLIANCE_NORMAL) == 1;
}

uint32_t nvt_container_bit(const nvt_container *container)
{
    return UINT32_C(1) << (find_row(container->format->name) - rows);
}

bool nvt_container_carries(const nvt_container *container, enum AVCodecID codec)
{
    if (container->packets)
        return avcodec_get_type(codec) == AVMEDIA_TYPE_VIDEO || avcodec_get_type(codec) == AVMEDIA_TYPE_AUDIO;
    if (codec == AV_CODEC_ID_WEBVTT && container->segment > 0 && container->subtitles == codec)
        return true;
    for (size_t i = 0; i < NVT_COUNT(rows) && avcodec_get_type(codec) == AVMEDIA_TYPE_AUDIO; i++)
        if ((container->sharers >> i & 1) && rows[i].container.audio_tracks > 0 && !holds(&rows[i], codec))
            return false;
    return holds(find_row(container->format->name), codec);
}

bool nvt_container_plays(const nvt_container *container, const AVCodecParameters *audio)
{
    /* Chromium refuses both in segments. */
    if (container->segment > 0 && nvt_aac_lists_channels(audio))
        return false;
    if (container->fragments && audio->codec_id == AV_CODEC_ID_MP3)
        return false;
    bool web = audio->codec_id == AV_CODEC_ID_AAC || audio->codec_id == AV_CODEC_ID_MP3;
    return nvt_container_carries(container, audio->codec_id) && (web || !container->web_audio);
}

bool nvt_output_is_pipe(const char *name)
{
    struct stat about;
    return nvt_url_kind_of(name) == NVT_URL_PIPE || nvt_url_kind_of(name) == NVT_URL_CALLER ||
           strcmp(name, "/dev/stdout") == 0 || av_strstart(name, "/dev/fd/", NULL) ||
           (stat(name, &about) == 0 && (S_ISFIFO(about.st_mode) || S_ISCHR(about.st_mode)));
}

static const char *default_format(const char *output, const nvt_scheme *scheme)
{
    if (scheme)
        return scheme->transport == NVT_RTMP ? "flv" : scheme->transport == NVT_RTSP ? "rtsp" : "ts";
    const char *extension = nvt_url_extension(output);
    if (*extension)
        return extension + 1;
    return strcmp(output, "/dev/null") == 0 ? "null" : nvt_output_is_pipe(output) ? "mkv" : "";
}

bool nvt_name_tells_format(const char *name)
{
    if (nvt_url_kind_of(name) == NVT_URL_NETWORK)
        return av_strstart(name, "rtmp", NULL) || av_strstart(name, "rtsp", NULL);
    const char *extension = nvt_url_extension(name);
    return *extension && find_row(extension + 1);
}

static nvt_status choose_row(const nvt_settings *settings, const nvt_scheme *scheme, const row **found, nvt_error *err)
{
    bool named = av_strcasecmp(settings->format, "auto") != 0;
    const char *usual = default_format(settings->output, scheme);
    *found = !named && nvt_url_kind_of(settings->output) == NVT_URL_CALLER ? &packets_row
                                                                           : find_row(named ? settings->format : usual);
    if (!*found && named)
        return nvt_fail(err, NVT_ERR_INVALID, "format=%s is not known; use " KNOWN_NAMES, settings->format);
    if (!*found)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "the name %s does not tell the container; end it in .mp4, .mkv, .ts or .m3u8, or set format "
                        "to " KNOWN_NAMES,
                        settings->output);
    bool fixed = scheme && (scheme->transport == NVT_RTMP || scheme->transport == NVT_RTSP);
    if (fixed ? *found != find_row(usual) : *found == find_row("rtsp"))
        return nvt_fail(err, NVT_ERR_INVALID, "%s cannot go to this output; leave format out",
                        (*found)->container.name);
    return NVT_OK;
}

static nvt_status check_use(const nvt_settings *settings, const nvt_container *container, nvt_error *err)
{
    if (!nvt_container_carries(container, nvt_av_codec_id(settings->codec))) {
        int other = 0;
        while (other < NVT_AV1 && !nvt_container_carries(container, nvt_av_codec_id(other)))
            other++;
        return nvt_fail(err, NVT_ERR_INVALID, "%s cannot hold %s; set codec to %s, or use another container",
                        container->name, nvt_codec_name(settings->codec), nvt_codec_name(other));
    }
    bool segmented = av_match_name(container->format->name, "hls,dash"),
         timed = strstr(settings->output, NVT_TIME_MARK);
    if (timed && (segmented || container->live || nvt_output_is_pipe(settings->output)))
        return nvt_fail(err, NVT_ERR_INVALID,
                        NVT_TIME_MARK " is for the name of a file, such as " NVT_TIME_MARK ".mp4");
    if (timed && settings->new_file_every < 1)
        return nvt_fail(err, NVT_ERR_INVALID, "new-file-every must be a time of 1 s or more");
    if (segmented && !container->fragments && (settings->codec == NVT_AV1 || settings->audio == NVT_AUDIO_OPUS))
        return nvt_fail(err, NVT_ERR_INVALID, "MPEG-TS segments cannot hold AV1 or Opus; set segment-format to cmaf");
    if (segmented && !container->restartable)
        return nvt_fail(err, NVT_ERR_INVALID, "%s is made of several files; name one on disk as the output",
                        container->name);
    if (segmented && settings->segment < 0.1)
        return nvt_fail(err, NVT_ERR_INVALID, "segment must be a time of 0.1 s or more");
    bool each = strstr(settings->output, NVT_RUNG_MARK);
    if (each && !*settings->ladder)
        return nvt_fail(err, NVT_ERR_INVALID, "the output's name has " NVT_RUNG_MARK ", but no ladder is set");
    return NVT_OK;
}

nvt_status nvt_container_of(const nvt_settings *settings, nvt_container *container, nvt_error *err)
{
    nvt_url_kind kind = nvt_url_kind_of(settings->output);
    const nvt_scheme *scheme = NULL;
    const row *found = NULL;
    nvt_status status = kind == NVT_URL_NETWORK ? nvt_scheme_find(settings->output, true, &scheme, err) : NVT_OK;
    if (status == NVT_OK)
        status = choose_row(settings, scheme, &found, err);
    if (status != NVT_OK)
        return status;

    nvt_container chosen = found->container;
    chosen.format = av_guess_format(found->muxer, NULL, NULL);
    if (!chosen.format)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "these FFmpeg libraries cannot write %s", chosen.name);
    chosen.global_headers = true; /* muxers that repeat them in the stream make them from these */
    chosen.live = scheme != NULL;
    chosen.restartable = !scheme && (found == find_row("null") || !nvt_output_is_pipe(settings->output));
    chosen.timed = strstr(settings->output, NVT_TIME_MARK);
    if (chosen.timed)
        chosen.restartable = chosen.chapters = false;
    chosen.cover_art &= chosen.restartable;
    chosen.attachments &= !chosen.live;
    if (av_match_name(found->muxer, "hls,dash"))
        chosen.segment = settings->segment;
    if (chosen.segment > 0 && (NVT_ASKED(settings, subtitles) || *settings->add_subtitles))
        chosen.subtitles = AV_CODEC_ID_WEBVTT;
    if (found == find_row("hls"))
        chosen.header_changes = settings->segment_format == NVT_SEGMENTS_AUTO
                                    ? settings->codec == NVT_H264 && settings->audio != NVT_AUDIO_OPUS
                                    : settings->segment_format == NVT_SEGMENTS_TS;
    chosen.fragments = chosen.segment > 0 && !chosen.header_changes;
    chosen.sets_apart = chosen.fragments || av_match_name(found->muxer, "mp4,mov");
    chosen.delimits = found == find_row("mpegts") || (chosen.segment > 0 && !chosen.fragments);
    *container = chosen;
    return check_use(settings, &chosen, err);
}
