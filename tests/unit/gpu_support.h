/** @file
 *  What the tests of src/gpu share. With NVT_TEST_OWN_DRIVER=1 they run on the machine's real GPU. */
#ifndef TESTS_UNIT_GPU_SUPPORT_H
#define TESTS_UNIT_GPU_SUPPORT_H

#include "convert/converter.h"
#include "gpu/buffer.h"
#include "gpu/frame_pool.h"
#include "support/sim.h"
#include "support/test.h"
#include "support/video.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static inline bool simulated(void)
{
    return !getenv("NVT_TEST_OWN_DRIVER");
}

static inline void require_simulator(void)
{
    if (!simulated())
        test_skip("it needs the simulated driver");
}

static inline nvt_context *context_on(int index)
{
    const nvt_gpu *gpus;
    int count;
    nvt_context *context;
    REQUIRE_OK(nvt_gpu_list(&gpus, &count, &err));
    if (index >= count)
        test_skip("it needs more GPUs");
    REQUIRE_OK(nvt_context_shared(&gpus[index], &context, &err));
    return context;
}

static inline nvt_frame *frame_in(nvt_context *context, nvt_memory memory, nvt_format format, int width, int height)
{
    nvt_frame_pool *pool;
    nvt_frame *frame;
    REQUIRE_OK(
        nvt_frame_pool_create(&(nvt_frame_pool_params){context, memory, format, width, height, 1, false}, &pool, &err));
    REQUIRE_OK(nvt_frame_pool_get(pool, &frame, &err));
    nvt_frame_pool_destroy(&pool);
    return frame;
}

/** With no padding at all, and starting @p offset bytes into its allocation, as a caller's may. */
static inline nvt_frame *tight_frame(nvt_format format, int width, int height, int offset)
{
    nvt_image image = {.format = format, .width = width, .height = height};
    size_t size = offset;
    for (int i = 0; i < nvt_format_describe(format)->planes; i++) {
        image.strides[i] = nvt_plane_bytes(&image, i);
        size += nvt_plane_span(&image, i);
    }
    uint8_t *data = size ? malloc(size) : NULL;
    REQUIRE(data);
    memset(data, 0xa5, size);
    nvt_image_place(&image, data + offset);
    nvt_frame *frame;
    REQUIRE_OK(nvt_frame_wrap(&image, free, data, &frame, &err));
    return frame;
}

static inline nvt_frame *host_frame(nvt_format format, int width, int height)
{
    return tight_frame(format, width, height, 0);
}

static inline int depth_of(const nvt_image *image)
{
    return image->format == NVT_FORMAT_YUV444_16 ? 10 : nvt_format_describe(image->format)->depth;
}

static inline int width_of(const nvt_image *image, int component)
{
    int shift = component ? nvt_format_describe(image->format)->shift_x : 0;
    return (image->width + shift) >> shift;
}

static inline int height_of(const nvt_image *image, int component)
{
    return nvt_plane_rows(image, component);
}

/* Where a sample of Y, U, V or R, G, B lies: in the little-endian word of *bytes at the result, *bit up. */
static inline uint8_t *locate(const nvt_image *image, int c, int x, int y, int *bytes, int *bit)
{
    const nvt_format_info *info = nvt_format_describe(image->format);
    nvt_format f = image->format;
    int plane = info->planes == 1 ? 0 : info->planes == 2 ? c > 0 : info->rgb ? (c + 2) % 3 : c;
    *bytes = info->bytes[plane];
    if (info->planes == 1)
        *bit = f == NVT_FORMAT_RGB10A2 ? 10 * c : f == NVT_FORMAT_RGBA ? 8 * c : 16 - 8 * c;
    else
        *bit = (f == NVT_FORMAT_P010 || f == NVT_FORMAT_YUV444_16 ? 6 : 0) + (plane < c && !info->rgb ? 4 * *bytes : 0);
    return image->planes[plane] + (size_t)y * image->strides[plane] + (size_t)x * *bytes;
}

static inline int get_sample(const nvt_image *image, int c, int x, int y)
{
    int bytes, bit;
    const uint8_t *at = locate(image, c, x, y, &bytes, &bit);
    uint32_t word = 0;
    for (int i = 0; i < bytes; i++)
        word |= (uint32_t)at[i] << 8 * i;
    return (int)(word >> bit & ((1U << depth_of(image)) - 1));
}

static inline void set_sample(const nvt_image *image, int c, int x, int y, int value)
{
    int bytes, bit, depth = depth_of(image);
    uint8_t *at = locate(image, c, x, y, &bytes, &bit);
    uint32_t mask = image->format == NVT_FORMAT_RGB10A2 ? 1023U << bit
                    : depth > 8                         ? 0xffffU << (bit & 16)
                                                        : 255U << bit;
    for (int i = 0; i < bytes; i++)
        at[i] = (uint8_t)((at[i] & ~(mask >> 8 * i)) | (uint32_t)value << bit >> 8 * i);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_SAMPLE(image, c, x, y)                                      \
    for (int c = 0; (c) < 3; (c)++)                                      \
        for (int y = 0, rows_ = height_of(image, c); (y) < rows_; (y)++) \
            for (int x = 0, width_ = width_of(image, c); (x) < width_; (x)++)
// NOLINTEND(bugprone-macro-parentheses)

static inline nvt_frame *with_noise(nvt_frame *frame, uint64_t seed)
{
    EACH_SAMPLE(&frame->image, c, x, y)
    {
        set_sample(&frame->image, c, x, y, (int)(test_random(&seed) >> (32 - depth_of(&frame->image))));
    }
    return frame;
}

static inline int worst_difference(const nvt_frame *a, const nvt_frame *b)
{
    int worst = 0;
    EACH_SAMPLE(&a->image, c, x, y)
    {
        int difference = abs(get_sample(&a->image, c, x, y) - get_sample(&b->image, c, x, y));
        worst = difference > worst ? difference : worst;
    }
    return worst;
}

static inline double psnr_of(const nvt_image *a, const nvt_image *b, int c)
{
    double sum = 1e-3;
    for (int y = 0; y < height_of(a, c); y++)
        for (int x = 0; x < width_of(a, c); x++) {
            double difference = get_sample(a, c, x, y) - get_sample(b, c, x, y);
            sum += difference * difference;
        }
    return 20 * log10(((1 << depth_of(a)) - 1) / sqrt(sum / width_of(a, c) / height_of(a, c)));
}

static inline void convert_with(nvt_converter *converter, const nvt_conversion *conversion)
{
    REQUIRE_OK(nvt_converter_start(converter, conversion, &err));
    REQUIRE_OK(nvt_converter_finish(converter, &err));
}

/** Converts between host frames, on the CPU or by way of a surface in @p context. */
static inline void convert_in(nvt_context *context, nvt_conversion conversion)
{
    nvt_converter *converter;
    REQUIRE_OK(nvt_converter_create(context, &converter, &err));
    nvt_frame *target = conversion.target, *surface = NULL;
    if (context) {
        surface = frame_in(context, NVT_MEMORY_CUDA, target->image.format, target->image.width, target->image.height);
        surface->color = target->color;
        conversion.target = surface;
    }
    convert_with(converter, &conversion);
    if (surface)
        convert_with(converter, &(nvt_conversion){.source = surface, .target = target});
    nvt_frame_unref(&surface);
    nvt_converter_destroy(&converter);
}

/** Two cases from `static void name(nvt_context *)`: on the kernels, and on the CPU with no driver. */
#define TEST_ON_BOTH(name)                    \
    static void name(nvt_context *context);   \
    TEST(name##_on_the_gpu)                   \
    {                                         \
        test_use_simulator(NULL);             \
        nvt_context *context = context_on(0); \
        name(context);                        \
        nvt_context_unref(&context);          \
    }                                         \
    TEST(name##_on_the_cpu)                   \
    {                                         \
        name(NULL);                           \
    }                                         \
    static void name(nvt_context *context)

#endif
