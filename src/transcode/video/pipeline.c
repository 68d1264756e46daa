#include "transcode/video/pipeline.h"

#include "core/error.h"
#include "core/log.h"
#include "core/resolve.h"
#include "encoder/internal.h"
#include "scheduler/scheduler.h"
#include "transcode/common/av_compat.h"
#include "transcode/video/captions.h"
#include "transcode/video/decoder.h"
#include "transcode/video/frame_import.h"
#include "transcode/video/nvdec.h"
#include "transcode/video/preprocess.h"

#include <math.h>

enum { MAX_RECOVERIES = 8, OWN_FRAMES = 2 /* beside those that the encoders hold */ };

/* A decoded picture. It waits for the next one where that is needed to deinterlace it, or to know how long it lasts. */
typedef struct decoded_picture {
    nvt_frame *frame;
    nvt_context *context; /* of a frame in CUDA memory, which keeps it alive */
    int64_t time, duration;
    nvt_field field;
} decoded_picture;

struct nvt_pipeline {
    nvt_pipeline_params params;
    nvt_encoder_group *encoder_group;
    nvt_decoder *decoder;
    nvt_frame_importer importer;
    nvt_preprocessor preprocessor;
    nvt_report names;

    AVFrame *picture;
    decoded_picture previous, waiting;
    nvt_captions captions;
    nvt_hdr10 hdr;
    bool hdr_sent;
    int64_t slot;           /* at a constant rate: the number of the next frame, or INT64_MIN */
    int64_t first, segment; /* the first frame's time, and the latest one's segment */

    int width, height; /* of the latest picture */
    bool deinterlacing, past_end, finished, gap;
    int recoveries;
    nvt_pipeline_result result;
};

/* For the software encoder's sake. Jobs in one process take turns among the GPUs. */
static nvt_status any_context(const nvt_settings *s, nvt_context **context, nvt_error *err)
{
    static atomic_uint turn;
    const nvt_gpu *gpus, *gpu = NULL;
    int count;
    nvt_status status = nvt_gpu_list(&gpus, &count, err);
    if (status == NVT_OK && strcmp(s->gpu, "auto") != 0)
        status = nvt_gpu_find(s->gpu, &gpu, err);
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
    nvt_preprocess_target *target = &p->preprocessor.target;
    *target =
        (nvt_preprocess_target){nvt_settings_surface(&s), s.size.width, s.size.height, 0, p->params.encoders.count > 1};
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
    p->slot = p->segment = INT64_MIN;
}

static nvt_status open_decoder(nvt_pipeline *p, nvt_error *err)
{
    const nvt_pipeline_params *given = &p->params;
    nvt_decoder_params params = {.stream = given->stream,
                                 .nvdec_only = given->settings->decoder == NVT_DECODER_NVDEC,
                                 .held = p->preprocessor.target.held,
                                 .threads = given->decoder_threads,
                                 .prompt =
                                     given->settings->tune == NVT_TUNE_LL || given->settings->tune == NVT_TUNE_ULL,
                                 .frame_rate = given->video_params->stored_rate,
                                 .time_base = given->video_params->time_base,
                                 .origin = given->video_params->origin,
                                 .earliest = given->from == INT64_MIN ? 0 : INT64_MIN};
    nvt_status status = choose_context(p, &params.context, err);
    params.rewindable = params.context || p->names.gpu >= 0;
    if (status == NVT_OK)
        status = nvt_decoder_open(&params, &p->decoder, err);
    nvt_context_unref(&params.context);
    return status;
}

nvt_status nvt_pipeline_open(const nvt_pipeline_params *params, nvt_pipeline **pipeline, nvt_error *err)
{
    nvt_pipeline *p = *pipeline = calloc(1, sizeof *p);
    if (!p)
        return nvt_no_memory(err);
    const nvt_video_params *video_params = p->preprocessor.video_params = params->video_params;
    p->params = *params;
    p->params.encoders.resumable = !params->live;
    p->hdr = video_params->hdr;
    p->first = INT64_MIN;
    p->picture = av_frame_alloc();
    nvt_status status =
        p->picture ? nvt_encoder_group_open(&p->params.encoders, &p->encoder_group, err) : nvt_no_memory(err);
    if (status == NVT_OK) {
        meet_encoders(p);
        status = open_decoder(p, err);
    }
    if (status != NVT_OK)
        nvt_pipeline_close(pipeline);
    return status;
}

const nvt_encoder_group *nvt_pipeline_encoder_group(const nvt_pipeline *pipeline)
{
    return pipeline->encoder_group;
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

static nvt_status send(nvt_pipeline *p, nvt_frame *frame, int64_t time, int64_t duration, nvt_error *err)
{
    nvt_frame_set_time(frame, time, duration);
    bool ends_preroll = p->params.preroll && time == nvt_pipeline_start(&p->params);
    nvt_frame_set_flags(frame, starts_segment(p, time) || ends_preroll ? NVT_FRAME_IDR : 0);
    nvt_side_data_unref(&frame->props.side_data);
    nvt_status status = nvt_captions_attach(&p->captions, frame, err);
    /* After a failure each rung resumes at a frame of its own, which must have it. */
    if (status == NVT_OK && p->params.video_params->keep_hdr && (!p->hdr_sent || p->recoveries))
        status = nvt_hdr10_to_frame(&p->hdr, frame, err);
    p->hdr_sent = true;
    int64_t start = nvt_now();
    if (status == NVT_OK)
        status = nvt_encoder_group_send(p->encoder_group, frame, err);
    p->result.waited += nvt_now() - start;
    return status;
}

static int64_t slot_at(const nvt_video_params *video_params, int64_t time)
{
    return av_rescale_q(time, video_params->time_base, av_inv_q(video_params->frame_rate));
}

static int64_t time_of(const nvt_video_params *video_params, int64_t slot)
{
    return av_rescale_q(slot, av_inv_q(video_params->frame_rate), video_params->time_base);
}

int64_t nvt_pipeline_start(const nvt_pipeline_params *params)
{
    const nvt_video_params *video_params = params->video_params;
    return video_params->constant_rate ? time_of(video_params, slot_at(video_params, params->from)) : params->from;
}

static nvt_status fill_slots(nvt_pipeline *p, nvt_frame *frame, int64_t end, nvt_error *err)
{
    const nvt_video_params *video_params = p->params.video_params;
    nvt_status status = NVT_OK;
    for (int copies = 0; status == NVT_OK && p->slot < end; p->slot++, copies++) {
        if (copies && nvt_cancelled(p->params.encoders.cancel)) /* a pause in the input can be of any length */
            break;
        int64_t time = time_of(video_params, p->slot);
        status = send(p, frame, time, time_of(video_params, p->slot + 1) - time, err);
    }
    return status;
}

static nvt_status preprocess(nvt_pipeline *p, const decoded_picture *next, nvt_frame **frame, nvt_error *err)
{
    const decoded_picture *s = &p->waiting;
    nvt_conversion step = {.source = s->frame, .field = s->field, .previous = p->previous.frame, .next = next->frame};
    nvt_context *context = nvt_encoder_context(nvt_encoder_group_encoder(p->encoder_group, 0));
    nvt_status status = nvt_preprocessor_run(&p->preprocessor, step, context ? context : s->context, frame, err);
    if (status == NVT_ERR_DEVICE && context)
        nvt_scheduler_avoid(nvt_context_gpu(context));
    nvt_context_unref(&context);
    return status;
}

/* Encodes the waiting picture. @p next has no frame if that is the last or needs no neighbour, and then no time. */
static nvt_status emit(nvt_pipeline *p, const decoded_picture *next, nvt_error *err)
{
    const nvt_video_params *video_params = p->params.video_params;
    const decoded_picture *s = &p->waiting;
    if (!s->frame)
        return NVT_OK;
    int64_t until = next->frame || p->past_end ? next->time : s->time + s->duration;
    int64_t end = slot_at(video_params, FFMIN(until, p->params.to));
    if (p->slot == INT64_MIN)
        p->slot = slot_at(video_params, s->time);
    if (!next->frame && p->first == INT64_MIN)
        end = FFMAX(end, p->slot + 1);

    nvt_frame *frame = NULL;
    nvt_status status = video_params->constant_rate && p->slot >= end ? NVT_OK : preprocess(p, next, &frame, err);
    if (frame)
        status =
            video_params->constant_rate ? fill_slots(p, frame, end, err) : send(p, frame, s->time, s->duration, err);
    nvt_frame_unref(&frame);
    nvt_frame_unref(&p->previous.frame);
    if (s->field != NVT_PROGRESSIVE)
        FFSWAP(decoded_picture, p->previous, p->waiting);
    nvt_frame_unref(&p->waiting.frame);
    return status;
}

static void tell_changes(nvt_pipeline *p, const decoded_picture *s)
{
    const nvt_image *image = &s->frame->image;
    double seconds = (double)s->time * av_q2d(p->params.video_params->time_base);
    bool interlaced = s->field != NVT_PROGRESSIVE;
    if (p->width && (image->width != p->width || image->height != p->height))
        nvt_log(NVT_LOG_NOTICE, "the picture changes to %dx%d at %.1f s; scaling it to the output's size", image->width,
                image->height, seconds);
    if (p->width && interlaced && !p->deinterlacing)
        nvt_log(NVT_LOG_NOTICE, "the picture is interlaced at %.1f s; deinterlacing it", seconds);
    p->width = image->width;
    p->height = image->height;
    p->deinterlacing |= interlaced;
}

static nvt_status take_picture(nvt_pipeline *p, AVFrame *picture, nvt_error *err)
{
    const nvt_video_params *video_params = p->params.video_params;
    decoded_picture next = {NULL, nvt_nvdec_context(picture), picture->pts, *nvt_av_duration(picture),
                            nvt_video_params_field(video_params, picture)};
    if (next.time < p->params.from - p->params.preroll)
        return NVT_OK;
    p->past_end = next.time >= p->params.to;
    nvt_pipeline_mark *mark = p->past_end ? &p->result.closing : &p->result.opening;
    if (!mark->packet && next.time >= p->params.from)
        *mark = (nvt_pipeline_mark){nvt_decoder_packet_of(p->decoder, picture), next.time};
    if (p->past_end)
        return emit(p, &next, err);
    nvt_status status = nvt_frame_importer_run(&p->importer, picture, video_params->stored_color, &next.frame, err);
    if (status != NVT_OK)
        return status;
    tell_changes(p, &next);
    status = emit(p, &next, err);
    p->waiting = next;

    nvt_captions_collect(&p->captions, picture);
    nvt_hdr10 before = p->hdr;
    nvt_hdr10_from_frame(&p->hdr, picture);
    p->hdr_sent &= !memcmp(&before, &p->hdr, sizeof before);
    if (status == NVT_OK && next.field == NVT_PROGRESSIVE && !video_params->constant_rate)
        status = emit(p, &(decoded_picture){0}, err);
    return status;
}

/* Encodes what the decoder has. */
static nvt_status pump(nvt_pipeline *p, nvt_error *err)
{
    nvt_status status = NVT_OK;
    while (!p->past_end && status == NVT_OK && (status = nvt_decoder_receive(p->decoder, p->picture, err)) == NVT_OK) {
        int64_t written = nvt_encoder_group_written(p->encoder_group);
        nvt_decoder_release_before(p->decoder, FFMAX(written, p->params.from));
        status = take_picture(p, p->picture, err);
        av_frame_unref(p->picture);
    }
    if (status == NVT_END)
        status = emit(p, &(decoded_picture){0}, err);
    if (status != NVT_OK)
        return status == NVT_AGAIN ? NVT_OK : status;
    status = nvt_encoder_group_finish(p->encoder_group, err);
    p->finished = status == NVT_OK;
    return p->finished ? NVT_END : status;
}

static void drop_pictures(nvt_pipeline *p)
{
    nvt_preprocessor_clear(&p->preprocessor);
    nvt_frame_unref(&p->previous.frame);
    nvt_frame_unref(&p->waiting.frame);
    p->captions.size = 0;
    p->past_end = false;
}

static nvt_status rewind_decoder(nvt_pipeline *p, nvt_error *err)
{
    nvt_context *context;
    nvt_status status = choose_context(p, &context, err);
    if (status == NVT_OK)
        status = nvt_decoder_rewind(p->decoder, context, p->preprocessor.target.held, err);
    nvt_context_unref(&context);
    if (status != NVT_DAMAGED)
        return status;
    p->gap = true;
    return p->params.can_start_over ? NVT_AGAIN : NVT_OK;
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
    status = unfit && given->can_start_over ? NVT_AGAIN : rewind_decoder(p, err);
    if (status >= 0)
        nvt_log(NVT_LOG_WARNING, "%s; %s %s%s", cause->message, status == NVT_AGAIN ? "starting over" : "going on",
                p->names.gpu >= 0 ? "with a new NVENC session" : "in software",
                unfit && status != NVT_AGAIN ? ", with new parameter sets that some players will not follow" : "");
    return status;
}

nvt_status nvt_pipeline_feed(nvt_pipeline *p, AVPacket *packet, nvt_error *err)
{
    if (p->finished) {
        if (packet)
            av_packet_unref(packet);
        return NVT_END;
    }
    nvt_status status = nvt_decoder_send(p->decoder, packet, err);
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
    const nvt_video_params *video_params = params->video_params;
    nvt_frame_unref(&p->previous.frame);
    if (!at_idr || !nvt_decoder_jump(p->decoder))
        nvt_decoder_close(&p->decoder);
    p->params = *params;
    p->params.encoders.resumable = true;
    p->first =
        first != INT64_MIN && video_params->constant_rate ? time_of(video_params, slot_at(video_params, first)) : first;
    p->slot = p->segment = INT64_MIN;
    p->captions.size = 0;
    p->hdr_sent = p->past_end = p->finished = false;
    p->result = (nvt_pipeline_result){.waited = p->result.waited};
    nvt_status status = nvt_encoder_group_rearm(p->encoder_group, &p->params.encoders, err);
    return status == NVT_OK && !p->decoder ? open_decoder(p, err) : status;
}

void nvt_pipeline_end_at(nvt_pipeline *p, int64_t to)
{
    p->params.to = to;
}

nvt_pipeline_result nvt_pipeline_outcome(const nvt_pipeline *p)
{
    nvt_pipeline_result result = p->result;
    nvt_decoder_faults faults = nvt_decoder_count_faults(p->decoder);
    result.broken = faults.broken;
    result.mistimed = faults.mistimed;
    result.checked = nvt_decoder_checks(p->decoder);
    return result;
}

void nvt_pipeline_report(const nvt_pipeline *p, nvt_report *report)
{
    nvt_stats stats = {.size = sizeof stats, .backend = p->names.backend, .gpu = p->names.gpu};
    nvt_encoder *encoder = nvt_encoder_group_encoder(p->encoder_group, 0);
    if (encoder && p->params.live) /* it may have moved by itself */
        nvt_encoder_stats(encoder, &stats, NULL);
    report->backend = stats.backend;
    report->gpu = stats.gpu;
    report->decoder = nvt_decoder_on_gpu(p->decoder) ? "nvdec" : "software";
}

bool nvt_pipeline_tell(const nvt_pipeline *p, nvt_message_list *losses)
{
    int lost = nvt_encoder_group_lost(p->encoder_group);
    nvt_decoder_tell_faults(nvt_decoder_count_faults(p->decoder), losses);
    if (lost)
        nvt_message_add(losses, "%d picture%s went down with a GPU", lost, nvt_plural(lost));
    else if (p->gap)
        nvt_message_add(losses, "the pictures up to the next key frame went down with a GPU");
    return nvt_decoder_checks(p->decoder);
}

void nvt_pipeline_close(nvt_pipeline **pipeline)
{
    nvt_pipeline *p = *pipeline;
    if (!p)
        return;
    nvt_encoder_group_close(&p->encoder_group);
    drop_pictures(p);
    nvt_decoder_close(&p->decoder);
    nvt_frame_importer_free(&p->importer);
    av_frame_free(&p->picture);
    free(p);
    *pipeline = NULL;
}
