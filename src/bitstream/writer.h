/** @file
 *  Appends to a buffer, or with none only counts, so that one function both measures and writes. */
#ifndef NVT_BITSTREAM_WRITER_H
#define NVT_BITSTREAM_WRITER_H

#include "core/settings.h"

#include <string.h>

typedef struct nvt_writer {
    uint8_t *data;
    size_t size;
    nvt_codec codec;
    bool length_prefixed;
} nvt_writer;

static inline void nvt_put_bytes(nvt_writer *writer, const void *bytes, size_t count)
{
    if (writer->data)
        memcpy(writer->data + writer->size, bytes, count);
    writer->size += count;
}

/** The low @p count bytes, the highest first. */
static inline void nvt_put_number(nvt_writer *writer, uint64_t value, int count)
{
    while (count-- > 0)
        nvt_put_bytes(writer, &(uint8_t){(uint8_t)(value >> 8 * count)}, 1);
}

/** What goes before a NAL unit of this size. An OBU needs nothing. */
static inline void nvt_put_prefix(nvt_writer *writer, size_t size)
{
    if (writer->codec != NVT_AV1)
        nvt_put_number(writer, writer->length_prefixed ? size : 1, 4);
}

static inline void nvt_put_nal(nvt_writer *writer, const uint8_t *data, size_t size)
{
    nvt_put_prefix(writer, size);
    nvt_put_bytes(writer, data, size);
}

#endif
