/** @file
 *  Finds what a container has lost. Demuxers pass over most damage in silence, and a job must not call that success. */
#ifndef NVT_TRANSCODE_AUDIT_H
#define NVT_TRANSCODE_AUDIT_H

#include "transcode/clock.h"
#include "transcode/notes.h"

/** Start it zeroed. */
typedef struct nvt_audit {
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
} nvt_audit;

/** Whether the audit needs the packets of every stream, wanted or not. */
bool nvt_audit_needs_all(const AVFormatContext *format);

void nvt_audit_packet(nvt_audit *audit, const AVFormatContext *format, const AVPacket *packet, nvt_advance step);

/** At the end of the input. @p path is NULL unless it is a file. */
void nvt_audit_end(nvt_audit *audit, AVFormatContext *format, AVStream *video, const char *path);

/** @param decoder_checks whether the video's decoder would have noticed a broken picture. */
void nvt_audit_tell(const nvt_audit *audit, bool decoder_checks, nvt_notes *losses);

#endif
