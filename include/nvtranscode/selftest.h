/** @file
 *  Checks that this machine's GPUs and driver do what the library expects of them. */
#ifndef NVTRANSCODE_SELFTEST_H
#define NVTRANSCODE_SELFTEST_H

#include <nvtranscode/config.h>

typedef enum nvt_check_result {
    NVT_CHECK_PASSED = 0,
    NVT_CHECK_FAILED = 1,
    NVT_CHECK_SKIPPED = 2, /**< The card lacks the feature, or others are using it. */
} nvt_check_result;

/** No string is NULL. */
typedef struct nvt_check {
    int gpu;           /**< CUDA's index. */
    const char *name;  /**< Such as "kernels" or "b-frames". */
    const char *codec; /**< "" for a check that needs none. */
    nvt_check_result result;
    const char *detail;  /**< What was measured, what went wrong, or why it was skipped. Its wording may change. */
    const char *backend; /**< Since 0.2.0: "nvenc" or "cuda" for a check of that encoder; else "". */
} nvt_check;

/** Called after each check, on the caller's thread. The check is valid during the call. Return false to stop. */
typedef bool nvt_check_fn(void *user, const nvt_check *check);

/** Copies, converts, decodes and encodes on each GPU, and compares the pictures with what went in. It takes only
 *  sessions that are free, and never waits for one.
 *  @param config NULL, or one whose "gpu", "codec" and "backend", where set, narrow the run. Under auto the CUDA
 * encoder is checked on GPUs that have no NVENC. @p report may be NULL too.
 *  @return NVT_OK only if an encoder was seen to work and no check failed; NVT_ERR_DEVICE if one failed;
 * NVT_ERR_CANCELLED; or why none could be checked, such as NVT_ERR_NO_ENCODER or NVT_ERR_SESSION_LIMIT. */
NVT_API nvt_status nvt_selftest(const nvt_config *config, nvt_check_fn *report, void *user, nvt_error *err);

#endif
