#include "convert/color.h"

#include "core/error.h"

#include <math.h>

/* In cd/m². HDR's reference white (ITU-R BT.2408) becomes the top of the output. */
#define WHITE 203.0
#define USUAL_PEAK 1000.0
#define PQ_PEAK 10000.0

enum { MATRIX_YCGCO = 8, PRIMARIES_DCI_P3 = 11, PRIMARIES_DISPLAY_P3 = 12 };

typedef struct luma_weights {
    int matrix;
    double red, blue;
} luma_weights;

static luma_weights weights_of(int matrix)
{
    static const luma_weights known[] = {
        {1, 0.2126, 0.0722}, {4, 0.30, 0.11},     {5, 0.299, 0.114},    {6, 0.299, 0.114},
        {7, 0.212, 0.087},   {9, 0.2627, 0.0593}, {10, 0.2627, 0.0593},
    };
    for (size_t i = 0; i < NVT_COUNT(known); i++)
        if (known[i].matrix == matrix)
            return known[i];
    return (luma_weights){matrix, 0, 0};
}

bool nvt_matrix_known(int matrix)
{
    return matrix == NVT_COLOR_GBR || matrix == MATRIX_YCGCO || weights_of(matrix).red > 0;
}

bool nvt_matrices_equal(int a, int b)
{
    return a == b || (weights_of(a).red > 0 && weights_of(a).red == weights_of(b).red);
}

nvt_coding nvt_coding_of(const nvt_color *color, int component, int depth, int shift)
{
    bool chroma = component > 0 && color->matrix != NVT_COLOR_GBR;
    double step = 1 << (depth - 8 + shift);
    if (color->range == NVT_RANGE_FULL)
        return (nvt_coding){chroma ? 128 * step : 0, ((1 << depth) - 1) << shift};
    return (nvt_coding){(chroma ? 128 : 16) * step, (chroma ? 224 : 219) * step};
}

typedef struct square {
    double m[3][3];
} square;

static square rgb_to_values(int matrix)
{
    if (matrix == NVT_COLOR_GBR)
        return (square){{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}};
    if (matrix == MATRIX_YCGCO)
        return (square){{{0.25, 0.5, 0.25}, {-0.25, 0.5, -0.25}, {0.5, 0, -0.5}}};
    luma_weights k = weights_of(matrix);
    double green = 1 - k.red - k.blue, u = 0.5 / (1 - k.blue), v = 0.5 / (1 - k.red);
    return (square){{{k.red, green, k.blue}, {-k.red * u, -green * u, 0.5}, {0.5, -green * v, -k.blue * v}}};
}

static square invert(square a)
{
    square inverse;
    double determinant = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            int i1 = (i + 1) % 3, i2 = (i + 2) % 3, j1 = (j + 1) % 3, j2 = (j + 2) % 3;
            inverse.m[j][i] = a.m[i1][j1] * a.m[i2][j2] - a.m[i1][j2] * a.m[i2][j1];
        }
    for (int j = 0; j < 3; j++)
        determinant += a.m[0][j] * inverse.m[j][0];
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            inverse.m[i][j] /= determinant;
    return inverse;
}

nvt_matrix nvt_matrix_to_rgb(int matrix, const nvt_coding codings[3])
{
    square values = invert(rgb_to_values(matrix));
    nvt_matrix out;
    for (int i = 0; i < 3; i++) {
        double offset = 0;
        for (int j = 0; j < 3; j++) {
            out.m[i][j] = (float)(values.m[i][j] / codings[j].scale);
            offset -= values.m[i][j] * codings[j].zero / codings[j].scale;
        }
        out.m[i][3] = (float)offset;
    }
    return out;
}

nvt_matrix nvt_matrix_to_codes(int matrix, const nvt_coding codings[3])
{
    square values = rgb_to_values(matrix);
    nvt_matrix out;
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++)
            out.m[i][j] = (float)(values.m[i][j] * codings[i].scale);
        out.m[i][3] = (float)codings[i].zero;
    }
    return out;
}

nvt_matrix nvt_matrix_to_bt709(int primaries)
{
    if (primaries == NVT_COLOR_BT709)
        return (nvt_matrix){{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    if (primaries == PRIMARIES_DCI_P3 || primaries == PRIMARIES_DISPLAY_P3)
        return (nvt_matrix){{{1.22494F, -0.22494F, 0}, {-0.04206F, 1.04206F, 0}, {-0.01964F, -0.07863F, 1.09827F}}};
    return (nvt_matrix){
        {{1.66049F, -0.58764F, -0.07285F}, {-0.12455F, 1.13290F, -0.00835F}, {-0.01815F, -0.10058F, 1.11873F}}};
}

/* SMPTE ST 2084, in cd/m². */
#define PQ_M1 (2610.0 / 16384)
#define PQ_M2 (2523.0 / 32)
#define PQ_C1 (3424.0 / 4096)
#define PQ_C2 (2413.0 / 128)
#define PQ_C3 (2392.0 / 128)

static double pq_light(double signal)
{
    double root = pow(signal, 1 / PQ_M2);
    return PQ_PEAK * pow(fmax(root - PQ_C1, 0) / (PQ_C2 - PQ_C3 * root), 1 / PQ_M1);
}

static double pq_signal(double light)
{
    double power = pow(light / PQ_PEAK, PQ_M1);
    return pow((PQ_C1 + PQ_C2 * power) / (1 + PQ_C3 * power), PQ_M2);
}

/* ITU-R BT.2100. */
static double hlg_scene_light(double signal)
{
    return signal <= 0.5 ? signal * signal / 3 : (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
}

/* The EETF of ITU-R BT.2390, for black at 0: unchanged up to a knee, then a Hermite spline that levels off at white. */
static double roll_off_gain(double light, double peak)
{
    double top = pq_signal(peak), signal = pq_signal(light) / top, limit = pq_signal(WHITE) / top;
    double knee = 1.5 * limit - 0.5;
    if (signal <= knee || knee >= 1)
        return 1;
    double t = (signal - knee) / (1 - knee), rest = 1 - t;
    double mapped = (1 + 2 * t) * rest * rest * knee + t * rest * rest * (1 - knee) + t * t * (3 - 2 * t) * limit;
    return pq_light(mapped * top) / light;
}

nvt_tone nvt_tone_of(int transfer, float peak)
{
    /* HLG is relative to the display, for which BT.2408 takes 1000 cd/m². */
    double nits = transfer == NVT_TRANSFER_PQ && peak > 0 ? fmin(fmax(peak, WHITE), PQ_PEAK) : USUAL_PEAK;
    return (nvt_tone){transfer, (float)(nits / WHITE)};
}

void nvt_tone_fill(const void *tone, void *curves)
{
    const nvt_tone *in = tone;
    nvt_tone_curves *out = curves;
    double peak = in->peak * WHITE;
    for (int i = 0; i < NVT_CURVE_STEPS + 1; i++) {
        double x = (double)i / NVT_CURVE_STEPS, square_x = x * x;
        out->light[i] = (float)(in->transfer == NVT_TRANSFER_PQ ? pq_light(x) / WHITE : hlg_scene_light(x));
        out->display[i] = (float)(in->peak * pow(square_x, 0.2)); /* a system gamma of 1.2 */
        out->roll_off[i] = (float)roll_off_gain(square_x * peak, peak);
        out->signal[i] = (float)pow(square_x, 1 / 2.4); /* undoes a BT.1886 display */
    }
}
