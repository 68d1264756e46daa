#include "transcode/video/pipeline.h"

#include "core/error.h"
#include "core/log.h"
#include "core/resolve.h"
#include "driver/guard.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/caller_frame.h"
#include "transcode/common/exchange.h"
#include "transcode/video/decoder_placement.h"
#include "transcode/video/filter_chain.h"
#include "transcode/video/frame_rate.h"
#include "transcode/video/gpu_return.h"
#include "transcode/video/key_frames.h"
#include "transcode/video/side_data.h"

#include <math.h>

enum { OWN_FRAMES = 2 /* beside those that the encoders hold */, MAX_USES = 512 };

/* What has become of a picture. */
typedef struct picture_use {
    int64_t tag;
    int64_t time;      /* of its last frame */
    uint32_t encoders; /* a bit for each that took a frame of it */
} picture_use;

struct nvt_pipeline {
    nvt_pipeline_params params;
    nvt_frame_source *source;
    nvt_filter_chain *filters;
    nvt_filter_target target;
    nvt_encoder_group *encoder_group;
    nvt_placement placement; /* of the first encoder */

    bool in_software;           /* some encoder is */
    nvt_gpu_return *gpu_return; /* the search for a GPU meanwhile, or NULL */
    int64_t return_at;          /* the PTS of the first frame for the encoders that it has found, or INT64_MAX */
    int64_t latest;             /* the highest PTS so far */
    int64_t frames;             /* so far, without those that were sent again */

    nvt_guard guard; /* for the decoder's and the filters' calls */
    nvt_decoder_placement decoding;
    const nvt_gpu *suspect; /* that the decoder or a filter failed on in the last pump(), or NULL */

    nvt_key_frames keys;
    int64_t mark;         /* up to when its time has been counted */
    int64_t waited;       /* microseconds, for the encoders */
    int64_t requested;    /* the PTS of the last key frame that the caller requested, or INT64_MIN */
    bool flagged;         /* the caller sent the present picture as an IDR */
    int copies;           /* frames that the present picture has given */
    bool recovered;       /* from some failure */
    bool consumer_failed; /* the chain's error is not a filter's */
    bool finished;        /* the range is complete */
    bool gap;             /* a recovery lost pictures */
    nvt_error error;      /* once set, the answer to every feed */

    picture_use use;            /* of the present picture */
    picture_use uses[MAX_USES]; /* of the caller's pictures that some encoder still needs */
    int use_count;

    nvt_side_data_carrier side_data[]; /* for each encoder, since they may take different frames */
};

/* Leaves it NULL for the CPU. */
static nvt_status choose_context(nvt_pipeline *p, nvt_context **context, nvt_error *err)
{
    const nvt_pipeline_params *given = &p->params;
    nvt_decoder_request request = {given->stream->codecpar->codec_id, given->decoder, given->spec->settings->gpu,
                                   p->recovered};
    return nvt_decoder_placement_choose(&p->decoding, request, context, err);
}

static void meet_encoders(nvt_pipeline *p)
{
    const nvt_video_params *video_params = p->params.video_params;
    nvt_settings s = nvt_encoder_settings(nvt_encoder_group_encoder(p->encoder_group, 0));
    nvt_filter_target *target = &p->target;
    *target =
        (nvt_filter_target){nvt_settings_surface(&s), s.size.width, s.size.height, 0, p->params.encoders.count > 1};
    if (target->shared) {
        target->width = FFMAX(2, video_params->width & ~1);
        target->height = FFMAX(2, video_params->height & ~1);
    }
    p->in_software = false;
    for (int i = p->params.encoders.count - 1; i >= 0; i--) {
        nvt_stats stats = {.size = sizeof stats};
        nvt_encoder_stats(nvt_encoder_group_encoder(p->encoder_group, i), &stats, NULL);
        target->held = FFMAX(target->held, stats.max_held + OWN_FRAMES);
        p->placement = (nvt_placement){nvt_backend_named(stats.backend), stats.gpu};
        p->in_software |= stats.gpu < 0;
    }
    nvt_decoder_placement_follow(&p->decoding, nvt_encoder_group_encoder(p->encoder_group, 0));
}

/* What a GPU may cause. Only the first is the device's fault, but none says anything of another GPU or the CPU. */
static bool may_pass(nvt_status status)
{
    return status == NVT_ERR_DEVICE || status == NVT_ERR_NO_MEMORY || status == NVT_ERR_INVALID;
}

/* Whether a decoder that did not start is to be tried elsewhere. */
static bool moves_decoder(nvt_pipeline *p, nvt_status status)
{
    bool moves = may_pass(status) && p->decoding.gpu && p->params.spec->settings->failover;
    if (moves)
        nvt_decoder_placement_count_failure(&p->decoding, p->decoding.gpu);
    return moves;
}

/* A GPU's encoder brings other parameter sets. */
static bool may_return_to_gpu(const nvt_pipeline *p)
{
    return p->params.live && !p->params.fixed_headers && p->params.spec->settings->backend != NVT_BACKEND_SOFTWARE;
}

static nvt_status open_source(nvt_pipeline *p, nvt_error *err)
{
    const nvt_pipeline_params *given = &p->params;
    nvt_decoder_params params = {.stream = given->stream,
                                 .state = given->decoder_state,
                                 .live = given->live,
                                 .nvdec_only = given->decoder == NVT_DECODER_NVDEC,
                                 .held = p->target.held,
                                 .threads = given->decoder_threads,
                                 .prompt = given->spec->settings->tune == NVT_TUNE_LL ||
                                           given->spec->settings->tune == NVT_TUNE_ULL};
    for (;;) {
        nvt_status status = choose_context(p, &params.context, err);
        params.rewindable = params.context || p->placement.gpu >= 0 || may_return_to_gpu(p);
        if (status == NVT_OK)
            status = nvt_frame_source_open(given->video_params, params, given->range, &p->source, err);
        nvt_context_unref(&params.context);
        if (!moves_decoder(p, status))
            return status;
    }
}

/* Of the next new frame. Where key frames keep no fixed places, any frame will do. */
static bool is_key_frame_due(const nvt_pipeline *p, bool starts_segment)
{
    if (p->params.segment > 0 || p->params.video_params->keeps_key_frames)
        return starts_segment;
    nvt_settings s = nvt_encoder_settings(nvt_encoder_group_encoder(p->encoder_group, 0));
    return s.gop.frames <= 0 || s.gop.frames == NVT_INFINITE || s.scenecut == 1 || p->frames % s.gop.frames == 0;
}

/* Before each frame. Should an encoder fail as it is finished, the change waits until the replay is back here. */
static nvt_status return_to_gpu(nvt_pipeline *p, int64_t time, bool starts_segment, nvt_error *err)
{
    if (!p->gpu_return && p->in_software && may_return_to_gpu(p))
        p->gpu_return = nvt_gpu_return_start(p->encoder_group);
    if (time > p->latest) {
        if (p->return_at == INT64_MAX && nvt_gpu_return_ready(p->gpu_return) && is_key_frame_due(p, starts_segment))
            p->return_at = time;
        p->latest = time;
        p->frames++;
    }
    if (time < p->return_at)
        return NVT_OK;
    nvt_status status = nvt_encoder_group_finish(p->encoder_group, time, err);
    if (status != NVT_OK)
        return status;
    nvt_encoder_group_replace(&p->encoder_group, nvt_gpu_return_end(&p->gpu_return));
    p->return_at = INT64_MAX;
    meet_encoders(p);
    nvt_log(NVT_LOG_NOTICE, "leaving software for GPU %d", p->placement.gpu);
    return NVT_OK;
}

/* Before a frame that no encoder has had. A bitrate that meets a failover waits for the next. */
static void meet_requests(nvt_pipeline *p, nvt_exchange *exchange, int64_t time)
{
    if (nvt_exchange_take_key_request(exchange))
        p->requested = time;
    for (int i = 0; i < p->params.encoders.count; i++) {
        int rung = p->params.rungs[i].index;
        int64_t bitrate = nvt_exchange_take_bitrate(exchange, rung);
        nvt_error cause;
        nvt_status status =
            bitrate ? nvt_encoder_set_bitrate(nvt_encoder_group_encoder(p->encoder_group, i), bitrate, &cause) : NVT_OK;
        if (status == NVT_AGAIN)
            nvt_exchange_set_bitrate(exchange, rung, bitrate, NULL);
        else if (status != NVT_OK)
            nvt_log(NVT_LOG_WARNING, "rung %d keeps its bitrate: %s", rung, cause.message);
    }
}

/* To each rung that takes it. */
static nvt_status send_frame(nvt_pipeline *p, nvt_frame *frame, bool repeat_hdr, nvt_error *err)
{
    int64_t time = frame->props.pts, duration = frame->props.duration;
    int64_t period = nvt_frame_time(p->params.video_params, 1);
    nvt_status status = NVT_OK;
    for (int i = 0; i < p->params.encoders.count && status == NVT_OK; i++) {
        int step = p->params.rungs[i].step;
        int64_t sent = nvt_encoder_group_sent(p->encoder_group, i);
        if (time > sent && !(frame->props.flags & NVT_FRAME_IDR) && !nvt_key_frames_is_due(&p->keys, step, sent, time))
            continue;
        p->use.time = time;
        p->use.encoders |= UINT32_C(1) << i;
        nvt_frame_set_time(frame, time, duration + (step - 1) * period);
        status = nvt_side_data_attach(&p->side_data[i], frame, repeat_hdr, err);
        if (status == NVT_OK)
            status = nvt_encoder_group_send(p->encoder_group, i, frame, err);
    }
    return status;
}

/* The frames' consumer. */
static nvt_status encode(void *pipeline, nvt_frame *frame, nvt_error *err)
{
    nvt_pipeline *p = pipeline;
    const nvt_pipeline_params *given = &p->params;
    if (p->copies++ && nvt_cancelled(given->encoders.cancel)) /* a pause in the input can be of any length */
        return NVT_END;
    int64_t time = frame->props.pts;
    bool ends_preroll = given->range.preroll && time == nvt_output_time(given->video_params, given->range.from);
    bool first_of_segment = nvt_key_frames_next(&p->keys, time);
    if (given->spec->settings->exchange && time > p->latest)
        meet_requests(p, given->spec->settings->exchange, time);
    bool asked = time == p->requested || (p->flagged && p->copies == 1);
    nvt_frame_set_flags(frame, first_of_segment || ends_preroll || asked ? NVT_FRAME_IDR : 0);
    /* After a failure each rung resumes at a frame of its own, which must have the HDR data. */
    bool repeat_hdr = p->recovered || p->gpu_return;
    nvt_stage_ended(given->times, NVT_STAGE_FILTERS, &p->mark);
    nvt_status status = return_to_gpu(p, time, first_of_segment, err);
    if (status == NVT_OK)
        status = send_frame(p, frame, repeat_hdr, err);
    p->waited += nvt_stage_ended(given->times, NVT_STAGE_ENCODER, &p->mark);
    p->consumer_failed = status != NVT_OK;
    return status;
}

static void begin_range(nvt_pipeline *p, int64_t first)
{
    nvt_key_frames_start(&p->keys, p->params.video_params, p->params.segment, first);
    for (int i = 0; i < p->params.encoders.count; i++)
        nvt_side_data_reset(&p->side_data[i], p->params.video_params);
}

nvt_status nvt_pipeline_open(const nvt_pipeline_params *params, nvt_pipeline **pipeline, nvt_error *err)
{
    nvt_pipeline *p = *pipeline = calloc(1, sizeof *p + (size_t)params->encoders.count * sizeof *p->side_data);
    if (!p)
        return nvt_no_memory(err);
    p->params = *params;
    p->guard = (nvt_guard){.timeout = params->spec->settings->hang_timeout, .cancel = params->encoders.cancel};
    p->latest = p->requested = INT64_MIN;
    p->return_at = INT64_MAX;
    nvt_guard_enter(&p->guard);
    begin_range(p, INT64_MIN);
    nvt_status status = nvt_filter_chain_create(nvt_filters, encode, p, &p->filters, err);
    if (status == NVT_OK)
        status = nvt_encoder_group_open(&p->params.encoders, &p->encoder_group, err);
    if (status == NVT_OK) {
        meet_encoders(p);
        status = open_source(p, err);
    }
    nvt_guard_leave(&p->guard);
    if (status != NVT_OK)
        nvt_pipeline_close(pipeline);
    return status;
}

const nvt_encoder_group *nvt_pipeline_encoder_group(const nvt_pipeline *pipeline)
{
    return pipeline->encoder_group;
}

/* The journal keeps all from the oldest frame that any encoder holds. With a rung of a low rate, that would be many
 * times the frames that the encoders need. */
static void give_back_pictures(nvt_pipeline *p)
{
    if (p->use_count < MAX_USES)
        p->uses[p->use_count++] = p->use;
    int kept = 0;
    for (const picture_use *use = p->uses; use < p->uses + p->use_count; use++) {
        if (nvt_encoder_group_has_written(p->encoder_group, use->encoders, use->time))
            nvt_frame_source_forget(p->source, use->tag);
        else
            p->uses[kept++] = *use;
    }
    p->use_count = kept;
}

/* The filters work where the encoders are, and else where the picture is. */
static nvt_status filter(nvt_pipeline *p, const nvt_source_picture *picture, nvt_error *err)
{
    nvt_filter_setup setup = {p->params.video_params, p->target,
                              p->decoding.context ? p->decoding.context : picture->context, p->keys.first};
    for (int i = 0; i < p->params.encoders.count && !picture->second_field; i++)
        nvt_side_data_collect(&p->side_data[i], picture->decoded);
    const nvt_caller_frame *held = nvt_caller_frame_in(picture->decoded->buf[0]);
    p->flagged = held && !picture->second_field && held->props.flags & NVT_FRAME_IDR;
    p->copies = 0;
    p->use = (picture_use){.tag = nvt_av_tag(picture->decoded)};
    p->consumer_failed = false;
    /* At a low rate, all of a short input can fall before the second frame. */
    bool no_frame_yet = setup.first == INT64_MIN || nvt_output_time(setup.video, picture->until) <= setup.first;
    nvt_status status = nvt_filter_chain_run(p->filters, &setup, picture, picture->last && no_frame_yet, err);
    if (status == NVT_OK && held)
        give_back_pictures(p);
    if (may_pass(status) && setup.context && !p->consumer_failed) {
        p->suspect = nvt_context_gpu(setup.context);
        if (picture->context && picture->context != setup.context) /* either GPU may be the one */
            nvt_decoder_placement_count_failure(&p->decoding, nvt_context_gpu(picture->context));
        else if (status == NVT_ERR_DEVICE)
            nvt_gpu_retire(p->suspect);
    }
    return status == NVT_END ? NVT_OK : status;
}

/* Encodes what the decoder has. */
static nvt_status pump(nvt_pipeline *p, nvt_error *err)
{
    nvt_status status = NVT_OK;
    p->suspect = NULL;
    p->mark = nvt_now();
    while (status == NVT_OK) {
        nvt_source_picture picture;
        nvt_frame_source_release_before(p->source, nvt_encoder_group_written(p->encoder_group));
        status = nvt_frame_source_receive(p->source, &picture, err);
        nvt_stage_ended(p->params.times, NVT_STAGE_DECODER, &p->mark);
        if (status == NVT_OK)
            status = filter(p, &picture, err);
        else if ((may_pass(status) || status == NVT_ERR_UNSUPPORTED) && nvt_pipeline_outcome(p).on_gpu)
            p->suspect = p->decoding.gpu;
    }
    if (status != NVT_END)
        return status == NVT_AGAIN ? NVT_OK : status;
    int64_t next = nvt_frame_source_next_chunk(p->source);
    status = nvt_encoder_group_finish(p->encoder_group, next == NVT_NO_PTS ? NVT_STREAM_END : next, err);
    nvt_stage_ended(p->params.times, NVT_STAGE_ENCODER, &p->mark);
    p->finished = status == NVT_OK;
    return p->finished ? NVT_END : status;
}

static nvt_status rewind_decoder(nvt_pipeline *p, nvt_error *err)
{
    nvt_filter_chain_clear(p->filters);
    nvt_frame_source_drop(p->source);
    for (int i = 0; i < p->params.encoders.count; i++)
        nvt_side_data_drop_captions(&p->side_data[i]);
    nvt_status status;
    do {
        nvt_context *context;
        status = choose_context(p, &context, err);
        if (status == NVT_OK)
            status = nvt_frame_source_rewind(p->source, context, p->target.held, err);
        nvt_context_unref(&context);
    } while (moves_decoder(p, status));
    return status == NVT_DAMAGED ? NVT_OK : status;
}

/* Makes the source give again all frames that some encoder has not handed on. */
static nvt_status replay(nvt_pipeline *p, nvt_error *err)
{
    nvt_source_outcome source = nvt_pipeline_outcome(p);
    int64_t written = nvt_encoder_group_written(p->encoder_group);
    p->recovered = true;
    if ((!source.can_rewind || p->params.spec->picture.stateful) && p->params.can_start_over)
        return NVT_START_OVER;
    p->gap |= !source.can_rewind;
    /* A decoder that starts in mid-stream would lose all up to the next key frame, and there may be none. */
    if (!source.can_rewind && (!source.on_gpu || nvt_decoder_placement_trusts(&p->decoding, p->decoding.gpu)))
        return NVT_OK;
    nvt_key_frames_rewind(&p->keys, written);
    return rewind_decoder(p, err);
}

static const char *describe_backend(const char *name)
{
    int backend = nvt_backend_named(name);
    return backend == NVT_BACKEND_NVENC  ? "with a new NVENC session"
           : backend == NVT_BACKEND_CUDA ? "with the CUDA encoder"
                                         : "in software";
}

/* An encoder has replaced its session. */
static nvt_status follow_encoders(nvt_pipeline *p, nvt_error *err)
{
    const nvt_pipeline_params *given = &p->params;
    nvt_group_change change;
    nvt_status status = nvt_encoder_group_resume(p->encoder_group, &change, err);
    if (status != NVT_OK)
        return status;
    /* The encoder may have failed in reading pictures from another GPU, which alone does not rule that one out. */
    if (!p->decoding.context && p->decoding.gpu && !p->decoding.failures[p->decoding.gpu->index])
        nvt_decoder_placement_count_failure(&p->decoding, p->decoding.gpu);
    meet_encoders(p);
    bool unfit = change.new_headers && given->fixed_headers;
    status = unfit && given->can_start_over ? NVT_START_OVER : replay(p, err);
    if (status >= 0)
        nvt_log(NVT_LOG_WARNING, "%s; %s %s%s", change.cause.message,
                status == NVT_START_OVER ? "starting over" : "going on", describe_backend(change.backend),
                unfit && status != NVT_START_OVER ? ", with new parameter sets that some players will not follow" : "");
    return status;
}

/* The decoder or a filter has failed on the suspect GPU. The encoders find out for themselves whether they have. */
static nvt_status move_source(nvt_pipeline *p, const nvt_error *cause, nvt_error *err)
{
    if (!nvt_decoder_placement_may_retry(&p->decoding, p->suspect)) /* a caller's frames cannot be had elsewhere */
        return nvt_pass_error(err, cause);
    /* FFmpeg asks GPU 0 as it starts NVDEC on any other, so each further try would only wait for that again. */
    if (p->params.decoder == NVT_DECODER_NVDEC && p->suspect->index != 0 && nvt_guard_hung(0))
        return nvt_pass_error(err, cause);
    /* A GPU that refuses the stream would do so again. FFmpeg also takes one that is lost for such a GPU. */
    do
        nvt_decoder_placement_count_failure(&p->decoding, p->suspect);
    while (cause->status == NVT_ERR_UNSUPPORTED && nvt_decoder_placement_may_retry(&p->decoding, p->suspect));
    nvt_error second;
    nvt_status status = replay(p, &second);
    if (status < 0)
        return nvt_pass_error(err, status == NVT_ERR_CANCELLED ? &second : cause);
    nvt_log(NVT_LOG_WARNING, "decoding or filtering on GPU %d (%s) failed: %s; %s", p->suspect->index, p->suspect->name,
            cause->message, status == NVT_START_OVER ? "starting over" : "going on from the last key frame");
    return status;
}

nvt_status nvt_pipeline_feed(nvt_pipeline *p, AVPacket *packet, nvt_error *err)
{
    if (p->finished || p->error.status != NVT_OK) {
        if (packet)
            av_packet_unref(packet);
        return p->finished ? NVT_END : nvt_pass_error(err, &p->error);
    }
    if (packet)
        nvt_key_frames_see(&p->keys, packet, p->params.stream->time_base);
    nvt_status status = nvt_frame_source_send(p->source, packet, &p->error);
    nvt_guard_enter(&p->guard);
    for (bool again = status == NVT_OK; again; again &= status == NVT_OK) {
        nvt_error cause;
        status = pump(p, &cause);
        again = status == NVT_REPLAY || (p->suspect && p->params.spec->settings->failover);
        if (again)
            status = status == NVT_REPLAY ? follow_encoders(p, &p->error) : move_source(p, &cause, &p->error);
        else if (status < 0)
            p->error = cause;
    }
    nvt_guard_leave(&p->guard);
    p->error.status = status < 0 ? status : NVT_OK;
    return status < 0 ? nvt_pass_error(err, &p->error) : status;
}

nvt_status nvt_pipeline_restart(nvt_pipeline *p, const nvt_pipeline_params *params, int64_t first,
                                const AVPacket *onward, nvt_error *err)
{
    p->guard.cancel = params->encoders.cancel;
    nvt_guard_enter(&p->guard);
    if (!onward || !nvt_frame_source_jump(p->source, params->range, params->decoder_state, onward))
        nvt_frame_source_close(&p->source);
    p->params = *params;
    begin_range(p, nvt_output_time(params->video_params, first));
    p->finished = false;
    nvt_status status = nvt_encoder_group_rearm(p->encoder_group, &p->params.encoders, err);
    if (status == NVT_OK && !p->source)
        status = open_source(p, err);
    nvt_guard_leave(&p->guard);
    return status;
}

void nvt_pipeline_end_at(nvt_pipeline *p, int64_t to)
{
    nvt_frame_source_end_at(p->source, to);
}

nvt_source_outcome nvt_pipeline_outcome(const nvt_pipeline *p)
{
    return nvt_frame_source_outcome(p->source);
}

int64_t nvt_pipeline_waited(const nvt_pipeline *p)
{
    return p->waited;
}

nvt_placement nvt_pipeline_placement(const nvt_pipeline *p)
{
    return p->placement;
}

bool nvt_pipeline_tell(const nvt_pipeline *p, nvt_message_list *losses)
{
    nvt_decoder_tell_faults(nvt_pipeline_outcome(p).faults, losses);
    if (p->gap)
        nvt_message_add(losses, "pictures went down with a GPU, too long after a key frame to be decoded again");
    return nvt_pipeline_outcome(p).checked;
}

void nvt_pipeline_close(nvt_pipeline **pipeline)
{
    nvt_pipeline *p = *pipeline;
    if (!p)
        return;
    nvt_guard_enter(&p->guard);
    nvt_encoder_group *unused = nvt_gpu_return_end(&p->gpu_return);
    nvt_encoder_group_close(&unused);
    nvt_encoder_group_close(&p->encoder_group);
    nvt_filter_chain_destroy(&p->filters);
    nvt_frame_source_close(&p->source);
    nvt_context_unref(&p->decoding.context);
    nvt_guard_leave(&p->guard);
    nvt_guard_destroy(&p->guard);
    free(p);
    *pipeline = NULL;
}
