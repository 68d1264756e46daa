/* Where each format keeps its samples. */
#include "surface.h"

#include <ffnvcodec/nvEncodeAPI.h>
#include <string.h>

static const struct layout layouts[] = {
    {NV_ENC_BUFFER_FORMAT_NV12, 8, 1, .interleaved = true},
    {NV_ENC_BUFFER_FORMAT_YV12, 8, 1, .v_first = true},
    {NV_ENC_BUFFER_FORMAT_IYUV, 8, 1, .v_first = false},
    {NV_ENC_BUFFER_FORMAT_YUV444, 8, 1, .full_chroma = true},
    {NV_ENC_BUFFER_FORMAT_YUV420_10BIT, 10, 2, .interleaved = true},
    {NV_ENC_BUFFER_FORMAT_YUV444_10BIT, 10, 2, .full_chroma = true},
    {NV_ENC_BUFFER_FORMAT_AYUV, 8, 4, .full_chroma = true},
    {NV_ENC_BUFFER_FORMAT_ARGB, 8, 4, .full_chroma = true, .rgb = true},
    {NV_ENC_BUFFER_FORMAT_ABGR, 8, 4, .full_chroma = true, .rgb = true, .red_first = true},
    {NV_ENC_BUFFER_FORMAT_ARGB10, 10, 4, .full_chroma = true, .rgb = true},
    {NV_ENC_BUFFER_FORMAT_ABGR10, 10, 4, .full_chroma = true, .rgb = true, .red_first = true},
};

const struct layout *layout_of(uint32_t format)
{
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].format == format)
            return &layouts[i];
    return NULL;
}

static int chroma_pitch(const struct surface *s)
{
    return s->layout->full_chroma || s->layout->interleaved ? s->pitch : s->pitch / 2;
}

void surface_measure(struct surface *s)
{
    const struct layout *layout = s->layout;
    if (layout->pixel_bytes == 4) {
        s->size = (size_t)s->pitch * (s->height - 1) + (size_t)4 * s->width;
        return;
    }
    size_t rows = layout->full_chroma ? s->height : (s->height + 1) / 2;
    size_t columns = layout->full_chroma ? s->width : (s->width + 1) / 2;
    if (!s->offset[1])
        s->offset[1] = (size_t)s->pitch * s->height;
    if (layout->interleaved)
        s->offset[2] = s->offset[1] + layout->pixel_bytes;
    else if (!s->offset[2])
        s->offset[2] = s->offset[1] + chroma_pitch(s) * rows;
    s->size = s->offset[2] + chroma_pitch(s) * (rows - 1) +
              (layout->interleaved ? 2 * columns - 1 : columns) * layout->pixel_bytes;
}

/* One component of a packed pixel, in 16 bits. RGB becomes BT.601 of limited range, whatever the stream says. */
static int packed_sample(const struct layout *layout, const uint8_t *pixel, int plane)
{
    static const double matrix[3][4] = {
        {65.481, 128.553, 24.966, 16}, {-37.797, -74.203, 112, 128}, {112, -93.786, -18.214, 128}};
    if (!layout->rgb)
        return pixel[2 - plane] << 8;
    uint32_t word, top = (1U << layout->depth) - 1;
    memcpy(&word, pixel, sizeof word);
    double low = word & top, green = word >> layout->depth & top, high = word >> 2 * layout->depth & top;
    double red = layout->red_first ? low : high, blue = layout->red_first ? high : low;
    const double *m = matrix[plane];
    return (int)(256 * ((m[0] * red + m[1] * green + m[2] * blue) / top + m[3]));
}

static int any_sample(const struct layout *layout, const uint8_t *at, int plane)
{
    if (layout->pixel_bytes == 4)
        return packed_sample(layout, at, plane);
    return layout->pixel_bytes == 2 ? (at[0] | at[1] << 8) & 0xffc0 : at[0] << 8;
}

/* Each case is a loop of its own, which the compiler can turn into vector code. */
static void copy_line(uint16_t *restrict to, const uint8_t *restrict from, int width, int sample_bytes, ptrdiff_t step)
{
    for (ptrdiff_t x = 0; step == 1 && x < width; x++)
        to[x] = from[x];
    for (ptrdiff_t x = 0; step == 2 && sample_bytes == 1 && x < width; x++)
        to[x] = from[2 * x];
    for (ptrdiff_t x = 0; sample_bytes == 2 && x < width; x++)
        to[x] = (from[step * x] | from[step * x + 1] << 8) >> 6;
}

static void unpack_plane(const struct surface *s, const uint8_t *bytes, const struct stream_format *format, int plane,
                         struct picture *picture)
{
    const struct layout *layout = s->layout;
    bool from_half = plane && !layout->full_chroma, to_half = plane && !format->full_chroma;
    int width = (format->width + to_half) >> to_half, height = (format->height + to_half) >> to_half;
    int step = layout->pixel_bytes << (plane && layout->interleaved), drop = 16 - format->depth;
    ptrdiff_t pitch = plane ? chroma_pitch(s) : s->pitch;
    bytes += s->offset[plane && layout->v_first ? 3 - plane : plane];
    for (int y = 0; y < height; y++) {
        uint16_t *restrict to = picture->plane[plane] + (ptrdiff_t)y * picture->stride[plane];
        const uint8_t *restrict from = bytes + (y << to_half >> from_half) * pitch;
        if (from_half == to_half && layout->depth == format->depth && layout->pixel_bytes < 4) {
            copy_line(to, from, width, layout->pixel_bytes, step);
            continue;
        }
        ptrdiff_t below = 2 * y + 1 < format->height ? pitch : 0;
        for (int x = 0; x < width; x++) {
            const uint8_t *at = from + (x << to_half >> from_half) * step;
            int value = any_sample(layout, at, plane);
            ptrdiff_t right = 2 * x + 1 < format->width ? step : 0;
            if (to_half > from_half)
                value = (value + any_sample(layout, at + right, plane) + any_sample(layout, at + below, plane) +
                         any_sample(layout, at + below + right, plane)) /
                        4;
            to[x] = min_int(value + (1 << drop) / 2, 0xffff) >> drop;
        }
    }
}

void surface_unpack(const struct surface *surface, const uint8_t *bytes, const struct stream_format *format,
                    struct picture *picture)
{
    for (int plane = 0; plane < 3; plane++)
        unpack_plane(surface, bytes, format, plane, picture);
    picture_pad(picture, format->width, format->height);
}
