#include <nvtranscode/machine.h>

#include "backend/registry.h"
#include "core/error.h"
#include "monitor/job_list.h"
#include "scheduler/caps_cache.h"
#include "scheduler/foreign.h"
#include "scheduler/ledger/file.h"
#include "scheduler/plan.h"
#include "scheduler/query.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What one back end says of a GPU. */
typedef struct answer {
    nvt_caps caps;
    nvt_error problem;
} answer;

typedef struct card_state {
    nvt_device shown;
    answer nvenc, cuda;
} card_state;

typedef struct machine_state {
    nvt_machine shown;
    nvt_error problem;
    char *state_dir;
    nvt_snapshot snapshot; /* the clients' names point into it */
    nvt_session_limit session_limit;
    card_state *devices;
    const nvt_device *device_list[NVT_MAX_GPUS];
    nvt_client *clients;
    const nvt_client **client_list; /* the sessions, then the queue */
    nvt_job_list jobs;
} machine_state;

static const char *const cap_keys[] = {
#define X(id, key) key,
    NVT_CAPS(X)
#undef X
};

static void ask_backend(int id, const nvt_gpu *gpu, answer *out)
{
    const nvt_backend *backend;
    if (nvt_backend_find(id, &backend, &out->problem) == NVT_OK)
        nvt_scheduler_caps(&backend->model, gpu, &out->caps, &out->problem);
}

static void ask_device(machine_state *self, const nvt_gpu *gpu)
{
    card_state *item = &self->devices[gpu->index];
    ask_backend(NVT_BACKEND_NVENC, gpu, &item->nvenc);
    ask_backend(NVT_BACKEND_CUDA, gpu, &item->cuda);
    item->shown = (nvt_device){.index = gpu->index,
                               .uuid = gpu->uuid,
                               .name = gpu->name,
                               .bus_id = gpu->bus_id,
                               .compute_major = gpu->compute_major,
                               .compute_minor = gpu->compute_minor,
                               .copy_engines = gpu->copy_engines,
                               .gpudirect_rdma = gpu->gpudirect_rdma,
                               .memory = gpu->memory,
                               .problem = item->nvenc.problem.message,
                               .cuda_problem = item->cuda.problem.message,
                               .avoided = nvt_health_of(NVT_RESOURCE_NVENC, gpu) != NVT_HEALTHY ||
                                          nvt_health_of(NVT_RESOURCE_COMPUTE, gpu) != NVT_HEALTHY};
    self->device_list[gpu->index] = &item->shown;
}

static void measure_device(machine_state *self, card_state *item)
{
    nvt_device *out = &item->shown;
    const nvt_limit_card *card = &self->session_limit.cards[out->index];
    nvt_nvml_load seen = nvt_nvml_read_load(card->nvml);
    if (seen.lost) {
        nvt_set_error(&item->nvenc.problem, NVT_ERR_DEVICE,
                      "GPU %d (%s) has fallen off the bus; look for Xid errors in the kernel's log, and reset it",
                      out->index, out->name);
        item->cuda.problem = item->nvenc.problem;
    }
    nvt_work work = nvt_accounting_work(&self->snapshot, NVT_RESOURCE_NVENC, card->key, NULL);
    out->status = item->nvenc.problem.status;
    out->engines = out->status == NVT_OK ? nvt_caps_engines(&item->nvenc.caps) : 0;
    out->limited = card->kind != NVT_CARD_UNLIMITED && out->status != NVT_ERR_NO_ENCODER;
    int ours = out->sessions - out->cuda_sessions;
    out->other_sessions = seen.sessions > ours ? seen.sessions - ours : 0;
    out->free_memory = seen.memory_free;
    out->encoder_percent = seen.encoder_percent;
    out->decoder_percent = seen.decoder_percent;
    int engines = out->engines ? out->engines : 1;
    out->load = (work.load + nvt_other_load(NVT_RESOURCE_NVENC, &seen, engines, work.load)) / engines;
    out->live_load = work.live_load / engines;
    work = nvt_accounting_work(&self->snapshot, NVT_RESOURCE_COMPUTE, nvt_resource_key(NVT_RESOURCE_COMPUTE, out->uuid),
                               NULL);
    out->cuda_status = item->cuda.problem.status;
    out->cuda_load = work.load;
    out->cuda_live_load = work.live_load;
}

static bool can_encode(const machine_state *self, int backend)
{
    if (backend != NVT_BACKEND_CUDA)
        return backend == NVT_BACKEND_SOFTWARE || self->problem.status == NVT_OK;
    for (size_t i = 0; i < self->shown.device_count; i++)
        if (self->devices[i].shown.cuda_status == NVT_OK)
            return true;
    return false;
}

static const char *automatic_backend(const machine_state *self)
{
    const nvt_registry_entry *entry = nvt_registry;
    while (!entry->automatic || !can_encode(self, entry->id))
        entry++;
    return nvt_backend_name(entry->id);
}

/* One that could not be asked is taken to work, since it refused only for want of a slot. */
static void sum_up_devices(machine_state *self)
{
    bool works = false, limited = false;
    for (size_t i = 0; i < self->shown.device_count; i++) {
        card_state *item = &self->devices[i];
        measure_device(self, item);
        works |= item->nvenc.problem.status == NVT_OK || item->nvenc.problem.status == NVT_ERR_SESSION_LIMIT;
        limited |= item->shown.limited;
        if (nvt_reason_rank(item->nvenc.problem.status) > nvt_reason_rank(self->problem.status))
            self->problem = item->nvenc.problem;
    }
    if (works)
        self->problem = (nvt_error){0};
    if (!limited)
        return;
    const nvt_session_limit *session_limit = &self->session_limit;
    nvt_queue_state queue_state = nvt_accounting_queue_state(&self->snapshot, session_limit, NULL);
    int ours = queue_state.open + queue_state.reserved, all = nvt_session_limit_sessions(session_limit);
    if (queue_state.reserved)
        ours += nvt_foreign_sessions(session_limit, &self->snapshot);
    self->shown.session_limit = session_limit->limit;
    self->shown.slots_used = all > ours ? all : ours;
    self->shown.limit_source = session_limit->limit != session_limit->expected ? "learnt"
                               : session_limit->imposed                        ? "environment"
                                                                               : "driver-version";
}

static int compare_rows(const void *a, const void *b)
{
    const nvt_record *first = &((const nvt_row *)a)->record, *second = &((const nvt_row *)b)->record;
    if (nvt_record_granted(first) != nvt_record_granted(second))
        return nvt_record_granted(first) ? -1 : 1;
    if (nvt_record_granted(first) && first->since != second->since)
        return first->since < second->since ? -1 : 1;
    return nvt_record_before(second, first) - nvt_record_before(first, second);
}

static void locate_session(machine_state *self, const nvt_record *record, nvt_client *client)
{
    nvt_resource resource = nvt_record_resource(record);
    client->load = nvt_record_load(record, nvt_accounting_work(&self->snapshot, resource, record->gpu, NULL).file_load);
    for (int i = 0; i < self->session_limit.card_count; i++) {
        const nvt_limit_card *card = &self->session_limit.cards[i];
        if (nvt_resource_key(resource, card->uuid) != record->gpu)
            continue;
        client->gpu_uuid = card->uuid;
        if ((size_t)i < self->shown.device_count) {
            client->gpu = i;
            self->devices[i].shown.sessions++;
            self->devices[i].shown.cuda_sessions += resource == NVT_RESOURCE_COMPUTE;
        }
    }
}

static void list_clients(machine_state *self)
{
    nvt_snapshot *snapshot = &self->snapshot;
    if (snapshot->count)
        qsort(snapshot->rows, snapshot->count, sizeof *snapshot->rows, compare_rows);
    size_t count = 0;
    for (size_t i = 0; i < snapshot->count; i++) {
        const nvt_record *record = &snapshot->rows[i].record;
        if (!nvt_record_granted(record) && !(record->flags & NVT_RECORD_QUEUED))
            continue;
        nvt_client *client = &self->clients[count];
        *client = (nvt_client){
            .pid = snapshot->rows[i].pid,
            .uid = (int)record->uid,
            .process = record->process,
            .gpu = -1,
            .gpu_uuid = "",
            .codec = nvt_codec_name(record->codec),
            .width = (int)record->width,
            .height = (int)record->height,
            .frame_rate = record->frame_rate,
            .realtime = record->flags & NVT_RECORD_LIVE,
            .count = record->count,
            .seconds = fmax(0, (double)(snapshot->now - record->since) / 1e6),
            .fps = record->fps,
            .reserved = record->reservation != 0,
            .backend = nvt_backend_name(record->flags & NVT_RECORD_COMPUTE ? NVT_BACKEND_CUDA : NVT_BACKEND_NVENC),
            .stalled = nvt_record_stalled(record, snapshot->now)};
        if (nvt_record_granted(record))
            locate_session(self, record, client);
        self->client_list[count++] = client;
        self->shown.session_count += nvt_record_granted(record);
    }
    self->shown.queue_length = count - self->shown.session_count;
    self->shown.sessions = self->client_list;
    self->shown.queue = self->client_list + self->shown.session_count;
}

static bool fill(machine_state *self, const nvt_gpu *gpus, int count)
{
    const nvt_backend *backend;
    if (nvt_backend_find(NVT_BACKEND_NVENC, &backend, &self->problem) == NVT_OK)
        self->shown.nvenc_api = backend->model.api;
    self->devices = calloc((size_t)count, sizeof *self->devices);
    if (!self->devices)
        return false;
    self->shown.device_count = (size_t)count;
    for (int i = 0; i < count; i++)
        ask_device(self, &gpus[i]);
    nvt_session_limit_read(&self->session_limit);
    if (!nvt_ledger_read(&self->snapshot))
        return false;
    self->clients = calloc(self->snapshot.count + 1, sizeof *self->clients);
    self->client_list = calloc(self->snapshot.count + 1, sizeof *self->client_list);
    self->state_dir = strdup(nvt_ledger_shared() ? nvt_ledger_folder() : "");
    if (!self->clients || !self->client_list || !self->state_dir)
        return false;
    for (char *c = self->state_dir; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    self->shown.state_dir = self->state_dir;
    list_clients(self);
    sum_up_devices(self);
    return true;
}

nvt_status nvt_machine_read(const nvt_machine **machine, nvt_error *err)
{
    if (!machine)
        return nvt_fail(err, NVT_ERR_INVALID, "nvt_machine_read needs a place for the snapshot");
    *machine = NULL;
    machine_state *self = calloc(1, sizeof *self);
    if (!self)
        return nvt_no_memory(err);
    self->shown = (nvt_machine){.problem = self->problem.message,
                                .driver_version = nvt_nvml_driver_version(),
                                .state_dir = "",
                                .limit_source = "",
                                .devices = self->device_list};
    *machine = &self->shown;
    const nvt_gpu *gpus;
    int count;
    if (!nvt_job_list_read(&self->jobs) ||
        (nvt_gpu_list(&gpus, &count, &self->problem) == NVT_OK && !fill(self, gpus, count))) {
        nvt_machine_free(machine);
        return nvt_no_memory(err);
    }
    self->shown.status = self->problem.status;
    self->shown.job_count = self->jobs.count;
    self->shown.jobs = self->jobs.jobs;
    self->shown.backend = automatic_backend(self);
    return NVT_OK;
}

void nvt_machine_free(const nvt_machine **machine)
{
    if (!machine || !*machine)
        return;
    machine_state *self = (machine_state *)*machine;
    nvt_snapshot_free(&self->snapshot);
    nvt_job_list_free(&self->jobs);
    free(self->state_dir);
    free(self->devices);
    free(self->clients);
    free(self->client_list);
    free(self);
    *machine = NULL;
}

const char *nvt_capability_at(size_t index)
{
    return index < NVT_COUNT(cap_keys) ? cap_keys[index] : NULL;
}

static nvt_status capability(const answer *found, const char *codec, const char *key, int *value, nvt_error *err)
{
    if (!found || !codec || !key || !value)
        return nvt_fail(err, NVT_ERR_INVALID, "nvt_device_capability needs a device, a codec, a key and a value");
    *value = 0;
    int row = 0, column = 0;
    while (row < NVT_CODEC_COUNT && strcmp(codec, nvt_codec_name(row)) != 0)
        row++;
    while (column < NVT_CAP_COUNT && strcmp(key, cap_keys[column]) != 0)
        column++;
    if (row == NVT_CODEC_COUNT)
        return nvt_fail(err, NVT_ERR_INVALID, "there is no codec '%s'; use h264, hevc or av1", codec);
    if (column == NVT_CAP_COUNT)
        return nvt_fail(err, NVT_ERR_INVALID, "there is no capability '%s'; nvt_capability_at() lists them", key);
    if (found->problem.status != NVT_OK)
        return nvt_pass_error(err, &found->problem);
    *value = found->caps.of[row][column];
    return NVT_OK;
}

nvt_status nvt_device_capability(const nvt_device *device, const char *codec, const char *key, int *value,
                                 nvt_error *err)
{
    return capability(device ? &((const card_state *)device)->nvenc : NULL, codec, key, value, err);
}

nvt_status nvt_device_cuda_capability(const nvt_device *device, const char *codec, const char *key, int *value,
                                      nvt_error *err)
{
    return capability(device ? &((const card_state *)device)->cuda : NULL, codec, key, value, err);
}
