/** @file
 *  Tags and chapters, from an input to an output's stream list. */
#ifndef NVT_TRANSCODE_TRACKS_TAGS_H
#define NVT_TRANSCODE_TRACKS_TAGS_H

#include <nvtranscode/base.h>

#include <libavformat/avformat.h>

/** Leaves out those that describe the old encoding. */
nvt_status nvt_tags_copy(AVDictionary **to, const AVDictionary *from, nvt_error *err);

/** Removes from a finished stream list what the option "metadata" does not keep. */
void nvt_tags_filter(AVFormatContext *stream_list, int metadata);

/** Those that lie between @p origin and @p length later, counted from there. */
nvt_status nvt_chapters_copy(AVFormatContext *to, const AVFormatContext *from, int64_t origin, int64_t length,
                             nvt_error *err);

#endif
