#include "machine.h"

#include "machine_print.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { DONE = 0, FAILED = 1, USAGE = 2 };

typedef void print_fn(const nvt_machine *machine);

typedef struct machine_command {
    const char *help;
    print_fn *text, *json, *prometheus;
    bool watches;
} machine_command;

static int show(print_fn *print, bool clear)
{
    const nvt_machine *machine;
    nvt_error err;
    if (nvt_machine_read(&machine, &err) != NVT_OK) {
        fprintf(stderr, "nvtranscode: %s\n", err.message);
        return FAILED;
    }
    if (clear)
        fputs("\033[H\033[J", stdout);
    print(machine);
    nvt_machine_free(&machine);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return DONE;
    if (errno != EPIPE)
        fprintf(stderr, "nvtranscode: cannot write to standard output: %s\n", strerror(errno));
    return FAILED;
}

static int wrong_usage(const machine_command *self, const char *what, const char *word)
{
    fprintf(stderr, "nvtranscode: %s '%s'\n%s", what, word, self->help);
    return USAGE;
}

static int run(const machine_command *self, int argc, char **argv)
{
    print_fn *print = self->text;
    bool watch = false;
    for (int i = 1; i < argc; i++) {
        print_fn *format = strcmp(argv[i], "--json") == 0         ? self->json
                           : strcmp(argv[i], "--prometheus") == 0 ? self->prometheus
                                                                  : NULL;
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return fputs(self->help, stdout) < 0 ? FAILED : DONE;
        if (format && print != self->text && print != format)
            return wrong_usage(self, "only one format can be chosen; drop", argv[i]);
        if (format)
            print = format;
        else if (self->watches && strcmp(argv[i], "--watch") == 0)
            watch = true;
        else
            return wrong_usage(self, "unknown option", argv[i]);
    }
    bool redraw = watch && print == self->text && isatty(STDOUT_FILENO);
    int code;
    while ((code = show(print, redraw)) == DONE && watch) {
        sleep(1);
        if (!redraw && print != self->json)
            putchar('\n');
    }
    return code;
}

int cli_devices(int argc, char **argv)
{
    static const machine_command devices = {
        .help = "Usage: nvtranscode devices [--json]\n"
                "Lists the GPUs and what each can encode, or why it cannot.\n"
                "  --json         one object, with every capability\n",
        .text = print_devices_text,
        .json = print_devices_json,
    };
    return run(&devices, argc, argv);
}

int cli_status(int argc, char **argv)
{
    static const machine_command status = {
        .help = "Usage: nvtranscode status [--json | --prometheus] [--watch]\n"
                "Shows each GPU's load and sessions, the slots in use, the queue, and named jobs.\n"
                "  --json         one object\n"
                "  --prometheus   metrics in Prometheus's text format\n"
                "  --watch        again every second, until interrupted\n",
        .text = print_status_text,
        .json = print_status_json,
        .prometheus = print_status_prometheus,
        .watches = true,
    };
    return run(&status, argc, argv);
}
