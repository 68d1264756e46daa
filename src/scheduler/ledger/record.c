#include "scheduler/ledger/record.h"

#include "core/settings.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

int64_t nvt_wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

bool nvt_recent(int64_t time, int64_t now, int64_t span)
{
    return time > now - span && time < now + span; /* both ways, as the clock may have been set back */
}

uint64_t nvt_hash(uint64_t seed, const void *data, size_t size)
{
    uint64_t hash = seed ^ 0xcbf29ce484222325U; /* FNV-1a */
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3U;
    return hash ? hash : 1;
}

uint64_t nvt_gpu_key(const char *uuid)
{
    return nvt_hash(0, uuid, strlen(uuid));
}

uint64_t nvt_gpu_bit(uint64_t key)
{
    return UINT64_C(1) << ((key >> 24) % 64);
}

static uint64_t checksum(const nvt_record *record)
{
    return nvt_hash(0, (const char *)record + sizeof record->check, sizeof *record - sizeof record->check);
}

void nvt_record_seal(nvt_record *record)
{
    record->check = checksum(record);
}

static bool within(float value, float most)
{
    return value >= 0 && value <= most; /* false for NaN */
}

static bool plain_name(const char *name, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (name[i] < ' ' || name[i] > '~')
            return name[i] == '\0';
    return false;
}

bool nvt_record_valid(const nvt_record *record)
{
    return record->check == checksum(record) && record->owner >= NVT_FIRST_OWNER &&
           record->owner < 2 * NVT_FIRST_OWNER && record->ticket >= 0 && record->ticket < INT64_MAX &&
           record->since >= 0 && record->state >= NVT_WAITING && record->state <= NVT_OPEN &&
           record->codec < NVT_CODEC_COUNT && record->count <= NVT_MAX_GROUP && record->need <= NVT_MAX_GROUP &&
           record->width <= INT_MAX && record->height <= INT_MAX && within(record->cost, 1e3F) &&
           within(record->correction, 1e3F) && within(record->busy, 1) && within(record->fps, 1e6F) &&
           within(record->frame_rate, 1e6F) && plain_name(record->process, sizeof record->process);
}

bool nvt_record_granted(const nvt_record *record)
{
    return record->state == NVT_OPEN ||
           (record->state == NVT_OPENING && record->reservation == NVT_RESERVATION_GRANTED);
}

void nvt_record_name(nvt_record *record, const char *process)
{
    snprintf(record->process, sizeof record->process, "%s", process);
    for (char *c = record->process; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
}

bool nvt_record_stalled(const nvt_record *record, int64_t now)
{
    return !nvt_record_granted(record) && !nvt_recent(record->beat, now, NVT_STALL_US);
}

bool nvt_record_before(const nvt_record *first, const nvt_record *second)
{
    if (first->ticket != second->ticket)
        return first->ticket < second->ticket;
    return first->owner != second->owner ? first->owner < second->owner : first->request < second->request;
}
