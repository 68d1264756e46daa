/** @file
 *  Finds what a container has lost. Demuxers pass over most damage in silence, and a job must not call that success. */
#ifndef NVT_TRANSCODE_INPUT_DAMAGE_H
#define NVT_TRANSCODE_INPUT_DAMAGE_H

#include "transcode/common/message_list.h"
#include "transcode/input/timestamps.h"

/** Start it zeroed. */
typedef struct nvt_damage {
    int holes;               /* places where something is missing for certain */
    int doubts;              /* transport streams' packet counts that skipped, with no gap in time */
    bool cut;                /* the input ends early */
    double missing;          /* by this many seconds, if that is known */
    int64_t block, position; /* in bytes, the start and the end of the furthest packet */
    int64_t reached;         /* the latest time of any stream */
    int64_t video_dts;       /* the latest, in its stream's time base */
    int64_t skipped;         /* bytes that no packet accounts for yet */
    int packets_since;
    bool gap_since;
    uint8_t doubted_lately[NVT_MAX_STREAMS];
} nvt_damage;

/** Whether damage detection needs the packets of every stream, wanted or not. */
bool nvt_damage_needs_all(const AVFormatContext *format);

void nvt_damage_packet(nvt_damage *damage, const AVFormatContext *format, const AVPacket *packet, nvt_advance step);

/** At the end of the input. @p path is NULL unless it is a file. */
void nvt_damage_end(nvt_damage *damage, AVFormatContext *format, AVStream *video, const char *path);

/** @param decoder_checks whether the video's decoder would have noticed a broken picture. */
void nvt_damage_tell(const nvt_damage *damage, bool decoder_checks, nvt_message_list *losses);

#endif
