/* What a work folder records of a job's options. */
#include "transcode/workdir/manifest.h"
#include "support/test.h"

static AVDictionary *manifest_of(nvt_settings settings)
{
    settings.input = settings.output = "-";
    nvt_job_spec spec;
    AVDictionary *manifest = NULL;
    REQUIRE_EQ(nvt_job_spec_parse(&settings, &spec, NULL), NVT_OK);
    REQUIRE_EQ(nvt_manifest_make(&spec, &(nvt_chunk_plan){0}, &manifest, NULL), NVT_OK);
    return manifest;
}

/* A key that is missing means the value of release 0.1.0, whatever a later default preset says. */
TEST(a_changed_default_preset_is_noticed)
{
    static const char *const balanced[][2] = {
        {"effort", "4"}, {"quality", "25"}, {"bframes", "3"}, {"b-ref", "middle"}, {"spatial-aq", "on"}};
    nvt_config *config = nvt_config_create();
    REQUIRE_EQ(nvt_config_set(config, "preset", "p4", NULL), NVT_OK);
    for (size_t i = 0; i < sizeof balanced / sizeof *balanced; i++)
        REQUIRE_EQ(nvt_config_prefer(config, balanced[i][0], balanced[i][1], NULL), NVT_OK);
    AVDictionary *kept = manifest_of(*nvt_config_settings(config));
    REQUIRE(!av_dict_get(kept, "option.", NULL, AV_DICT_IGNORE_SUFFIX));

    REQUIRE_EQ(nvt_config_prefer(config, "quality", "24", NULL), NVT_OK);
    AVDictionary *ours = manifest_of(*nvt_config_settings(config));
    nvt_error error;
    REQUIRE_EQ(nvt_manifest_compare(kept, ours, false, "work", &error), NVT_ERR_INVALID);
    REQUIRE(strstr(error.message, "quality"));
    av_dict_free(&kept);
    av_dict_free(&ours);
    nvt_config_destroy(&config);
}
