/* The library's clients in scripts/soak, which names a case and sets NVT_TEST_RESTARTED so that it runs in place.
 * SOAK_SEED picks the settings. The resident runs while the file "running" exists. */
#include "support/sim.h"
#include "support/test.h"
#include "support/video.h"

#include <glob.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#define COMMON "input-size=192x144 when-full=wait quality=20 effort=2 threads=1 "
#define MIN_PSNR 28

enum { FRAMES = 24, INPUT_FRAMES = 50 };

static uint64_t seed_of_run(void)
{
    const char *seed = getenv("SOAK_SEED");
    REQUIRE(seed);
    return strtoull(seed, NULL, 10);
}

static void encode_segment(nvt_encoder *encoder, const char *codec, int first)
{
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, first, FRAMES);
    test_stream_drain(&stream, encoder);
    REQUIRE_EQ(stream.packet_count, FRAMES);
    test_stream_verify(&stream, codec, MIN_PSNR);
    test_stream_free(&stream);
}

static void encode_stream(uint64_t *seed)
{
    static const char *const settings[] = {"bframes=0 lookahead=0", "bframes=3", "lookahead=8", "size=160x120 gop=5",
                                           "tune=low-latency"};
    const char *codec = test_random(seed) % 2 ? "h264" : "hevc";
    char words[256];
    snprintf(words, sizeof words, COMMON "codec=%s %s", codec, settings[test_random(seed) % 5]);
    nvt_encoder *encoder = test_encoder(words);
    encode_segment(encoder, codec, 0);
    /* Some end with frames still inside. */
    test_stream abandoned = {0};
    test_stream_feed(&abandoned, encoder, 0, (int)(test_random(seed) % 2 * 6));
    nvt_encoder_close(&encoder);
    test_stream_free(&abandoned);
}

TEST(visitor)
{
    uint64_t seed = seed_of_run();
    encode_stream(&seed);
}

static void note_frames(void *frames, const nvt_report *report)
{
    *(int64_t *)frames = report->frames;
}

static void run_job(void)
{
    nvt_config *config = test_config("input=in.mp4 output=resident.mkv overwrite=on when-full=wait effort=2 threads=1");
    nvt_job *job;
    int64_t frames = 0;
    REQUIRE_OK(nvt_job_create(config, &job, &err));
    REQUIRE_OK(nvt_job_run(job, note_frames, &frames, &err));
    REQUIRE_EQ(frames, INPUT_FRAMES);
    nvt_job_destroy(&job);
    nvt_config_destroy(&config);
}

static size_t count_files(const char *pattern)
{
    glob_t found;
    REQUIRE_EQ(glob(pattern, 0, NULL, &found), 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void print_usage(void)
{
    struct mallinfo2 heap = mallinfo2();
    printf("%zu %lld %zu %zu\n", (heap.uordblks + heap.hblkhd) / 1024,
           (long long)(sim_count("live_bytes") + sim_count("pinned_bytes")) / 1024, count_files("/proc/self/fd/*"),
           count_files("/proc/self/task/*"));
    fflush(stdout);
}

/* One stream that never ends, and beside it streams and jobs that come and go. */
TEST(resident)
{
    uint64_t seed = seed_of_run();
    nvt_encoder *lasting = test_encoder(COMMON "gpu=0 bframes=2");
    for (int round = 0; access("running", F_OK) == 0; round++) {
        encode_segment(lasting, "h264", round * FRAMES % 2000);
        if (round % 3)
            encode_stream(&seed);
        else
            run_job();
        print_usage();
        sleep(1);
    }
    nvt_encoder_close(&lasting);

    const nvt_machine *machine;
    REQUIRE_OK(nvt_machine_read(&machine, &err));
    for (size_t i = 0; i < machine->session_count; i++)
        REQUIRE(machine->sessions[i]->pid != getpid());
    nvt_machine_free(&machine);
}
