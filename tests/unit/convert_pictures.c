/* Scaling, conversion, cropping and turning, against pictures worked out by other means. */
#include "gpu_support.h"

#include "core/error.h"
#include "core/pixel_format.h"

#include <libavutil/opt.h>
#include <libswscale/swscale.h>

#include <stdio.h>

static const nvt_format targets[] = {NVT_FORMAT_NV12,   NVT_FORMAT_P010,      NVT_FORMAT_YUV420,   NVT_FORMAT_YUV420_10,
                                     NVT_FORMAT_YUV444, NVT_FORMAT_YUV444_10, NVT_FORMAT_YUV444_16};

static int pick(uint64_t *seed, int low, int high)
{
    return low + (int)(test_random(seed) % (unsigned)(high - low + 1));
}

/* A smooth scene that is known at every point, so that any picture of it can be computed directly. */
typedef struct scene {
    double period_x, period_y; /* in the source's pixels */
} scene;

static double code_at(const scene *s, const nvt_frame *frame, int c, double x, double y)
{
    double across = 2 * M_PI * x / s->period_x, down = 2 * M_PI * y / s->period_y;
    double rgb[3] = {0.5 + 0.35 * sin(across), 0.5 + 0.2 * sin(down + 1) + 0.15 * cos(across), 0.5 + 0.35 * cos(down)};
    int depth = depth_of(&frame->image), matrix = frame->color.matrix;
    double top = (1 << depth) - 1, step = 1 << (depth - 8);
    if (nvt_format_describe(frame->image.format)->rgb)
        return rgb[c] * top;
    double red = matrix == NVT_COLOR_BT709 ? 0.2126 : matrix == NVT_COLOR_BT601 ? 0.299 : 0.2627;
    double blue = matrix == NVT_COLOR_BT709 ? 0.0722 : matrix == NVT_COLOR_BT601 ? 0.114 : 0.0593;
    double luma = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];
    double chroma = c == 1 ? (rgb[2] - luma) / (2 - 2 * blue) : (rgb[0] - luma) / (2 - 2 * red);
    if (frame->color.range == NVT_RANGE_FULL)
        return c ? 128 * step + chroma * top : luma * top;
    return step * (c ? 128 + 224 * chroma : 16 + 219 * luma);
}

/* The centre of a sample, in pixels from the corner: chroma lies on the even columns, between two rows. */
static void centre_of(const nvt_image *image, int c, int x, int y, double at[2])
{
    const nvt_format_info *info = nvt_format_describe(image->format);
    at[0] = c && info->shift_x ? 2 * x + 0.5 : x + 0.5;
    at[1] = c && info->shift_y ? 2 * y + 1 : y + 0.5;
}

static nvt_color random_color(uint64_t *seed)
{
    static const int matrices[] = {NVT_COLOR_BT709, NVT_COLOR_BT709, NVT_COLOR_BT709, NVT_COLOR_BT601,
                                   NVT_COLOR_BT2020};
    return (nvt_color){matrices[pick(seed, 0, 4)], NVT_COLOR_BT709, NVT_COLOR_BT709, pick(seed, 1, 2)};
}

static nvt_conversion random_conversion(uint64_t *seed, nvt_format from, nvt_format to, nvt_frame **source)
{
    int width = pick(seed, 24, 40) * 2, height = pick(seed, 20, 30) * 2;
    *source = tight_frame(from, width, height, pick(seed, 0, 3) ? 0 : 1);
    (*source)->color = random_color(seed);
    nvt_conversion conversion = {.source = *source, .crop = {0, 0, width, height}, .target_depth = 10};
    if (pick(seed, 0, 2) == 0)
        conversion.crop = (nvt_rect){pick(seed, 0, 3), pick(seed, 0, 3), width - 4, height - 6};
    conversion.transpose = pick(seed, 0, 3) == 0;
    conversion.flip_x = pick(seed, 0, 3) == 0;
    conversion.flip_y = pick(seed, 0, 3) == 0;
    width = conversion.transpose ? conversion.crop.height : conversion.crop.width;
    height = conversion.transpose ? conversion.crop.width : conversion.crop.height;
    if (pick(seed, 0, 2)) {
        width = pick(seed, 10, 48) * 2;
        height = pick(seed, 10, 36) * 2;
    }
    conversion.target = tight_frame(to, width, height, pick(seed, 0, 3) ? 0 : 1);
    conversion.target->color = random_color(seed);
    return conversion;
}

/* In 8-bit codes, away from the edges, where the filter sees only the crop. */
static double worst_error(const scene *s, const nvt_conversion *conversion)
{
    const nvt_image *image = &conversion->target->image;
    const nvt_rect *crop = &conversion->crop;
    double worst = 0, at[2];
    EACH_SAMPLE(image, c, x, y)
    {
        centre_of(image, c, x, y, at);
        double u = at[0] / image->width, v = at[1] / image->height;
        u = conversion->flip_x ? 1 - u : u;
        v = conversion->flip_y ? 1 - v : v;
        double across = (conversion->transpose ? v : u) * crop->width;
        double down = (conversion->transpose ? u : v) * crop->height;
        double wanted = code_at(s, conversion->target, c, crop->x + across, crop->y + down);
        double error = fabs(get_sample(image, c, x, y) - wanted) / (1 << (depth_of(image) - 8));
        bool inside =
            fmin(across, crop->width - across) > s->period_x / 8 && fmin(down, crop->height - down) > s->period_y / 8;
        worst = fmax(worst, inside ? error : error / 8);
    }
    return worst;
}

TEST_ON_BOTH(every_format_shows_the_same_scene)
{
    uint64_t seed = 1;
    for (int round = 0; round < test_rounds(105, 10500); round++) {
        nvt_frame *source;
        nvt_conversion conversion =
            random_conversion(&seed, 1 + round % NVT_FORMAT_GBR_16, targets[round % NVT_COUNT(targets)], &source);
        const nvt_image *from = &source->image, *to = &conversion.target->image;
        double shrink_x = (double)conversion.crop.width / (conversion.transpose ? to->height : to->width);
        double shrink_y = (double)conversion.crop.height / (conversion.transpose ? to->width : to->height);
        scene s = {24 * fmax(shrink_x, 1), 24 * fmax(shrink_y, 1)};
        double at[2];
        EACH_SAMPLE(from, c, x, y)
        {
            centre_of(from, c, x, y, at);
            set_sample(from, c, x, y, (int)lround(code_at(&s, source, c, at[0], at[1])));
        }
        convert_in(context, conversion);
        /* Chroma that is half a pixel out is off by 5 to 8. Turning moves subsampled chroma as it is. */
        bool moved = nvt_format_describe(from->format)->shift_x && (conversion.transpose || conversion.flip_x);
        double error = worst_error(&s, &conversion), limit = moved ? 18 : 3;
        REQUIRE_MSG(error < limit, "round %d: format %d (%dx%d) to %d (%dx%d) is off by %.1f", round, from->format,
                    from->width, from->height, to->format, to->width, to->height, error);
        nvt_frame_unref(&source);
        nvt_frame_unref(&conversion.target);
    }
}

TEST_ON_BOTH(turning_and_cropping_lose_nothing)
{
    for (int round = 0; round < 8 * 8; round++) {
        nvt_format format = targets[round / 8 % NVT_COUNT(targets)];
        nvt_frame *source = with_noise(host_frame(format, 90, 46), round);
        nvt_conversion conversion = {.source = source, .crop = {4, 2, 74, 38}, .target_depth = 10};
        conversion.transpose = round & 1;
        conversion.flip_x = round & 2;
        conversion.flip_y = round & 4;
        conversion.target =
            host_frame(round < 56 ? format : NVT_FORMAT_YUV420, round & 1 ? 38 : 74, round & 1 ? 74 : 38);
        convert_in(context, conversion);
        const nvt_image *to = &conversion.target->image;
        int wrong = 0;
        EACH_SAMPLE(to, c, x, y)
        {
            int u = conversion.flip_x ? width_of(to, c) - 1 - x : x,
                v = conversion.flip_y ? height_of(to, c) - 1 - y : y;
            int shift = c ? nvt_format_describe(format)->shift_x : 0;
            wrong += get_sample(to, c, x, y) != get_sample(&source->image, c, (4 >> shift) + (round & 1 ? v : u),
                                                           (2 >> shift) + (round & 1 ? u : v));
        }
        REQUIRE_MSG(wrong == 0, "round %d: %d samples differ", round, wrong);
        nvt_frame_unref(&source);
        nvt_frame_unref(&conversion.target);
    }
}

TEST_ON_BOTH(an_odd_side_is_cut_not_scaled)
{
    nvt_frame *source = with_noise(host_frame(NVT_FORMAT_YUV420, 65, 33), 1),
              *target = host_frame(NVT_FORMAT_NV12, 64, 32);
    convert_in(context, (nvt_conversion){.source = source, .target = target});
    REQUIRE_EQ(worst_difference(target, source), 0);
    nvt_frame_unref(&source);
    nvt_frame_unref(&target);
}

/* Any slip in addressing shows as a wrong sample here, or as a fault under the sanitizers and the simulator. */
TEST_ON_BOTH(a_flat_picture_stays_flat_at_any_size)
{
    uint64_t seed = 2;
    for (int round = 0; round < test_rounds(150, 15000); round++) {
        int limit = round % 3 ? 9 : 200, width = pick(&seed, 1, limit), height = pick(&seed, 1, 19);
        nvt_frame *source = tight_frame(1 + round % NVT_FORMAT_GBR_16, width, height, pick(&seed, 0, 1));
        source->color = random_color(&seed);
        nvt_conversion conversion = {.source = source, .previous = source, .next = source, .target_depth = 10};
        conversion.field = pick(&seed, 0, 2);
        conversion.transpose = pick(&seed, 0, 1);
        conversion.flip_x = pick(&seed, 0, 1);
        conversion.flip_y = pick(&seed, 0, 1);
        conversion.crop = (nvt_rect){pick(&seed, 0, width - 1), pick(&seed, 0, height - 1), 0, 0};
        conversion.crop.width = pick(&seed, 1, width - conversion.crop.x);
        conversion.crop.height = pick(&seed, 1, height - conversion.crop.y);
        nvt_frame *target = host_frame(targets[round % NVT_COUNT(targets)], pick(&seed, 1, 21), pick(&seed, 1, limit));
        target->color = random_color(&seed);
        conversion.target = target;
        scene flat = {1e30, 1e30};
        EACH_SAMPLE(&source->image, c, x, y)
        {
            set_sample(&source->image, c, x, y, (int)lround(code_at(&flat, source, c, 0, 0)));
        }
        convert_in(context, conversion);
        double worst = 0, wanted[3];
        for (int c = 0; c < 3; c++)
            wanted[c] = code_at(&flat, target, c, 0, 0);
        EACH_SAMPLE(&target->image, c, x, y)
        {
            worst = fmax(worst, fabs(get_sample(&target->image, c, x, y) - wanted[c]));
        }
        REQUIRE_MSG(worst < 2 << (depth_of(&target->image) - 8), "round %d is off by %.1f", round, worst);
        nvt_frame_unref(&source);
        nvt_frame_unref(&target);
    }
}

static void scale_by_swscale(const nvt_image *to, const nvt_image *from)
{
    struct SwsContext *scaler = sws_alloc_context();
    char options[256];
    snprintf(options, sizeof options,
             "srcw=%d:srch=%d:dstw=%d:dsth=%d:sws_flags=bicubic+accurate_rnd:src_h_chr_pos=0:dst_h_chr_pos=0",
             from->width, from->height, to->width, to->height);
    REQUIRE(av_set_options_string(scaler, options, "=", ":") > 0);
    av_opt_set_int(scaler, "src_format", nvt_format_to_av(from->format), 0);
    av_opt_set_int(scaler, "dst_format", nvt_format_to_av(to->format), 0);
    REQUIRE(sws_init_context(scaler, NULL, NULL) >= 0);
    sws_scale(scaler, (const uint8_t *const *)from->planes, from->strides, 0, from->height, to->planes, to->strides);
    sws_freeContext(scaler);
}

/* Noise is the hardest case: whatever aliases, or lies a fraction of a pixel out, shows at once. */
TEST_ON_BOTH(scaling_agrees_with_swscale)
{
    static const int sizes[][4] = {{1920, 1080, 640, 360}, {384, 216, 256, 144}, {128, 72, 320, 180}};
    for (size_t i = 0; i < NVT_COUNT(sizes); i++) {
        const int *size = sizes[i];
        nvt_frame *source = frame_in(NULL, NVT_MEMORY_HOST, NVT_FORMAT_NV12, size[0], size[1]);
        uint64_t seed = 3;
        for (int at = 0; at < size[0] * size[1] * 3 / 2; at++)
            source->image.planes[0][at] = (uint8_t)test_random(&seed);
        nvt_frame *ours = host_frame(NVT_FORMAT_NV12, size[2], size[3]);
        nvt_frame *theirs = frame_in(NULL, NVT_MEMORY_HOST, NVT_FORMAT_NV12, size[2], size[3]);
        convert_in(context, (nvt_conversion){.source = source, .target = ours});
        scale_by_swscale(&theirs->image, &source->image);
        double worst = 100;
        for (int c = 0; c < 3; c++)
            worst = fmin(worst, psnr_of(&ours->image, &theirs->image, c));
        printf("%dp to %dp: %.1f dB\n", size[1], size[3], worst);
        REQUIRE(worst >= 45);
        nvt_frame_unref(&source);
        nvt_frame_unref(&ours);
        nvt_frame_unref(&theirs);
    }
}

TEST(a_crop_outside_the_picture_is_refused)
{
    nvt_frame *source = host_frame(NVT_FORMAT_NV12, 64, 32), *target = host_frame(NVT_FORMAT_NV12, 32, 32);
    nvt_converter *converter;
    REQUIRE_OK(nvt_converter_create(NULL, &converter, &err));
    const nvt_rect crops[] = {{33, 0, 32, 32}, {-1, 0, 32, 32}, {0, 0, 32, 0}, {2, 2, INT32_MAX, 2}};
    for (size_t i = 0; i < NVT_COUNT(crops); i++) {
        nvt_error err;
        nvt_conversion conversion = {.source = source, .target = target, .crop = crops[i]};
        REQUIRE_EQ(nvt_converter_start(converter, &conversion, &err), NVT_ERR_INVALID);
        REQUIRE(strstr(err.message, "64x32"));
    }
    nvt_converter_destroy(&converter);
    nvt_frame_unref(&source);
    nvt_frame_unref(&target);
}
