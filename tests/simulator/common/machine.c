/* What the processes of one machine share: sessions, engines and memory, in a mapped file.
 *
 * Each process draws a token that is never reused and locks that byte of the file, so others can tell when it has
 * died. Everything else is atomic and lock-free, so that a stopped process holds nobody up. */
#include "common/private.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MAX_PROCESSES = 512, BUCKETS = 1024, BUCKETS_A_SECOND = 8, BUCKET_NS = 1000000000 / BUCKETS_A_SECOND };

typedef _Atomic int64_t shared_int;

struct engines {
    shared_int busy_until[NVSIM_MAX_ENGINES];
    shared_int busy_ns, first_start;
    shared_int buckets[BUCKETS]; /* the bucket's number above bit 32, its busy time below */
};

static struct machine {
    shared_int last_token, opened, refusals, peak_sessions, peak_pool;
    shared_int pool[NVSIM_MAX_SESSIONS]; /* the holder's token, or minus the time from which the slot is free */
    struct session {
        shared_int owner, shown;
        int slot;
        struct nvsim_session_info info;
    } sessions[NVSIM_MAX_SESSIONS];
    struct account {
        shared_int owner, bytes[NVSIM_MAX_CARDS];
    } accounts[MAX_PROCESSES];
    struct {
        shared_int lost, opened;
        struct engines engines[2];
    } cards[NVSIM_MAX_CARDS];
} * machine;

static int machine_fd = -1;
static int64_t token;
static struct account *account;

int64_t nvsim_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void nvsim_sleep_until(int64_t time)
{
    struct timespec end = {time / 1000000000, time % 1000000000};
    while (time > nvsim_now() && clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR)
        continue;
}

static bool swap(shared_int *place, int64_t expected, int64_t value)
{
    return atomic_compare_exchange_strong(place, &expected, value);
}

static void raise_to(shared_int *peak, int64_t value)
{
    for (int64_t old = *peak; old < value && !swap(peak, old, value);)
        old = *peak;
}

static bool alive(int64_t owner)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = owner, .l_len = 1};
    return owner > 0 && (owner == token || (fcntl(machine_fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK));
}

static bool take_over(shared_int *owner)
{
    int64_t old = *owner;
    return !alive(old) && swap(owner, old, token);
}

static int open_in_folder(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/machine", folder);
    if (mkdir(folder, 0777) == 0)
        chmod(folder, 0777);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return open(path, O_RDWR | O_CLOEXEC);
    fchmod(fd, 0666);
    return fd;
}

/* The runner hands down a nameless file, which a program in between may have closed. */
static int open_machine(void)
{
    const char *folder = getenv("NVSIM_MACHINE");
    if (folder && *folder)
        return open_in_folder(folder);
    int fd = (int)nvsim_setting_number("NVSIM_MACHINE_FD", -1);
    struct stat file;
    if (fd >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink == 0 &&
        (file.st_size == 0 || file.st_size == sizeof *machine))
        return fd;
    return memfd_create("nvsim-machine", MFD_CLOEXEC);
}

static void join(void)
{
    machine_fd = open_machine();
    if (machine_fd < 0 || ftruncate(machine_fd, sizeof *machine) != 0)
        nvsim_misuse("cannot open the machine's state: %m");
    machine = mmap(NULL, sizeof *machine, PROT_READ | PROT_WRITE, MAP_SHARED, machine_fd, 0);
    if (machine == MAP_FAILED)
        nvsim_misuse("cannot map the machine's state: %m");
    token = ++machine->last_token;
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = token, .l_len = 1};
    if (fcntl(machine_fd, F_SETLK, &lock) != 0)
        nvsim_misuse("cannot lock the machine's state: %m");
    for (account = machine->accounts; !take_over(&account->owner);)
        if (++account == machine->accounts + MAX_PROCESSES)
            nvsim_misuse("a machine runs at most %d processes", MAX_PROCESSES);
    for (int card = 0; card < NVSIM_MAX_CARDS; card++)
        account->bytes[card] = 0;
}

static void attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, join);
}

bool nvsim_card_lost(int card)
{
    attach();
    return card >= 0 && machine->cards[card].lost;
}

void machine_lose_card(int card)
{
    attach();
    machine->cards[card].lost = 1;
}

static int64_t freed_slot(void)
{
    return -(nvsim_now() + nvsim_settings()->slot_delay_ms * INT64_C(1000000));
}

/* A slot may come free behind the search while those ahead fill, so it takes several passes to be sure of none. */
static int take_slot(void)
{
    for (int pass = 0; pass < 3; pass++) {
        for (int slot = 0; slot < nvsim_settings()->session_limit && slot < NVSIM_MAX_SESSIONS; slot++) {
            int64_t holder = machine->pool[slot];
            if (holder > 0 && !alive(holder))
                swap(&machine->pool[slot], holder, freed_slot());
            holder = machine->pool[slot];
            if (holder <= 0 && -holder <= nvsim_now() && swap(&machine->pool[slot], holder, token))
                return slot;
        }
    }
    return -1;
}

static void note_peaks(void)
{
    int all = 0, pooled = 0;
    for (int i = 0; i < NVSIM_MAX_SESSIONS; i++) {
        all += alive(machine->sessions[i].shown);
        pooled += alive(machine->pool[i]);
    }
    raise_to(&machine->peak_sessions, all);
    raise_to(&machine->peak_pool, pooled);
}

int nvsim_session_open(int card)
{
    attach();
    int slot = nvsim_card(card)->restricted ? take_slot() : -1;
    if (slot < 0 && nvsim_card(card)->restricted) {
        machine->refusals++;
        return -1;
    }
    for (int id = 0; id < NVSIM_MAX_SESSIONS; id++) {
        struct session *session = &machine->sessions[id];
        if (!take_over(&session->owner))
            continue;
        session->slot = slot;
        session->info = (struct nvsim_session_info){.id = (int)++machine->opened, .card = card, .pid = getpid()};
        session->shown = token;
        machine->cards[card].opened++;
        note_peaks();
        return id;
    }
    nvsim_misuse("a machine holds at most %d sessions", NVSIM_MAX_SESSIONS);
}

void nvsim_session_describe(int id, const struct nvsim_session_info *info)
{
    struct nvsim_session_info *own = &machine->sessions[id].info;
    own->codec = info->codec;
    own->width = info->width;
    own->height = info->height;
    own->fps = info->fps;
    own->latency_us = info->latency_us;
}

void nvsim_session_close(int id)
{
    struct session *session = &machine->sessions[id];
    session->shown = 0;
    if (session->slot >= 0)
        machine->pool[session->slot] = freed_slot();
    session->owner = 0;
}

int nvsim_sessions(int card, struct nvsim_session_info list[NVSIM_MAX_SESSIONS])
{
    attach();
    int count = 0;
    for (const struct session *session = machine->sessions; session < machine->sessions + NVSIM_MAX_SESSIONS; session++)
        if (alive(session->shown) && (card < 0 || session->info.card == card))
            list[count++] = session->info;
    return count;
}

static void note_busy(struct engines *engines, int64_t start, int64_t end)
{
    engines->busy_ns += end - start;
    swap(&engines->first_start, 0, start);
    while (start < end) {
        int64_t number = start / BUCKET_NS, next = (number + 1) * BUCKET_NS, part = (end < next ? end : next) - start;
        shared_int *bucket = &engines->buckets[number % BUCKETS];
        int64_t old = *bucket;
        if (swap(bucket, old, (old >> 32 == number ? old : number << 32) + part))
            start += part;
    }
}

/* Of the engines that are free by then, the one that leaves the least gap; else the first to come free. */
static bool better_engine(int64_t free_at, int64_t best, int64_t earliest)
{
    return free_at <= earliest ? best > earliest || free_at > best : free_at < best;
}

int64_t nvsim_engine_book(int card, enum nvsim_engine kind, int64_t not_before, int64_t duration)
{
    duration = (int64_t)((double)duration * nvsim_settings()->time_scale);
    if (duration <= 0)
        return 0;
    attach();
    struct engines *engines = &machine->cards[card].engines[kind];
    for (;;) {
        int64_t now = nvsim_now(), earliest = not_before > now ? not_before : now, best = INT64_MAX;
        int chosen = 0;
        for (int i = 0; i < nvsim_card(card)->engines[kind]; i++) {
            int64_t free_at = engines->busy_until[i];
            if (better_engine(free_at, best, earliest))
                best = free_at, chosen = i;
        }
        if (best == INT64_MAX)
            return 0;
        int64_t start = best > earliest ? best : earliest;
        if (swap(&engines->busy_until[chosen], best, start + duration)) {
            note_busy(engines, start, start + duration);
            return start + duration;
        }
    }
}

int nvsim_engine_load(int card, enum nvsim_engine kind)
{
    attach();
    int count = nvsim_card(card)->engines[kind];
    int64_t busy = 0, current = nvsim_now() / BUCKET_NS;
    for (int64_t number = current - BUCKETS_A_SECOND; number < current; number++) {
        int64_t bucket = machine->cards[card].engines[kind].buckets[number % BUCKETS];
        busy += bucket >> 32 == number ? bucket & UINT32_MAX : 0;
    }
    int load = count ? (int)(busy / count / 10000000) + nvsim_card(card)->other_load[kind] : 0;
    return load < 100 ? load : 100;
}

int64_t nvsim_memory_used(int card)
{
    attach();
    int64_t used = 0;
    for (const struct account *other = machine->accounts; other < machine->accounts + MAX_PROCESSES; other++)
        if (other->bytes[card] && alive(other->owner))
            used += other->bytes[card];
    return used;
}

bool nvsim_memory_take(int card, int64_t bytes)
{
    attach();
    account->bytes[card] += bytes;
    if (nvsim_memory_used(card) > (int64_t)nvsim_card(card)->memory_mib << 20) {
        account->bytes[card] -= bytes;
        return false;
    }
    nvsim_add("live_bytes", bytes);
    return true;
}

void nvsim_memory_give(int card, int64_t bytes)
{
    account->bytes[card] -= bytes;
    nvsim_add("live_bytes", -bytes);
}

static int64_t busy_span(const struct engines *engines)
{
    int64_t end = 0;
    for (int i = 0; i < NVSIM_MAX_ENGINES; i++)
        end = engines->busy_until[i] > end ? engines->busy_until[i] : end;
    return end - engines->first_start;
}

void machine_counts(void (*visit)(const char *name, int64_t value, void *argument), void *argument)
{
    struct nvsim_session_info list[NVSIM_MAX_SESSIONS];
    visit("machine.sessions", nvsim_sessions(-1, list), argument);
    visit("machine.opened", machine->opened, argument);
    visit("machine.refusals", machine->refusals, argument);
    visit("machine.peak_sessions", machine->peak_sessions, argument);
    visit("machine.peak_pool", machine->peak_pool, argument);
    for (int card = 0; card < nvsim_settings()->card_count; card++) {
        const struct engines *engines = machine->cards[card].engines;
        const struct {
            const char *name;
            int64_t value;
        } rows[] = {
            {"sessions", nvsim_sessions(card, list)},        {"opened", machine->cards[card].opened},
            {"used_bytes", nvsim_memory_used(card)},         {"lost", machine->cards[card].lost},
            {"nvenc_busy_ns", engines[NVSIM_NVENC].busy_ns}, {"nvenc_span_ns", busy_span(&engines[NVSIM_NVENC])},
            {"nvdec_busy_ns", engines[NVSIM_NVDEC].busy_ns}, {"nvdec_span_ns", busy_span(&engines[NVSIM_NVDEC])},
        };
        for (size_t i = 0; i < COUNT_OF(rows); i++) {
            char name[64];
            snprintf(name, sizeof name, "machine.card%d.%s", card, rows[i].name);
            visit(name, rows[i].value, argument);
        }
    }
}
