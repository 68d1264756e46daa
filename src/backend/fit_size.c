#include "backend/fit.h"

#include "core/error.h"
#include "core/log.h"

#include <libavutil/rational.h>
#include <math.h>

typedef struct size_range {
    nvt_size least, most;
} size_range;

static bool within(nvt_size size, const size_range *range)
{
    return size.width >= range->least.width && size.width <= range->most.width && size.height >= range->least.height &&
           size.height <= range->most.height;
}

static int even_between(double side, int least, int most)
{
    return (int)fmin(fmax(2 * round(side / 2), (least + 1) & ~1), most & ~1);
}

static nvt_size scale_into(nvt_size size, const size_range *range)
{
    double grow = fmax((double)((range->least.width + 1) & ~1) / size.width,
                       (double)((range->least.height + 1) & ~1) / size.height);
    double shrink = fmin((double)range->most.width / size.width, (double)range->most.height / size.height);
    double factor = fmin(fmax(grow, 1), shrink);
    return (nvt_size){.width = even_between(size.width * factor, range->least.width, range->most.width),
                      .height = even_between(size.height * factor, range->least.height, range->most.height)};
}

/* A sliver may fit only when stretched; its pixels then get the shape that undoes that. Rounding alone is let be. */
static void keep_shape(nvt_settings *settings, nvt_size before)
{
    nvt_size after = settings->size;
    int64_t wide = (int64_t)before.width * after.height, tall = (int64_t)before.height * after.width;
    if (fabs((double)wide / (double)tall - 1) < 0.03)
        return;
    nvt_ratio *aspect = &settings->pixel_aspect;
    if (aspect->num <= 0)
        *aspect = (nvt_ratio){1, 1};
    av_reduce(&aspect->num, &aspect->den, wide * aspect->num, tall * aspect->den, UINT16_MAX);
}

static void refuse(nvt_fitting *fit, const char *option, nvt_size size, const size_range *range)
{
    if (fit->status == NVT_OK)
        fit->status = nvt_fail(fit->err, NVT_ERR_UNSUPPORTED,
                               "%s=%dx%d: %s takes from %dx%d to %dx%d; choose a size in that range", option,
                               size.width, size.height, fit->encoder, range->least.width, range->least.height,
                               range->most.width, range->most.height);
}

void nvt_fit_size(nvt_fitting *fit, nvt_size least, nvt_size most)
{
    size_range range = {least, most};
    nvt_settings *settings = fit->settings;
    nvt_size *size = &settings->size, *max = &settings->max_size, before = *size;
    if (within(before, &range))
        return;
    if (settings->fit_size != 1) {
        refuse(fit, "size", before, &range);
        return;
    }
    *size = scale_into(before, &range);
    keep_shape(settings, before);
    if (max->width == before.width && max->height == before.height)
        *max = *size;
    max->width = (int)fmax(max->width, size->width);
    max->height = (int)fmax(max->height, size->height);
    if (!fit->quiet)
        nvt_log(NVT_LOG_NOTICE, "%s cannot take %dx%d; scaling to %dx%d", fit->encoder, before.width, before.height,
                size->width, size->height);
}

void nvt_fit_max_size(nvt_fitting *fit, nvt_size least, nvt_size most)
{
    size_range range = {least, most};
    nvt_size *max = &fit->settings->max_size;
    if (!within(*max, &range) && fit->settings->fit_size != 1)
        refuse(fit, "max-size", *max, &range);
    max->width = (int)fmin(max->width, most.width);
    max->height = (int)fmin(max->height, most.height);
}
