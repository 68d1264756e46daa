/* One output is written directly. Several each get a branch, and the job goes on as long as any of them does. */
#include "transcode/output/sink.h"

#include "core/error.h"
#include "transcode/common/stream_list.h"
#include "transcode/output/branch.h"

struct nvt_sink {
    nvt_destination *direct;
    nvt_branch *branches[NVT_MAX_OUTPUTS];
    int count;
    int names;                      /* of outputs */
    int branch_of[NVT_MAX_OUTPUTS]; /* for each name */
    AVFormatContext *stream_list;   /* for the branches */
    nvt_monitor *monitor;
    bool restartable;

    pthread_mutex_t lock;
    nvt_error error;
    atomic_int_least64_t bytes;
    nvt_output_outcome outcomes[NVT_MAX_OUTPUTS]; /* for each branch */
};

static nvt_status build(nvt_sink *sink, const nvt_sink_params *params, nvt_error *err)
{
    const nvt_settings *settings = params->settings;
    if (params->rungs < 1 || params->rungs > NVT_MAX_RUNGS)
        return nvt_fail(err, NVT_ERR_INVALID, "a ladder has from 1 to %d rungs", NVT_MAX_RUNGS);
    nvt_container container;
    nvt_status status = nvt_container_choose(settings, &container, err);
    if (status != NVT_OK)
        return status;
    sink->restartable = container.restartable;
    sink->monitor = params->monitor;
    sink->names = nvt_output_count(settings);
    if (sink->names == 1 && !(params->live_input && strstr(settings->output, NVT_TIME_MARK))) {
        status = nvt_destination_create(&(nvt_destination_params){*params, 0, -1, false}, &sink->direct, err);
        return status == NVT_OK ? nvt_destination_open(sink->direct, err) : status;
    }
    for (int i = 0; i < sink->names && status == NVT_OK; i++) {
        int companion = nvt_output_companion(settings, i);
        sink->branch_of[i] = companion >= 0 && companion < i ? sink->branch_of[companion] : sink->count;
        if (sink->branch_of[i] == sink->count)
            status = nvt_branch_create((nvt_destination_params){*params, i, companion, false},
                                       &sink->branches[sink->count++], err);
    }
    return status;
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

nvt_status nvt_sink_start(nvt_sink *sink, const AVFormatContext *stream_list, nvt_error *err)
{
    if (sink->direct)
        return nvt_destination_start(sink->direct, stream_list, NULL, err);
    sink->stream_list = avformat_alloc_context();
    if (!sink->stream_list || nvt_stream_list_copy(sink->stream_list, stream_list, 0) < 0)
        return nvt_no_memory(err);
    nvt_status status = NVT_OK;
    for (int i = 0; i < sink->count && status == NVT_OK; i++)
        status = nvt_branch_start(sink->branches[i], sink->stream_list, err);
    return status;
}

static void write_to_branches(nvt_sink *sink, const AVPacket *packet)
{
    int gone = 0;
    for (int i = 0; i < sink->count; i++)
        gone += nvt_branch_write(sink->branches[i], packet, &sink->outcomes[i].error) != NVT_OK;
    if (gone == sink->count)
        sink->error = sink->outcomes[0].error;
}

nvt_status nvt_sink_write(nvt_sink *sink, AVPacket *packet, nvt_error *err)
{
    pthread_mutex_lock(&sink->lock);
    if (sink->error.status == NVT_OK) {
        sink->bytes += packet->size;
        nvt_monitor_bytes_out(sink->monitor, packet->size);
        if (sink->direct)
            nvt_destination_write(sink->direct, packet, &sink->error);
        else
            write_to_branches(sink, packet);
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
    return sink->direct ? nvt_destination_gaps(sink->direct) : 0;
}

nvt_status nvt_sink_start_over(nvt_sink *sink, nvt_error *err)
{
    if (!sink->restartable)
        return nvt_fail(err, NVT_ERR_OUTPUT, "what was sent to the output cannot be taken back");
    sink->error.status = NVT_OK;
    sink->bytes = 0;
    if (sink->direct) {
        nvt_destination_shut(sink->direct);
        return nvt_destination_open(sink->direct, err);
    }
    nvt_status status = NVT_OK;
    for (int i = 0; i < sink->count; i++) {
        nvt_branch_stop(sink->branches[i], NULL);
        sink->outcomes[i] = (nvt_output_outcome){0};
        if (status == NVT_OK)
            status = nvt_branch_reset(sink->branches[i], err);
    }
    avformat_free_context(sink->stream_list);
    sink->stream_list = NULL;
    return status;
}

static nvt_status finish_branches(nvt_sink *sink, bool whole, nvt_error *err)
{
    for (int i = 0; i < sink->count; i++)
        nvt_branch_end(sink->branches[i], whole);
    const nvt_error *first = NULL;
    int failed = 0;
    for (int i = 0; i < sink->count; i++) {
        nvt_output_outcome *outcome = &sink->outcomes[i];
        outcome->whole = nvt_branch_stop(sink->branches[i], &outcome->error) == NVT_OK && whole;
        outcome->bytes = nvt_destination_bytes(nvt_branch_destination(sink->branches[i]));
        if (outcome->error.status != NVT_OK && failed++ == 0)
            first = &outcome->error;
    }
    if (!first || sink->count == 1 || first->status == NVT_ERR_CANCELLED)
        return first ? nvt_pass_error(err, first) : NVT_OK;
    return nvt_fail(err, NVT_ERR_OUTPUT, "%d of %d outputs %s not whole: %s", failed, sink->count,
                    failed == 1 ? "is" : "are", first->message);
}

nvt_status nvt_sink_finish(nvt_sink *sink, bool whole, nvt_error *err)
{
    if (sink->error.status != NVT_OK)
        return nvt_pass_error(err, &sink->error);
    nvt_status status =
        sink->direct ? nvt_destination_finish(sink->direct, whole, err) : finish_branches(sink, whole, err);
    if (sink->direct)
        sink->outcomes[0] =
            (nvt_output_outcome){.whole = whole && status == NVT_OK, .bytes = nvt_destination_bytes(sink->direct)};
    if (sink->outcomes[0].bytes > 0)
        sink->bytes = sink->outcomes[0].bytes;
    return status;
}

nvt_output_outcome nvt_sink_outcome(const nvt_sink *sink, int index)
{
    return sink->outcomes[sink->branch_of[index]];
}

void nvt_sink_close(nvt_sink **sink)
{
    nvt_sink *closing = *sink;
    if (!closing)
        return;
    nvt_destination_close(&closing->direct);
    /* The last goes first, since an earlier one may have made a folder that they share. */
    for (int i = closing->count - 1; i >= 0; i--)
        nvt_branch_close(&closing->branches[i]);
    avformat_free_context(closing->stream_list);
    pthread_mutex_destroy(&closing->lock);
    free(closing);
    *sink = NULL;
}
