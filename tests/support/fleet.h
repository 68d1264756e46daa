/** @file
 *  Clients of the library in processes of their own, for tests and benchmarks of the scheduler. They are forked, which
 *  is cheap, so the caller must have no threads and make no driver call itself. They die with it. */
#ifndef TESTS_SUPPORT_FLEET_H
#define TESTS_SUPPORT_FLEET_H

#include <nvtranscode/nvtranscode.h>

#include <stdatomic.h>
#include <sys/types.h>

enum { FLEET_MOST = 64 };

enum fleet_state { FLEET_STARTING, FLEET_WAITING, FLEET_HOLDING, FLEET_REFUSED };

/** Lies in shared memory. The client opens its sessions, does its work, and holds them until it is told to finish. */
typedef struct fleet_client {
    /* Set by the caller: */
    const char *options;                /* NAME=VALUE words, over a tiny NVENC stream that waits when full */
    int sessions;                       /* more than 1 for a ladder */
    bool brief;                         /* it finishes without being told */
    void (*prepare)(void);              /* before the first driver call; may be NULL */
    void (*work)(nvt_encoder *encoder); /* on each encoder; may be NULL */

    pid_t pid;
    atomic_int state, notices, warnings;
    int gpu;
    double worked_at; /* fleet_now() */
    nvt_error error;
    char notice[1024];
} fleet_client;

/** Seconds on a clock that the processes share. */
double fleet_now(void);

/** A config from NAME=VALUE words, on top of the fleet's own; it ends the process if they are wrong. */
nvt_config *fleet_config(const char *options);

/** For a client's prepare. */
void fleet_change_user(int uid);

fleet_client *fleet_start(fleet_client wanted);

/** Waits until the client is at least in that state, or a minute has passed, and returns its state. */
enum fleet_state fleet_await(const fleet_client *client, enum fleet_state state);

/** Makes it close its sessions and exit; one that waits, cancel first. True if all went well in it. */
bool fleet_finish(fleet_client *client);

/** Waits for a brief client to exit. True if all went well in it. */
bool fleet_join(fleet_client *client);

void fleet_kill(fleet_client *client);

/** What nvt_machine_read() and the simulated driver say. */
typedef struct fleet_snapshot {
    int limit, slots_used, session_count, queue_length;
    bool learnt;
    pid_t sessions[FLEET_MOST], queue[FLEET_MOST];
    nvt_device devices[8]; /* their strings are of no use */
    int64_t opened, refusals, peak_pool, driver_sessions;
} fleet_snapshot;

fleet_snapshot fleet_look(void);

#endif
