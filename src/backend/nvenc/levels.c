#include "backend/nvenc/levels.h"

#include "backend/nvenc/limits.h"

#include <math.h>

/* Decoders of 4K have this level, and few have more. Above it the high tier is the likelier to play. */
#define WIDELY_DECODED 51

typedef struct level_limits {
    int tenths;         /* 0 ends a table */
    int kbits[2];       /* a second, in the main and the high tier; 0 where there is no such tier */
    double samples;     /* of luma in a picture; 0 where it is left to the driver to check */
    double sample_rate; /* of luma in a second */
} level_limits;

static const level_limits h264[] = {
    {10, {64}, 0, 0},     {11, {192}, 0, 0},    {12, {384}, 0, 0},    {13, {768}, 0, 0},    {20, {2000}, 0, 0},
    {21, {4000}, 0, 0},   {22, {4000}, 0, 0},   {30, {10000}, 0, 0},  {31, {14000}, 0, 0},  {32, {20000}, 0, 0},
    {40, {20000}, 0, 0},  {41, {50000}, 0, 0},  {42, {50000}, 0, 0},  {50, {135000}, 0, 0}, {51, {240000}, 0, 0},
    {52, {240000}, 0, 0}, {60, {240000}, 0, 0}, {61, {480000}, 0, 0}, {62, {800000}, 0, 0}, {0}};

static const level_limits hevc[] = {{10, {128}, 36864, 552960},
                                    {20, {1500}, 122880, 3686400},
                                    {21, {3000}, 245760, 7372800},
                                    {30, {6000}, 552960, 16588800},
                                    {31, {10000}, 983040, 33177600},
                                    {40, {12000, 30000}, 2228224, 66846720},
                                    {41, {20000, 50000}, 2228224, 133693440},
                                    {50, {25000, 100000}, 8912896, 267386880},
                                    {51, {40000, 160000}, 8912896, 534773760},
                                    {52, {60000, 240000}, 8912896, 1069547520},
                                    {60, {60000, 240000}, 35651584, 1069547520},
                                    {61, {120000, 480000}, 35651584, 2139095040},
                                    {62, {240000, 800000}, 35651584, 4278190080},
                                    {0}};

/* Cards say that they go up to 7.3, but only these work. */
static const level_limits av1[] = {{20, {1500}, 147456, 4423680},
                                   {21, {3000}, 278784, 8363520},
                                   {30, {6000}, 665856, 19975680},
                                   {31, {10000}, 1065024, 31950720},
                                   {40, {12000, 30000}, 2359296, 70778880},
                                   {41, {20000, 50000}, 2359296, 141557760},
                                   {50, {30000, 100000}, 8912896, 267386880},
                                   {51, {40000, 160000}, 8912896, 534773760},
                                   {52, {60000, 240000}, 8912896, 1069547520},
                                   {53, {60000, 240000}, 8912896, 1069547520},
                                   {60, {60000, 240000}, 35651584, 1069547520},
                                   {61, {100000, 480000}, 35651584, 2139095040},
                                   {0}};

static const level_limits *const tables[] = {[NVT_H264] = h264, [NVT_HEVC] = hevc, [NVT_AV1] = av1};

/* The table's last row, which allows nothing, if there is no such level. */
static const level_limits *find(nvt_codec codec, int tenths)
{
    const level_limits *row = tables[codec];
    while (row->tenths && row->tenths != tenths)
        row++;
    return row;
}

nvenc_level nvenc_stated_level(const nvt_settings *settings)
{
    return (nvenc_level){settings->level > 0 ? (int)lround(settings->level * 10) : 0, settings->tier == NVT_TIER_HIGH};
}

bool nvenc_has_level(nvt_codec codec, int tenths)
{
    return find(codec, tenths)->tenths != 0;
}

/* What the table's figures are multiplied by. */
static int profile_factor(const nvt_settings *s)
{
    if (s->codec != NVT_H264)
        return s->chroma == NVT_CHROMA_444 ? 2000 : 1000;
    if (s->chroma == NVT_CHROMA_444 || s->profile == NVT_PROFILE_HIGH444)
        return 4800;
    if (s->bit_depth == NVT_DEPTH_10)
        return 3600;
    return s->profile == NVT_PROFILE_BASELINE || s->profile == NVT_PROFILE_MAIN ? 1200 : 1500;
}

int64_t nvenc_level_bitrate(const nvt_settings *settings, nvenc_level level)
{
    return (int64_t)profile_factor(settings) * find(settings->codec, level.tenths)->kbits[level.high_tier];
}

int64_t nvenc_level_peak(const nvt_settings *settings, nvenc_level level)
{
    int64_t allowed = nvenc_level_bitrate(settings, level);
    if (settings->codec == NVT_AV1)
        return allowed * 2 / 3;
    return profile_factor(settings) == 1500 ? allowed / 1500 * 1200 : allowed; /* H.264 High gets no more than Main */
}

static bool holds_picture(const nvt_settings *s, const level_limits *row)
{
    int block = s->codec == NVT_HEVC ? nvenc_block_size(NVT_HEVC) : 1;
    double width = block * nvenc_blocks(s->max_size.width, block);
    double height = block * nvenc_blocks(s->max_size.height, block);
    double fill = width * height / row->samples;
    if (fill > 1 || width * height * nvt_fps(s) > row->sample_rate)
        return false;
    /* HEVC's limits on a side and on the decoded picture buffer. AV1's on a side are wider, and it has none on that. */
    int pictures = fill <= 0.25 ? 16 : fill <= 0.5 ? 12 : fill <= 0.75 ? 8 : 6;
    return fmax(width, height) <= sqrt(8 * row->samples) && (s->codec == NVT_AV1 || s->refs < pictures);
}

bool nvenc_level_holds(const nvt_settings *settings, nvenc_level level)
{
    int64_t peak = nvenc_level_peak(settings, level);
    return holds_picture(settings, find(settings->codec, level.tenths)) && settings->bitrate <= peak &&
           settings->max_bitrate <= peak;
}

static bool is_capped(const nvt_settings *s)
{
    return s->codec != NVT_H264 && nvenc_aims_at_quality(s);
}

/* The level that the driver takes when left to itself; 0 if none holds the picture. */
static nvenc_level lowest_level(const nvt_settings *s)
{
    const level_limits *row = tables[s->codec];
    while (row->tenths && !holds_picture(s, row))
        row++;
    return (nvenc_level){row->tenths, false};
}

/* An estimate for hard footage: 14 Mbit/s for 1080p30 at quality 25, twice that for each six steps, and less than in
 * proportion for more pixels, which are more alike. */
static int64_t wanted_bitrate(const nvt_settings *s)
{
    if (s->max_bitrate > 0)
        return s->max_bitrate;
    double pixels = (double)s->max_size.width * s->max_size.height * nvt_fps(s) / (1920. * 1080 * 30);
    double chroma = s->chroma == NVT_CHROMA_444 ? 2 : 1;
    return (int64_t)(14e6 * chroma * pow(pixels, 0.75) * exp2((25 - s->quality) / 6));
}

/* The lowest level of a tier, up to @p most, with room for that bitrate; failing that, the one with the most room. */
static nvenc_level best_of_tier(const nvt_settings *s, bool high_tier, int most, int64_t wanted)
{
    nvenc_level best = {0, high_tier};
    for (const level_limits *row = tables[s->codec]; row->tenths && row->tenths <= most; row++) {
        nvenc_level level = {row->tenths, high_tier};
        if (nvenc_level_holds(s, level) && nvenc_level_bitrate(s, best) < wanted &&
            nvenc_level_bitrate(s, level) > nvenc_level_bitrate(s, best))
            best = level;
    }
    return best;
}

nvenc_level nvenc_choose_level(const nvt_settings *settings)
{
    nvenc_level stated = nvenc_stated_level(settings);
    if (stated.tenths || settings->drivers_level || !is_capped(settings))
        return stated;
    nvenc_level lowest = lowest_level(settings);
    int64_t wanted = wanted_bitrate(settings);
    if (nvenc_level_bitrate(settings, lowest) >= wanted)
        return stated;
    int most = lowest.tenths > WIDELY_DECODED ? lowest.tenths : WIDELY_DECODED;
    if (stated.high_tier || NVT_ASKED(settings, tier))
        return best_of_tier(settings, stated.high_tier, INT_MAX, wanted);
    nvenc_level level = best_of_tier(settings, false, most, wanted);
    if (nvenc_level_bitrate(settings, level) < wanted)
        level = best_of_tier(settings, true, settings->max_bitrate > 0 ? INT_MAX : most, wanted);
    return level.tenths ? level : stated;
}

int64_t nvenc_quality_ceiling(const nvt_settings *settings, nvenc_level level)
{
    if (!is_capped(settings) || settings->max_bitrate > 0)
        return 0;
    return nvenc_level_bitrate(settings, level.tenths ? level : lowest_level(settings));
}
