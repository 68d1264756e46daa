/* A small live server. Each argument is a pipe or file that brings 640x360 NV12 frames; NAME becomes NAME.360p.h264 and
 * NAME.180p.h264. One thread runs them all from one poll loop, and a stream that does not fit is turned away whole.
 *     mkfifo cam1 cam2; live_server cam1 cam2 */
#include <nvtranscode/nvtranscode.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WIDTH = 640, HEIGHT = 360, BYTES = WIDTH * HEIGHT * 3 / 2, RUNGS = 2, MAX_STREAMS = 64 };
static const char *const sizes[RUNGS] = {"360p", "180p"}, *const bitrates[RUNGS] = {"1M", "300k"};

typedef struct stream {
    const char *name;
    int input; /* -1 once it has ended */
    uint8_t *pixels;
    size_t filled;
    nvt_encoder *encoders[RUNGS];
    FILE *outputs[RUNGS];
    nvt_frame *unsent[RUNGS]; /* a frame for which the rung had no room yet */
} stream;

static nvt_error err;

static void end_rung(stream *live, int rung)
{
    nvt_frame_unref(&live->unsent[rung]);
    nvt_encoder_close(&live->encoders[rung]);
    if (live->outputs[rung] && fclose(live->outputs[rung]) != 0)
        perror(live->name);
    live->outputs[rung] = NULL;
}

static void end_stream(stream *live, const char *why)
{
    fprintf(stderr, "%s: %s\n", live->name, why);
    for (int rung = 0; rung < RUNGS; rung++)
        end_rung(live, rung);
    if (live->input >= 0)
        close(live->input);
    live->input = -1;
}

static nvt_status reserve_ladder(stream *live)
{
    static const char *const shared[][2] = {{"preset", "live"}, {"input-size", "640x360"}, {"realtime", "strict"}};
    nvt_config *configs[RUNGS] = {0};
    nvt_status status = NVT_OK;
    for (int rung = 0; rung < RUNGS && !status; rung++) {
        configs[rung] = nvt_config_create();
        for (size_t i = 0; i < sizeof shared / sizeof shared[0] && !status; i++)
            status = nvt_config_set(configs[rung], shared[i][0], shared[i][1], &err);
        if (status || nvt_config_set(configs[rung], "size", sizes[rung], &err) ||
            nvt_config_set(configs[rung], "bitrate", bitrates[rung], &err) ||
            nvt_encoder_create(NULL, &live->encoders[rung], &err))
            status = err.status;
    }
    if (!status)
        status = nvt_encoder_open_all(live->encoders, configs, RUNGS, &err);
    for (int rung = 0; rung < RUNGS; rung++)
        nvt_config_destroy(&configs[rung]);
    return status;
}

static void admit(stream *live, const char *name)
{
    *live = (stream){.name = name, .input = open(name, O_RDONLY | O_NONBLOCK)};
    nvt_status status = live->input < 0 ? NVT_OK : reserve_ladder(live);
    if (status == NVT_ERR_SESSION_LIMIT || status == NVT_ERR_OVERLOADED)
        fprintf(stderr, "%s: turned away, as the machine is full\n", name);
    if (live->input < 0 || status != NVT_OK)
        end_stream(live, status ? err.message : "cannot open it");
    for (int rung = 0; rung < RUNGS && live->input >= 0; rung++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s.%s.h264", name, sizes[rung]);
        if (!(live->outputs[rung] = fopen(path, "wb")))
            end_stream(live, "cannot create its outputs");
    }
}

/* Sends what was waiting for room, and writes what is ready. */
static nvt_status serve_rung(stream *live, int rung)
{
    nvt_status status =
        live->unsent[rung] ? nvt_encoder_send(live->encoders[rung], live->unsent[rung], 0, &err) : NVT_AGAIN;
    if (status == NVT_OK)
        nvt_frame_unref(&live->unsent[rung]);
    const nvt_packet *packet;
    while (status >= 0 && (status = nvt_encoder_receive(live->encoders[rung], &packet, 0, &err)) == NVT_OK) {
        fwrite(packet->data, 1, packet->size, live->outputs[rung]);
        nvt_packet_free(&packet);
    }
    if (status == NVT_END)
        end_rung(live, rung);
    return status;
}

/* All rungs share the one frame. */
static nvt_status read_input(stream *live)
{
    if (!live->pixels && !(live->pixels = malloc(BYTES)))
        abort();
    ssize_t got = read(live->input, live->pixels + live->filled, BYTES - live->filled);
    if (got == 0 || (got < 0 && errno != EAGAIN)) {
        close(live->input);
        live->input = -1;
        for (int rung = 0; rung < RUNGS; rung++)
            if (nvt_encoder_drain(live->encoders[rung], &err) < 0)
                return err.status;
    }
    if (got <= 0 || (live->filled += (size_t)got) < BYTES)
        return NVT_OK;
    nvt_image image = {NVT_FORMAT_NV12, WIDTH, HEIGHT, {live->pixels, live->pixels + WIDTH * HEIGHT}, {WIDTH, WIDTH}};
    if (nvt_frame_wrap(&image, free, live->pixels, &live->unsent[0], &err))
        return err.status;
    for (int rung = 1; rung < RUNGS; rung++)
        live->unsent[rung] = nvt_frame_ref(live->unsent[0]);
    live->pixels = NULL;
    live->filled = 0;
    return NVT_OK;
}

/* Fills the stream's descriptors: its input, unless a rung is behind, then its encoders. False once it is over. */
static bool watch(const stream *live, struct pollfd *fds)
{
    bool running = false;
    fds[0] = (struct pollfd){.fd = live->input, .events = POLLIN};
    for (int rung = 0; rung < RUNGS; rung++) {
        fds[1 + rung] = (struct pollfd){.fd = nvt_encoder_fd(live->encoders[rung]), .events = POLLIN};
        running |= live->encoders[rung] != NULL;
        if (live->unsent[rung])
            fds[0].fd = -1;
    }
    return running;
}

static void serve(stream *live, const struct pollfd *fds)
{
    nvt_status status = fds[0].revents ? read_input(live) : NVT_OK;
    for (int rung = 0; rung < RUNGS && status >= 0; rung++)
        if (fds[0].revents || fds[1 + rung].revents)
            status = serve_rung(live, rung);
    if (status < 0)
        end_stream(live, err.message);
}

int main(int argc, char **argv)
{
    static stream streams[MAX_STREAMS];
    static struct pollfd fds[MAX_STREAMS * (1 + RUNGS)];
    int count = argc - 1;
    if (count < 1 || count > MAX_STREAMS) {
        fprintf(stderr, "usage: live_server PIPE... (up to %d)\n", MAX_STREAMS);
        return 2;
    }
    for (int i = 0; i < count; i++)
        admit(&streams[i], argv[i + 1]);
    for (;;) {
        bool running = false;
        for (int i = 0; i < count; i++)
            running |= watch(&streams[i], &fds[i * (1 + RUNGS)]);
        if (!running || poll(fds, (nfds_t)count * (1 + RUNGS), -1) < 0)
            break;
        for (int i = 0; i < count; i++)
            serve(&streams[i], &fds[i * (1 + RUNGS)]);
    }
    for (int i = 0; i < count; i++)
        free(streams[i].pixels);
    return 0;
}
