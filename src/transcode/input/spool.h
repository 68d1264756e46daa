/** @file
 *  An MP4 whose index comes last cannot be read from a pipe, or from a server that sends only whole files. It is copied
 *  to a nameless file first. */
#ifndef NVT_TRANSCODE_INPUT_SPOOL_H
#define NVT_TRANSCODE_INPUT_SPOOL_H

#include <nvtranscode/base.h>

#include <libavformat/avio.h>

/** By the first bytes of an MP4 or QuickTime file. */
bool nvt_index_comes_last(const uint8_t *head, size_t size);

/** Copies until @p from ends or fails, which it then tells. The caller closes @p fd unless it is -1. */
nvt_status nvt_spool(AVIOContext *from, const char *shown, int *fd, nvt_error *err);

#endif
