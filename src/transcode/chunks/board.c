#include "transcode/chunks/board.h"

#include "core/error.h"

nvt_status nvt_board_init(nvt_board *b, nvt_error *err)
{
    b->workers = 1;
    pthread_mutex_init(&b->lock, NULL);
    nvt_cond_init(&b->for_dealer);
    nvt_cond_init(&b->for_workers);
    nvt_cond_init(&b->for_joiner);
    return nvt_cancel_init(&b->stop, err);
}

void nvt_board_free(nvt_board *b)
{
    while (b->head) {
        nvt_chunk *chunk = b->head;
        b->head = chunk->next;
        nvt_chunk_destroy(b, &chunk);
    }
    nvt_cancel_destroy(&b->stop);
    pthread_cond_destroy(&b->for_dealer);
    pthread_cond_destroy(&b->for_workers);
    pthread_cond_destroy(&b->for_joiner);
    pthread_mutex_destroy(&b->lock);
}

void nvt_board_stop(nvt_board *b, const nvt_error *cause)
{
    pthread_mutex_lock(&b->lock);
    if (cause && cause->status != NVT_ERR_CANCELLED && b->error.status == NVT_OK)
        b->error = *cause;
    nvt_cancel_set(&b->stop);
    pthread_cond_broadcast(&b->for_dealer);
    pthread_cond_broadcast(&b->for_workers);
    pthread_cond_broadcast(&b->for_joiner);
    pthread_mutex_unlock(&b->lock);
}

void nvt_board_wake(nvt_board *b, pthread_cond_t *who)
{
    pthread_mutex_lock(&b->lock);
    pthread_cond_broadcast(who);
    pthread_mutex_unlock(&b->lock);
}

nvt_status nvt_board_fail(const nvt_board *b, int code, nvt_error *err)
{
    if (b->folder.path)
        return nvt_fail(err, NVT_ERR_OUTPUT, "cannot keep a chunk in %s: %s; check that folder, and run this again",
                        b->folder.path, av_err2str(code));
    return nvt_fail(err, NVT_ERR_OUTPUT, "cannot keep a chunk in a temporary file: %s; make room beside the output",
                    av_err2str(code));
}

nvt_chunk *nvt_chunk_create(const nvt_board *b)
{
    int rungs = b->serial.encoders.count;
    nvt_chunk *chunk = calloc(1, sizeof *chunk + (size_t)rungs * sizeof *chunk->pieces);
    for (int i = 0; chunk && i < rungs; i++)
        chunk->pieces[i].file.fd = -1;
    return chunk;
}

void nvt_chunk_destroy(const nvt_board *b, nvt_chunk **chunk)
{
    if (!*chunk)
        return;
    for (int i = 0; i < b->serial.encoders.count; i++)
        nvt_staged_close(&(*chunk)->pieces[i].file);
    nvt_backlog_free(&(*chunk)->packets);
    free(*chunk);
    *chunk = NULL;
}
