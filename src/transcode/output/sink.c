#include "transcode/output/sink.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/packet_queue.h"
#include "transcode/common/stream_list.h"
#include "transcode/common/url.h"
#include "transcode/output/adts.h"
#include "transcode/output/output.h"
#include "transcode/output/sample_entry.h"

#include <libavutil/avstring.h>

#define MAX_HELD 4096
#define MAX_HELD_BYTES (32 << 20)

struct nvt_sink {
    nvt_container container;
    const nvt_output_ops *ops;
    nvt_output outputs[NVT_MAX_RUNGS]; /* one, or one for each rung */
    int count, rungs;
    nvt_monitor *monitor;
    AVPacket *copy, *released;

    pthread_mutex_t lock;
    AVFormatContext *stream_list;
    nvt_adts adts;
    nvt_packet_queue held; /* until the streams are described */
    uint64_t unseen_rungs; /* a bit for each whose first packet is awaited */
    bool started, has_video;
    nvt_error error;
    atomic_int_least64_t bytes;
};

nvt_status nvt_output_fail(const nvt_output *output, int code, nvt_error *err)
{
    const char *remedy = "";
    switch (code) {
    case AVERROR_EXIT:
        return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled while nothing was reading %s", output->shown);
    case AVERROR(ENOMEM):
        return nvt_no_memory(err);
    case AVERROR(ENOSPC):
    case AVERROR(EDQUOT):
    case AVERROR(EFBIG):
        remedy = "; free some space, or write to another disk";
        break;
    case AVERROR(EPIPE):
        remedy = "; the program that read it has ended";
        break;
    case AVERROR(ENOENT):
        remedy = "; make its folder first";
        break;
    case AVERROR(EEXIST):
        remedy = "; something took that name meanwhile, and was left alone";
        break;
    case AVERROR(EINVAL):
    case AVERROR_INVALIDDATA:
    case AVERROR_PATCHWELCOME:
        remedy = "; the container refused a stream, so try another, or audio=aac";
        break;
    default:
        break;
    }
    return nvt_fail(err, NVT_ERR_OUTPUT, "cannot write %s: %s%s", output->shown, av_err2str(code), remedy);
}

static nvt_status name_output(nvt_sink *sink, const nvt_sink_params *params, int index, nvt_error *err)
{
    const char *pattern = params->settings->output;
    nvt_output *output = &sink->outputs[index];
    *output = (nvt_output){
        .settings = params->settings,
        .container = &sink->container,
        .cancel = params->cancel,
        .live_input = params->live_input,
        .rungs = sink->rungs / sink->count,
        .name =
            params->rung_names ? av_strireplace(pattern, NVT_RUNG_MARK, params->rung_names[index]) : av_strdup(pattern),
    };
    if (!output->name)
        return nvt_no_memory(err);
    nvt_url_guard(output->name, true);
    bool piped = nvt_url_kind_of(pattern) == NVT_URL_PIPE;
    output->shown = piped ? strdup("standard output") : nvt_url_redact(output->name);
    if (!output->shown)
        return nvt_no_memory(err);
    output->health = nvt_monitor_add_output(params->monitor, output->shown);
    return NVT_OK;
}

static nvt_status create_outputs(nvt_sink *sink, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (int i = 0; status == NVT_OK && i < sink->count; i++)
        status = sink->ops->create(&sink->outputs[i], err);
    return status;
}

/* The last goes first, since an earlier one may have made a folder that they share. */
static void destroy_outputs(nvt_sink *sink)
{
    nvt_adts_end(&sink->adts);
    nvt_packet_queue_free(&sink->held);
    avformat_free_context(sink->stream_list);
    sink->stream_list = NULL;
    sink->started = false;
    for (int i = sink->count - 1; i >= 0; i--) {
        nvt_output *output = &sink->outputs[i];
        if (output->state)
            sink->ops->destroy(output);
        avformat_free_context(output->stream_list);
        output->state = NULL;
        output->stream_list = NULL;
        output->bytes = 0;
    }
}

static const nvt_output_ops *choose_ops(const nvt_container *container, const char *name)
{
    if (nvt_url_kind_of(name) == NVT_URL_CALLER)
        return container->packets ? &nvt_packet_output : &nvt_byte_output;
    return container->live ? &nvt_live_output : container->segment > 0 ? &nvt_segment_output : &nvt_file_output;
}

static nvt_status build(nvt_sink *sink, const nvt_sink_params *params, nvt_error *err)
{
    if (params->rungs < 1 || params->rungs > NVT_MAX_RUNGS)
        return nvt_fail(err, NVT_ERR_INVALID, "a ladder has from 1 to %d rungs", NVT_MAX_RUNGS);
    nvt_status status = nvt_container_choose(params->settings, &sink->container, err);
    if (status != NVT_OK)
        return status;
    sink->copy = av_packet_alloc();
    sink->released = av_packet_alloc();
    if (!sink->copy || !sink->released)
        return nvt_no_memory(err);
    sink->ops = choose_ops(&sink->container, params->settings->output);
    sink->rungs = params->rungs;
    sink->monitor = params->monitor;
    sink->count = params->rung_names && strstr(params->settings->output, NVT_RUNG_MARK) ? params->rungs : 1;
    for (int i = 0; status == NVT_OK && i < sink->count; i++)
        status = name_output(sink, params, i, err);
    return status == NVT_OK ? create_outputs(sink, err) : status;
}

nvt_status nvt_sink_create(const nvt_sink_params *params, nvt_sink **sink, nvt_error *err)
{
    *sink = calloc(1, sizeof **sink);
    if (!*sink)
        return nvt_no_memory(err);
    pthread_mutex_init(&(*sink)->lock, NULL);
    nvt_status status = build(*sink, params, err);
    if (status != NVT_OK)
        nvt_sink_close(sink);
    return status;
}

static nvt_status deliver(nvt_sink *sink, AVPacket *packet, nvt_error *err)
{
    int index = packet->stream_index;
    if (sink->count == 1)
        return sink->ops->write(&sink->outputs[0], packet, err);
    if (index < sink->rungs) {
        packet->stream_index = 0;
        return sink->ops->write(&sink->outputs[index], packet, err);
    }
    packet->stream_index = index - sink->rungs + 1;
    nvt_status status = NVT_OK;
    for (int i = 0; status == NVT_OK && i < sink->count; i++) {
        if (av_packet_ref(sink->copy, packet) < 0)
            return nvt_no_memory(err);
        status = sink->ops->write(&sink->outputs[i], sink->copy, err);
        av_packet_unref(sink->copy);
    }
    return status;
}

static nvt_status start_outputs(nvt_sink *sink, nvt_error *err)
{
    const AVFormatContext *stream_list = sink->stream_list;
    sink->started = true;
    nvt_status status = NVT_OK;
    for (int i = 0; status == NVT_OK && i < sink->count; i++) {
        nvt_output *output = &sink->outputs[i];
        output->stream_list = avformat_alloc_context();
        bool one_rung = sink->count > 1;
        if (!output->stream_list ||
            (one_rung && nvt_stream_list_add_stream(output->stream_list, stream_list->streams[i]) < 0) ||
            nvt_stream_list_copy(output->stream_list, stream_list, one_rung ? sink->rungs : 0) < 0)
            return nvt_no_memory(err);
        status = sink->ops->start(output, err);
        output->health->state = status == NVT_OK ? NVT_OUTPUT_WRITING : NVT_OUTPUT_FAILED;
    }
    sink->adts.awaited = 0;
    for (; status == NVT_OK && sink->held.count > 0; av_packet_unref(sink->released)) {
        nvt_packet_queue_take(&sink->held, sink->released);
        status = deliver(sink, sink->released, err);
    }
    return status;
}

static nvt_status start_when_described(nvt_sink *sink, nvt_error *err)
{
    bool has_room = sink->held.count < MAX_HELD && sink->held.bytes < MAX_HELD_BYTES;
    return has_room && (sink->adts.awaited > 0 || sink->unseen_rungs) ? NVT_OK : start_outputs(sink, err);
}

/* Another encoder may have taken over before the first made a packet. */
static int take_parameter_sets(nvt_sink *sink, const AVPacket *packet)
{
    int index = packet->stream_index;
    if (index >= sink->rungs || !(sink->unseen_rungs >> index & 1))
        return 0;
    sink->unseen_rungs &= ~(UINT64_C(1) << index);
    AVCodecParameters *video = sink->stream_list->streams[index]->codecpar;
    nvt_sample_entry entry;
    nvt_sample_entry_start(&entry, video);
    return nvt_sample_entry_update(&entry, packet) ? nvt_set_parameter_sets(video, &entry.sets) : 0;
}

nvt_status nvt_sink_start(nvt_sink *sink, const AVFormatContext *stream_list, nvt_error *err)
{
    const char *format = sink->container.format->name;
    bool keeps_adts = av_match_name(format, "mpegts,hls,null") && sink->container.header_changes;
    sink->stream_list = avformat_alloc_context();
    if (!sink->stream_list || nvt_stream_list_copy(sink->stream_list, stream_list, 0) < 0 ||
        (!keeps_adts && nvt_adts_start(&sink->adts, sink->stream_list) < 0))
        return nvt_no_memory(err);
    sink->unseen_rungs = sink->container.header_changes ? 0 : (UINT64_C(1) << sink->rungs) - 1;
    return start_when_described(sink, err);
}

static nvt_status take(nvt_sink *sink, AVPacket *packet, nvt_error *err)
{
    if (!nvt_adts_strip(&sink->adts, packet)) {
        nvt_log(NVT_LOG_WARNING, "left out an AAC packet whose header is damaged");
        return NVT_OK;
    }
    if (sink->started)
        return deliver(sink, packet, err);
    if (take_parameter_sets(sink, packet) < 0 || !nvt_packet_queue_add(&sink->held, packet))
        return nvt_no_memory(err);
    return start_when_described(sink, err);
}

nvt_status nvt_sink_write(nvt_sink *sink, AVPacket *packet, nvt_error *err)
{
    pthread_mutex_lock(&sink->lock);
    if (sink->error.status == NVT_OK) {
        sink->has_video |= packet->stream_index < sink->rungs;
        sink->bytes += packet->size;
        nvt_monitor_bytes_out(sink->monitor, packet->size);
        take(sink, packet, &sink->error);
    }
    nvt_status status = sink->error.status == NVT_OK ? NVT_OK : nvt_pass_error(err, &sink->error);
    pthread_mutex_unlock(&sink->lock);
    av_packet_unref(packet);
    return status;
}

int64_t nvt_sink_bytes(nvt_sink *sink)
{
    return sink->bytes;
}

int nvt_sink_gaps(const nvt_sink *sink)
{
    int gaps = 0;
    for (int i = 0; i < sink->count; i++)
        gaps += sink->outputs[i].gaps;
    return gaps;
}

nvt_status nvt_sink_start_over(nvt_sink *sink, nvt_error *err)
{
    if (!sink->container.restartable)
        return nvt_fail(err, NVT_ERR_OUTPUT, "what was sent to %s cannot be taken back", sink->outputs[0].shown);
    destroy_outputs(sink);
    sink->has_video = false;
    sink->error.status = NVT_OK;
    sink->bytes = 0;
    return create_outputs(sink, err);
}

static nvt_status publish_outputs(nvt_sink *sink, bool whole, nvt_error *err)
{
    for (int i = 0; i < sink->count; i++) {
        nvt_status status = sink->ops->publish(&sink->outputs[i], whole, err);
        while (status != NVT_OK && sink->ops->retract && i-- > 0)
            sink->ops->retract(&sink->outputs[i]);
        if (status != NVT_OK)
            return status;
    }
    return NVT_OK;
}

nvt_status nvt_sink_finish(nvt_sink *sink, bool whole, nvt_error *err)
{
    if (sink->error.status != NVT_OK)
        return nvt_pass_error(err, &sink->error);
    if (!sink->has_video)
        return whole ? nvt_fail(err, NVT_ERR_INPUT, "the input gave no picture to write") : NVT_OK;
    nvt_status status = sink->started ? NVT_OK : start_outputs(sink, err);
    int64_t bytes = 0;
    for (int i = 0; status == NVT_OK && i < sink->count; i++) {
        status = sink->ops->complete(&sink->outputs[i], err);
        bytes += sink->outputs[i].bytes;
    }
    if (status == NVT_OK && sink->ops->publish)
        status = publish_outputs(sink, whole, err);
    if (bytes > 0)
        sink->bytes = bytes;
    return status;
}

void nvt_sink_close(nvt_sink **sink)
{
    nvt_sink *closing = *sink;
    if (!closing)
        return;
    destroy_outputs(closing);
    for (int i = 0; i < closing->count; i++) {
        nvt_output *output = &closing->outputs[i];
        if (output->name)
            nvt_url_guard(output->name, false);
        av_free(output->name);
        free(output->shown);
    }
    av_packet_free(&closing->copy);
    av_packet_free(&closing->released);
    pthread_mutex_destroy(&closing->lock);
    free(closing);
    *sink = NULL;
}
