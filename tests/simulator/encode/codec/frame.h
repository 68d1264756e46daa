/** @file
 *  What H.264 and HEVC share. Both code blocks of 16x16, each flat intra or moved by whole pixels from one reference,
 *  in slices of whole rows, with no loop filter. */
#ifndef NVSIM_CODEC_FRAME_H
#define NVSIM_CODEC_FRAME_H

#include "codec.h"

enum { COUNTER_BITS = 16 }; /* of frame_num and of the picture order count */

struct reference {
    struct picture *picture;
    uint64_t timestamp;
    int order, frame_num, temporal_id;
    int long_term; /* an index plus one, or 0 */
    bool usable;
};

/** The picture being coded. */
struct frame {
    const struct stream_format *format;
    struct picture_request request;
    struct picture *decoded;
    int frame_num, idr_count;
    int idr_long_term; /* H.264 can give an IDR only index 0, so indices count from the one it was given */
    struct reference references[MAX_REFERENCES]; /* oldest first */
    int reference_count;
    const struct reference *past, *future; /* blocks predict from the first; the second only makes a B slice whole */
    const struct reference *evicted;
};

/** One block, with the rows of its slice. Neighbours outside the slice are NULL. */
struct block {
    const struct frame *frame;
    int column, row, qp;
    const struct motion *left, *above, *above_left, *above_right;
    struct motion *motion;
    uint16_t prediction[3][BLOCK * BLOCK];
    int16_t residual[3][BLOCK * BLOCK]; /* rows of BLOCK, whatever the plane's block size */
};

void block_start(struct block *b, const struct frame *frame, int column, int row, int first_row);

/** Whether @p motion stays inside the picture, and inside its refreshed part where that matters. */
bool block_may_move(const struct block *b, struct motion motion);

/** Sets the block's motion, favouring @p cheap, which costs no bits. */
void block_choose(struct block *b, struct motion cheap);
void block_predict_inter(struct block *b);

/** Source minus prediction. Returns the sum of its magnitudes. */
int block_subtract(struct block *b, int plane);

/** Stores prediction plus residual, or the prediction alone, as the decoded block. */
void block_store(struct block *b, int plane, bool with_residual);

static inline uint16_t *block_samples(const struct picture *p, int plane, int column, int row)
{
    return p->plane[plane] + ((ptrdiff_t)row * p->stride[plane] + column) * p->block[plane];
}

static inline bool is_inter(const struct motion *motion)
{
    return motion && !motion->intra;
}

static inline bool same_motion(struct motion a, struct motion b)
{
    return a.x == b.x && a.y == b.y && a.intra == b.intra;
}

/** What a depth above 8 bits adds to a QP. */
static inline int qp_depth_offset(const struct stream_format *format)
{
    return 6 * (format->depth - 8);
}

void h264_headers(const struct stream_format *format, struct bits *out);
void h264_slice_header(const struct frame *frame, int first_row, struct bits *b);
void h264_slice_data(const struct frame *frame, int first_row, int end_row, struct bits *b);

/** Writes @p count levels with CAVLC and returns how many are not zero. @p context is -1 for chroma DC. */
int h264_put_levels(struct bits *b, const int16_t *levels, int count, int context);

void hevc_nal_header(struct bits *b, int type, int temporal_id);
void hevc_headers(const struct stream_format *format, struct bits *out);
void hevc_slice_header(const struct frame *frame, int first_row, struct bits *b);
void hevc_slice_data(const struct frame *frame, int first_row, int end_row, struct bits *b);

/** The start of the VUI, which is the same in both: aspect, colour and chroma siting. */
void put_vui_picture(struct bits *b, const struct stream_format *format);

/** The cropping flag and offsets, likewise. */
void put_cropping(struct bits *b, const struct stream_format *format);

#endif
