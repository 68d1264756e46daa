/* The API in a seeded random order, with wrong arguments, from three threads. Only result codes may come back; the
 * sanitizers and the strict simulator judge the rest. */
#include "support/backends.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define PICK(seed, array) ((array)[test_random(seed) % (sizeof(array) / sizeof((array)[0]))])

typedef struct actor {
    nvt_encoder *encoder;
    uint64_t seed;
    nvt_error error;
} actor;

static atomic_int wrong_results, packets_seen;
static atomic_bool round_over;

static void judge(actor *self, nvt_status status)
{
    bool known = strcmp(nvt_status_name(status), "unknown") != 0 && status != NVT_ERR_DEVICE && status != NVT_ERR_CODEC;
    if (!known || (status < 0 && (self->error.status != status || strlen(self->error.message) < 10))) {
        fprintf(stderr, "%s: %s\n", nvt_status_name(status), self->error.message);
        wrong_results++;
    }
    self->error = (nvt_error){0};
}

static bool one_in(actor *self, unsigned chances)
{
    return test_random(&self->seed) % chances == 0;
}

static nvt_encoder *target(actor *self)
{
    return one_in(self, 40) ? NULL : self->encoder;
}

static nvt_config *random_config(actor *self, int count)
{
    static const char *const settings[][2] = {
        {"bitrate", "400k"},
        {"bitrate", "90k"},
        {"max-bitrate", "1M"},
        {"quality", "30"},
        {"qp", "28"},
        {"size", "160x64"},
        {"size", "176x80"},
        {"size", "9999p"},
        {"size", "161x63"},
        {"frame-rate", "60"},
        {"input-size", "176x80"},
        {"codec", "hevc"},
        {"preset", "low-latency"},
        {"preset", "fast"},
        {"bframes", "2"},
        {"bframes", "30"},
        {"lookahead", "4"},
        {"gop", "3"},
        {"queue", "1"},
        {"drop-oldest", "on"},
        {"qp-map", "on"},
        {"ltr-frames", "2"},
        {"intra-refresh", "5"},
        {"bitstream", "length-prefixed"},
        {"headers", "none"},
        {"backend", "software"},
        {"gpu", "7"},
        {"chroma", "444"},
        {"color-matrix", "bt709"},
        {"nonsense", "1"},
        {"gop", "?"},
        {NULL, "1"},
        {"bitrate", NULL},
    };
    nvt_config *config = nvt_config_create();
    while (count-- > 0) {
        const char *const *pair = PICK(&self->seed, settings);
        judge(self, nvt_config_set(config, pair[0], pair[1], &self->error));
    }
    return config;
}

static void send_something(actor *self)
{
    static uint8_t pixels[200 * 4 * 100];
    static const int widths[] = {176, 176, 176, 176, 161, 1, 0, -4, 1 << 20};
    static const int64_t times[] = {0, -7, INT64_MAX, INT64_MIN + 1, 1000};
    static const uint32_t payload[64] = {1, 0, 50, 50, 5};
    static const size_t sizes[] = {0, 3, 4, 20, 24, 55, 256};
    nvt_image image = {NVT_FORMAT_NV12, PICK(&self->seed, widths), 80, {pixels, pixels, pixels}, {800, 800, 800}};
    if (one_in(self, 4))
        image.format = test_random(&self->seed) % 18;
    if (one_in(self, 9))
        image.planes[2] = NULL;
    if (one_in(self, 20))
        image.strides[1] = -1;
    nvt_frame *frame = NULL;
    judge(self, one_in(self, 8) ? nvt_encoder_get_frame(target(self), &frame, &self->error)
                                : nvt_frame_wrap(&image, NULL, NULL, &frame, &self->error));
    if (one_in(self, 30))
        nvt_frame_set_time(frame, PICK(&self->seed, times), PICK(&self->seed, times));
    if (one_in(self, 10))
        nvt_frame_set_flags(frame, test_random(&self->seed) % 10);
    while (one_in(self, 3))
        judge(self, nvt_frame_add_side_data(frame, test_random(&self->seed) % 10, payload, PICK(&self->seed, sizes),
                                            &self->error));
    judge(self, nvt_encoder_send(target(self), frame, one_in(self, 2) ? 0 : 20, &self->error));
    nvt_frame_unref(&frame);
}

static void *receive_all_round(void *arg)
{
    actor *self = arg;
    while (!round_over) {
        const nvt_packet *packet = NULL;
        nvt_status status = nvt_encoder_receive(target(self), one_in(self, 40) ? NULL : &packet, 2, &self->error);
        judge(self, status);
        packets_seen += packet && packet->size > 0;
        nvt_packet_free(&packet);
        if (status < 0)
            usleep(500);
    }
    return NULL;
}

static void control_something(actor *self)
{
    nvt_config *changes = random_config(self, 1);
    const nvt_packet *headers = NULL;
    nvt_stats stats = {.size = one_in(self, 3) ? test_random(&self->seed) % sizeof stats : sizeof stats};
    char value[8];
    switch (test_random(&self->seed) % 6) {
    case 0:
        judge(self, nvt_encoder_update(target(self), one_in(self, 20) ? NULL : changes, &self->error));
        break;
    case 1:
        judge(self, nvt_encoder_request(target(self), test_random(&self->seed) % 10, &self->error));
        break;
    case 2:
        judge(self, nvt_encoder_invalidate(target(self), test_random(&self->seed) % 30, &self->error));
        break;
    case 3:
        judge(self, nvt_encoder_headers(target(self), &headers, &self->error));
        break;
    case 4:
        judge(self, nvt_encoder_stats(target(self), &stats, &self->error));
        break;
    default:
        judge(self, nvt_encoder_get(target(self), one_in(self, 2) ? "size" : "rate-control", value,
                                    test_random(&self->seed) % sizeof value, &self->error));
    }
    nvt_packet_free(&headers);
    nvt_config_destroy(&changes);
}

static void *control_all_round(void *arg)
{
    actor *self = arg;
    for (; !round_over; usleep(300)) {
        control_something(self);
        if (one_in(self, 300))
            nvt_encoder_cancel(target(self));
    }
    return NULL;
}

/* What needs the encoder to itself happens between rounds. */
static void between_rounds(actor *self)
{
    if (one_in(self, 5) || !self->encoder) {
        nvt_encoder_close(&self->encoder);
        judge(self, nvt_encoder_create(NULL, &self->encoder, &self->error));
    }
    if (!one_in(self, 8))
        judge(self, nvt_encoder_reset(target(self), &self->error));
    if (one_in(self, 4))
        return;
    nvt_config *config = random_config(self, (int)(test_random(&self->seed) % 5));
    if (!one_in(self, 10))
        judge(self, nvt_config_set(config, "input-size", "176x80", &self->error));
    judge(self, nvt_config_set(config, "max-size", "176x80", &self->error));
    judge(self, nvt_encoder_open(target(self), one_in(self, 30) ? NULL : config, &self->error));
    nvt_config_destroy(&config);
}

TEST(any_order_of_calls_gives_only_result_codes)
{
    test_use_simulator(NULL);
    actor sender = {.seed = 1}, receiver = {.seed = 2}, controller = {.seed = 3};
    for (int round = 0; round < test_rounds(60, 2000); round++) {
        between_rounds(&sender);
        receiver.encoder = controller.encoder = sender.encoder;
        round_over = false;
        pthread_t threads[2];
        REQUIRE(pthread_create(&threads[0], NULL, receive_all_round, &receiver) == 0);
        REQUIRE(pthread_create(&threads[1], NULL, control_all_round, &controller) == 0);
        for (int step = 0; step < 40; step++) {
            if (one_in(&sender, 15))
                judge(&sender, nvt_encoder_drain(target(&sender), &sender.error));
            else
                send_something(&sender);
        }
        round_over = true;
        pthread_join(threads[0], NULL);
        pthread_join(threads[1], NULL);
    }
    nvt_encoder_close(&sender.encoder);
    REQUIRE_EQ(wrong_results, 0);
    REQUIRE(packets_seen > 0);
}
