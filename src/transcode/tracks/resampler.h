/** @file
 *  Turns an audio track's frames into samples of one format on the output's clock. Gaps are filled and overlaps cut, so
 *  that the count of samples keeps to the input's clock however long it runs. */
#ifndef NVT_TRANSCODE_TRACKS_RESAMPLER_H
#define NVT_TRANSCODE_TRACKS_RESAMPLER_H

#include "transcode/tracks/track.h"

#define NVT_MAX_SPEAKERS 54

typedef struct nvt_resampler nvt_resampler;

typedef struct nvt_sample_format {
    enum AVSampleFormat type;
    int rate;
    uint64_t mask;
} nvt_sample_format;

typedef struct nvt_resampler_params {
    nvt_track *track;
    nvt_sample_format format;
    int64_t first; /* samples before this one are cut */
    /* The pts counts samples. It follows on from the last, but behind a pause too long to fill. */
    nvt_status (*take)(void *user, AVFrame *samples, nvt_error *err);
    void *user;
} nvt_resampler_params;

/** A mask for up to NVT_MAX_SPEAKERS channels that have none. */
uint64_t nvt_audio_speakers(int channels);

/** Replaces the frame's contents by @p count samples of silence; false if memory ran out. */
bool nvt_audio_silence(AVFrame *frame, nvt_sample_format format, int count);

/** NULL if memory ran out. */
nvt_resampler *nvt_resampler_open(const nvt_resampler_params *params);

/** Takes the frame's contents; NULL is the end.
 *  @param time on the input's clock, or AV_NOPTS_VALUE. */
nvt_status nvt_resampler_send(nvt_resampler *resampler, AVFrame *frame, int64_t time, nvt_error *err);

void nvt_resampler_close(nvt_resampler **resampler);

#endif
