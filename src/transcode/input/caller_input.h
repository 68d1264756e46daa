/** @file
 *  The input "caller:": a program's frames, samples and packets, as a demuxer would give them. */
#ifndef NVT_TRANSCODE_INPUT_CALLER_INPUT_H
#define NVT_TRANSCODE_INPUT_CALLER_INPUT_H

#include "transcode/common/exchange.h"

/** What sending to one track needs. It belongs to the thread that does. */
typedef struct nvt_sender {
    int track;
    bool takes_frames;
    AVRational time_base;
    AVRational frame_rate; /* of video, as far as it is known */
    int sample_rate;
    int sample_bytes;   /* of PCM, for all channels; else 0 */
    int packet_samples; /* of compressed audio, if all its packets have as many; else 0 */
    int64_t last;       /* the PTS of the frame before, or INT64_MIN */
    int64_t next;       /* the PTS that follows on */
} nvt_sender;

/** Checks a track, and adds its stream to @p streams, which is made if it is NULL. */
nvt_status nvt_sender_init(nvt_sender *sender, const nvt_track_info *info, const nvt_settings *settings,
                           AVFormatContext **streams, nvt_error *err);

nvt_status nvt_sender_send_frame(nvt_sender *sender, nvt_exchange *exchange, nvt_frame *frame, int timeout_ms,
                                 nvt_error *err);
nvt_status nvt_sender_send_packet(nvt_sender *sender, nvt_exchange *exchange, const nvt_packet *packet, int timeout_ms,
                                  nvt_error *err);

/** On the job's thread: waits for the first picture, and lends the streams. */
nvt_status nvt_caller_input_open(const nvt_settings *settings, AVFormatContext **streams, nvt_error *err);

/** As nvt_source_read(). */
nvt_status nvt_caller_input_read(const nvt_settings *settings, const nvt_cancel *cancel, AVPacket *packet,
                                 nvt_error *err);

#endif
