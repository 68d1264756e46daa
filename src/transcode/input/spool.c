#include "transcode/input/spool.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/atomic_file.h"
#include "transcode/common/avio_fd.h"

#include <libavutil/avstring.h>
#include <libavutil/error.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

bool nvt_index_comes_last(const uint8_t *head, size_t size)
{
    for (size_t at = 0; at + 8 <= size; at += AV_RB32(head + at)) {
        if (memcmp(head + at + 4, "mdat", 4) == 0)
            return true;
        if (memcmp(head + at + 4, "moov", 4) == 0 || AV_RB32(head + at) < 8)
            break;
    }
    return false;
}

static int copy(AVIOContext *from, int fd)
{
    AVIOContext *to = nvt_avio_fd_open(fd, true, true, NULL);
    if (!to)
        return AVERROR(ENOMEM);
    uint8_t data[32 * 1024];
    for (int got; to->error == 0 && (got = avio_read(from, data, sizeof data)) > 0;)
        avio_write(to, data, got);
    avio_flush(to);
    int code = to->error;
    nvt_avio_fd_close(&to);
    return code;
}

nvt_status nvt_spool(AVIOContext *from, const char *shown, int *fd, nvt_error *err)
{
    /* Not /tmp, which is often in memory. */
    const char *chosen = secure_getenv("TMPDIR"), *folder = chosen && *chosen ? chosen : "/var/tmp";
    nvt_log(NVT_LOG_INFO, "%s has its index at the end, so it is copied to %s first", shown, folder);
    char *path = av_asprintf("%s/input", folder);
    nvt_atomic_file file = {.fd = -1};
    int code = path ? nvt_atomic_file_open(&file, path) : AVERROR(ENOMEM);
    *fd = code == 0 ? fcntl(file.fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (code == 0 && *fd < 0)
        code = AVERROR(errno);
    nvt_atomic_file_close(&file);
    av_free(path);
    if (code == 0)
        code = copy(from, *fd);
    if (code < 0)
        return nvt_fail(err, NVT_ERR_INPUT,
                        "%s has its index at the end and can only be read in order, and a copy cannot be kept in %s: "
                        "%s; set TMPDIR to a folder with room",
                        shown, folder, av_err2str(code));
    return NVT_OK;
}
