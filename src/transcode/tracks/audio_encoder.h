/** @file
 *  Resamples and encodes an audio track's frames. Gaps are filled and overlaps cut, so that the count of samples keeps
 *  to the input's clock however long it runs. */
#ifndef NVT_TRANSCODE_TRACKS_AUDIO_ENCODER_H
#define NVT_TRANSCODE_TRACKS_AUDIO_ENCODER_H

#include "transcode/tracks/audio_decoder.h"
#include "transcode/tracks/track.h"

#define NVT_MAX_SPEAKERS 54

typedef struct nvt_audio_encoder nvt_audio_encoder;

/** For how long an error in the input's times must last. A live output cannot wait long for its sound. */
static inline int64_t nvt_audio_patience(const nvt_track *track)
{
    return track->context->live ? NVT_SECOND : 3 * NVT_SECOND;
}

/** A mask for up to NVT_MAX_SPEAKERS channels that have none. */
uint64_t nvt_audio_speakers(int channels);

/** Gives a frame such a mask if it needs one. */
void nvt_audio_name_speakers(AVFrame *frame);

/** Zeroes the floats out of all range that damaged input can decode to, and that an encoder would refuse. */
void nvt_audio_tame(AVFrame *frame);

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
