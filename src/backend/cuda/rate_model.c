#include "backend/cuda/rate_model.h"

#include "backend/cuda/plan.h"

#include <math.h>

/* As NVT_QUALITY_SPAN, for a low-delay stream. */
#define LOW_DELAY_QUALITY_SPAN 1.5
#define OVERRATING_SPAN 60.0 /* pictures */

void nvt_rate_model_init(nvt_rate_model *model, const nvt_settings *settings)
{
    *model = (nvt_rate_model){.settings = settings, .slope = NVT_USUAL_SLOPE};
}

void nvt_rate_model_take_over(nvt_rate_model *model, const nvt_rate_model *before)
{
    const nvt_settings *now = model->settings, *was = before->settings;
    double growth = (double)now->size.width * now->size.height / was->size.width / was->size.height;
    *model = *before;
    model->settings = now;
    model->mean_demand *= growth;
    for (int class = 0; class < NVT_CLASSES; class ++) {
        model->demand[class] *= growth;
        model->cost[class] *= growth;
    }
}

bool nvt_rate_is_low_delay(const nvt_settings *settings)
{
    return settings->rate_control == NVT_RC_VBR && nvt_cuda_live(settings) && settings->lookahead == 0;
}

/* The cost is measured against the picture before. A P picture that ends a short mini-GOP has less to make up than the
 * usual one, unless it is new anyway. */
static double cost_of(const nvt_rate_model *model, const nvt_cuda_picture *picture)
{
    double intra = picture->cost.intra, inter = picture->cost.inter;
    if (picture->type == NVT_SLICE_I)
        return 1 + intra;
    double length = (double)(picture->number - picture->uses[0]) / (model->settings->bframes + 1);
    double share = picture->type == NVT_SLICE_P ? pow(length, fmax(1 - inter / (intra + 1), 0)) : 1;
    return 1 + share * (inter + intra / 50);
}

static double bits_at(const nvt_rate_model *model, double demand, double qp)
{
    return demand * exp2((model->qp - qp) * model->slope);
}

/* To fit a small buffer, a key frame among other pictures gets a QP far from theirs, where their slope does not hold.
 * So its demand is kept at a fixed QP, with the usual slope. */
static bool has_fixed_slope(const nvt_rate_model *model, int class)
{
    return class == NVT_CLASS_I && nvt_cuda_buffered(model->settings) && model->settings->gop.frames != 1;
}

static double ordinary_bits_at(double demand, double qp)
{
    return demand * exp2((28 - qp) * NVT_USUAL_SLOPE);
}

static double class_bits_at(const nvt_rate_model *model, int class, double demand, double qp)
{
    return has_fixed_slope(model, class) ? ordinary_bits_at(demand, qp) : bits_at(model, demand, qp);
}

/* Earlier pictures speak only for about as much cost as they had: a still says nothing of the motion that follows. */
static double known_cost(const nvt_rate_model *model, const nvt_cuda_picture *picture)
{
    return fmin(cost_of(model, picture),
                2 * model->cost[nvt_class_of(picture)] / fmax(model->count[nvt_class_of(picture)], 1));
}

bool nvt_rate_model_knows(const nvt_rate_model *model, const nvt_cuda_picture *picture)
{
    return known_cost(model, picture) >= cost_of(model, picture);
}

/* What is not known is taken to be ordinary footage. */
double nvt_rate_model_bits(const nvt_rate_model *model, const nvt_cuda_picture *picture, double qp)
{
    static const double ordinary_at_28[NVT_CLASSES] = {0.15, 0.25, 0.06, 0.03};
    int class = nvt_class_of(picture);
    double known = known_cost(model, picture);
    return class_bits_at(model, class, known * model->demand[class] / fmax(model->cost[class], 1), qp) +
           ordinary_bits_at((cost_of(model, picture) - known) * ordinary_at_28[class], qp);
}

/* How far a picture's bits speak for the usual ones. A live stream's first key frame is at first all that is known, and
 * would get no more than a P picture. */
static double weight_as_usual(const nvt_rate_model *model, const nvt_cuda_picture *picture)
{
    const nvt_settings *settings = model->settings;
    bool alone = picture->number == 0 && model->mean_count == 0 && nvt_cuda_live(settings) && settings->gop.frames != 1;
    return alone && settings->rate_control == NVT_RC_VBR ? 1.0 / 16 : 1;
}

/* Of these pictures and @p later usual ones. */
static double overhead_of(const nvt_rate_model *model, nvt_cuda_picture *const *pictures, int count, double later)
{
    double added = 0;
    for (int i = 0; i < count; i++)
        added += 8.0 * (double)nvt_added_size(pictures[i]);
    return (count + later) * NVT_OVERHEAD_BITS + added +
           later * (added + model->mean_added) / (count + model->mean_count);
}

double nvt_rate_model_qp(const nvt_rate_model *model, nvt_cuda_picture *const *pictures, int count, double later,
                         double bits, double most)
{
    double low = NVT_LOWEST_BASE_QP, high = NVT_HIGHEST_BASE_QP, overhead = overhead_of(model, pictures, count, later);
    while (high - low > 1.0 / NVT_QP_UNIT) {
        double qp = (low + high) / 2, own = 0, weighted = 0, last_half = 0;
        for (int i = 0; i < count; i++) {
            double each = fmin(nvt_rate_model_bits(model, pictures[i], qp), most);
            own += each;
            weighted += each * weight_as_usual(model, pictures[i]);
            last_half += 2 * i >= count && pictures[i]->type != NVT_SLICE_I ? each : 0;
        }
        double usual = fmax((weighted + bits_at(model, model->mean_demand, qp)) / (count + model->mean_count),
                            2 * last_half / count);
        *(own + later * usual + overhead > bits ? &low : &high) = qp;
    }
    return high;
}

double nvt_rate_model_overrating(const nvt_rate_model *model)
{
    return fmin(fmax(model->predicted / (model->taken + 1), 1), 2);
}

static double coded_bits(const nvt_cuda_picture *picture, size_t size)
{
    return fmax(8.0 * (double)size - nvt_overhead(picture), 4);
}

/* Moves the model to the batch's QP, and corrects the slope and the overrating by how far that missed. */
static void move_model(nvt_rate_model *model, nvt_cuda_picture **pictures, const size_t *sizes, int count)
{
    double qp = 0, expected = 0, actual = 0;
    for (int i = 0; i < count; i++) {
        qp += nvt_base_qp(pictures[i]) / count;
        expected += nvt_rate_model_bits(model, pictures[i], nvt_base_qp(pictures[i]));
        actual += coded_bits(pictures[i], sizes[i]);
    }
    double fading = exp(-count / OVERRATING_SPAN), step = qp - model->qp;
    model->predicted = model->predicted * fading + expected;
    model->taken = model->taken * fading + actual;
    bool shows_slope = count > 1 || !has_fixed_slope(model, nvt_class_of(pictures[0]));
    if (shows_slope && model->mean_count > 0 && fabs(step) >= 0.5) {
        double seen = fmin(fmax(model->slope - log2(actual / expected) / step, 0.125), NVT_STEEPEST_SLOPE);
        /* After a short step the miss is mostly the content's. */
        model->slope += (seen - model->slope) * fmin(step * step / 16, 0.75) * fmin(0.1 + count / 24.0, 1);
    }
    for (int class = 0; class < NVT_CLASSES; class ++)
        if (!has_fixed_slope(model, class))
            model->demand[class] = bits_at(model, model->demand[class], qp);
    model->mean_demand = bits_at(model, model->mean_demand, qp);
    model->qp = qp;
}

static void learn(nvt_rate_model *model, const nvt_cuda_picture *picture, size_t size)
{
    int class = nvt_class_of(picture);
    double demand =
        weight_as_usual(model, picture) * coded_bits(picture, size) / bits_at(model, 1, nvt_base_qp(picture));
    double fading = class == NVT_CLASS_I ? 0.4 : nvt_cuda_buffered(model->settings) ? 0.6 : 0.85;
    double span = model->settings->rate_control == NVT_RC_CBR ? 0.5
                  : nvt_rate_is_low_delay(model->settings)    ? LOW_DELAY_QUALITY_SPAN
                                                              : NVT_QUALITY_SPAN;
    double slowly = exp(-picture->periods / (span * nvt_fps(model->settings)));
    model->demand[class] = model->demand[class] * fading +
                           coded_bits(picture, size) / class_bits_at(model, class, 1, nvt_base_qp(picture));
    model->cost[class] = model->cost[class] * fading + cost_of(model, picture);
    model->count[class] = model->count[class] * fading + 1;
    model->mean_demand = model->mean_demand * slowly + demand;
    model->mean_added = model->mean_added * slowly + 8.0 * (double)nvt_added_size(picture);
    model->mean_count = model->mean_count * slowly + 1;
}

void nvt_rate_model_learn(nvt_rate_model *model, nvt_cuda_picture **pictures, const size_t *sizes, int count)
{
    move_model(model, pictures, sizes, count);
    for (int i = 0; i < count; i++)
        learn(model, pictures[i], sizes[i]);
}

void nvt_rate_model_calibrate(nvt_rate_model *model, nvt_cuda_picture **pictures, const size_t *sizes, int count)
{
    move_model(model, pictures, sizes, count);
    *model = (nvt_rate_model){.settings = model->settings, .qp = model->qp, .slope = model->slope};
    for (int i = 0; i < count; i++)
        learn(model, pictures[i], sizes[i]);
}
