/* What each generation can do, and how fast. */
#include "setup.h"

struct features features_of(int card, enum codec codec)
{
    const struct nvsim_card *c = nvsim_card(card);
    int branch = nvsim_settings()->driver_branch;
    bool maxwell = c->encoder >= NVSIM_MAXWELL, pascal = c->encoder >= NVSIM_PASCAL;
    bool turing = c->encoder >= NVSIM_TURING, ada = c->encoder >= NVSIM_ADA, blackwell = c->encoder == NVSIM_BLACKWELL;
    bool h264 = codec == CODEC_H264, av1 = codec == CODEC_AV1;
    bool full = h264 ? maxwell : pascal && !av1; /* each codec gained these a generation after it came */
    struct features f = {.present = c->engines[NVSIM_NVENC] && (av1 ? ada : h264 || maxwell),
                         .full_chroma = full,
                         .deep = h264 ? blackwell : pascal,
                         .lossless = full,
                         .motion_only = full,
                         .weighted = pascal && !av1,
                         .lookahead = maxwell,
                         .temporal_aq = h264 ? maxwell : turing,
                         .many_references = turing,
                         .temporal_filter = turing,
                         .split_frame = ada && !h264,
                         .temporal_layers = av1              ? 3
                                            : turing || h264 ? 4
                                                             : 0,
                         .max_size = pascal ? 8192 : 4096};
    if (h264) {
        f.fields = !turing || blackwell;
        f.b_frames = blackwell && branch >= 610 ? 7 : 4;
        f.b_reference_modes = branch >= 510 ? 3 : 2;
        f.long_terms = 8;
        f.min_width = turing ? 145 : 33;
        f.min_height = turing ? 49 : 17;
        f.max_size = 4096;
        f.max_level = 62;
    } else if (codec == CODEC_HEVC) {
        f.b_frames = turing ? 5 : 0;
        f.b_reference_modes = turing ? 3 : 0;
        f.long_terms = 7;
        f.min_width = turing ? 129 : 65;
        f.min_height = 33;
        f.max_level = 186;
    } else {
        f.b_frames = blackwell && branch >= 610 ? 31 : 7;
        f.b_reference_modes = blackwell && branch >= 610 ? 7 : 3;
        f.long_terms = branch >= 550 ? 6 : branch >= 525 ? 2 : 0;
        f.min_width = 192;
        f.min_height = 128;
        f.max_level = 23;
    }
    return f;
}

/* Frames of 1080p a second for one engine: P1, P3, P5 and P7, each for low latency and then for high quality. */
static const int speeds[3][NVSIM_BLACKWELL + 1][8] = {
    [CODEC_H264] = {[NVSIM_PASCAL] = {667, 692, 649, 398, 363, 327, 321, 250},
                    [NVSIM_TURING] = {855, 833, 600, 602, 271, 264, 229, 207},
                    [NVSIM_AMPERE] = {868, 846, 613, 617, 273, 266, 231, 213},
                    [NVSIM_ADA] = {910, 885, 652, 647, 291, 283, 247, 211},
                    [NVSIM_BLACKWELL] = {977, 948, 718, 708, 323, 317, 264, 227}},
    [CODEC_HEVC] = {[NVSIM_PASCAL] = {539, 506, 442, 443, 370, 371, 345, 260},
                    [NVSIM_TURING] = {932, 920, 463, 552, 305, 334, 306, 171},
                    [NVSIM_AMPERE] = {943, 939, 467, 557, 307, 335, 308, 171},
                    [NVSIM_ADA] = {1055, 1037, 494, 706, 343, 411, 343, 181},
                    [NVSIM_BLACKWELL] = {1134, 1119, 529, 947, 506, 521, 464, 181}},
    [CODEC_AV1] = {[NVSIM_ADA] = {1090, 741, 774, 549, 512, 440, 356, 323},
                   [NVSIM_BLACKWELL] = {1076, 957, 798, 678, 624, 552, 395, 401}}};

/* The video clocks at which those were measured; Blackwell's is not known. */
static const int clocks[NVSIM_BLACKWELL + 1] = {[NVSIM_PASCAL] = 1708, 1950, 1950, 2415};

int64_t engine_time(int card, const struct setup *setup)
{
    const struct nvsim_card *c = nvsim_card(card);
    /* NVIDIA gives no figures for what came before Pascal. */
    int generation = c->encoder == NVSIM_HOPPER ? NVSIM_ADA : max_int(c->encoder, NVSIM_PASCAL);
    const int *speed = speeds[setup->format.codec][generation] + !setup->low_latency;
    int below = (setup->preset - 1) & ~1, above = setup->preset & ~1; /* an even preset lies between two columns */
    double seconds = 0.5 / speed[below] + 0.5 / speed[above];
    if (clocks[generation] && c->video_clock)
        seconds = seconds * clocks[generation] / c->video_clock;
    return (int64_t)(1e9 * seconds * setup->format.width * setup->format.height / (1920 * 1080));
}
