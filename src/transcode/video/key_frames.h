/** @file
 *  Which frames are the key frames that all rungs share, and which frames a rung at a lower rate takes.
 *
 *  The key frames open the segments, or beside a copy rung are those of the input. Times are in the video's time base,
 *  and may go back for a replay. One thread at a time. */
#ifndef NVT_TRANSCODE_VIDEO_KEY_FRAMES_H
#define NVT_TRANSCODE_VIDEO_KEY_FRAMES_H

#include "transcode/video/video_params.h"

/** More than a decoder and an encoder hold, should every picture be a key frame. */
#define NVT_KEPT_KEYS 256

typedef struct nvt_key_frames {
    const nvt_video_params *video;
    double segment; /* seconds, or 0 */
    int64_t first;  /* the PTS that segments are counted from, or INT64_MIN before the first frame */
    int64_t group;  /* the latest frame's: its segment's number, or the time of the input's key frame; or INT64_MIN */
    int64_t input_keys[NVT_KEPT_KEYS];
    int64_t input_count;
} nvt_key_frames;

/** @param first INT64_MIN for the next frame's time. */
void nvt_key_frames_start(nvt_key_frames *keys, const nvt_video_params *video, double segment, int64_t first);

/** Shows it a packet of the input, before its picture is decoded. */
void nvt_key_frames_see(nvt_key_frames *keys, const AVPacket *packet, AVRational time_base);

/** For each frame in turn: whether it is one. */
bool nvt_key_frames_next(nvt_key_frames *keys, int64_t time);

/** Frames will come again, and those up to @p written, which may be INT64_MIN, are done. */
void nvt_key_frames_rewind(nvt_key_frames *keys, int64_t written);

/** Whether a rung that has one frame in @p step, the last at @p sent, takes this one even if it is no key frame. */
bool nvt_key_frames_is_due(const nvt_key_frames *keys, int step, int64_t sent, int64_t time);

#endif
