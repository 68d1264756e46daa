/* The limits of H.264's and HEVC's levels. */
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

static double samples_of(const struct stream_format *format)
{
    return (double)((format->width + BLOCK - 1) & -BLOCK) * ((format->height + BLOCK - 1) & -BLOCK);
}

int lowest_level(const struct stream_format *format)
{
    if (format->codec == CODEC_AV1)
        return 0;
    double samples = samples_of(format), rate = samples * format->rate_num / format->rate_den;
    /* From level 3, so that the small pictures of tests have room for ordinary bitrates. */
    const struct level *level = format->codec == CODEC_H264 ? h264 + 8 : hevc + 3;
    while (level[1].number && (samples > level->samples || rate > level->samples_per_second))
        level++;
    return level->number;
}

bool level_holds(const struct stream_format *format, double bitrate)
{
    /* The areas of AV1's levels, four to each major number; 0 for those that are not defined. */
    static const double av1_samples[24] = {147456,   278784,   0,        0,        665856,  1065024, 0,       0,
                                           2359296,  2359296,  0,        0,        8912896, 8912896, 8912896, 8912896,
                                           35651584, 35651584, 35651584, 35651584, 1e9,     1e9,     1e9,     1e9};
    if (format->codec == CODEC_AV1)
        return format->level >= 0 && format->level < 24 &&
               (double)format->width * format->height <= av1_samples[format->level];
    double factor = format->full_chroma ? 2000 : 1000;
    if (format->codec == CODEC_H264)
        factor = format->profile > 110 ? 4800 : format->profile == 110 ? 3600 : format->profile == 100 ? 1500 : 1200;
    for (const struct level *level = format->codec == CODEC_H264 ? h264 : hevc; level->number; level++)
        if (level->number == format->level)
            return samples_of(format) <= level->samples && bitrate <= factor * level->kbits[format->tier];
    return false;
}
