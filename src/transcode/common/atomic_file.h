/** @file
 *  Files that get their name only when they are whole. Results that are an int are 0 or AVERROR(errno). */
#ifndef NVT_TRANSCODE_COMMON_ATOMIC_FILE_H
#define NVT_TRANSCODE_COMMON_ATOMIC_FILE_H

#include "core/settings.h"

#include <sys/stat.h>

typedef struct nvt_atomic_file {
    int fd;          /* -1 when there is none */
    char *temporary; /* NULL while it has no name at all, so that not even a kill leaves it behind */
} nvt_atomic_file;

/** Starts a file in the folder of @p path. */
int nvt_atomic_file_open(nvt_atomic_file *file, const char *path);

/** Names the file, which the caller has synced. AVERROR(EEXIST) if the name is taken and @p replace is false. */
int nvt_atomic_file_publish(nvt_atomic_file *file, const char *path, bool replace);

/** The same for a file that was published as @p from, and keeps that name on failure. */
int nvt_rename_file(const nvt_atomic_file *file, const char *from, const char *to, bool replace);

/** Removes it, unless it was published. */
void nvt_atomic_file_close(nvt_atomic_file *file);

/** Opens, writes and syncs it. Close it even on failure. */
int nvt_atomic_file_fill(nvt_atomic_file *file, const char *path, const void *data, size_t size);

/** An unused, hidden name in the folder of @p path. Like the other paths here it is freed with av_free(). */
char *nvt_temporary_name(const char *path);

/** NAME.partial.EXT, or NAME.partial-2.EXT and so on where that exists: it may be the only copy of a live stream. */
char *nvt_partial_name(const char *path);

/** Where a write to @p path lands, through symbolic links. */
char *nvt_real_name(const char *path);

/** The same text for every spelling of a path, also where its folders are still to be made. */
char *nvt_absolute_name(const char *path);

/** Refuses a path whose folder cannot be written, or is missing and not to be made. It writes nothing. */
nvt_status nvt_check_folder_of(const char *path, bool may_make, nvt_error *err);

/** Renames a file or folder, but never over another. */
int nvt_rename_new(const char *from, const char *to);

/** Makes the folders above @p path, and adds to @p made how many were new. */
int nvt_make_parents(const char *path, int *made);

/** Removes that many folders above @p path, as far as they are empty. */
void nvt_remove_parents(const char *path, int count);

bool nvt_is_input(const struct stat *file, const nvt_settings *settings);

/** Refuses a path that is the input, is a folder, or exists and may not be replaced. */
nvt_status nvt_check_output(const char *path, const nvt_settings *settings, nvt_error *err);

/** To a regular file. Gives 0 or an AVERROR. */
int nvt_write_all(int fd, const void *data, size_t size);

#endif
