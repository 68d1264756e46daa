#include "transcode/common/tls.h"

#include "core/error.h"
#include "core/log.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include <arpa/inet.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define HANDSHAKE_TIMEOUT "5000000" /* microseconds */

typedef struct address {
    char scheme[8], credentials[2], host[256];
    int port;
} address;

/* False unless the URL is one of TLS. */
static bool split_secure(const char *url, address *to)
{
    av_strstart(url, "crypto+", &url);
    av_url_split(to->scheme, sizeof to->scheme, to->credentials, sizeof to->credentials, to->host, sizeof to->host,
                 &to->port, NULL, 0, url);
    if (to->port < 0)
        to->port = strcmp(to->scheme, "rtsps") == 0 ? 322 : 443;
    return av_match_name(to->scheme, "https,rtmps,rtsps");
}

static bool built_with(const char *flag)
{
    return strstr(avformat_configuration(), flag) != NULL;
}

/* Before FFmpeg 8, its OpenSSL code neither compares names nor loads the system's certificates. */
static bool has_old_openssl(void)
{
    return built_with("--enable-openssl") && LIBAVFORMAT_VERSION_INT < AV_VERSION_INT(62, 3, 100);
}

static bool holds_certificate(FILE *file)
{
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strstr(line, "-----BEGIN ") && strstr(line, "CERTIFICATE-----"))
            return true;
    return false;
}

nvt_status nvt_tls_check_settings(const nvt_settings *settings, nvt_error *err)
{
    const char *path = settings->tls_ca;
    if (!*path)
        return NVT_OK;
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return nvt_fail(err, NVT_ERR_INVALID, "tls-ca=%s is not a plain file; name one with PEM certificates", path);
    FILE *file = fopen(path, "re");
    if (!file)
        return nvt_fail(err, NVT_ERR_INVALID, "cannot read tls-ca=%s: %s", path, av_err2str(AVERROR(errno)));
    bool found = holds_certificate(file);
    fclose(file);
    return found ? NVT_OK
                 : nvt_fail(err, NVT_ERR_INVALID,
                            "tls-ca=%s holds no certificate as PEM text; save it as UTF-8, or convert a binary one "
                            "with: openssl x509 -inform der -in FILE -out ca.pem",
                            path);
}

static const char *trusted_file(const nvt_settings *settings)
{
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"};
    if (*settings->tls_ca)
        return settings->tls_ca;
    for (size_t i = 0; i < NVT_COUNT(bundles) && (has_old_openssl() || built_with("--enable-mbedtls")); i++)
        if (access(bundles[i], R_OK) == 0)
            return bundles[i];
    return NULL;
}

void nvt_tls_set_options(const char *scheme, const nvt_settings *settings, AVDictionary **options)
{
    av_dict_set_int(options, "tls_verify", settings->tls_verify, 0);
    av_dict_set(options, "ca_file", trusted_file(settings), 0);
    /* FFmpeg would follow http_proxy for any TLS, and its RTMP stalls in such a tunnel. */
    if (strcmp(scheme, "rtmps") == 0)
        av_dict_set(options, "http_proxy", "none", 0);
}

static bool rtsp_verifies(void)
{
    const AVInputFormat *rtsp = av_find_input_format("rtsp");
    const AVClass *options = rtsp ? rtsp->priv_class : NULL;
    return options && av_opt_find((void *)&options, "tls_verify", NULL, 0, AV_OPT_SEARCH_FAKE_OBJ);
}

static const char *what_is_unchecked(const address *to)
{
    struct in6_addr number;
    bool numeric = inet_pton(AF_INET, to->host, &number) == 1 || inet_pton(AF_INET6, to->host, &number) == 1;
    if (strcmp(to->scheme, "rtsps") == 0 && !rtsp_verifies())
        return "the certificate of an rtsps server; FFmpeg 9 can";
    if (has_old_openssl())
        return "the name in a certificate; a build with GnuTLS can, as can FFmpeg 8";
    if (numeric && !built_with("--enable-gnutls"))
        return "that a certificate is for an IP address; use the server's name";
    /* To log in it connects again, and has used up its options by then. */
    if (strcmp(to->scheme, "rtmps") == 0 && to->credentials[0] && LIBAVFORMAT_VERSION_MAJOR < 63)
        return "the certificate on the connections of an RTMP login; FFmpeg 9 can";
    return NULL;
}

bool nvt_tls_warn(const char *url, const nvt_settings *settings)
{
    address to;
    const char *what = settings->tls_verify && split_secure(url, &to) ? what_is_unchecked(&to) : NULL;
    if (what)
        nvt_log(NVT_LOG_WARNING, "%s is not verified: this FFmpeg cannot check %s. --no-tls-verify accepts that",
                to.host, what);
    return what != NULL;
}

static int shake_hands(const address *to, bool verify, const nvt_settings *settings, const AVIOInterruptCB *callback)
{
    char url[300];
    snprintf(url, sizeof url, strchr(to->host, ':') ? "tls://[%s]:%d" : "tls://%s:%d", to->host, to->port);
    AVDictionary *options = NULL;
    nvt_tls_set_options(to->scheme, settings, &options);
    av_dict_set_int(&options, "tls_verify", verify, 0);
    av_dict_set(&options, "protocol_whitelist", "tls,tcp,httpproxy", 0);
    av_dict_set(&options, "rw_timeout", HANDSHAKE_TIMEOUT, 0);
    AVIOContext *io = NULL;
    int code = avio_open2(&io, url, AVIO_FLAG_READ, callback, &options);
    av_dict_free(&options);
    avio_closep(&io);
    return code;
}

int nvt_tls_diagnose(const char *url, int code, const nvt_settings *settings, const AVIOInterruptCB *callback)
{
    address to;
    bool refused = code == AVERROR(EIO) && settings->tls_verify && split_secure(url, &to) &&
                   shake_hands(&to, false, settings, callback) >= 0 &&
                   shake_hands(&to, true, settings, callback) == AVERROR(EIO);
    return refused ? NVT_AVERROR_CERTIFICATE : code;
}

const char *nvt_tls_remedy(const char *url, int code, const nvt_settings *settings)
{
    address to;
    if (code == NVT_AVERROR_CERTIFICATE)
        return "; name its issuer with --tls-ca FILE, or trust any with --no-tls-verify";
    if (code == AVERROR(EIO) && settings->tls_verify && (split_secure(url, &to) || av_strstart(url, "http", NULL)))
        return "; if it leads to a server whose certificate is not trusted, use --tls-ca FILE or --no-tls-verify";
    return "";
}
