/* The options table, and each type's text form. */
#include "core/options.h"

#include "core/error.h"
#include "core/spelling.h"
#include "core/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    ENCODER = NVT_OPTION_ENCODER,
    JOB = NVT_OPTION_JOB,
    BOTH = ENCODER | JOB,
    LIVE = NVT_OPTION_LIVE,
    COMMON = NVT_OPTION_COMMON,
    STREAM = NVT_OPTION_STREAM,
    LIST = NVT_OPTION_LIST,
    NEUTRAL = NVT_OPTION_NEUTRAL,
    MUXING = NVT_OPTION_MUXING,
    PICTURE = NVT_OPTION_PICTURE,
};

typedef enum option_type { INT, SWITCH, CHOICE, REAL, TIME, RATE, RATIO, SIZE, SPAN, QPS, TEXT } option_type;

enum { MAX_QP = 255 };

static const struct option_row {
    nvt_option option;
    option_type type;
    size_t offset, size;
} rows[] = {
#define OPTION(field, name, type, values, initial, flags, help)                           \
    {{name, values, initial, help, (flags) | ((type) == SWITCH ? NVT_OPTION_SWITCH : 0)}, \
     type,                                                                                \
     offsetof(nvt_settings, field),                                                       \
     sizeof(NVT_TYPE_##type)},
#include "core/options.def"
};

/* What nvt_option_at() hands out: the rows, with each list of choices cut down to the first spellings. */
static struct {
    nvt_option option;
    char choices[256];
} listed[NVT_OPTION_COUNT];

/* The first spelling of choice @p index, and its length; NULL past the last. */
static const char *choice_at(const char *values, int index, int *length)
{
    for (; values && index > 0; index--)
        values = strchr(values, '|') ? strchr(values, '|') + 1 : NULL;
    *length = values ? (int)strcspn(values, "|/") : 0;
    return values;
}

__attribute__((constructor)) static void list_options(void)
{
    for (size_t id = 0; id < NVT_OPTION_COUNT; id++) {
        listed[id].option = rows[id].option;
        listed[id].option.flags &= ~(unsigned)(NEUTRAL | MUXING | PICTURE);
        if (rows[id].type != CHOICE)
            continue;
        char *choices = listed[id].choices;
        const char *choice;
        for (int index = 0, length; (choice = choice_at(rows[id].option.values, index, &length)); index++) {
            size_t used = strlen(choices);
            snprintf(choices + used, sizeof listed[id].choices - used, "%s%.*s", used && length ? "|" : "", length,
                     choice);
        }
        listed[id].option.values = choices;
    }
}

const nvt_option *nvt_option_at(size_t index)
{
    return index < NVT_OPTION_COUNT ? &listed[index].option : NULL;
}

bool nvt_option_has(nvt_option_id id, unsigned flags)
{
    return rows[id].option.flags & flags;
}

const char *nvt_codec_name(nvt_codec codec)
{
    return codec == NVT_H264 ? "h264" : codec == NVT_HEVC ? "hevc" : "av1";
}

int nvt_backend_named(const char *name)
{
    int backend = NVT_BACKEND_COUNT - 1;
    while (backend > NVT_BACKEND_AUTO && strcmp(name, nvt_backend_name(backend)) != 0)
        backend--;
    return backend;
}

const char *nvt_backend_name(int backend)
{
    static const char *const names[NVT_BACKEND_COUNT] = {"auto", "nvenc", "software", "cuda"};
    return names[backend];
}

nvt_status nvt_option_find(const char *name, nvt_option_id *id, nvt_error *err)
{
    for (*id = 0; *id < NVT_OPTION_COUNT; ++*id)
        if (nvt_same_word(name, rows[*id].option.name))
            return NVT_OK;
    nvt_guess guess = {.word = name};
    for (size_t i = 0; i < NVT_OPTION_COUNT; i++)
        nvt_guess_consider(&guess, rows[i].option.name);
    return nvt_fail(err, NVT_ERR_INVALID, "unknown option '%.80s'; the nearest is '%s'", name, guess.best);
}

static bool parse_choice(const struct option_row *row, const char *text, int *value)
{
    const char *at = row->option.values;
    for (int index = 0;; index += *at++ == '|') {
        char word[32];
        size_t length = strcspn(at, "|/");
        snprintf(word, sizeof word, "%.*s", (int)length, at);
        if (length > 0 && nvt_same_word(text, word)) {
            *value = index;
            return true;
        }
        if (!*(at += length))
            break;
    }
    /* The colour options' positions are H.273's code points, which containers give as numbers. */
    bool coded = row == &rows[NVT_OPT_color_matrix] || row == &rows[NVT_OPT_color_primaries] ||
                 row == &rows[NVT_OPT_color_transfer];
    return coded && nvt_parse_int(text, value) && *value >= 0 && *value <= 255;
}

static bool parse_switch(const char *text, int *value)
{
    static const char *const words[] = {"off", "on", "false", "true", "no", "yes", "0", "1"};
    for (size_t i = 0; i < NVT_COUNT(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *value = (int)(i % 2);
            return true;
        }
    }
    return false;
}

static bool in_range(const char *range, double value)
{
    const char *dots = strstr(range, "..");
    char first[16];
    double low, high;
    snprintf(first, sizeof first, "%.*s", dots ? (int)(dots - range) : 0, range);
    return dots && nvt_parse_real(first, &low) && nvt_parse_real(dots + 2, &high) && value >= low && value <= high;
}

static bool parse_span(const char *text, nvt_span *span)
{
    *span = (nvt_span){NVT_INFINITE, 0};
    if (strcasecmp(text, "infinite") == 0)
        return true;
    if (nvt_parse_int(text, &span->frames))
        return span->frames >= 0;
    span->frames = 0;
    return !nvt_parse_real(text, &span->seconds) && nvt_parse_time(text, &span->seconds) && span->seconds > 0;
}

static bool parse_qps(const char *text, nvt_qps *qps)
{
    int values[3], count = 0;
    for (bool more = true; more; count++) {
        char word[16];
        text += strspn(text, " ");
        size_t length = strcspn(text, ",");
        if (count == 3 || length >= sizeof word)
            return false;
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        if (strcasecmp(word, "auto") == 0)
            values[count] = NVT_AUTO;
        else if (!nvt_parse_int(word, &values[count]) || values[count] < 0 || values[count] > MAX_QP)
            return false;
        more = text[length] == ',';
        text += length + more;
    }
    *qps = count == 3 ? (nvt_qps){values[0], values[1], values[2]} : (nvt_qps){values[0], values[0], values[0]};
    return count != 2;
}

static bool set_auto(option_type type, void *field)
{
    if (type == INT || type == SWITCH)
        *(int *)field = NVT_AUTO;
    else if (type == REAL)
        *(double *)field = NVT_AUTO;
    else if (type == RATIO)
        *(nvt_ratio *)field = (nvt_ratio){0, 1};
    else if (type == SIZE)
        *(nvt_size *)field = (nvt_size){0};
    else if (type == SPAN)
        *(nvt_span *)field = (nvt_span){NVT_AUTO, 0};
    else
        return false;
    return true;
}

static bool parse(const struct option_row *row, const char *text, void *field)
{
    if (strcasecmp(text, "auto") == 0 && strcmp(row->option.initial, "auto") == 0 && set_auto(row->type, field))
        return true;
    switch (row->type) {
    case INT:
        return nvt_parse_int(text, field) && in_range(row->option.values, *(int *)field);
    case SWITCH:
        return parse_switch(text, field);
    case CHOICE:
        return parse_choice(row, text, field);
    case REAL:
        return nvt_parse_real(text, field) && in_range(row->option.values, *(double *)field);
    case TIME:
        *(double *)field = NVT_NO_LIMIT;
        return strcasecmp(text, "none") == 0 || nvt_parse_time(text, field);
    case RATE: {
        int64_t *bits = field;
        return nvt_parse_rate(text, bits) && (*bits == 0 || (*bits >= NVT_MIN_BITS && *bits <= NVT_MAX_BITS));
    }
    case RATIO:
        return nvt_parse_ratio(text, field);
    case SIZE:
        return nvt_parse_size(text, field);
    case SPAN:
        return parse_span(text, field);
    case QPS:
        return parse_qps(text, field);
    case TEXT:
        *(const char **)field = text;
        return strlen(text) < NVT_MAX_VALUE;
    }
    return false;
}

nvt_status nvt_settings_parse(nvt_settings *settings, nvt_option_id id, const char *text, nvt_error *err)
{
    static const char *const forms[] = {
        [INT] = "a whole number in ",
        [SWITCH] = "one of ",
        [CHOICE] = "one of ",
        [REAL] = "a number in ",
        [TIME] = "a time such as 90, 1.5s, 200ms or 1:30",
        [RATE] = "a number of bits from 1k to 4G, such as 5M or 2500k",
        [RATIO] = "a number or a fraction above 0, such as 25 or 30000/1001",
        [SIZE] = "a size such as 1280x720 or 720p, up to 32768 a side",
        [SPAN] = "a number of frames, a time such as 2s, or infinite",
        [QPS] = "a QP from 0 to 255, or three as I,P,B",
        [TEXT] = "fewer than 8192 bytes",
    };
    const struct option_row *row = &rows[id];
    nvt_settings parsed = *settings;
    if (parse(row, text, (char *)&parsed + row->offset)) {
        *settings = parsed;
        return NVT_OK;
    }
    if (row->type == TEXT) /* the text may be a URL with a password */
        return nvt_fail(err, NVT_ERR_INVALID, "%s is too long; give %s", row->option.name, forms[TEXT]);
    return nvt_fail(err, NVT_ERR_INVALID, "%s cannot be '%.80s'; give %s%s", row->option.name, text, forms[row->type],
                    row->type <= REAL ? listed[id].option.values : "");
}

static int print_whole(int value, char *text, size_t size)
{
    return value == NVT_AUTO ? snprintf(text, size, "auto") : snprintf(text, size, "%d", value);
}

static int print_span(nvt_span span, char *text, size_t size)
{
    char seconds[32];
    if (span.seconds <= 0)
        return span.frames == NVT_INFINITE ? snprintf(text, size, "infinite") : print_whole(span.frames, text, size);
    nvt_print_real(span.seconds, seconds, sizeof seconds);
    return snprintf(text, size, "%ss", seconds);
}

static int print_qps(nvt_qps qps, char *text, size_t size)
{
    char i[16], p[16], b[16];
    print_whole(qps.i, i, sizeof i);
    print_whole(qps.p, p, sizeof p);
    print_whole(qps.b, b, sizeof b);
    return qps.i == qps.p && qps.p == qps.b ? snprintf(text, size, "%s", i) : snprintf(text, size, "%s,%s,%s", i, p, b);
}

static int print_size(nvt_size value, char *text, size_t size)
{
    if (value.width)
        return snprintf(text, size, "%dx%d", value.width, value.height);
    return value.shorter ? snprintf(text, size, "%dp", value.shorter) : snprintf(text, size, "auto");
}

static int print_ratio(nvt_ratio ratio, char *text, size_t size)
{
    if (ratio.den == 1)
        return print_whole(ratio.num ? ratio.num : NVT_AUTO, text, size);
    return snprintf(text, size, "%d/%d", ratio.num, ratio.den);
}

static int print(const struct option_row *row, const void *field, char *text, size_t size)
{
    switch (row->type) {
    case INT:
        return row->option.values[0] == '-' ? snprintf(text, size, "%d", *(const int *)field)
                                            : print_whole(*(const int *)field, text, size);
    case SWITCH:
        return snprintf(text, size, "%s",
                        *(const int *)field == NVT_AUTO ? "auto"
                        : *(const int *)field           ? "on"
                                                        : "off");
    case CHOICE: {
        int length;
        const char *choice = choice_at(row->option.values, *(const int *)field, &length);
        return length ? snprintf(text, size, "%.*s", length, choice) : print_whole(*(const int *)field, text, size);
    }
    case REAL:
    case TIME:
        return *(const double *)field < 0 ? snprintf(text, size, "%s", row->type == REAL ? "auto" : "none")
                                          : nvt_print_real(*(const double *)field, text, size);
    case RATE:
        return snprintf(text, size, "%" PRId64, *(const int64_t *)field);
    case RATIO:
        return print_ratio(*(const nvt_ratio *)field, text, size);
    case SIZE:
        return print_size(*(const nvt_size *)field, text, size);
    case SPAN:
        return print_span(*(const nvt_span *)field, text, size);
    case QPS:
        return print_qps(*(const nvt_qps *)field, text, size);
    case TEXT:
        return snprintf(text, size, "%s", *(const char *const *)field);
    }
    return -1;
}

bool nvt_settings_print(const nvt_settings *settings, nvt_option_id id, char *text, size_t size)
{
    int length = print(&rows[id], (const char *)settings + rows[id].offset, text, size);
    return length >= 0 && (size_t)length < size;
}

nvt_status nvt_settings_get(const nvt_settings *settings, const char *name, char *value, size_t size, nvt_error *err)
{
    if (!name || !value)
        return nvt_null_argument(err);
    nvt_option_id id;
    nvt_status status = nvt_option_find(name, &id, err);
    if (status == NVT_OK && !nvt_settings_print(settings, id, value, size))
        return nvt_fail(err, NVT_ERR_INVALID, "the value of %s does not fit in %zu bytes; pass more room", name, size);
    return status;
}

static const void *field_of(const nvt_settings *settings, nvt_option_id id)
{
    return (const char *)settings + rows[id].offset;
}

const char *nvt_settings_item(const nvt_settings *settings, nvt_option_id id, int index)
{
    const char *text = *(const char *const *)field_of(settings, id);
    if (!*text || index > settings->further[id])
        return NULL;
    while (index-- > 0)
        text += strlen(text) + 1;
    return text;
}

bool nvt_settings_same(const nvt_settings *a, const nvt_settings *b, nvt_option_id id)
{
    const void *one = field_of(a, id), *other = field_of(b, id);
    if (rows[id].type == SPAN) { /* once resolved, a time has its frames too */
        const nvt_span *x = one, *y = other;
        return x->seconds == y->seconds && (x->seconds > 0 || x->frames == y->frames);
    }
    if (rows[id].type != TEXT)
        return memcmp(one, other, rows[id].size) == 0;
    for (int i = 0;; i++) {
        const char *x = nvt_settings_item(a, id, i), *y = nvt_settings_item(b, id, i);
        if (!x || !y || strcmp(x, y) != 0)
            return !x && !y;
    }
}

void nvt_settings_copy(nvt_settings *to, const nvt_settings *from, nvt_option_id id)
{
    memmove((char *)to + rows[id].offset, field_of(from, id), rows[id].size);
    to->origin[id] = from->origin[id];
    to->further[id] = from->further[id];
}

nvt_settings nvt_settings_baseline(void)
{
    nvt_settings s = {0};
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT; id++)
        nvt_settings_parse(&s, id, rows[id].option.initial, NULL);
    /* The preset "balanced" of release 0.1.0. */
    s.effort = 4;
    s.quality = 25;
    s.bframes = 3;
    s.b_ref = NVT_BREF_MIDDLE;
    s.spatial_aq = 1;
    return s;
}
