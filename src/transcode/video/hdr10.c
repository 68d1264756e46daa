#include "transcode/video/hdr10.h"

#include "core/error.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/caller_frame.h"

#include <libavutil/mastering_display_metadata.h>

#include <math.h>

enum { CHROMA_UNIT = 50000, LUMINANCE_UNIT = 10000 };

static uint32_t in_units(AVRational value, int unit, double most)
{
    return value.den > 0 ? (uint32_t)llround(fmin(fmax(av_q2d(value) * unit, 0), most)) : 0;
}

static void read_display(nvt_mastering_display *ours, const AVMasteringDisplayMetadata *theirs)
{
    for (int i = 0; i < 2 && theirs->has_primaries; i++) {
        ours->red[i] = in_units(theirs->display_primaries[0][i], CHROMA_UNIT, CHROMA_UNIT);
        ours->green[i] = in_units(theirs->display_primaries[1][i], CHROMA_UNIT, CHROMA_UNIT);
        ours->blue[i] = in_units(theirs->display_primaries[2][i], CHROMA_UNIT, CHROMA_UNIT);
        ours->white[i] = in_units(theirs->white_point[i], CHROMA_UNIT, CHROMA_UNIT);
    }
    if (theirs->has_luminance) {
        ours->max_luminance = in_units(theirs->max_luminance, LUMINANCE_UNIT, INT_MAX);
        ours->min_luminance = in_units(theirs->min_luminance, LUMINANCE_UNIT, INT_MAX);
    }
}

static void read_light(nvt_light_level *ours, const AVContentLightMetadata *theirs)
{
    *ours = (nvt_light_level){FFMIN(theirs->MaxCLL, UINT16_MAX), FFMIN(theirs->MaxFALL, UINT16_MAX)};
}

void nvt_hdr10_from_stream(nvt_hdr10 *hdr, const AVStream *stream)
{
    const AVPacketSideData *display =
        nvt_av_side_data(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, sizeof(AVMasteringDisplayMetadata));
    const AVPacketSideData *light =
        nvt_av_side_data(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, sizeof(AVContentLightMetadata));
    if (display)
        read_display(&hdr->display, (const void *)display->data);
    if (light)
        read_light(&hdr->light, (const void *)light->data);
}

void nvt_hdr10_from_frame(nvt_hdr10 *hdr, const AVFrame *frame)
{
    const AVFrameSideData *display = av_frame_get_side_data(frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
    const AVFrameSideData *light = av_frame_get_side_data(frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL);
    if (display)
        read_display(&hdr->display, (const void *)display->data);
    if (light)
        read_light(&hdr->light, (const void *)light->data);
    const nvt_caller_frame *held = nvt_caller_frame_in(frame->buf[0]);
    const nvt_side_data *own = held ? held->props.side_data : NULL, *found;
    if ((found = nvt_side_data_find(own, NVT_SIDE_MASTERING_DISPLAY)))
        memcpy(&hdr->display, found->data, sizeof hdr->display);
    if ((found = nvt_side_data_find(own, NVT_SIDE_LIGHT_LEVEL)))
        memcpy(&hdr->light, found->data, sizeof hdr->light);
}

float nvt_hdr10_peak(const nvt_hdr10 *hdr)
{
    return hdr->light.max_content ? hdr->light.max_content : (float)hdr->display.max_luminance / LUMINANCE_UNIT;
}

static bool has_display(const nvt_hdr10 *hdr)
{
    return hdr->display.max_luminance || hdr->display.white[0];
}

static bool has_light(const nvt_hdr10 *hdr)
{
    return hdr->light.max_content || hdr->light.max_average;
}

nvt_status nvt_hdr10_to_frame(const nvt_hdr10 *hdr, nvt_frame *frame, nvt_error *err)
{
    nvt_status status = NVT_OK;
    if (has_display(hdr))
        status = nvt_frame_add_side_data(frame, NVT_SIDE_MASTERING_DISPLAY, &hdr->display, sizeof hdr->display, err);
    if (status == NVT_OK && has_light(hdr))
        status = nvt_frame_add_side_data(frame, NVT_SIDE_LIGHT_LEVEL, &hdr->light, sizeof hdr->light, err);
    return status;
}

nvt_status nvt_hdr10_to_stream(const nvt_hdr10 *hdr, AVStream *stream, nvt_error *err)
{
    const nvt_mastering_display *ours = &hdr->display;
    AVMasteringDisplayMetadata display = {.max_luminance = {(int)ours->max_luminance, LUMINANCE_UNIT},
                                          .min_luminance = {(int)ours->min_luminance, LUMINANCE_UNIT},
                                          .has_primaries = ours->white[0] > 0,
                                          .has_luminance = ours->max_luminance > 0};
    for (int i = 0; i < 2; i++) {
        display.display_primaries[0][i] = (AVRational){ours->red[i], CHROMA_UNIT};
        display.display_primaries[1][i] = (AVRational){ours->green[i], CHROMA_UNIT};
        display.display_primaries[2][i] = (AVRational){ours->blue[i], CHROMA_UNIT};
        display.white_point[i] = (AVRational){ours->white[i], CHROMA_UNIT};
    }
    AVContentLightMetadata light = {hdr->light.max_content, hdr->light.max_average};
    if (has_display(hdr) &&
        !nvt_av_add_side_data(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, &display, sizeof display))
        return nvt_no_memory(err);
    if (has_light(hdr) && !nvt_av_add_side_data(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, &light, sizeof light))
        return nvt_no_memory(err);
    return NVT_OK;
}
