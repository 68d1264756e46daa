#include "transcode/input/images.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/av_compat.h"
#include "transcode/input/picture_file.h"

#include <libavutil/avstring.h>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIGITS "0123456789"

static enum AVCodecID codec_of(const char *name)
{
    static const struct {
        const char *extensions;
        enum AVCodecID codec;
    } kinds[] = {{"png", AV_CODEC_ID_PNG},       {"jpg,jpeg", AV_CODEC_ID_MJPEG}, {"exr", AV_CODEC_ID_EXR},
                 {"tif,tiff", AV_CODEC_ID_TIFF}, {"dpx", AV_CODEC_ID_DPX},        {"bmp", AV_CODEC_ID_BMP},
                 {"tga", AV_CODEC_ID_TARGA},     {"webp", AV_CODEC_ID_WEBP},      {"jp2,j2k", AV_CODEC_ID_JPEG2000},
                 {"ppm", AV_CODEC_ID_PPM},       {"pgm", AV_CODEC_ID_PGM}};
    for (size_t i = 0; i < NVT_COUNT(kinds); i++)
        if (av_match_ext(name, kinds[i].extensions))
            return kinds[i].codec;
    return AV_CODEC_ID_NONE;
}

static int is_picture(const struct dirent *file)
{
    return file->d_name[0] != '.' && file->d_type != DT_DIR && codec_of(file->d_name) != AV_CODEC_ID_NONE;
}

/* Numbers count by their value, however many zeros lead them. */
static int compare_naturally(const struct dirent **one, const struct dirent **other)
{
    const char *a = (*one)->d_name, *b = (*other)->d_name;
    int order = 0;
    while (!order && (*a || *b)) {
        if (!av_isdigit(*a) || !av_isdigit(*b)) {
            order = av_tolower((unsigned char)*a++) - av_tolower((unsigned char)*b++);
            continue;
        }
        a += strspn(a, "0");
        b += strspn(b, "0");
        size_t length = strspn(a, DIGITS);
        order = length != strspn(b, DIGITS) ? FFDIFFSIGN(length, strspn(b, DIGITS)) : strncmp(a, b, length);
        a += length;
        b += order ? 0 : length;
    }
    return order ? order : strcmp((*one)->d_name, (*other)->d_name);
}

/* The last number before the extension, and in @p prefix how much of the name comes before it; -1 if there is none. */
static long long number_of(const char *name, size_t *prefix)
{
    const char *end = strrchr(name, '.');
    while (end > name && !av_isdigit(end[-1]))
        end--;
    const char *start = end;
    while (start > name && av_isdigit(start[-1]))
        start--;
    *prefix = (size_t)(start - name);
    return start < end && end - start < 10 ? strtoll(start, NULL, 10) : -1;
}

static void find_gaps(nvt_images *images)
{
    long long missing = 0;
    const char *after = NULL;
    for (int i = 1; i < images->count; i++) {
        const char *a = images->files[i - 1]->d_name, *b = images->files[i]->d_name;
        size_t prefix, other_prefix;
        long long first = number_of(a, &prefix), second = number_of(b, &other_prefix);
        if (first < 0 || second <= first + 1 || prefix != other_prefix || strncmp(a, b, prefix) != 0)
            continue;
        missing += second - first - 1;
        after = after ? after : a;
    }
    if (after)
        snprintf(images->gaps, sizeof images->gaps,
                 "closed a gap in the numbers: %lld %s missing, the first after %.100s", missing,
                 missing == 1 ? "is" : "are", after);
}

static void describe(const nvt_images *images, AVRational rate)
{
    AVStream *stream = images->format->streams[0];
    stream->time_base = av_inv_q(rate);
    stream->avg_frame_rate = stream->r_frame_rate = rate;
    stream->duration = stream->nb_frames = images->count;
    stream->codecpar->codec_type = AVMEDIA_TYPE_VIDEO;
    stream->codecpar->codec_id = codec_of(images->files[0]->d_name);
    images->format->iformat = av_find_input_format("nut"); /* a container with exact times, as these are */
    images->format->start_time = stream->start_time = 0;
    images->format->duration = av_rescale_q(images->count, stream->time_base, AV_TIME_BASE_Q);
    struct stat first;
    if (fstatat(images->folder, images->files[0]->d_name, &first, 0) == 0)
        images->format->bit_rate = av_rescale(8 * first.st_size, rate.num, rate.den);
}

nvt_status nvt_images_open(nvt_images *images, const nvt_settings *s, nvt_error *err)
{
    *images = (nvt_images){.format = avformat_alloc_context(), .folder = -1};
    if (!images->format || !avformat_new_stream(images->format, NULL))
        return nvt_no_memory(err);
    images->folder = open(s->input, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int count = images->folder < 0 ? -1 : scandirat(images->folder, ".", &images->files, is_picture, compare_naturally);
    if (count < 0)
        return nvt_fail(err, NVT_ERR_INPUT, "cannot list %s: %s; images needs a folder of pictures as the input",
                        s->input, av_err2str(AVERROR(errno)));
    images->count = count;
    if (!count)
        return nvt_fail(
            err, NVT_ERR_INPUT,
            "%s has no pictures; images takes PNG, JPEG, EXR, TIFF, DPX, BMP, TGA, WebP, JPEG 2000, PPM and PGM",
            s->input);
    for (int i = 1; i < count; i++)
        if (codec_of(images->files[i]->d_name) != codec_of(images->files[0]->d_name))
            return nvt_fail(err, NVT_ERR_INPUT,
                            "%s has pictures of two kinds, such as %s and %s; move one kind elsewhere", s->input,
                            images->files[0]->d_name, images->files[i]->d_name);
    find_gaps(images);
    describe(images, s->frame_rate.num ? (AVRational){s->frame_rate.num, s->frame_rate.den} : (AVRational){30, 1});
    return NVT_OK;
}

static int read_file(int fd, AVPacket *packet)
{
    struct stat about;
    if (fd < 0 || fstat(fd, &about) != 0)
        return AVERROR(errno);
    int code = !S_ISREG(about.st_mode) || !about.st_size || about.st_size > INT_MAX / 2
                   ? AVERROR_INVALIDDATA
                   : av_new_packet(packet, (int)about.st_size);
    for (ssize_t done = 0, count; code == 0 && done < packet->size; done += count)
        if ((count = TEMP_FAILURE_RETRY(read(fd, packet->data + done, (size_t)(packet->size - done)))) <= 0)
            code = count ? AVERROR(errno) : AVERROR_INVALIDDATA;
    return code;
}

nvt_status nvt_images_read(nvt_images *images, AVPacket *packet, nvt_error *err)
{
    if (images->next >= images->count)
        return NVT_END;
    int64_t number = images->next++;
    int fd = openat(images->folder, images->files[number]->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
        code = read_file(fd, packet);
    if (fd >= 0)
        close(fd);
    if (code < 0) {
        av_packet_unref(packet);
        nvt_log(NVT_LOG_WARNING, "cannot read the picture %s: %s", images->files[number]->d_name, av_err2str(code));
        return code == AVERROR(ENOMEM) ? nvt_no_memory(err) : NVT_DAMAGED;
    }
    packet->pts = packet->dts = number;
    packet->duration = 1;
    packet->flags = AV_PKT_FLAG_KEY;
    if (nvt_picture_file_is_cut(codec_of(images->files[number]->d_name), packet->data, (size_t)packet->size))
        packet->flags |= AV_PKT_FLAG_CORRUPT;
    return NVT_OK;
}

void nvt_images_close(nvt_images *images)
{
    if (images->format && images->folder >= 0)
        close(images->folder);
    for (int i = 0; i < images->count; i++)
        free(images->files[i]);
    free(images->files);
    avformat_free_context(images->format);
    *images = (nvt_images){0};
}
