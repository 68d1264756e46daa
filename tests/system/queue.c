/* The queue for sessions, among separate processes. */
#include "support/queue.h"
#include "support/test.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static fleet_client *by_pid(fleet_client **clients, int count, pid_t pid)
{
    for (int i = 0; i < count; i++)
        if (clients[i]->pid == pid)
            return clients[i];
    test_fail(__FILE__, __LINE__, "process %d is none of ours", pid);
}

/* Starts them all at once, and lets them go a whole pool at a time. Returns the last view. */
static fleet_snapshot run_crowd(int count, int limit)
{
    fleet_client *clients[FLEET_MOST];
    for (int i = 0; i < count; i++)
        clients[i] = fleet_start((fleet_client){.work = encode_and_verify});
    for (int i = 0; i < count; i++)
        REQUIRE(fleet_await(clients[i], FLEET_WAITING) != FLEET_STARTING);
    fleet_snapshot snapshot = fleet_look();
    for (double until = fleet_now() + 60; snapshot.session_count < limit && fleet_now() < until; usleep(50000))
        snapshot = fleet_look();
    REQUIRE_EQ(snapshot.session_count, limit);
    REQUIRE_EQ(snapshot.queue_length, count - limit);
    const fleet_snapshot first = snapshot;
    for (int served = 0; snapshot.session_count; served += snapshot.session_count) {
        for (int i = 0; i < snapshot.session_count; i++)
            require_holding(by_pid(clients, count, snapshot.sessions[i]));
        for (int i = 0; i < snapshot.session_count; i++)
            kill(snapshot.sessions[i], SIGUSR1);
        for (int i = 0; i < snapshot.session_count; i++)
            REQUIRE(fleet_join(by_pid(clients, count, snapshot.sessions[i])));
        int wave = first.queue_length - served < limit ? first.queue_length - served : limit;
        for (int i = 0; i < wave; i++)
            require_holding(by_pid(clients, count, first.queue[served + i]));
        snapshot = fleet_look();
        REQUIRE_EQ(snapshot.session_count, wave);
        for (int i = 0; i < wave; i++)
            REQUIRE_EQ(snapshot.sessions[i], first.queue[served + i]);
    }
    for (int i = 0; i < count; i++)
        REQUIRE(clients[i]->notices <= 1 && clients[i]->warnings == 0);
    REQUIRE_EQ(snapshot.peak_pool, limit);
    return snapshot;
}

TEST(a_crowd_is_served_in_order_under_a_limit_of_3)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=3", "NVT_SESSION_LIMIT=3", NULL);
    REQUIRE_EQ(run_crowd(test_rounds(12, 40), 3).refusals, 0);
}

TEST(and_under_a_limit_of_8)
{
    test_use_simulator("NVT_SESSION_LIMIT=8", NULL);
    REQUIRE_EQ(run_crowd(40, 8).refusals, 0);
}

TEST(the_ledger_alone_keeps_to_the_limit)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=100", "NVT_SESSION_LIMIT=3", "NVSIM_CARDS=rtx4090,rtx4060", NULL);
    run_crowd(test_rounds(9, 40), 3);
}

TEST(slots_that_free_late_do_not_lower_the_limit)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=3", "NVT_SESSION_LIMIT=3", "NVSIM_SLOT_DELAY_MS=500", NULL);
    fleet_snapshot snapshot = run_crowd(test_rounds(9, 40), 3);
    REQUIRE(snapshot.limit == 3 && !snapshot.learnt);
}

TEST(the_queue_is_in_order_of_arrival_and_says_why)
{
    test_use_simulator("NVT_SESSION_LIMIT=1", NULL);
    fleet_client *clients[5] = {HOLDER(0)};
    for (int i = 1; i < 5; i++)
        clients[i] = WAITER(0);
    char holder[64];
    snprintf(holder, sizeof holder, "limit of 1 is reached (held: 1 by system_queue (pid %d)", clients[0]->pid);
    REQUIRE_MSG(strstr(clients[4]->notice, holder) && strstr(clients[4]->notice, "3 waiting"), "%s",
                clients[4]->notice);
    require_refused((fleet_client){.options = "when-full=fail"}, NVT_ERR_SESSION_LIMIT, holder);
    require_refused((fleet_client){.options = "wait-timeout=50ms"}, NVT_ERR_SESSION_LIMIT, "wait-timeout");
    fleet_client *fallen = HOLDER(.options = "backend=auto when-full=software", .work = encode_and_verify);
    REQUIRE(fallen->gpu == -1 && fleet_finish(fallen));
    REQUIRE(fleet_finish(clients[2]) && clients[2]->error.status == NVT_ERR_CANCELLED);
    for (int i = 0; i < 5; i += i == 1 ? 2 : 1) {
        require_holding(clients[i]);
        REQUIRE(fleet_finish(clients[i]));
    }
}

TEST(a_stopped_waiter_is_passed_over_and_keeps_its_place)
{
    test_use_simulator("NVT_SESSION_LIMIT=1", NULL);
    fleet_client *holder = HOLDER(0), *stopped = WAITER(0), *next = WAITER(0), *last = WAITER(0);
    kill(stopped->pid, SIGSTOP);
    REQUIRE(fleet_finish(holder));
    require_holding(next);
    kill(stopped->pid, SIGCONT);
    REQUIRE_EQ(fleet_look().queue[0], stopped->pid);
    REQUIRE(fleet_finish(last) && fleet_finish(next));
    require_holding(stopped);
    REQUIRE(fleet_finish(stopped));
}

TEST(random_kills_leak_no_slot)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=3", "NVT_SESSION_LIMIT=3", NULL);
    enum { ALIVE = 5 };
    fleet_client *clients[ALIVE];
    uint64_t seed = 5;
    for (int i = 0; i < ALIVE; i++)
        clients[i] = fleet_start((fleet_client){0});
    for (int round = test_rounds(40, 200); round > 0; round--) {
        uint32_t victim = test_random(&seed) % ALIVE;
        if (test_random(&seed) % 2)
            fleet_await(clients[victim], FLEET_WAITING);
        usleep(test_random(&seed) % 20000);
        fleet_kill(clients[victim]);
        clients[victim] = fleet_start((fleet_client){.sessions = 1 + (int)(test_random(&seed) % 2)});
    }
    for (int i = 0; i < ALIVE; i++)
        fleet_kill(clients[i]);
    fleet_snapshot snapshot = fleet_look();
    REQUIRE(snapshot.limit == 3 && snapshot.slots_used == 0 && snapshot.session_count == 0 &&
            snapshot.queue_length == 0);
    fleet_client *all = HOLDER(.sessions = 3, .options = "when-full=fail"), *next = WAITER(.work = encode_and_verify);
    fleet_kill(all);
    require_holding(next);
    REQUIRE(fleet_finish(next));
}

TEST(ladders_hold_nothing_while_they_wait_and_are_not_starved)
{
    test_use_simulator("NVT_SESSION_LIMIT=4", NULL);
    fleet_client *first = HOLDER(.sessions = 2), *ladder = WAITER(.sessions = 3, .work = encode_and_verify);
    fleet_client *second_ladder = WAITER(.sessions = 3), *single = WAITER(0);
    require_refused((fleet_client){.options = "when-full=fail"}, NVT_ERR_SESSION_LIMIT, "3 waiting");
    require_refused((fleet_client){.sessions = 5}, NVT_ERR_SESSION_LIMIT, "never fit");
    REQUIRE_EQ(fleet_look().driver_sessions, 2);
    REQUIRE(fleet_finish(first));
    require_holding(ladder);
    REQUIRE_EQ(fleet_look().driver_sessions, 3);
    REQUIRE(fleet_finish(ladder));
    require_holding(second_ladder);
    require_holding(single);
    REQUIRE(fleet_finish(second_ladder) && fleet_finish(single));
}

TEST(ladders_that_start_at_once_do_not_deadlock)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=4", "NVT_SESSION_LIMIT=4", NULL);
    fleet_client *clients[8];
    for (int i = 0; i < 8; i++)
        clients[i] = fleet_start((fleet_client){.sessions = 1 + i % 4, .brief = true});
    for (int i = 0; i < 8; i++) {
        require_holding(clients[i]);
        REQUIRE(fleet_join(clients[i]));
    }
    REQUIRE_EQ(fleet_look().refusals, 0);
}

static void reopen(nvt_encoder *encoder)
{
    while (access("go", F_OK) != 0)
        usleep(5000);
    nvt_config *config = fleet_config("when-full=fail codec=hevc");
    for (int i = 0; i < 10; i++)
        REQUIRE_EQ(nvt_encoder_open(encoder, config, NULL), NVT_OK);
    nvt_config_destroy(&config);
}

TEST(an_encoder_that_opens_anew_keeps_its_slot)
{
    test_use_simulator("NVT_SESSION_LIMIT=1", NULL);
    fleet_client *holder = fleet_start((fleet_client){.work = reopen});
    for (double until = fleet_now() + 60; fleet_look().session_count == 0; usleep(20000))
        REQUIRE(fleet_now() < until);
    fleet_client *waiter = WAITER(0);
    REQUIRE(mkdir("go", 0700) == 0);
    require_holding(holder);
    REQUIRE(waiter->state == FLEET_WAITING && fleet_finish(waiter) && fleet_finish(holder));
}

/* The build may lie where other users cannot read, so the libraries are loaded first. */
static void become_another_user(void)
{
    const char *const libraries[] = {"libcuda.so.1", "libnvidia-encode.so.1", "libnvidia-ml.so.1"};
    for (int i = 0; i < 3; i++)
        REQUIRE(dlopen(libraries[i], RTLD_NOW));
    umask(077);
    fleet_change_user(60000 + getpid() % 5000);
}

TEST(two_users_share_one_queue)
{
    test_use_simulator("NVT_SESSION_LIMIT=1", "NVSIM_MACHINE=machine", NULL);
    if (geteuid() != 0)
        test_skip("only root can act as two users");
    umask(0);
    REQUIRE(chmod(".", 0777) == 0 && mkdir("machine", 0777) == 0);
    fleet_look(); /* makes the simulator's files */
    REQUIRE(unlink("state/ledger") == 0 && rmdir("state") == 0);
    fleet_client *first = HOLDER(.prepare = become_another_user), *second = WAITER(.prepare = become_another_user);
    REQUIRE(fleet_finish(first));
    require_holding(second);
    REQUIRE(fleet_finish(second) && first->warnings == 0 && second->warnings == 0);
}
