#include "encoder/lease.h"

#include "core/error.h"
#include "core/log.h"

#include <strings.h>

typedef struct request {
    nvt_lease *const *leases;
    const nvt_backend *backend;
} request;

nvt_card nvt_lease_card(const nvt_lease *lease)
{
    return lease->context ? (nvt_card){nvt_context_gpu(lease->context), &lease->caps} : (nvt_card){0};
}

void nvt_lease_close(nvt_lease *lease)
{
    if (lease->session)
        lease->session->backend->close(lease->session);
    lease->session = NULL;
    nvt_context_unref(&lease->context);
}

void nvt_lease_leave(nvt_lease *lease)
{
    nvt_lease_close(lease);
    if (lease->claim)
        nvt_claim_release(&lease->claim);
}

static nvt_status open_session(nvt_lease *lease, const nvt_backend *backend, nvt_error *err)
{
    nvt_card card = nvt_lease_card(lease);
    lease->settings = lease->wanted;
    nvt_status status = backend->fit(&card, &lease->settings, false, err);
    if (status == NVT_OK)
        status = backend->open(&card, lease->context, &lease->settings, &lease->session, err);
    if (status != NVT_OK) {
        lease->session = NULL;
        nvt_context_unref(&lease->context);
    }
    return status;
}

static nvt_status probe(void *user, const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err)
{
    return ((request *)user)->backend->probe(gpu, caps, err);
}

static nvt_status fits(void *user, size_t member, const nvt_gpu *gpu, const nvt_caps *caps, nvt_error *err)
{
    const request *asked = user;
    nvt_settings trial = asked->leases[member]->wanted;
    return asked->backend->fit(&(nvt_card){gpu, caps}, &trial, true, err);
}

static nvt_status open_member(void *user, size_t member, const nvt_gpu *gpu, const nvt_caps *caps, nvt_error *err)
{
    const request *asked = user;
    nvt_lease *lease = asked->leases[member];
    lease->caps = *caps;
    lease->context = nvt_context_ref(lease->given_context);
    nvt_status status = lease->context ? NVT_OK : nvt_context_shared(gpu, &lease->context, err);
    return status == NVT_OK ? open_session(lease, asked->backend, err) : status;
}

static void close_member(void *user, size_t member)
{
    nvt_lease_close(((request *)user)->leases[member]);
}

/* The GPU that the "gpu" option or a caller's context fixes, or NULL. */
static nvt_status fixed_gpu(nvt_lease *const *leases, size_t count, const nvt_gpu **gpu, nvt_error *err)
{
    const char *name = leases[0]->wanted.gpu;
    nvt_status status = strcasecmp(name, "auto") == 0 ? NVT_OK : nvt_gpu_find(name, gpu, err);
    for (size_t i = 0; i < count && status == NVT_OK; i++) {
        const nvt_gpu *own = leases[i]->given_context ? nvt_context_gpu(leases[i]->given_context) : *gpu;
        if (*gpu && own != *gpu)
            return nvt_fail(err, NVT_ERR_INVALID,
                            "a CUDA context is on GPU %d, but the gpu option or another context "
                            "picks GPU %d; make them agree",
                            own->index, (*gpu)->index);
        *gpu = own;
    }
    return status;
}

static nvt_status take_nvenc(nvt_lease *const *leases, size_t count, const nvt_cancel *cancel, nvt_error *err)
{
    static const nvt_admission_ops ops = {.probe = probe, .fits = fits, .open = open_member, .close = close_member};
    const nvt_settings *members[NVT_MAX_GROUP];
    nvt_claim *claims[NVT_MAX_GROUP];
    request asked = {.leases = leases};
    nvt_admission admission = {
        .members = members, .count = count, .near = leases[0]->near, .cancel = cancel, .ops = &ops, .user = &asked};
    nvt_status status = nvt_nvenc_backend(&asked.backend, err);
    if (status == NVT_OK)
        status = fixed_gpu(leases, count, &admission.only, err);
    if (status != NVT_OK)
        return status;
    admission.api = asked.backend->api;
    for (size_t i = 0; i < count; i++) {
        members[i] = &leases[i]->wanted;
        claims[i] = leases[i]->claim;
    }
    status = nvt_scheduler_admit(&admission, claims, err);
    for (size_t i = 0; i < count; i++)
        leases[i]->claim = status == NVT_OK ? claims[i] : NULL;
    return status;
}

static bool may_fall_back(const nvt_settings *wanted, nvt_status cause)
{
    if (wanted->motion_only || cause == NVT_ERR_CANCELLED || cause == NVT_ERR_INVALID)
        return false;
    if (cause == NVT_ERR_SESSION_LIMIT || cause == NVT_ERR_OVERLOADED)
        return wanted->when_full == NVT_FULL_SOFTWARE;
    return wanted->backend == NVT_BACKEND_AUTO;
}

static void leave_all(nvt_lease *const *leases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        nvt_lease_leave(leases[i]);
}

static nvt_status take_software(nvt_lease *const *leases, size_t count, const nvt_error *why, nvt_error *err)
{
    nvt_status status = NVT_OK;
    nvt_error cause;
    for (size_t i = 0; i < count && status == NVT_OK; i++) {
        leases[i]->fallback = *why;
        status = open_session(leases[i], nvt_software_backend(), &cause);
    }
    if (status == NVT_OK)
        return NVT_OK;
    leave_all(leases, count);
    if (why->status == NVT_OK)
        return nvt_pass_error(err, &cause);
    /* A full machine is the cause that the caller can wait out. */
    if (why->status == NVT_ERR_SESSION_LIMIT || why->status == NVT_ERR_OVERLOADED)
        return nvt_fail(err, why->status, "%s. Software cannot stand in: %s", why->message, cause.message);
    return nvt_fail(err, status, "%s. NVENC cannot do it either: %s", cause.message, why->message);
}

nvt_status nvt_leases_take(nvt_lease *const *leases, size_t count, const nvt_cancel *cancel, nvt_error *err)
{
    const nvt_settings *wanted = &leases[0]->wanted;
    nvt_error why = {0};
    for (size_t i = 0; i < count; i++)
        leases[i]->fallback = why;
    if (wanted->backend != NVT_BACKEND_SOFTWARE && take_nvenc(leases, count, cancel, &why) == NVT_OK)
        return NVT_OK;
    leave_all(leases, count);
    if (why.status != NVT_OK && !may_fall_back(wanted, why.status))
        return nvt_pass_error(err, &why);
    nvt_status status = take_software(leases, count, &why, err);
    if (status == NVT_OK && why.status != NVT_OK)
        nvt_log(NVT_LOG_NOTICE, "encoding in software: %s", why.message);
    return status;
}
