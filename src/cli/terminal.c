#include "terminal.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
/* With wrapping off the terminal cuts the line itself, whatever the width of its letters. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int shown_level = NVT_LOG_NOTICE;
static bool progress_shown;

/* A file's name must not drive the terminal or forge a line. */
static void disarm(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (*at == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
            at[0] = at[1] = '?';
        if (*at < ' ' || *at == 0x7f)
            *at = '?';
    }
}

static void print_line(const char *label, const char *format, va_list args)
{
    char line[4096];
    vsnprintf(line, sizeof line, format, args);
    disarm(line);
    pthread_mutex_lock(&lock);
    fprintf(stderr, "%snvtranscode: %s%s\n", progress_shown ? ERASE_LINE : "", label, line);
    progress_shown = false;
    pthread_mutex_unlock(&lock);
}

__attribute__((format(printf, 2, 3))) static void print(const char *label, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line(label, format, args);
    va_end(args);
}

static void print_log(void *user, nvt_log_level level, const char *line)
{
    (void)user;
    if ((int)level <= shown_level)
        print(level == NVT_LOG_WARNING ? "warning: " : "", "%s", line);
}

void terminal_set_level(int level)
{
    shown_level = level;
    nvt_set_log(print_log, NULL);
}

bool terminal_is_interactive(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
}

void terminal_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line("error: ", format, args);
    va_end(args);
}

void terminal_notice(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (shown_level >= NVT_LOG_NOTICE)
        print_line("", format, args);
    va_end(args);
}

void terminal_progress(const char *line)
{
    if (shown_level < NVT_LOG_NOTICE || !terminal_is_interactive())
        return;
    char text[512];
    snprintf(text, sizeof text, "%s", line);
    disarm(text);
    pthread_mutex_lock(&lock);
    if (*text)
        fprintf(stderr, "\r" WRAP_OFF "%s\033[K" WRAP_ON, text);
    else if (progress_shown)
        fputs(ERASE_LINE, stderr);
    progress_shown = *text != '\0';
    pthread_mutex_unlock(&lock);
}
