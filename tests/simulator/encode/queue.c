/* Submissions wait here until their outputs are locked. Only then are inputs read and pictures coded, which is as late
 * as a driver may do it. */
#include "session.h"

#include <inttypes.h>
#include <stdlib.h>

struct job *job_create(const struct session *s)
{
    struct job *job = allocate(sizeof *job);
    job->setup = s->is.setup;
    return job;
}

void job_destroy(struct job *job)
{
    picture_destroy(job->pictures[0]);
    picture_destroy(job->pictures[1]);
    bits_free(&job->messages);
    bits_free(&job->idr_messages);
    bits_free(&job->map);
    free(job);
}

void job_add_message(struct bits *messages, uint32_t type, const void *data, uint32_t size)
{
    put_bytes(messages, (const uint32_t[]){type, size}, 2 * sizeof type);
    put_bytes(messages, data, size);
}

static void check_layout(const struct setup *setup, const struct layout *layout)
{
    const struct stream_format *format = &setup->format;
    if (setup->input_depth ? layout->depth != setup->input_depth : layout->depth > format->depth)
        doubt("CALL-15", "input of %d bits does not suit the configured depth", layout->depth);
    if (!layout->rgb && layout->full_chroma != format->full_chroma)
        doubt("CALL-15", "chromaFormatIDC does not suit the input's format %#x", layout->format);
    if (layout->rgb && !setup->motion_only &&
        (!format->has_colour || (format->matrix != 5 && format->matrix != 6) || format->full_range))
        doubt("CALL-64", "RGB input, but the stream is not labelled BT.601 of limited range");
}

static NVENCSTATUS take_input(struct session *s, struct job *job, const struct submission *given, int index)
{
    const struct stream_format *format = &job->setup.format;
    struct object *input = object_find(s, given->inputs[index], MAPPING);
    if (!input)
        input = object_find(s, given->inputs[index], INPUT_BUFFER);
    if (!input)
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "CALL-16", "the input is no mapped resource and no input buffer");
    const struct surface *surface = &input->surface;
    if (surface->width < format->width || surface->height < format->height)
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "CALL-26", "an input of %dx%d for pictures of %dx%d", surface->width,
                      surface->height, format->width, format->height);
    if (surface->layout->rgb && job->setup.fields)
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "CALL-66", "fields cannot be coded from RGB");
    if (input->locked)
        doubt("CALL-26", "the input buffer is still locked");
    if (given->format != surface->layout->format)
        doubt("CALL-26", "bufferFmt is %#x, but the input's is %#x", given->format, surface->layout->format);
    if ((int)given->width < format->width || (int)given->width > surface->width ||
        (int)given->height < format->height || (int)given->height > surface->height)
        doubt("CALL-26", "the input is said to be %ux%u", given->width, given->height);
    if (!job->setup.motion_only && (int)given->pitch != surface->pitch && given->pitch != given->width)
        doubt("CALL-26", "inputPitch is %u, but the input's is %d", given->pitch, surface->pitch);
    check_layout(&job->setup, surface->layout);
    job->inputs[index] = input;
    job->surfaces[index] = *surface;
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS take_output(struct session *s, struct job *job, void *handle)
{
    job->output = object_find(s, handle, job->setup.motion_only ? VECTOR_BUFFER : OUTPUT_BUFFER);
    if (!job->output)
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "CALL-26", "the output is no buffer of this session");
    if (job->output->locked)
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "CALL-32", "the output buffer is still locked");
    if (job->output->users)
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "CALL-26",
                      "the output buffer has not been collected since its last use");
    if (s->is.submitted || job->setup.motion_only)
        return NV_ENC_SUCCESS;
    int count = 0;
    for (const struct object *object = s->is.objects; object; object = object->next)
        count += object->kind == OUTPUT_BUFFER;
    if (count < b_frames_of(&job->setup) + 4)
        doubt("CALL-30", "%d output buffers for %d B-frames", count, b_frames_of(&job->setup));
    return NV_ENC_SUCCESS;
}

/* What calls since the last submission have asked of this one. */
static void apply_pending(struct session_state *is, struct job *job)
{
    if (is->force_idr)
        job->flags |= NV_ENC_PIC_FLAG_FORCEIDR;
    if (is->flushed && !(job->flags & NV_ENC_PIC_FLAG_FORCEIDR) && !job->setup.motion_only)
        doubt("CALL-35", "the first picture after an end of stream is not forced to be an IDR");
    if (job->setup.counts_frames && job->frame_index != (uint32_t)is->submitted)
        doubt("CALL-26", "frameIdx is %u for picture %" PRIu64, job->frame_index, is->submitted);
    job->reset = is->reset;
    job->request.invalidates = is->invalidates;
    job->request.invalid_from = is->invalid_from;
    if (job->flags & NV_ENC_PIC_FLAG_FORCEIDR || !is->submitted)
        is->timestamps_fell = false;
    else
        is->timestamps_fell |= job->request.timestamp <= is->last_timestamp;
    is->last_timestamp = job->request.timestamp;
    is->force_idr = is->reset = is->invalidates = is->flushed = false;
    is->unflushed = !job->setup.motion_only;
}

NVENCSTATUS queue_submit(struct session *s, struct job *job, const struct submission *submission)
{
    struct session_state *is = &s->is;
    int inputs = job->setup.motion_only ? 2 : 1;
    NVENCSTATUS status = take_output(s, job, submission->output);
    for (int i = 0; i < inputs && status == NV_ENC_SUCCESS; i++)
        status = take_input(s, job, submission, i);
    if (status != NV_ENC_SUCCESS) {
        job_destroy(job);
        return status;
    }
    device_follow_input(&is->device);
    for (int i = 0; i < inputs; i++) {
        job->inputs[i]->users++;
        if (device_writes_pending(&job->surfaces[i]))
            doubt("CALL-22",
                  "the input is submitted while work that writes it is queued on a stream that nothing waited for");
    }
    if (producer_tokens() && !job->setup.motion_only)
        device_touch(&is->device, &job->surfaces[0], &job->output->event);
    job->output->users++;
    apply_pending(is, job);
    job->number = is->submitted++;
    is->submitter = pthread_self();
    *(is->last ? &is->last->next : &is->first) = job;
    is->last = job;
    if (!is->planner.undecided)
        is->planner.undecided = job;
    nvsim_add("submitted_pictures", 1);
    return planner_advance(s, false) ? NV_ENC_SUCCESS : NV_ENC_ERR_NEED_MORE_INPUT;
}

NVENCSTATUS queue_flush(struct session *s)
{
    planner_advance(s, true);
    s->is.flushed = s->is.submitted;
    s->is.flushed_up_to = s->is.submitted;
    s->is.unflushed = false;
    return NV_ENC_SUCCESS;
}

NVENCSTATUS queue_invalidate(struct session *s, uint64_t timestamp)
{
    struct session_state *is = &s->is;
    if (!features_of(s->card, is->setup.format.codec).many_references) {
        doubt("CARD-6", "a card without multiple references has none to fall back on");
        return NV_ENC_SUCCESS;
    }
    if (is->timestamps_fell)
        doubt("CALL-54", "a reference is invalidated, but the timestamps have not been unique and rising");
    if (!is->submitted || timestamp > is->last_timestamp)
        doubt("CALL-54", "no picture has had the timestamp %" PRIu64, timestamp);
    is->invalid_from = is->invalidates && is->invalid_from < timestamp ? is->invalid_from : timestamp;
    is->invalidates = true;
    return NV_ENC_SUCCESS;
}

static void let_go(struct job *job, const struct object *only)
{
    struct object **held[] = {&job->inputs[0], &job->inputs[1], &job->output};
    for (int i = 0; i < 3; i++)
        if (*held[i] && (!only || *held[i] == only)) {
            (*held[i])->users--;
            *held[i] = NULL;
        }
}

static void drop_finished(struct session_state *is)
{
    while (is->first && is->first->collected && is->first->filled && is->first->coded) {
        struct job *job = is->first;
        is->first = job->next;
        job_destroy(job);
    }
    if (!is->first)
        is->last = NULL;
}

/* Fills the outputs up to this job's, in order. The session is unlocked meanwhile, and these jobs stay as they are,
 * since whatever would change them waits for the engine. */
static bool fill_up_to(struct session *s, struct job *wanted)
{
    struct producer *producer = &s->is.producer;
    struct job *job = s->is.first;
    struct device device = s->is.device;
    bool readable = true;
    pthread_mutex_unlock(&s->lock);
    for (;; job = job->next) {
        if (!job->filled) {
            struct packet unwanted = {0};
            readable &= producer_read(producer, &device, job) & producer_read(producer, &device, job->content);
            producer_code(producer, job->content, job->output ? &job->output->packet : &unwanted);
            bits_free(&unwanted.bytes);
            job->filled = job->content->coded = true;
        }
        if (job == wanted)
            break;
    }
    nvsim_sleep_until(wanted->ready);
    pthread_mutex_lock(&s->lock);
    return readable;
}

static NVENCSTATUS collect(struct session *s, void *handle, const struct packet **packet)
{
    struct object *output = object_find(s, handle, s->is.setup.motion_only ? VECTOR_BUFFER : OUTPUT_BUFFER);
    if (!output)
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "HANDLE", "%p is no output buffer of this session", handle);
    *packet = &output->packet;
    if (output->locked) {
        doubt("CALL-32", "the output buffer is locked already");
        return NV_ENC_SUCCESS;
    }
    struct job *job = s->is.first;
    bool skips = false;
    for (; job && job->output != output; job = job->next)
        skips |= !job->collected;
    if (!job)
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "CALL-28", "the output buffer has no submission to collect");
    if (!job->content)
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, job->setup.lookahead ? "CALL-29" : "CALL-27",
                      "the output of picture %" PRIu64 " is locked before the encoder has had enough input",
                      job->number);
    if (job->number >= s->is.flushed_up_to && s->is.submitted - job->number < (uint64_t)job->setup.filter_delay &&
        !excused(s))
        doubt("CARD-4",
              "the output of picture %" PRIu64 " is locked while the temporal filter may still wait for input",
              job->number);
    if (skips && !excused(s))
        doubt("CALL-28", "the output of picture %" PRIu64 " is locked before an earlier one", job->number);
    bool readable = fill_up_to(s, job);
    job->collected = true;
    let_go(job, NULL);
    drop_finished(&s->is);
    if (!readable)
        return refuse(s, NV_ENC_ERR_GENERIC, excused(s) ? NULL : "CALL-51", "an input's memory is gone");
    output->locked = true;
    return NV_ENC_SUCCESS;
}

NVENCSTATUS queue_lock(struct session *s, void *handle, const struct packet **packet)
{
    s->is.locks_in_progress++;
    session_take_engine(s);
    NVENCSTATUS status = s->open ? collect(s, handle, packet) : NV_ENC_ERR_INVALID_ENCODERDEVICE;
    pthread_mutex_unlock(&s->engine);
    s->is.locks_in_progress--;
    return status;
}

void queue_forget(struct session *s, struct object *object)
{
    for (struct job *job = s->is.first; job; job = job->next) {
        job->collected |= job->output == object;
        for (int i = 0; i < 2; i++)
            if (job->inputs[i] == object) {
                job->surfaces[i].host = NULL;
                job->client_map = NULL;
            }
        let_go(job, object);
    }
}

void queue_free(struct session *s)
{
    for (struct job *next; s->is.first; s->is.first = next) {
        next = s->is.first->next;
        job_destroy(s->is.first);
    }
}
