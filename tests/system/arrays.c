/* Arrays of every type and layout become frames with exactly their values, on the host and on a GPU. */
#include "support/caller.h"
#include "support/sim.h"
#include "support/test.h"
#include "support/video.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 37, HEIGHT = 22, SAMPLES = 4 * WIDTH * HEIGHT };

static const int sizes[] = {1, 2, 2, 4, 8, 2, 2, 4, 8};

/* In 128ths, which every type holds exactly; integers take 255 times as much, rounded. */
static int level_at(int index)
{
    return (index * 37 + index / 7) % 129;
}

static void store(uint8_t *data, nvt_sample_type type, int index, double value)
{
    float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    int64_t whole = type == NVT_SAMPLE_FLOAT16
                        ? (value == 0 ? 0 : (bits >> 16 & 0x8000) | ((bits & 0x7fffffff) - (112 << 23)) >> 13)
                    : type == NVT_SAMPLE_BFLOAT16 ? bits >> 16
                    : type == NVT_SAMPLE_FLOAT32  ? bits
                                                  : llround(value * 255);
    memcpy(data + (ptrdiff_t)index * sizes[type], type == NVT_SAMPLE_FLOAT64 ? (void *)&value : &whole, sizes[type]);
}

typedef struct fixture {
    nvt_importer *importer;
    bool on_gpu;
    test_caller cuda;
    CUdeviceptr device;
    uint8_t *host; /* SAMPLES of the largest type */
} fixture;

static fixture start(bool on_gpu)
{
    fixture f = {.on_gpu = on_gpu};
    if (on_gpu) {
        test_caller_open(&f.cuda);
        CALLER_DO(&f.cuda, cuMemAlloc, &f.device, 8 * SAMPLES);
        CALLER_DO(&f.cuda, cuMemHostAlloc, (void **)&f.host, 8 * SAMPLES, 0);
    } else {
        REQUIRE((f.host = malloc(8 * SAMPLES)));
    }
    REQUIRE_OK(nvt_importer_create(&f.importer, &err));
    return f;
}

static void finish(fixture *f)
{
    nvt_importer_destroy(&f->importer);
    if (!f->on_gpu) {
        free(f->host);
        return;
    }
    CALLER_DO(&f->cuda, cuMemFree, f->device);
    CALLER_DO(&f->cuda, cuMemFreeHost, f->host);
    test_caller_close(&f->cuda);
}

/* The array's data is an offset. On a GPU its upload is still queued when it is imported. */
static nvt_status import(fixture *f, nvt_array array, nvt_frame **frame, nvt_error *err)
{
    array.size = sizeof array;
    array.data = (f->on_gpu ? (uint8_t *)(uintptr_t)f->device : f->host) + (uintptr_t)array.data;
    array.cuda = f->on_gpu;
    array.cuda_context = f->cuda.context;
    array.cuda_stream = f->cuda.stream;
    if (f->on_gpu)
        CALLER_DO(&f->cuda, cuMemcpyHtoDAsync, f->device, f->host, 8 * SAMPLES, f->cuda.stream);
    return nvt_frame_import(f->importer, &array, frame, err);
}

static int sample(const fixture *f, const nvt_frame *frame, int plane, int x, int y)
{
    const nvt_image *image = nvt_frame_image(frame);
    size_t bytes = image->format == NVT_FORMAT_GBR_16 ? 2 : 1;
    const uint8_t *at = image->planes[plane] + (ptrdiff_t)y * image->strides[plane] + x * bytes;
    uint16_t value = 0;
    if (f->on_gpu)
        CALLER_DO(&f->cuda, cuMemcpyDtoH, &value, (uintptr_t)at, bytes);
    else
        memcpy(&value, at, bytes);
    return value;
}

/* In samples. */
typedef struct layout {
    int first, row, pixel, channel;
} layout;

static void check_layout(fixture *f, nvt_sample_type type, layout l, nvt_channels channels, bool deep)
{
    static const int order[][3] = {{1, 2, 0}, {1, 0, 2}, {0, 0, 0}};
    int64_t size = sizes[type];
    nvt_array array = {.data = (void *)(intptr_t)(l.first * size),
                       .type = type,
                       .channels = channels,
                       .width = WIDTH,
                       .height = HEIGHT,
                       .row_stride = l.row * size,
                       .pixel_stride = l.pixel * size,
                       .channel_stride = l.channel * size,
                       .deep = deep};
    nvt_frame *frame;
    REQUIRE_OK(import(f, array, &frame, &err));
    for (int at = WIDTH * HEIGHT * 3 - 1; at >= 0; at -= f->on_gpu ? 41 : 1) {
        int plane = at % 3, x = at / 3 % WIDTH, y = at / 3 / WIDTH;
        double value = level_at(l.first + y * l.row + x * l.pixel + order[channels][plane] * l.channel) / 128.;
        value = type >= NVT_SAMPLE_FLOAT16 ? value : round(value * 255) / 255;
        int got = sample(f, frame, plane, x, y);
        REQUIRE_MSG(fabs(got - value * (deep ? 65535 : 255)) < 0.51, "type %d, plane %d at %d,%d is %d, not %.3f", type,
                    plane, x, y, got, value);
    }
    nvt_frame_unref(&frame);
}

static void every_type_and_layout(bool on_gpu)
{
    static const layout layouts[] = {{0, 3 * WIDTH, 3, 1},
                                     {0, 4 * WIDTH, 4, 1},
                                     {0, WIDTH, 1, WIDTH * HEIGHT},
                                     {0, 3, 3 * HEIGHT, 1},                        /* transposed */
                                     {3 * WIDTH * HEIGHT - 1, -3 * WIDTH, -3, -1}, /* reversed */
                                     {0, 0, 3, 1}};                                /* one row, repeated */
    fixture f = start(on_gpu);
    for (nvt_sample_type type = 0; type <= NVT_SAMPLE_FLOAT64; type++) {
        for (int i = 0; i < SAMPLES; i++)
            store(f.host, type, i, level_at(i) / 128.);
        for (size_t i = 0; i < 6 * sizeof layouts / sizeof *layouts; i++)
            check_layout(&f, type, layouts[i / 6], i % 3, i % 6 >= 3);
    }
    finish(&f);
}

static nvt_status import_grey(fixture *f, nvt_sample_type type, float black, float white, nvt_frame **frame,
                              nvt_error *err)
{
    return import(f,
                  (nvt_array){.type = type,
                              .channels = NVT_CHANNELS_GREY,
                              .width = WIDTH,
                              .height = HEIGHT,
                              .row_stride = (int64_t)WIDTH * sizes[type],
                              .pixel_stride = sizes[type],
                              .black = black,
                              .white = white},
                  frame, err);
}

static void ranges(bool on_gpu)
{
    fixture f = start(on_gpu);
    nvt_frame *frame;
    nvt_error why;
    for (int i = 0; i < SAMPLES; i++)
        store(f.host, NVT_SAMPLE_FLOAT32, i, level_at(i) / 64. - 1);
    REQUIRE(import_grey(&f, NVT_SAMPLE_FLOAT32, 0, 0, &frame, &why) == NVT_ERR_INVALID && !frame &&
            strstr(why.message, "-1 to 1"));
    REQUIRE_OK(import_grey(&f, NVT_SAMPLE_FLOAT32, -1, 1, &frame, &err));
    REQUIRE_EQ(sample(&f, frame, 0, 1, 0), lround(level_at(1) * 255 / 128.));
    nvt_frame_unref(&frame);
    for (int i = 0; i < SAMPLES; i++)
        store(f.host, NVT_SAMPLE_FLOAT32, i, level_at(i));
    REQUIRE(import_grey(&f, NVT_SAMPLE_FLOAT32, 0, 0, &frame, &why) == NVT_ERR_INVALID &&
            strstr(why.message, "0 to 255"));

    /* Overshoot, stray values and what is no number are no other range. */
    static const uint16_t halves[] = {0x7e00, 0xfe00, 0x7c00, 0xfc00, 0x5bf8, 0x0001, 0x3cd0, 0xb266};
    static const int wanted[] = {0, 0, 255, 0, 255, 0, 255, 0};
    for (int i = 0; i < SAMPLES; i++)
        ((uint16_t *)f.host)[i] = halves[i < 8 ? i : i % 3 ? 5 + i % 3 : i % 4];
    REQUIRE_OK(import_grey(&f, NVT_SAMPLE_FLOAT16, 0, 0, &frame, &err));
    for (int x = 0; x < 8; x++)
        REQUIRE_EQ(sample(&f, frame, 2, x, 0), wanted[x]);
    nvt_frame_unref(&frame);
    finish(&f);
}

static void packed_yuv(bool on_gpu)
{
    fixture f = start(on_gpu);
    for (int i = 0; i < SAMPLES; i++)
        f.host[i] = (uint8_t)level_at(i);
    for (int luma = 0; luma < 2; luma++) {
        nvt_frame *frame;
        REQUIRE_OK(import(
            &f, (nvt_array){.channels = NVT_CHANNELS_YUYV + luma, .width = WIDTH, .height = HEIGHT, .row_stride = 80},
            &frame, &err));
        REQUIRE_EQ(nvt_frame_image(frame)->format, NVT_FORMAT_YUV422);
        for (int x = 0, row = 80 * (HEIGHT - 1); x < WIDTH; x++) {
            REQUIRE_EQ(sample(&f, frame, 0, x, HEIGHT - 1), level_at(row + 2 * x + luma));
            REQUIRE_EQ(sample(&f, frame, 1 + x % 2, x / 2, HEIGHT - 1), level_at(row + 2 * x + !luma));
        }
        nvt_frame_unref(&frame);
    }
    finish(&f);
}

#define ON_BOTH(name)             \
    TEST(name##_on_the_host)      \
    {                             \
        name(false);              \
    }                             \
    TEST(name##_on_a_gpu)         \
    {                             \
        test_use_simulator(NULL); \
        name(true);               \
    }

ON_BOTH(every_type_and_layout)
ON_BOTH(ranges)
ON_BOTH(packed_yuv)

TEST(a_clip_of_frames_takes_few_allocations_and_the_last_frame_keeps_only_its_own)
{
    test_use_simulator(NULL);
    fixture f = start(true);
    nvt_frame *frames[121];
    const int count = sizeof frames / sizeof *frames;
    int64_t allocations = sim_count("allocations"), bytes = sim_count("live_bytes");
    for (int i = 0; i < count; i++) {
        memset(f.host, i, 8 * SAMPLES);
        REQUIRE_OK(import_grey(&f, NVT_SAMPLE_UINT8, 0, 0, &frames[i], &err));
    }
    REQUIRE(sim_count("allocations") - allocations <= 5);
    int64_t all = sim_count("live_bytes") - bytes;
    for (int i = count - 1; i >= 0; i--) {
        REQUIRE_EQ(sample(&f, frames[i], 0, 0, 0), i);
        REQUIRE_EQ(sample(&f, frames[i], 2, WIDTH - 1, HEIGHT - 1), i);
        if (i != 2)
            nvt_frame_unref(&frames[i]);
    }
    nvt_importer_destroy(&f.importer);
    REQUIRE(sim_count("live_bytes") - bytes < all / 10);
    REQUIRE_EQ(sample(&f, frames[2], 1, 1, 1), 2);
    nvt_frame_unref(&frames[2]);
    finish(&f);
}

TEST(a_wrong_array_is_refused_before_any_kernel_reads_it)
{
    test_use_simulator(NULL);
    fixture f = start(true);
    memset(f.host, 0, 8 * SAMPLES);
    static const struct {
        nvt_array array;
        const char *cause;
    } cases[] = {{{.width = WIDTH, .height = 1000, .row_stride = 1000, .pixel_stride = 3}, "CUDA memory"},
                 {{.width = WIDTH, .height = 2, .row_stride = -100000, .pixel_stride = 3}, "CUDA memory"},
                 {{.width = 2, .height = 2, .type = NVT_SAMPLE_FLOAT32, .row_stride = 6}, "multiples"},
                 {{.width = 0, .height = 2}, "each side"},
                 {{.width = 2, .height = 2, .type = 99}, "sample type"},
                 {{.width = 2, .height = 2, .black = 1, .white = 1}, "different numbers"},
                 {{.width = 2, .height = 2, .channels = NVT_CHANNELS_YUYV, .type = NVT_SAMPLE_UINT16}, "bytes"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        nvt_frame *frame;
        nvt_error why = {0};
        REQUIRE_MSG(import(&f, cases[i].array, &frame, &why) == NVT_ERR_INVALID && strstr(why.message, cases[i].cause),
                    "case %zu: %s", i, why.message);
    }
    REQUIRE_EQ(sim_count("kernel_launches"), 0);
    CALLER_DO(&f.cuda, cuStreamSynchronize, f.cuda.stream);
    finish(&f);
}
