#include "transcode/chunks/stitcher.h"

#include "core/error.h"

nvt_status nvt_stitcher_init(nvt_stitcher *s, nvt_chunk_queue *queue, nvt_error *err)
{
    s->queue = queue;
    for (int i = 0; i < queue->serial.encoders.count; i++) {
        nvt_rung_state *rung = &s->rungs[i];
        rung->latest_pts = INT64_MIN;
        rung->next = av_packet_alloc();
        if (!rung->next)
            return nvt_no_memory(err);
    }
    return NVT_OK;
}

/* Whether each rung's next packet is known. */
static bool has_output(void *stitcher, const nvt_chunk *chunk)
{
    const nvt_stitcher *s = stitcher;
    for (int i = 0; i < s->queue->serial.encoders.count; i++)
        if (!s->rungs[i].loaded && !nvt_packet_file_has_more(&chunk->files[i]))
            return false;
    return true;
}

static nvt_status wait_for_head(nvt_stitcher *s, nvt_chunk **chunk, nvt_error *err)
{
    return nvt_chunk_queue_wait_for_head(s->queue, has_output, s, chunk, err);
}

/* Finds the rung whose packet comes next; NULL at the chunk's end. */
static nvt_status load(nvt_stitcher *s, nvt_chunk *chunk, bool stopping, nvt_rung_state **first, nvt_error *err)
{
    *first = NULL;
    for (int i = 0; i < s->queue->serial.encoders.count; i++) {
        nvt_rung_state *rung = &s->rungs[i];
        if (!rung->loaded && nvt_packet_file_has_more(&chunk->files[i])) {
            int code = nvt_packet_file_take(&chunk->files[i], rung->next);
            if (code < 0)
                return nvt_chunk_queue_fail(s->queue, code, err);
            rung->next->stream_index = i;
            rung->loaded = true;
            nvt_restamp(&rung->restamper, rung->next, s->queue->serial.video_params->time_base);
        }
        bool may_end = stopping && rung->next->pts > rung->latest_pts && rung->latest_pts != INT64_MIN;
        if (rung->loaded && !may_end && (!*first || rung->next->dts < (*first)->next->dts))
            *first = rung;
    }
    return NVT_OK;
}

static void retire(nvt_stitcher *s, const nvt_chunk *chunk)
{
    nvt_chunk_queue *q = s->queue;
    s->chunks++;
    s->sums.broken += chunk->trailer.broken;
    s->sums.mistimed += chunk->trailer.mistimed;
    s->sums.flags |= chunk->trailer.flags;
    for (int i = 0; i < q->serial.encoders.count; i++)
        nvt_restamper_switch(&s->rungs[i].restamper);
    nvt_chunk_queue_remove_head(q);
}

nvt_status nvt_stitcher_advance(nvt_stitcher *s, int64_t until, nvt_error *err)
{
    const nvt_encoder_group_params *out = &s->queue->serial.encoders;
    for (;;) {
        if (nvt_cancelled(out->cancel))
            nvt_chunk_queue_stop(s->queue, NULL);
        nvt_chunk *chunk = NULL;
        nvt_rung_state *rung = NULL;
        nvt_status status = wait_for_head(s, &chunk, err);
        bool stopping = nvt_cancelled(&s->queue->stop);
        if (status == NVT_OK)
            status = load(s, chunk, stopping, &rung, err);
        if (status != NVT_OK || (rung && rung->next->dts > until))
            return status;
        if (!rung && stopping) /* the chunk may have been cut short, so none can follow it */
            return nvt_cancelled(out->cancel) ? NVT_END : wait_for_head(s, &chunk, err);
        if (!rung) {
            retire(s, chunk);
            continue;
        }
        rung->latest_pts = FFMAX(rung->latest_pts, rung->next->pts);
        rung->loaded = false;
        status = out->take(out->user, rung->next, err);
        av_packet_unref(rung->next);
        if (status != NVT_OK)
            return status;
    }
}

void nvt_stitcher_free(nvt_stitcher *s)
{
    for (int i = 0; i < NVT_MAX_RUNGS; i++)
        av_packet_free(&s->rungs[i].next);
}
