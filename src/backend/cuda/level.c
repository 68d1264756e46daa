#include "backend/cuda/level.h"

#include "backend/cuda/plan.h"

#include <math.h>

/* Table A-1: macroblocks a second, in a picture and in the decoded picture buffer; then the bitrate and the coded
 * picture buffer, in units of 1250 bits. */
static const struct limits {
    int level, rate, size, stored, bitrate, buffer;
} levels[] = {
    {10, 1485, 99, 396, 64, 175},
    {11, 3000, 396, 900, 192, 500},
    {12, 6000, 396, 2376, 384, 1000},
    {13, 11880, 396, 2376, 768, 2000},
    {20, 11880, 396, 2376, 2000, 2000},
    {21, 19800, 792, 4752, 4000, 4000},
    {22, 20250, 1620, 8100, 4000, 4000},
    {30, 40500, 1620, 8100, 10000, 10000},
    {31, 108000, 3600, 18000, 14000, 14000},
    {32, 216000, 5120, 20480, 20000, 20000},
    {40, 245760, 8192, 32768, 20000, 25000},
    {41, 245760, 8192, 32768, 50000, 62500},
    {42, 522240, 8704, 34816, 50000, 62500},
    {50, 589824, 22080, 110400, 135000, 135000},
    {51, 983040, 36864, 184320, 240000, 240000},
    {52, 2073600, 36864, 184320, 240000, 240000},
    {60, 4177920, 139264, 696320, 240000, 240000},
    {61, 8355840, 139264, 696320, 480000, 480000},
    {NVT_HIGHEST_LEVEL, 16711680, 139264, 696320, 800000, 800000},
};

static bool holds(const struct limits *limits, const nvt_settings *settings)
{
    int columns = nvt_divide_up(settings->size.width, 16), rows = nvt_divide_up(settings->size.height, 16);
    int size = columns * rows, side = nvt_max(columns, rows);
    int64_t peak = settings->max_bitrate > settings->bitrate ? settings->max_bitrate : settings->bitrate;
    return size <= limits->size && side * side <= 8 * limits->size &&
           (int64_t)size * settings->frame_rate.num <= (int64_t)limits->rate * settings->frame_rate.den &&
           size * nvt_cuda_references(settings) <= limits->stored && peak <= 1250LL * limits->bitrate &&
           settings->buffer_size <= 1250LL * limits->buffer;
}

int nvt_least_level(const nvt_settings *settings)
{
    const struct limits *limits = levels;
    while (limits->level < NVT_HIGHEST_LEVEL && !holds(limits, settings))
        limits++;
    return limits->level;
}

int nvt_stream_level(const nvt_settings *settings)
{
    return nvt_max(nvt_least_level(settings), (int)lround(settings->level * 10));
}

int nvt_level_vertical_mv(int level)
{
    return 4 * (level <= 10 ? 64 : level <= 20 ? 128 : level <= 30 ? 256 : 512) - 1;
}
