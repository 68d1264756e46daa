#include "transcode/file_job.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/chunks/chunks.h"
#include "transcode/common/url.h"
#include "transcode/input/file_version.h"
#include "transcode/ladder_output.h"
#include "transcode/tracks/tracks.h"
#include "transcode/tracks/video_tags.h"
#include "transcode/workdir/workdir.h"

enum { MAX_STARTS = 4 };

#define REPORT_EVERY (NVT_SECOND / 5)
#define MAX_AUDIO_LAG (3 * NVT_MAX_PAUSE) /* behind the video, in the order of a file's packets */
#define MAX_LIVE_AUDIO_LAG (2 * NVT_SECOND)

typedef struct job {
    const nvt_settings *settings;
    nvt_job_spec spec;
    const nvt_cancel *cancel;
    nvt_container container;
    nvt_ladder ladder; /* the rungs that suit this input */
    nvt_settings rungs[NVT_MAX_RUNGS];
    nvt_video_params video_params;
    nvt_probe probe;
    nvt_file_version version; /* of the input, when it was first opened */
    double segment;
    bool live, can_repeat, uncuttable;
    nvt_ladder_output output;
    nvt_prescan prescan;

    /* Of the present pass. */
    nvt_input *input;
    nvt_video_path *video;
    nvt_tracks *tracks;
    AVPacket *packet;
    double done_before, share; /* fractions of all the work */

    nvt_message_list changes, losses;
    size_t told; /* the length of the changes that have been logged */
    nvt_progress_fn *progress;
    void *user;
    nvt_report report;
    int64_t started, reported;
    int64_t waited; /* microseconds in reads since the last packet of video */
} job;

static void update_report(job *j)
{
    nvt_report *r = &j->report;
    if (j->video) {
        j->video->ops->report(j->video, r);
        nvt_monitor_backend(j->output.monitor, nvt_backend_named(r->backend));
        r->frames = j->output.frames;
        r->position =
            j->done_before * r->duration + j->share * (double)j->output.reached * av_q2d(j->video_params.time_base);
    }
    if (j->output.sink)
        r->bytes = nvt_sink_bytes(j->output.sink);
    j->reported = nvt_now();
    r->elapsed = (double)(j->reported - j->started) / NVT_SECOND;
    r->fps = r->elapsed > 0 ? (double)r->frames / r->elapsed : 0;
}

static void show_progress(job *j)
{
    if (nvt_now() - j->reported < REPORT_EVERY)
        return;
    update_report(j);
    if (j->progress)
        j->progress(j->user, &j->report);
}

static nvt_status open_input(job *j, nvt_error *err)
{
    av_frame_free(&j->probe.picture);
    nvt_status status = nvt_input_open(j->settings, j->cancel, &j->input, err);
    if (status == NVT_OK && !j->version.known)
        j->version = nvt_file_version_of(j->input);
    if (status == NVT_OK)
        status = nvt_file_version_check_reopened(&j->version, j->input, err);
    return status == NVT_OK ? nvt_probe_video(&j->spec.input, j->input, &j->probe, err) : status;
}

static void configure_rungs(job *j)
{
    const nvt_settings *s = j->settings;
    j->segment = j->container.segment > 0 ? j->container.segment : j->ladder.named ? j->spec.output.segment : 0;
    for (int i = 0; i < j->ladder.count; i++) {
        nvt_settings *rung = &j->rungs[i];
        *rung = nvt_ladder_configure(&j->ladder, i, s, &j->video_params, j->segment);
        if ((j->live || j->container.live) && !NVT_ASKED(s, realtime) && s->realtime == NVT_REALTIME_OFF)
            NVT_DEMAND(rung, realtime, NVT_REALTIME_ON);
        if ((s->backend == NVT_BACKEND_NVENC || s->backend == NVT_BACKEND_CUDA) && !s->size.width)
            NVT_DEMAND(rung, fit_size, 1);
    }
}

static void tell_unused_frame_rate(job *j)
{
    nvt_ratio asked = j->settings->frame_rate;
    double own = av_q2d(j->probe.frame_rate);
    if (asked.num && fabs(own * asked.den / asked.num - 1) > 1e-4)
        nvt_message_add(&j->changes,
                        "kept its own %.5g frames a second: frame-rate is for raw frames, and fps converts", own);
}

static nvt_status prepare(job *j, nvt_error *err)
{
    j->packet = av_packet_alloc();
    nvt_status status = j->packet ? nvt_job_spec_parse(j->settings, &j->spec, err) : nvt_no_memory(err);
    if (status == NVT_OK)
        status = nvt_container_choose(j->settings, &j->container, err);
    if (status == NVT_OK)
        status = open_input(j, err);
    if (status == NVT_OK)
        status = nvt_video_params_make(&j->spec, nvt_workdir_has_legacy_times(j->spec.run.work_dir), j->input,
                                       &j->probe, &j->video_params, &j->changes, err);
    if (status != NVT_OK)
        return status;
    j->live = j->input->info.live;
    j->can_repeat = j->input->info.seekable && !j->live;
    if (j->spec.run.work_dir && (!j->can_repeat || j->container.live))
        return nvt_fail(err, NVT_ERR_INVALID,
                        "work-dir needs an input that can be read again, and no live output; leave it out");
    j->report.duration = j->probe.duration;
    j->ladder = j->spec.ladder;
    j->output.time_base = j->video_params.time_base;
    tell_unused_frame_rate(j);
    nvt_ladder_fit(&j->ladder, &j->video_params, &j->changes);
    configure_rungs(j);
    return j->spec.run.shard.count ? NVT_OK : nvt_ladder_output_open(&j->output, j->input, &j->ladder, err);
}

static nvt_pipeline_params pipeline_params(job *j, int first, int count)
{
    const nvt_video_params *video_params = &j->video_params;
    int64_t end = j->probe.end;
    return (nvt_pipeline_params){
        .spec = &j->spec,
        .video_params = video_params,
        .stream = j->input->video,
        .decoder_state = &j->input->skipped,
        .encoders = {.settings = j->rungs + first,
                     .count = count,
                     .cancel = j->cancel,
                     .take = nvt_ladder_output_take,
                     .user = &j->output},
        .live = j->live,
        .decoder = j->spec.run.decoder,
        .range.from = j->spec.input.start > 0 ? 0 : INT64_MIN,
        .range.to = end == INT64_MAX
                        ? end
                        : nvt_video_time(video_params->origin + end, AV_TIME_BASE_Q, video_params->time_base,
                                         video_params->origin, &video_params->grid),
        .segment = j->segment,
        .fixed_headers = !j->container.header_changes,
        .can_start_over = j->can_repeat && j->container.restartable,
    };
}

static nvt_status open_pipeline(job *j, int first, int count, nvt_pipeline **pipeline, nvt_error *err)
{
    nvt_pipeline_params params = pipeline_params(j, first, count);
    nvt_status status = nvt_pipeline_open(&params, pipeline, err);
    if (status != NVT_ERR_UNSUPPORTED || j->rungs[0].fit_size || j->settings->size.width)
        return status;
    /* The picture may be beyond the software encoder too. */
    for (int i = 0; i < j->ladder.count; i++)
        NVT_DEMAND(&j->rungs[i], fit_size, 1);
    return nvt_pipeline_open(&params, pipeline, err);
}

/* Opens the last of the @p left rungs, as many as the session limit allows, which a refusal may teach. */
static nvt_status open_rungs(job *j, int left, int *first, nvt_pipeline **pipeline, nvt_error *err)
{
    for (int tried = 0;;) {
        int room = j->can_repeat && left > 1 ? nvt_ladder_room(j->settings) : left;
        int passes = (left + room - 1) / room, count = (left + passes - 1) / passes;
        if (tried && count >= tried)
            return NVT_ERR_SESSION_LIMIT;
        if (passes > 1 && left == j->ladder.count)
            nvt_log(NVT_LOG_NOTICE, "the driver allows %d sessions, so the ladder of %d takes %d passes", room, left,
                    passes);
        *first = left - count;
        nvt_status status = open_pipeline(j, *first, count, pipeline, err);
        if (status != NVT_ERR_SESSION_LIMIT)
            return status;
        tried = count;
    }
}

static nvt_status open_video(job *j, int left, int *first, nvt_error *err)
{
    *first = 0;
    nvt_pipeline *pipeline = NULL;
    nvt_status status = j->spec.run.join ? NVT_OK : open_rungs(j, left, first, &pipeline, err);
    nvt_chunks_params params = {pipeline_params(j, *first, left - *first), j->input, &j->version, j->probe.duration,
                                *first};
    if (status == NVT_OK && !j->uncuttable)
        status = nvt_chunks_open(&params, &pipeline, &j->video, err);
    if (status == NVT_OK && !j->video)
        status = nvt_serial_open(&pipeline, &j->video_params, &j->video, err);
    nvt_pipeline_close(&pipeline);
    return status;
}

static nvt_status begin_pass(job *j, int first, int count, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (int i = 0; i < count && status == NVT_OK; i++)
        status = j->video->ops->describe(j->video, i, j->output.stream_list->streams[first + i], err);
    return status == NVT_OK ? nvt_ladder_output_begin_pass(&j->output, first, count, &j->video_params, err) : status;
}

static void report_size(job *j)
{
    const AVCodecParameters *out = j->output.stream_list->streams[0]->codecpar;
    bool own_size = !j->ladder.named && !j->settings->size.width && !j->settings->size.shorter;
    int cut_x = j->video_params.width - out->width, cut_y = j->video_params.height - out->height;
    if (own_size && (cut_x || cut_y) && cut_x >= 0 && cut_x <= 1 && cut_y >= 0 && cut_y <= 1)
        nvt_message_add(&j->changes, "cut %dx%d to the even %dx%d", j->video_params.width, j->video_params.height,
                        out->width, out->height);
}

static nvt_status copy_video_tags(const job *j, const nvt_track_context *context, nvt_error *err)
{
    const nvt_video_params *video = &j->video_params;
    int64_t start = nvt_microseconds(j->input->video->start_time, j->input->video->time_base);
    nvt_video_tags tags = {.input = j->input,
                           .picture = j->probe.picture,
                           .reframed = j->spec.picture.crop.width || video->transpose || video->flip_x || video->flip_y,
                           .stored_rate = video->stored_rate,
                           .frame_rate = video->frame_rate,
                           .skipped = j->spec.input.start && start != AV_NOPTS_VALUE ? video->origin - start : 0};
    return nvt_video_tags_copy(&tags, context, j->ladder.count, err);
}

static nvt_status start_output(job *j, nvt_error *err)
{
    nvt_track_context context = {.settings = j->settings,
                                 .container = &j->container,
                                 .stream_list = j->output.stream_list,
                                 .changes = &j->changes,
                                 .may_start_over = j->can_repeat && j->container.restartable};
    report_size(j);
    nvt_status status = nvt_tracks_open(j->input, &context, &j->prescan, j->video_params.origin, j->spec.input.duration,
                                        &j->tracks, err);
    if (status == NVT_OK)
        status = copy_video_tags(j, &context, err);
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
static bool needs_more(const job *j)
{
    int64_t lag = j->live ? MAX_LIVE_AUDIO_LAG : MAX_AUDIO_LAG;
    return j->tracks && !nvt_tracks_complete(j->tracks) &&
           j->input->timestamps.now < j->video_params.origin + j->probe.end + lag;
}

static nvt_status read_packet(job *j, nvt_error *err)
{
    int64_t asked_at = nvt_now();
    nvt_status status = nvt_input_read(j->input, j->packet, err);
    j->waited += nvt_now() - asked_at;
    if (status != NVT_OK || j->packet->stream_index != j->input->video->index)
        return status;
    int64_t time = nvt_microseconds(j->packet->dts, j->input->video->time_base);
    nvt_monitor_frame_in(
        j->output.monitor,
        (nvt_arrival){.live = j->live,
                      .position = (time == AV_NOPTS_VALUE ? j->input->timestamps.now : time) - j->video_params.origin,
                      .waited = j->waited,
                      .reconnections = nvt_source_describe(j->input->source)->reconnections});
    j->waited = 0;
    return NVT_OK;
}

/* Until the input or the range ends. */
static nvt_status feed(job *j, nvt_error *err)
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
            status = j->video->ops->feed(j->video, j->packet, err);
        else if (j->tracks)
            status = nvt_tracks_send(j->tracks, j->packet, err);
        av_packet_unref(j->packet);
        video_done |= status == NVT_END;
        status = status == NVT_END ? NVT_OK : status;
        show_progress(j);
    }
    return status;
}

static void count_losses(job *j, bool reached_end)
{
    nvt_damage damage = j->input->damage;
    damage.cut &= reached_end; /* looking ahead may have found one that does not matter */
    bool checked = j->video->ops->tell_losses(j->video, &j->losses);
    nvt_damage_tell(&damage, checked, &j->losses);
    nvt_input_tell_losses(j->input, &j->losses);
}

static nvt_status complete_output(job *j, bool stopped, nvt_error *err)
{
    nvt_status status = nvt_tracks_finish(j->tracks, &j->losses, err);
    if (status == NVT_OK && !j->output.frames && !stopped)
        return nvt_fail(err, NVT_ERR_INPUT, "%s has no picture %s", j->input->info.name,
                        j->spec.input.start > 0 || j->spec.input.duration != INT64_MAX
                            ? "in that range; change start or duration"
                            : "that decodes; it is damaged");
    update_report(j);
    nvt_video_path_close(&j->video); /* others may be waiting for its sessions */
    if (status == NVT_OK)
        status = nvt_ladder_output_finish(&j->output, !stopped || (j->live && j->output.frames), err);
    /* A live stream is expected to ride out a drop, but exit 0 for a file promises all of it. */
    if (status == NVT_OK && !j->live && nvt_sink_gaps(j->output.sink) > 0)
        nvt_message_add(&j->losses, "what was being sent when the connection dropped");
    return status;
}

/* A shard leaves its chunks in the work folder, and writes no output. */
static nvt_status run_shard(job *j, nvt_error *err)
{
    nvt_status status;
    j->output.frames = j->output.reached = 0;
    while ((status = j->video->ops->step(j->video, err)) == NVT_OK)
        show_progress(j);
    if (status != NVT_END)
        return status;
    return nvt_cancelled(j->cancel) ? NVT_ERR_CANCELLED
                                    : nvt_file_version_check_read(&j->version, j->input, false, err);
}

/* Encodes some of the rungs that are left. */
static nvt_status run_pass(job *j, int *left, nvt_error *err)
{
    int first;
    nvt_status status = j->input ? NVT_OK : open_input(j, err);
    if (status == NVT_OK)
        status = open_video(j, *left, &first, err);
    if (status != NVT_OK)
        return status;
    j->done_before = 1 - (double)*left / j->ladder.count;
    j->share = (double)(*left - first) / j->ladder.count;
    int count = *left - first;
    *left = first;
    nvt_report placed = j->report;
    j->video->ops->report(j->video, &placed);
    nvt_monitor_backend(j->output.monitor, nvt_backend_named(placed.backend));
    if (j->spec.run.shard.count)
        return run_shard(j, err);
    status = begin_pass(j, first, count, err);
    if (status == NVT_OK && first == 0)
        status = start_output(j, err);
    if (status != NVT_OK)
        return status;

    nvt_status fed = feed(j, err);
    bool stopped = fed == NVT_ERR_CANCELLED;
    if (fed != NVT_OK && fed != NVT_END && !(stopped && first == 0))
        return fed;
    status = j->video->ops->feed(j->video, NULL, err);
    /* A recording that is stopped while its GPU hangs keeps what was encoded. */
    stopped |= status == NVT_ERR_CANCELLED;
    if (status != NVT_END && !(status == NVT_ERR_CANCELLED && j->live && first == 0))
        return status;
    stopped |= j->video->cancel_truncates && nvt_cancelled(j->cancel);
    count_losses(j, fed == NVT_END);
    status = stopped ? NVT_OK : nvt_file_version_check_read(&j->version, j->input, fed != NVT_END, err);
    if (status == NVT_OK && first == 0)
        status = complete_output(j, stopped, err);
    return status == NVT_OK && stopped ? NVT_ERR_CANCELLED : status;
}

static void end_pass(job *j)
{
    update_report(j);
    nvt_video_path_close(&j->video);
    j->told = j->tracks ? strlen(j->changes.text) : j->told;
    nvt_tracks_close(&j->tracks);
    nvt_input_close(&j->input);
}

static nvt_status start_over(job *j, nvt_error *err)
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

static nvt_status run_passes(job *j, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (int left = j->ladder.count, starts = 1; left > 0 && status == NVT_OK;) {
        status = run_pass(j, &left, err);
        j->uncuttable |= status == NVT_UNCUTTABLE;
        end_pass(j);
        if (status == NVT_TRACKS_CHANGED)
            nvt_log(NVT_LOG_NOTICE, "%s: starting over, since %s", j->report.input, err->message);
        else if (status != NVT_START_OVER && status != NVT_UNCUTTABLE)
            continue;
        if (++starts > MAX_STARTS)
            return nvt_fail(err, NVT_ERR_DEVICE, "GPUs failed %d times; check the driver, or set backend to software",
                            MAX_STARTS);
        left = j->ladder.count;
        status = start_over(j, err);
    }
    return status;
}

static void clean_up(job *j)
{
    end_pass(j);
    nvt_ladder_output_close(&j->output);
    nvt_monitor_stop(&j->output.monitor);
    av_frame_free(&j->probe.picture);
    nvt_prescan_free(&j->prescan);
    av_packet_free(&j->packet);
}

nvt_status nvt_file_job_run(const nvt_config *config, const nvt_cancel *cancel, nvt_progress_fn *progress, void *user,
                            nvt_error *err)
{
    job j = {.settings = nvt_config_settings(config), .cancel = cancel, .progress = progress, .user = user};
    j.started = j.reported = nvt_now();
    char *input = nvt_url_redact(j.settings->input),
         *output = nvt_url_redact(*j.settings->shard ? j.settings->work_dir : j.settings->output);
    j.report = (nvt_report){.input = input ? input : "",
                            .output = output ? output : "",
                            .message = "",
                            .backend = "software",
                            .decoder = "software",
                            .gpu = -1,
                            .chunks = 1};
    nvt_error outcome = {0};
    nvt_status status = nvt_monitor_start(j.settings->name, &j.output.monitor, &outcome);
    if (status == NVT_OK)
        status = prepare(&j, &outcome);
    if (status == NVT_OK)
        status = run_passes(&j, &outcome);
    clean_up(&j);

    if (status == NVT_ERR_CANCELLED)
        nvt_set_error(&outcome, status, "the job was stopped");
    if (status == NVT_OK && j.losses.text[0])
        status = nvt_fail(&outcome, NVT_DAMAGED, "part of %s was lost: %s",
                          nvt_url_kind_of(j.settings->input) == NVT_URL_PIPE ? "standard input" : j.report.input,
                          j.losses.text);
    j.report.finished = true;
    j.report.status = status;
    j.report.message = status == NVT_OK ? "" : outcome.message;
    if (progress)
        progress(user, &j.report);
    free(input);
    free(output);
    return status < 0 ? nvt_pass_error(err, &outcome) : status;
}
