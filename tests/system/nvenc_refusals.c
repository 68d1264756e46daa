/* What a card or a driver lacks: refused by name when asked for, stepped down when only a preset wanted it. */
#include "support/nvenc.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void refused(const char *words, nvt_status status, const char *text)
{
    nvt_encoder *encoder;
    nvt_error why = {0};
    nvt_status got = test_nvenc_try(&encoder, &why, "%s", words);
    REQUIRE_MSG(got == status && strstr(why.message, text), "%s gave %s, not %s with '%s': %s", words,
                nvt_status_name(got), nvt_status_name(status), text, why.message);
}

/* The last word is the one that the error must name. No session is opened to find out. */
static void lacks(const char *words)
{
    test_nvenc_api();
    int64_t opened = sim_count("machine.opened");
    const char *last = strrchr(words, ' ');
    refused(words, NVT_ERR_UNSUPPORTED, last ? last + 1 : words);
    REQUIRE_EQ(sim_count("machine.opened"), opened);
}

static char logged[8192];

static void keep_line(void *user, nvt_log_level level, const char *line)
{
    (void)user;
    if (level <= NVT_LOG_INFO)
        snprintf(logged + strlen(logged), sizeof logged - strlen(logged), "%s\n", line);
}

static void steps_down(const char *words, const char *in_force, const char *in_log)
{
    logged[0] = 0;
    nvt_set_log(keep_line, NULL);
    nvt_encoder *encoder = test_nvenc("%s", words);
    nvt_set_log(NULL, NULL);
    const char *line = strstr(logged, in_log);
    REQUIRE_MSG(line && !strstr(line + 1, in_log), "%s did not log '%s' once: %s", words, in_log, logged);
    test_nvenc_expect(encoder, in_force);
    test_stream stream = test_nvenc_run(encoder, 3, 20);
    test_stream_free(&stream);
}

TEST(pascal_refuses_what_it_lacks)
{
    test_use_simulator("NVSIM_CARDS=gtx1080", NULL);
    lacks("codec=av1");
    lacks("codec=hevc bframes=2");
    lacks("codec=hevc b-ref=middle");
    lacks("codec=hevc temporal-aq=on");
    lacks("codec=hevc tune=ultra-high-quality");
    lacks("codec=hevc split-frame=on");
    lacks("bit-depth=10");
    lacks("bframes=5");
}

TEST(pascal_steps_presets_down)
{
    test_use_simulator("NVSIM_CARDS=gtx1080", NULL);
    steps_down("codec=hevc", "bframes=0 b-ref=off", "bframes=3");
    steps_down("codec=hevc preset=archive", "bframes=0 temporal-aq=off lookahead=24", "temporal-aq=on");
}

TEST(the_limits_of_nvenc_are_named)
{
    test_use_simulator(NULL);
    lacks("size=128x72");
    lacks("size=4200x2000");
    lacks("max-size=4200x2000");
    lacks("lookahead=32");
    lacks("bframes=4 lookahead=28");
    lacks("gop=4 bframes=3");
    lacks("gop=infinite bframes=1");
    lacks("refs=1 bframes=1");
    lacks("refs=2 b-ref=middle");
    lacks("ltr-frames=2 refs=2");
    lacks("codec=hevc ltr-frames=8");
    lacks("slices=10");
    lacks("level=4.3");
    lacks("codec=hevc level=3.2");
    lacks("tier=high");
    lacks("chroma=444 cabac=on");
    lacks("split-frame=on");
    lacks("codec=hevc split-frame=3");
    lacks("codec=hevc weighted-prediction=on split-frame=on");
    lacks("tune=ultra-high-quality");
    steps_down("lookahead=30", "lookahead=30 bframes=1", "bframes=3");
    steps_down("preset=archive bframes=2 gop=30 refs=2", "b-ref=off", "b-ref=middle");
}

TEST(the_limits_of_av1_are_named)
{
    test_use_simulator(NULL);
    if (test_nvenc_api() < 1200)
        test_skip("this build's headers have no AV1");
    lacks("codec=av1 chroma=444");
    lacks("codec=av1 slices=2");
    lacks("codec=av1 weighted-prediction=on");
    lacks("codec=av1 cr-qp-offset=3");
    refused("codec=av1 preset=lossless", NVT_ERR_UNSUPPORTED, "tune=lossless");
}

TEST(the_drivers_own_refusal_is_passed_on)
{
    test_use_simulator(NULL);
    sim_inject("nvEncInitializeEncoder:1:8");
    refused("", NVT_ERR_UNSUPPORTED, "nvEncInitializeEncoder");
    sim_inject("nvEncCreateBitstreamBuffer:2+:10");
    refused("", NVT_ERR_NO_MEMORY, "GPU memory");
    REQUIRE_EQ(sim_count("machine.sessions"), 0);
}

TEST(fit_size_scales_into_range)
{
    test_use_simulator(NULL);
    steps_down("input-size=64x36 fit-size=on", "size=146x82", "scaling to 146x82");
    steps_down("input-size=320x20 fit-size=on", "size=800x50", "scaling to 800x50");
    nvt_encoder *encoder = test_nvenc("input-size=8192x100 fit-size=on");
    test_nvenc_expect(encoder, "size=4096x50");
    nvt_encoder_close(&encoder);
    encoder = test_nvenc("input-size=8192x50 fit-size=on");
    test_nvenc_expect(encoder, "size=4096x50 pixel-aspect=2");
    nvt_encoder_close(&encoder);
}

TEST(no_driver)
{
    test_use_simulator("NVSIM_CARDS=none", NULL);
    refused("", NVT_ERR_NO_DRIVER, "driver");
}

TEST(missing_library)
{
    test_use_simulator("NVSIM_ABSENT=encode,cuvid", NULL);
    refused("", NVT_ERR_MISSING_LIBRARY, "NVIDIA_DRIVER_CAPABILITIES");
}

TEST(old_driver)
{
    test_use_simulator("NVSIM_DRIVER=460.91.03", NULL);
    refused("", NVT_ERR_OLD_DRIVER, "11.0");
    refused("", NVT_ERR_OLD_DRIVER, " or later");
}

TEST(a_chip_with_no_encoder)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    refused("", NVT_ERR_NO_ENCODER, "has no NVENC");
}

TEST(a_good_card_that_a_container_hides)
{
    test_use_simulator("NVSIM_CARDS=l4", "NVSIM_FAULT=nvEncOpenEncodeSessionEx:1+:2", NULL);
    refused("", NVT_ERR_NO_ENCODER, "container");
}

/* The library is told that there is room, so that the refusal is the driver's own. */
static void fill_the_pool(void)
{
    nvt_encoder *first = test_nvenc("preset=fast");
    refused("", NVT_ERR_SESSION_LIMIT, "session");
    REQUIRE(sim_count("machine.refusals") > 0);
    nvt_encoder_close(&first);
}

TEST(the_session_limit_of_a_new_driver)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=1", "NVSIM_REFUSAL_CODE=21", NULL);
    fill_the_pool();
}

TEST(the_session_limit_of_an_old_driver)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=1", "NVSIM_REFUSAL_CODE=10", NULL);
    fill_the_pool();
}

TEST(the_same_code_with_no_memory_left_is_memory)
{
    test_use_simulator("NVSIM_MEMORY_MIB=100", "NVSIM_FAULT=nvEncOpenEncodeSessionEx:1+:10", NULL);
    refused("", NVT_ERR_NO_MEMORY, "memory");
}

/* The build folder has a link to each set of headers that it was given. */
static int newest_built(int at_most)
{
    char path[PATH_MAX];
    for (int api = at_most; api >= 1101; api--) {
        snprintf(path, sizeof path, "%s/headers/%d", getenv("NVT_BUILD"), api);
        if (access(path, F_OK) == 0)
            return api;
    }
    return 0;
}

static void speaks(int driver_api)
{
    int api = newest_built(driver_api);
    if (!api) {
        refused("", NVT_ERR_OLD_DRIVER, "NVENC API");
        return;
    }
    REQUIRE_EQ(test_nvenc_api(), api);
    if (api < 1200)
        refused("codec=av1", NVT_ERR_UNSUPPORTED, "API 11.1, which is in use, has no AV1");
    for (int codec = 0; codec < test_nvenc_codec_count(); codec++) {
        test_stream stream =
            test_nvenc_run(test_nvenc("codec=%s bit-depth=%d", test_nvenc_codecs[codec], codec ? 10 : 8), 5, 28);
        test_stream_free(&stream);
    }
    printf("a driver of API %d is spoken to in %d\n", driver_api, api);
}

TEST(one_binary_on_api_11_1)
{
    test_use_simulator("NVSIM_DRIVER=470.57.02", NULL);
    speaks(1101);
}

TEST(one_binary_on_api_12_2)
{
    test_use_simulator("NVSIM_DRIVER=550.54.14", NULL);
    speaks(1202);
    if (newest_built(1202))
        lacks("codec=hevc split-frame=on"); /* drivers before 555 tear split frames */
}

TEST(one_binary_on_api_13_0)
{
    test_use_simulator("NVSIM_DRIVER=570.86.15", NULL);
    speaks(1300);
}
