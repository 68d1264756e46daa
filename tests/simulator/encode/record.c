/* The record of what clients hand over, and the log of sessions. Both are appended to, so processes can share them. */
#include "session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void put_text(struct bits *b, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(text, sizeof text, format, args);
    va_end(args);
    put_bytes(b, text, clamp_int(length, 0, sizeof text - 1));
}

static const char *path_in(const char *variable)
{
    const char *path = getenv(variable);
    return path && *path ? path : NULL;
}

static void append(const char *path, struct bits *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0 || write(fd, text->data, text->size) != (ssize_t)text->size)
        nvsim_misuse("cannot write to %s: %m", path);
    close(fd);
    bits_free(text);
}

bool record_wanted(void)
{
    return path_in("NVSIM_RECORD");
}

void record_write(const struct session *s, const struct bits *lines)
{
    const char *path = path_in("NVSIM_RECORD");
    if (!path)
        return;
    struct bits text = {0};
    put_text(&text, "session=%d\n", s->is.number);
    put_bytes(&text, lines->data, lines->size);
    append(path, &text);
}

void record_event(const char *event, int card, const struct setup *setup)
{
    static const char *const codecs[] = {"h264", "hevc", "av1"};
    const char *path = path_in("NVSIM_SESSION_LOG");
    if (!path)
        return;
    struct bits text = {0};
    put_text(&text, "%" PRId64 " %d %s %d", nvsim_now(), (int)getpid(), event, card);
    if (setup)
        put_text(&text, " %s %dx%d", codecs[setup->format.codec], setup->format.width, setup->format.height);
    put_text(&text, "\n");
    append(path, &text);
}
