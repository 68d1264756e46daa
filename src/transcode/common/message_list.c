#include "transcode/common/message_list.h"

#include <libavutil/avstring.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void nvt_message_add(nvt_message_list *list, const char *format, ...)
{
    char remark[256];
    va_list args;
    va_start(args, format);
    vsnprintf(remark, sizeof remark, format, args);
    va_end(args);
    if (strstr(list->text, remark))
        return;
    if (av_strlcatf(list->text, sizeof list->text, "%s%s", list->text[0] ? "; " : "", remark) >= sizeof list->text)
        memcpy(list->text + sizeof list->text - sizeof "...", "...", sizeof "...");
}
