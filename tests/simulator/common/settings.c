/* The NVSIM_* variables, read once, at the first driver call. */
#include "common/private.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    int first, nvenc_api, cuda_version, session_limit;
} branches[] = {
    {0, 900, 10010, 2},    {455, 1100, 11010, 3}, {470, 1101, 11040, 3}, {520, 1200, 11080, 3},
    {525, 1200, 12000, 3}, {530, 1201, 12010, 5}, {535, 1201, 12020, 5}, {550, 1202, 12040, 8},
    {560, 1202, 12060, 8}, {570, 1300, 12080, 8}, {580, 1300, 13000, 8}, {590, 1300, 13010, 12},
};

static struct nvsim_settings settings;
static const struct nvsim_cuda *_Atomic simulated_cuda;

void nvsim_misuse(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("nvsim: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    _exit(NVSIM_EXIT_BREACH + 1);
}

long parse_number(const char *text, const char *what)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < 0)
        nvsim_misuse("%s is '%s', not a whole number", what, text);
    return value;
}

static const char *text_setting(const char *name, const char *unset)
{
    const char *text = getenv(name);
    return text && *text ? text : unset;
}

long nvsim_setting_number(const char *name, long unset)
{
    const char *text = text_setting(name, NULL);
    return text ? parse_number(text, name) : unset;
}

static void read_driver(void)
{
    static char driver[32];
    snprintf(driver, sizeof driver, "%s", text_setting("NVSIM_DRIVER", "580.178.04"));
    settings.driver = driver;
    settings.driver_branch = (int)strtol(driver, NULL, 10);
    if (settings.driver_branch <= 0)
        nvsim_misuse("NVSIM_DRIVER is '%s', not a version", driver);
    size_t row = COUNT_OF(branches) - 1;
    while (branches[row].first > settings.driver_branch)
        row--;
    settings.nvenc_api = (int)nvsim_setting_number("NVSIM_NVENC_API", branches[row].nvenc_api);
    settings.cuda_version = branches[row].cuda_version;
    settings.session_limit = (int)nvsim_setting_number("NVSIM_SESSION_LIMIT", branches[row].session_limit);
    settings.refusal_code = (int)nvsim_setting_number("NVSIM_REFUSAL_CODE", settings.driver_branch < 550 ? 10 : 21);
}

/* By hand, because strtod follows the client's locale. */
static double read_time_scale(void)
{
    const char *text = text_setting("NVSIM_TIME_SCALE", "0"), *point = strchr(text, '.');
    double value = 0, divisor = 1;
    for (const char *c = text; *c; c++) {
        if (c == point)
            continue;
        if (*c < '0' || *c > '9')
            nvsim_misuse("NVSIM_TIME_SCALE is '%s', not a number", text);
        value = value * 10 + (*c - '0');
        divisor *= point && c > point ? 10 : 1;
    }
    return value / divisor;
}

static void read_settings(void)
{
    const char *level = text_setting("NVSIM_LEVEL", "strict");
    settings.strict = strcmp(level, "strict") == 0;
    if (!settings.strict && strcmp(level, "driver") != 0)
        nvsim_misuse("NVSIM_LEVEL is '%s', not strict or driver", level);
    cards_parse(text_setting("NVSIM_CARDS", "rtx4090"), &settings);
    read_driver();
    settings.slot_delay_ms = (int)nvsim_setting_number("NVSIM_SLOT_DELAY_MS", 0);
    settings.jit_error = (int)nvsim_setting_number("NVSIM_JIT_ERROR", 0);
    settings.time_scale = read_time_scale();
}

const struct nvsim_settings *nvsim_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}

const struct nvsim_cuda *nvsim_cuda(void)
{
    return simulated_cuda;
}

void nvsim_set_cuda(const struct nvsim_cuda *cuda)
{
    simulated_cuda = cuda;
}
