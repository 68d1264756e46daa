/** @file
 *  Chooses among the tracks of one kind, and orders them. */
#ifndef NVT_TRANSCODE_TRACKS_SELECTION_H
#define NVT_TRANSCODE_TRACKS_SELECTION_H

#include "transcode/common/message_list.h"
#include "transcode/common/track_spec.h"
#include "transcode/input/source.h"

#define NVT_MAX_CANDIDATES (NVT_MAX_STREAMS + NVT_MAX_ADDED_FILES)

typedef struct nvt_track_selection {
    /* For the caller to fill: the input's own tracks, and behind them those of added files, which are always kept. */
    const AVStream *candidates[NVT_MAX_CANDIDATES];
    int count, own;

    int chosen[NVT_MAX_CANDIDATES]; /* places among the candidates, in the output's order */
    int chosen_count;
    char missing[128]; /* the entries of the list that name no track */
} nvt_track_selection;

void nvt_selection_make(nvt_track_selection *selection, const nvt_track_choice *choice, enum AVMediaType type);

/** For when nothing was chosen: the input's default track, else its first. */
void nvt_selection_take_default(nvt_track_selection *selection);

/** Whether the choice takes a stream that was not there to be numbered. */
bool nvt_choice_takes_late(const nvt_track_choice *choice, const AVStream *stream);

/** Such as "1 (en, ac3), 2 (ja, aac)", or "none". */
void nvt_selection_describe(const nvt_track_selection *selection, char *text, size_t size);

#endif
