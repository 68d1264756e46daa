#include "selftest.h"

#include "arguments.h"
#include "json.h"
#include "terminal.h"

#include <nvtranscode/machine.h>
#include <nvtranscode/selftest.h>

#include <stdlib.h>
#include <string.h>

static const char help[] = "Usage: nvtranscode selftest [--json] [--gpu GPU] [--codec CODEC] [--backend NAME]\n"
                           "Encodes, decodes and compares on each GPU, using only sessions that are free.\n"
                           "  --json         one object, to attach to a report\n"
                           "  --gpu GPU      only this one: an index or a UUID\n"
                           "  --codec CODEC  only h264, hevc or av1\n"
                           "  --backend NAME only nvenc or cuda; else cuda where a GPU has no NVENC\n"
                           "Exit codes: 0 an encoder works; 1 a check failed, or there is none; 75 no session free.\n";

static const char *const results[] = {
    [NVT_CHECK_PASSED] = "passed", [NVT_CHECK_FAILED] = "failed", [NVT_CHECK_SKIPPED] = "skipped"};

typedef struct printer {
    const nvt_machine *machine;
    bool as_json;
    json out;
    int gpu; /* of the last row */
    int counts[sizeof results / sizeof results[0]];
} printer;

static void print_start(printer *p)
{
    const nvt_machine *machine = p->machine;
    char api[32] = "";
    if (machine->nvenc_api)
        snprintf(api, sizeof api, "%d.%d", machine->nvenc_api / 100, machine->nvenc_api % 100);
    const char *driver = machine->driver_version;
    if (!p->as_json) {
        printf("nvtranscode %s, driver %s, NVENC API %s\n", nvt_version(), *driver ? driver : "unknown",
               *api ? api : "none");
        return;
    }
    json_begin_object(&p->out, NULL);
    json_string(&p->out, "version", nvt_version());
    json_string(&p->out, "driver_version", *driver ? driver : NULL);
    json_string(&p->out, "nvenc_api", *api ? api : NULL);
    json_begin_array(&p->out, "checks");
}

static bool print_check(void *user, const nvt_check *check)
{
    printer *p = user;
    const char *device = p->machine->devices[check->gpu]->name;
    p->counts[check->result]++;
    if (p->as_json) {
        json_begin_object(&p->out, NULL);
        json_int(&p->out, "gpu", check->gpu);
        json_string(&p->out, "device", device);
        json_string(&p->out, "name", check->name);
        json_string(&p->out, "codec", *check->codec ? check->codec : NULL);
        json_string(&p->out, "backend", *check->backend ? check->backend : NULL);
        json_string(&p->out, "result", results[check->result]);
        json_string(&p->out, "detail", check->detail);
        json_end_object(&p->out);
        return true;
    }
    if (check->gpu != p->gpu)
        printf("\nGPU %d: %s\n", check->gpu, device);
    p->gpu = check->gpu;
    printf("  %-12s %-5s %-8s %s\n", check->name, check->codec,
           check->result == NVT_CHECK_FAILED ? "FAILED" : results[check->result], check->detail);
    return fflush(stdout) == 0;
}

static void print_end(printer *p, nvt_status status, const nvt_error *err)
{
    if (p->as_json) {
        json_end_array(&p->out);
        for (size_t i = 0; i < sizeof results / sizeof results[0]; i++)
            json_int(&p->out, results[i], p->counts[i]);
        json_string(&p->out, "status", nvt_status_name(status));
        json_string(&p->out, "message", status == NVT_OK ? NULL : err->message);
        json_end_object(&p->out);
    } else if (p->gpu >= 0) {
        printf("\n%d passed, %d failed, %d skipped\n", p->counts[NVT_CHECK_PASSED], p->counts[NVT_CHECK_FAILED],
               p->counts[NVT_CHECK_SKIPPED]);
    }
    fflush(stdout);
}

static nvt_status run(const nvt_config *config, bool as_json, nvt_error *err)
{
    printer p = {.as_json = as_json, .out = {.file = stdout}, .gpu = -1};
    nvt_status status = nvt_machine_read(&p.machine, err);
    if (status != NVT_OK)
        return status;
    print_start(&p);
    status = nvt_selftest(config, print_check, &p, err);
    print_end(&p, status, err);
    nvt_machine_free(&p.machine);
    return status;
}

static nvt_status parse_and_run(int argc, char **argv, nvt_config *config, nvt_error *err)
{
    bool as_json = false;
    nvt_status status = NVT_OK;
    for (int i = 1; i < argc && status == NVT_OK; i++) {
        const char *value;
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            fputs(help, stdout);
            return NVT_OK;
        }
        if (strcmp(argv[i], "--json") == 0) {
            as_json = true;
        } else if ((value = arguments_value_of("--gpu", argv, &i))) {
            status = nvt_config_set(config, "gpu", value, err);
        } else if ((value = arguments_value_of("--backend", argv, &i))) {
            status = nvt_config_set(config, "backend", value, err);
        } else if ((value = arguments_value_of("--codec", argv, &i))) {
            status = nvt_config_set(config, "codec", value, err);
        } else {
            snprintf(err->message, sizeof err->message, "unexpected '%s'; see nvtranscode selftest --help", argv[i]);
            status = NVT_ERR_INVALID;
        }
    }
    return status == NVT_OK ? run(config, as_json, err) : status;
}

int cli_selftest(int argc, char **argv)
{
    nvt_error err = {.message = "out of memory"};
    nvt_config *config = nvt_config_create();
    nvt_status status = config ? parse_and_run(argc, argv, config, &err) : NVT_ERR_NO_MEMORY;
    nvt_config_destroy(&config);
    if (status == NVT_OK)
        return EXIT_SUCCESS;
    terminal_error("%s", err.message);
    return status == NVT_ERR_INVALID ? EXIT_USAGE : status == NVT_ERR_SESSION_LIMIT ? EXIT_NO_SESSION : EXIT_FAILURE;
}
