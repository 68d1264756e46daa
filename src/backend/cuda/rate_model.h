/** @file
 *  Predicts a picture's bits at a QP, from its lookahead cost and the sizes of earlier pictures. */
#ifndef NVT_BACKEND_CUDA_RATE_MODEL_H
#define NVT_BACKEND_CUDA_RATE_MODEL_H

#include "backend/cuda/picture.h"
#include "core/vbv.h"

/** Above 51 a QP only raises the price of a bit, until nothing but the prediction is left. */
#define NVT_HIGHEST_BASE_QP 75.0
/** At 0 most blocks still have a higher QP, by their picture's type and by adaptive quantisation. Below it they stop at
 *  0 one after another, so a step there stands for several, to change the bits about as much as any other. */
#define NVT_LOWEST_BASE_QP (-4.0)
#define NVT_STEPS_BELOW_ZERO 4
#define NVT_USUAL_SLOPE (1 / 5.5)
#define NVT_STEEPEST_SLOPE 0.6
/** Of the smallest access unit. */
#define NVT_OVERHEAD_BITS 96.0
/** Seconds over which a variable bitrate evens out quality. */
#define NVT_QUALITY_SPAN 6.0

/** "Demand" is the bits that pictures would take at the model's QP. */
typedef struct nvt_rate_model {
    const nvt_settings *settings;
    double qp;    /* the base QP of the last batch whose size is known */
    double slope; /* halvings of the bits for each step of QP from there; noise has a much steeper one than footage */
    double demand[NVT_CLASSES], cost[NVT_CLASSES], count[NVT_CLASSES]; /* fading sums over what has been coded */
    double mean_demand, mean_count;                                    /* a slower one, over all classes */
    double mean_added;                                                 /* likewise, of the bits that packets gain */
    double predicted, taken;                                           /* fading sums of bits */
} nvt_rate_model;

/** It follows changes to @p settings. */
void nvt_rate_model_init(nvt_rate_model *model, const nvt_settings *settings);

/** Goes on with what has been learnt at another size. */
void nvt_rate_model_take_over(nvt_rate_model *model, const nvt_rate_model *before);

/** Whether it has seen pictures of that class and about that cost. */
bool nvt_rate_model_knows(const nvt_rate_model *model, const nvt_cuda_picture *picture);

/** Beyond the overhead. */
double nvt_rate_model_bits(const nvt_rate_model *model, const nvt_cuda_picture *picture, double qp);

/** The QP at which these pictures, and @p later usual ones, take @p bits, if none takes more than @p most. */
double nvt_rate_model_qp(const nvt_rate_model *model, nvt_cuda_picture *const *pictures, int count, double later,
                         double bits, double most);

/** From 1 to 2: how many times their bits it has lately predicted for pictures. It errs so on stills. */
double nvt_rate_model_overrating(const nvt_rate_model *model);

/** Takes the sizes of a batch, in bytes. */
void nvt_rate_model_learn(nvt_rate_model *model, nvt_cuda_picture **pictures, const size_t *sizes, int count);

/** Likewise, in place of all sizes so far. */
void nvt_rate_model_calibrate(nvt_rate_model *model, nvt_cuda_picture **pictures, const size_t *sizes, int count);

/** A live stream with no lookahead learns of new content only from its bits, so its variable bitrate must follow those
 *  more closely. */
bool nvt_rate_is_low_delay(const nvt_settings *settings);

/** Bits that no QP saves. */
static inline double nvt_overhead(const nvt_cuda_picture *picture)
{
    return NVT_OVERHEAD_BITS + 8.0 * (double)nvt_added_size(picture);
}

static inline double nvt_base_qp(const nvt_cuda_picture *picture)
{
    return (double)picture->base_qp / NVT_QP_UNIT;
}

#endif
