/** @file
 *  The small text files of a work folder: lines of NAME=VALUE, where a backslash guards the next character. */
#ifndef NVT_TRANSCODE_WORKDIR_KEYFILE_H
#define NVT_TRANSCODE_WORKDIR_KEYFILE_H

#include <nvtranscode/base.h>

#include <libavformat/avformat.h>

/** Results that are an int are 0 or an AVERROR. The caller frees each keyfile, also on failure. */
int nvt_keyfile_parse(const char *text, AVDictionary **keyfile);
int nvt_keyfile_read(const char *path, AVDictionary **keyfile);

/** Writes the file unless it is there, and then reads what it holds: of two writers at once, one wins. */
int nvt_keyfile_offer(const char *path, const AVDictionary *offered, AVDictionary **kept);

/** "" if it is absent. */
const char *nvt_keyfile_text(const AVDictionary *keyfile, const char *name);

/** False if it is absent, no number, or out of range. */
bool nvt_keyfile_number(const AVDictionary *keyfile, const char *name, int64_t least, int64_t most, int64_t *number);

/** A video stream, as nvt_encoder_group_describe() fills it, and back. */
int nvt_keyfile_from_stream(const AVStream *stream, AVDictionary **keyfile);
int nvt_keyfile_to_stream(const AVDictionary *keyfile, AVStream *stream);

#endif
