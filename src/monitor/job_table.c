#include "monitor/job_table.h"

#include "core/settings.h"
#include "scheduler/ledger/file.h"
#include "scheduler/ledger/record.h"

#include <libavutil/avstring.h>

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "jobs"
#define MOST (INT64_C(1) << 56) /* of any figure, so that sums cannot overflow */

enum { READS = 4 /* of a record that may have been caught half written */ };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* One descriptor serves the process, since closing any would drop all its locks. */
static struct {
    int fd;
    unsigned opening;
    bool ours[NVT_MAX_JOBS];
} table = {.fd = -1};

void nvt_plain_text(char *to, size_t size, const char *from)
{
    const uint8_t *at = (const uint8_t *)from, *end = at + strlen(from);
    size_t used = 0;
    while (at < end) {
        const uint8_t *start = at;
        int32_t code;
        bool plain = av_utf8_decode(&code, &at, end, 0) >= 0 && code >= ' ' && (code < 0x7f || code >= 0xa0);
        size_t length = plain ? (size_t)(at - start) : 1;
        if (used + length >= size)
            break;
        memmove(to + used, plain ? (const char *)start : "?", length);
        used += length;
    }
    to[used] = '\0';
}

static uint64_t checksum(const nvt_job_record *record)
{
    return nvt_hash(0, (const char *)record + sizeof record->check, sizeof *record - sizeof record->check);
}

void nvt_job_record_seal(nvt_job_record *record)
{
    record->check = checksum(record);
}

static bool in_range(int64_t figure)
{
    return figure >= 0 && figure < MOST;
}

static void make_plain(char *text, size_t size)
{
    text[size - 1] = '\0';
    nvt_plain_text(text, size, text);
}

bool nvt_job_record_accept(nvt_job_record *record)
{
    bool valid = record->check == checksum(record) && in_range(record->since) && in_range(record->last_frame) &&
                 in_range(record->frames_in) && in_range(record->frames_out) && in_range(record->bitrate) &&
                 in_range(record->lag) && record->reconnections >= 0 && record->backend < NVT_BACKEND_COUNT &&
                 record->output_count <= NVT_JOB_OUTPUTS;
    for (int i = 0; valid && i < record->output_count; i++) {
        nvt_output_record *output = &record->outputs[i];
        valid = in_range(output->dropped) && output->reconnections >= 0 && output->state < NVT_OUTPUT_STATES;
        make_plain(output->name, sizeof output->name);
    }
    if (valid)
        make_plain(record->name, sizeof record->name);
    return valid;
}

static int64_t offset_of(int index)
{
    return NVT_LEDGER_HEADER + (int64_t)index * (int64_t)sizeof(nvt_job_record);
}

/* Opens the file anew if it was removed, as by a clean-up at logout. Returns NULL, or why there is none. */
static const char *attach(bool create)
{
    struct stat info;
    if (table.fd >= 0 && fstat(table.fd, &info) == 0 && info.st_nlink > 0)
        return NULL;
    if (table.fd >= 0)
        close(table.fd);
    const char *trouble;
    table.fd = nvt_ledger_file_open(FILE_NAME, create, &trouble);
    table.opening++;
    memset(table.ours, 0, sizeof table.ours);
    return table.fd < 0 ? trouble : NULL;
}

static const char *take_place(nvt_job_place *place)
{
    const char *trouble = attach(true);
    if (trouble || place->opening == table.opening)
        return trouble;
    for (int i = 0; i < NVT_MAX_JOBS; i++) {
        if (!table.ours[i] && nvt_ledger_file_lock(table.fd, offset_of(i))) {
            table.ours[i] = true;
            *place = (nvt_job_place){i, table.opening};
            return NULL;
        }
    }
    return "its table of jobs is full";
}

const char *nvt_job_table_put(nvt_job_place *place, nvt_job_record *record)
{
    nvt_job_record_seal(record);
    pthread_mutex_lock(&mutex);
    const char *trouble = take_place(place);
    if (!trouble && !nvt_ledger_file_write(table.fd, record, sizeof *record, offset_of(place->index)))
        trouble = nvt_ledger_file_error();
    pthread_mutex_unlock(&mutex);
    return trouble;
}

void nvt_job_table_drop(nvt_job_place *place)
{
    pthread_mutex_lock(&mutex);
    if (place->opening && place->opening == table.opening) {
        table.ours[place->index] = false;
        nvt_ledger_file_unlock(table.fd, offset_of(place->index));
    }
    place->opening = 0;
    pthread_mutex_unlock(&mutex);
}

static bool read_record(int index, nvt_job_record *record)
{
    for (int i = 0; i < READS; i++)
        if (pread(table.fd, record, sizeof *record, offset_of(index)) == sizeof *record &&
            nvt_job_record_accept(record))
            return true;
    return false;
}

static bool read_rows(nvt_job_row **rows, size_t *count)
{
    struct stat info;
    if (attach(false) || fstat(table.fd, &info) != 0)
        return true;
    for (int i = 0; i < NVT_MAX_JOBS && offset_of(i) < info.st_size; i++) {
        int pid = table.ours[i] ? getpid() : nvt_ledger_file_holder(table.fd, offset_of(i));
        if (pid < 0)
            continue;
        nvt_job_row *more = realloc(*rows, (*count + 1) * sizeof *more);
        if (!more)
            return false;
        *rows = more;
        more[*count].pid = pid;
        *count += read_record(i, &more[*count].record);
    }
    return true;
}

static int oldest_first(const void *a, const void *b)
{
    int64_t first = ((const nvt_job_row *)a)->record.since, second = ((const nvt_job_row *)b)->record.since;
    return (first > second) - (first < second);
}

bool nvt_job_table_read(nvt_job_row **rows, size_t *count)
{
    *rows = NULL;
    *count = 0;
    pthread_mutex_lock(&mutex);
    bool done = read_rows(rows, count);
    pthread_mutex_unlock(&mutex);
    if (*count)
        qsort(*rows, *count, sizeof **rows, oldest_first);
    return done;
}
