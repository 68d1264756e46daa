#include "transcode/chunks/plan.h"

#include "core/resolve.h"
#include "core/vbv.h"
#include "encoder/capacity.h"

#include <math.h>

#define LONGEST 20.0 /* another job may have to wait this much video for a borrowed session */
#define SHORTEST 2.0
#define PREROLL 2.0
#define SHORTEST_AT_BITRATE 10.0 /* a shorter chunk needs more trials to meet it, and its quality is less even */
#define LEAST_TOTAL 10.0
#define MOST_BYTES 64e6 /* of input, which waits in memory */
/* Shares of a peak: the most that a variable bitrate may be, since equal rates mean CBR; what a chunk's peak may always
 * lose; and what a chunk may lose of a constant bitrate. */
#define HIGHEST_AVERAGE 0.98
#define LEAST_SPARE 0.01
#define CONSTANT_SPARE 0.03
#define FOLDER_SPARE 0.05 /* of a peak, which a work folder's chunk may lose beside a variable bitrate */
#define FAR_PEAK 3.0      /* times a variable bitrate, from which on that loss hardly matters */

enum { FOLDER_CHUNKS = 16, CHUNKS_TO_A_SHARD = 4 };
/* Of a CUDA chunk with B-frames under a peak. The late ones are one more than the deepest reordering. */
enum { FEWEST_PICTURES = 45, LATE_PICTURES = 4 };

static nvt_settings resolved(const nvt_settings *rung)
{
    nvt_settings s = *rung;
    nvt_settings_resolve(&s, NULL); /* its encoder would have refused it */
    return s;
}

/* No more than either back end takes when it is left to choose. */
static double buffer_of(const nvt_settings *s)
{
    if (s->buffer_size > 0)
        return (double)s->buffer_size;
    if (s->tune == NVT_TUNE_ULL)
        return nvt_peak(s) * s->frame_rate.den / s->frame_rate.num;
    return s->rate_control == NVT_RC_CBR ? nvt_peak(s) : 2 * (double)(s->bitrate ? s->bitrate : s->max_bitrate);
}

/* Key frames stay where a serial run would put them. */
static void set_grid(const nvt_pipeline_params *serial, nvt_chunk_plan *plan)
{
    nvt_settings s = resolved(&serial->encoders.settings[0]);
    double frame = av_q2d(av_inv_q(serial->video_params->frame_rate));
    if (serial->segment > 0) {
        plan->grid = serial->segment;
        plan->early = 1e-7;
    } else if (s.gop.frames > 0 && s.gop.frames != NVT_INFINITE && !serial->video_params->keeps_key_frames) {
        plan->grid = s.gop.frames * frame;
        plan->early = frame / 2;
    }
}

/* How many seconds of its peak rate the fullest buffer holds; negative if boundaries are against the settings' purpose.
 */
static double longest_buffer(const nvt_encoder_group_params *encoders, bool asked)
{
    double seconds = 0;
    for (int i = 0; i < encoders->count; i++) {
        nvt_settings s = resolved(&encoders->settings[i]);
        bool steady = s.rate_control == NVT_RC_CBR || s.gop.frames == NVT_INFINITE || s.intra_refresh.frames ||
                      s.realtime != NVT_REALTIME_OFF;
        if (steady && !asked)
            return -1;
        if (nvt_peak(&s) > 0)
            seconds = fmax(seconds, buffer_of(&s) / nvt_peak(&s));
    }
    return seconds;
}

/* With B-frames, a CUDA chunk under a peak gets no bits for its first few pictures, so it needs many. It must also
 * repay its reserve by its last DTS, a few pictures before its end, which after a pause may be as early as its start.
 * Sets late_pictures, and gives the shortest length. */
static double allow_for_reordering(const nvt_pipeline_params *serial, nvt_chunk_plan *plan)
{
    double seconds = 0;
    for (int i = 0; i < serial->encoders.count; i++) {
        nvt_settings s = resolved(&serial->encoders.settings[i]);
        if (nvt_peak(&s) <= 0 || s.gop.frames == 1 || (s.bframes == 0 && NVT_ASKED(&s, bframes)))
            continue;
        seconds = fmax(seconds, FEWEST_PICTURES / nvt_fps(&s));
        int thinning = (int)fmax(round(av_q2d(serial->video_params->nominal_rate) / nvt_fps(&s)), 1);
        plan->late_pictures = FFMAX(plan->late_pictures, LATE_PICTURES * thinning);
    }
    return seconds;
}

/* Each chunk may leave up to half its buffer unspent, which in shorter ones would take too much of an average.
 * A second pass aims higher. Later ones keep its plan, since what the second has shown holds for no other. */
static double shortest_for_averages(const nvt_encoder_group_params *encoders)
{
    double seconds = 0;
    for (int i = 0; i < encoders->count; i++) {
        nvt_settings s = resolved(&encoders->settings[i]);
        double peak = nvt_peak(&s), average = (double)s.bitrate * exp2(s.first_correction);
        double spare = fmax(peak - average / HIGHEST_AVERAGE, LEAST_SPARE * peak);
        if (s.rate_control == NVT_RC_CBR && peak > 0)
            seconds = fmax(seconds, buffer_of(&s) / 2 / (CONSTANT_SPARE * peak));
        else if (s.rate_control == NVT_RC_VBR && peak > 0 && spare < peak / 4)
            seconds = fmax(seconds, buffer_of(&s) / 2 / spare);
    }
    return seconds;
}

/* Short chunks under a near peak cannot make up for a black or still scene, and would take a second pass. */
static double shortest_for_still_scenes(const nvt_encoder_group_params *encoders)
{
    double seconds = 0;
    for (int i = 0; i < encoders->count; i++) {
        nvt_settings s = resolved(&encoders->settings[i]);
        double peak = nvt_peak(&s);
        if (peak > 0 && peak < FAR_PEAK * (double)nvt_settings_average_bitrate(&s))
            seconds = fmax(seconds, buffer_of(&s) / 2 / (FOLDER_SPARE * peak));
    }
    return seconds;
}

bool nvt_chunk_plan_make(const nvt_pipeline_params *serial, double total, int64_t bytes, int backend, bool corrected,
                         nvt_chunk_plan *plan)
{
    const nvt_run_spec *run = &serial->spec->run;
    *plan = (nvt_chunk_plan){.total = total,
                             .tapers = !run->work_dir && run->parallel == NVT_AUTO,
                             .legacy_times = serial->video_params->legacy_times};
    double buffer = longest_buffer(&serial->encoders, !plan->tapers);
    double longest = bytes > 0 && total > 0 ? av_clipd(MOST_BYTES * total / (double)bytes, SHORTEST, LONGEST) : LONGEST;
    set_grid(serial, plan);
    for (int i = 0; i < serial->encoders.count; i++) {
        nvt_settings rung = resolved(&serial->encoders.settings[i]);
        if (rung.rate_control == NVT_RC_VBR || rung.rate_control == NVT_RC_CBR || nvt_peak(&rung) > 0)
            plan->preroll = PREROLL;
    }
    double needed = nvt_backend_calibrates(backend) ? shortest_for_averages(&serial->encoders) : 0;
    if (backend == NVT_BACKEND_CUDA)
        needed = fmax(needed, allow_for_reordering(serial, plan));
    /* Under a peak, a work folder's later passes are cut as a job without one is, so as to lose no more bits. */
    bool recuts = run->work_dir && buffer > 0 && corrected;
    if (plan->tapers || recuts) {
        double shortest = plan->preroll > 0 && nvt_backend_calibrates(backend) ? SHORTEST_AT_BITRATE : SHORTEST;
        plan->least = fmax(fmax(shortest, needed), 5 * buffer); /* the last costs at most a tenth of the peak */
        bool has_two = buffer >= 0 && total >= fmax(LEAST_TOTAL, 2 * plan->least);
        if (!has_two && total > 0)
            plan->least = NVT_ENDLESS_CHUNK;
        plan->length = fmax(longest, plan->least);
        return has_two || recuts;
    }
    double share = total / fmax(FOLDER_CHUNKS, CHUNKS_TO_A_SHARD * run->shard.count);
    double for_stills = nvt_backend_calibrates(backend) ? shortest_for_still_scenes(&serial->encoders) : 0;
    if (total <= 0)
        plan->length = longest;
    else if (run->work_dir)
        plan->length = av_clipd(fmax(share, for_stills), SHORTEST, longest);
    else
        plan->length = total / (run->parallel * ceil(total / (run->parallel * longest)));
    plan->least = fmax(plan->length * (buffer > 0 ? 0.75 : 0.25), needed);
    plan->length = fmax(plan->length, plan->least);
    return run->work_dir || (run->parallel > 1 && (total <= 0 || total >= 2 * needed));
}

bool nvt_chunk_plan_is_single(const nvt_chunk_plan *plan)
{
    return plan->least >= NVT_ENDLESS_CHUNK;
}

double nvt_chunk_plan_target(const nvt_chunk_plan *plan, double from, int workers)
{
    const double slack = 0.01; /* of a length, for a total that audio has made a little longer */
    double left = plan->total - from, target;
    if (plan->tapers)
        target = from + (left > 0 ? av_clipd(left / (2 * workers), plan->least, plan->length) : plan->length);
    else
        target = fmax((floor(from / plan->length + slack) + 1 - slack) * plan->length, from + plan->least);
    /* No boundary for the sake of a few frames, unless the input turns out longer than it says. */
    return fabs(plan->total - target) < plan->least / 2 ? plan->total + plan->least / 2 : target;
}

static int64_t bits(double value)
{
    return av_clip64(llrint(value), NVT_MIN_BITS, NVT_MAX_BITS);
}

/* A chunk's encoder starts as if the buffer were full, so it may spend a buffer more than its peak rate brings in. A
 * peak that is lower by as much makes up for that in every whole chunk, and half the buffer is left for each of the two
 * chunks that a span of time can hold a part of. The CUDA encoder goes by `joined` instead. */
bool nvt_chunk_plan_tighten(const nvt_chunk_plan *plan, nvt_settings *rung)
{
    nvt_settings s = resolved(rung);
    double peak = nvt_peak(&s);
    if (peak <= 0 || nvt_chunk_plan_is_single(plan))
        return false;
    rung->joined = (nvt_joined_rate){s.bitrate, s.max_bitrate, s.buffer_size, plan->least};
    double buffer = fmin(buffer_of(&s) / 2, peak * plan->least / 4);
    peak -= buffer / plan->least;
    double average = s.rate_control == NVT_RC_CBR ? peak : fmin((double)s.bitrate, HIGHEST_AVERAGE * peak);
    rung->buffer_size =
        bits(buffer); /* no demand of the user's, whom an encoder would tell that it has no use for it */
    if (rung->max_bitrate)
        NVT_DEMAND(rung, max_bitrate, bits(peak));
    if (average < (double)s.bitrate)
        NVT_DEMAND(rung, bitrate, bits(average));
    return true;
}
