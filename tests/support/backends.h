/** @file
 *  One test for both back ends. */
#ifndef TESTS_SUPPORT_BACKENDS_H
#define TESTS_SUPPORT_BACKENDS_H

#include "support/test.h"
#include "support/video.h"

/** Two cases with one body, which gets "nvenc" (on the simulator) or "software" as `backend`. */
#define TEST_BOTH(name)                    \
    static void name(const char *backend); \
    TEST(name##_on_nvenc)                  \
    {                                      \
        test_use_simulator(NULL);          \
        name("nvenc");                     \
    }                                      \
    TEST(name##_in_software)               \
    {                                      \
        name("software");                  \
    }                                      \
    static void name(const char *backend)

enum { TEST_WIDTH = 256, TEST_HEIGHT = 144 };

/** An open encoder on that back end, for TEST_WIDTH x TEST_HEIGHT unless the formatted words say otherwise. */
nvt_encoder *test_encoder_on(const char *backend, const char *format, ...) __attribute__((format(printf, 2, 3)));

/** nvt_encoder_update() with such words. */
nvt_status test_update(nvt_encoder *encoder, const char *words, nvt_error *err);

nvt_stats test_stats(nvt_encoder *encoder);

/** Feeds two pictures to NVENC on card 0, loses that card with a third, and feeds @p count more, draining each time. */
void test_leave_nvenc(test_stream *stream, nvt_encoder *encoder, int count);

/** Skips the case if the back end's build has no AV1. */
void test_need_av1(const char *backend);

/** The packet with that PTS. */
const nvt_packet *test_packet_at(const test_stream *stream, int64_t pts);

int test_count_flagged(const test_stream *stream, unsigned flag);

#endif
