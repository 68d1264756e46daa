#include "transcode/input/picture_file.h"

#include <libavutil/intreadwrite.h>

#include <string.h>

/* The segments before the first scan are passed by their lengths, since they may hold a thumbnail's end marker. */
static bool jpeg_is_cut(const uint8_t *data, size_t size)
{
    enum { START_OF_SCAN = 0xda };
    size_t at = 2;
    while (at + 4 <= size && data[at] == 0xff && data[at + 1] != START_OF_SCAN)
        at += data[at + 1] == 0xff ? 1 : 2U + AV_RB16(data + at + 2);
    return at >= size || !memmem(data + at, size - at, "\xff\xd9", 2);
}

/* Behind the attributes a table lists the blocks, up to the first of them. A writer fills it in last. */
static bool exr_is_cut(const uint8_t *data, uint64_t size)
{
    enum { TILED = 2, DEEP_OR_MULTIPART = 8 | 16 };
    if (size < 8 || (data[5] & DEEP_OR_MULTIPART))
        return false;
    uint64_t at = 8, header = data[5] & TILED ? 20 : 8; /* a block's, which ends in the size of the rest */
    while (at < size && data[at]) {
        for (int words = 0; words < 2 && at < size; words++) /* its name and type */
            at += strnlen((const char *)data + at, size - at) + 1;
        at += 4 + (at + 4 <= size ? (uint64_t)AV_RL32(data + at) : 0);
    }
    uint64_t first = size;
    for (at++; at + 8 <= first; at += 8) {
        uint64_t block = AV_RL64(data + at);
        if (block <= at || block > size || block + header > size ||
            AV_RL32(data + block + header - 4) > size - block - header)
            return true;
        first = FFMIN(first, block);
    }
    return first == size;
}

bool nvt_picture_file_is_cut(enum AVCodecID codec, const uint8_t *data, size_t size)
{
    return codec == AV_CODEC_ID_MJPEG ? jpeg_is_cut(data, size) : codec == AV_CODEC_ID_EXR && exr_is_cut(data, size);
}
