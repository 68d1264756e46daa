/** @file
 *  The subtitles that are burnt in. All are read before the first picture, so that any frame can be drawn by itself;
 *  then they never change, and threads share them. */
#ifndef NVT_TRANSCODE_VIDEO_CUES_H
#define NVT_TRANSCODE_VIDEO_CUES_H

#include "transcode/common/message_list.h"
#include "transcode/video/probe.h"

typedef struct nvt_cue {
    int64_t start, end; /* the job's time, in microseconds */
    AVSubtitle subtitle;
} nvt_cue;

typedef struct nvt_cues {
    AVCodecContext *decoder; /* for its ASS header, or the size that bitmaps are placed in */
    bool text;
    double pixel_aspect;    /* of bitmaps */
    AVFormatContext *fonts; /* holds a stream for each that the input has attached */
    nvt_cue *list;          /* in the order of their packets */
    size_t count;
} nvt_cues;

/** Reads what "burn-subtitles" names. Gives NULL, with a note, if there is nothing to draw.
 *  @param lenient a track that is missing is no error. */
nvt_status nvt_cues_load(const nvt_job_spec *spec, const nvt_input *input, const nvt_probe *probe, bool lenient,
                         nvt_cues **cues, nvt_message_list *changes, nvt_error *err);

void nvt_cues_free(nvt_cues **cues);

#endif
