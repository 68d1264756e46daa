/* Usage: tools_mangle SEED ROUNDS STRIDE DECODER FILE...
 * Runs a job on damaged copies of each file: ROUNDS of each kind of damage, of which only every STRIDE-th is taken. No
 * job may crash or hang, and each must leave an output exactly when it says so. For each that reports success with
 * pictures or sound missing, it prints "silent FILE KIND ..." and keeps the copy. */
#include <nvtranscode/nvtranscode.h>

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SIZE = 4 << 20, SECTOR = 512, BLOCK = 128 /* samples */, PATIENCE = 120 /* seconds */ };
enum {
    CUT_END,
    CUT_START,
    CUT_MIDDLE,
    ZERO_SECTOR,
    ZERO_PART,
    ZERO_END,
    FILL_PART,
    NOISE,
    FLIP_BITS,
    FLIP_HEADER,
    KINDS
};

static const char *const kind_names[KINDS] = {"cut-end",  "cut-start", "cut-middle", "zero-sector", "zero-part",
                                              "zero-end", "fill-part", "noise",      "flip-bits",   "flip-header"};

#define SOUND_SLACK 0.03 /* seconds */

typedef struct outcome {
    nvt_status status;
    nvt_error error;
    bool written;
    int64_t frames;
    double sound; /* seconds that are not silent */
} outcome;

static size_t below(uint64_t *seed, size_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % limit;
}

static size_t mangle(uint8_t *data, size_t size, int kind, uint64_t seed)
{
    size_t at = kind == CUT_START ? 0 : below(&seed, size), length = 1 + below(&seed, size / 8);
    if (kind == ZERO_SECTOR) {
        at -= at % SECTOR;
        length = SECTOR;
    }
    length = length < size - at && kind != ZERO_END ? length : size - at;
    switch (kind) {
    case CUT_END:
        return at;
    case CUT_START:
    case CUT_MIDDLE:
        memmove(data + at, data + at + length, size - at - length);
        return size - length;
    case NOISE:
        for (size_t i = 0; i < length; i++)
            data[at + i] = (uint8_t)below(&seed, 256);
        return size;
    case FLIP_BITS:
    case FLIP_HEADER:
        for (size_t flips = 1 + below(&seed, 16); flips > 0; flips--)
            data[below(&seed, kind == FLIP_HEADER && size > 1500 ? 1500 : size)] ^= 1 << below(&seed, 8);
        return size;
    default:
        memset(data + at, kind == FILL_PART ? 0xff : 0, length);
        return size;
    }
}

static bool write_mangled(const char *source, const char *name, int kind, uint64_t seed)
{
    static uint8_t data[MAX_SIZE];
    FILE *file = fopen(source, "rb");
    if (!file)
        return false;
    size_t size = fread(data, 1, sizeof data, file);
    fclose(file);
    file = size >= 8 && size < MAX_SIZE ? fopen(name, "wb") : NULL;
    if (!file)
        return false;
    fwrite(data, 1, mangle(data, size, kind, seed), file);
    return fclose(file) == 0;
}

static double loud_seconds(const AVFrame *frame)
{
    const float *samples = (const float *)frame->data[0];
    int loud = 0;
    for (int at = 0; frame->format == AV_SAMPLE_FMT_FLTP && at + BLOCK <= frame->nb_samples; at += BLOCK) {
        float peak = 0;
        for (int i = 0; i < BLOCK; i++)
            peak = fmaxf(peak, fabsf(samples[at + i]));
        loud += peak > 0.02 ? BLOCK : 0;
    }
    return (double)loud / frame->sample_rate;
}

static double measure_sound(const char *path)
{
    AVFormatContext *format = NULL;
    if (avformat_open_input(&format, path, NULL, NULL) < 0)
        return 0;
    const AVCodecParameters *audio = format->nb_streams > 1 ? format->streams[1]->codecpar : NULL;
    AVCodecContext *decoder = audio ? avcodec_alloc_context3(avcodec_find_decoder(audio->codec_id)) : NULL;
    AVPacket *packet = av_packet_alloc();
    AVFrame *frame = av_frame_alloc();
    bool open =
        decoder && avcodec_parameters_to_context(decoder, audio) >= 0 && avcodec_open2(decoder, NULL, NULL) >= 0;
    double seconds = 0;
    for (; open && av_read_frame(format, packet) >= 0; av_packet_unref(packet))
        if (packet->stream_index == 1 && avcodec_send_packet(decoder, packet) >= 0)
            while (avcodec_receive_frame(decoder, frame) >= 0)
                seconds += loud_seconds(frame);
    av_frame_free(&frame);
    av_packet_free(&packet);
    avcodec_free_context(&decoder);
    avformat_close_input(&format);
    return seconds;
}

static void keep_frames(void *user, const nvt_report *report)
{
    ((outcome *)user)->frames = report->frames;
}

static outcome transcode(const char *input, const char *decoder)
{
    const char *options[][2] = {{"input", input},     {"output", "out.mp4"},   {"effort", "1"}, {"size", "64x32"},
                                {"decoder", decoder}, {"backend", "software"}, {"threads", "1"}};
    nvt_config *config = nvt_config_create();
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        nvt_config_set(config, options[i][0], options[i][1], NULL);
    nvt_job *job;
    outcome result = {0};
    result.status = nvt_job_create(config, &job, &result.error);
    alarm(PATIENCE);
    if (result.status == NVT_OK)
        result.status = nvt_job_run(job, keep_frames, &result, &result.error);
    nvt_job_destroy(&job);
    nvt_config_destroy(&config);
    result.sound = result.status == NVT_OK ? measure_sound("out.mp4") : 0;
    result.written = unlink("out.mp4") == 0;
    return result;
}

int main(int argc, char **argv)
{
    if (argc < 6)
        return 2;
    uint64_t seed = strtoull(argv[1], NULL, 10);
    long cases = strtol(argv[2], NULL, 10) * KINDS, stride = strtol(argv[3], NULL, 10), counted = 0;
    int outcomes[3] = {0};
    nvt_capture_ffmpeg_log();
    for (char **source = argv + 5; *source; source++) {
        outcome whole = transcode(*source, argv[4]);
        if (whole.status != NVT_OK)
            return fprintf(stderr, "%s fails as it is: %s\n", *source, whole.error.message), 1;
        for (long i = 0; i < cases; i++) {
            uint64_t own_seed = below(&seed, SIZE_MAX);
            if (counted++ % stride)
                continue;
            const char *kind = kind_names[i % KINDS];
            char name[256];
            snprintf(name, sizeof name, "%s-%ld-%s", kind, i / KINDS, *source);
            if (!write_mangled(*source, name, (int)(i % KINDS), own_seed))
                return 2;
            outcome got = transcode(name, argv[4]);
            if (got.written != (got.status >= 0) || (got.status < 0 && !got.error.message[0]))
                return fprintf(stderr, "%s: %s with %s output: %s\n", name, nvt_status_name(got.status),
                               got.written ? "an" : "no", got.error.message),
                       1;
            if (got.status == NVT_OK && (got.frames < whole.frames || got.sound < whole.sound - SOUND_SLACK))
                printf("silent %s %s: %s has %lld of %lld frames, and %.2f of %.2f s of sound\n", *source, kind, name,
                       (long long)got.frames, (long long)whole.frames, got.sound, whole.sound);
            else
                unlink(name);
            if (got.status < 0 && got.status != NVT_ERR_INPUT)
                printf("%s: %s\n", name, got.error.message);
            outcomes[got.status == NVT_OK ? 0 : got.status == NVT_DAMAGED ? 1 : 2]++;
        }
    }
    printf("%d whole, %d damaged, %d refused\n", outcomes[0], outcomes[1], outcomes[2]);
    return 0;
}
