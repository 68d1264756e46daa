/** @file
 *  What a client asked for, in terms that no version of the API changes. */
#ifndef NVSIM_ENCODE_SETUP_H
#define NVSIM_ENCODE_SETUP_H

#include "codec/codec.h"
#include "common/nvsim.h"

/** What a card can do with a codec. */
struct features {
    bool present, fields, full_chroma, deep, lossless, motion_only, weighted, temporal_aq, many_references;
    bool lookahead, temporal_filter, split_frame;
    int b_frames, b_reference_modes, long_terms, temporal_layers;
    int min_width, min_height, max_size, max_level;
};

struct features features_of(int card, enum codec codec);

/** QPs are from 0 to 51 for every codec, by picture type with IDR counted as I. */
struct rate_setup {
    bool constant_qp, constant_rate, filler;
    int qp[3], min_qp[3], max_qp[3];
    double quality, frame_rate;
    double average, peak, buffer, initial_fullness; /* in bits; 0 when not given */
};

struct setup {
    struct stream_format format;
    struct rate_setup rate;
    int input_depth; /* 0 where the API has no such field */
    int max_width, max_height;
    uint32_t gop, idr_period;
    int p_interval, lookahead, b_reference_mode;
    int preset;       /* 1 to 7 */
    int filter_delay; /* outputs that must be pending before one is locked; 0 where the lookahead alone decides */
    bool ghosts;      /* B-frames come out broken */
    bool low_latency, motion_only, fields, counts_frames;
    int strips, max_cu_size, rate_mode, slice_mode, slice_data, map_mode;
    bool delimiters, no_headers, repeat_headers, layer_prefixes, mastering, light_level;
    bool refresh, single_slice_refresh, recovery_points, trusts_long_terms;
    uint32_t refresh_period, refresh_length;
};

static inline int b_frames_of(const struct setup *setup)
{
    return max_int(setup->p_interval - 1, 0);
}

/** The side of the blocks in which QP maps and slices are counted. */
static inline int map_block_size(enum codec codec)
{
    return BLOCK << codec;
}

/** Sets the level, and perhaps the tier, as the driver does when left to: the lowest that holds the format's size and
 *  frame rate, and this bitrate. */
void choose_level(struct stream_format *format, double bitrate);

/** Whether the driver has the format's level, and takes its size and these bitrates there. */
bool level_holds(const struct stream_format *format, double average, double peak);

/** The most bits a second at the format's level and tier. */
double level_bitrate(const struct stream_format *format);

/** How long one engine takes over a picture, in nanoseconds. */
int64_t engine_time(int card, const struct setup *setup);

#endif
