#include "core/log.h"

#include "core/watch.h"

#include <libavutil/log.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE = 2048 };

typedef struct secret {
    struct secret *next;
    char text[];
} secret;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static nvt_log_fn *sink;
static void *sink_user;
static secret *secrets;

void nvt_set_log(nvt_log_fn *log, void *user)
{
    pthread_mutex_lock(&lock);
    sink = log;
    sink_user = user;
    pthread_mutex_unlock(&lock);
}

void nvt_log_hide(const char *text)
{
    size_t size = strlen(text) + 1;
    secret *entry = size > 1 ? malloc(sizeof *entry + size) : NULL;
    if (!entry)
        return;
    memcpy(entry->text, text, size);
    pthread_mutex_lock(&lock);
    entry->next = secrets;
    secrets = entry;
    pthread_mutex_unlock(&lock);
}

void nvt_log_show(const char *text)
{
    pthread_mutex_lock(&lock);
    secret **link = &secrets;
    while (*link && strcmp((*link)->text, text) != 0)
        link = &(*link)->next;
    secret *entry = *link;
    if (entry)
        *link = entry->next;
    pthread_mutex_unlock(&lock);
    free(entry);
}

/* Secrets are looked for in the original, since one may hold another. */
static void clean(const char *original, char *line)
{
    size_t length = strlen(original);
    while (length > 0 && original[length - 1] == '\n')
        length--;
    memcpy(line, original, strlen(original) + 1);
    for (const secret *entry = secrets; entry; entry = entry->next)
        for (const char *at = original; (at = strstr(at, entry->text)); at++)
            memset(line + (at - original), '*', strlen(entry->text));
    line[length] = '\0';
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)line[i] < ' ' || line[i] == 0x7f)
            line[i] = '?';
}

void nvt_log(nvt_log_level level, const char *format, ...)
{
    char original[MAX_LINE], line[MAX_LINE];
    va_list args;
    va_start(args, format);
    vsnprintf(original, sizeof original, format, args);
    va_end(args);
    nvt_activity before = nvt_watch_set(NVT_UNTIMED);
    pthread_mutex_lock(&lock);
    if (sink) {
        clean(original, line);
        sink(sink_user, level, line);
    }
    pthread_mutex_unlock(&lock);
    nvt_watch_set(before);
}

static void from_ffmpeg(void *source, int level, const char *format, va_list args)
{
    if (level > AV_LOG_WARNING)
        return;
    char line[MAX_LINE];
    int with_prefix = 1;
    av_log_format_line(source, level, format, args, line, sizeof line, &with_prefix);
    nvt_log(NVT_LOG_DEBUG, "%s", line);
}

void nvt_capture_ffmpeg_log(void)
{
    av_log_set_callback(from_ffmpeg);
}
