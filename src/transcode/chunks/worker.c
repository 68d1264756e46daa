#include "transcode/chunks/worker.h"

#include "core/error.h"
#include "core/log.h"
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
    int code = nvt_packet_file_add(&w->chunk->files[packet->stream_index], packet);
    if (code < 0)
        return nvt_chunk_queue_fail(w->queue, code, err);
    nvt_chunk_queue_output_added(w->queue);
    return NVT_OK;
}

static nvt_pipeline_params params_of(nvt_worker *w)
{
    nvt_pipeline_params params = w->queue->serial;
    params.encoders.take = keep;
    params.encoders.user = w;
    params.fixed_headers = params.can_start_over = true;
    if (w->cpu_decodes) {
        params.decoder = NVT_DECODER_SOFTWARE;
        params.decoder_threads = CPU_THREADS;
    }
    return params;
}

static bool runs_several(const nvt_chunk_queue *q)
{
    return q->serial.spec->run.parallel != 1;
}

/* Returns whether any rate differs from a serial run's. */
static bool settings_for_chunks(const nvt_chunk_queue *q, nvt_settings rungs[NVT_MAX_RUNGS])
{
    bool changed = false;
    for (int i = 0; i < q->serial.encoders.count; i++) {
        rungs[i] = q->serial.encoders.settings[i];
        rungs[i].drivers_level = q->drivers_level;
        rungs[i].one_of_many = runs_several(q);
        rungs[i].announced_backend = q->announced_backend;
        changed |= nvt_chunk_plan_tighten(&q->plan, &rungs[i]);
    }
    return changed;
}

static void publish_place(nvt_worker *w)
{
    nvt_placement placement = nvt_pipeline_placement(w->pipeline);
    w->backend = placement.backend;
    w->gpu = placement.gpu;
    w->on_nvdec = nvt_pipeline_outcome(w->pipeline).on_gpu;
}

nvt_status nvt_worker_open(nvt_worker *w, nvt_placement placement, bool borrowed, nvt_error *err)
{
    nvt_pipeline_close(&w->pipeline);
    nvt_settings rungs[NVT_MAX_RUNGS];
    settings_for_chunks(w->queue, rungs);
    nvt_pipeline_params params = params_of(w);
    params.encoders.settings = rungs;
    params.encoders.placement = placement;
    params.encoders.never_wait = borrowed;
    if (borrowed)
        params.encoders.cancel = &w->queue->stop;
    nvt_status status = nvt_pipeline_open(&params, &w->pipeline, err);
    if (status == NVT_OK)
        publish_place(w);
    return status;
}

nvt_status nvt_worker_adopt(nvt_worker *w, nvt_pipeline **pipeline, nvt_error *err)
{
    w->pipeline = *pipeline;
    *pipeline = NULL;
    publish_place(w);
    w->queue->announced_backend = w->backend;
    nvt_settings rungs[NVT_MAX_RUNGS];
    nvt_placement again = {w->gpu < 0 ? w->backend : NVT_BACKEND_AUTO, -1};
    bool changed = settings_for_chunks(w->queue, rungs) || (w->backend == NVT_BACKEND_CUDA && runs_several(w->queue));
    return changed ? nvt_worker_open(w, again, false, err) : NVT_OK;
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

static bool take_packet(nvt_worker *w)
{
    av_packet_unref(w->packet);
    return nvt_chunk_queue_take_packet(w->queue, w->chunk, w->packet, &w->end);
}

static nvt_status open_files(nvt_worker *w, nvt_error *err)
{
    const nvt_chunk_queue *q = w->queue;
    int code = 0;
    for (int i = 0; i < q->serial.encoders.count && code == 0; i++) {
        nvt_packet_file *chunk_file = &w->chunk->files[i];
        code = q->workdir.path ? nvt_workdir_begin_chunk_file(&q->workdir, chunk_file)
                               : nvt_packet_file_open_temporary(chunk_file, q->serial.spec->output.name);
    }
    return code < 0 ? nvt_chunk_queue_fail(q, code, err) : NVT_OK;
}

static bool needs_preroll(const nvt_worker *w)
{
    return !w->warm && !nvt_backend_calibrates(w->backend);
}

/* With the chunk's first packet in hand. */
static nvt_status restart(nvt_worker *w, nvt_error *err)
{
    const nvt_chunk *chunk = w->chunk;
    nvt_pipeline_params params = params_of(w);
    params.range.from = chunk->from;
    params.decoder_state = &chunk->decoder_state;
    params.encoders.cancel = &w->queue->stop;
    if (chunk->index && needs_preroll(w))
        params.range.preroll =
            nvt_ticks((int64_t)(w->queue->plan.preroll * NVT_SECOND), params.video_params->time_base);
    w->start = params.range.preroll ? nvt_output_time(params.video_params, params.range.from) : INT64_MIN;
    /* A decoder that went back could hold parameter sets from the future. */
    bool onward = w->warm && w->packet->pts > w->latest;
    w->warm = nvt_backend_stays_warm(w->backend);
    w->latest = AV_NOPTS_VALUE;
    return nvt_pipeline_restart(w->pipeline, &params, chunk->first, onward ? w->packet : NULL, err);
}

static nvt_status encode(nvt_worker *w, nvt_error *err)
{
    w->skipped = needs_preroll(w) ? 0 : w->chunk->preroll;
    bool more = take_packet(w);
    for (int64_t i = 0; i < w->skipped && more; i++) {
        nvt_decoder_state_note(&w->chunk->decoder_state, w->packet);
        more = take_packet(w);
    }
    nvt_status status = restart(w, err);
    while (status == NVT_OK) {
        int64_t start = nvt_now();
        w->latest = FFMAX(w->latest, w->packet->pts);
        nvt_pipeline_end_at(w->pipeline, w->end);
        status = nvt_pipeline_feed(w->pipeline, more ? w->packet : NULL, err);
        w->busy += nvt_now() - start;
        w->waited = nvt_pipeline_waited(w->pipeline);
        w->packets++;
        more = status == NVT_OK && more && take_packet(w);
    }
    return status;
}

/* Packets can be wrong about their pictures. Both sides of a boundary must have found the same one there. */
static bool boundaries_hold(const nvt_worker *w, const nvt_chunk_input *input, const nvt_source_outcome *r)
{
    return (!input->opening ||
            (w->skipped + r->opening.packet == input->opening && r->opening.time == w->chunk->from)) &&
           (!input->closing || (w->skipped + r->closing.packet == input->closing && r->closing.time == input->to));
}

static nvt_status complete(nvt_worker *w, nvt_error *err)
{
    nvt_chunk_queue *q = w->queue;
    nvt_chunk *chunk = w->chunk;
    nvt_chunk_input input;
    if (!nvt_chunk_queue_wait_for_seal(q, chunk, &input))
        return NVT_ERR_CANCELLED;
    nvt_source_outcome result = nvt_pipeline_outcome(w->pipeline);
    if (!boundaries_hold(w, &input, &result))
        return NVT_UNCUTTABLE;
    publish_place(w);
    chunk->trailer = (nvt_chunk_trailer){chunk->from,
                                         input.to,
                                         input.crc,
                                         (uint32_t)result.faults.broken,
                                         (uint32_t)result.faults.mistimed,
                                         result.checked ? 0 : NVT_CHUNK_FILE_UNCHECKED};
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
    nvt_status status = nvt_chunk_queue_take(q, nvt_deadline(IDLE_TIMEOUT), &w->chunk);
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
    nvt_chunk_queue_finish(q, w->chunk);
    return status == NVT_OK ? NVT_OK : NVT_END;
}

void nvt_worker_close(nvt_worker *w)
{
    nvt_pipeline_close(&w->pipeline);
    av_packet_free(&w->packet);
}
