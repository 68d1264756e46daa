#include "transcode/output/webvtt.h"

#include "transcode/common/av_compat.h"
#include "transcode/output/rendition.h"

#include <libavutil/avstring.h>

#define MAX_SIZE (256 << 20)

void nvt_webvtt_start(AVBPrint *file)
{
    av_bprint_init(file, 0, MAX_SIZE);
    av_bprintf(file, "WEBVTT\nX-TIMESTAMP-MAP=MPEGTS:%d,LOCAL:00:00:00.000\n", NVT_SEGMENT_ORIGIN * 90000);
}

static void print_time(AVBPrint *file, int64_t ms)
{
    av_bprintf(file, "%02" PRId64 ":%02d:%02d.%03d", ms / 3600000, (int)(ms / 60000 % 60), (int)(ms / 1000 % 60),
               (int)(ms % 1000));
}

/* FFmpeg's encoder leaves a '<' of the text as it is, and a player would hide all that follows. */
static bool starts_tag(const char *at, const char *end)
{
    const char *close = memchr(at, '>', end - at);
    if (!close || memchr(at + 1, '<', close - at) || memchr(at, '\n', close - at) || close[-1] == '-')
        return false;
    at += at[1] == '/' ? 2 : 1;
    char name[6];
    size_t length = strcspn(at, " .>:");
    snprintf(name, sizeof name, "%.*s", (int)FFMIN(length, sizeof name - 1), at);
    return (av_isdigit(*at) && at[length] == ':') || av_match_name(name, "b,i,u,c,v,ruby,rt,lang");
}

/* An empty line or an arrow would end the cue. */
static void print_text(AVBPrint *file, const char *text, const char *end)
{
    bool line_begun = false;
    for (const char *at = text; at < end && *at; at++) {
        bool breaks = *at == '\n' || *at == '\r';
        if (*at == '<' && !starts_tag(at, end))
            av_bprintf(file, "&lt;");
        else if (*at == '>' && at > text && at[-1] == '-')
            av_bprintf(file, "&gt;");
        else if (!breaks || line_begun)
            av_bprint_chars(file, (char)(breaks ? '\n' : *at), 1);
        line_begun = !breaks;
    }
    av_bprint_chars(file, '\n', line_begun);
}

void nvt_webvtt_add(AVBPrint *file, const AVPacket *cue, AVRational time_base)
{
    const AVRational ms = {1, 1000};
    int64_t start = FFMAX(av_rescale_q(cue->pts, time_base, ms), 0);
    av_bprint_chars(file, '\n', 1);
    print_time(file, start);
    av_bprintf(file, " --> ");
    print_time(file, FFMAX(av_rescale_q(cue->pts + cue->duration, time_base, ms), start + 1));
    size_t size = 0;
    const uint8_t *placement = av_packet_get_side_data(cue, AV_PKT_DATA_WEBVTT_SETTINGS, &size);
    av_bprint_chars(file, ' ', placement != NULL);
    for (size_t i = 0; placement && i < size && placement[i] >= ' ' && placement[i] != '>'; i++)
        av_bprint_chars(file, (char)placement[i], 1);
    av_bprint_chars(file, '\n', 1);
    if (cue->size > 0)
        print_text(file, (const char *)cue->data, (const char *)cue->data + cue->size);
}
