#include "transcode/video/luma.h"

#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>

bool nvt_luma_read(nvt_luma *luma, const AVFrame *picture)
{
    int width = picture->width, height = picture->height;
    if (av_reallocp_array(&luma->samples, (size_t)width, (size_t)height) < 0)
        return false;
    luma->width = width;
    luma->height = height;
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(picture->format);
    bool palette = format->flags & AV_PIX_FMT_FLAG_PAL;
    int component = palette || (format->flags & AV_PIX_FMT_FLAG_RGB),
        depth = palette ? 8 : format->comp[component].depth;
    if (!component && depth == 8 && format->comp[0].step == 1) {
        av_image_copy_plane(luma->samples, width, picture->data[0], picture->linesize[0], width, height);
        return true;
    }
    uint32_t *row = av_malloc_array((size_t)width, sizeof *row);
    for (int y = 0; row && y < height; y++) {
        av_read_image_line2(row, (const uint8_t **)picture->data, picture->linesize, format, 0, y, component, width,
                            palette, sizeof *row);
        for (int x = 0; x < width; x++)
            luma->samples[(size_t)y * width + x] = (uint8_t)(depth > 8 ? row[x] >> (depth - 8) : row[x] << (8 - depth));
    }
    bool read = row;
    av_free(row);
    return read;
}

void nvt_luma_free(nvt_luma *luma)
{
    av_freep(&luma->samples);
}
