/** @file
 *  Small NVENC encoders on the simulated driver. Their words follow "backend=nvenc input-size=256x144". */
#ifndef TESTS_SUPPORT_NVENC_H
#define TESTS_SUPPORT_NVENC_H

#include "support/sim.h"
#include "support/test.h"
#include "support/video.h"

/** *encoder is NULL after a failure. */
nvt_status test_nvenc_try(nvt_encoder **encoder, nvt_error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

nvt_encoder *test_nvenc(const char *format, ...) __attribute__((format(printf, 1, 2)));

/** Encodes @p count test pictures, closes the encoder, and verifies the stream to within @p min_psnr. */
test_stream test_nvenc_run(nvt_encoder *encoder, int count, double min_psnr);

/** Drains, closes and verifies. */
void test_nvenc_finish(test_stream *stream, nvt_encoder *encoder, double min_psnr);

/** Requires each of the words NAME=VALUE to be in force. */
void test_nvenc_expect(nvt_encoder *encoder, const char *words);

/** The latest value that the driver was handed for a field, given by its record and the end of its name. The
 *  simulator needs the setting TEST_NVENC_RECORD. */
long test_nvenc_handed(const char *record, const char *field);
#define TEST_NVENC_RECORD "NVSIM_RECORD=record"

/** The API version in use, as major * 100 + minor. */
int test_nvenc_api(void);

/** The codecs that this build has: 2, or 3 with AV1. */
int test_nvenc_codec_count(void);
extern const char *const test_nvenc_codecs[3];

#endif
