#include "convert/convert_plan.h"

#include "convert/color.h"
#include "core/error.h"

static bool can_be_target(nvt_format format)
{
    return format == NVT_FORMAT_NV12 || format == NVT_FORMAT_P010 || format == NVT_FORMAT_YUV420 ||
           format == NVT_FORMAT_YUV420_10 || format == NVT_FORMAT_YUV444 || format == NVT_FORMAT_YUV444_10 ||
           format == NVT_FORMAT_YUV444_16;
}

static const nvt_frame *if_alike(const nvt_frame *neighbour, const nvt_image *source)
{
    bool alike = neighbour && neighbour->image.format == source->format && neighbour->image.width == source->width &&
                 neighbour->image.height == source->height;
    return alike ? neighbour : NULL;
}

static nvt_status resolve_crop(nvt_convert_plan *plan, const nvt_image *source, const nvt_image *target, nvt_error *err)
{
    nvt_rect *crop = &plan->crop;
    if (!crop->x && !crop->y && !crop->width && !crop->height)
        *crop = (nvt_rect){0, 0, source->width, source->height};
    if (crop->x < 0 || crop->y < 0 || crop->width < 1 || crop->height < 1 || crop->width > source->width - crop->x ||
        crop->height > source->height - crop->y)
        return nvt_fail(err, NVT_ERR_INVALID, "a crop of %dx%d at %d,%d does not lie inside the %dx%d picture",
                        crop->width, crop->height, crop->x, crop->y, source->width, source->height);
    /* Dropping a line is sharper than scaling by one. */
    if (crop->width % 2 && crop->width - 1 == (plan->transpose ? target->height : target->width))
        crop->width--;
    if (crop->height % 2 && crop->height - 1 == (plan->transpose ? target->width : target->height))
        crop->height--;
    return NVT_OK;
}

static bool starts_on_grid(int start, int length, int shift, bool flipped)
{
    return !shift || (start % 2 == 0 && (!flipped || length % 2 == 0));
}

static void resolve_color(nvt_convert_plan *plan, bool rgb, int height)
{
    nvt_color *from = &plan->from, *to = &plan->to;
    plan->tone_maps =
        (from->transfer == NVT_TRANSFER_PQ || from->transfer == NVT_TRANSFER_HLG) && to->transfer == NVT_COLOR_BT709;
    if (to->range == NVT_RANGE_UNSPECIFIED)
        to->range = !rgb && from->range == NVT_RANGE_FULL ? NVT_RANGE_FULL : NVT_RANGE_LIMITED;
    if (rgb) {
        from->range = NVT_RANGE_FULL;
        from->matrix = NVT_COLOR_GBR;
    } else if (from->range == NVT_RANGE_UNSPECIFIED) {
        from->range = to->range;
    }
    if (plan->tone_maps && !nvt_matrix_known(from->matrix))
        from->matrix = NVT_COLOR_BT2020;
    /* Where there must be a matrix and none is stated, take what a player will assume. */
    if ((plan->tone_maps || from->matrix == NVT_COLOR_GBR) && !nvt_matrix_known(to->matrix))
        to->matrix = plan->tone_maps || height >= 720 ? NVT_COLOR_BT709 : NVT_COLOR_BT601;
    if (!nvt_matrix_known(from->matrix) || !nvt_matrix_known(to->matrix))
        from->matrix = to->matrix;
    plan->mixes = plan->tone_maps || !nvt_matrices_equal(from->matrix, to->matrix);
}

nvt_status nvt_convert_plan_make(const nvt_conversion *conversion, nvt_convert_plan *plan, nvt_error *err)
{
    const nvt_image *source = &conversion->source->image, *target = &conversion->target->image;
    if (!can_be_target(target->format))
        return nvt_fail(err, NVT_ERR_INVALID, "pictures cannot be converted to format %d", target->format);
    bool interlaced = conversion->field != NVT_PROGRESSIVE;
    *plan = (nvt_convert_plan){
        .inputs = {conversion->source, interlaced ? if_alike(conversion->previous, source) : NULL,
                   interlaced ? if_alike(conversion->next, source) : NULL},
        .field = conversion->field,
        .crop = conversion->crop,
        .transpose = conversion->transpose,
        .flip_x = conversion->flip_x,
        .flip_y = conversion->flip_y,
        .from = conversion->source->color,
        .to = conversion->target->color,
        .target_depth = conversion->target_depth,
        .peak = conversion->peak,
    };
    nvt_status status = resolve_crop(plan, source, target, err);
    if (status != NVT_OK)
        return status;
    const nvt_format_info *info = nvt_format_describe(source->format);
    resolve_color(plan, info->rgb, target->height);

    const nvt_rect *crop = &plan->crop;
    bool turned = plan->transpose;
    plan->on_grid = starts_on_grid(crop->x, crop->width, info->shift_x, turned ? plan->flip_y : plan->flip_x) &&
                    starts_on_grid(crop->y, crop->height, info->shift_y, turned ? plan->flip_x : plan->flip_y);
    plan->only_moves = plan->on_grid && source->format == target->format && !plan->mixes &&
                       plan->from.range == plan->to.range && target->width == (turned ? crop->height : crop->width) &&
                       target->height == (turned ? crop->width : crop->height);
    plan->plain = plan->only_moves && !interlaced && !nvt_convert_plan_turns(plan);
    return NVT_OK;
}

bool nvt_convert_plan_turns(const nvt_convert_plan *plan)
{
    return plan->transpose || plan->flip_x || plan->flip_y;
}

nvt_image nvt_convert_plan_crop(const nvt_convert_plan *plan, const nvt_image *source)
{
    const nvt_format_info *info = nvt_format_describe(source->format);
    nvt_image part = *source;
    part.width = plan->crop.width;
    part.height = plan->crop.height;
    for (int i = 0; i < info->planes; i++) {
        size_t x = plan->crop.x >> (i ? info->shift_x : 0), y = plan->crop.y >> (i ? info->shift_y : 0);
        part.planes[i] += y * source->strides[i] + x * info->bytes[i];
    }
    return part;
}
