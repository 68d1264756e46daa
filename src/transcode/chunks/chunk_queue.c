#include "transcode/chunks/chunk_queue.h"

#include "core/error.h"

enum { MAX_UNTAKEN = 3, CHUNKS_TO_A_WORKER = 3, MAX_FILES = 256, MAX_BYTES = 512 << 20 };

#define LOCKED NVT_REQUIRES(nvt_chunk_queue_mutex)

static NVT_ACQUIRES(nvt_chunk_queue_mutex) NVT_UNCHECKED_LOCKING void lock(nvt_chunk_queue *q)
{
    pthread_mutex_lock(&q->lock);
}

static NVT_RELEASES(nvt_chunk_queue_mutex) NVT_UNCHECKED_LOCKING void unlock(nvt_chunk_queue *q)
{
    pthread_mutex_unlock(&q->lock);
}

nvt_status nvt_chunk_queue_init(nvt_chunk_queue *q, nvt_error *err)
{
    q->workers = 1;
    pthread_mutex_init(&q->lock, NULL);
    nvt_cond_init(&q->for_producer);
    nvt_cond_init(&q->for_workers);
    nvt_cond_init(&q->for_stitcher);
    return nvt_cancel_init(&q->stop, err);
}

NVT_UNCHECKED_LOCKING void nvt_chunk_queue_free(nvt_chunk_queue *q)
{
    while (q->head) {
        nvt_chunk *chunk = q->head;
        q->head = chunk->next;
        nvt_chunk_destroy(q, &chunk);
    }
    nvt_cancel_destroy(&q->stop);
    pthread_cond_destroy(&q->for_producer);
    pthread_cond_destroy(&q->for_workers);
    pthread_cond_destroy(&q->for_stitcher);
    pthread_mutex_destroy(&q->lock);
}

void nvt_chunk_queue_stop(nvt_chunk_queue *q, const nvt_error *cause)
{
    lock(q);
    if (cause && cause->status != NVT_ERR_CANCELLED && q->error.status == NVT_OK)
        q->error = *cause;
    nvt_cancel_set(&q->stop);
    pthread_cond_broadcast(&q->for_producer);
    pthread_cond_broadcast(&q->for_workers);
    pthread_cond_broadcast(&q->for_stitcher);
    unlock(q);
}

nvt_status nvt_chunk_queue_fail(const nvt_chunk_queue *q, int code, nvt_error *err)
{
    if (q->workdir.path)
        return nvt_fail(err, NVT_ERR_OUTPUT, "cannot keep a chunk in %s: %s; check that folder, and run this again",
                        q->workdir.path, av_err2str(code));
    return nvt_fail(err, NVT_ERR_OUTPUT, "cannot keep a chunk in a temporary file: %s; make room beside the output",
                    av_err2str(code));
}

nvt_chunk *nvt_chunk_create(const nvt_chunk_queue *q)
{
    int rungs = q->serial.encoders.count;
    nvt_chunk *chunk = calloc(1, sizeof *chunk + (size_t)rungs * sizeof *chunk->files);
    for (int i = 0; chunk && i < rungs; i++)
        chunk->files[i].file.fd = -1;
    return chunk;
}

void nvt_chunk_destroy(const nvt_chunk_queue *q, nvt_chunk **chunk)
{
    if (!*chunk)
        return;
    for (int i = 0; i < q->serial.encoders.count; i++)
        nvt_atomic_file_close(&(*chunk)->files[i].file);
    nvt_packet_queue_free(&(*chunk)->packets);
    nvt_decoder_state_free(&(*chunk)->decoder_state);
    free(*chunk);
    *chunk = NULL;
}

bool nvt_chunk_queue_wait_for_room(nvt_chunk_queue *q)
{
    int most = FFMAX(2, MAX_FILES / q->serial.encoders.count);
    lock(q);
    while (!nvt_cancelled(&q->stop) &&
           (q->untaken >= MAX_UNTAKEN || q->count >= FFMIN(most, CHUNKS_TO_A_WORKER * (q->workers + 1))))
        nvt_cond_wait(&q->for_producer, &q->lock, NVT_NEVER);
    unlock(q);
    return !nvt_cancelled(&q->stop);
}

static LOCKED void wake_consumers_locked(nvt_chunk_queue *q)
{
    pthread_cond_broadcast(&q->for_workers);
    pthread_cond_broadcast(&q->for_stitcher);
}

void nvt_chunk_queue_add(nvt_chunk_queue *q, nvt_chunk *chunk)
{
    lock(q);
    chunk->input.to = q->serial.range.to;
    chunk->taken = chunk->needs_no_input = chunk->stored;
    *(q->head ? &q->tail->next : &q->head) = chunk;
    q->tail = chunk;
    q->count++;
    q->untaken += !chunk->taken;
    wake_consumers_locked(q);
    unlock(q);
}

bool nvt_chunk_queue_put_packet(nvt_chunk_queue *q, nvt_chunk *chunk, AVPacket *packet, bool boundary)
{
    lock(q);
    while (q->bytes > MAX_BYTES && !q->worker_starved && !chunk->needs_no_input && !nvt_cancelled(&q->stop))
        nvt_cond_wait(&q->for_producer, &q->lock, NVT_NEVER);
    nvt_chunk_input *input = &chunk->input;
    input->packets++;
    if (boundary)
        *(chunk->index && !input->opening ? &input->opening : &input->closing) = input->packets;
    size_t before = chunk->packets.bytes;
    bool added = chunk->needs_no_input || nvt_packet_queue_add(&chunk->packets, packet);
    q->bytes += chunk->packets.bytes - before;
    if (q->worker_starved)
        pthread_cond_broadcast(&q->for_workers);
    q->worker_starved = false;
    unlock(q);
    av_packet_unref(packet);
    return added;
}

void nvt_chunk_queue_set_end(nvt_chunk_queue *q, nvt_chunk *chunk, int64_t to)
{
    lock(q);
    chunk->input.to = to;
    unlock(q);
}

void nvt_chunk_queue_seal(nvt_chunk_queue *q, nvt_chunk *chunk, uint32_t crc)
{
    lock(q);
    chunk->input.crc = crc;
    chunk->sealed = true;
    chunk->finished |= chunk->stored;
    wake_consumers_locked(q);
    unlock(q);
}

void nvt_chunk_queue_end_input(nvt_chunk_queue *q)
{
    lock(q);
    q->all_sealed = true;
    wake_consumers_locked(q);
    unlock(q);
}

nvt_status nvt_chunk_queue_take(nvt_chunk_queue *q, int64_t deadline, nvt_chunk **chunk)
{
    lock(q);
    while (!q->untaken && !q->all_sealed && !nvt_cancelled(&q->stop) &&
           nvt_cond_wait(&q->for_workers, &q->lock, deadline))
        continue;
    nvt_status status = nvt_cancelled(&q->stop) ? NVT_END : q->untaken ? NVT_OK : q->all_sealed ? NVT_END : NVT_AGAIN;
    if (status == NVT_OK) {
        for (*chunk = q->head; (*chunk)->taken;)
            *chunk = (*chunk)->next;
        (*chunk)->taken = true;
        q->untaken--;
        pthread_cond_signal(&q->for_producer);
    }
    unlock(q);
    return status;
}

bool nvt_chunk_queue_take_packet(nvt_chunk_queue *q, nvt_chunk *chunk, AVPacket *packet, int64_t *to)
{
    lock(q);
    while (!chunk->packets.count && !chunk->sealed && !nvt_cancelled(&q->stop)) {
        q->worker_starved = true;
        pthread_cond_signal(&q->for_producer);
        nvt_cond_wait(&q->for_workers, &q->lock, NVT_NEVER);
    }
    bool found = chunk->packets.count && !nvt_cancelled(&q->stop);
    if (found) {
        q->bytes -= chunk->packets.bytes;
        nvt_packet_queue_take(&chunk->packets, packet);
        q->bytes += chunk->packets.bytes;
        pthread_cond_signal(&q->for_producer);
    }
    *to = chunk->input.to;
    unlock(q);
    return found;
}

void nvt_chunk_queue_output_added(nvt_chunk_queue *q)
{
    lock(q);
    pthread_cond_signal(&q->for_stitcher);
    unlock(q);
}

bool nvt_chunk_queue_wait_for_seal(nvt_chunk_queue *q, nvt_chunk *chunk, nvt_chunk_input *input)
{
    lock(q);
    chunk->needs_no_input = true;
    q->bytes -= chunk->packets.bytes;
    nvt_packet_queue_drop(&chunk->packets, chunk->packets.count);
    pthread_cond_signal(&q->for_producer);
    while (!chunk->sealed && !nvt_cancelled(&q->stop))
        nvt_cond_wait(&q->for_workers, &q->lock, NVT_NEVER);
    *input = chunk->input;
    unlock(q);
    return !nvt_cancelled(&q->stop);
}

void nvt_chunk_queue_finish(nvt_chunk_queue *q, nvt_chunk *chunk)
{
    lock(q);
    chunk->finished = true;
    wake_consumers_locked(q);
    unlock(q);
}

static LOCKED bool all_finished_locked(const nvt_chunk_queue *q)
{
    const nvt_chunk *chunk = q->head;
    while (chunk && chunk->finished)
        chunk = chunk->next;
    return !chunk;
}

void nvt_chunk_queue_wait_for_others(nvt_chunk_queue *q)
{
    lock(q);
    while (!all_finished_locked(q) && !nvt_cancelled(&q->stop))
        nvt_cond_wait(&q->for_workers, &q->lock, NVT_NEVER);
    unlock(q);
}

nvt_status nvt_chunk_queue_wait_for_head(nvt_chunk_queue *q, bool (*has_output)(void *user, const nvt_chunk *),
                                         void *user, nvt_chunk **chunk, nvt_error *err)
{
    nvt_status status;
    lock(q);
    while ((status = q->error.status) == NVT_OK && !(q->head && (q->head->finished || has_output(user, q->head)))) {
        bool in_work = q->head && q->head->taken && !q->head->stored;
        if (!in_work && (nvt_cancelled(&q->stop) || (!q->head && q->all_sealed))) {
            status = NVT_END;
            break;
        }
        nvt_cond_wait(&q->for_stitcher, &q->lock, NVT_NEVER);
    }
    *chunk = q->head;
    if (status < 0)
        nvt_pass_error(err, &q->error);
    unlock(q);
    return status;
}

void nvt_chunk_queue_remove_head(nvt_chunk_queue *q)
{
    lock(q);
    nvt_chunk *chunk = q->head;
    q->head = chunk->next;
    q->count--;
    pthread_cond_signal(&q->for_producer);
    unlock(q);
    nvt_chunk_destroy(q, &chunk);
}

int nvt_chunk_queue_untaken(nvt_chunk_queue *q)
{
    lock(q);
    int untaken = q->untaken;
    unlock(q);
    return untaken;
}

bool nvt_chunk_queue_expect_workers(nvt_chunk_queue *q, int workers)
{
    if (atomic_exchange(&q->workers, workers) == workers)
        return false;
    lock(q);
    pthread_cond_signal(&q->for_producer);
    unlock(q);
    return true;
}
