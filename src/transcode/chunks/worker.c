#include "transcode/chunks/worker.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/chunks/random_access.h"
#include "transcode/common/packet_file.h"
#include "transcode/video/frame_rate.h"
#include "transcode/video/video_path.h"

#define IDLE_TIMEOUT 0.1

enum { CPU_THREADS = 4 };

static nvt_status keep(void *user, AVPacket *packet, nvt_error *err)
{
    nvt_worker *w = user;
    if (packet->pts < w->start)
        return NVT_OK;
    int code = nvt_chunk_file_add(&w->chunk->files[packet->stream_index], packet);
    if (code < 0)
        return nvt_chunk_queue_fail(w->queue, code, err);
    nvt_chunk_queue_wake(w->queue, &w->queue->for_stitcher);
    return NVT_OK;
}

static nvt_pipeline_params params_of(nvt_worker *w)
{
    nvt_pipeline_params params = w->queue->serial;
    bool helps_nvdec = w->settings.decoder != params.settings->decoder;
    params.settings = &w->settings;
    params.encoders.configs = w->configs;
    params.encoders.take = keep;
    params.encoders.user = w;
    params.fixed_headers = params.can_start_over = true;
    params.decoder_threads = helps_nvdec ? CPU_THREADS : 0;
    return params;
}

static nvt_status copy_configs(nvt_worker *w, bool *changed, nvt_error *err)
{
    const nvt_chunk_queue *q = w->queue;
    nvt_status status = NVT_OK;
    for (int i = 0; i < q->serial.encoders.count && status == NVT_OK; i++) {
        nvt_config_destroy(&w->configs[i]);
        w->configs[i] = nvt_config_copy(q->serial.encoders.configs[i]);
        status = w->configs[i] ? nvt_chunk_plan_tighten(&q->plan, w->configs[i], changed, err) : nvt_no_memory(err);
    }
    return status;
}

static void publish_place(nvt_worker *w)
{
    nvt_report report;
    nvt_pipeline_report(w->pipeline, &report);
    w->backend = nvt_backend_named(report.backend);
    w->gpu = report.gpu;
    w->on_nvdec = !strcmp(report.decoder, "nvdec");
}

nvt_status nvt_worker_open(nvt_worker *w, nvt_placement placement, bool borrowed, bool cpu_decodes, nvt_error *err)
{
    nvt_pipeline_close(&w->pipeline);
    w->settings = *w->queue->serial.settings;
    if (cpu_decodes)
        w->settings.decoder = NVT_DECODER_SOFTWARE;
    nvt_status status = copy_configs(w, &(bool){false}, err);
    nvt_pipeline_params params = params_of(w);
    params.encoders.placement = placement;
    params.encoders.never_wait = borrowed;
    if (borrowed)
        params.encoders.cancel = &w->queue->stop;
    if (status == NVT_OK)
        status = nvt_pipeline_open(&params, &w->pipeline, err);
    if (status == NVT_OK)
        publish_place(w);
    return status;
}

nvt_status nvt_worker_adopt(nvt_worker *w, nvt_pipeline **pipeline, nvt_error *err)
{
    bool changed = false;
    w->pipeline = *pipeline;
    *pipeline = NULL;
    w->settings = *w->queue->serial.settings;
    publish_place(w);
    nvt_status status = copy_configs(w, &changed, err);
    nvt_placement again = {w->gpu < 0 ? w->backend : NVT_BACKEND_AUTO, -1};
    return status == NVT_OK && changed ? nvt_worker_open(w, again, false, false, err) : status;
}

bool nvt_worker_matches(const nvt_worker *w, const AVFormatContext *streams)
{
    bool same = true;
    for (unsigned i = 0; i < streams->nb_streams && same; i++) {
        const AVCodecParameters *wanted = streams->streams[i]->codecpar;
        const nvt_packet *own = NULL;
        same = nvt_encoder_headers(nvt_encoder_group_encoder(nvt_pipeline_encoder_group(w->pipeline), (int)i), &own,
                                   NULL) == NVT_OK &&
               own->size == (size_t)wanted->extradata_size && !memcmp(own->data, wanted->extradata, own->size);
        nvt_packet_free(&own);
    }
    return same;
}

static nvt_status take_chunk(nvt_worker *w)
{
    nvt_chunk_queue *q = w->queue;
    int64_t deadline = nvt_deadline(IDLE_TIMEOUT);
    pthread_mutex_lock(&q->lock);
    while (!q->untaken && !q->all_filled && !nvt_cancelled(&q->stop) &&
           nvt_cond_wait(&q->for_workers, &q->lock, deadline))
        continue;
    nvt_status status = nvt_cancelled(&q->stop) ? NVT_END : q->untaken ? NVT_OK : q->all_filled ? NVT_END : NVT_AGAIN;
    if (status == NVT_OK) {
        for (w->chunk = q->head; w->chunk->taken;)
            w->chunk = w->chunk->next;
        w->chunk->taken = true;
        q->untaken--;
        pthread_cond_signal(&q->for_producer);
    }
    pthread_mutex_unlock(&q->lock);
    return status;
}

/* False at the chunk's end, or if the queue has stopped. */
static bool take_packet(nvt_worker *w)
{
    nvt_chunk_queue *q = w->queue;
    nvt_chunk *chunk = w->chunk;
    av_packet_unref(w->packet);
    pthread_mutex_lock(&q->lock);
    while (!chunk->packets.count && !chunk->filled && !nvt_cancelled(&q->stop)) {
        q->worker_starved = 1;
        pthread_cond_signal(&q->for_producer);
        nvt_cond_wait(&q->for_workers, &q->lock, NVT_NEVER);
    }
    bool found = chunk->packets.count && !nvt_cancelled(&q->stop);
    if (found) {
        q->bytes -= chunk->packets.bytes;
        nvt_packet_queue_take(&chunk->packets, w->packet);
        q->bytes += chunk->packets.bytes;
        pthread_cond_signal(&q->for_producer);
    }
    w->end = chunk->trailer.to;
    pthread_mutex_unlock(&q->lock);
    return found;
}

static nvt_status open_files(nvt_worker *w, nvt_error *err)
{
    const nvt_chunk_queue *q = w->queue;
    int code = 0;
    for (int i = 0; i < q->serial.encoders.count && code == 0; i++) {
        nvt_chunk_file *chunk_file = &w->chunk->files[i];
        chunk_file->temporary = !q->workdir.path;
        if (q->workdir.path)
            code = nvt_workdir_begin_chunk_file(&q->workdir, chunk_file);
        else if ((chunk_file->file.fd = nvt_packet_file_create_fd(q->serial.spec->output.name)) < 0)
            code = AVERROR(errno);
    }
    return code < 0 ? nvt_chunk_queue_fail(q, code, err) : NVT_OK;
}

/* With the chunk's first packet in hand. */
static nvt_status restart(nvt_worker *w, nvt_error *err)
{
    const nvt_chunk *chunk = w->chunk;
    nvt_pipeline_params params = params_of(w);
    params.range.from = chunk->trailer.from;
    params.encoders.cancel = &w->queue->stop;
    if (chunk->index && !w->warm)
        params.range.preroll =
            nvt_ticks((int64_t)(w->queue->plan.preroll * NVT_SECOND), params.video_params->time_base);
    w->start = params.range.preroll ? nvt_output_time(params.video_params, params.range.from) : INT64_MIN;
    bool at_idr = w->warm && chunk->index > w->previous + 1 && nvt_is_idr(params.stream->codecpar, w->packet);
    w->warm = nvt_backend_stays_warm(w->backend);
    w->previous = chunk->index;
    return nvt_pipeline_restart(w->pipeline, &params, chunk->first, at_idr, err);
}

static nvt_status encode(nvt_worker *w, nvt_error *err)
{
    w->skipped = w->warm ? w->chunk->preroll : 0;
    bool more = take_packet(w);
    for (int64_t i = 0; i < w->skipped && more; i++)
        more = take_packet(w);
    nvt_status status = restart(w, err);
    while (status == NVT_OK) {
        int64_t start = nvt_now();
        nvt_pipeline_end_at(w->pipeline, w->end);
        status = nvt_pipeline_feed(w->pipeline, more ? w->packet : NULL, err);
        w->busy += nvt_now() - start;
        w->waited = nvt_pipeline_waited(w->pipeline);
        w->packets++;
        more = status == NVT_OK && more && take_packet(w);
    }
    return status;
}

/* Its trailer is complete only when all its packets have been emitted. */
static void wait_until_filled(nvt_worker *w)
{
    nvt_chunk_queue *q = w->queue;
    nvt_chunk *chunk = w->chunk;
    pthread_mutex_lock(&q->lock);
    chunk->needs_no_input = true;
    q->bytes -= chunk->packets.bytes;
    nvt_packet_queue_drop(&chunk->packets, chunk->packets.count);
    pthread_cond_signal(&q->for_producer);
    while (!chunk->filled && !nvt_cancelled(&q->stop))
        nvt_cond_wait(&q->for_workers, &q->lock, NVT_NEVER);
    pthread_mutex_unlock(&q->lock);
}

/* Packets can be wrong about their pictures. Both sides of a boundary must have found the same one there. */
static bool boundaries_hold(const nvt_chunk *chunk, int64_t skipped, const nvt_source_outcome *r)
{
    return (!chunk->opening ||
            (skipped + r->opening.packet == chunk->opening && r->opening.time == chunk->trailer.from)) &&
           (!chunk->closing || (skipped + r->closing.packet == chunk->closing && r->closing.time == chunk->trailer.to));
}

static nvt_status complete(nvt_worker *w, nvt_error *err)
{
    nvt_chunk_queue *q = w->queue;
    nvt_chunk *chunk = w->chunk;
    wait_until_filled(w);
    if (nvt_cancelled(&q->stop))
        return NVT_ERR_CANCELLED;
    nvt_source_outcome result = nvt_pipeline_outcome(w->pipeline);
    if (!boundaries_hold(chunk, w->skipped, &result))
        return NVT_UNCUTTABLE;
    publish_place(w);
    chunk->trailer.broken = (uint32_t)result.faults.broken;
    chunk->trailer.mistimed = (uint32_t)result.faults.mistimed;
    chunk->trailer.flags = result.checked ? 0 : NVT_CHUNK_FILE_UNCHECKED;
    chunk->trailer.flags |= (w->on_nvdec ? NVT_CHUNK_FILE_NVDEC : 0) |
                            (w->backend == NVT_BACKEND_NVENC ? NVT_CHUNK_FILE_NVENC : 0) |
                            (w->backend == NVT_BACKEND_CUDA ? NVT_CHUNK_FILE_CUDA : 0);
    int code = 0;
    for (int i = 0; q->workdir.path && i < q->serial.encoders.count && code == 0; i++)
        code = nvt_workdir_store(&q->workdir, chunk->index, q->first_rung + i, &chunk->files[i], &chunk->trailer);
    if (code < 0)
        return nvt_chunk_queue_fail(q, code, err);
    nvt_log(NVT_LOG_DEBUG, "encoded chunk %" PRId64 " on GPU %d, decoded by %s", chunk->index, (int)w->gpu,
            w->on_nvdec ? "NVDEC" : "the CPU");
    return NVT_OK;
}

nvt_status nvt_worker_step(nvt_worker *w)
{
    nvt_chunk_queue *q = w->queue;
    nvt_status status = take_chunk(w);
    if (status != NVT_OK)
        return status;
    nvt_error cause = {0};
    if (!w->packet)
        w->packet = av_packet_alloc();
    status = w->packet ? open_files(w, &cause) : nvt_no_memory(&cause);
    if (status == NVT_OK)
        status = encode(w, &cause);
    if (status == NVT_END)
        status = complete(w, &cause);
    cause.status = status;
    if (status != NVT_OK) {
        nvt_chunk_queue_stop(q, &cause);
        nvt_pipeline_close(&w->pipeline); /* its threads may still be adding to the chunk */
    }
    pthread_mutex_lock(&q->lock);
    w->chunk->done = true;
    pthread_cond_signal(&q->for_stitcher);
    pthread_mutex_unlock(&q->lock);
    return status == NVT_OK ? NVT_OK : NVT_END;
}

void nvt_worker_close(nvt_worker *w)
{
    nvt_pipeline_close(&w->pipeline);
    for (int i = 0; i < NVT_MAX_RUNGS; i++)
        nvt_config_destroy(&w->configs[i]);
    av_packet_free(&w->packet);
}
