/** @file
 *  Resamples, levels and encodes an audio track's frames. */
#ifndef NVT_TRANSCODE_TRACKS_AUDIO_ENCODER_H
#define NVT_TRANSCODE_TRACKS_AUDIO_ENCODER_H

#include "transcode/tracks/audio_decoder.h"
#include "transcode/tracks/resampler.h"

typedef struct nvt_audio_encoder nvt_audio_encoder;

/** What @p codec makes of such sound, losing as little as players allow.
 *  @param most channels, or 0. */
nvt_audio_format nvt_audio_encoder_fit(enum AVCodecID codec, nvt_audio_format sound, int most);

/** If the track has a stream already, this goes on where its copied packets end.
 *  @param bit_rate 0 for the default. */
nvt_status nvt_audio_encoder_open(nvt_track *track, nvt_audio_format format, int64_t bit_rate,
                                  nvt_audio_encoder **encoder, nvt_error *err);

const AVCodecContext *nvt_audio_encoder_context(const nvt_audio_encoder *encoder);

/** Takes the frame's contents; NULL is the end.
 *  @param time on the input's clock, or AV_NOPTS_VALUE. */
nvt_status nvt_audio_encoder_send(nvt_audio_encoder *encoder, AVFrame *frame, int64_t time, nvt_error *err);

void nvt_audio_encoder_close(nvt_audio_encoder **encoder);

#endif
