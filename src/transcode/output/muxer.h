/** @file
 *  libavformat's muxers, set up so that players take their output. Results are FFmpeg's codes. */
#ifndef NVT_TRANSCODE_OUTPUT_MUXER_H
#define NVT_TRANSCODE_OUTPUT_MUXER_H

#include "transcode/output/output.h"
#include "transcode/output/sample_entry.h"

/** How far an MPEG-TS clock runs ahead of decoding, which hardware players need to fill their buffers. */
#define NVT_TS_DELAY (AV_TIME_BASE * 7 / 10)

typedef enum nvt_muxing {
    NVT_MUX_FILE,      /* it need not play before it is finished */
    NVT_MUX_RECORDING, /* a file that plays at any moment, all but its last two seconds */
    NVT_MUX_STREAM,    /* nothing that is written can be changed */
} nvt_muxing;

/** Starts zeroed, and stays in one place. */
typedef struct nvt_muxer {
    AVFormatContext *format;
    const AVFormatContext *stream_list;
    nvt_muxing muxing;
    bool audio_may_lack; /* a track of live input or of a caller's may never have a packet */
    AVIOContext *io;     /* borrowed; NULL for a format that opens its own connections */
    int fd;              /* what io writes to, if this muxer made it; else -1 */
    int64_t pictures;
    int64_t last_dts;         /* of those */
    int read_error;           /* while MP4's index was moved to the front */
    int64_t *fragment_starts; /* microseconds at which each stream joined the open fragment or cluster, if it has */

    /* Of FLV. */
    int64_t interleave; /* microseconds for which one stream waits for another, once both may have begun */
    int64_t earliest;   /* the DTS that the output begins with */

    /* Of MP4 and QuickTime. */
    bool index_last; /* since what is written cannot be read back */
    nvt_sample_entry entry;
    uint8_t *header; /* of fragments; until it is known, the format writes to memory */
    int header_size;
    AVPacket *held; /* the latest picture, or NULL */
    bool header_in_band;
    int64_t *cue_ends; /* for each stream, that of its latest cue; NULL before the first of all */
} nvt_muxer;

/** Makes the format, with the streams of @p stream_list, which must outlive it. Free it even on failure. */
int nvt_muxer_create(nvt_muxer *muxer, const nvt_output *output, const AVFormatContext *stream_list, nvt_muxing muxing);

/** Writes the header to @p io, and frees @p options. */
int nvt_muxer_start(nvt_muxer *muxer, AVIOContext *io, AVDictionary **options);

/** The same on a borrowed descriptor, or on nothing if that is -1. */
int nvt_muxer_start_fd(nvt_muxer *muxer, int fd, const nvt_cancel *cancel);

/** Takes a packet in the stream list's time base. */
int nvt_muxer_write(nvt_muxer *muxer, AVPacket *packet);

/** Writes the trailer. */
int nvt_muxer_finish(nvt_muxer *muxer);

/** Whether it writes MP4 or QuickTime. */
bool nvt_muxer_is_mp4(const nvt_muxer *muxer);

void nvt_muxer_free(nvt_muxer *muxer);

#endif
