/* Takes the sizes of coded pictures: keeps the decoder's buffer and the surplus, adds filler, or sends a batch back. */
#include "backend/cuda/plan.h"
#include "backend/cuda/rate_allowance.h"

/* A quality beside a variable bitrate lets it stay under. */
bool nvt_rate_pads(const nvt_settings *settings)
{
    return settings->filler == 1 &&
           (settings->rate_control == NVT_RC_CBR || (settings->rate_control == NVT_RC_VBR && settings->quality < 0));
}

/* Raises the QP of each picture that the buffer could not supply, and of those before it that drained it. */
static bool mend_underflow(const nvt_rate *rate, nvt_cuda_picture **pictures, const size_t *sizes, int count)
{
    double size = nvt_buffer_size(rate->settings), held = size * rate->fullness, spent = 0, lacking = 0,
           rises[NVT_MAX_TASKS] = {0};
    for (int i = 0, since_full = 0; i < count; i++) {
        double bits = 8.0 * (double)sizes[i];
        spent += bits;
        held -= bits;
        lacking -= fmin(held, 0);
        /* The slope may be much steeper than it is thought to be, so a long way is gone in several tries. */
        for (int k = since_full; k <= i && held < 0; k++)
            rises[k] = fmax(rises[k], fmin(0.5 + log2(spent / fmax(spent - lacking, 1)) / rate->model.slope, 4));
        held = fmax(held, 0) + nvt_inflow(rate->settings) * pictures[i]->periods;
        if (held >= size) {
            held = size;
            spent = lacking = 0;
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

/* What a long still scene saved is not all spent on the next. */
static double most_saved(const nvt_rate *rate)
{
    return 2 * NVT_QUALITY_SPAN * nvt_aimed_bitrate(rate->settings);
}

/* Takes up to @p room bits from the surplus, for filler, and gives how many. The clip may end with the lookahead, so
 * no more than a small miss stays saved beyond that. */
static double spend_surplus(nvt_rate *rate, const nvt_cuda_picture *picture, double room)
{
    double kept = fmin(picture->reserved + NVT_SMALL_MISS * rate->allowed * rate->periods, most_saved(rate));
    double bits = fmin(rate->surplus - kept, room);
    if (bits < NVT_OVERHEAD_BITS) /* too few for a NAL unit */
        return 0;
    rate->surplus -= bits;
    return bits;
}

/* Takes a picture of that size from the decoder's buffer, with its filler. A constant bitrate is padded by what would
 * spill; a variable one may go down to the first fullness, or a large buffer would have to fill before any. */
static void follow_buffer(nvt_rate *rate, nvt_cuda_picture *picture, size_t ample_size)
{
    const nvt_settings *settings = rate->settings;
    bool constant = settings->rate_control == NVT_RC_CBR;
    double size = nvt_buffer_size(settings), left = fmax(size * rate->fullness - 8.0 * (double)ample_size, 0);
    double held = left + nvt_inflow(settings) * fmax(picture->periods, picture->counted);
    if (nvt_rate_pads(settings)) {
        double room = fmin(fmax(held - (constant ? 1 : NVT_FIRST_FULLNESS) * size, 0), left);
        double filler = constant ? room : spend_surplus(rate, picture, room);
        picture->least_size = (constant ? ample_size : picture->size) + (size_t)(filler / 8);
        held -= filler;
    }
    rate->fullness = fmin(held / size, 1);
}

bool nvt_rate_settle(nvt_rate *rate, nvt_cuda_picture **pictures, const size_t *sizes, int count)
{
    const nvt_settings *settings = rate->settings;
    bool buffered = nvt_cuda_buffered(settings);
    if (buffered && mend_underflow(rate, pictures, sizes, count))
        return false;
    nvt_rate_model_learn(&rate->model, pictures, sizes, count);
    if (buffered)
        rate->last_qp = fmax(rate->last_qp, rate->model.qp);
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
    rate->underspent = spent < share / 2;
    return true;
}
