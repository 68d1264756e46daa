#include "transcode/common/url.h"

#include "core/log.h"

#include <nvtranscode/exchange.h>

#include <libavutil/avstring.h>
#include <libavutil/common.h>

#include <stdlib.h>
#include <string.h>

#define SCHEME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+"
#define MASK "***"

typedef struct span {
    const char *start, *end;
} span;

nvt_url_kind nvt_url_kind_of(const char *name)
{
    if (strcmp(name, "-") == 0)
        return NVT_URL_PIPE;
    if (strcmp(name, "demo:") == 0)
        return NVT_URL_DEMO;
    if (strcmp(name, NVT_CALLER) == 0)
        return NVT_URL_CALLER;
    size_t length = strspn(name, SCHEME_LETTERS);
    return length > 0 && strncmp(name + length, "://", 3) == 0 ? NVT_URL_NETWORK : NVT_URL_FILE;
}

const char *nvt_url_extension(const char *name)
{
    const char *slash = strrchr(name, '/');
    const char *base = slash ? slash + 1 : name;
    const char *dot = strrchr(base, '.');
    return dot && dot != base ? dot : base + strlen(base);
}

/* The '@' after the user and password, or NULL. People paste passwords that hold '/', '?' and '@' unescaped; where
 * that leaves a doubt, this is the end of the URL. */
static const char *credentials_end(const char *authority)
{
    size_t length = strcspn(authority, "/?");
    const char *at = memrchr(authority, '@', length), *colon = memchr(authority, ':', length);
    bool port = colon && colon + 1 + strspn(colon + 1, "0123456789") == authority + length;
    bool password = colon && authority[0] != '[' && (at ? colon < at : !port);
    return password && strchr(authority + length, '@') ? authority + strlen(authority) : at;
}

/* Whether the parameter that ends at this '=' is known to hold nothing private. */
static bool harmless(const char *path, const char *equals)
{
    const char *start = equals;
    while (start > path && !strchr("?&/;", start[-1]))
        start--;
    char key[32];
    av_strlcpy(key, start, FFMIN(sizeof key, (size_t)(equals - start) + 1));
    return av_match_name(key, "mode,listen,latency,timeout,pkt_size,ttl,localaddr,pbkeylen,transtype,channel,subtype");
}

/* The first secret of a URL that starts at or after @p from; its start is NULL if there is none. */
static span next_secret(const char *url, const char *from)
{
    const char *authority = strstr(url, "://") + 3;
    const char *at = credentials_end(authority);
    if (at && at > authority && from <= authority)
        return (span){authority, at};

    const char *host = at ? at : authority;
    const char *path = host + strcspn(host, "/?");
    if (av_stristart(url, "rtmp", NULL) && *path) {
        /* All that follows the application is the stream's key. */
        const char *after = path + 1 + strcspn(path + 1, "/? ");
        const char *key = *after && *path == '/' ? after + 1 : path + 1;
        return *key && from <= key ? (span){key, key + strlen(key)} : (span){0};
    }
    for (const char *equals = strchr(from > path ? from : path, '='); equals; equals = strchr(equals + 1, '=')) {
        size_t length = strcspn(equals + 1, "&");
        if (length > 0 && !harmless(path, equals))
            return (span){equals + 1, equals + 1 + length};
    }
    return (span){0};
}

char *nvt_url_redact(const char *name)
{
    if (nvt_url_kind_of(name) != NVT_URL_NETWORK)
        return strdup(name);
    char *shown = malloc(strlen(name) * strlen(MASK) + 1);
    if (!shown)
        return NULL;
    char *end = shown;
    const char *from = name;
    for (span secret; (secret = next_secret(name, from)).start; from = secret.end)
        end = stpcpy(mempcpy(end, from, secret.start - from), MASK);
    memcpy(end, from, strlen(from) + 1);
    return shown;
}

/* FFmpeg logs the pieces of a URL apart. The shortest are left, since hiding them would blot out ordinary words. */
static void guard_pieces(span secret, bool hide)
{
    for (const char *at = secret.start; at < secret.end; at++) {
        size_t length = FFMIN(strcspn(at, "/?&:@=, "), (size_t)(secret.end - at));
        char piece[256];
        av_strlcpy(piece, at, FFMIN(sizeof piece, length + 1));
        if (length >= 3)
            (hide ? nvt_log_hide : nvt_log_show)(piece);
        at += length;
        if (at == secret.end)
            break;
    }
}

void nvt_url_guard(const char *name, bool hide)
{
    if (nvt_url_kind_of(name) != NVT_URL_NETWORK)
        return;
    for (span secret = next_secret(name, name); secret.start; secret = next_secret(name, secret.end))
        guard_pieces(secret, hide);
}
