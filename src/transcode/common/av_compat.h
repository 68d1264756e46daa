/** @file
 *  What differs between the FFmpeg versions that jobs build with, from 4.4 on. */
#ifndef NVT_TRANSCODE_COMMON_AV_COMPAT_H
#define NVT_TRANSCODE_COMMON_AV_COMPAT_H

#include "core/av_packet.h"

#include <libavformat/avformat.h>
#include <libavutil/channel_layout.h>

#include <stdbool.h>

#define NVT_HAS_CHANNEL_LAYOUT (LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(57, 24, 100))
#define NVT_HAS_FRAME_FLAGS (LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(58, 7, 100))
#define NVT_HAS_PACKET_OPAQUE (LIBAVCODEC_VERSION_MAJOR >= 60)
#define NVT_HAS_CODED_SIDE_DATA (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100))
#define NVT_HAS_SUPPORTED_CONFIG (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100))

/* The channels of an AVFrame, AVCodecContext or AVCodecParameters: their count, and their AV_CH_* mask, which is 0 if
 * it is not known. */
#if NVT_HAS_CHANNEL_LAYOUT
#define nvt_av_channels(audio) ((audio)->ch_layout.nb_channels)
#define nvt_av_channel_mask(audio) av_channel_layout_subset(&(audio)->ch_layout, UINT64_MAX)
#define nvt_av_has_native_order(audio) ((audio)->ch_layout.order == AV_CHANNEL_ORDER_NATIVE)
#define nvt_av_set_channels(audio, mask) \
    (av_channel_layout_uninit(&(audio)->ch_layout), (void)av_channel_layout_from_mask(&(audio)->ch_layout, mask))
#else
#define nvt_av_channels(audio) ((audio)->channels)
#define nvt_av_channel_mask(audio) (nvt_av_has_native_order(audio) ? (audio)->channel_layout : 0)
#define nvt_av_has_native_order(audio) (av_popcount64((audio)->channel_layout) == (audio)->channels)
#define nvt_av_set_channels(audio, mask) \
    ((audio)->channel_layout = (mask), (void)((audio)->channels = av_popcount64((audio)->channel_layout)))
#endif

/** The usual speakers for 1 to 8 channels. */
static inline uint64_t nvt_av_default_mask(int channels)
{
#if NVT_HAS_CHANNEL_LAYOUT
    AVChannelLayout layout = {0};
    av_channel_layout_default(&layout, channels);
    return layout.u.mask;
#else
    return (uint64_t)av_get_default_channel_layout(channels);
#endif
}

/* FFmpeg 4 takes formats that are not const, and its io_close has no result. NVT_AV_IO_CLOSE(name, function) defines
 * the callback @p name, to be stored in the field NVT_AV_IO_CLOSE_FIELD, around a function that returns nothing. */
#if LIBAVFORMAT_VERSION_MAJOR >= 59
typedef const AVInputFormat nvt_av_input_format;
typedef const AVOutputFormat nvt_av_output_format;
#define NVT_AV_IO_CLOSE_FIELD io_close2
#define NVT_AV_IO_CLOSE(name, function)                       \
    static int name(AVFormatContext *format, AVIOContext *io) \
    {                                                         \
        function(format, io);                                 \
        return 0;                                             \
    }
#else
typedef AVInputFormat nvt_av_input_format;
typedef AVOutputFormat nvt_av_output_format;
#define NVT_AV_IO_CLOSE_FIELD io_close
#define NVT_AV_IO_CLOSE(name, function)                        \
    static void name(AVFormatContext *format, AVIOContext *io) \
    {                                                          \
        function(format, io);                                  \
    }

static inline int avformat_index_get_entries_count(const AVStream *stream)
{
    return stream->nb_index_entries;
}

static inline const AVIndexEntry *avformat_index_get_entry(AVStream *stream, int index)
{
    return index >= 0 && index < stream->nb_index_entries ? &stream->index_entries[index] : NULL;
}
#endif

/** What an AVIOContext's write function is given. */
#if LIBAVFORMAT_VERSION_MAJOR < 61
typedef uint8_t nvt_av_written_byte;
#else
typedef const uint8_t nvt_av_written_byte;
#endif

static inline bool nvt_av_is_key(const AVFrame *frame)
{
#if NVT_HAS_FRAME_FLAGS
    /* Some decoders say nothing of a picture, which earlier versions took for a key frame. */
    return (frame->flags & AV_FRAME_FLAG_KEY) || frame->pict_type == AV_PICTURE_TYPE_NONE;
#else
    return frame->key_frame;
#endif
}

static inline bool nvt_av_is_interlaced(const AVFrame *frame)
{
#if NVT_HAS_FRAME_FLAGS
    return frame->flags & AV_FRAME_FLAG_INTERLACED;
#else
    return frame->interlaced_frame;
#endif
}

static inline bool nvt_av_is_top_first(const AVFrame *frame)
{
#if NVT_HAS_FRAME_FLAGS
    return frame->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST;
#else
    return frame->top_field_first;
#endif
}

static inline void nvt_av_set_fields(AVFrame *frame, bool interlaced, bool top_first)
{
#if NVT_HAS_FRAME_FLAGS
    frame->flags &= ~(AV_FRAME_FLAG_INTERLACED | AV_FRAME_FLAG_TOP_FIELD_FIRST);
    frame->flags |= (interlaced ? AV_FRAME_FLAG_INTERLACED : 0) | (top_first ? AV_FRAME_FLAG_TOP_FIELD_FIRST : 0);
#else
    frame->interlaced_frame = interlaced;
    frame->top_field_first = top_first;
#endif
}

static inline int64_t *nvt_av_duration(AVFrame *frame)
{
#if LIBAVUTIL_VERSION_MAJOR >= 58
    return &frame->duration;
#else
    return &frame->pkt_duration;
#endif
}

/** Before a decoder is opened: lets a number travel from each packet to its frame. */
static inline void nvt_av_carry_tags(AVCodecContext *codec)
{
#if NVT_HAS_PACKET_OPAQUE
    codec->flags |= AV_CODEC_FLAG_COPY_OPAQUE;
#else
    (void)codec;
#endif
}

/** Makes frames refer to NVDEC's surfaces, as they always do in FFmpeg 5. Later ones would copy each picture once more,
 *  and not tell if that failed. */
static inline void nvt_av_lend_surfaces(AVCodecContext *codec)
{
#ifdef AV_HWACCEL_FLAG_UNSAFE_OUTPUT
    codec->hwaccel_flags |= AV_HWACCEL_FLAG_UNSAFE_OUTPUT;
#else
    (void)codec;
#endif
}

/** The decoder must have given all its frames before. */
static inline int nvt_av_send_tagged(AVCodecContext *codec, AVPacket *packet, int64_t tag)
{
#if NVT_HAS_PACKET_OPAQUE
    packet->opaque = (void *)(intptr_t)tag;
#else
    codec->reordered_opaque = tag;
#endif
    return avcodec_send_packet(codec, packet);
}

static inline int64_t nvt_av_tag(const AVFrame *frame)
{
#if NVT_HAS_PACKET_OPAQUE
    return (intptr_t)frame->opaque;
#else
    return frame->reordered_opaque;
#endif
}

static inline void nvt_av_retag(AVFrame *frame, int64_t tag)
{
#if NVT_HAS_PACKET_OPAQUE
    frame->opaque = (void *)(intptr_t)tag;
#else
    frame->reordered_opaque = tag;
#endif
}

/** NULL unless the stream has at least @p size bytes of it. */
static inline const AVPacketSideData *nvt_av_side_data(const AVStream *stream, enum AVPacketSideDataType type,
                                                       size_t size)
{
#if NVT_HAS_CODED_SIDE_DATA
    const AVPacketSideData *list = stream->codecpar->coded_side_data;
    int count = stream->codecpar->nb_coded_side_data;
#else
    const AVPacketSideData *list = stream->side_data;
    int count = stream->nb_side_data;
#endif
    for (int i = 0; i < count; i++)
        if (list[i].type == type && (size_t)list[i].size >= size)
            return &list[i];
    return NULL;
}

/** The border that the container hides, as 32-bit numbers for the top, bottom, left and right; NULL before FFmpeg 7.1.
 */
static inline const AVPacketSideData *nvt_av_cropping(const AVStream *stream)
{
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 10, 100)
    return nvt_av_side_data(stream, AV_PKT_DATA_FRAME_CROPPING, 16);
#else
    (void)stream;
    return NULL;
#endif
}

/** False if memory ran out. */
static inline bool nvt_av_add_side_data(AVStream *stream, enum AVPacketSideDataType type, const void *data, size_t size)
{
#if NVT_HAS_CODED_SIDE_DATA
    AVPacketSideData *entry = av_packet_side_data_new(&stream->codecpar->coded_side_data,
                                                      &stream->codecpar->nb_coded_side_data, type, size, 0);
    uint8_t *copy = entry ? entry->data : NULL;
#else
    uint8_t *copy = av_stream_new_side_data(stream, type, size);
#endif
    if (copy)
        memcpy(copy, data, size);
    return copy;
}

/** Ended by 0; NULL if the encoder takes any. */
static inline const int *nvt_av_sample_rates(const AVCodec *codec)
{
#if NVT_HAS_SUPPORTED_CONFIG
    const void *rates = NULL;
    avcodec_get_supported_config(NULL, codec, AV_CODEC_CONFIG_SAMPLE_RATE, 0, &rates, NULL);
    return rates;
#else
    return codec->supported_samplerates;
#endif
}

/** Ended by AV_SAMPLE_FMT_NONE; NULL if the encoder takes any. */
static inline const enum AVSampleFormat *nvt_av_sample_formats(const AVCodec *codec)
{
#if NVT_HAS_SUPPORTED_CONFIG
    const void *formats = NULL;
    avcodec_get_supported_config(NULL, codec, AV_CODEC_CONFIG_SAMPLE_FORMAT, 0, &formats, NULL);
    return formats;
#else
    return codec->sample_fmts;
#endif
}

#endif
