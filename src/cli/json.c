#include "json.h"

#include <inttypes.h>
#include <math.h>

/* The length of the well-formed UTF-8 sequence here, or 0. */
static int sequence_length(const unsigned char *text)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc0 || text[0] > 0xf4)
        return 0;
    int length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t code = text[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < lowest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

static void put_text(FILE *file, const char *text)
{
    fputc('"', file);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int length = sequence_length(at);
        if (length == 0)
            fputs("\\ufffd", file);
        else if (*at == '"' || *at == '\\')
            fprintf(file, "\\%c", *at);
        else if (*at < 0x20 || *at == 0x7f)
            fprintf(file, "\\u%04x", *at);
        else
            fwrite(at, 1, length, file);
        at += length ? length : 1;
    }
    fputc('"', file);
}

static void begin_value(json *out, const char *key)
{
    if (out->follows)
        fputs(", ", out->file);
    if (key) {
        put_text(out->file, key);
        fputs(": ", out->file);
    }
}

static void end_value(json *out)
{
    out->follows = out->depth > 0;
    if (out->depth == 0) {
        fputc('\n', out->file);
        fflush(out->file);
    }
}

static void open_bracket(json *out, const char *key, char bracket)
{
    begin_value(out, key);
    fputc(bracket, out->file);
    out->depth++;
    out->follows = false;
}

static void close_bracket(json *out, char bracket)
{
    fputc(bracket, out->file);
    out->depth--;
    end_value(out);
}

static void put_word(json *out, const char *key, const char *word)
{
    begin_value(out, key);
    fputs(word, out->file);
    end_value(out);
}

void json_begin_object(json *out, const char *key)
{
    open_bracket(out, key, '{');
}

void json_end_object(json *out)
{
    close_bracket(out, '}');
}

void json_begin_array(json *out, const char *key)
{
    open_bracket(out, key, '[');
}

void json_end_array(json *out)
{
    close_bracket(out, ']');
}

void json_string(json *out, const char *key, const char *value)
{
    begin_value(out, key);
    if (value)
        put_text(out->file, value);
    else
        fputs("null", out->file);
    end_value(out);
}

void json_int(json *out, const char *key, int64_t value)
{
    begin_value(out, key);
    fprintf(out->file, "%" PRId64, value);
    end_value(out);
}

void json_real(json *out, const char *key, double value)
{
    begin_value(out, key);
    if (isfinite(value))
        fprintf(out->file, "%.3f", value);
    else
        fputs("null", out->file);
    end_value(out);
}

void json_bool(json *out, const char *key, bool value)
{
    put_word(out, key, value ? "true" : "false");
}

void json_null(json *out, const char *key)
{
    put_word(out, key, "null");
}
