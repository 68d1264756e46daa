/** @file
 *  The small text files of a work folder: lines of NAME=VALUE, where a backslash guards the next character. */
#ifndef NVT_TRANSCODE_CHUNKS_SHEET_H
#define NVT_TRANSCODE_CHUNKS_SHEET_H

#include <nvtranscode/base.h>

#include <libavformat/avformat.h>

/** Results that are an int are 0 or an AVERROR. The caller frees each sheet, also on failure. */
int nvt_sheet_parse(const char *text, AVDictionary **sheet);
int nvt_sheet_read(const char *path, AVDictionary **sheet);

/** Writes the file unless it is there, and then reads what it holds: of two writers at once, one wins. */
int nvt_sheet_offer(const char *path, const AVDictionary *offered, AVDictionary **kept);

/** "" if it is absent. */
const char *nvt_sheet_text(const AVDictionary *sheet, const char *name);

/** False if it is absent, no number, or out of range. */
bool nvt_sheet_number(const AVDictionary *sheet, const char *name, int64_t least, int64_t most, int64_t *number);

/** A video stream, as nvt_bank_describe() fills it, and back. */
int nvt_sheet_from_stream(const AVStream *stream, AVDictionary **sheet);
int nvt_sheet_to_stream(const AVDictionary *sheet, AVStream *stream);

#endif
