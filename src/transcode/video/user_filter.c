#include "transcode/video/user_filter.h"

#include "core/error.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/filter_graph.h"

struct nvt_user_filter {
    const nvt_user_filter_params *params;
    nvt_picture_feed feed;
    AVRational time_base;
    nvt_filter_graph *graph;
    nvt_filter_graph_output output;
    int64_t last; /* the latest time that it gave, or INT64_MIN */
};

nvt_status nvt_user_filter_open(const nvt_user_filter_params *p, nvt_picture_feed feed, AVRational time_base,
                                nvt_user_filter **filter, nvt_error *err)
{
    nvt_user_filter *f = *filter = malloc(sizeof *f);
    if (!f)
        return nvt_no_memory(err);
    *f = (nvt_user_filter){.params = p, .feed = feed, .time_base = time_base, .last = INT64_MIN};
    char source[200];
    snprintf(source, sizeof source, "video_size=%dx%d:pix_fmt=%d:time_base=%d/%d:pixel_aspect=%d/%d:frame_rate=%d/%d",
             p->width, p->height, p->format, time_base.num, time_base.den, p->pixel_aspect.num, p->pixel_aspect.den,
             p->rate.num, p->rate.den);
    nvt_filter_graph_params graph = {AVMEDIA_TYPE_VIDEO, source, p->before, p->chain};
    nvt_status status = nvt_filter_graph_open(&graph, &f->graph, &f->output, err);
    if (status != NVT_OK)
        nvt_user_filter_close(filter);
    return status;
}

/* Chains differ in which times they keep true, and some put several frames at one. */
static void set_times(nvt_user_filter *f, AVFrame *frame)
{
    AVRational rate = f->output.frame_rate;
    int64_t period = av_rescale_q(1, av_inv_q(rate.num > 0 && rate.den > 0 ? rate : f->params->rate), f->time_base);
    int64_t following = f->last == INT64_MIN ? 0 : f->last + period;
    int64_t time =
        frame->pts == AV_NOPTS_VALUE ? following : av_rescale_q(frame->pts, f->output.time_base, f->time_base);
    f->last = frame->pts =
        time > f->last ? time : f->last + FFMAX(1, av_rescale_q(1, (AVRational){1, 1000}, f->time_base));
    *nvt_av_duration(frame) = FFMAX(1, period);
    frame->sample_aspect_ratio = f->output.pixel_aspect;
}

nvt_status nvt_user_filter_receive(void *filter, AVFrame *frame, nvt_error *err)
{
    nvt_user_filter *f = filter;
    nvt_status status;
    while ((status = nvt_filter_graph_receive(f->graph, frame, err)) == NVT_AGAIN) {
        status = f->feed.receive(f->feed.source, frame, err);
        if (status == NVT_OK || status == NVT_END)
            status = nvt_filter_graph_send(f->graph, status == NVT_OK ? frame : NULL, err);
        if (status != NVT_OK)
            return status;
    }
    if (status == NVT_OK)
        set_times(f, frame);
    return status;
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
    if (f && status == NVT_END)
        status = av_frame_copy_props(result, picture) < 0 ? nvt_no_memory(err) : NVT_OK;
    if (status == NVT_OK) {
        result->width = f->output.width;
        result->height = f->output.height;
        result->format = f->output.format;
        result->sample_aspect_ratio = f->output.pixel_aspect;
        AVRational stated = f->output.frame_rate;
        *rate = stated.num > 0 && stated.den > 0 && av_q2d(stated) <= 1000 ? stated : params->rate;
    }
    nvt_user_filter_close(&f);
    av_frame_free(&sample);
    return status;
}

void nvt_user_filter_close(nvt_user_filter **filter)
{
    if (*filter)
        nvt_filter_graph_close(&(*filter)->graph);
    free(*filter);
    *filter = NULL;
}
