#include "transcode/ladder_output.h"

#include "bitstream/parameter_sets.h"
#include "core/error.h"

static nvt_status make_stream_list(nvt_ladder_output *o, nvt_error *err)
{
    o->stream_list = avformat_alloc_context();
    for (int i = 0; i < o->rungs && o->stream_list; i++)
        if (!avformat_new_stream(o->stream_list, NULL))
            return nvt_no_memory(err);
    return o->stream_list ? NVT_OK : nvt_no_memory(err);
}

nvt_status nvt_ladder_output_open(nvt_ladder_output *o, const nvt_input *input, const nvt_ladder *ladder,
                                  nvt_error *err)
{
    const char *names[NVT_MAX_RUNGS];
    for (int i = 0; i < ladder->count; i++)
        names[i] = ladder->rungs[i].name;
    nvt_sink_params params = {
        input->settings, input->cancel, input->info.live, ladder->count, ladder->named ? names : NULL, o->monitor};
    o->settings = input->settings;
    o->rungs = ladder->count;
    nvt_status status = make_stream_list(o, err);
    return status == NVT_OK ? nvt_sink_create(&params, &o->sink, err) : status;
}

static nvt_status check_file(int code, nvt_error *err)
{
    if (code >= 0)
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_OUTPUT, "cannot keep a rung in a temporary file: %s; make room beside the output",
                    av_err2str(code));
}

static nvt_status open_waiting(nvt_waiting_rung *w, const char *beside, nvt_error *err)
{
    *w = (nvt_waiting_rung){.next = av_packet_alloc()};
    return w->next ? check_file(nvt_packet_file_open_temporary(&w->file, beside), err) : nvt_no_memory(err);
}

nvt_status nvt_ladder_output_begin_pass(nvt_ladder_output *o, const int *streams, int count, bool last,
                                        const nvt_video_params *video_params, nvt_error *err)
{
    o->waits = !last;
    o->leader = 0;
    o->frames = o->reached = 0;
    nvt_status status = NVT_OK;
    for (int i = 0; i < count && status == NVT_OK; i++) {
        o->streams[i] = streams[i];
        o->sums[streams[i]] = (nvt_rung_sums){0};
        o->leader = streams[i] < streams[o->leader] ? i : o->leader;
        if (video_params->keep_hdr)
            status = nvt_hdr10_to_stream(&video_params->hdr, o->stream_list->streams[streams[i]], err);
        if (status == NVT_OK && o->waits)
            status = open_waiting(&o->waiting[streams[i]], o->settings->output, err);
    }
    return status;
}

static nvt_status write_waiting(nvt_ladder_output *o, int rung, int64_t until, nvt_error *err)
{
    nvt_waiting_rung *w = &o->waiting[rung];
    nvt_status status = NVT_OK;
    while (status == NVT_OK && (w->next->buf || nvt_packet_file_has_more(&w->file))) {
        status = check_file(w->next->buf ? 0 : nvt_packet_file_take(&w->file, w->next), err);
        if (status != NVT_OK || w->next->dts > until)
            break;
        w->next->stream_index = rung;
        status = nvt_sink_write(o->sink, w->next, err);
    }
    return status;
}

static nvt_status write_earlier_passes(nvt_ladder_output *o, int64_t until, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (int i = 0; i < o->rungs && status == NVT_OK; i++)
        if (o->waiting[i].next)
            status = write_waiting(o, i, until, err);
    return status;
}

static int64_t parameter_set_bytes(nvt_codec codec, const AVPacket *packet)
{
    nvt_parameter_sets sets;
    bool found = packet->flags & AV_PKT_FLAG_KEY && nvt_parameter_sets_find(codec, packet->data, packet->size, &sets);
    return found ? (int64_t)sets.size : 0;
}

nvt_status nvt_ladder_output_take(void *output, AVPacket *packet, nvt_error *err)
{
    nvt_ladder_output *o = output;
    bool leads = packet->stream_index == o->leader;
    packet->stream_index = o->streams[packet->stream_index];
    o->sums[packet->stream_index].frames++;
    o->sums[packet->stream_index].bytes += packet->size;
    nvt_rate_range_add(&o->sums[packet->stream_index].range, packet);
    if (leads) {
        o->began = o->frames ? o->began : packet->pts;
        int64_t reached = o->reached;
        o->reached = FFMAX(reached, packet->pts + packet->duration);
        o->frames++;
        nvt_monitor_frame_out(o->monitor, av_rescale_q(o->reached, o->time_base, AV_TIME_BASE_Q));
    }
    if (!o->sink) /* a shard only counts */
        return NVT_OK;
    o->sums[packet->stream_index].set_bytes += parameter_set_bytes(o->settings->codec, packet);
    if (o->waits)
        return check_file(nvt_packet_file_add(&o->waiting[packet->stream_index].file, packet), err);
    int64_t start = nvt_now();
    nvt_status status = leads ? write_earlier_passes(o, packet->dts, err) : NVT_OK;
    if (status == NVT_OK)
        status = nvt_sink_write(o->sink, packet, err);
    if (leads)
        o->writing += nvt_now() - start;
    return status;
}

nvt_status nvt_ladder_output_finish(nvt_ladder_output *o, bool whole, nvt_error *err)
{
    nvt_status status = whole ? write_earlier_passes(o, INT64_MAX, err) : NVT_OK;
    return status == NVT_OK ? nvt_sink_finish(o->sink, whole, err) : status;
}

static void clear(nvt_ladder_output *o)
{
    for (int i = 0; i < o->rungs; i++) {
        if (o->waiting[i].next)
            nvt_atomic_file_close(&o->waiting[i].file.file);
        av_packet_free(&o->waiting[i].next);
    }
    avformat_free_context(o->stream_list);
    o->stream_list = NULL;
}

nvt_status nvt_ladder_output_start_over(nvt_ladder_output *o, nvt_error *err)
{
    clear(o);
    nvt_status status = make_stream_list(o, err);
    return status == NVT_OK ? nvt_sink_start_over(o->sink, err) : status;
}

void nvt_ladder_output_close(nvt_ladder_output *o)
{
    clear(o);
    nvt_sink_close(&o->sink);
}
