#include "transcode/video/frame_clock.h"

/* MPEG-1 and 2 in a program stream stamp only some pictures. libavformat guesses the rest, and can give a stamp to the
 * picture before its own. The durations are sure, so a step of a picture or so counts once a second stamp shows it. */
static bool is_doubtful(nvt_frame_clock *c, enum AVCodecID codec, const AVFrame *frame, int64_t duration)
{
    bool stamped = frame->pts != AV_NOPTS_VALUE, doubted_before = c->doubted;
    c->met_unstamped |= !stamped;
    if ((codec != AV_CODEC_ID_MPEG1VIDEO && codec != AV_CODEC_ID_MPEG2VIDEO) || !c->met_stamped || !c->met_unstamped)
        return false;
    int64_t step = FFABS(frame->best_effort_timestamp - c->following);
    bool doubtful = step > duration / 4 && step < 2 * duration && !(stamped && doubted_before);
    if (stamped)
        c->doubted = doubtful;
    return doubtful;
}

/* A frame with no time follows the one before it, and so does one whose time is far back. */
int64_t nvt_frame_clock_next(nvt_frame_clock *c, const nvt_decoder_params *params, enum AVCodecID codec,
                             const AVFrame *frame, int64_t duration)
{
    AVRational from = params->stream->time_base, to = params->time_base;
    int64_t pts = frame->best_effort_timestamp, own = nvt_microseconds(pts, from);
    int64_t expected = nvt_microseconds(c->following, from);
    bool far_back = own != AV_NOPTS_VALUE && expected != AV_NOPTS_VALUE && c->last != INT64_MIN &&
                    av_rescale_q(c->last, to, AV_TIME_BASE_Q) + params->origin - own > NVT_MAX_PAUSE;
    c->mistimed += far_back;
    c->met_stamped |= frame->pts != AV_NOPTS_VALUE;
    if (own == AV_NOPTS_VALUE || far_back || (expected != AV_NOPTS_VALUE && is_doubtful(c, codec, frame, duration)))
        pts = expected != AV_NOPTS_VALUE ? c->following : 0;
    c->following = pts + duration;
    int64_t time = FFMAX(nvt_video_time(pts, from, to, params->origin, &params->grid), params->earliest);
    /* A whole millisecond, which Matroska and FLV can tell apart. */
    return c->last = time > c->last ? time : c->last + av_rescale_rnd(1, to.den, 1000 * (int64_t)to.num, AV_ROUND_UP);
}
