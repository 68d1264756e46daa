#include "transcode/input/nut_end.h"

#include <libavformat/avformat.h>

#include <unistd.h>

enum { BUFFER = 32768 };

/* The job's own demuxer has the descriptor's offset. */
typedef struct file_view {
    int fd;
    int64_t at, size;
} file_view;

static int read_view(void *view, uint8_t *data, int size)
{
    file_view *v = view;
    ssize_t got = pread(v->fd, data, (size_t)size, v->at);
    v->at += FFMAX(got, 0);
    return got > 0 ? (int)got : AVERROR_EOF;
}

static int64_t seek_view(void *view, int64_t offset, int whence)
{
    file_view *v = view;
    return whence == AVSEEK_SIZE ? v->size : whence == SEEK_SET ? (v->at = offset) : AVERROR(EINVAL);
}

static bool reaches_end(AVFormatContext *format, AVPacket *packet, int64_t size)
{
    bool reached = false;
    for (; !reached && av_read_frame(format, packet) >= 0; av_packet_unref(packet))
        reached = avio_tell(format->pb) == size && !format->pb->eof_reached;
    return reached;
}

bool nvt_nut_ends_with_frame(int fd, int64_t size, int stream, int64_t time)
{
    file_view view = {fd, 0, size};
    uint8_t *buffer = av_malloc(BUFFER);
    AVIOContext *io = buffer ? avio_alloc_context(buffer, BUFFER, 0, &view, read_view, NULL, seek_view) : NULL;
    AVFormatContext *format = io ? avformat_alloc_context() : NULL;
    AVPacket *packet = av_packet_alloc();
    bool whole = false;
    if (format && packet) {
        format->pb = io;
        format->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
        if (avformat_open_input(&format, "", av_find_input_format("nut"), NULL) >= 0 &&
            (unsigned)stream < format->nb_streams) {
            av_seek_frame(format, stream, time, AVSEEK_FLAG_BACKWARD | AVSEEK_FLAG_ANY); /* else it reads all */
            whole = reaches_end(format, packet, size);
        }
    }
    av_packet_free(&packet);
    avformat_close_input(&format);
    av_free(io ? io->buffer : buffer);
    avio_context_free(&io);
    return whole;
}
