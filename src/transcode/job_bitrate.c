/* Holds a finished pass against its variable bitrates. One pass cannot foresee that the pictures to come will be black
 * or still, and so will not use their share; a further one can give that share to the others. */
#include "core/log.h"
#include "core/resolve.h"
#include "encoder/capacity.h"
#include "transcode/job_state.h"

#include <math.h>

#define SHORTEST 9.9    /* seconds; ten, give or take a frame */
#define TOLERANCE 0.045 /* a little under the 5% that is promised, since a container counts the bits in its own way */

enum { MOST_CORRECTIONS = 2 };

/* Bits a second. */
typedef struct rung_rates {
    double wanted, actual;
    double least, most; /* that other QPs might give; both 0 if that is not known */
} rung_rates;

static double video_seconds(const nvt_job_state *j)
{
    return (double)(j->output.reached - j->output.began) * av_q2d(j->video_params.time_base);
}

/* False if the rung has no rate to meet. A quality beside a bitrate lets it stay under. */
static bool measure(const nvt_job_state *j, int rung, rung_rates *rates)
{
    nvt_settings s = j->rungs[rung];
    if (nvt_settings_resolve(&s, NULL) != NVT_OK || s.rate_control != NVT_RC_VBR || !s.bitrate || s.quality >= 0)
        return false;
    const nvt_rate_range *range = &j->rate_ranges[rung];
    const nvt_rung_sums *sums = &j->output.sums[j->encoded.rungs[rung].index];
    double seconds = video_seconds(j);
    *rates = (rung_rates){(double)s.bitrate, 8 * (double)sums->bytes / seconds, 0, 0};
    if (range->frames == sums->frames) { /* else a work folder had some, or another back end took over */
        rates->least = (double)range->least / seconds;
        rates->most = (double)range->most / seconds;
    }
    return true;
}

static bool lands(double rate, double wanted)
{
    return fabs(rate / wanted - 1) <= TOLERANCE;
}

/* Why no further pass is made for a rung that missed, or NULL. */
static const char *against_correcting(const nvt_job_state *j, int rung, const rung_rates *rates)
{
    const nvt_settings *s = &j->rungs[rung];
    bool under = rates->actual < rates->wanted;
    if (!rates->most)
        return "there is no second pass after a resume, a join or a change of back end";
    if (!lands(fmin(fmax(rates->wanted, rates->least), rates->most), rates->wanted) ||
        j->corrections == MOST_CORRECTIONS)
        return !under           ? "its pictures need more; raise bitrate, or lower size"
               : s->max_bitrate ? "its pictures cannot use that many bits within max-bitrate"
                                : "its pictures cannot use that many bits";
    if (!j->can_repeat || !j->container.restartable || s->realtime != NVT_REALTIME_OFF)
        return "only a job from file to file can make a second pass";
    return NULL;
}

/* The bits grow in proportion at best, and less where some pictures are already at their limit. */
static void correct(nvt_job_state *j, int rung, const rung_rates *rates)
{
    double *correction = &j->rungs[rung].bitrate_correction, step = log2(rates->wanted / rates->actual);
    double gained = *correction ? log2(rates->actual / j->uncorrected[rung]) / *correction : 1;
    if (!*correction)
        j->uncorrected[rung] = rates->actual;
    *correction += step / av_clipd(gained, 0.2, 1);
}

static const char *rung_name(const nvt_job_state *j, int rung)
{
    return j->ladder.named ? j->encoded.rungs[rung].name : "the video";
}

bool nvt_job_correct_bitrates(nvt_job_state *j)
{
    nvt_job_report_update(j);
    bool may_have_changed = j->settings->exchange && nvt_job_is_adjustable(j);
    if (j->live || may_have_changed || video_seconds(j) < SHORTEST ||
        !nvt_backend_calibrates(nvt_backend_named(j->report.backend)))
        return false;
    rung_rates rates[NVT_MAX_RUNGS];
    bool missed[NVT_MAX_RUNGS] = {0}, again = false;
    for (int i = 0; i < j->encoded.count; i++) {
        missed[i] = measure(j, i, &rates[i]) && !lands(rates[i].actual, rates[i].wanted);
        if (!missed[i] || against_correcting(j, i, &rates[i]))
            continue;
        if (!again)
            nvt_log(NVT_LOG_NOTICE,
                    "%s: starting over to meet the bitrate, since %s came to %.0f%% of it; a quality needs one pass",
                    j->report.input, rung_name(j, i), 100 * rates[i].actual / rates[i].wanted);
        correct(j, i, &rates[i]);
        again = true;
    }
    for (int i = 0; i < j->encoded.count && !again; i++)
        if (missed[i])
            nvt_change_tell(&j->changes, NVT_CHANGE_NOTE, NVT_MAIN_VIDEO, "%s came to %.0f%% of its bitrate: %s",
                            rung_name(j, i), 100 * rates[i].actual / rates[i].wanted,
                            against_correcting(j, i, &rates[i]));
    j->corrections += again;
    return again;
}
