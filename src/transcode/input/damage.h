/** @file
 *  Accounts for an input's streams: what the container declares against what its demuxer delivers. Demuxers pass over
 *  most damage in silence, and a job must not call that success.
 *
 *  A gap in a stream's time is a pause, unless other evidence makes it a loss: bytes that no packet accounts for, a
 *  break in the container's framing, a packet marked corrupt, or a container that cannot express a pause. At the end,
 *  what was delivered is held against the stated size, duration and index. */
#ifndef NVT_TRANSCODE_INPUT_DAMAGE_H
#define NVT_TRANSCODE_INPUT_DAMAGE_H

#include "transcode/common/message_list.h"
#include "transcode/input/framing.h"
#include "transcode/input/timestamps.h"

#define NVT_MAX_HOLES 16
#define NVT_OPEN_SKIPS 8
#define NVT_RECENT_PACKETS 4

typedef struct nvt_hole {
    int stream;
    int64_t from, to; /* on the input's clock */
} nvt_hole;

typedef struct nvt_hole_list {
    int count; /* may exceed those that are kept */
    nvt_hole kept[NVT_MAX_HOLES];
} nvt_hole_list;

/** Bytes between two packets. */
typedef struct nvt_skip {
    int64_t from, to;   /* the positions of those; the last of a lace has that of its first */
    int64_t left;       /* that no packet accounts for yet */
    int age;            /* in packets */
    int64_t time;       /* that the video had reached */
    nvt_hole_list gaps; /* in time, since then */
} nvt_skip;

typedef struct nvt_stream_account {
    int64_t packets, bytes;                /* 0 unless the job carries it */
    int64_t time, end;                     /* of its latest packet, in decoding order */
    int64_t shown_until;                   /* the end of all its packets, in order of display */
    int64_t dts;                           /* the highest, in the stream's time base */
    int64_t positions[NVT_RECENT_PACKETS]; /* of its latest packets, the oldest first; -1 for none */
    bool left_out;                         /* the job does not carry it */
    bool unfinished;                       /* its latest packet is only the start of a frame */
    int doubted;                           /* packets left in which a gap would confirm one marked corrupt */
    bool keyed;                            /* the latest of those was a key frame's */
    int64_t gap_at;                        /* where its latest gap began, or AV_NOPTS_VALUE */
} nvt_stream_account;

typedef struct nvt_damage {
    AVFormatContext *format;
    const AVStream *video;
    unsigned traits;
    nvt_framing framing;
    bool sought;            /* reading did not begin at the start */
    int64_t first_position; /* of the first packet, or -1 */
    int64_t key_position;   /* of the first key frame, or -1 */
    bool had_key;
    bool missed_key; /* a packet before that was one, and is damaged */

    nvt_hole_list holes;
    nvt_hole_list lost_start; /* apart, since a packet that comes late may yet disprove it */
    nvt_hole_list doubts;     /* pictures that may have lost a transport packet, which only a decoder can confirm */
    bool cut;                 /* the input ends early */
    double missing;           /* by this many seconds, if that is known */
    bool unlisted;            /* there is media that the index or the headers do not list */
    int64_t wanted;           /* from the input's start; holes beyond are outside the job's range */

    int64_t block, position; /* in bytes, the start and the end of the furthest packet */
    nvt_skip skip, open_skips[NVT_OPEN_SKIPS];
    unsigned next_open;
    bool holds_back; /* some packet has come behind a later one */
    int64_t skips;   /* how often bytes were passed over */

    nvt_stream_account streams[NVT_MAX_STREAMS];
} nvt_damage;

/** Begins anew, at the input's start or, if @p sought, elsewhere.
 *  @param wanted how far into the input the job's range reaches, or INT64_MAX. */
void nvt_damage_init(nvt_damage *damage, const nvt_source_info *info, const AVStream *video, bool sought,
                     int64_t wanted);

/** Whether it needs the packets of every stream, wanted or not. */
bool nvt_damage_needs_all(const nvt_damage *damage);

/** @param carried whether the job takes the packet's stream; another's holes are no loss. */
void nvt_damage_packet(nvt_damage *damage, const AVPacket *packet, bool carried, nvt_advance step);

/** The demuxer has said that it passed over something. */
void nvt_damage_unreadable(nvt_damage *damage);

/** What was found so far lies before the job's range. */
void nvt_damage_forgive(nvt_damage *damage);

/** The job does not carry this stream, though some of its packets may have been counted. */
void nvt_damage_leave_out(nvt_damage *damage, int stream);

/** At the end of an input that is not live. */
void nvt_damage_end(nvt_damage *damage);

/** Whether further packets must show if a gap within the job's range is a hole. */
bool nvt_damage_is_in_doubt(const nvt_damage *damage);

/** @param decoder_checks whether the video's decoder would have noticed a broken picture. */
void nvt_damage_tell(const nvt_damage *damage, bool decoder_checks, nvt_message_list *losses);

#endif
