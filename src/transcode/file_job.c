#include "transcode/file_job.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/exchange.h"
#include "transcode/common/url.h"
#include "transcode/folder_copy.h"
#include "transcode/job_state.h"
#include "transcode/tracks/tags.h"
#include "transcode/tracks/video_tags.h"

enum { MAX_STARTS = 4 };

#define MAX_AUDIO_LAG (3 * NVT_MAX_PAUSE) /* behind the video, in the order of a file's packets */
#define MAX_LIVE_AUDIO_LAG (2 * NVT_SECOND)

static void count_time(nvt_job_state *j, nvt_stage stage)
{
    nvt_stage_ended(&j->times, stage, &j->mark);
}

static nvt_status begin_pass(nvt_job_state *j, int first, int count, nvt_error *err)
{
    int streams[NVT_MAX_RUNGS], all = count;
    for (int i = 0; i < count; i++)
        streams[i] = j->encoded.rungs[first + i].index;
    if (first == 0 && nvt_ladder_copy(&j->ladder))
        streams[all++] = nvt_ladder_copy(&j->ladder)->index;
    nvt_status status = NVT_OK;
    for (int i = 0; i < all && status == NVT_OK; i++)
        status = j->video->ops->describe(j->video, i, j->output.stream_list->streams[streams[i]], err);
    if (status == NVT_OK)
        status = nvt_ladder_output_begin_pass(&j->output, streams, all, first == 0, &j->video_params, err);
    for (int i = 0; i < count; i++)
        j->output.sums[streams[i]].range = nvt_rate_range_for(&j->rungs[first + i], j->video_params.time_base);
    return status;
}

static void report_size(nvt_job_state *j)
{
    const AVCodecParameters *out = j->output.stream_list->streams[0]->codecpar;
    bool own_size = !j->ladder.named && !j->video_params.size.width && !j->video_params.size.shorter;
    int cut_x = j->video_params.width - out->width, cut_y = j->video_params.height - out->height;
    if (own_size && (cut_x || cut_y) && cut_x >= 0 && cut_x <= 1 && cut_y >= 0 && cut_y <= 1)
        nvt_change_add(&j->changes, NVT_CHANGE_GEOMETRY, NVT_MAIN_VIDEO, "cut %dx%d to the even %dx%d",
                       j->video_params.width, j->video_params.height, out->width, out->height);
}

static nvt_status copy_video_tags(const nvt_job_state *j, const nvt_track_context *context, nvt_error *err)
{
    const nvt_video_params *video = &j->video_params;
    nvt_video_tags tags = {.input = j->input,
                           .picture = j->probe.picture,
                           .reframed = video->reframed,
                           .stored_rate = video->stored_rate,
                           .frame_rate = video->frame_rate,
                           .skipped = j->probe.skipped};
    return nvt_video_tags_copy(&tags, context, j->ladder.count, err);
}

static nvt_status describe_to_caller(const nvt_job_state *j, nvt_error *err)
{
    bool from_caller = nvt_url_kind_of(j->settings->input) == NVT_URL_CALLER;
    nvt_exchange_output output = {.streams = j->output.stream_list,
                                  .rungs = j->ladder.count,
                                  .origin = from_caller ? j->video_params.origin : 0,
                                  .adjustable = nvt_job_is_adjustable(j)};
    return nvt_exchange_describe(j->settings->exchange, &output, err);
}

static nvt_status start_output(nvt_job_state *j, nvt_error *err)
{
    nvt_track_context context = nvt_job_track_context(j);
    report_size(j);
    nvt_status status = nvt_tracks_open(&context, &j->tracks, err);
    if (status == NVT_OK)
        status = nvt_job_note_left_out(j, j->tracks, j->output.stream_list, err);
    if (status == NVT_OK)
        status = copy_video_tags(j, &context, err);
    if (status == NVT_OK)
        status = nvt_job_check_strict(j, err);
    nvt_tags_filter(j->output.stream_list, j->settings->metadata);
    if (status == NVT_OK && j->settings->exchange)
        status = describe_to_caller(j, err);
    if (status == NVT_OK)
        status = nvt_sink_start(j->output.sink, j->output.stream_list, err);
    if (status != NVT_OK)
        return status;
    const char *news = j->changes.text + j->told;
    if (*news)
        nvt_log(NVT_LOG_NOTICE, "%s: %s", j->input->info.name, news + strspn(news, "; "));
    return nvt_tracks_start(j->tracks, j->output.sink, err);
}

/* Once the video's range is complete. */
static bool needs_more(const nvt_job_state *j)
{
    int64_t lag = j->live ? MAX_LIVE_AUDIO_LAG : MAX_AUDIO_LAG;
    return j->tracks && (!nvt_tracks_complete(j->tracks) || (!j->live && nvt_damage_is_in_doubt(&j->input->damage))) &&
           j->input->timestamps.now < j->video_params.origin + j->probe.end + lag;
}

static nvt_status read_packet(nvt_job_state *j, nvt_error *err)
{
    nvt_status status =
        j->filler ? nvt_filler_read(j->filler, j->packet, err) : nvt_input_read(j->input, j->packet, err);
    j->waited += nvt_stage_ended(&j->times, NVT_STAGE_INPUT, &j->mark);
    if (status != NVT_OK || j->packet->stream_index != j->input->video->index || nvt_filler_is_filling(j->filler))
        return status;
    int64_t time = nvt_microseconds(j->packet->dts, j->input->video->time_base);
    time = time == AV_NOPTS_VALUE ? j->input->timestamps.now : time;
    nvt_monitor_frame_in(j->output.monitor,
                         (nvt_arrival){.live = j->live,
                                       .position = time == AV_NOPTS_VALUE ? 0 : time - j->video_params.origin,
                                       .waited = j->waited,
                                       .reconnections = nvt_source_describe(j->input->source)->reconnections});
    j->waited = 0;
    return NVT_OK;
}

static int64_t written(const nvt_job_state *j)
{
    return nvt_microseconds(j->output.reached, j->video_params.time_base);
}

/* Added files keep pace with the video that is read, or where that has no times, with what is written. */
static nvt_status feed_video(nvt_job_state *j, nvt_error *err)
{
    int64_t time = nvt_packet_time(j->packet, j->input->video);
    time = time == AV_NOPTS_VALUE ? written(j) : time - j->video_params.origin;
    nvt_status status = j->tracks ? nvt_tracks_advance(j->tracks, time, err) : NVT_OK;
    count_time(j, NVT_STAGE_TRACKS);
    if (status == NVT_OK)
        status = j->video->ops->feed(j->video, j->packet, err);
    count_time(j, NVT_STAGE_VIDEO);
    return status;
}

/* Until the input or the range ends. */
static nvt_status feed(nvt_job_state *j, nvt_error *err)
{
    bool video_done = false;
    nvt_status status = NVT_OK;
    while (status == NVT_OK && (!video_done || needs_more(j))) {
        if (nvt_cancelled(j->cancel))
            return NVT_ERR_CANCELLED;
        status = read_packet(j, err);
        if (status != NVT_OK)
            return status;
        if (j->packet->stream_index == j->input->video->index)
            status = feed_video(j, err);
        else if (j->tracks)
            status = nvt_tracks_send(j->tracks, j->packet, err);
        av_packet_unref(j->packet);
        video_done |= status == NVT_END;
        status = status == NVT_END ? NVT_OK : status;
        count_time(j, NVT_STAGE_TRACKS);
        nvt_job_report_progress(j);
        j->mark = nvt_now(); /* the caller's time is no stage's */
    }
    return status;
}

static nvt_status complete_output(nvt_job_state *j, bool stopped, nvt_error *err)
{
    nvt_status status = nvt_tracks_advance(j->tracks, stopped || j->live ? written(j) : INT64_MAX, err);
    while (status == NVT_OK && j->filler && nvt_filler_drain(j->filler, j->packet))
        status = nvt_tracks_send(j->tracks, j->packet, err);
    if (status == NVT_OK)
        status = nvt_tracks_finish(j->tracks, &j->losses, err);
    count_time(j, NVT_STAGE_TRACKS);
    if (status == NVT_OK && !j->output.frames && !stopped)
        return nvt_fail(err, NVT_ERR_INPUT, "%s has no picture %s", j->input->info.name,
                        j->spec.picture.filter ? "that the filter lets through; change filter"
                        : j->spec.input.start > 0 || j->spec.input.duration != INT64_MAX
                            ? "in that range; change start or duration"
                            : "that decodes; it is damaged");
    nvt_job_report_update(j);
    if (!j->video->closes_sessions) /* others may be waiting for them */
        nvt_video_path_close(&j->video);
    if (status == NVT_OK)
        status = nvt_ladder_output_finish(&j->output, !stopped || (j->live && j->output.frames), err);
    if (status == NVT_OK && j->video_params.stills && (!stopped || j->live))
        status = nvt_stills_write(j->video_params.stills, j->settings, err);
    count_time(j, NVT_STAGE_OUTPUT);
    /* A live stream is expected to ride out a drop, but exit 0 for a file promises all of it. */
    if (status == NVT_OK && !j->live && nvt_sink_gaps(j->output.sink) > 0)
        nvt_message_add(&j->losses, "what was being sent when the connection dropped");
    return status;
}

/* A shard leaves its chunks in the work folder, and writes no output. */
static nvt_status run_shard(nvt_job_state *j, nvt_error *err)
{
    nvt_status status;
    j->output.frames = j->output.reached = 0;
    while ((status = j->video->ops->step(j->video, err)) == NVT_OK)
        nvt_job_report_progress(j);
    count_time(j, NVT_STAGE_VIDEO);
    if (status != NVT_END)
        return status;
    return nvt_cancelled(j->cancel) ? NVT_ERR_CANCELLED
                                    : nvt_file_version_check_read(&j->version, j->input, false, err);
}

/* Encodes some of the rungs that are left. */
static nvt_status run_pass(nvt_job_state *j, int *left, nvt_error *err)
{
    int first;
    nvt_status status = j->input ? NVT_OK : nvt_job_open_input(j, err);
    if (status == NVT_OK)
        status = nvt_job_open_video(j, *left, &first, err);
    if (status != NVT_OK)
        return status;
    int count = *left - first, all = j->encoded.count;
    j->done_before = all ? 1 - (double)*left / all : 0;
    j->share = all ? (double)count / all : 1;
    *left = first;
    nvt_report placed = j->report;
    j->video->ops->report(j->video, &placed);
    nvt_monitor_backend(j->output.monitor, nvt_backend_named(placed.backend));
    nvt_job_tell_unused_filler(j, nvt_backend_named(placed.backend));
    count_time(j, NVT_STAGE_START);
    if (j->spec.run.shard.count)
        return run_shard(j, err);
    status = begin_pass(j, first, count, err);
    if (status == NVT_OK && first == 0)
        status = start_output(j, err);
    if (status != NVT_OK)
        return status;

    count_time(j, NVT_STAGE_START);
    nvt_status fed = feed(j, err);
    bool stopped = fed == NVT_ERR_CANCELLED;
    if (nvt_exchange_abandoned(j->settings->exchange))
        return NVT_ERR_CANCELLED;
    if (fed != NVT_OK && fed != NVT_END && !(stopped && first == 0))
        return fed;
    status = j->video->ops->feed(j->video, NULL, err);
    count_time(j, NVT_STAGE_VIDEO);
    /* A recording that is stopped while its GPU hangs keeps what was encoded. */
    stopped |= status == NVT_ERR_CANCELLED;
    if (status != NVT_END && !(status == NVT_ERR_CANCELLED && j->live && first == 0))
        return status;
    stopped |= j->video->cancel_truncates && nvt_cancelled(j->cancel);
    nvt_job_report_losses(j, fed == NVT_END);
    status = stopped ? NVT_OK : nvt_file_version_check_read(&j->version, j->input, fed != NVT_END, err);
    if (status == NVT_OK && first == 0 && !stopped)
        status = nvt_job_correct_bitrates(j, err);
    if (status == NVT_OK && first == 0)
        status = complete_output(j, stopped, err);
    return status == NVT_OK && stopped ? NVT_ERR_CANCELLED : status;
}

static void end_pass(nvt_job_state *j)
{
    nvt_job_report_update(j);
    nvt_video_path_close(&j->video);
    j->told = j->tracks ? strlen(j->changes.text) : j->told;
    nvt_tracks_close(&j->tracks);
    nvt_filler_close(&j->filler);
    nvt_input_close(&j->input);
}

static nvt_status start_over(nvt_job_state *j, nvt_error *err)
{
    const char *name = j->report.input, *why = "its pictures are not where its packets say";
    bool shard = j->spec.run.shard.count;
    if (j->uncuttable && (shard || !j->container.restartable))
        return nvt_fail(err, NVT_ERR_INPUT, "%s cannot be cut into chunks: %s; transcode it without work-dir", name,
                        why);
    if (j->uncuttable)
        nvt_log(j->spec.run.work_dir ? NVT_LOG_NOTICE : NVT_LOG_INFO, "%s: starting over without chunks: %s", name,
                why);
    if (!shard && !j->container.restartable)
        return nvt_fail(err, NVT_ERR_DEVICE, "a GPU failed; run this again, and it goes on from the finished chunks");
    j->losses = (nvt_message_list){0};
    j->report.chunks = 1;
    return shard ? NVT_OK : nvt_ladder_output_start_over(&j->output, err);
}

static nvt_status run_passes(nvt_job_state *j, nvt_error *err)
{
    nvt_status status;
    int left = j->encoded.count, starts = 1;
    bool again;
    do {
        status = run_pass(j, &left, err);
        j->uncuttable |= status == NVT_UNCUTTABLE;
        end_pass(j);
        again = status == NVT_TRACKS_CHANGED || status == NVT_START_OVER || status == NVT_UNCUTTABLE ||
                status == NVT_BITRATE_MISSED;
        if (!again)
            continue;
        if (status == NVT_TRACKS_CHANGED)
            nvt_log(NVT_LOG_NOTICE, "%s: starting over, since %s", j->report.input, err->message);
        if (status != NVT_BITRATE_MISSED && ++starts > MAX_STARTS)
            return nvt_fail(err, NVT_ERR_DEVICE, "GPUs failed %d times; check the driver, or set backend to software",
                            MAX_STARTS);
        j->shuns_gpus = starts == MAX_STARTS && status == NVT_START_OVER && j->settings->backend == NVT_BACKEND_AUTO;
        left = j->encoded.count;
        status = start_over(j, err);
    } while (status == NVT_OK && (left > 0 || again));
    return status;
}

static void clean_up(nvt_job_state *j)
{
    end_pass(j);
    for (int i = 0; j->output.sink && i < nvt_output_count(j->settings); i++)
        j->outcomes[i] = nvt_sink_outcome(j->output.sink, i);
    nvt_ladder_output_close(&j->output);
    nvt_monitor_stop(&j->output.monitor);
    av_frame_free(&j->probe.picture);
    nvt_video_params_free(&j->video_params);
    nvt_prescan_free(&j->prescan);
    av_packet_free(&j->packet);
}

static nvt_status keep_date(void *job, const char *name, nvt_error *err)
{
    (void)err;
    nvt_keep_date(((const nvt_job_state *)job)->settings, name);
    return NVT_OK;
}

nvt_status nvt_file_job_run(const nvt_config *config, bool in_folder, const nvt_cancel *cancel,
                            nvt_progress_fn *progress, void *user, nvt_error *err)
{
    nvt_job_state j = {.settings = nvt_config_settings(config),
                       .in_folder = in_folder,
                       .cancel = cancel,
                       .progress = progress,
                       .user = user};
    nvt_error outcome = {0};
    nvt_status status = nvt_job_report_begin(&j, &outcome);
    if (status == NVT_OK)
        status = nvt_job_prepare(&j, &outcome);
    if (status == NVT_OK)
        status = j.settings->dry_run ? nvt_job_dry_run(&j, &outcome) : run_passes(&j, &outcome);
    clean_up(&j);
    if (j.report.frames > 0 && (status >= 0 || status == NVT_ERR_CANCELLED))
        nvt_job_explain_speed(&j);
    if (status == NVT_OK && !j.settings->dry_run && !j.spec.run.shard.count)
        status = nvt_job_visit_outputs(&j, keep_date, &j, &outcome);
    status = nvt_job_report_end(&j, status, &outcome);
    return status < 0 ? nvt_pass_error(err, &outcome) : status;
}
