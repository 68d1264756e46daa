/** @file
 *  All that an output has beside its video: audio, subtitles, cover art, attachments, chapters and tags. Packets are
 *  worked on by a thread of its own, so that encoding audio does not hold up the decoder. */
#ifndef NVT_TRANSCODE_TRACKS_TRACKS_H
#define NVT_TRANSCODE_TRACKS_TRACKS_H

#include "transcode/input/input.h"
#include "transcode/tracks/track.h"

typedef struct nvt_tracks nvt_tracks;

/** Adds them to the stream list, behind its video.
 *  @param prescan the job's, which it keeps when it starts over.
 *  @param origin the input's time that becomes 0.
 *  @param length how much to take, or INT64_MAX. */
nvt_status nvt_tracks_open(const nvt_input *input, const nvt_track_context *context, nvt_prescan *prescan,
                           int64_t origin, int64_t length, nvt_tracks **tracks, nvt_error *err);

/** Once the sink has been started. */
nvt_status nvt_tracks_start(nvt_tracks *tracks, nvt_sink *sink, nvt_error *err);

/** Takes the contents of any stream's packet, and waits for room. @return NVT_TRACKS_CHANGED. */
nvt_status nvt_tracks_send(nvt_tracks *tracks, AVPacket *packet, nvt_error *err);

/** Whether every audio track has been sent all of its length. */
bool nvt_tracks_complete(const nvt_tracks *tracks);

/** Waits until all is written, and notes what was lost. @return NVT_TRACKS_CHANGED. */
nvt_status nvt_tracks_finish(nvt_tracks *tracks, nvt_message_list *losses, nvt_error *err);

void nvt_tracks_close(nvt_tracks **tracks);

#endif
