/* A session's life, and the rules that hold for every call. */
#include "session.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TABLE_SIZE = 2 * NVSIM_MAX_SESSIONS };

/* Handles point into this table, which is used in turn, so that a stale one is found closed. */
static struct session table[TABLE_SIZE];
static atomic_uint next_place;
static atomic_int starting;

static void report_leaks(void)
{
    for (struct session *s = table; s < table + TABLE_SIZE; s++)
        if (s->open)
            nvsim_leak(s->card, "encoder session %d was never destroyed", s->is.number);
}

static void set_up(void)
{
    nvsim_at_exit(report_leaks);
}

static struct session *session_of(void *handle)
{
    uintptr_t offset = (uintptr_t)handle - (uintptr_t)table;
    return offset < sizeof table && offset % sizeof *table == 0 && ((struct session *)handle)->open ? handle : NULL;
}

NVENCSTATUS refuse(struct session *s, NVENCSTATUS status, const char *rule, const char *format, ...)
{
    char text[sizeof s->is.error];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (s)
        memcpy(s->is.error, text, sizeof text);
    if (rule)
        nvsim_breach(rule, "%s", text);
    return status;
}

bool excused(const struct session *s)
{
    return nvsim_written_off(s->card) || nvsim_count("faults") > 0;
}

NVENCSTATUS fault_status(int fault)
{
    return fault >= 0                  ? (NVENCSTATUS)fault
           : fault == NVSIM_FAULT_LOST ? NV_ENC_ERR_DEVICE_NOT_EXIST
                                       : NV_ENC_ERR_GENERIC;
}

/* A call that hangs never leaves, and its client is right to go on without it. */
static void enter_alone(atomic_int *inside, const char *name, const char *others)
{
    if (++*inside > 1 && !nvsim_written_off(-1))
        doubt("CALL-49", "%s while another thread is %s", name, others);
}

static NVENCSTATUS check_call(const struct call *call, struct session *s)
{
    if (s->is.id < 0 && !(call->flags & DESTROYS))
        return refuse(s, NV_ENC_ERR_INVALID_ENCODERDEVICE, "LIM-12", "%s on a session that did not open", call->name);
    if (!device_is_live(&s->is.device)) {
        if (!excused(s))
            doubt("CALL-51", "%s after the session's context was destroyed", call->name);
    } else if (!device_is_current(&s->is.device) && !excused(s)) {
        doubt("CALL-50", "%s without the session's context being current", call->name);
    }
    if (call->flags & NEEDS_INIT && !s->is.initialised)
        return refuse(s, NV_ENC_ERR_ENCODER_NOT_INITIALIZED, "CALL-5", "%s before initialisation", call->name);
    return NV_ENC_SUCCESS;
}

bool call_begin(struct call *call, void *handle)
{
    struct session *s = call->session = session_of(handle);
    if (s && call->flags & SUBMITS)
        enter_alone(&s->submitters, call->name, "submitting to the session");
    if (call->flags & STARTS)
        enter_alone(&starting, call->name, "opening or initialising a session");
    call->fault = fault_status(nvsim_enter(call->name, s ? s->card : -1));
    if (s)
        pthread_mutex_lock(&s->lock);
    if (!s || !s->open) {
        call->status = refuse(NULL, handle ? NV_ENC_ERR_INVALID_ENCODERDEVICE : NV_ENC_ERR_INVALID_PTR, "HANDLE",
                              "%s on something that is no open session", call->name);
        return false;
    }
    if (call->fault) {
        refuse(s, call->fault, NULL, "a simulated fault in %s", call->name);
        if (!(call->flags & RELEASES))
            return false;
    }
    call->status = check_call(call, s);
    return call->status == NV_ENC_SUCCESS;
}

NVENCSTATUS call_end(struct call *call)
{
    if (call->flags & STARTS)
        starting--;
    if (call->session && call->flags & SUBMITS)
        call->session->submitters--;
    if (call->session)
        pthread_mutex_unlock(&call->session->lock);
    return call->fault ? call->fault : call->status;
}

void session_take_engine(struct session *s)
{
    pthread_mutex_unlock(&s->lock);
    pthread_mutex_lock(&s->engine);
    pthread_mutex_lock(&s->lock);
}

/* The table's locks are zero, which is how the C library starts a mutex. */
static struct session *claim(int card, const struct session_state *state)
{
    static atomic_int count;
    for (int tries = 0; tries < TABLE_SIZE; tries++) {
        struct session *s = &table[next_place++ % TABLE_SIZE];
        pthread_mutex_lock(&s->lock);
        bool vacant = !s->open && !s->is.locks_in_progress;
        if (vacant) {
            s->is = *state;
            s->is.number = ++count;
            s->card = card;
            s->open = true;
        }
        pthread_mutex_unlock(&s->lock);
        if (vacant)
            return s;
    }
    nvsim_misuse("more than %d encoder handles are open", TABLE_SIZE);
}

static NVENCSTATUS open_on_card(int card, void *context, void **handle)
{
    NVENCSTATUS status = fault_status(nvsim_enter("nvEncOpenEncodeSessionEx", card));
    if (status != NV_ENC_SUCCESS)
        return status;
    if (card < 0)
        return refuse(NULL, NV_ENC_ERR_INVALID_DEVICE, "CALL-5", "the device is no live CUDA context");
    struct session_state state = {.device.context = context};
    if (!device_is_current(&state.device))
        doubt("CALL-50", "nvEncOpenEncodeSessionEx without the context being current");
    if (!nvsim_card(card)->engines[NVSIM_NVENC])
        return NV_ENC_ERR_UNSUPPORTED_DEVICE;
    state.id = nvsim_session_open(card);
    record_event(state.id < 0 ? "refused" : "open", card, NULL);
    /* A refusal may leave a handle to be destroyed. Other projects never do that, so only strict clients get one. */
    if (state.id >= 0 || nvsim_settings()->strict)
        *handle = claim(card, &state);
    return state.id < 0 ? (NVENCSTATUS)nvsim_settings()->refusal_code : NV_ENC_SUCCESS;
}

NVENCSTATUS session_open(void *context, void **handle)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    enter_alone(&starting, "nvEncOpenEncodeSessionEx", "opening or initialising a session");
    NVENCSTATUS status = open_on_card(device_card(context), context, handle);
    starting--;
    return status;
}

static void adopt(struct session *s, const struct setup *setup, const char *event)
{
    s->is.setup = *setup;
    s->is.initialised = true;
    nvsim_session_describe(s->is.id, &(struct nvsim_session_info){
                                         .codec = setup->format.codec,
                                         .width = setup->format.width,
                                         .height = setup->format.height,
                                         .fps = (int)(setup->rate.frame_rate + 0.5),
                                         .latency_us = (int)(engine_time(s->card, setup) / 1000),
                                     });
    record_event(event, s->card, setup);
}

NVENCSTATUS session_initialise(struct session *s, const struct setup *setup)
{
    const struct stream_format *format = &setup->format;
    if (s->is.initialised)
        return refuse(s, NV_ENC_ERR_INVALID_CALL, "CALL-5", "the session is initialised already");
    int64_t pixels = (int64_t)max_int(format->width, setup->max_width) * max_int(format->height, setup->max_height);
    int64_t picture = pixels * (format->full_chroma ? 6 : 3) / (format->depth > 8 ? 1 : 2);
    int64_t memory = picture * (format->references + setup->p_interval + setup->lookahead + 1);
    if (!nvsim_memory_take(s->card, memory))
        return refuse(s, NV_ENC_ERR_OUT_OF_MEMORY, NULL, "no video memory for the reference pictures");
    s->is.memory = memory;
    adopt(s, setup, "init");
    return NV_ENC_SUCCESS;
}

static const char *fixed_setting_changed(const struct setup *a, const struct setup *b)
{
    return a->format.codec != b->format.codec                                       ? "the codec"
           : a->gop != b->gop                                                       ? "gopLength"
           : a->idr_period != b->idr_period                                         ? "idrPeriod"
           : a->p_interval != b->p_interval                                         ? "frameIntervalP"
           : a->max_width != b->max_width || a->max_height != b->max_height         ? "the maximum size"
           : a->format.depth != b->format.depth || a->input_depth != b->input_depth ? "the bit depth"
           : a->format.full_chroma != b->format.full_chroma                         ? "chromaFormatIDC"
           : a->max_cu_size != b->max_cu_size                                       ? "maxCUSize"
           : a->fields != b->fields                                                 ? "frameFieldMode"
           : a->motion_only != b->motion_only                                       ? "enableMEOnlyMode"
           : a->lookahead != b->lookahead                                           ? "the lookahead"
           : a->b_reference_mode != b->b_reference_mode                             ? "useBFramesAsRef"
           : a->format.long_terms != b->format.long_terms                           ? "ltrNumFrames"
           : a->format.temporal_layers != b->format.temporal_layers                 ? "the temporal layers"
                                                                                    : NULL;
}

NVENCSTATUS session_reconfigure(struct session *s, struct setup *setup, bool reset, bool force_idr)
{
    const struct setup *old = &s->is.setup;
    const char *changed = fixed_setting_changed(old, setup);
    if (changed)
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "CALL-43", "reconfiguring cannot change %s", changed);
    if (old->rate_mode != setup->rate_mode)
        doubt("CALL-43", "no card says that it can change its rate control mode");
    bool resized = setup->format.width != old->format.width || setup->format.height != old->format.height;
    if (resized && (!old->max_width || !old->max_height))
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "CALL-42", "a new size needs a maximum size at initialisation");
    if (resized && !reset && !force_idr)
        doubt("CALL-42", "a new size without forceIDR");
    /* Parameter sets change only with an IDR. */
    if (resized || reset || force_idr)
        s->is.force_idr = true;
    else if (s->is.submitted)
        setup->format = old->format;
    s->is.reset |= reset || resized;
    adopt(s, setup, "reconfigure");
    return NV_ENC_SUCCESS;
}

NVENCSTATUS session_headers(struct session *s, const struct setup *setup, void *buffer, uint32_t room, uint32_t *size)
{
    if (!buffer || !size)
        return refuse(s, NV_ENC_ERR_INVALID_PTR, "POINTER", "no room for the parameter sets or their size");
    if (s->is.submitted && !pthread_equal(s->is.submitter, pthread_self()))
        doubt("CALL-39", "the parameter sets are asked for on another thread than the one that submits");
    struct bits headers = {0};
    coder_headers(&setup->format, &headers);
    *size = headers.size;
    if (*size <= room)
        memcpy(buffer, headers.data, headers.size);
    bits_free(&headers);
    if (*size > room)
        return refuse(s, NV_ENC_ERR_NOT_ENOUGH_BUFFER, "CALL-39", "the parameter sets need %u bytes", *size);
    return NV_ENC_SUCCESS;
}

NVENCSTATUS session_destroy(struct session *s)
{
    if ((s->is.locks_in_progress || s->submitters) && !excused(s))
        doubt("CALL-51", "the session is destroyed while another thread is using it");
    if (s->is.unflushed && !excused(s))
        doubt("CALL-34", "the session is destroyed without an end of stream");
    session_take_engine(s);
    if (s->open) {
        queue_free(s);
        objects_free(s);
        producer_free(&s->is.producer);
        device_close(&s->is.device);
        free(s->is.config);
        nvsim_memory_give(s->card, s->is.memory);
        if (s->is.id >= 0) {
            record_event("close", s->card, NULL);
            nvsim_session_close(s->is.id);
        }
        s->open = false;
    }
    pthread_mutex_unlock(&s->engine);
    return NV_ENC_SUCCESS;
}

const char *session_error(void *handle)
{
    static _Thread_local char text[sizeof table->is.error];
    struct session *s = session_of(handle);
    if (!s) {
        doubt("HANDLE", "nvEncGetLastErrorString on something that is no open session");
        return "";
    }
    pthread_mutex_lock(&s->lock);
    memcpy(text, s->is.error, sizeof text);
    pthread_mutex_unlock(&s->lock);
    return text;
}
