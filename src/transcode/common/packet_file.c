#include "transcode/common/packet_file.h"

#include "core/error.h"

#include <libavutil/error.h>

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct record {
    int64_t pts, dts, duration;
    int32_t size, flags;
} record;

struct nvt_packet_file {
    FILE *file;
    int64_t left; /* packets whose records have not been read */
    bool reading, peeked;
    record next;
};

static nvt_status fail(int code, nvt_error *err)
{
    return nvt_fail(err, NVT_ERR_OUTPUT, "cannot keep a rung in a temporary file: %s; make room beside the output",
                    av_err2str(AVERROR(code ? code : EIO)));
}

/* The output's own folders may not exist yet. */
static int open_beside(const char *beside)
{
    char *path = strdup(beside);
    int fd = -1;
    for (char *folder = path; folder && fd < 0;) {
        folder = dirname(folder);
        fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
        if (errno != ENOENT || !strcmp(folder, ".") || !strcmp(folder, "/"))
            break;
    }
    free(path);
    return fd;
}

static int open_anywhere(void)
{
    const char *folder = getenv("TMPDIR");
    char *path;
    if (asprintf(&path, "%s/nvtranscode-XXXXXX", folder && *folder ? folder : "/tmp") < 0)
        return -1;
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

int nvt_packet_file_create_fd(const char *beside)
{
    int fd = open_beside(beside);
    return fd >= 0 ? fd : open_anywhere();
}

nvt_status nvt_packet_file_open(const char *beside, nvt_packet_file **packet_file, nvt_error *err)
{
    nvt_packet_file *s = *packet_file = calloc(1, sizeof *s);
    if (!s)
        return nvt_no_memory(err);
    int fd = nvt_packet_file_create_fd(beside);
    s->file = fd >= 0 ? fdopen(fd, "w+b") : NULL;
    if (s->file)
        return NVT_OK;
    int code = errno;
    if (fd >= 0)
        close(fd);
    nvt_packet_file_close(packet_file);
    return fail(code, err);
}

nvt_status nvt_packet_file_add(nvt_packet_file *s, const AVPacket *packet, nvt_error *err)
{
    record head = {packet->pts, packet->dts, packet->duration, packet->size, packet->flags};
    size_t size = (size_t)packet->size;
    if (fwrite(&head, sizeof head, 1, s->file) != 1 || fwrite(packet->data, 1, size, s->file) != size)
        return fail(errno, err);
    s->left++;
    return NVT_OK;
}

nvt_status nvt_packet_file_take(nvt_packet_file *s, int64_t until, AVPacket *packet, nvt_error *err)
{
    if (!s->reading && fseek(s->file, 0, SEEK_SET) != 0)
        return fail(errno, err);
    s->reading = true;
    if (!s->peeked && s->left > 0) {
        if (fread(&s->next, sizeof s->next, 1, s->file) != 1)
            return fail(errno, err);
        s->left--;
        s->peeked = true;
    }
    if (!s->peeked || s->next.dts > until)
        return NVT_END;
    s->peeked = false;
    if (av_new_packet(packet, s->next.size) < 0)
        return nvt_no_memory(err);
    packet->pts = s->next.pts;
    packet->dts = s->next.dts;
    packet->duration = s->next.duration;
    packet->flags = s->next.flags;
    return fread(packet->data, 1, (size_t)packet->size, s->file) == (size_t)packet->size ? NVT_OK : fail(errno, err);
}

void nvt_packet_file_close(nvt_packet_file **packet_file)
{
    if (*packet_file && (*packet_file)->file)
        fclose((*packet_file)->file);
    free(*packet_file);
    *packet_file = NULL;
}
