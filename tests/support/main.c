/* Runs each registered case in a process of its own. */
#include "support/test.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_CASES = 256, MAX_WORDS = 64, SKIPPED = 77 };

static struct test_case {
    const char *name;
    void (*run)(void);
} cases[MAX_CASES];
static int case_count;
static const struct test_case *running;
static char program[PATH_MAX];

void test_register(const char *name, void (*run)(void))
{
    if (case_count == MAX_CASES)
        abort();
    cases[case_count++] = (struct test_case){name, run};
}

void test_fail(const char *file, int line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    fflush(stdout);
    _exit(1); /* skips the leak checks, whose reports would bury the cause */
}

void test_skip(const char *why)
{
    printf("skipped %s: %s\n", running->name, why);
    fflush(stdout);
    _exit(SKIPPED);
}

void test_use_simulator(const char *setting, ...)
{
    if (getenv("NVT_TEST_RESTARTED") || getenv("NVT_TEST_OWN_DRIVER"))
        return;
    char runner[PATH_MAX];
    snprintf(runner, sizeof runner, "%s/simulate", getenv("NVT_BUILD"));
    const char *words[MAX_WORDS] = {"env", "NVT_TEST_RESTARTED=1"};
    int count = 2;
    va_list args;
    va_start(args, setting);
    for (; setting && count < MAX_WORDS - 4; setting = va_arg(args, const char *))
        words[count++] = setting;
    va_end(args);
    words[count++] = runner;
    words[count++] = program;
    words[count] = running->name;
    execvp(words[0], (char *const *)words);
    test_fail(__FILE__, __LINE__, "cannot run %s", runner);
}

int test_rounds(int quick, int full)
{
    const char *wanted = getenv("NVT_TEST_LONG");
    return wanted && strcmp(wanted, "1") == 0 ? full : quick;
}

uint32_t test_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 32);
}

static int run_here(const struct test_case *test)
{
    running = test;
    if (CU_initialize_registry() != CUE_SUCCESS || !CU_add_test(CU_add_suite("", NULL, NULL), test->name, test->run))
        return 1;
    CU_run_all_tests();
    CU_basic_show_failures(CU_get_failure_list());
    if (CU_get_number_of_asserts() == 0)
        printf("%s asserts nothing\n", test->name);
    int status = CU_get_number_of_failures() > 0 || CU_get_number_of_asserts() == 0;
    CU_cleanup_registry();
    return status;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static int run_apart(const struct test_case *test)
{
    char folder[] = "/tmp/nvt-test-XXXXXX", state[sizeof folder + 8];
    if (!mkdtemp(folder))
        return 1;
    snprintf(state, sizeof state, "%s/state", folder);
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        exit(chdir(folder) != 0 || setenv("NVT_STATE_DIR", state, 1) != 0 ? 1 : run_here(test));
    int status = 0;
    bool exited = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return exited ? WEXITSTATUS(status) : 1;
}

static bool wanted(const char *name, int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], name) == 0)
            return true;
    return argc == 1;
}

/* Test programs lie in BUILD/tests/bin, so one started by hand can find the rest. */
static void find_build(void)
{
    char path[PATH_MAX + 16];
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        abort();
    snprintf(path, sizeof path, "%.*s/../..", (int)(strrchr(program, '/') - program), program);
    setenv("NVT_BUILD", path, 0);
}

int main(int argc, char **argv)
{
    find_build();
    int passed = 0, failed = 0, skipped = 0;
    for (int i = 0; i < case_count; i++) {
        if (!wanted(cases[i].name, argc, argv))
            continue;
        if (getenv("NVT_TEST_RESTARTED"))
            return run_here(&cases[i]);
        int status = run_apart(&cases[i]);
        ++*(status == 0 ? &passed : status == SKIPPED ? &skipped : &failed);
        if (status != SKIPPED)
            printf("%s %s\n", status == 0 ? "ok" : "FAILED", cases[i].name);
    }
    printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    return failed || passed + skipped == 0 ? 1 : passed ? 0 : SKIPPED;
}
