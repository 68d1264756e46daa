/* Runs the checks in order, and sums them up. */
#include <nvtranscode/selftest.h>

#include "selftest/checks.h"

#include <string.h>

typedef nvt_status check_fn(const nvt_subject *subject, nvt_error *said);

static const struct {
    const char *name;
    check_fn *run;
} features[] = {
    {"b-frames", nvt_check_bframes},      {"lookahead", nvt_check_lookahead}, {"reconfigure", nvt_check_reconfigure},
    {"cuda-input", nvt_check_cuda_input}, {"10-bit", nvt_check_10_bit},       {"bitrate", nvt_check_bitrate},
    {"quality", nvt_check_quality},
};

typedef struct run {
    nvt_check_fn *report;
    void *user;
    nvt_codec first, last;
    int backend; /* as asked */
    nvt_subject subject;
    bool encoding; /* the checks are of the subject's back end */
    bool stopped;
    int failures, encoded;
    nvt_error first_failure;
    nvt_error unchecked; /* why some NVENC was not tried */
} run;

static bool tell(run *r, const char *name, const char *codec, nvt_check_result result, const nvt_error *said)
{
    nvt_check check = {r->subject.device->index,
                       name,
                       codec,
                       result,
                       said->message,
                       r->encoding ? nvt_backend_name(r->subject.backend) : ""};
    if (result == NVT_CHECK_FAILED && r->failures++ == 0)
        nvt_set_error(&r->first_failure, NVT_ERR_DEVICE, "%s%s%s on GPU %d: %s", codec, *codec ? " " : "", name,
                      check.gpu, said->message);
    r->stopped = r->stopped || (r->report && !r->report(r->user, &check));
    return result == NVT_CHECK_PASSED;
}

static bool is_full(nvt_status status)
{
    return status == NVT_ERR_SESSION_LIMIT || status == NVT_ERR_OVERLOADED;
}

static bool attempt(run *r, const char *name, const char *codec, check_fn *check)
{
    if (r->stopped)
        return false;
    nvt_error said = {0};
    nvt_status status = check(&r->subject, &said);
    if (is_full(status))
        r->unchecked = said;
    bool skipped = status == NVT_ERR_UNSUPPORTED || is_full(status);
    return tell(r, name, codec,
                status == NVT_OK ? NVT_CHECK_PASSED
                : skipped        ? NVT_CHECK_SKIPPED
                                 : NVT_CHECK_FAILED,
                &said);
}

/* A GPU with no NVENC, or no free session, is healthy as far as can be told. */
static bool has_nvenc(run *r)
{
    const nvt_device *device = r->subject.device;
    nvt_error said;
    if (device->status == NVT_OK) {
        nvt_set_error(&said, NVT_OK, "%d engine%s", device->engines, device->engines == 1 ? "" : "s");
        return tell(r, "nvenc", "", NVT_CHECK_PASSED, &said);
    }
    nvt_set_error(&said, device->status, "%s", device->problem);
    if (!is_full(r->unchecked.status))
        r->unchecked = said;
    bool acceptable = device->status == NVT_ERR_NO_ENCODER || is_full(device->status);
    return tell(r, "nvenc", "", acceptable ? NVT_CHECK_SKIPPED : NVT_CHECK_FAILED, &said);
}

static bool has_cuda(run *r)
{
    const nvt_device *device = r->subject.device;
    nvt_error said;
    nvt_set_error(&said, device->cuda_status, "%s",
                  device->cuda_status == NVT_OK ? "H.264 on the CUDA cores" : device->cuda_problem);
    if (said.status != NVT_OK && r->unchecked.status == NVT_OK)
        r->unchecked = said;
    return tell(r, "cuda", "",
                said.status == NVT_OK                ? NVT_CHECK_PASSED
                : said.status == NVT_ERR_UNSUPPORTED ? NVT_CHECK_SKIPPED
                                                     : NVT_CHECK_FAILED,
                &said);
}

static void check_encoder(run *r)
{
    int failures = r->failures, encoded = r->encoded;
    nvt_codec timed = r->first;
    for (nvt_codec codec = r->first; codec <= r->last; codec++) {
        r->subject.codec = codec;
        if (!attempt(r, "encode", nvt_codec_name(codec), nvt_check_encode))
            continue;
        timed = r->encoded++ == encoded ? codec : timed;
        for (size_t i = 0; i < NVT_COUNT(features); i++)
            attempt(r, features[i].name, nvt_codec_name(codec), features[i].run);
    }
    r->subject.codec = timed;
    if (r->encoded > encoded && r->failures == failures && r->subject.backend == NVT_BACKEND_NVENC)
        attempt(r, "engines", nvt_codec_name(timed), nvt_check_engines);
}

static void check_gpu(run *r, const nvt_gpu *gpu)
{
    nvt_error said;
    if (nvt_context_shared(gpu, &r->subject.context, &said) != NVT_OK) {
        tell(r, "copies", "", NVT_CHECK_FAILED, &said);
        return;
    }
    r->subject.backend = NVT_BACKEND_NVENC;
    attempt(r, "copies", "", nvt_check_copies);
    attempt(r, "kernels", "", nvt_check_kernels);
    for (nvt_codec codec = r->first; codec <= r->last; codec++) {
        r->subject.codec = codec;
        attempt(r, "nvdec", nvt_codec_name(codec), nvt_check_nvdec);
    }
    r->encoding = true;
    if (r->backend != NVT_BACKEND_CUDA && has_nvenc(r))
        check_encoder(r);
    r->subject.backend = NVT_BACKEND_CUDA;
    bool lacks_nvenc = r->subject.device->status != NVT_OK && !is_full(r->subject.device->status);
    if ((r->backend == NVT_BACKEND_CUDA || (r->backend == NVT_BACKEND_AUTO && lacks_nvenc)) && has_cuda(r))
        check_encoder(r);
    r->encoding = false;
    nvt_context_unref(&r->subject.context);
}

static nvt_status sum_up(const run *r, nvt_error *err)
{
    if (r->stopped)
        return nvt_fail(err, NVT_ERR_CANCELLED, "the self-test was stopped");
    if (r->failures > 0)
        return nvt_fail(err, NVT_ERR_DEVICE, "%d check%s failed, the first being %s", r->failures,
                        r->failures == 1 ? "" : "s", r->first_failure.message);
    if (is_full(r->unchecked.status) || (!r->encoded && r->unchecked.status != NVT_OK))
        return nvt_fail(err, r->unchecked.status, "no check failed, but %s was not %schecked: %s",
                        r->backend == NVT_BACKEND_CUDA ? "the CUDA encoder" : "NVENC", r->encoded ? "fully " : "",
                        r->unchecked.message);
    if (!r->encoded)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "no check failed, but no GPU could be tried with this codec");
    return NVT_OK;
}

nvt_status nvt_selftest(const nvt_config *config, nvt_check_fn *report, void *user, nvt_error *err)
{
    run r = {.report = report, .user = user, .last = NVT_CODEC_COUNT - 1};
    const nvt_settings *settings = config ? nvt_config_settings(config) : NULL;
    if (settings && NVT_ASKED(settings, codec))
        r.first = r.last = settings->codec;
    r.backend = settings ? settings->backend : NVT_BACKEND_AUTO;
    if (r.backend == NVT_BACKEND_SOFTWARE) /* as ignored by release 0.1.0 */
        r.backend = NVT_BACKEND_AUTO;
    const nvt_gpu *gpus, *only = NULL;
    int count;
    nvt_status status = nvt_gpu_list(&gpus, &count, err);
    if (status == NVT_OK && settings)
        status = nvt_gpu_fixed(settings->gpu, &only, err);
    if (only) {
        gpus = only;
        count = 1;
    }
    const nvt_machine *machine = NULL;
    if (status == NVT_OK)
        status = nvt_machine_read(&machine, err);
    for (int i = 0; status == NVT_OK && i < count && !r.stopped; i++) {
        r.subject.device = machine->devices[gpus[i].index];
        check_gpu(&r, &gpus[i]);
    }
    nvt_machine_free(&machine);
    return status == NVT_OK ? sum_up(&r, err) : status;
}
