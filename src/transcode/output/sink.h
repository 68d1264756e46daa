/** @file
 *  A job's outputs, each a file, a file for each rung, a pipe, HLS, DASH or a live connection.
 *
 *  Order of calls: create, start, write, finish, close.
 *  Threading: any number of threads may write at once. The other calls need the sink to themselves. */
#ifndef NVT_TRANSCODE_OUTPUT_SINK_H
#define NVT_TRANSCODE_OUTPUT_SINK_H

#include "core/wait.h"
#include "monitor/monitor.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/job_spec.h"

#define NVT_MAX_OUTPUTS 16
#define NVT_TIME_MARK "{time}"

typedef struct nvt_sink nvt_sink;

typedef struct nvt_container {
    nvt_av_output_format *format;
    const char *name; /* for messages: "MP4", "HLS" */
    const char *extension;
    bool global_headers; /* audio encoders need AV_CODEC_FLAG_GLOBAL_HEADER */
    bool header_changes; /* players follow parameter sets that change in mid-stream */
    bool sets_apart;     /* it takes the parameter sets out of the key frames */
    bool delimits;       /* it adds a delimiter to each picture that has none */
    bool rotation;       /* it stores a display matrix */
    bool chapters;
    bool attachments; /* fonts */
    bool cover_art;   /* streams with AV_DISPOSITION_ATTACHED_PIC; write their one packet like any other */
    bool web_audio;   /* only AAC and MP3 should be copied unasked */
    bool fragments;   /* its segments are MP4 */
    bool live;        /* a connection: the sink paces a file, and drops what a stalled peer cannot take of live input */
    bool packets;     /* no container: the caller receives the video's and the audio's packets */
    bool timed;       /* its name has {time}, so it starts new files at key frames */
    bool restartable; /* nvt_sink_start_over() works */
    int audio_tracks; /* how many it takes at most */
    double segment;   /* seconds between the IDRs that HLS and DASH cut at, from the first frame; else 0 */
    enum AVCodecID audio;     /* what to encode audio as, by default */
    enum AVCodecID subtitles; /* what to convert text subtitles to, or AV_CODEC_ID_NONE */
    uint32_t sharers;         /* for several outputs, a bit for each container that the audio must suit */
} nvt_container;

/** Chooses the container from "output" and "format", and checks that it takes "codec" and "ladder". It touches no file.
 *  For several outputs it is what suits them all. Wrong usage is NVT_ERR_INVALID. @p container may be NULL. */
nvt_status nvt_container_choose(const nvt_settings *settings, nvt_container *container, nvt_error *err);

bool nvt_container_carries(const nvt_container *container, enum AVCodecID codec);

/** Whether its players take this audio as it is. */
bool nvt_container_plays(const nvt_container *container, const AVCodecParameters *audio);

typedef struct nvt_sink_params {
    const nvt_settings *settings; /* must outlive the sink */
    const nvt_cancel *cancel;     /* may be NULL; once set, a stalled peer is waited for only briefly */
    bool live_input;
    int rungs;                     /* 1 without a ladder */
    const char *const *rung_names; /* such as "720p", all different; copied. NULL without a ladder. */
    nvt_monitor *monitor;          /* must outlive the sink */
} nvt_sink_params;

/** Refuses an output that exists (without "overwrite"), is the input, or cannot be written. Call it before the
 *  encoders are opened, so that the refusal is quick. */
nvt_status nvt_sink_create(const nvt_sink_params *params, nvt_sink **sink, nvt_error *err);

/** Opens the output.
 *  @param stream_list from avformat_alloc_context(), and copied. Its first streams are the rungs' video, with Annex B
 *         (AV1: OBU) extradata; packets are the same. The other streams, the chapters and the tags
 *         go to every rung. Of a stream it takes codecpar (but codec_tag), time_base, avg_frame_rate,
 *         sample_aspect_ratio, disposition, metadata and side data. */
nvt_status nvt_sink_start(nvt_sink *sink, const AVFormatContext *stream_list, nvt_error *err);

/** Takes a packet and leaves it blank. Its stream_index and time base are the stream list's; each stream's DTS must
 * rise, and may start below 0. Streams are interleaved here, over 10 seconds at most. An error is final. */
nvt_status nvt_sink_write(nvt_sink *sink, AVPacket *packet, nvt_error *err);

/** Bytes of packets taken so far; after finish, those of the output. */
int64_t nvt_sink_bytes(nvt_sink *sink);

/** Throws away all that was written. Start comes next. */
nvt_status nvt_sink_start_over(nvt_sink *sink, nvt_error *err);

/** Completes the output and gives it its name: NAME.partial.EXT unless @p whole, which a notice tells. With no video
 *  written, nothing is left, and that is an error if @p whole. */
nvt_status nvt_sink_finish(nvt_sink *sink, bool whole, nvt_error *err);

/** After finish: how often a live output dropped and came back, each time losing what was under way. */
int nvt_sink_gaps(const nvt_sink *sink);

typedef struct nvt_output_outcome {
    bool whole;
    int64_t bytes;   /* 0 if that is not known */
    nvt_error error; /* NVT_OK unless it failed on its own, among several */
} nvt_output_outcome;

int nvt_output_count(const nvt_settings *settings);

/** What became of the output with that place in the list. */
nvt_output_outcome nvt_sink_outcome(const nvt_sink *sink, int index);

/** Without a finish before it, this leaves nothing behind but what was recorded of live input. */
void nvt_sink_close(nvt_sink **sink);

#endif
