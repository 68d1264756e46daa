/* A byte of settings, some side data, and a back end's output: packing it stays in bounds and loses no picture. */
#include "fuzz.h"

#include "bitstream/nal.h"
#include "encoder/packet.h"

enum { SIDE_BYTES = 24 };

/* The bytes in picture units. */
static size_t walk(nvt_codec codec, const uint8_t *data, size_t size)
{
    nvt_nal_reader units = {codec, data, data + size, 0};
    const uint8_t *end = data;
    size_t picture_bytes = 0;
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit); end = unit.data + unit.size) {
        CHECK(unit.size > 0 && unit.data >= end && unit.size <= (size_t)(data + size - unit.data));
        picture_bytes += unit.kind >= NVT_NAL_PICTURE ? unit.size : 0;
    }
    return picture_bytes;
}

static void check_lengths(const nvt_packet *packet)
{
    size_t at = 0;
    while (at + 4 < packet->size) {
        const uint8_t *bytes = packet->data + at;
        at += 4 + ((size_t)bytes[0] << 24 | (size_t)bytes[1] << 16 | (size_t)bytes[2] << 8 | bytes[3]);
    }
    CHECK(at == packet->size);
}

static nvt_side_data *side_data(nvt_side_type type, const uint8_t bytes[SIDE_BYTES], nvt_side_data *next)
{
    nvt_side_data *queued = malloc(sizeof *queued + SIDE_BYTES);
    CHECK(queued);
    *queued = (nvt_side_data){.next = next, .type = type, .size = SIDE_BYTES};
    memcpy(queued->data, bytes, SIDE_BYTES);
    return queued;
}

static void pack(const nvt_packing *packing, const nvt_coded_picture *picture, unsigned flags,
                 const uint8_t side[SIDE_BYTES])
{
    nvt_hdr hdr = {.has_display = true, .has_light = true};
    memcpy(&hdr.display, side, sizeof hdr.display);
    memcpy(&hdr.light, side, sizeof hdr.light);
    nvt_side_data *list = side_data(NVT_SIDE_USER_SEI, side, side_data(NVT_SIDE_CAPTIONS, side, NULL));
    nvt_frame_props props = {.flags = flags, .side_data = list};
    nvt_packet_node *node =
        nvt_packetize(&(nvt_packetizer){0}, packing, picture, &props, &hdr, &(nvt_parameter_sets){0});
    CHECK(node);
    nvt_codec codec = packing->codec;
    if (packing->length_prefixed)
        check_lengths(&node->packet);
    else if (codec != NVT_AV1) /* an OBU that was cut short swallows whatever is put after it */
        CHECK(walk(codec, node->packet.data, node->packet.size) == walk(codec, picture->data, picture->size));
    free(node);
    free(list->next);
    free(list);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t bits, side[SIDE_BYTES];
    fuzz_take(&data, &size, &bits, 1);
    fuzz_take(&data, &size, side, sizeof side);
    nvt_codec codec = (bits & 3) % NVT_CODEC_COUNT;
    nvt_packing packing = {.codec = codec,
                           .length_prefixed = codec != NVT_AV1 && bits & 4,
                           .deep = bits & 8,
                           .headers = bits & 16 ? NVT_HEADERS_REPEAT : NVT_HEADERS_FIRST};
    walk(codec, data, size);

    nvt_parameter_sets sets = {0}, again = {0};
    bool found = nvt_parameter_sets_find(codec, data, size, &sets);
    if (found) {
        CHECK(nvt_parameter_sets_find(codec, sets.data, sets.size, &again) && nvt_parameter_sets_equal(&sets, &again));
        free(nvt_packet_node_of_headers(&packing, &sets));
    }
    pack(&packing, &(nvt_coded_picture){.data = data, .size = size}, bits & 32 ? NVT_FRAME_HEADERS : 0, side);
    return 0;
}
