/** @file
 *  Tells whether a file is still the same one: across runs by its content, and within a run by its inode and date. */
#ifndef NVT_TRANSCODE_COMMON_FILE_IDENTITY_H
#define NVT_TRANSCODE_COMMON_FILE_IDENTITY_H

/** Work folders and folder records store the text, so the way it is made must not change. */
typedef struct nvt_file_identity {
    char text[32];
} nvt_file_identity;

/** The size, and a sum over blocks from all of the file. Its date is left out, since a copy is as good.
 *  @return 0 or AVERROR(errno). */
int nvt_file_identify(const char *path, nvt_file_identity *identity);

#endif
