#include "transcode/output/destination.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/packet_queue.h"
#include "transcode/common/stream_list.h"
#include "transcode/common/url.h"
#include "transcode/output/adts.h"
#include "transcode/output/sample_entry.h"

#include <libavutil/avstring.h>

#define MAX_HELD 4096
#define MAX_HELD_BYTES (32 << 20)

struct nvt_destination {
    const nvt_settings *job_settings;
    nvt_settings settings; /* with this output alone */
    nvt_container container;
    const nvt_output_ops *ops;
    nvt_output outputs[NVT_MAX_RUNGS]; /* one, or one for each rung */
    int count;
    int rungs, job_rungs; /* that it takes, and that there are */
    AVPacket *copy, *released;

    AVFormatContext *stream_list;
    int *map; /* from the job's streams to those, or -1 */
    nvt_adts adts;
    nvt_packet_queue held; /* until the streams are described */
    uint64_t unseen_rungs; /* a bit for each whose first packet is awaited */
    bool started, has_video;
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
    case AVERROR(ERANGE):
        remedy = "; the video pauses for more hours than this container can count, so write Matroska (.mkv)";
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

static char *name_for(const char *pattern, const nvt_sink_params *params, int rung)
{
    return params->rung_names ? av_strireplace(pattern, NVT_RUNG_MARK, params->rung_names[rung]) : av_strdup(pattern);
}

static int find_copy_rung(const nvt_sink_params *params)
{
    for (int i = 0; params->rung_names && i < params->rungs; i++)
        if (strcmp(params->rung_names[i], NVT_COPY_RUNG) == 0)
            return i;
    return -1;
}

static nvt_status name_output(nvt_destination *d, const nvt_destination_params *given, int index, nvt_error *err)
{
    const nvt_sink_params *params = &given->sink;
    nvt_output *output = &d->outputs[index];
    *output = (nvt_output){
        .settings = &d->settings,
        .container = &d->container,
        .cancel = params->cancel,
        .live_input = params->live_input,
        .retried = given->retried,
        .makes_folders = *d->settings.ladder,
        .copy_rung = find_copy_rung(params),
        .rungs = d->rungs / d->count,
        .name = name_for(d->settings.output, params, index),
    };
    if (!output->name)
        return nvt_no_memory(err);
    nvt_url_guard(output->name, true);
    bool piped = nvt_url_kind_of(output->name) == NVT_URL_PIPE;
    output->shown = piped ? strdup("standard output") : nvt_url_redact(output->name);
    if (given->companion >= 0)
        output->companion =
            name_for(nvt_settings_item(params->settings, NVT_OPT_output, given->companion), params, index);
    if (!output->shown || (given->companion >= 0 && !output->companion))
        return nvt_no_memory(err);
    output->health = nvt_monitor_add_output(params->monitor, output->shown);
    return NVT_OK;
}

nvt_status nvt_destination_open(nvt_destination *d, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (int i = 0; status == NVT_OK && i < d->count; i++)
        status = d->ops->create(&d->outputs[i], err);
    return status;
}

/* The last goes first, since an earlier one may have made a folder that they share. */
void nvt_destination_shut(nvt_destination *d)
{
    nvt_adts_end(&d->adts);
    nvt_packet_queue_free(&d->held);
    avformat_free_context(d->stream_list);
    d->stream_list = NULL;
    av_freep(&d->map);
    d->started = d->has_video = false;
    for (int i = d->count - 1; i >= 0; i--) {
        nvt_output *output = &d->outputs[i];
        if (output->state)
            d->ops->destroy(output);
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
    if (strstr(name, NVT_TIME_MARK))
        return &nvt_rotating_output;
    return container->live ? &nvt_live_output : container->segment > 0 ? &nvt_segment_output : &nvt_file_output;
}

nvt_status nvt_destination_create(const nvt_destination_params *given, nvt_destination **destination, nvt_error *err)
{
    const nvt_sink_params *params = &given->sink;
    nvt_destination *d = *destination = calloc(1, sizeof *d);
    if (!d)
        return nvt_no_memory(err);
    d->settings = nvt_output_settings(params->settings, given->index);
    const char *pattern = d->settings.output;
    nvt_status status = nvt_container_of(&d->settings, &d->container, err);
    if (status != NVT_OK)
        return status;
    d->copy = av_packet_alloc();
    d->released = av_packet_alloc();
    if (!d->copy || !d->released)
        return nvt_no_memory(err);
    d->ops = choose_ops(&d->container, pattern);
    d->job_settings = params->settings;
    d->job_rungs = params->rungs;
    d->rungs = nvt_output_takes_ladder(pattern, &d->container) ? params->rungs : 1;
    d->count = params->rung_names && strstr(pattern, NVT_RUNG_MARK) ? params->rungs : 1;
    for (int i = 0; status == NVT_OK && i < d->count; i++)
        status = name_output(d, given, i, err);
    return status;
}

static nvt_status deliver(nvt_destination *d, AVPacket *packet, nvt_error *err)
{
    int index = packet->stream_index;
    if (d->count == 1)
        return d->ops->write(&d->outputs[0], packet, err);
    if (index < d->rungs) {
        packet->stream_index = 0;
        return d->ops->write(&d->outputs[index], packet, err);
    }
    packet->stream_index = index - d->rungs + 1;
    nvt_status status = NVT_OK;
    for (int i = 0; status == NVT_OK && i < d->count; i++) {
        if (av_packet_ref(d->copy, packet) < 0)
            return nvt_no_memory(err);
        status = d->ops->write(&d->outputs[i], d->copy, err);
        av_packet_unref(d->copy);
    }
    return status;
}

static nvt_status start_outputs(nvt_destination *d, nvt_error *err)
{
    const AVFormatContext *stream_list = d->stream_list;
    d->started = true;
    nvt_status status = NVT_OK;
    for (int i = 0; status == NVT_OK && i < d->count; i++) {
        nvt_output *output = &d->outputs[i];
        output->stream_list = avformat_alloc_context();
        bool one_rung = d->count > 1;
        if (!output->stream_list ||
            (one_rung && nvt_stream_list_add_stream(output->stream_list, stream_list->streams[i]) < 0) ||
            nvt_stream_list_copy(output->stream_list, stream_list, one_rung ? d->rungs : 0) < 0)
            return nvt_no_memory(err);
        status = d->ops->start(output, err);
        output->health->state = status == NVT_OK ? NVT_OUTPUT_WRITING : NVT_OUTPUT_FAILED;
    }
    d->adts.awaited = 0;
    for (; status == NVT_OK && d->held.count > 0; av_packet_unref(d->released)) {
        nvt_packet_queue_take(&d->held, d->released);
        status = deliver(d, d->released, err);
    }
    return status;
}

static nvt_status start_when_described(nvt_destination *d, nvt_error *err)
{
    bool has_room = d->held.count < MAX_HELD && d->held.bytes < MAX_HELD_BYTES;
    return has_room && (d->adts.awaited > 0 || d->unseen_rungs) ? NVT_OK : start_outputs(d, err);
}

/* Another encoder may have taken over before the first made a packet. */
static int take_parameter_sets(nvt_destination *d, const AVPacket *packet)
{
    int index = packet->stream_index;
    if (index >= d->rungs || !(d->unseen_rungs >> index & 1))
        return 0;
    d->unseen_rungs &= ~(UINT64_C(1) << index);
    AVCodecParameters *video = d->stream_list->streams[index]->codecpar;
    nvt_sample_entry entry;
    nvt_sample_entry_start(&entry, video);
    return nvt_sample_entry_update(&entry, packet) ? nvt_set_parameter_sets(video, &entry.sets) : 0;
}

static bool takes(const nvt_destination *d, const AVStream *stream, int audio_tracks)
{
    if (stream->index < d->job_rungs)
        return stream->index < d->rungs;
    return nvt_output_takes_track(d->job_settings, &d->container, d->outputs[0].live_input, stream, audio_tracks);
}

static int select_streams(nvt_destination *d, const AVFormatContext *all)
{
    d->stream_list = avformat_alloc_context();
    d->map = av_malloc_array(all->nb_streams, sizeof *d->map);
    int code = d->stream_list && d->map ? nvt_stream_list_copy(d->stream_list, all, all->nb_streams) : AVERROR(ENOMEM);
    int audio_tracks = 0;
    for (unsigned i = 0; code >= 0 && i < all->nb_streams; i++) {
        const AVStream *stream = all->streams[i];
        d->map[i] = takes(d, stream, audio_tracks) ? (int)d->stream_list->nb_streams : -1;
        if (d->map[i] >= 0)
            code = nvt_stream_list_add_stream(d->stream_list, stream);
        audio_tracks += stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
    }
    return code;
}

nvt_status nvt_destination_start(nvt_destination *d, const AVFormatContext *stream_list,
                                 const nvt_output_start *resumption, nvt_error *err)
{
    for (int i = 0; i < d->count; i++)
        d->outputs[i].resumption = resumption ? *resumption : (nvt_output_start){0, AV_NOPTS_VALUE};
    const char *format = d->container.format->name;
    bool keeps_adts = av_match_name(format, "mpegts,hls,null") && d->container.header_changes;
    if (select_streams(d, stream_list) < 0 || (!keeps_adts && nvt_adts_start(&d->adts, d->stream_list) < 0))
        return nvt_no_memory(err);
    d->unseen_rungs = d->container.header_changes && !resumption ? 0 : (UINT64_C(1) << d->rungs) - 1;
    return start_when_described(d, err);
}

nvt_status nvt_destination_write(nvt_destination *d, AVPacket *packet, nvt_error *err)
{
    packet->stream_index = d->map[packet->stream_index];
    if (packet->stream_index < 0)
        return NVT_OK;
    d->has_video |= packet->stream_index < d->rungs;
    if (!nvt_adts_strip(&d->adts, packet)) {
        nvt_log(NVT_LOG_WARNING, "left out an AAC packet whose header is damaged");
        return NVT_OK;
    }
    if (d->started)
        return deliver(d, packet, err);
    if (take_parameter_sets(d, packet) < 0 || !nvt_packet_queue_add(&d->held, packet))
        return nvt_no_memory(err);
    return start_when_described(d, err);
}

const nvt_output *nvt_destination_output(const nvt_destination *d)
{
    return &d->outputs[0];
}

bool nvt_destination_is_writing(const nvt_destination *d)
{
    return d->started;
}

void nvt_destination_tell(nvt_destination *d, int state)
{
    for (int i = 0; i < d->count; i++)
        d->outputs[i].health->state = state;
}

int64_t nvt_destination_bytes(const nvt_destination *d)
{
    int64_t bytes = 0;
    for (int i = 0; i < d->count; i++)
        bytes += d->outputs[i].bytes;
    return bytes;
}

int nvt_destination_gaps(const nvt_destination *d)
{
    int gaps = 0;
    for (int i = 0; i < d->count; i++)
        gaps += d->outputs[i].gaps;
    return gaps;
}

int64_t nvt_destination_dropped(const nvt_destination *d)
{
    int64_t frames = 0;
    for (int i = 0; i < d->count; i++)
        frames += d->outputs[i].health->dropped;
    return frames;
}

static nvt_status publish_outputs(nvt_destination *d, bool whole, nvt_error *err)
{
    for (int i = 0; i < d->count; i++) {
        nvt_status status = d->ops->publish(&d->outputs[i], whole, err);
        while (status != NVT_OK && d->ops->retract && i-- > 0)
            d->ops->retract(&d->outputs[i]);
        if (status != NVT_OK)
            return status;
    }
    return NVT_OK;
}

nvt_status nvt_destination_finish(nvt_destination *d, bool whole, nvt_error *err)
{
    if (!d->has_video)
        return whole ? nvt_fail(err, NVT_ERR_INPUT, "the input gave no picture to write") : NVT_OK;
    nvt_status status = d->started ? NVT_OK : start_outputs(d, err);
    for (int i = 0; status == NVT_OK && i < d->count; i++)
        status = d->ops->complete(&d->outputs[i], err);
    return status == NVT_OK && d->ops->publish ? publish_outputs(d, whole, err) : status;
}

void nvt_destination_close(nvt_destination **destination)
{
    nvt_destination *d = *destination;
    if (!d)
        return;
    nvt_destination_shut(d);
    for (int i = 0; i < d->count; i++) {
        nvt_output *output = &d->outputs[i];
        if (output->name)
            nvt_url_guard(output->name, false);
        av_free(output->name);
        av_free(output->companion);
        free(output->shown);
    }
    av_packet_free(&d->copy);
    av_packet_free(&d->released);
    free(d);
    *destination = NULL;
}
