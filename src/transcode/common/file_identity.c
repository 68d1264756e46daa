#include "transcode/common/file_identity.h"

#include <libavutil/avutil.h>
#include <libavutil/crc.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SAMPLES = 64, SAMPLE_SIZE = 16384 };

int nvt_file_identify(const char *path, nvt_file_identity *identity)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat file = {0};
    int code = fd < 0 || fstat(fd, &file) != 0 ? AVERROR(errno) : 0;
    uint32_t crc = UINT32_MAX;
    for (int i = 0; i <= SAMPLES && code == 0; i++) {
        uint8_t block[SAMPLE_SIZE];
        ssize_t count = pread(fd, block, sizeof block, av_rescale(FFMAX(0, file.st_size - SAMPLE_SIZE), i, SAMPLES));
        code = count < 0 ? AVERROR(errno) : 0;
        crc = av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), crc, block, (size_t)FFMAX(count, 0));
    }
    if (fd >= 0)
        close(fd);
    snprintf(identity->text, sizeof identity->text, "%" PRId64 "-%08" PRIx32, (int64_t)file.st_size, ~crc);
    return code;
}
