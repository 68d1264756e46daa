#include "transcode/input/demuxer.h"

#include "core/error.h"
#include "core/pixel_format.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/avio_fd.h"
#include "transcode/common/url.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <libavutil/pixdesc.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* These open other files or hosts by their own means, where they cannot be watched. */
#define UNCONFINED_FORMATS "concat,dash,imf,sdp,vobsub,avisynth,vapoursynth"
/* These draw any text as a video. */
#define TEXT_FORMATS "tty,bin,xbin,adf,idf"
/* What libavformat takes for a local input's folder, whose real name it might parse as a URL. */
#define LOCAL_FOLDER "file:/.input/"

#define PROBE_BYTES (32 << 20)
#define PROBE_SECONDS 10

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
    if (demuxer->strayed)
        return nvt_fail(err, NVT_ERR_INPUT,
                        "%s points to a file or address that it may not: a playlist on disk can use only files under "
                        "its own folder, and one on the web only the web",
                        demuxer->shown);
    bool broken = demuxer->watch.expired || !demuxer->io || demuxer->io->error < 0;
    if (!broken && (code == AVERROR_INVALIDDATA || code == AVERROR_EOF))
        return nvt_fail(err, NVT_ERR_INPUT, "%s is not a video in a known format, or is damaged or cut short%s",
                        demuxer->shown, demuxer->seekable || demuxer->scheme ? "" : "; raw video needs input-size");
    char text[AV_ERROR_MAX_STRING_SIZE];
    return nvt_fail(err, NVT_ERR_INPUT, "cannot read %s: %s%s", demuxer->shown,
                    nvt_watch_cause(&demuxer->watch, code, text),
                    demuxer->scheme ? "; check the address, and that the stream is running" : "");
}

/* The real path of what a local playlist names, or NULL unless that is a plain file under the playlist's folder. */
static char *resolve_part(nvt_demuxer *demuxer, const char *url)
{
    const char *rest = url;
    char *path = NULL;
    if (av_strstart(url, LOCAL_FOLDER, &rest))
        path = av_asprintf("%s/%s", demuxer->folder, rest);
    else if (av_strstart(url, "file:", &rest) || url[0] == '/')
        path = av_strdup(rest);
    char *real = path ? realpath(path, NULL) : NULL;
    bool missing = path && !real && av_strstart(url, LOCAL_FOLDER, NULL);
    av_free(path);

    struct stat about;
    if (real && av_strstart(real, demuxer->folder, &rest) && *rest == '/' && stat(real, &about) == 0 &&
        S_ISREG(about.st_mode))
        return real;
    demuxer->strayed |= !missing;
    free(real);
    return NULL;
}

/* Every file or connection that a demuxer opens beyond the first comes through here. */
static int open_part(AVFormatContext *format, AVIOContext **io, const char *url, int flags, AVDictionary **options)
{
    nvt_demuxer *demuxer = format->opaque;
    if (!demuxer || !options || flags != AVIO_FLAG_READ)
        return AVERROR(EPERM);
    const char *inner = url;
    bool encrypted = av_strstart(url, "crypto+", &inner) || av_strstart(url, "crypto:", &inner);
    if (demuxer->scheme && demuxer->scheme->transport == NVT_HTTP &&
        (av_strstart(inner, "http://", NULL) || av_strstart(inner, "https://", NULL))) {
        av_dict_set(options, "protocol_whitelist", demuxer->scheme->protocols, 0);
        return avio_open2(io, url, flags, &format->interrupt_callback, options);
    }
    demuxer->strayed |= !demuxer->folder;
    char *path = demuxer->folder ? resolve_part(demuxer, inner) : NULL;
    if (!path)
        return AVERROR(demuxer->strayed ? EPERM : ENOENT);
    char *real_url = av_asprintf("%sfile:%s", encrypted ? "crypto+" : "", path);
    av_dict_set(options, "protocol_whitelist", "file,crypto", 0);
    int code = real_url ? avio_open2(io, real_url, flags, &format->interrupt_callback, options) : AVERROR(ENOMEM);
    av_free(real_url);
    free(path);
    return code;
}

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

static nvt_status connect_url(nvt_demuxer *demuxer, nvt_error *err)
{
    const nvt_settings *settings = demuxer->settings;
    nvt_status status = nvt_scheme_find(settings->input, false, &demuxer->scheme, err);
    if (status != NVT_OK || demuxer->scheme->transport == NVT_RTSP)
        return status;
    AVDictionary *options = nvt_scheme_options(demuxer->scheme, false, settings->network_timeout);
    if (demuxer->scheme->transport == NVT_HTTP && settings->reconnect != 0) {
        /* A file on the web goes on from the byte where it broke off. The pauses double, up to this one. */
        av_dict_set(&options, "reconnect", "1", 0);
        av_dict_set_int(&options, "reconnect_delay_max",
                        settings->reconnect < 0 ? 3600 : (int64_t)FFMIN(settings->reconnect / 2, 3600), 0);
    }
    AVIOInterruptCB callback = nvt_watch_callback(&demuxer->watch);
    int code = avio_open2(&demuxer->io, settings->input, AVIO_FLAG_READ, &callback, &options);
    av_dict_free(&options);
    if (code < 0)
        return nvt_demuxer_fail(demuxer, code, err);
    demuxer->watch.io = demuxer->io;
    demuxer->seekable = demuxer->scheme->transport == NVT_HTTP && (demuxer->io->seekable & AVIO_SEEKABLE_NORMAL);
    return NVT_OK;
}

static nvt_status describe_raw(const nvt_settings *settings, AVDictionary **options, nvt_error *err)
{
    nvt_format format = settings->input_format ? (nvt_format)settings->input_format : NVT_FORMAT_NV12;
    const char *pixels = av_get_pix_fmt_name(nvt_format_to_av(format));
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

static nvt_status choose_format(nvt_demuxer *demuxer, const char *url, nvt_av_input_format **kind,
                                AVDictionary **options, nvt_error *err)
{
    const nvt_settings *settings = demuxer->settings;
    if (!demuxer->io) {
        *kind = av_find_input_format("rtsp");
        *options = nvt_scheme_options(demuxer->scheme, false, settings->network_timeout);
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
    if (status != NVT_OK)
        return status;
    if (strcmp((*kind)->name, "hls") == 0) {
        allow_formats(options);
        if (demuxer->seekable && nvt_url_kind_of(settings->input) == NVT_URL_FILE)
            demuxer->folder = real_folder(settings->input);
        av_dict_set(options, "m3u8_hold_counters", "20", 0); /* reloads with nothing new, before it counts as ended */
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
    format->interrupt_callback = nvt_watch_callback(&demuxer->watch);
    format->probesize = PROBE_BYTES;
    int code = avformat_open_input(&demuxer->format, url, kind, options);
    if (code < 0)
        return nvt_demuxer_fail(demuxer, code, err);
    if (format->nb_streams <= NVT_MAX_STREAMS) {
        double limit = read_limit(demuxer);
        /* Without a byte stream of ours, nothing shows that data is still coming. */
        nvt_watch_start(&demuxer->watch, limit > 0 && !demuxer->io ? limit + PROBE_SECONDS : limit);
        code = avformat_find_stream_info(format, NULL);
    }
    if (code < 0 || demuxer->strayed || demuxer->watch.expired || nvt_cancelled(demuxer->watch.cancel))
        return nvt_demuxer_fail(demuxer, code, err);
    if (format->nb_streams > NVT_MAX_STREAMS)
        return nvt_fail(err, NVT_ERR_INPUT, "%s has %u streams, and the limit is %d; remove some first", demuxer->shown,
                        format->nb_streams, NVT_MAX_STREAMS);
    return NVT_OK;
}

nvt_status nvt_demuxer_open(nvt_demuxer *demuxer, double timeout, nvt_error *err)
{
    const char *name = demuxer->settings->input;
    bool remote = nvt_url_kind_of(name) == NVT_URL_NETWORK;
    char local[64];
    const char *extension = nvt_url_extension(name);
    snprintf(local, sizeof local, LOCAL_FOLDER "input%s", strpbrk(extension, "%?#*") ? "" : extension);
    const char *url = remote ? name : local;

    nvt_watch_start(&demuxer->watch, remote ? timeout : NVT_NO_LIMIT);
    nvt_status status = remote ? connect_url(demuxer, err) : open_local(demuxer, err);
    nvt_av_input_format *kind = NULL;
    AVDictionary *options = NULL;
    if (status == NVT_OK)
        status = choose_format(demuxer, url, &kind, &options, err);
    if (status == NVT_OK && demuxer->io)
        nvt_watch_start(&demuxer->watch, read_limit(demuxer));
    if (status == NVT_OK)
        status = read_header(demuxer, url, kind, &options, err);
    av_dict_free(&options);
    if (status != NVT_OK)
        nvt_demuxer_close(demuxer);
    return status;
}

int nvt_demuxer_read(nvt_demuxer *demuxer, AVPacket *packet)
{
    nvt_watch_start(&demuxer->watch, read_limit(demuxer));
    int code = av_read_frame(demuxer->format, packet);
    if (demuxer->strayed) {
        av_packet_unref(packet);
        return AVERROR(EPERM);
    }
    return code < 0 && demuxer->io && demuxer->io->error < 0 ? demuxer->io->error : code;
}

void nvt_demuxer_close(nvt_demuxer *demuxer)
{
    nvt_watch_start(&demuxer->watch, NVT_GRACE);
    avformat_close_input(&demuxer->format);
    demuxer->watch.io = NULL;
    if (demuxer->scheme) {
        avio_closep(&demuxer->io);
    } else if (demuxer->io) {
        nvt_avio_fd_close(&demuxer->io);
        close(demuxer->fd);
    }
    free(demuxer->folder);
    demuxer->folder = NULL;
}
