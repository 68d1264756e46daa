/* One file, or a pipe or device. A file has no name until it is whole. But live input cannot be had again, so its
 * recording is NAME.partial.EXT from the start, and stays whatever happens. */
#include "core/error.h"
#include "core/log.h"
#include "transcode/common/atomic_file.h"
#include "transcode/common/url.h"
#include "transcode/output/mp4_rewrite.h"

#include <libavutil/intreadwrite.h>

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct file_output {
    nvt_atomic_file file;
    char *path; /* NULL for a pipe or device */
    int folders_made;
    nvt_muxer muxer;
    bool finished;
    char *recording;       /* the name that the file has while it is recorded */
    nvt_atomic_file fresh; /* the file written anew, if its fd is not -1 */
    bool is_new;           /* it was published, and replaced nothing */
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
    state->file.fd = state->fresh.fd = -1;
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
    int code = output->makes_folders ? nvt_make_parents(state->path, &state->folders_made) : 0;
    if (code == 0)
        code = nvt_atomic_file_open(&state->file, state->path);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static nvt_status start(nvt_output *output, nvt_error *err)
{
    file_output *state = output->state;
    nvt_muxing muxing = !state->path ? NVT_MUX_STREAM : output->live_input ? NVT_MUX_RECORDING : NVT_MUX_FILE;
    int code = nvt_muxer_create(&state->muxer, output, output->stream_list, muxing);
    if (code >= 0)
        code = nvt_muxer_start_fd(&state->muxer, state->file.fd, output->cancel);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

/* On success the caller frees @p name. */
static int publish_partial(const file_output *state, nvt_atomic_file *file, char **name)
{
    int code = AVERROR(EEXIST);
    for (int tries = 0; code == AVERROR(EEXIST) && tries < 100; tries++) {
        *name = nvt_partial_name(state->path);
        code = *name ? nvt_atomic_file_publish(file, *name, false) : AVERROR(ENOMEM);
        if (code < 0)
            av_freep(name);
    }
    return code;
}

static nvt_status write_packet(nvt_output *output, AVPacket *packet, nvt_error *err)
{
    file_output *state = output->state;
    bool picture = packet->stream_index == 0;
    int64_t start = av_rescale_q(output->resumption.time, AV_TIME_BASE_Q,
                                 output->stream_list->streams[packet->stream_index]->time_base);
    packet->pts = start ? packet->pts - start : packet->pts;
    packet->dts = start ? packet->dts - start : packet->dts;
    int code = nvt_muxer_write(&state->muxer, packet);
    if (code >= 0 && state->muxer.muxing == NVT_MUX_RECORDING && !state->recording && picture)
        code = publish_partial(state, &state->file, &state->recording);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static int sync_file(int fd)
{
    return fsync(fd) == 0 || errno == EINVAL ? 0 : AVERROR(errno);
}

/* The file as it is holds everything, so a failure here loses nothing. */
static void rewrite(nvt_output *output)
{
    file_output *state = output->state;
    int code = nvt_atomic_file_open(&state->fresh, state->path);
    if (code == 0)
        code = nvt_mp4_rewrite(output, &state->muxer, state->fresh.fd);
    if (code >= 0)
        code = sync_file(state->fresh.fd);
    if (code >= 0)
        return;
    nvt_atomic_file_close(&state->fresh);
    nvt_log(NVT_LOG_WARNING, "%s is whole, but could not be copied into the form that all players take: %s",
            output->shown, av_err2str(code));
}

static nvt_atomic_file *final_file(file_output *state)
{
    return state->fresh.fd >= 0 ? &state->fresh : &state->file;
}

static nvt_status complete(nvt_output *output, nvt_error *err)
{
    file_output *state = output->state;
    nvt_muxer *muxer = &state->muxer;
    state->finished = true;
    int code = nvt_muxer_finish(muxer);
    if (code >= 0 && state->path)
        code = sync_file(state->file.fd);
    if (code < 0)
        return nvt_output_fail(output, code, err);
    if (state->path && nvt_muxer_is_mp4(muxer) && (state->recording || muxer->entry.changes > 0))
        rewrite(output);
    struct stat about;
    if (muxer->io)
        output->bytes = state->path && fstat(final_file(state)->fd, &about) == 0 ? about.st_size : avio_tell(muxer->io);
    return NVT_OK;
}

static int publish_whole(file_output *state, bool replace)
{
    nvt_atomic_file *file = final_file(state);
    bool is_new = !state->recording && access(state->path, F_OK) != 0;
    int code = state->recording && file == &state->file ? nvt_rename_file(file, state->recording, state->path, replace)
                                                        : nvt_atomic_file_publish(file, state->path, replace);
    if (code < 0)
        return code;
    if (state->recording && file == &state->fresh)
        unlink(state->recording);
    av_freep(&state->recording);
    state->is_new = is_new;
    return 0;
}

static nvt_status publish(nvt_output *output, bool whole, nvt_error *err)
{
    file_output *state = output->state;
    if (!state->path || (!whole && state->recording))
        return NVT_OK;
    char *name = NULL;
    int code =
        whole ? publish_whole(state, output->settings->overwrite) : publish_partial(state, final_file(state), &name);
    if (name)
        nvt_log(NVT_LOG_NOTICE, "what was done so far is in %s", name);
    av_free(name);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static void retract(nvt_output *output)
{
    const file_output *state = output->state;
    if (state->is_new)
        unlink(state->path);
}

/* A full disk may leave part of a fragment's index, for which FFmpeg refuses the whole file. Part of its data is fine.
 */
static int cut_unfinished_box(int fd)
{
    struct stat about;
    if (fstat(fd, &about) != 0)
        return -1;
    off_t start = 0;
    for (uint8_t box[8]; pread(fd, box, sizeof box, start) == sizeof box; start += AV_RB32(box)) {
        bool whole = AV_RB32(box) <= about.st_size - start;
        if (AV_RB32(box) < sizeof box || (!whole && !memcmp(box + 4, "mdat", 4)))
            return 0;
        if (!whole)
            break;
    }
    return start < about.st_size ? ftruncate(fd, start) : 0;
}

static void destroy(nvt_output *output)
{
    file_output *state = output->state;
    if (state->recording && !state->finished)
        nvt_muxer_finish(&state->muxer);
    if (state->recording && nvt_muxer_is_mp4(&state->muxer))
        cut_unfinished_box(state->file.fd);
    struct stat about;
    if (state->recording && fstat(state->file.fd, &about) == 0 && about.st_size == 0)
        unlink(state->recording);
    else if (state->recording)
        nvt_log(NVT_LOG_WARNING, "what was recorded is in %s", state->recording);
    nvt_muxer_free(&state->muxer);
    nvt_atomic_file_close(&state->file);
    nvt_atomic_file_close(&state->fresh);
    nvt_remove_parents(state->path, state->folders_made);
    av_free(state->recording);
    av_free(state->path);
    free(state);
}

const nvt_output_ops nvt_file_output = {create, start, write_packet, complete, publish, retract, destroy};
