/* H.264's parameter sets and slice headers (ITU-T H.264, 7.3.2 and 7.3.3). */
#include "frame.h"

enum { PROFILE_HIGH = 100 };

static void put_vui(struct bits *b, const struct stream_format *format)
{
    put_vui_picture(b, format);
    put_flag(b, true); /* timing */
    put_bits(b, 32, format->rate_den);
    put_bits(b, 32, 2U * format->rate_num);
    put_flag(b, true); /* fixed frame rate */
    put_bits(b, 3, 0); /* no HRD of either kind, no pic_struct */
    put_bits(b, 2, 3); /* restrictions follow; vectors may leave the picture */
    put_ue(b, 0);      /* no limit on a picture's size */
    put_ue(b, 0);      /* nor on a macroblock's */
    put_ue(b, 10);     /* the longest vectors */
    put_ue(b, 10);
    put_ue(b, format->reorder);
    put_ue(b, format->references);
}

static void put_sps(struct bits *b, const struct stream_format *format)
{
    put_bits(b, 8, 0x67);
    put_bits(b, 8, format->profile);
    put_bits(b, 8, format->constraints);
    put_bits(b, 8, format->level);
    put_ue(b, format->sps_id);
    if (format->profile >= PROFILE_HIGH) {
        put_ue(b, format->full_chroma ? 3 : 1);
        if (format->full_chroma)
            put_flag(b, false); /* separate colour planes */
        put_ue(b, format->depth - 8);
        put_ue(b, format->depth - 8);
        put_flag(b, format->lossless);
        put_flag(b, false); /* scaling matrices */
    }
    put_ue(b, COUNTER_BITS - 4);
    put_ue(b, 0); /* slices carry the picture order count */
    put_ue(b, COUNTER_BITS - 4);
    put_ue(b, format->references);
    put_flag(b, format->temporal_layers > 1); /* gaps in frame_num */
    put_ue(b, (format->width - 1) / BLOCK);
    put_ue(b, (format->height - 1) / BLOCK);
    put_bits(b, 2, 3); /* frames only; direct 8x8 inference */
    put_cropping(b, format);
    put_flag(b, true);
    put_vui(b, format);
    put_trailing(b);
}

static void put_pps(struct bits *b, const struct stream_format *format)
{
    put_bits(b, 8, 0x68);
    put_ue(b, format->pps_id);
    put_ue(b, format->sps_id);
    put_bits(b, 2, 0); /* CAVLC; no bottom field order */
    put_ue(b, 0);      /* one slice group */
    put_ue(b, 0);      /* one reference in each list */
    put_ue(b, 0);
    put_flag(b, format->weighted);
    put_bits(b, 2, 0); /* no weights in B slices */
    put_se(b, format->initial_qp - 26);
    put_se(b, 0);
    put_se(b, format->cb_offset);
    put_bits(b, 3, 4); /* slices control deblocking; no constrained intra; no redundant pictures */
    if (format->profile >= PROFILE_HIGH) {
        put_bits(b, 2, 0); /* no 8x8 transform, no scaling matrices */
        put_se(b, format->cr_offset);
    }
    put_trailing(b);
}

void h264_headers(const struct stream_format *format, struct bits *out)
{
    struct bits b = {0};
    put_sps(&b, format);
    put_nal(out, &b);
    put_pps(&b, format);
    put_nal(out, &b);
    bits_free(&b);
}

static int long_term_index(const struct frame *frame, int long_term)
{
    return (long_term - frame->idr_long_term + frame->format->long_terms) % frame->format->long_terms;
}

/* Puts this reference at the head of its list. */
static void put_list(struct bits *b, const struct frame *frame, const struct reference *r)
{
    put_flag(b, true);
    put_ue(b, r->long_term ? 2 : 0);
    put_ue(b, r->long_term ? long_term_index(frame, r->long_term) : frame->frame_num - r->frame_num - 1);
    put_ue(b, 3);
}

/* The sliding window evicts the same picture as we do, so only a long-term picture needs commands. */
static void put_marking(struct bits *b, const struct frame *frame)
{
    int long_term = frame->request.mark_long_term;
    if (frame->request.type == PICTURE_IDR) {
        put_bits(b, 2, long_term != 0);
        return;
    }
    put_flag(b, long_term);
    if (!long_term)
        return;
    if (frame->evicted && !frame->evicted->long_term) {
        put_ue(b, 1);
        put_ue(b, frame->frame_num - frame->evicted->frame_num - 1);
    }
    put_ue(b, 4);
    put_ue(b, frame->format->long_terms);
    put_ue(b, 6);
    put_ue(b, long_term_index(frame, long_term));
    put_ue(b, 0);
}

void h264_slice_header(const struct frame *frame, int first_row, struct bits *b)
{
    const struct stream_format *format = frame->format;
    const struct picture_request *request = &frame->request;
    bool idr = request->type == PICTURE_IDR;
    put_bits(b, 8, idr ? 0x65 : request->is_reference ? 0x61 : 0x01);
    put_ue(b, first_row * ((format->width + BLOCK - 1) / BLOCK));
    put_ue(b, 5 + min_int(request->type, PICTURE_I));
    put_ue(b, format->pps_id);
    put_bits(b, COUNTER_BITS, frame->frame_num);
    if (idr)
        put_ue(b, frame->idr_count & 255);
    put_bits(b, COUNTER_BITS, 2U * request->order);
    if (frame->future)
        put_flag(b, true); /* spatial direct prediction */
    if (frame->past) {
        put_flag(b, false); /* the lists keep their length */
        put_list(b, frame, frame->past);
    }
    if (frame->future)
        put_list(b, frame, frame->future);
    if (format->weighted && request->type == PICTURE_P)
        put_bits(b, 4, 12); /* both denominators are 1, and the weights are the default */
    if (request->is_reference)
        put_marking(b, frame);
    put_se(b, (format->lossless ? -qp_depth_offset(format) : request->qp) - format->initial_qp);
    put_ue(b, 1); /* no deblocking */
}
