#include "backend/nvenc/fit.h"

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

static nvt_status refuse(const nvt_card *card, const nvt_settings *settings, const char *option, nvt_size size,
                         const size_range *range, nvt_error *err)
{
    return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                    "%s=%dx%d: %s encodes %s from %dx%d to %dx%d; choose a size in that range", option, size.width,
                    size.height, card->gpu->name, nvt_codec_name(settings->codec), range->least.width,
                    range->least.height, range->most.width, range->most.height);
}

nvt_status nvenc_fit_size(const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err)
{
    const int32_t *caps = card->caps->of[settings->codec];
    size_range range = {{.width = caps[NVT_CAP_MIN_WIDTH], .height = caps[NVT_CAP_MIN_HEIGHT]},
                        {.width = caps[NVT_CAP_MAX_WIDTH], .height = caps[NVT_CAP_MAX_HEIGHT]}};
    nvt_size *size = &settings->size, *max = &settings->max_size, before = *size;
    bool scale = settings->fit_size == 1;
    if (!within(*size, &range)) {
        if (!scale)
            return refuse(card, settings, "size", *size, &range, err);
        *size = scale_into(before, &range);
        keep_shape(settings, before);
        if (max->width == before.width && max->height == before.height)
            *max = *size;
        if (!quiet)
            nvt_log(NVT_LOG_NOTICE, "%s cannot encode %s at %dx%d; scaling to %dx%d", card->gpu->name,
                    nvt_codec_name(settings->codec), before.width, before.height, size->width, size->height);
    }
    if (!within(*max, &range) && !scale)
        return refuse(card, settings, "max-size", *max, &range, err);
    max->width = (int)fmax(fmin(max->width, range.most.width), size->width);
    max->height = (int)fmax(fmin(max->height, range.most.height), size->height);
    return NVT_OK;
}
