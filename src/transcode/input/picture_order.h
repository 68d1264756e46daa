/** @file
 *  Raw HEVC has no times, and its decoder makes up for missing pictures in silence. Only a gap in the pictures' order
 *  counts, which are otherwise evenly spaced, shows that some are gone. */
#ifndef NVT_TRANSCODE_INPUT_PICTURE_ORDER_H
#define NVT_TRANSCODE_INPUT_PICTURE_ORDER_H

#include <libavcodec/avcodec.h>

#include <stdbool.h>

#define NVT_MAX_REORDERED 32

/** Start it zeroed. */
typedef struct nvt_picture_order {
    AVCodecParserContext *parser;
    AVCodecContext *codec;
    int waiting[NVT_MAX_REORDERED], count; /* sorted */
    bool started, has_last;
    int last;
    int64_t step;        /* the smallest so far, or 0 */
    int64_t steps, gaps; /* how many there were of that size, and larger */
    int run;             /* of larger ones in a row, which one hole among reordered pictures leaves */
    int64_t first_gap;   /* the pictures before it */
} nvt_picture_order;

/** NULL is the end. False if memory ran out. */
bool nvt_picture_order_add(nvt_picture_order *order, const AVPacket *packet);

/** Gaps that are frequent are the encoder's habit, and no loss. */
bool nvt_picture_order_has_gaps(const nvt_picture_order *order);

void nvt_picture_order_free(nvt_picture_order *order);

#endif
