/* The CUDA encoder's layout of memory, at sizes that are too large to encode on the simulator. */
#include "backend/cuda/fit.h"
#include "backend/cuda/plan.h"
#include "backend/fit.h"
#include "core/error.h"
#include "core/resolve.h"
#include "support/test.h"
#include "support/video.h"

#include <stdio.h>
#include <string.h>

static nvt_status plan_for(const char *words, nvt_cuda_plan *plan, nvt_error *refusal)
{
    nvt_config *config = test_config(words);
    nvt_settings settings = *nvt_config_settings(config);
    nvt_gpu gpu = {.compute_major = 9};
    nvt_caps caps = {0};
    REQUIRE_OK(nvt_settings_resolve(&settings, &err));
    REQUIRE_OK(nvt_cuda_probe(&gpu, &caps, &err));
    nvt_status status = nvt_backend_fit(&nvt_backend_cuda, &(nvt_card){&gpu, &caps}, &settings, true, refusal);
    nvt_cuda_choose(&settings);
    *plan = nvt_cuda_plan_for(&settings, false);
    nvt_config_destroy(&config);
    return status;
}

TEST(every_plan_keeps_within_its_offsets_and_its_rings)
{
    static const char *const sizes[] = {"16x16",     "1920x1080", "2048x1080", "2560x1440",
                                        "3840x2160", "4096x3072", "3840x3840", "4096x4096"};
    static const char *const modes[] = {"bitrate=50M", "max-bitrate=50M", "preset=archive max-bitrate=50M",
                                        "realtime=on bitrate=50M", "realtime=on rate-control=cbr"};
    for (size_t size = 0; size < NVT_COUNT(sizes); size++)
        for (size_t mode = 0; mode < NVT_COUNT(modes); mode++)
            for (int bframes = 0; bframes <= NVT_CUDA_MAX_BFRAMES; bframes++) {
                char words[128];
                nvt_cuda_plan plan;
                snprintf(words, sizeof words, "input-size=%s %s bframes=%d", sizes[size], modes[mode], bframes);
                REQUIRE_OK(plan_for(words, &plan, &err));
                REQUIRE_MSG(plan.size == (nvt_offset)plan.size, "%s: %d MiB", words, (int)(plan.size >> 20));
                /* Rate control may still await the sizes of two batches when the next is complete. */
                int alive = (plan.verified ? 1 : 3) * plan.batch + plan.lookahead;
                REQUIRE_MSG(plan.sources.count >= alive && plan.sources.count <= NVT_CUDA_MAX_SLOTS, "%s: %d slots",
                            words, plan.sources.count);
            }
}

TEST(a_lookahead_that_has_no_room_is_refused)
{
    nvt_cuda_plan plan;
    nvt_error refusal = {0};
    REQUIRE_EQ(plan_for("input-size=4096x4096 max-bitrate=50M lookahead=32", &plan, &refusal), NVT_ERR_UNSUPPORTED);
    REQUIRE_MSG(strstr(refusal.message, "lookahead=32") && strstr(refusal.message, "at most"), "%s", refusal.message);
    REQUIRE_OK(plan_for("input-size=3840x2160 max-bitrate=50M lookahead=32", &plan, &err));
    REQUIRE_EQ(plan.lookahead, 32);
}
