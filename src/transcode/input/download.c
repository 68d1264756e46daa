#include "transcode/input/download.h"

#include "core/log.h"
#include "transcode/common/tls.h"
#include "transcode/common/url.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#define BUFFER_SIZE (64 * 1024)
#define AES_BLOCK 16

typedef struct download {
    nvt_web *web;
    char *url;
    AVDictionary *options;
    AVIOContext *reply; /* NULL after a failure */
    int error;
    int64_t first, position; /* where in the file the stream begins, and the bytes from there */
    int64_t size;            /* of the file; negative if it is not stated */
    bool has_ranges, encrypted, closed;
    bool retrying; /* no byte has come since the last break */
    nvt_retry retry;
    int polls_left; /* before libavformat is interrupted; negative for no limit */
    nvt_reply_start start;
} download;

static int should_stop(void *opaque)
{
    download *d = opaque;
    if (d->polls_left == 0)
        return 1;
    d->polls_left -= d->polls_left > 0;
    AVIOInterruptCB watch = nvt_io_watch_callback(d->web->watch);
    return watch.callback(watch.opaque);
}

static int64_t option_number(const download *d, const char *name)
{
    const AVDictionaryEntry *entry = av_dict_get(d->options, name, NULL, 0);
    return entry ? strtoll(entry->value, NULL, 10) : 0;
}

static int request(download *d, int64_t from)
{
    AVDictionary *options = NULL;
    av_dict_copy(&options, d->options, 0);
    if (from > 0)
        av_dict_set_int(&options, "offset", d->first + from, 0);
    AVIOInterruptCB callback = {should_stop, d};
    int code = avio_open2(&d->reply, d->url, AVIO_FLAG_READ, &callback, &options);
    av_dict_free(&options);
    return nvt_tls_diagnose(d->url, code, d->web->settings, &callback);
}

static bool may_pass(int code)
{
    switch (code) {
    case AVERROR_EXIT:
    case AVERROR(ENOMEM):
    case AVERROR(EINVAL):
    case AVERROR(ESTALE):
    case NVT_AVERROR_CERTIFICATE:
    case NVT_AVERROR_NO_RANGES:
    case AVERROR_HTTP_BAD_REQUEST:
    case AVERROR_HTTP_UNAUTHORIZED:
    case AVERROR_HTTP_FORBIDDEN:
    case AVERROR_HTTP_NOT_FOUND:
        return false;
    default:
        return true;
    }
}

/* False if it is not to be tried again. */
static bool pause_after(download *d, int code)
{
    if (!may_pass(code) || d->web->patience == 0)
        return false;
    if (!d->retrying) {
        char text[AV_ERROR_MAX_STRING_SIZE], *shown = nvt_url_redact(d->url);
        nvt_log(NVT_LOG_WARNING, "lost %s (%s); trying again", shown ? shown : "a download",
                nvt_io_watch_cause(d->web->watch, code, text));
        free(shown);
        d->retry = nvt_retry_start(d->web->patience);
        d->retrying = true;
    }
    bool again = nvt_retry_wait(&d->retry, d->web->watch->cancel);
    d->web->gave_up |= !again;
    return again;
}

/* For a server that sends only whole files. */
static int skip_known(download *d)
{
    uint8_t data[4096];
    for (int64_t done = 0; done < d->position;) {
        int got = avio_read_partial(d->reply, data, (int)FFMIN((int64_t)sizeof data, d->position - done));
        if (got < 0)
            return got == AVERROR_EOF ? AVERROR(ECONNRESET) : got;
        if (done < d->start.size && memcmp(data, d->start.data + done, FFMIN(got, d->start.size - done)) != 0)
            return AVERROR(ESTALE);
        done += got;
    }
    return 0;
}

static int resume(download *d, int code)
{
    while (code < 0) {
        avio_closep(&d->reply);
        if (!pause_after(d, code))
            return nvt_cancelled(d->web->watch->cancel) ? AVERROR_EXIT : code;
        code = request(d, d->has_ranges ? d->position : 0);
        if (code >= 0 && d->size >= 0 && avio_size(d->reply) != d->size)
            code = AVERROR(ESTALE);
        if (code >= 0 && !d->has_ranges)
            code = skip_known(d);
    }
    return 0;
}

/* libavformat's code is the same for a chunked reply that is complete as for one that broke off. But only in the second
 * case does a further read go on to the connection, for which it asks a second time whether to stop. */
static bool is_complete(download *d)
{
    if (d->encrypted) { /* that protocol hides all errors */
        int64_t end = option_number(d, "end_offset");
        return d->first + d->position + AES_BLOCK >= (end > 0 ? end : d->size);
    }
    d->polls_left = 1;
    d->reply->eof_reached = d->reply->error = 0;
    avio_r8(d->reply);
    d->polls_left = -1;
    return d->reply->error != AVERROR_EXIT;
}

static int read_reply(download *d, uint8_t *data, int size)
{
    int got = avio_read_partial(d->reply, data, size);
    if (got != AVERROR_EOF && got != AVERROR(EIO))
        return got;
    if (is_complete(d))
        return AVERROR_EOF;
    d->closed = got == AVERROR(EIO) && d->size < 0;
    return d->closed ? AVERROR_EOF : AVERROR(ECONNRESET);
}

static int read_bytes(void *opaque, uint8_t *data, int size)
{
    download *d = opaque;
    int got = d->error;
    while (d->error == 0 && (got = read_reply(d, data, size)) <= 0)
        d->error = got == AVERROR_EOF ? got : got < 0 ? resume(d, got) : 0;
    if (d->error < 0)
        return d->error;
    if (d->position == d->start.size) {
        int kept = FFMIN(got, NVT_REPLY_START_SIZE - d->start.size);
        memcpy(d->start.data + d->start.size, data, kept);
        d->start.size += kept;
    }
    d->position += got;
    d->retrying = false;
    return got;
}

static int64_t seek(void *opaque, int64_t offset, int whence)
{
    download *d = opaque;
    whence &= ~AVSEEK_FORCE;
    if (whence == AVSEEK_SIZE)
        return d->size >= 0 ? d->size : AVERROR(ENOSYS);
    if (whence != SEEK_SET || offset < 0 || !d->has_ranges || d->first > 0)
        return AVERROR(ENOSYS);
    if (!d->reply && d->error != AVERROR_EOF)
        return d->error;
    avio_closep(&d->reply);
    d->position = offset;
    d->error = offset >= d->size ? AVERROR_EOF : request(d, offset);
    if (d->reply && avio_size(d->reply) != d->size)
        d->error = AVERROR(ESTALE);
    if (d->error < 0 && offset < d->size)
        d->error = resume(d, d->error);
    return d->error < 0 && offset < d->size ? d->error : offset;
}

/* The HLS demuxer asks a stream for its cookies, and for where a redirect has led. */
static void *next_child(void *io, void *previous)
{
    const download *d = ((AVIOContext *)io)->opaque;
    return previous ? NULL : d->reply;
}

static const AVClass download_class = {
    .class_name = "download",
    .item_name = av_default_item_name,
    .version = LIBAVUTIL_VERSION_INT,
    .child_next = next_child,
};

static void destroy(download *d)
{
    avio_closep(&d->reply);
    av_dict_free(&d->options);
    av_free(d->url);
    av_free(d);
}

/* Where a range is answered with the whole file, libavformat fails with a code that has other causes too. */
static int request_first(download *d)
{
    int code = request(d, 0);
    if (option_number(d, "offset") == 0 || (code != AVERROR(EPERM) && code != AVERROR(EIO)))
        return code;
    download whole = {.web = d->web, .url = d->url, .polls_left = -1};
    if (av_dict_copy(&whole.options, d->options, 0) >= 0 && av_dict_set(&whole.options, "offset", NULL, 0) >= 0 &&
        request(&whole, 0) >= 0 && (code == AVERROR(EPERM) || !whole.reply->seekable))
        code = NVT_AVERROR_NO_RANGES;
    avio_closep(&whole.reply);
    av_dict_free(&whole.options);
    return code;
}

static int begin(download *d, bool insist)
{
    nvt_web *web = d->web;
    nvt_tls_set_options("https", web->settings, &d->options);
    web->warned = web->warned || nvt_tls_warn(d->url, web->settings);
    int code = request_first(d);
    while (code < 0 && insist && pause_after(d, code))
        code = request_first(d);
    if (code < 0)
        return code;
    uint8_t *location = NULL;
    if (!web->warned && av_opt_get(d->reply, "location", AV_OPT_SEARCH_CHILDREN, &location) >= 0)
        web->warned = nvt_tls_warn((const char *)location, web->settings);
    av_free(location);
    d->first = option_number(d, "offset");
    d->size = avio_size(d->reply);
    d->encrypted = av_strstart(d->url, "crypto", NULL);
    d->has_ranges = d->size >= 0 && !d->encrypted && (d->reply->seekable & AVIO_SEEKABLE_NORMAL);
    return 0;
}

int nvt_download_open(nvt_web *web, const char *url, const AVDictionary *options, bool insist, AVIOContext **io)
{
    download *d = av_mallocz(sizeof *d);
    if (!d)
        return AVERROR(ENOMEM);
    d->web = web;
    d->polls_left = -1;
    d->url = av_strdup(url);
    int code = d->url ? av_dict_copy(&d->options, options, 0) : AVERROR(ENOMEM);
    if (code >= 0)
        code = begin(d, insist);
    uint8_t *buffer = code >= 0 ? av_malloc(BUFFER_SIZE) : NULL;
    *io = buffer ? avio_alloc_context(buffer, BUFFER_SIZE, false, d, read_bytes, NULL, seek) : NULL;
    if (!*io) {
        av_free(buffer);
        destroy(d);
        return code < 0 ? code : AVERROR(ENOMEM);
    }
    (*io)->av_class = &download_class;
    (*io)->seekable = d->has_ranges ? AVIO_SEEKABLE_NORMAL : 0;
    return 0;
}

bool nvt_download_was_closed(const AVIOContext *io)
{
    return ((const download *)io->opaque)->closed;
}

const nvt_reply_start *nvt_download_start(const AVIOContext *io)
{
    return &((const download *)io->opaque)->start;
}

void nvt_download_close(AVIOContext **io)
{
    if (!*io)
        return;
    destroy((*io)->opaque);
    av_free((*io)->buffer);
    avio_context_free(io);
}
