/* HEVC's parameter sets and slice headers (ITU-T H.265, 7.3.2 to 7.3.7). */
#include "frame.h"

#include <stdlib.h>

enum { NAL_TRAIL = 0, NAL_TSA = 2, NAL_IDR = 19, NAL_VPS = 32, NAL_SPS, NAL_PPS };
enum { PROFILE_MAIN = 1, PROFILE_MAIN10, PROFILE_RANGE };

void hevc_nal_header(struct bits *b, int type, int temporal_id)
{
    put_bits(b, 16, type << 9 | (temporal_id + 1));
}

static void put_profile(struct bits *b, const struct stream_format *format)
{
    put_bits(b, 3, format->tier);
    put_bits(b, 5, format->profile);
    put_bits(b, 32, 0x80000000U >> format->profile | (format->profile == PROFILE_MAIN ? 0x20000000 : 0));
    put_bits(b, 4, 9); /* progressive frames */
    /* At most 12, 10 and 8 bits; at most 4:2:2, 4:2:0 and grey; intra; one picture; the lower bit rate. */
    int limits = 0x181 | (format->depth == 8) << 6 | (format->full_chroma ? 0 : 0x30);
    put_bits(b, 9, format->profile == PROFILE_RANGE ? limits : 0);
    put_bits(b, 3, 0);
    put_bits(b, 32, 0);
    put_bits(b, 8, format->level);
    if (format->temporal_layers > 1)
        put_bits(b, 16, 0); /* sub-layers have no profile or level of their own */
}

static void put_buffering(struct bits *b, const struct stream_format *format)
{
    put_flag(b, false); /* the same for every sub-layer */
    put_ue(b, format->references);
    put_ue(b, format->reorder);
    put_ue(b, 0);
}

static void put_vps(struct bits *b, const struct stream_format *format)
{
    hevc_nal_header(b, NAL_VPS, 0);
    put_bits(b, 4, format->vps_id);
    put_bits(b, 8, 0xc0); /* the base layer alone */
    put_bits(b, 3, format->temporal_layers - 1);
    put_flag(b, true); /* sub-layers nest */
    put_bits(b, 16, 0xffff);
    put_profile(b, format);
    put_buffering(b, format);
    put_bits(b, 6, 0);
    put_ue(b, 0);      /* one layer set */
    put_bits(b, 2, 0); /* no timing, no extension */
    put_trailing(b);
}

static void put_vui(struct bits *b, const struct stream_format *format)
{
    put_vui_picture(b, format);
    put_bits(b, 4, 0); /* no neutral chroma, fields, field information or display window */
    put_flag(b, true); /* timing */
    put_bits(b, 32, format->rate_den);
    put_bits(b, 32, format->rate_num);
    put_bits(b, 3, 0); /* order is not time; no HRD; no restrictions */
}

static void put_sps(struct bits *b, const struct stream_format *format)
{
    hevc_nal_header(b, NAL_SPS, 0);
    put_bits(b, 4, format->vps_id);
    put_bits(b, 3, format->temporal_layers - 1);
    put_flag(b, true);
    put_profile(b, format);
    put_ue(b, format->sps_id);
    put_ue(b, format->full_chroma ? 3 : 1);
    if (format->full_chroma)
        put_flag(b, false); /* separate colour planes */
    put_ue(b, (format->width + BLOCK - 1) & -BLOCK);
    put_ue(b, (format->height + BLOCK - 1) & -BLOCK);
    put_cropping(b, format);
    put_ue(b, format->depth - 8);
    put_ue(b, format->depth - 8);
    put_ue(b, COUNTER_BITS - 4);
    put_buffering(b, format);
    put_ue(b, 1);      /* coding blocks from 16 */
    put_ue(b, 0);      /* to 16 */
    put_ue(b, 0);      /* transforms from 4 */
    put_ue(b, 2);      /* to 16 */
    put_ue(b, 0);      /* never split, in inter blocks */
    put_ue(b, 0);      /* or in intra ones */
    put_bits(b, 4, 0); /* no scaling lists, asymmetric parts, SAO or PCM */
    put_ue(b, 0);      /* slices list their references themselves */
    put_bits(b, 3, 0); /* no long-term syntax, temporal vectors or strong smoothing */
    put_flag(b, true);
    put_vui(b, format);
    put_flag(b, false); /* extensions */
    put_trailing(b);
}

static void put_pps(struct bits *b, const struct stream_format *format)
{
    hevc_nal_header(b, NAL_PPS, 0);
    put_ue(b, format->pps_id);
    put_ue(b, format->sps_id);
    put_bits(b, 7, 0); /* no dependent slices, output flags, extra bits, hidden signs or choice of contexts */
    put_ue(b, 0);      /* one reference in each list */
    put_ue(b, 0);
    put_se(b, format->initial_qp - 26);
    put_bits(b, 3, 1); /* no constrained intra or transform skip; blocks may change the QP */
    put_ue(b, 0);
    put_se(b, format->cb_offset);
    put_se(b, format->cr_offset);
    put_flag(b, false); /* slices have no offsets */
    put_flag(b, format->weighted);
    put_flag(b, false); /* no weights in B slices */
    put_flag(b, format->lossless);
    put_bits(b, 3, 0); /* no tiles, wavefronts or filtering across slices */
    put_bits(b, 3, 5); /* deblocking is off for good */
    put_bits(b, 2, 0); /* no scaling lists or list changes */
    put_ue(b, 0);      /* merge level */
    put_bits(b, 2, 0); /* extensions */
    put_trailing(b);
}

void hevc_headers(const struct stream_format *format, struct bits *out)
{
    struct bits b = {0};
    put_vps(&b, format);
    put_nal(out, &b);
    put_sps(&b, format);
    put_nal(out, &b);
    put_pps(&b, format);
    put_nal(out, &b);
    bits_free(&b);
}

/* The nearest usable reference beyond @p order in this direction. */
static const struct reference *next_reference(const struct frame *frame, int order, int direction)
{
    const struct reference *nearest = NULL;
    for (const struct reference *r = frame->references; r < frame->references + frame->reference_count; r++)
        if (r->usable && (r->order - order) * direction > 0 &&
            (!nearest || (nearest->order - r->order) * direction > 0))
            nearest = r;
    return nearest;
}

/* Long-term pictures are listed like the others: the list alone decides what a decoder keeps. */
static void put_references(struct bits *b, const struct frame *frame)
{
    for (int direction = -1; direction <= 1; direction += 2) {
        int count = 0, order = frame->request.order;
        for (const struct reference *r; (r = next_reference(frame, order, direction)); order = r->order)
            count++;
        put_ue(b, count);
    }
    for (int direction = -1; direction <= 1; direction += 2) {
        int order = frame->request.order;
        for (const struct reference *r; (r = next_reference(frame, order, direction)); order = r->order) {
            put_ue(b, abs(r->order - order) - 1);
            put_flag(b, r == frame->past || r == frame->future);
        }
    }
}

void hevc_slice_header(const struct frame *frame, int first_row, struct bits *b)
{
    const struct stream_format *format = frame->format;
    const struct picture_request *request = &frame->request;
    bool idr = request->type == PICTURE_IDR;
    int columns = (format->width + BLOCK - 1) / BLOCK, blocks = columns * ((format->height + BLOCK - 1) / BLOCK);
    int type = (request->temporal_id ? NAL_TSA : NAL_TRAIL) + request->is_reference;
    hevc_nal_header(b, idr ? NAL_IDR : type, request->temporal_id);
    put_flag(b, first_row == 0);
    if (idr)
        put_flag(b, false); /* earlier pictures are still shown */
    put_ue(b, format->pps_id);
    if (first_row)
        put_bits(b, 32 - __builtin_clz(blocks - 1), first_row * columns);
    put_ue(b, frame->future ? 0 : frame->past ? 1 : 2);
    if (!idr) {
        put_bits(b, COUNTER_BITS, request->order);
        put_flag(b, false); /* the references follow */
        put_references(b, frame);
    }
    if (frame->past) {
        put_flag(b, false); /* the lists keep their length */
        if (frame->future)
            put_flag(b, false); /* list 1 has vector differences */
        else if (format->weighted)
            put_bits(b, 4, 12); /* both denominators are 1, and the weights are the default */
        put_ue(b, 4);           /* one candidate to merge with */
    }
    put_se(b, request->qp - format->initial_qp);
    put_trailing(b);
}
