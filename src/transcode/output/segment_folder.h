/** @file
 *  The folder beside an HLS or DASH playlist that holds its segments. Results that are an int are 0 or AVERROR(errno);
 *  paths are freed with av_free(). */
#ifndef NVT_TRANSCODE_OUTPUT_SEGMENT_FOLDER_H
#define NVT_TRANSCODE_OUTPUT_SEGMENT_FOLDER_H

#include "core/settings.h"

/** NAME-hls or NAME-dash, by @p kind. Its last component has only characters that mean the same in a URL and a path. */
char *nvt_segment_folder_name(const char *playlist, const char *kind);

/** Keeps other jobs out of a folder, also once it is moved, as far as its file system has locks. Fails only if another
 *  job has it. @p lock gets a descriptor or -1. */
nvt_status nvt_segment_folder_lock(const char *folder, int *lock, nvt_error *err);
void nvt_segment_folder_unlock(int *lock);

/** Refuses a folder that is there already, unless it may be replaced, holds only segments, none of them the input, and
 *  is not another job's. */
nvt_status nvt_segment_folder_check(const char *folder, const nvt_settings *settings, nvt_error *err);

/** Writes a file in a folder that nobody reads yet, and does not wait for the disk: a film has thousands. */
int nvt_segment_folder_put(const char *path, const void *data, size_t size);

/** Waits until all that was put there is on disk. */
int nvt_segment_folder_sync(const char *folder);

/** Moves @p from to @p to, in the place of an earlier folder of segments if @p replace and no job has that. */
int nvt_segment_folder_move(const char *from, const char *to, bool replace);

/** Removes the segments, and the folder if nothing else is in it. */
void nvt_segment_folder_remove(const char *folder);

#endif
