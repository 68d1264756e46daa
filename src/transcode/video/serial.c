/* The video path of a job that is not cut into chunks. */
#include "core/error.h"
#include "transcode/video/video_path.h"

typedef struct serial_path {
    nvt_video_path base;
    nvt_pipeline *pipeline;
} serial_path;

static nvt_pipeline *pipeline_of(const nvt_video_path *path)
{
    return ((const serial_path *)path)->pipeline;
}

static nvt_status describe(const nvt_video_path *path, int rung, AVStream *stream, nvt_error *err)
{
    return nvt_encoder_group_describe(nvt_pipeline_encoder_group(pipeline_of(path)), rung, stream, err);
}

static nvt_status feed(nvt_video_path *path, AVPacket *packet, nvt_error *err)
{
    return nvt_pipeline_feed(pipeline_of(path), packet, err);
}

static void fill_report(const nvt_video_path *path, nvt_report *report)
{
    nvt_placement placement = nvt_pipeline_placement(pipeline_of(path));
    report->backend = nvt_backend_name(placement.backend);
    report->gpu = placement.gpu;
    report->decoder = nvt_pipeline_outcome(pipeline_of(path)).on_gpu ? "nvdec" : "software";
    report->chunks = 1;
}

static bool tell_losses(const nvt_video_path *path, nvt_message_list *losses)
{
    return nvt_pipeline_tell(pipeline_of(path), losses);
}

static void close_path(nvt_video_path *path)
{
    nvt_pipeline_close(&((serial_path *)path)->pipeline);
    free(path);
}

nvt_status nvt_serial_open(nvt_pipeline **pipeline, const nvt_video_params *video, nvt_video_path **path,
                           nvt_error *err)
{
    static const nvt_video_path_ops ops = {describe, feed, NULL, fill_report, tell_losses, close_path};
    serial_path *serial = malloc(sizeof *serial);
    if (!serial) {
        nvt_pipeline_close(pipeline);
        return nvt_no_memory(err);
    }
    *serial = (serial_path){{&ops, .cancel_truncates = video->constant_rate}, *pipeline};
    *pipeline = NULL;
    *path = &serial->base;
    return NVT_OK;
}
