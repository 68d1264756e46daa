#include "transcode/common/avio_fd.h"

#include "transcode/common/av_compat.h"

#include <libavutil/common.h>
#include <libavutil/mem.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_SIZE (64 * 1024)
#define WRITE_BACK_SIZE (8 << 20)

typedef struct descriptor {
    int fd;
    int64_t position;
    bool writes_back;
    int64_t dirty_from; /* up to the position */
    const nvt_cancel *cancel;
} descriptor;

/* False if cancelled while the descriptor was not ready, and still not after the grace. */
static bool wait_for(const descriptor *stream, short event, int grace_ms)
{
    const nvt_cancel *parent = stream->cancel ? stream->cancel->parent : NULL;
    struct pollfd polled[] = {{stream->fd, event, 0},
                              {stream->cancel ? stream->cancel->fd : -1, POLLIN, 0},
                              {parent ? parent->fd : -1, POLLIN, 0}};
    for (;;) {
        bool cancelled = nvt_cancelled(stream->cancel);
        int ready = poll(polled, cancelled ? 1 : 3, cancelled ? grace_ms : -1);
        if (ready == 0)
            return false;
        if (ready < 0 ? errno != EINTR : polled[0].revents != 0)
            return true;
    }
}

static int read_pipe(void *opaque, uint8_t *data, int size)
{
    descriptor *stream = opaque;
    for (;;) {
        if (nvt_cancelled(stream->cancel) || !wait_for(stream, POLLIN, 0))
            return AVERROR_EXIT;
        ssize_t got = read(stream->fd, data, size);
        if (got >= 0)
            return got ? (int)got : AVERROR_EOF;
        if (errno != EINTR && errno != EAGAIN)
            return AVERROR(errno);
    }
}

static int read_file(void *opaque, uint8_t *data, int size)
{
    descriptor *stream = opaque;
    if (nvt_cancelled(stream->cancel))
        return AVERROR_EXIT;
    ssize_t got = TEMP_FAILURE_RETRY(pread(stream->fd, data, size, stream->position));
    if (got <= 0)
        return got ? AVERROR(errno) : AVERROR_EOF;
    stream->position += got;
    return (int)got;
}

static int fill_pipe(const descriptor *stream, const uint8_t *data, int size)
{
    for (int done = 0; done < size;) {
        if (!wait_for(stream, POLLOUT, NVT_GRACE * 1000))
            return AVERROR_EXIT;
        /* No more than a ready pipe takes without blocking: O_NONBLOCK would change it for other programs too. */
        ssize_t put = write(stream->fd, data + done, FFMIN(size - done, PIPE_BUF));
        if (put < 0 && errno != EINTR && errno != EAGAIN)
            return AVERROR(errno);
        done += FFMAX(put, 0);
    }
    return size;
}

static int write_pipe(void *opaque, nvt_av_written_byte *data, int size)
{
    sigset_t broken, before;
    sigemptyset(&broken);
    sigaddset(&broken, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken, &before);
    int result = fill_pipe(opaque, data, size);
    if (result == AVERROR(EPIPE))
        sigtimedwait(&broken, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

static int write_file(void *opaque, nvt_av_written_byte *data, int size)
{
    descriptor *stream = opaque;
    for (int done = 0; done < size;) {
        ssize_t put = TEMP_FAILURE_RETRY(pwrite(stream->fd, data + done, size - done, stream->position));
        if (put <= 0)
            return AVERROR(put ? errno : ENOSPC);
        done += put;
        stream->position += put;
    }
    if (stream->writes_back && stream->position - stream->dirty_from >= WRITE_BACK_SIZE) {
        sync_file_range(stream->fd, stream->dirty_from, stream->position - stream->dirty_from, SYNC_FILE_RANGE_WRITE);
        stream->dirty_from = stream->position;
    }
    return size;
}

static int64_t seek_file(void *opaque, int64_t offset, int whence)
{
    descriptor *stream = opaque;
    whence &= ~AVSEEK_FORCE;
    if (whence == AVSEEK_SIZE) {
        struct stat about;
        return fstat(stream->fd, &about) == 0 ? about.st_size : AVERROR(errno);
    }
    if (whence != SEEK_SET || offset < 0)
        return AVERROR(EINVAL);
    stream->dirty_from = FFMIN(stream->dirty_from, offset);
    return stream->position = offset;
}

AVIOContext *nvt_avio_fd_open(int fd, bool writing, bool seekable, const nvt_cancel *cancel)
{
    descriptor *stream = av_malloc(sizeof *stream);
    uint8_t *buffer = av_malloc(BUFFER_SIZE);
    AVIOContext *io = NULL;
    if (stream && buffer) {
        *stream = (descriptor){.fd = fd, .cancel = cancel};
        io = avio_alloc_context(buffer, BUFFER_SIZE, writing, stream, seekable ? read_file : read_pipe,
                                seekable ? write_file : write_pipe, seekable ? seek_file : NULL);
    }
    if (!io) {
        av_free(stream);
        av_free(buffer);
    }
    return io;
}

void nvt_avio_fd_write_back(AVIOContext *io)
{
    ((descriptor *)io->opaque)->writes_back = true;
}

void nvt_avio_fd_close(AVIOContext **io)
{
    if (!*io)
        return;
    av_free((*io)->opaque);
    av_free((*io)->buffer);
    avio_context_free(io);
}
