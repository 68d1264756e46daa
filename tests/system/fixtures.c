/* Files that each release wrote, in tests/compat/fixtures/VERSION, must open in every later one. */
#include "support/test.h"
#include "support/video.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void for_each_fixture(const char *name, void (*check)(const char *path))
{
    char pattern[4096];
    REQUIRE(getenv("NVT_SOURCE"));
    snprintf(pattern, sizeof pattern, "%s/tests/compat/fixtures/*/%s", getenv("NVT_SOURCE"), name);
    glob_t found;
    REQUIRE_EQ(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check(found.gl_pathv[i]);
    globfree(&found);
}

static void check_preset(const char *path)
{
    static const char *const expected[][2] = {
        {"codec", "hevc"},    {"effort", "6"},        {"tune", "high-quality"},   {"bitrate", "2500000"},
        {"gop", "2s"},        {"size", "720p"},       {"max-bitrate", "4000000"}, {"audio", "aac"},
        {"spatial-aq", "on"}, {"min-qp", "10,12,14"}, {"ladder", "720p:3M,360p"},
    };
    nvt_config *config = nvt_config_create();
    REQUIRE_OK(nvt_config_set(config, "preset", path, &err));
    for (size_t i = 0; i < sizeof expected / sizeof expected[0]; i++) {
        char value[64];
        REQUIRE_OK(nvt_config_get(config, expected[i][0], value, sizeof value, &err));
        REQUIRE_MSG(strcmp(value, expected[i][1]) == 0, "%s: %s is %s", path, expected[i][0], value);
    }
    nvt_config_destroy(&config);
}

TEST(presets_mean_the_same)
{
    for_each_fixture("preset.ini", check_preset);
}

/* A lock on the bytes that stand for owners brings the processes that wrote it back to life. */
static int revive_ledger(const char *path)
{
    char copy[4096];
    REQUIRE(getenv("NVT_STATE_DIR"));
    snprintf(copy, sizeof copy, "%s/ledger", getenv("NVT_STATE_DIR"));
    unlink(copy);
    int from = open(path, O_RDONLY), to = open(copy, O_RDWR | O_CREAT, 0600);
    REQUIRE(from >= 0 && to >= 0 && sendfile(to, from, NULL, 1 << 30) > 0);
    close(from);
    struct flock owners = {.l_type = F_WRLCK, .l_start = INT64_C(1) << 61, .l_len = INT64_C(1) << 61};
    REQUIRE_EQ(fcntl(to, F_OFD_SETLK, &owners), 0);
    return to;
}

static void count_warning(void *count, nvt_log_level level, const char *line)
{
    puts(line);
    *(int *)count += level == NVT_LOG_WARNING;
}

static void check_ledger(const char *path)
{
    int fd = revive_ledger(path), warnings = 0;
    nvt_set_log(count_warning, &warnings);
    const nvt_machine *machine;
    REQUIRE_OK(nvt_machine_read(&machine, &err));
    nvt_set_log(NULL, NULL);
    REQUIRE(warnings == 0 && *machine->state_dir);
    REQUIRE_EQ(machine->session_count, 1);
    REQUIRE_EQ(machine->queue_length, 1);
    REQUIRE_EQ(machine->slots_used, 1);
    const nvt_client *session = machine->sessions[0];
    REQUIRE(strcmp(session->process, "nvtranscode") == 0 && strcmp(session->codec, "hevc") == 0);
    REQUIRE(session->gpu == 0 && session->width == 160 && session->height == 96 && session->frame_rate == 25);
    nvt_machine_free(&machine);
    close(fd);
}

TEST(ledgers_show_their_sessions_and_queue)
{
    test_use_simulator("NVSIM_CARDS=rtx4090", NULL);
    /* Asking the card takes a place in the ledger, which the lock on all owners would deny. */
    const nvt_machine *machine;
    REQUIRE_OK(nvt_machine_read(&machine, &err));
    nvt_machine_free(&machine);
    for_each_fixture("ledger", check_ledger);
}
