#include "transcode/common/filter_graph.h"

#include "core/error.h"

static const char *option_name(enum AVMediaType type)
{
    return type == AVMEDIA_TYPE_AUDIO ? "audio-filter" : "filter";
}

#ifdef NVT_HAS_AVFILTER

#include "driver/library.h"

#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
#include <libavutil/avstring.h>

#include <dlfcn.h>
#include <pthread.h>

#define LIBRARY "libavfilter.so." AV_STRINGIFY(LIBAVFILTER_VERSION_MAJOR)

/* It is loaded when it is first needed: linked, it would bring some thirty libraries into every process. */
#define FUNCTIONS(X)                         \
    X(av_buffersink_get_channels)            \
    X(av_buffersink_get_format)              \
    X(av_buffersink_get_frame)               \
    X(av_buffersink_get_frame_rate)          \
    X(av_buffersink_get_h)                   \
    X(av_buffersink_get_sample_aspect_ratio) \
    X(av_buffersink_get_sample_rate)         \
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

struct nvt_filter_graph {
    enum AVMediaType type;
    const char *chain;
    AVFilterGraph *graph;
    AVFilterContext *source, *sink;
};

static int link_chain(nvt_filter_graph *g, const char *before)
{
    char *text = av_asprintf("%s%s", before, g->chain);
    AVFilterInOut *inputs = NULL, *outputs = NULL;
    int code = text ? lavfi.avfilter_graph_parse2(g->graph, text, &inputs, &outputs) : AVERROR(ENOMEM);
    if (code >= 0 && (!inputs || inputs->next || !outputs || outputs->next ||
                      lavfi.avfilter_link(g->source, 0, inputs->filter_ctx, (unsigned)inputs->pad_idx) < 0 ||
                      lavfi.avfilter_link(outputs->filter_ctx, (unsigned)outputs->pad_idx, g->sink, 0) < 0))
        code = AVERROR(EMLINK);
    lavfi.avfilter_inout_free(&inputs);
    lavfi.avfilter_inout_free(&outputs);
    av_free(text);
    return code;
}

static int build(nvt_filter_graph *g, const nvt_filter_graph_params *p)
{
    bool audio = g->type == AVMEDIA_TYPE_AUDIO;
    g->graph = lavfi.avfilter_graph_alloc();
    if (!g->graph)
        return AVERROR(ENOMEM);
    if (audio) /* or each track would start a thread for each core */
        g->graph->nb_threads = 1;
    int code = lavfi.avfilter_graph_create_filter(&g->source, lavfi.avfilter_get_by_name(audio ? "abuffer" : "buffer"),
                                                  "in", p->source, NULL, g->graph);
    if (code >= 0)
        code = lavfi.avfilter_graph_create_filter(
            &g->sink, lavfi.avfilter_get_by_name(audio ? "abuffersink" : "buffersink"), "out", NULL, NULL, g->graph);
    if (code >= 0)
        code = link_chain(g, p->before);
    return code >= 0 ? lavfi.avfilter_graph_config(g->graph, NULL) : code;
}

static nvt_status fail(const nvt_filter_graph *g, nvt_status status, int code, nvt_error *err)
{
    if (code == AVERROR(ENOMEM))
        return nvt_no_memory(err);
    bool audio = g->type == AVMEDIA_TYPE_AUDIO;
    const char *ends = audio ? "it must take one audio track and give one" : "it must take one video and give one";
    return nvt_fail(err, status, "%s=%.200s: %s; try it with ffmpeg -%cf, or see FFmpeg's reason with --verbose",
                    option_name(g->type), g->chain, code == AVERROR(EMLINK) ? ends : av_err2str(code),
                    audio ? 'a' : 'v');
}

static nvt_filter_graph_output describe(const nvt_filter_graph *g)
{
    nvt_filter_graph_output output = {.time_base = lavfi.av_buffersink_get_time_base(g->sink),
                                      .format = lavfi.av_buffersink_get_format(g->sink)};
    if (g->type == AVMEDIA_TYPE_AUDIO) {
        output.sample_rate = lavfi.av_buffersink_get_sample_rate(g->sink);
        output.channels = lavfi.av_buffersink_get_channels(g->sink);
    } else {
        output.width = lavfi.av_buffersink_get_w(g->sink);
        output.height = lavfi.av_buffersink_get_h(g->sink);
        output.pixel_aspect = lavfi.av_buffersink_get_sample_aspect_ratio(g->sink);
        output.frame_rate = lavfi.av_buffersink_get_frame_rate(g->sink);
    }
    return output;
}

nvt_status nvt_filter_graph_open(const nvt_filter_graph_params *params, nvt_filter_graph **graph,
                                 nvt_filter_graph_output *output, nvt_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *graph = NULL;
    pthread_once(&once, load);
    if (!loaded)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "%s needs " LIBRARY
                        ", which cannot be loaded; install libavfilter-dev, or the library's own package",
                        option_name(params->type));
    nvt_filter_graph *g = *graph = malloc(sizeof *g);
    if (!g)
        return nvt_no_memory(err);
    *g = (nvt_filter_graph){.type = params->type, .chain = params->chain};
    int code = build(g, params);
    nvt_status status = code < 0 ? fail(g, NVT_ERR_INVALID, code, err) : NVT_OK;
    if (status == NVT_OK)
        *output = describe(g);
    else
        nvt_filter_graph_close(graph);
    return status;
}

static nvt_status check(const nvt_filter_graph *g, int code, nvt_error *err)
{
    return code >= 0 ? NVT_OK : code == AVERROR_EOF ? NVT_END : fail(g, NVT_ERR_INPUT, code, err);
}

nvt_status nvt_filter_graph_send(nvt_filter_graph *g, AVFrame *frame, nvt_error *err)
{
    int code = lavfi.av_buffersrc_add_frame(g->source, frame);
    if (frame)
        av_frame_unref(frame);
    return check(g, code, err);
}

nvt_status nvt_filter_graph_receive(nvt_filter_graph *g, AVFrame *frame, nvt_error *err)
{
    int code = lavfi.av_buffersink_get_frame(g->sink, frame);
    return code == AVERROR(EAGAIN) ? NVT_AGAIN : check(g, code, err);
}

void nvt_filter_graph_close(nvt_filter_graph **graph)
{
    if (*graph)
        lavfi.avfilter_graph_free(&(*graph)->graph);
    free(*graph);
    *graph = NULL;
}

#else

nvt_status nvt_filter_graph_open(const nvt_filter_graph_params *params, nvt_filter_graph **graph,
                                 nvt_filter_graph_output *output, nvt_error *err)
{
    (void)output;
    *graph = NULL;
    return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                    "%s needs libavfilter, which this build lacks; install libavfilter-dev, and build again",
                    option_name(params->type));
}

nvt_status nvt_filter_graph_send(nvt_filter_graph *graph, AVFrame *frame, nvt_error *err)
{
    (void)graph, (void)frame, (void)err;
    return NVT_END;
}

nvt_status nvt_filter_graph_receive(nvt_filter_graph *graph, AVFrame *frame, nvt_error *err)
{
    (void)graph, (void)frame, (void)err;
    return NVT_END;
}

void nvt_filter_graph_close(nvt_filter_graph **graph)
{
    *graph = NULL;
}

#endif
