/* A program as either end of a job. */
#include "support/caller.h"
#include "support/exchange.h"
#include "support/sim.h"

#include <libavcodec/avcodec.h>
#include <libavutil/mastering_display_metadata.h>

#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <unistd.h>

TEST_BOTH(frames_become_a_ladder_on_the_callers_clock)
{
    char words[256];
    snprintf(words, sizeof words, CALLERS PICTURES "ladder=144p,108p segment=0.5 backend=%s", backend);
    run r;
    start(&r, words, sending(1));
    send_frames(&r, FIRST, 20);
    nvt_frame *frame = test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, FIRST + 20);
    nvt_frame_set_flags(frame, NVT_FRAME_IDR);
    REQUIRE_EQ(try_frame(&r, frame), NVT_OK);
    send_frames(&r, FIRST + 21, FRAMES - 21);
    finish(&r);
    REQUIRE(track_of(&r, 0).height == 144 && track_of(&r, 1).height == 108);
    REQUIRE_EQ(nvt_job_track(r.job, 2, &(nvt_track_info){.size = sizeof(nvt_track_info)}, NULL), NVT_END);
    for (int rung = 0; rung < 2; rung++) {
        require_pictures(&r.tracks[rung], FIRST, FRAMES);
        for (int i = 0; i < FRAMES; i++)
            REQUIRE_MSG(is_key(&r.tracks[rung], FIRST + i) == (i % 15 == 0 || i == 20), "at frame %d", i);
    }
    end(&r);
    if (strcmp(backend, "nvenc") == 0) /* the scaler's tables are the rest */
        REQUIRE_EQ(sim_count("host_to_device_bytes") / BYTES, FRAMES);
}

/* H.264 with B-frames whose parameter sets come only beside its first packet, as from RTMP. */
static void send_packets(run *r, const char *fault, bool only_pts)
{
    nvt_encoder *encoder =
        test_encoder_on("software", "effort=2 quality=14 time-base=1/30 gop=20 bframes=2 bitstream=length-prefixed");
    test_stream input = {0};
    test_stream_feed(&input, encoder, FIRST, FRAMES);
    test_stream_drain(&input, encoder);
    nvt_encoder_close(&encoder);
    if (fault)
        sim_inject(fault);
    for (int i = 0; i < input.packet_count; i++) {
        nvt_packet packet = *input.packets[i];
        packet.dts = only_pts ? NVT_NO_TIME : packet.dts;
        packet.duration = only_pts ? 0 : packet.duration;
        nvt_status status;
        while ((status = nvt_job_send_packet(r->job, 0, &packet, 0, &r->result)) == NVT_AGAIN)
            serve(r);
        REQUIRE_MSG(status == NVT_OK, "%s", r->result.message);
    }
    test_stream_free(&input);
}

static void lose_a_gpu(const char *cards, const char *codec)
{
    test_use_simulator(cards, "NVSIM_LEVEL=driver", NULL);
    nvt_track_info video = {.size = sizeof video, .codec = codec, .time_base_num = 1, .time_base_den = RATE};
    run r;
    start(&r, CALLERS PICTURES "ladder=144p,108p segment=0.5 realtime=on",
          (nvt_job_ends){.tracks = &video, .track_count = 1});
    if (codec) {
        send_packets(&r, "nvEncLockBitstream:45:lost", false);
    } else {
        sim_inject("nvEncLockBitstream:45:lost");
        send_frames(&r, FIRST, FRAMES);
    }
    finish(&r);
    REQUIRE_EQ(sim_count("faults"), 1);
    for (int rung = 0; rung < 2; rung++) {
        require_pictures(&r.tracks[rung], FIRST, FRAMES);
        for (int i = 0; i < FRAMES; i += 15)
            REQUIRE(is_key(&r.tracks[rung], FIRST + i));
    }
    end(&r);
}

TEST(packets_survive_a_lost_gpu)
{
    lose_a_gpu("NVSIM_CARDS=l40,l40", "h264");
}

TEST(frames_survive_the_loss_of_the_only_gpu)
{
    lose_a_gpu("NVSIM_CARDS=l40", NULL);
}

/* As from RTP. The stated rate is too low, as it is whenever a sender speeds up. */
TEST(reordered_packets_with_no_dts_are_copied_with_their_times)
{
    nvt_track_info video = {.size = sizeof video, .codec = "h264", .time_base_num = 1, .time_base_den = RATE};
    run r;
    start(&r, CALLERS "ladder=copy frame-rate=15", (nvt_job_ends){.tracks = &video, .track_count = 1});
    send_packets(&r, NULL, true);
    finish(&r);
    require_pictures(&r.tracks[0], FIRST, FRAMES);
    bool reordered = false;
    for (int i = 0; i < FRAMES; i++) {
        REQUIRE_EQ(r.tracks[0].pictures[i]->pts, FIRST + i);
        reordered |= r.tracks[0].packets[i]->pts != FIRST + i;
    }
    REQUIRE(reordered);
    end(&r);
}

TEST(cuda_frames_are_read_after_their_stream_and_never_visit_the_host)
{
    enum { COUNT = 12 };
    test_use_simulator(NULL);
    test_caller cuda;
    CUdeviceptr memory;
    uint8_t *pinned;
    test_caller_open(&cuda);
    CALLER_DO(&cuda, cuMemAlloc, &memory, (size_t)BYTES * COUNT);
    CALLER_DO(&cuda, cuMemHostAlloc, (void **)&pinned, (size_t)BYTES * COUNT, 0);
    run r;
    start(&r, CALLERS PICTURES "ladder=144p,108p", sending(1));
    for (int i = 0; i < COUNT; i++) {
        nvt_frame *frame = test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, i);
        const nvt_image *image = nvt_frame_image(frame);
        for (int y = 0; y < TEST_HEIGHT * 3 / 2; y++)
            memcpy(pinned + i * BYTES + y * TEST_WIDTH,
                   image->planes[y / TEST_HEIGHT] + y % TEST_HEIGHT * image->strides[y / TEST_HEIGHT], TEST_WIDTH);
        nvt_frame_unref(&frame);
        CALLER_DO(&cuda, cuMemcpyHtoDAsync, memory + i * BYTES, pinned + i * BYTES, BYTES, cuda.stream);
        uint8_t *luma = (uint8_t *)(uintptr_t)(memory + i * BYTES);
        nvt_image device = {NVT_FORMAT_NV12,
                            TEST_WIDTH,
                            TEST_HEIGHT,
                            {luma, luma + TEST_WIDTH * TEST_HEIGHT},
                            {TEST_WIDTH, TEST_WIDTH}};
        REQUIRE_OK(nvt_frame_wrap_cuda(&device, cuda.context, cuda.stream, NULL, NULL, &frame, &err));
        REQUIRE_EQ(try_frame(&r, frame), NVT_OK);
    }
    finish(&r);
    require_pictures(&r.tracks[0], 0, COUNT);
    require_pictures(&r.tracks[1], 0, COUNT);
    end(&r);
    REQUIRE(sim_count("device_to_host_bytes") == 0 && sim_count("peer_bytes") == 0);
    CALLER_DO(&cuda, cuMemFree, memory);
    CALLER_DO(&cuda, cuMemFreeHost, pinned);
    test_caller_close(&cuda);
}

/* Silence, but for a tone from the first second's end on. */
static void send_samples(run *r, double seconds)
{
    int count = (int)(seconds * SAMPLE_RATE);
    float *samples = calloc((size_t)count, sizeof *samples);
    REQUIRE(samples);
    for (int i = SAMPLE_RATE; i < count; i++)
        samples[i] = 0.5f * cosf((float)(i % SAMPLE_RATE) * 0.1f);
    nvt_packet packet = {.data = (uint8_t *)samples, .size = (size_t)count * sizeof *samples, .pts = NVT_NO_TIME};
    REQUIRE_OK(nvt_job_send_packet(r->job, 1, &packet, 0, &err));
    free(samples);
}

/* In samples. */
static int64_t tone_start(const test_stream *audio)
{
    AVCodecContext *decoder = avcodec_alloc_context3(avcodec_find_decoder(AV_CODEC_ID_AAC));
    AVPacket *packet = av_packet_alloc();
    AVFrame *frame = av_frame_alloc();
    REQUIRE(decoder && packet && frame && audio->packet_count > 0 && audio->packets[0]->headers);
    decoder->extradata_size = (int)audio->packets[0]->headers_size;
    decoder->extradata =
        av_memdup(audio->packets[0]->headers, audio->packets[0]->headers_size + AV_INPUT_BUFFER_PADDING_SIZE);
    REQUIRE_EQ(avcodec_open2(decoder, NULL, NULL), 0);
    int64_t found = -1;
    for (int i = 0; i < audio->packet_count && found < 0; i++) {
        packet->data = (uint8_t *)audio->packets[i]->data;
        packet->size = (int)audio->packets[i]->size;
        REQUIRE(avcodec_send_packet(decoder, packet) == 0 && avcodec_receive_frame(decoder, frame) == 0);
        for (int k = frame->nb_samples; k-- > 0;)
            found = fabsf(((float *)frame->data[0])[k]) > 0.25f ? audio->packets[i]->pts + k : found;
    }
    av_frame_free(&frame);
    av_packet_free(&packet);
    avcodec_free_context(&decoder);
    return found;
}

static void check_audio(bool ahead, double seconds)
{
    run r;
    start(&r, CALLERS PICTURES "backend=software", sending(2));
    if (ahead)
        send_samples(&r, seconds);
    send_frames(&r, 0, FRAMES);
    if (!ahead)
        send_samples(&r, seconds);
    finish(&r);
    require_pictures(&r.tracks[0], 0, FRAMES);
    REQUIRE(strcmp(track_of(&r, 1).codec, "aac") == 0 && strncmp(track_of(&r, 1).language, "de", 2) == 0);
    REQUIRE_MSG(llabs(tone_start(&r.tracks[1]) - SAMPLE_RATE) < SAMPLE_RATE / 200, "the tone is at sample %lld",
                (long long)tone_start(&r.tracks[1]));
    REQUIRE(fabs(r.tracks[1].packet_count * 1024.0 / SAMPLE_RATE - seconds) < 0.1);
    end(&r);
}

TEST(audio_may_all_come_first)
{
    check_audio(true, 2);
}

TEST(audio_may_all_come_last_and_stop_early)
{
    check_audio(false, 1.3);
}

TEST(video_does_not_wait_for_audio_that_never_comes)
{
    run r;
    start(&r, CALLERS "preset=low-latency backend=software", sending(2));
    send_frames(&r, 0, 1);
    while (r.tracks[0].packet_count == 0)
        REQUIRE_EQ(serve(&r), NVT_AGAIN);
    finish(&r);
    end(&r);
}

typedef struct memory_file {
    uint8_t bytes[1 << 20];
    size_t size;
    bool went_back;
    int error; /* for every write */
} memory_file;

static int write_memory(void *user, int64_t offset, const uint8_t *data, size_t size)
{
    memory_file *file = user;
    if (file->error || (size_t)offset + size > sizeof file->bytes)
        return ENOSPC;
    file->went_back |= (size_t)offset != file->size;
    memcpy(file->bytes + offset, data, size);
    file->size = FFMAX(file->size, (size_t)offset + size);
    return 0;
}

static int read_memory(void *user, int64_t offset, uint8_t *data, size_t size)
{
    memcpy(data, ((memory_file *)user)->bytes + offset, size);
    return 0;
}

/* A job from the file to packets, which also tries that pair of ends. */
static void require_file(const char *path, int tracks)
{
    char words[256];
    snprintf(words, sizeof words, "input=%s output=caller: " PICTURES "backend=software decoder=software", path);
    run r;
    start(&r, words, (nvt_job_ends){0});
    finish(&r);
    require_pictures(&r.tracks[0], 0, FRAMES);
    REQUIRE_EQ(r.tracks[1].packet_count > 0, tracks > 1);
    end(&r);
}

static void make_folder(char folder[32])
{
    REQUIRE(mkdtemp(memcpy(folder, "/tmp/nvt-XXXXXX", 16)) && chdir(folder) == 0);
}

/* Returns whether the index precedes the samples. */
static bool make_mp4(memory_file *file, bool seekable, nvt_read_fn *read)
{
    char folder[32];
    nvt_job_ends ends = {.tracks = frames_and_samples,
                         .track_count = 2,
                         .write = write_memory,
                         .seekable = seekable,
                         .read = read,
                         .user = file};
    run r;
    start(&r, CALLERS PICTURES "backend=software format=mp4", ends);
    send_samples(&r, 2);
    send_frames(&r, 0, FRAMES);
    finish(&r);
    end(&r);
    REQUIRE_EQ(file->went_back, seekable);
    make_folder(folder);
    FILE *copy = fopen("copy.mp4", "wb");
    REQUIRE(copy && fwrite(file->bytes, 1, file->size, copy) == file->size && fclose(copy) == 0);
    require_file("copy.mp4", 2);
    REQUIRE(unlink("copy.mp4") == 0 && rmdir(folder) == 0);
    return memmem(file->bytes, file->size, "moov", 4) < memmem(file->bytes, file->size, "mdat", 4);
}

TEST(bytes_come_through_callbacks)
{
    static memory_file files[3];
    REQUIRE(make_mp4(&files[0], false, NULL));
    REQUIRE(!make_mp4(&files[1], true, NULL));
    REQUIRE(make_mp4(&files[2], true, read_memory));
}

static int count_bytes(void *total, int64_t offset, const uint8_t *data, size_t size)
{
    (void)offset;
    (void)data;
    *(atomic_size_t *)total += size;
    return 0;
}

TEST(fragments_do_not_wait_for_audio_that_never_comes)
{
    atomic_size_t total = 0;
    run r;
    start(&r, CALLERS "preset=low-latency backend=software format=mp4 frame-rate=1",
          (nvt_job_ends){.tracks = frames_and_samples, .track_count = 2, .write = count_bytes, .user = &total});
    send_frames(&r, 0, FRAMES);
    REQUIRE(total > 10000);
    finish(&r);
    end(&r);
}

TEST(captions_and_hdr_data_go_with_a_frame)
{
    static const uint8_t captions[] = {0xfc, 'h', 'i'};
    nvt_light_level light = {800, 200};
    nvt_frame *frame = test_picture(NVT_FORMAT_P010, TEST_WIDTH, TEST_HEIGHT, 0);
    REQUIRE_OK(nvt_frame_add_side_data(frame, NVT_SIDE_CAPTIONS, captions, sizeof captions, &err));
    REQUIRE_OK(nvt_frame_add_side_data(frame, NVT_SIDE_LIGHT_LEVEL, &light, sizeof light, &err));
    run r;
    start(&r, CALLERS PICTURES "backend=software codec=hevc color-transfer=pq color-primaries=bt2020", sending(1));
    REQUIRE_EQ(try_frame(&r, frame), NVT_OK);
    finish(&r);
    test_stream_verify(&r.tracks[0], "hevc", 26);
    const AVFrame *picture = r.tracks[0].pictures[0];
    const AVFrameSideData *own_captions = av_frame_get_side_data(picture, AV_FRAME_DATA_A53_CC);
    const AVFrameSideData *own_light = av_frame_get_side_data(picture, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL);
    REQUIRE(own_captions && memcmp(own_captions->data, captions, sizeof captions) == 0);
    REQUIRE(own_light && ((const AVContentLightMetadata *)own_light->data)->MaxCLL == 800);
    REQUIRE_EQ(picture->color_trc, AVCOL_TRC_SMPTE2084);
    end(&r);
}

TEST(a_write_that_fails_ends_the_job_and_its_sends)
{
    static memory_file file = {.error = ENOSPC};
    run r;
    start(&r, CALLERS "preset=low-latency backend=software format=ts",
          (nvt_job_ends){.tracks = frames_and_samples, .track_count = 1, .write = write_memory, .user = &file});
    nvt_status status = NVT_OK;
    for (int i = 0; i < 1000 && status == NVT_OK; i++)
        status = try_frame(&r, test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, i));
    REQUIRE_MSG(status == NVT_ERR_OUTPUT && strstr(r.result.message, strerror(ENOSPC)), "%s", r.result.message);
    REQUIRE_EQ(await_result(&r), NVT_ERR_OUTPUT);
    end(&r);
}

static void count_release(void *count)
{
    ++*(atomic_int *)count;
}

TEST(a_file_is_whole_or_partial_or_absent)
{
    char folder[32];
    make_folder(folder);
    run r;
    start(&r, "input=caller: output=whole.mp4 " PICTURES "backend=software", sending(1));
    send_frames(&r, 0, FRAMES);
    finish(&r);
    end(&r);
    require_file("whole.mp4", 1);

    start(&r, "input=caller: output=cancelled.mp4 preset=low-latency backend=software", sending(1));
    send_frames(&r, 0, FRAMES);
    nvt_job_cancel(r.job);
    REQUIRE_EQ(await_result(&r), NVT_ERR_CANCELLED);
    end(&r);

    atomic_int released = 0;
    nvt_frame *picture = test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, 0);
    start(&r, "input=caller: output=abandoned.mp4 preset=low-latency backend=software", sending(1));
    for (int i = 0; i < FRAMES; i++) {
        nvt_frame *frame;
        REQUIRE_OK(nvt_frame_wrap(nvt_frame_image(picture), count_release, &released, &frame, &err));
        REQUIRE_EQ(try_frame(&r, frame), NVT_OK);
        REQUIRE_MSG(i - released < 32, "it holds %d frames", i - released);
    }
    end(&r);
    REQUIRE_EQ(released, FRAMES);
    nvt_frame_unref(&picture);
    REQUIRE(unlink("whole.mp4") == 0 && unlink("cancelled.partial.mp4") == 0 && rmdir(folder) == 0);
}

static size_t bytes_between(const test_stream *stream, int first, int count)
{
    size_t bytes = 0;
    for (int pts = first; pts < first + count; pts++)
        bytes += test_packet_at(stream, pts)->size;
    return bytes;
}

TEST_BOTH(a_key_frame_and_a_bitrate_come_on_request)
{
    char words[256];
    snprintf(words, sizeof words,
             CALLERS "preset=low-latency ladder=144p:200k,108p:200k segment=100 gop=1000 backend=%s", backend);
    run r;
    start(&r, words, sending(1));
    REQUIRE_EQ(nvt_job_set_bitrate(r.job, 0, 50000, NULL), NVT_AGAIN);
    send_frames(&r, 0, FRAMES);
    while (r.tracks[0].packet_count < FRAMES || r.tracks[1].packet_count < FRAMES)
        REQUIRE_EQ(serve(&r), NVT_AGAIN);
    nvt_job_request_key_frame(r.job);
    REQUIRE_OK(nvt_job_set_bitrate(r.job, 0, 800000, &err));
    REQUIRE_EQ(nvt_job_set_bitrate(r.job, 2, 800000, NULL), NVT_ERR_INVALID);
    send_frames(&r, FRAMES, FRAMES);
    finish(&r);
    for (int rung = 0; rung < 2; rung++) {
        REQUIRE(is_key(&r.tracks[rung], FRAMES) && test_count_flagged(&r.tracks[rung], NVT_PACKET_KEY) == 2);
        double growth =
            (double)bytes_between(&r.tracks[rung], FRAMES + 30, 30) / (double)bytes_between(&r.tracks[rung], 30, 30);
        REQUIRE_MSG(rung == 0 ? growth > 2 : growth < 1.5, "rung %d grew by %.2f", rung, growth);
    }
    end(&r);
}

TEST(a_job_that_has_its_duration_takes_no_more)
{
    run r;
    start(&r, CALLERS PICTURES "backend=software duration=0.5", sending(1));
    nvt_status status = NVT_OK;
    for (int i = 0; i < 1000 && status == NVT_OK; i++)
        status = try_frame(&r, test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, i));
    REQUIRE_EQ(status, NVT_END);
    finish(&r);
    require_pictures(&r.tracks[0], 0, 15);
    end(&r);
}

static void expect_start(const char *words, nvt_job_ends ends, const char *message)
{
    nvt_config *config = test_config(words);
    nvt_job *job;
    nvt_error error;
    ends.size = sizeof ends;
    REQUIRE_OK(nvt_job_create(config, &job, &err));
    REQUIRE_EQ(nvt_job_run(job, NULL, NULL, NULL), NVT_ERR_INVALID);
    REQUIRE_EQ(nvt_job_start(job, &ends, &error), NVT_ERR_INVALID);
    REQUIRE_MSG(strstr(error.message, message), "%s", error.message);
    REQUIRE_EQ(nvt_job_receive(job, NULL, NULL, 0, NULL), NVT_ERR_STATE);
    nvt_job_destroy(&job);
    nvt_config_destroy(&config);
}

TEST(mistakes_are_named)
{
    nvt_track_info tracks[] = {frames_and_samples[0], frames_and_samples[1]};
    nvt_job_ends ends = {.tracks = tracks, .track_count = 2};
    expect_start(CALLERS, (nvt_job_ends){0}, "needs 1 to 64 tracks");
    expect_start(CALLERS "format=mp4", ends, "a write function");
    tracks[1].channels = 0;
    expect_start(CALLERS, ends, "0 channels");
    tracks[0].codec = "aac";
    expect_start(CALLERS, ends, "it is the video");

    run r;
    start(&r, CALLERS "backend=software", sending(2));
    nvt_packet odd = {.data = (const uint8_t *)"abc", .size = 3};
    REQUIRE_EQ(nvt_job_send_packet(r.job, 0, &odd, 0, NULL), NVT_ERR_STATE);
    REQUIRE_EQ(nvt_job_send_packet(r.job, 1, &odd, 0, NULL), NVT_ERR_INVALID);
    REQUIRE_EQ(nvt_job_send_packet(r.job, 2, &odd, 0, NULL), NVT_ERR_INVALID);
    nvt_job_drain(r.job);
    REQUIRE(await_result(&r) == NVT_ERR_INPUT && strstr(r.result.message, "before it was sent any video"));
    end(&r);

    start(&r, CALLERS "backend=software", sending(1));
    send_frames(&r, 5, 1);
    REQUIRE_EQ(try_frame(&r, test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, 5)), NVT_ERR_INVALID);
    finish(&r);
    require_pictures(&r.tracks[0], 5, 1);
    end(&r);
}
