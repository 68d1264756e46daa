/** @file
 *  A list of remarks that is told as one line. Start it zeroed. */
#ifndef NVT_TRANSCODE_COMMON_MESSAGE_LIST_H
#define NVT_TRANSCODE_COMMON_MESSAGE_LIST_H

typedef struct nvt_message_list {
    char text[800];
} nvt_message_list;

/** Adds a remark, unless the list has it already. A list that is full ends in "...". */
void nvt_message_add(nvt_message_list *list, const char *format, ...) __attribute__((format(printf, 2, 3)));

/** "s" unless @p count is 1. */
static inline const char *nvt_plural(long count)
{
    return count == 1 ? "" : "s";
}

#endif
