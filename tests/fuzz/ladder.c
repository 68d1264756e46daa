/* A ladder string: the rungs have distinct names that are safe in a path, and at least one survives any input size. */
#include "fuzz.h"

#include "transcode/ladder.h"

static void check_rungs(const nvt_ladder *ladder)
{
    CHECK(ladder->count >= 1 && ladder->count <= NVT_MAX_RUNGS);
    for (int i = 0; ladder->named && i < ladder->count; i++) {
        const nvt_rung *rung = &ladder->rungs[i];
        CHECK(rung->name[0] && !rung->name[strspn(rung->name, "0123456789px-k@._halfcoy")] && rung->bitrate >= 0);
        for (int k = 0; k < i; k++)
            CHECK(strcmp(rung->name, ladder->rungs[k].name) != 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    nvt_settings s = nvt_settings_baseline();
    s.input = s.output = "-";
    s.ladder = text;
    nvt_job_spec spec;
    nvt_error err = {0};
    if (fuzz_ok(nvt_job_spec_parse(&s, &spec, &err), &err)) {
        nvt_ladder ladder = spec.ladder;
        check_rungs(&ladder);
        nvt_ladder_fit(
            &ladder, &(nvt_video_params){.width = 720, .height = 576, .pixel_aspect = {64, 45}, .frame_rate = {50, 1}},
            &(nvt_message_list){0});
        check_rungs(&ladder);
    }
    free(text);
    return 0;
}
