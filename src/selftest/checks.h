/** @file
 *  The checks. Each leaves its finding in @p said, and returns NVT_OK if it passed, NVT_ERR_UNSUPPORTED or
 *  NVT_ERR_SESSION_LIMIT if it could not be tried, and any other error if it failed. */
#ifndef NVT_SELFTEST_CHECKS_H
#define NVT_SELFTEST_CHECKS_H

#include <nvtranscode/machine.h>

#include "core/error.h"
#include "core/settings.h"
#include "gpu/device.h"

typedef struct nvt_subject {
    const nvt_device *device;
    nvt_context *context;
    nvt_codec codec;
    int backend; /* NVT_BACKEND_NVENC or NVT_BACKEND_CUDA */
} nvt_subject;

#define nvt_passed(said, ...) nvt_fail((said), NVT_OK, __VA_ARGS__)

/** Of the subject's codec; 0 if the card lacks it. */
int nvt_subject_capability(const nvt_subject *subject, const char *key);

/** Turns a refusal into a failure, for what the card has said that it can do. */
nvt_status nvt_as_promised(nvt_status status);

nvt_status nvt_check_copies(const nvt_subject *subject, nvt_error *said);
nvt_status nvt_check_kernels(const nvt_subject *subject, nvt_error *said);
nvt_status nvt_check_nvdec(const nvt_subject *subject, nvt_error *said);

nvt_status nvt_check_encode(const nvt_subject *subject, nvt_error *said);
nvt_status nvt_check_bframes(const nvt_subject *subject, nvt_error *said);
nvt_status nvt_check_lookahead(const nvt_subject *subject, nvt_error *said);
nvt_status nvt_check_reconfigure(const nvt_subject *subject, nvt_error *said);
nvt_status nvt_check_cuda_input(const nvt_subject *subject, nvt_error *said);
nvt_status nvt_check_10_bit(const nvt_subject *subject, nvt_error *said);
nvt_status nvt_check_bitrate(const nvt_subject *subject, nvt_error *said);
nvt_status nvt_check_quality(const nvt_subject *subject, nvt_error *said);
nvt_status nvt_check_engines(const nvt_subject *subject, nvt_error *said);

#endif
