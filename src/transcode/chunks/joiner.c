#include "transcode/chunks/joiner.h"

#include "core/error.h"

nvt_status nvt_joiner_init(nvt_joiner *j, nvt_board *board, nvt_error *err)
{
    j->board = board;
    for (int i = 0; i < board->serial.encoders.count; i++) {
        nvt_strand *s = &j->strands[i];
        s->last_dts = s->latest_pts = s->chunk_start = INT64_MIN;
        s->next = av_packet_alloc();
        if (!s->next)
            return nvt_no_memory(err);
    }
    return NVT_OK;
}

/* With the lock. Whether each rung's next packet is known, or that it has none. */
static bool is_ready(const nvt_joiner *j, const nvt_chunk *chunk)
{
    for (int i = 0; i < j->board->serial.encoders.count && !chunk->done; i++)
        if (!j->strands[i].loaded && !nvt_piece_has_more(&chunk->pieces[i]))
            return false;
    return true;
}

static nvt_status wait_for_head(nvt_joiner *j, nvt_chunk **chunk, nvt_error *err)
{
    nvt_board *b = j->board;
    nvt_status status = NVT_OK;
    pthread_mutex_lock(&b->lock);
    while ((status = b->error.status) == NVT_OK && !((*chunk = b->head) && is_ready(j, *chunk))) {
        bool in_work = *chunk && (*chunk)->taken && !(*chunk)->stored; /* its worker will bring it to an end */
        if (!in_work && (nvt_cancelled(&b->stop) || (!*chunk && b->all_dealt))) {
            status = NVT_END;
            break;
        }
        nvt_cond_wait(&b->for_joiner, &b->lock, NVT_NEVER);
    }
    if (status < 0)
        nvt_pass_error(err, &b->error);
    pthread_mutex_unlock(&b->lock);
    return status;
}

/* An encoder makes up the DTS values that lie before its first picture. In one run they are the PTS values of the last
 * pictures before it. */
static void restamp(nvt_strand *s, AVPacket *packet)
{
    if (s->chunk_start == INT64_MIN)
        s->chunk_start = packet->pts;
    int64_t known = FFMIN(s->count, (int64_t)NVT_COUNT(s->recent)), earliest = s->chunk_start;
    for (int64_t i = 0; i < known; i++)
        if (s->recent[i] > s->last_dts)
            earliest = FFMIN(earliest, s->recent[i]);
    bool made_up = packet->dts < s->chunk_start;
    if (made_up && earliest < s->chunk_start)
        packet->dts = earliest;
    if (s->count)
        packet->dts = FFMAX(packet->dts, s->last_dts + 1);
    packet->pts = FFMAX(packet->pts, packet->dts);
    s->last_dts = packet->dts;
    s->recent[s->count++ % (int64_t)NVT_COUNT(s->recent)] = packet->pts;
}

/* Finds the rung whose packet comes next; NULL at the chunk's end. */
static nvt_status load(nvt_joiner *j, nvt_chunk *chunk, bool stopping, nvt_strand **first, nvt_error *err)
{
    *first = NULL;
    for (int i = 0; i < j->board->serial.encoders.count; i++) {
        nvt_strand *s = &j->strands[i];
        if (!s->loaded && nvt_piece_has_more(&chunk->pieces[i])) {
            int code = nvt_piece_take(&chunk->pieces[i], s->next);
            if (code < 0)
                return nvt_board_fail(j->board, code, err);
            s->next->stream_index = i;
            s->loaded = true;
            restamp(s, s->next);
        }
        bool may_end = stopping && s->next->pts > s->latest_pts && s->latest_pts != INT64_MIN;
        if (s->loaded && !may_end && (!*first || s->next->dts < (*first)->next->dts))
            *first = s;
    }
    return NVT_OK;
}

static void retire(nvt_joiner *j, nvt_chunk *chunk)
{
    nvt_board *b = j->board;
    pthread_mutex_lock(&b->lock);
    b->head = chunk->next;
    b->count--;
    pthread_cond_signal(&b->for_dealer);
    pthread_mutex_unlock(&b->lock);
    j->chunks++;
    j->sums.broken += chunk->label.broken;
    j->sums.mistimed += chunk->label.mistimed;
    j->sums.flags |= chunk->label.flags;
    for (int i = 0; i < b->serial.encoders.count; i++)
        j->strands[i].chunk_start = INT64_MIN;
    nvt_chunk_destroy(b, &chunk);
}

nvt_status nvt_joiner_advance(nvt_joiner *j, int64_t until, nvt_error *err)
{
    const nvt_bank_params *out = &j->board->serial.encoders;
    for (;;) {
        if (nvt_cancelled(out->cancel))
            nvt_board_stop(j->board, NULL);
        nvt_chunk *chunk = NULL;
        nvt_strand *s = NULL;
        nvt_status status = wait_for_head(j, &chunk, err);
        bool stopping = nvt_cancelled(&j->board->stop);
        if (status == NVT_OK)
            status = load(j, chunk, stopping, &s, err);
        if (status != NVT_OK || (s && s->next->dts > until))
            return status;
        if (!s && stopping) /* the chunk may have been cut short, so none can follow it */
            return nvt_cancelled(out->cancel) ? NVT_END : wait_for_head(j, &chunk, err);
        if (!s) {
            retire(j, chunk);
            continue;
        }
        s->latest_pts = FFMAX(s->latest_pts, s->next->pts);
        s->loaded = false;
        status = out->take(out->user, s->next, err);
        av_packet_unref(s->next);
        if (status != NVT_OK)
            return status;
    }
}

void nvt_joiner_free(nvt_joiner *j)
{
    for (int i = 0; i < NVT_MAX_RUNGS; i++)
        av_packet_free(&j->strands[i].next);
}
