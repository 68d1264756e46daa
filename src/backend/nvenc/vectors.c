#include "backend/nvenc/vectors.h"

#include "backend/nvenc/limits.h"

#include <string.h>

/* Positions and sides are in blocks of the grid. */
typedef struct grid {
    nvt_vector *vectors;
    int columns, rows;
} grid;

enum { MACROBLOCK = 2, TREE_BLOCK = 4 };

static bool inside(const grid *field, int x, int y)
{
    return x < field->columns && y < field->rows;
}

static void put(const grid *field, int x, int y, NV_ENC_MVECTOR vector)
{
    if (inside(field, x, y))
        field->vectors[y * field->columns + x] = (nvt_vector){vector.mvx, vector.mvy, 1};
}

static void put_macroblock(const grid *field, int x, int y, const NV_ENC_H264_MV_DATA *record)
{
    /* The vector of each quarter, for the partitions 16x16, 8x8, 16x8 and 8x16. */
    static const uint8_t parts[4][4] = {{0, 0, 0, 0}, {0, 1, 2, 3}, {0, 0, 1, 1}, {0, 1, 0, 1}};
    enum { TYPE_P = 1, TYPE_B = 3 };
    if (record->mbType != TYPE_P && record->mbType != TYPE_B)
        return;
    for (int i = 0; i < 4; i++)
        put(field, x + i % 2, y + i / 2, record->mv[parts[record->partitionType & 3][i]]);
}

static bool read_h264(const grid *field, const NV_ENC_H264_MV_DATA *records, size_t count)
{
    if (count < (size_t)nvenc_blocks(field->columns, MACROBLOCK) * nvenc_blocks(field->rows, MACROBLOCK))
        return false;
    for (int y = 0; y < field->rows; y += MACROBLOCK)
        for (int x = 0; x < field->columns; x += MACROBLOCK)
            put_macroblock(field, x, y, records++);
    return true;
}

static void put_unit(const grid *field, int x, int y, int side, const NV_ENC_HEVC_MV_DATA *record)
{
    /* Where each partition mode cuts the unit, in quarters of its side; 4 is no cut. */
    static const struct {
        uint8_t x, y;
    } cuts[8] = {{4, 4}, {4, 2}, {2, 4}, {2, 2}, {4, 1}, {4, 3}, {1, 4}, {3, 4}};
    int cut_x = cuts[record->partitionMode & 7].x, cut_y = cuts[record->partitionMode & 7].y;
    for (int i = 0; record->cuType != 0 && i < side * side; i++) {
        int column = i % side, row = i / side;
        int right = 4 * column >= cut_x * side, below = 4 * row >= cut_y * side;
        put(field, x + column, y + row, record->mv[cut_x < 4 ? right + 2 * below : below]);
    }
}

/* The even bits of a place in z-order. */
static int unweave(int place)
{
    return (place & 1) | (place >> 1 & 2);
}

/* Lays one tree block's units out in z-order. At the picture's edge, units that do not add up to a whole tree block
 * are taken to leave out what lies outside, as HEVC itself does. */
static void put_tree_block(const grid *field, int x, int y, const NV_ENC_HEVC_MV_DATA *records, size_t count)
{
    enum { AREA = TREE_BLOCK * TREE_BLOCK };
    size_t area = 0;
    for (size_t i = 0; i < count; i++)
        area += 1U << 2 * (records[i].cuSize & 3);
    int place = 0;
    for (size_t i = 0; i < count; i++) {
        while (area < AREA && place < AREA && !inside(field, x + unweave(place), y + unweave(place >> 1)))
            place++;
        if (place >= AREA)
            return;
        int side = records[i].cuSize < 2 ? 1 << records[i].cuSize : TREE_BLOCK;
        put_unit(field, x + unweave(place), y + unweave(place >> 1), side, &records[i]);
        place += side * side;
    }
}

/* The buffer may hold stale records after the last tree block, so the picture's size says when to stop. */
static bool read_hevc(const grid *field, const NV_ENC_HEVC_MV_DATA *records, size_t count)
{
    size_t next = 0;
    for (int y = 0; y < field->rows; y += TREE_BLOCK) {
        for (int x = 0; x < field->columns; x += TREE_BLOCK) {
            size_t first = next;
            while (next < count && !records[next].lastCUInCTB)
                next++;
            if (next++ == count)
                return false;
            put_tree_block(field, x, y, records + first, next - first);
        }
    }
    return true;
}

bool nvenc_read_vectors(nvt_codec codec, const void *records, size_t size, int columns, int rows, nvt_vector *vectors)
{
    grid field = {vectors, columns, rows};
    memset(vectors, 0, sizeof *vectors * columns * rows);
    return codec == NVT_H264 ? read_h264(&field, records, size / sizeof(NV_ENC_H264_MV_DATA))
                             : read_hevc(&field, records, size / sizeof(NV_ENC_HEVC_MV_DATA));
}
