#include "backend/guarded.h"

#include "driver/guard.h"

/* Copies of all that the call reads, since it may outlive its caller. */
typedef struct open_call {
    const nvt_backend *backend;
    const nvt_gpu *gpu;
    nvt_caps caps;
    nvt_context *context;
    nvt_settings settings;
    nvt_session *session;
} open_call;

static nvt_status run_open(void *args, nvt_error *err)
{
    open_call *o = args;
    nvt_status status = o->backend->open(&(nvt_card){o->gpu, &o->caps}, o->context, &o->settings, &o->session, err);
    if (status != NVT_OK)
        o->session = NULL;
    return status;
}

static void undo_open(void *args)
{
    open_call *o = args;
    if (o->session)
        o->backend->close(o->session);
    nvt_context_unref(&o->context);
}

nvt_status nvt_guarded_open(const nvt_backend *backend, const nvt_card *card, nvt_context *context,
                            nvt_settings *settings, nvt_session **session, nvt_error *err)
{
    if (!context)
        return backend->open(card, context, settings, session, err);
    open_call o = {backend, card->gpu, *card->caps, nvt_context_ref(context), *settings, NULL};
    nvt_call call = {.run = run_open, .clean_up = undo_open, .args = &o, .size = sizeof o, .gpu = card->gpu->index};
    nvt_status status = nvt_guard_call(&call, err);
    if (!call.abandoned)
        nvt_context_unref(&o.context);
    *settings = o.settings;
    *session = o.session;
    return status;
}

static void run_close(void *object)
{
    nvt_session *session = object;
    session->backend->close(session);
}

void nvt_guarded_close(nvt_session *session, const nvt_context *context)
{
    if (context)
        nvt_guard_dispose(nvt_context_gpu(context)->index, run_close, session);
    else
        run_close(session);
}
