#include "convert/view.h"

#include "gpu/buffer.h"

/* Where a component lies in its pixel. */
typedef struct place {
    int plane, byte, bit;
} place;

static place place_of(nvt_format format, int component)
{
    switch (format) {
    case NVT_FORMAT_NV12:
        return (place){component > 0, component == 2, 0};
    case NVT_FORMAT_P010:
        return (place){component > 0, component == 2 ? 2 : 0, 0};
    case NVT_FORMAT_VUYA:
        return (place){0, 2 - component, 0};
    case NVT_FORMAT_RGBA:
        return (place){0, (component + 1) % 3, 0};
    case NVT_FORMAT_BGRA:
        return (place){0, (4 - component) % 3, 0};
    case NVT_FORMAT_RGB10A2:
        return (place){0, 0, (component + 1) % 3 * 10};
    default:
        return (place){component, 0, 0};
    }
}

nvt_view nvt_view_of(const nvt_image *image, const nvt_color *color, int depth)
{
    const nvt_format_info *info = nvt_format_describe(image->format);
    int word = nvt_format_word(image->format);
    int bits = word == 1 ? 8 : image->format == NVT_FORMAT_GBR_16 ? 16 : 10;
    int low_bits = image->format == NVT_FORMAT_P010 || image->format == NVT_FORMAT_YUV444_16 ? 6 : 0;
    int unwritten = depth == 10 ? low_bits : 0;
    nvt_view view = {.width = image->width, .height = image->height};
    for (int i = 0; i < 3; i++) {
        place at = place_of(image->format, i);
        int shift_x = i ? info->shift_x : 0, shift_y = i ? info->shift_y : 0;
        view.components[i] = (nvt_component){
            .channel = {image->planes[at.plane] + at.byte, info->bytes[at.plane], image->strides[at.plane],
                        (image->width + shift_x) >> shift_x, (image->height + shift_y) >> shift_y, word,
                        at.bit + unwritten},
            .coding = nvt_coding_of(color, i, bits, low_bits - unwritten),
            .max = (1 << (bits + low_bits - unwritten)) - 1,
            .shift_x = shift_x,
            .shift_y = shift_y,
        };
    }
    return view;
}

static void swap(int *a, int *b)
{
    int held = *a;
    *a = *b;
    *b = held;
}

static void crop(nvt_component *c, const nvt_rect *rect)
{
    c->lead_x = rect->x & c->shift_x;
    c->lead_y = rect->y & c->shift_y;
    c->channel.base = nvt_address(&c->channel, rect->x >> c->shift_x, rect->y >> c->shift_y);
    c->channel.width = (rect->width + c->lead_x + c->shift_x) >> c->shift_x;
    c->channel.height = (rect->height + c->lead_y + c->shift_y) >> c->shift_y;
}

static void transpose(nvt_component *c)
{
    swap(&c->channel.step_x, &c->channel.step_y);
    swap(&c->channel.width, &c->channel.height);
    swap(&c->shift_x, &c->shift_y);
    swap(&c->lead_x, &c->lead_y);
}

nvt_view nvt_view_source(const nvt_image *image, const nvt_convert_plan *plan)
{
    nvt_view view = nvt_view_of(image, &plan->from, 0);
    view.width = plan->transpose ? plan->crop.height : plan->crop.width;
    view.height = plan->transpose ? plan->crop.width : plan->crop.height;
    for (nvt_component *c = view.components; c < view.components + 3; c++) {
        crop(c, &plan->crop);
        if (plan->transpose)
            transpose(c);
        if (plan->flip_x) {
            c->channel.base = nvt_address(&c->channel, c->channel.width - 1, 0);
            c->channel.step_x = -c->channel.step_x;
            c->lead_x = (view.width + c->lead_x) & c->shift_x;
        }
        if (plan->flip_y) {
            c->channel.base = nvt_address(&c->channel, 0, c->channel.height - 1);
            c->channel.step_y = -c->channel.step_y;
            c->lead_y = (view.height + c->lead_y) & c->shift_y;
        }
    }
    return view;
}
