/* Motion estimation alone. A vector leads from a block to its match in the reference, in quarters of a pixel. */
#include "session.h"

enum { RANGE = 32 };

static NV_ENC_MVECTOR vector_of(struct motion motion)
{
    return (NV_ENC_MVECTOR){.mvx = 4 * motion.x, .mvy = 4 * motion.y};
}

/* One unit of 32x32 where its quarters agree, or else each quarter that lies in the picture. */
static void put_tree_block(const struct picture *picture, int column, int row, struct bits *out)
{
    NV_ENC_HEVC_MV_DATA units[4];
    int count = 0;
    bool agree = true;
    for (int y = row; y < min_int(row + 2, picture->rows); y++)
        for (int x = column; x < min_int(column + 2, picture->columns); x++) {
            NV_ENC_MVECTOR vector = vector_of(picture->motion[y * picture->columns + x]);
            units[count++] = (NV_ENC_HEVC_MV_DATA){.mv = {vector}, .cuType = 1, .cuSize = 1};
            agree &= vector.mvx == units[0].mv[0].mvx && vector.mvy == units[0].mv[0].mvy;
        }
    if (agree && count == 4) {
        units[0].cuSize = 2;
        count = 1;
    }
    units[count - 1].lastCUInCTB = 1;
    put_bytes(out, units, count * sizeof *units);
}

void motion_search(const struct job *job, struct bits *out)
{
    const struct picture *picture = job->pictures[0];
    bool h264 = job->setup.format.codec == CODEC_H264;
    struct motion found = {0};
    for (int i = 0; i < picture->columns * picture->rows; i++) {
        int column = i % picture->columns, cost;
        if (i && !column)
            found = picture->motion[i - picture->columns];
        found = search_everywhere(picture, job->pictures[1], column, i / picture->columns, found, RANGE, &cost);
        picture->motion[i] = found;
        NV_ENC_H264_MV_DATA block = {.mv = {vector_of(found)}, .mbType = 1, .mbCost = cost};
        if (h264)
            put_bytes(out, &block, sizeof block);
    }
    for (int row = 0; !h264 && row < picture->rows; row += 2)
        for (int column = 0; column < picture->columns; column += 2)
            put_tree_block(picture, column, row, out);
}
