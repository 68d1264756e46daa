#include "core/pixel_format.h"

#include "core/error.h"

static const struct {
    nvt_format ours;
    enum AVPixelFormat theirs;
} pairs[] = {
    {NVT_FORMAT_NV12, AV_PIX_FMT_NV12},
    {NVT_FORMAT_P010, AV_PIX_FMT_P010LE},
    {NVT_FORMAT_YUV420, AV_PIX_FMT_YUV420P},
    {NVT_FORMAT_YUV420_10, AV_PIX_FMT_YUV420P10LE},
    {NVT_FORMAT_YUV422, AV_PIX_FMT_YUV422P},
    {NVT_FORMAT_YUV422_10, AV_PIX_FMT_YUV422P10LE},
    {NVT_FORMAT_YUV444, AV_PIX_FMT_YUV444P},
    {NVT_FORMAT_YUV444_10, AV_PIX_FMT_YUV444P10LE},
    {NVT_FORMAT_YUV444_16, AV_PIX_FMT_YUV444P16LE},
    {NVT_FORMAT_RGBA, AV_PIX_FMT_RGBA},
    {NVT_FORMAT_BGRA, AV_PIX_FMT_BGRA},
#ifdef AV_PIX_FMT_X2BGR10 /* from FFmpeg 5 on */
    {NVT_FORMAT_RGB10A2, AV_PIX_FMT_X2BGR10LE},
#endif
    {NVT_FORMAT_GBR, AV_PIX_FMT_GBRP},
    {NVT_FORMAT_GBR_16, AV_PIX_FMT_GBRP16LE},
    /* Further names for the same layouts. */
    {NVT_FORMAT_P010, AV_PIX_FMT_P016LE},
    {NVT_FORMAT_YUV420, AV_PIX_FMT_YUVJ420P},
    {NVT_FORMAT_YUV422, AV_PIX_FMT_YUVJ422P},
    {NVT_FORMAT_YUV444, AV_PIX_FMT_YUVJ444P},
    {NVT_FORMAT_RGBA, AV_PIX_FMT_RGB0},
    {NVT_FORMAT_BGRA, AV_PIX_FMT_BGR0},
};

enum AVPixelFormat nvt_format_to_av(nvt_format format)
{
    for (size_t i = 0; i < NVT_COUNT(pairs); i++)
        if (pairs[i].ours == format)
            return pairs[i].theirs;
    return AV_PIX_FMT_NONE;
}

nvt_format nvt_format_from_av(enum AVPixelFormat format)
{
    for (size_t i = 0; i < NVT_COUNT(pairs); i++)
        if (pairs[i].theirs == format)
            return pairs[i].ours;
    return 0;
}
