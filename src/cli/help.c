#include "help.h"

#include "arguments.h"
#include "json.h"
#include "terminal.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { WIDTH = 80, HELP_COLUMN = 28 };

static const char examples[] = "Examples:\n"
                               "  nvtranscode -i demo: -o demo.mp4                a built-in test picture\n"
                               "  nvtranscode -i in.mov -o out.mp4                H.264 that plays anywhere\n"
                               "  nvtranscode -i in.mkv -o out.mkv --codec hevc --size 720p --quality 26\n"
                               "  nvtranscode -i in.mp4 -o web/film.m3u8 --ladder 1080p,720p:3M,360p\n"
                               "  nvtranscode -i rtsp://camera/main -o rtmp://host/live/KEY --preset live\n"
                               "  nvtranscode -i videos/ -o smaller/ --codec av1  a whole folder\n"
                               "\n"
                               "Usage:\n"
                               "  nvtranscode -i INPUT -o OUTPUT [options]\n"
                               "  nvtranscode devices | status | presets [NAME] | selftest [--json]\n"
                               "  nvtranscode join --work-dir DIR\n"
                               "  nvtranscode run [--sessions N] -- COMMAND...\n"
                               "\n"
                               "Options:\n";

static const char exit_codes[] = "\n"
                                 "Exit codes: 0 done; 1 failed; 2 wrong usage; 3 written, but part of a damaged\n"
                                 "input was lost; 75 no session free; 130 and 143 stopped by a signal.\n";

/* Returns the column that it has reached. */
static int print_wrapped(const char *text, int column)
{
    while (*text) {
        int length = (int)strcspn(text, " ");
        bool first = column <= HELP_COLUMN;
        if (!first && column + 1 + length > WIDTH) {
            putchar('\n');
            column = 0;
            first = true;
        }
        column += printf("%*s%.*s", first ? HELP_COLUMN - column : 1, "", length, text);
        text += length + (text[length] == ' ');
    }
    return column;
}

static void print_row(const char *flag, const char *help, const char *initial)
{
    int column = printf("  %s", flag);
    if (column > HELP_COLUMN - 2) {
        putchar('\n');
        column = 0;
    }
    column = print_wrapped(help, column);
    if (initial) {
        char text[64];
        snprintf(text, sizeof text, "[%s]", initial);
        print_wrapped(text, column);
    }
    putchar('\n');
}

static void print_option(const nvt_option *option)
{
    const char *name = option->name;
    const char *letter = strcmp(name, "input") == 0       ? "-i, "
                         : strcmp(name, "output") == 0    ? "-o, "
                         : strcmp(name, "overwrite") == 0 ? "-y, "
                                                          : "";
    bool is_switch = option->flags & NVT_OPTION_SWITCH;
    char flag[320], help[640];
    bool long_list = strlen(name) + strlen(option->values) > WIDTH - 6;
    if (is_switch)
        snprintf(flag, sizeof flag, "%s--%s%s", letter, *letter ? "" : "[no-]", name);
    else
        snprintf(flag, sizeof flag, "%s--%s %s", letter, name, long_list ? "NAME" : option->values);
    snprintf(help, sizeof help, "%s%s%s", option->help, long_list ? ". One of: " : "", long_list ? option->values : "");
    for (char *bar = help; long_list && (bar = strchr(bar, '|'));)
        *bar = ' ';

    const char *initial = strcmp(name, "when-full") == 0 ? "wait" : option->initial;
    bool says_nothing = !*initial || strcmp(initial, "auto") == 0 || strcmp(initial, "0") == 0 ||
                        strcmp(initial, "none") == 0 || strcmp(initial, "off") == 0;
    print_row(flag, help, says_nothing ? NULL : initial);
}

static void print_options(bool common)
{
    const nvt_option *option;
    for (size_t i = 0; (option = nvt_option_at(i)); i++)
        if ((option->flags & NVT_OPTION_JOB) && common == !!(option->flags & NVT_OPTION_COMMON))
            print_option(option);
}

void help_print(bool all)
{
    fputs(examples, stdout);
    print_options(true);
    print_row("--json", "Print a summary on standard output", NULL);
    print_row("-q, --quiet", "Print only errors", NULL);
    print_row("-v, --verbose", "Print each choice, and FFmpeg's warnings", NULL);
    print_row("--version", "Print the version", NULL);
    print_row("-h, --help [all]", "Print this, or every option", NULL);
    if (all) {
        fputs("\nMore options:\n", stdout);
        print_options(false);
    }
    fputs(exit_codes, stdout);
}

static void write_preset(json *out, const nvt_preset *preset)
{
    json_begin_object(out, NULL);
    json_string(out, "name", preset->name);
    json_string(out, "summary", preset->summary);
    json_string(out, "text", preset->text);
    json_end_object(out);
}

static int list_presets(bool as_json)
{
    json out = {.file = stdout};
    if (as_json) {
        json_begin_object(&out, NULL);
        json_begin_array(&out, "presets");
    }
    const nvt_preset *preset;
    for (size_t i = 0; (preset = nvt_preset_at(i)); i++) {
        if (as_json)
            write_preset(&out, preset);
        else
            printf("%-13s %s\n", preset->name, preset->summary);
    }
    if (as_json) {
        json_end_array(&out);
        json_end_object(&out);
    } else {
        puts("\n--preset also takes p1 (fastest) to p7 (best), or a file. To start one:\n"
             "  nvtranscode presets live > mine.ini");
    }
    return EXIT_SUCCESS;
}

static int show_preset(const char *name, bool as_json)
{
    const nvt_preset *preset;
    for (size_t i = 0; (preset = nvt_preset_at(i)); i++) {
        if (strcasecmp(preset->name, name) != 0)
            continue;
        if (as_json)
            write_preset(&(json){.file = stdout}, preset);
        else
            fputs(preset->text, stdout);
        return EXIT_SUCCESS;
    }
    terminal_error("no built-in preset is named '%s'; nvtranscode presets lists them", name);
    return EXIT_USAGE;
}

int help_presets(int argc, char **argv)
{
    static const char usage[] = "nvtranscode presets [NAME] [--json]";
    const char *name = NULL;
    bool as_json = false;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--json") == 0) {
            as_json = true;
        } else if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            printf("Usage: %s\nLists the built-in presets, or prints one as a file.\n", usage);
            return EXIT_SUCCESS;
        } else if (!name && argv[i][0] != '-') {
            name = argv[i];
        } else {
            terminal_error("unexpected '%s'; the usage is: %s", argv[i], usage);
            return EXIT_USAGE;
        }
    }
    return name ? show_preset(name, as_json) : list_presets(as_json);
}
