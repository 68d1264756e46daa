#include "transcode/video/pipeline.h"

#include "core/error.h"
#include "core/log.h"
#include "core/resolve.h"
#include "encoder/internal.h"
#include "scheduler/scheduler.h"
#include "transcode/video/filter_chain.h"
#include "transcode/video/frame_rate.h"
#include "transcode/video/nvdec.h"
#include "transcode/video/side_data.h"

#include <math.h>

enum { MAX_RECOVERIES = 8, OWN_FRAMES = 2 /* beside those that the encoders hold */ };

struct nvt_pipeline {
    nvt_pipeline_params params;
    nvt_frame_source *source;
    nvt_filter_chain *filters;
    nvt_filter_target target;
    nvt_side_data_carrier side_data;
    nvt_encoder_group *encoder_group;
    nvt_report names; /* the encoders' backend and gpu */

    int64_t first;   /* the PTS that segments are counted from, or INT64_MIN before the first frame */
    int64_t segment; /* the number of the latest frame's segment, or INT64_MIN */
    int64_t waited;  /* microseconds, for the encoders */
    int copies;      /* frames that the present picture has given */
    int recoveries;
    bool consumer_failed; /* the chain's error is not a filter's */
    bool finished;        /* the range is complete */
    bool gap;             /* a recovery lost pictures */
};

/* For the software encoder's sake. Jobs in one process take turns among the GPUs. */
static nvt_status any_context(const nvt_settings *s, nvt_context **context, nvt_error *err)
{
    static atomic_uint turn;
    const nvt_gpu *gpus, *gpu = NULL;
    int count;
    nvt_status status = nvt_gpu_list(&gpus, &count, err);
    if (status == NVT_OK)
        status = nvt_gpu_fixed(s->gpu, &gpu, err);
    return status == NVT_OK ? nvt_context_shared(gpu ? gpu : &gpus[turn++ % (unsigned)count], context, err) : status;
}

/* Leaves it NULL for the CPU. */
static nvt_status choose_context(const nvt_pipeline *p, nvt_context **context, nvt_error *err)
{
    const nvt_settings *s = p->params.settings;
    enum AVCodecID codec = p->params.stream->codecpar->codec_id;
    bool asked = s->decoder == NVT_DECODER_NVDEC;
    *context = NULL;
    /* NVDEC takes only some kinds of JPEG, and does not always say so. */
    if (s->decoder == NVT_DECODER_SOFTWARE || (!asked && (!nvt_nvdec_codec(codec) || codec == AV_CODEC_ID_MJPEG)))
        return NVT_OK;
    *context = nvt_encoder_context(nvt_encoder_group_encoder(p->encoder_group, 0));
    if (*context || p->recoveries)
        return NVT_OK;
    nvt_error cause;
    if (any_context(s, context, &cause) == NVT_OK || !asked)
        return NVT_OK;
    return nvt_fail(err, cause.status, "decoder=nvdec needs a GPU: %s", cause.message);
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
    for (int i = p->params.encoders.count - 1; i >= 0; i--) {
        nvt_stats stats = {.size = sizeof stats};
        nvt_encoder_stats(nvt_encoder_group_encoder(p->encoder_group, i), &stats, NULL);
        target->held = FFMAX(target->held, stats.max_held + OWN_FRAMES);
        p->names.backend = stats.backend;
        p->names.gpu = stats.gpu;
    }
    p->segment = INT64_MIN;
}

static nvt_status open_source(nvt_pipeline *p, nvt_error *err)
{
    const nvt_pipeline_params *given = &p->params;
    nvt_decoder_params params = {.stream = given->stream,
                                 .nvdec_only = given->settings->decoder == NVT_DECODER_NVDEC,
                                 .held = p->target.held,
                                 .threads = given->decoder_threads,
                                 .prompt =
                                     given->settings->tune == NVT_TUNE_LL || given->settings->tune == NVT_TUNE_ULL};
    nvt_status status = choose_context(p, &params.context, err);
    params.rewindable = params.context || p->names.gpu >= 0;
    if (status == NVT_OK)
        status = nvt_frame_source_open(given->video_params, params, given->range, &p->source, err);
    nvt_context_unref(&params.context);
    return status;
}

static bool starts_segment(nvt_pipeline *p, int64_t time)
{
    if (p->first == INT64_MIN)
        p->first = time;
    if (p->params.segment <= 0)
        return false;
    int64_t length = FFMAX(1, llround(fmin(p->params.segment, 1e9) * NVT_SECOND)), before = p->segment;
    p->segment =
        av_rescale_q_rnd(time - p->first, p->params.video_params->time_base, AV_TIME_BASE_Q, AV_ROUND_DOWN) / length;
    return p->segment != before;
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
    nvt_frame_set_flags(frame, starts_segment(p, time) || ends_preroll ? NVT_FRAME_IDR : 0);
    /* After a failure each rung resumes at a frame of its own, which must have the HDR data. */
    nvt_status status = nvt_side_data_attach(&p->side_data, frame, p->recoveries > 0, err);
    int64_t start = nvt_now();
    if (status == NVT_OK)
        status = nvt_encoder_group_send(p->encoder_group, frame, err);
    p->waited += nvt_now() - start;
    p->consumer_failed = status != NVT_OK;
    return status;
}

nvt_status nvt_pipeline_open(const nvt_pipeline_params *params, nvt_pipeline **pipeline, nvt_error *err)
{
    nvt_pipeline *p = *pipeline = calloc(1, sizeof *p);
    if (!p)
        return nvt_no_memory(err);
    p->params = *params;
    p->params.encoders.resumable = !params->live;
    p->first = INT64_MIN;
    nvt_side_data_reset(&p->side_data, params->video_params);
    nvt_status status = nvt_filter_chain_create(nvt_filters, encode, p, &p->filters, err);
    if (status == NVT_OK)
        status = nvt_encoder_group_open(&p->params.encoders, &p->encoder_group, err);
    if (status == NVT_OK) {
        meet_encoders(p);
        status = open_source(p, err);
    }
    if (status != NVT_OK)
        nvt_pipeline_close(pipeline);
    return status;
}

const nvt_encoder_group *nvt_pipeline_encoder_group(const nvt_pipeline *pipeline)
{
    return pipeline->encoder_group;
}

/* The filters work where the encoders are, and else where the picture is. */
static nvt_status filter(nvt_pipeline *p, const nvt_source_picture *picture, nvt_error *err)
{
    nvt_context *context = nvt_encoder_context(nvt_encoder_group_encoder(p->encoder_group, 0));
    nvt_filter_setup setup = {p->params.video_params, p->target, context ? context : picture->context};
    nvt_side_data_collect(&p->side_data, picture->decoded);
    p->copies = 0;
    p->consumer_failed = false;
    nvt_status status = nvt_filter_chain_run(p->filters, &setup, picture, picture->last && p->first == INT64_MIN, err);
    if (status == NVT_ERR_DEVICE && context && !p->consumer_failed)
        nvt_scheduler_avoid(nvt_context_gpu(context));
    nvt_context_unref(&context);
    return status == NVT_END ? NVT_OK : status;
}

/* Encodes what the decoder has. */
static nvt_status pump(nvt_pipeline *p, nvt_error *err)
{
    nvt_status status = NVT_OK;
    while (status == NVT_OK) {
        nvt_source_picture picture;
        nvt_frame_source_release_before(p->source, nvt_encoder_group_written(p->encoder_group));
        status = nvt_frame_source_receive(p->source, &picture, err);
        if (status == NVT_OK)
            status = filter(p, &picture, err);
    }
    if (status != NVT_END)
        return status == NVT_AGAIN ? NVT_OK : status;
    status = nvt_encoder_group_finish(p->encoder_group, err);
    p->finished = status == NVT_OK;
    return p->finished ? NVT_END : status;
}

static void drop_pictures(nvt_pipeline *p)
{
    nvt_filter_chain_clear(p->filters);
    nvt_frame_source_drop(p->source);
    nvt_side_data_drop_captions(&p->side_data);
}

static nvt_status rewind_decoder(nvt_pipeline *p, nvt_error *err)
{
    nvt_context *context;
    nvt_status status = choose_context(p, &context, err);
    if (status == NVT_OK)
        status = nvt_frame_source_rewind(p->source, context, p->target.held, err);
    nvt_context_unref(&context);
    if (status != NVT_DAMAGED)
        return status;
    p->gap = true;
    return p->params.can_start_over ? NVT_START_OVER : NVT_OK;
}

static nvt_status recover(nvt_pipeline *p, const nvt_error *cause, nvt_error *err)
{
    const nvt_pipeline_params *given = &p->params;
    if (!given->settings->failover || ++p->recoveries > MAX_RECOVERIES || !nvt_encoder_group_abandon(p->encoder_group))
        return nvt_pass_error(err, cause);
    drop_pictures(p);
    bool same;
    nvt_error second;
    nvt_status status = nvt_encoder_group_reopen(p->encoder_group, &same, &second);
    if (status == NVT_ERR_CANCELLED)
        return nvt_pass_error(err, &second);
    if (status != NVT_OK)
        return nvt_fail(err, NVT_ERR_DEVICE, "%s. No other encoder can go on: %s", cause->message, second.message);
    meet_encoders(p);
    bool unfit = !same && given->fixed_headers;
    status = unfit && given->can_start_over ? NVT_START_OVER : rewind_decoder(p, err);
    if (status >= 0)
        nvt_log(NVT_LOG_WARNING, "%s; %s %s%s", cause->message, status == NVT_START_OVER ? "starting over" : "going on",
                p->names.gpu >= 0 ? "with a new NVENC session" : "in software",
                unfit && status != NVT_START_OVER ? ", with new parameter sets that some players will not follow" : "");
    return status;
}

nvt_status nvt_pipeline_feed(nvt_pipeline *p, AVPacket *packet, nvt_error *err)
{
    if (p->finished) {
        if (packet)
            av_packet_unref(packet);
        return NVT_END;
    }
    nvt_status status = nvt_frame_source_send(p->source, packet, err);
    while (status == NVT_OK) {
        nvt_error cause;
        status = pump(p, &cause);
        if (status != NVT_ERR_DEVICE)
            return status < 0 ? nvt_pass_error(err, &cause) : status;
        status = recover(p, &cause, err);
    }
    return status;
}

nvt_status nvt_pipeline_restart(nvt_pipeline *p, const nvt_pipeline_params *params, int64_t first, bool at_idr,
                                nvt_error *err)
{
    if (!at_idr || !nvt_frame_source_jump(p->source, params->range))
        nvt_frame_source_close(&p->source);
    p->params = *params;
    p->params.encoders.resumable = true;
    p->first = nvt_output_time(params->video_params, first);
    p->segment = INT64_MIN;
    p->finished = false;
    nvt_side_data_reset(&p->side_data, params->video_params);
    nvt_status status = nvt_encoder_group_rearm(p->encoder_group, &p->params.encoders, err);
    return status == NVT_OK && !p->source ? open_source(p, err) : status;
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

void nvt_pipeline_report(const nvt_pipeline *p, nvt_report *report)
{
    nvt_stats stats = {.size = sizeof stats, .backend = p->names.backend, .gpu = p->names.gpu};
    nvt_encoder *encoder = nvt_encoder_group_encoder(p->encoder_group, 0);
    if (encoder && p->params.live) /* it may have moved by itself */
        nvt_encoder_stats(encoder, &stats, NULL);
    report->backend = stats.backend;
    report->gpu = stats.gpu;
    report->decoder = nvt_pipeline_outcome(p).on_gpu ? "nvdec" : "software";
}

bool nvt_pipeline_tell(const nvt_pipeline *p, nvt_message_list *losses)
{
    int lost = nvt_encoder_group_lost(p->encoder_group);
    nvt_decoder_tell_faults(nvt_pipeline_outcome(p).faults, losses);
    if (lost)
        nvt_message_add(losses, "%d picture%s went down with a GPU", lost, nvt_plural(lost));
    else if (p->gap)
        nvt_message_add(losses, "the pictures up to the next key frame went down with a GPU");
    return nvt_pipeline_outcome(p).checked;
}

void nvt_pipeline_close(nvt_pipeline **pipeline)
{
    nvt_pipeline *p = *pipeline;
    if (!p)
        return;
    nvt_encoder_group_close(&p->encoder_group);
    nvt_filter_chain_destroy(&p->filters);
    nvt_frame_source_close(&p->source);
    free(p);
    *pipeline = NULL;
}
