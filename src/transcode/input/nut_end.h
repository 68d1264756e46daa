/** @file
 *  A NUT file ends in its index, unless it was written with none. Its demuxer hands on half a frame as if it were
 *  whole, so such a file's end is read once more, to see whether the demuxer asks for bytes beyond it. */
#ifndef NVT_TRANSCODE_INPUT_NUT_END_H
#define NVT_TRANSCODE_INPUT_NUT_END_H

#include <stdbool.h>
#include <stdint.h>

/** Whether the file's last byte is that of a frame.
 *  @param time of one of that stream's last packets, in its time base. */
bool nvt_nut_ends_with_frame(int fd, int64_t size, int stream, int64_t time);

#endif
