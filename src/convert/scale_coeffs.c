#include "convert/scale_coeffs.h"

#include <math.h>
#include <string.h>

/* Keys' cubic, a little sharper than Catmull-Rom's 0.5. */
#define SHARPNESS 0.6

static double cubic(double distance)
{
    double x = fabs(distance);
    if (x < 1)
        return ((2 - SHARPNESS) * x + SHARPNESS - 3) * x * x + 1;
    return x < 2 ? -SHARPNESS * (x - 1) * (x - 2) * (x - 2) : 0;
}

static int input_count(const nvt_axis *axis)
{
    return (axis->from_length + axis->lead + axis->from_shift) >> axis->from_shift;
}

static int output_count(const nvt_axis *axis)
{
    return (axis->to_length + axis->to_shift) >> axis->to_shift;
}

/* Inputs to an output, and at least 1. */
static double widening(const nvt_axis *axis)
{
    return fmax(1, (double)(axis->from_length << axis->to_shift) / (axis->to_length << axis->from_shift));
}

/* Where an output lies among the inputs. */
static double centre_of(const nvt_axis *axis, int output)
{
    double luma = (output << axis->to_shift) + 0.5 * (axis->to_shift & axis->between);
    double source = (luma + 0.5) * axis->from_length / axis->to_length - 0.5;
    return (source + axis->lead - 0.5 * (axis->from_shift & axis->between)) / (1 << axis->from_shift);
}

bool nvt_axis_unchanged(const nvt_axis *axis)
{
    return axis->from_length == axis->to_length && axis->from_shift == axis->to_shift && !axis->lead;
}

static int reach(const nvt_axis *axis)
{
    return nvt_axis_unchanged(axis) ? 1 : (int)ceil(4 * widening(axis));
}

static int tap_count(const nvt_axis *axis)
{
    return nvt_min(reach(axis), input_count(axis));
}

size_t nvt_scale_coeffs_size(const nvt_axis *axis)
{
    return (sizeof(int) + sizeof(float) * tap_count(axis)) * output_count(axis);
}

void nvt_scale_coeffs_fill(const void *key, void *table)
{
    const nvt_axis *axis = key;
    int inputs = input_count(axis), outputs = output_count(axis), taps = tap_count(axis), span = reach(axis);
    double width = widening(axis);
    int *first = memset(table, 0, nvt_scale_coeffs_size(axis));
    for (int i = 0; i < outputs; i++) {
        float *weights = (float *)(first + outputs) + i;
        double centre = centre_of(axis, i), sum = 0;
        int start = span == 1 ? i : (int)floor(centre - 2 * width) + 1;
        first[i] = nvt_max(nvt_min(start, inputs - taps), 0);
        for (int at = start; at < start + span; at++)
            sum += cubic((at - centre) / width);
        /* What lies beyond an edge repeats it. */
        for (int at = start; at < start + span; at++) {
            ptrdiff_t tap = nvt_max(nvt_min(at, inputs - 1), 0) - first[i];
            weights[tap * outputs] += (float)(cubic((at - centre) / width) / sum);
        }
    }
}

nvt_taps nvt_scale_coeffs_taps(const nvt_axis *axis, const void *table)
{
    const int *first = table;
    return (nvt_taps){first, (const float *)(first + output_count(axis)), tap_count(axis)};
}
