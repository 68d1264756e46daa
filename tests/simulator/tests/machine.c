/* Cards, faults, NVML, and what processes share. */
#include "client.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, MS = 1000000, NVML_INSUFFICIENT_SIZE = 7, NVML_GPU_IS_LOST = 15 };

static void *nvml_device(unsigned index)
{
    void *device;
    OK(nvmlInit_v2());
    OK(nvmlDeviceGetHandleByIndex_v2(index, &device));
    return device;
}

TEST(cuda_filters_cards_and_nvml_has_its_own_order)
{
    setenv("NVSIM_CARDS", "t4,l40,rtx4090", 1);
    setenv("CUDA_VISIBLE_DEVICES", "1,0,7,2", 1);
    char name[64];
    int count;
    OK(cuInit(0));
    OK(cuDeviceGetCount(&count));
    REQUIRE_EQ(count, 2);
    OK(cuDeviceGetName(name, sizeof name, 0));
    REQUIRE(strcmp(name, "NVIDIA L40") == 0);
    OK(nvmlDeviceGetName(nvml_device(0), name, sizeof name));
    REQUIRE(strcmp(name, "NVIDIA GeForce RTX 4090") == 0);
}

TEST(card_is_picked_by_the_start_of_its_uuid)
{
    setenv("NVSIM_CARDS", "t4,l40", 1);
    char start[13];
    snprintf(start, sizeof start, "%.12s", nvsim_card(1)->uuid_text);
    setenv("CUDA_VISIBLE_DEVICES", start, 1);
    REQUIRE(nvsim_card_of_device(0) == 1 && nvsim_card_of_device(1) == -1);
}

TEST(no_card_is_no_device)
{
    setenv("NVSIM_CARDS", "none", 1);
    REQUIRE_EQ(cuInit(0), ERR_NO_DEVICE);
}

TEST(driver_version_sets_api_limit_and_refusal)
{
    setenv("NVSIM_DRIVER", "535.183.01", 1);
    const struct nvsim_settings *settings = nvsim_settings();
    REQUIRE(settings->nvenc_api == 1201 && settings->session_limit == 5 && settings->refusal_code == 10);
}

BREACH(nvml_before_init, "NVML-INIT")
{
    unsigned count;
    REQUIRE_EQ(nvmlDeviceGetCount_v2(&count), 1);
}

BREACH(nvml_without_a_device, "NVML-HANDLE")
{
    char name[64];
    OK(nvmlInit_v2());
    REQUIRE_EQ(nvmlDeviceGetName(NULL, name, sizeof name), 2);
}

TEST(fault_strikes_the_chosen_calls)
{
    setenv("NVSIM_FAULT", "cuMemAlloc:2,cuMemA*:4-5:801,cuMemFree:1", 1);
    new_context(0);
    const int expected[] = {0, ERR_OUT_OF_MEMORY, 0, ERR_NOT_SUPPORTED, ERR_NOT_SUPPORTED, 0};
    for (int i = 0; i < 6; i++) {
        CUdeviceptr buffer;
        REQUIRE_EQ(cuMemAlloc_v2(&buffer, SIZE), expected[i]);
        if (expected[i] == 0)
            REQUIRE_EQ(cuMemFree_v2(buffer), i == 0 ? ERR_UNKNOWN : 0);
    }
    REQUIRE(nvsim_count("faults") == 4 && nvsim_count("calls.cuMemAlloc") == 6 && nvsim_count("live_bytes") == 0);
    nvsim_inject("any:2+");
    OK(cuStreamSynchronize(NULL));
    REQUIRE(cuStreamSynchronize(NULL) != 0 && cuStreamQuery(NULL) != 0);
}

TEST(failed_push_excuses_its_pop)
{
    setenv("NVSIM_FAULT", "cuCtxPushCurrent:1", 1);
    CUcontext context = new_context(0);
    OK(cuCtxPopCurrent_v2(NULL));
    REQUIRE_EQ(cuCtxPushCurrent_v2(context), ERR_UNKNOWN);
    OK(cuCtxPushCurrent_v2(context));
    OK(cuCtxPopCurrent_v2(NULL));
    REQUIRE_EQ(cuCtxPopCurrent_v2(NULL), ERR_INVALID_CONTEXT);
    REQUIRE_EQ(nvsim_count("breaches"), 0);
}

/* These three also end with 0 although they leave memory behind. */
TEST(lost_card_stays_lost_and_spares_the_other)
{
    setenv("NVSIM_CARDS", "t4,l40", 1);
    setenv("NVSIM_FAULT", "cuStreamSynchronize@1:1:lost", 1);
    unsigned percent, period;
    void *device = nvml_device(0);
    new_context(1);
    new_buffer(0);
    REQUIRE_EQ(cuStreamSynchronize(NULL), ERR_UNKNOWN);
    REQUIRE_EQ(cuStreamQuery(NULL), ERR_UNKNOWN);
    REQUIRE_EQ(nvmlDeviceGetEncoderUtilization(device, &percent, &period), NVML_GPU_IS_LOST);
    new_context(0);
    OK(cuStreamSynchronize(NULL));
}

TEST(sticky_error_fails_every_card)
{
    setenv("NVSIM_CARDS", "t4,l40", 1);
    setenv("NVSIM_FAULT", "cuStreamSynchronize:1:sticky", 1);
    CUcontext other;
    new_context(0);
    new_buffer(0);
    REQUIRE_EQ(cuStreamSynchronize(NULL), ERR_ILLEGAL_ADDRESS);
    REQUIRE_EQ(cuCtxCreate_v2(&other, 0, 1), ERR_ILLEGAL_ADDRESS);
    REQUIRE(nvml_device(0));
}

static void *wait_for_stream(void *stream)
{
    cuStreamSynchronize(stream);
    abort();
}

TEST(hang_holds_up_one_thread_only)
{
    setenv("NVSIM_FAULT", "cuStreamSynchronize:1:hang", 1);
    pthread_t thread;
    new_context(0);
    OK(pthread_create(&thread, NULL, wait_for_stream, new_stream(0)));
    OK(pthread_detach(thread));
    while (!nvsim_written_off(0))
        usleep(1000);
    OK(cuStreamSynchronize(NULL));
}

/* A process that holds two sessions of card 0 and 32 MiB. Start it before this process joins the machine. */
static pid_t start_holder(void)
{
    int ready[2];
    char byte = 0;
    setenv("NVSIM_MACHINE", "machine", 1);
    OK(pipe(ready));
    pid_t holder = fork();
    if (holder == 0) {
        nvsim_session_open(0);
        nvsim_session_describe(nvsim_session_open(0), &(struct nvsim_session_info){.codec = 1, 1280, 720, 30});
        if (nvsim_memory_take(0, 32 * MIB) && write(ready[1], &byte, 1) == 1)
            sleep(600);
        _exit(1);
    }
    close(ready[1]);
    REQUIRE_EQ(read(ready[0], &byte, 1), 1);
    return holder;
}

static void kill_holder(pid_t holder)
{
    REQUIRE(kill(holder, SIGKILL) == 0 && waitpid(holder, NULL, 0) == holder);
}

TEST(pool_spans_processes_and_restricted_cards)
{
    setenv("NVSIM_CARDS", "rtx4090,gtx1060,l40", 1);
    setenv("NVSIM_SESSION_LIMIT", "3", 1);
    pid_t holder = start_holder();
    int third = nvsim_session_open(1), fourth = nvsim_session_open(1), professional = nvsim_session_open(2);
    kill_holder(holder);
    REQUIRE(third >= 0 && fourth < 0 && professional >= 0);
    REQUIRE_EQ(nvsim_count("machine.sessions"), 2);
    REQUIRE(nvsim_session_open(0) >= 0 && nvsim_session_open(0) >= 0 && nvsim_session_open(0) < 0);
    nvsim_session_close(third);
    REQUIRE(nvsim_session_open(0) >= 0);
    REQUIRE(nvsim_count("machine.refusals") == 2 && nvsim_count("machine.peak_pool") == 3);
}

TEST(slot_can_free_late)
{
    setenv("NVSIM_SESSION_LIMIT", "1", 1);
    setenv("NVSIM_SLOT_DELAY_MS", "30", 1);
    int first = nvsim_session_open(0);
    int64_t start = nvsim_now();
    nvsim_session_close(first);
    while (nvsim_session_open(0) < 0)
        usleep(2000);
    REQUIRE(nvsim_now() - start >= 30 * MS);
}

TEST(nvml_lists_the_sessions_of_other_processes)
{
    pid_t holder = start_holder();
    void *device = nvml_device(0);
    unsigned asked = 0, short_of_room = 1, count = 2, sessions[2][8], fps, latency;
    int results[] = {nvmlDeviceGetEncoderSessions(device, &asked, NULL), 0, 0};
    results[1] = nvmlDeviceGetEncoderSessions(device, &short_of_room, sessions);
    results[2] = nvmlDeviceGetEncoderSessions(device, &count, sessions);
    kill_holder(holder);
    REQUIRE(results[0] == 0 && asked == 2 && results[1] == NVML_INSUFFICIENT_SIZE && results[2] == 0);
    REQUIRE(memcmp(sessions[1], (unsigned[]){2, holder, 0, 1, 1280, 720, 30, 0}, sizeof sessions[1]) == 0);
    OK(nvmlDeviceGetEncoderStats(device, &count, &fps, &latency));
    REQUIRE_EQ(count, 0);
}

TEST(memory_is_shared_until_its_holder_dies)
{
    setenv("NVSIM_MEMORY_MIB", "64", 1);
    pid_t holder = start_holder();
    CUdeviceptr buffer;
    size_t room, total;
    new_context(0);
    int refused = cuMemAlloc_v2(&buffer, 40 * MIB);
    kill_holder(holder);
    REQUIRE_EQ(refused, ERR_OUT_OF_MEMORY);
    OK(cuMemAlloc_v2(&buffer, 40 * MIB));
    OK(cuMemGetInfo_v2(&room, &total));
    REQUIRE(total == 64 * MIB && room == 8 * MIB);
    OK(cuMemFree_v2(buffer));
}

TEST(engines_work_side_by_side_but_one_stream_uses_one)
{
    setenv("NVSIM_CARDS", "l40", 1);
    setenv("NVSIM_TIME_SCALE", "2.5", 1);
    int64_t start = nvsim_now() + INT64_C(3600000) * MS, end = start;
    for (int i = 0; i < 4; i++)
        end = nvsim_engine_book(0, NVSIM_NVENC, end, 2 * MS);
    REQUIRE_EQ(end - start, 20 * MS);
    for (int i = 0; i < 8; i++)
        end = nvsim_engine_book(0, NVSIM_NVENC, start, 2 * MS);
    REQUIRE_EQ(end - start, 20 * MS);
    REQUIRE_EQ(nvsim_engine_book(0, NVSIM_NVENC, start, 2 * MS) - start, 25 * MS);
    REQUIRE_EQ(nvsim_count("machine.card0.nvenc_busy_ns"), 65 * MS);
}

TEST(utilisation_is_the_mean_over_engines)
{
    setenv("NVSIM_CARDS", "rtx4090:encoder_load=10", 1);
    setenv("NVSIM_TIME_SCALE", "1", 1);
    unsigned percent, period;
    int64_t start = nvsim_now();
    nvsim_engine_book(0, NVSIM_NVENC, 0, INT64_C(100000) * MS);
    nvsim_sleep_until(nvsim_now() + 1130 * MS);
    OK(nvmlDeviceGetEncoderUtilization(nvml_device(0), &percent, &period));
    REQUIRE_MSG(percent == 60, "the load is %u%% after %lld ms", percent, (long long)(nvsim_now() - start) / MS);
}
