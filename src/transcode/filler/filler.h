/** @file
 *  The option "when-input-lost": while a live input brings no picture, this gives a still one and silence in its place,
 *  at the pace of the wall's clock. The input goes on from its next key frame, with all its times moved alike.
 *
 *  The still picture is made into packets of the input's own codec. So decoding, replay after a failure and a rung that
 *  copies need no code for it. One thread at a time. */
#ifndef NVT_TRANSCODE_FILLER_FILLER_H
#define NVT_TRANSCODE_FILLER_FILLER_H

#include "transcode/video/probe.h"

typedef struct nvt_filler nvt_filler;

/** Loads the picture, if the option names one. Leaves @p filler NULL for "skip". */
nvt_status nvt_filler_create(const nvt_job_spec *spec, const nvt_cancel *cancel, nvt_filler **filler, nvt_error *err);

/** For an input with info.fills, after its probe. It must outlive the filler. */
nvt_status nvt_filler_start(nvt_filler *filler, nvt_input *input, const nvt_probe *probe, nvt_error *err);

/** As nvt_input_read(). */
nvt_status nvt_filler_read(nvt_filler *filler, AVPacket *packet, nvt_error *err);

/** After the last read: fills a blank packet with sound that is still due, or silence up to the end of the picture.
 *  False when there is no more. */
bool nvt_filler_drain(nvt_filler *filler, AVPacket *packet);

/** Whether the latest picture stood in for the input's. */
bool nvt_filler_is_filling(const nvt_filler *filler);

void nvt_filler_close(nvt_filler **filler);

#endif
