/** @file
 *  One stream beside the video, on its way from the input to the output. One thread at a time. */
#ifndef NVT_TRANSCODE_TRACKS_TRACK_H
#define NVT_TRANSCODE_TRACKS_TRACK_H

#include "transcode/common/message_list.h"
#include "transcode/input/timestamps.h"
#include "transcode/output/sink.h"

#include <libavcodec/avcodec.h>

typedef struct nvt_track nvt_track;

/** What an opener needs. It adds a stream to the stream list, or notes why it does not and leaves track->out NULL. */
typedef struct nvt_track_setup {
    const nvt_settings *settings;
    const nvt_container *container;
    AVFormatContext *stream_list;
    nvt_message_list *changes;
} nvt_track_setup;

struct nvt_track {
    const AVStream *in;
    AVStream *out;
    nvt_sink *sink;
    int64_t origin, end; /* the input's time that becomes 0, and the length to take or INT64_MAX */
    int64_t last_dts;
    int broken; /* packets that did not decode */

    /* Set by the opener. */
    nvt_status (*take)(nvt_track *track, AVPacket *packet, nvt_error *err); /* NULL is the end */
    void (*close)(nvt_track *track);
    void *state;
};

nvt_status nvt_audio_open(nvt_track *track, const nvt_track_setup *setup, nvt_error *err);
nvt_status nvt_subtitles_open(nvt_track *track, const nvt_track_setup *setup, nvt_error *err);

/** For nvt_audio_open(): decodes, resamples and encodes. */
nvt_status nvt_audio_open_encoder(nvt_track *track, const nvt_track_setup *setup, enum AVCodecID codec, nvt_error *err);

/** Adds the track's stream with the input's tags and dispositions, and the parameters of @p encoder or else the
 *  input's. */
nvt_status nvt_track_add_stream(nvt_track *track, AVFormatContext *stream_list, const AVCodecContext *encoder,
                                AVRational time_base, nvt_error *err);

/** NULL if this FFmpeg cannot decode it. */
AVCodecContext *nvt_track_open_decoder(const nvt_track *track);

/** Takes a packet whose PTS is in the output's time base, and moves it on by a tick if it would not rise. */
nvt_status nvt_track_write(nvt_track *track, AVPacket *packet, nvt_error *err);

#endif
