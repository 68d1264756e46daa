#include "backend/cuda/headers.h"

#include "backend/cuda/level.h"
#include "backend/cuda/plan.h"
#include "core/resolve.h"

#include <libavutil/rational.h>

#include <string.h>

enum { NAL_SLICE = 1, NAL_IDR = 5, NAL_SPS = 7, NAL_PPS = 8, NAL_DELIMITER = 9, NAL_FILLER = 12 };
enum { FRAME_NUM_BITS = 4, ORDER_BITS = 6, PICTURE_QP = 26, START_CODE = 4, LEAST_FILLER = START_CODE + 2 };

/* Writes NAL units a bit at a time. */
typedef struct bits {
    uint8_t *at;
    unsigned byte;
    int count; /* of bits in byte */
    int zeros; /* bytes in a row */
} bits;

/* Two zeros must not be followed by a byte below 4, which would look like a start code. */
static void put_byte(bits *b, unsigned byte)
{
    if (b->zeros == 2 && byte < 4) {
        *b->at++ = 3;
        b->zeros = 0;
    }
    *b->at++ = (uint8_t)byte;
    b->zeros = byte ? 0 : b->zeros + 1;
}

static bool put(bits *b, int count, uint64_t value)
{
    while (count-- > 0) {
        b->byte = b->byte << 1 | (unsigned)(value >> count & 1);
        if (++b->count < 8)
            continue;
        put_byte(b, b->byte);
        b->byte = 0;
        b->count = 0;
    }
    return value;
}

static void put_unsigned(bits *b, int value)
{
    put(b, 2 * nvt_log2((uint32_t)value + 1) + 1, (uint64_t)value + 1);
}

static void put_signed(bits *b, int value)
{
    put_unsigned(b, value > 0 ? 2 * value - 1 : -2 * value);
}

static void start_unit(bits *b, int importance, int type)
{
    memcpy(b->at, (uint8_t[]){0, 0, 0, 1, (uint8_t)(importance << 5 | type)}, START_CODE + 1);
    *b = (bits){.at = b->at + START_CODE + 1};
}

static void end_unit(bits *b)
{
    put(b, 1, 1);
    put(b, -b->count & 7, 0);
}

static void put_vui(bits *b, const nvt_settings *settings)
{
    AVRational aspect = {1, 1};
    if (settings->pixel_aspect.num > 0)
        av_reduce(&aspect.num, &aspect.den, settings->pixel_aspect.num, settings->pixel_aspect.den, UINT16_MAX);
    put(b, 1, 1);
    put(b, 8, aspect.num == aspect.den ? 1 : 255);
    if (aspect.num != aspect.den)
        put(b, 32, (uint64_t)aspect.num << 16 | (uint64_t)aspect.den);
    put(b, 1, 0); /* overscan_info_present_flag */
    nvt_color color = nvt_settings_color(settings);
    bool described = color.primaries != NVT_COLOR_UNSPECIFIED || color.transfer != NVT_COLOR_UNSPECIFIED ||
                     color.matrix != NVT_COLOR_UNSPECIFIED;
    if (put(b, 1, described || color.range == NVT_RANGE_FULL)) {
        put(b, 3, 5); /* video_format: unspecified */
        put(b, 1, color.range == NVT_RANGE_FULL);
        if (put(b, 1, described))
            put(b, 24, (uint64_t)(color.primaries << 16 | color.transfer << 8 | color.matrix));
    }
    if (put(b, 1, settings->chroma_location != 0))
        for (int field = 0; field < 2; field++)
            put_unsigned(b, settings->chroma_location - 1);
    put(b, 1, 1); /* timing_info_present_flag; a tick is a field */
    put(b, 32, (uint64_t)settings->frame_rate.den);
    put(b, 32, 2 * (uint64_t)settings->frame_rate.num);
    put(b, 4, 0);       /* no fixed frame rate, no HRD of either kind, no pic_struct */
    put(b, 2, 3);       /* bitstream_restriction_flag, motion_vectors_over_pic_boundaries_flag */
    put_unsigned(b, 0); /* no limit on a picture's bytes */
    put_unsigned(b, 0); /* nor on a macroblock's bits */
    put_unsigned(b, 13);
    put_unsigned(b, 11); /* the logarithms of the longest vectors */
    put_unsigned(b, nvt_cuda_levels(settings));
    put_unsigned(b, nvt_cuda_references(settings));
}

static void put_sps(bits *b, const nvt_settings *settings)
{
    int width = settings->size.width, height = settings->size.height;
    start_unit(b, 3, NAL_SPS);
    put(b, 16, 100 << 8); /* High, with no constraint flags */
    put(b, 8, (uint64_t)nvt_stream_level(settings));
    put_unsigned(b, 0); /* seq_parameter_set_id */
    put_unsigned(b, 1); /* 4:2:0 */
    put_unsigned(b, 0);
    put_unsigned(b, 0); /* 8 bits of luma and of chroma */
    put(b, 2, 0);       /* no lossless mode, no scaling matrices */
    put_unsigned(b, FRAME_NUM_BITS - 4);
    put_unsigned(b, settings->bframes ? 0 : 2); /* pic_order_cnt_type */
    if (settings->bframes)
        put_unsigned(b, ORDER_BITS - 4);
    put_unsigned(b, nvt_cuda_references(settings));
    put(b, 1, 0); /* gaps_in_frame_num_value_allowed_flag */
    put_unsigned(b, (width - 1) / 16);
    put_unsigned(b, (height - 1) / 16);
    put(b, 2, 3); /* frame_mbs_only_flag, direct_8x8_inference_flag */
    if (put(b, 1, width % 16 || height % 16))
        for (int edge = 0; edge < 4; edge++)
            put_unsigned(b, edge % 2 ? (-(edge == 1 ? width : height) & 15) / 2 : 0);
    put(b, 1, 1);
    put_vui(b, settings);
    end_unit(b);
}

static void put_pps(bits *b, const nvt_settings *settings)
{
    start_unit(b, 3, NAL_PPS);
    put_unsigned(b, 0);
    put_unsigned(b, 0); /* its own id, and the SPS's */
    put(b, 2, 2);       /* CABAC, no field order */
    for (int i = 0; i < 3; i++)
        put_unsigned(b, 0); /* one slice group, and one reference in each list */
    put(b, 3, 0);           /* no weighted prediction */
    put_signed(b, PICTURE_QP - 26);
    put_signed(b, 0); /* pic_init_qs_minus26 */
    put_signed(b, settings->cb_qp_offset);
    put(b, 3, 0); /* the filter as it comes, no constrained intra, no redundant pictures */
    put(b, 2, 2); /* the 8x8 transform, no scaling matrices */
    put_signed(b, settings->cr_qp_offset);
    end_unit(b);
}

size_t nvt_write_parameter_sets(const nvt_settings *settings, uint8_t *data)
{
    bits b = {.at = data};
    put_sps(&b, settings);
    put_pps(&b, settings);
    return (size_t)(b.at - data);
}

/* A B picture's lists start with the nearest picture on either side. A P picture's starts with the last that was coded,
 * which may be a B picture. */
static void put_lists(bits *b, const nvt_header_state *state, const nvt_cuda_picture *picture)
{
    put(b, 1, 0); /* num_ref_idx_active_override_flag */
    if (picture->type == NVT_SLICE_B) {
        put(b, 2, 0);
        return;
    }
    int index = state->kept - 1;
    while (index > 0 && state->references[index].number != picture->uses[0])
        index--;
    if (put(b, 1, index != state->kept - 1)) {
        put_unsigned(b, 0); /* back from this picture */
        put_unsigned(b, (int)(state->frame_num - state->references[index].frame_num - 1));
        put_unsigned(b, 3);
    }
}

/* Nothing shown before a picture's first reference is needed again. With no pyramid the sliding window does that. */
static void put_marking(bits *b, nvt_header_state *state, const nvt_settings *settings, const nvt_cuda_picture *picture)
{
    int kept = 0, dropped = 0;
    for (int i = 0; i < state->kept; i++)
        dropped += state->references[i].number < picture->uses[0];
    bool explicitly = put(b, 1, dropped && nvt_cuda_levels(settings) > 1);
    for (int i = 0; i < state->kept; i++) {
        if (state->references[i].number >= picture->uses[0]) {
            state->references[kept++] = state->references[i];
        } else if (explicitly) {
            put_unsigned(b, 1);
            put_unsigned(b, (int)(state->frame_num - state->references[i].frame_num - 1));
        }
    }
    if (explicitly)
        put_unsigned(b, 0);
    state->kept = kept;
}

void nvt_write_prefix(nvt_header_state *state, const nvt_settings *settings, nvt_cuda_picture *picture)
{
    bits b = {.at = picture->prefix};
    if (settings->aud == 1) {
        start_unit(&b, 0, NAL_DELIMITER);
        put(&b, 3, (uint64_t)(picture->type + 1) % 3);
        end_unit(&b);
    }
    if (picture->idr) {
        b.at += nvt_write_parameter_sets(settings, b.at);
        *state = (nvt_header_state){.last_idr = picture->number, .idrs = state->idrs + 1};
    }
    start_unit(&b,
               picture->idr           ? 3
               : !picture->referenced ? 0
               : picture->level       ? 1
                                      : 2,
               picture->idr ? NAL_IDR : NAL_SLICE);
    put_unsigned(&b, 0); /* first_mb_in_slice */
    put_unsigned(&b, picture->type + 5);
    put_unsigned(&b, 0); /* pic_parameter_set_id */
    put(&b, FRAME_NUM_BITS, state->frame_num);
    if (picture->idr)
        put_unsigned(&b, (int)(state->idrs % 2));
    if (settings->bframes)
        put(&b, ORDER_BITS, 2 * (picture->number - state->last_idr));
    if (picture->type == NVT_SLICE_B)
        put(&b, 1, 1); /* direct_spatial_mv_pred_flag */
    if (picture->idr)
        put(&b, 2, 0); /* earlier pictures are still shown, and this one is short-term */
    else
        put_lists(&b, state, picture);
    if (picture->referenced && !picture->idr)
        put_marking(&b, state, settings, picture);
    if (picture->referenced) {
        state->references[state->kept].number = picture->number;
        state->references[state->kept++].frame_num = state->frame_num++;
    }
    if (!picture->idr)
        put_unsigned(&b, 0); /* cabac_init_idc */
    put_signed(&b, picture->task.slice_qp - PICTURE_QP);
    put(&b, -b.count & 7, 255);
    picture->prefix_size = (size_t)(b.at - picture->prefix);
}

/* Clause 7.4.2.10 limits the bins for each byte, so a very dense slice is padded with cabac_zero_words. */
static size_t least_slice_size(const nvt_slice_result *result, int macroblocks)
{
    int64_t excess = (int64_t)result->bins - 96LL * macroblocks;
    return excess > 0 ? (size_t)(3 * excess + 31) / 32 : 0;
}

size_t nvt_access_unit_bound(const nvt_cuda_picture *picture, const nvt_slice_result *result)
{
    return NVT_CUDA_MAX_PREFIX + 2 * (size_t)result->bytes + least_slice_size(result, 0) + picture->least_size;
}

size_t nvt_access_unit_size(const nvt_cuda_picture *picture, const nvt_slice_result *result, int macroblocks,
                            bool ample)
{
    /* Escapes are rare, but for the zeros that a run of skipped macroblocks makes. */
    size_t escapes = result->bytes / 1024 + (size_t)nvt_min((int)result->bytes / 2, 8 + macroblocks / 256);
    size_t size = result->bytes + (ample ? escapes : 0);
    size_t least = least_slice_size(result, macroblocks) + 2;
    return nvt_added_size(picture) + picture->prefix_size + (size > least ? size : least);
}

size_t nvt_write_access_unit(const nvt_cuda_picture *picture, const nvt_slice_result *result, int macroblocks,
                             const uint8_t *slice_data, uint8_t *data)
{
    memcpy(data, picture->prefix, picture->prefix_size);
    uint8_t *slice = data + picture->prefix_size;
    bits b = {.at = slice}; /* a slice header never ends in a zero byte */
    for (const uint8_t *from = slice_data, *end = from + result->bytes; from < end;) {
        const uint8_t *zero = b.zeros ? from : memchr(from, 0, (size_t)(end - from));
        size_t plain = (size_t)((zero ? zero : end) - from);
        b.at = mempcpy(b.at, from, plain);
        from += plain;
        if (zero)
            put_byte(&b, *from++);
    }
    while ((size_t)(b.at - slice) < least_slice_size(result, macroblocks))
        b.at = mempcpy(b.at, (uint8_t[]){0, 0, 3}, 3);
    size_t size = (size_t)(b.at - data);
    if (size + nvt_added_size(picture) + LEAST_FILLER > picture->least_size)
        return size;
    size_t padded = picture->least_size - nvt_added_size(picture);
    start_unit(&b, 0, NAL_FILLER);
    memset(b.at, 255, padded - size - LEAST_FILLER);
    data[padded - 1] = 0x80;
    return padded;
}
