#include "transcode/output/branch.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/packet_marks.h"
#include "transcode/common/packet_queue.h"

#define LIVE_QUEUE_BYTES (64 << 20)
#define FILE_QUEUE_BYTES (8 << 20)
/* Seconds. */
#define POLL_TIME 0.05
#define FIRST_PAUSE 0.5
#define LONGEST_PAUSE 8.0

struct nvt_branch {
    nvt_destination *destination;
    nvt_sink_params params;
    nvt_cancel cancel; /* the job's, passed on; or the branch is being closed */
    const AVFormatContext *stream_list;
    pthread_t thread;
    bool running, opened;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    nvt_packet_queue queue;
    bool gap; /* packets were dropped before the first in the queue */
    bool ending, finishing, whole, ended;
    nvt_error error;  /* the first reason why it is not whole */
    int64_t hopeless; /* when a branch that is down counts as gone; else NVT_NEVER */

    /* The thread's own. */
    bool down;
    int64_t up_since;   /* NVT_NEVER from a failure until it writes again */
    int64_t down_since; /* at the latest failure */
    int64_t downtime;   /* before that, since it last stayed up for long */
    int64_t retry_at;
    double pause;
    nvt_output_start resumption;
    int64_t pictured;       /* the latest time of any rung */
    uint64_t keyless_rungs; /* a bit for each that waits for a key frame */

    /* A recording that fails goes on from the key frame before, so that it lacks nothing that came while it had room.
     */
    bool keeps_backlog;
    nvt_packet_queue backlog; /* from a key frame on; an entry's time is set once it has been written */
};

static const nvt_output *output_of(const nvt_branch *b)
{
    return nvt_destination_output(b->destination);
}

static bool is_retried(const nvt_branch *b)
{
    return b->params.live_input && b->params.settings->reconnect != 0;
}

static nvt_status open_destination(nvt_branch *b, nvt_error *err)
{
    b->opened = true;
    return nvt_destination_open(b->destination, err);
}

/* A pipe is left for the thread, since it waits for its reader. */
static nvt_status open_unless_pipe(nvt_branch *b, nvt_error *err)
{
    b->opened = false;
    return nvt_output_is_pipe(output_of(b)->name) ? NVT_OK : open_destination(b, err);
}

nvt_status nvt_branch_create(nvt_destination_params params, nvt_branch **branch, nvt_error *err)
{
    nvt_branch *b = calloc(1, sizeof *b);
    nvt_status status = b ? nvt_cancel_init(&b->cancel, err) : nvt_no_memory(err);
    if (status != NVT_OK) {
        free(b);
        return status;
    }
    *branch = b;
    pthread_mutex_init(&b->lock, NULL);
    nvt_cond_init(&b->changed);
    b->params = params.sink;
    params.sink.cancel = &b->cancel;
    params.retried = is_retried(b);
    status = nvt_destination_create(&params, &b->destination, err);
    if (status != NVT_OK)
        return status;
    const nvt_container *container = output_of(b)->container;
    b->keeps_backlog = is_retried(b) && container->format && !container->live && container->segment <= 0 &&
                       !nvt_output_is_pipe(output_of(b)->name);
    return open_unless_pipe(b, err);
}

static bool is_leading_key(const AVPacket *packet)
{
    return packet->stream_index == 0 && (packet->flags & AV_PKT_FLAG_KEY);
}

static void drop_backlog(nvt_branch *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const nvt_packet_queue_entry *entry = nvt_packet_queue_at(&b->backlog, i);
        output_of(b)->health->dropped += entry->packet->stream_index == 0 && entry->time == AV_NOPTS_VALUE;
    }
    nvt_packet_queue_drop(&b->backlog, count);
}

static void trim_backlog(nvt_branch *b)
{
    size_t key = b->backlog.count;
    while (key > 0 && !is_leading_key(nvt_packet_queue_at(&b->backlog, --key)->packet))
        continue;
    drop_backlog(b, key);
}

/* NULL if the packet is not kept. */
static nvt_packet_queue_entry *add_to_backlog(nvt_branch *b, const AVPacket *packet)
{
    if (b->backlog.bytes > LIVE_QUEUE_BYTES || (!b->down && is_leading_key(packet)))
        drop_backlog(b, b->backlog.count);
    AVPacket *copy = b->keeps_backlog && (b->backlog.count || is_leading_key(packet)) ? av_packet_clone(packet) : NULL;
    bool added = copy && nvt_packet_queue_add(&b->backlog, copy);
    av_packet_free(&copy);
    return added ? nvt_packet_queue_at(&b->backlog, b->backlog.count - 1) : NULL;
}

static void go_down(nvt_branch *b, const nvt_error *cause)
{
    /* A success that does not last starts neither a new round of quick tries nor the time of "reconnect". */
    bool was_up = b->up_since != NVT_NEVER, lasted = b->up_since < nvt_now() - (int64_t)(LONGEST_PAUSE * AV_TIME_BASE);
    b->downtime = lasted ? 0 : b->downtime;
    b->down_since = was_up ? nvt_now() : b->down_since;
    b->up_since = NVT_NEVER;
    pthread_mutex_lock(&b->lock);
    if (b->error.status == NVT_OK)
        b->error = *cause;
    if (was_up)
        b->hopeless = nvt_deadline(is_retried(b) ? b->params.settings->reconnect : 0) - b->downtime;
    pthread_mutex_unlock(&b->lock);
    nvt_log(was_up ? NVT_LOG_WARNING : NVT_LOG_INFO, "%s; %s", cause->message,
            is_retried(b) ? "trying it again" : "going on without it");
    nvt_destination_shut(b->destination);
    nvt_destination_tell(b->destination, is_retried(b) ? NVT_OUTPUT_RECONNECTING : NVT_OUTPUT_FAILED);
    b->down = true;
    trim_backlog(b);
    b->pause = lasted ? FIRST_PAUSE : FFMIN(2 * b->pause, LONGEST_PAUSE);
    b->retry_at = is_retried(b) ? nvt_deadline(b->pause) : NVT_NEVER;
}

static int64_t time_of(const nvt_branch *b, const AVPacket *packet)
{
    return av_rescale_q(packet->pts, b->stream_list->streams[packet->stream_index]->time_base, AV_TIME_BASE_Q);
}

static void await_key_frames(nvt_branch *b)
{
    b->keyless_rungs = (UINT64_C(1) << b->params.rungs) - 1;
}

static void resume(nvt_branch *b, const AVPacket *key)
{
    nvt_error cause;
    b->resumption.time = time_of(b, key);
    nvt_status status = open_destination(b, &cause);
    if (status == NVT_OK)
        status = nvt_destination_start(b->destination, b->stream_list, &b->resumption, &cause);
    if (status != NVT_OK) {
        go_down(b, &cause);
        return;
    }
    await_key_frames(b);
    b->down = false;
}

static void come_up(nvt_branch *b)
{
    b->up_since = nvt_now();
    b->downtime += b->up_since - b->down_since;
    output_of(b)->health->reconnections++;
    nvt_log(NVT_LOG_NOTICE, "going on with %s", output_of(b)->shown);
    pthread_mutex_lock(&b->lock);
    b->hopeless = NVT_NEVER;
    pthread_mutex_unlock(&b->lock);
}

static bool is_of_use(nvt_branch *b, const AVPacket *packet)
{
    int index = packet->stream_index;
    if (b->down || time_of(b, packet) < b->resumption.time)
        return false;
    if (index < b->params.rungs && (packet->flags & AV_PKT_FLAG_KEY))
        b->keyless_rungs &= ~(UINT64_C(1) << index);
    return index >= b->params.rungs || !(b->keyless_rungs >> index & 1);
}

/* @p kept is its entry in the backlog, or NULL. */
static void write_packet(nvt_branch *b, AVPacket *packet, nvt_packet_queue_entry *kept)
{
    nvt_error cause;
    if (!is_of_use(b, packet))
        output_of(b)->health->dropped += packet->stream_index == 0 && !kept;
    else if (nvt_destination_write(b->destination, packet, &cause) != NVT_OK)
        go_down(b, &cause);
    else if (kept)
        kept->time = 0;
    if (b->up_since == NVT_NEVER && nvt_destination_is_writing(b->destination))
        come_up(b);
    av_packet_unref(packet);
}

static void resume_from_backlog(nvt_branch *b, AVPacket *blank)
{
    resume(b, nvt_packet_queue_at(&b->backlog, 0)->packet);
    for (size_t i = 0; !b->down && i < b->backlog.count; i++) {
        nvt_packet_queue_entry *entry = nvt_packet_queue_at(&b->backlog, i);
        if (av_packet_ref(blank, entry->packet) >= 0)
            write_packet(b, blank, entry);
    }
}

/* A playlist's rungs go on together, so that takes a key frame which none of them has passed. */
static bool may_resume_at(nvt_branch *b, const AVPacket *packet)
{
    if (output_of(b)->container->segment <= 0)
        return is_leading_key(packet);
    if (packet->stream_index >= b->params.rungs || time_of(b, packet) <= b->pictured)
        return false;
    b->pictured = time_of(b, packet);
    return (packet->flags & AV_PKT_FLAG_KEY) && !(packet->flags & NVT_PKT_FLAG_FAILOVER);
}

static void pass_on(nvt_branch *b, AVPacket *packet)
{
    if (packet->stream_index == 0 && b->resumption.first_pts == AV_NOPTS_VALUE)
        b->resumption.first_pts = packet->pts;
    nvt_packet_queue_entry *kept = add_to_backlog(b, packet);
    bool due = may_resume_at(b, packet) && b->down && nvt_now() >= b->retry_at && !nvt_cancelled(&b->cancel);
    if (due && kept) {
        av_packet_unref(packet);
        resume_from_backlog(b, packet);
        return;
    }
    if (due)
        resume(b, packet);
    write_packet(b, packet, kept);
}

static bool take(nvt_branch *b, AVPacket *packet)
{
    pthread_mutex_lock(&b->lock);
    while (b->queue.count == 0 && !b->ending)
        pthread_cond_wait(&b->changed, &b->lock);
    bool found = b->queue.count > 0;
    if (found)
        nvt_packet_queue_take(&b->queue, packet);
    if (b->gap)
        await_key_frames(b);
    b->gap = false;
    pthread_cond_broadcast(&b->changed);
    pthread_mutex_unlock(&b->lock);
    return found;
}

static void *run(void *branch)
{
    nvt_branch *b = branch;
    nvt_error cause;
    AVPacket *packet = av_packet_alloc();
    nvt_status status = !packet ? nvt_no_memory(&cause) : b->opened ? NVT_OK : open_destination(b, &cause);
    if (status == NVT_OK)
        status = nvt_destination_start(b->destination, b->stream_list, NULL, &cause);
    if (status != NVT_OK)
        go_down(b, &cause);
    while (packet && take(b, packet))
        pass_on(b, packet);
    if (b->down && b->backlog.count)
        resume_from_backlog(b, packet);
    drop_backlog(b, b->backlog.count);
    status = packet && b->finishing && !b->down ? nvt_destination_finish(b->destination, b->whole, &cause) : NVT_OK;
    av_packet_free(&packet);

    pthread_mutex_lock(&b->lock);
    if (status != NVT_OK && b->error.status == NVT_OK)
        b->error = cause;
    b->ended = true;
    pthread_cond_broadcast(&b->changed);
    pthread_mutex_unlock(&b->lock);
    return NULL;
}

nvt_status nvt_branch_start(nvt_branch *b, const AVFormatContext *stream_list, nvt_error *err)
{
    b->stream_list = stream_list;
    b->hopeless = NVT_NEVER;
    b->up_since = b->pictured = INT64_MIN;
    b->resumption = (nvt_output_start){INT64_MIN, AV_NOPTS_VALUE};
    nvt_status status = nvt_thread_start(&b->thread, "nvt-output", run, b, err);
    b->running = status == NVT_OK;
    return status;
}

/* With the lock. */
static void wait_briefly(nvt_branch *b)
{
    if (nvt_cancelled(b->params.cancel))
        nvt_cancel_set(&b->cancel);
    nvt_cond_wait(&b->changed, &b->lock, nvt_deadline(POLL_TIME));
}

/* With the lock. */
static void drop_queue(nvt_branch *b)
{
    if (!b->gap)
        nvt_log(NVT_LOG_WARNING, "%s does not keep up; dropping video until it does", output_of(b)->shown);
    for (size_t i = 0; i < b->queue.count; i++)
        output_of(b)->health->dropped += nvt_packet_queue_at(&b->queue, i)->packet->stream_index == 0;
    nvt_packet_queue_drop(&b->queue, b->queue.count);
    b->gap = true;
}

nvt_status nvt_branch_write(nvt_branch *b, const AVPacket *packet, nvt_error *err)
{
    AVPacket *copy = av_packet_clone(packet);
    pthread_mutex_lock(&b->lock);
    while (!b->params.live_input && !b->ended && b->queue.bytes > FILE_QUEUE_BYTES)
        wait_briefly(b);
    if (b->params.live_input && b->queue.bytes > LIVE_QUEUE_BYTES)
        drop_queue(b);
    if (!b->ended && (!copy || !nvt_packet_queue_add(&b->queue, copy)) && b->error.status == NVT_OK)
        (void)nvt_no_memory(&b->error);
    pthread_cond_broadcast(&b->changed);
    nvt_status status = nvt_now() >= b->hopeless ? nvt_pass_error(err, &b->error) : NVT_OK;
    pthread_mutex_unlock(&b->lock);
    av_packet_free(&copy);
    return status;
}

void nvt_branch_end(nvt_branch *b, bool whole)
{
    pthread_mutex_lock(&b->lock);
    b->ending = b->finishing = true;
    b->whole = whole;
    if (nvt_cancelled(b->params.cancel))
        nvt_cancel_set(&b->cancel);
    pthread_cond_broadcast(&b->changed);
    pthread_mutex_unlock(&b->lock);
}

nvt_status nvt_branch_stop(nvt_branch *b, nvt_error *err)
{
    pthread_mutex_lock(&b->lock);
    if (!b->finishing)
        nvt_cancel_set(&b->cancel);
    if (!b->finishing && !b->params.live_input) /* what is live goes into its recording first */
        nvt_packet_queue_drop(&b->queue, b->queue.count);
    b->ending = true;
    pthread_cond_broadcast(&b->changed);
    /* Such as a pipe that nothing reads. A file's job has no reason to hurry it. */
    int64_t patience = b->params.live_input ? nvt_deadline(b->params.settings->network_timeout) : NVT_NEVER;
    while (b->running && !b->ended) {
        if (nvt_now() >= patience)
            nvt_cancel_set(&b->cancel);
        wait_briefly(b);
    }
    pthread_mutex_unlock(&b->lock);
    if (b->running)
        pthread_join(b->thread, NULL);
    b->running = false;
    if (b->error.status == NVT_ERR_CANCELLED && !nvt_cancelled(b->params.cancel))
        return nvt_fail(err, NVT_ERR_OUTPUT, "nothing was reading %s", output_of(b)->shown);
    if (b->error.status != NVT_OK)
        return nvt_pass_error(err, &b->error);
    if (b->destination && (nvt_destination_gaps(b->destination) > 0 || nvt_destination_dropped(b->destination) > 0))
        return nvt_fail(err, NVT_ERR_OUTPUT, "%s has gaps, since it was slow or away for a while", output_of(b)->shown);
    return NVT_OK;
}

nvt_status nvt_branch_reset(nvt_branch *b, nvt_error *err)
{
    nvt_destination_shut(b->destination);
    nvt_cancel_clear(&b->cancel);
    output_of(b)->health->dropped = 0;
    b->ending = b->ended = b->down = false;
    b->error.status = NVT_OK;
    return open_unless_pipe(b, err);
}

const nvt_destination *nvt_branch_destination(const nvt_branch *b)
{
    return b->destination;
}

void nvt_branch_close(nvt_branch **branch)
{
    nvt_branch *b = *branch;
    if (!b)
        return;
    if (b->running)
        nvt_branch_stop(b, NULL);
    nvt_destination_close(&b->destination);
    nvt_packet_queue_free(&b->queue);
    nvt_packet_queue_free(&b->backlog);
    pthread_cond_destroy(&b->changed);
    pthread_mutex_destroy(&b->lock);
    nvt_cancel_destroy(&b->cancel);
    free(b);
    *branch = NULL;
}
