#include "common/frame_rate.h"

#define GUESS (GST_SECOND / 30)
#define SHORTEST (GST_SECOND / 500)
/* A longer interval is a pause, as of a still screen. Counted in full, it would give the frames after it the bits of
 * seconds each. */
#define LONGEST (GST_SECOND / 5)
#define WINDOW (GST_SECOND / 2)
#define LEAST_WINDOW (GST_SECOND / 10) /* frames that arrive in a bunch say nothing of the rate */
#define LEAST_INTERVALS 4
#define SLIGHTLY_OFF 1.07
#define FAR_OFF 1.5

static void set_interval(GstNvtFrameRate *rate, GstClockTime interval)
{
    g_atomic_int_set(&rate->centihertz,
                     (int)gst_util_uint64_scale_round(100, GST_SECOND, CLAMP(interval, SHORTEST, LONGEST)));
    rate->since_change = 0;
}

/* Of the newest intervals; 0 while there are too few. */
static GstClockTime mean_interval(const GstNvtFrameRate *rate)
{
    GstClockTime sum = 0;
    guint64 used = 0;
    while (used < MIN(rate->count, GST_NVT_RATE_INTERVALS) && (sum < WINDOW || used < LEAST_INTERVALS))
        sum += rate->intervals[(rate->count - ++used) % GST_NVT_RATE_INTERVALS];
    return used >= LEAST_INTERVALS && sum >= LEAST_WINDOW ? sum / used : 0;
}

bool gst_nvt_frame_rate_add(GstNvtFrameRate *rate, GstClockTime pts, GstClockTime duration, bool costly)
{
    GstClockTime last = rate->last_pts;
    rate->last_pts = pts;
    if (!rate->centihertz) {
        set_interval(rate, GST_CLOCK_TIME_IS_VALID(duration) && duration >= SHORTEST ? duration : GUESS);
        return true;
    }
    if (!GST_CLOCK_TIME_IS_VALID(pts) || !GST_CLOCK_TIME_IS_VALID(last) || pts < last)
        return false;
    GstClockTime interval = MIN(pts - last, LONGEST);
    rate->intervals[rate->count++ % GST_NVT_RATE_INTERVALS] = interval;
    rate->since_change += interval;

    GstClockTime mean = mean_interval(rate);
    double ratio = (double)MAX(mean, SHORTEST) * rate->centihertz / (100. * GST_SECOND), off = MAX(ratio, 1 / ratio);
    GstClockTime wait = off < FAR_OFF ? (costly ? 4 * WINDOW : WINDOW) : costly && rate->measured ? 2 * WINDOW : 0;
    if (!mean || off < SLIGHTLY_OFF || rate->since_change < wait)
        return false;
    set_interval(rate, mean);
    rate->measured = true;
    return true;
}
