#include "transcode/video/frame_rate.h"

#include <math.h>

enum { MIN_TICKS = 10000, MAX_TICKS = 120000 /* a whole number of them for every common rate */ };

/* The input's own where it is fine enough, so that times stay exact; MP4 cannot count long spans in a much finer one.
 */
static AVRational choose_time_base(int64_t ticks_a_second)
{
    int ticks = ticks_a_second > MAX_TICKS || ticks_a_second <= 0 ? MAX_TICKS : (int)ticks_a_second;
    return (AVRational){1, ticks * ((MIN_TICKS + ticks - 1) / ticks)};
}

/* Ticks a second in which the rate's period is whole, and if possible the input's own tick too. */
static int64_t common_ticks(AVRational rate, AVRational input_base)
{
    int64_t both = rate.num / av_gcd(rate.num, input_base.den) * input_base.den;
    return both <= MAX_TICKS ? both : rate.num;
}

/* Pictures lie on multiples of the longest step that divides both periods. If half an output period is such a
 * multiple too, a frame's choice is moved half a step earlier. */
static int64_t choose_offset(const nvt_video_params *video, int64_t picture)
{
    AVRational ratio = av_div_q(video->stored_rate, video->frame_rate); /* its numerator is the steps to a period */
    double period = av_q2d(av_inv_q(av_mul_q(video->frame_rate, video->time_base)));
    if (picture < 0) { /* a key frame before the range */
        double stored_period = period / av_q2d(ratio);
        picture += llround(ceil((double)-picture / stored_period) * stored_period);
    }
    int64_t to_frame = nvt_output_time(video, picture) - picture;
    return to_frame + (ratio.num % 2 ? 0 : llround(period / ratio.num / 2));
}

void nvt_frame_rate_decide(nvt_video_params *video, AVRational fps, AVRational input_base, const nvt_probe *probe)
{
    bool restored = !video->legacy_times && probe->rounded_rate.num;
    video->origin = probe->origin;
    video->stored_rate = restored ? probe->rounded_rate : probe->frame_rate;
    video->constant_rate = fps.num > 0;
    AVRational rate = video->constant_rate ? fps : video->stored_rate;
    av_reduce(&video->frame_rate.num, &video->frame_rate.den, rate.num, rate.den, MAX_TICKS);
    video->time_base = choose_time_base(video->constant_rate ? video->frame_rate.num
                                        : restored           ? common_ticks(rate, input_base)
                                                             : input_base.den);
    int64_t picture = nvt_ticks(probe->first, video->time_base) - nvt_ticks(video->origin, video->time_base);
    if (restored)
        video->grid = (nvt_time_grid){av_inv_q(av_mul_q(video->stored_rate, video->time_base)), picture,
                                      nvt_ticks(probe->rounding, video->time_base) + 1};
    if (video->constant_rate && !video->legacy_times)
        video->rate_offset = choose_offset(video, picture);
}

int64_t nvt_repeat_time(const nvt_video_params *video, int64_t first, int64_t time, int64_t until)
{
    if (video->segment <= 0)
        return until;
    int64_t length = FFMAX(1, llround(fmin(video->segment, 1e9) * NVT_SECOND));
    int64_t number = av_rescale_q_rnd(time - first, video->time_base, AV_TIME_BASE_Q, AV_ROUND_DOWN) / length + 1;
    int64_t start = first + av_rescale_q_rnd(number * length, AV_TIME_BASE_Q, video->time_base, AV_ROUND_UP);
    return start > time && (double)(until - start) * av_q2d(video->time_base) > NVT_LATEST_IDR ? start : until;
}
