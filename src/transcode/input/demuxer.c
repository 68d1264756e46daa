#include "transcode/input/demuxer.h"

#include "core/error.h"
#include "core/pixel_format.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/avio_fd.h"
#include "transcode/common/tls.h"
#include "transcode/common/url.h"
#include "transcode/input/spool.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/pixdesc.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* These open other files or hosts by their own means, where they cannot be watched. */
#define UNCONFINED_FORMATS "concat,dash,imf,sdp,vobsub,avisynth,vapoursynth"
/* These draw any text as a video. */
#define TEXT_FORMATS "tty,bin,xbin,adf,idf"

#define PROBE_BYTES (32 << 20)
#define PROBE_SECONDS 10
#define MAX_AHEAD 256 /* packets */

static double read_limit(const nvt_demuxer *demuxer)
{
    bool watched = demuxer->scheme && demuxer->scheme->transport != NVT_HTTP;
    return watched ? demuxer->settings->network_timeout : NVT_NO_LIMIT;
}

nvt_status nvt_demuxer_fail(const nvt_demuxer *demuxer, int code, nvt_error *err)
{
    if (nvt_cancelled(demuxer->watch.cancel))
        return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled");
    if (code == AVERROR(ENOMEM))
        return nvt_fail(err, NVT_ERR_INPUT, "cannot read %s: it needs more memory than there is, or is damaged",
                        demuxer->shown);
    if (demuxer->parts.strayed)
        return nvt_fail(err, NVT_ERR_INPUT,
                        "%s points to a file or address that it may not: a playlist on disk can use only files under "
                        "its own folder, and one on the web only the web",
                        demuxer->shown);
    const nvt_hls_parts *parts = &demuxer->parts;
    const char *shown = parts->failed ? parts->name : demuxer->shown;
    code = parts->failed ? parts->error : code;
    bool broken = demuxer->watch.expired || !demuxer->io || demuxer->io->error < 0;
    if (!broken && (code == AVERROR_INVALIDDATA || code == AVERROR_EOF))
        return nvt_fail(err, NVT_ERR_INPUT, "%s is not a video in a known format, or is damaged or cut short%s",
                        demuxer->shown, demuxer->seekable || demuxer->scheme ? "" : "; raw video needs input-size");
    char text[AV_ERROR_MAX_STRING_SIZE];
    bool doubtful = demuxer->scheme && code != NVT_AVERROR_CERTIFICATE && code != NVT_AVERROR_NO_RANGES;
    return nvt_fail(err, NVT_ERR_INPUT, "cannot read %s: %s%s%s", shown,
                    nvt_io_watch_cause(&demuxer->watch, code, text),
                    doubtful ? "; check the address, and that the stream is running" : "",
                    nvt_tls_remedy(demuxer->settings->input, code, demuxer->settings));
}

/* Every file or connection that a demuxer opens beyond the first comes through here. */
static int open_part(AVFormatContext *format, AVIOContext **io, const char *url, int flags, AVDictionary **options)
{
    nvt_demuxer *demuxer = format->opaque;
    if (!demuxer || !options || flags != AVIO_FLAG_READ)
        return AVERROR(EPERM);
    return nvt_hls_part_open(&demuxer->parts, url, options, &format->interrupt_callback, io);
}

static void end_part(AVFormatContext *format, AVIOContext *io)
{
    nvt_demuxer *demuxer = format->opaque;
    nvt_hls_part_close(&demuxer->parts, io);
}

NVT_AV_IO_CLOSE(close_part, end_part)

static nvt_status open_local(nvt_demuxer *demuxer, nvt_error *err)
{
    const char *name = demuxer->settings->input;
    bool piped = nvt_url_kind_of(name) == NVT_URL_PIPE;
    if (piped && isatty(STDIN_FILENO))
        return nvt_fail(err, NVT_ERR_INPUT, "standard input is a terminal; pipe a video into it, or name a file");
    /* O_NONBLOCK, because opening a FIFO would wait for its writer where no cancel reaches. */
    int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return nvt_fail(err, NVT_ERR_INPUT, "cannot open %s: %s", demuxer->shown, av_err2str(AVERROR(errno)));

    struct stat about;
    demuxer->seekable = fstat(fd, &about) == 0 && S_ISREG(about.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
    if (!demuxer->seekable)
        fcntl(fd, F_SETPIPE_SZ, 1 << 20); /* raw video comes faster through a larger pipe */
    demuxer->io = nvt_avio_fd_open(fd, false, demuxer->seekable, demuxer->watch.cancel);
    if (!demuxer->io) {
        close(fd);
        return nvt_no_memory(err);
    }
    demuxer->fd = fd;
    return NVT_OK;
}

static int start_download(nvt_demuxer *demuxer, const AVDictionary *options)
{
    const nvt_settings *settings = demuxer->settings;
    demuxer->web = (nvt_web){settings, &demuxer->watch, settings->reconnect, .warned = demuxer->web.warned};
    demuxer->parts.web = &demuxer->web;
    demuxer->parts.protocols = demuxer->scheme->protocols;
    int code = nvt_download_open(&demuxer->web, settings->input, options, false, &demuxer->io);
    if (code >= 0) {
        demuxer->seekable = demuxer->io->seekable & AVIO_SEEKABLE_NORMAL;
        nvt_io_watch_start(&demuxer->watch, read_limit(demuxer));
    }
    return code;
}

static nvt_status fail_to_connect(nvt_demuxer *demuxer, int code, nvt_error *err)
{
    AVIOInterruptCB callback = nvt_io_watch_callback(&demuxer->watch);
    if (demuxer->scheme->transport != NVT_HTTP)
        code = nvt_tls_diagnose(demuxer->settings->input, code, demuxer->settings, &callback);
    return nvt_demuxer_fail(demuxer, code, err);
}

static nvt_status connect_url(nvt_demuxer *demuxer, nvt_error *err)
{
    const nvt_settings *settings = demuxer->settings;
    nvt_status status = nvt_tls_check_settings(settings, err);
    if (status == NVT_OK)
        status = nvt_scheme_find(settings->input, false, &demuxer->scheme, err);
    if (status != NVT_OK)
        return status;
    demuxer->web.warned = demuxer->web.warned || nvt_tls_warn(settings->input, settings);
    if (demuxer->scheme->transport == NVT_RTSP)
        return NVT_OK;
    AVDictionary *options = nvt_scheme_options(demuxer->scheme, false, settings);
    AVIOInterruptCB callback = nvt_io_watch_callback(&demuxer->watch);
    int code = demuxer->scheme->transport == NVT_HTTP
                   ? start_download(demuxer, options)
                   : avio_open2(&demuxer->io, settings->input, AVIO_FLAG_READ, &callback, &options);
    av_dict_free(&options);
    demuxer->watch.io = demuxer->io;
    return code < 0 ? fail_to_connect(demuxer, code, err) : NVT_OK;
}

bool nvt_demuxer_downloads(const nvt_demuxer *demuxer)
{
    return demuxer->io && demuxer->fd < 0 && demuxer->scheme && demuxer->scheme->transport == NVT_HTTP;
}

static void close_io(nvt_demuxer *demuxer)
{
    demuxer->watch.io = NULL;
    if (nvt_demuxer_downloads(demuxer))
        nvt_download_close(&demuxer->io);
    else if (demuxer->fd < 0)
        avio_closep(&demuxer->io);
    else
        close(demuxer->fd);
    nvt_avio_fd_close(&demuxer->io);
    demuxer->fd = -1;
}

static nvt_status read_from_copy(nvt_demuxer *demuxer, nvt_error *err)
{
    int fd;
    nvt_status status = nvt_spool(demuxer->io, demuxer->shown, &fd, err);
    if (status == NVT_OK && demuxer->io->error < 0)
        status = nvt_demuxer_fail(demuxer, demuxer->io->error, err);
    close_io(demuxer);
    demuxer->fd = fd;
    if (status != NVT_OK)
        return status;
    demuxer->io = nvt_avio_fd_open(fd, false, true, demuxer->watch.cancel);
    return demuxer->io ? NVT_OK : nvt_no_memory(err);
}

static nvt_status describe_raw(const nvt_settings *settings, AVDictionary **options, nvt_error *err)
{
    static const char *const packed[] = {"rgb24", "bgr24", "gray", "yuyv422", "uyvy422"};
    int format = settings->input_format ? settings->input_format : NVT_FORMAT_NV12;
    const char *pixels =
        format >= NVT_RAW_RGB24 ? packed[format - NVT_RAW_RGB24] : av_get_pix_fmt_name(nvt_format_to_av(format));
    if (!pixels)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "this input-format cannot be read from a file or pipe; use yuv444");
    if (settings->input_size.width <= 0)
        return nvt_fail(err, NVT_ERR_INVALID, "input-size needs a width and a height, such as 1280x720");
    nvt_ratio rate = settings->frame_rate.num ? settings->frame_rate : (nvt_ratio){30, 1};
    char text[32];
    snprintf(text, sizeof text, "%dx%d", settings->input_size.width, settings->input_size.height);
    av_dict_set(options, "video_size", text, 0);
    snprintf(text, sizeof text, "%d/%d", rate.num, rate.den);
    av_dict_set(options, "framerate", text, 0);
    av_dict_set(options, "pixel_format", pixels, 0);
    return NVT_OK;
}

static nvt_status probe(nvt_demuxer *demuxer, const char *url, nvt_av_input_format **kind, nvt_error *err)
{
    int code = av_probe_input_buffer2(demuxer->io, kind, url, NULL, 0, 0);
    if (demuxer->io->error < 0)
        return nvt_demuxer_fail(demuxer, demuxer->io->error, err);
    if (demuxer->io->bytes_read == 0)
        return nvt_fail(err, NVT_ERR_INPUT, "%s is empty", demuxer->shown);
    if (code < 0)
        return nvt_demuxer_fail(demuxer, code, err);
    memcpy(demuxer->head, demuxer->io->buf_ptr, FFMIN(NVT_HEAD_SIZE, demuxer->io->buf_end - demuxer->io->buf_ptr));
    if (av_match_name((*kind)->name, TEXT_FORMATS))
        return nvt_fail(err, NVT_ERR_INPUT, "%s is not a video", demuxer->shown);
    if (av_match_name((*kind)->name, UNCONFINED_FORMATS))
        return nvt_fail(err, NVT_ERR_INPUT,
                        "%s is a list (%s) that could point to any file or address, so it is not read; name the video "
                        "itself, or an HLS playlist",
                        demuxer->shown, (*kind)->name);
    return NVT_OK;
}

/* So that a playlist cannot bring in a refused format as one of its segments. */
static void allow_formats(AVDictionary **options)
{
    AVBPrint list;
    av_bprint_init(&list, 0, AV_BPRINT_SIZE_UNLIMITED);
    void *position = NULL;
    for (const AVInputFormat *kind; (kind = av_demuxer_iterate(&position));)
        if (!av_match_name(kind->name, UNCONFINED_FORMATS "," TEXT_FORMATS))
            av_bprintf(&list, "%s%s", list.len ? "," : "", kind->name);
    av_dict_set(options, "format_whitelist", list.str, 0);
    av_bprint_finalize(&list, NULL);
}

static char *real_folder(const char *name)
{
    char *path = realpath(name, NULL);
    if (path)
        *strrchr(path, '/') = '\0';
    return path;
}

/* FFmpeg 5.1 stops at a STYLE or REGION block. They come before the first cue, and its demuxer starts anywhere. */
static void skip_webvtt_styles(AVIOContext *io)
{
    int64_t cues = 0;
    char line[64];
    for (bool in_style = false, first = true; !avio_feof(io); first = !*line) {
        size_t length = 0;
        for (int byte; (byte = avio_r8(io)) && byte != '\n';)
            if (byte != '\r' && length < sizeof line - 1)
                line[length++] = (char)byte;
        line[length] = '\0';
        if (strstr(line, "-->"))
            break;
        if (in_style && !*line)
            cues = avio_tell(io);
        in_style = first ? av_strstart(line, "STYLE", NULL) || av_strstart(line, "REGION", NULL) : in_style;
    }
    avio_seek(io, cues, SEEK_SET);
}

static nvt_status choose_format(nvt_demuxer *demuxer, const char *url, nvt_av_input_format **kind,
                                AVDictionary **options, nvt_error *err)
{
    const nvt_settings *settings = demuxer->settings;
    if (!demuxer->io) {
        *kind = av_find_input_format("rtsp");
        *options = nvt_scheme_options(demuxer->scheme, false, settings);
        if (strstr(url, "?listen")) {
            av_dict_set(options, "rtsp_flags", "+listen", AV_DICT_APPEND);
            /* The watch keeps the time; FFmpeg 9 refuses its own value for "no limit". */
            av_dict_set_int(options, "listen_timeout", INT_MAX / 1000 / 2, 0);
        }
        return NVT_OK;
    }
    if (settings->input_size.width || settings->input_size.shorter) {
        *kind = av_find_input_format("rawvideo");
        return describe_raw(settings, options, err);
    }
    nvt_status status = probe(demuxer, url, kind, err);
    if (status == NVT_OK && !demuxer->seekable && av_match_name("mp4", (*kind)->name) &&
        nvt_index_comes_last(demuxer->head, sizeof demuxer->head))
        status = read_from_copy(demuxer, err);
    if (status != NVT_OK)
        return status;
    if (demuxer->seekable && strcmp((*kind)->name, "webvtt") == 0)
        skip_webvtt_styles(demuxer->io);
    if (strcmp((*kind)->name, "hls") == 0) {
        allow_formats(options);
        if (demuxer->seekable && nvt_url_kind_of(settings->input) == NVT_URL_FILE)
            demuxer->parts.folder = real_folder(settings->input);
        av_dict_set(options, "m3u8_hold_counters", "20", 0); /* reloads with nothing new, before it counts as ended */
    }
    if (nvt_demuxer_downloads(demuxer)) {
        /* These would make requests that open_part() does not see, or sees twice. */
        av_dict_set(options, "http_persistent", "0", 0);
        av_dict_set(options, "http_multiple", "0", 0);
    }
    bool web = demuxer->scheme && demuxer->scheme->transport == NVT_HTTP;
    av_dict_set(options, "protocol_whitelist", web ? demuxer->scheme->protocols : "none", 0);
    av_dict_set(options, "pattern_type", "none", 0);
    if (settings->frame_rate.num) {
        char rate[32];
        snprintf(rate, sizeof rate, "%d/%d", settings->frame_rate.num, settings->frame_rate.den);
        av_dict_set(options, "framerate", rate, 0);
    }
    return NVT_OK;
}

static nvt_status read_header(nvt_demuxer *demuxer, const char *url, nvt_av_input_format *kind, AVDictionary **options,
                              nvt_error *err)
{
    AVFormatContext *format = demuxer->format = avformat_alloc_context();
    if (!format)
        return nvt_no_memory(err);
    format->pb = demuxer->io;
    format->opaque = demuxer;
    format->io_open = open_part;
    format->NVT_AV_IO_CLOSE_FIELD = close_part;
    format->interrupt_callback = nvt_io_watch_callback(&demuxer->watch);
    format->probesize = PROBE_BYTES;
    int code = avformat_open_input(&demuxer->format, url, kind, options);
    if (code < 0)
        return demuxer->io ? nvt_demuxer_fail(demuxer, code, err) : fail_to_connect(demuxer, code, err);
    demuxer->parts.live = format->duration <= 0;
    if (format->nb_streams <= NVT_MAX_STREAMS) {
        double limit = read_limit(demuxer);
        /* Without a byte stream of ours, nothing shows that data is still coming. */
        nvt_io_watch_start(&demuxer->watch, limit > 0 && !demuxer->io ? limit + PROBE_SECONDS : limit);
        code = avformat_find_stream_info(format, NULL);
    }
    if (code < 0 || demuxer->parts.strayed || demuxer->watch.expired || nvt_cancelled(demuxer->watch.cancel))
        return nvt_demuxer_fail(demuxer, code, err);
    if (format->nb_streams > NVT_MAX_STREAMS)
        return nvt_fail(err, NVT_ERR_INPUT, "%s has %u streams, and the limit is %d; remove some first", demuxer->shown,
                        format->nb_streams, NVT_MAX_STREAMS);
    for (unsigned i = 0; i < format->nb_streams && av_match_name("mp4", kind->name); i++)
        if (format->streams[i]->duration == UINT32_MAX) /* MP4's word for unknown */
            format->duration = AV_NOPTS_VALUE;
    return NVT_OK;
}

nvt_status nvt_demuxer_open(nvt_demuxer *demuxer, double timeout, nvt_error *err)
{
    const char *name = demuxer->settings->input;
    bool remote = nvt_url_kind_of(name) == NVT_URL_NETWORK;
    char local[64];
    const char *extension = nvt_url_extension(name);
    snprintf(local, sizeof local, NVT_LOCAL_FOLDER "input%s", strpbrk(extension, "%?#*") ? "" : extension);
    const char *url = remote ? name : local;

    demuxer->fd = -1;
    nvt_io_watch_start(&demuxer->watch, remote ? timeout : NVT_NO_LIMIT);
    nvt_status status = remote ? connect_url(demuxer, err) : open_local(demuxer, err);
    nvt_av_input_format *kind = NULL;
    AVDictionary *options = NULL;
    if (status == NVT_OK)
        status = choose_format(demuxer, url, &kind, &options, err);
    if (status == NVT_OK && demuxer->io)
        nvt_io_watch_start(&demuxer->watch, read_limit(demuxer));
    if (status == NVT_OK)
        status = read_header(demuxer, url, kind, &options, err);
    av_dict_free(&options);
    if (status != NVT_OK)
        nvt_demuxer_close(demuxer);
    return status;
}

/* The demuxers of these formats fail at the mark with which a whole file ends. */
static bool is_behind_end_mark(const nvt_demuxer *demuxer)
{
    static const char gxf_end[] = "\0\0\0\0\1\xfb\0\0\0\x10\0\0\0\0\xe1\xe2";
    const char *name = demuxer->format->iformat->name;
    const uint8_t *line_end = memchr(demuxer->head, '\n', sizeof demuxer->head);
    const uint8_t *mark = demuxer->head; /* multipart JPEG's boundary */
    ptrdiff_t size = !strcmp(name, "mpjpeg") && line_end ? line_end + 1 - mark : 0;
    if (!strcmp(name, "gxf")) {
        mark = (const uint8_t *)gxf_end;
        size = sizeof gxf_end - 1;
    } else if (!strcmp(name, "smjpeg")) {
        mark = (const uint8_t *)"DONE";
        size = 4;
    }
    const AVIOContext *io = demuxer->io;
    ptrdiff_t kept = io && io->eof_reached ? FFMIN(size, io->buf_end - io->buffer) : 0;
    return kept > 0 && !memcmp(io->buf_end - kept, mark + size - kept, (size_t)kept);
}

/* RoQ's demuxer ends alike whether the file is whole or not, and may shorten the last chunk to what is there. */
static int judge_roq(nvt_demuxer *demuxer, const AVPacket *packet, int code)
{
    enum { CHUNK_HEADER = 8 };
    if (code < 0)
        return !demuxer->io->eof_reached ? code : demuxer->roq_end >= demuxer->io->pos ? AVERROR_EOF : AVERROR(EIO);
    int64_t at = 0;
    while (at + CHUNK_HEADER <= packet->size)
        at += CHUNK_HEADER + (int64_t)AV_RL32(packet->data + at + 2);
    demuxer->roq_end = at == packet->size ? packet->pos + at : 0;
    return code;
}

static int read_packet(nvt_demuxer *demuxer, AVPacket *packet)
{
    nvt_io_watch_start(&demuxer->watch, read_limit(demuxer));
    int code = av_read_frame(demuxer->format, packet);
    if (demuxer->parts.strayed) {
        av_packet_unref(packet);
        return AVERROR(EPERM);
    }
    if (code < 0 && demuxer->io && demuxer->io->error < 0)
        return demuxer->io->error;
    if (demuxer->io && !strcmp(demuxer->format->iformat->name, "roq"))
        return judge_roq(demuxer, packet, code);
    return code < 0 && is_behind_end_mark(demuxer) ? AVERROR_EOF : code;
}

static int take_packet(nvt_demuxer *demuxer, AVPacket *packet)
{
    if (demuxer->ahead.count) {
        nvt_packet_queue_take(&demuxer->ahead, packet);
        return 0;
    }
    int code = demuxer->ahead_error;
    demuxer->ahead_error = 0;
    return code < 0 ? code : read_packet(demuxer, packet);
}

/* NULL if no more can be read. */
static AVPacket *peek(nvt_demuxer *demuxer, size_t index)
{
    if (index == demuxer->ahead.count && !demuxer->ahead_error && index < MAX_AHEAD) {
        AVPacket *packet = av_packet_alloc();
        int code = packet ? read_packet(demuxer, packet) : AVERROR(ENOMEM);
        demuxer->ahead_error = code < 0 ? code : nvt_packet_queue_add(&demuxer->ahead, packet) ? 0 : AVERROR(ENOMEM);
        av_packet_free(&packet);
    }
    return index < demuxer->ahead.count ? nvt_packet_queue_at(&demuxer->ahead, index)->packet : NULL;
}

/* Over RTSP a connection's first picture has no time, and the first few have no DTS if they are reordered. It comes
 * just before the next to be shown, which may be sent late. */
static void time_first_pictures(nvt_demuxer *demuxer, AVPacket *first)
{
    int delay = demuxer->format->streams[first->stream_index]->codecpar->video_delay;
    int64_t second = INT64_MAX, third = INT64_MAX;
    AVPacket *later;
    for (int i = 0, wanted = delay + 2; wanted > 0 && (later = peek(demuxer, i)); i++) {
        if (later->stream_index != first->stream_index || later->pts == AV_NOPTS_VALUE)
            continue;
        third = FFMIN(third, FFMAX(second, later->pts));
        second = FFMIN(second, later->pts);
        wanted--;
    }
    if (third == INT64_MAX)
        return;
    int64_t period = first->duration > 0 ? first->duration : third - second;
    first->pts = second - period;
    int64_t dts = first->dts = first->pts - delay * period;
    for (size_t i = 0; i < demuxer->ahead.count && dts < first->pts; i++) {
        later = nvt_packet_queue_at(&demuxer->ahead, i)->packet;
        if (later->stream_index == first->stream_index && later->dts == AV_NOPTS_VALUE)
            later->dts = dts += period;
    }
}

int nvt_demuxer_read(nvt_demuxer *demuxer, AVPacket *packet)
{
    int code = take_packet(demuxer, packet);
    if (code < 0 || demuxer->io || packet->stream_index >= NVT_MAX_STREAMS || demuxer->timed[packet->stream_index])
        return code;
    demuxer->timed[packet->stream_index] = true;
    if (packet->pts == AV_NOPTS_VALUE && packet->dts == AV_NOPTS_VALUE &&
        demuxer->format->streams[packet->stream_index]->codecpar->codec_type == AVMEDIA_TYPE_VIDEO)
        time_first_pictures(demuxer, packet);
    return code;
}

void nvt_demuxer_close(nvt_demuxer *demuxer)
{
    nvt_io_watch_start(&demuxer->watch, NVT_GRACE);
    avformat_close_input(&demuxer->format);
    close_io(demuxer);
    free(demuxer->parts.folder);
    demuxer->parts = (nvt_hls_parts){0};
    nvt_packet_queue_free(&demuxer->ahead);
    demuxer->ahead_error = 0;
    memset(demuxer->timed, 0, sizeof demuxer->timed);
}
