/* Learning the driver's limit, and choosing among GPUs, with separate processes. */
#include "support/queue.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>

#define AT_ONCE "when-full=fail"
/* A quarter of an Ada engine, in pictures that cost the simulator little. */
#define QUARTER "input-size=480x270 frame-rate=3540 "

static void finish_all(fleet_client **clients, int count)
{
    for (int i = 0; i < count; i++)
        REQUIRE(fleet_finish(clients[i]));
}

static void check_lower_limit(void)
{
    fleet_client *holder = HOLDER(.sessions = 3);
    require_refused((fleet_client){.options = AT_ONCE}, NVT_ERR_SESSION_LIMIT, "session limit of 3");
    fleet_snapshot snapshot = fleet_look();
    REQUIRE(snapshot.limit == 3 && snapshot.learnt);
    require_refused((fleet_client){.sessions = 4}, NVT_ERR_SESSION_LIMIT, "never fit");
    fleet_client *waiter = WAITER(.work = encode_and_verify);
    REQUIRE(fleet_finish(holder));
    require_holding(waiter);
    REQUIRE(fleet_finish(waiter));
}

TEST(a_lower_limit_is_learnt_from_code_21)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=3", "NVSIM_REFUSAL_CODE=21", NULL);
    check_lower_limit();
}

TEST(and_from_code_10)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=3", "NVSIM_REFUSAL_CODE=10", NULL);
    check_lower_limit();
}

TEST(a_crowd_finishes_under_a_lower_limit)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=2", NULL);
    fleet_client *clients[FLEET_MOST];
    int count = test_rounds(8, 40);
    for (int i = 0; i < count; i++)
        clients[i] =
            fleet_start((fleet_client){.sessions = 1 + (i % 4 == 0), .work = encode_and_verify, .brief = true});
    for (int i = 0; i < count; i++) {
        require_holding(clients[i]);
        REQUIRE(fleet_join(clients[i]));
    }
}

TEST(a_ladder_above_the_true_limit_is_refused)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=2", NULL);
    require_refused((fleet_client){.sessions = 3}, NVT_ERR_SESSION_LIMIT, "never fit");
}

TEST(a_guess_that_is_too_low_is_raised)
{
    test_use_simulator("NVSIM_DRIVER=525.60.13", "NVSIM_SESSION_LIMIT=5", NULL);
    REQUIRE_EQ(fleet_look().limit, 3);
    fleet_client *clients[] = {HOLDER(.sessions = 3), HOLDER(.options = AT_ONCE), HOLDER(0)};
    for (int i = 0; i < 3; i++)
        require_refused((fleet_client){.options = AT_ONCE}, NVT_ERR_SESSION_LIMIT, "session limit of 5");
    fleet_snapshot snapshot = fleet_look();
    REQUIRE(snapshot.limit == 5 && snapshot.learnt && snapshot.refusals == 1);
    finish_all(clients, 3);
}

TEST(a_queue_at_a_standstill_raises_it_too)
{
    test_use_simulator("NVSIM_DRIVER=525.60.13", "NVSIM_SESSION_LIMIT=4", NULL);
    fleet_client *clients[] = {HOLDER(.sessions = 3), HOLDER(0)};
    REQUIRE_EQ(fleet_look().limit, 4);
    finish_all(clients, 2);
}

TEST(a_small_workstation_card_is_limited_until_it_shows_otherwise)
{
    test_use_simulator("NVSIM_DRIVER=525.60.13", "NVSIM_CARDS=p400:restricted=0", NULL);
    REQUIRE(fleet_look().devices[0].limited);
    fleet_client *clients[] = {HOLDER(.sessions = 3), HOLDER(.options = AT_ONCE)};
    REQUIRE(!fleet_look().devices[0].limited);
    finish_all(clients, 2);
}

TEST(a_card_that_refuses_joins_the_pool)
{
    test_use_simulator("NVSIM_DRIVER=525.60.13", "NVSIM_CARDS=t4:restricted=1", NULL);
    fleet_client *holder = HOLDER(.sessions = 3), *waiter = WAITER(0);
    REQUIRE(fleet_look().devices[0].limited && fleet_finish(holder));
    require_holding(waiter);
    REQUIRE(fleet_finish(waiter));
}

static void check_strangers(const char *words)
{
    fleet_client *stranger = HOLDER(.sessions = 2, .prepare = act_as_stranger), *holder = HOLDER(0);
    require_refused((fleet_client){.options = AT_ONCE}, NVT_ERR_SESSION_LIMIT, words);
    fleet_client *ladder = WAITER(.sessions = 2);
    REQUIRE(fleet_finish(stranger));
    require_holding(ladder);
    REQUIRE(fleet_finish(ladder) && fleet_finish(holder));
    REQUIRE_EQ(fleet_look().limit, 3);
}

TEST(other_programs_sessions_do_not_lower_the_limit)
{
    test_use_simulator("NVSIM_DRIVER=525.60.13", NULL);
    check_strangers("2 by other programs");
}

TEST(unseen_ones_strand_no_slot)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=3", "NVT_SESSION_LIMIT=3", "NVSIM_ABSENT=nvml", NULL);
    check_strangers("session limit");
}

TEST(a_professional_card_is_outside_the_pool_and_its_queue)
{
    test_use_simulator("NVT_SESSION_LIMIT=2", "NVSIM_CARDS=rtx4090,t4,h200,rtx4060", NULL);
    fleet_client *clients[] = {HOLDER(.options = "gpu=0"), HOLDER(.options = "gpu=3"), WAITER(.options = "gpu=0"),
                               HOLDER(.sessions = 5, .options = AT_ONCE)};
    fleet_snapshot snapshot = fleet_look();
    REQUIRE(clients[3]->gpu == 1 && snapshot.slots_used == 2 && snapshot.session_count == 7 &&
            snapshot.queue_length == 1);
    REQUIRE(fleet_finish(clients[2]) && fleet_finish(clients[3]));
    finish_all(clients, 2);
}

TEST(a_full_machine_is_shown_without_taking_a_slot)
{
    test_use_simulator("NVT_SESSION_LIMIT=2", "NVSIM_CARDS=rtx4090,rtx4060", NULL);
    fleet_client *holder = HOLDER(.options = "gpu=0"), *waiter = WAITER(.sessions = 2, .options = "gpu=0");
    fleet_snapshot snapshot = fleet_look();
    REQUIRE(snapshot.devices[0].status == NVT_OK && snapshot.devices[0].engines == 2);
    REQUIRE_EQ(snapshot.devices[1].status, NVT_ERR_SESSION_LIMIT);
    REQUIRE_EQ(snapshot.opened, 2); /* the holder's probe and its session */
    REQUIRE(fleet_finish(waiter) && fleet_finish(holder));
    REQUIRE_EQ(fleet_look().devices[1].engines, 1);
}

static void hide_first_gpu(void)
{
    setenv("CUDA_VISIBLE_DEVICES", "1", 1);
}

TEST(processes_agree_on_a_gpu_however_they_number_it)
{
    test_use_simulator("NVSIM_CARDS=l4,l4", NULL);
    fleet_client *clients[] = {HOLDER(.options = QUARTER, .prepare = hide_first_gpu), HOLDER(.options = QUARTER)};
    fleet_snapshot snapshot = fleet_look();
    REQUIRE(clients[0]->gpu == 0 && clients[1]->gpu == 0);
    REQUIRE(snapshot.devices[0].sessions == 1 && snapshot.devices[1].sessions == 1);
    finish_all(clients, 2);
}

TEST(streams_that_start_at_once_spread_by_engines)
{
    test_use_simulator("NVSIM_CARDS=rtx6000ada:nvenc=1,rtx6000ada:nvenc=2,rtx6000ada", NULL);
    fleet_client *clients[24];
    for (int i = 0; i < 24; i++)
        clients[i] = fleet_start((fleet_client){.options = "realtime=on"});
    for (int i = 0; i < 24; i++)
        require_holding(clients[i]);
    fleet_snapshot snapshot = fleet_look();
    for (int i = 0; i < 3; i++)
        REQUIRE_MSG(abs(snapshot.devices[i].sessions - 4 * (i + 1)) <= 1, "GPU %d has %d", i,
                    snapshot.devices[i].sessions);
    finish_all(clients, 24);
}

TEST(other_programs_load_and_lost_gpus_are_avoided)
{
    test_use_simulator("NVSIM_CARDS=l4:encoder_load=60,l4,l4:encoder_load=30", NULL);
    fleet_client *clients[2] = {HOLDER(0)};
    REQUIRE_EQ(clients[0]->gpu, 1);
    setenv("NVSIM_FAULT", "nvEncOpenEncodeSessionEx@1:1:lost", 1);
    clients[1] = HOLDER(.work = encode_and_verify);
    REQUIRE_EQ(clients[1]->gpu, 2);
    REQUIRE(fleet_look().devices[1].avoided);
    finish_all(clients, 2);
}

TEST(two_engines_do_not_carry_one_strict_stream_that_is_too_fast_for_either)
{
    test_use_simulator("NVSIM_CARDS=rtx4090", NULL);
    require_refused((fleet_client){.options = "input-size=1920x1080 effort=4 frame-rate=600 realtime=strict"},
                    NVT_ERR_OVERLOADED, "real time");
}

TEST(a_strict_stream_is_refused_or_waits_when_the_engines_are_full)
{
    test_use_simulator("NVSIM_CARDS=rtx4060", NULL);
    fleet_client *file = HOLDER(.options = QUARTER),
                 *live = HOLDER(.sessions = 3, .options = QUARTER "realtime=strict");
    REQUIRE(fabs(fleet_look().devices[0].live_load - 0.75) < 0.01);
    require_refused((fleet_client){.options = QUARTER "realtime=strict " AT_ONCE}, NVT_ERR_OVERLOADED, "real time");
    require_refused((fleet_client){.options = "input-size=1920x1080 frame-rate=1000 realtime=strict"},
                    NVT_ERR_OVERLOADED, "even idle");
    fleet_client *waiter = WAITER(.options = QUARTER "realtime=strict"), *small = WAITER(.options = "realtime=strict");
    REQUIRE(fleet_finish(HOLDER(.options = QUARTER AT_ONCE)) && fleet_finish(live));
    require_holding(waiter);
    require_holding(small);
    REQUIRE(fleet_finish(waiter) && fleet_finish(small) && fleet_finish(file));
}

TEST(with_no_state_folder_the_work_is_done_after_one_warning)
{
    test_use_simulator("NVT_STATE_DIR=no/such/folder", "NVT_SESSION_LIMIT=2", NULL);
    fleet_client *client = HOLDER(.sessions = 2, .work = encode_and_verify);
    REQUIRE(fleet_finish(client) && client->warnings == 1);
}
