/** @file
 *  What an input's streams turn out to be, from reading it to the end. Broadcasts and discs add streams and change
 *  their audio part-way, and an output's tracks must be settled before its first packet. */
#ifndef NVT_TRANSCODE_TRACKS_PRESCAN_H
#define NVT_TRANSCODE_TRACKS_PRESCAN_H

#include "transcode/common/track_spec.h"
#include "transcode/input/input.h"
#include "transcode/tracks/audio_decoder.h"
#include "transcode/tracks/loudness.h"

#define NVT_MAX_TRACKS (NVT_MAX_STREAMS + 2 * NVT_MAX_ADDED_FILES)

typedef struct nvt_stream_facts {
    bool has_packets;
    bool included;           /* it belongs to the main video's programme */
    bool merged;             /* its packets only go on with another stream */
    bool varies;             /* in codec, rate or channels */
    nvt_audio_format first;  /* of the sound */
    nvt_audio_format widest; /* the highest rate, and the most channels */
} nvt_stream_facts;

/** Start it zeroed. */
typedef struct nvt_prescan {
    bool wanted;
    AVFormatContext *streams; /* NULL until it has run */
    nvt_stream_facts facts[NVT_MAX_STREAMS];
    nvt_gain gains[NVT_MAX_TRACKS]; /* from nvt_tracks_prepare() */
} nvt_prescan;

/** Opens @p input once more, and looks at the @p length from @p origin on. */
nvt_status nvt_prescan_run(nvt_prescan *prescan, const nvt_input *input, int64_t origin, int64_t length,
                           nvt_error *err);

void nvt_prescan_free(nvt_prescan *prescan);

#endif
