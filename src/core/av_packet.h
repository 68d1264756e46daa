/** @file
 *  libavcodec's packets, with the signature that av_packet_get_side_data() has from FFmpeg 5 on. */
#ifndef NVT_CORE_AV_PACKET_H
#define NVT_CORE_AV_PACKET_H

#include <libavcodec/avcodec.h>

#if LIBAVCODEC_VERSION_MAJOR < 59
static inline uint8_t *nvt_av_packet_side_data(const AVPacket *packet, enum AVPacketSideDataType type, size_t *size)
{
    int length = 0;
    uint8_t *data = av_packet_get_side_data(packet, type, &length);
    if (size)
        *size = (size_t)length;
    return data;
}
#define av_packet_get_side_data nvt_av_packet_side_data
#endif

#endif
