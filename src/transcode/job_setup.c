/* What a job will make of its input, and the video path that makes it. */
#include "core/error.h"
#include "core/log.h"
#include "transcode/chunks/chunks.h"
#include "transcode/common/caller_frame.h"
#include "transcode/common/exchange.h"
#include "transcode/job_state.h"
#include "transcode/output/output.h"
#include "transcode/video/copy_path.h"
#include "transcode/workdir/workdir.h"

#include <libavutil/avstring.h>

nvt_status nvt_job_open_input(nvt_job_state *j, nvt_error *err)
{
    av_frame_free(&j->probe.picture);
    nvt_status status = nvt_input_open(j->settings, j->cancel, &j->input, err);
    if (status == NVT_OK && !j->version.known)
        j->version = nvt_file_version_of(j->input);
    if (status == NVT_OK)
        status = nvt_file_version_check_reopened(&j->version, j->input, err);
    return status == NVT_OK ? nvt_probe_video(&j->spec.input, j->input, &j->probe, err) : status;
}

static nvt_status check_copy_output(const nvt_job_state *j, int index, nvt_error *err)
{
    const nvt_video_params *video = &j->video_params;
    enum AVCodecID codec = j->input->video->codecpar->codec_id;
    const char *name = avcodec_get_name(codec);
    nvt_settings own = nvt_output_settings(j->settings, index);
    nvt_container container;
    nvt_status status = nvt_container_of(&own, &container, err);
    if (status != NVT_OK || (!j->ladder.rungs[0].copy && !nvt_output_takes_ladder(own.output, &container)))
        return status;
    if (!nvt_container_carries(&container, codec))
        return nvt_fail(err, NVT_ERR_INPUT, "%s cannot hold the %s video of %s; give the rung copy a size instead",
                        container.name, name, j->input->info.name);
    if (container.segment > 0 && codec != nvt_av_codec_id(own.codec))
        return nvt_fail(err, NVT_ERR_INPUT,
                        "%s has %s video, and the rungs of %s need one codec; set codec to %s, or give the rung copy "
                        "a size instead",
                        j->input->info.name, name, container.name, name);
    if (video->crop.width || ((video->transpose || video->flip_x || video->flip_y) && !container.rotation))
        return nvt_fail(err, NVT_ERR_INPUT,
                        "%s is %s for display, which its copy in %s would not be; give the rung copy a size instead",
                        j->input->info.name, video->crop.width ? "cropped" : "turned", container.name);
    return NVT_OK;
}

static nvt_status check_copy(nvt_job_state *j, nvt_error *err)
{
    const char *idle = j->spec.stills.poster       ? "poster"
                       : j->spec.stills.thumbnails ? "thumbnails"
                       : j->spec.run.work_dir      ? "work-dir"
                                                   : NULL;
    if (idle && !j->encoded.count)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "%s needs a rung that is encoded; add one that is no larger than the input", idle);
    nvt_status status = nvt_copy_check(j->input, err);
    for (int i = 0; i < nvt_output_count(j->settings) && status == NVT_OK; i++)
        status = check_copy_output(j, i, err);
    return status;
}

static void configure_rungs(nvt_job_state *j)
{
    const nvt_settings *s = j->settings;
    if (!j->video_params.keeps_key_frames) {
        j->video_params.segment = j->container.segment;
        j->segment = j->container.segment > 0 ? j->container.segment : j->ladder.named ? j->spec.output.segment : 0;
        bool keyless = s->gop.frames == NVT_INFINITE || s->intra_refresh.frames || s->intra_refresh.seconds > 0;
        if (keyless && j->container.timed && j->segment <= 0) /* else no new file could start */
            j->segment = s->new_file_every;
    }
    for (int i = 0; i < j->encoded.count; i++) {
        nvt_settings *rung = &j->rungs[i];
        *rung = nvt_ladder_configure(&j->encoded, i, s, &j->video_params, j->segment);
        if ((j->live || j->container.live) && !NVT_ASKED(s, realtime) && s->realtime == NVT_REALTIME_OFF)
            NVT_DEMAND(rung, realtime, NVT_REALTIME_ON);
        if ((s->backend == NVT_BACKEND_NVENC || s->backend == NVT_BACKEND_CUDA) && !s->size.width)
            NVT_DEMAND(rung, fit_size, 1);
        /* Filler leaves no room for bytes that the encoder does not count. */
        if (j->container.delimits && s->filler == 1 && !NVT_ASKED(s, aud))
            rung->aud = 1;
    }
}

static void tell_unused_frame_rate(nvt_job_state *j)
{
    nvt_ratio asked = j->settings->frame_rate;
    double own = av_q2d(j->probe.frame_rate);
    if (asked.num && fabs(own * asked.den / asked.num - 1) > 1e-4)
        nvt_change_add(&j->changes, NVT_CHANGE_FRAME_RATE, NVT_MAIN_VIDEO,
                       "kept its own %.5g frames a second: frame-rate is for raw frames, and fps converts", own);
}

static void tell_ignored(nvt_job_state *j, bool ignored, const char *what)
{
    if (ignored)
        nvt_change_add(&j->changes, NVT_CHANGE_NOTE, NVT_NO_STREAM, "ignored %s", what);
}

/* These are not refused, since a script may give the same options to all its jobs. */
static void tell_ignored_options(nvt_job_state *j)
{
    const nvt_settings *s = j->settings;
    bool segmented = j->container.segment > 0;
    tell_ignored(j, s->append && !segmented, "append, which is for HLS and DASH");
    tell_ignored(j, NVT_ASKED(s, window) && s->window >= 0 && !(segmented && j->live),
                 "window, which is for HLS and DASH of a live input");
    tell_ignored(j, NVT_ASKED(s, segment_format) && !segmented, "segment-format, which is for HLS and DASH");
    tell_ignored(j, s->keep_dates && j->container.timed, "keep-dates for the files that " NVT_TIME_MARK " names");
    char names[200] = "";
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT && !j->encoded.count; id++) {
        bool encodes = nvt_option_has(id, NVT_OPTION_ENCODER) &&
                       !nvt_option_has(id, NVT_OPTION_NEUTRAL | NVT_OPTION_STREAM) && id != NVT_OPT_realtime;
        bool met = id == NVT_OPT_codec && nvt_av_codec_id(s->codec) == j->input->video->codecpar->codec_id;
        if (encodes && !met && s->origin[id] == NVT_FROM_USER)
            av_strlcatf(names, sizeof names, "%s, ", nvt_option_at(id)->name);
    }
    if (*names)
        nvt_change_add(&j->changes, NVT_CHANGE_NOTE, NVT_NO_STREAM, "ignored %ssince the video is copied", names);
}

bool nvt_job_is_adjustable(const nvt_job_state *j)
{
    return !(j->can_repeat && j->container.restartable) && !j->spec.run.work_dir;
}

nvt_track_context nvt_job_track_context(nvt_job_state *j)
{
    return (nvt_track_context){.settings = j->settings,
                               .spec = &j->spec.tracks,
                               .container = &j->container,
                               .input = j->input,
                               .prescan = &j->prescan,
                               .origin = j->video_params.origin,
                               .skipped = j->probe.skipped,
                               .length = j->spec.input.duration,
                               .stream_list = j->output.stream_list,
                               .changes = &j->changes,
                               .may_start_over = j->can_repeat && j->container.restartable};
}

nvt_status nvt_job_prepare(nvt_job_state *j, nvt_error *err)
{
    j->packet = av_packet_alloc();
    nvt_status status = j->packet ? nvt_job_spec_parse(j->settings, &j->spec, err) : nvt_no_memory(err);
    j->spec.tracks.lenient = j->in_folder;
    if (status == NVT_OK)
        status = nvt_container_choose(j->settings, &j->container, err);
    if (status == NVT_OK)
        status = nvt_filler_create(&j->spec, j->cancel, &j->filler, err);
    if (status == NVT_OK)
        status = nvt_job_open_input(j, err);
    if (status == NVT_OK)
        nvt_job_explain_input(j);
    if (status == NVT_OK && j->input->info.fills)
        status = nvt_filler_start(j->filler, j->input, &j->probe, err);
    else
        nvt_filler_close(&j->filler);
    if (status == NVT_OK)
        status = nvt_video_params_make(&j->spec, nvt_workdir_has_legacy_times(j->spec.run.work_dir), j->input,
                                       &j->probe, &j->video_params, &j->changes, err);
    if (status != NVT_OK)
        return status;
    if (nvt_caller_frame_in(j->probe.picture->buf[0])) /* the caller may need it back */
        av_buffer_unref(&j->probe.picture->buf[0]);
    j->video_stream = j->input->video->index;
    j->live = j->input->info.live;
    j->can_repeat = j->input->info.seekable && !j->live;
    if (j->spec.run.work_dir && (!j->can_repeat || j->container.live))
        return nvt_fail(err, NVT_ERR_INVALID,
                        "work-dir needs an input that can be read again, and no live output; leave it out");
    j->report.duration = j->probe.duration;
    j->ladder = j->spec.ladder;
    j->output.time_base = j->video_params.time_base;
    tell_unused_frame_rate(j);
    if (j->input->info.remark && *j->input->info.remark)
        nvt_change_add(&j->changes, NVT_CHANGE_NOTE, NVT_NO_STREAM, "%s", j->input->info.remark);
    nvt_ladder_fit(&j->ladder, &j->video_params, &j->changes);
    j->encoded = nvt_ladder_encoded(&j->ladder);
    tell_ignored_options(j);
    status = nvt_ladder_align(&j->ladder, j->spec.output.segment, &j->video_params, err);
    if (status == NVT_OK && nvt_ladder_copy(&j->ladder))
        status = check_copy(j, err);
    if (status != NVT_OK)
        return status;
    configure_rungs(j);
    status = nvt_job_resume_corrections(j, err);
    if (status == NVT_OK)
        status = nvt_job_check_names(j, err);
    if (status == NVT_OK)
        status = nvt_job_check_strict(j, err);
    if (status != NVT_OK || j->spec.run.shard.count || j->settings->dry_run)
        return status;
    status = nvt_ladder_output_open(&j->output, j->input, &j->ladder, err);
    nvt_track_context tracks = nvt_job_track_context(j);
    return status == NVT_OK ? nvt_tracks_prepare(&tracks, err) : status;
}

static nvt_pipeline_params pipeline_params(nvt_job_state *j, int first, int count)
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
                     .placement = {j->shuns_gpus ? NVT_BACKEND_SOFTWARE : NVT_BACKEND_AUTO, -1},
                     .cancel = j->cancel,
                     .cuda_context = strcasecmp(j->settings->gpu, "auto") == 0
                                         ? nvt_exchange_cuda_context(j->settings->exchange)
                                         : NULL,
                     .take = nvt_ladder_output_take,
                     .user = &j->output},
        .rungs = j->encoded.rungs + first,
        .times = &j->times,
        .live = j->live,
        .decoder =
            j->shuns_gpus && j->spec.run.decoder == NVT_DECODER_AUTO ? NVT_DECODER_SOFTWARE : j->spec.run.decoder,
        .range.from = j->spec.input.start > 0 ? 0 : INT64_MIN,
        .range.to = end == INT64_MAX
                        ? end
                        : nvt_video_time(video_params->origin + end, AV_TIME_BASE_Q, video_params->time_base,
                                         video_params->origin, &video_params->grid),
        .segment = j->segment,
        .segmented = j->container.segment > 0,
        .fixed_headers = !j->container.header_changes,
        .can_start_over = j->can_repeat && j->container.restartable,
    };
}

static nvt_status open_pipeline(nvt_job_state *j, int first, int count, nvt_pipeline **pipeline, nvt_error *err)
{
    nvt_pipeline_params params = pipeline_params(j, first, count);
    nvt_status status = nvt_pipeline_open(&params, pipeline, err);
    if (status != NVT_ERR_UNSUPPORTED || j->rungs[0].fit_size || j->settings->size.width)
        return status;
    /* The picture may be beyond the software encoder too. */
    for (int i = 0; i < j->encoded.count; i++)
        NVT_DEMAND(&j->rungs[i], fit_size, 1);
    return nvt_pipeline_open(&params, pipeline, err);
}

/* Opens the last of the @p left rungs, as many as the session limit allows, which a refusal may teach. */
static nvt_status open_rungs(nvt_job_state *j, int left, int *first, nvt_pipeline **pipeline, nvt_error *err)
{
    for (int tried = 0;;) {
        int room = j->can_repeat && left > 1 ? nvt_ladder_room(j->settings) : left;
        int passes = (left + room - 1) / room, count = (left + passes - 1) / passes;
        if (tried && count >= tried)
            return NVT_ERR_SESSION_LIMIT;
        if (passes > 1 && left == j->encoded.count)
            nvt_log(NVT_LOG_NOTICE, "the driver allows %d sessions, so the ladder of %d takes %d passes", room, left,
                    passes);
        *first = left - count;
        nvt_status status = open_pipeline(j, *first, count, pipeline, err);
        if (status != NVT_ERR_SESSION_LIMIT)
            return status;
        tried = count;
    }
}

nvt_status nvt_job_open_video(nvt_job_state *j, int left, int *first, nvt_error *err)
{
    *first = 0;
    nvt_pipeline *pipeline = NULL;
    nvt_status status = j->spec.run.join || !left ? NVT_OK : open_rungs(j, left, first, &pipeline, err);
    if (status == NVT_OK && pipeline)
        nvt_job_explain_pipeline(j, pipeline, *first, left - *first);
    nvt_chunks_params params = {pipeline_params(j, *first, left - *first),
                                j->input,
                                &j->version,
                                j->probe.duration,
                                *first,
                                j->corrections.count};
    if (status == NVT_OK && left && !j->uncuttable)
        status = nvt_chunks_open(&params, &pipeline, &j->video, err);
    if (status == NVT_OK && left && !j->video)
        status = nvt_serial_open(&pipeline, &j->video_params, &j->video, err);
    nvt_pipeline_close(&pipeline);
    if (status == NVT_OK && *first == 0 && nvt_ladder_copy(&j->ladder) && !j->spec.run.shard.count)
        status = nvt_copy_open(&params.serial, j->input, &j->probe, &j->video, err);
    return status;
}
