#include "transcode/gather.h"

#include "core/error.h"
#include "transcode/compat.h"
#include "transcode/tags.h"

static nvt_status make_layout(nvt_gather *o, nvt_error *err)
{
    o->layout = avformat_alloc_context();
    for (int i = 0; i < o->rungs && o->layout; i++)
        if (!avformat_new_stream(o->layout, NULL))
            return nvt_no_memory(err);
    return o->layout ? NVT_OK : nvt_no_memory(err);
}

nvt_status nvt_gather_open(nvt_gather *o, const nvt_reader *reader, const nvt_ladder *ladder, nvt_error *err)
{
    const char *names[NVT_MAX_RUNGS];
    for (int i = 0; i < ladder->count; i++)
        names[i] = ladder->rungs[i].name;
    nvt_sink_params params = {reader->settings, reader->cancel, reader->info.live, ladder->count,
                              ladder->named ? names : NULL};
    o->settings = reader->settings;
    o->rungs = ladder->count;
    o->packet = av_packet_alloc();
    nvt_status status = o->packet ? make_layout(o, err) : nvt_no_memory(err);
    return status == NVT_OK ? nvt_sink_create(&params, &o->sink, err) : status;
}

static nvt_status carry_over(AVStream *stream, const AVStream *source, const nvt_recipe *recipe, nvt_error *err)
{
    static const enum AVPacketSideDataType kept[] = {AV_PKT_DATA_STEREO3D, AV_PKT_DATA_SPHERICAL};
    for (size_t i = 0; i < NVT_COUNT(kept) && !recipe->crop.width; i++) {
        const AVPacketSideData *data = nvt_av_side_data(source, kept[i], 1);
        if (data && !nvt_av_add_side_data(stream, data->type, data->data, data->size))
            return nvt_no_memory(err);
    }
    stream->disposition = AV_DISPOSITION_DEFAULT;
    nvt_status status = nvt_tags_copy(&stream->metadata, source->metadata, err);
    return status == NVT_OK && recipe->keep_hdr ? nvt_hdr10_to_stream(&recipe->hdr, stream, err) : status;
}

nvt_status nvt_gather_begin_pass(nvt_gather *o, int first, int count, const nvt_recipe *recipe, const AVStream *source,
                                 nvt_error *err)
{
    o->first = first;
    o->frames = o->reached = 0;
    nvt_status status = NVT_OK;
    for (int i = 0; i < count && status == NVT_OK; i++) {
        status = carry_over(o->layout->streams[first + i], source, recipe, err);
        if (status == NVT_OK && first > 0)
            status = nvt_spool_open(o->settings->output, &o->spools[first + i], err);
    }
    return status;
}

static nvt_status unspool(nvt_gather *o, int64_t until, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (int i = 0; i < o->rungs && status >= 0; i++) {
        while (o->spools[i] && status >= 0 &&
               (status = nvt_spool_take(o->spools[i], until, o->packet, err)) == NVT_OK) {
            o->packet->stream_index = i;
            status = nvt_sink_write(o->sink, o->packet, err);
        }
    }
    return status < 0 ? status : NVT_OK;
}

nvt_status nvt_gather_take(void *output, AVPacket *packet, nvt_error *err)
{
    nvt_gather *o = output;
    bool leads = packet->stream_index == 0;
    if (leads) {
        int64_t reached = o->reached;
        o->reached = FFMAX(reached, packet->pts + packet->duration);
        o->frames++;
    }
    if (!o->sink) /* a shard only counts */
        return NVT_OK;
    if (o->first > 0)
        return nvt_spool_add(o->spools[o->first + packet->stream_index], packet, err);
    nvt_status status = leads ? unspool(o, packet->dts, err) : NVT_OK;
    return status == NVT_OK ? nvt_sink_write(o->sink, packet, err) : status;
}

nvt_status nvt_gather_finish(nvt_gather *o, bool whole, nvt_error *err)
{
    nvt_status status = whole ? unspool(o, INT64_MAX, err) : NVT_OK;
    return status == NVT_OK ? nvt_sink_finish(o->sink, whole, err) : status;
}

static void clear(nvt_gather *o)
{
    for (int i = 0; i < o->rungs; i++)
        nvt_spool_close(&o->spools[i]);
    avformat_free_context(o->layout);
    o->layout = NULL;
}

nvt_status nvt_gather_start_over(nvt_gather *o, nvt_error *err)
{
    clear(o);
    nvt_status status = make_layout(o, err);
    return status == NVT_OK ? nvt_sink_start_over(o->sink, err) : status;
}

void nvt_gather_close(nvt_gather *o)
{
    clear(o);
    nvt_sink_close(&o->sink);
    av_packet_free(&o->packet);
}
