#include "rate.h"

#include <math.h>

enum { DEFAULT_QUALITY = 26, LOWEST_QP = 6 };

static double clamp(double value, double low, double high)
{
    return fmin(fmax(value, low), high);
}

static bool by_quality(const struct rate_setup *s)
{
    return s->quality > 0 || s->average <= 0;
}

/* For each picture; 0 when nothing limits the rate. */
static double target(const struct rate_setup *s)
{
    return s->constant_qp ? 0 : (by_quality(s) ? s->peak : s->average) / s->frame_rate;
}

static double floor_qp(const struct rate_setup *s)
{
    return !by_quality(s) ? LOWEST_QP : s->quality > 0 ? s->quality : DEFAULT_QUALITY;
}

static double buffer_size(const struct rate_setup *s)
{
    return s->buffer > 0 ? fmax(s->buffer, s->peak / s->frame_rate) : s->peak;
}

/* Six steps of QP halve a picture. */
static void move_qp(struct rate *rate, double change)
{
    const struct rate_setup *s = &rate->setup;
    double low = fmax(floor_qp(s), s->min_qp[PICTURE_P]), qp = clamp(rate->qp + change, low, 53);
    rate->usual *= exp2((rate->qp - qp) / 6);
    rate->qp = qp;
}

void rate_follow(struct rate *rate, const struct rate_setup *setup, bool reset)
{
    double before = rate->started ? target(&rate->setup) : 0, after = target(setup);
    rate->setup = *setup;
    if (reset || !rate->started) {
        *rate = (struct rate){.setup = *setup, .qp = DEFAULT_QUALITY, .started = true};
        rate->fullness = setup->initial_fullness > 0 ? setup->initial_fullness : 0.9 * buffer_size(setup);
    } else if (before != after) {
        rate->debt = 0;
        rate->fullness = 0.9 * buffer_size(setup);
        move_qp(rate, before > 0 && after > 0 ? 6 * log2(before / after) : 0);
    }
    if (after <= 0 || (by_quality(setup) && !rate->settled))
        rate->qp = floor_qp(setup);
}

int rate_qp(const struct rate *rate, enum picture_type type)
{
    static const int offset[3] = {[PICTURE_B] = 2, [PICTURE_I] = -2};
    const struct rate_setup *s = &rate->setup;
    int kind = min_int(type, PICTURE_I);
    if (s->constant_qp)
        return s->qp[kind];
    return clamp_int((int)lround(rate->qp) + offset[kind], s->min_qp[kind], s->max_qp[kind]);
}

bool rate_rejects(struct rate *rate, enum picture_type type, double bits)
{
    const struct rate_setup *s = &rate->setup;
    double share = target(s), most = s->peak > 0 ? fmax(rate->fullness, share / 2) : INFINITY;
    if (share <= 0)
        return false;
    if (!by_quality(s))
        most = fmin(most, share * (type >= PICTURE_I ? (s->constant_rate ? 6 : 10) : 4));
    bool too_small = !rate->settled && bits < most / 3;
    if (bits <= most && !too_small)
        return false;
    int before = rate_qp(rate, type);
    double change = 6 * log2(bits / (0.75 * most));
    move_qp(rate, too_small ? fmax(change, -14) : fmax(change, 2));
    return rate_qp(rate, type) != before;
}

size_t rate_account(struct rate *rate, enum picture_type type, double bits)
{
    const struct rate_setup *s = &rate->setup;
    double share = target(s), horizon = s->constant_rate ? 8 : 24;
    rate->settled = true;
    if (share <= 0)
        return 0;
    rate->fullness = clamp(rate->fullness - bits + s->peak / s->frame_rate, 0, buffer_size(s));
    rate->debt += bits - share;
    size_t filler = s->filler && rate->debt < 0 ? (size_t)(-rate->debt / 8) : 0;
    rate->debt = clamp(rate->debt + 8. * (double)filler, -horizon * share / 2, 4 * horizon * share);
    if (type < PICTURE_I || rate->debt > horizon * share) {
        double wanted = clamp(share - rate->debt / horizon, share / 4, 2 * share);
        rate->usual = rate->usual > 0 ? 0.7 * rate->usual + 0.3 * bits : bits;
        move_qp(rate, clamp(3 * log2(rate->usual / wanted), -2, 3));
    }
    return filler;
}
