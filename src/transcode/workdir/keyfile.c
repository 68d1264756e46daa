#include "transcode/workdir/keyfile.h"

#include "transcode/common/atomic_file.h"

#include <libavcodec/codec_desc.h>
#include <libavutil/base64.h>
#include <libavutil/pixdesc.h>

#include <fcntl.h>
#include <unistd.h>

enum { MAX_KEYFILE = 1 << 16, MAX_HEADERS = 4096, MAX_SIDE = 1 << 16, MAX_DELAY = 64 };

int nvt_keyfile_parse(const char *text, AVDictionary **keyfile)
{
    return av_dict_parse_string(keyfile, text, "=", "\n", AV_DICT_MATCH_CASE) < 0 ? AVERROR_INVALIDDATA : 0;
}

int nvt_keyfile_read(const char *path, AVDictionary **keyfile)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return AVERROR(errno);
    char *text = av_mallocz(MAX_KEYFILE + 1);
    ssize_t size = text ? TEMP_FAILURE_RETRY(read(fd, text, MAX_KEYFILE)) : -1;
    int code = size < 0 ? AVERROR(errno) : size == MAX_KEYFILE ? AVERROR_INVALIDDATA : nvt_keyfile_parse(text, keyfile);
    av_free(text);
    close(fd);
    return code;
}

static int write_new(const char *path, const AVDictionary *keyfile)
{
    char *text = NULL;
    nvt_atomic_file file = {.fd = -1};
    int code = av_dict_get_string(keyfile, &text, '=', '\n');
    if (code >= 0) {
        size_t size = strlen(text);
        text[size] = '\n';
        code = nvt_atomic_file_fill(&file, path, text, size + 1);
    }
    if (code == 0)
        code = nvt_atomic_file_publish(&file, path, false);
    nvt_atomic_file_close(&file);
    av_free(text);
    return code;
}

int nvt_keyfile_offer(const char *path, const AVDictionary *offered, AVDictionary **kept)
{
    int code = nvt_keyfile_read(path, kept);
    if (code != AVERROR(ENOENT))
        return code;
    code = write_new(path, offered);
    return code == 0 || code == AVERROR(EEXIST) ? nvt_keyfile_read(path, kept) : code;
}

const char *nvt_keyfile_text(const AVDictionary *keyfile, const char *name)
{
    const AVDictionaryEntry *entry = av_dict_get(keyfile, name, NULL, AV_DICT_MATCH_CASE);
    return entry ? entry->value : "";
}

bool nvt_keyfile_number(const AVDictionary *keyfile, const char *name, int64_t least, int64_t most, int64_t *number)
{
    const char *text = nvt_keyfile_text(keyfile, name);
    char *end;
    *number = strtoll(text, &end, 10);
    return *text && !*end && *number >= least && *number <= most;
}

/* X(name, field, least, most). The colours are H.273's codes. */
#define NUMBERS(X)                                          \
    X("width", p->width, 1, MAX_SIDE)                       \
    X("height", p->height, 1, MAX_SIDE)                     \
    X("bitrate", p->bit_rate, 0, INT64_MAX)                 \
    X("reorder", p->video_delay, 0, MAX_DELAY)              \
    X("matrix", p->color_space, 0, UINT8_MAX)               \
    X("primaries", p->color_primaries, 0, UINT8_MAX)        \
    X("transfer", p->color_trc, 0, UINT8_MAX)               \
    X("range", p->color_range, 0, AVCOL_RANGE_JPEG)         \
    X("aspect-num", p->sample_aspect_ratio.num, 0, INT_MAX) \
    X("aspect-den", p->sample_aspect_ratio.den, 1, INT_MAX) \
    X("rate-num", stream->avg_frame_rate.num, 1, INT_MAX)   \
    X("rate-den", stream->avg_frame_rate.den, 1, INT_MAX)   \
    X("time-base-num", stream->time_base.num, 1, INT_MAX)   \
    X("time-base-den", stream->time_base.den, 1, INT_MAX)

int nvt_keyfile_from_stream(const AVStream *stream, AVDictionary **keyfile)
{
    const AVCodecParameters *p = stream->codecpar;
    char headers[AV_BASE64_SIZE(MAX_HEADERS)];
    bool done = av_base64_encode(headers, sizeof headers, p->extradata, p->extradata_size) &&
                av_dict_set(keyfile, "codec", avcodec_get_name(p->codec_id), 0) >= 0 &&
                av_dict_set(keyfile, "pixels", av_get_pix_fmt_name(p->format), 0) >= 0 &&
                av_dict_set(keyfile, "headers", headers, 0) >= 0;
#define X(name, field, least, most) done &= av_dict_set_int(keyfile, name, field, 0) >= 0;
    NUMBERS(X)
#undef X
    return done ? 0 : AVERROR(ENOMEM);
}

int nvt_keyfile_to_stream(const AVDictionary *keyfile, AVStream *stream)
{
    AVCodecParameters *p = stream->codecpar;
    av_free(p->extradata);
    p->extradata_size = 0;
    p->extradata = av_mallocz(MAX_HEADERS + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!p->extradata)
        return AVERROR(ENOMEM);
    int size = av_base64_decode(p->extradata, nvt_keyfile_text(keyfile, "headers"), MAX_HEADERS);
    const AVCodecDescriptor *codec = avcodec_descriptor_get_by_name(nvt_keyfile_text(keyfile, "codec"));
    p->format = av_get_pix_fmt(nvt_keyfile_text(keyfile, "pixels"));
    if (size <= 0 || p->format == AV_PIX_FMT_NONE || !codec || codec->type != AVMEDIA_TYPE_VIDEO)
        return AVERROR_INVALIDDATA;
    int64_t number;
#define X(name, field, least, most)                               \
    if (!nvt_keyfile_number(keyfile, name, least, most, &number)) \
        return AVERROR_INVALIDDATA;                               \
    (field) = number;
    NUMBERS(X)
#undef X
    p->extradata_size = size;
    p->codec_type = AVMEDIA_TYPE_VIDEO;
    p->codec_id = codec->id;
    p->field_order = AV_FIELD_PROGRESSIVE;
    stream->sample_aspect_ratio = p->sample_aspect_ratio;
    return 0;
}
