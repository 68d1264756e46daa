/* Lines of NAME=VALUE: what is accepted reads back in a form that means the same, and resolves to a valid stream. */
#include "fuzz.h"

#include "core/resolve.h"
#include "transcode/common/job_spec.h"

enum { MAX_VALUE = 1 << 16 };

static void check_round_trip(nvt_config *config, const char *name)
{
    static char first[MAX_VALUE], second[MAX_VALUE];
    if (nvt_config_get(config, name, first, sizeof first, NULL) != NVT_OK)
        return;
    CHECK(nvt_config_set(config, name, first, NULL) == NVT_OK);
    CHECK(nvt_config_get(config, name, second, sizeof second, NULL) == NVT_OK);
    CHECK(strcmp(first, second) == 0);
}

static void set(nvt_config *config, const char *name, const char *value, bool *touched)
{
    nvt_error err = {0};
    nvt_option_id id;
    /* A preset's name is a path, and could be that of any file on this machine. */
    if (!fuzz_ok(nvt_option_find(name, &id, &err), &err) || id == NVT_OPT_preset)
        return;
    touched[id] = true;
    if (fuzz_ok(nvt_config_set(config, name, value, &err), &err))
        check_round_trip(config, name);
}

static void check_job(nvt_settings s)
{
    nvt_error err = {0};
    nvt_job_spec spec;
    s.input = s.output = "-";
    if (!fuzz_ok(nvt_job_spec_parse(&s, &spec, &err), &err))
        return;
    nvt_rect crop = spec.picture.crop;
    CHECK(*s.crop && !spec.picture.crop_bars ? crop.width > 0 && crop.height > 0 && crop.x >= -1 && crop.y >= -1
                                             : crop.width == 0);
    CHECK(*s.shard ? spec.run.shard.index < spec.run.shard.count : spec.run.shard.count == 0);
    CHECK(spec.input.start >= 0 && spec.input.duration >= 0);
}

static void check_resolved(nvt_settings s)
{
    nvt_error err = {0};
    if (!fuzz_ok(nvt_settings_resolve(&s, &err), &err))
        return;
    CHECK(s.size.width > 0 && s.size.width <= s.max_size.width && s.max_size.width <= NVT_MAX_SIDE);
    CHECK(s.size.height > 0 && s.size.height <= s.max_size.height && s.max_size.height <= NVT_MAX_SIDE);
    CHECK(s.chroma == NVT_CHROMA_444 || (s.size.width % 2 == 0 && s.size.height % 2 == 0));
    CHECK(s.frame_rate.num > 0 && s.frame_rate.den > 0 && s.time_base.num > 0 && s.time_base.den > 0);
    CHECK(s.gop.frames >= NVT_AUTO && s.bitrate >= 0 && s.rate_control != NVT_RC_AUTO);
}

/* Making a config takes far longer than the parsing under test, so one is kept, and emptied after each input. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static nvt_config *config;
    config = config ? config : nvt_config_create();
    CHECK(config && nvt_config_set(config, "input-size", "1280x720", NULL) == NVT_OK);
    char *text = fuzz_text(data, size), *rest = text;
    bool touched[NVT_OPTION_COUNT] = {0};
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, "=");
        set(config, name, line, touched);
    }
    check_job(*nvt_config_settings(config));
    check_resolved(*nvt_config_settings(config));
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT; id++)
        CHECK(!touched[id] || nvt_config_set(config, nvt_option_at(id)->name, NULL, NULL) == NVT_OK);
    free(text);
    return 0;
}
