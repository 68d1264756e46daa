#include "transcode/chunks/chunks.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/chunks/autoscale.h"
#include "transcode/chunks/producer.h"
#include "transcode/chunks/stitcher.h"
#include "transcode/chunks/worker_pool.h"
#include "transcode/common/random_access.h"
#include "transcode/common/url.h"

typedef struct nvt_chunks {
    nvt_video_path base;
    nvt_chunk_queue queue;
    nvt_stitcher stitcher;
    nvt_worker_pool *worker_pool; /* NULL for join */
    AVFormatContext *streams;     /* one for each rung */
    pthread_t producer;
    bool producing;
    int64_t reached; /* the DTS up to which the output is due, in the video's time base */
} nvt_chunks;

/* Why the input cannot be cut without a work folder, or NULL. */
static const char *against_cutting(const nvt_chunks_params *p)
{
    const nvt_job_spec *spec = p->serial.spec;
    size_t index = 0;
    const AVPacket *packet;
    if (spec->run.parallel == 1)
        return "parallel is 1";
    if (!p->serial.can_start_over) /* as a boundary that does not hold would need */
        return "the input cannot be read again, or the output written again";
    if (spec->picture.stateful)
        return "a filter needs all pictures in order";
    if (spec->run.parallel == NVT_AUTO && nvt_url_kind_of(spec->input.name) != NVT_URL_FILE)
        return "the input would be fetched twice";
    if (!nvt_random_access_known(p->serial.stream->codecpar->codec_id))
        return "the input's codec cannot be cut";
    bool timed = nvt_input_peek(p->input, &index, &packet, NULL) == NVT_OK && packet->pts != AV_NOPTS_VALUE;
    return timed ? NULL : "the input's packets have no times";
}

static bool make_plan(const nvt_chunks_params *p, const nvt_pipeline *pipeline, nvt_chunk_plan *plan)
{
    const nvt_run_spec *run = &p->serial.spec->run;
    const char *against = run->work_dir ? NULL : against_cutting(p);
    int64_t bytes = (int64_t)((double)p->input->info.format->bit_rate / 8 * p->duration);
    int backend = pipeline ? nvt_pipeline_placement(pipeline).backend : NVT_BACKEND_AUTO;
    if (!against && !nvt_chunk_plan_make(&p->serial, p->duration, bytes, backend, p->corrections > 0, plan))
        against = "the input is short, the bitrate aims near its peak, or the settings ask for a steady stream";
    if (!against && plan->tapers && !nvt_autoscale_pays(&p->serial, pipeline))
        against = "a second encoder would be no faster here";
    if (against)
        nvt_log(NVT_LOG_INFO, "in one piece: %s", against);
    return !against;
}

static void tell_plan(const nvt_chunk_queue *q)
{
    if (nvt_chunk_plan_is_single(&q->plan))
        nvt_log(NVT_LOG_INFO, "in one chunk: the input is short, and the bitrate needs all of its peak");
    else
        nvt_log(NVT_LOG_INFO, "in chunks of about %.0f s: %s", q->plan.length,
                q->plan.tapers    ? "further engines or decoders can then share the work"
                : q->workdir.path ? "work-dir is set"
                                  : "parallel is set");
}

static nvt_status prepare_join(nvt_chunks *c, nvt_error *err)
{
    const nvt_chunk_queue *q = &c->queue;
    nvt_status status = nvt_workdir_check_complete(&q->workdir, q->serial.encoders.count, err);
    for (int i = 0; i < q->serial.encoders.count && status == NVT_OK; i++)
        status = nvt_workdir_describe(&q->workdir, i, NULL, c->streams->streams[i], err);
    return status;
}

static nvt_status start(nvt_chunks *c, int corrections, nvt_pipeline **pipeline, nvt_error *err)
{
    nvt_chunk_queue *q = &c->queue;
    const nvt_job_spec *spec = q->serial.spec;
    c->streams = avformat_alloc_context();
    for (int i = 0; i < q->serial.encoders.count; i++)
        if (!c->streams || !avformat_new_stream(c->streams, NULL))
            return nvt_no_memory(err);
    nvt_status status = nvt_stitcher_init(&c->stitcher, q, err);
    if (status == NVT_OK && spec->run.work_dir)
        status = nvt_workdir_open(&q->workdir, spec, corrections, &q->plan, err);
    if (status != NVT_OK)
        return status;
    tell_plan(q);
    status =
        spec->run.join ? prepare_join(c, err) : nvt_worker_pool_start(q, pipeline, c->streams, &c->worker_pool, err);
    if (status == NVT_OK)
        status = nvt_thread_start(&c->producer, "nvt-producer", nvt_producer_run, q, err);
    c->producing = status == NVT_OK;
    return status;
}

static nvt_status describe(const nvt_video_path *path, int index, AVStream *stream, nvt_error *err)
{
    const nvt_chunks *c = (const nvt_chunks *)path;
    const AVStream *own = c->streams->streams[index];
    stream->sample_aspect_ratio = own->sample_aspect_ratio;
    stream->avg_frame_rate = own->avg_frame_rate;
    stream->time_base = own->time_base;
    return avcodec_parameters_copy(stream->codecpar, own->codecpar) < 0 ? nvt_no_memory(err) : NVT_OK;
}

static nvt_status feed(nvt_video_path *path, AVPacket *packet, nvt_error *err)
{
    nvt_chunks *c = (nvt_chunks *)path;
    const nvt_pipeline_params *serial = &c->queue.serial;
    const nvt_video_params *video_params = serial->video_params;
    if (!packet)
        return nvt_stitcher_advance(&c->stitcher, INT64_MAX, err);
    int64_t time = nvt_microseconds(packet->dts, serial->stream->time_base);
    if (time != AV_NOPTS_VALUE)
        c->reached = nvt_ticks(time - video_params->origin, video_params->time_base);
    else
        c->reached += av_rescale_q(1, av_inv_q(video_params->stored_rate), video_params->time_base);
    nvt_status status = nvt_stitcher_advance(&c->stitcher, c->reached, err);
    /* Only the end of a range lets the job stop reading. */
    return status == NVT_END && (serial->range.to == INT64_MAX || nvt_cancelled(serial->encoders.cancel)) ? NVT_OK
                                                                                                          : status;
}

static nvt_status step(nvt_video_path *path, nvt_error *err)
{
    nvt_chunks *c = (nvt_chunks *)path;
    c->reached += nvt_ticks(NVT_SECOND, c->queue.serial.video_params->time_base);
    return nvt_stitcher_advance(&c->stitcher, c->reached, err);
}

static void fill_report(const nvt_video_path *path, nvt_report *report)
{
    const nvt_chunks *c = (const nvt_chunks *)path;
    uint32_t flags = c->stitcher.sums.flags;
    nvt_placement first = c->worker_pool ? nvt_worker_pool_placement(c->worker_pool) : (nvt_placement){.gpu = -1};
    report->gpu = first.gpu;
    report->backend = nvt_backend_name(first.gpu >= 0                 ? first.backend
                                       : flags & NVT_CHUNK_FILE_NVENC ? NVT_BACKEND_NVENC
                                       : flags & NVT_CHUNK_FILE_CUDA  ? NVT_BACKEND_CUDA
                                                                      : NVT_BACKEND_SOFTWARE);
    report->decoder = flags & NVT_CHUNK_FILE_NVDEC ? "nvdec" : "software";
    report->chunks = c->stitcher.chunks;
}

static bool tell_losses(const nvt_video_path *path, nvt_message_list *losses)
{
    const nvt_chunks *c = (const nvt_chunks *)path;
    const nvt_chunk_trailer *sums = &c->stitcher.sums;
    nvt_decoder_tell_faults((nvt_decoder_faults){(int)(sums->broken & INT_MAX), (int)(sums->mistimed & INT_MAX), -1},
                            losses);
    return !(sums->flags & NVT_CHUNK_FILE_UNCHECKED);
}

static void close_path(nvt_video_path *path)
{
    nvt_chunks *c = (nvt_chunks *)path;
    nvt_chunk_queue_stop(&c->queue, NULL);
    if (c->producing)
        pthread_join(c->producer, NULL);
    nvt_worker_pool_close(&c->worker_pool);
    nvt_stitcher_free(&c->stitcher);
    nvt_chunk_queue_free(&c->queue);
    avformat_free_context(c->streams);
    free(c);
}

nvt_status nvt_chunks_open(const nvt_chunks_params *params, nvt_pipeline **pipeline, nvt_video_path **path,
                           nvt_error *err)
{
    static const nvt_video_path_ops ops = {describe, feed, step, fill_report, tell_losses, close_path};
    nvt_chunk_plan plan;
    *path = NULL;
    if (!make_plan(params, *pipeline, &plan))
        return NVT_OK;
    nvt_chunks *c = calloc(1, sizeof *c);
    if (!c)
        return nvt_no_memory(err);
    c->base = (nvt_video_path){&ops, .cancel_truncates = true, .closes_sessions = true};
    *path = &c->base;
    c->queue.serial = params->serial;
    c->queue.plan = plan;
    c->queue.version = params->version;
    c->queue.first_rung = params->first_rung;
    nvt_status status = nvt_chunk_queue_init(&c->queue, err);
    if (status == NVT_OK)
        status = start(c, params->corrections, pipeline, err);
    if (status != NVT_OK)
        nvt_video_path_close(path);
    return status;
}
