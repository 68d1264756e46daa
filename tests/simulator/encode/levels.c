/* The limits of the codecs' levels. */
#include "setup.h"

struct level {
    int number;
    double samples, samples_per_second;
    int kbits[2]; /* a second, by tier */
};

#define MACROBLOCKS(number, count, rate, kbits) \
    {                                           \
        number, 256. * (count), 256. * (rate),  \
        {                                       \
            kbits, kbits                        \
        }                                       \
    }

static const struct level h264[] = {MACROBLOCKS(10, 99, 1485, 64),
                                    MACROBLOCKS(9, 99, 1485, 128),
                                    MACROBLOCKS(11, 396, 3000, 192),
                                    MACROBLOCKS(12, 396, 6000, 384),
                                    MACROBLOCKS(13, 396, 11880, 768),
                                    MACROBLOCKS(20, 396, 11880, 2000),
                                    MACROBLOCKS(21, 792, 19800, 4000),
                                    MACROBLOCKS(22, 1620, 20250, 4000),
                                    MACROBLOCKS(30, 1620, 40500, 10000),
                                    MACROBLOCKS(31, 3600, 108000, 14000),
                                    MACROBLOCKS(32, 5120, 216000, 20000),
                                    MACROBLOCKS(40, 8192, 245760, 20000),
                                    MACROBLOCKS(41, 8192, 245760, 50000),
                                    MACROBLOCKS(42, 8704, 522240, 50000),
                                    MACROBLOCKS(50, 22080, 589824, 135000),
                                    MACROBLOCKS(51, 36864, 983040, 240000),
                                    MACROBLOCKS(52, 36864, 2073600, 240000),
                                    MACROBLOCKS(60, 139264, 4177920, 240000),
                                    MACROBLOCKS(61, 139264, 8355840, 480000),
                                    MACROBLOCKS(62, 139264, 16711680, 800000),
                                    {0}};

static const struct level hevc[] = {{30, 36864, 552960, {128, 128}},
                                    {60, 122880, 3686400, {1500, 1500}},
                                    {63, 245760, 7372800, {3000, 3000}},
                                    {90, 552960, 16588800, {6000, 6000}},
                                    {93, 983040, 33177600, {10000, 10000}},
                                    {120, 2228224, 66846720, {12000, 30000}},
                                    {123, 2228224, 133693440, {20000, 50000}},
                                    {150, 8912896, 267386880, {25000, 100000}},
                                    {153, 8912896, 534773760, {40000, 160000}},
                                    {156, 8912896, 1069547520, {60000, 240000}},
                                    {180, 35651584, 1069547520, {60000, 240000}},
                                    {183, 35651584, 2139095040, {120000, 480000}},
                                    {186, 35651584, 4278190080, {240000, 800000}},
                                    {0}};

/* Only those that the driver takes (CARD-5). They count from 2.0, four to a major number. */
static const struct level av1[] = {{0, 147456, 4423680, {1500, 1500}},
                                   {1, 278784, 8363520, {3000, 3000}},
                                   {4, 665856, 19975680, {6000, 6000}},
                                   {5, 1065024, 31950720, {10000, 10000}},
                                   {8, 2359296, 70778880, {12000, 30000}},
                                   {9, 2359296, 141557760, {20000, 50000}},
                                   {12, 8912896, 267386880, {30000, 100000}},
                                   {13, 8912896, 534773760, {40000, 160000}},
                                   {14, 8912896, 1069547520, {60000, 240000}},
                                   {15, 8912896, 1069547520, {60000, 240000}},
                                   {16, 35651584, 1069547520, {60000, 240000}},
                                   {17, 35651584, 2139095040, {100000, 480000}},
                                   {0}};

static const struct level *const tables[] = {[CODEC_H264] = h264, [CODEC_HEVC] = hevc, [CODEC_AV1] = av1};

static double samples_of(const struct stream_format *format)
{
    int block = format->codec == CODEC_AV1 ? 1 : BLOCK;
    return (double)((format->width + block - 1) & -block) * ((format->height + block - 1) & -block);
}

static const struct level *find_level(const struct stream_format *format)
{
    for (const struct level *level = tables[format->codec]; level->samples > 0; level++)
        if (level->number == format->level)
            return level;
    return NULL;
}

double level_bitrate(const struct stream_format *format)
{
    double factor = format->full_chroma ? 2000 : 1000;
    if (format->codec == CODEC_H264) /* High gets no more than Main (CARD-5) */
        factor = format->profile > 110 ? 4800 : format->profile == 110 ? 3600 : 1200;
    return factor * find_level(format)->kbits[format->tier];
}

void choose_level(struct stream_format *format, double bitrate)
{
    double samples = samples_of(format), rate = samples * format->rate_num / format->rate_den;
    /* H.264 starts at level 3, so that changes of bitrate leave the small pictures of tests within it. */
    const struct level *level = tables[format->codec] + (format->codec == CODEC_H264 ? 8 : 0);
    for (; level->samples > 0; level++) {
        format->level = level->number;
        if (samples <= level->samples && rate <= level->samples_per_second && bitrate <= level_bitrate(format))
            return;
    }
    format->tier = format->codec != CODEC_H264;
}

bool level_holds(const struct stream_format *format, double average, double peak)
{
    const struct level *level = find_level(format);
    double share = format->codec == CODEC_AV1 ? 2 / 3. : 1; /* CARD-5 */
    return level && samples_of(format) <= level->samples && average <= level_bitrate(format) &&
           peak <= share * level_bitrate(format) + 0.5;
}
