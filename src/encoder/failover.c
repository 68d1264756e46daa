/* What follows a runner's failure, for jobs and other callers alike.
 *
 * | The error is       | The GPU                | The session                                                  |
 * | the device's       | is taken out of service | is replaced, under failover=on                              |
 * | a lack of memory   | stays                   | is replaced for a caller that replays; else the encoder ends |
 * | the caller's       | stays                   | likewise: a job's frames are ours, so the driver is at fault |
 *
 * The pictures that were in the session become NVT_PACKET_LOST packets, or the caller is asked to send them again. */
#include "encoder/runner.h"

#include "core/error.h"
#include "core/log.h"

#include <stdio.h>

enum { MAX_FRUITLESS_FAILOVERS = 3 };

static NVT_LOCKED void report_lost_locked(nvt_instance *instance, nvt_runner *runner)
{
    uint64_t first =
        runner->staged_count > NVT_COUNT(runner->inflight) ? runner->staged_count - NVT_COUNT(runner->inflight) : 0;
    for (uint64_t id = first; id < runner->staged_count; id++) {
        const nvt_inflight *inflight = nvt_runner_inflight(runner, id);
        if (!inflight->pending)
            continue;
        instance->counters.stats.lost++;
        nvt_packet_node *node = nvt_packet_node_empty();
        if (!node)
            continue;
        node->packet.pts = node->packet.dts = inflight->props.pts;
        node->packet.duration = inflight->props.duration;
        node->packet.opaque = inflight->props.opaque;
        node->packet.flags = NVT_PACKET_LOST;
        nvt_instance_deliver_locked(instance, node);
    }
}

/* Takes the instance back to where it was when it was sent the last frame that has been delivered. */
static NVT_LOCKED void ask_for_replay_locked(nvt_instance *instance, nvt_runner *runner, const nvt_error *cause)
{
    uint64_t undelivered = runner->staged_count - runner->delivered;
    if (undelivered)
        instance->gop_position = nvt_runner_inflight(runner, runner->delivered)->gop_position;
    nvt_dts_forget(&instance->dts_generator, (unsigned)undelivered, instance->delivered_pts);
    if (!instance->replay_due)
        instance->replay_cause = *cause;
    instance->replay_due = true;
    instance->draining &= instance->drain_after == NVT_NO_DRAIN;
    instance->last_sent_pts = instance->delivered_pts;
    nvt_instance_wake_locked(instance);
    nvt_instance_drop_frames_locked(instance);
}

/* More B-frames would take DTS back to times that have been given out. */
nvt_settings nvt_instance_successor_settings_locked(const nvt_instance *instance)
{
    nvt_settings wanted = instance->wanted;
    const nvt_settings *now = &instance->settings;
    wanted.size = now->size;
    wanted.max_size = now->max_size;
    wanted.fit_size = false;
    wanted.bit_depth = now->bit_depth;
    wanted.chroma = now->chroma;
    wanted.origin[NVT_OPT_bit_depth] = wanted.origin[NVT_OPT_chroma] = NVT_FROM_USER;
    wanted.bframes = now->bframes;
    wanted.preferred[NVT_OPT_bframes] = true;
    if (wanted.gop.frames <= 0 && now->scenecut != 1)
        wanted.gop = now->gop;
    return wanted;
}

/* A stream that is under way should not end for want of a slot. */
static NVT_LOCKED nvt_settings successor_settings_locked(const nvt_instance *instance, bool has_claim, bool in_software)
{
    nvt_settings wanted = nvt_instance_successor_settings_locked(instance);
    if (in_software)
        wanted.backend = NVT_BACKEND_SOFTWARE;
    /* A hung session keeps its slot, and a ladder's other rungs will free none while they wait for this one. */
    if (wanted.when_full == NVT_FULL_WAIT && instance->grouped && !has_claim)
        wanted.when_full = NVT_FULL_FAIL;
    if (wanted.when_full == NVT_FULL_FAIL && wanted.backend == NVT_BACKEND_AUTO)
        wanted.when_full = NVT_FULL_SOFTWARE;
    return wanted;
}

/* Takes over the claim. Lets go of the lock meanwhile. */
static NVT_LOCKED nvt_status replace_locked(nvt_instance *instance, nvt_claim *claim, bool in_software, nvt_error *err)
{
    nvt_lease lease = {.wanted = successor_settings_locked(instance, claim != NULL, in_software),
                       .given_context = instance->given_context,
                       .claim = claim};
    nvt_instance_unlock(instance);
    nvt_status status = nvt_leases_take(&(nvt_lease *){&lease}, 1, &instance->stop, err);
    nvt_instance_lock(instance);
    if (status != NVT_OK)
        return status;
    status = instance->stopping ? nvt_fail(err, NVT_ERR_CANCELLED, "the encoder was closed")
                                : nvt_runner_start_locked(instance, &lease, err);
    if (status != NVT_OK) {
        nvt_instance_unlock(instance);
        nvt_lease_leave(&lease);
        nvt_instance_lock(instance);
    }
    return status;
}

static NVT_LOCKED void announce_locked(nvt_instance *instance, const nvt_error *cause)
{
    nvt_stats *stats = &instance->counters.stats;
    stats->failovers++;
    snprintf(stats->reason, sizeof stats->reason, "%.*s", (int)sizeof stats->reason - 1, cause->message);
    if (instance->replay) /* the caller knows better what comes next */
        return;
    int gpu = stats->gpu;
    nvt_instance_unlock(instance);
    if (gpu >= 0)
        nvt_log(NVT_LOG_WARNING, "%s. Going on with GPU %d", cause->message, gpu);
    else
        nvt_log(NVT_LOG_WARNING, "%s. Going on in software", cause->message);
    nvt_instance_lock(instance);
}

/* If so, the other GPU may be the one that failed. Should it be the session's own, opening there again will show it. */
static NVT_LOCKED bool reads_another_gpu_locked(const nvt_runner *runner)
{
    for (uint64_t id = runner->submitted; id < runner->staged_count; id++) {
        const nvt_frame *frame = &runner->staged[id % NVT_MAX_STAGED].stand_in;
        if (frame->memory == NVT_MEMORY_CUDA && nvt_context_gpu_of(frame->cuda_context) != runner->gpu)
            return true;
    }
    return false;
}

bool nvt_failover_locked(nvt_instance *instance, const nvt_guard *guard, bool hung)
{
    nvt_runner *runner = instance->runner;
    const nvt_gpu *gpu = runner->gpu;
    nvt_error cause = runner->failure, refusal;
    bool device_failed = cause.status == NVT_ERR_DEVICE;
    bool foreign = reads_another_gpu_locked(runner);
    bool blames_gpu = device_failed && gpu && !foreign;
    if (blames_gpu)
        nvt_set_error(&cause, NVT_ERR_DEVICE, "GPU %d (%s) failed: %s", gpu->index, gpu->name, cause.message);
    bool driver_refused = cause.status == NVT_ERR_NO_MEMORY || cause.status == NVT_ERR_INVALID;
    bool curable = instance->replay ? device_failed || (driver_refused && (gpu || foreign)) : device_failed && gpu;
    int fruitless = ++instance->fruitless_failovers;
    bool moving = curable && instance->wanted.failover && fruitless <= MAX_FRUITLESS_FAILOVERS;
    bool in_software = !gpu || (fruitless == MAX_FRUITLESS_FAILOVERS && instance->wanted.backend == NVT_BACKEND_AUTO);

    instance->forces_gop = true;
    if (moving && instance->replay)
        ask_for_replay_locked(instance, runner, &cause);
    else if (moving)
        report_lost_locked(instance, runner);
    if (!instance->runner) /* closed meanwhile */
        return false;
    nvt_guard closing = {.timeout = guard->timeout, .cancel = guard->cancel, .deadline = nvt_deadline(guard->timeout)};
    nvt_claim *claim = nvt_runner_retire_locked(instance, hung ? NULL : &closing);
    nvt_instance_unlock(instance);
    if (blames_gpu)
        nvt_scheduler_avoid(gpu);
    if (!moving)
        nvt_claim_release(&claim);
    nvt_instance_lock(instance);

    if (moving && replace_locked(instance, claim, in_software, &refusal) == NVT_OK) {
        announce_locked(instance, &cause);
        return true;
    }
    if (moving && refusal.status == NVT_ERR_CANCELLED)
        cause = refusal;
    else if (moving)
        nvt_set_error(&cause, NVT_ERR_DEVICE, "%s. Nothing can take over: %s", cause.message, refusal.message);
    nvt_instance_fail_locked(instance, &cause);
    return false;
}
