#include "convert/swscale.h"

#include "core/error.h"
#include "core/pixel_format.h"
#include "gpu/kernels/sample.h"

#include <libavutil/frame.h>
#include <libavutil/opt.h>
#include <libswscale/swscale.h>

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Beyond these it refuses some sizes, and says so on stderr. */
enum { MIN_SIDE = 16, MAX_SIDE = 16000, MAX_RATIO = 16 };
enum { PIXELS_PER_THREAD = 500000, MAX_THREADS = 8 };

typedef struct side {
    int format, width, height, full_range;
} side;

typedef struct setup {
    side from, to;
    int matrix; /* for RGB input; else 0 */
} setup;

struct nvt_swscale {
    setup setup;
    struct SwsContext *context;
    AVFrame *from, *to;
};

static bool lengths_suit(int from, int to)
{
    int shorter = nvt_min(from, to), longer = nvt_max(from, to);
    return shorter >= MIN_SIDE && longer <= MAX_SIDE && longer <= shorter * MAX_RATIO;
}

static bool has_matrix(int matrix)
{
    return matrix == 1 || (matrix >= 4 && matrix <= 7) || matrix == NVT_COLOR_BT2020;
}

bool nvt_swscale_suits(const nvt_convert_plan *plan, const nvt_image *target)
{
    nvt_format format = plan->inputs[NVT_SOURCE]->image.format;
    const nvt_format_info *info = nvt_format_describe(format);
    enum AVPixelFormat from = nvt_format_to_av(format);
    if (from == AV_PIX_FMT_NONE || !sws_isSupportedInput(from) || plan->tone_maps || !plan->on_grid)
        return false;
    /* Between two YUV matrices it goes through 8-bit RGB. */
    if (info->rgb ? !has_matrix(plan->to.matrix) : plan->mixes || plan->from.matrix == NVT_COLOR_GBR)
        return false;
    if (target->format == NVT_FORMAT_YUV444_16 || (plan->transpose && info->shift_x != info->shift_y))
        return false;
    return lengths_suit(plan->transpose ? plan->crop.height : plan->crop.width, target->width) &&
           lengths_suit(plan->transpose ? plan->crop.width : plan->crop.height, target->height);
}

/* Its threads inherit the mask, and must leave signals to the program's own. */
static int init_without_signals(struct SwsContext *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = sws_init_context(context, NULL, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

static bool configure(struct SwsContext *context, const setup *s, int cores)
{
    bool scales = s->from.width != s->to.width || s->from.height != s->to.height;
    int pixels = nvt_max(s->from.width * s->from.height, s->to.width * s->to.height);
    int threads = scales || s->matrix ? nvt_min(pixels / PIXELS_PER_THREAD, nvt_min(cores, MAX_THREADS)) : 1;
    const struct {
        const char *name;
        int value;
    } options[] = {
        {"srcw", s->from.width},
        {"srch", s->from.height},
        {"src_format", s->from.format},
        {"src_range", s->from.full_range},
        {"dstw", s->to.width},
        {"dsth", s->to.height},
        {"dst_format", s->to.format},
        {"dst_range", s->to.full_range},
        {"sws_flags", SWS_BICUBIC},
        /* Chroma lies on the even columns. What it takes from RGB is centred, which -513 stands for. */
        {"src_h_chr_pos", s->matrix ? -513 : 0},
        {"dst_h_chr_pos", 0},
    };
    for (size_t i = 0; i < NVT_COUNT(options); i++)
        if (av_opt_set_int(context, options[i].name, options[i].value, 0) < 0)
            return false;
    av_opt_set_int(context, "threads", nvt_max(threads, 1), 0); /* FFmpeg 4 has none */
    if (init_without_signals(context) < 0)
        return false;
    if (s->matrix) {
        const int *weights = sws_getCoefficients(s->matrix);
        sws_setColorspaceDetails(context, weights, 0, weights, s->to.full_range, 0, 1 << 16, 1 << 16);
    }
    return true;
}

/* A frame needs some buffer, or swscale would copy it. */
static AVFrame *make_frame(const side *s)
{
    AVFrame *frame = av_frame_alloc();
    if (!frame)
        return NULL;
    frame->format = s->format;
    frame->width = s->width;
    frame->height = s->height;
    frame->buf[0] = av_buffer_alloc(1);
    if (!frame->buf[0])
        av_frame_free(&frame);
    return frame;
}

static nvt_swscale *create(const setup *wanted, int cores)
{
    nvt_swscale *scaler = malloc(sizeof *scaler);
    if (!scaler)
        return NULL;
    *scaler = (nvt_swscale){*wanted, sws_alloc_context(), make_frame(&wanted->from), make_frame(&wanted->to)};
    if (!scaler->context || !scaler->from || !scaler->to || !configure(scaler->context, wanted, cores))
        nvt_swscale_destroy(&scaler);
    return scaler;
}

static AVFrame *point_at(AVFrame *frame, const nvt_image *image)
{
    for (int i = 0; i < nvt_format_describe(image->format)->planes; i++) {
        frame->data[i] = image->planes[i];
        frame->linesize[i] = image->strides[i];
    }
    return frame;
}

static int scale(struct SwsContext *context, AVFrame *to, const AVFrame *from)
{
#if LIBSWSCALE_VERSION_MAJOR >= 6
    return sws_scale_frame(context, to, from);
#else
    return sws_scale(context, (const uint8_t *const *)from->data, from->linesize, 0, from->height, to->data,
                     to->linesize);
#endif
}

nvt_status nvt_swscale_run(nvt_swscale **scaler, const nvt_convert_plan *plan, int cores, const nvt_image *source,
                           const nvt_image *target, nvt_error *err)
{
    bool rgb = nvt_format_describe(source->format)->rgb;
    setup wanted = {
        {nvt_format_to_av(source->format), source->width, source->height, !rgb && plan->from.range == NVT_RANGE_FULL},
        {nvt_format_to_av(target->format), target->width, target->height, plan->to.range == NVT_RANGE_FULL},
        rgb ? plan->to.matrix : 0,
    };
    if (*scaler && memcmp(&(*scaler)->setup, &wanted, sizeof wanted) != 0)
        nvt_swscale_destroy(scaler);
    if (!*scaler)
        *scaler = create(&wanted, cores);
    nvt_swscale *s = *scaler;
    if (!s || scale(s->context, point_at(s->to, target), point_at(s->from, source)) < 0)
        return nvt_fail(err, NVT_ERR_NO_MEMORY,
                        "libswscale cannot convert %dx%d to %dx%d; memory or threads ran out, so run fewer jobs",
                        source->width, source->height, target->width, target->height);
    return NVT_OK;
}

void nvt_swscale_destroy(nvt_swscale **scaler)
{
    if (!*scaler)
        return;
    sws_freeContext((*scaler)->context);
    av_frame_free(&(*scaler)->from);
    av_frame_free(&(*scaler)->to);
    free(*scaler);
    *scaler = NULL;
}
