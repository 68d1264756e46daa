/* One file, or a pipe or device. */
#include "core/error.h"
#include "core/log.h"
#include "transcode/io/descriptor.h"
#include "transcode/io/muxer.h"
#include "transcode/io/name.h"
#include "transcode/io/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct file_target {
    nvt_staged file;
    char *path; /* NULL for a pipe or device */
    int folders_made;
    AVIOContext *io;
    AVFormatContext *muxer;
    int read_error; /* while MP4's index was moved to the front */
} file_target;

static int open_stream(const nvt_target *target)
{
    if (nvt_name_kind_of(target->name) == NVT_NAME_PIPE || strcmp(target->name, "/dev/stdout") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    for (;;) {
        int fd = open(target->name, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        struct stat about;
        bool no_reader = fd < 0 && errno == ENXIO && stat(target->name, &about) == 0 && S_ISFIFO(about.st_mode);
        if (!no_reader || !nvt_sleep(target->cancel, nvt_deadline(0.05)))
            return fd;
    }
}

static nvt_status create_stream(nvt_target *target, file_target *state, nvt_error *err)
{
    state->file.fd = open_stream(target);
    if (state->file.fd < 0)
        return nvt_target_fail(target, nvt_cancelled(target->cancel) ? AVERROR_EXIT : AVERROR(errno), err);
    if (isatty(state->file.fd))
        return nvt_fail(err, NVT_ERR_OUTPUT, "%s is a terminal; pipe it into a program, or name a file", target->shown);
    struct stat about;
    if (fstat(state->file.fd, &about) == 0 && nvt_is_input(&about, target->settings))
        return nvt_fail(err, NVT_ERR_OUTPUT, "%s is the input itself; send it elsewhere", target->shown);
    return NVT_OK;
}

static nvt_status create(nvt_target *target, nvt_error *err)
{
    file_target *state = target->state = calloc(1, sizeof *state);
    if (!state)
        return nvt_no_memory(err);
    state->file.fd = -1;
    if (target->container->format->flags & AVFMT_NOFILE)
        return NVT_OK;
    if (nvt_output_is_stream(target->name))
        return create_stream(target, state, err);
    nvt_status status = nvt_check_output(target->name, target->settings, err);
    if (status != NVT_OK)
        return status;
    state->path = nvt_real_name(target->name);
    if (!state->path)
        return nvt_no_memory(err);
    int code = *target->settings->ladder ? nvt_make_parents(state->path, &state->folders_made) : 0;
    if (code == 0)
        code = nvt_staged_open(&state->file, state->path);
    return code < 0 ? nvt_target_fail(target, code, err) : NVT_OK;
}

/* The MP4 muxer reads the file back to put the index in front. */
static int open_again(AVFormatContext *muxer, AVIOContext **io, const char *url, int flags, AVDictionary **options)
{
    (void)url;
    (void)options;
    file_target *state = muxer->opaque;
    if (flags != AVIO_FLAG_READ)
        return AVERROR(EPERM);
    *io = nvt_descriptor_open(state->file.fd, false, true, NULL);
    return *io ? 0 : AVERROR(ENOMEM);
}

static int close_again(AVFormatContext *muxer, AVIOContext *io)
{
    file_target *state = muxer->opaque;
    state->read_error = io->error;
    nvt_descriptor_close(&io);
    return 0;
}

static nvt_status start(nvt_target *target, nvt_error *err)
{
    file_target *state = target->state;
    /* The MPEG-TS muxer goes by this extension for Blu-ray's longer packets. */
    bool bluray = strcasecmp(nvt_name_extension(target->name), ".m2ts") == 0;
    int code = nvt_muxer_create(target, bluray ? "output.m2ts" : "output", &state->muxer);
    if (code < 0)
        return nvt_target_fail(target, code, err);
    if (state->file.fd >= 0) {
        state->io = nvt_descriptor_open(state->file.fd, true, state->path != NULL, target->cancel);
        if (!state->io)
            return nvt_no_memory(err);
    }
    state->muxer->pb = state->io;
    state->muxer->opaque = state;
    state->muxer->io_open = open_again;
    state->muxer->io_close2 = close_again;
    state->muxer->flush_packets = state->path == NULL;
    AVDictionary *options = NULL;
    code = nvt_muxer_start(state->muxer, &options);
    return code < 0 ? nvt_target_fail(target, code, err) : NVT_OK;
}

static nvt_status write_packet(nvt_target *target, AVPacket *packet, nvt_error *err)
{
    file_target *state = target->state;
    int code = nvt_muxer_write(state->muxer, target, packet);
    return code < 0 ? nvt_target_fail(target, code, err) : NVT_OK;
}

static nvt_status complete(nvt_target *target, nvt_error *err)
{
    file_target *state = target->state;
    int code = av_write_trailer(state->muxer);
    if (state->io) {
        avio_flush(state->io);
        code = state->io->error < 0 ? state->io->error : state->read_error < 0 ? state->read_error : code;
        target->bytes = state->path ? avio_size(state->io) : avio_tell(state->io);
    }
    if (code >= 0 && state->path && fsync(state->file.fd) != 0 && errno != EINVAL)
        code = AVERROR(errno);
    return code < 0 ? nvt_target_fail(target, code, err) : NVT_OK;
}

static nvt_status publish(nvt_target *target, bool whole, nvt_error *err)
{
    file_target *state = target->state;
    if (!state->path)
        return NVT_OK;
    char *path = whole ? av_strdup(state->path) : nvt_partial_name(state->path, target->settings);
    int code = path ? nvt_staged_publish(&state->file, path, target->settings->overwrite) : AVERROR(ENOMEM);
    if (code == 0 && !whole)
        nvt_log(NVT_LOG_NOTICE, "what was done so far is in %s", path);
    av_free(path);
    return code < 0 ? nvt_target_fail(target, code, err) : NVT_OK;
}

static void destroy(nvt_target *target)
{
    file_target *state = target->state;
    avformat_free_context(state->muxer);
    nvt_descriptor_close(&state->io);
    nvt_staged_close(&state->file);
    nvt_remove_parents(state->path, state->folders_made);
    av_free(state->path);
    free(state);
}

const nvt_target_ops nvt_file_target = {create, start, write_packet, complete, publish, destroy};
