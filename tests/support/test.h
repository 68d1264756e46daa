/** @file
 *  Test cases on CUnit. Each runs in a process of its own, inside an empty folder, with a private NVT_STATE_DIR, so it
 *  may set the environment before its first driver call. Arguments to the program pick cases by name. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <CUnit/CUnit.h>
#include <stdbool.h>
#include <stdint.h>

#define TEST(name)                                                 \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        test_register(#name, name);                                \
    }                                                              \
    static void name(void)

/** Ends the case unless the condition holds. */
#define REQUIRE(condition) REQUIRE_MSG(condition, "%s", #condition)
#define REQUIRE_MSG(condition, ...)                                                             \
    ((condition) ? (void)CU_assertImplementation(CU_TRUE, __LINE__, "", __FILE__, "", CU_FALSE) \
                 : test_fail(__FILE__, __LINE__, __VA_ARGS__))
#define REQUIRE_EQ(actual, expected)                                                            \
    do {                                                                                        \
        long long actual_ = (long long)(actual), expected_ = (long long)(expected);             \
        REQUIRE_MSG(actual_ == expected_, "%s is %lld, not %lld", #actual, actual_, expected_); \
    } while (0)

void test_register(const char *name, void (*run)(void));
_Noreturn void test_fail(const char *file, int line, const char *format, ...) __attribute__((format(printf, 3, 4)));
_Noreturn void test_skip(const char *why);

/** Restarts the running case with these NAME=VALUE words (NULL ends them) and the simulated driver in reach; in the
 *  restarted process it returns. Call it first. A case that does not call it sees the machine's own driver, if any. */
void test_use_simulator(const char *setting, ...);

/** @p full under NVT_TEST_LONG=1, else @p quick: for round counts that would make the everyday run slow. */
int test_rounds(int quick, int full);

/** The next number of a seeded sequence. */
uint32_t test_random(uint64_t *seed);

#endif
