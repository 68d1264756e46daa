/* Fails each driver call in turn, CUDA's and NVML's too, each in a fresh process. The run must end in a clear error or
 * a right stream, with no session left; the simulator's exit status tells of breaches and leaks. */
#include "support/nvenc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FRAMES = 5, PATIENCE = 120 /* seconds */ };

typedef nvt_status scenario(nvt_error *why);

typedef struct outcome {
    int64_t calls, faults;
    nvt_status status;
} outcome;

static nvt_status gather(nvt_encoder *encoder, test_stream *stream, nvt_error *why)
{
    const nvt_packet *packet;
    nvt_status status = nvt_encoder_drain(encoder, why);
    while (status == NVT_OK && (status = nvt_encoder_receive(encoder, &packet, NVT_FOREVER, why)) == NVT_OK)
        test_stream_add(stream, packet);
    return status == NVT_END ? NVT_OK : status;
}

/* The third picture needs the kernels, and the fourth a new bitrate. */
static nvt_status encode(nvt_error *why)
{
    nvt_encoder *encoder;
    nvt_status status = test_nvenc_try(&encoder, why,
                                       "size=160x90 input-size=160x90 effort=1 bframes=1 lookahead=0 "
                                       "bitrate=400k failover=off queue=8");
    nvt_config *change = test_config("bitrate=300k");
    for (int i = 0; i < FRAMES && status == NVT_OK; i++) {
        nvt_frame *frame = test_picture(i == 2 ? NVT_FORMAT_YUV420 : NVT_FORMAT_NV12, 160, 90, i);
        status = nvt_encoder_send(encoder, frame, NVT_FOREVER, why);
        nvt_frame_unref(&frame);
        /* "Again" means that the session has just failed, which the next call reports. */
        if (status == NVT_OK && i == 2 && (status = nvt_encoder_update(encoder, change, why)) == NVT_AGAIN)
            status = NVT_OK;
    }
    test_stream stream = {0};
    if (status == NVT_OK)
        status = gather(encoder, &stream, why);
    nvt_encoder_close(&encoder);
    if (status == NVT_OK) {
        test_stream_verify(&stream, "h264", 24);
        REQUIRE_EQ(stream.picture_count, FRAMES);
    }
    test_stream_free(&stream);
    nvt_config_destroy(&change);
    return status;
}

static nvt_status estimate(nvt_error *why)
{
    nvt_config *config = test_config("input-size=160x96");
    nvt_frame *frame = test_picture(NVT_FORMAT_NV12, 160, 96, 0);
    nvt_motion *motion;
    const nvt_motion_field *field;
    nvt_status status = nvt_motion_open(config, NULL, &motion, why);
    if (status == NVT_OK)
        status = nvt_motion_estimate(motion, frame, frame, &field, why);
    if (status == NVT_OK) {
        nvt_vector middle = field->vectors[field->rows / 2 * field->columns + field->columns / 2];
        REQUIRE(middle.matched && middle.x == 0 && middle.y == 0);
    }
    nvt_motion_close(&motion);
    nvt_frame_unref(&frame);
    nvt_config_destroy(&config);
    return status;
}

static _Noreturn void play(scenario *run, const char *fault, outcome *result)
{
    char state[] = "state-XXXXXX", machine[] = "machine-XXXXXX";
    REQUIRE(mkdtemp(state) && mkdtemp(machine));
    setenv("NVT_STATE_DIR", realpath(state, (char[4096]){0}), 1);
    setenv("NVSIM_MACHINE", machine, 1);
    setenv("NVSIM_FAULT", fault, 1);
    alarm(PATIENCE);
    nvt_error why = {0};
    result->status = run(&why);
    REQUIRE_MSG(result->status == NVT_OK ||
                    (result->status < 0 && why.status == result->status && strpbrk(why.message, ":;")),
                "%s is no cause and remedy: %s", nvt_status_name(result->status), why.message);
    /* What a lost or poisoned card holds is out of anyone's reach. */
    if (!strstr(fault, "lost") && !strstr(fault, "sticky"))
        REQUIRE_EQ(sim_count("machine.sessions"), 0);
    result->calls = sim_count("calls");
    result->faults = sim_count("faults");
    exit(0);
}

static outcome run_apart(scenario *run, const char *fault)
{
    outcome *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(shared != MAP_FAILED);
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        play(run, fault, shared);
    int status = 0;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    REQUIRE_MSG(status == 0, "NVSIM_FAULT=%s ended with wait status %#x", fault, status);
    outcome result = *shared;
    munmap(shared, sizeof *shared);
    return result;
}

/* Every call under NVT_TEST_LONG=1, else every so many. */
static void sweep(scenario *run, const char *effect, int quick_step)
{
    outcome clean = run_apart(run, "");
    REQUIRE_EQ(clean.status, NVT_OK);
    int runs = 0, errors = 0, hit = 0;
    for (int call = 1; call <= clean.calls; call += test_rounds(quick_step, 1)) {
        char fault[64];
        snprintf(fault, sizeof fault, "any:%d%s", call, effect);
        outcome result = run_apart(run, fault);
        runs++;
        hit += result.faults > 0;
        errors += result.status != NVT_OK;
    }
    printf("%d of %d calls tried: %d faults struck, %d errors, %d right results\n", runs, (int)clean.calls, hit, errors,
           runs - errors);
    REQUIRE(hit > runs * 9 / 10 && errors > 0);
}

TEST(each_call_of_an_encode_fails)
{
    test_use_simulator(NULL);
    sweep(encode, "", 3);
}

TEST(the_card_is_lost_at_each_call)
{
    test_use_simulator(NULL);
    sweep(encode, ":lost", 17);
}

TEST(cuda_is_poisoned_at_each_call)
{
    test_use_simulator(NULL);
    sweep(encode, ":sticky", 19);
}

TEST(each_call_of_a_motion_search_fails)
{
    test_use_simulator(NULL);
    sweep(estimate, "", 5);
}

TEST(a_busy_encoder_is_asked_again)
{
    test_use_simulator("NVSIM_FAULT=nvEncEncodePicture:2-4:18", NULL);
    REQUIRE_OK(encode(&err));
    REQUIRE_EQ(sim_count("faults"), 3);
}
