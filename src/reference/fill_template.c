/* Usage: fill_template TEMPLATE OUTPUT
 * Copies a template, putting text from the options table in place of each line that is a marker. */
#include <nvtranscode/config.h>

#include <stdio.h>
#include <string.h>

static bool has(const nvt_option *option, unsigned flag)
{
    return option->flags & flag;
}

/* Choices are in lower case; what stands for a value is in capitals, or is a range. */
static bool lists_choices(const nvt_option *option)
{
    return strchr(option->values, '|') != NULL;
}

/* Prints text with each of @p letters replaced by its string. */
static void print_replacing(const char *text, const char *letters, const char *const *replacements)
{
    for (; *text; text++) {
        const char *letter = strchr(letters, *text);
        if (letter)
            fputs(replacements[letter - letters], stdout);
        else
            putchar(*text);
    }
}

static void print_roff(const char *text)
{
    fputs("\\&", stdout);
    print_replacing(text, "\\-|", (const char *[]){"\\e", "\\-", "|\\:"});
}

static void man_option(const nvt_option *option)
{
    fputs(".TP\n\\fB", stdout);
    print_roff(has(option, NVT_OPTION_SWITCH) ? "--[no-]" : "--");
    print_roff(option->name);
    fputs("\\fR", stdout);
    if (!has(option, NVT_OPTION_SWITCH)) {
        fputs(" \\fI", stdout);
        print_roff(option->values);
        fputs("\\fR", stdout);
    }
    putchar('\n');
    print_roff(option->help);
    puts(".");
    /* The command's default for when-full is not the table's, as its help says. */
    if (*option->initial && strcmp(option->name, "when-full") != 0) {
        fputs("Default: ", stdout);
        print_roff(option->initial);
        puts(".");
    }
}

static void markdown_option(const nvt_option *option)
{
    printf("| `%s`%s%s | `", option->name, has(option, NVT_OPTION_LIVE) ? " L" : "",
           has(option, NVT_OPTION_STREAM) ? " S" : "");
    print_replacing(option->values, "|", (const char *[]){"` `"});
    printf(*option->initial ? "` | `%s` | " : "` | %s| ", option->initial);
    print_replacing(option->help, "|", (const char *[]){"\\|"});
    puts(" |");
}

static void bash_flag(const nvt_option *option)
{
    printf("        --%s\n", option->name);
    if (has(option, NVT_OPTION_SWITCH))
        printf("        --no-%s\n", option->name);
}

static void bash_values(const nvt_option *option)
{
    if (has(option, NVT_OPTION_SWITCH))
        return;
    printf("    --%s) ", option->name);
    if (strcmp(option->values, "FILE") == 0 || strcmp(option->values, "DIR") == 0) {
        fputs("files=1", stdout);
    } else {
        fputs("words='", stdout);
        print_replacing(lists_choices(option) ? option->values : "", "|", (const char *[]){" "});
        putchar('\'');
    }
    puts(" ;;");
}

static void man_preset(const nvt_preset *preset)
{
    fputs(".TP\n.B ", stdout);
    print_roff(preset->name);
    putchar('\n');
    print_roff(preset->summary);
    putchar('\n');
}

static void markdown_preset(const nvt_preset *preset)
{
    printf("| `%s` | %s |\n", preset->name, preset->summary);
}

static void bash_preset(const nvt_preset *preset)
{
    printf("        %s\n", preset->name);
}

enum { JOB = NVT_OPTION_JOB, ENCODER = NVT_OPTION_ENCODER, COMMON = NVT_OPTION_COMMON };

static const struct marker {
    const char *line;
    void (*preset)(const nvt_preset *);
    void (*option)(const nvt_option *);
    unsigned with, without; /* flags that pick the options */
} markers[] = {
    {"@MAN_COMMON@\n", NULL, man_option, JOB | COMMON, 0},
    {"@MAN_MORE@\n", NULL, man_option, JOB, COMMON},
    {"@MAN_PRESETS@\n", man_preset, NULL, 0, 0},
    {"@MARKDOWN_JOB@\n", NULL, markdown_option, JOB, ENCODER},
    {"@MARKDOWN_BOTH@\n", NULL, markdown_option, JOB | ENCODER, 0},
    {"@MARKDOWN_ENCODER@\n", NULL, markdown_option, ENCODER, JOB},
    {"@MARKDOWN_PRESETS@\n", markdown_preset, NULL, 0, 0},
    {"@BASH_FLAGS@\n", NULL, bash_flag, JOB, 0},
    {"@BASH_VALUES@\n", NULL, bash_values, JOB, 0},
    {"@BASH_PRESETS@\n", bash_preset, NULL, 0, 0},
};

static void expand(const struct marker *marker)
{
    for (size_t i = 0; marker->preset && nvt_preset_at(i); i++)
        marker->preset(nvt_preset_at(i));
    const nvt_option *option;
    for (size_t i = 0; marker->option && (option = nvt_option_at(i)); i++)
        if ((option->flags & (marker->with | marker->without)) == marker->with)
            marker->option(option);
}

static void fill(const char *line)
{
    for (size_t i = 0; i < sizeof markers / sizeof markers[0]; i++) {
        if (strcmp(line, markers[i].line) == 0) {
            expand(&markers[i]);
            return;
        }
    }
    const char *version = strstr(line, "@VERSION@");
    if (version)
        printf("%.*s%s%s", (int)(version - line), line, nvt_version(), version + strlen("@VERSION@"));
    else
        fputs(line, stdout);
}

int main(int argc, char **argv)
{
    if (argc != 3 || !freopen(argv[1], "r", stdin) || !freopen(argv[2], "w", stdout)) {
        perror("fill_template TEMPLATE OUTPUT");
        return 1;
    }
    for (char line[1024]; fgets(line, sizeof line, stdin);)
        fill(line);
    return fflush(stdout) != 0 || ferror(stdout) || ferror(stdin);
}
