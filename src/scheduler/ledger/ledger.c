#include "scheduler/ledger/ledger.h"

#include "core/log.h"
#include "core/wait.h"
#include "scheduler/ledger/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct kv_entry {
    uint64_t check, key;
    int64_t written;
    uint8_t data[NVT_MAX_LEDGER_VALUE];
} kv_entry;

enum {
    BUCKETS = 64,
    BUCKET_ENTRIES = 8,
    BUCKET_SIZE = BUCKET_ENTRIES * sizeof(kv_entry),
    RECORDS_AT = NVT_LEDGER_HEADER + BUCKETS * BUCKET_SIZE,
    BATCH = 64,            /* records in one read */
    REREADS = 3,           /* of a record that may have been caught half written */
    HIGH_DESCRIPTOR = 768, /* above those that scripts choose for themselves */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static struct {
    int64_t owner; /* 0 until the first use in this process */
    int fd;
    bool shared, warned;
    uint32_t requests;
    LIST_HEAD(, nvt_ledger_entry) entries;
    bool ours[NVT_MAX_RECORDS];
} ledger;

static const nvt_record blank;

static int64_t record_offset(int index)
{
    return RECORDS_AT + (int64_t)index * (int64_t)sizeof(nvt_record);
}

static void warn(const char *trouble, bool mended)
{
    if (ledger.warned)
        return;
    ledger.warned = true;
    if (mended)
        nvt_log(NVT_LOG_WARNING, "the state folder %s: %s, and has been mended", nvt_ledger_folder(), trouble);
    else
        nvt_log(NVT_LOG_WARNING,
                "cannot use the state folder %s: %s; going on without knowing of other processes' sessions. Set "
                "NVT_STATE_DIR to a folder that all of them can write to",
                nvt_ledger_folder(), trouble);
}

static void use_file(int fd, bool shared)
{
    if (ledger.fd >= 0)
        close(ledger.fd);
    ledger.fd = fd;
    ledger.shared = shared;
    memset(ledger.ours, 0, sizeof ledger.ours);
    for (nvt_ledger_entry *entry = LIST_FIRST(&ledger.entries); entry; entry = LIST_NEXT(entry, link))
        entry->index = -1;
}

/* Our own records are in memory anyway; the nameless file keeps the notes and carries the rings. */
static void go_alone(const char *trouble)
{
    warn(trouble, false);
    use_file(memfd_create("nvtranscode-ledger", MFD_CLOEXEC), false);
}

/* This process may hold it already, for a reservation from before an exec. */
static bool lock_if_free(int64_t byte)
{
    return nvt_ledger_file_holder(ledger.fd, byte) < 0 && nvt_ledger_file_lock(ledger.fd, byte);
}

/* The locks are taken anew each time, because a process loses them when it closes any descriptor of the file. */
static bool take_place(nvt_ledger_entry *entry)
{
    if (!nvt_ledger_file_lock(ledger.fd, ledger.owner))
        return false;
    if (entry->index >= 0) {
        if (nvt_ledger_file_lock(ledger.fd, record_offset(entry->index)))
            return true;
        ledger.ours[entry->index] = false;
    }
    for (entry->index = 0; entry->index < NVT_MAX_RECORDS; entry->index++) {
        if (!ledger.ours[entry->index] && lock_if_free(record_offset(entry->index))) {
            ledger.ours[entry->index] = true;
            return true;
        }
    }
    return false;
}

static void publish(nvt_ledger_entry *entry)
{
    if (!ledger.shared)
        return;
    if (!take_place(entry))
        go_alone("no place in its ledger can be locked");
    else if (!nvt_ledger_file_write(ledger.fd, &entry->record, sizeof entry->record, record_offset(entry->index)))
        go_alone(nvt_ledger_file_error());
}

static void attach(void)
{
    const char *trouble;
    int fd = nvt_ledger_file_open("ledger", true, &trouble);
    if (fd < 0) {
        go_alone(trouble);
        return;
    }
    if (trouble)
        warn(trouble, true);
    use_file(fd, true);
    for (nvt_ledger_entry *entry = LIST_FIRST(&ledger.entries); entry; entry = LIST_NEXT(entry, link))
        publish(entry);
}

static void before_fork(void)
{
    pthread_mutex_lock(&mutex);
}

static void leave(void)
{
    pthread_mutex_unlock(&mutex);
}

static void start_child(void)
{
    if (ledger.owner && ledger.fd >= 0)
        close(ledger.fd);
    memset(&ledger, 0, sizeof ledger);
    leave();
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, leave, start_child);
}

static int64_t new_owner(void)
{
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits)
        bits = nvt_hash((uint64_t)getpid(), &(int64_t){nvt_wall_clock()}, sizeof(int64_t));
    return NVT_FIRST_OWNER + (int64_t)(bits % NVT_FIRST_OWNER);
}

static void enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&mutex);
    if (ledger.owner)
        return;
    ledger.owner = new_owner();
    ledger.fd = -1;
    attach();
}

void nvt_ledger_sign(nvt_record *record)
{
    enter();
    record->owner = ledger.owner;
    record->request = ++ledger.requests;
    leave();
    record->uid = geteuid();
    nvt_record_name(record, program_invocation_short_name);
}

void nvt_ledger_put(nvt_ledger_entry *entry, const nvt_record *record)
{
    enter();
    if (record->owner == ledger.owner) {
        if (entry->owner != ledger.owner) {
            entry->owner = ledger.owner;
            entry->index = -1;
            LIST_INSERT_HEAD(&ledger.entries, entry, link);
        }
        entry->record = *record;
        nvt_record_seal(&entry->record);
        publish(entry);
    }
    leave();
}

/* Call it with the place locked. */
static void vacate(int index)
{
    nvt_ledger_file_write(ledger.fd, &blank, sizeof blank, record_offset(index));
    nvt_ledger_file_unlock(ledger.fd, record_offset(index));
}

void nvt_ledger_drop(nvt_ledger_entry *entry)
{
    enter();
    if (entry->owner == ledger.owner) {
        LIST_REMOVE(entry, link);
        if (entry->index >= 0) {
            ledger.ours[entry->index] = false;
            if (nvt_ledger_file_lock(ledger.fd, record_offset(entry->index)))
                vacate(entry->index);
        }
    }
    entry->owner = 0;
    leave();
}

static bool add_row(nvt_snapshot *snapshot, const nvt_record *record, int pid)
{
    if (snapshot->count == snapshot->capacity) {
        size_t capacity = snapshot->capacity ? 2 * snapshot->capacity : 16;
        nvt_row *rows = realloc(snapshot->rows, capacity * sizeof *rows);
        if (!rows)
            return false;
        snapshot->rows = rows;
        snapshot->capacity = capacity;
    }
    snapshot->rows[snapshot->count++] = (nvt_row){*record, pid};
    return true;
}

static bool reread(int index, nvt_record *record)
{
    if (pread(ledger.fd, record, sizeof *record, record_offset(index)) != sizeof *record)
        *record = blank;
    return record->state == 0 ? memcmp((const char *)record, (const char *)&blank, sizeof blank) == 0
                              : nvt_record_valid(record);
}

/* Returns the process behind a record that is not blank, or -1. What no process stands behind is swept away. */
static int vet(int index, nvt_record *record)
{
    bool whole = nvt_record_valid(record);
    for (int i = 0; !whole && i < REREADS; i++)
        whole = reread(index, record);
    if (whole && record->state == 0)
        return -1;
    int pid = whole ? nvt_ledger_file_holder(ledger.fd, record->owner) : -1;
    if (pid < 0 && nvt_ledger_file_lock(ledger.fd, record_offset(index))) {
        if (!reread(index, record))
            warn("its ledger was corrupt", true);
        vacate(index);
    }
    return pid;
}

static bool read_others(nvt_snapshot *snapshot)
{
    nvt_record batch[BATCH];
    for (int first = 0; first < NVT_MAX_RECORDS; first += BATCH) {
        ssize_t got = pread(ledger.fd, batch, sizeof batch, record_offset(first));
        for (int i = 0; i < got / (ssize_t)sizeof *batch; i++) {
            if (ledger.ours[first + i] || (batch[i].check == 0 && batch[i].state == 0))
                continue;
            int pid = vet(first + i, &batch[i]);
            if (pid >= 0 && !add_row(snapshot, &batch[i], pid))
                return false;
        }
        if (got != sizeof batch)
            break;
    }
    return true;
}

bool nvt_ledger_read(nvt_snapshot *snapshot)
{
    enter();
    struct stat info;
    if (ledger.shared && fstat(ledger.fd, &info) == 0 && info.st_nlink == 0)
        attach(); /* it was removed, as by a clean-up at logout: meet the others in the new one */
    snapshot->count = 0;
    bool done = !ledger.shared || read_others(snapshot);
    int pid = getpid();
    for (nvt_ledger_entry *entry = LIST_FIRST(&ledger.entries); entry && done; entry = LIST_NEXT(entry, link))
        done = add_row(snapshot, &entry->record, pid);
    leave();
    snapshot->now = nvt_wall_clock();
    return done;
}

void nvt_snapshot_free(nvt_snapshot *snapshot)
{
    free(snapshot->rows);
    *snapshot = (nvt_snapshot){0};
}

static uint64_t kv_check(const kv_entry *item)
{
    return nvt_hash(item->key + (uint64_t)item->written, item->data, sizeof item->data);
}

/* Returns the bucket's offset. */
static int64_t read_bucket(uint64_t key, kv_entry bucket[BUCKET_ENTRIES])
{
    int64_t offset = NVT_LEDGER_HEADER + (int64_t)((key >> 16) % BUCKETS) * BUCKET_SIZE;
    ssize_t got = pread(ledger.fd, bucket, BUCKET_SIZE, offset);
    size_t filled = got > 0 ? (size_t)got : 0;
    memset((char *)bucket + filled, 0, BUCKET_SIZE - filled);
    return offset;
}

static int find_kv(const kv_entry bucket[BUCKET_ENTRIES], uint64_t key)
{
    for (int i = 0; i < BUCKET_ENTRIES; i++)
        if (bucket[i].key == key)
            return i;
    return -1;
}

bool nvt_ledger_load_value(uint64_t key, void *data, size_t size)
{
    kv_entry bucket[BUCKET_ENTRIES];
    enter();
    read_bucket(key, bucket);
    leave();
    int at = find_kv(bucket, key);
    if (at < 0 || bucket[at].check != kv_check(&bucket[at]))
        return false;
    memcpy(data, bucket[at].data, size);
    return true;
}

/* The search starts at a place that depends on the key, so that two writers seldom choose the same. */
static int oldest_kv(const kv_entry bucket[BUCKET_ENTRIES], uint64_t key)
{
    int oldest = (int)((key >> 32) % BUCKET_ENTRIES);
    for (int step = 0, i = oldest; step < BUCKET_ENTRIES; step++, i = (i + 1) % BUCKET_ENTRIES) {
        if (bucket[i].check != kv_check(&bucket[i]))
            return i;
        if (bucket[i].written < bucket[oldest].written)
            oldest = i;
    }
    return oldest;
}

static bool write_kv(const kv_entry *item)
{
    kv_entry bucket[BUCKET_ENTRIES];
    int64_t offset = read_bucket(item->key, bucket);
    int at = find_kv(bucket, item->key);
    at = at >= 0 ? at : oldest_kv(bucket, item->key);
    return nvt_ledger_file_write(ledger.fd, item, sizeof *item, offset + at * (int64_t)sizeof *item);
}

void nvt_ledger_store_value(uint64_t key, const void *data, size_t size)
{
    kv_entry item = {.key = key, .written = nvt_wall_clock()};
    memcpy(item.data, data, size);
    item.check = kv_check(&item);
    enter();
    if (!write_kv(&item) && ledger.shared) {
        go_alone(nvt_ledger_file_error());
        write_kv(&item);
    }
    leave();
}

/* Touching the file is an event of its own kind, so listeners sleep through ordinary writes. */
void nvt_ledger_notify(void)
{
    enter();
    futimens(ledger.fd, NULL);
    leave();
}

int nvt_ledger_listen(void)
{
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (fd < 0)
        return -1;
    char path[32];
    enter();
    snprintf(path, sizeof path, "/proc/self/fd/%d", ledger.fd);
    int watch = inotify_add_watch(fd, path, IN_ATTRIB);
    leave();
    if (watch >= 0)
        return fd;
    close(fd);
    return -1;
}

bool nvt_ledger_lock(int64_t byte)
{
    enter();
    bool locked = lock_if_free(byte);
    leave();
    return locked;
}

void nvt_ledger_unlock(int64_t byte)
{
    enter();
    nvt_ledger_file_unlock(ledger.fd, byte);
    leave();
}

bool nvt_ledger_locked(int64_t byte)
{
    enter();
    bool locked = nvt_ledger_file_holder(ledger.fd, byte) >= 0;
    leave();
    return locked;
}

void nvt_ledger_move_descriptor(void)
{
    enter();
    bool movable = ledger.shared && LIST_EMPTY(&ledger.entries) && ledger.fd < HIGH_DESCRIPTOR;
    int fd = movable ? fcntl(ledger.fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR) : -1;
    if (fd >= 0)
        use_file(fd, true);
    leave();
}

void nvt_ledger_keep_over_exec(void)
{
    enter();
    if (ledger.shared)
        fcntl(ledger.fd, F_SETFD, 0);
    leave();
}

bool nvt_ledger_shared(void)
{
    enter();
    bool shared = ledger.shared;
    leave();
    return shared;
}
