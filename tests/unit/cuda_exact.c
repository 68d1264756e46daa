/* A decoder must arrive at exactly the pictures that the CUDA encoder predicts from, whatever the size, modes and QP.
 *
 * On a real GPU, NVT_TEST_DECODER=h264_cuvid checks against NVDEC. NVT_TEST_FOOTAGE names 640x360 NV12 pictures to use
 * as one more kind of content. NVT_TEST_ROUNDS sets the number of random streams. NVT_TEST_PART, from 0 to 6, picks
 * every seventh stream; the random ones so picked share an effort.
 *
 * Each round prints a checksum of its stream, for comparing a GPU with the simulator. */
#include "backend/cuda/coder.h"
#include "backend/cuda/fit.h"
#include "backend/fit.h"
#include "core/resolve.h"
#include "support/test.h"
#include "support/video.h"

#include <libavcodec/avcodec.h>
#include <libavutil/adler32.h>

#include <stdio.h>
#include <stdlib.h>

enum { NOISE, EXTREMES, FLAT, SCENE, PATCHES, FOOTAGE, MOST_PICTURES = 200, FOOTAGE_WIDTH = 640, FOOTAGE_HEIGHT = 360 };

typedef struct trial {
    char words[512];
    int width, height, count, content;
    uint64_t seed;
    bool one_of_many;
    nvt_cuda_coder *coder;
    AVCodecContext *decoder; /* NULL at a size that it does not take */
    uint8_t *reconstructed[MOST_PICTURES];
    int decoded;
    uint32_t checksum;
} trial;

static int pick(uint64_t *seed, int least, int most)
{
    return least + (int)(test_random(seed) % (uint32_t)(most - least + 1));
}

static int scatter(int x, int y, int salt)
{
    uint32_t hash = ((uint32_t)x * 73856093U ^ (uint32_t)y * 19349663U ^ (uint32_t)salt * 83492791U) * 2654435761U;
    return (int)((hash ^ hash >> 15) * 2246822519U >> 24);
}

/* A texture that can be sampled between its pixels, in quarters. */
static int texture(int x, int y, int salt)
{
    int fx = x & 15, fy = y & 15;
    return (scatter(x >> 4, y >> 4, salt) * (16 - fx) * (16 - fy) +
            scatter((x >> 4) + 1, y >> 4, salt) * fx * (16 - fy) +
            scatter(x >> 4, (y >> 4) + 1, salt) * (16 - fx) * fy +
            scatter((x >> 4) + 1, (y >> 4) + 1, salt) * fx * fy) >>
           8;
}

/* Patches that each move their own way, stand still, or come and go, so that every type of macroblock has its place. */
static int patches(int x, int y, int plane, int time, int salt)
{
    int side = scatter(x / 32, y / 32, salt) % 2 ? 8 : 32, patch = scatter(x / side, y / side, salt + 1);
    if (patch % 8 == 0)
        return (x * (patch % 5) + y * (patch % 3) + scatter(patch, time / 2, plane)) % 256;
    int speed = patch % 8 == 1 ? 0 : 1;
    return texture(4 * x + speed * time * (patch % 13 - 6), 4 * y + speed * time * (patch % 11 - 5),
                   plane + (patch % 8 == 2 ? time / 3 : 0));
}

static void read_footage(const trial *t, int index, uint8_t *picture)
{
    static uint8_t whole[FOOTAGE_HEIGHT * 3 / 2][FOOTAGE_WIDTH];
    FILE *file = fopen(getenv("NVT_TEST_FOOTAGE") ?: "", "rb");
    REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
    long pictures = ftell(file) / (long)sizeof whole;
    REQUIRE(pictures > 0 &&
            fseek(file, (long)((t->seed % 1000 + (uint64_t)index) % (uint64_t)pictures * sizeof whole), SEEK_SET) == 0);
    REQUIRE(fread(whole, sizeof whole, 1, file) == 1 && fclose(file) == 0);
    for (int y = 0; y < t->height * 3 / 2; y++)
        for (int x = 0; x < t->width; x++)
            *picture++ =
                whole[y < t->height ? y % FOOTAGE_HEIGHT : FOOTAGE_HEIGHT + (y - t->height) % (FOOTAGE_HEIGHT / 2)]
                     [x % FOOTAGE_WIDTH];
}

static void draw(const trial *t, int index, uint8_t *picture)
{
    int salt = (int)(t->seed % 1000), drift = salt % 2 ? 3 : 61;
    for (int line = 0; line < t->height * 3 / 2; line++)
        for (int column = 0; column < t->width; column++) {
            int plane = line < t->height ? 0 : 1 + column % 2, noise = scatter(column, line, salt + index);
            int x = plane ? column & ~1 : column, y = plane ? 2 * (line - t->height) : line;
            *picture++ =
                (uint8_t)(t->content == NOISE      ? noise
                          : t->content == EXTREMES ? 255 * (scatter(x >> salt % 5, y >> salt % 5, index + plane) % 2)
                          : t->content == FLAT     ? scatter(index / 4, plane, salt)
                          : t->content == SCENE
                              ? texture(4 * x + drift * index, 4 * y - drift * index / 2, plane) * 7 / 8 + noise % 4
                              : patches(x, y, plane, index, salt));
        }
}

static void copy_lines(uint8_t *host, uint8_t *device, int pitch, int width, int lines, bool upload)
{
    CUDA_MEMCPY2D copy = {.srcMemoryType = upload ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
                          .dstMemoryType = upload ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
                          .srcHost = host,
                          .dstHost = host,
                          .srcDevice = (CUdeviceptr)device,
                          .dstDevice = (CUdeviceptr)device,
                          .srcPitch = (size_t)(upload ? width : pitch),
                          .dstPitch = (size_t)(upload ? pitch : width),
                          .WidthInBytes = (size_t)width,
                          .Height = (size_t)lines};
    REQUIRE_OK(NVT_CU(&err, cuMemcpy2DAsync, &copy, NULL));
    REQUIRE_OK(NVT_CU(&err, cuStreamSynchronize, NULL));
}

static void compare(trial *t, const AVFrame *frame)
{
    const uint8_t *ours = t->reconstructed[t->decoded];
    REQUIRE_MSG(ours && frame->pts == t->decoded, "%s: picture %d is out of order", t->words, t->decoded);
    REQUIRE(frame->width == t->width && frame->height == t->height && !frame->decode_error_flags);
    for (int line = 0; line < t->height * 3 / 2; line++)
        for (int x = 0; x < t->width; x++, ours++) {
            bool planar = line >= t->height && frame->format != AV_PIX_FMT_NV12;
            int plane = line < t->height ? 0 : planar ? 1 + x % 2 : 1, y = plane ? line - t->height : line;
            int theirs = frame->data[plane][y * frame->linesize[plane] + (planar ? x / 2 : x)];
            if (theirs != *ours)
                REQUIRE_MSG(false, "%s, content %d: picture %d, plane %d has %d at (%d, %d), and we have %d", t->words,
                            t->content, t->decoded, plane, theirs, x, y, *ours);
        }
    free(t->reconstructed[t->decoded++]);
}

static void decode(trial *t, const AVPacket *packet)
{
    AVFrame *frame = av_frame_alloc();
    REQUIRE_MSG(avcodec_send_packet(t->decoder, packet) == 0, "%s: the decoder refuses a packet", t->words);
    while (avcodec_receive_frame(t->decoder, frame) == 0)
        compare(t, frame);
    av_frame_free(&frame);
}

static void take(void *user, const nvt_coded_picture *output)
{
    trial *t = user;
    t->checksum = (uint32_t)av_adler32_update(t->checksum, output->data, output->size);
    if (!t->decoder)
        return;
    const nvt_sequence *sequence = &t->coder->plan.sequence;
    uint8_t *reference = t->coder->arena.data + nvt_cuda_picture_at(t->coder, output->id)->task.reference;
    uint8_t *ours = t->reconstructed[output->id] = malloc((size_t)t->width * (size_t)t->height * 3 / 2);
    copy_lines(ours, reference + sequence->luma, sequence->reference_pitch, t->width, t->height, false);
    copy_lines(ours + t->width * t->height, reference + sequence->chroma, sequence->reference_pitch, t->width,
               t->height / 2, false);
    AVPacket *packet = av_packet_alloc();
    REQUIRE(av_new_packet(packet, (int)output->size) == 0);
    memcpy(packet->data, output->data, output->size);
    packet->pts = (int64_t)output->id;
    decode(t, packet);
    av_packet_free(&packet);
}

static void open_decoder(trial *t)
{
    const char *name = getenv("NVT_TEST_DECODER");
    if (name && (t->width < 48 || t->height < 48))
        return;
    const AVCodec *codec = avcodec_find_decoder_by_name(name ?: "h264");
    t->decoder = avcodec_alloc_context3(codec);
    REQUIRE(codec && t->decoder);
    t->decoder->err_recognition = AV_EF_EXPLODE | AV_EF_BITSTREAM;
    t->decoder->pkt_timebase = (AVRational){1, 30};
    REQUIRE(avcodec_open2(t->decoder, codec, NULL) == 0);
}

static void open_coder(trial *t, nvt_context *context, bool all_filtered)
{
    nvt_config *config = test_config(t->words);
    nvt_settings settings = *nvt_config_settings(config);
    nvt_caps caps = {0};
    REQUIRE_OK(nvt_settings_resolve(&settings, &err));
    REQUIRE_OK(nvt_cuda_probe(nvt_context_gpu(context), &caps, &err));
    REQUIRE_OK(nvt_backend_fit(&nvt_backend_cuda, &(nvt_card){nvt_context_gpu(context), &caps}, &settings, true, &err));
    nvt_cuda_choose(&settings);
    settings.one_of_many = t->one_of_many;
    REQUIRE_OK(nvt_cuda_coder_create(context, &settings, all_filtered, &t->coder, &err));
    nvt_config_destroy(&config);
}

/* Unchecked, it runs as the product does, with memory used again as soon as it may be. */
static uint32_t run(trial t, bool checked)
{
    const nvt_gpu *gpu;
    nvt_context *context;
    REQUIRE_OK(nvt_gpu_find("0", &gpu, &err));
    REQUIRE_OK(nvt_context_shared(gpu, &context, &err));
    REQUIRE_OK(nvt_context_push(context, &err));
    open_coder(&t, context, checked);
    if (checked)
        open_decoder(&t);
    uint8_t *picture = malloc((size_t)t.width * (size_t)t.height * 3 / 2);
    for (int i = 0, waiting = 0, ready = 0; i <= t.count; i++) {
        nvt_image surface = nvt_cuda_coder_surface(t.coder, (uint64_t)i);
        if (i < t.count) {
            (t.content == FOOTAGE ? read_footage : draw)(&t, i, picture);
            copy_lines(picture, surface.planes[0], surface.strides[0], t.width, t.height, true);
            copy_lines(picture + t.width * t.height, surface.planes[1], surface.strides[1], t.width, t.height / 2,
                       true);
            nvt_picture next = {
                .id = (uint64_t)i, .pts = i, .flags = scatter(i, 0, (int)(t.seed % 1000)) < 8 ? NVT_FRAME_IDR : 0};
            REQUIRE_OK(nvt_cuda_coder_submit(t.coder, &next, &ready, &err));
        } else {
            REQUIRE_OK(nvt_cuda_coder_drain(t.coder, NVT_NO_PTS, &ready, &err));
        }
        /* As late as the depth allows. */
        for (waiting += ready; waiting > 0 && (i == t.count || i + 1 - (int)t.coder->collected >= t.coder->plan.depth);
             waiting--)
            REQUIRE_OK(nvt_cuda_coder_collect(t.coder, take, &t, &err));
    }
    if (t.decoder) {
        decode(&t, NULL);
        REQUIRE_EQ(t.decoded, t.count);
    }
    free(picture);
    avcodec_free_context(&t.decoder);
    nvt_cuda_coder_destroy(&t.coder);
    nvt_context_pop(context);
    nvt_context_unref(&context);
    return t.checksum;
}

static trial random_trial(int round, int width, int height, int count)
{
    uint64_t seed = (uint64_t)round * 7919 + 1;
    int longest = round % 8 == 7 ? 200 : 64;
    trial t = {.width = width ?: 2 * pick(&seed, 8, longest), .height = height ?: 2 * pick(&seed, 8, longest * 3 / 4)};
    t.count = count ?: pick(&seed, 1, 18);
    t.content = round % 3 ? pick(&seed, SCENE, getenv("NVT_TEST_FOOTAGE") ? FOOTAGE : PATCHES) : round / 3 % SCENE;
    int length = sprintf(t.words, "backend=cuda input-size=%dx%d effort=%d", t.width, t.height, 1 + round % 7);
    int qp = round * 11 % 52, mode = pick(&seed, 0, 5), kilobits = 1 + t.width * t.height * pick(&seed, 1, 40) / 1000;
    length += sprintf(t.words + length, " bframes=%d", pick(&seed, 0, 7));
    length += sprintf(t.words + length, " b-ref=%s", pick(&seed, 0, 3) ? "middle" : "off");
    length += sprintf(t.words + length, " cb-qp-offset=%d", pick(&seed, -12, 12) * (round % 2));
    length += sprintf(t.words + length, " cr-qp-offset=%d", pick(&seed, -12, 12) * (round % 2));
    length += sprintf(t.words + length, " gop=%d aud=%s", pick(&seed, 2, 60), round % 5 ? "off" : "on");
    if (mode < 2)
        sprintf(t.words + length, " qp=%d,%d,%d", qp, qp, mode ? qp : pick(&seed, 0, 51));
    else if (mode < 4)
        sprintf(t.words + length, " quality=%d aq-strength=%d", qp, pick(&seed, 1, 15));
    else
        sprintf(t.words + length, " bitrate=%dk%s%s", kilobits, mode == 5 ? " tune=ll" : "",
                mode == 5 || kilobits % 2 ? " filler=on" : "");
    t.seed = seed;
    return t;
}

static bool next_stream_is_picked(void)
{
    static int streams;
    const char *part = getenv("NVT_TEST_PART");
    return !part || streams++ % 7 == strtol(part, NULL, 10);
}

static void check(trial t)
{
    if (!next_stream_is_picked())
        return;
    uint32_t checksum = run(t, true);
    printf("stream %08x of %d pictures of content %d, %s\n", checksum, t.count, t.content, t.words);
}

TEST(random_streams_decode_to_our_reconstruction)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    const char *rounds = getenv("NVT_TEST_ROUNDS");
    for (int round = 0; round < (rounds ? strtol(rounds, NULL, 10) : test_rounds(52, 1040)); round++)
        check(random_trial(round, 0, 0, 0));
}

TEST(so_do_the_extreme_sizes)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    check(random_trial(1, 16, 16, 20));
    check(random_trial(2, 4096, 16, 5));
    check(random_trial(4, 16, 4096, 5));
    for (int round = 0; round < test_rounds(0, 3); round++)
        check(random_trial(4 * round + 5, 1920, 1080, 10));
    for (int round = 0; round < test_rounds(0, 1); round++)
        check(random_trial(8, 4096, 4096, 4));
}

/* At a low delay and in chunks, several blocks find CABAC's states. Noise has more bins than those take, and a flat
 * picture less than a window for each. */
TEST(so_do_pictures_that_are_coded_in_sections)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    for (int content = NOISE; content < FOOTAGE; content++) {
        if (!next_stream_is_picked())
            continue;
        trial t = {.width = 256, .height = 64 * (2 + content % 3), .count = 2, .content = content, .seed = 1};
        sprintf(t.words, "backend=cuda input-size=%dx%d effort=1 tune=ull qp=%d", t.width, t.height, 10 + 5 * content);
        unsetenv("NVSIM_BACKWARDS");
        uint32_t forwards = run(t, true);
        printf("stream %08x, %s\n", forwards, t.words);
        setenv("NVSIM_BACKWARDS", "1", 1);
        REQUIRE_MSG(run(t, false) == forwards, "%s", t.words);
    }
    trial chunk = {"backend=cuda input-size=640x320 effort=1 qp=30", 640, 320, 4, SCENE, .one_of_many = true};
    check(chunk);
    check((trial){"backend=cuda input-size=640x320 effort=1 qp=30", 640, 320, 3, NOISE, .one_of_many = true});
}

/* The simulator runs queued work as late as it may, so a missing wait shows here. */
TEST(using_memory_again_changes_nothing)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    for (int round = 1; round < test_rounds(6, 40); round++) {
        trial t = random_trial(round, 48, 32, MOST_PICTURES);
        uint32_t checked = run(t, true);
        REQUIRE_MSG(run(t, false) == checked, "%s", t.words);
        t.one_of_many = true;
        REQUIRE_MSG(run(t, false) == checked, "one of many, %s", t.words);
    }
}

/* With so much left to spend, the last batches are tried, while the slots are as full as they may be. */
TEST(a_late_trial_overwrites_no_picture)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    for (int count = MOST_PICTURES - test_rounds(1, 24); count < MOST_PICTURES; count++) {
        trial t = {"backend=cuda input-size=48x32 effort=1 bitrate=5M", 48, 32, count, SCENE, .seed = 1};
        uint32_t checked = run(t, true);
        t.one_of_many = true;
        REQUIRE_EQ(run(t, false), checked);
    }
}

TEST(the_order_of_threads_and_blocks_changes_nothing)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    for (int round = 0; round < test_rounds(14, 140); round++) {
        trial t = random_trial(round, 0, 0, 0);
        unsetenv("NVSIM_BACKWARDS");
        uint32_t forwards = run(t, false);
        setenv("NVSIM_BACKWARDS", "1", 1);
        REQUIRE_MSG(run(t, false) == forwards, "%s", t.words);
    }
}

/* Some ways of reading a kernel's parameter make clang copy all of it into each thread's own memory, which halves the
 * speed and shows nowhere else without a GPU. */
TEST(no_kernel_copies_its_parameter)
{
    extern const char nvt_encoder_ptx[];
    REQUIRE(strstr(nvt_encoder_ptx, ".entry h264_decide"));
    for (const char *at = nvt_encoder_ptx; (at = strstr(at, "\t.local ")); at++)
        REQUIRE_MSG(strtoul(strchr(at, '[') + 1, NULL, 10) < sizeof(nvt_launch), "%.60s", at);
}
