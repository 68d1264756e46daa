#include "transcode/common/message_list.h"

#include "core/log.h"

#include <libavutil/avstring.h>

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void nvt_message_add(nvt_message_list *list, const char *format, ...)
{
    char remark[NVT_REMARK_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(remark, sizeof remark, format, args);
    va_end(args);
    if (strstr(list->text, remark))
        return;
    if (av_strlcatf(list->text, sizeof list->text, "%s%s", list->text[0] ? "; " : "", remark) >= sizeof list->text)
        memcpy(list->text + sizeof list->text - sizeof "...", "...", sizeof "...");
}

static void list_once(nvt_message_list *list, const struct nvt_listed_change *change)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int i = 0;
    while (i < list->count &&
           (list->changes[i].stream != change->stream || strcmp(list->changes[i].message, change->message) != 0))
        i++;
    if (i == list->count && i < NVT_MAX_CHANGES)
        list->changes[list->count++] = *change;
    pthread_mutex_unlock(&lock);
}

void nvt_change_add(nvt_message_list *list, nvt_change_kind kind, int stream, const char *format, ...)
{
    struct nvt_listed_change change = {.kind = kind, .stream = stream};
    va_list args;
    va_start(args, format);
    vsnprintf(change.message, sizeof change.message, format, args);
    va_end(args);
    nvt_message_add(list, "%s", change.message);
    list->drops |= kind == NVT_CHANGE_DROPPED_STREAM || kind == NVT_CHANGE_DROPPED_HDR;
    list_once(list, &change);
}

void nvt_change_tell(nvt_message_list *list, nvt_change_kind kind, int stream, const char *format, ...)
{
    struct nvt_listed_change change = {.kind = kind, .stream = stream};
    va_list args;
    va_start(args, format);
    vsnprintf(change.message, sizeof change.message, format, args);
    va_end(args);
    nvt_log(NVT_LOG_NOTICE, "%s", change.message);
    if (list)
        list_once(list, &change);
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
