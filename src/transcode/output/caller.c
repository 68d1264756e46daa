/* The output "caller:": packets for a program to receive, or a container's bytes through its callbacks. */
#include "core/error.h"
#include "transcode/common/exchange.h"
#include "transcode/output/muxer.h"

enum { BUFFER_SIZE = 64 * 1024 };

typedef struct packet_output {
    nvt_sample_entry entries[NVT_MAX_RUNGS]; /* only to notice new parameter sets */
    bool introduced[];                       /* for each stream: a packet has had its headers */
} packet_output;

static nvt_status do_nothing(nvt_output *output, nvt_error *err)
{
    (void)output;
    (void)err;
    return NVT_OK;
}

static nvt_status start_packets(nvt_output *output, nvt_error *err)
{
    packet_output *state = output->state = calloc(1, sizeof *state + output->stream_list->nb_streams * sizeof(bool));
    for (int i = 0; state && i < output->rungs; i++)
        nvt_sample_entry_start(&state->entries[i], output->stream_list->streams[i]->codecpar);
    return state ? NVT_OK : nvt_no_memory(err);
}

static nvt_status write_packet(nvt_output *output, AVPacket *packet, nvt_error *err)
{
    packet_output *state = output->state;
    int index = packet->stream_index;
    const AVCodecParameters *codec = output->stream_list->streams[index]->codecpar;
    size_t size = 0;
    const uint8_t *headers = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
    if (index < output->rungs && nvt_sample_entry_update(&state->entries[index], packet)) {
        headers = state->entries[index].sets.data;
        size = state->entries[index].sets.size;
    } else if (!headers && !state->introduced[index]) {
        headers = codec->extradata;
        size = (size_t)codec->extradata_size;
    }
    state->introduced[index] = true;
    return nvt_exchange_deliver(output->settings->exchange, packet, headers, size, err);
}

static void destroy_packets(nvt_output *output)
{
    free(output->state);
}

const nvt_output_ops nvt_packet_output = {.create = do_nothing,
                                          .start = start_packets,
                                          .write = write_packet,
                                          .complete = do_nothing,
                                          .destroy = destroy_packets};

/* A place in the caller's bytes. */
typedef struct cursor {
    struct byte_output *output;
    int64_t position;
} cursor;

typedef struct byte_output {
    nvt_muxer muxer; /* first, since it is its format's opaque pointer */
    const nvt_job_ends *ends;
    AVIOContext *io;
    cursor writing, reading;
    int64_t size;
} byte_output;

static int write_bytes(void *opaque, nvt_av_written_byte *data, int size)
{
    cursor *at = opaque;
    const nvt_job_ends *ends = at->output->ends;
    int code = ends->write(ends->user, at->position, data, (size_t)size);
    if (code != 0)
        return AVERROR(code > 0 ? code : EIO);
    at->position += size;
    at->output->size = FFMAX(at->output->size, at->position);
    return size;
}

static int read_bytes(void *opaque, uint8_t *data, int size)
{
    cursor *at = opaque;
    const nvt_job_ends *ends = at->output->ends;
    size = (int)FFMIN(size, at->output->size - at->position);
    if (size <= 0)
        return AVERROR_EOF;
    int code = ends->read(ends->user, at->position, data, (size_t)size);
    at->position += size;
    return code == 0 ? size : AVERROR(code > 0 ? code : EIO);
}

static int64_t seek_bytes(void *opaque, int64_t offset, int whence)
{
    cursor *at = opaque;
    whence &= ~AVSEEK_FORCE;
    if (whence == AVSEEK_SIZE)
        return at->output->size;
    if (whence != SEEK_SET || offset < 0)
        return AVERROR(EINVAL);
    return at->position = offset;
}

static AVIOContext *open_cursor(byte_output *state, bool writing)
{
    cursor *at = writing ? &state->writing : &state->reading;
    *at = (cursor){state, 0};
    uint8_t *buffer = av_malloc(BUFFER_SIZE);
    AVIOContext *io = buffer ? avio_alloc_context(buffer, BUFFER_SIZE, writing, at, writing ? NULL : read_bytes,
                                                  write_bytes, state->ends->seekable ? seek_bytes : NULL)
                             : NULL;
    if (!io)
        av_free(buffer);
    return io;
}

static void close_cursor(AVIOContext *io)
{
    if (io)
        av_free(io->buffer);
    avio_context_free(&io);
}

/* The MP4 muxer reads its bytes back to put the index in front. */
static int open_again(AVFormatContext *format, AVIOContext **io, const char *url, int flags, AVDictionary **options)
{
    (void)url;
    (void)options;
    if (flags != AVIO_FLAG_READ)
        return AVERROR(EPERM);
    *io = open_cursor(format->opaque, false);
    return *io ? 0 : AVERROR(ENOMEM);
}

static void close_reader(AVFormatContext *format, AVIOContext *io)
{
    ((nvt_muxer *)format->opaque)->read_error = io->error;
    close_cursor(io);
}

NVT_AV_IO_CLOSE(close_again, close_reader)

static nvt_status create_bytes(nvt_output *output, nvt_error *err)
{
    byte_output *state = output->state = calloc(1, sizeof *state);
    if (!state)
        return nvt_no_memory(err);
    state->ends = nvt_exchange_ends(output->settings->exchange);
    state->io = open_cursor(state, true);
    return state->io ? NVT_OK : nvt_no_memory(err);
}

static nvt_status start_bytes(nvt_output *output, nvt_error *err)
{
    byte_output *state = output->state;
    nvt_muxer *muxer = &state->muxer;
    nvt_muxing muxing = !state->ends->seekable ? NVT_MUX_STREAM : output->live_input ? NVT_MUX_RECORDING : NVT_MUX_FILE;
    int code = nvt_muxer_create(muxer, output, output->stream_list, muxing);
    if (code >= 0) {
        muxer->index_last = !state->ends->read;
        muxer->format->opaque = state;
        muxer->format->io_open = open_again;
        muxer->format->NVT_AV_IO_CLOSE_FIELD = close_again;
        code = nvt_muxer_start(muxer, state->io, &(AVDictionary *){NULL});
    }
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static nvt_status mux_packet(nvt_output *output, AVPacket *packet, nvt_error *err)
{
    int code = nvt_muxer_write(output->state, packet);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static nvt_status complete_bytes(nvt_output *output, nvt_error *err)
{
    byte_output *state = output->state;
    int code = nvt_muxer_finish(&state->muxer);
    output->bytes = state->size;
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static void destroy_bytes(nvt_output *output)
{
    byte_output *state = output->state;
    nvt_muxer_free(&state->muxer);
    close_cursor(state->io);
    free(state);
}

const nvt_output_ops nvt_byte_output = {.create = create_bytes,
                                        .start = start_bytes,
                                        .write = mux_packet,
                                        .complete = complete_bytes,
                                        .destroy = destroy_bytes};
