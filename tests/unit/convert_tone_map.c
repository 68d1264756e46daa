/* Colour patches through tone mapping, held to the formulas of ITU-R BT.2100 and BT.2390 as they are printed. */
#include "gpu_support.h"

#include "core/error.h"

#define WHITE 203.0

static double pq_encode(double nits)
{
    double y = pow(nits / 10000, 0.1593017578125);
    return pow((0.8359375 + 18.8515625 * y) / (1 + 18.6875 * y), 78.84375);
}

static double pq_decode(double signal)
{
    double e = pow(signal, 1 / 78.84375);
    return 10000 * pow(fmax(e - 0.8359375, 0) / (18.8515625 - 18.6875 * e), 1 / 0.1593017578125);
}

static double hlg_encode(double scene)
{
    return scene <= 1.0 / 12 ? sqrt(3 * scene) : 0.17883277 * log(12 * scene - 0.28466892) + 0.55991073;
}

static double eetf(double nits, double peak)
{
    double e = pq_encode(fmin(nits, peak)) / pq_encode(peak), max_lum = pq_encode(WHITE) / pq_encode(peak);
    double ks = 1.5 * max_lum - 0.5, t = (e - ks) / (1 - ks);
    if (e >= ks)
        e = (2 * t * t * t - 3 * t * t + 1) * ks + (t * t * t - 2 * t * t + t) * (1 - ks) +
            (-2 * t * t * t + 3 * t * t) * max_lum;
    return pq_decode(e * pq_encode(peak));
}

static void to_codes(const double rgb[3], double red, double blue, double codes[3])
{
    double luma = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];
    codes[0] = 16 + 219 * luma;
    codes[1] = 128 + 112 * (rgb[2] - luma) / (1 - blue);
    codes[2] = 128 + 112 * (rgb[0] - luma) / (1 - red);
}

/* Tone-maps a patch that a display shows as @p nits in BT.2020's primaries. */
static void map_patch(nvt_context *context, int transfer, float peak, const double nits[3], int out[3])
{
    double luminance = (0.2627 * nits[0] + 0.678 * nits[1] + 0.0593 * nits[2]) / 1000, signal[3], codes[3];
    for (int c = 0; c < 3; c++)
        signal[c] = transfer == NVT_TRANSFER_PQ ? pq_encode(nits[c])
                    : luminance > 0             ? hlg_encode(nits[c] / 1000 * pow(luminance, -0.2 / 1.2))
                                                : 0;
    to_codes(signal, 0.2627, 0.0593, codes);
    nvt_frame *source = host_frame(NVT_FORMAT_P010, 20, 4), *target = host_frame(NVT_FORMAT_NV12, 20, 4);
    source->color = (nvt_color){NVT_COLOR_BT2020, NVT_COLOR_BT2020, transfer, NVT_RANGE_LIMITED};
    target->color = (nvt_color){NVT_COLOR_BT709, NVT_COLOR_BT709, NVT_COLOR_BT709, NVT_RANGE_LIMITED};
    EACH_SAMPLE(&source->image, c, x, y)
    {
        set_sample(&source->image, c, x, y, (int)lround(4 * codes[c]));
    }
    convert_in(context, (nvt_conversion){.source = source, .target = target, .peak = peak});
    for (int c = 0; c < 3; c++)
        out[c] = get_sample(&target->image, c, 9, 1);
    nvt_frame_unref(&source);
    nvt_frame_unref(&target);
}

/* @p color is in BT.709's primaries, with its brightest component at 1. */
static void check_patch(nvt_context *context, int transfer, float peak, const double color[3], double level)
{
    static const double to_bt2020[3][3] = {
        {0.6274, 0.3293, 0.0433}, {0.0691, 0.9195, 0.0114}, {0.0164, 0.0880, 0.8956}};
    double nits[3], shown[3], wanted[3];
    for (int c = 0; c < 3; c++) {
        nits[c] = level * (to_bt2020[c][0] * color[0] + to_bt2020[c][1] * color[1] + to_bt2020[c][2] * color[2]);
        shown[c] = pow(color[c] * eetf(level, peak > 0 ? peak : 1000) / WHITE, 1 / 2.4);
    }
    to_codes(shown, 0.2126, 0.0722, wanted);
    int got[3];
    map_patch(context, transfer, peak, nits, got);
    for (int c = 0; c < 3; c++)
        REQUIRE_MSG(fabs(got[c] - wanted[c]) < 1.5, "%g,%g,%g at %g cd/m2, peak %g: component %d is %d, not %.1f",
                    color[0], color[1], color[2], level, peak, c, got[c], wanted[c]);
}

TEST_ON_BOTH(patches_follow_the_bt2390_curve)
{
    static const double colors[][3] = {{1, 1, 1}, {1, 0.55, 0.4}, {0.3, 0.5, 1}, {0.2, 1, 0.15}, {1, 0.1, 0.1}};
    static const double levels[] = {0, 0.1, 2, 26, 80, 120, 203, 400, 700, 1000, 3000};
    for (size_t i = 0; i < NVT_COUNT(colors); i++)
        for (size_t j = 0; j < NVT_COUNT(levels); j++) {
            check_patch(context, NVT_TRANSFER_PQ, 0, colors[i], levels[j]);
            check_patch(context, NVT_TRANSFER_PQ, 4000, colors[i], levels[j]);
            if (levels[j] <= 700)
                check_patch(context, NVT_TRANSFER_HLG, 0, colors[i], levels[j]);
        }
}

TEST_ON_BOTH(a_colour_beyond_bt709_keeps_its_luminance)
{
    int got[3];
    map_patch(context, NVT_TRANSFER_PQ, 0, (const double[]){0, 40, 0}, got);
    double luma = (got[0] - 16) / 219.0, red = luma + 1.5748 * (got[2] - 128) / 224;
    double blue = luma + 1.8556 * (got[1] - 128) / 224, green = (luma - 0.2126 * red - 0.0722 * blue) / 0.7152;
    REQUIRE(fabs(red) < 0.01 && green > 1.5 * blue && blue > 0);
    REQUIRE(fabs(WHITE * (0.7152 * pow(green, 2.4) + 0.0722 * pow(blue, 2.4)) - 0.678 * 40) < 1);
}

TEST_ON_BOTH(hdr_stays_as_it_is_for_an_hdr_target)
{
    nvt_frame *source = with_noise(host_frame(NVT_FORMAT_YUV420_10, 32, 16), 1);
    nvt_frame *target = host_frame(NVT_FORMAT_P010, 32, 16);
    source->color = target->color = (nvt_color){NVT_COLOR_BT2020, NVT_COLOR_BT2020, NVT_TRANSFER_PQ, NVT_RANGE_LIMITED};
    convert_in(context, (nvt_conversion){.source = source, .target = target, .target_depth = 10});
    REQUIRE_EQ(worst_difference(source, target), 0);
    nvt_frame_unref(&source);
    nvt_frame_unref(&target);
}
