/** @file
 *  A list of remarks that is told as one line. Start it zeroed. */
#ifndef NVT_TRANSCODE_COMMON_MESSAGE_LIST_H
#define NVT_TRANSCODE_COMMON_MESSAGE_LIST_H

#include <stdbool.h>

#define NVT_MAX_CHANGES 64
#define NVT_REMARK_SIZE 256

/** The stream of a change that concerns the main video, or none in particular. */
enum { NVT_MAIN_VIDEO = -2, NVT_NO_STREAM = -1 };

typedef enum nvt_change_kind {
    NVT_CHANGE_DROPPED_STREAM,
    NVT_CHANGE_DROPPED_HDR,
    NVT_CHANGE_DROPPED_DATA,
    NVT_CHANGE_MISSING_TRACK,
    NVT_CHANGE_AUDIO,
    NVT_CHANGE_SUBTITLES,
    NVT_CHANGE_COLOR,
    NVT_CHANGE_DEINTERLACED,
    NVT_CHANGE_GEOMETRY,
    NVT_CHANGE_FRAME_RATE,
    NVT_CHANGE_LADDER,
    NVT_CHANGE_NOTE,
} nvt_change_kind;

typedef struct nvt_message_list {
    char text[800];

    /* The remarks that are changes to what the input holds. */
    bool drops; /* a stream, or HDR data */
    int count;
    struct nvt_listed_change {
        nvt_change_kind kind;
        int stream;
        char message[NVT_REMARK_SIZE];
    } changes[NVT_MAX_CHANGES];
} nvt_message_list;

/** Adds a remark, unless the list has it already. A list that is full ends in "...". */
void nvt_message_add(nvt_message_list *list, const char *format, ...) __attribute__((format(printf, 2, 3)));

/** The same for a change, which is listed once for each stream that it concerns. */
void nvt_change_add(nvt_message_list *list, nvt_change_kind kind, int stream, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/** For a change that shows once the job is under way: it is logged now and listed, but stays out of the text. Safe from
 *  any thread. @p list may be NULL. */
void nvt_change_tell(nvt_message_list *list, nvt_change_kind kind, int stream, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/** Scripts rely on these words. */
const char *nvt_change_kind_name(nvt_change_kind kind);

/** "s" unless @p count is 1. */
static inline const char *nvt_plural(long count)
{
    return count == 1 ? "" : "s";
}

#endif
