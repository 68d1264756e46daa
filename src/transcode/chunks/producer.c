#include "transcode/chunks/producer.h"

#include "core/error.h"
#include "transcode/chunks/chunk_queue.h"
#include "transcode/chunks/splitter.h"

typedef struct producer {
    nvt_chunk_queue *queue;
    nvt_splitter splitter;
    nvt_chunk *chunk;          /* NULL while it is another shard's */
    int64_t chunks;            /* so far, those of other shards included */
    nvt_chunk_trailer trailer; /* as far as the input tells it */
    AVPacket *copy;
    nvt_error error;
} producer;

static void limit(void *user, int64_t time)
{
    producer *p = user;
    p->trailer.to = time;
    if (p->chunk)
        nvt_chunk_queue_set_end(p->queue, p->chunk, time);
}

static nvt_status complete_chunk(producer *p)
{
    nvt_chunk_queue *q = p->queue;
    nvt_chunk *chunk = p->chunk;
    if (!chunk)
        return NVT_OK;
    const nvt_chunk_trailer *kept = &chunk->trailer;
    if (chunk->stored &&
        (kept->from != p->trailer.from || kept->to != p->trailer.to || kept->input != p->trailer.input))
        return nvt_fail(&p->error, NVT_ERR_INPUT,
                        "the input has changed since chunk %" PRId64 " in %s was made; use an empty work-dir",
                        chunk->index, q->workdir.path);
    p->chunk = NULL;
    nvt_chunk_queue_seal(q, chunk, p->trailer.input);
    return NVT_OK;
}

static bool load(const nvt_chunk_queue *q, nvt_chunk *chunk)
{
    int rungs = q->serial.encoders.count, loaded = 0;
    nvt_chunk_trailer trailer = {0};
    while (loaded < rungs &&
           nvt_workdir_load(&q->workdir, chunk->index, q->first_rung + loaded, &chunk->files[loaded], &trailer))
        loaded++;
    bool whole = loaded == rungs;
    for (int i = 0; !whole && i < loaded; i++) {
        nvt_atomic_file_close(&chunk->files[i].file);
        chunk->files[i].size = 0;
    }
    if (whole)
        chunk->trailer = trailer;
    return whole;
}

static nvt_status begin(void *user, const nvt_chunk_start *start)
{
    producer *p = user;
    nvt_chunk_queue *q = p->queue;
    nvt_status status = complete_chunk(p);
    int64_t index = p->chunks++;
    p->trailer = (nvt_chunk_trailer){.from = start->time, .to = q->serial.range.to};
    nvt_shard shard = q->serial.spec->run.shard;
    if (status != NVT_OK || (shard.count && index % shard.count != shard.index))
        return status;
    if (!nvt_chunk_queue_wait_for_room(q))
        return NVT_ERR_CANCELLED;
    nvt_chunk *chunk = nvt_chunk_create(q);
    if (!chunk)
        return NVT_ERR_NO_MEMORY;
    chunk->index = index;
    chunk->from = start->time;
    chunk->preroll = start->preroll;
    chunk->lead_in = start->lead_in;
    chunk->first = index ? p->splitter.first : INT64_MIN;
    nvt_decoder_state_copy(&chunk->decoder_state, start->decoder_state);
    chunk->stored = q->workdir.path && load(q, chunk);
    if (!chunk->stored && q->serial.spec->run.join) {
        nvt_chunk_destroy(q, &chunk);
        int shards = q->workdir.shards;
        if (!shards)
            return nvt_fail(&p->error, NVT_ERR_INPUT,
                            "chunk %" PRId64 " in %s is missing or damaged; run its job's command again", index,
                            q->workdir.path);
        return nvt_fail(&p->error, NVT_ERR_INPUT,
                        "chunk %" PRId64 " in %s is missing or damaged; run shard %d/%d, then join again", index,
                        q->workdir.path, (int)(index % shards), shards);
    }
    nvt_chunk_queue_add(q, p->chunk = chunk);
    return NVT_OK;
}

static nvt_status emit(void *user, const AVPacket *packet, nvt_packet_role role)
{
    producer *p = user;
    if (!p->chunk)
        return NVT_OK;
    if (p->queue->workdir.path && role != NVT_ROLE_LEAD_IN)
        p->trailer.input = nvt_crc(p->trailer.input, packet->data, (size_t)packet->size);
    bool put = av_packet_ref(p->copy, packet) >= 0 &&
               nvt_chunk_queue_put_packet(p->queue, p->chunk, p->copy, role == NVT_ROLE_BOUNDARY);
    return put ? NVT_OK : NVT_ERR_NO_MEMORY;
}

static int count_workers(void *user)
{
    return ((producer *)user)->queue->workers;
}

static nvt_status open_input(producer *p, nvt_input **input)
{
    const nvt_job_spec *spec = p->queue->serial.spec;
    nvt_status status = nvt_input_open(spec->settings, &p->queue->stop, input, &p->error);
    if (status == NVT_OK)
        status = nvt_file_version_check_reopened(p->queue->version, *input, &p->error);
    nvt_probe probe = {0};
    if (status == NVT_OK && spec->input.start > 0)
        status = nvt_probe_video(&spec->input, *input, &probe, &p->error);
    av_frame_free(&probe.picture);
    return status;
}

static nvt_status cut_all(producer *p, nvt_input *input, AVPacket *packet)
{
    const nvt_pipeline_params *serial = &p->queue->serial;
    nvt_status status =
        begin(p, &(nvt_chunk_start){.time = serial->range.from, .decoder_state = serial->decoder_state});
    while (status == NVT_OK && (status = nvt_input_read(input, packet, &p->error)) == NVT_OK) {
        if (packet->stream_index == input->video->index)
            status = nvt_splitter_feed(&p->splitter, packet);
        av_packet_unref(packet);
    }
    if (status == NVT_END)
        status = nvt_splitter_feed(&p->splitter, NULL);
    if (status == NVT_OK)
        status = complete_chunk(p);
    const nvt_workdir *workdir = &p->queue->workdir;
    return status == NVT_OK && workdir->path ? nvt_workdir_store_end(workdir, p->chunks, &p->error) : status;
}

void *nvt_producer_run(void *queue)
{
    static const nvt_splitter_ops ops = {limit, begin, emit, count_workers};
    nvt_chunk_queue *q = queue;
    producer p = {.queue = q, .copy = av_packet_alloc()};
    AVPacket *packet = av_packet_alloc();
    nvt_input *input = NULL;
    bool allocated = nvt_splitter_init(&p.splitter, &q->serial, &q->plan, &ops, &p) && packet && p.copy;
    nvt_status status = allocated ? open_input(&p, &input) : NVT_ERR_NO_MEMORY;
    if (status == NVT_OK)
        status = cut_all(&p, input, packet);
    if (status == NVT_ERR_NO_MEMORY)
        (void)nvt_no_memory(&p.error);
    p.error.status = status;
    if (status != NVT_OK)
        nvt_chunk_queue_stop(q, &p.error);
    else
        nvt_chunk_queue_end_input(q);
    nvt_splitter_free(&p.splitter);
    nvt_input_close(&input);
    av_packet_free(&packet);
    av_packet_free(&p.copy);
    return NULL;
}
