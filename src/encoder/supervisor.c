/* The thread that notices a failed or silent GPU, and moves the stream off it. */
#include "encoder/lane.h"

#include "core/error.h"
#include "core/log.h"

#include <stdio.h>

/* A hang is one call seen at several looks in a row. Counting looks instead of time means that a process that was
 * stopped, or a machine that slept, does not wake to a false alarm. */
enum { LOOKS = 4, MAX_FRUITLESS_FAILOVERS = 3 };

typedef struct watch {
    nvt_call_count seen;
    int looks;
} watch;

static bool is_stuck(watch *thread, nvt_call_count calls)
{
    thread->looks = calls % 2 == 1 && calls == thread->seen ? thread->looks + 1 : 0;
    thread->seen = calls;
    return thread->looks >= LOOKS;
}

/* Returns when the lane has failed or the stream stops; true if the lane hung. */
static bool watch_lane(nvt_stream *stream)
{
    watch feeder = {0}, collector = {0};
    int64_t next_look = 0;
    for (nvt_lane *lane; !nvt_cancelled(&stream->stop) && (lane = stream->lane)->failure.status == NVT_OK;) {
        /* A software encoder may take as long as it likes. */
        bool timed = stream->tally.stats.gpu >= 0 && stream->hang_timeout >= 0;
        if (timed && nvt_now() >= next_look) {
            bool idle = lane->feeder_calls == feeder.seen && lane->collector_calls == collector.seen &&
                        feeder.seen % 2 == 0 && collector.seen % 2 == 0;
            bool stuck = is_stuck(&feeder, lane->feeder_calls);
            if (is_stuck(&collector, lane->collector_calls) || stuck) {
                nvt_set_error(&lane->failure, NVT_ERR_DEVICE,
                              "the driver has not answered for %g s; look for Xid errors "
                              "in the kernel's log",
                              stream->hang_timeout);
                return true;
            }
            stream->supervisor_asleep = idle;
            next_look = idle ? 0 : nvt_deadline(stream->hang_timeout / LOOKS);
        }
        nvt_cond_wait(&stream->alarm, &stream->lock, next_look ? next_look : NVT_NEVER);
    }
    return false;
}

/* Lets go of the lock meanwhile. */
static nvt_status move(nvt_stream *stream, nvt_claim *claim, nvt_error *err)
{
    nvt_seat seat = {.wanted = stream->wanted, .given_context = stream->given_context, .claim = claim};
    /* A stream that is under way should not end for want of a slot, nor change its format. More B-frames would
     * take DTS back to times that have been given out. */
    if (seat.wanted.when_full == NVT_FULL_FAIL && seat.wanted.backend == NVT_BACKEND_AUTO)
        seat.wanted.when_full = NVT_FULL_SOFTWARE;
    seat.wanted.size = stream->settings.size;
    seat.wanted.max_size = stream->settings.max_size;
    seat.wanted.fit_size = false;
    seat.wanted.bit_depth = stream->settings.bit_depth;
    seat.wanted.chroma = stream->settings.chroma;
    seat.wanted.origin[NVT_OPT_bit_depth] = seat.wanted.origin[NVT_OPT_chroma] = NVT_FROM_USER;
    seat.wanted.bframes = stream->settings.bframes;
    pthread_mutex_unlock(&stream->lock);
    nvt_status status = nvt_seats_take(&(nvt_seat *){&seat}, 1, &stream->stop, err);
    pthread_mutex_lock(&stream->lock);
    if (status != NVT_OK)
        return status;
    if (!nvt_cancelled(&stream->stop))
        return nvt_lane_start(stream, &seat, err);
    pthread_mutex_unlock(&stream->lock);
    nvt_seat_leave(&seat);
    pthread_mutex_lock(&stream->lock);
    return nvt_fail(err, NVT_ERR_CANCELLED, "the encoder was closed");
}

static void without_lock(nvt_stream *stream, const nvt_gpu *avoid, nvt_claim *release)
{
    pthread_mutex_unlock(&stream->lock);
    if (avoid)
        nvt_scheduler_avoid(avoid);
    if (release)
        nvt_claim_release(&release);
    pthread_mutex_lock(&stream->lock);
}

/* False if the stream is at its end. */
static bool recover(nvt_stream *stream, bool hung, int *fruitless)
{
    nvt_stats *stats = &stream->tally.stats;
    const nvt_gpu *gpu = nvt_seat_card(&stream->lane->seat).gpu;
    nvt_error cause = stream->lane->failure, refusal;
    bool gpu_failed = gpu && cause.status == NVT_ERR_DEVICE;
    if (gpu_failed)
        nvt_set_error(&cause, NVT_ERR_DEVICE, "GPU %d (%s) failed: %s", gpu->index, gpu->name, cause.message);
    *fruitless = stream->lane->collected > 0 ? 1 : *fruitless + 1;
    bool moving = gpu_failed && stream->wanted.failover && *fruitless <= MAX_FRUITLESS_FAILOVERS;

    nvt_claim *claim = nvt_lane_retire(stream, hung ? 0 : nvt_deadline(stream->hang_timeout), moving);
    without_lock(stream, gpu_failed ? gpu : NULL, moving ? NULL : claim);
    if (moving && move(stream, claim, &refusal) == NVT_OK) {
        stats->failovers++;
        snprintf(stats->reason, sizeof stats->reason, "%.*s", (int)sizeof stats->reason - 1, cause.message);
        int now_on = stats->gpu;
        pthread_mutex_unlock(&stream->lock);
        if (now_on >= 0)
            nvt_log(NVT_LOG_WARNING, "%s. Going on with GPU %d", cause.message, now_on);
        else
            nvt_log(NVT_LOG_WARNING, "%s. Going on in software", cause.message);
        pthread_mutex_lock(&stream->lock);
        return true;
    }
    if (moving)
        nvt_set_error(&cause, NVT_ERR_DEVICE, "%s. Nothing can take over: %s", cause.message, refusal.message);
    nvt_stream_fail(stream, &cause);
    return false;
}

void *nvt_supervise(void *arg)
{
    nvt_stream *stream = arg;
    int fruitless = 0;
    pthread_mutex_lock(&stream->lock);
    for (bool going = true; going;) {
        bool hung = watch_lane(stream);
        going = !nvt_cancelled(&stream->stop) && recover(stream, hung, &fruitless);
    }
    stream->supervisor_done = true;
    pthread_cond_broadcast(&stream->settled);
    pthread_mutex_unlock(&stream->lock);
    nvt_stream_unref(stream);
    return NULL;
}
