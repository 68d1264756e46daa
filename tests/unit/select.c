/* The choice of a back end, and the fit of settings to what one declares, with stand-ins for the back ends. */
#include "backend/select.h"
#include "backend/fit.h"
#include "core/error.h"
#include "core/resolve.h"
#include "support/test.h"
#include "support/video.h"

#include <string.h>

static nvt_status accept(const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err)
{
    (void)card, (void)settings, (void)quiet, (void)err;
    return NVT_OK;
}

static const nvt_option_id only_quality[] = {NVT_OPT_quality, NVT_OPT_rate_control, NVT_OPTION_COUNT};
static const nvt_backend backends[] = {
    {.name = "nvenc"}, {.name = "cuda", .options = only_quality, .fit = accept}, {.name = "software"}};

#define LOADER(name, index)                                             \
    static nvt_status name(const nvt_backend **backend, nvt_error *err) \
    {                                                                   \
        (void)err;                                                      \
        *backend = &backends[index];                                    \
        return NVT_OK;                                                  \
    }
LOADER(load_nvenc, 0)
LOADER(load_cuda, 1)
LOADER(load_software, 2)

static const nvt_registry_entry registry[] = {
    {.id = NVT_BACKEND_NVENC, .automatic = true, .load = load_nvenc},
    {.id = NVT_BACKEND_CUDA, .automatic = true, .stands_in = NVT_FULL_CUDA, .load = load_cuda},
    {.id = NVT_BACKEND_SOFTWARE, .automatic = true, .stands_in = NVT_FULL_SOFTWARE, .load = load_software},
    {0},
};

typedef struct scene {
    const char *options;
    nvt_status answers[3]; /* of each back end; a full one gives way to a request that waits */
    const char *tried;     /* their initials, in capitals where it would wait */
    nvt_status result;
} scene;

static char tried[8];

static nvt_status answer(void *user, const nvt_backend *backend, int when_full, nvt_error *err)
{
    nvt_status status = ((const scene *)user)->answers[backend - backends];
    bool waits = when_full == NVT_FULL_WAIT;
    tried[strlen(tried)] = (char)(backend->name[0] + (waits ? 'A' - 'a' : 0));
    if (status == NVT_OK || (waits && (status == NVT_ERR_SESSION_LIMIT || status == NVT_ERR_OVERLOADED)))
        return NVT_OK;
    return nvt_fail(err, status, "%s says no", backend->name);
}

TEST(back_ends_are_tried_as_the_options_say)
{
    const nvt_status full = NVT_ERR_SESSION_LIMIT, lacks = NVT_ERR_UNSUPPORTED, none = NVT_ERR_NO_ENCODER;
    scene scenes[] = {
        {"backend=auto", {NVT_OK}, "n", NVT_OK},
        {"backend=auto", {none}, "nc", NVT_OK},
        {"backend=auto", {none, lacks}, "ncs", NVT_OK},
        {"backend=auto", {none, lacks, NVT_ERR_MISSING_LIBRARY}, "ncs", NVT_ERR_MISSING_LIBRARY},
        {"backend=auto", {full}, "n", full},
        {"backend=auto", {NVT_ERR_INVALID}, "n", NVT_ERR_INVALID},
        {"backend=auto", {NVT_ERR_CANCELLED}, "n", NVT_ERR_CANCELLED},
        {"backend=nvenc", {none}, "n", none},
        {"backend=cuda", {NVT_OK, lacks}, "c", lacks},
        {"when-full=wait", {full}, "N", NVT_OK},
        {"when-full=software", {full}, "ns", NVT_OK},
        {"when-full=software", {full, NVT_OK, lacks}, "ns", full},
        {"when-full=cuda", {full}, "nc", NVT_OK},
        {"when-full=cuda", {full, lacks}, "ncN", NVT_OK},
        {"when-full=cuda", {full, NVT_ERR_NO_MEMORY}, "ncN", NVT_OK},
        {"when-full=cuda", {none, NVT_ERR_OVERLOADED}, "nC", NVT_OK},
        {"when-full=cuda backend=nvenc", {full}, "nc", NVT_OK},
        {"when-full=cuda backend=nvenc", {lacks}, "n", lacks},
        {"when-full=software backend=cuda", {NVT_OK, NVT_ERR_OVERLOADED}, "cs", NVT_OK},
    };
    for (scene *s = scenes; s < scenes + NVT_COUNT(scenes); s++) {
        nvt_config *config = test_config(s->options);
        nvt_error fallback, err;
        memset(tried, 0, sizeof tried);
        nvt_status status =
            nvt_backend_select(&(nvt_selection){registry, nvt_config_settings(config), answer, s}, &fallback, &err);
        REQUIRE_MSG(status == s->result && strcmp(tried, s->tried) == 0, "scene %td tried %s, and gave %s", s - scenes,
                    tried, nvt_status_name(status));
        bool fell_back = status == NVT_OK && strchr(tried, 's');
        REQUIRE_EQ(fallback.status != NVT_OK, fell_back);
        if (fell_back && strchr(tried, 'c'))
            REQUIRE_MSG(strstr(fallback.message, "cuda says no"), "the reason is: %s", fallback.message);
        nvt_config_destroy(&config);
    }
}

static nvt_status fit(const char *words, nvt_settings *settings, nvt_error *err)
{
    nvt_config *config = test_config(words);
    REQUIRE_EQ(nvt_config_set(config, "input-size", "256x144", NULL), NVT_OK);
    *settings = *nvt_config_settings(config);
    nvt_status status = nvt_settings_resolve(settings, err);
    REQUIRE_MSG(status == NVT_OK, "%s: %s", words, err->message);
    status = nvt_backend_fit(&backends[1], &(nvt_card){0}, settings, true, err);
    nvt_config_destroy(&config);
    return status;
}

TEST(a_setting_that_is_not_declared_is_refused_by_name)
{
    static const char *const demands[] = {"bframes=2",       "slices=2",    "cabac=off",         "min-qp=0",
                                          "aud=on",          "gop=30",      "temporal-layers=2", "multipass=full",
                                          "cb-qp-offset=-1", "profile=main"};
    nvt_settings settings;
    nvt_error err;
    for (size_t i = 0; i < NVT_COUNT(demands); i++) {
        REQUIRE_MSG(fit(demands[i], &settings, &err) == NVT_ERR_UNSUPPORTED, "%s was taken", demands[i]);
        REQUIRE_MSG(strstr(err.message, demands[i]) && strstr(err.message, "the cuda back end"), "%s", err.message);
    }
    REQUIRE_EQ(fit("quality=30 bframes=0 temporal-aq=off multipass=off threads=2 queue=9", &settings, &err), NVT_OK);
}

TEST(a_presets_values_step_down)
{
    for (size_t i = 0; nvt_preset_at(i); i++) {
        char words[64];
        nvt_settings settings;
        nvt_error err;
        if (strcmp(nvt_preset_at(i)->name, "lossless") == 0) /* which the card's capabilities refuse */
            continue;
        snprintf(words, sizeof words, "preset=%s", nvt_preset_at(i)->name);
        REQUIRE_MSG(fit(words, &settings, &err) == NVT_OK, "%s: %s", words, err.message);
        REQUIRE(settings.bframes <= 0 && settings.lookahead <= 0 && settings.spatial_aq != 1);
    }
}
