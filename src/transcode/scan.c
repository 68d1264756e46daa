#include "transcode/scan.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/url.h"
#include "transcode/output/output.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

#define VIDEO_EXTENSIONS                                                                                            \
    "mp4,m4v,mov,qt,3gp,3g2,mkv,webm,avi,divx,wmv,asf,flv,f4v,ts,m2ts,mts,m2t,mpg,mpeg,m2v,vob,mod,tod,mxf,dv,ogv," \
    "ogm,rm,rmvb,wtv,nut,y4m,ivf,obu,h264,264,hevc,h265,265,gif"

typedef struct walk {
    nvt_scan *scan;
    struct stat output; /* zero if it is not there yet */
    bool takes_others;
    size_t others;
} walk;

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool add(nvt_scan *scan, const char *path, bool is_video, int error)
{
    if (scan->count == scan->room) {
        nvt_scan_entry *entries = av_realloc_array(scan->entries, scan->room * 2 + 64, sizeof *entries);
        if (!entries)
            return false;
        scan->entries = entries;
        scan->room = scan->room * 2 + 64;
    }
    scan->entries[scan->count] = (nvt_scan_entry){.input = av_strdup(path), .is_video = is_video, .error = error};
    return scan->entries[scan->count++].input != NULL;
}

/* Links to files are followed, and links to folders are not. False if memory ran out. */
static bool visit(walk *state, FTS *walker, FTSENT *node)
{
    if (node->fts_info == FTS_DP)
        return true;
    bool hidden = node->fts_level > 0 && node->fts_name[0] == '.';
    if (hidden || (node->fts_info == FTS_D && same_file(node->fts_statp, &state->output)))
        return fts_set(walker, node, FTS_SKIP) == 0;
    if (node->fts_info == FTS_DNR || node->fts_info == FTS_ERR || node->fts_info == FTS_NS)
        return add(state->scan, node->fts_path, true, AVERROR(node->fts_errno));
    if (node->fts_info == FTS_D)
        return true;
    struct stat about;
    bool special = stat(node->fts_path, &about) == 0 && !S_ISREG(about.st_mode);
    bool is_video = av_match_ext(node->fts_name, VIDEO_EXTENSIONS);
    if (!special && (is_video || state->takes_others))
        return add(state->scan, node->fts_path, is_video, 0);
    nvt_log(NVT_LOG_INFO, "passed over %s", node->fts_path);
    state->others++;
    return true;
}

static nvt_status find_videos(walk *state, char *root, const nvt_cancel *cancel, nvt_error *err)
{
    FTS *walker = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    bool fits = walker != NULL;
    for (FTSENT *node; fits && !nvt_cancelled(cancel) && (node = fts_read(walker));)
        fits = visit(state, walker, node);
    if (walker)
        fts_close(walker);
    if (nvt_cancelled(cancel))
        return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled");
    if (!fits)
        return nvt_no_memory(err);
    if (state->scan->count == 0)
        return nvt_fail(
            err, NVT_ERR_INPUT,
            "no file under %s is named like a video, such as .mp4 or .mkv; to make a video of pictures, set images",
            root);
    if (state->others > 0)
        nvt_log(NVT_LOG_NOTICE, "passed over %zu %s not named like a video", state->others,
                state->others == 1 ? "file that is" : "files that are");
    return NVT_OK;
}

static int by_input(const void *a, const void *b)
{
    return strcmp(((const nvt_scan_entry *)a)->input, ((const nvt_scan_entry *)b)->input);
}

static int by_output(const void *a, const void *b)
{
    return strcmp(((const nvt_scan_entry *)a)->output, ((const nvt_scan_entry *)b)->output);
}

static bool keeps_name(const nvt_scan_entry *entry)
{
    return strcmp(entry->copy, entry->output) == 0;
}

/* a.avi and a.mkv would both become a.mp4, so they become a.avi.mp4 and a.mkv.mp4. False if memory ran out. */
static bool part_twins(nvt_scan *scan)
{
    for (bool clashed = true; clashed;) {
        clashed = false;
        qsort(scan->entries, scan->count, sizeof *scan->entries, by_output);
        for (size_t first = 0, end; first < scan->count; first = end) {
            for (end = first + 1; end < scan->count && by_output(&scan->entries[first], &scan->entries[end]) == 0;)
                end++;
            for (size_t i = first; end - first > 1 && i < end; i++) {
                nvt_scan_entry *entry = &scan->entries[i];
                const char *own = nvt_url_extension(entry->input), *extension = nvt_url_extension(entry->output);
                if (keeps_name(entry))
                    continue;
                char *longer = av_asprintf("%.*s%s%s", (int)(extension - entry->output), entry->output, own, extension);
                if (!longer)
                    return false;
                av_free(entry->output);
                entry->output = longer;
                clashed = true;
            }
        }
    }
    return true;
}

static int length_without_slashes(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        length--;
    return (int)length;
}

static const char *same_extension(const nvt_settings *settings, const char *input)
{
    const char *own = nvt_url_extension(input);
    nvt_settings sample = *settings;
    sample.output = "video";
    sample.format = own + (*own == '.');
    return nvt_container_choose(&sample, NULL, NULL) == NVT_OK ? sample.format : "mkv";
}

/* An input's name is no pattern, so {time} and {rung} in it become (time) and (rung). */
static void replace_marks(char *name)
{
    for (; (name = strchr(name, '{')); name++) {
        const char *end;
        if (av_stristart(name, NVT_TIME_MARK, &end) || av_stristart(name, NVT_RUNG_MARK, &end)) {
            name[0] = '(';
            name[end - name - 1] = ')';
        }
    }
}

static bool name_outputs(nvt_scan *scan, const nvt_settings *settings, const char *extension)
{
    scan->output_folder_length = (size_t)length_without_slashes(settings->output) + 1;
    for (size_t i = 0; i < scan->count; i++) {
        const char *rest = scan->entries[i].input + length_without_slashes(settings->input);
        rest += strspn(rest, "/");
        nvt_scan_entry *entry = &scan->entries[i];
        char *copy = entry->copy =
            av_asprintf("%.*s/%s", length_without_slashes(settings->output), settings->output, rest);
        if (copy && entry->is_video)
            entry->output = av_asprintf("%.*s.%s", (int)(strlen(copy) - strlen(nvt_url_extension(rest))), copy,
                                        extension ? extension : same_extension(settings, rest));
        else
            entry->output = av_strdup(copy);
        if (!entry->output)
            return false;
        if (entry->is_video)
            replace_marks(entry->output + scan->output_folder_length);
    }
    if (!part_twins(scan))
        return false;
    qsort(scan->entries, scan->count, sizeof *scan->entries, by_input);
    return true;
}

/* With the input inside the output, one file's output can be another's input. */
static nvt_status check_apart(const nvt_scan *scan, const nvt_settings *settings, nvt_error *err)
{
    bool copies = *settings->skip_codec || settings->if_larger == NVT_LARGER_ORIGINAL;
    char *root = realpath(settings->input, NULL);
    nvt_status status = NVT_OK;
    for (size_t i = 0; root && status == NVT_OK && i < scan->count * (1 + copies); i++) {
        const char *name = i < scan->count ? scan->entries[i].output : scan->entries[i - scan->count].copy;
        char *real = realpath(name, NULL), *top = real ? realpath(settings->output, NULL) : NULL;
        const char *rest;
        if (top && !av_strstart(top, root, NULL) && av_strstart(real, root, &rest) && *rest == '/')
            status = nvt_fail(err, NVT_ERR_INVALID, "%s lies among the inputs; use another output folder", name);
        free(real);
        free(top);
    }
    free(root);
    return status;
}

nvt_status nvt_scan_list(const nvt_settings *settings, const char *extension, const nvt_cancel *cancel, nvt_scan *scan,
                         nvt_error *err)
{
    walk state = {.scan = scan, .takes_others = settings->other_files == NVT_OTHERS_COPY};
    struct stat input;
    if (stat(settings->output, &state.output) == 0 && stat(settings->input, &input) == 0 &&
        same_file(&input, &state.output))
        return nvt_fail(err, NVT_ERR_INVALID,
                        "the input and the output are the same folder; use another output folder");
    char *root = av_strdup(settings->input);
    nvt_status status = root ? find_videos(&state, root, cancel, err) : nvt_no_memory(err);
    av_free(root);
    if (status != NVT_OK)
        return status;
    return name_outputs(scan, settings, extension) ? check_apart(scan, settings, err) : nvt_no_memory(err);
}

void nvt_scan_free(nvt_scan *scan)
{
    for (size_t i = 0; i < scan->count; i++) {
        av_free(scan->entries[i].input);
        av_free(scan->entries[i].output);
        av_free(scan->entries[i].copy);
    }
    av_freep(&scan->entries);
    scan->count = scan->room = 0;
}
