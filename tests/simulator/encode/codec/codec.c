/* Keeps the reference pictures, and cuts a picture into slices. */
#include "av1.h"
#include "frame.h"

#include <stdlib.h>
#include <string.h>

struct coder {
    struct stream_format format;
    struct frame frame;
    struct bits unit;
    struct av1 *av1;
};

struct coder *coder_create(const struct stream_format *format)
{
    struct coder *coder = allocate(sizeof *coder);
    coder->format = *format;
    coder->frame.format = &coder->format;
    return coder;
}

void coder_destroy(struct coder *coder)
{
    if (!coder)
        return;
    for (int i = 0; i < coder->frame.reference_count; i++)
        picture_destroy(coder->frame.references[i].picture);
    picture_destroy(coder->frame.decoded);
    av1_destroy(coder->av1);
    bits_free(&coder->unit);
    free(coder);
}

void coder_headers(const struct stream_format *format, struct bits *out)
{
    if (format->codec == CODEC_H264)
        h264_headers(format, out);
    else if (format->codec == CODEC_HEVC)
        hevc_headers(format, out);
    else
        av1_headers(format, out);
}

static void remove_reference(struct frame *frame, int index)
{
    struct reference *gone = &frame->references[index];
    if (frame->decoded)
        picture_destroy(gone->picture);
    else
        frame->decoded = gone->picture;
    memmove(gone, gone + 1, sizeof *gone * (--frame->reference_count - index));
}

static bool may_predict_from(const struct picture_request *request, const struct reference *r)
{
    if (request->use_long_terms)
        return r->long_term && request->use_long_terms >> (r->long_term - 1) & 1;
    return r->temporal_id < max_int(request->temporal_id, 1);
}

/* The nearest usable picture on each side. Those that a recovery passes over are not used again. */
static void choose_references(struct frame *frame)
{
    struct picture_request *request = &frame->request;
    frame->past = frame->future = NULL;
    for (int i = 0; i < frame->reference_count; i++) {
        struct reference *r = &frame->references[i];
        if ((request->invalidates && r->timestamp >= request->invalid_from) || r->temporal_id > request->temporal_id ||
            (request->use_long_terms && !r->long_term) || request->order - r->order > 1 << (COUNTER_BITS - 3))
            r->usable = false;
        if (!r->usable || !may_predict_from(request, r) || request->type >= PICTURE_I)
            continue;
        if (r->order < request->order && (!frame->past || r->order > frame->past->order))
            frame->past = r;
        if (r->order > request->order && (!frame->future || r->order < frame->future->order))
            frame->future = r;
    }
    if (request->type < PICTURE_I)
        request->type = !frame->past ? PICTURE_I : frame->future ? PICTURE_B : PICTURE_P;
    if (request->type != PICTURE_B)
        frame->future = NULL;
}

/* The holder of the wanted long-term index, or else the oldest short-term picture of a full buffer. */
static const struct reference *choose_evicted(const struct frame *frame)
{
    const struct reference *oldest = NULL;
    for (int i = frame->reference_count - 1; i >= 0; i--) {
        const struct reference *r = &frame->references[i];
        if (r->long_term && r->long_term == frame->request.mark_long_term)
            return r;
        if (!r->long_term)
            oldest = r;
    }
    return frame->reference_count == frame->format->references ? oldest : NULL;
}

static void start_frame(struct frame *frame, const struct picture_request *request)
{
    frame->request = *request;
    if (request->type == PICTURE_IDR) {
        while (frame->reference_count)
            remove_reference(frame, 0);
        frame->frame_num = 0;
        frame->idr_long_term = max_int(request->mark_long_term, 1);
    }
    choose_references(frame);
    frame->evicted = request->is_reference ? choose_evicted(frame) : NULL;
    if (!frame->decoded && request->source)
        frame->decoded = picture_create(frame->format->width, frame->format->height, frame->format->full_chroma);
}

static void put_layer_prefix(const struct picture_request *request, struct bits *b)
{
    put_bits(b, 8, request->is_reference ? 0x6e : 0x0e);
    put_bits(b, 16, request->type == PICTURE_IDR ? 0xc080 : 0x8080);
    put_bits(b, 8, request->temporal_id << 5 | 7);
    if (request->is_reference)
        put_bits(b, 8, 0x20);
}

static void put_slice(struct coder *coder, int first_row, int end_row, struct bits *out)
{
    bool h264 = coder->format.codec == CODEC_H264;
    if (coder->frame.request.layer_prefix) {
        put_layer_prefix(&coder->frame.request, &coder->unit);
        put_nal(out, &coder->unit);
    }
    (h264 ? h264_slice_header : hevc_slice_header)(&coder->frame, first_row, &coder->unit);
    if (coder->frame.request.source)
        (h264 ? h264_slice_data : hevc_slice_data)(&coder->frame, first_row, end_row, &coder->unit);
    else
        put_bits(&coder->unit, 32, 0x55555555);
    put_trailing(&coder->unit);
    put_nal(out, &coder->unit);
}

struct picture_result coder_encode(struct coder *coder, const struct picture_request *request, struct bits *out)
{
    bits_clear(out);
    if (coder->format.codec == CODEC_AV1) {
        av1_encode(&coder->av1, &coder->format, request, out);
        return (struct picture_result){.type = request->type, .qp = request->qp, .slices = 1};
    }
    struct frame *frame = &coder->frame;
    start_frame(frame, request);
    int rows = (coder->format.height + BLOCK - 1) / BLOCK, slices = clamp_int(request->slices, 1, rows);
    for (int i = 0; i < slices; i++)
        put_slice(coder, rows * i / slices, rows * (i + 1) / slices, out);
    struct picture_result result = {.type = frame->request.type, .qp = request->qp, .slices = slices};
    if (frame->past && frame->past->long_term)
        result.long_terms_used = 1U << (frame->past->long_term - 1);
    return result;
}

void coder_commit(struct coder *coder)
{
    struct frame *frame = &coder->frame;
    const struct picture_request *request = &frame->request;
    if (coder->format.codec == CODEC_AV1 || !request->is_reference)
        return;
    struct reference added = {.picture = frame->decoded,
                              .timestamp = request->timestamp,
                              .order = request->order,
                              .frame_num = frame->frame_num++,
                              .temporal_id = request->temporal_id,
                              .long_term = request->mark_long_term,
                              .usable = true};
    frame->decoded = NULL;
    if (frame->evicted)
        remove_reference(frame, (int)(frame->evicted - frame->references));
    frame->references[frame->reference_count++] = added;
    frame->idr_count += request->type == PICTURE_IDR;
}
