#include "arguments.h"

#include "ffmpeg_flags.h"
#include "terminal.h"

#include <stdio.h>
#include <string.h>

typedef struct argument_parser {
    char **next, **end;
    arguments *args;
} argument_parser;

static const nvt_option *find_option(const char *name)
{
    const nvt_option *option;
    for (size_t i = 0; (option = nvt_option_at(i)); i++)
        if (strcmp(option->name, name) == 0)
            break;
    return option;
}

static bool *own_switch(arguments *args, const char *name)
{
    return strcmp(name, "json") == 0      ? &args->json
           : strcmp(name, "quiet") == 0   ? &args->quiet
           : strcmp(name, "verbose") == 0 ? &args->verbose
           : strcmp(name, "version") == 0 ? &args->version
           : strcmp(name, "help") == 0    ? &args->help
                                          : NULL;
}

static bool is_standard_output(const char *name)
{
    return strcmp(name, "-") == 0 || strcmp(name, "/dev/stdout") == 0;
}

static bool set_option(arguments *args, const char *name, const char *value)
{
    if (strcmp(name, "input") == 0 && args->input) {
        terminal_error("the input is given twice; a run has one input, which may be a folder, and add-audio, "
                       "add-subtitles and watermark take further files");
        return false;
    }
    if (strcmp(name, "input") == 0)
        args->input = value;
    if (strcmp(name, "output") == 0 && (!args->output || is_standard_output(value)))
        args->output = value;
    args->when_full |= strcmp(name, "when-full") == 0;
    nvt_error err;
    const nvt_option *option = find_option(name);
    /* Scripts rely on a second ladder replacing the first. */
    bool adds = option && (option->flags & NVT_OPTION_LIST) && *value && strcmp(name, "ladder") != 0;
    if ((adds ? nvt_config_add : nvt_config_set)(args->config, name, value, &err) == NVT_OK)
        return true;
    terminal_error("%s", err.message);
    return false;
}

static bool refuse_option(const arguments *args, const char *name)
{
    nvt_error err;
    char value[64];
    const char *advice = ffmpeg_flag_advice(name, strlen(name));
    if (find_option(name))
        terminal_error("%s is for programs that use the library's encoder; see --help all", name);
    else if (advice)
        terminal_error("unknown option '%s'; %s", name, advice);
    else if (nvt_config_get(args->config, name, value, sizeof value, &err) != NVT_OK)
        terminal_error("%s", err.message);
    else
        terminal_error("unknown option '%s'; options are in lower case, with dashes", name);
    return false;
}

static bool take_word(argument_parser *words, const char *word)
{
    bool found = words->next < words->end && strcmp(*words->next, word) == 0;
    words->next += found;
    return found;
}

/* @p value is what followed '=', or NULL. */
static bool parse_option(argument_parser *words, const char *name, const char *value)
{
    arguments *args = words->args;
    bool *own = own_switch(args, name);
    if (own == &args->help)
        args->help_all = value ? strcmp(value, "all") == 0 : take_word(words, "all");
    if (own && value && !args->help_all) {
        terminal_error("--%s takes no value", name);
        return false;
    }
    if (own)
        return *own = true;

    const nvt_option *negated = strncmp(name, "no-", 3) == 0 && !value ? find_option(name + 3) : NULL;
    if (negated && (negated->flags & NVT_OPTION_SWITCH) && (negated->flags & NVT_OPTION_JOB))
        return set_option(args, negated->name, "off");
    const nvt_option *option = find_option(name);
    if (!option || !(option->flags & NVT_OPTION_JOB))
        return refuse_option(args, name);
    if (!value && (option->flags & NVT_OPTION_SWITCH))
        value = take_word(words, "off") ? "off" : take_word(words, "auto") ? "auto" : (take_word(words, "on"), "on");
    if (!value && words->next == words->end) {
        terminal_error("--%s needs a value: %s", name, option->values);
        return false;
    }
    return set_option(args, name, value ? value : *words->next++);
}

static const char *long_name(const char *word)
{
    static const char *const names[][2] = {{"-i", "input"}, {"-o", "output"},  {"-y", "overwrite"},
                                           {"-q", "quiet"}, {"-v", "verbose"}, {"-h", "help"}};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
        if (strcmp(word, names[i][0]) == 0)
            return names[i][1];
    return NULL;
}

static void refuse_flag(const char *flag, int length)
{
    const char *advice = ffmpeg_flag_advice(flag + 1, (size_t)length - 1);
    char name[80];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(flag + 1, ":="), flag + 1);
    const nvt_option *own = find_option(name);
    if (advice)
        terminal_error("unknown option '%.*s', which is FFmpeg's; %s", length, flag, advice);
    else if (own && (own->flags & NVT_OPTION_JOB))
        terminal_error("unknown option '%.*s'; write --%s, with two dashes", length, flag, name);
    else
        terminal_error("unknown option '%.*s'; most have two dashes, see --help", length, flag);
}

static bool parse_word(argument_parser *words)
{
    const char *word = *words->next++;
    if (long_name(word))
        return parse_option(words, long_name(word), NULL);
    int length = (int)strcspn(word, "=");
    if (strncmp(word, "--", 2) == 0 && length > 2) {
        char name[80];
        snprintf(name, sizeof name, "%.*s", length - 2, word + 2);
        return parse_option(words, name, word[length] ? word + length + 1 : NULL);
    }
    /* What follows a URL's scheme may be a stream key. */
    const char *address = strstr(word, "://");
    if (address)
        length = (int)(address - word) + 3;
    if (word[0] == '-' && word[1])
        refuse_flag(word, length);
    else if (words->args->input && !words->args->output)
        terminal_error("unexpected '%.*s'; for an output, write -o %.*s%s", length, word, length, word,
                       word[length] ? "..." : "");
    else
        terminal_error("unexpected '%.*s'; name the input with -i and the output with -o, see --help", length, word);
    return false;
}

/* A person at a prompt would rather wait than fail, unless a preset says otherwise. */
static bool default_to_waiting(arguments *args)
{
    char value[16];
    if (args->when_full || nvt_config_get(args->config, "when-full", value, sizeof value, NULL) != NVT_OK)
        return true;
    return strcmp(value, "fail") != 0 || set_option(args, "when-full", "wait");
}

static bool check(const arguments *args)
{
    char join[8] = "";
    nvt_config_get(args->config, "join", join, sizeof join, NULL);
    bool named = strcmp(join, "on") == 0; /* by the work folder */
    if (!named && (!args->input || !*args->input))
        terminal_error("no input; name one with -i, or try: nvtranscode -i demo: -o demo.mp4");
    else if (!named && (!args->output || !*args->output))
        terminal_error("no output; name one with -o, such as -o out.mp4");
    else if (args->json && args->output && is_standard_output(args->output))
        terminal_error("--json and the video cannot share standard output; write the video to a file or a named pipe");
    else
        return true;
    return false;
}

bool arguments_parse(int argc, char **argv, arguments *args)
{
    args->config = nvt_config_create();
    if (!args->config) {
        terminal_error("out of memory");
        return false;
    }
    argument_parser words = {argv + 1, argv + argc, args};
    if (take_word(&words, "join") && !set_option(args, "join", "on"))
        return false;
    while (words.next < words.end)
        if (!parse_word(&words))
            return false;
    return args->help || args->version || (default_to_waiting(args) && check(args));
}

const char *arguments_value_of(const char *flag, char **argv, int *at)
{
    size_t length = strlen(flag);
    const char *word = argv[*at];
    if (strncmp(word, flag, length) != 0)
        return NULL;
    return word[length] == '=' ? word + length + 1 : !word[length] && argv[*at + 1] ? argv[++*at] : NULL;
}
