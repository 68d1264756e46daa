#include "transcode/common/network.h"

#include "core/error.h"
#include "transcode/common/tls.h"

#include <libavutil/avstring.h>

#define FIRST_PAUSE 0.2
#define LONGEST_PAUSE 3.0
#define SEVEN_TS_PACKETS 1316

#define WEB_PROTOCOLS "http,https,httpproxy,tcp,tls,crypto"

static const nvt_scheme schemes[] = {
    {"http", NVT_HTTP, WEB_PROTOCOLS}, {"https", NVT_HTTP, WEB_PROTOCOLS},
    {"rtmp", NVT_RTMP, "rtmp,tcp"},    {"rtmps", NVT_RTMP, "rtmps,tcp,tls"},
    {"rtsp", NVT_RTSP, "rtp,udp,tcp"}, {"rtsps", NVT_RTSP, "rtp,srtp,udp,tcp,tls,httpproxy"},
    {"srt", NVT_SRT, "srt"},           {"tcp", NVT_TCP, "tcp"},
    {"udp", NVT_UDP, "udp"},
};

nvt_status nvt_scheme_find(const char *url, bool writing, const nvt_scheme **scheme, nvt_error *err)
{
    int length = (int)strcspn(url, ":");
    for (size_t i = 0; i < NVT_COUNT(schemes); i++) {
        if (strncmp(url, schemes[i].name, length) != 0 || schemes[i].name[length] != '\0')
            continue;
        if (writing && schemes[i].transport == NVT_HTTP)
            break;
        if (schemes[i].transport != NVT_RTSP && !avio_find_protocol_name(url))
            return nvt_fail(err, NVT_ERR_UNSUPPORTED, "these FFmpeg libraries lack %s; install a build that has it",
                            schemes[i].name);
        *scheme = &schemes[i];
        return NVT_OK;
    }
    return nvt_fail(err, NVT_ERR_INVALID,
                    "cannot %s %.*s://; use a file's path, or %srtmp, rtmps, rtsp, srt, tcp or udp",
                    writing ? "write to" : "read from", length, url, writing ? "" : "http, https, ");
}

AVDictionary *nvt_scheme_options(const nvt_scheme *scheme, bool writing, const nvt_settings *settings)
{
    double timeout = settings->network_timeout;
    AVDictionary *options = NULL;
    nvt_tls_set_options(scheme->name, settings, &options);
    av_dict_set(&options, "protocol_whitelist", scheme->protocols, 0);
    switch (scheme->transport) {
    case NVT_HTTP:
        /* A playlist's demuxer waits between reloads, so the limit is on each connection, not on the whole read. */
        if (timeout > 0)
            av_dict_set_int(&options, "rw_timeout", (int64_t)FFMIN(timeout * 1e6, INT_MAX), 0);
        break;
    case NVT_RTSP:
        av_dict_set(&options, writing ? "rtsp_transport" : "rtsp_flags", writing ? "tcp" : "prefer_tcp", 0);
        break;
    case NVT_UDP:
        if (writing) {
            av_dict_set_int(&options, "pkt_size", SEVEN_TS_PACKETS, 0);
        } else {
            av_dict_set_int(&options, "buffer_size", 4 << 20, 0);
            av_dict_set_int(&options, "fifo_size", (16 << 20) / 188, 0);
            av_dict_set(&options, "overrun_nonfatal", "1", 0);
        }
        break;
    default:
        break;
    }
    return options;
}

double nvt_connect_time(const char *url, const nvt_settings *settings)
{
    bool listens = strstr(url, "mode=listener") || strstr(url, "?listen") || strstr(url, "&listen=");
    if (!listens || settings->network_timeout < 0)
        return settings->network_timeout;
    return settings->reconnect < 0 ? NVT_NO_LIMIT : FFMAX(settings->reconnect, settings->network_timeout);
}

void nvt_io_watch_start(nvt_io_watch *watch, double limit)
{
    watch->limit = limit;
    watch->since = nvt_now();
    watch->expired = false;
}

static int should_stop(void *opaque)
{
    nvt_io_watch *watch = opaque;
    int64_t now = nvt_now();
    if (watch->io && watch->io->bytes_read != watch->bytes) {
        watch->bytes = watch->io->bytes_read;
        watch->since = now;
    }
    double waited = (double)(now - watch->since) / 1e6;
    watch->expired |= watch->limit > 0 && waited > watch->limit;
    return watch->expired || (nvt_cancelled(watch->cancel) && waited >= watch->grace);
}

AVIOInterruptCB nvt_io_watch_callback(nvt_io_watch *watch)
{
    return (AVIOInterruptCB){should_stop, watch};
}

const char *nvt_io_watch_cause(const nvt_io_watch *watch, int code, char text[AV_ERROR_MAX_STRING_SIZE])
{
    if (watch->expired) {
        snprintf(text, AV_ERROR_MAX_STRING_SIZE, "timed out after %g s", watch->limit);
        return text;
    }
    if (code == NVT_AVERROR_CERTIFICATE)
        return "its certificate is not trusted: it is self-signed, has expired, or is for another name";
    if (code == NVT_AVERROR_NO_RANGES)
        return "the playlist names byte ranges of it, and the server sends only whole files; use a server that takes "
               "ranges, or download the files first";
    if (code == AVERROR(ESTALE))
        return "it changed on the server while it was being read";
    return code == AVERROR_EOF ? "closed by the other side"
                               : av_make_error_string(text, AV_ERROR_MAX_STRING_SIZE, code);
}

nvt_retry nvt_retry_start(double seconds)
{
    return (nvt_retry){nvt_deadline(seconds), FIRST_PAUSE};
}

bool nvt_retry_wait(nvt_retry *retry, const nvt_cancel *cancel)
{
    if (nvt_now() >= retry->give_up)
        return false;
    int64_t until = nvt_deadline(retry->pause);
    retry->pause = FFMIN(retry->pause * 2, LONGEST_PAUSE);
    return nvt_sleep(cancel, FFMIN(until, retry->give_up));
}
