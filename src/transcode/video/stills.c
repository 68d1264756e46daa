#include "transcode/video/stills.h"

#include "core/error.h"
#include "transcode/common/atomic_file.h"
#include "transcode/common/url.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <libavutil/imgutils.h>
#include <libswscale/swscale.h>

#include <math.h>

enum { COLUMNS = 10, TILES = 10 * COLUMNS, JPEG_QUANTISER = 3 };

#define LATEST_POSTER 10.0 /* seconds; before that, a tenth of the video is passed over for titles and fades */

static AVFrame *allocate(enum AVPixelFormat format, int width, int height)
{
    AVFrame *picture = av_frame_alloc();
    if (!picture)
        return NULL;
    picture->format = format;
    picture->width = width;
    picture->height = height;
    picture->color_range = AVCOL_RANGE_JPEG;
    if (av_frame_get_buffer(picture, 0) < 0)
        av_frame_free(&picture);
    return picture;
}

AVFrame *nvt_still_picture(int width, int height)
{
    return allocate(AV_PIX_FMT_YUVJ420P, width, height);
}

/* "thumbs.vtt" has "thumbs-1.jpg" and so on. */
static char *sheet_name(const char *index, int number)
{
    return av_asprintf("%.*s-%d.jpg", (int)(nvt_url_extension(index) - index), index, number + 1);
}

nvt_status nvt_stills_visit(const nvt_stills *s, nvt_status (*visit)(void *user, const char *name, nvt_error *err),
                            void *user, nvt_error *err)
{
    nvt_status status = s->spec.poster ? visit(user, s->spec.poster, err) : NVT_OK;
    if (status == NVT_OK && s->spec.thumbnails)
        status = visit(user, s->spec.thumbnails, err);
    for (int i = 0; i < s->sheets && status == NVT_OK; i++) {
        char *name = sheet_name(s->spec.thumbnails, i);
        status = name ? visit(user, name, err) : nvt_no_memory(err);
        av_free(name);
    }
    return status;
}

/* There it would replace one of them, or be taken for one by the next run. */
static nvt_status check_apart_from_images(const char *path, const nvt_settings *settings, nvt_error *err)
{
    if (!settings->images)
        return NVT_OK;
    char *folder = av_asprintf("%.*s.", (int)(av_basename(path) - path), path);
    if (!folder)
        return nvt_no_memory(err);
    struct stat own, input;
    bool among = stat(folder, &own) == 0 && stat(settings->input, &input) == 0 && own.st_dev == input.st_dev &&
                 own.st_ino == input.st_ino;
    av_free(folder);
    return among ? nvt_fail(err, NVT_ERR_OUTPUT, "%s would lie among the input's pictures; name another folder", path)
                 : NVT_OK;
}

static nvt_status check_file(void *settings, const char *path, nvt_error *err)
{
    nvt_status status = check_apart_from_images(path, settings, err);
    if (status == NVT_OK)
        status = nvt_check_output(path, settings, err);
    return status == NVT_OK ? nvt_check_folder_of(path, true, err) : status;
}

nvt_status nvt_stills_create(const nvt_job_spec *job, double duration, nvt_message_list *changes, nvt_stills **stills,
                             nvt_error *err)
{
    const nvt_stills_spec *spec = &job->stills;
    *stills = NULL;
    if (!spec->poster && !spec->thumbnails)
        return NVT_OK;
    double count = duration * AV_TIME_BASE / (double)spec->interval;
    if (spec->thumbnails && count > NVT_MAX_THUMBNAILS)
        return nvt_fail(err, NVT_ERR_INVALID, "that would be more than %d thumbnails; raise thumbnail-interval",
                        NVT_MAX_THUMBNAILS);
    nvt_stills *s = *stills = calloc(1, sizeof *s);
    if (!s)
        return nvt_no_memory(err);
    s->spec = *spec;
    s->changes = changes;
    s->poster_from =
        spec->poster_time >= 0 ? spec->poster_time : llround(fmin(duration / 10, LATEST_POSTER) * AV_TIME_BASE);
    s->sheets = spec->thumbnails ? (int)count / TILES + 1 : 0;
    pthread_mutex_init(&s->lock, NULL);
    return nvt_stills_visit(s, check_file, (void *)job->settings, err);
}

static nvt_status write_file(const char *path, const void *data, size_t size, const nvt_settings *settings,
                             nvt_error *err)
{
    nvt_atomic_file file = {.fd = -1};
    int made = 0, code = nvt_make_parents(path, &made);
    if (code == 0)
        code = nvt_atomic_file_fill(&file, path, data, size);
    if (code == 0)
        code = nvt_atomic_file_publish(&file, path, settings->overwrite);
    nvt_atomic_file_close(&file);
    return code < 0 ? nvt_fail(err, NVT_ERR_OUTPUT, "the video is written, but not %s: %s", path, av_err2str(code))
                    : NVT_OK;
}

static nvt_status write_picture(const char *path, AVFrame *picture, const nvt_settings *settings, nvt_error *err)
{
    const AVCodec *kind =
        avcodec_find_encoder(picture->format == AV_PIX_FMT_RGB24 ? AV_CODEC_ID_PNG : AV_CODEC_ID_MJPEG);
    AVCodecContext *codec = avcodec_alloc_context3(kind);
    AVPacket *packet = av_packet_alloc();
    int code = !kind ? AVERROR_ENCODER_NOT_FOUND : codec && packet ? 0 : AVERROR(ENOMEM);
    if (code == 0) {
        codec->width = picture->width;
        codec->height = picture->height;
        codec->pix_fmt = picture->format;
        codec->color_range = picture->color_range;
        codec->time_base = (AVRational){1, 1};
        codec->flags |= AV_CODEC_FLAG_QSCALE;
        codec->global_quality = picture->quality = JPEG_QUANTISER * FF_QP2LAMBDA;
        code = avcodec_open2(codec, kind, NULL);
    }
    if (code == 0 && (code = avcodec_send_frame(codec, picture)) == 0 && (code = avcodec_send_frame(codec, NULL)) == 0)
        code = avcodec_receive_packet(codec, packet);
    nvt_status status = code != 0 ? nvt_fail(err, NVT_ERR_OUTPUT, "the video is written, but %s cannot be encoded: %s",
                                             path, av_err2str(code))
                                  : write_file(path, packet->data, (size_t)packet->size, settings, err);
    av_packet_free(&packet);
    avcodec_free_context(&codec);
    return status;
}

static nvt_status write_poster(const nvt_stills *s, const nvt_settings *settings, nvt_error *err)
{
    AVFrame *picture = s->poster.picture;
    if (s->spec.poster_time >= s->end)
        nvt_change_tell(s->changes, NVT_CHANGE_NOTE, NVT_NO_STREAM,
                        "the video ends before poster-time, so the poster shows %.1f s",
                        (double)s->poster.time / AV_TIME_BASE);
    if (av_strcasecmp(nvt_url_extension(s->spec.poster), ".png") != 0)
        return write_picture(s->spec.poster, picture, settings, err);
    int width = picture->width, height = picture->height;
    AVFrame *rgb = allocate(AV_PIX_FMT_RGB24, width, height);
    struct SwsContext *scaler = sws_getContext(width, height, picture->format, width, height, AV_PIX_FMT_RGB24,
                                               SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, NULL, NULL, NULL);
    bool converted = rgb && scaler &&
                     sws_scale(scaler, (const uint8_t *const *)picture->data, picture->linesize, 0, height, rgb->data,
                               rgb->linesize) >= 0;
    nvt_status status = converted ? write_picture(s->spec.poster, rgb, settings, err) : nvt_no_memory(err);
    sws_freeContext(scaler);
    av_frame_free(&rgb);
    return status;
}

static void print_time(AVBPrint *text, int64_t time)
{
    int64_t ms = time / 1000;
    av_bprintf(text, "%02" PRId64 ":%02d:%02d.%03d", ms / 3600000, (int)(ms / 60000 % 60), (int)(ms / 1000 % 60),
               (int)(ms % 1000));
}

static void print_cue(AVBPrint *text, int64_t start, int64_t end, const char *sheet, nvt_rect tile)
{
    av_bprintf(text, "\n");
    print_time(text, start);
    av_bprintf(text, " --> ");
    print_time(text, end);
    av_bprintf(text, "\n");
    for (const char *c = av_basename(sheet); *c; c++) {
        bool plain = av_isdigit(*c) || (av_tolower(*c) >= 'a' && av_tolower(*c) <= 'z') || strchr("-._~", *c);
        av_bprintf(text, plain ? "%c" : "%%%02X", (unsigned char)*c);
    }
    av_bprintf(text, "#xywh=%d,%d,%d,%d\n", tile.x, tile.y, tile.width, tile.height);
}

/* The number of the next interval that has a picture, from this one on; NVT_MAX_THUMBNAILS for none. */
static int next_thumbnail(const nvt_stills *s, int number)
{
    while (number < NVT_MAX_THUMBNAILS && !s->thumbnails[number].picture)
        number++;
    return number;
}

/* Takes the thumbnails from *number on. One whose next interval has no frame stays for that too. */
static nvt_status write_sheet(const nvt_stills *s, const char *name, int *number, AVBPrint *index,
                              const nvt_settings *settings, nvt_error *err)
{
    int count = 0, width = s->thumbnails[*number].picture->width, height = s->thumbnails[*number].picture->height;
    for (int n = *number; n < NVT_MAX_THUMBNAILS && count < TILES; n = next_thumbnail(s, n + 1))
        count++;
    AVFrame *sheet = nvt_still_picture(width * FFMIN(count, COLUMNS), height * ((count + COLUMNS - 1) / COLUMNS));
    if (!sheet || !name) {
        av_frame_free(&sheet);
        return nvt_no_memory(err);
    }
    const ptrdiff_t strides[4] = {sheet->linesize[0], sheet->linesize[1], sheet->linesize[2]};
    av_image_fill_black(sheet->data, strides, sheet->format, AVCOL_RANGE_JPEG, sheet->width, sheet->height);
    for (int i = 0; i < count; i++) {
        const AVFrame *picture = s->thumbnails[*number].picture;
        nvt_rect tile = {i % COLUMNS * width, i / COLUMNS * height, FFMIN(width, picture->width),
                         FFMIN(height, picture->height)};
        for (int plane = 0, shift = 0; plane < 3; plane++, shift = 1)
            av_image_copy_plane(sheet->data[plane] + (tile.y >> shift) * strides[plane] + (tile.x >> shift),
                                sheet->linesize[plane], picture->data[plane], picture->linesize[plane],
                                tile.width >> shift, tile.height >> shift);
        int64_t start = *number == next_thumbnail(s, 0) ? 0 : *number * s->spec.interval;
        *number = next_thumbnail(s, *number + 1);
        print_cue(index, start, *number < NVT_MAX_THUMBNAILS ? *number * s->spec.interval : s->end, name, tile);
    }
    nvt_status status = write_picture(name, sheet, settings, err);
    av_frame_free(&sheet);
    return status;
}

static nvt_status write_thumbnails(const nvt_stills *s, const nvt_settings *settings, nvt_error *err)
{
    if (s->end / s->spec.interval > NVT_MAX_THUMBNAILS)
        nvt_change_tell(s->changes, NVT_CHANGE_NOTE, NVT_NO_STREAM,
                        "the thumbnails end after %d; raise thumbnail-interval", NVT_MAX_THUMBNAILS);
    AVBPrint index;
    av_bprint_init(&index, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprintf(&index, "WEBVTT\n");
    nvt_status status = NVT_OK;
    for (int number = next_thumbnail(s, 0), sheet = 0; number < NVT_MAX_THUMBNAILS && status == NVT_OK; sheet++) {
        char *name = sheet_name(s->spec.thumbnails, sheet);
        status = write_sheet(s, name, &number, &index, settings, err);
        av_free(name);
    }
    if (status == NVT_OK)
        status = av_bprint_is_complete(&index) ? write_file(s->spec.thumbnails, index.str, index.len, settings, err)
                                               : nvt_no_memory(err);
    av_bprint_finalize(&index, NULL);
    return status;
}

nvt_status nvt_stills_write(const nvt_stills *s, const nvt_settings *settings, nvt_error *err)
{
    nvt_status status = s->poster.picture ? write_poster(s, settings, err) : NVT_OK;
    return status == NVT_OK && s->spec.thumbnails ? write_thumbnails(s, settings, err) : status;
}

void nvt_stills_destroy(nvt_stills **stills)
{
    nvt_stills *s = *stills;
    if (!s)
        return;
    av_frame_free(&s->poster.picture);
    for (int i = 0; i < NVT_MAX_THUMBNAILS; i++)
        av_frame_free(&s->thumbnails[i].picture);
    pthread_mutex_destroy(&s->lock);
    free(s);
    *stills = NULL;
}
