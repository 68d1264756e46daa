#include "support/backends.h"

#include "support/sim.h"

#include <ffnvcodec/nvEncodeAPI.h>

#include <stdarg.h>
#include <stdio.h>

nvt_encoder *test_encoder_on(const char *backend, const char *format, ...)
{
    char words[512];
    int length = snprintf(words, sizeof words, "backend=%s input-size=%dx%d ", backend, TEST_WIDTH, TEST_HEIGHT);
    va_list args;
    va_start(args, format);
    vsnprintf(words + length, sizeof words - (size_t)length, format, args);
    va_end(args);
    return test_encoder(words);
}

nvt_status test_update(nvt_encoder *encoder, const char *words, nvt_error *err)
{
    nvt_config *changes = test_config(words);
    nvt_status status = nvt_encoder_update(encoder, changes, err);
    nvt_config_destroy(&changes);
    return status;
}

nvt_stats test_stats(nvt_encoder *encoder)
{
    nvt_stats stats = {.size = sizeof stats};
    REQUIRE_OK(nvt_encoder_stats(encoder, &stats, &err));
    return stats;
}

void test_need_av1(const char *backend)
{
    if (NVENCAPI_MAJOR_VERSION < 12 && strcmp(backend, "nvenc") == 0)
        test_skip("this build's NVENC header has no AV1");
}

const nvt_packet *test_packet_at(const test_stream *stream, int64_t pts)
{
    for (int i = 0; i < stream->packet_count; i++)
        if (stream->packets[i]->pts == pts)
            return stream->packets[i];
    test_fail(__FILE__, __LINE__, "no packet has PTS %lld", (long long)pts);
}

int test_count_flagged(const test_stream *stream, unsigned flag)
{
    int count = 0;
    for (int i = 0; i < stream->packet_count; i++)
        count += (stream->packets[i]->flags & flag) != 0;
    return count;
}

void test_leave_nvenc(test_stream *stream, nvt_encoder *encoder, int count)
{
    test_stream_feed(stream, encoder, 0, 2);
    test_stream_drain(stream, encoder);
    sim_inject("nvEncEncodePicture@0:1:lost");
    test_stream_feed(stream, encoder, 2, 1);
    test_stream_drain(stream, encoder);
    test_stream_feed(stream, encoder, 3, count);
    test_stream_drain(stream, encoder);
}
