#include "av1.h"

#include <aom/aom_encoder.h>
#include <aom/aomcx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct av1 {
    aom_codec_ctx_t context;
    aom_codec_enc_cfg_t config;
    aom_image_t image;
    int64_t count;
};

static void require(struct av1 *av1, aom_codec_err_t error)
{
    if (error == AOM_CODEC_OK)
        return;
    const char *detail = aom_codec_error_detail(&av1->context);
    fprintf(stderr, "nvsim: libaom failed: %s: %s\n", aom_codec_err_to_string(error), detail ? detail : "");
    abort();
}

static void set(struct av1 *av1, int control, int value)
{
    require(av1, aom_codec_control(&av1->context, control, value));
}

static struct av1 *av1_create(const struct stream_format *format)
{
    struct av1 *av1 = allocate(sizeof *av1);
    aom_codec_enc_cfg_t *config = &av1->config;
    bool deep = format->depth > 8;
    require(av1, aom_codec_enc_config_default(aom_codec_av1_cx(), config, AOM_USAGE_REALTIME));
    config->g_w = format->width;
    config->g_h = format->height;
    config->g_threads = 1;
    config->g_lag_in_frames = 0;
    config->g_bit_depth = config->g_input_bit_depth = format->depth;
    config->rc_end_usage = AOM_Q;
    config->kf_mode = AOM_KF_DISABLED;
    require(av1, aom_codec_enc_init(&av1->context, aom_codec_av1_cx(), config, deep ? AOM_CODEC_USE_HIGHBITDEPTH : 0));
    set(av1, AOME_SET_CPUUSED, 10);
    set(av1, AV1E_SET_AQ_MODE, 0);
    set(av1, AV1E_SET_ENABLE_CDEF, format->initial_qp >> 1 & 1); /* so that generations differ in their headers */
    set(av1, AV1E_SET_COLOR_PRIMARIES, format->primaries);
    set(av1, AV1E_SET_TRANSFER_CHARACTERISTICS, format->transfer);
    set(av1, AV1E_SET_MATRIX_COEFFICIENTS, format->matrix ? format->matrix : AOM_CICP_MC_UNSPECIFIED);
    set(av1, AV1E_SET_COLOR_RANGE, format->full_range);
    set(av1, AV1E_SET_CHROMA_SAMPLE_POSITION, format->chroma_location);
    if (!aom_img_alloc(&av1->image, deep ? AOM_IMG_FMT_I42016 : AOM_IMG_FMT_I420, format->width, format->height, 32))
        abort();
    for (int plane = 0; plane < 3; plane++)
        memset(av1->image.planes[plane], 0,
               (size_t)av1->image.stride[plane] * aom_img_plane_height(&av1->image, plane));
    return av1;
}

void av1_destroy(struct av1 *av1)
{
    if (!av1)
        return;
    aom_codec_destroy(&av1->context);
    aom_img_free(&av1->image);
    free(av1);
}

void av1_start_obu(struct bits *out, int type, size_t size)
{
    put_bits(out, 8, type << 3 | 2);
    for (; size > 127; size >>= 7)
        put_bits(out, 8, size | 128);
    put_bits(out, 8, size);
}

/* Codes the image, and keeps either the sequence header or the rest. */
static void run(struct av1 *av1, bool key, bool want_header, struct bits *out)
{
    require(av1, aom_codec_encode(&av1->context, &av1->image, av1->count++, 1, key ? AOM_EFLAG_FORCE_KF : 0));
    aom_codec_iter_t iterator = NULL;
    for (const aom_codec_cx_pkt_t *packet; (packet = aom_codec_get_cx_data(&av1->context, &iterator));) {
        const uint8_t *next = packet->data.frame.buf, *end = next + packet->data.frame.sz;
        while (next < end) {
            const uint8_t *start = next;
            int type = *start >> 3 & 15, shift = 0;
            size_t size = 0;
            next += *start & 4 ? 2 : 1;
            do {
                size |= (size_t)(*next & 127) << shift;
                shift += 7;
            } while (*next++ & 128);
            next += size;
            if (type != AV1_UNIT_DELIMITER && (type == AV1_UNIT_SEQUENCE) == want_header)
                put_bytes(out, start, next - start);
        }
    }
}

/* libaom settles its sequence header only with the first frame, so a spare encoder codes a blank one. */
void av1_headers(const struct stream_format *format, struct bits *out)
{
    struct av1 *spare = av1_create(format);
    run(spare, true, true, out);
    av1_destroy(spare);
}

static void fill_image(aom_image_t *image, const struct picture *source)
{
    for (int plane = 0; plane < 3; plane++) {
        int width = aom_img_plane_width(image, plane);
        for (int y = 0; y < aom_img_plane_height(image, plane); y++) {
            uint8_t *to = image->planes[plane] + (ptrdiff_t)y * image->stride[plane];
            const uint16_t *from = source->plane[plane] + (ptrdiff_t)y * source->stride[plane];
            if (image->fmt & AOM_IMG_FMT_HIGHBITDEPTH)
                memcpy(to, from, sizeof *from * width);
            else
                for (int x = 0; x < width; x++)
                    to[x] = (uint8_t)from[x];
        }
    }
}

void av1_encode(struct av1 **state, const struct stream_format *format, const struct picture_request *request,
                struct bits *out)
{
    bool key = request->type == PICTURE_IDR;
    if (!request->source) {
        av1_start_obu(out, AV1_UNIT_WHOLE_FRAME, 32);
        put_bits(out, 8, key ? 0x10 : 0x30); /* a shown key or inter frame */
        put_repeated(out, 0, 31);
        return;
    }
    if (!*state)
        *state = av1_create(format);
    struct av1 *av1 = *state;
    /* libaom's 63 steps are nearly linear in the quantiser where H.264's 51 are logarithmic. */
    unsigned level = clamp_int(request->qp < 16 ? request->qp / 3 : 5 + (request->qp - 16) * 2, 1, 63);
    av1->config.rc_min_quantizer = av1->config.rc_max_quantizer = level;
    require(av1, aom_codec_enc_config_set(&av1->context, &av1->config));
    set(av1, AOME_SET_CQ_LEVEL, (int)level);
    fill_image(&av1->image, request->source);
    run(av1, key, false, out);
}
