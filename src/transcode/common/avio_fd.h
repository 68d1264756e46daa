/** @file
 *  libavformat's byte streams over a descriptor of ours, so that a file's name is never taken for a URL, a wait on a
 *  pipe can be cancelled, and a closed pipe raises no SIGPIPE. */
#ifndef NVT_TRANSCODE_COMMON_AVIO_FD_H
#define NVT_TRANSCODE_COMMON_AVIO_FD_H

#include "core/wait.h"

#include <libavformat/avio.h>

/** How long a stalled peer is still waited for after a cancel, in seconds. */
#define NVT_GRACE 2

/** Borrows @p fd. With @p seekable the stream has a position of its own, from 0. NULL if memory ran out. */
AVIOContext *nvt_avio_fd_open(int fd, bool writing, bool seekable, const nvt_cancel *cancel);

/** From now on, a file's bytes start for the disk as they come, so that little is left for fsync() to wait for. */
void nvt_avio_fd_write_back(AVIOContext *io);

/** Does not flush. */
void nvt_avio_fd_close(AVIOContext **io);

#endif
