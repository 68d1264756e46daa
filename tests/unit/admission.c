/* Admission with a stand-in for the back end: what the scheduler makes of its answers, and of measurements. */
#include "backend/nvenc/cost.h"
#include "core/error.h"
#include "core/resolve.h"
#include "scheduler/claim.h"
#include "scheduler/query.h"
#include "scheduler/session_limit.h"
#include "support/test.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { API = 1300, THREADS = 8 };

static const nvt_gpu *gpus;
static nvt_settings settings;
static nvt_status probe_result[4], open_result[4];
static atomic_int probes, sessions, peak;
static _Thread_local int landed;
static _Thread_local nvt_error error;

static nvt_status probe_card(const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err)
{
    probes++;
    int32_t *h264 = caps->of[NVT_H264];
    h264[NVT_CAP_SUPPORTED] = 1;
    h264[NVT_CAP_ENGINES] = 2;
    h264[NVT_CAP_MAX_WIDTH] = h264[NVT_CAP_MAX_HEIGHT] = 4096;
    return probe_result[gpu->index] ? nvt_fail(err, probe_result[gpu->index], "probe") : NVT_OK;
}

static const nvt_resource_model nvenc = {NVT_RESOURCE_NVENC, API, probe_card, nvenc_speed, nvenc_memory};
static const nvt_resource_model older = {NVT_RESOURCE_NVENC, 1101, probe_card, nvenc_speed, nvenc_memory};

static nvt_free_share share_of(int gpu)
{
    return nvt_scheduler_free_share(&nvenc, &gpus[gpu]);
}

static nvt_status fits(void *user, size_t member, const nvt_gpu *gpu, const nvt_caps *caps, nvt_error *err)
{
    (void)user, (void)member, (void)gpu, (void)caps, (void)err;
    return NVT_OK;
}

static nvt_status open_member(void *user, size_t member, const nvt_gpu *gpu, const nvt_caps *caps, nvt_error *err)
{
    (void)caps;
    if (open_result[gpu->index] && member + 1 == *(size_t *)user)
        return nvt_fail(err, open_result[gpu->index], "open");
    landed = gpu->index;
    for (int now = ++sessions, most = peak; now > most && !atomic_compare_exchange_weak(&peak, &most, now);)
        continue;
    return NVT_OK;
}

static void close_member(void *user, size_t member)
{
    (void)user, (void)member;
    sessions--;
}

static void set_up(void)
{
    REQUIRE_EQ(nvt_gpu_list(&gpus, &(int){0}, NULL), NVT_OK);
    nvt_config *config = nvt_config_create();
    REQUIRE_EQ(nvt_config_set(config, "input-size", "1920x1080", NULL), NVT_OK);
    settings = *nvt_config_settings(config);
    REQUIRE_EQ(nvt_settings_resolve(&settings, NULL), NVT_OK);
    settings.effort = 1;
    nvt_config_destroy(&config);
}

static nvt_status admit(size_t count, nvt_claim **claims)
{
    static const nvt_admission_ops ops = {fits, open_member, close_member};
    const nvt_settings *members[] = {&settings, &settings, &settings};
    return nvt_scheduler_admit(&(nvt_admission){.members = members,
                                                .count = count,
                                                .model = &nvenc,
                                                .when_full = settings.when_full,
                                                .ops = &ops,
                                                .user = &count},
                               claims, &error);
}

static void release(size_t count, nvt_claim **claims)
{
    for (size_t i = 0; i < count; i++) {
        sessions -= claims[i] != NULL;
        nvt_claim_release(&claims[i]);
    }
}

TEST(the_first_guess_follows_the_driver_and_the_card)
{
    const char *const versions[] = {"470.57.02", "525.60.13", "530.41", "545.29", "550.67", "580.178.04", "590.44", ""};
    const int limits[] = {3, 3, 5, 5, 8, 8, 12, 8};
    for (size_t i = 0; i < NVT_COUNT(versions); i++)
        REQUIRE_EQ(nvt_limit_by_driver(versions[i]), limits[i]);
    const char *const names[][7] = {
        [NVT_CARD_LIMITED] = {"NVIDIA GeForce RTX 4090", "NVIDIA TITAN V"},
        [NVT_CARD_MAYBE_LIMITED] = {"Quadro P400", "NVIDIA T1000 8GB", "NVIDIA RTX A1000", "NVIDIA Graphics Device"},
        [NVT_CARD_UNLIMITED] = {"Quadro P2000", "Tesla T4", "NVIDIA L40S", "NVIDIA A10G", "NVIDIA RTX A6000",
                                "Quadro GV100"}};
    for (int kind = NVT_CARD_UNLIMITED; kind <= NVT_CARD_LIMITED; kind++)
        for (const char *const *name = names[kind]; *name; name++)
            REQUIRE_MSG((int)nvt_limit_kind_of(NVT_BRAND_UNKNOWN, *name) == kind, "%s", *name);
}

TEST(a_group_that_fails_halfway_moves_whole_or_holds_nothing)
{
    test_use_simulator("NVSIM_CARDS=l4,l4", NULL);
    set_up();
    nvt_claim *claims[3] = {0};
    open_result[0] = NVT_ERR_NO_MEMORY;
    REQUIRE(admit(3, claims) == NVT_OK && landed == 1 && sessions == 3);
    release(3, claims);
    open_result[1] = NVT_ERR_UNSUPPORTED;
    REQUIRE(admit(3, claims) == NVT_ERR_NO_MEMORY && sessions == 0 && !claims[0] && !claims[2]);
    REQUIRE(share_of(0).idle == 2 && share_of(1).idle == 2);
}

TEST(a_gpu_that_failed_is_avoided)
{
    test_use_simulator("NVSIM_CARDS=l4,l4", NULL);
    set_up();
    nvt_claim *claim = NULL;
    REQUIRE(admit(1, &claim) == NVT_OK && landed == 0);
    nvt_scheduler_avoid(&gpus[0]);
    REQUIRE(admit(1, &claim) == NVT_OK && landed == 1);
    nvt_scheduler_avoid(&gpus[1]);
    REQUIRE(admit(1, &claim) == NVT_ERR_DEVICE && strstr(error.message, "avoided") && !claim);
}

TEST(caps_are_shared_but_the_lack_of_an_encoder_is_not)
{
    test_use_simulator("NVSIM_CARDS=rtx4090,l4", NULL);
    nvt_caps caps;
    pid_t child = fork();
    set_up();
    probe_result[1] = child == 0 ? NVT_ERR_NO_ENCODER : NVT_OK;
    if (child == 0) {
        for (int i = 0; i < 4; i++)
            REQUIRE_EQ(nvt_scheduler_caps(&nvenc, &gpus[i % 2], &caps, NULL), probe_result[i % 2]);
        _exit(probes != 2);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    REQUIRE(nvt_scheduler_caps(&nvenc, &gpus[0], &caps, NULL) == NVT_OK && probes == 0);
    REQUIRE_EQ(caps.of[NVT_H264][NVT_CAP_ENGINES], 2);
    REQUIRE(nvt_scheduler_caps(&nvenc, &gpus[1], &caps, NULL) == NVT_OK && probes == 1);
    REQUIRE(nvt_scheduler_caps(&older, &gpus[0], &caps, NULL) == NVT_OK && probes == 2);
}

TEST(measured_times_correct_the_model)
{
    test_use_simulator("NVSIM_CARDS=rtx4090", NULL);
    set_up();
    settings.realtime = NVT_REALTIME_STRICT;
    settings.frame_rate = (nvt_ratio){354, 1}; /* 0.4 of an engine that does 885 */
    nvt_claim *claims[4] = {0};
    REQUIRE_EQ(admit(1, claims), NVT_OK);
    REQUIRE(fabs(share_of(0).idle - 1.6) < 0.01);
    for (int second = 0; second < 30; second++)
        nvt_claim_measure(claims[0], 354, 0.6);
    REQUIRE(fabs(share_of(0).idle - 1.4) < 0.01);
    REQUIRE_EQ(admit(3, claims + 1), NVT_ERR_OVERLOADED);
    REQUIRE_EQ(admit(2, claims + 1), NVT_OK);
    nvt_claim_measure(claims[0], 354, 1); /* now it shares an engine, so this is no news of its cost */
    REQUIRE(fabs(share_of(0).idle - 0.2) < 0.01);
    settings.frame_rate.num /= 2;
    nvt_claim_update(claims[0], &settings);
    REQUIRE(fabs(share_of(0).idle - 0.5) < 0.01);
    release(3, claims);
}

static void *admit_and_release(void *rounds)
{
    for (int round = 0; round < *(int *)rounds; round++) {
        nvt_claim *claims[2] = {0};
        size_t count = 1 + round % 2;
        if (admit(count, claims) != NVT_OK)
            return rounds;
        nvt_claim_measure(claims[0], 1, 0.001);
        release(count, claims);
    }
    return NULL;
}

TEST(a_borrower_sees_what_is_free_and_who_waits)
{
    test_use_simulator("NVT_SESSION_LIMIT=2", NULL);
    set_up();
    settings.when_full = NVT_FULL_WAIT;
    nvt_claim *claims[2] = {0};
    REQUIRE_EQ(admit(1, claims), NVT_OK);
    nvt_free_share capacity = share_of(0);
    REQUIRE(capacity.slots == 1 && capacity.engines == 2 && capacity.idle == 1 &&
            !nvt_scheduler_contended(NVT_RESOURCE_NVENC));
    pthread_t waiter;
    REQUIRE(pthread_create(&waiter, NULL, admit_and_release, &(int){2}) == 0);
    while (!nvt_scheduler_contended(NVT_RESOURCE_NVENC))
        usleep(1000);
    REQUIRE_EQ(share_of(0).slots, 0);
    release(1, claims);
    void *failed;
    REQUIRE(pthread_join(waiter, &failed) == 0 && !failed && !nvt_scheduler_contended(NVT_RESOURCE_NVENC));
}

TEST(threads_keep_to_the_limit)
{
    test_use_simulator("NVT_SESSION_LIMIT=3", "NVSIM_CARDS=rtx4090,rtx4060", NULL);
    set_up();
    settings.when_full = NVT_FULL_WAIT;
    pthread_t threads[THREADS];
    int rounds = test_rounds(20, 500);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, admit_and_release, &rounds) == 0);
    for (int i = 0; i < THREADS; i++) {
        void *failed;
        REQUIRE(pthread_join(threads[i], &failed) == 0 && !failed);
    }
    REQUIRE(peak <= 3 && sessions == 0 && share_of(0).slots == 3);
}

static void *admit_one(void *claim)
{
    admit(1, claim);
    return NULL;
}

TEST(requests_that_may_not_wait_get_exactly_the_free_slots)
{
    test_use_simulator("NVT_SESSION_LIMIT=3", NULL);
    set_up();
    for (int round = test_rounds(50, 5000); round > 0; round--) {
        pthread_t threads[THREADS];
        nvt_claim *claims[THREADS] = {0};
        for (int i = 0; i < THREADS; i++)
            REQUIRE(pthread_create(&threads[i], NULL, admit_one, &claims[i]) == 0);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        REQUIRE_EQ(sessions, 3);
        release(THREADS, claims);
    }
}
