#include "transcode/tracks/audio_sync.h"

#include <math.h>

#define TOLERANCE 20000

typedef struct nvt_held_frame held_frame;

static held_frame *at(nvt_audio_sync *s, int index)
{
    return &s->held[(s->first + index) % NVT_MAX_HELD_FRAMES];
}

bool nvt_audio_sync_add(nvt_audio_sync *s, AVFrame *frame, int64_t time)
{
    AVFrame *kept = av_frame_alloc();
    if (!kept)
        return false;
    av_frame_move_ref(kept, frame);
    if (!s->started && time != AV_NOPTS_VALUE)
        s->next = (double)time;
    s->started = true;
    double error = time != AV_NOPTS_VALUE ? (double)time - s->next : s->count ? at(s, s->count - 1)->error : 0;
    *at(s, s->count++) = (held_frame){kept, s->next, error};
    s->next += (double)kept->nb_samples * AV_TIME_BASE / FFMAX(1, kept->sample_rate);
    return true;
}

/* The part of the first frame's error that all the held frames share. */
static double shared_error(nvt_audio_sync *s)
{
    double sign = at(s, 0)->error < 0 ? -1 : 1, least = INFINITY;
    for (int i = 0; i < s->count && least > TOLERANCE; i++)
        least = fmin(least, sign * at(s, i)->error);
    return least > TOLERANCE ? sign * least : 0;
}

AVFrame *nvt_audio_sync_take(nvt_audio_sync *s, bool ended, int64_t *shift)
{
    if (!s->count)
        return NULL;
    held_frame *oldest = at(s, 0);
    double error = shared_error(s);
    bool lasted = s->count == NVT_MAX_HELD_FRAMES || at(s, s->count - 1)->start - oldest->start >= (double)s->patience;
    if (error != 0 && !lasted && !ended)
        return NULL;
    if (error == 0 && fabs(oldest->error) > TOLERANCE)
        s->jitter = fmax(s->jitter, fabs(oldest->error));
    /* At the end it has no time to show itself, so it must stand out from the wandering so far. */
    if (!lasted && fabs(error) <= s->jitter + TOLERANCE)
        error = 0;
    for (int i = 0; i < s->count && error != 0; i++) {
        at(s, i)->start += error;
        at(s, i)->error -= error;
    }
    s->next += error;
    *shift = llround(error);
    s->first = (s->first + 1) % NVT_MAX_HELD_FRAMES;
    s->count--;
    return oldest->frame;
}

void nvt_audio_sync_clear(nvt_audio_sync *s)
{
    while (s->count)
        av_frame_free(&at(s, --s->count)->frame);
}
