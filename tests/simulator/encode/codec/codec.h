/** @file
 *  Turns pictures into H.264, HEVC or AV1. It knows nothing of NVENC: the caller picks each picture's type and QP,
 *  hands the pictures over in coded order, and gets each one's bytes at once. */
#ifndef NVSIM_CODEC_CODEC_H
#define NVSIM_CODEC_CODEC_H

#include "bits.h"

enum codec { CODEC_H264, CODEC_HEVC, CODEC_AV1 };
enum picture_type { PICTURE_P, PICTURE_B, PICTURE_I, PICTURE_IDR }; /* as NVENC numbers them */
enum { BLOCK = 16, MAX_REFERENCES = 16 };

/** All that the parameter sets say. Only ints, so that two can be compared as bytes. */
struct stream_format {
    int codec, width, height, depth, full_chroma, lossless;
    int profile, constraints, level, tier;
    int references, long_terms, reorder, temporal_layers, weighted;
    int cb_offset, cr_offset, initial_qp;
    int vps_id, sps_id, pps_id;
    int rate_num, rate_den, sar_num, sar_den;
    int has_signal_type, video_format, full_range, has_colour, primaries, transfer, matrix;
    int has_chroma_location, chroma_location;
};

/** How a block was predicted. Vectors are in whole pixels. */
struct motion {
    int16_t x, y;
    bool intra;
};

/** Three planes, padded to whole blocks. */
struct picture {
    int columns, rows;
    int block[3], stride[3]; /* a block's side, and a row's length, in samples */
    uint16_t *plane[3];
    struct motion *motion;
};

struct picture_request {
    enum picture_type type;
    const struct picture *source; /* NULL gives a token: a header with no picture behind it */
    int qp;                       /* 0 to 51 for every codec */
    int order;                    /* in display order, since the last IDR */
    uint64_t timestamp;
    bool is_reference, layer_prefix; /* the prefix is a unit before each H.264 slice that names its layer */
    int temporal_id, slices;
    int refresh_from, refresh_to; /* these rows are intra, and those above predict from refreshed rows alone */
    const int8_t *qp_map;         /* an offset for each block */
    int mark_long_term;           /* an index plus one, or 0 */
    uint32_t use_long_terms;      /* a bitmap of indices, or 0 */
    bool invalidates;
    uint64_t invalid_from; /* pictures from this timestamp on are no references any more */
};

struct picture_result {
    enum picture_type type; /* I when no reference was left */
    int qp, slices;
    uint32_t long_terms_used;
};

struct coder;

struct coder *coder_create(const struct stream_format *format);
void coder_destroy(struct coder *coder);

/** Appends the parameter sets in Annex B form, or AV1's sequence header. */
void coder_headers(const struct stream_format *format, struct bits *out);

/** Replaces @p out with the picture's slices or frame. H.264 and HEVC may code it again, at another QP, until
 *  coder_commit() makes the last attempt count. */
struct picture_result coder_encode(struct coder *coder, const struct picture_request *request, struct bits *out);
void coder_commit(struct coder *coder);

/** The units that go around a picture. A message is an SEI payload or a metadata OBU; a filler takes @p size bytes. */
void put_delimiter(enum codec codec, int temporal_id, struct bits *out);
void put_message(enum codec codec, int temporal_id, uint32_t type, const uint8_t *data, size_t size, struct bits *out);
void put_filler(enum codec codec, int temporal_id, size_t size, struct bits *out);

struct picture *picture_create(int width, int height, bool full_chroma);
void picture_destroy(struct picture *picture);

/** Fills the padding beyond @p width and @p height with the edge samples. */
void picture_pad(struct picture *picture, int width, int height);

/** The best match in @p reference for a luma block of @p source, by trying every vector up to @p range. */
struct motion search_everywhere(const struct picture *source, const struct picture *reference, int column, int row,
                                struct motion guess, int range, int *cost);

#endif
