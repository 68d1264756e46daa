#include "transcode/tracks/video_tags.h"

#include "core/error.h"
#include "transcode/tracks/tags.h"

#include <libavutil/avstring.h>
#include <libavutil/stereo3d.h>
#include <libavutil/timecode.h>

#include <math.h>

typedef struct side_data {
    enum AVPacketSideDataType type;
    const void *data; /* NULL for none */
    size_t size;
} side_data;

static side_data find_side_data(const nvt_video_tags *tags, enum AVPacketSideDataType type, size_t least)
{
    const AVPacketSideData *stated = nvt_av_side_data(tags->input->video, type, least);
    return (side_data){type, stated ? stated->data : NULL, stated ? (size_t)stated->size : 0};
}

static bool is_container(const nvt_track_context *context, const char *names)
{
    return av_match_name(context->container->format->name, names);
}

static side_data choose_stereo(const nvt_video_tags *tags, const nvt_track_context *context)
{
    side_data found = find_side_data(tags, AV_PKT_DATA_STEREO3D, sizeof(AVStereo3D));
    const AVFrameSideData *coded = av_frame_get_side_data(tags->picture, AV_FRAME_DATA_STEREO3D);
    if (!found.data && coded)
        found = (side_data){found.type, coded->data, (size_t)coded->size};
    const AVStereo3D *stereo = found.data;
    if (!stereo || stereo->type == AV_STEREO3D_2D || stereo->type > AV_STEREO3D_COLUMNS)
        return (side_data){0};
    bool plain = (stereo->type == AV_STEREO3D_SIDEBYSIDE || stereo->type == AV_STEREO3D_TOPBOTTOM) && !stereo->flags;
    if (!tags->reframed && (is_container(context, "matroska,webm,null") || (plain && is_container(context, "mp4"))))
        return found;
    nvt_change_add(context->changes, NVT_CHANGE_DROPPED_DATA, NVT_MAIN_VIDEO, "dropped the tag that marks it as 3D");
    return (side_data){0};
}

static side_data choose_projection(const nvt_video_tags *tags, const nvt_track_context *context)
{
    side_data found = find_side_data(tags, AV_PKT_DATA_SPHERICAL, 1);
    if (!found.data || (!tags->reframed && is_container(context, "matroska,webm,mp4,null")))
        return found;
    nvt_change_add(context->changes, NVT_CHANGE_DROPPED_DATA, NVT_MAIN_VIDEO,
                   "dropped the tags that mark it as 360-degree video");
    return (side_data){0};
}

/* Leaves @p text empty if there is none, or it stays as it is. */
static void move_timecode(const nvt_video_tags *tags, char *text)
{
    const AVDictionaryEntry *tag = av_dict_get(tags->input->video->metadata, "timecode", NULL, 0);
    tag = tag ? tag : av_dict_get(tags->input->info.format->metadata, "timecode", NULL, 0);
    int frames = (int)FFMIN(nvt_ticks(tags->skipped, av_inv_q(tags->stored_rate)), INT_MAX / 4);
    int rate = (int)lround(av_q2d(tags->frame_rate));
    AVTimecode code;
    if (!tag || rate < 1 || av_q2d(tags->stored_rate) < 1 ||
        av_timecode_init_from_string(&code, tags->stored_rate, tag->value, NULL) < 0 ||
        (frames <= 0 && (unsigned)rate == code.fps))
        return;
    code.flags |= AV_TIMECODE_FLAG_24HOURSMAX;
    av_timecode_make_string(&code, text, FFMAX(frames, 0));
    char *last = text + strlen("00:00:00");
    if ((unsigned)rate != code.fps) /* only multiples of 30 can drop frame numbers */
        snprintf(last, AV_TIMECODE_STR_SIZE - strlen("00:00:00"), "%c%02d", rate % 30 ? ':' : *last,
                 (int)(strtol(last + 1, NULL, 10) * rate / code.fps));
}

nvt_status nvt_video_tags_copy(const nvt_video_tags *tags, const nvt_track_context *context, int rungs, nvt_error *err)
{
    const side_data kept[] = {choose_stereo(tags, context), choose_projection(tags, context)};
    char timecode[AV_TIMECODE_STR_SIZE] = "";
    move_timecode(tags, timecode);
    AVFormatContext *list = context->stream_list;
    bool done = !*timecode || !av_dict_get(list->metadata, "timecode", NULL, 0) ||
                av_dict_set(&list->metadata, "timecode", timecode, 0) >= 0;
    for (int i = 0; i < rungs && done; i++) {
        AVStream *stream = list->streams[i];
        stream->disposition = AV_DISPOSITION_DEFAULT;
        done = nvt_tags_copy(&stream->metadata, tags->input->video->metadata, NULL) == NVT_OK &&
               av_dict_set(&stream->metadata, "stereo_mode", NULL, 0) >= 0 &&
               (!*timecode || av_dict_set(&stream->metadata, "timecode", timecode, 0) >= 0);
        for (size_t k = 0; k < NVT_COUNT(kept) && done; k++)
            done = !kept[k].data || nvt_av_add_side_data(stream, kept[k].type, kept[k].data, kept[k].size);
    }
    return done ? NVT_OK : nvt_no_memory(err);
}
