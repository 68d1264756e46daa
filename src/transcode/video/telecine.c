#include "transcode/video/telecine.h"

#include "core/error.h"
#include "transcode/common/av_compat.h"
#include "transcode/video/luma.h"

#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>

#include <math.h>

enum { NOISE = 6 /* levels by which compression may make two samples differ */ };

#define NO_MATCH 1e9 /* a measure of pictures that cannot be compared */

/* Measures are in levels for each sample. */
typedef struct video_picture {
    AVFrame *frame; /* blank if there is none */
    nvt_luma luma;
    int first;            /* the parity of the first field's rows */
    double change;        /* of its first field, since the picture before */
    double second_change; /* of its second */
    bool takes_previous;  /* its first field goes with the second field of the picture before */
    bool alone;           /* it goes with none */
} video_picture;

struct nvt_telecine {
    nvt_picture_feed feed;
    AVRational time_base;
    double period;  /* of the film, in ticks */
    bool decimates; /* the video has more pictures than the film */
    bool ended;
    video_picture previous, current, next;
    bool second_due; /* the current picture's second field is a film frame of its own, and is still to be given */
    int since_drop;  /* pictures */
    int64_t start;   /* the time of frame 0 */
    int64_t frames;  /* the next one's number; 0 before the first */
};

AVRational nvt_film_rate(AVRational video_rate)
{
    double rate = av_q2d(video_rate);
    /* Where a file only flags the repeats, its measured rate lies anywhere between the two. */
    if (fabs(rate - 30) < 0.01 || fabs(rate - 24) < 0.01)
        return (AVRational){24, 1};
    return rate > 23 && rate < 31 && fabs(rate - 25) > 0.01 ? (AVRational){24000, 1001} : video_rate;
}

nvt_telecine *nvt_telecine_create(nvt_picture_feed feed, AVRational video_rate, AVRational time_base)
{
    nvt_telecine *t = malloc(sizeof *t);
    if (!t)
        return NULL;
    *t = (nvt_telecine){.feed = feed,
                        .time_base = time_base,
                        .period = av_q2d(av_inv_q(av_mul_q(nvt_film_rate(video_rate), time_base))),
                        .decimates = fabs(av_q2d(nvt_film_rate(video_rate)) - 24) < 0.1,
                        .previous.frame = av_frame_alloc(),
                        .current.frame = av_frame_alloc(),
                        .next.frame = av_frame_alloc(),
                        .since_drop = 5};
    if (!t->previous.frame || !t->current.frame || !t->next.frame)
        nvt_telecine_destroy(&t);
    return t;
}

static const uint8_t *row(const video_picture *p, int y)
{
    return p->luma.samples + (size_t)y * p->luma.width;
}

static double for_each_sample(int64_t sum, const video_picture *p)
{
    return 2.0 * (double)sum / p->luma.width / p->luma.height;
}

static double field_change(const video_picture *p, const video_picture *before, int parity)
{
    int64_t sum = 0;
    for (int y = parity; y < p->luma.height; y += 2) {
        const uint8_t *a = row(p, y), *b = row(before, y);
        int part = 0;
        for (int x = 0; x < p->luma.width; x++)
            part += abs(a[x] - b[x]);
        sum += part;
    }
    return for_each_sample(sum, p);
}

/* How far the rows of @p inner from @p y on lie outside the range of those of @p outer at that distance. */
static double combing(const video_picture *outer, const video_picture *inner, int y, int distance)
{
    int64_t sum = 0;
    for (; y + distance < outer->luma.height; y += 2) {
        const uint8_t *above = row(outer, y - distance), *middle = row(inner, y), *below = row(outer, y + distance);
        int part = 0;
        for (int x = 0; x < outer->luma.width; x++)
            part += FFMAX(0, abs(above[x] + below[x] - 2 * middle[x]) - abs(above[x] - below[x]) - NOISE);
        sum += part;
    }
    return for_each_sample(sum, outer);
}

static bool are_alike(const AVFrame *a, const AVFrame *b)
{
    return a->buf[0] && b->buf[0] && a->format == b->format && a->width == b->width && a->height == b->height;
}

static void match(video_picture *p, const video_picture *before)
{
    const AVFrame *frame = p->frame;
    bool flagged = nvt_av_is_interlaced(frame) || nvt_av_is_top_first(frame) || frame->repeat_pict;
    p->first = flagged && !nvt_av_is_top_first(frame);
    bool comparable = are_alike(frame, before->frame);
    p->change = comparable ? field_change(p, before, p->first) : NO_MATCH;
    p->second_change = comparable ? field_change(p, before, !p->first) : NO_MATCH;
    int second_rows = p->first ? 2 : 1;
    double own = combing(p, p, second_rows, 1), other = comparable ? combing(p, before, second_rows, 1) : NO_MATCH;
    p->takes_previous = other < 0.9 * own;
    /* A whole frame is smoother than one field of it. */
    p->alone = fmin(own, other) > 2 * combing(p, p, 2 + p->first, 2) + 0.05;
    p->takes_previous &= !p->alone;
}

/* Moves on by one picture. NVT_END after the last. */
static nvt_status advance(nvt_telecine *t, nvt_error *err)
{
    do {
        av_frame_unref(t->previous.frame);
        nvt_status status = t->ended ? NVT_END : t->feed.receive(t->feed.source, t->previous.frame, err);
        t->ended = status == NVT_END;
        if (status != NVT_OK && !(t->ended && t->next.frame->buf[0]))
            return status;
        FFSWAP(video_picture, t->previous, t->current);
        FFSWAP(video_picture, t->current, t->next);
        if (!t->ended && !nvt_luma_read(&t->next.luma, t->next.frame))
            return nvt_no_memory(err);
        if (!t->ended)
            match(&t->next, &t->current);
    } while (!t->current.frame->buf[0]);
    return NVT_OK;
}

/* By how many frames the next one's time would lie after the current picture's. */
static double lead(const nvt_telecine *t)
{
    return t->frames ? (double)t->frames - (double)(t->current.frame->pts - t->start) / t->period : 0;
}

static bool is_repeat(const nvt_telecine *t)
{
    const video_picture *p = &t->current;
    bool flags_repeats = p->frame->repeat_pict || (t->previous.frame->buf[0] && t->previous.frame->repeat_pict);
    if (!t->decimates || !t->frames || p->change >= NO_MATCH)
        return false;
    double around = fmin(t->previous.change, t->next.frame->buf[0] ? t->next.change : NO_MATCH), ahead = lead(t);
    /* A key frame's noise can half hide a repeat that is due. */
    bool stands_out =
        2 * p->change < around || (t->since_drop == 4 && p->change < around && 1.5 * p->change < p->second_change);
    /* Drawn film also repeats its own frames, which must stay. */
    if (stands_out && !flags_repeats && ahead > (t->since_drop >= 4 ? -1.5 : -0.7))
        return true;
    return ahead > (p->change < 1 ? 0.7 : p->change <= around ? 1.5 : 3);
}

static bool is_second_field_alone(const nvt_telecine *t)
{
    const video_picture *p = &t->current;
    bool comes_again =
        t->next.frame->buf[0] && (t->next.takes_previous || 2 * t->next.second_change < p->second_change);
    bool is_new = p->second_change > 1 && 2 * p->second_change > fmin(p->change, t->previous.second_change);
    bool true_video = p->alone && t->previous.alone;
    return t->decimates && (p->takes_previous || p->alone) && is_new && !comes_again && !true_video && lead(t) < 1.5;
}

static nvt_status weave(const nvt_telecine *t, AVFrame *frame, nvt_error *err)
{
    const AVFrame *other = t->previous.frame;
    if (av_frame_make_writable(frame) < 0)
        return nvt_no_memory(err);
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);
    int y = !t->current.first;
    for (int i = 0; i < av_pix_fmt_count_planes(frame->format); i++) {
        int rows = i == 1 || i == 2 ? AV_CEIL_RSHIFT(frame->height, format->log2_chroma_h) : frame->height;
        av_image_copy_plane(frame->data[i] + y * frame->linesize[i], 2 * frame->linesize[i],
                            other->data[i] + y * other->linesize[i], 2 * other->linesize[i],
                            av_image_get_linesize(frame->format, frame->width, i), (rows + 1 - y) / 2);
    }
    return NVT_OK;
}

static nvt_status give(nvt_telecine *t, bool second, AVFrame *frame, nvt_error *err)
{
    const video_picture *p = &t->current;
    if (av_frame_ref(frame, p->frame) < 0)
        return nvt_no_memory(err);
    if (!t->frames)
        t->start = frame->pts;
    if (lead(t) < -2) /* a pause in the input */
        t->frames -= llround(lead(t));
    frame->pts = t->start + llround((double)t->frames++ * t->period);
    *nvt_av_duration(frame) = llround(t->period);
    frame->repeat_pict = 0;
    nvt_av_set_fields(frame, second || p->alone, second == p->first);
    if (second)
        av_frame_remove_side_data(frame, AV_FRAME_DATA_A53_CC);
    return !second && p->takes_previous ? weave(t, frame, err) : NVT_OK;
}

/* A dropped picture's captions go with the next. */
static bool hand_on_captions(const AVFrame *dropped, AVFrame *next)
{
    const AVFrameSideData *first = av_frame_get_side_data(dropped, AV_FRAME_DATA_A53_CC);
    const AVFrameSideData *own = av_frame_get_side_data(next, AV_FRAME_DATA_A53_CC);
    if (!first || !next->buf[0])
        return true;
    AVBufferRef *both = av_buffer_alloc(first->size + (own ? own->size : 0));
    if (!both)
        return false;
    memcpy(both->data, first->data, first->size);
    if (own)
        memcpy(both->data + first->size, own->data, own->size);
    av_frame_remove_side_data(next, AV_FRAME_DATA_A53_CC);
    if (av_frame_new_side_data_from_buf(next, AV_FRAME_DATA_A53_CC, both))
        return true;
    av_buffer_unref(&both);
    return false;
}

nvt_status nvt_telecine_receive(void *telecine, AVFrame *frame, nvt_error *err)
{
    nvt_telecine *t = telecine;
    while (!t->second_due) {
        nvt_status status = advance(t, err);
        if (status != NVT_OK)
            return status;
        bool repeat = is_repeat(t);
        t->second_due = is_second_field_alone(t);
        t->since_drop = repeat ? 0 : FFMIN(t->since_drop + 1, 5);
        if (!repeat)
            return give(t, false, frame, err);
        if (!hand_on_captions(t->current.frame, t->next.frame))
            return nvt_no_memory(err);
    }
    t->second_due = false;
    return give(t, true, frame, err);
}

void nvt_telecine_destroy(nvt_telecine **telecine)
{
    nvt_telecine *t = *telecine;
    if (!t)
        return;
    video_picture *pictures[] = {&t->previous, &t->current, &t->next};
    for (size_t i = 0; i < NVT_COUNT(pictures); i++) {
        av_frame_free(&pictures[i]->frame);
        nvt_luma_free(&pictures[i]->luma);
    }
    free(t);
    *telecine = NULL;
}
