/* Presets: INI text, parsed by inih one tidied line at a time. */
#include "core/preset.h"

#include "core/error.h"
#include "core/options.h"
#include "core/spelling.h"

#include <ini.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MAX_FILE = 256 << 10 };

static const nvt_preset built_in[] = {
#include "presets.inc"
};

const nvt_preset *nvt_preset_at(size_t index)
{
    return index < NVT_COUNT(built_in) ? &built_in[index] : NULL;
}

typedef struct preset_parser {
    const char *rest;
    int line;
    char **values;
    int lines[NVT_OPTION_COUNT]; /* where each was set */
    nvt_error error;
} preset_parser;

/* inih would take an indented line for the continuation of a value, and would split a long comment. */
static char *next_line(char *line, int size, void *user)
{
    preset_parser *state = user;
    if (!*state->rest || state->error.status != NVT_OK)
        return NULL;
    const char *start = state->rest + strspn(state->rest, " \t"), *end = start + strcspn(start, "\r\n");
    state->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    state->line++;
    int length = (int)strcspn(start, ";#\r\n");
    if (snprintf(line, (size_t)size, "%.*s\n", length, start) < size)
        return line;
    nvt_set_error(&state->error, NVT_ERR_INVALID, "the line is longer than %d bytes; shorten it", size - 2);
    return NULL;
}

static char *unquote(const char *value)
{
    size_t length = strlen(value);
    bool quoted = length >= 2 && (value[0] == '"' || value[0] == '\'') && value[length - 1] == value[0];
    return quoted ? strndup(value + 1, length - 2) : strdup(value);
}

static nvt_status set(preset_parser *state, const char *key, const char *value, nvt_error *err)
{
    nvt_option_id id;
    nvt_status status = nvt_option_find(key, &id, err);
    if (status != NVT_OK)
        return status;
    const nvt_option *option = nvt_option_at(id);
    if (option->flags & NVT_OPTION_STREAM)
        return nvt_fail(err, NVT_ERR_INVALID, "a preset cannot set %s; %s", option->name,
                        id == NVT_OPT_preset ? "for p1 to p7, set effort" : "give it beside the preset");
    if (state->values[id])
        return nvt_fail(err, NVT_ERR_INVALID, "%s was already set on line %d; remove one of the two", option->name,
                        state->lines[id]);
    if (!(state->values[id] = unquote(value)))
        return nvt_no_memory(err);
    state->lines[id] = state->line;
    return nvt_settings_parse(&(nvt_settings){0}, id, state->values[id], err);
}

static int on_pair(void *user, const char *section, const char *key, const char *value)
{
    preset_parser *state = user;
    if (!*section)
        return set(state, key, value, &state->error) == NVT_OK;
    nvt_set_error(&state->error, NVT_ERR_INVALID, "a preset has no sections; remove the line [%s] above", section);
    return 0;
}

static nvt_status parse(const char *name, const char *text, char **values, nvt_error *err)
{
    preset_parser state = {.rest = text, .values = values};
    int bad_line = ini_parse_stream(next_line, &state, on_pair, &state);
    if (state.error.status != NVT_OK && (bad_line == 0 || bad_line == state.line))
        return nvt_fail(err, state.error.status, "%s, line %d: %s", name, state.line, state.error.message);
    if (bad_line != 0)
        return nvt_fail(err, NVT_ERR_INVALID, "%s, line %d: expected NAME = VALUE, or a comment after ; or #", name,
                        bad_line);
    for (size_t id = 0; id < NVT_OPTION_COUNT; id++)
        if (values[id])
            return NVT_OK;
    return nvt_fail(err, NVT_ERR_INVALID, "%s sets nothing; write NAME = VALUE lines in it, or leave the preset out",
                    name);
}

/* Undoes, in place, what editors add: UTF-16, byte order marks, no-break spaces, and DOS's end mark. Names and values
 * are ASCII, so other letters of UTF-16 may become '?'. False for a binary file. */
static bool to_plain_text(char *text, size_t size)
{
    const uint8_t *bytes = (const uint8_t *)text;
    bool little = size >= 2 && bytes[0] == 0xff && bytes[1] == 0xfe;
    bool wide = little || (size >= 2 && bytes[0] == 0xfe && bytes[1] == 0xff);
    size_t length = 0;
    for (size_t at = 0; at + wide < size; at += 1 + wide) {
        unsigned code = wide ? (unsigned)(bytes[at + little] << 8 | bytes[at + !little]) : bytes[at];
        bool space = code == 0x1a || (wide && (code == 0xa0 || code == 0xfeff));
        if (!wide && (strncmp(text + at, "\xc2\xa0", 2) == 0 || strncmp(text + at, "\xef\xbb\xbf", 3) == 0)) {
            at += code == 0xc2 ? 1 : 2;
            space = true;
        }
        if (code == 0)
            return false;
        text[length++] = (char)(space ? ' ' : wide && code > 0x7f ? '?' : code);
    }
    text[length] = '\0';
    return true;
}

static nvt_status no_such_preset(const char *name, nvt_error *err)
{
    char names[256] = "";
    for (size_t i = 0; i < NVT_COUNT(built_in); i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s, ", built_in[i].name);
    return nvt_fail(err, NVT_ERR_INVALID, "there is no preset or file '%.400s'; use %sp1 to p7, or a file's path", name,
                    names);
}

static nvt_status read_file(const char *path, char *text, nvt_error *err)
{
    /* Opening a FIFO that nobody writes to must not hang; reading from one that is being written to may wait. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT)
        return no_such_preset(path, err);
    ssize_t got = fd < 0 || fcntl(fd, F_SETFL, 0) != 0 ? -1 : 1;
    size_t size = 0;
    while (got > 0 && size < MAX_FILE && (got = read(fd, text + size, MAX_FILE - size)) > 0)
        size += (size_t)got;
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (got < 0)
        return nvt_fail(err, NVT_ERR_INVALID, "cannot read the preset %s: %s; check its path and permissions", path,
                        strerror(cause));
    if (size == MAX_FILE || !to_plain_text(text, size))
        return nvt_fail(err, NVT_ERR_INVALID, "%s is no preset; give a text file of NAME = VALUE lines, under 256 KiB",
                        path);
    return NVT_OK;
}

nvt_status nvt_preset_load(const char *name, char *values[NVT_OPTION_COUNT], nvt_error *err)
{
    for (size_t i = 0; i < NVT_COUNT(built_in); i++)
        if (nvt_same_word(name, built_in[i].name))
            return parse(name, built_in[i].text, values, err);
    if (strncasecmp(name, "p", 1) == 0 && name[1] >= '1' && name[1] <= '7' && !name[2])
        return (values[NVT_OPT_effort] = strdup(name + 1)) ? NVT_OK : nvt_no_memory(err);

    char *text = calloc(MAX_FILE + 1, 1);
    if (!text)
        return nvt_no_memory(err);
    nvt_status status = read_file(name, text, err);
    if (status == NVT_OK)
        status = parse(name, text, values, err);
    free(text);
    return status;
}
