/** @file
 *  What an output folder remembers of the files that were made in it.
 *
 *  The file starts with the line "nvtranscode-folder-record FORMAT". Each further line is an entry, with the fields
 *  below between tabs. Lines are only appended, so runs can share a folder, and the last for a name counts. A line
 *  that does not parse is passed over. Threading: any number of threads at once. */
#ifndef NVT_TRANSCODE_FOLDER_RECORD_H
#define NVT_TRANSCODE_FOLDER_RECORD_H

#include <nvtranscode/base.h>

#define NVT_FOLDER_RECORD_NAME ".nvtranscode-record"

/** Raise it when a field changes its meaning, and go on reading the earlier formats. */
#define NVT_FOLDER_RECORD_FORMAT 1

typedef struct nvt_folder_record nvt_folder_record;

/** Made by nvt_folder_entry_parse() or nvt_folder_record_find(), it is one allocation for free(). */
typedef struct nvt_folder_entry {
    const char *name;    /* of the output, from the folder on; with "/partial" after it for a stopped job */
    const char *input;   /* the nvt_file_identity of what it was made from */
    const char *output;  /* its own */
    const char *range;   /* the start and duration of a trial; "" for all of the input */
    const char *options; /* lines of NAME=VALUE, for those that shape an output */
    const char *losses;  /* what exit 3 said, or "" */
    const char *partial; /* the base name of the file that a stopped job left, or "" */
} nvt_folder_entry;

/** Reads the folder's record, if it has one. NVT_ERR_OUTPUT if that cannot be read, or is of a later format. */
nvt_status nvt_folder_record_open(const char *folder, nvt_folder_record **record, nvt_error *err);

/** The latest entry of that name, or NULL. */
nvt_folder_entry *nvt_folder_record_find(nvt_folder_record *record, const char *name);

/** Appends and syncs. Returns 0 or AVERROR(errno). */
int nvt_folder_record_add(nvt_folder_record *record, const nvt_folder_entry *entry);

void nvt_folder_record_close(nvt_folder_record **record);

/** The entry as a line with its line feed, for av_free(); NULL if memory ran out. */
char *nvt_folder_entry_print(const nvt_folder_entry *entry);

/** NULL unless the line is a whole entry. */
nvt_folder_entry *nvt_folder_entry_parse(const char *line);

#endif
