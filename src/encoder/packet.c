#include "encoder/packet.h"

#include "bitstream/nal.h"

#include <stdlib.h>

typedef struct packet_parts {
    const nvt_packing *packing;
    const uint8_t *data;
    size_t size;
    const nvt_parameter_sets *sets;
    bool drop_own_sets; /* those in the data, which `sets` equals */
    bool with_sets;     /* in the packet's data */
    bool announce_sets; /* in the packet's headers */
    const nvt_hdr *hdr; /* or NULL */
    const nvt_side_data *side_data;
} packet_parts;

enum { PADDING = 64 };

static nvt_packet_node *allocate(size_t size, size_t headers_size)
{
    nvt_packet_node *node = malloc(sizeof *node + size + PADDING + (headers_size ? headers_size + PADDING : 0));
    if (!node)
        return NULL;
    *node = (nvt_packet_node){.packet = {.data = node->bytes, .size = size, .qp = -1, .headers_size = headers_size}};
    memset(node->bytes + size, 0, PADDING);
    if (headers_size) {
        node->packet.headers = node->bytes + size + PADDING;
        memset(node->bytes + size + PADDING + headers_size, 0, PADDING);
    }
    return node;
}

void nvt_packet_free(const nvt_packet **packet)
{
    if (!packet)
        return;
    free((void *)*packet);
    *packet = NULL;
}

nvt_packet_node *nvt_packet_node_empty(void)
{
    return allocate(0, 0);
}

static size_t write_headers(uint8_t *data, const nvt_packing *packing, const nvt_parameter_sets *sets)
{
    nvt_writer writer = {.data = data};
    nvt_put_headers(&writer, packing, sets);
    return writer.size;
}

nvt_packet_node *nvt_packet_node_of_headers(const nvt_packing *packing, const nvt_parameter_sets *sets)
{
    nvt_packet_node *node = allocate(write_headers(NULL, packing, sets), 0);
    if (node)
        write_headers(node->bytes, packing, sets);
    return node;
}

/* Metadata goes before the first slice; in AV1, where hidden frames come first, before the frame that is shown. */
static const uint8_t *metadata_place(const packet_parts *parts)
{
    nvt_nal_reader units = {parts->packing->codec, parts->data, parts->data + parts->size, 0};
    const uint8_t *place = NULL;
    if (!parts->hdr && !parts->side_data)
        return NULL;
    for (nvt_nal_unit unit; (!place || units.codec == NVT_AV1) && nvt_nal_next(&units, &unit);)
        if (unit.kind >= NVT_NAL_PICTURE)
            place = unit.data;
    return place;
}

/* It must come first. But libavcodec puts x264's own SEI before it, and x265 leaves it out at an IDR. */
static void put_delimiter(nvt_writer *writer, nvt_nal_reader units, bool wanted)
{
    static const uint8_t h264[] = {0x09, 0xf0}, hevc[] = {0x46, 0x01, 0x50};
    nvt_nal_unit unit = {0};
    for (int i = 0; i < 2 && unit.kind == NVT_NAL_OTHER; i++)
        nvt_nal_next(&units, &unit);
    if (unit.kind == NVT_NAL_DELIMITER)
        nvt_put_nal(writer, unit.data, unit.size);
    else if (wanted && writer->codec == NVT_H264)
        nvt_put_nal(writer, h264, sizeof h264);
    else if (wanted && writer->codec == NVT_HEVC)
        nvt_put_nal(writer, hevc, sizeof hevc);
}

static size_t write_data(uint8_t *data, const packet_parts *parts, const uint8_t *place)
{
    nvt_writer writer = {
        .data = data, .codec = parts->packing->codec, .length_prefixed = parts->packing->length_prefixed};
    nvt_nal_reader units = {writer.codec, parts->data, parts->data + parts->size, 0};
    put_delimiter(&writer, units, parts->packing->delimited);
    if (parts->with_sets)
        nvt_put_parameter_sets(&writer, parts->sets);
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);) {
        if (place && unit.data == place) {
            int layer = writer.codec == NVT_HEVC && unit.size > 1 && unit.data[1] & 7 ? (unit.data[1] & 7) - 1 : 0;
            nvt_put_sei(&writer, parts->hdr, parts->side_data, layer);
        }
        bool is_set = unit.kind >= NVT_NAL_VPS && unit.kind <= NVT_NAL_PPS;
        if (unit.kind != NVT_NAL_DELIMITER && !(is_set && parts->drop_own_sets))
            nvt_put_nal(&writer, unit.data, unit.size);
    }
    return writer.size;
}

static nvt_packet_node *build(const packet_parts *parts)
{
    const uint8_t *place = metadata_place(parts);
    size_t size = write_data(NULL, parts, place);
    nvt_packet_node *node = allocate(size, parts->announce_sets ? write_headers(NULL, parts->packing, parts->sets) : 0);
    if (!node)
        return NULL;
    write_data(node->bytes, parts, place);
    if (parts->announce_sets)
        write_headers(node->bytes + size + PADDING, parts->packing, parts->sets);
    return node;
}

nvt_added_bytes nvt_packet_added_bytes(const nvt_packing *packing, const nvt_frame_props *props, const nvt_hdr *hdr,
                                       bool hdr_changed, size_t sets_size)
{
    nvt_writer own = {.codec = packing->codec}, repeated = own;
    nvt_put_sei(&own, NULL, props->side_data, 0);
    nvt_put_sei(&repeated, hdr, NULL, 0);
    size_t sets = props->flags & NVT_FRAME_HEADERS ? sets_size : 0;
    return (nvt_added_bytes){own.size + repeated.size, own.size + (hdr_changed ? repeated.size : 0) + sets};
}

/* Whether a receiver can join here. Under intra refresh there may never be another key frame. */
static bool is_entry_point(nvt_packetizer *packetizer, int period, const nvt_coded_picture *output, unsigned flags)
{
    bool wave = flags & NVT_FRAME_REFRESH || (period > 0 && output->id - packetizer->wave_start >= (uint64_t)period);
    if (output->key || wave)
        packetizer->wave_start = output->id;
    return output->key || wave;
}

nvt_packet_node *nvt_packetize(nvt_packetizer *packetizer, const nvt_packing *packing, const nvt_coded_picture *output,
                               const nvt_frame_props *props, const nvt_hdr *hdr, nvt_parameter_sets *sets)
{
    bool own = nvt_parameter_sets_find(packing->codec, output->data, output->size, sets);
    bool changed = !nvt_parameter_sets_equal(sets, &packetizer->sent);
    if (changed)
        packetizer->sent = *sets;
    bool due = packing->headers == NVT_HEADERS_REPEAT
                   ? is_entry_point(packetizer, packing->refresh_period, output, props->flags) || changed
                   : packing->headers == NVT_HEADERS_FIRST && changed;
    nvt_packet_node *node = build(&(packet_parts){.packing = packing,
                                                  .data = output->data,
                                                  .size = output->size,
                                                  .sets = sets,
                                                  .drop_own_sets = own,
                                                  .with_sets = due || props->flags & NVT_FRAME_HEADERS,
                                                  .announce_sets = changed,
                                                  .hdr = hdr,
                                                  .side_data = props->side_data});
    if (!node)
        return NULL;
    nvt_packet *packet = &node->packet;
    packet->pts = props->pts;
    packet->duration = props->duration;
    packet->opaque = props->opaque;
    packet->flags = output->key ? NVT_PACKET_KEY : 0;
    packet->type = output->type;
    packet->qp = output->qp;
    packet->temporal_layer = output->temporal_layer;
    return node;
}
