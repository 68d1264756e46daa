#include "transcode/tracks/track.h"

#include "core/error.h"
#include "transcode/tracks/tags.h"

nvt_status nvt_track_add_stream(nvt_track *track, AVFormatContext *stream_list, const AVCodecContext *encoder,
                                AVRational time_base, nvt_error *err)
{
    AVStream *out = avformat_new_stream(stream_list, NULL);
    if (!out || (encoder ? avcodec_parameters_from_context(out->codecpar, encoder)
                         : avcodec_parameters_copy(out->codecpar, track->in->codecpar)) < 0)
        return nvt_no_memory(err);
    out->time_base = time_base;
    out->disposition = track->in->disposition;
    track->out = out;
    track->last_dts = INT64_MIN;
    return nvt_tags_copy(&out->metadata, track->in->metadata, err);
}

void nvt_track_note_broken(nvt_track *track, int64_t time)
{
    track->broken_to = FFMAX(time, 0);
    if (!track->broken)
        track->broken_from = track->broken_to;
    track->broken += track->broken < INT_MAX;
}

nvt_status nvt_track_write(nvt_track *track, AVPacket *packet, nvt_error *err)
{
    track->last_dts = packet->dts = packet->pts = FFMAX(packet->pts, track->last_dts + 1);
    packet->stream_index = track->out->index;
    packet->flags &= AV_PKT_FLAG_KEY;
    packet->pos = -1;
    return nvt_sink_write(track->sink, packet, err);
}
