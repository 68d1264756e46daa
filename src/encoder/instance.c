#include "encoder/instance.h"

#include "core/error.h"
#include "core/resolve.h"
#include "encoder/runner.h"

#include <stdlib.h>
#include <sys/eventfd.h>

void nvt_queued_frame_release(nvt_queued_frame *queued)
{
    nvt_frame_unref(&queued->frame);
    nvt_side_data_unref(&queued->props.side_data);
}

static void destroy(nvt_instance *instance)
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
    pthread_cond_t *conds[] = {&instance->room, &instance->arrived, &instance->changed, &instance->alarm};
    for (size_t i = 0; i < NVT_COUNT(conds); i++)
        pthread_cond_destroy(conds[i]);
    pthread_mutex_destroy(&instance->lock);
    pthread_mutex_destroy(&instance->control_lock);
    pthread_mutex_destroy(&instance->pool_lock);
    free(instance);
}

void nvt_instance_unref(nvt_instance *instance)
{
    pthread_mutex_lock(&instance->lock);
    bool last = --instance->refs == 0;
    pthread_mutex_unlock(&instance->lock);
    if (last)
        destroy(instance);
}

nvt_status nvt_instance_create(nvt_config *config, nvt_context *context, nvt_instance **out, nvt_error *err)
{
    nvt_instance *instance = config ? calloc(1, sizeof *instance) : NULL;
    if (!instance) {
        nvt_config_destroy(&config);
        return nvt_no_memory(err);
    }
    instance->refs = 1;
    instance->config = config;
    instance->given_context = nvt_context_ref(context);
    instance->wanted = *nvt_config_settings(config);
    instance->capacity = instance->wanted.queue;
    instance->hang_timeout = instance->wanted.hang_timeout;
    instance->fd = -1;
    instance->last_sent_pts = NVT_NO_PTS;
    instance->drain_after = instance->end_after = NVT_NO_DRAIN;
    pthread_cond_t *conds[] = {&instance->room, &instance->arrived, &instance->changed, &instance->alarm};
    for (size_t i = 0; i < NVT_COUNT(conds); i++)
        nvt_cond_init(conds[i]);
    pthread_mutex_init(&instance->lock, NULL);
    pthread_mutex_init(&instance->control_lock, NULL);
    pthread_mutex_init(&instance->pool_lock, NULL);

    nvt_status status = nvt_cancel_init(&instance->stop, err);
    if (status == NVT_OK)
        status = nvt_settings_resolve(&instance->wanted, err);
    if (status == NVT_OK && !(instance->queue = calloc((size_t)instance->capacity, sizeof *instance->queue)))
        status = nvt_no_memory(err);
    if (status != NVT_OK) {
        destroy(instance);
        return status;
    }
    *out = instance;
    return NVT_OK;
}

nvt_status nvt_instance_start(nvt_instance *instance, nvt_lease *lease, int fd, nvt_error *err)
{
    instance->packing = nvt_packing_of(&lease->settings);
    pthread_mutex_lock(&instance->lock);
    instance->fd = fd;
    nvt_status status = nvt_runner_start(instance, lease, err);
    if (status == NVT_OK)
        status = nvt_thread_start(&instance->watchdog, "nvt-watchdog", nvt_watchdog_run, instance, err);
    instance->has_watchdog = status == NVT_OK;
    instance->refs += instance->has_watchdog;
    /* The feeder starts by fetching the parameter sets. */
    while (status == NVT_OK && instance->headers.size == 0 && instance->error.status == NVT_OK)
        pthread_cond_wait(&instance->changed, &instance->lock);
    if (status == NVT_OK && instance->error.status != NVT_OK)
        status = nvt_pass_error(err, &instance->error);
    pthread_mutex_unlock(&instance->lock);
    return status;
}

nvt_claim *nvt_instance_stop(nvt_instance **pointer)
{
    nvt_instance *instance = *pointer;
    if (!instance)
        return NULL;
    *pointer = NULL;
    int64_t deadline = nvt_deadline(instance->hang_timeout);
    nvt_cancel_set(&instance->stop);
    pthread_mutex_lock(&instance->lock);
    pthread_cond_signal(&instance->alarm);
    nvt_claim *claim = instance->runner ? nvt_runner_retire(instance, deadline, false) : NULL;
    while (instance->has_watchdog && !instance->watchdog_done &&
           nvt_cond_wait(&instance->changed, &instance->lock, deadline))
        continue;
    bool done = instance->watchdog_done;
    nvt_instance_drop_frames(instance);
    nvt_instance_drop_packets(instance);
    if (instance->fd_readable)
        eventfd_read(instance->fd, &(eventfd_t){0});
    instance->fd = -1;
    pthread_mutex_unlock(&instance->lock);
    if (instance->has_watchdog && done)
        pthread_join(instance->watchdog, NULL);
    else if (instance->has_watchdog)
        pthread_detach(instance->watchdog);
    nvt_instance_unref(instance);
    return claim;
}

void nvt_instance_signal(nvt_instance *instance)
{
    bool readable = instance->packets || instance->end_after == 0 || instance->error.status != NVT_OK ||
                    instance->cancelled || instance->room_to_report;
    if (instance->fd < 0 || readable == instance->fd_readable)
        return;
    instance->fd_readable = readable;
    if (readable)
        eventfd_write(instance->fd, 1);
    else
        eventfd_read(instance->fd, &(eventfd_t){0});
}

void nvt_instance_deliver(nvt_instance *instance, nvt_packet_node *node)
{
    *(instance->packets ? &instance->last_packet->next : &instance->packets) = node;
    instance->last_packet = node;
    instance->packet_count++;
    pthread_cond_signal(&instance->arrived);
    nvt_instance_signal(instance);
}

void nvt_instance_drop_packets(nvt_instance *instance)
{
    while (instance->packets) {
        nvt_packet_node *next = instance->packets->next;
        free(instance->packets);
        instance->packets = next;
    }
    instance->packet_count = 0;
    instance->end_after = NVT_NO_DRAIN;
}

void nvt_instance_dequeue(nvt_instance *instance, nvt_queued_frame *queued)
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
        nvt_instance_signal(instance);
    }
}

void nvt_instance_drop_frames(nvt_instance *instance)
{
    instance->drain_after = NVT_NO_DRAIN;
    while (instance->queue_count > 0) {
        nvt_queued_frame queued = {0};
        nvt_queued_frame *slot = &instance->queue[instance->queue_first];
        nvt_instance_dequeue(instance, &queued);
        slot->fence = queued.fence;
        pthread_mutex_unlock(&instance->lock);
        nvt_queued_frame_release(&queued);
        pthread_mutex_lock(&instance->lock);
    }
}

void nvt_instance_fail(nvt_instance *instance, const nvt_error *error)
{
    instance->error = *error;
    pthread_cond_broadcast(&instance->room);
    pthread_cond_broadcast(&instance->arrived);
    pthread_cond_broadcast(&instance->changed);
    nvt_instance_signal(instance);
    /* The caller may be waiting for these frames to come back to its pool. */
    nvt_instance_drop_frames(instance);
}
