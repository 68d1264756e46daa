/* Offers each frame to the job's stills, and leaves it as it is. */
#include "convert/guarded_converter.h"
#include "core/error.h"
#include "transcode/video/filter.h"

#include <libavutil/imgutils.h>

#include <math.h>

enum {
    THUMBNAIL_SIDE = 160,     /* the longer */
    CANDIDATE_EVERY = 500000, /* microseconds between the frames that are tried as a poster */
    LEAST_CONTRAST = 12,      /* the deviation of a picture's levels, below which it is blank */
};

/* A still's rank. */
enum { ANY = 1, NOT_BLANK, WANTED };

typedef struct stills_filter {
    nvt_guarded_converter *poster, *thumbnail;
} stills_filter;

static void clear(void *state)
{
    stills_filter *s = state;
    nvt_guarded_converter_destroy(&s->poster);
    nvt_guarded_converter_destroy(&s->thumbnail);
}

static bool beats(int rank, int64_t time, const nvt_still *still)
{
    return rank > still->rank || (rank == still->rank && time < still->time);
}

static bool would_beat(nvt_stills *stills, int rank, int64_t time, const nvt_still *still)
{
    pthread_mutex_lock(&stills->lock);
    bool would = beats(rank, time, still);
    pthread_mutex_unlock(&stills->lock);
    return would;
}

/* Takes the picture. */
static void offer(nvt_stills *stills, nvt_still *still, nvt_still offered)
{
    pthread_mutex_lock(&stills->lock);
    if (beats(offered.rank, offered.time, still))
        FFSWAP(nvt_still, *still, offered);
    pthread_mutex_unlock(&stills->lock);
    av_frame_free(&offered.picture);
}

/* With square pixels, and no larger than the frame. */
static nvt_status capture(nvt_guarded_converter **converter, const nvt_filter_setup *setup, const nvt_frame *source,
                          int longest, AVFrame **picture, nvt_error *err)
{
    const nvt_video_params *video = setup->video;
    double aspect = av_q2d(video->pixel_aspect) * video->width / video->height;
    double height = fmin(setup->target.height, longest / fmax(aspect, 1));
    nvt_frame_pool_params pool = {.memory = NVT_MEMORY_HOST,
                                  .format = NVT_FORMAT_YUV420,
                                  .width = 2 * FFMAX(1, (int)lround(height * aspect / 2)),
                                  .height = 2 * FFMAX(1, (int)lround(height / 2)),
                                  .limit = 2};
    nvt_frame *frame = NULL;
    nvt_color jpeg = {NVT_COLOR_BT601, NVT_COLOR_BT709, NVT_COLOR_BT709, NVT_RANGE_FULL};
    nvt_conversion step = {.source = source, .peak = nvt_hdr10_peak(&video->hdr)};
    nvt_status status = nvt_guarded_convert(converter, &pool, &step, (nvt_rect){0}, jpeg, &frame, err);
    /* With no matrix stated, none was converted; but players take HD to be BT.709. */
    if (status == NVT_OK && source->color.matrix == NVT_COLOR_UNSPECIFIED && video->stored_height >= 720) {
        nvt_frame *first = frame;
        first->color.matrix = NVT_COLOR_BT709;
        status =
            nvt_guarded_convert(converter, &pool, &(nvt_conversion){.source = first}, (nvt_rect){0}, jpeg, &frame, err);
        nvt_frame_unref(&first);
    }
    if (status != NVT_OK)
        return status;
    AVFrame *copy = *picture = nvt_still_picture(pool.width, pool.height);
    for (int i = 0; copy && i < 3; i++)
        av_image_copy_plane(copy->data[i], copy->linesize[i], frame->image.planes[i], frame->image.strides[i],
                            nvt_plane_bytes(&frame->image, i), nvt_plane_rows(&frame->image, i));
    nvt_frame_unref(&frame);
    return copy ? NVT_OK : nvt_no_memory(err);
}

static bool is_blank(const AVFrame *picture)
{
    double sum = 0, squares = 0, count = 0;
    for (int y = 0; y < picture->height; y += 2) {
        for (int x = 0; x < picture->width; x += 2, count++) {
            int level = picture->data[0][(ptrdiff_t)y * picture->linesize[0] + x];
            sum += level;
            squares += level * level;
        }
    }
    return squares / count - sum / count * sum / count < LEAST_CONTRAST * LEAST_CONTRAST;
}

static nvt_status try_as_poster(stills_filter *s, const nvt_filter_setup *setup, const nvt_frame *frame, int64_t time,
                                int64_t end, nvt_error *err)
{
    nvt_stills *stills = setup->video->stills;
    bool asked = stills->spec.poster_time >= 0, due = end > stills->poster_from;
    bool candidate = (asked && due) || time / CANDIDATE_EVERY != end / CANDIDATE_EVERY;
    int rank = !candidate ? ANY : due ? WANTED : NOT_BLANK;
    if (!would_beat(stills, rank, time, &stills->poster))
        return NVT_OK;
    AVFrame *picture;
    nvt_status status = capture(&s->poster, setup, frame, NVT_MAX_SIDE, &picture, err);
    if (status == NVT_OK)
        offer(stills, &stills->poster, (nvt_still){picture, time, !(asked && due) && is_blank(picture) ? ANY : rank});
    return status;
}

static nvt_status try_as_thumbnail(stills_filter *s, const nvt_filter_setup *setup, const nvt_frame *frame,
                                   int64_t time, nvt_error *err)
{
    nvt_stills *stills = setup->video->stills;
    int64_t number = time / stills->spec.interval;
    if (number >= NVT_MAX_THUMBNAILS || !would_beat(stills, ANY, time, &stills->thumbnails[number]))
        return NVT_OK;
    AVFrame *picture;
    nvt_status status = capture(&s->thumbnail, setup, frame, THUMBNAIL_SIDE, &picture, err);
    if (status == NVT_OK)
        offer(stills, &stills->thumbnails[number], (nvt_still){picture, time, ANY});
    return status;
}

static nvt_status run(void *state, const nvt_filter_setup *setup, const nvt_source_picture *picture, nvt_frame **frame,
                      nvt_error *err)
{
    nvt_stills *stills = setup->video->stills;
    nvt_status status = NVT_OK;
    if (stills && picture->time >= 0) {
        int64_t time = av_rescale_q(picture->time, setup->video->time_base, AV_TIME_BASE_Q);
        int64_t end = av_rescale_q(picture->time + picture->duration, setup->video->time_base, AV_TIME_BASE_Q);
        pthread_mutex_lock(&stills->lock);
        stills->end = FFMAX(stills->end, end);
        pthread_mutex_unlock(&stills->lock);
        if (stills->spec.poster)
            status = try_as_poster(state, setup, picture->frame, time, end, err);
        if (status == NVT_OK && stills->spec.thumbnails)
            status = try_as_thumbnail(state, setup, picture->frame, time, err);
    }
    *frame = status == NVT_OK ? nvt_frame_ref(picture->frame) : NULL;
    return status;
}

const nvt_filter nvt_stills_filter = {.timed = true, .state_size = sizeof(stills_filter), .run = run, .clear = clear};
