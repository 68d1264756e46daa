#ifndef NVT_CLI_FFMPEG_FLAGS_H
#define NVT_CLI_FFMPEG_FLAGS_H

#include <stddef.h>

/** What to do in place of a flag of FFmpeg's, such as "write --quality"; or NULL. @p name has no dash before it. */
const char *ffmpeg_flag_advice(const char *name, size_t length);

#endif
