#include "transcode/folder_output.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/atomic_file.h"
#include "transcode/common/url.h"
#include "transcode/input/input.h"
#include "transcode/output/segment_folder.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>

#include <math.h>
#include <unistd.h>

#define UNKNOWN_OPTIONS "?"
#define LENGTH_SLACK 0.1 /* seconds, for audio padding and rounding */

/* The options that differ from their defaults. NULL if memory ran out. */
static char *list_options(const nvt_settings *settings)
{
    const nvt_settings baseline = nvt_settings_baseline();
    AVBPrint list;
    av_bprint_init(&list, 0, AV_BPRINT_SIZE_UNLIMITED);
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT; id++) {
        char value[NVT_MAX_VALUE];
        if (!nvt_option_has(id, NVT_OPTION_NEUTRAL) && !nvt_settings_same(settings, &baseline, id) &&
            nvt_settings_print(settings, id, value, sizeof value))
            av_bprintf(&list, "%s=%s\n", nvt_option_at(id)->name, value);
    }
    char *text = av_bprint_is_complete(&list) ? av_strdup(list.str) : NULL;
    av_bprint_finalize(&list, NULL);
    return text;
}

static void tell_other_options(const nvt_folder_output *o, const char *before)
{
    char shown[256];
    av_strlcpy(shown, before, FFMIN(sizeof shown, strlen(before)));
    for (char *at = shown; *before && (at = strchr(at, '\n'));)
        *at = ' ';
    nvt_log(NVT_LOG_NOTICE, "kept %s, which was made with other options (%s); --overwrite (-y) makes it again",
            o->settings->output, *before ? shown : "the defaults");
}

static bool exists(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

static bool has_identity(const char *path, const char *expected)
{
    nvt_file_identity identity;
    return nvt_file_identify(path, &identity) == 0 && strcmp(identity.text, expected) == 0;
}

/* Fills in what the entry says of the input, and of the file at @p path. */
static void add_entry(const nvt_folder_output *o, const char *path, nvt_folder_entry entry)
{
    nvt_file_identity made;
    if (!entry.name || !exists(path) || nvt_file_identify(path, &made) < 0)
        return;
    entry.input = o->input.text;
    entry.output = made.text;
    entry.range = o->range;
    int code = nvt_folder_record_add(o->record, &entry);
    if (code < 0)
        nvt_log(NVT_LOG_WARNING, "cannot note %s in its folder's " NVT_FOLDER_RECORD_NAME ": %s", path,
                av_err2str(code));
}

static const char *entry_name(const nvt_folder_output *o)
{
    return o->settings->output + o->folder_length;
}

static void add_output(const nvt_folder_output *o, const char *options, const char *losses)
{
    add_entry(o, o->settings->output,
              (nvt_folder_entry){.name = entry_name(o), .options = options, .losses = losses, .partial = ""});
}

static char *partial_entry_name(const nvt_folder_output *o)
{
    return av_asprintf("%s/partial", entry_name(o));
}

/* Only if it was made from this input, and nobody has changed it since. */
static void remove_partial(const nvt_folder_output *o)
{
    const char *output = o->settings->output;
    char *name = partial_entry_name(o);
    nvt_folder_entry *entry = name ? nvt_folder_record_find(o->record, name) : NULL;
    bool ours = entry && !strcmp(entry->input, o->input.text) && strstr(entry->partial, ".partial") &&
                !strchr(entry->partial, '/');
    char *path = ours ? av_asprintf("%.*s%s", (int)(av_basename(output) - output), output, entry->partial) : NULL;
    if (path && has_identity(path, entry->output) && unlink(path) == 0 && av_match_ext(path, "m3u8,mpd")) {
        char *segments = nvt_segment_folder_name(path, av_match_ext(path, "mpd") ? "dash" : "hls");
        if (segments)
            nvt_segment_folder_remove(segments);
        av_free(segments);
    }
    av_free(path);
    free(entry);
    av_free(name);
}

typedef struct length {
    double stated;  /* seconds that the container gives, or 0 */
    double video;   /* seconds from the first picture to the end of the last */
    double picture; /* seconds that the longest picture lasts */
    int64_t pictures;
} length;

static nvt_status read_length(nvt_input *input, length *found, nvt_error *err)
{
    AVPacket *packet = av_packet_alloc();
    int64_t first = INT64_MAX, end = INT64_MIN;
    bool had_key = false;
    nvt_status status = packet ? NVT_OK : nvt_no_memory(err);
    for (; status == NVT_OK && (status = nvt_input_read(input, packet, err)) == NVT_OK; av_packet_unref(packet)) {
        bool video = packet->stream_index == input->video->index;
        had_key |= video && (packet->flags & AV_PKT_FLAG_KEY);
        if (!video || !had_key || (packet->flags & AV_PKT_FLAG_DISCARD))
            continue;
        int64_t time = nvt_packet_time(packet, input->video);
        int64_t duration = nvt_microseconds(packet->duration, input->video->time_base);
        found->pictures++;
        found->picture = fmax(found->picture, (double)duration / NVT_SECOND);
        if (time != AV_NOPTS_VALUE) {
            first = FFMIN(first, time);
            end = FFMAX(end, time + duration);
        }
    }
    av_packet_free(&packet);
    found->video = end > first ? (double)(end - first) / NVT_SECOND : (double)found->pictures * found->picture;
    return status == NVT_END ? NVT_OK : status;
}

/* DASH is no input, but its manifest begins by stating its length. */
static nvt_status read_dash_length(const char *path, length *found, nvt_error *err)
{
    static const char key[] = "mediaPresentationDuration=\"PT";
    char head[2048] = "";
    FILE *file = fopen(path, "re");
    if (file) {
        head[fread(head, 1, sizeof head - 1, file)] = '\0';
        fclose(file);
    }
    const char *at = strstr(head, key);
    if (!at)
        return nvt_fail(err, NVT_ERR_INPUT, "%s states no length", path);
    at += strlen(key);
    *found = (length){0};
    double number;
    char unit;
    for (int used; av_sscanf(at, "%lf%c%n", &number, &unit, &used) == 2 && strchr("HMS", unit); at += used)
        found->stated = found->video += number * (unit == 'H' ? 3600 : unit == 'M' ? 60 : 1);
    return NVT_OK;
}

static nvt_status measure(const nvt_folder_output *o, bool of_input, bool read_all, length *found, nvt_error *err)
{
    nvt_settings settings = *o->settings;
    if (!of_input && av_match_ext(settings.output, "mpd"))
        return read_dash_length(settings.output, found, err);
    if (!of_input) {
        settings.input = settings.output;
        settings.input_size = (nvt_size){0};
    }
    nvt_input *input;
    nvt_status status = nvt_input_open(&settings, o->cancel, &input, err);
    if (status != NVT_OK)
        return status;
    *found = (length){.stated = fmax(0, (double)input->info.format->duration / NVT_SECOND)};
    status = read_all ? read_length(input, found, err) : NVT_OK;
    nvt_input_close(&input);
    return status;
}

/* Of an input that lasts @p seconds. */
static double range_length(const nvt_settings *s, double seconds)
{
    return fmin(fmax(0, seconds - s->start), s->duration >= 0 ? s->duration : INFINITY);
}

static nvt_status refuse(const nvt_folder_output *o, const char *why, nvt_error *err)
{
    return nvt_fail(err, NVT_ERR_OUTPUT, "%s exists, but %s; move it away, or use --overwrite (-y) to replace it",
                    o->settings->output, why);
}

/* Containers misstate their length at times, so before the output is refused, both files are read through. */
static nvt_status compare_lengths(const nvt_folder_output *o, bool read_all, nvt_error *err)
{
    length in, out;
    for (;; read_all = true) {
        nvt_status status = measure(o, true, read_all, &in, err);
        if (status != NVT_OK)
            return status;
        status = measure(o, false, read_all, &out, err);
        if (status != NVT_OK)
            return status == NVT_ERR_INPUT ? refuse(o, "it is no video that can be read", err) : status;
        if (read_all)
            break;
        if (in.stated > 0 && fabs(range_length(o->settings, in.stated) - out.stated) < LENGTH_SLACK)
            return NVT_OK;
    }
    double wanted = range_length(o->settings, in.video);
    bool retimed = *o->range || o->settings->fps.num || o->settings->max_fps.num;
    double slack = LENGTH_SLACK + (retimed ? fmax(in.picture, out.picture) : 0);
    /* The length of a last picture is often a guess. */
    bool same_pictures = in.pictures == out.pictures && fabs(wanted - out.video) <= in.picture + out.picture;
    if (same_pictures || fabs(wanted - out.video) < slack)
        return NVT_OK;
    char why[128];
    snprintf(why, sizeof why, "it lasts %.1f s, and its input %.1f s", out.video, wanted);
    return refuse(o, why, err);
}

static nvt_status judge(nvt_folder_output *o, const nvt_folder_entry *entry, nvt_folder_action *action, nvt_error *err)
{
    const char *path = o->settings->output;
    if (strcmp(entry->input, o->input.text) != 0)
        return refuse(o, "it was made from another input", err);
    bool untouched = has_identity(path, entry->output);
    bool other_options = strcmp(entry->options, o->options) != 0 && strcmp(entry->options, UNKNOWN_OPTIONS) != 0;
    if (untouched && *entry->range && other_options) {
        *action = NVT_FOLDER_REPLACE;
        return NVT_OK;
    }
    if (*entry->losses)
        return nvt_fail(err, NVT_DAMAGED, "part of %s was lost when %s was made: %s", o->settings->input, path,
                        entry->losses);
    nvt_status status = untouched ? NVT_OK : compare_lengths(o, true, err);
    if (status == NVT_OK && other_options)
        tell_other_options(o, entry->options);
    return status;
}

static nvt_status judge_existing(nvt_folder_output *o, nvt_folder_action *action, nvt_error *err)
{
    *action = NVT_FOLDER_KEEP;
    nvt_folder_entry *entry = nvt_folder_record_find(o->record, entry_name(o));
    nvt_status status = entry ? judge(o, entry, action, err) : compare_lengths(o, false, err);
    if (!entry && status == NVT_OK && !*o->range &&
        !o->settings->dry_run) /* so that another input of this name will be noticed */
        add_output(o, UNKNOWN_OPTIONS, "");
    free(entry);
    return status;
}

nvt_status nvt_folder_output_decide(nvt_folder_output *o, nvt_folder_action *action, nvt_error *err)
{
    nvt_settings s = *o->settings;
    *action = NVT_FOLDER_MAKE;
    int code = nvt_file_identify(s.input, &o->input);
    if (code < 0)
        return nvt_fail(err, NVT_ERR_INPUT, "cannot read %s: %s", s.input, av_err2str(code));
    if (s.start > 0 || s.duration >= 0)
        snprintf(o->range, sizeof o->range, "%.0f+%.0f", fmin(s.start, 1e9) * 1000, fmin(s.duration, 1e9) * 1000);
    o->options = list_options(&s);
    if (!o->options)
        return nvt_no_memory(err);
    nvt_status status = s.overwrite || !exists(s.output) ? NVT_OK : judge_existing(o, action, err);
    if (status < 0 || s.dry_run)
        return status;
    remove_partial(o);
    s.overwrite |= *action == NVT_FOLDER_REPLACE;
    o->partial = nvt_partial_name(s.output);
    return status;
}

void nvt_folder_output_record(nvt_folder_output *o, nvt_status outcome, const char *message)
{
    static const char lost[] = " was lost: ";
    const char *losses = strstr(message, lost);
    if (outcome >= 0)
        add_output(o, o->options, outcome != NVT_DAMAGED ? "" : losses ? losses + strlen(lost) : "it is damaged");
    if (outcome != NVT_ERR_CANCELLED || !o->partial)
        return;
    char *name = partial_entry_name(o);
    add_entry(o, o->partial,
              (nvt_folder_entry){.name = name, .options = "", .losses = "", .partial = av_basename(o->partial)});
    av_free(name);
}

void nvt_folder_output_free(nvt_folder_output *o)
{
    av_freep(&o->options);
    av_freep(&o->partial);
}
