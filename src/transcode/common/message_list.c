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

void nvt_change_add(nvt_message_list *list, nvt_change_kind kind, int stream, const char *format, ...)
{
    char remark[256];
    va_list args;
    va_start(args, format);
    vsnprintf(remark, sizeof remark, format, args);
    va_end(args);
    nvt_message_add(list, "%s", remark);
    list->drops |= kind == NVT_CHANGE_DROPPED_STREAM || kind == NVT_CHANGE_DROPPED_HDR;
    const char *at = strstr(list->text, remark);
    struct nvt_listed_change change = {kind, stream, (short)(at ? at - list->text : 0),
                                       (short)(at ? strlen(remark) : 0)};
    for (int i = 0; i < list->count; i++)
        if (!memcmp(&list->changes[i], &change, sizeof change))
            return;
    if (list->count < NVT_MAX_CHANGES)
        list->changes[list->count++] = change;
}

const char *nvt_change_kind_name(nvt_change_kind kind)
{
    static const char *const words[] = {
        [NVT_CHANGE_DROPPED_STREAM] = "dropped-stream",
        [NVT_CHANGE_DROPPED_HDR] = "dropped-hdr",
        [NVT_CHANGE_DROPPED_DATA] = "dropped-data",
        [NVT_CHANGE_MISSING_TRACK] = "missing-track",
        [NVT_CHANGE_AUDIO] = "audio",
        [NVT_CHANGE_SUBTITLES] = "subtitles",
        [NVT_CHANGE_COLOR] = "color",
        [NVT_CHANGE_DEINTERLACED] = "deinterlaced",
        [NVT_CHANGE_GEOMETRY] = "geometry",
        [NVT_CHANGE_FRAME_RATE] = "frame-rate",
        [NVT_CHANGE_LADDER] = "ladder",
        [NVT_CHANGE_NOTE] = "note",
    };
    return words[kind];
}
