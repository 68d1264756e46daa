/** @file
 *  The option "audio-filter", between a track's decoder and its encoder. The chain gets the sound from the job's start
 *  on, in one format, with its gaps filled, and on the output's clock. */
#ifndef NVT_TRANSCODE_TRACKS_AUDIO_FILTER_H
#define NVT_TRANSCODE_TRACKS_AUDIO_FILTER_H

#include "transcode/tracks/audio_encoder.h"

typedef struct nvt_audio_filter nvt_audio_filter;

/** NVT_ERR_INVALID for a chain that is wrong, or that never ends.
 *  @param sound what the chain is to get; it is changed to what the chain gives. */
nvt_status nvt_audio_filter_open(nvt_track *track, nvt_audio_format *sound, nvt_audio_filter **filter, nvt_error *err);

/** As nvt_audio_encoder_send(), which gets what is ready, and the end. */
nvt_status nvt_audio_filter_send(nvt_audio_filter *filter, AVFrame *frame, int64_t time, nvt_audio_encoder *encoder,
                                 nvt_error *err);

void nvt_audio_filter_close(nvt_audio_filter **filter);

#endif
