/* Takes the sizes of coded pictures: keeps the decoder's buffer and the surplus, adds filler, or sends a batch back. */
#include "backend/cuda/plan.h"
#include "backend/cuda/rate_allowance.h"

/* Times the safe miss, from which on a shortfall is worth coding a batch again. Ordinary footage seldom gets there. */
#define PRESSING_MISS 1.2
/* The share of the peak from which on an average leaves next to no room to catch up. */
#define NEAR_PEAK 0.9
/* By which a limit on the QP's fall grows with each picture. */
#define FALL_GROWTH 1.25
/* The share of the buffer that filler leaves, since whoever checks it has rounded times. */
#define FILLER_MARGIN 0.001

/* A quality beside a variable bitrate lets it stay under. */
bool nvt_rate_pads(const nvt_settings *settings)
{
    return settings->filler == 1 &&
           (settings->rate_control == NVT_RC_CBR || (settings->rate_control == NVT_RC_VBR && settings->quality < 0));
}

/* Bits in the buffer beyond which more are lost, or may go to filler. A variable bitrate is padded from the first
 * fullness on, or it would get no filler until a large buffer had filled. */
static double most_held(const nvt_settings *settings)
{
    bool pads_early = settings->rate_control == NVT_RC_VBR && nvt_rate_pads(settings);
    return (pads_early ? NVT_FIRST_FULLNESS : 1) * nvt_buffer_size(settings);
}

/* An earlier picture's part in a later one's rise of QP. If it is coarser already it waits, since the later one would
 * only spend more on sharpening it. */
static double shared_rise(const nvt_cuda_picture *earlier, const nvt_cuda_picture *later, double rise)
{
    return fmax(rise - fmax(nvt_base_qp(earlier) - nvt_base_qp(later), 0), 0);
}

/* Steps by which the last picture's QP must rise for the pictures to save @p bits. The slope may be much steeper than
 * it is thought to be, so a large rise is made in several tries. */
static double rise_to_save(nvt_cuda_picture **pictures, const size_t *sizes, int count, double slope, double bits)
{
    const double margin = 0.5, longest = 4;
    double rise = 0, saved = 0;
    while (saved < bits && rise + margin < longest) {
        rise += 1.0 / NVT_QP_UNIT;
        saved = 0;
        for (int i = 0; i < count; i++)
            saved += 8.0 * (double)sizes[i] * (1 - exp2(-slope * shared_rise(pictures[i], pictures[count - 1], rise)));
    }
    return rise + margin;
}

/* Raises the QP of each picture that the buffer could not supply, and of those before it that drained it. */
static bool mend_underflow(const nvt_rate *rate, nvt_cuda_picture **pictures, const size_t *sizes, int count,
                           double slope)
{
    double most = most_held(rate->settings), held = nvt_buffer_size(rate->settings) * rate->fullness;
    double lacking = 0, rises[NVT_MAX_TASKS] = {0};
    for (int i = 0, since_full = 0; i < count; i++) {
        held -= 8.0 * (double)sizes[i];
        if (held < pictures[i]->floor) {
            lacking += pictures[i]->floor - held;
            double rise = rise_to_save(pictures + since_full, sizes + since_full, i + 1 - since_full, slope, lacking);
            for (int k = since_full; k <= i; k++)
                rises[k] = fmax(rises[k], shared_rise(pictures[k], pictures[i], rise));
        }
        held = fmax(held, pictures[i]->floor) + nvt_inflow(rate->settings) * pictures[i]->periods;
        if (held >= most) {
            held = most;
            lacking = 0;
            since_full = i + 1;
        }
    }
    bool raised = false;
    for (int i = 0; i < count; i++) {
        int qp = (int)lround(fmin(nvt_base_qp(pictures[i]) + rises[i], NVT_HIGHEST_BASE_QP) * NVT_QP_UNIT);
        raised |= qp > pictures[i]->base_qp;
        pictures[i]->base_qp = qp;
    }
    return raised;
}

/* Bits that the buffer has no room for are lost to the average. Where that would make a miss, and the batch took less
 * than its share, it lowers the QP of the pictures that can take those bits. Later ones would drain the buffer. */
static bool mend_shortfall(const nvt_rate *rate, nvt_cuda_picture **pictures, const size_t *sizes, int count,
                           double slope)
{
    double size = nvt_buffer_size(rate->settings), held = size * rate->fullness, spent = 0, spilled = 0;
    double spent_by_spill = 0;
    int last_spill = -1;
    for (int i = 0; i < count; i++) {
        double bits = 8.0 * (double)sizes[i];
        spent += bits;
        held += nvt_inflow(rate->settings) * pictures[i]->periods - bits;
        if (held > size) {
            spilled += held - size;
            held = size;
            spent_by_spill = spent;
            last_spill = i;
        }
    }
    nvt_rate_window batch = {pictures, 0, count, count, false};
    double saved = nvt_waiting_periods(&batch) * rate->allowed - spent, shortfall = rate->surplus + saved;
    if (last_spill < 0 || saved < 0 || shortfall < PRESSING_MISS * nvt_safe_miss(rate, &batch))
        return false;
    double fall = fmin(log2(1 + fmin(spilled, shortfall) / spent_by_spill) / slope, fmin(rate->fall_limit, 6));
    bool lowered = false;
    for (int i = 0; i <= last_spill; i++) {
        int qp = (int)lround(fmax(nvt_base_qp(pictures[i]) - fall, nvt_quality_qp(rate->settings)) * NVT_QP_UNIT);
        lowered |= qp < pictures[i]->base_qp;
        pictures[i]->base_qp = nvt_min(qp, pictures[i]->base_qp);
    }
    return lowered;
}

/* Whether a batch may go up and then down to its QP. Only an average gains by that, and a live stream has no time. */
static bool searches(const nvt_settings *settings)
{
    return settings->rate_control == NVT_RC_VBR && !nvt_cuda_live(settings);
}

/* Near the peak, no later picture can make up for what one try leaves. */
static bool may_lower(const nvt_rate *rate)
{
    if (searches(rate->settings))
        return rate->lowerings < (rate->allowed >= NEAR_PEAK * nvt_inflow(rate->settings) ? 3 : 1);
    return rate->settings->rate_control == NVT_RC_VBR && !rate->raised && !rate->lowerings;
}

/* Where the QP nears the level of a picture's grain, its bits grow much faster than the model has it. Two codings of
 * the same batch show that. */
static double slope_near(const nvt_rate *rate, nvt_rate_coding coding)
{
    double step = coding.qp - rate->sent_back.qp;
    if (!searches(rate->settings) || !(rate->raised || rate->lowerings) || fabs(step) < 0.5)
        return rate->model.slope;
    return fmin(fmax(log2(rate->sent_back.bits / coding.bits) / step, rate->model.slope), NVT_STEEPEST_SLOPE);
}

static bool sends_back(nvt_rate *rate, nvt_cuda_picture **pictures, const size_t *sizes, int count)
{
    nvt_rate_coding coding = {0};
    for (int i = 0; i < count; i++) {
        coding.qp += nvt_base_qp(pictures[i]) / count;
        coding.bits += 8.0 * (double)sizes[i];
    }
    double slope = slope_near(rate, coding);
    if (mend_underflow(rate, pictures, sizes, count, slope))
        rate->raised = true;
    else if (may_lower(rate) && mend_shortfall(rate, pictures, sizes, count, slope))
        rate->lowerings++;
    else
        return false;
    rate->sent_back = coding;
    return true;
}

/* A still takes next to no bits until a QP sharpens it, and then many. So a fall can be too much for the buffer, the
 * rise that mends it can leave the picture empty, and both could repeat for ever. After such a batch, the QP starts
 * again from the last that fitted, in shorter steps. */
static void follow_qp(nvt_rate *rate, double spent, int count)
{
    double fall = rate->fitting_qp - rate->last_qp;
    bool overshot = rate->raised && fall > 0 && spent < count * nvt_inflow(rate->settings) / 4;
    rate->fall_limit = overshot ? fmax(fall / 2, 2.0 / NVT_QP_UNIT) : rate->fall_limit * pow(FALL_GROWTH, count);
    rate->last_qp = rate->fitting_qp = overshot ? fmin(rate->fitting_qp, rate->model.qp) : rate->model.qp;
    rate->raised = false;
    rate->lowerings = 0;
}

/* What a long still scene saved is not all spent on the next. */
static double most_saved(const nvt_rate *rate)
{
    return 2 * NVT_QUALITY_SPAN * nvt_aimed_bitrate(rate->settings);
}

/* Takes up to @p room bits from the surplus, for filler, and gives how many. The clip may end with the lookahead, so
 * no more than a small miss stays saved beyond that. */
static double spend_surplus(nvt_rate *rate, const nvt_cuda_picture *picture, double room)
{
    double kept = fmin(picture->kept + NVT_SMALL_MISS * rate->allowed * rate->periods, most_saved(rate));
    double bits = fmin(rate->surplus - kept, room);
    if (bits < NVT_OVERHEAD_BITS) /* too few for a NAL unit */
        return 0;
    rate->surplus -= bits;
    return bits;
}

/* Takes a picture of that size from the decoder's buffer, with its filler. */
static void follow_buffer(nvt_rate *rate, nvt_cuda_picture *picture, size_t ample_size)
{
    const nvt_settings *settings = rate->settings;
    bool constant = settings->rate_control == NVT_RC_CBR;
    double size = nvt_buffer_size(settings), left = fmax(size * rate->fullness - 8.0 * (double)ample_size, 0);
    double held = left + nvt_inflow(settings) * fmax(picture->periods, picture->counted);
    if (nvt_rate_pads(settings)) {
        double room = fmax(fmin(held - most_held(settings), left - picture->floor - FILLER_MARGIN * size), 0);
        double filler = constant ? room : spend_surplus(rate, picture, room);
        picture->least_size = (constant ? ample_size : picture->size) + (size_t)(filler / 8);
        held -= filler;
    }
    rate->fullness = fmin(held / size, 1);
    rate->begun = true;
}

void nvt_rate_count_periods(nvt_rate *rate, double periods)
{
    rate->periods += periods;
    rate->surplus += periods * rate->allowed;
}

void nvt_rate_add_periods(nvt_rate *rate, double periods)
{
    const nvt_settings *settings = rate->settings;
    nvt_rate_count_periods(rate, periods);
    if (nvt_cuda_buffered(settings))
        rate->fullness = fmin(fmax(rate->fullness + periods * nvt_inflow(settings) / nvt_buffer_size(settings), 0), 1);
}

bool nvt_rate_settle(nvt_rate *rate, nvt_cuda_picture **pictures, const size_t *sizes, int count)
{
    const nvt_settings *settings = rate->settings;
    bool buffered = nvt_cuda_buffered(settings);
    if (buffered && sends_back(rate, pictures, sizes, count))
        return false;
    nvt_rate_model_learn(&rate->model, pictures, sizes, count);
    nvt_follow_bitrate(rate);
    double spent = 0, share = 0;
    for (int i = 0; i < count; i++) {
        nvt_cuda_picture *picture = pictures[i];
        spent += 8.0 * (double)picture->size;
        share += picture->allowed * picture->counted;
        rate->periods += picture->counted;
        rate->surplus += nvt_saved_by(rate, picture, 8.0 * (double)picture->size);
        if (buffered)
            follow_buffer(rate, picture, sizes[i]);
        else if (nvt_rate_pads(settings))
            picture->least_size = picture->size + (size_t)(spend_surplus(rate, picture, INFINITY) / 8);
        rate->surplus = fmin(rate->surplus, most_saved(rate));
    }
    if (buffered)
        follow_qp(rate, spent, count);
    rate->underspent = spent < share / 2;
    return true;
}
