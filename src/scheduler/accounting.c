#include "scheduler/accounting.h"

#include <math.h>
#include <stdio.h>

enum { NAMED_HOLDERS = 8 };

static bool is_self(const nvt_record *record, const nvt_record *self)
{
    return self && record->owner == self->owner && record->request == self->request;
}

static bool competes(const nvt_record *record, const nvt_record *self)
{
    return nvt_record_resource(record) == (self ? nvt_record_resource(self) : NVT_RESOURCE_NVENC);
}

/* One that stalled while opening may have its session, and so still counts. */
static bool holds(const nvt_record *record, int64_t now)
{
    return record->state == NVT_CLAIMING ? !nvt_record_stalled(record, now) : record->state != NVT_WAITING;
}

static void count_earlier(nvt_queue_state *queue_state, const nvt_record *record, bool in_pool)
{
    bool waiting = record->state == NVT_WAITING, queued = record->flags & NVT_RECORD_QUEUED;
    queue_state->position += queued;
    queue_state->behind |= queued && (waiting ? record->need > 0 : in_pool);
    if (waiting)
        queue_state->promised += record->need;
    if (waiting && record->flags & NVT_RECORD_ENGINES)
        queue_state->engine_gpus |= record->gpu;
}

nvt_queue_state nvt_accounting_queue_state(const nvt_snapshot *snapshot, const nvt_session_limit *session_limit,
                                           const nvt_record *self)
{
    nvt_queue_state queue_state = {0};
    for (size_t i = 0; i < snapshot->count; i++) {
        const nvt_record *record = &snapshot->rows[i].record;
        if (is_self(record, self))
            continue;
        if (record->ticket > queue_state.last_ticket && record->ticket < INT64_MAX - 1)
            queue_state.last_ticket = record->ticket;
        if (!competes(record, self))
            continue;
        bool in_pool = holds(record, snapshot->now) && nvt_session_limit_covers(session_limit, record);
        queue_state.taken += in_pool;
        if (in_pool && nvt_record_granted(record)) {
            queue_state.open += record->state == NVT_OPEN;
            queue_state.reserved += record->state != NVT_OPEN;
            queue_state.holders += nvt_hash((uint64_t)record->owner, &record->request, sizeof record->request);
        }
        if (nvt_record_granted(record) || nvt_record_stalled(record, snapshot->now))
            continue;
        queue_state.in_flux |= record->state == NVT_CLAIMING || record->flags & NVT_RECORD_BRIEF;
        if (!self || nvt_record_before(record, self))
            count_earlier(&queue_state, record, in_pool);
    }
    return queue_state;
}

double nvt_record_load(const nvt_record *record, double file_load)
{
    double load = record->cost * record->correction;
    if (record->flags & NVT_RECORD_LIVE || record->cost == 0)
        return load;
    return fmax(load, nvt_record_measured(record) ? record->busy : file_load);
}

typedef struct mean {
    double sum;
    int count;
} mean;

static void add(mean *values, double value)
{
    values->sum += value;
    values->count++;
}

static double mean_or(mean values, double otherwise)
{
    return values.count ? values.sum / values.count : otherwise;
}

/* What has been measured stands in for what has not, so that fresh sessions and idle GPUs do not look cheap. */
static nvt_work measured_work(const nvt_snapshot *snapshot, nvt_resource resource, uint64_t key)
{
    mean here = {0}, anywhere = {0}, files = {0};
    for (size_t i = 0; i < snapshot->count; i++) {
        const nvt_record *record = &snapshot->rows[i].record;
        if (record->state != NVT_OPEN || !nvt_record_measured(record) || nvt_record_resource(record) != resource)
            continue;
        add(&anywhere, record->correction);
        if (record->gpu == key)
            add(&here, record->correction);
        if (!(record->flags & NVT_RECORD_LIVE))
            add(&files, record->busy);
    }
    return (nvt_work){.correction = mean_or(here, mean_or(anywhere, 1)), .file_load = mean_or(files, 0)};
}

nvt_work nvt_accounting_work(const nvt_snapshot *snapshot, nvt_resource resource, uint64_t key, const nvt_record *self)
{
    nvt_work work = measured_work(snapshot, resource, key);
    for (size_t i = 0; i < snapshot->count; i++) {
        const nvt_record *record = &snapshot->rows[i].record;
        if (record->gpu != key || !holds(record, snapshot->now) || is_self(record, self))
            continue;
        double load = nvt_record_load(record, work.file_load);
        work.sessions++;
        work.load += load;
        if (record->flags & NVT_RECORD_LIVE)
            work.live_load += load;
        else
            work.files++;
    }
    return work;
}

double nvt_other_load(nvt_resource resource, const nvt_nvml_load *seen, int engines, double explained)
{
    int percent = resource == NVT_RESOURCE_NVENC ? seen->encoder_percent : 0;
    return fmax(0, percent / 100.0 * engines - explained);
}

int nvt_accounting_holders(const nvt_snapshot *snapshot, const nvt_session_limit *session_limit, const nvt_record *self,
                           char *text, size_t size)
{
    struct {
        const nvt_row *row;
        int sessions;
    } named[NAMED_HOLDERS + 1] = {0}; /* the last stands for all the rest */
    int total = 0;
    for (size_t i = 0; i < snapshot->count; i++) {
        const nvt_record *record = &snapshot->rows[i].record;
        if (is_self(record, self) || !competes(record, self) || !holds(record, snapshot->now) ||
            !(session_limit ? nvt_session_limit_covers(session_limit, record) : record->flags & NVT_RECORD_LIVE))
            continue;
        int at = 0;
        while (at < NAMED_HOLDERS && named[at].row && named[at].row->record.owner != record->owner)
            at++;
        named[at].row = &snapshot->rows[i];
        named[at].sessions++;
        total++;
    }
    size_t used = 0;
    text[0] = '\0';
    for (int at = 0; at <= NAMED_HOLDERS && named[at].row && used < size; at++) {
        char where[32] = "in another container";
        if (named[at].row->pid)
            snprintf(where, sizeof where, "pid %d", named[at].row->pid);
        if (at == NAMED_HOLDERS)
            used += (size_t)snprintf(text + used, size - used, ", %d by others", named[at].sessions);
        else
            used += (size_t)snprintf(text + used, size - used, "%s%d by %s (%s)", at ? ", " : "", named[at].sessions,
                                     named[at].row->record.process, where);
    }
    return total;
}
