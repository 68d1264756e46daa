/* The driver's motion records, in the shapes that a real search gives and a whole-picture shift does not. */
#include "backend/nvenc/vectors.h"
#include "support/test.h"

#include <string.h>

/* A picture of the field: a letter for each block's x, '.' where nothing matched, and a space after each row. */
static void expect(nvt_codec codec, const void *records, size_t size, int columns, int rows, const char *wanted)
{
    nvt_vector vectors[64];
    char drawn[128] = {0}, *next = drawn;
    memset(vectors, 0x55, sizeof vectors);
    REQUIRE(nvenc_read_vectors(codec, records, size, columns, rows, vectors));
    for (int i = 0; i < columns * rows; i++) {
        REQUIRE_EQ(vectors[i].y, -vectors[i].x);
        *next++ = (char)(vectors[i].matched ? vectors[i].x : '.' + vectors[i].x);
        if (i % columns == columns - 1 && i + 1 < columns * rows)
            *next++ = ' ';
    }
    REQUIRE_MSG(strcmp(drawn, wanted) == 0, "the field is %s, not %s", drawn, wanted);
    REQUIRE_EQ(vectors[columns * rows].x, 0x5555);
}

#define FROM(a) .mv = {{a, -(a)}, {(a) + 1, -(a)-1}, {(a) + 2, -(a)-2}, {(a) + 3, -(a)-3}}
#define MACROBLOCK(a, type, partition) ((NV_ENC_H264_MV_DATA){FROM(a), .mbType = (type), .partitionType = (partition)})
#define UNIT(a, size, mode, last)                                                                    \
    ((NV_ENC_HEVC_MV_DATA){FROM(a), .cuType = (a) != '.', .cuSize = (size), .partitionMode = (mode), \
                           .lastCUInCTB = (last)})

TEST(macroblocks_spread_their_partitions)
{
    const NV_ENC_H264_MV_DATA records[] = {MACROBLOCK('a', 1, 0), MACROBLOCK('e', 1, 1), MACROBLOCK('i', 0, 0),
                                           MACROBLOCK('m', 1, 2), MACROBLOCK('q', 1, 3), MACROBLOCK('u', 2, 0)};
    expect(NVT_H264, records, sizeof records, 6, 4, "aaef.. aagh.. mmqr.. nnqr..");
    expect(NVT_H264, records, sizeof records, 5, 3, "aaef. aagh. mmqr.");
}

TEST(coding_units_lie_in_z_order)
{
    const NV_ENC_HEVC_MV_DATA records[] = {UNIT('a', 1, 3, 0), UNIT('e', 0, 0, 0), UNIT('f', 0, 0, 0),
                                           UNIT('.', 0, 0, 0), UNIT('h', 0, 1, 0), UNIT('i', 1, 1, 0),
                                           UNIT('m', 1, 2, 1), UNIT('x', 2, 0, 1)};
    expect(NVT_HEVC, records, sizeof records, 4, 4, "abef cd.h iimn jjmn");
}

TEST(uneven_partitions_cut_at_a_quarter)
{
    const NV_ENC_HEVC_MV_DATA rows[] = {UNIT('a', 2, 4, 1), UNIT('m', 2, 5, 1)};
    expect(NVT_HEVC, rows, sizeof rows, 8, 4, "aaaammmm bbbbmmmm bbbbmmmm bbbbnnnn");
    const NV_ENC_HEVC_MV_DATA columns[] = {UNIT('a', 2, 6, 1), UNIT('m', 2, 7, 1)};
    expect(NVT_HEVC, columns, sizeof columns, 8, 1, "abbbmmmn");
}

TEST(an_edge_may_be_whole_or_cut)
{
    const NV_ENC_HEVC_MV_DATA whole[] = {UNIT('a', 1, 0, 0), UNIT('x', 1, 0, 0), UNIT('b', 1, 0, 0),
                                         UNIT('y', 1, 0, 1)};
    expect(NVT_HEVC, whole, sizeof whole, 2, 4, "aa aa bb bb");
    const NV_ENC_HEVC_MV_DATA cut[] = {UNIT('a', 1, 0, 0), UNIT('b', 1, 0, 1)};
    expect(NVT_HEVC, cut, sizeof cut, 2, 4, "aa aa bb bb");
}

TEST(too_few_records_are_refused)
{
    nvt_vector vectors[32];
    const NV_ENC_H264_MV_DATA macroblocks[] = {MACROBLOCK('a', 1, 0)};
    REQUIRE(!nvenc_read_vectors(NVT_H264, macroblocks, sizeof macroblocks, 3, 2, vectors));
    const NV_ENC_HEVC_MV_DATA units[] = {UNIT('a', 2, 0, 1), UNIT('b', 1, 0, 0)};
    REQUIRE(!nvenc_read_vectors(NVT_HEVC, units, sizeof units, 8, 4, vectors));
}
