/** @file
 *  A list of remarks that is told as one line. Start it zeroed. */
#ifndef NVT_TRANSCODE_NOTES_H
#define NVT_TRANSCODE_NOTES_H

typedef struct nvt_notes {
    char text[800];
} nvt_notes;

/** Adds a remark, unless the list has it already. A list that is full ends in "...". */
void nvt_note(nvt_notes *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));

/** "s" unless @p count is 1. */
static inline const char *nvt_plural(long count)
{
    return count == 1 ? "" : "s";
}

#endif
