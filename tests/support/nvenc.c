#include "support/nvenc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const test_nvenc_codecs[3] = {"h264", "hevc", "av1"};

__attribute__((format(printf, 3, 0))) static nvt_status open_with(nvt_encoder **encoder, nvt_error *why,
                                                                  const char *format, va_list args)
{
    char words[512] = "backend=nvenc input-size=256x144 ";
    vsnprintf(words + strlen(words), sizeof words - strlen(words), format, args);
    nvt_config *config = test_config(words);
    REQUIRE_OK(nvt_encoder_create(NULL, encoder, &err));
    nvt_status status = nvt_encoder_open(*encoder, config, why);
    nvt_config_destroy(&config);
    if (status != NVT_OK)
        nvt_encoder_close(encoder);
    return status;
}

nvt_status test_nvenc_try(nvt_encoder **encoder, nvt_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    nvt_status status = open_with(encoder, err, format, args);
    va_end(args);
    return status;
}

nvt_encoder *test_nvenc(const char *format, ...)
{
    nvt_encoder *encoder;
    va_list args;
    va_start(args, format);
    REQUIRE_OK(open_with(&encoder, &err, format, args));
    va_end(args);
    return encoder;
}

void test_nvenc_finish(test_stream *stream, nvt_encoder *encoder, double min_psnr)
{
    char codec[8];
    REQUIRE_OK(nvt_encoder_get(encoder, "codec", codec, sizeof codec, &err));
    test_stream_drain(stream, encoder);
    nvt_encoder_close(&encoder);
    test_stream_verify(stream, codec, min_psnr);
}

test_stream test_nvenc_run(nvt_encoder *encoder, int count, double min_psnr)
{
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, count);
    test_nvenc_finish(&stream, encoder, min_psnr);
    REQUIRE_EQ(stream.picture_count, count);
    return stream;
}

void test_nvenc_expect(nvt_encoder *encoder, const char *words)
{
    char name[32], wanted[32], value[32];
    for (int used; sscanf(words, " %31[^=]=%31s%n", name, wanted, &used) == 2; words += used) {
        REQUIRE_OK(nvt_encoder_get(encoder, name, value, sizeof value, &err));
        REQUIRE_MSG(strcmp(value, wanted) == 0, "%s is %s, not %s", name, value, wanted);
    }
}

int test_nvenc_api(void)
{
    const nvt_machine *machine;
    REQUIRE_OK(nvt_machine_read(&machine, &err));
    int api = machine->nvenc_api;
    nvt_machine_free(&machine);
    return api;
}

int test_nvenc_codec_count(void)
{
    return test_nvenc_api() >= 1200 ? 3 : 2;
}

long test_nvenc_handed(const char *record, const char *field)
{
    char line[256], ending[64];
    snprintf(ending, sizeof ending, ".%s=", field);
    FILE *file = fopen("record", "r");
    REQUIRE(file);
    long value = -1000;
    while (fgets(line, sizeof line, file)) {
        const char *found = strstr(line, ending);
        if (found && strncmp(line, record, strlen(record)) == 0)
            value = strtol(found + strlen(ending), NULL, 10);
    }
    fclose(file);
    return value;
}
