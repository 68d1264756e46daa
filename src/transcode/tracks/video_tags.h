/** @file
 *  What a container says of its video beside the pictures: tags, the time code, and how to show 3D and 360° video. */
#ifndef NVT_TRANSCODE_TRACKS_VIDEO_TAGS_H
#define NVT_TRANSCODE_TRACKS_VIDEO_TAGS_H

#include "transcode/tracks/track.h"

typedef struct nvt_video_tags {
    const nvt_input *input;
    const AVFrame *picture; /* one of the first */
    bool reframed;          /* it is cropped or turned */
    AVRational stored_rate, frame_rate;
    int64_t skipped; /* microseconds of the video before the job's range */
} nvt_video_tags;

/** For the first @p rungs streams of the context's list, after nvt_tracks_open(). */
nvt_status nvt_video_tags_copy(const nvt_video_tags *tags, const nvt_track_context *context, int rungs, nvt_error *err);

#endif
