#include "bitstream/sei.h"

/* Each kind's SEI payload type, and its AV1 metadata type. */
typedef struct kind {
    int sei, av1;
} kind;
static const kind ITU_T_T35 = {4, 4}, UNREGISTERED = {5, 0}, DISPLAY = {137, 2}, LIGHT = {144, 1};

enum { H264_SEI = 6, HEVC_PREFIX_SEI = 39, OBU_METADATA_WITH_SIZE = 5 << 3 | 2, TRAILING_BITS = 0x80, MAX_SMALL = 128 };

static bool replace(void *field, bool *present, const nvt_side_data *queued)
{
    if (!queued || (*present && memcmp(field, queued->data, queued->size) == 0))
        return false;
    memcpy(field, queued->data, queued->size);
    return *present = true;
}

bool nvt_hdr_update(nvt_hdr *hdr, const nvt_side_data *list)
{
    bool changed = replace(&hdr->display, &hdr->has_display, nvt_side_data_find(list, NVT_SIDE_MASTERING_DISPLAY));
    return replace(&hdr->light, &hdr->has_light, nvt_side_data_find(list, NVT_SIDE_LIGHT_LEVEL)) || changed;
}

/* Two zeros must not be followed by a byte below 4, which would look like a start code. */
static void put_escaped(nvt_writer *writer, unsigned byte, int *zeros)
{
    if (*zeros == 2 && byte < 4) {
        nvt_put_number(writer, 3, 1);
        *zeros = 0;
    }
    nvt_put_number(writer, byte, 1);
    *zeros = byte ? 0 : *zeros + 1;
}

static void put_sei(nvt_writer *writer, int type, const uint8_t *payload, size_t size, int layer)
{
    if (writer->codec == NVT_H264)
        nvt_put_number(writer, H264_SEI, 1);
    else
        nvt_put_number(writer, HEVC_PREFIX_SEI << 9 | (unsigned)(layer + 1), 2);
    int zeros = 0;
    put_escaped(writer, (unsigned)type, &zeros);
    for (size_t i = 0; i < size / 255; i++)
        put_escaped(writer, 255, &zeros);
    put_escaped(writer, size % 255, &zeros);
    for (size_t i = 0; i < size; i++)
        put_escaped(writer, payload[i], &zeros);
    put_escaped(writer, TRAILING_BITS, &zeros);
}

/* AV1 gets only payloads so small that their size is one byte. */
static void put_message(nvt_writer *writer, kind type, const uint8_t *payload, size_t size, int layer)
{
    if (writer->codec == NVT_AV1) {
        nvt_put_number(writer, OBU_METADATA_WITH_SIZE, 1);
        nvt_put_number(writer, size + 2, 1);
        nvt_put_number(writer, (unsigned)type.av1, 1);
        nvt_put_bytes(writer, payload, size);
        nvt_put_number(writer, TRAILING_BITS, 1);
        return;
    }
    nvt_writer counter = {.codec = writer->codec};
    put_sei(&counter, type.sei, payload, size, layer);
    nvt_put_prefix(writer, counter.size);
    put_sei(writer, type.sei, payload, size, layer);
}

static uint64_t rescale(uint64_t value, uint64_t to, uint64_t from, uint64_t most)
{
    uint64_t result = (value * to + from / 2) / from;
    return result < most ? result : most;
}

/* SEI lists green, blue and red in our units. AV1 lists red, green and blue in 1/65536, the highest luminance in 1/256
 * cd/m² and the lowest in 1/16384. */
static void put_display(nvt_writer *writer, const nvt_mastering_display *display, int layer)
{
    bool av1 = writer->codec == NVT_AV1;
    const uint16_t *points[] = {av1 ? display->red : display->green, av1 ? display->green : display->blue,
                                av1 ? display->blue : display->red, display->white};
    uint8_t bytes[MAX_SMALL];
    nvt_writer payload = {.data = bytes};
    for (int i = 0; i < 8; i++)
        nvt_put_number(&payload, rescale(points[i / 2][i % 2], av1 ? 65536 : 50000, 50000, UINT16_MAX), 2);
    nvt_put_number(&payload, rescale(display->max_luminance, av1 ? 256 : 10000, 10000, UINT32_MAX), 4);
    nvt_put_number(&payload, rescale(display->min_luminance, av1 ? 16384 : 10000, 10000, UINT32_MAX), 4);
    put_message(writer, DISPLAY, bytes, payload.size, layer);
}

static void put_light(nvt_writer *writer, const nvt_light_level *light, int layer)
{
    uint8_t bytes[4];
    nvt_put_number(&(nvt_writer){.data = bytes}, (uint32_t)light->max_content << 16 | light->max_average, 4);
    put_message(writer, LIGHT, bytes, sizeof bytes, layer);
}

/* As ATSC A/53 part 4 wraps them. */
static void put_captions(nvt_writer *writer, const nvt_side_data *captions, int layer)
{
    enum { PROCESS_CC_DATA = 0x40, MARKER = 0xff };
    static const uint8_t atsc[] = {0xb5, 0x00, 0x31, 'G', 'A', '9', '4', 3};
    uint8_t bytes[MAX_SMALL];
    nvt_writer payload = {.data = bytes};
    nvt_put_bytes(&payload, atsc, sizeof atsc);
    nvt_put_number(&payload, (PROCESS_CC_DATA | captions->size / 3) << 8 | MARKER, 2);
    nvt_put_bytes(&payload, captions->data, captions->size);
    nvt_put_number(&payload, MARKER, 1);
    put_message(writer, ITU_T_T35, bytes, payload.size, layer);
}

/* The list is newest first, and captions must keep their order. */
static void put_list(nvt_writer *writer, const nvt_side_data *list, int layer)
{
    if (!list)
        return;
    put_list(writer, list->next, layer);
    if (list->type == NVT_SIDE_CAPTIONS)
        put_captions(writer, list, layer);
    else if (list->type == NVT_SIDE_USER_SEI && writer->codec != NVT_AV1)
        put_message(writer, UNREGISTERED, list->data, list->size, layer);
}

void nvt_put_sei(nvt_writer *writer, const nvt_hdr *hdr, const nvt_side_data *list, int layer)
{
    if (hdr && hdr->has_display)
        put_display(writer, &hdr->display, layer);
    if (hdr && hdr->has_light)
        put_light(writer, &hdr->light, layer);
    put_list(writer, list, layer);
}
