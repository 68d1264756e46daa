/** @file
 *  What a job adds to the audio packets of a live input whose absences are filled. Such audio is always encoded, so
 *  neither mark reaches a muxer. */
#ifndef NVT_TRANSCODE_COMMON_PACKET_MARKS_H
#define NVT_TRANSCODE_COMMON_PACKET_MARKS_H

#include <libavcodec/avcodec.h>

/** The packet has no data, and stands for silence of its duration. */
#define NVT_PKT_FLAG_SILENCE (1 << 24)

/** Side data of each packet from a later connection, which may have other audio: an nvt_audio_parameters. */
#define NVT_PKT_DATA_AUDIO_PARAMETERS ((enum AVPacketSideDataType)MKTAG('n', 'v', 't', 'A'))

typedef struct nvt_audio_parameters {
    enum AVCodecID codec;
    int rate, channels, block_align, bits_per_coded_sample;
    int extradata_size;
    uint8_t extradata[];
} nvt_audio_parameters;

#endif
