/* A small live server. Each argument is a pipe or file that brings H.264 in FLV, as RTMP does; NAME becomes NAME.0.h264
 * at 360p and NAME.1.h264 at 180p. One poll loop runs them all, and a stream that does not fit is turned away whole.
 *     mkfifo cam1 cam2; live_server cam1 cam2 */
#include <nvtranscode/nvtranscode.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RUNGS = 2, MAX_STREAMS = 64, FILE_HEADER = 13, TAG_HEADER = 11, TAG_TRAILER = 4, VIDEO_TAG = 9, AVC_HEADER = 5 };

typedef struct stream {
    const char *name;
    nvt_job *job;
    int input;     /* -1 once it has ended */
    uint8_t *tag;  /* room for the largest */
    size_t filled; /* bytes of the tag, or of the file's header, so far */
    bool begun;
    uint8_t headers[1024];
    size_t headers_size; /* of parameter sets that are still to be sent */
    FILE *outputs[RUNGS];
} stream;

static nvt_error err;

static uint32_t read_24(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 16 | (uint32_t)bytes[1] << 8 | bytes[2];
}

static size_t missing(const stream *live)
{
    size_t size = !live->begun                ? FILE_HEADER
                  : live->filled < TAG_HEADER ? TAG_HEADER
                                              : TAG_HEADER + read_24(live->tag + 1) + TAG_TRAILER;
    return size - live->filled;
}

static nvt_status admit(stream *live)
{
    static const char *const options[][2] = {{"preset", "live"},     {"input", NVT_CALLER},
                                             {"output", NVT_CALLER}, {"ladder", "360p:1M,180p:300k"},
                                             {"realtime", "strict"}, {"when-full", "fail"}};
    nvt_track_info video = {.size = sizeof video, .codec = "h264", .time_base_num = 1, .time_base_den = 1000};
    nvt_config *config = nvt_config_create();
    nvt_status status = NVT_OK;
    for (size_t i = 0; i < sizeof options / sizeof options[0] && !status; i++)
        status = nvt_config_set(config, options[i][0], options[i][1], &err);
    if (!status)
        status = nvt_job_create(config, &live->job, &err);
    nvt_config_destroy(&config);
    return status
               ? status
               : nvt_job_start(live->job,
                               &(nvt_job_ends){.size = sizeof(nvt_job_ends), .tracks = &video, .track_count = 1}, &err);
}

/* A whole tag is kept until the job has room for it. */
static nvt_status send_tag(stream *live)
{
    const uint8_t *tag = live->tag, *body = tag + TAG_HEADER;
    size_t size = live->begun && tag[0] == VIDEO_TAG ? read_24(tag + 1) : 0;
    int64_t dts = (int64_t)tag[7] << 24 | read_24(tag + 4);
    nvt_packet packet = {.data = body + AVC_HEADER,
                         .size = size - AVC_HEADER,
                         .pts = dts + read_24(body + 2),
                         .dts = dts,
                         .flags = body[0] >> 4 == 1 ? NVT_PACKET_KEY : 0,
                         .headers = live->headers,
                         .headers_size = live->headers_size};
    bool is_picture = size > AVC_HEADER && body[1] == 1;
    nvt_status status = is_picture ? nvt_job_send_packet(live->job, 0, &packet, 0, &err) : NVT_OK;
    if (status != NVT_OK)
        return status;
    if (is_picture)
        live->headers_size = 0;
    else if (size > AVC_HEADER && body[1] == 0 && packet.size <= sizeof live->headers)
        memcpy(live->headers, packet.data, live->headers_size = packet.size);
    live->begun = true;
    live->filled = 0;
    return NVT_OK;
}

static nvt_status serve(stream *live, bool readable)
{
    ssize_t got = readable ? read(live->input, live->tag + live->filled, missing(live)) : 0;
    live->filled += got > 0 ? (size_t)got : 0;
    if (readable && (got == 0 || (got < 0 && errno != EAGAIN))) {
        close(live->input);
        live->input = -1;
        nvt_job_drain(live->job);
    }
    nvt_status status = missing(live) ? NVT_OK : send_tag(live);
    const nvt_packet *packet;
    for (int rung; status >= 0 && (status = nvt_job_receive(live->job, &rung, &packet, 0, &err)) == NVT_OK;) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s.%d.h264", live->name, rung);
        if (live->outputs[rung] || (live->outputs[rung] = fopen(path, "wb")))
            fwrite(packet->data, 1, packet->size, live->outputs[rung]);
        else
            perror(path);
        nvt_packet_free(&packet);
    }
    return status;
}

static void end_stream(stream *live, nvt_status status)
{
    bool full = status == NVT_ERR_SESSION_LIMIT || status == NVT_ERR_OVERLOADED;
    fprintf(stderr, "%s: %s%s\n", live->name, full ? "turned away: " : "", status == NVT_END ? "ended" : err.message);
    nvt_job_destroy(&live->job);
    for (int rung = 0; rung < RUNGS; rung++)
        if (live->outputs[rung] && fclose(live->outputs[rung]) != 0)
            perror(live->name);
    if (live->input >= 0)
        close(live->input);
    free(live->tag);
}

int main(int argc, char **argv)
{
    static stream streams[MAX_STREAMS];
    static struct pollfd fds[MAX_STREAMS][2];
    int count = argc - 1, running = count;
    if (count < 1 || count > MAX_STREAMS)
        return fprintf(stderr, "usage: live_server PIPE... (up to %d)\n", MAX_STREAMS), 2;
    for (int i = 0; i < count; i++) {
        streams[i] =
            (stream){.name = argv[i + 1], .input = open(argv[i + 1], O_RDONLY | O_NONBLOCK), .tag = calloc(1, 1 << 25)};
        if (streams[i].input < 0 || !streams[i].tag || admit(&streams[i]) != NVT_OK)
            return fprintf(stderr, "%s: %s\n", argv[i + 1], err.status ? err.message : strerror(errno)), 1;
    }
    while (running > 0) {
        for (int i = 0; i < count; i++) {
            fds[i][0] = (struct pollfd){streams[i].job && missing(&streams[i]) ? streams[i].input : -1, POLLIN, 0};
            fds[i][1] = (struct pollfd){nvt_job_fd(streams[i].job), POLLIN, 0};
        }
        poll(fds[0], 2 * (nfds_t)count, -1);
        for (int i = 0; i < count; i++) {
            nvt_status status =
                fds[i][0].revents || fds[i][1].revents ? serve(&streams[i], fds[i][0].revents) : NVT_AGAIN;
            if (status != NVT_AGAIN)
                end_stream(&streams[i], status);
            running -= status != NVT_AGAIN;
        }
    }
    return 0;
}
