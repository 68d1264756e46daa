/** @file
 *  A job's tracks. tracks_open.c chooses and opens them, tracks_measure.c reads ahead for their loudness, and tracks.c
 *  carries their packets. */
#ifndef NVT_TRANSCODE_TRACKS_TRACKS_STATE_H
#define NVT_TRANSCODE_TRACKS_TRACKS_STATE_H

#include "transcode/tracks/added_file.h"
#include "transcode/tracks/tracks.h"

#include <libavutil/threadmessage.h>

typedef struct nvt_added_track {
    nvt_added_file file;
    nvt_track_context context;
    int64_t reached; /* from the origin; INT64_MAX at its end */
} nvt_added_track;

typedef struct nvt_track_slot {
    nvt_track track;
    nvt_added_track *added; /* NULL for a stream of the input */
    const AVPacket *cover;
    bool opened;   /* its stream was there at the start, and has been kept or left out */
    bool chosen;   /* by the job's options */
    bool complete; /* it has been sent all of its length */
} nvt_track_slot;

struct nvt_tracks {
    nvt_track_context context;
    AVFormatContext *streams; /* copies of the input's */
    int moves;                /* of the input's streams, that have been looked at */
    int audio_tracks;
    nvt_message_list left_out;

    AVThreadMessageQueue *queue; /* of AVPacket pointers, with their slot as their stream */
    pthread_t thread;
    bool running;
    nvt_error error; /* the thread's, until it has been joined, as are the losses */
    nvt_message_list losses;

    int slot_count; /* those from NVT_MAX_STREAMS on are added files */
    nvt_track_slot slots[NVT_MAX_TRACKS];
};

static inline bool nvt_track_has_packets(const nvt_track *track)
{
    return track->out && track->take;
}

/** Else it notes that in @p changes. */
bool nvt_tracks_hold_more_audio(const nvt_tracks *tracks, int stream, nvt_message_list *changes);

#endif
