/** @file
 *  Brings a track to a loudness, as EBU R 128 measures it. A file's track is measured first and gets one gain; where
 *  the limiter then takes loudness away, further measurements make up for it. Any other follows its loudness so far. */
#ifndef NVT_TRANSCODE_TRACKS_LOUDNESS_H
#define NVT_TRANSCODE_TRACKS_LOUDNESS_H

#include <nvtranscode/base.h>

#include <libavcodec/avcodec.h>

#include <stdbool.h>

/** What the measurements of a track have found. Start it zeroed. */
typedef struct nvt_gain {
    int measurements;
    bool settled;
    bool limited;
    double gain, most; /* dB */
    double reached;    /* LUFS; NaN if it is silent, or too short to be measured */
} nvt_gain;

typedef struct nvt_leveller nvt_leveller;

/** @param encoder describes the samples, which are floats.
 *  @param gain must outlive it. */
nvt_status nvt_leveller_open(const AVCodecContext *encoder, double target, nvt_gain *gain, bool measures,
                             nvt_leveller **leveller, nvt_error *err);

/** As nvt_limiter_run(). */
bool nvt_leveller_run(nvt_leveller *leveller, AVFrame *frame, int count);

/** At the end of a measurement: updates the gain. */
void nvt_leveller_conclude(nvt_leveller *leveller);

void nvt_leveller_close(nvt_leveller **leveller);

#endif
