#include "transcode/common/caller_frame.h"

#include "core/error.h"
#include "core/pixel_format.h"
#include "driver/guard.h"
#include "transcode/common/av_compat.h"

#define AWAIT_AT_ONCE 0.05 /* seconds between looks at the cancel */

/* Its address marks the buffers; no file can make one that has it. */
static char mark;

static void free_held(void *opaque, uint8_t *data)
{
    (void)opaque;
    nvt_caller_frame *held = (nvt_caller_frame *)data;
    nvt_fence_destroy(&held->fence);
    nvt_frame_unref(&held->frame);
    nvt_side_data_unref(&held->props.side_data);
    nvt_context_unref(&held->context);
    free(held);
}

static nvt_status check_props(const nvt_frame_props *props, nvt_error *err)
{
    if (props->flags & ~(unsigned)NVT_FRAME_IDR)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "of the frame flags a job takes only NVT_FRAME_IDR; use an encoder");
    for (const nvt_side_data *entry = props->side_data; entry; entry = entry->next)
        if (entry->type != NVT_SIDE_CAPTIONS && entry->type != NVT_SIDE_MASTERING_DISPLAY &&
            entry->type != NVT_SIDE_LIGHT_LEVEL)
            return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                            "of side data a job takes only captions and HDR data; use an encoder");
    return NVT_OK;
}

nvt_status nvt_caller_frame_pack(nvt_frame *frame, AVPacket *packet, nvt_error *err)
{
    nvt_status status = check_props(&frame->props, err);
    if (status != NVT_OK)
        return status;
    nvt_caller_frame *held = calloc(1, sizeof *held + AV_INPUT_BUFFER_PADDING_SIZE);
    packet->buf = held ? av_buffer_create((uint8_t *)held, sizeof *held + AV_INPUT_BUFFER_PADDING_SIZE, free_held,
                                          &mark, AV_BUFFER_FLAG_READONLY)
                       : NULL;
    if (!packet->buf) {
        free(held);
        return nvt_no_memory(err);
    }
    packet->data = packet->buf->data;
    packet->size = sizeof *held;
    packet->flags = AV_PKT_FLAG_KEY;
    *held = (nvt_caller_frame){.frame = nvt_frame_ref(frame), .props = frame->props};
    nvt_side_data_ref(held->props.side_data);
    if (frame->memory == NVT_MEMORY_CUDA)
        status = nvt_context_wrap(frame->cuda_context, &held->context, err);
    return status == NVT_OK ? nvt_fence_mark(&held->fence, frame, err) : status;
}

const nvt_caller_frame *nvt_caller_frame_in(const AVBufferRef *buffer)
{
    return buffer && av_buffer_get_opaque(buffer) == &mark ? (const nvt_caller_frame *)buffer->data : NULL;
}

static nvt_status run_await(void *args, nvt_error *err)
{
    const nvt_caller_frame *held = nvt_caller_frame_in(*(AVBufferRef **)args);
    return nvt_fence_poll(held->fence, nvt_deadline(AWAIT_AT_ONCE), err);
}

static void end_await(void *args)
{
    av_buffer_unref(args);
}

nvt_status nvt_caller_frame_await(const AVPacket *packet, const nvt_cancel *cancel, nvt_error *err)
{
    nvt_caller_frame *held = (nvt_caller_frame *)nvt_caller_frame_in(packet->buf);
    if (!held || !held->fence)
        return NVT_OK;
    AVBufferRef *buffer = av_buffer_ref(packet->buf);
    nvt_call call = {.run = run_await,
                     .clean_up = end_await,
                     .args = &buffer,
                     .size = sizeof buffer,
                     .gpu = nvt_context_gpu(held->context)->index};
    nvt_status status = buffer ? NVT_AGAIN : nvt_no_memory(err);
    while (status == NVT_AGAIN)
        status = nvt_cancelled(cancel) ? nvt_fail(err, NVT_ERR_CANCELLED, "the job was stopped")
                                       : nvt_guard_call(&call, err);
    if (!call.abandoned) {
        av_buffer_unref(&buffer);
        nvt_fence_destroy(&held->fence);
    }
    return status;
}

int nvt_caller_frame_unpack(const AVPacket *packet, AVFrame *picture)
{
    const nvt_caller_frame *held = nvt_caller_frame_in(packet->buf);
    const nvt_frame *frame = held->frame;
    enum AVPixelFormat format = nvt_format_to_av(frame->image.format);
    bool rgb = nvt_format_describe(frame->image.format)->rgb;
    picture->format = format != AV_PIX_FMT_NONE ? format : rgb ? AV_PIX_FMT_GBRP : AV_PIX_FMT_YUV444P;
    picture->width = frame->image.width;
    picture->height = frame->image.height;
    picture->colorspace = frame->color.matrix;
    picture->color_primaries = frame->color.primaries;
    picture->color_trc = frame->color.transfer;
    picture->color_range = frame->color.range;
    picture->pts = picture->best_effort_timestamp = packet->pts;
    *nvt_av_duration(picture) = packet->duration;
    picture->buf[0] = av_buffer_ref(packet->buf);
    const nvt_side_data *captions = nvt_side_data_find(held->props.side_data, NVT_SIDE_CAPTIONS);
    AVFrameSideData *copy =
        captions ? av_frame_new_side_data(picture, AV_FRAME_DATA_A53_CC, (int)captions->size) : NULL;
    if (copy)
        memcpy(copy->data, captions->data, captions->size);
    return picture->buf[0] && (copy || !captions) ? 0 : AVERROR(ENOMEM);
}

static void release_shared(void *buffer)
{
    av_buffer_unref(&(AVBufferRef *){buffer});
}

nvt_status nvt_caller_frame_share(const AVFrame *picture, nvt_frame **frame, nvt_error *err)
{
    const nvt_frame *original = nvt_caller_frame_in(picture->buf[0])->frame;
    AVBufferRef *buffer = av_buffer_ref(picture->buf[0]);
    *frame = buffer ? malloc(sizeof **frame) : NULL;
    if (!*frame) {
        av_buffer_unref(&buffer);
        return nvt_no_memory(err);
    }
    nvt_frame_init(*frame, &original->image, original->memory, release_shared, buffer);
    (*frame)->embedded = false;
    (*frame)->cuda_context = original->cuda_context;
    (*frame)->complete = true;
    return NVT_OK;
}
