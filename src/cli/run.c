#include "run.h"

#include "arguments.h"
#include "terminal.h"

#include <nvtranscode/reservation.h>

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* As a shell's. */
enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

static const char help[] = "Usage: nvtranscode run [options] -- COMMAND...\n"
                           "Waits in the machine's queue for NVENC sessions, then becomes the command, on the\n"
                           "GPU with the most room. With no NVENC the command just runs.\n"
                           "  --sessions N           how many it opens at once [1]\n"
                           "  --codec CODEC          h264, hevc or av1, which the GPU must have [h264]\n"
                           "  --gpu GPU              auto, an index or a UUID [auto]\n"
                           "  --when-full wait|fail  what to do when no session is free [wait]\n"
                           "  --wait-timeout TIME    the longest wait [none]\n"
                           "  --quiet                do not say that it waits\n"
                           "Exit codes: the command's; 2 wrong usage; 75 no session free; 126 or 127 it did\n"
                           "not start.\n";

typedef struct run_request {
    nvt_config *config;
    int sessions;
    bool help, chose_gpu;
    char **command;
} run_request;

static bool set_sessions(run_request *request, const char *value)
{
    char *end;
    long sessions = strtol(value, &end, 10);
    request->sessions = (int)sessions;
    if (*value && !*end && sessions == request->sessions)
        return true;
    terminal_error("--sessions takes a whole number, not '%s'", value);
    return false;
}

/* Takes the flag at argv[*at], with its value. */
static bool parse_flag(run_request *request, char **argv, int *at)
{
    static const char *const options[] = {"--codec", "--gpu", "--when-full", "--wait-timeout"};
    const char *word = argv[*at], *value;
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        return request->help = true;
    if (strcmp(word, "--quiet") == 0 || strcmp(word, "-q") == 0) {
        terminal_set_level(-1);
        return true;
    }
    if ((value = arguments_value_of("--sessions", argv, at)))
        return set_sessions(request, value);
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        nvt_error err;
        if (!(value = arguments_value_of(options[i], argv, at)))
            continue;
        if (strcmp(options[i], "--gpu") == 0)
            request->chose_gpu = strcasecmp(value, "auto") != 0;
        if (nvt_config_set(request->config, options[i] + 2, value, &err) == NVT_OK)
            return true;
        terminal_error("%s", err.message);
        return false;
    }
    terminal_error(
        "'%s' is no option of run, or lacks its value; put -- before the command, and see nvtranscode run --help",
        word);
    return false;
}

static bool parse(int argc, char **argv, run_request *request)
{
    int at = 1;
    for (; at < argc && argv[at][0] == '-' && strcmp(argv[at], "--") != 0; at++)
        if (!parse_flag(request, argv, &at))
            return false;
    request->command = argv + at + (at < argc && strcmp(argv[at], "--") == 0);
    if (request->help || *request->command)
        return true;
    terminal_error("no command; try: nvtranscode run -- ffmpeg -i in.mp4 -c:v h264_nvenc out.mp4");
    return false;
}

static int did_not_start(const char *command, int cause)
{
    terminal_error("cannot run %s: %s", command, strerror(cause));
    return cause == ENOENT ? NOT_FOUND : CANNOT_RUN;
}

/* A misspelt command should not be found out only at the front of the queue. */
static bool may_exist(const char *command)
{
    const char *folder = getenv("PATH");
    if (strchr(command, '/'))
        return access(command, F_OK) == 0 || errno != ENOENT;
    for (; folder; folder++) {
        char path[PATH_MAX];
        int length = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", command);
        if (access(path, F_OK) == 0)
            return true;
        folder += length;
        if (!*folder)
            return false;
    }
    return true;
}

static int reserve_and_run(const run_request *request)
{
    const char *command = request->command[0];
    if (!may_exist(command))
        return did_not_start(command, ENOENT);
    const nvt_reservation *reservation;
    nvt_error err;
    nvt_status status = nvt_reservation_take(request->config, request->sessions, basename(command), &reservation, &err);
    /* With no reservation nothing points the command at the chosen GPU, and it would take another. */
    bool wrong_gpu = request->chose_gpu && status != NVT_OK && status != NVT_ERR_NO_DRIVER;
    if (status == NVT_ERR_INVALID || status == NVT_ERR_SESSION_LIMIT || wrong_gpu) {
        terminal_error("%s", err.message);
        return status == NVT_ERR_SESSION_LIMIT ? EXIT_NO_SESSION : EXIT_USAGE;
    }
    if (status != NVT_OK && status != NVT_ERR_NO_DRIVER && status != NVT_ERR_NO_ENCODER)
        terminal_notice("running %s outside the queue: %s", command, err.message);
    for (size_t i = 0; reservation && reservation->environment[i]; i++)
        putenv((char *)reservation->environment[i]);
    execvp(command, request->command);
    return did_not_start(command, errno);
}

int cli_run(int argc, char **argv)
{
    run_request request = {.config = nvt_config_create(), .sessions = 1};
    int code = EXIT_USAGE;
    if (!request.config || nvt_config_set(request.config, "when-full", "wait", NULL) != NVT_OK) {
        terminal_error("out of memory");
        code = EXIT_FAILURE;
    } else if (parse(argc, argv, &request)) {
        code = request.help ? fputs(help, stdout) < 0 : reserve_and_run(&request);
    }
    nvt_config_destroy(&request.config);
    return code;
}
