/* A back end that does not keep its word. */
#include "encoder/runner.h"
#include "encoder/encoder.h"
#include "support/backends.h"

static void count_warnings(void *count, nvt_log_level level, const char *line)
{
    *(int *)count += level == NVT_LOG_WARNING && strstr(line, "holds back");
}

TEST(an_encoder_that_holds_back_more_than_it_said_does_not_stall)
{
    static int warnings;
    nvt_set_log(count_warnings, &warnings);
    nvt_encoder *encoder = test_encoder_on("software", "input-size=64x64 lookahead=20");
    nvt_instance_lock(encoder->instance);
    encoder->instance->runner->lease.session->depth = 6;
    nvt_instance_unlock(encoder->instance);
    test_stream instance = {0};
    test_stream_feed(&instance, encoder, 0, 20);
    test_stream_drain(&instance, encoder);
    nvt_encoder_close(&encoder);
    test_stream_verify(&instance, "h264", 26);
    REQUIRE(instance.packet_count == 20 && warnings == 1);
    test_stream_free(&instance);
}
