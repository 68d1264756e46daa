#include "backend/cuda/rate.h"

#include "backend/cuda/plan.h"

#include <math.h>

/* Above 51 a QP only raises the price of a bit, until nothing but the prediction is left. */
#define HIGHEST_QP 75.0
/* The rise of QP that halves the bits. */
#define HALVING 5.5
/* Seconds over which a variable bitrate evens out quality, and makes up for what it has spent too much or too little.
 */
#define QUALITY_SPAN 6.0
#define REPAYMENT_SPAN 1.5
/* Shares of the decoder's buffer: its fullness at the start, and what a constant bitrate steers for. */
#define FIRST_FULLNESS 0.9
#define USUAL_FULLNESS 0.75

static double frame_rate(const nvt_settings *settings)
{
    return (double)settings->frame_rate.num / settings->frame_rate.den;
}

/* Bits that reach the decoder between two pictures. */
static double inflow(const nvt_settings *settings)
{
    return (double)(settings->rate_control == NVT_RC_CBR ? settings->bitrate : settings->max_bitrate) /
           frame_rate(settings);
}

static double buffer_size(const nvt_settings *settings)
{
    double usual = inflow(settings) * (settings->tune == NVT_TUNE_ULL ? 2 : frame_rate(settings));
    return fmax(settings->buffer_size > 0 ? (double)settings->buffer_size : usual, inflow(settings));
}

static double cost_of(const nvt_cuda_picture *picture)
{
    return 1 + (picture->type == NVT_SLICE_I ? picture->cost.intra : picture->cost.inter + picture->cost.intra / 50.0);
}

static double demand_of(const nvt_rate *rate, const nvt_cuda_picture *picture)
{
    static const double first_guesses[NVT_CLASSES] = {5, 8, 2, 1};
    int class = nvt_class_of(picture);
    return cost_of(picture) * (rate->cost[class] > 0 ? rate->demand[class] / rate->cost[class] : first_guesses[class]);
}

static double bits_at(double demand, double qp)
{
    return demand * exp2(-qp / HALVING);
}

static double qp_for(double demand, double bits)
{
    return fmin(fmax(HALVING * log2(demand / fmax(bits, 1)), 0), HIGHEST_QP);
}

static double base_qp(const nvt_cuda_picture *picture)
{
    return (double)picture->base_qp / NVT_QP_UNIT;
}

void nvt_rate_init(nvt_rate *rate, const nvt_settings *settings)
{
    *rate = (nvt_rate){.settings = settings, .fullness = FIRST_FULLNESS};
}

bool nvt_rate_follows_sizes(const nvt_settings *settings)
{
    return settings->rate_control == NVT_RC_VBR || nvt_cuda_buffered(settings);
}

static double total_demand(const nvt_rate *rate, const nvt_rate_window *window)
{
    double demand = 0;
    for (int i = window->in_flight; i < window->count; i++)
        demand += demand_of(rate, window->pictures[i]);
    return demand;
}

static double variable_qp(const nvt_rate *rate, const nvt_rate_window *window)
{
    const nvt_settings *settings = rate->settings;
    double allowed = (double)settings->bitrate / frame_rate(settings), surplus = rate->surplus;
    double demand = total_demand(rate, window), count = window->count - window->in_flight, past = rate->mean_demand;
    for (int i = 0; i < window->in_flight; i++) {
        past += demand_of(rate, window->pictures[i]);
        surplus += allowed - bits_at(demand_of(rate, window->pictures[i]), base_qp(window->pictures[i]));
    }
    double mean = (past + demand) / (rate->mean_count + window->count);
    /* The QP at which the window, and then some seconds of the usual pictures, leave nothing owed. */
    double later = window->ends ? 0 : REPAYMENT_SPAN * frame_rate(settings);
    double qp = qp_for(demand + later * mean, (count + later) * allowed + surplus), even = qp_for(mean, allowed);
    return fmin(fmax(qp, even - 8), even + 8);
}

static double constant_qp(const nvt_rate *rate, const nvt_rate_window *window)
{
    double count = window->count - window->in_flight, size = buffer_size(rate->settings), flow = inflow(rate->settings);
    double later = fmax(size / flow / 2 - count, 0), demand = total_demand(rate, window);
    double usual = rate->mean_count > 0 ? rate->mean_demand / rate->mean_count : demand / (count + 4);
    double spare = size * rate->fullness - fmax(size * USUAL_FULLNESS, flow);
    return qp_for(demand + later * usual, (count + later) * flow * (size < 2 * flow ? 0.9 : 1) + spare);
}

/* Whether the buffer ends the window at least half full, or no emptier than it is. */
static bool sustains(const nvt_rate *rate, const nvt_rate_window *window, double qp)
{
    double size = buffer_size(rate->settings), held = size * rate->fullness;
    for (int i = window->in_flight; i < window->count; i++) {
        held -= fmin(bits_at(demand_of(rate, window->pictures[i]), qp), 0.6 * size);
        if (held < 0.1 * size)
            return false;
        held = fmin(held + inflow(rate->settings), size);
    }
    return held >= size * fmin(0.5, rate->fullness + 0.05);
}

void nvt_rate_plan(nvt_rate *rate, const nvt_rate_window *window)
{
    const nvt_settings *settings = rate->settings;
    bool buffered = nvt_cuda_buffered(settings);
    double qp = settings->rate_control == NVT_RC_VBR   ? variable_qp(rate, window)
                : settings->rate_control == NVT_RC_CBR ? constant_qp(rate, window)
                                                       : 0;
    /* The model holds only near the QPs that it has seen, and a still picture says nothing of what follows it. */
    if (rate->last_qp > 0 && qp > 0)
        qp = fmax(qp, rate->last_qp - 1 - (window->batch - window->in_flight) / 6.0);
    qp = fmax(qp, settings->quality);
    while (buffered && qp < HIGHEST_QP && !sustains(rate, window, qp))
        qp += 0.25;
    rate->last_qp = qp;
    double size = buffered ? buffer_size(settings) : 0, held = size * rate->fullness;
    for (int i = window->in_flight; i < window->count; i++) {
        double demand = demand_of(rate, window->pictures[i]),
               own = buffered ? fmax(qp, qp_for(demand, 0.85 * held)) : qp;
        window->pictures[i]->base_qp = (int)lround(own * NVT_QP_UNIT);
        held = buffered ? fmin(held - bits_at(demand, own) + inflow(settings), size) : 0;
    }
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
    static const int by_class[2][NVT_CLASSES] = {{-32, 16, 56, 80}, {80, 104, 124, 124}};
    return by_class[rate->settings->temporal_aq == 1][nvt_class_of(picture)];
}

void nvt_rate_set_qps(const nvt_rate *rate, const nvt_cuda_picture *picture, nvt_task *task)
{
    const nvt_settings *settings = rate->settings;
    task->qp = settings->rate_control == NVT_RC_QP ? of_type(settings->qp, picture->type, 0) * NVT_QP_UNIT
                                                   : picture->base_qp + offset_of(rate, picture);
    task->min_qp = of_type(settings->min_qp, picture->type, 0);
    task->max_qp = of_type(settings->max_qp, picture->type, 51);
    task->qp = nvt_max(task->qp, task->min_qp * NVT_QP_UNIT);
    if (task->max_qp < 51)
        task->qp = nvt_min(task->qp, task->max_qp * NVT_QP_UNIT);
    task->slice_qp = nvt_clamp((task->qp + NVT_QP_UNIT / 2) / NVT_QP_UNIT, task->min_qp, task->max_qp);
}

/* Raises the QP of each picture that the buffer could not supply, and of those before it that drained it. */
static bool mend_underflow(const nvt_rate *rate, nvt_cuda_picture **pictures, const size_t *sizes, int count)
{
    double size = buffer_size(rate->settings), held = size * rate->fullness, spent = 0;
    bool raised = false;
    for (int i = 0, since_full = 0; i < count; i++) {
        double bits = 8.0 * (double)sizes[i];
        spent += bits;
        held -= bits;
        for (int k = since_full; k <= i && held < 0; k++) {
            double qp = fmin(base_qp(pictures[k]) + 1 + HALVING * log2(spent / fmax(spent + held, 1)), HIGHEST_QP);
            raised |= qp > base_qp(pictures[k]);
            pictures[k]->base_qp = (int)lround(qp * NVT_QP_UNIT);
        }
        spent += fmin(held, 0);
        held = fmax(held, 0) + inflow(rate->settings);
        if (held >= size) {
            held = size;
            spent = 0;
            since_full = i + 1;
        }
    }
    return raised;
}

static void learn(nvt_rate *rate, const nvt_cuda_picture *picture, double bits)
{
    int class = nvt_class_of(picture);
    double demand = bits / bits_at(1, base_qp(picture)), fading = class == 0                          ? 0.4
                                                                  : nvt_cuda_buffered(rate->settings) ? 0.6
                                                                                                      : 0.85;
    double span = rate->settings->rate_control == NVT_RC_CBR ? 0.5 : QUALITY_SPAN;
    double slowly = exp(-1 / (span * frame_rate(rate->settings)));
    rate->demand[class] = rate->demand[class] * fading + demand;
    rate->cost[class] = rate->cost[class] * fading + cost_of(picture);
    rate->mean_demand = rate->mean_demand * slowly + demand;
    rate->mean_count = rate->mean_count * slowly + 1;
}

bool nvt_rate_settle(nvt_rate *rate, nvt_cuda_picture **pictures, const size_t *sizes, int count)
{
    const nvt_settings *settings = rate->settings;
    bool buffered = nvt_cuda_buffered(settings);
    if (buffered && mend_underflow(rate, pictures, sizes, count))
        return false;
    double bitrate = (double)settings->bitrate;
    for (int i = 0; i < count; i++) {
        double bits = 8.0 * (double)sizes[i];
        learn(rate, pictures[i], bits);
        /* What a long still scene saved is not all spent on the next. */
        rate->surplus = fmin(rate->surplus + bitrate / frame_rate(settings) - bits, 2 * QUALITY_SPAN * bitrate);
        if (!buffered)
            continue;
        double size = buffer_size(settings), held = fmax(size * rate->fullness - bits, 0) + inflow(settings);
        if (settings->rate_control == NVT_RC_CBR && settings->filler == 1)
            pictures[i]->least_size = sizes[i] + (size_t)(fmax(held - size, 0) / 8);
        rate->fullness = fmin(held / size, 1);
    }
    return true;
}
