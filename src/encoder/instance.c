#include "encoder/instance.h"

#include "core/error.h"
#include "core/resolve.h"
#include "encoder/runner.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#define CONDITIONS(i)                                                                    \
    {                                                                                    \
        &(i)->room, &(i)->arrived, &(i)->ready, &(i)->answered, &(i)->ended, &(i)->alarm \
    }

void nvt_queued_frame_release(nvt_queued_frame *queued)
{
    nvt_frame_unref(&queued->frame);
    nvt_side_data_unref(&queued->props.side_data);
}

static NVT_UNCHECKED_LOCKING void destroy(nvt_instance *instance)
{
    for (int i = 0; instance->queue && i < instance->capacity; i++)
        nvt_fence_destroy(&instance->queue[i].fence);
    free(instance->queue);
    nvt_fence_destroy(&instance->spare_fence);
    nvt_frame_pool_destroy(&instance->pool);
    nvt_context_unref(&instance->given_context);
    nvt_config_destroy(&instance->config);
    nvt_config_destroy(&instance->updated_config);
    nvt_cancel_destroy(&instance->stop);
    pthread_cond_t *conds[] = CONDITIONS(instance);
    for (size_t i = 0; i < NVT_COUNT(conds); i++)
        pthread_cond_destroy(conds[i]);
    pthread_mutex_destroy(&instance->lock);
    pthread_mutex_destroy(&instance->control_lock);
    pthread_mutex_destroy(&instance->pool_lock);
    free(instance);
}

void nvt_instance_unref(nvt_instance *instance)
{
    nvt_instance_lock(instance);
    bool last = --instance->refs == 0;
    nvt_instance_unlock(instance);
    if (last)
        destroy(instance);
}

NVT_UNCHECKED_LOCKING nvt_status nvt_instance_create(const nvt_instance_params *params, nvt_instance **out,
                                                     nvt_settings *wanted, nvt_error *err)
{
    nvt_instance *instance = calloc(1, sizeof *instance);
    if (!instance || (params->config && !(instance->config = nvt_config_copy(params->config)))) {
        free(instance);
        return nvt_no_memory(err);
    }
    instance->refs = 1;
    instance->given_context = nvt_context_ref(params->given_context);
    instance->wanted = params->config ? *nvt_config_settings(instance->config) : *params->settings;
    instance->capacity = instance->wanted.queue;
    instance->hang_timeout = instance->wanted.hang_timeout;
    instance->replay = params->replay;
    instance->grouped = params->grouped;
    instance->fd = -1;
    instance->last_sent_pts = instance->delivered_pts = NVT_NO_PTS;
    instance->drain_after = instance->end_after = NVT_NO_DRAIN;
    pthread_cond_t *conds[] = CONDITIONS(instance);
    for (size_t i = 0; i < NVT_COUNT(conds); i++)
        nvt_cond_init(conds[i]);
    pthread_mutex_init(&instance->lock, NULL);
    pthread_mutex_init(&instance->control_lock, NULL);
    pthread_mutex_init(&instance->pool_lock, NULL);

    nvt_status status = nvt_cancel_init(&instance->stop, err);
    instance->stop.parent = params->cancel;
    if (status == NVT_OK && params->config)
        status = nvt_settings_resolve(&instance->wanted, err);
    if (status == NVT_OK && !(instance->queue = calloc((size_t)instance->capacity, sizeof *instance->queue)))
        status = nvt_no_memory(err);
    if (status != NVT_OK) {
        destroy(instance);
        return status;
    }
    *wanted = instance->wanted;
    *out = instance;
    return NVT_OK;
}

nvt_status nvt_instance_await_runner_locked(nvt_instance *instance, nvt_error *err)
{
    while (instance->error.status == NVT_OK &&
           !(instance->runner && instance->runner->has_headers && instance->runner->failure.status == NVT_OK))
        pthread_cond_wait(&instance->ready, &instance->lock);
    return instance->error.status == NVT_OK ? NVT_OK : nvt_pass_error(err, &instance->error);
}

nvt_status nvt_instance_start(nvt_instance *instance, nvt_lease *lease, int fd, nvt_error *err)
{
    instance->packing = nvt_packing_of(&lease->settings);
    nvt_instance_lock(instance);
    instance->fd = fd;
    nvt_status status = nvt_runner_start_locked(instance, lease, err);
    bool taken = status == NVT_OK;
    if (taken)
        status = nvt_thread_start(&instance->watchdog, "nvt-watchdog", nvt_watchdog_run, instance, err);
    instance->has_watchdog = status == NVT_OK;
    instance->refs += instance->has_watchdog;
    if (status == NVT_OK)
        status = nvt_instance_await_runner_locked(instance, err);
    instance->replay_due = false; /* no frame has been sent */
    nvt_instance_unlock(instance);
    if (!taken)
        nvt_lease_leave(lease);
    return status;
}

nvt_claim *nvt_instance_stop(nvt_instance **pointer, const nvt_guard *guard)
{
    nvt_instance *instance = *pointer;
    if (!instance)
        return NULL;
    *pointer = NULL;
    nvt_instance_lock(instance);
    instance->stopping = true;
    nvt_cancel_set(&instance->stop);
    pthread_cond_signal(&instance->alarm);
    nvt_claim *claim = instance->runner ? nvt_runner_retire_locked(instance, guard) : NULL;
    while (instance->has_watchdog && !instance->watchdog_done &&
           nvt_cond_wait(&instance->ended, &instance->lock, guard->deadline))
        continue;
    bool done = instance->watchdog_done;
    nvt_instance_drop_frames_locked(instance);
    nvt_instance_drop_packets_locked(instance);
    if (instance->fd_readable)
        eventfd_read(instance->fd, &(eventfd_t){0});
    instance->fd = -1;
    nvt_instance_unlock(instance);
    if (instance->has_watchdog && done)
        pthread_join(instance->watchdog, NULL);
    else if (instance->has_watchdog)
        pthread_detach(instance->watchdog);
    nvt_instance_unref(instance);
    return claim;
}

void nvt_instance_wake_locked(nvt_instance *instance)
{
    pthread_cond_broadcast(&instance->room);
    pthread_cond_broadcast(&instance->arrived);
    nvt_instance_signal_locked(instance);
}

void nvt_instance_signal_locked(nvt_instance *instance)
{
    bool readable = instance->packets || instance->end_after == 0 || instance->error.status != NVT_OK ||
                    instance->cancelled || instance->replay_due || instance->room_to_report;
    if (instance->fd < 0 || readable == instance->fd_readable)
        return;
    instance->fd_readable = readable;
    if (readable)
        eventfd_write(instance->fd, 1);
    else
        eventfd_read(instance->fd, &(eventfd_t){0});
}

void nvt_instance_deliver_locked(nvt_instance *instance, nvt_packet_node *node)
{
    *(instance->packets ? &instance->last_packet->next : &instance->packets) = node;
    instance->last_packet = node;
    instance->packet_count++;
    pthread_cond_signal(&instance->arrived);
    nvt_instance_signal_locked(instance);
}

void nvt_instance_drop_packets_locked(nvt_instance *instance)
{
    while (instance->packets) {
        nvt_packet_node *next = instance->packets->next;
        free(instance->packets);
        instance->packets = next;
    }
    instance->packet_count = 0;
    instance->end_after = NVT_NO_DRAIN;
}

static NVT_LOCKED void pop_locked(nvt_instance *instance, nvt_queued_frame *queued)
{
    nvt_queued_frame *oldest = &instance->queue[instance->queue_first];
    nvt_fence *spare = queued->fence;
    *queued = *oldest;
    *oldest = (nvt_queued_frame){.fence = spare};
    instance->queue_first = (instance->queue_first + 1) % instance->capacity;
    instance->queue_count--;
    if (instance->drain_after > 0)
        instance->drain_after--;
    if (queued->props.side_data && nvt_hdr_update(&instance->hdr, queued->props.side_data))
        instance->hdr_changed = true;
    pthread_cond_signal(&instance->room);
    if (instance->send_refused) {
        instance->room_to_report = true;
        nvt_instance_signal_locked(instance);
    }
}

/* Encoders that are sent the same frames count them alike, whichever they lose, so a ladder's key frames meet again. */
void nvt_instance_dequeue_locked(nvt_instance *instance, nvt_queued_frame *queued)
{
    pop_locked(instance, queued);
    queued->props.flags |= instance->requested_flags;
    instance->requested_flags = 0;
    int gop = instance->settings.gop.frames;
    if (gop <= 0 || gop == NVT_INFINITE || instance->settings.scenecut == 1)
        return;
    bool due = instance->gop_position >= gop;
    if (due && instance->forces_gop)
        queued->props.flags |= NVT_FRAME_IDR;
    instance->gop_position = due || queued->props.flags & NVT_FRAME_IDR ? 1 : instance->gop_position + 1;
}

void nvt_instance_drop_frames_locked(nvt_instance *instance)
{
    instance->drain_after = NVT_NO_DRAIN;
    while (instance->queue_count > 0) {
        nvt_queued_frame queued = {0};
        nvt_queued_frame *slot = &instance->queue[instance->queue_first];
        pop_locked(instance, &queued);
        slot->fence = queued.fence;
        nvt_instance_unlock(instance);
        nvt_queued_frame_release(&queued);
        nvt_instance_lock(instance);
    }
}

void nvt_instance_fail_locked(nvt_instance *instance, const nvt_error *error)
{
    instance->error = *error;
    pthread_cond_broadcast(&instance->ready);
    nvt_instance_wake_locked(instance);
    /* The caller may be waiting for these frames to come back to its pool. */
    nvt_instance_drop_frames_locked(instance);
}
