#include "transcode/input/seek_state.h"

#include "core/error.h"

enum { NEAR_BYTES = 256 << 20 };

/* Damage here is passed over: it lies before the range. */
static nvt_status read_up_to(nvt_input *in, nvt_source *source, int64_t time, AVPacket *packet, nvt_error *err)
{
    const AVFormatContext *format = nvt_source_describe(source)->format;
    for (unsigned i = 0; i < format->nb_streams; i++)
        if ((int)i != in->video->index)
            format->streams[i]->discard = AVDISCARD_ALL;
    nvt_decoder_state_free(&in->skipped);
    nvt_decoder_state_init(&in->skipped, in->video->codecpar);
    for (bool reached = false; !reached; av_packet_unref(packet)) {
        if (nvt_cancelled(in->cancel))
            return nvt_fail(err, NVT_ERR_CANCELLED, "the job was stopped");
        nvt_status status = nvt_source_read(source, packet, &(bool){false}, err);
        if (status != NVT_OK && status != NVT_DAMAGED)
            return status == NVT_END || status == NVT_ERR_INPUT ? NVT_OK : status;
        if (status != NVT_OK || packet->stream_index != in->video->index)
            continue;
        reached = nvt_packet_time(packet, in->video) >= time;
        if (!reached)
            nvt_decoder_state_note(&in->skipped, packet);
    }
    return NVT_OK;
}

nvt_status nvt_seek_state_recall(nvt_input *in, const AVPacket *landing, nvt_error *err)
{
    bool near = in->info.fd >= 0 && landing->pos >= 0 && landing->pos <= NEAR_BYTES;
    if (!nvt_decoder_state_may_change(&in->skipped) || !(near || nvt_decoder_state_is_needed(&in->skipped, landing)))
        return NVT_OK;
    nvt_source *source = NULL;
    AVPacket *packet = av_packet_alloc();
    nvt_status status = packet ? nvt_source_open(in->settings, in->cancel, &source, err) : nvt_no_memory(err);
    if (status == NVT_OK)
        status = read_up_to(in, source, nvt_packet_time(landing, in->video), packet, err);
    nvt_source_close(&source);
    av_packet_free(&packet);
    return status;
}
