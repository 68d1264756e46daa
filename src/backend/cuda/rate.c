/* Chooses QPs before pictures are coded: by the model, and by trials. */
#include "backend/cuda/rate.h"

#include "backend/cuda/plan.h"
#include "backend/cuda/rate_allowance.h"

#include <math.h>

/* Seconds over which a variable bitrate makes up for what it has spent too much or too little. */
#define REPAYMENT_SPAN 1.5
#define LOW_DELAY_REPAYMENT_SPAN 0.75
/* Shares of the decoder's buffer: what a constant bitrate steers for, and what a plan counts for a picture that would
 * not fit, and so gets a QP of its own. */
#define USUAL_FULLNESS 0.75
#define LARGEST_PICTURE 0.6
/* Shares of all that a variable bitrate has allowed, below which a batch is not worth a trial. Untried batches can miss
 * by half a second's bits, which only a short clip shows. */
#define SMALL_BATCH 0.04
#define SMALL_EARLY_BATCH 0.015
/* Steps of QP from the last batch, from which on one with no new content is worth a trial. */
#define LONG_FALL 4.0
/* Steps of QP from the last known batch, beyond which the content is taken to be changing, as before a fade. */
#define STEADY_STEP 1.0
/* A base QP from which on little residual is left. */
#define COARSE_QP 42.0

/* Frame periods in which the decoder takes the waiting pictures. */
static double decoding_periods(const nvt_rate_window *window)
{
    double periods = 0;
    for (int i = window->in_flight; i < window->count; i++)
        periods += window->pictures[i]->periods;
    return periods;
}

/* Frame periods for each picture after the window. A live one is too short to tell that from jitter. */
static double later_step(const nvt_rate *rate, const nvt_rate_window *window, double periods)
{
    return nvt_cuda_live(rate->settings) ? rate->usual_step : periods / (window->count - window->in_flight);
}

/* Frame periods by which the waiting pictures, which have that many, are ahead of a live stream's usual pace. */
static double burst_periods(const nvt_rate *rate, const nvt_rate_window *window, double periods)
{
    return nvt_cuda_live(rate->settings) ? fmax((window->count - window->in_flight) * rate->usual_step - periods, 0)
                                         : 0;
}

bool nvt_rate_can_predict(const nvt_rate *rate, const nvt_cuda_picture *picture)
{
    return nvt_rate_model_knows(&rate->model, picture) && fabs(nvt_base_qp(picture) - rate->model.qp) < 1.5;
}

void nvt_rate_init(nvt_rate *rate, const nvt_settings *settings)
{
    *rate = (nvt_rate){.settings = settings,
                       .fullness = NVT_FIRST_FULLNESS,
                       .last_qp = -INFINITY,
                       .usual_step = 1,
                       .fitting_qp = -INFINITY,
                       .fall_limit = INFINITY};
    nvt_rate_model_init(&rate->model, settings);
}

void nvt_rate_take_buffer(nvt_rate *rate, double held)
{
    if (rate->begun)
        return;
    rate->fullness = fmin(held / nvt_buffer_size(rate->settings), NVT_FIRST_FULLNESS);
    rate->begun = true;
}

void nvt_rate_follow_buffer_size(nvt_rate *rate, const nvt_settings *was)
{
    if (rate->begun && nvt_cuda_buffered(was) && nvt_cuda_buffered(rate->settings))
        rate->fullness *= nvt_fullness_kept(nvt_peak(was), nvt_buffer_size(was), rate->settings);
}

void nvt_rate_take_over(nvt_rate *rate, const nvt_rate *before)
{
    rate->surplus = before->surplus;
    rate->allowed = before->allowed;
    rate->periods = before->periods;
    rate->fullness = before->fullness;
    rate->begun = before->begun;
    nvt_rate_follow_buffer_size(rate, before->settings);
    /* A file has a trial instead, and a constant bitrate does as well without. */
    if (nvt_cuda_live(rate->settings) && rate->settings->rate_control == NVT_RC_VBR)
        nvt_rate_model_take_over(&rate->model, &before->model);
}

bool nvt_rate_follows_sizes(const nvt_settings *settings)
{
    return settings->rate_control == NVT_RC_VBR || nvt_cuda_buffered(settings);
}

/* In bits. */
static double planned_size(const nvt_rate *rate, const nvt_cuda_picture *picture)
{
    return nvt_overhead(picture) + nvt_rate_model_bits(&rate->model, picture, nvt_base_qp(picture));
}

/* Once the pictures in flight are counted. */
static double expected_surplus(const nvt_rate *rate, const nvt_rate_window *window)
{
    double surplus = rate->surplus;
    for (int i = 0; i < window->in_flight; i++)
        surplus += nvt_saved_by(rate, window->pictures[i], planned_size(rate, window->pictures[i]));
    return surplus;
}

/* Bits for the pictures that are not yet being coded and @p later more frame periods, which leave nothing owed. */
static double budget(const nvt_rate *rate, const nvt_rate_window *window, double later)
{
    return (nvt_waiting_periods(window) + later) * rate->allowed + expected_surplus(rate, window);
}

/* However much is owed, they may have a third of their share. */
static double least_budget(const nvt_rate *rate, const nvt_rate_window *window, double later)
{
    double periods = nvt_waiting_periods(window);
    return (periods + burst_periods(rate, window, periods) + later) * rate->allowed / 3;
}

/* A clip may end at any time, so what would then be a miss counts three times, up to a quarter of a second's bits. */
static double urgent_surplus(const nvt_rate *rate, const nvt_rate_window *window)
{
    if (window->ends)
        return 0;
    double beyond = fmax(fabs(rate->surplus) - nvt_safe_miss(rate, window), 0);
    return copysign(2 * fmin(beyond, nvt_aimed_bitrate(rate->settings) / 4), rate->surplus);
}

/* Saved bits that would be a miss. May be negative. Pictures in flight are not trusted to have spent any. */
static double overdue_surplus(const nvt_rate *rate, const nvt_rate_window *window)
{
    return fmax(rate->surplus, expected_surplus(rate, window)) - nvt_safe_miss(rate, window);
}

static bool has_overdue_bits(const nvt_rate *rate, const nvt_rate_window *window)
{
    return rate->settings->rate_control == NVT_RC_VBR && overdue_surplus(rate, window) > 0;
}

/* At which the waiting pictures and @p later more frame periods take @p bits, as far as the buffer lets each. */
static double spending_qp(const nvt_rate *rate, const nvt_rate_window *window, double later, double bits)
{
    int count = window->count - window->in_flight;
    double most = nvt_cuda_buffered(rate->settings) ? LARGEST_PICTURE * nvt_buffer_size(rate->settings) : INFINITY;
    return nvt_rate_model_qp(&rate->model, window->pictures + window->in_flight, count,
                             later / later_step(rate, window, nvt_waiting_periods(window)), bits, most);
}

/* Bits by which a plan may pass its budget, in case the model overrates the pictures again. Only a live stream needs
 * any: elsewhere a trial finds their true sizes, and would spend these as well. */
static double headroom(const nvt_rate *rate, const nvt_rate_window *window)
{
    return nvt_cuda_live(rate->settings) ? fmax(expected_surplus(rate, window), 0) : 0;
}

/* The usual pictures may never come, as where a screen changes only now and then, so the window alone must take what is
 * overdue. A limit keeps a large surplus from going in one burst. */
static double overdue_qp(const nvt_rate *rate, const nvt_rate_window *window)
{
    double share = nvt_waiting_periods(window) * rate->allowed,
           most = fmax(share, nvt_aimed_bitrate(rate->settings) / 2);
    double bits = (share + fmin(overdue_surplus(rate, window), most)) * nvt_rate_model_overrating(&rate->model);
    /* If the model is right after all, the debt must be small, or no worse a miss than the surplus is. */
    double most_owed = fmax(nvt_safe_miss(rate, window) / 2, headroom(rate, window));
    return spending_qp(rate, window, 0, fmin(bits, budget(rate, window, 0) + most_owed));
}

/* For the window, and then some seconds of the usual pictures. */
static double variable_qp(const nvt_rate *rate, const nvt_rate_window *window)
{
    double span = nvt_rate_is_low_delay(rate->settings) ? LOW_DELAY_REPAYMENT_SPAN : REPAYMENT_SPAN;
    double later = window->ends ? 0 : span * nvt_fps(rate->settings);
    double bits = fmax(budget(rate, window, later) + urgent_surplus(rate, window), least_budget(rate, window, later));
    bits += fmin(bits * (nvt_rate_model_overrating(&rate->model) - 1), headroom(rate, window));
    double qp = spending_qp(rate, window, later, bits);
    return window->ends ? qp : fmin(qp, overdue_qp(rate, window));
}

/* Bits to steer for after the window: that share of the buffer, or in a chunk, of its reserve on top of the floor. */
static double target_bits(const nvt_rate *rate, const nvt_rate_window *window, double share)
{
    double reserve = nvt_chunk_reserve(rate->settings);
    return window->pictures[window->count - 1]->floor +
           share * (reserve > 0 ? reserve : nvt_buffer_size(rate->settings));
}

static double constant_qp(const nvt_rate *rate, const nvt_rate_window *window)
{
    int count = window->count - window->in_flight;
    double size = nvt_buffer_size(rate->settings);
    double flow = fmin(nvt_inflow(rate->settings) * later_step(rate, window, decoding_periods(window)), size);
    double later = fmax(size / flow / 2 - count, 0);
    double spare = size * rate->fullness - fmax(target_bits(rate, window, USUAL_FULLNESS), flow);
    double share = (count + later) * flow;
    return nvt_rate_model_qp(&rate->model, window->pictures + window->in_flight, count, later,
                             fmax(share + spare, share / 2), INFINITY);
}

/* Bits that a plan counts for a picture, if the buffer holds so many. A chunk begins with only its reserve. */
static double largest_picture(const nvt_rate *rate, const nvt_cuda_picture *picture, double held)
{
    double reserve = nvt_chunk_reserve(rate->settings);
    return LARGEST_PICTURE * (reserve > 0 ? fmax(held - picture->floor, reserve) : nvt_buffer_size(rate->settings));
}

/* Bits in the buffer after the waiting pictures before @p end, or -1 if it does not keep a margin on the way. */
static double held_after(const nvt_rate *rate, const nvt_rate_window *window, int end, double qp)
{
    double size = nvt_buffer_size(rate->settings), held = size * rate->fullness;
    double margin = fmin(0.1 * size, fmax(held - window->pictures[window->in_flight]->floor, 0) / 4);
    /* Overdue bits are worth the risk of coding a batch again. */
    double overrating = has_overdue_bits(rate, window) ? nvt_rate_model_overrating(&rate->model) : 1;
    for (int i = window->in_flight; i < end; i++) {
        double bits = nvt_rate_model_bits(&rate->model, window->pictures[i], qp) / overrating;
        held -= nvt_overhead(window->pictures[i]) + fmin(bits, largest_picture(rate, window->pictures[i], held));
        double floor = window->pictures[i]->floor;
        if (held < (window->ends ? fmax(floor, margin) : floor + margin))
            return -1;
        held = fmin(held + nvt_inflow(rate->settings) * window->pictures[i]->periods, size);
    }
    return held;
}

/* Whether the buffer keeps a margin, and ends the window at least half full, or fuller than it is. Neither may ask for
 * more than the inflow can give, or no QP would do. */
static bool sustains(const nvt_rate *rate, const nvt_rate_window *window, double qp)
{
    double size = nvt_buffer_size(rate->settings);
    double inflow = nvt_inflow(rate->settings), periods = decoding_periods(window);
    double gain = fmin(0.05 * size, inflow * periods / 3);
    /* A burst brings in next to nothing, so it draws on the buffer, the less the emptier that is. */
    gain -= burst_periods(rate, window, periods) * inflow * fmin(2 * rate->fullness, 1);
    /* What a chunk leaves beyond its reserve is lost, and so is all that a stream leaves, which may need those bits. */
    bool spends_all = window->ends &&
                      (nvt_chunk_reserve(rate->settings) > 0 || (rate->ends_stream && has_overdue_bits(rate, window)));
    double wanted = spends_all ? 0 : target_bits(rate, window, 0.5);
    return held_after(rate, window, window->count, qp) >= fmin(wanted, size * rate->fullness + gain);
}

/* The model holds only near the QPs that it has seen. There is room for a longer step where bits are left unused. */
static double longest_fall(const nvt_rate *rate, const nvt_rate_window *window)
{
    bool unused = (rate->settings->rate_control == NVT_RC_VBR && rate->underspent) || has_overdue_bits(rate, window);
    double fall = (1 + (window->batch - window->in_flight) / 6.0) *
                  (rate->fullness >= 1 || unused ? 2 : NVT_USUAL_SLOPE / rate->model.slope);
    /* Near the highest QPs a step adds few bits, and a live stream would take seconds to come back from there. */
    if (nvt_cuda_live(rate->settings) && rate->underspent)
        fall += fmax(rate->last_qp - COARSE_QP, 0) / 2;
    return fmin(fall, rate->fall_limit);
}

/* A batch that leaves the buffer full takes nothing from the pictures after it, so it need not share their higher QP,
 * and may take the overdue bits that the buffer has no room to give them. */
static double batch_qp(const nvt_rate *rate, const nvt_rate_window *window, double wanted, double qp)
{
    if (qp > wanted && has_overdue_bits(rate, window)) {
        nvt_rate_window batch = {window->pictures, window->in_flight, window->batch, window->batch, false};
        double lowest = fmax(nvt_quality_qp(rate->settings), rate->last_qp - longest_fall(rate, window));
        wanted = fmin(wanted, fmax(overdue_qp(rate, &batch), lowest));
    }
    while (rate->settings->rate_control == NVT_RC_VBR && qp - 0.25 >= wanted &&
           held_after(rate, window, window->batch, qp - 0.25) >= nvt_buffer_size(rate->settings))
        qp -= 0.25;
    return qp;
}

/* So that filler does not take what the plan has saved up for a later picture. The nearer the peak, the less of that
 * can still be made up for if the plan is wrong. */
static void keep_planned_bits(const nvt_rate *rate, const nvt_rate_window *window)
{
    double peak = nvt_inflow(rate->settings), share = peak > 0 ? fmax(1 - rate->allowed / peak, 0) : 1, kept = 0;
    for (int i = window->count - 1; i >= window->in_flight; i--) {
        nvt_cuda_picture *picture = window->pictures[i];
        picture->kept = share * kept;
        kept = fmax(kept - nvt_saved_by(rate, picture, planned_size(rate, picture)), 0);
    }
}

/* Gives the waiting pictures @p qp, or a higher one where the quality or the buffer calls for it. */
static void assign_qp(nvt_rate *rate, const nvt_rate_window *window, double qp)
{
    const nvt_settings *settings = rate->settings;
    bool buffered = nvt_cuda_buffered(settings);
    double wanted = qp = fmax(qp, nvt_quality_qp(settings));
    while (buffered && qp < NVT_HIGHEST_BASE_QP && !sustains(rate, window, qp))
        qp += 0.25;
    rate->last_qp = batch_qp(rate, window, wanted, qp);
    double size = buffered ? nvt_buffer_size(settings) : 0, held = size * rate->fullness;
    for (int i = window->in_flight; i < window->count; i++) {
        double shared = i < window->batch ? rate->last_qp : qp;
        double own = buffered ? fmax(shared, nvt_rate_model_qp(&rate->model, window->pictures + i, 1, 0,
                                                               0.8 * (held - window->pictures[i]->floor), INFINITY))
                              : shared;
        window->pictures[i]->base_qp = (int)lround(own * NVT_QP_UNIT);
        window->pictures[i]->allowed = rate->allowed;
        double flow = nvt_inflow(settings) * window->pictures[i]->periods;
        held = buffered ? fmin(held - nvt_overhead(window->pictures[i]) -
                                   nvt_rate_model_bits(&rate->model, window->pictures[i], own) + flow,
                               size)
                        : 0;
    }
    keep_planned_bits(rate, window);
}

void nvt_rate_plan(nvt_rate *rate, const nvt_rate_window *window)
{
    const nvt_settings *settings = rate->settings;
    nvt_follow_bitrate(rate);
    double qp = settings->rate_control == NVT_RC_VBR   ? variable_qp(rate, window)
                : settings->rate_control == NVT_RC_CBR ? constant_qp(rate, window)
                                                       : 0;
    if (nvt_rate_follows_sizes(settings))
        qp = fmax(qp, rate->last_qp - longest_fall(rate, window));
    assign_qp(rate, window, qp);
}

/* For the window's pictures from @p first on. */
static double planned_bits(const nvt_rate *rate, const nvt_rate_window *window, int first)
{
    double bits = 0;
    for (int i = first; i < window->count; i++)
        bits += planned_size(rate, window->pictures[i]);
    return bits;
}

static bool has_new_content(const nvt_rate *rate, const nvt_rate_window *window)
{
    for (int i = window->in_flight; i < window->batch; i++) {
        const nvt_cuda_picture *picture = window->pictures[i];
        if (picture->type == NVT_SLICE_I || !nvt_rate_model_knows(&rate->model, picture))
            return true;
    }
    return false;
}

bool nvt_rate_is_steady(const nvt_rate *rate, const nvt_rate_window *window)
{
    nvt_rate planned = *rate;
    nvt_rate_plan(&planned, window);
    return !has_new_content(rate, window) && fabs(planned.last_qp - rate->model.qp) < STEADY_STEP &&
           fabs(rate->surplus) < nvt_safe_miss(rate, window);
}

/* At the end the window takes what is left, but a debt must not make it look much worse than the batch before. Until
 * then only new content is held near its plan: bits that sharpen an old picture are well spent. But a long fall of its
 * QP may reach the level of its noise and multiply its bits, so that is held to what is saved. */
bool nvt_rate_begin_search(const nvt_rate *rate, const nvt_rate_window *window, nvt_rate_search *search)
{
    bool sharpens = !window->ends && !has_new_content(rate, window);
    if (sharpens && rate->last_qp > rate->model.qp - LONG_FALL)
        return false;
    double bits = window->ends ? budget(rate, window, 0) : planned_bits(rate, window, 0);
    double highest = window->ends ? fmax(rate->last_qp, rate->model.qp + 4) : rate->last_qp + 6;
    *search = (nvt_rate_search){.least = bits,
                                .most = fmax(window->ends ? bits : 1.1 * bits, least_budget(rate, window, 0)),
                                .highest_qp = fmin(highest, NVT_HIGHEST_BASE_QP)};
    if (sharpens) {
        search->least = 0;
        search->most = fmax(search->most, budget(rate, window, 0) + nvt_safe_miss(rate, window));
    }
    double all = nvt_all_allowed(rate, window);
    double small = all < 1.5 * NVT_SHORTEST_CLIP * nvt_aimed_bitrate(rate->settings) ? SMALL_EARLY_BATCH : SMALL_BATCH;
    return fmax(bits * window->batch / window->count, rate->allowed * nvt_periods_of(window, 0, window->batch)) >
           small * all;
}

/* Between two trials once there is one on each side, and until then by the usual slope. */
static double next_trial_qp(nvt_rate_search *search, nvt_rate_trial last)
{
    nvt_rate_trial *over = &search->over, *under = &search->under;
    *(last.excess > 0 ? over : under) = last;
    if (over->excess > 0 && under->excess < 0)
        return over->qp + (under->qp - over->qp) * over->excess / (over->excess - under->excess);
    return fmin(last.qp + fmax(last.excess / NVT_USUAL_SLOPE, -8), search->highest_qp);
}

bool nvt_rate_correct(nvt_rate *rate, const nvt_rate_window *window, nvt_rate_search *search)
{
    double qp = rate->last_qp, rest = planned_bits(rate, window, window->batch), bits = rest;
    for (int i = 0; i < window->batch; i++)
        bits += 8.0 * (double)window->pictures[i]->size;
    double wanted = fmin(fmax(bits, search->least), search->most);
    /* The rest can make up for as much as one step of their QP gives. */
    if (fabs(bits - wanted) < NVT_SMALL_MISS * nvt_all_allowed(rate, window) + 0.15 * rest)
        return false;
    assign_qp(rate, window, next_trial_qp(search, (nvt_rate_trial){qp, log2(bits / wanted)}));
    return fabs(rate->last_qp - qp) >= 1.0 / NVT_QP_UNIT;
}

static int of_type(nvt_qps qps, int type, int otherwise)
{
    int qp = type == NVT_SLICE_I ? qps.i : type == NVT_SLICE_P ? qps.p : qps.b;
    return qp == NVT_AUTO ? otherwise : qp;
}

/* In NVT_QP_UNIT. Propagation lowers the QP of what is referred to; without it, the type has to stand in for that.
 * The offsets are such that a quality gives about the SSIM that it does in software. */
static int offset_of(const nvt_rate *rate, const nvt_cuda_picture *picture)
{
    static const int by_class[2][NVT_CLASSES] = {{-32, 16, 56, 80}, {48, 72, 92, 92}};
    return by_class[rate->settings->temporal_aq == 1][nvt_class_of(picture)];
}

void nvt_rate_set_qps(const nvt_rate *rate, const nvt_cuda_picture *picture, nvt_task *task)
{
    const nvt_settings *settings = rate->settings;
    task->qp = settings->rate_control == NVT_RC_QP ? of_type(settings->qp, picture->type, 0) * NVT_QP_UNIT
                                                   : nvt_max(picture->base_qp, 0) + offset_of(rate, picture);
    task->min_qp = of_type(settings->min_qp, picture->type, 0);
    task->max_qp = of_type(settings->max_qp, picture->type, 51);
    task->qp = nvt_max(task->qp, task->min_qp * NVT_QP_UNIT);
    if (task->min_qp == 0)
        task->qp += NVT_STEPS_BELOW_ZERO * nvt_min(picture->base_qp, 0);
    if (task->max_qp < 51)
        task->qp = nvt_min(task->qp, task->max_qp * NVT_QP_UNIT);
    task->slice_qp = nvt_clamp((task->qp + NVT_QP_UNIT / 2) / NVT_QP_UNIT, task->min_qp, task->max_qp);
}

void nvt_rate_calibrate(nvt_rate *rate, nvt_cuda_picture **pictures, const size_t *sizes, int count)
{
    nvt_rate_model_calibrate(&rate->model, pictures, sizes, count);
    rate->last_qp = -INFINITY;
}
