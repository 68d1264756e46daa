#include "transcode/notes.h"

#include <libavutil/avstring.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void nvt_note(nvt_notes *notes, const char *format, ...)
{
    char remark[256];
    va_list args;
    va_start(args, format);
    vsnprintf(remark, sizeof remark, format, args);
    va_end(args);
    if (strstr(notes->text, remark))
        return;
    if (av_strlcatf(notes->text, sizeof notes->text, "%s%s", notes->text[0] ? "; " : "", remark) >= sizeof notes->text)
        memcpy(notes->text + sizeof notes->text - sizeof "...", "...", sizeof "...");
}
