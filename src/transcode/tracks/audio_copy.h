/** @file
 *  Copies an audio track's packets, with their times made exact and cut to the job's range. */
#ifndef NVT_TRANSCODE_TRACKS_AUDIO_COPY_H
#define NVT_TRANSCODE_TRACKS_AUDIO_COPY_H

#include "transcode/tracks/track.h"

typedef struct nvt_audio_copier {
    AVPacket *preroll; /* the last packet that is not to be heard, which the first that is builds on */
    int64_t next;      /* where the packet before ended, in samples on the input's clock */
    bool started;
} nvt_audio_copier;

/** Adds the track's stream. */
nvt_status nvt_audio_copier_open(nvt_audio_copier *copier, nvt_track *track, AVFormatContext *stream_list,
                                 nvt_error *err);

nvt_status nvt_audio_copier_send(nvt_audio_copier *copier, nvt_track *track, AVPacket *packet, nvt_error *err);

/** Also takes one that is zeroed. */
void nvt_audio_copier_close(nvt_audio_copier *copier);

#endif
