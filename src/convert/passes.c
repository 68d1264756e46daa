#include "convert/passes.h"

#include "convert/scale_coeffs.h"
#include "convert/view.h"

#include <string.h>

_Static_assert(sizeof(nvt_axis) <= NVT_MAX_KEY && sizeof(nvt_tone) <= NVT_MAX_KEY, "a table's key must fit");

static int groups(int count, int size)
{
    return (count + size - 1) / size;
}

static nvt_status deinterlace_plane(nvt_workspace *space, const nvt_convert_plan *plan, const nvt_image *inputs,
                                    const nvt_image *out, int plane, nvt_error *err)
{
    const nvt_image *current = &inputs[NVT_SOURCE], *next = plan->inputs[NVT_NEXT] ? &inputs[NVT_NEXT] : current;
    int bytes = nvt_format_word(out->format);
    nvt_deinterlace_params params = {
        .current = current->planes[plane],
        .next = next->planes[plane],
        .out = out->planes[plane],
        .current_stride = current->strides[plane],
        .next_stride = next->strides[plane],
        .out_stride = out->strides[plane],
        .samples = nvt_plane_bytes(out, plane) / bytes,
        .rows = nvt_plane_rows(out, plane),
        .bytes = bytes,
        .max = nvt_view_of(out, &plan->from, 0).components[0].max,
        .kept = plan->field == NVT_BOTTOM_FIRST,
    };
    if (plan->inputs[NVT_PREVIOUS]) {
        params.previous = inputs[NVT_PREVIOUS].planes[plane];
        params.previous_stride = inputs[NVT_PREVIOUS].strides[plane];
    }
    return nvt_workspace_run(space, NVT_KERNEL(nvt_deinterlace), &params, groups(params.samples, NVT_LANES),
                             params.rows, err);
}

nvt_status nvt_passes_deinterlace(nvt_workspace *space, const nvt_convert_plan *plan,
                                  const nvt_image inputs[NVT_INPUTS], nvt_image *progressive, nvt_error *err)
{
    *progressive = inputs[NVT_SOURCE];
    if (plan->field == NVT_PROGRESSIVE)
        return NVT_OK;
    nvt_status status = nvt_workspace_image(space, NVT_SCRATCH_FIELDS, progressive, err);
    for (int i = 0; status == NVT_OK && i < nvt_format_describe(progressive->format)->planes; i++)
        status = deinterlace_plane(space, plan, inputs, progressive, i, err);
    return status;
}

/* Chroma lies on the even columns and between two rows, as H.264 and HEVC assume. */
static nvt_axis axis_across(const nvt_view *from, const nvt_view *to, int i)
{
    const nvt_component *in = &from->components[i];
    return (nvt_axis){from->width, to->width, in->shift_x, to->components[i].shift_x, in->lead_x, 0};
}

static nvt_axis axis_down(const nvt_view *from, const nvt_view *to, int i)
{
    const nvt_component *in = &from->components[i];
    return (nvt_axis){from->height, to->height, in->shift_y, to->components[i].shift_y, in->lead_y, 1};
}

static bool needs_filter(const nvt_view *from, const nvt_view *to, int i)
{
    nvt_axis across = axis_across(from, to, i), down = axis_down(from, to, i);
    return !nvt_axis_unchanged(&across) || !nvt_axis_unchanged(&down);
}

static nvt_levels levels_between(const nvt_component *from, const nvt_component *to)
{
    double gain = to->coding.scale / from->coding.scale;
    return (nvt_levels){(float)gain, (float)(to->coding.zero - from->coding.zero * gain), (float)to->max};
}

/* Converts the components that need no filter. */
static nvt_status repack(nvt_workspace *space, const nvt_view *from, const nvt_view *to, nvt_error *err)
{
    nvt_repack_params params;
    memset(&params, 0, sizeof params);
    int width = 0, height = 0;
    for (int i = 0; i < 3; i++) {
        if (needs_filter(from, to, i))
            continue;
        nvt_repack_channel *c = &params.channels[i];
        c->from = from->components[i].channel;
        c->to = to->components[i].channel;
        c->levels = levels_between(&from->components[i], &to->components[i]);
        width = nvt_max(width, c->to.width);
        height = nvt_max(height, c->to.height);
    }
    return width ? nvt_workspace_run(space, NVT_KERNEL(nvt_repack), &params, groups(width, NVT_LANES), height, err)
                 : NVT_OK;
}

static nvt_status find_taps(nvt_workspace *space, nvt_axis axis, nvt_taps *taps, nvt_error *err)
{
    const void *table;
    nvt_status status = nvt_workspace_table(space, nvt_scale_coeffs_fill, &axis, sizeof axis,
                                            nvt_scale_coeffs_size(&axis), &table, err);
    if (status == NVT_OK)
        *taps = nvt_scale_coeffs_taps(&axis, table);
    return status;
}

static size_t middle_floats(const nvt_scale_channel *c)
{
    return (size_t)c->middle_stride * nvt_align(c->from.height, NVT_LANES);
}

static nvt_status run_filter(nvt_workspace *space, nvt_scale_params *params, nvt_error *err)
{
    int width = 0, rows = 0, height = 0;
    size_t floats = 0;
    for (const nvt_scale_channel *c = params->channels; c < params->channels + 3; c++) {
        width = nvt_max(width, c->to.width);
        rows = nvt_max(rows, c->from.height);
        height = nvt_max(height, c->to.height);
        floats += middle_floats(c);
    }
    if (floats == 0)
        return NVT_OK;
    uint8_t *middle;
    nvt_status status = nvt_workspace_reserve(space, NVT_SCRATCH_MIDDLE, floats * sizeof(float), &middle, err);
    if (status != NVT_OK)
        return status;
    for (nvt_scale_channel *c = params->channels; c < params->channels + 3; c++) {
        c->middle = c->to.width ? (float *)middle : NULL;
        middle += middle_floats(c) * sizeof(float);
    }
    status = nvt_workspace_run(space, NVT_KERNEL(nvt_scale_rows), params, width, groups(rows, NVT_LANES), err);
    if (status != NVT_OK)
        return status;
    return nvt_workspace_run(space, NVT_KERNEL(nvt_scale_columns), params, groups(width, NVT_LANES), height, err);
}

/* Converts the components that need one. */
static nvt_status filter(nvt_workspace *space, const nvt_view *from, const nvt_view *to, nvt_error *err)
{
    nvt_scale_params params;
    memset(&params, 0, sizeof params);
    nvt_status status = NVT_OK;
    for (int i = 0; i < 3 && status == NVT_OK; i++) {
        if (!needs_filter(from, to, i))
            continue;
        nvt_scale_channel *c = &params.channels[i];
        c->from = from->components[i].channel;
        c->to = to->components[i].channel;
        c->levels = levels_between(&from->components[i], &to->components[i]);
        c->middle_stride = (int)nvt_align(c->to.width, NVT_ALIGNMENT / sizeof(float));
        status = find_taps(space, axis_across(from, to, i), &c->across, err);
        if (status == NVT_OK)
            status = find_taps(space, axis_down(from, to, i), &c->down, err);
    }
    return status == NVT_OK ? run_filter(space, &params, err) : status;
}

/* Gives each component of the view a sample for every pixel of the target. */
static nvt_status fill_out(nvt_workspace *space, const nvt_convert_plan *plan, nvt_view *view, const nvt_view *to,
                           nvt_error *err)
{
    const nvt_component *chroma = &view->components[1];
    if (view->width == to->width && view->height == to->height && !chroma->shift_x && !chroma->shift_y)
        return NVT_OK;
    nvt_image image = {.format = NVT_FORMAT_YUV444_16, .width = to->width, .height = to->height};
    nvt_status status = nvt_workspace_image(space, NVT_SCRATCH_FULL, &image, err);
    if (status != NVT_OK)
        return status;
    nvt_view full = nvt_view_of(&image, &plan->from, 0);
    status = filter(space, view, &full, err);
    for (int i = 0; i < 3; i++)
        if (!needs_filter(view, &full, i))
            full.components[i] = view->components[i];
    *view = full;
    return status;
}

static nvt_status recolor(nvt_workspace *space, const nvt_convert_plan *plan, const nvt_view *from, const nvt_view *to,
                          nvt_error *err)
{
    nvt_recolor_params params = {.max = (float)to->components[0].max, .subsampled = to->components[1].shift_x};
    nvt_coding in[3], out[3];
    for (int i = 0; i < 3; i++) {
        params.from[i] = from->components[i].channel;
        params.to[i] = to->components[i].channel;
        in[i] = from->components[i].coding;
        out[i] = to->components[i].coding;
    }
    params.to_rgb = nvt_matrix_to_rgb(plan->from.matrix, in);
    params.to_codes = nvt_matrix_to_codes(plan->to.matrix, out);
    if (plan->tone_maps) {
        nvt_tone tone = nvt_tone_of(plan->from.transfer, plan->peak);
        const void *curves;
        nvt_status status =
            nvt_workspace_table(space, nvt_tone_fill, &tone, sizeof tone, sizeof(nvt_tone_curves), &curves, err);
        if (status != NVT_OK)
            return status;
        params.curves = curves;
        params.to_bt709 = nvt_matrix_to_bt709(plan->from.primaries);
        params.peak = tone.peak;
        params.hlg = tone.transfer == NVT_TRANSFER_HLG;
    }
    return nvt_workspace_run(space, NVT_KERNEL(nvt_recolor), &params, groups(to->width, NVT_RECOLOR_RUN),
                             groups(to->height, 2), err);
}

nvt_status nvt_passes_convert(nvt_workspace *space, const nvt_convert_plan *plan, const nvt_image *source,
                              const nvt_image *target, nvt_error *err)
{
    nvt_view from = nvt_view_source(source, plan), to = nvt_view_of(target, &plan->to, plan->target_depth);
    if (plan->mixes) {
        nvt_status status = fill_out(space, plan, &from, &to, err);
        return status == NVT_OK ? recolor(space, plan, &from, &to, err) : status;
    }
    nvt_status status = repack(space, &from, &to, err);
    return status == NVT_OK ? filter(space, &from, &to, err) : status;
}
