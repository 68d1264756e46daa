/** @file
 *  The option "images": a folder's pictures, in natural order, as the packets of one video. */
#ifndef NVT_TRANSCODE_INPUT_IMAGES_H
#define NVT_TRANSCODE_INPUT_IMAGES_H

#include "core/settings.h"

#include <libavformat/avformat.h>

typedef struct nvt_images {
    AVFormatContext *format; /* NULL unless it is open */
    int folder;              /* its descriptor */
    struct dirent **files;
    int count;
    int64_t next;
    char gaps[200]; /* says which numbers are missing; empty if none are */
} nvt_images;

/** Lists settings->input. Close it also after a failure. */
nvt_status nvt_images_open(nvt_images *images, const nvt_settings *settings, nvt_error *err);

/** Fills a blank packet. NVT_END after the last, and NVT_DAMAGED for a file that cannot be read. */
nvt_status nvt_images_read(nvt_images *images, AVPacket *packet, nvt_error *err);

/** Also takes one that is zeroed. */
void nvt_images_close(nvt_images *images);

#endif
