/* Holds a finished pass against its variable bitrates. One pass cannot foresee that the pictures to come will be black
 * or still, and so will not use their share; a further one can give that share to the others. */
#include "core/log.h"
#include "core/resolve.h"
#include "encoder/capacity.h"
#include "transcode/job_state.h"
#include "transcode/workdir/workdir.h"

#include <math.h>

#define SHORTEST 9.9    /* seconds; ten, give or take a frame */
#define TOLERANCE 0.045 /* a little under the 5% that is promised, since a container counts the bits in its own way */
#define LEAST_RESPONSE 0.1 /* below which a further pass would gain nothing either */
#define LEAST_GAIN 0.1     /* of the bitrate, for an unpadded pass that cannot land to be worth its time */
#define BEYOND_PEAK 1.4    /* times the peak: an aim at which every picture gets all that the peak allows */

#define MOST_PADDING 8.0 /* times the bits of a padded pass; filler for a very long pause might not fit in memory */

/* Bits a second. */
typedef struct rung_rates {
    double wanted, actual;
    double peak, buffer; /* the latter in bits; 0 if there is none */
    double least, most;  /* that other QPs might give; both 0 if that is not known */
} rung_rates;

static double video_seconds(const nvt_job_state *j)
{
    return (double)(j->output.reached - j->output.began) * av_q2d(j->video_params.time_base);
}

void nvt_job_tell_unused_filler(nvt_job_state *j, int backend)
{
    for (int i = 0; i < j->encoded.count && !nvt_backend_calibrates(backend) && !j->told_of_filler; i++) {
        j->told_of_filler = j->rungs[i].filler == 1 && nvt_settings_average_bitrate(&j->rungs[i]);
        if (j->told_of_filler)
            nvt_change_tell(&j->changes, NVT_CHANGE_NOTE, NVT_MAIN_VIDEO,
                            "ignored filler, which pads a variable bitrate only on the cuda back end");
    }
}

/* False if the rung has no rate to meet. A join does not have the encoders' options, and so knows no limits. */
static bool measure(const nvt_job_state *j, int rung, rung_rates *rates)
{
    nvt_settings s = j->rungs[rung];
    bool joins = j->spec.run.join;
    int64_t wanted = joins ? nvt_workdir_average_bitrate(j->spec.run.work_dir, rung) : nvt_settings_average_bitrate(&s);
    if (!wanted)
        return false;
    nvt_settings_resolve(&s, NULL); /* so that a preset's peak gives way */
    const nvt_rung_sums *sums = &j->output.sums[j->encoded.rungs[rung].index];
    double seconds = video_seconds(j), left_out = j->container.sets_apart ? 8 * (double)sums->set_bytes : 0;
    *rates = (rung_rates){.wanted = (double)wanted,
                          .actual = (8 * (double)sums->bytes - left_out) / seconds,
                          .peak = (double)s.max_bitrate,
                          .buffer = sums->range.buffer};
    if (!joins && sums->range.frames == sums->frames) { /* else another back end took over */
        rates->least = (sums->range.least - left_out) / seconds;
        rates->most =
            fmin((sums->range.most - left_out) / seconds, s.filler == 1 ? MOST_PADDING * rates->actual : INFINITY);
    }
    return true;
}

static bool lands(double rate, double wanted)
{
    return fabs(rate / wanted - 1) <= TOLERANCE;
}

/* A large buffer lets a scene of a second or more go further still. */
static double highest_aim(const rung_rates *rates)
{
    double rate = rates->peak ? fmax(BEYOND_PEAK * rates->peak, rates->buffer) : INFINITY;
    return fmin(log2(rate / rates->wanted), NVT_FURTHEST_AIM);
}

/* Whether another aim may still give the bits. They follow it in proportion at best, and less where some pictures
 * are at their limit. */
static bool follows_aim(const nvt_correction *last, const rung_rates *rates)
{
    const double rounding = 0.001; /* of an aim that a work folder has kept */
    bool under = rates->actual < rates->wanted;
    bool overshot = under ? last->aim < 0 : last->aim > 0;
    if (last->step == 0 || overshot)
        return true;
    double least_step = fmax(log2((1 - TOLERANCE) * rates->wanted / rates->actual), rounding);
    return last->aim + least_step < highest_aim(rates) &&
           log2(rates->actual / last->uncorrected) / last->step >= LEAST_RESPONSE;
}

/* Why the job can make no further pass, or NULL. */
static const char *against_repeating(const nvt_job_state *j, const nvt_settings *s)
{
    if (j->corrections.count == NVT_MOST_CORRECTIONS)
        return "further passes did not mend that; use quality for such a video";
    if (s->realtime != NVT_REALTIME_OFF)
        return "realtime allows no second pass";
    if (!j->can_repeat || !j->container.restartable)
        return "a second pass needs an input that can be read again, and an output that can be taken back";
    return NULL;
}

/* Why no further pass is made for a rung that missed, or NULL. */
static const char *against_correcting(const nvt_job_state *j, int rung, const rung_rates *rates)
{
    const nvt_settings *s = &j->rungs[rung];
    const nvt_correction *last = &j->corrections.rungs[rung];
    if (j->spec.run.join)
        return "join makes no second pass; the shards' command without shard makes one, or tells why not";
    if (!rates->most)
        return "there is no second pass after a change of back end";
    double nearest = av_clipd(rates->wanted, fmin(rates->least, rates->most), rates->most);
    bool in_reach = lands(nearest, rates->wanted);
    bool gains_much = fabs(rates->actual - rates->wanted) - fabs(nearest - rates->wanted) >= LEAST_GAIN * rates->wanted;
    if (gains_much && s->filler != 1 && last->step == 0 && !against_repeating(j, s))
        return NULL;
    if (!in_reach && s->filler == 1 && !rates->peak && rates->actual < rates->wanted)
        return "its pauses are too long to fill; set fps";
    if (!in_reach || !follows_aim(last, rates))
        return rates->actual > rates->wanted ? "its pictures need more; raise bitrate, or lower size"
               : rates->peak ? "its pictures cannot use that many bits, or not within max-bitrate and buffer-size"
                             : "its pictures cannot use that many bits";
    return against_repeating(j, s);
}

/* A scale on which the bits follow the aim evenly, though they level off towards the most that they can be. */
static double logit(double rate, double most)
{
    return log2(rate / fmax(most - rate, most / 100));
}

/* In proportion; but twice as high where the pictures must take all that they can, which can hardly overshoot. */
static double first_aim(const rung_rates *rates)
{
    bool needs_all = rates->peak && rates->actual < rates->wanted && rates->most <= (1 + TOLERANCE) * rates->wanted;
    return log2((needs_all ? 2 : 1) * rates->wanted / rates->actual);
}

/* A secant step from the last two passes, but not back past no correction, which missed on the other side. Bits follow
 * the aim in proportion at best, so a steeper slope only shows that the chunks were cut or assigned differently. */
static double later_aim(const nvt_correction *last, const rung_rates *rates)
{
    double reached = logit(rates->actual, rates->most), lacking = logit(rates->wanted, rates->most) - reached;
    double slope = (reached - logit(last->uncorrected, rates->most)) / last->step;
    double proportional = fabs(log2(rates->wanted / rates->actual)), longest = proportional / LEAST_RESPONSE;
    double aim =
        last->aim + copysign(slope > 0 ? av_clipd(fabs(lacking) / slope, proportional, longest) : longest, lacking);
    return aim * last->aim < 0 ? 0 : aim;
}

static void correct(nvt_correction *last, const rung_rates *rates)
{
    double aim = last->step == 0 ? first_aim(rates) : later_aim(last, rates);
    aim = av_clipd(aim, -NVT_FURTHEST_AIM, highest_aim(rates));
    *last = (nvt_correction){aim, aim - last->aim, rates->actual};
}

static void apply_corrections(nvt_job_state *j)
{
    for (int i = 0; i < j->encoded.count; i++) {
        j->rungs[i].bitrate_correction = j->corrections.rungs[i].aim;
        if (j->corrections.count == 1)
            j->rungs[i].first_correction = j->corrections.rungs[i].aim;
    }
}

nvt_status nvt_job_resume_corrections(nvt_job_state *j, nvt_error *err)
{
    if (!j->spec.run.work_dir)
        return NVT_OK;
    nvt_status status = nvt_workdir_load_corrections(j->spec.run.work_dir, &j->corrections, err);
    apply_corrections(j);
    return status;
}

static const char *rung_name(const nvt_job_state *j, int rung)
{
    return j->ladder.named ? j->encoded.rungs[rung].name : "the video";
}

static void tell_miss(nvt_job_state *j, int rung, const rung_rates *rates)
{
    char text[NVT_REMARK_SIZE];
    bool may_pad = rates->actual < rates->wanted && rates->most && j->rungs[rung].filler != 1;
    snprintf(text, sizeof text, "%s came to %.0f%% of its bitrate: %s%s", rung_name(j, rung),
             100 * rates->actual / rates->wanted, against_correcting(j, rung, rates),
             may_pad ? "; see the option filler" : "");
    nvt_change_add(&j->changes, NVT_CHANGE_NOTE, NVT_MAIN_VIDEO, "%s", text);
    nvt_log(NVT_LOG_NOTICE, "%s: %s", j->report.input, text);
}

/* A caller may have changed the rate on the way. */
static bool has_rates_to_meet(const nvt_job_state *j)
{
    bool unknown = j->settings->exchange && nvt_job_is_adjustable(j);
    return !unknown && !j->live && video_seconds(j) >= SHORTEST &&
           (j->corrections.count || nvt_backend_calibrates(nvt_backend_named(j->report.backend)));
}

nvt_status nvt_job_correct_bitrates(nvt_job_state *j, nvt_error *err)
{
    nvt_job_report_update(j);
    if (!has_rates_to_meet(j))
        return NVT_OK;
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
        correct(&j->corrections.rungs[i], &rates[i]);
        again = true;
    }
    for (int i = 0; i < j->encoded.count && !again; i++)
        if (missed[i])
            tell_miss(j, i, &rates[i]);
    if (!again)
        return NVT_OK;
    j->corrections.count++;
    const char *folder = j->spec.run.work_dir;
    nvt_status status = folder ? nvt_workdir_offer_corrections(folder, &j->corrections, err) : NVT_OK;
    apply_corrections(j);
    return status == NVT_OK ? NVT_BITRATE_MISSED : status;
}
