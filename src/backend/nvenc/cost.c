#include "backend/nvenc/cost.h"

#include "driver/nvml.h"

#include <math.h>

#define FULL_HD (1920.0 * 1080.0)

enum { GENERATIONS = NVT_BLACKWELL + 1, LOW_LATENCY = 0, HIGH_QUALITY = 1 };

/* Frames a second of one engine at 1080p, 8-bit 4:2:0, from NVIDIA's NVENC Application Note: for p1, p3, p5 and p7,
 * each with low-latency and with high-quality tuning. */
static const short speeds[NVT_CODEC_COUNT][GENERATIONS][4][2] = {
    [NVT_H264][NVT_PASCAL] = {{667, 692}, {649, 398}, {363, 327}, {321, 250}},
    [NVT_H264][NVT_TURING] = {{855, 833}, {600, 602}, {271, 264}, {229, 207}},
    [NVT_H264][NVT_AMPERE] = {{868, 846}, {613, 617}, {273, 266}, {231, 213}},
    [NVT_H264][NVT_ADA] = {{910, 885}, {652, 647}, {291, 283}, {247, 211}},
    [NVT_H264][NVT_BLACKWELL] = {{977, 948}, {718, 708}, {323, 317}, {264, 227}},
    [NVT_HEVC][NVT_PASCAL] = {{539, 506}, {442, 443}, {370, 371}, {345, 260}},
    [NVT_HEVC][NVT_TURING] = {{932, 920}, {463, 552}, {305, 334}, {306, 171}},
    [NVT_HEVC][NVT_AMPERE] = {{943, 939}, {467, 557}, {307, 335}, {308, 171}},
    [NVT_HEVC][NVT_ADA] = {{1055, 1037}, {494, 706}, {343, 411}, {343, 181}},
    [NVT_HEVC][NVT_BLACKWELL] = {{1134, 1119}, {529, 947}, {506, 521}, {464, 181}},
    [NVT_AV1][NVT_ADA] = {{1090, 741}, {774, 549}, {512, 440}, {356, 323}},
    [NVT_AV1][NVT_BLACKWELL] = {{1076, 957}, {798, 678}, {624, 552}, {395, 401}},
};

/* The video clocks at which those were taken. Blackwell's is not stated, so its figures are not scaled. */
static const int clocks[GENERATIONS] = {
    [NVT_PASCAL] = 1708, [NVT_TURING] = 1950, [NVT_AMPERE] = 1950, [NVT_ADA] = 2415};

nvt_generation nvt_generation_of(int compute_major, int compute_minor)
{
    int capability = compute_major * 10 + compute_minor;
    if (capability >= 100)
        return NVT_BLACKWELL;
    if (capability >= 89)
        return NVT_ADA;
    if (capability >= 80)
        return NVT_AMPERE;
    return capability >= 75 ? NVT_TURING : NVT_PASCAL;
}

double nvt_engine_fps(const nvt_engine *engine, const nvt_settings *settings)
{
    nvt_generation generation = engine->generation;
    if (settings->codec == NVT_AV1 && generation < NVT_ADA)
        generation = NVT_ADA;
    int tuning = settings->tune == NVT_TUNE_LL || settings->tune == NVT_TUNE_ULL ? LOW_LATENCY : HIGH_QUALITY;
    const short(*row)[2] = speeds[settings->codec][generation];
    /* p2, p4 and p6 are taken to lie halfway between their neighbours. */
    int below = (settings->effort - 1) / 2, above = settings->effort / 2;
    double fps = (row[below][tuning] + row[above][tuning]) / 2.0;
    if (engine->clock > 0 && clocks[generation])
        fps *= (double)engine->clock / clocks[generation];
    double samples = (double)settings->size.width * settings->size.height;
    if (settings->chroma == NVT_CHROMA_444)
        samples *= 2;
    return fps * FULL_HD / fmax(samples, 1);
}

double nvenc_speed(const nvt_gpu *gpu, const nvt_settings *settings)
{
    const nvt_nvml_gpu *nvml = nvt_nvml_find(gpu->uuid);
    nvt_engine engine = {nvt_generation_of(gpu->compute_major, gpu->compute_minor), nvml ? nvml->video_clock : 0};
    return nvt_engine_fps(&engine, settings);
}

int64_t nvenc_memory(const nvt_settings *settings)
{
    const int64_t fixed = 128 << 20, pictures = 24 + (settings->lookahead > 0 ? settings->lookahead : 0);
    int64_t picture = (int64_t)settings->size.width * settings->size.height * 3;
    picture = settings->chroma == NVT_CHROMA_444 ? picture : picture / 2;
    return fixed + pictures * (settings->bit_depth == NVT_DEPTH_10 ? 2 * picture : picture);
}
