/** @file
 *  A source with its main video chosen, its times mended, its damage counted, and a way to look ahead. */
#ifndef NVT_TRANSCODE_INPUT_INPUT_H
#define NVT_TRANSCODE_INPUT_INPUT_H

#include "transcode/common/decoder_state.h"
#include "transcode/common/packet_queue.h"
#include "transcode/input/damage.h"
#include "transcode/input/last_picture.h"
#include "transcode/input/picture_order.h"
#include "transcode/input/router.h"

typedef struct nvt_input {
    const nvt_settings *settings;
    const nvt_cancel *cancel;
    nvt_source *source;
    nvt_source_info info;
    bool broadcast; /* its streams are MPEG's transport or program streams */
    nvt_router router;
    bool left_out[NVT_MAX_STREAMS];
    AVStream *video;
    nvt_timestamps timestamps;
    nvt_damage damage;
    nvt_picture_order order;
    nvt_last_picture last;
    nvt_decoder_state skipped; /* what the video packets that were passed over would have left in a decoder */
    nvt_packet_queue ahead;
    AVPacket *packet;
    bool ended;
} nvt_input;

/** NVT_ERR_INPUT if the input holds no video. The arguments must outlive it. */
nvt_status nvt_input_open(const nvt_settings *settings, const nvt_cancel *cancel, nvt_input **input, nvt_error *err);

/** Whether a stream belongs with the main video, and not to another programme of a broadcast. */
bool nvt_input_includes(const nvt_input *input, const AVStream *stream);

/** Whether the job has a use for the stream's packets. */
bool nvt_input_wants(const nvt_input *input, const AVStream *stream);

/** The job has no use for this stream after all, so damage to it is no loss. */
void nvt_input_leave_out(nvt_input *input, int stream);

/** Whether a stream that is declared as subtitles has so far held only FLV's script tags, which are not handed on. */
bool nvt_input_is_scripts(const nvt_input *input, int stream);

/** Adds the losses that damage does not tell: to moving streams, and from HEVC. */
void nvt_input_tell_losses(const nvt_input *input, nvt_message_list *losses);

/** Fills a blank packet. NVT_END also where the rest cannot be read, which damage detection then tells. */
nvt_status nvt_input_read(nvt_input *input, AVPacket *packet, nvt_error *err);

/** Likewise, but with info.fills NVT_AGAIN once the deadline has passed. */
nvt_status nvt_input_read_until(nvt_input *input, int64_t deadline, AVPacket *packet, nvt_error *err);

/** Lends the first video packet at or after place *index among the packets still to be read, and sets *index behind it.
 *  NVT_END also when that lies too far ahead to be kept. */
nvt_status nvt_input_peek(nvt_input *input, size_t *index, const AVPacket **packet, nvt_error *err);

/** Passes over what is not needed to show @p time, by seeking where that is exact and else by reading.
 *  @param with_previous the picture before it is needed too.
 *  @param first the time of the first picture at or after it; AV_NOPTS_VALUE if the packets do not tell. */
nvt_status nvt_input_skip_to(nvt_input *input, int64_t time, bool with_previous, int64_t *first, nvt_error *err);

void nvt_input_close(nvt_input **input);

#endif
