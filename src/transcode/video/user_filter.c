#include "transcode/video/user_filter.h"

#include "core/error.h"

#ifdef NVT_HAS_AVFILTER

#include "driver/library.h"
#include "transcode/common/av_compat.h"

#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
#include <libavutil/avstring.h>

#include <dlfcn.h>
#include <pthread.h>

#define LIBRARY "libavfilter.so." AV_STRINGIFY(LIBAVFILTER_VERSION_MAJOR)

/* It is loaded when it is first needed: linked, it would bring some thirty libraries into every process. */
#define FUNCTIONS(X)                         \
    X(av_buffersink_get_format)              \
    X(av_buffersink_get_frame)               \
    X(av_buffersink_get_frame_rate)          \
    X(av_buffersink_get_h)                   \
    X(av_buffersink_get_sample_aspect_ratio) \
    X(av_buffersink_get_time_base)           \
    X(av_buffersink_get_w)                   \
    X(av_buffersrc_add_frame)                \
    X(avfilter_get_by_name)                  \
    X(avfilter_graph_alloc)                  \
    X(avfilter_graph_config)                 \
    X(avfilter_graph_create_filter)          \
    X(avfilter_graph_free)                   \
    X(avfilter_graph_parse2)                 \
    X(avfilter_inout_free)                   \
    X(avfilter_link)

static struct filter_functions {
#define X(name) __typeof__(name) *(name);
    FUNCTIONS(X)
#undef X
} lavfi;

static bool loaded;

static void load(void)
{
    static const nvt_symbol symbols[] = {
#define X(name) {#name, offsetof(struct filter_functions, name)},
        FUNCTIONS(X)
#undef X
    };
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    loaded = library && !nvt_library_bind(library, symbols, NVT_COUNT(symbols), &lavfi);
}

struct nvt_user_filter {
    const nvt_user_filter_params *params;
    nvt_picture_feed feed;
    AVRational time_base;
    AVFilterGraph *graph;
    AVFilterContext *source, *sink;
    int64_t last; /* the latest time that it gave, or INT64_MIN */
};

static int link_chain(nvt_user_filter *f)
{
    char *text = av_asprintf("%s%s", f->params->before, f->params->chain);
    AVFilterInOut *inputs = NULL, *outputs = NULL;
    int code = text ? lavfi.avfilter_graph_parse2(f->graph, text, &inputs, &outputs) : AVERROR(ENOMEM);
    if (code >= 0 && (!inputs || inputs->next || !outputs || outputs->next))
        code = AVERROR(EMLINK);
    if (code >= 0)
        code = lavfi.avfilter_link(f->source, 0, inputs->filter_ctx, (unsigned)inputs->pad_idx);
    if (code >= 0)
        code = lavfi.avfilter_link(outputs->filter_ctx, (unsigned)outputs->pad_idx, f->sink, 0);
    lavfi.avfilter_inout_free(&inputs);
    lavfi.avfilter_inout_free(&outputs);
    av_free(text);
    return code;
}

static int build_graph(nvt_user_filter *f)
{
    const nvt_user_filter_params *p = f->params;
    char source[200];
    snprintf(source, sizeof source, "video_size=%dx%d:pix_fmt=%d:time_base=%d/%d:pixel_aspect=%d/%d:frame_rate=%d/%d",
             p->width, p->height, p->format, f->time_base.num, f->time_base.den, p->pixel_aspect.num,
             p->pixel_aspect.den, p->rate.num, p->rate.den);
    f->graph = lavfi.avfilter_graph_alloc();
    if (!f->graph)
        return AVERROR(ENOMEM);
    int code = lavfi.avfilter_graph_create_filter(&f->source, lavfi.avfilter_get_by_name("buffer"), "in", source, NULL,
                                                  f->graph);
    if (code >= 0)
        code = lavfi.avfilter_graph_create_filter(&f->sink, lavfi.avfilter_get_by_name("buffersink"), "out", NULL, NULL,
                                                  f->graph);
    if (code >= 0)
        code = link_chain(f);
    return code >= 0 ? lavfi.avfilter_graph_config(f->graph, NULL) : code;
}

static nvt_status fail(const nvt_user_filter *f, nvt_status status, int code, nvt_error *err)
{
    if (code == AVERROR(ENOMEM))
        return nvt_no_memory(err);
    return nvt_fail(err, status, "filter=%.200s: %s; try it with ffmpeg -vf, or see FFmpeg's reason with --verbose",
                    f->params->chain,
                    code == AVERROR(EMLINK) ? "it must take one video and give one" : av_err2str(code));
}

nvt_status nvt_user_filter_open(const nvt_user_filter_params *params, nvt_picture_feed feed, AVRational time_base,
                                nvt_user_filter **filter, nvt_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *filter = NULL;
    pthread_once(&once, load);
    if (!loaded)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "filter needs " LIBRARY
                        ", which cannot be loaded; install libavfilter-dev, or the library's own package");
    nvt_user_filter *f = *filter = malloc(sizeof *f);
    if (!f)
        return nvt_no_memory(err);
    *f = (nvt_user_filter){.params = params, .feed = feed, .time_base = time_base, .last = INT64_MIN};
    int code = build_graph(f);
    nvt_status status = code < 0 ? fail(f, NVT_ERR_INVALID, code, err) : NVT_OK;
    if (status != NVT_OK)
        nvt_user_filter_close(filter);
    return status;
}

/* Chains differ in which times they keep true, and some put several frames at one. */
static void set_times(nvt_user_filter *f, AVFrame *frame)
{
    AVRational rate = lavfi.av_buffersink_get_frame_rate(f->sink);
    int64_t period = av_rescale_q(1, av_inv_q(rate.num > 0 && rate.den > 0 ? rate : f->params->rate), f->time_base);
    int64_t following = f->last == INT64_MIN ? 0 : f->last + period;
    int64_t time = frame->pts == AV_NOPTS_VALUE
                       ? following
                       : av_rescale_q(frame->pts, lavfi.av_buffersink_get_time_base(f->sink), f->time_base);
    f->last = frame->pts =
        time > f->last ? time : f->last + FFMAX(1, av_rescale_q(1, (AVRational){1, 1000}, f->time_base));
    *nvt_av_duration(frame) = FFMAX(1, period);
    frame->sample_aspect_ratio = lavfi.av_buffersink_get_sample_aspect_ratio(f->sink);
}

nvt_status nvt_user_filter_receive(void *filter, AVFrame *frame, nvt_error *err)
{
    nvt_user_filter *f = filter;
    int code;
    while ((code = lavfi.av_buffersink_get_frame(f->sink, frame)) == AVERROR(EAGAIN)) {
        nvt_status status = f->feed.receive(f->feed.source, frame, err);
        if (status != NVT_OK && status != NVT_END)
            return status;
        code = lavfi.av_buffersrc_add_frame(f->source, status == NVT_OK ? frame : NULL);
        av_frame_unref(frame);
        if (code < 0)
            break;
    }
    if (code < 0)
        return code == AVERROR_EOF ? NVT_END : fail(f, NVT_ERR_INPUT, code, err);
    set_times(f, frame);
    return NVT_OK;
}

/* Gives the picture once. */
static nvt_status give_sample(void *picture, AVFrame *frame, nvt_error *err)
{
    (void)err;
    av_frame_move_ref(frame, picture);
    frame->pts = 0;
    return frame->buf[0] ? NVT_OK : NVT_END;
}

nvt_status nvt_user_filter_try(const nvt_user_filter_params *params, const AVFrame *picture, AVFrame **filtered,
                               AVRational *rate, nvt_error *err)
{
    AVFrame *sample = av_frame_clone(picture), *result = *filtered = av_frame_alloc();
    nvt_user_filter *f = NULL;
    nvt_status status = sample && result ? nvt_user_filter_open(params, (nvt_picture_feed){give_sample, sample},
                                                                AV_TIME_BASE_Q, &f, err)
                                         : nvt_no_memory(err);
    if (status == NVT_OK)
        status = nvt_user_filter_receive(f, result, err);
    if (status == NVT_END)
        status = av_frame_copy_props(result, picture) < 0 ? nvt_no_memory(err) : NVT_OK;
    if (status == NVT_OK) {
        result->width = lavfi.av_buffersink_get_w(f->sink);
        result->height = lavfi.av_buffersink_get_h(f->sink);
        result->format = lavfi.av_buffersink_get_format(f->sink);
        result->sample_aspect_ratio = lavfi.av_buffersink_get_sample_aspect_ratio(f->sink);
        AVRational stated = lavfi.av_buffersink_get_frame_rate(f->sink);
        *rate = stated.num > 0 && stated.den > 0 && av_q2d(stated) <= 1000 ? stated : params->rate;
    }
    nvt_user_filter_close(&f);
    av_frame_free(&sample);
    return status;
}

void nvt_user_filter_close(nvt_user_filter **filter)
{
    if (*filter)
        lavfi.avfilter_graph_free(&(*filter)->graph);
    free(*filter);
    *filter = NULL;
}

#else

static nvt_status refuse(nvt_error *err)
{
    return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                    "filter needs libavfilter, which this build lacks; install libavfilter-dev, and build again");
}

nvt_status nvt_user_filter_try(const nvt_user_filter_params *params, const AVFrame *picture, AVFrame **filtered,
                               AVRational *rate, nvt_error *err)
{
    (void)params, (void)picture, (void)filtered, (void)rate;
    return refuse(err);
}

nvt_status nvt_user_filter_open(const nvt_user_filter_params *params, nvt_picture_feed feed, AVRational time_base,
                                nvt_user_filter **filter, nvt_error *err)
{
    (void)params, (void)feed, (void)time_base, (void)filter;
    return refuse(err);
}

nvt_status nvt_user_filter_receive(void *filter, AVFrame *frame, nvt_error *err)
{
    (void)filter, (void)frame;
    return refuse(err);
}

void nvt_user_filter_close(nvt_user_filter **filter)
{
    *filter = NULL;
}

#endif
