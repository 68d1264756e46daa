/** @file
 *  Checks a file of text subtitles. FFmpeg's demuxers pass over what they do not understand, or stop there, and tell
 *  nothing of it. */
#ifndef NVT_TRANSCODE_TRACKS_SUBTITLE_FILE_H
#define NVT_TRANSCODE_TRACKS_SUBTITLE_FILE_H

#include "transcode/input/source.h"

/** NVT_ERR_INPUT unless all its cues can be read. It reads @p source to the end, so open that again.
 *  @param stream the only one that is not discarded. */
nvt_status nvt_subtitle_file_check(nvt_source *source, const AVStream *stream, nvt_error *err);

/** The start in milliseconds, if a line of SRT or WebVTT is meant as a cue's times, however they are written; else -1.
 */
int64_t nvt_cue_line_start(const char *line);

#endif
