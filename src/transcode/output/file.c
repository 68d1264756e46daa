/* One file, or a pipe or device. */
#include "core/error.h"
#include "core/log.h"
#include "transcode/common/atomic_file.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/avio_fd.h"
#include "transcode/common/url.h"
#include "transcode/output/muxer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct file_output {
    nvt_atomic_file file;
    char *path; /* NULL for a pipe or device */
    int folders_made;
    AVIOContext *io;
    AVFormatContext *muxer;
    int read_error; /* while MP4's index was moved to the front */
} file_output;

static int open_stream(const nvt_output *output)
{
    if (nvt_url_kind_of(output->name) == NVT_URL_PIPE || strcmp(output->name, "/dev/stdout") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    for (;;) {
        int fd = open(output->name, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        struct stat about;
        bool no_reader = fd < 0 && errno == ENXIO && stat(output->name, &about) == 0 && S_ISFIFO(about.st_mode);
        if (!no_reader || !nvt_sleep(output->cancel, nvt_deadline(0.05)))
            return fd;
    }
}

static nvt_status create_stream(nvt_output *output, file_output *state, nvt_error *err)
{
    state->file.fd = open_stream(output);
    if (state->file.fd < 0)
        return nvt_output_fail(output, nvt_cancelled(output->cancel) ? AVERROR_EXIT : AVERROR(errno), err);
    if (isatty(state->file.fd))
        return nvt_fail(err, NVT_ERR_OUTPUT, "%s is a terminal; pipe it into a program, or name a file", output->shown);
    struct stat about;
    if (fstat(state->file.fd, &about) == 0 && nvt_is_input(&about, output->settings))
        return nvt_fail(err, NVT_ERR_OUTPUT, "%s is the input itself; send it elsewhere", output->shown);
    return NVT_OK;
}

static nvt_status create(nvt_output *output, nvt_error *err)
{
    file_output *state = output->state = calloc(1, sizeof *state);
    if (!state)
        return nvt_no_memory(err);
    state->file.fd = -1;
    if (output->container->format->flags & AVFMT_NOFILE)
        return NVT_OK;
    if (nvt_output_is_pipe(output->name))
        return create_stream(output, state, err);
    nvt_status status = nvt_check_output(output->name, output->settings, err);
    if (status != NVT_OK)
        return status;
    state->path = nvt_real_name(output->name);
    if (!state->path)
        return nvt_no_memory(err);
    int code = *output->settings->ladder ? nvt_make_parents(state->path, &state->folders_made) : 0;
    if (code == 0)
        code = nvt_atomic_file_open(&state->file, state->path);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

/* The MP4 muxer reads the file back to put the index in front. */
static int open_again(AVFormatContext *muxer, AVIOContext **io, const char *url, int flags, AVDictionary **options)
{
    (void)url;
    (void)options;
    file_output *state = muxer->opaque;
    if (flags != AVIO_FLAG_READ)
        return AVERROR(EPERM);
    *io = nvt_avio_fd_open(state->file.fd, false, true, NULL);
    return *io ? 0 : AVERROR(ENOMEM);
}

static void close_reader(AVFormatContext *muxer, AVIOContext *io)
{
    file_output *state = muxer->opaque;
    state->read_error = io->error;
    nvt_avio_fd_close(&io);
}

NVT_AV_IO_CLOSE(close_again, close_reader)

static nvt_status start(nvt_output *output, nvt_error *err)
{
    file_output *state = output->state;
    /* The MPEG-TS muxer goes by this extension for Blu-ray's longer packets. */
    bool bluray = strcasecmp(nvt_url_extension(output->name), ".m2ts") == 0;
    int code = nvt_muxer_create(output, bluray ? "output.m2ts" : "output", &state->muxer);
    if (code < 0)
        return nvt_output_fail(output, code, err);
    if (state->file.fd >= 0) {
        state->io = nvt_avio_fd_open(state->file.fd, true, state->path != NULL, output->cancel);
        if (!state->io)
            return nvt_no_memory(err);
    }
    state->muxer->pb = state->io;
    state->muxer->opaque = state;
    state->muxer->io_open = open_again;
    state->muxer->NVT_AV_IO_CLOSE_FIELD = close_again;
    state->muxer->flush_packets = state->path == NULL;
    AVDictionary *options = NULL;
    code = nvt_muxer_start(state->muxer, &options);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static nvt_status write_packet(nvt_output *output, AVPacket *packet, nvt_error *err)
{
    file_output *state = output->state;
    int code = nvt_muxer_write(state->muxer, output, packet);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static nvt_status complete(nvt_output *output, nvt_error *err)
{
    file_output *state = output->state;
    int code = av_write_trailer(state->muxer);
    if (state->io) {
        avio_flush(state->io);
        code = state->io->error < 0 ? state->io->error : state->read_error < 0 ? state->read_error : code;
        output->bytes = state->path ? avio_size(state->io) : avio_tell(state->io);
    }
    if (code >= 0 && state->path && fsync(state->file.fd) != 0 && errno != EINVAL)
        code = AVERROR(errno);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static nvt_status publish(nvt_output *output, bool whole, nvt_error *err)
{
    file_output *state = output->state;
    if (!state->path)
        return NVT_OK;
    char *path = whole ? av_strdup(state->path) : nvt_partial_name(state->path, output->settings);
    int code = path ? nvt_atomic_file_publish(&state->file, path, output->settings->overwrite) : AVERROR(ENOMEM);
    if (code == 0 && !whole)
        nvt_log(NVT_LOG_NOTICE, "what was done so far is in %s", path);
    av_free(path);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static void destroy(nvt_output *output)
{
    file_output *state = output->state;
    avformat_free_context(state->muxer);
    nvt_avio_fd_close(&state->io);
    nvt_atomic_file_close(&state->file);
    nvt_remove_parents(state->path, state->folders_made);
    av_free(state->path);
    free(state);
}

const nvt_output_ops nvt_file_output = {create, start, write_packet, complete, publish, destroy};
