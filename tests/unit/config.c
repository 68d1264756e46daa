/* Options, presets, and how they are settled. */
#include "core/resolve.h"
#include "support/test.h"
#include "support/video.h"

#include <stdio.h>

static const char *value_of(const nvt_config *config, const char *name)
{
    static char value[256];
    REQUIRE_OK(nvt_config_get(config, name, value, sizeof value, &err));
    return value;
}

#define REQUIRE_TEXT(actual, expected) REQUIRE_MSG(strcmp(actual, expected) == 0, "'%s', not '%s'", actual, expected)
#define REQUIRE_SAYS(error, words) \
    REQUIRE_MSG(strstr((error).message, words), "'%s' lacks '%s'", (error).message, words)

TEST(every_default_reads_back_as_a_value_that_can_be_set)
{
    nvt_config *config = nvt_config_create(), *other = nvt_config_create();
    const nvt_option *option;
    for (size_t i = 0; (option = nvt_option_at(i)); i++) {
        REQUIRE_OK(nvt_config_set(other, option->name, option->initial, &err));
        char value[256];
        snprintf(value, sizeof value, "%s", value_of(config, option->name));
        REQUIRE_OK(nvt_config_set(other, option->name, value, &err));
        REQUIRE_TEXT(value_of(other, option->name), value);
    }
    nvt_config_destroy(&config);
    nvt_config_destroy(&other);
}

TEST(values_are_read_as_people_write_them)
{
    static const char *const cases[][3] = {
        {"bitrate", "5M", "5000000"},
        {"bitrate", "2500k", "2500000"},
        {"bitrate", "1.5 Mbps", "1500000"},
        {"codec", "H265", "hevc"},
        {"size", "1280X720", "1280x720"},
        {"size", "720p", "720p"},
        {"gop", "2s", "2s"},
        {"gop", "500ms", "0.5s"},
        {"gop", "48", "48"},
        {"gop", "infinite", "infinite"},
        {"frame-rate", "29.97", "30000/1001"},
        {"frame-rate", "23.976", "24000/1001"},
        {"frame-rate", "12.5", "25/2"},
        {"wait-timeout", "1:02:03.5", "3723.5"},
        {"wait-timeout", "2m", "120"},
        {"qp", "20,23,25", "20,23,25"},
        {"cb-qp-offset", "-1", "-1"},
        {"spatial_aq", "Yes", "on"},
        {"quality", "23.5", "23.5"},
        {"color-transfer", "16", "pq"},
        {"color-primaries", "22", "ebu3213"},
        {"input-format", "yuv420p", "yuv420"},
    };
    nvt_config *config = nvt_config_create();
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        REQUIRE_OK(nvt_config_set(config, cases[i][0], cases[i][1], &err));
        REQUIRE_TEXT(value_of(config, cases[i][0]), cases[i][2]);
    }
    nvt_config_destroy(&config);
}

TEST(a_wrong_value_names_the_option_and_changes_nothing)
{
    static const char *const cases[][2] = {
        {"bitrate", "500"},
        {"bitrate", "5T"},
        {"bitrate", "-5M"},
        {"bitrate", "1,5M"},
        {"quality", "52"},
        {"quality", "nan"},
        {"codec", "vp9"},
        {"codec", ""},
        {"size", "0x0"},
        {"size", "1280x"},
        {"size", "99999p"},
        {"gop", "1.5"},
        {"gop", "-1"},
        {"bframes", "2.5"},
        {"bframes", "99999999999999999999"},
        {"qp", "1,2"},
        {"frame-rate", "1/0"},
        {"effort", "auto"},
        {"wait-timeout", "1:75"},
        {"aud", "maybe"},
        {"color-matrix", "256"},
    };
    nvt_config *config = nvt_config_create();
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        char before[256];
        nvt_error error;
        snprintf(before, sizeof before, "%s", value_of(config, cases[i][0]));
        REQUIRE_MSG(nvt_config_set(config, cases[i][0], cases[i][1], &error) == NVT_ERR_INVALID, "%s took %s",
                    cases[i][0], cases[i][1]);
        REQUIRE_SAYS(error, cases[i][0]);
        REQUIRE_TEXT(value_of(config, cases[i][0]), before);
    }
    nvt_config_destroy(&config);
}

TEST(the_user_beats_the_preset_in_any_order)
{
    nvt_config *config = test_config("bframes=1 preset=archive");
    REQUIRE_TEXT(value_of(config, "bframes"), "1");
    REQUIRE_TEXT(value_of(config, "effort"), "7");
    REQUIRE_OK(nvt_config_prefer(config, "bframes", "2", &err));
    REQUIRE_TEXT(value_of(config, "bframes"), "1");
    REQUIRE_OK(nvt_config_set(config, "bframes", NULL, &err));
    REQUIRE_TEXT(value_of(config, "bframes"), "2");
    REQUIRE_OK(nvt_config_set(config, "preset", "P2", &err));
    REQUIRE_TEXT(value_of(config, "effort"), "2");
    REQUIRE_TEXT(value_of(config, "bframes"), "auto");
    nvt_config_destroy(&config);
}

TEST(adding_appends_to_a_list_and_setting_replaces_it)
{
    nvt_config *config = nvt_config_create();
    REQUIRE_OK(nvt_config_prefer(config, "ladder", "2160p", &err));
    REQUIRE_OK(nvt_config_add(config, "ladder", "1080p,720p", &err));
    REQUIRE_OK(nvt_config_add(config, "ladder", "360p:1M", &err));
    REQUIRE_TEXT(value_of(config, "ladder"), "1080p,720p,360p:1M");

    static const char *const files[] = {"a,b.mp4", "two\nlines.mkv", "c.ts"};
    for (int i = 0; i < 3; i++)
        REQUIRE_OK(nvt_config_add(config, "output", files[i], &err));
    nvt_config *copy = nvt_config_copy(config);
    const nvt_settings *original = nvt_config_settings(config), *copied = nvt_config_settings(copy);
    REQUIRE(nvt_settings_same(original, copied, NVT_OPT_output));
    REQUIRE_OK(nvt_config_set(config, "output", files[0], &err));
    REQUIRE(!nvt_settings_item(original, NVT_OPT_output, 1) && !nvt_settings_same(original, copied, NVT_OPT_output));
    for (int i = 0; i < 3; i++)
        REQUIRE_TEXT(nvt_settings_item(copied, NVT_OPT_output, i), files[i]);
    REQUIRE(!nvt_settings_item(copied, NVT_OPT_output, 3));
    nvt_config_destroy(&copy);
    nvt_config_destroy(&config);
}

TEST(what_cannot_be_added_changes_nothing)
{
    nvt_config *config = nvt_config_create();
    nvt_error error;
    REQUIRE_EQ(nvt_config_add(config, "bframes", "2", &error), NVT_ERR_INVALID);
    REQUIRE_SAYS(error, "takes one value");
    REQUIRE_EQ(nvt_config_add(config, "ladder", "", &error), NVT_ERR_INVALID);
    int files = 0, rungs = 0;
    while (files < 1000 && nvt_config_add(config, "output", "a.mp4", &error) == NVT_OK)
        files++;
    while (rungs < 5000 && nvt_config_add(config, "ladder", "90p", &error) == NVT_OK)
        rungs++;
    REQUIRE_SAYS(error, "too many values");
    REQUIRE_EQ(files, 256);
    REQUIRE_EQ(rungs, NVT_MAX_VALUE / 4);
    REQUIRE_EQ(strlen(nvt_config_settings(config)->ladder), NVT_MAX_VALUE - 1);
    nvt_config_destroy(&config);
}

static nvt_status load(nvt_config *config, const char *bytes, size_t size, nvt_error *error)
{
    FILE *file = fopen("mine.ini", "wb");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return nvt_config_set(config, "preset", "mine.ini", error);
}

#define BYTES(literal)               \
    {                                \
        literal, sizeof(literal) - 1 \
    }

TEST(a_preset_file_reads_the_same_however_it_was_saved)
{
    static const struct {
        const char *bytes;
        size_t size;
    } files[] = {
        BYTES("codec = hevc\nb-ref = off\n"),
        BYTES("\357\273\277codec = hevc\r\nb-ref = off\r\n\x1a"),
        BYTES("codec=hevc\rb-ref=off"),
        BYTES("  CODEC\t=  HEVC  \n\n\t B_Ref : \"Off\" ; why\n# done\n"),
        BYTES("codec\xc2\xa0=\xc2\xa0hevc # why\nb-ref = 'off'\n"),
        BYTES("\377\376c\0o\0d\0e\0c\0=\0h\0e\0v\0c\0\r\0\n\0b\0-\0r\0e\0f\0=\0o\0f\0f\0"),
        BYTES("\376\377\0c\0o\0d\0e\0c\0=\0h\0e\0v\0c\0\n\0b\0-\0r\0e\0f\0=\0o\0f\0f"),
    };
    for (size_t i = 0; i < sizeof files / sizeof files[0]; i++) {
        nvt_config *config = nvt_config_create();
        REQUIRE_OK(load(config, files[i].bytes, files[i].size, &err));
        REQUIRE_TEXT(value_of(config, "codec"), "hevc");
        REQUIRE_TEXT(value_of(config, "b-ref"), "off");
        nvt_config_destroy(&config);
    }
}

TEST(a_wrong_preset_names_the_file_the_line_and_the_way_out)
{
    static const char *const cases[][2] = {
        {"; mine\r\n\r\nbitrat = 5M\r\n", "mine.ini, line 3: unknown option 'bitrat'; the nearest is 'bitrate'"},
        {"codec = h264\nquality = high\n", "mine.ini, line 2: quality cannot be 'high'"},
        {"codec h264\nbitrat = 1\n", "mine.ini, line 1: expected NAME = VALUE"},
        {"gop = 1\ngop = 2\n", "line 2: gop was already set on line 1"},
        {"output = elsewhere.mp4\n", "a preset cannot set output"},
        {"[hevc]\ngop = 2\n", "no sections"},
        {"; to come\n", "mine.ini sets nothing"},
    };
    nvt_config *config = test_config("preset=fast");
    nvt_error error;
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        REQUIRE_EQ(load(config, cases[i][0], strlen(cases[i][0]), &error), NVT_ERR_INVALID);
        REQUIRE_SAYS(error, cases[i][1]);
    }
    REQUIRE_EQ(load(config, "\0\0\0 ftyp", 8, &error), NVT_ERR_INVALID);
    REQUIRE_EQ(nvt_config_set(config, "preset", "/dev/zero", &error), NVT_ERR_INVALID);
    REQUIRE_EQ(nvt_config_set(config, "preset", ".", &error), NVT_ERR_INVALID);
    REQUIRE_EQ(nvt_config_set(config, "preset", "slow", &error), NVT_ERR_INVALID);
    REQUIRE_SAYS(error, "low-latency");
    REQUIRE_TEXT(value_of(config, "preset"), "fast");
    REQUIRE_TEXT(value_of(config, "effort"), "1");
    nvt_config_destroy(&config);
}

static nvt_status resolve(const char *words, const char *name, char value[64], nvt_error *error)
{
    char all[256];
    snprintf(all, sizeof all, "input-size=1920x1080 %s", words);
    nvt_config *config = test_config(all);
    nvt_settings settings = *nvt_config_settings(config);
    nvt_status status = nvt_settings_resolve(&settings, error);
    if (status == NVT_OK)
        status = nvt_settings_get(&settings, name, value, 64, error);
    nvt_config_destroy(&config);
    return status;
}

TEST(what_is_left_open_is_resolved_as_documented)
{
    static const char *const cases[][3] = {
        {"", "rate-control", "quality"},
        {"preset=p5", "quality", "25"},
        {"bitrate=5M", "rate-control", "vbr"},
        {"bitrate=5M", "quality", "auto"},
        {"preset=live bitrate=5M", "rate-control", "cbr"},
        {"preset=live bitrate=5M max-bitrate=6M", "rate-control", "vbr"},
        {"rate-control=cbr max-bitrate=50k", "bitrate", "50000"},
        {"qp=20", "rate-control", "qp"},
        {"preset=lossless", "qp", "0"},
        {"preset=lossless input-format=rgba", "chroma", "444"},
        {"input-format=yuv444", "chroma", "420"},
        {"input-format=p010", "bit-depth", "8"},
        {"input-format=p010 codec=hevc", "bit-depth", "10"},
        {"input-format=p010 codec=hevc profile=main", "bit-depth", "8"},
        {"size=360p", "size", "640x360"},
        {"size=480p", "size", "854x480"},
        {"size=480p", "pixel-aspect", "1"},
        {"input-size=1080x1920 size=720p", "size", "720x1280"},
        {"input-size=321x241", "size", "320x240"},
        {"input-size=1440x1080 pixel-aspect=4:3 size=720p", "size", "1280x720"},
        {"input-size=1440x1080 pixel-aspect=4:3 size=720p", "pixel-aspect", "1"},
        {"input-size=1440x1080 pixel-aspect=4:3", "pixel-aspect", "4/3"},
        {"size=1440x1080", "pixel-aspect", "4/3"},
        {"gop=2s frame-rate=29.97", "gop", "60"},
        {"intra-refresh=30", "gop", "infinite"},
        {"intra-refresh=30", "bframes", "0"},
        {"input-format=bgra", "color-matrix", "bt709"},
        {"input-format=bgra size=360p", "color-matrix", "smpte170m"},
        {"preset=low-latency", "lookahead", "0"},
        {"frame-rate=50", "time-base", "1/50"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        char value[64];
        REQUIRE_OK(resolve(cases[i][0], cases[i][1], value, &err));
        REQUIRE_MSG(strcmp(value, cases[i][2]) == 0, "%s gives %s=%s", cases[i][0], cases[i][1], value);
    }
}

TEST(settings_that_contradict_each_other_are_refused_by_name)
{
    static const char *const cases[][2] = {
        {"bitrate=5M quality=20", "max-bitrate is what caps"},
        {"bitrate=5M max-bitrate=1M", "max-bitrate=1000000"},
        {"qp=20 bitrate=1M", "qp=20"},
        {"preset=lossless bitrate=1M", "tune=lossless"},
        {"qp=60", "end at 51"},
        {"min-qp=30 max-qp=20", "min-qp=30"},
        {"bframes=2 ltr-frames=1", "ltr-frames=1"},
        {"bframes=2 profile=baseline", "profile"},
        {"codec=hevc profile=high", "main10"},
        {"profile=main bit-depth=10", "bit-depth=10"},
        {"size=641x360", "642x360"},
        {"gop=0", "infinite"},
        {"intra-refresh=10 refresh-length=10", "shorter"},
        {"max-size=720p", "max-size"},
        {"input-size=auto", "input-size is needed"},
        {"single-slice=on", "intra-refresh"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        nvt_error error;
        REQUIRE_MSG(resolve(cases[i][0], "codec", (char[64]){0}, &error) == NVT_ERR_INVALID, "%s was taken",
                    cases[i][0]);
        REQUIRE_SAYS(error, cases[i][1]);
    }
}
