/* The options that name tracks: a list that is accepted is taken whole, and a language survives a container's code.
 * Also the times of a cue. */
#include "fuzz.h"

#include "transcode/common/track_spec.h"
#include "transcode/tracks/subtitle_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    nvt_settings s = nvt_settings_baseline();
    nvt_track_spec spec;
    nvt_error err = {0};
    s.audio_tracks = text;
    if (fuzz_ok(nvt_track_spec_parse(&s, &spec, &err), &err) && spec.audio.mode == NVT_CHOOSE_LIST) {
        const char *list = spec.audio.list;
        for (nvt_track_name name; nvt_track_list_next(&list, &name);) {
            char code[NVT_LANGUAGE_SIZE], back[NVT_LANGUAGE_SIZE];
            memcpy(code, name.language, sizeof code);
            nvt_language_code(code, size % 2);
            CHECK(name.number >= 0 && strlen(code) <= 3);
            CHECK(!nvt_language_tag(code, back) || strncmp(back, name.language, strlen(back)) == 0);
        }
        CHECK(!*list);
    }
    s.audio_tracks = "all";
    s.loudness = text;
    if (fuzz_ok(nvt_track_spec_parse(&s, &spec, &err), &err))
        CHECK(spec.loudness <= 0);
    CHECK(nvt_cue_line_start(text) >= -1);
    free(text);
    return 0;
}
