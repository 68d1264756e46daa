/* Counts, breaches, and the verdict when the process ends. */
#include "common/private.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_COUNTS = 2048, MAX_CHECKS = 16, MAX_PRINTED = 20, NAME_SIZE = 128 };

/* A hash table that is read without a lock, since every driver call counts itself. */
static struct count {
    const char *_Atomic name;
    const char *prefix;
    _Atomic int64_t value;
} counts[MAX_COUNTS];
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

static void (*checks[MAX_CHECKS])(void);
static atomic_int check_count;
static _Atomic pid_t client; /* the process that used the driver; a forked child is not judged for it */

static void claim(struct count *count, const char *prefix, const char *name)
{
    pthread_mutex_lock(&adding);
    if (!count->name) {
        count->prefix = prefix;
        count->name = name;
    }
    if (!client)
        client = getpid();
    pthread_mutex_unlock(&adding);
}

int64_t count_add(const char *prefix, const char *name, int64_t amount)
{
    uint32_t hash = (uint8_t)*prefix;
    for (const char *c = name; *c; c++)
        hash = hash * 31 + (uint8_t)*c;
    for (;; hash++) {
        struct count *count = &counts[hash % MAX_COUNTS];
        if (!count->name)
            claim(count, prefix, name);
        if (strcmp(count->name, name) == 0 && strcmp(count->prefix, prefix) == 0)
            return atomic_fetch_add(&count->value, amount) + amount;
    }
}

void nvsim_add(const char *name, int64_t amount)
{
    count_add("", name, amount);
}

static void own_counts(void (*visit)(const char *name, int64_t value, void *argument), void *argument)
{
    for (const struct count *count = counts; count < counts + MAX_COUNTS; count++) {
        char name[NAME_SIZE];
        if (!count->name)
            continue;
        snprintf(name, sizeof name, "%s%s", count->prefix, count->name);
        visit(name, count->value, argument);
    }
}

/* Listed so that one which stayed at 0 can be told from a misspelt name. */
static const char *const plain_counts[] = {"calls",
                                           "breaches",
                                           "faults",
                                           "host_to_device_bytes",
                                           "pageable_to_device_bytes",
                                           "device_to_host_bytes",
                                           "device_to_device_bytes",
                                           "peer_bytes",
                                           "allocations",
                                           "host_allocations",
                                           "kernel_launches",
                                           "decoded_pictures",
                                           "submitted_pictures",
                                           "live_bytes",
                                           "pinned_bytes",
                                           "live_contexts"};

static bool is_plain_count(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(plain_counts); i++)
        if (strcmp(name, plain_counts[i]) == 0)
            return true;
    return false;
}

struct search {
    const char *name;
    int64_t value;
    bool found;
};

static void match_count(const char *name, int64_t value, void *argument)
{
    struct search *search = argument;
    if (strcmp(name, search->name) == 0)
        *search = (struct search){search->name, value, true};
}

int64_t nvsim_count(const char *name)
{
    struct search search = {.name = name};
    (strncmp(name, "machine.", 8) == 0 ? machine_counts : own_counts)(match_count, &search);
    /* The counts of a function or a rule begin when it is first met. */
    bool per_item = !strncmp(name, "calls.", 6) || !strncmp(name, "fault.", 6) || !strncmp(name, "breach.", 7);
    if (!search.found && !per_item && !is_plain_count(name))
        nvsim_misuse("there is no count '%s'; tests/simulator/README.md lists them", name);
    return search.value;
}

static void print_count(const char *name, int64_t value, void *fd)
{
    dprintf(*(int *)fd, "%s %" PRId64 "\n", name, value);
}

void nvsim_report(int fd)
{
    for (size_t i = 0; i < COUNT_OF(plain_counts); i++)
        nvsim_add(plain_counts[i], 0);
    own_counts(print_count, &fd);
    machine_counts(print_count, &fd);
}

static bool breach(const char *rule, const char *format, va_list args)
{
    count_add("breach.", rule, 1);
    int64_t total = count_add("", "breaches", 1);
    if (!nvsim_settings()->strict)
        return false;
    char text[512];
    vsnprintf(text, sizeof text, format, args);
    if (total <= MAX_PRINTED)
        fprintf(stderr, "nvsim: breach of %s: %s\n", rule, text);
    return true;
}

bool nvsim_breach(const char *rule, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    bool strict = breach(rule, format, args);
    va_end(args);
    return strict;
}

void nvsim_leak(int card, const char *format, ...)
{
    if (nvsim_written_off(card))
        return;
    va_list args;
    va_start(args, format);
    breach("LEAK", format, args);
    va_end(args);
}

void nvsim_at_exit(void (*check)(void))
{
    int place = check_count++;
    if (place >= MAX_CHECKS)
        nvsim_misuse("too many checks at exit");
    checks[place] = check;
}

static void write_report(const char *pattern)
{
    char path[PATH_MAX];
    const char *mark = strstr(pattern, "%p");
    if (mark)
        snprintf(path, sizeof path, "%.*s%d%s", (int)(mark - pattern), pattern, (int)getpid(), mark + 2);
    int fd = open(mark ? path : pattern, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        nvsim_misuse("cannot write the report %s: %m", pattern);
    nvsim_report(fd);
    close(fd);
}

static void forget_client(void)
{
    if (client)
        client = -1;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_client);
}

/* A destructor, so that it follows the client's atexit handlers. */
__attribute__((destructor)) static void judge(void)
{
    if (client <= 0)
        return;
    nvsim_internal_begin();
    for (int i = 0; i < check_count; i++)
        checks[i]();
    const char *report = getenv("NVSIM_REPORT");
    if (report && *report)
        write_report(report);
    if (nvsim_settings()->strict && count_add("", "breaches", 0) > 0) {
        fflush(stdout);
        _exit(NVSIM_EXIT_BREACH);
    }
    nvsim_internal_end();
}
