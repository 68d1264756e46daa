#include "convert/overlay.h"

#include "convert/view.h"
#include "gpu/kernels/blend.h"

#include <libavutil/common.h>

#include <math.h>

#define SDR_WHITE 203.0F /* cd/m², by ITU-R BT.2408 */

struct nvt_overlay {
    atomic_int refs;
    uint64_t id; /* unlike its address, never used again */
    nvt_rect rect;
    size_t starts[4]; /* of each component's words, and their end */
    uint32_t words[];
};

bool nvt_canvas_init(nvt_canvas *canvas, nvt_rect wanted, int width, int height)
{
    nvt_rect r = {FFMAX(wanted.x, 0) & ~1, FFMAX(wanted.y, 0) & ~1, 0, 0};
    r.width = FFMIN(FFALIGN(wanted.x + wanted.width, 2), width) - r.x;
    r.height = FFMIN(FFALIGN(wanted.y + wanted.height, 2), height) - r.y;
    *canvas = (nvt_canvas){0};
    if (r.width <= 0 || r.height <= 0)
        return true;
    *canvas = (nvt_canvas){r, calloc((size_t)r.width * r.height, 4)};
    return canvas->pixels;
}

void nvt_canvas_put(nvt_canvas *canvas, int x, int y, const uint8_t rgba[4])
{
    x -= canvas->rect.x;
    y -= canvas->rect.y;
    if (!rgba[3] || x < 0 || y < 0 || x >= canvas->rect.width || y >= canvas->rect.height)
        return;
    uint8_t *pixel = canvas->pixels + 4 * ((size_t)y * canvas->rect.width + x);
    for (int i = 0; i < 4; i++)
        pixel[i] = (uint8_t)FFMIN(rgba[i] + (pixel[i] * (UINT8_MAX - rgba[3]) + UINT8_MAX / 2) / UINT8_MAX, UINT8_MAX);
}

/* SMPTE ST 2084, from a share of SDR white. */
static float encode_pq(float light)
{
    float power = powf(light * SDR_WHITE / 10000, 0.1593017578F);
    return powf((0.8359375F + 18.8515625F * power) / (1 + 18.6875F * power), 78.84375F);
}

/* ITU-R BT.2100, for a display of 1000 cd/m²: white comes to 75%. */
static float encode_hlg(float light)
{
    float scene = powf(light * SDR_WHITE / 1000, 1 / 1.2F);
    return scene <= 1 / 12.0F ? sqrtf(3 * scene) : 0.17883277F * logf(12 * scene - 0.28466892F) + 0.55991073F;
}

static void to_hdr(float rgb[3], const nvt_color *color)
{
    static const float to_bt2020[3][3] = {
        {0.6274F, 0.3293F, 0.0433F}, {0.0691F, 0.9195F, 0.0114F}, {0.0164F, 0.0880F, 0.8956F}};
    const float linear[3] = {powf(rgb[0], 2.2F), powf(rgb[1], 2.2F), powf(rgb[2], 2.2F)};
    for (int i = 0; i < 3; i++) {
        const float *row = to_bt2020[i];
        float light = color->primaries == NVT_COLOR_BT709
                          ? linear[i]
                          : row[0] * linear[0] + row[1] * linear[1] + row[2] * linear[2];
        rgb[i] = color->transfer == NVT_TRANSFER_PQ ? encode_pq(light) : encode_hlg(light);
    }
}

/* Converts one pixel after another; text has few colours. */
typedef struct pixel_coder {
    nvt_color color;
    nvt_matrix to_codes;
    uint8_t last[4];
    float codes[3]; /* of that pixel, multiplied by its alpha */
} pixel_coder;

static const float *code_pixel(pixel_coder *c, const uint8_t pixel[4])
{
    if (!memcmp(pixel, c->last, sizeof c->last))
        return c->codes;
    memcpy(c->last, pixel, sizeof c->last);
    float rgb[3];
    for (int i = 0; i < 3; i++)
        rgb[i] = pixel[3] ? fminf(1, (float)pixel[i] / (float)pixel[3]) : 0;
    if (c->color.transfer == NVT_TRANSFER_PQ || c->color.transfer == NVT_TRANSFER_HLG)
        to_hdr(rgb, &c->color);
    for (int i = 0; i < 3; i++) {
        const float *row = c->to_codes.m[i];
        c->codes[i] = (row[0] * rgb[0] + row[1] * rgb[1] + row[2] * rgb[2] + row[3]) * (float)pixel[3] / UINT8_MAX;
    }
    return c->codes;
}

static void fill_component(uint32_t *words, const nvt_canvas *canvas, const nvt_component *c, int index,
                           pixel_coder *coder)
{
    int width = canvas->rect.width, height = canvas->rect.height, count = 1 << (c->shift_x + c->shift_y);
    for (int y = 0; y < c->channel.height; y++) {
        for (int x = 0; x < c->channel.width; x++) {
            float alpha = 0, code = 0;
            for (int i = 0; i < count; i++) {
                size_t row = (size_t)FFMIN((y << c->shift_y) + (i >> c->shift_x), height - 1);
                const uint8_t *pixel =
                    canvas->pixels + 4 * (row * width + FFMIN((x << c->shift_x) + (i & c->shift_x), width - 1));
                alpha += (float)pixel[3] / UINT8_MAX / (float)count;
                code += code_pixel(coder, pixel)[index] / (float)count;
            }
            *words++ = (uint32_t)lrintf((1 - alpha) * NVT_BLEND_WHOLE) << 16 |
                       av_clip_uint16((int)lrintf(code * NVT_BLEND_STEPS));
        }
    }
}

nvt_overlay *nvt_overlay_create(const nvt_canvas *canvas, nvt_format format, nvt_color color, int height)
{
    static _Atomic uint64_t made;
    if (!nvt_matrix_known(color.matrix))
        color.matrix = height >= 720 ? NVT_COLOR_BT709 : NVT_COLOR_BT601;
    uint8_t *any = canvas->pixels;
    nvt_image image = {
        .format = format, .width = canvas->rect.width, .height = canvas->rect.height, .planes = {any, any, any}};
    nvt_view view = nvt_view_of(&image, &color, 10);
    size_t starts[4] = {0};
    nvt_coding codings[3];
    for (int i = 0; i < 3; i++) {
        starts[i + 1] = starts[i] + (size_t)view.components[i].channel.width * view.components[i].channel.height;
        codings[i] = view.components[i].coding;
    }
    nvt_overlay *overlay = malloc(sizeof *overlay + starts[3] * sizeof *overlay->words);
    if (!overlay)
        return NULL;
    *overlay = (nvt_overlay){1, ++made, canvas->rect, {starts[0], starts[1], starts[2], starts[3]}};
    pixel_coder coder = {color, nvt_matrix_to_codes(color.matrix, codings), {0}, {0}};
    for (int i = 0; i < 3; i++)
        fill_component(overlay->words + starts[i], canvas, &view.components[i], i, &coder);
    return overlay;
}

nvt_overlay *nvt_overlay_ref(nvt_overlay *overlay)
{
    if (overlay)
        overlay->refs++;
    return overlay;
}

void nvt_overlay_unref(nvt_overlay **overlay)
{
    if (*overlay && --(*overlay)->refs == 0)
        free(*overlay);
    *overlay = NULL;
}

typedef struct overlay_key {
    uint64_t id;
    const nvt_overlay *overlay;
} overlay_key;

static void copy_words(const void *key, void *table)
{
    const nvt_overlay *overlay = ((const overlay_key *)key)->overlay;
    memcpy(table, overlay->words, overlay->starts[3] * sizeof *overlay->words);
}

static nvt_status blend(nvt_workspace *space, const nvt_overlay *overlay, const nvt_image *image, nvt_error *err)
{
    const void *table;
    nvt_status status =
        nvt_workspace_table(space, copy_words, &(overlay_key){overlay->id, overlay}, sizeof(overlay_key),
                            overlay->starts[3] * sizeof *overlay->words, &table, err);
    if (status != NVT_OK)
        return status;
    nvt_image part = nvt_convert_plan_crop(&(nvt_convert_plan){.crop = overlay->rect}, image);
    nvt_view view = nvt_view_of(&part, &NVT_NO_COLOR, 10);
    nvt_blend_params params;
    for (int i = 0; i < 3; i++)
        params.channels[i] = (nvt_blend_channel){view.components[i].channel,
                                                 (const uint32_t *)table + overlay->starts[i], view.components[i].max};
    return nvt_workspace_run(space, NVT_KERNEL(nvt_blend), &params, part.width, part.height, err);
}

nvt_status nvt_overlays_blend(nvt_workspace *space, nvt_overlay *const overlays[NVT_MAX_OVERLAYS],
                              const nvt_image *image, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (int i = 0; i < NVT_MAX_OVERLAYS && status == NVT_OK; i++)
        if (overlays[i])
            status = blend(space, overlays[i], image, err);
    return status;
}
