#include "transcode/video/luma.h"

#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>

static uint32_t brightest(uint32_t argb)
{
    return FFMAX3(argb >> 16 & 255, argb >> 8 & 255, argb & 255);
}

bool nvt_luma_read(nvt_luma *luma, const AVFrame *picture)
{
    int width = picture->width, height = picture->height;
    if (av_reallocp_array(&luma->samples, (size_t)width, (size_t)height) < 0)
        return false;
    luma->width = width;
    luma->height = height;
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(picture->format);
    bool palette = format->flags & AV_PIX_FMT_FLAG_PAL;
    int components = !palette && (format->flags & AV_PIX_FMT_FLAG_RGB) ? 3 : 1;
    if (!palette && components == 1 && format->comp[0].depth == 8 && format->comp[0].step == 1) {
        av_image_copy_plane(luma->samples, width, picture->data[0], picture->linesize[0], width, height);
        return true;
    }
    memset(luma->samples, 0, (size_t)width * height);
    uint32_t *row = av_malloc_array((size_t)width, sizeof *row);
    for (int i = 0; row && i < height * components; i++) {
        int y = i / components, component = i % components, depth = format->comp[component].depth;
        av_read_image_line2(row, (const uint8_t **)picture->data, picture->linesize, format, 0, y, component, width, 0,
                            sizeof *row);
        uint8_t *samples = luma->samples + (size_t)y * width;
        for (int x = 0; x < width; x++) {
            uint32_t level = palette     ? brightest(((const uint32_t *)picture->data[1])[row[x]])
                             : depth > 8 ? row[x] >> (depth - 8)
                                         : row[x] << (8 - depth);
            samples[x] = (uint8_t)FFMAX(samples[x], level);
        }
    }
    bool read = row;
    av_free(row);
    return read;
}

void nvt_luma_free(nvt_luma *luma)
{
    av_freep(&luma->samples);
}
