#include "transcode/input/hls_parts.h"

#include "core/log.h"
#include "transcode/common/tls.h"
#include "transcode/common/url.h"

#include <libavutil/avstring.h>

#include <sys/stat.h>

/* Seconds for a segment of a live stream, which moves on meanwhile, and for any once one has been waited for in vain.
 */
#define SHORT_PATIENCE 2

/* The real path of what a local playlist names, or NULL unless that is a plain file under the playlist's folder. */
static char *resolve(nvt_hls_parts *parts, const char *url)
{
    const char *rest = url;
    char *path = NULL;
    if (av_strstart(url, NVT_LOCAL_FOLDER, &rest))
        path = av_asprintf("%s/%s", parts->folder, rest);
    else if (av_strstart(url, "file:", &rest) || url[0] == '/')
        path = av_strdup(rest);
    char *real = path ? realpath(path, NULL) : NULL;
    bool missing = path && !real && av_strstart(url, NVT_LOCAL_FOLDER, NULL);
    av_free(path);

    struct stat about;
    if (real && av_strstart(real, parts->folder, &rest) && *rest == '/' && stat(real, &about) == 0 &&
        S_ISREG(about.st_mode))
        return real;
    parts->strayed |= !missing;
    free(real);
    return NULL;
}

static int open_file(nvt_hls_parts *parts, const char *url, bool encrypted, AVDictionary **options,
                     const AVIOInterruptCB *callback, AVIOContext **io)
{
    parts->strayed |= !parts->folder;
    char *path = parts->folder ? resolve(parts, url) : NULL;
    if (!path)
        return AVERROR(parts->strayed ? EPERM : ENOENT);
    char *real_url = av_asprintf("%sfile:%s", encrypted ? "crypto+" : "", path);
    av_dict_set(options, "protocol_whitelist", "file,crypto", 0);
    int code = real_url ? avio_open2(io, real_url, AVIO_FLAG_READ, callback, options) : AVERROR(ENOMEM);
    av_free(real_url);
    free(path);
    return code;
}

static bool is_playlist(const nvt_hls_parts *parts, const char *url)
{
    return strcmp(url, parts->web->settings->input) == 0 || memmem(url, strcspn(url, "?"), ".m3u", 4);
}

static int download(nvt_hls_parts *parts, const char *url, AVDictionary **options, AVIOContext **io)
{
    nvt_web *web = parts->web;
    web->patience = web->settings->reconnect;
    if ((parts->live || web->gave_up) && (web->patience < 0 || web->patience > SHORT_PATIENCE))
        web->patience = SHORT_PATIENCE;
    av_dict_set(options, "protocol_whitelist", parts->protocols, 0);
    /* A live playlist that was away may count anew when it is back, so the whole input is opened again. */
    int code = nvt_download_open(web, url, *options, !parts->live || !is_playlist(parts, url), io);
    /* FFmpeg 9 would keep it for the next range of the same file, and then pass over that range. */
    if (code >= 0)
        (*io)->seekable = 0;
    return code;
}

static void note_failure(nvt_hls_parts *parts, const char *url, int code)
{
    if (code == AVERROR_EXIT || parts->strayed)
        return;
    av_strstart(url, NVT_LOCAL_FOLDER, &url);
    char *shown = nvt_url_redact(url), text[AV_ERROR_MAX_STRING_SIZE];
    av_strlcpy(parts->name, shown ? shown : "", sizeof parts->name);
    free(shown);
    /* A server that is gone would fill the log with each segment of a film. */
    nvt_log(parts->failed < 3 ? NVT_LOG_WARNING : NVT_LOG_INFO, "cannot read %s: %s%s", parts->name,
            nvt_io_watch_cause(&(nvt_io_watch){0}, code, text),
            parts->web ? nvt_tls_remedy(url, code, parts->web->settings) : "");
    parts->failed++;
    parts->error = code;
}

int nvt_hls_part_open(nvt_hls_parts *parts, const char *url, AVDictionary **options, const AVIOInterruptCB *callback,
                      AVIOContext **io)
{
    const char *inner = url;
    bool encrypted = av_strstart(url, "crypto+", &inner) || av_strstart(url, "crypto:", &inner);
    bool remote = parts->web && (av_strstart(inner, "http://", NULL) || av_strstart(inner, "https://", NULL));
    int code = remote ? download(parts, url, options, io) : open_file(parts, inner, encrypted, options, callback, io);
    if (code < 0) {
        note_failure(parts, inner, code);
    } else {
        parts->lost += parts->failed;
        parts->failed = 0;
    }
    return code;
}

void nvt_hls_part_close(nvt_hls_parts *parts, AVIOContext *io)
{
    if (io->error < 0)
        note_failure(parts, "the rest of a segment", io->error);
    if (parts->web)
        nvt_download_close(&io);
    else
        avio_close(io);
}
