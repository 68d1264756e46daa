/* The ledger among processes, and in a folder that cannot be trusted. */
#include "scheduler/ledger/ledger.h"
#include "scheduler/accounting.h"
#include "scheduler/ledger/file.h"
#include "support/test.h"

#include <nvtranscode/base.h>

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RECORDS_AT = 266240, NOBODY = 65534 };

static int warnings;
static nvt_ledger_entry entry;

static void count_warning(void *user, nvt_log_level level, const char *line)
{
    (void)user, (void)line;
    warnings += level == NVT_LOG_WARNING;
}

static void put(void)
{
    nvt_record record = {.state = NVT_OPEN, .count = 1};
    nvt_ledger_sign(&record);
    nvt_ledger_put(&entry, &record);
}

static int rows(void)
{
    nvt_snapshot snapshot = {0};
    REQUIRE(nvt_ledger_read(&snapshot));
    int count = (int)snapshot.count;
    nvt_snapshot_free(&snapshot);
    return count;
}

/* A process that has done @p work and waits to be killed. */
static pid_t start(void (*work)(void))
{
    int ready[2];
    REQUIRE(pipe(ready) == 0);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        work();
        if (write(ready[1], "", 1) == 1)
            pause();
        _exit(1);
    }
    close(ready[1]);
    REQUIRE(read(ready[0], (char[1]){0}, 1) == 1);
    close(ready[0]);
    return child;
}

static void end(pid_t child)
{
    REQUIRE(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
}

static void write_file(const char *path, const void *data, size_t size, off_t offset)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0666);
    REQUIRE(fd >= 0 && pwrite(fd, data, size, offset) == (ssize_t)size);
    close(fd);
}

static void require_one_warning_and_service(bool shared)
{
    nvt_set_log(count_warning, NULL);
    for (int round = 0; round < 3; round++) {
        int value = 0;
        put();
        nvt_ledger_store_value(7, &round, sizeof round);
        REQUIRE(nvt_ledger_load_value(7, &value, sizeof value) && value == round);
        REQUIRE_EQ(rows(), 1);
        nvt_ledger_drop(&entry);
        REQUIRE_EQ(rows(), 0);
    }
    REQUIRE_EQ(warnings, 1);
    REQUIRE_EQ(nvt_ledger_shared(), shared);
}

TEST(a_record_lasts_as_long_as_its_process)
{
    pid_t child = start(put);
    nvt_snapshot snapshot = {0};
    REQUIRE(nvt_ledger_read(&snapshot) && snapshot.count == 1 && snapshot.rows[0].pid == child);
    nvt_snapshot_free(&snapshot);
    kill(child, SIGSTOP);
    put();
    REQUIRE_EQ(rows(), 2);
    end(child);
    REQUIRE_EQ(rows(), 1);
}

static void put_and_leave_a_child(void)
{
    put();
    int parent[2];
    if (pipe(parent) == 0 && fork() == 0) {
        close(parent[1]);
        if (read(parent[0], (char[1]){0}, 1) == 0)
            sleep(2);
        _exit(0);
    }
}

TEST(a_forked_child_does_not_keep_a_claim_alive)
{
    pid_t child = start(put_and_leave_a_child);
    REQUIRE_EQ(rows(), 1);
    end(child);
    REQUIRE_EQ(rows(), 0);
}

static void drop_and_see_the_parent(void)
{
    nvt_ledger_drop(&entry);
    REQUIRE_EQ(rows(), 1);
}

TEST(a_forked_child_cannot_drop_its_parents_claim)
{
    put();
    end(start(drop_and_see_the_parent));
    end(start(drop_and_see_the_parent));
}

TEST(the_folder_is_open_to_all_whatever_the_umask)
{
    umask(077);
    put();
    struct stat folder, file;
    REQUIRE(stat("state", &folder) == 0 && stat("state/ledger", &file) == 0);
    REQUIRE_EQ(folder.st_mode & 07777, 01777);
    REQUIRE_EQ(file.st_mode & 07777, 0666);
}

TEST(a_removed_ledger_is_made_again)
{
    put();
    REQUIRE(unlink("state/ledger") == 0 && rmdir("state") == 0);
    REQUIRE_EQ(rows(), 1);
    end(start(drop_and_see_the_parent));
}

TEST(a_missing_folder_gives_one_warning)
{
    setenv("NVT_STATE_DIR", "no/such/folder", 1);
    require_one_warning_and_service(false);
}

TEST(a_read_only_folder_gives_one_warning)
{
    REQUIRE(chmod(".", 0777) == 0 && mkdir("state", 0555) == 0);
    if (geteuid() == 0 && seteuid(NOBODY) != 0)
        test_skip("root cannot become another user here");
    require_one_warning_and_service(false);
    REQUIRE(seteuid(getuid()) == 0);
}

TEST(a_full_folder_gives_one_warning)
{
    struct rlimit before, small;
    REQUIRE(getrlimit(RLIMIT_FSIZE, &before) == 0);
    small = (struct rlimit){RECORDS_AT, before.rlim_max};
    REQUIRE(setrlimit(RLIMIT_FSIZE, &small) == 0);
    require_one_warning_and_service(false);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &before) == 0);
}

static void fill_with_garbage(off_t from)
{
    static uint32_t noise[256 * 1024];
    uint64_t seed = 3;
    for (size_t i = 0; i < sizeof noise / sizeof *noise; i++)
        noise[i] = test_random(&seed);
    write_file("state/ledger", noise, sizeof noise, from);
}

TEST(garbage_gives_one_warning_and_is_mended)
{
    REQUIRE(mkdir("state", 0777) == 0);
    fill_with_garbage(0);
    require_one_warning_and_service(true);
}

TEST(garbage_behind_a_good_header_does_too)
{
    end(start(put));
    fill_with_garbage(NVT_LEDGER_HEADER);
    require_one_warning_and_service(true);
}

TEST(another_version_is_left_alone)
{
    end(start(put));
    write_file("state/ledger", &(uint32_t){NVT_LEDGER_VERSION + 1}, sizeof(uint32_t), 12);
    require_one_warning_and_service(false);
}

static void require_untouched(void)
{
    struct stat info;
    require_one_warning_and_service(false);
    REQUIRE(stat("precious", &info) == 0 && info.st_size == 4);
}

TEST(a_symbolic_link_is_not_followed)
{
    write_file("precious", "mine", 4, 0);
    REQUIRE(mkdir("state", 0777) == 0 && symlink("../precious", "state/ledger") == 0);
    require_untouched();
}

TEST(nor_is_a_hard_link)
{
    write_file("precious", "mine", 4, 0);
    REQUIRE(mkdir("state", 0777) == 0 && link("precious", "state/ledger") == 0);
    require_untouched();
}

TEST(nor_a_link_in_place_of_the_folder)
{
    REQUIRE(symlink(".", "state") == 0);
    setenv("NVT_STATE_DIR", "state/", 1);
    require_one_warning_and_service(false);
    REQUIRE(access("ledger", F_OK) != 0);
}

TEST(a_pipe_does_not_hang_it)
{
    REQUIRE(mkdir("state", 0777) == 0 && mkfifo("state/ledger", 0666) == 0);
    require_one_warning_and_service(false);
}

static void lock_everything(void)
{
    int fd = nvt_ledger_file_open("ledger", true, &(const char *){NULL});
    REQUIRE(fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
}

TEST(nor_does_a_lock_on_the_whole_file)
{
    pid_t child = start(lock_everything);
    require_one_warning_and_service(false);
    end(child);
}

/* A checksum is no proof of good will: whatever passes the checks must give sane sums. */
TEST(forged_records_give_sane_sums)
{
    uint64_t seed = 4;
    nvt_session_limit session_limit = {.limit = 3};
    int passed = 0;
    for (int round = test_rounds(20000, 2000000); round > 0; round--) {
        nvt_row row = {.record = {.owner = NVT_FIRST_OWNER, .state = 1 + round % 4, .flags = (uint8_t)(round / 4)}};
        for (int i = 0; i < 4; i++)
            ((uint8_t *)&row.record)[test_random(&seed) % sizeof row.record] = i % 2 ? test_random(&seed) : 0xff;
        nvt_record_seal(&row.record);
        if (!nvt_record_valid(&row.record))
            continue;
        passed++;
        nvt_snapshot snapshot = {.rows = &row, .count = 1, .now = 1000};
        nvt_work work = nvt_accounting_work(&snapshot, nvt_record_resource(&row.record), row.record.gpu, NULL);
        char names[64];
        nvt_accounting_holders(&snapshot, &session_limit, NULL, names, sizeof names);
        REQUIRE(isfinite(work.load) && work.load >= 0 && isfinite(work.correction) && !strpbrk(names, "\n\033\xff"));
        REQUIRE(nvt_accounting_queue_state(&snapshot, &session_limit, NULL).promised <= 32);
    }
    REQUIRE(passed > 1000);
}
