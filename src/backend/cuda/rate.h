/** @file
 *  Rate control: a QP for each picture, from the lookahead's costs and the sizes of earlier pictures. It never learns
 *  a size sooner because the GPU happened to be quick, so the stream does not depend on timing. */
#ifndef NVT_BACKEND_CUDA_RATE_H
#define NVT_BACKEND_CUDA_RATE_H

#include "backend/cuda/rate_model.h"

/** One coding of a batch. */
typedef struct nvt_rate_coding {
    double qp; /* the mean of its base QPs */
    double bits;
} nvt_rate_coding;

typedef struct nvt_rate {
    const nvt_settings *settings;
    nvt_rate_model model;
    double surplus;    /* bits that the bitrate has allowed and that were not spent, up to the last known size */
    double allowed;    /* bits for each frame period, at the bitrate that the surplus is counted in */
    double periods;    /* of all pictures whose sizes are known */
    double fullness;   /* of the decoder's buffer, as a share of its size, before the next picture leaves it */
    double last_qp;    /* the base QP of the batch before; -INFINITY at first */
    double usual_step; /* frame periods that a live stream's pictures have lately been apart; else 1 */
    bool underspent;   /* the last batch whose size is known took less than half its share */
    bool ends_stream;  /* no picture will follow the latest drain */
    /* Only with a buffer: */
    bool begun;                /* the decoder has taken a picture from it */
    bool raised;               /* the batch that is to be settled has been sent back with higher QPs */
    int lowerings;             /* times that it has been with lower ones */
    nvt_rate_coding sent_back; /* its latest coding, if either has happened */
    double fitting_qp;         /* what last_qp was before that batch was planned */
    double fall_limit;         /* steps by which the next batch's QP may be lower */
} nvt_rate;

/** Pictures in coding order: those being coded whose sizes are not yet known, the batch, and the lookahead. */
typedef struct nvt_rate_window {
    nvt_cuda_picture **pictures;
    int in_flight, batch, count; /* each counts from the start */
    bool ends;                   /* no picture follows */
} nvt_rate_window;

typedef struct nvt_rate_trial {
    double qp;
    double excess; /* log2 of the bits over those that were wanted */
} nvt_rate_trial;

/** For a batch's QP, by trials. */
typedef struct nvt_rate_search {
    double least, most; /* bits that the window is to take */
    double highest_qp;
    nvt_rate_trial over, under; /* the latest that took too many bits, and too few */
} nvt_rate_search;

/** It follows changes to @p settings. */
void nvt_rate_init(nvt_rate *rate, const nvt_settings *settings);

/** The decoder's buffer holds only so many bits. Ignored once it has a figure of its own, which is exact. */
void nvt_rate_take_buffer(nvt_rate *rate, double held);

/** After a change of its settings from @p was. */
void nvt_rate_follow_buffer_size(nvt_rate *rate, const nvt_settings *was);

/** Takes over the buffer, the surplus and, if it has use for it, the model of one that knows all its sizes. */
void nvt_rate_take_over(nvt_rate *rate, const nvt_rate *before);

/** Adds frame periods that earn bits of the average, or takes them away. */
void nvt_rate_count_periods(nvt_rate *rate, double periods);

/** The step after the last picture has turned out longer than it was told, by that many frame periods, or shorter. */
void nvt_rate_add_periods(nvt_rate *rate, double periods);

/** Whether it needs to hear of sizes at all. */
bool nvt_rate_follows_sizes(const nvt_settings *settings);

/** Whether it may add filler to a picture, which must then be settled before it is collected. */
bool nvt_rate_pads(const nvt_settings *settings);

/** Whether it can plan on without the size of this picture, which is being coded. */
bool nvt_rate_can_predict(const nvt_rate *rate, const nvt_cuda_picture *picture);

/** Sets base_qp for the batch and the lookahead. */
void nvt_rate_plan(nvt_rate *rate, const nvt_rate_window *window);

/** Fills the task's QPs from the picture's base_qp. */
void nvt_rate_set_qps(const nvt_rate *rate, const nvt_cuda_picture *picture, nvt_task *task);

/** Takes the sizes, in bytes, of a trial of the first batch. */
void nvt_rate_calibrate(nvt_rate *rate, nvt_cuda_picture **pictures, const size_t *sizes, int count);

/** Whether the batch needs neither a trial nor the sizes of the pictures in flight, even if the clip ends soon. */
bool nvt_rate_is_steady(const nvt_rate *rate, const nvt_rate_window *window);

/** With nothing in flight. False if the planned batch is not worth a trial. */
bool nvt_rate_begin_search(const nvt_rate *rate, const nvt_rate_window *window, nvt_rate_search *search);

/** Takes the pictures' size after such a trial, and gives whether it has changed base_qp. */
bool nvt_rate_correct(nvt_rate *rate, const nvt_rate_window *window, nvt_rate_search *search);

/** Takes the sizes of a batch, in bytes, and sets its pictures' least_size. Where another QP is called for, it
 *  changes base_qp instead and gives false: the batch must be coded again. That is as often as a picture would empty
 *  the decoder's buffer, and up to three times for a variable bitrate that is falling short under a peak. */
bool nvt_rate_settle(nvt_rate *rate, nvt_cuda_picture **pictures, const size_t *sizes, int count);

#endif
