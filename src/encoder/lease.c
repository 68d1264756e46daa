#include "encoder/lease.h"

#include "backend/fit.h"
#include "backend/guarded.h"
#include "backend/select.h"
#include "core/error.h"

typedef struct request {
    nvt_lease *const *leases;
    size_t count;
    const nvt_cancel *cancel;
    const nvt_backend *backend; /* the one being tried */
} request;

nvt_card nvt_lease_card(const nvt_lease *lease)
{
    return lease->context ? (nvt_card){nvt_context_gpu(lease->context), &lease->caps} : (nvt_card){0};
}

void nvt_lease_close(nvt_lease *lease)
{
    if (lease->session)
        nvt_guarded_close(lease->session, lease->context);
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
    bool quiet = nvt_backend_named(backend->name) == lease->wanted.announced_backend;
    nvt_status status = nvt_backend_fit(backend, &card, &lease->settings, quiet, err);
    if (status == NVT_OK)
        status = nvt_guarded_open(backend, &card, lease->context, &lease->settings, &lease->session, err);
    if (status != NVT_OK) {
        lease->session = NULL;
        nvt_context_unref(&lease->context);
    }
    return status;
}

static nvt_status fits(void *user, size_t member, const nvt_gpu *gpu, const nvt_caps *caps, nvt_error *err)
{
    const request *asked = user;
    nvt_settings trial = asked->leases[member]->wanted;
    return nvt_backend_fit(asked->backend, &(nvt_card){gpu, caps}, &trial, true, err);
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
    nvt_status status = nvt_gpu_fixed(leases[0]->wanted.gpu, gpu, err);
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

/* Such a request loses nothing if a chip that is taken to have no NVENC has one after all. */
static bool may_go_on_to_cuda(const request *asked)
{
    const nvt_settings *wanted = &asked->leases[0]->wanted;
    return asked->backend->model.resource == NVT_RESOURCE_NVENC && wanted->backend == NVT_BACKEND_AUTO &&
           wanted->codec == NVT_H264 && nvt_backend_automatic(NVT_BACKEND_CUDA);
}

static nvt_status take_gpus(request *asked, int when_full, nvt_error *err)
{
    static const nvt_admission_ops ops = {.fits = fits, .open = open_member, .close = close_member};
    nvt_lease *const *leases = asked->leases;
    const nvt_settings *members[NVT_MAX_GROUP];
    nvt_claim *claims[NVT_MAX_GROUP];
    nvt_admission admission = {.members = members,
                               .count = asked->count,
                               .model = &asked->backend->model,
                               .when_full = when_full,
                               .near = leases[0]->near,
                               .skips_compute_chips = may_go_on_to_cuda(asked),
                               .cancel = asked->cancel,
                               .ops = &ops,
                               .user = asked};
    nvt_status status = fixed_gpu(leases, asked->count, &admission.only, err);
    if (status != NVT_OK)
        return status;
    for (size_t i = 0; i < asked->count; i++) {
        members[i] = &leases[i]->wanted;
        claims[i] = leases[i]->claim;
    }
    status = nvt_scheduler_admit(&admission, claims, err);
    for (size_t i = 0; i < asked->count; i++)
        leases[i]->claim = status == NVT_OK ? claims[i] : NULL;
    return status;
}

static void leave_all(const request *asked)
{
    for (size_t i = 0; i < asked->count; i++)
        nvt_lease_leave(asked->leases[i]);
}

static nvt_status take(void *user, const nvt_backend *backend, int when_full, nvt_error *err)
{
    request *asked = user;
    asked->backend = backend;
    if (backend->model.resource != NVT_RESOURCE_NONE)
        return take_gpus(asked, when_full, err);
    leave_all(asked);
    nvt_status status = NVT_OK;
    for (size_t i = 0; i < asked->count && status == NVT_OK; i++)
        status = open_session(asked->leases[i], backend, err);
    if (status != NVT_OK)
        leave_all(asked);
    return status;
}

nvt_status nvt_leases_take(nvt_lease *const *leases, size_t count, const nvt_cancel *cancel, nvt_error *err)
{
    request asked = {.leases = leases, .count = count, .cancel = cancel};
    nvt_selection selection = {.registry = nvt_registry, .wanted = &leases[0]->wanted, .open = take, .user = &asked};
    nvt_error fallback;
    nvt_status status = nvt_backend_select(&selection, &fallback, err);
    if (status != NVT_OK)
        leave_all(&asked);
    for (size_t i = 0; i < count; i++)
        leases[i]->fallback = fallback;
    return status;
}
