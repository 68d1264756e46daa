/* Queues, polling, stalls, and what an encoder leaves behind. */
#include "support/backends.h"
#include "support/sim.h"

#include <dirent.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { ENCODERS = 32, FRAMES = 24, SMALL_WIDTH = 160, SMALL_HEIGHT = 64 };

static bool readable(nvt_encoder *encoder)
{
    return poll(&(struct pollfd){nvt_encoder_fd(encoder), POLLIN, 0}, 1, 0) == 1;
}

typedef struct driven {
    nvt_encoder *encoder;
    test_stream stream;
    int sent;
} driven;

/* Does all that can be done without waiting; true at the end of the stream. */
static bool drive(driven *one, int number)
{
    nvt_status status = NVT_OK;
    while (one->sent < FRAMES && status == NVT_OK) {
        nvt_frame *frame = test_picture(NVT_FORMAT_NV12, SMALL_WIDTH, SMALL_HEIGHT, number * FRAMES + one->sent);
        status = nvt_encoder_send(one->encoder, frame, 0, NULL);
        REQUIRE(status >= 0);
        nvt_frame_unref(&frame);
        if (status == NVT_OK && ++one->sent == FRAMES)
            REQUIRE_OK(nvt_encoder_drain(one->encoder, &err));
    }
    for (const nvt_packet *packet; (status = nvt_encoder_receive(one->encoder, &packet, 0, NULL)) == NVT_OK;)
        test_stream_add(&one->stream, packet);
    REQUIRE(status > 0);
    return status == NVT_END;
}

/* The lookahead is longer than the queue, so progress depends on the descriptor also telling of room. */
TEST(one_thread_drives_32_encoders_by_poll)
{
    test_use_simulator("NVSIM_CARDS=l40,l4", NULL);
    static driven all[ENCODERS];
    struct pollfd fds[ENCODERS];
    for (int i = 0; i < ENCODERS; i++) {
        all[i].encoder = test_encoder_on("nvenc", "input-size=%dx%d lookahead=8 queue=2", SMALL_WIDTH, SMALL_HEIGHT);
        fds[i] = (struct pollfd){nvt_encoder_fd(all[i].encoder), POLLIN, POLLIN};
    }
    for (int running = ENCODERS; running > 0;) {
        for (int i = 0; i < ENCODERS; i++) {
            if (fds[i].revents && drive(&all[i], i)) {
                REQUIRE(!readable(all[i].encoder));
                fds[i].fd = -1;
                running--;
            }
        }
        REQUIRE(running == 0 || poll(fds, ENCODERS, TEST_PATIENCE_MS) > 0);
    }
    for (int i = 0; i < ENCODERS; i++) {
        nvt_encoder_close(&all[i].encoder);
        test_stream_verify(&all[i].stream, "h264", 26);
        REQUIRE_EQ(all[i].stream.picture_count, FRAMES);
        test_stream_free(&all[i].stream);
    }
}

/* Sums the context switches of the library's threads; one that never runs adds none. */
static long library_switches(int *threads)
{
    long total = 0;
    DIR *tasks = opendir("/proc/self/task");
    REQUIRE(tasks);
    *threads = 0;
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[300], line[256];
        snprintf(path, sizeof path, "/proc/self/task/%s/status", task->d_name);
        FILE *status = fopen(path, "r");
        bool ours = status && fgets(line, sizeof line, status) && strstr(line, "\tnvt");
        *threads += ours;
        while (ours && fgets(line, sizeof line, status))
            if (strstr(line, "ctxt_switches:"))
                total += strtol(strchr(line, ':') + 1, NULL, 10);
        if (status)
            fclose(status);
    }
    closedir(tasks);
    return total;
}

TEST(an_idle_encoder_never_wakes)
{
    test_use_simulator(NULL);
    nvt_encoder *encoder = test_encoder_on("nvenc", "hang-timeout=2");
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, 5);
    test_stream_drain(&stream, encoder);
    /* The watchdog would look twice a second, so a second with no switch shows that it too has gone to sleep. */
    int threads, tries = 0;
    for (long before = -1, now; (now = library_switches(&threads)) != before; before = now) {
        REQUIRE(++tries < 20);
        usleep(1100000);
    }
    REQUIRE(threads >= 3);
    test_stream_free(&stream);
    nvt_encoder_close(&encoder);
}

static atomic_int frames_held;

static void let_go(void *unused)
{
    (void)unused;
    frames_held--;
}

static nvt_status send_counted(nvt_encoder *encoder, int timeout_ms)
{
    static uint8_t pixels[TEST_WIDTH * TEST_HEIGHT * 3 / 2];
    nvt_image image = {NVT_FORMAT_NV12,
                       TEST_WIDTH,
                       TEST_HEIGHT,
                       {pixels, pixels + TEST_WIDTH * TEST_HEIGHT},
                       {TEST_WIDTH, TEST_WIDTH}};
    nvt_frame *frame;
    REQUIRE_OK(nvt_frame_wrap(&image, let_go, NULL, &frame, &err));
    frames_held++;
    nvt_status status = nvt_encoder_send(encoder, frame, timeout_ms, NULL);
    nvt_frame_unref(&frame);
    return status;
}

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void *cancel_soon(void *encoder)
{
    usleep(50000);
    nvt_encoder_cancel(encoder);
    return NULL;
}

TEST_BOTH(a_stalled_consumer_stops_the_sender_and_close_returns)
{
    nvt_encoder *encoder = test_encoder_on(backend, "preset=fast");
    for (int sent = 0; send_counted(encoder, 300) == NVT_OK || test_stats(encoder).packets < 4; sent++)
        REQUIRE(sent < 200);
    REQUIRE(frames_held <= test_stats(encoder).max_held && readable(encoder));
    pthread_t other;
    REQUIRE(pthread_create(&other, NULL, cancel_soon, encoder) == 0);
    nvt_status status;
    while ((status = send_counted(encoder, NVT_FOREVER)) == NVT_OK)
        continue;
    REQUIRE_EQ(status, NVT_ERR_CANCELLED);
    pthread_join(other, NULL);
    nvt_encoder_close(&encoder);
    REQUIRE_EQ(frames_held, 0);
}

TEST_BOTH(drop_oldest_keeps_memory_flat_and_counts_its_drops)
{
    nvt_encoder *encoder = test_encoder_on(backend, "preset=low-latency drop-oldest=on");
    uint64_t packets = 0;
    for (int still = 0; still < 150 || packets < 4; usleep(2000)) {
        REQUIRE_EQ(send_counted(encoder, 0), NVT_OK);
        uint64_t now = test_stats(encoder).packets;
        still = now == packets ? still + 1 : 0;
        packets = now;
        REQUIRE(packets < 200);
    }
    size_t heap = heap_bytes();
    for (int i = 0; i < 20000; i++)
        REQUIRE_EQ(send_counted(encoder, NVT_FOREVER), NVT_OK);
    REQUIRE(heap_bytes() < heap + (256 << 10) && frames_held <= test_stats(encoder).max_held);

    test_stream stream = {0};
    test_stream_drain(&stream, encoder);
    test_stream_decode(&stream, "h264");
    nvt_stats stats = test_stats(encoder);
    REQUIRE(stats.dropped > 19000 && stats.dropped + (uint64_t)stream.picture_count == stats.frames);
    REQUIRE_EQ(stream.packets[stream.packet_count - 1]->pts, stats.frames - 1); /* the newest survives */
    test_stream_free(&stream);
    nvt_encoder_close(&encoder);
}

static int count_entries(const char *folder)
{
    int count = 0;
    DIR *entries = opendir(folder);
    REQUIRE(entries);
    while (readdir(entries))
        count++;
    closedir(entries);
    return count;
}

static void cycle(int count)
{
    for (int i = 0; i < count; i++) {
        nvt_encoder *encoder = test_encoder_on("nvenc", "codec=%s", i % 2 ? "hevc" : "h264");
        test_stream stream = {0};
        for (int frame = 0; frame < 3; frame++)
            REQUIRE_EQ(send_counted(encoder, TEST_PATIENCE_MS), NVT_OK);
        if (i % 3) {
            test_stream_drain(&stream, encoder);
            REQUIRE_EQ(stream.packet_count, 3);
        }
        test_stream_free(&stream);
        nvt_encoder_close(&encoder);
    }
}

TEST(opening_and_closing_leaves_nothing_behind)
{
    test_use_simulator("NVSIM_TOKEN=1", NULL);
    cycle(30);
    size_t heap = heap_bytes();
    int descriptors = count_entries("/proc/self/fd"), threads = count_entries("/proc/self/task"),
        rounds = test_rounds(200, 10000);
    int64_t device = sim_count("live_bytes"), pinned = sim_count("pinned_bytes");
    cycle(rounds);
    printf("%d cycles: the heap went from %zu to %zu bytes\n", rounds, heap, heap_bytes());
    REQUIRE(heap_bytes() < heap + (64 << 10));
    REQUIRE_EQ(count_entries("/proc/self/fd"), descriptors);
    /* A thread that has been joined may stay listed for a moment. */
    for (int tries = 0; count_entries("/proc/self/task") > threads; usleep(10000))
        REQUIRE(++tries < 1000);
    REQUIRE(sim_count("live_bytes") == device && sim_count("pinned_bytes") == pinned);
    REQUIRE(sim_count("machine.sessions") == 0 && frames_held == 0);
}

TEST_BOTH(frames_from_the_pool_outlive_the_encoder)
{
    nvt_encoder *encoder = test_encoder_on(backend, "input-format=yuv420");
    test_stream stream = {0};
    for (int i = 0; i < 6; i++) {
        nvt_frame *drawn = test_picture(NVT_FORMAT_YUV420, TEST_WIDTH, TEST_HEIGHT, i), *frame;
        REQUIRE_OK(nvt_encoder_get_frame(encoder, &frame, &err));
        const nvt_image *from = nvt_frame_image(drawn), *to = nvt_frame_image(frame);
        for (int plane = 0; plane < 3; plane++)
            for (int y = 0; y < TEST_HEIGHT >> !!plane; y++)
                memcpy(to->planes[plane] + y * to->strides[plane], from->planes[plane] + y * from->strides[plane],
                       TEST_WIDTH >> !!plane);
        nvt_frame_unref(&drawn);
        test_stream_send(&stream, encoder, frame);
    }
    test_stream_drain(&stream, encoder);
    test_stream_verify(&stream, "h264", 30);
    test_stream_free(&stream);

    nvt_frame *out[128];
    int count = 0;
    while (nvt_encoder_get_frame(encoder, &out[count], NULL) == NVT_OK)
        REQUIRE(++count < 128);
    REQUIRE_EQ(count, test_stats(encoder).max_held + 64);
    nvt_encoder_close(&encoder);
    while (count-- > 0) {
        nvt_frame_image(out[count])->planes[2][0] = 1;
        nvt_frame_unref(&out[count]);
    }
}
