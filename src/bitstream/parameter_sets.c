#include "bitstream/parameter_sets.h"

#include "bitstream/nal.h"

nvt_packing nvt_packing_of(const nvt_settings *settings)
{
    /* AV1 in MP4 needs its sequence header in each key frame too. */
    return (nvt_packing){.codec = settings->codec,
                         .headers = settings->codec == NVT_AV1 ? NVT_HEADERS_REPEAT : settings->headers,
                         .refresh_period = settings->intra_refresh.frames,
                         .length_prefixed = settings->bitstream == NVT_LENGTH_PREFIXED,
                         .delimited = settings->aud,
                         .deep = settings->bit_depth == NVT_DEPTH_10,
                         .full_chroma = settings->chroma == NVT_CHROMA_444};
}

bool nvt_parameter_sets_find(nvt_codec codec, const uint8_t *data, size_t size, nvt_parameter_sets *sets)
{
    static const unsigned complete[] = {
        [NVT_H264] = 1 << NVT_NAL_SPS | 1 << NVT_NAL_PPS,
        [NVT_HEVC] = 1 << NVT_NAL_VPS | 1 << NVT_NAL_SPS | 1 << NVT_NAL_PPS,
        [NVT_AV1] = 1 << NVT_NAL_SPS,
    };
    uint8_t found[NVT_MAX_HEADERS];
    nvt_writer writer = {.data = found, .codec = codec};
    nvt_nal_reader units = {codec, data, data + size, 0};
    unsigned seen = 0;
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit) && unit.kind < NVT_NAL_PICTURE;) {
        if (!(complete[codec] & 1U << unit.kind))
            continue;
        if (writer.size + 4 + unit.size > sizeof found)
            return false;
        nvt_put_nal(&writer, unit.data, unit.size);
        seen |= 1U << unit.kind;
    }
    if (seen != complete[codec])
        return false;
    memcpy(sets->data, found, sets->size = writer.size);
    return true;
}

bool nvt_parameter_sets_equal(const nvt_parameter_sets *a, const nvt_parameter_sets *b)
{
    return a->size == b->size && memcmp(a->data, b->data, a->size) == 0;
}

static nvt_nal_reader walk(nvt_codec codec, const nvt_parameter_sets *sets)
{
    return (nvt_nal_reader){codec, sets->data, sets->data + sets->size, 0};
}

void nvt_put_parameter_sets(nvt_writer *writer, const nvt_parameter_sets *sets)
{
    nvt_nal_reader units = walk(writer->codec, sets);
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);)
        nvt_put_nal(writer, unit.data, unit.size);
}

/* The first bytes of the SPS without their escapes; zeros where it is shorter. */
static void read_sps(nvt_nal_reader units, uint8_t *bytes, size_t count)
{
    nvt_nal_unit unit = {0};
    while (unit.kind != NVT_NAL_SPS && nvt_nal_next(&units, &unit))
        continue;
    memset(bytes, 0, count);
    for (size_t from = 0, to = 0; from < unit.size && to < count; from++)
        if (from < 2 || unit.data[from] != 3 || unit.data[from - 1] || unit.data[from - 2])
            bytes[to++] = unit.data[from];
}

/* How many units of a kind there are, in @p bytes bytes and with @p high_bits set; then each, after its size. */
static void put_array(nvt_writer *writer, nvt_nal_reader units, nvt_nal_kind kind, unsigned high_bits, int bytes)
{
    unsigned count = 0;
    nvt_nal_unit unit;
    for (nvt_nal_reader counted = units; nvt_nal_next(&counted, &unit);)
        count += unit.kind == kind;
    nvt_put_number(writer, high_bits | count, bytes);
    while (nvt_nal_next(&units, &unit)) {
        if (unit.kind == kind) {
            nvt_put_number(writer, unit.size, 2);
            nvt_put_bytes(writer, unit.data, unit.size);
        }
    }
}

/* The chroma format and the two bit depths, each under reserved ones. */
static void put_sample_format(nvt_writer *writer, const nvt_packing *packing)
{
    nvt_put_number(writer, 0xfc | (packing->full_chroma ? 3 : 1), 1);
    nvt_put_number(writer, packing->deep ? 0xfafa : 0xf8f8, 2);
}

/* The records are those of ISO/IEC 14496-15. */
static void put_avcc(nvt_writer *writer, const nvt_packing *packing, nvt_nal_reader units)
{
    enum { HIGH_PROFILE = 100 };
    uint8_t sps[4];
    read_sps(units, sps, sizeof sps);
    nvt_put_number(writer, 1, 1);
    nvt_put_bytes(writer, sps + 1, 3); /* profile, constraints, level */
    nvt_put_number(writer, 0xff, 1);   /* lengths take four bytes */
    put_array(writer, units, NVT_NAL_SPS, 0xe0, 1);
    put_array(writer, units, NVT_NAL_PPS, 0, 1);
    if (sps[1] >= HIGH_PROFILE) {
        put_sample_format(writer, packing);
        nvt_put_number(writer, 0, 1); /* no SPS extensions */
    }
}

static void put_hvcc(nvt_writer *writer, const nvt_packing *packing, nvt_nal_reader units)
{
    enum { VPS_TYPE = 32, COMPLETE = 0x80 };
    uint8_t sps[15];
    read_sps(units, sps, sizeof sps);
    nvt_put_number(writer, 1, 1);
    nvt_put_bytes(writer, sps + 3, 12);  /* profile, tier and level */
    nvt_put_number(writer, 0xf000fc, 3); /* nothing is promised of parallel decoding */
    put_sample_format(writer, packing);
    nvt_put_number(writer, 0, 2); /* nor of the frame rate */
    unsigned layers = (sps[2] >> 1 & 7U) + 1, nested = sps[2] & 1U;
    nvt_put_number(writer, (layers & 7) << 3 | nested << 2 | 3, 1);
    nvt_put_number(writer, 3, 1);
    for (unsigned i = 0; i < 3; i++) {
        nvt_put_number(writer, (packing->headers == NVT_HEADERS_NONE ? COMPLETE : 0) | (VPS_TYPE + i), 1);
        put_array(writer, units, NVT_NAL_VPS + i, 0, 2);
    }
}

void nvt_put_headers(nvt_writer *writer, const nvt_packing *packing, const nvt_parameter_sets *sets)
{
    if (!packing->length_prefixed)
        nvt_put_bytes(writer, sets->data, sets->size);
    else if (packing->codec == NVT_H264)
        put_avcc(writer, packing, walk(NVT_H264, sets));
    else
        put_hvcc(writer, packing, walk(NVT_HEVC, sets));
}
