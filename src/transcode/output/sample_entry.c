#include "transcode/output/sample_entry.h"

#include "bitstream/nal.h"

#include <libavutil/intreadwrite.h>
#include <libavutil/pixdesc.h>

void nvt_sample_entry_start(nvt_sample_entry *entry, const AVCodecParameters *video)
{
    enum AVCodecID id = video->codec_id;
    *entry = (nvt_sample_entry){.codec = id == AV_CODEC_ID_HEVC  ? NVT_HEVC
                                         : id == AV_CODEC_ID_AV1 ? NVT_AV1
                                                                 : NVT_H264};
    if (video->extradata_size > 0)
        nvt_parameter_sets_find(entry->codec, video->extradata, video->extradata_size, &entry->sets);
}

int nvt_set_parameter_sets(AVCodecParameters *video, const nvt_parameter_sets *sets)
{
    uint8_t *data = av_mallocz(sets->size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!data)
        return AVERROR(ENOMEM);
    av_free(video->extradata);
    video->extradata = memcpy(data, sets->data, sets->size);
    video->extradata_size = (int)sets->size;
    return 0;
}

int nvt_sample_entry_pack(nvt_sample_entry *entry, AVCodecParameters *video)
{
    const AVPixFmtDescriptor *pixels = av_pix_fmt_desc_get(video->format);
    if (entry->codec != NVT_HEVC || entry->sets.size == 0 || !pixels)
        return 0;
    nvt_packing packing = {.codec = NVT_HEVC,
                           .headers = NVT_HEADERS_NONE,
                           .length_prefixed = true,
                           .deep = pixels->comp[0].depth > 8,
                           .full_chroma = pixels->log2_chroma_w == 0};
    nvt_writer writer = {.codec = NVT_HEVC};
    nvt_put_headers(&writer, &packing, &entry->sets);
    writer = (nvt_writer){.data = av_mallocz(writer.size + AV_INPUT_BUFFER_PADDING_SIZE), .codec = NVT_HEVC};
    if (!writer.data)
        return AVERROR(ENOMEM);
    nvt_put_headers(&writer, &packing, &entry->sets);
    av_free(video->extradata);
    video->extradata = writer.data;
    video->extradata_size = (int)writer.size;
    entry->length_prefixed = true;
    return 0;
}

static bool is_parameter_set(nvt_nal_kind kind)
{
    return kind == NVT_NAL_VPS || kind == NVT_NAL_SPS || kind == NVT_NAL_PPS;
}

/* @p sets, which may be NULL, replace the packet's own. */
static void put_annex_b(nvt_writer *writer, const AVPacket *packet, const nvt_parameter_sets *sets)
{
    nvt_nal_reader units = {writer->codec, packet->data, packet->data + packet->size, 0};
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);) {
        if (sets && unit.kind != NVT_NAL_DELIMITER) {
            nvt_put_parameter_sets(writer, sets);
            sets = NULL;
        }
        if (!is_parameter_set(unit.kind))
            nvt_put_nal(writer, unit.data, unit.size);
    }
}

static void put_sample(nvt_writer *writer, const AVPacket *packet, const nvt_parameter_sets *sets)
{
    enum { H264_DELIMITER = 9, HEVC_DELIMITER = 35 };
    size_t size = packet->size, first = size > 4 ? 4 + (size_t)AV_RB32(packet->data) : SIZE_MAX;
    bool delimited = first <= size && (writer->codec == NVT_H264 ? (packet->data[4] & 31) == H264_DELIMITER
                                                                 : (packet->data[4] >> 1 & 63) == HEVC_DELIMITER);
    size_t before = delimited ? first : 0;
    nvt_put_bytes(writer, packet->data, before);
    nvt_put_parameter_sets(writer, sets);
    nvt_put_bytes(writer, packet->data + before, size - before);
}

typedef void put_fn(nvt_writer *writer, const AVPacket *packet, const nvt_parameter_sets *sets);

static int rebuild(AVPacket *packet, put_fn *put, nvt_writer writer, const nvt_parameter_sets *sets)
{
    put(&writer, packet, sets);
    AVBufferRef *buffer = av_buffer_allocz(writer.size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!buffer)
        return AVERROR(ENOMEM);
    writer.data = buffer->data;
    writer.size = 0;
    put(&writer, packet, sets);
    av_buffer_unref(&packet->buf);
    packet->buf = buffer;
    packet->data = buffer->data;
    packet->size = (int)writer.size;
    return 0;
}

static bool adopt(nvt_sample_entry *entry, const nvt_parameter_sets *sets)
{
    if (entry->sets.size == 0 || nvt_parameter_sets_equal(sets, &entry->sets))
        return false;
    entry->sets = *sets;
    entry->changes++;
    return true;
}

bool nvt_sample_entry_update(nvt_sample_entry *entry, const AVPacket *packet)
{
    nvt_parameter_sets own;
    return entry->sets.size > 0 && nvt_parameter_sets_find(entry->codec, packet->data, packet->size, &own) &&
           adopt(entry, &own);
}

int nvt_sample_entry_fit(nvt_sample_entry *entry, AVPacket *packet)
{
    if (entry->sets.size == 0)
        return 0;
    nvt_parameter_sets own;
    bool has_sets = nvt_parameter_sets_find(entry->codec, packet->data, packet->size, &own);
    bool changed = has_sets && adopt(entry, &own);
    entry->bare_packets += entry->changes == 0;
    /* AV1 has its sequence header in every key frame. */
    bool wanted = entry->changes > 0 && (has_sets || (packet->flags & AV_PKT_FLAG_KEY));
    if (entry->codec == NVT_AV1 || (!has_sets && !wanted && !entry->length_prefixed))
        return changed;
    nvt_writer writer = {.codec = entry->codec, .length_prefixed = entry->length_prefixed};
    int code = rebuild(packet, put_annex_b, writer, wanted ? &entry->sets : NULL);
    return code < 0 ? code : changed;
}

int nvt_sample_entry_restore(const nvt_sample_entry *entry, AVPacket *packet)
{
    if (entry->codec == NVT_AV1)
        return 0;
    return rebuild(packet, put_sample, (nvt_writer){.codec = entry->codec, .length_prefixed = true}, &entry->sets);
}

uint32_t nvt_sample_entry_type(enum AVCodecID codec, bool in_band)
{
    if (codec == AV_CODEC_ID_HEVC)
        return in_band ? MKTAG('h', 'e', 'v', '1') : MKTAG('h', 'v', 'c', '1');
    return codec == AV_CODEC_ID_H264 && in_band ? MKTAG('a', 'v', 'c', '3') : 0;
}

/* Each array of the record says in its first bit whether it holds all the sets of its kind. */
void nvt_hvcc_allow_in_band(uint8_t *record, const uint8_t *end)
{
    enum { ARRAY_COUNT_AT = 22 };
    if (end - record <= ARRAY_COUNT_AT)
        return;
    uint8_t *at = record + ARRAY_COUNT_AT + 1;
    for (int arrays = record[ARRAY_COUNT_AT]; arrays > 0 && end - at >= 3; arrays--) {
        *at &= 0x7f;
        int units = AV_RB16(at + 1);
        for (at += 3; units > 0 && end - at >= 2; units--)
            at += FFMIN(2 + AV_RB16(at), end - at);
    }
}

void nvt_sample_entry_allow_in_band(uint8_t *header, size_t size)
{
    enum { TYPE_AT = 16 }; /* after the table's type, version and count, and the entry's size */
    const uint8_t *end = header + size;
    uint8_t *table = memmem(header, size, "stsd", 4);
    if (!table || end - table < TYPE_AT + 4)
        return;
    bool hevc = memcmp(table + TYPE_AT, "hvc1", 4) == 0;
    if (hevc || memcmp(table + TYPE_AT, "avc1", 4) == 0)
        AV_WL32(table + TYPE_AT, nvt_sample_entry_type(hevc ? AV_CODEC_ID_HEVC : AV_CODEC_ID_H264, true));
    uint8_t *record = hevc ? memmem(table, end - table, "hvcC", 4) : NULL;
    if (record)
        nvt_hvcc_allow_in_band(record + 4, end);
}
