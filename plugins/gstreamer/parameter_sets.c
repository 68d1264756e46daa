#include "parameter_sets.h"

#include <gst/pbutils/codec-utils.h>

/* A record has a version byte and then the fields that open an SPS: 3 bytes in H.264, 12 in H.265. */
enum { H264_FIELDS = 3, H265_FIELDS = 12 };
enum { H264_IDR_SLICE = 5, H264_SPS = 7, H265_SPS = 33, H264_HIGH = 100 };

/* Copies the SPS's first fields without their escapes. False if they are not all there. */
static bool read_sps(GstNvtCodecId codec, const guint8 *data, size_t size, guint8 *fields, size_t wanted)
{
    size_t at = 3;
    while (at < size && !(data[at - 3] == 0 && data[at - 2] == 0 && data[at - 1] == 1 &&
                          (codec == GST_NVT_H264 ? (data[at] & 31) == H264_SPS : data[at] >> 1 == H265_SPS)))
        at++;
    size_t count = 0;
    /* H.265 has a longer NAL header, and one byte of other fields. */
    for (at += codec == GST_NVT_H264 ? 1 : 3; at < size && count < wanted; at++)
        if (!(data[at] == 3 && data[at - 1] == 0 && data[at - 2] == 0))
            fields[count++] = data[at];
    return count == wanted;
}

GstNvtConformance gst_nvt_read_conformance(GstNvtCodecId codec, const guint8 *headers, size_t size, bool record)
{
    guint8 copy[H265_FIELDS];
    size_t count = codec == GST_NVT_H264 ? H264_FIELDS : H265_FIELDS;
    if (codec == GST_NVT_AV1 || (record ? size <= count : !read_sps(codec, headers, size, copy, count)))
        return (GstNvtConformance){0};
    const guint8 *fields = record ? headers + 1 : copy;
    if (codec == GST_NVT_H264)
        return (GstNvtConformance){gst_codec_utils_h264_get_profile(fields, count),
                                   gst_codec_utils_h264_get_level(fields, count), NULL};
    return (GstNvtConformance){gst_codec_utils_h265_get_profile(fields, count),
                               gst_codec_utils_h265_get_level(fields, count),
                               gst_codec_utils_h265_get_tier(fields, count)};
}

bool gst_nvt_has_record(const GstNvtFormat *format)
{
    return !g_str_has_suffix(format->stream_format, "-stream");
}

/* Where the flags of a High SPS are among the units before the first slice; 0 if there is none. */
static size_t find_constraints(const guint8 *data, size_t size, bool length_prefixed)
{
    for (size_t at = length_prefixed ? 4 : 3; at + 2 < size;) {
        bool starts = length_prefixed || (data[at - 3] == 0 && data[at - 2] == 0 && data[at - 1] == 1);
        int type = data[at] & 31;
        if (starts && type <= H264_IDR_SLICE)
            break;
        if (starts && type == H264_SPS)
            return data[at + 1] == H264_HIGH ? at + 2 : 0;
        at += length_prefixed ? (size_t)GST_READ_UINT32_BE(data + at - 4) + 4 : 1;
    }
    return 0;
}

void gst_nvt_constrain_headers(const GstNvtFormat *format, guint8 *headers, size_t size)
{
    enum { RECORD_FLAGS = 2, RECORD_SPS_FLAGS = 10 };
    if (!format->constraints)
        return;
    if (!gst_nvt_has_record(format)) {
        size_t at = find_constraints(headers, size, false);
        if (at)
            headers[at] |= format->constraints;
    } else if (size > RECORD_SPS_FLAGS && headers[1] == H264_HIGH) {
        headers[RECORD_FLAGS] |= format->constraints;
        headers[RECORD_SPS_FLAGS] |= format->constraints;
    }
}

GstBuffer *gst_nvt_constrain_packet(const GstNvtFormat *format, const nvt_packet *packet)
{
    size_t at = format->constraints ? find_constraints(packet->data, packet->size, gst_nvt_has_record(format)) : 0;
    if (!at)
        return NULL;
    guint8 *copy = g_memdup2(packet->data, packet->size);
    copy[at] |= format->constraints;
    return gst_buffer_new_wrapped(copy, packet->size);
}
