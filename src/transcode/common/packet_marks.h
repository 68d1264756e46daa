/** @file
 *  What a job adds to packets, beside libavcodec's own flags and side data. */
#ifndef NVT_TRANSCODE_COMMON_PACKET_MARKS_H
#define NVT_TRANSCODE_COMMON_PACKET_MARKS_H

#include <libavcodec/avcodec.h>

/** The packet has no data, and stands for silence of its duration. Such audio is always encoded. */
#define NVT_PKT_FLAG_SILENCE (1 << 24)

/** A key frame only because its encoder replaces a failed one, so the other rungs have none here. */
#define NVT_PKT_FLAG_FAILOVER (1 << 25)

/** These flags hold one more than the picture's QP if its back end heeds bitrate_correction, and otherwise 0. */
#define NVT_PKT_QP_SHIFT 16
#define NVT_PKT_QP_FLAGS (63 << NVT_PKT_QP_SHIFT)

/** -1 if it has none. */
static inline int nvt_marked_qp(const AVPacket *packet)
{
    return ((packet->flags & NVT_PKT_QP_FLAGS) >> NVT_PKT_QP_SHIFT) - 1;
}

/** Side data of each audio packet from a later connection, which may have other audio: an nvt_audio_parameters. */
#define NVT_PKT_DATA_AUDIO_PARAMETERS ((enum AVPacketSideDataType)MKTAG('n', 'v', 't', 'A'))

typedef struct nvt_audio_parameters {
    enum AVCodecID codec;
    int rate, channels, block_align, bits_per_coded_sample;
    int extradata_size;
    uint8_t extradata[];
} nvt_audio_parameters;

#endif
