#include "transcode/workdir/manifest.h"

#include "core/error.h"
#include "transcode/common/file_identity.h"
#include "transcode/common/url.h"
#include "transcode/input/timestamps.h"

#include <libavutil/avstring.h>

#include <math.h>
#include <unistd.h>

#define MAX_SPAN ((int64_t)1 << 53)

/* So that join works from any folder. A URL is left out: it may hold a password. */
static bool add_path(AVDictionary **manifest, const char *name, const char *path)
{
    if (nvt_url_kind_of(path) != NVT_URL_FILE)
        return true;
    char *here = path[0] == '/' ? NULL : getcwd(NULL, 0), *whole = av_append_path_component(here, path);
    free(here);
    return whole && av_dict_set(manifest, name, whole, AV_DICT_DONT_STRDUP_VAL) >= 0;
}

static const char *output_key(char key[32], int index)
{
    snprintf(key, 32, "output.%d", index);
    return index ? key : "output";
}

/* One that is no file is kept as "-", so that join asks for it. */
static bool add_outputs(AVDictionary **manifest, const nvt_settings *s)
{
    const char *name;
    char key[32];
    bool done = true;
    for (int i = 0; done && (name = nvt_settings_item(s, NVT_OPT_output, i)); i++)
        done = av_dict_set(manifest, output_key(key, i), "-", 0) >= 0 && add_path(manifest, output_key(key, i), name);
    return done;
}

static bool is_added_file(nvt_option_id id)
{
    return id == NVT_OPT_add_audio || id == NVT_OPT_add_subtitles;
}

/* Each has a key of its own, and is kept as LANG=FILE or FILE with the whole path. */
static bool add_files(AVDictionary **manifest, const nvt_settings *s, nvt_option_id id)
{
    const char *value;
    bool done = true;
    for (int i = 0; done && (value = nvt_settings_item(s, id, i)); i++) {
        char key[64], language[NVT_LANGUAGE_SIZE];
        const char *path = nvt_added_file_path(value, language);
        snprintf(key, sizeof key, "%s.%d", nvt_option_at(id)->name, i);
        done = add_path(manifest, key, path);
        char *whole = done ? av_asprintf("%.*s%s", (int)(path - value), value, nvt_keyfile_text(*manifest, key)) : NULL;
        done = whole && av_dict_set(manifest, key, whole, AV_DICT_DONT_STRDUP_VAL) >= 0;
    }
    return done;
}

static bool is_recorded(nvt_option_id id)
{
    return !nvt_option_has(id, NVT_OPTION_NEUTRAL) || nvt_option_has(id, NVT_OPTION_MUXING);
}

static bool join_needs(nvt_option_id id)
{
    return !nvt_option_has(id, NVT_OPTION_ENCODER) || nvt_option_has(id, NVT_OPTION_PICTURE);
}

/* An option with no key has the baseline's value. A preset's is marked, since it gives way to others. */
static bool add_options(AVDictionary **manifest, const nvt_settings *s)
{
    const nvt_settings baseline = nvt_settings_baseline();
    bool done = true;
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT && done; id++) {
        bool asked = id == NVT_OPT_subtitles && NVT_ASKED(s, subtitles); /* only then do HLS and DASH get all */
        if (!is_recorded(id) || (nvt_settings_same(s, &baseline, id) && !asked))
            continue;
        char value[NVT_MAX_VALUE], key[64];
        snprintf(key, sizeof key, "option.%s", nvt_option_at(id)->name);
        done = is_added_file(id)
                   ? add_files(manifest, s, id)
                   : nvt_settings_print(s, id, value, sizeof value) && av_dict_set(manifest, key, value, 0) >= 0;
        snprintf(key, sizeof key, "preset.%s", nvt_option_at(id)->name);
        if (done && s->origin[id] == NVT_FROM_PRESET && join_needs(id))
            done = av_dict_set(manifest, key, "1", 0) >= 0;
    }
    return done;
}

/* Of a file that is drawn into the pictures. One that cannot be read has none; join does not need it. */
static bool add_identity(AVDictionary **manifest, const char *key, const char *path)
{
    nvt_file_identity identity;
    char language[NVT_LANGUAGE_SIZE];
    return !path || nvt_file_identify(nvt_added_file_path(path, language), &identity) < 0 ||
           av_dict_set(manifest, key, identity.text, 0) >= 0;
}

static bool add_span(AVDictionary **manifest, const char *name, double seconds)
{
    return av_dict_set_int(manifest, name, llround(fmin(seconds, NVT_ENDLESS_CHUNK) * NVT_SECOND), 0) >= 0;
}

bool nvt_manifest_add_lengths(AVDictionary **keyfile, const nvt_chunk_plan *plan)
{
    return add_span(keyfile, "length", plan->length) && add_span(keyfile, "least", plan->least);
}

nvt_status nvt_manifest_make(const nvt_job_spec *spec, const nvt_chunk_plan *plan, AVDictionary **manifest,
                             nvt_error *err)
{
    const char *input = spec->input.name;
    /* Changes that the identity misses show in the sums that the chunks hold. */
    nvt_file_identity identity = {"remote"};
    int code =
        nvt_url_kind_of(input) == NVT_URL_FILE && !spec->settings->images ? nvt_file_identify(input, &identity) : 0;
    if (code < 0)
        return nvt_fail(err, NVT_ERR_INPUT, "cannot read %s: %s", input, av_err2str(code));
    bool done = av_dict_set_int(manifest, "nvtranscode-work-folder", NVT_WORKDIR_FORMAT, 0) >= 0 &&
                add_path(manifest, "input", input) && add_outputs(manifest, spec->settings) &&
                av_dict_set(manifest, "identity", identity.text, 0) >= 0 &&
                av_dict_set_int(manifest, "shards", spec->run.shard.count, 0) >= 0 &&
                add_span(manifest, "total", plan->total) && nvt_manifest_add_lengths(manifest, plan) &&
                add_span(manifest, "grid", plan->grid) && add_span(manifest, "early", plan->early) &&
                add_span(manifest, "run-up", plan->preroll) &&
                (!plan->late_pictures || av_dict_set_int(manifest, "late-pictures", plan->late_pictures, 0) >= 0) &&
                (plan->legacy_times || av_dict_set(manifest, "timing", "2", 0) >= 0) &&
                add_identity(manifest, "identity.watermark", spec->picture.watermark.file) &&
                add_identity(manifest, "identity.burn-subtitles", spec->picture.burn.file) &&
                add_options(manifest, spec->settings);
    return done ? NVT_OK : nvt_no_memory(err);
}

static bool read_span(const AVDictionary *manifest, const char *name, int64_t least, double *seconds)
{
    int64_t number;
    bool read = nvt_keyfile_number(manifest, name, least, MAX_SPAN, &number);
    *seconds = (double)number / NVT_SECOND;
    return read;
}

bool nvt_manifest_read_lengths(const AVDictionary *keyfile, nvt_chunk_plan *plan)
{
    return read_span(keyfile, "length", 1, &plan->length) && read_span(keyfile, "least", 1, &plan->least);
}

nvt_status nvt_manifest_read(const AVDictionary *manifest, const char *workdir, nvt_chunk_plan *plan, int *shards,
                             nvt_error *err)
{
    int64_t format, count, late = 0;
    bool ours = nvt_keyfile_number(manifest, "nvtranscode-work-folder", 1, INT_MAX, &format);
    if (ours && format > NVT_WORKDIR_FORMAT)
        return nvt_fail(err, NVT_ERR_INPUT,
                        "the work folder %s has format %d, and this release reads up to %d; update nvtranscode",
                        workdir, (int)format, NVT_WORKDIR_FORMAT);
    *plan = (nvt_chunk_plan){0};
    if (!ours || !nvt_keyfile_number(manifest, "shards", 0, INT_MAX, &count) ||
        !read_span(manifest, "total", 0, &plan->total) || !nvt_manifest_read_lengths(manifest, plan) ||
        !read_span(manifest, "grid", 0, &plan->grid) || !read_span(manifest, "early", 0, &plan->early) ||
        !read_span(manifest, "run-up", 0, &plan->preroll) ||
        (*nvt_keyfile_text(manifest, "late-pictures") &&
         !nvt_keyfile_number(manifest, "late-pictures", 0, INT_MAX, &late)))
        return nvt_fail(err, NVT_ERR_INPUT, "%s/job is damaged, or is not nvtranscode's; use an empty work-dir",
                        workdir);
    plan->late_pictures = (int)late;
    plan->early = fmax(plan->early, 1e-7);
    plan->legacy_times = !*nvt_keyfile_text(manifest, "timing");
    *shards = (int)count;
    return NVT_OK;
}

static bool may_differ(const char *name)
{
    nvt_option_id id;
    return nvt_option_find(name, &id, NULL) == NVT_OK && nvt_option_has(id, NVT_OPTION_MUXING);
}

/* An option of @p some that @p others have otherwise, or NULL. */
static const char *find_difference(const AVDictionary *some, const AVDictionary *others)
{
    for (const AVDictionaryEntry *e = NULL; (e = av_dict_get(some, "option.", e, AV_DICT_IGNORE_SUFFIX));)
        if (strcmp(e->value, nvt_keyfile_text(others, e->key)) != 0 && !may_differ(e->key + strlen("option.")))
            return e->key;
    return NULL;
}

static const char *shown(const char *value)
{
    return *value ? value : "its default";
}

nvt_status nvt_manifest_compare(const AVDictionary *kept, const AVDictionary *ours, bool joining, const char *workdir,
                                nvt_error *err)
{
    if (strcmp(nvt_keyfile_text(kept, "identity"), nvt_keyfile_text(ours, "identity")) != 0)
        return nvt_fail(err, NVT_ERR_INPUT,
                        "the work folder %s was begun with another input, or the input has changed; use an empty one",
                        workdir);
    if (strcmp(nvt_keyfile_text(kept, "timing"), nvt_keyfile_text(ours, "timing")) != 0)
        return nvt_fail(err, NVT_ERR_INPUT,
                        "the work folder %s was begun by another release; update nvtranscode, or run this again",
                        workdir);
    const char *key = find_difference(kept, ours);
    if (!key)
        key = find_difference(ours, kept);
    if (key && !joining)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "the work folder %s was begun with %s at %s, not %s; set it as before, or use an empty folder",
                        workdir, key + strlen("option."), shown(nvt_keyfile_text(kept, key)),
                        shown(nvt_keyfile_text(ours, key)));
    for (const AVDictionaryEntry *e = NULL; !joining && (e = av_dict_get(kept, "identity.", e, AV_DICT_IGNORE_SUFFIX));)
        if (strcmp(e->value, nvt_keyfile_text(ours, e->key)) != 0)
            return nvt_fail(err, NVT_ERR_INPUT,
                            "the file of %s has changed since the work folder %s was begun; use an empty one",
                            e->key + strlen("identity."), workdir);
    if (!joining && strcmp(nvt_keyfile_text(kept, "grid"), nvt_keyfile_text(ours, "grid")) != 0)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "the work folder %s was begun for an output with other segments; use an empty folder", workdir);
    return NVT_OK;
}

static nvt_status load_files(const AVDictionary *manifest, nvt_option_id id, nvt_config *config, nvt_error *err)
{
    const char *name = nvt_option_at(id)->name;
    bool given = nvt_config_settings(config)->origin[id] == NVT_FROM_USER;
    nvt_status status = NVT_OK;
    for (int i = 0; !given && i < NVT_MAX_ADDED_FILES && status == NVT_OK; i++) {
        char key[64];
        snprintf(key, sizeof key, "%s.%d", name, i);
        const AVDictionaryEntry *entry = av_dict_get(manifest, key, NULL, AV_DICT_MATCH_CASE);
        if (entry && !strchr(entry->value, '/'))
            return nvt_fail(err, NVT_ERR_INVALID, "a work folder does not keep a URL; give %s to join again", name);
        status = entry ? nvt_config_add(config, name, entry->value, err) : NVT_OK;
    }
    return status;
}

static nvt_status load_option(const AVDictionary *manifest, nvt_option_id id, nvt_config *config, nvt_error *err)
{
    const nvt_option *option = nvt_option_at(id);
    char key[64], given[NVT_MAX_VALUE] = "";
    snprintf(key, sizeof key, "option.%s", option->name);
    const char *value = nvt_keyfile_text(manifest, key);
    const nvt_settings *s = nvt_config_settings(config);
    if (s->origin[id] != NVT_FROM_USER) {
        if (!*value || !join_needs(id))
            return NVT_OK;
        snprintf(key, sizeof key, "preset.%s", option->name);
        return (*nvt_keyfile_text(manifest, key) ? nvt_config_prefer : nvt_config_set)(config, option->name, value,
                                                                                       err);
    }
    const nvt_settings baseline = nvt_settings_baseline();
    nvt_settings_print(s, id, given, sizeof given);
    if (nvt_option_has(id, NVT_OPTION_MUXING) || (*value ? !strcmp(given, value) : nvt_settings_same(s, &baseline, id)))
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_INVALID, "the chunks were made with %s at %s, which join cannot change; leave it out",
                    option->name, shown(value));
}

static nvt_status load_path(const char *path, const char *option, const char *workdir, nvt_config *config,
                            nvt_error *err)
{
    if (path[0] != '/')
        return nvt_fail(err, NVT_ERR_INVALID, "the work folder %s names no file as the %s; set %s", workdir, option,
                        option);
    return (strcmp(option, "output") == 0 ? nvt_config_add : nvt_config_set)(config, option, path, err);
}

nvt_status nvt_manifest_load_config(const AVDictionary *manifest, const char *workdir, nvt_config *config,
                                    nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (int id = 0; id < NVT_OPTION_COUNT && status == NVT_OK; id++)
        if (is_recorded(id))
            status = (is_added_file(id) ? load_files : load_option)(manifest, id, config, err);
    if (status == NVT_OK && !*nvt_config_settings(config)->input)
        status = load_path(nvt_keyfile_text(manifest, "input"), "input", workdir, config, err);
    if (*nvt_config_settings(config)->output)
        return status;
    char key[32];
    for (int i = 0; status == NVT_OK && (!i || av_dict_get(manifest, output_key(key, i), NULL, 0)); i++)
        status = load_path(nvt_keyfile_text(manifest, output_key(key, i)), "output", workdir, config, err);
    return status;
}
