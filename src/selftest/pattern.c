#include "selftest/pattern.h"

#include "convert/converter.h"
#include "core/pixel_format.h"
#include "gpu/frame_pool.h"

#include <libavutil/pixdesc.h>

#include <math.h>

enum { COMPONENTS = 3 };

/* One component of one picture: a wave across, a wave down, and their product. */
typedef struct waves {
    int width, height;
    float scale, phase;
    float across[NVT_PATTERN_MAX_WIDTH];
} waves;

static float wave(float turns)
{
    return sinf(2 * (float)M_PI * turns);
}

static void start_waves(waves *w, int width, int height, int component, int depth, int index)
{
    bool chroma = component > 0;
    w->width = width >> chroma;
    w->height = height >> chroma;
    w->scale = (float)(1 << (depth - 8));
    w->phase = 0.3F * (float)component - 0.053F * (float)index;
    /* A chroma sample lies on the left one of its two pixels. */
    for (int x = 0; x < w->width; x++)
        w->across[x] =
            wave((float)(5 - component) * ((float)(x << chroma) + 0.5F) / (float)width + 0.071F * (float)index);
}

static void make_row(const waves *w, int y, uint16_t *row)
{
    float down = wave(2 * ((float)y + 0.5F) / (float)w->height + w->phase);
    float level = (126 + 42 * down) * w->scale + 0.5F, swing = (42 + 20 * down) * w->scale;
    for (int x = 0; x < w->width; x++)
        row[x] = (uint16_t)(level + swing * w->across[x]);
}

static void paint(const nvt_image *image, int index)
{
    bool deep = image->format == NVT_FORMAT_P010;
    for (int component = 0; component < COMPONENTS; component++) {
        waves w;
        start_waves(&w, image->width, image->height, component, deep ? 10 : 8, index);
        int plane = component > 0, step = 1 + plane, first = component == 2;
        for (int y = 0; y < w.height; y++) {
            uint16_t row[NVT_PATTERN_MAX_WIDTH];
            make_row(&w, y, row);
            uint8_t *bytes = image->planes[plane] + (ptrdiff_t)y * image->strides[plane];
            for (int x = 0; x < w.width; x++) {
                if (deep)
                    ((uint16_t *)bytes)[x * step + first] = (uint16_t)(row[x] << 6);
                else
                    bytes[x * step + first] = (uint8_t)row[x];
            }
        }
    }
}

nvt_status nvt_pattern_blank(nvt_context *context, nvt_memory memory, const nvt_image *like, nvt_frame **frame,
                             nvt_error *err)
{
    nvt_frame_pool *pool = NULL;
    nvt_status status = nvt_frame_pool_create(
        &(nvt_frame_pool_params){context, memory, like->format, like->width, like->height, 1, false}, &pool, err);
    if (status == NVT_OK)
        status = nvt_frame_pool_get(pool, frame, err);
    nvt_frame_pool_destroy(&pool);
    return status;
}

static nvt_status upload(nvt_context *context, const nvt_frame *source, nvt_frame **frame, nvt_error *err)
{
    nvt_converter *converter = NULL;
    nvt_status status = nvt_pattern_blank(context, NVT_MEMORY_CUDA, &source->image, frame, err);
    if (status == NVT_OK)
        status = nvt_converter_create(context, &converter, err);
    if (status == NVT_OK)
        status = nvt_converter_start(converter, &(nvt_conversion){.source = source, .target = *frame}, err);
    if (status == NVT_OK)
        status = nvt_converter_finish(converter, err);
    nvt_converter_destroy(&converter);
    return status;
}

nvt_status nvt_pattern_make(nvt_context *context, const nvt_image *like, int index, nvt_frame **frame, nvt_error *err)
{
    nvt_frame *painted = *frame = NULL;
    nvt_status status = nvt_pattern_blank(NULL, NVT_MEMORY_HOST, like, &painted, err);
    if (status != NVT_OK)
        return status;
    paint(&painted->image, index);
    if (context)
        status = upload(context, painted, frame, err);
    else
        *frame = nvt_frame_ref(painted);
    nvt_frame_unref(&painted);
    if (status == NVT_OK)
        nvt_frame_set_time(*frame, index, 1);
    else
        nvt_frame_unref(frame);
    return status;
}

static double compare_component(const AVFrame *picture, int component, int index, uint64_t *hash)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(picture->format);
    int depth = format->comp[component].depth;
    waves w;
    start_waves(&w, picture->width, picture->height, component, depth, index);
    int64_t error = 1;
    for (int y = 0; y < w.height; y++) {
        uint16_t expected[NVT_PATTERN_MAX_WIDTH], found[NVT_PATTERN_MAX_WIDTH];
        make_row(&w, y, expected);
        av_read_image_line(found, (const uint8_t **)picture->data, picture->linesize, format, 0, y, component, w.width,
                           0);
        for (int x = 0; x < w.width; x++) {
            int64_t difference = found[x] - expected[x];
            error += difference * difference;
            *hash = *hash * 31 + found[x];
        }
    }
    double peak = (1 << depth) - 1;
    return 10 * log10(peak * peak * w.width * w.height / (double)error);
}

nvt_likeness nvt_pattern_compare(const AVFrame *picture, int index)
{
    nvt_likeness likeness = {.psnr = INFINITY};
    for (int component = 0; component < COMPONENTS; component++)
        likeness.psnr = fmin(likeness.psnr, compare_component(picture, component, index, &likeness.hash));
    return likeness;
}

nvt_likeness nvt_pattern_compare_image(const nvt_image *image, int index)
{
    AVFrame picture = {.format = nvt_format_to_av(image->format),
                       .width = image->width,
                       .height = image->height,
                       .data = {image->planes[0], image->planes[1]},
                       .linesize = {image->strides[0], image->strides[1]}};
    return nvt_pattern_compare(&picture, index);
}
