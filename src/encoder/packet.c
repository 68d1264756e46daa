#include "encoder/packet.h"

#include "backend/units.h"

#include <stdlib.h>

enum { PADDING = 64 };

static nvt_parcel *allocate(size_t size, size_t headers_size)
{
    nvt_parcel *parcel = malloc(sizeof *parcel + size + PADDING + (headers_size ? headers_size + PADDING : 0));
    if (!parcel)
        return NULL;
    *parcel = (nvt_parcel){.packet = {.data = parcel->bytes, .size = size, .qp = -1, .headers_size = headers_size}};
    memset(parcel->bytes + size, 0, PADDING);
    if (headers_size) {
        parcel->packet.headers = parcel->bytes + size + PADDING;
        memset(parcel->bytes + size + PADDING + headers_size, 0, PADDING);
    }
    return parcel;
}

void nvt_packet_free(const nvt_packet **packet)
{
    if (!packet)
        return;
    free((void *)*packet);
    *packet = NULL;
}

nvt_parcel *nvt_parcel_empty(void)
{
    return allocate(0, 0);
}

static size_t write_headers(uint8_t *data, const nvt_packing *packing, const nvt_parameter_sets *sets)
{
    nvt_writer writer = {.data = data};
    nvt_put_headers(&writer, packing, sets);
    return writer.size;
}

nvt_parcel *nvt_parcel_of_headers(const nvt_packing *packing, const nvt_parameter_sets *sets)
{
    nvt_parcel *parcel = allocate(write_headers(NULL, packing, sets), 0);
    if (parcel)
        write_headers(parcel->bytes, packing, sets);
    return parcel;
}

/* Metadata goes before the first slice; in AV1, where hidden frames come first, before the frame that is shown. */
static const uint8_t *metadata_place(const nvt_packet_parts *parts)
{
    nvt_units units = {parts->packing->codec, parts->data, parts->data + parts->size};
    const uint8_t *place = NULL;
    if (!parts->hdr && !parts->side_data)
        return NULL;
    for (nvt_unit unit; (!place || units.codec == NVT_AV1) && nvt_units_next(&units, &unit);)
        if (unit.kind >= NVT_UNIT_PICTURE)
            place = unit.data;
    return place;
}

/* It must come first. But libavcodec puts x264's own SEI before it, and x265 leaves it out at an IDR. */
static void put_delimiter(nvt_writer *writer, nvt_units units, bool wanted)
{
    static const uint8_t h264[] = {0x09, 0xf0}, hevc[] = {0x46, 0x01, 0x50};
    nvt_unit unit = {0};
    for (int i = 0; i < 2 && unit.kind == NVT_UNIT_OTHER; i++)
        nvt_units_next(&units, &unit);
    if (unit.kind == NVT_UNIT_DELIMITER)
        nvt_put_unit(writer, unit.data, unit.size);
    else if (wanted && writer->codec == NVT_H264)
        nvt_put_unit(writer, h264, sizeof h264);
    else if (wanted && writer->codec == NVT_HEVC)
        nvt_put_unit(writer, hevc, sizeof hevc);
}

static size_t write_data(uint8_t *data, const nvt_packet_parts *parts, const uint8_t *place)
{
    nvt_writer writer = {
        .data = data, .codec = parts->packing->codec, .length_prefixed = parts->packing->length_prefixed};
    nvt_units units = {writer.codec, parts->data, parts->data + parts->size};
    put_delimiter(&writer, units, parts->packing->delimited);
    if (parts->with_sets)
        nvt_put_parameter_sets(&writer, parts->sets);
    for (nvt_unit unit; nvt_units_next(&units, &unit);) {
        if (place && unit.data == place) {
            int layer = writer.codec == NVT_HEVC && unit.size > 1 && unit.data[1] & 7 ? (unit.data[1] & 7) - 1 : 0;
            nvt_put_metadata(&writer, parts->hdr, parts->side_data, layer);
        }
        bool is_set = unit.kind >= NVT_UNIT_VPS && unit.kind <= NVT_UNIT_PPS;
        if (unit.kind != NVT_UNIT_DELIMITER && !(is_set && parts->drop_own_sets))
            nvt_put_unit(&writer, unit.data, unit.size);
    }
    return writer.size;
}

nvt_parcel *nvt_parcel_build(const nvt_packet_parts *parts)
{
    const uint8_t *place = metadata_place(parts);
    size_t size = write_data(NULL, parts, place);
    nvt_parcel *parcel = allocate(size, parts->announce_sets ? write_headers(NULL, parts->packing, parts->sets) : 0);
    if (!parcel)
        return NULL;
    write_data(parcel->bytes, parts, place);
    if (parts->announce_sets)
        write_headers(parcel->bytes + size + PADDING, parts->packing, parts->sets);
    return parcel;
}
