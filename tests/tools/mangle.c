/* Usage: tools_mangle SEED ROUNDS FILE...
 * Runs a job on a cut or corrupted copy of each file in turn. None may crash or hang, each must leave an output exactly
 * when it says so, and one that loses frames to a cut or a hole must not report success. A failing copy stays as
 * "mangled". */
#include <nvtranscode/nvtranscode.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SIZE = 4 << 20, MAX_FILES = 32, PATIENCE = 120 /* seconds */ };
enum { CUT_END, CUT_START, CUT_MIDDLE, FLIP_BITS, FLIP_HEADER, BLANK, KINDS };

static size_t below(uint64_t *seed, size_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % limit;
}

static size_t mangle(uint8_t *data, size_t size, int kind, uint64_t *seed, bool *at_start)
{
    size_t at = below(seed, size), length = 1 + below(seed, size / 8);
    length = length < size - at ? length : size - at;
    *at_start = kind == CUT_START || (kind != CUT_END && at < size / 6);
    if (kind == CUT_END)
        return at;
    if (kind == CUT_START || kind == CUT_MIDDLE) {
        at = kind == CUT_START ? 0 : at;
        memmove(data + at, data + at + length, size - at - length);
        return size - length;
    }
    if (kind == BLANK)
        memset(data + at, below(seed, 2) ? 0xff : 0, length);
    for (size_t flips = kind == BLANK ? 0 : 1 + below(seed, 16); flips > 0; flips--)
        data[below(seed, kind == FLIP_HEADER && size > 1500 ? 1500 : size)] ^= 1 << below(seed, 8);
    return size;
}

static void keep_frames(void *user, const nvt_report *report)
{
    *(int64_t *)user = report->frames;
}

static nvt_status transcode(const char *input, const char *output, int64_t *frames, nvt_error *err)
{
    const char *options[][2] = {
        {"input", input}, {"output", output}, {"effort", "1"}, {"size", "160x64"}, {"threads", "1"}};
    nvt_config *config = nvt_config_create();
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        nvt_config_set(config, options[i][0], options[i][1], NULL);
    nvt_job *job;
    nvt_status status = nvt_job_create(config, &job, err);
    alarm(PATIENCE);
    if (status == NVT_OK)
        status = nvt_job_run(job, keep_frames, frames, err);
    nvt_job_destroy(&job);
    nvt_config_destroy(&config);
    return status;
}

static bool write_mangled(const char *source, int kind, uint64_t *seed, bool *at_start)
{
    static uint8_t data[MAX_SIZE];
    FILE *file = fopen(source, "rb");
    if (!file)
        return false;
    size_t size = fread(data, 1, sizeof data, file);
    fclose(file);
    file = size >= 8 ? fopen("mangled", "wb") : NULL;
    if (!file)
        return false;
    fwrite(data, 1, mangle(data, size, kind, seed, at_start), file);
    return fclose(file) == 0;
}

/* Transport and raw streams do not say how long they are, and flipped bits can make other sound pictures. */
static bool must_notice(const char *name, int kind)
{
    return kind != FLIP_BITS && kind != FLIP_HEADER && !strstr(name, ".hevc") &&
           (!strstr(name, ".ts") || kind == CUT_MIDDLE || kind == BLANK);
}

int main(int argc, char **argv)
{
    int files = argc - 3, outcomes[3] = {0};
    if (files < 1 || files > MAX_FILES)
        return 2;
    uint64_t seed = strtoull(argv[1], NULL, 10);
    int64_t whole[MAX_FILES], frames = 0;
    nvt_error err = {0};
    nvt_capture_ffmpeg_log();
    for (int i = 0; i < files; i++)
        if (transcode(argv[3 + i], "/dev/null", &whole[i], &err) != NVT_OK)
            return fprintf(stderr, "%s fails as it is: %s\n", argv[3 + i], err.message), 1;

    for (long round = 0, rounds = strtol(argv[2], NULL, 10); round < rounds; round++) {
        const char *source = argv[3 + round % files], *output = below(&seed, 2) ? "out.mp4" : "out.mkv";
        int kind = (int)below(&seed, KINDS);
        bool at_start; /* where it may take the first key frame, and pictures before the next are no loss */
        if (!write_mangled(source, kind, &seed, &at_start))
            return 2;
        err.message[0] = '\0';
        nvt_status status = transcode("mangled", output, &frames, &err);
        bool written = unlink(output) == 0;
        bool silent = status == NVT_OK && !at_start && must_notice(source, kind) && frames < whole[round % files];
        if (silent || written != (status >= 0) || (status < 0 && !err.message[0]))
            return fprintf(stderr, "round %ld, %s, kind %d: %s with %lld frames, %s output: %s\n", round, source, kind,
                           nvt_status_name(status), (long long)frames, written ? "an" : "no", err.message),
                   1;
        if (status < 0 && status != NVT_ERR_INPUT)
            printf("round %ld, %s: %s\n", round, source, err.message);
        outcomes[status == NVT_OK ? 0 : status == NVT_DAMAGED ? 1 : 2]++;
    }
    printf("%d whole, %d damaged, %d refused\n", outcomes[0], outcomes[1], outcomes[2]);
    return 0;
}
