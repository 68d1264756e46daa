#include "support/fleet.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_SESSIONS = 32, PATIENCE_SECONDS = 60 };

static void check(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "fleet: %s\n", what);
    _exit(1);
}

double fleet_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check(memory != MAP_FAILED, "no shared memory");
    return memory;
}

nvt_config *fleet_config(const char *options)
{
    char words[512], *rest;
    snprintf(words, sizeof words, "backend=nvenc when-full=wait input-size=192x128 effort=1 lookahead=0 bframes=0 %s",
             options ? options : "");
    nvt_config *config = nvt_config_create();
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const char *name = strsep(&word, "=");
        nvt_error err;
        check(nvt_config_set(config, name, word, &err) == NVT_OK, err.message);
    }
    return config;
}

static void take_line(void *user, nvt_log_level level, const char *line)
{
    fleet_client *client = user;
    client->warnings += level == NVT_LOG_WARNING;
    if (level == NVT_LOG_NOTICE && strncmp(line, "waiting", 7) == 0) {
        snprintf(client->notice, sizeof client->notice, "%s", line);
        client->notices++;
        client->state = FLEET_WAITING;
    }
}

static sigset_t finish_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    return set;
}

static void *cancel_when_told(void *encoder)
{
    sigset_t set = finish_signal();
    sigwait(&set, &(int){0});
    nvt_encoder_cancel(encoder);
    return NULL;
}

static void run_client(fleet_client *client)
{
    size_t count = client->sessions > 1 ? (size_t)client->sessions : 1;
    nvt_encoder *encoders[MOST_SESSIONS] = {0};
    nvt_config *config = fleet_config(client->options), *configs[MOST_SESSIONS];
    nvt_set_log(take_line, client);
    for (size_t i = 0; i < count; i++) {
        configs[i] = config;
        check(nvt_encoder_create(NULL, &encoders[i], NULL) == NVT_OK, "no encoder");
    }
    pthread_t listener;
    check(pthread_create(&listener, NULL, cancel_when_told, encoders[0]) == 0, "no thread");
    bool open = nvt_encoder_open_all(encoders, configs, count, &client->error) == NVT_OK;
    nvt_stats stats = {.size = sizeof stats};
    client->gpu = open && nvt_encoder_stats(encoders[0], &stats, NULL) == NVT_OK ? stats.gpu : -1;
    for (size_t i = 0; open && client->work && i < count; i++)
        client->work(encoders[i]);
    client->worked_at = fleet_now();
    client->state = open ? FLEET_HOLDING : FLEET_REFUSED;
    if (client->brief)
        pthread_kill(listener, SIGUSR1);
    pthread_join(listener, NULL);
    for (size_t i = 0; i < count; i++)
        nvt_encoder_close(&encoders[i]);
    nvt_config_destroy(&config);
}

void fleet_change_user(int uid)
{
    check(setgid((gid_t)uid) == 0 && setuid((uid_t)uid) == 0, "cannot change user");
    prctl(PR_SET_DUMPABLE, 1); /* the change undid these two */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static pid_t fork_child(void)
{
    sigset_t set = finish_signal();
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    fflush(NULL);
    pid_t pid = fork();
    check(pid >= 0, "cannot fork");
    if (pid == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pid;
}

fleet_client *fleet_start(fleet_client wanted)
{
    fleet_client *client = shared_memory(sizeof *client);
    memcpy(client, &wanted, sizeof wanted);
    pid_t pid = fork_child();
    if (pid == 0) {
        if (client->prepare)
            client->prepare();
        run_client(client);
        exit(0); /* and not _exit, so that the simulator looks for leaks */
    }
    client->pid = pid;
    return client;
}

enum fleet_state fleet_await(const fleet_client *client, enum fleet_state state)
{
    for (double until = fleet_now() + PATIENCE_SECONDS; client->state < (int)state && fleet_now() < until;) {
        siginfo_t ended = {0};
        if (waitid(P_PID, (id_t)client->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid)
            break;
        usleep(3000);
    }
    return client->state;
}

static bool exited_well(pid_t pid)
{
    int status;
    return waitpid(pid, &status, 0) == pid && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

bool fleet_join(fleet_client *client)
{
    return fleet_await(client, FLEET_HOLDING) >= FLEET_HOLDING && exited_well(client->pid);
}

bool fleet_finish(fleet_client *client)
{
    return kill(client->pid, SIGUSR1) == 0 && fleet_join(client);
}

void fleet_kill(fleet_client *client)
{
    kill(client->pid, SIGKILL);
    waitpid(client->pid, NULL, 0);
}

static void read_counts(fleet_snapshot *snapshot)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int64_t (*count)(const char *) = driver ? (int64_t(*)(const char *))dlsym(driver, "nvsim_count") : NULL;
    check(count, "the simulated driver is not loaded");
    snapshot->opened = count("machine.opened");
    snapshot->refusals = count("machine.refusals");
    snapshot->peak_pool = count("machine.peak_pool");
    snapshot->driver_sessions = count("machine.sessions");
}

static void read_snapshot(fleet_snapshot *snapshot)
{
    const nvt_machine *machine;
    nvt_error err;
    check(nvt_machine_read(&machine, &err) == NVT_OK, err.message);
    snapshot->limit = machine->session_limit;
    snapshot->learnt = strcmp(machine->limit_source, "learnt") == 0;
    snapshot->slots_used = machine->slots_used;
    snapshot->session_count = (int)machine->session_count;
    snapshot->queue_length = (int)machine->queue_length;
    for (size_t i = 0; i < machine->session_count && i < FLEET_MOST; i++)
        snapshot->sessions[i] = machine->sessions[i]->pid;
    for (size_t i = 0; i < machine->queue_length && i < FLEET_MOST; i++)
        snapshot->queue[i] = machine->queue[i]->pid;
    for (size_t i = 0; i < machine->device_count; i++)
        snapshot->devices[i] = *machine->devices[i];
    nvt_machine_free(&machine);
    read_counts(snapshot);
}

fleet_snapshot fleet_look(void)
{
    fleet_snapshot *shared = shared_memory(sizeof *shared);
    pid_t pid = fork_child();
    if (pid == 0) {
        read_snapshot(shared);
        exit(0);
    }
    check(exited_well(pid), "the look at the machine failed");
    fleet_snapshot snapshot = *shared;
    munmap(shared, sizeof *shared);
    return snapshot;
}
