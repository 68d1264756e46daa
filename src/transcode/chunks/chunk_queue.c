#include "transcode/chunks/chunk_queue.h"

#include "core/error.h"

nvt_status nvt_chunk_queue_init(nvt_chunk_queue *q, nvt_error *err)
{
    q->workers = 1;
    pthread_mutex_init(&q->lock, NULL);
    nvt_cond_init(&q->for_producer);
    nvt_cond_init(&q->for_workers);
    nvt_cond_init(&q->for_stitcher);
    return nvt_cancel_init(&q->stop, err);
}

void nvt_chunk_queue_free(nvt_chunk_queue *q)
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
    pthread_mutex_lock(&q->lock);
    if (cause && cause->status != NVT_ERR_CANCELLED && q->error.status == NVT_OK)
        q->error = *cause;
    nvt_cancel_set(&q->stop);
    pthread_cond_broadcast(&q->for_producer);
    pthread_cond_broadcast(&q->for_workers);
    pthread_cond_broadcast(&q->for_stitcher);
    pthread_mutex_unlock(&q->lock);
}

void nvt_chunk_queue_wake(nvt_chunk_queue *q, pthread_cond_t *who)
{
    pthread_mutex_lock(&q->lock);
    pthread_cond_broadcast(who);
    pthread_mutex_unlock(&q->lock);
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
    free(*chunk);
    *chunk = NULL;
}
