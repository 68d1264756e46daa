#include "transcode/common/packet_file.h"

#include "transcode/common/packet_marks.h"

#include <libavutil/common.h>
#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEAD_SIZE = 32, TRAILER_SIZE = 44, CRC_SIZE = 4, BLOCK = 1 << 16, FREE_STEP = 16 << 20 };
enum { KEY = 1, FAILOVER = 2, QP = 63 << 16 }; /* a packet's flags */

_Static_assert(QP == NVT_PKT_QP_FLAGS, "the format is kept for good");

#define MAX_TIME (INT64_MAX / 4) /* so that sums of times cannot overflow */

static const char magic[] = "NVTCHUNK";

uint32_t nvt_crc(uint32_t crc, const uint8_t *data, size_t size)
{
    return ~av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), ~crc, data, size);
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

int nvt_packet_file_open_temporary(nvt_packet_file *p, const char *beside)
{
    p->temporary = true;
    p->file.fd = open_beside(beside);
    if (p->file.fd < 0)
        p->file.fd = open_anywhere();
    return p->file.fd < 0 ? AVERROR(errno) : 0;
}

static int put(nvt_packet_file *p, const uint8_t *data, size_t size)
{
    if (!p->temporary)
        p->crc = nvt_crc(p->crc, data, size);
    return nvt_write_all(p->file.fd, data, size);
}

static int get(const nvt_packet_file *p, uint8_t *data, size_t size, int64_t at)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(pread(p->file.fd, data + done, size - done, at + (int64_t)done));
        if (count <= 0)
            return count ? AVERROR(errno) : AVERROR_INVALIDDATA;
        done += (size_t)count;
    }
    return 0;
}

int nvt_packet_file_add(nvt_packet_file *p, const AVPacket *packet)
{
    uint8_t head[HEAD_SIZE];
    AV_WL32(head, packet->size);
    AV_WL32(head + 4, (packet->flags & AV_PKT_FLAG_KEY ? KEY : 0) |
                          (packet->flags & NVT_PKT_FLAG_FAILOVER ? FAILOVER : 0) | (packet->flags & QP));
    AV_WL64(head + 8, packet->pts);
    AV_WL64(head + 16, packet->dts);
    AV_WL64(head + 24, packet->duration);
    int code = put(p, head, sizeof head);
    if (code == 0)
        code = put(p, packet->data, (size_t)packet->size);
    if (code == 0)
        p->size += HEAD_SIZE + packet->size;
    return code;
}

int nvt_packet_file_seal(nvt_packet_file *p, const nvt_chunk_trailer *trailer, const char *path)
{
    uint8_t bytes[TRAILER_SIZE];
    memcpy(bytes, magic, sizeof magic - 1);
    AV_WL64(bytes + 8, trailer->from);
    AV_WL64(bytes + 16, trailer->to);
    AV_WL32(bytes + 24, trailer->input);
    AV_WL32(bytes + 28, trailer->broken);
    AV_WL32(bytes + 32, trailer->mistimed);
    AV_WL32(bytes + 36, trailer->flags);
    AV_WL32(bytes + 40, nvt_crc(p->crc, bytes, TRAILER_SIZE - CRC_SIZE));
    int code = put(p, bytes, sizeof bytes);
    if (code == 0 && fsync(p->file.fd) != 0 && errno != EINVAL)
        code = AVERROR(errno);
    return code == 0 ? nvt_atomic_file_publish(&p->file, path, true) : code;
}

int nvt_packet_file_load(nvt_packet_file *p, nvt_chunk_trailer *trailer)
{
    struct stat file;
    if (fstat(p->file.fd, &file) != 0)
        return AVERROR(errno);
    uint8_t bytes[TRAILER_SIZE], block[BLOCK];
    int64_t size = file.st_size - TRAILER_SIZE;
    int code = size < 0 || !S_ISREG(file.st_mode) ? AVERROR_INVALIDDATA : get(p, bytes, sizeof bytes, size);
    uint32_t crc = 0;
    for (int64_t at = 0; code == 0 && at < size; at += BLOCK) {
        size_t count = (size_t)FFMIN(BLOCK, size - at);
        code = get(p, block, count, at);
        crc = code == 0 ? nvt_crc(crc, block, count) : 0;
    }
    if (code < 0)
        return code;
    if (memcmp(bytes, magic, sizeof magic - 1) != 0 ||
        AV_RL32(bytes + 40) != nvt_crc(crc, bytes, TRAILER_SIZE - CRC_SIZE))
        return AVERROR_INVALIDDATA;
    *trailer = (nvt_chunk_trailer){(int64_t)AV_RL64(bytes + 8), (int64_t)AV_RL64(bytes + 16), AV_RL32(bytes + 24),
                                   AV_RL32(bytes + 28),         AV_RL32(bytes + 32),          AV_RL32(bytes + 36)};
    p->size = size;
    return 0;
}

static bool is_time(int64_t time)
{
    return time > -MAX_TIME && time < MAX_TIME;
}

int nvt_packet_file_take(nvt_packet_file *p, AVPacket *packet)
{
    uint8_t head[HEAD_SIZE];
    int code = get(p, head, sizeof head, p->read);
    if (code < 0)
        return code;
    int64_t size = AV_RL32(head), pts = (int64_t)AV_RL64(head + 8), dts = (int64_t)AV_RL64(head + 16);
    int64_t duration = (int64_t)AV_RL64(head + 24);
    if (size > FFMIN(p->size - p->read - HEAD_SIZE, INT_MAX) || !is_time(pts) || !is_time(dts) || !is_time(duration))
        return AVERROR_INVALIDDATA;
    code = av_new_packet(packet, (int)size);
    if (code < 0)
        return code;
    uint32_t flags = AV_RL32(head + 4);
    packet->flags =
        (flags & KEY ? AV_PKT_FLAG_KEY : 0) | (flags & FAILOVER ? NVT_PKT_FLAG_FAILOVER : 0) | (int)(flags & QP);
    packet->pts = pts;
    packet->dts = dts;
    packet->duration = duration;
    code = get(p, packet->data, (size_t)size, p->read + HEAD_SIZE);
    p->read += HEAD_SIZE + size;
    /* It may be as long as the output, and should not take that room twice. */
    if (p->temporary && p->read - p->freed >= FREE_STEP) {
        fallocate(p->file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, p->freed, FREE_STEP);
        p->freed += FREE_STEP;
    }
    return code;
}
