/* Delimiters, messages and filler, and the syntax that H.264's and HEVC's parameter sets share. */
#include "av1.h"
#include "frame.h"

static void start_unit(struct bits *b, enum codec codec, int h264_type, int hevc_type, int temporal_id)
{
    if (codec == CODEC_H264)
        put_bits(b, 8, h264_type);
    else
        hevc_nal_header(b, hevc_type, temporal_id);
}

static void end_unit(struct bits *b, struct bits *out)
{
    put_trailing(b);
    put_nal(out, b);
    bits_free(b);
}

void put_delimiter(enum codec codec, int temporal_id, struct bits *out)
{
    if (codec == CODEC_AV1) {
        av1_start_obu(out, AV1_UNIT_DELIMITER, 0);
        return;
    }
    struct bits b = {0};
    start_unit(&b, codec, 9, 35, temporal_id);
    put_bits(&b, 3, 2); /* slices may be I, P or B */
    end_unit(&b, out);
}

static void put_sei_number(struct bits *b, size_t number)
{
    put_repeated(b, 255, number / 255);
    put_bits(b, 8, number % 255);
}

void put_message(enum codec codec, int temporal_id, uint32_t type, const uint8_t *data, size_t size, struct bits *out)
{
    if (codec == CODEC_AV1) {
        av1_start_obu(out, AV1_UNIT_METADATA, size + 2);
        put_bits(out, 8, type & 127);
        put_bytes(out, data, size);
        put_trailing(out);
        return;
    }
    struct bits b = {0};
    start_unit(&b, codec, 6, 39, temporal_id);
    put_sei_number(&b, type);
    put_sei_number(&b, size);
    put_bytes(&b, data, size);
    end_unit(&b, out);
}

void put_filler(enum codec codec, int temporal_id, size_t size, struct bits *out)
{
    const size_t framing = 7;
    if (size <= framing)
        return;
    if (codec == CODEC_AV1) {
        av1_start_obu(out, AV1_UNIT_PADDING, size - framing + 1);
        put_repeated(out, 255, size - framing);
        put_trailing(out);
        return;
    }
    struct bits b = {0};
    start_unit(&b, codec, 12, 38, temporal_id);
    put_repeated(&b, 255, size - framing);
    end_unit(&b, out);
}

void put_cropping(struct bits *b, const struct stream_format *format)
{
    int unit = format->full_chroma ? 1 : 2;
    int right = (-format->width & (BLOCK - 1)) / unit, bottom = (-format->height & (BLOCK - 1)) / unit;
    put_flag(b, right || bottom);
    if (right || bottom) {
        put_ue(b, 0);
        put_ue(b, right);
        put_ue(b, 0);
        put_ue(b, bottom);
    }
}

void put_vui_picture(struct bits *b, const struct stream_format *format)
{
    put_flag(b, format->sar_num);
    if (format->sar_num) {
        put_bits(b, 8, 255); /* spelled out */
        put_bits(b, 16, format->sar_num);
        put_bits(b, 16, format->sar_den);
    }
    put_flag(b, false); /* overscan */
    put_flag(b, format->has_signal_type);
    if (format->has_signal_type) {
        put_bits(b, 3, format->video_format);
        put_flag(b, format->full_range);
        put_flag(b, format->has_colour);
        if (format->has_colour) {
            put_bits(b, 8, format->primaries);
            put_bits(b, 8, format->transfer);
            put_bits(b, 8, format->matrix);
        }
    }
    put_flag(b, format->has_chroma_location);
    if (format->has_chroma_location) {
        put_ue(b, format->chroma_location);
        put_ue(b, format->chroma_location);
    }
}
