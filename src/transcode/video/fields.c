#include "transcode/video/fields.h"

#include "transcode/common/av_compat.h"

#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>

#define WOVEN "nvtranscode.woven"

/* Some encoders mark whole frames as fields, and only their shape tells. */
bool nvt_is_field(enum AVCodecID codec, const AVFrame *picture)
{
    return codec == AV_CODEC_ID_HEVC && nvt_av_is_interlaced(picture) && picture->width >= 2 * picture->height;
}

bool nvt_is_woven(const AVFrame *frame)
{
    return av_dict_get(frame->metadata, WOVEN, NULL, 0);
}

static bool are_partners(const AVFrame *first, const AVFrame *second)
{
    return second->buf[0] && !nvt_av_is_key(second) && nvt_av_is_top_first(first) != nvt_av_is_top_first(second) &&
           first->format == second->format && first->width == second->width && first->height == second->height;
}

static void copy_field(AVFrame *frame, const AVFrame *field, int line)
{
    int shift = av_pix_fmt_desc_get(field->format)->log2_chroma_h;
    for (int i = 0; i < av_pix_fmt_count_planes(field->format); i++)
        av_image_copy_plane(frame->data[i] + (ptrdiff_t)line * frame->linesize[i], 2 * frame->linesize[i],
                            field->data[i], field->linesize[i], av_image_get_linesize(field->format, field->width, i),
                            field->height >> (i ? shift : 0));
}

static int weave(AVFrame *frame, AVFrame *first, AVFrame *second)
{
    frame->format = first->format;
    frame->width = first->width;
    frame->height = 2 * first->height;
    if (av_frame_get_buffer(frame, 0) < 0 || av_frame_copy_props(frame, first) < 0 ||
        av_dict_set(&frame->metadata, WOVEN, "", 0) < 0)
        return AVERROR(ENOMEM);
    copy_field(frame, first, !nvt_av_is_top_first(first));
    copy_field(frame, second, nvt_av_is_top_first(first));
    if (second != first)
        *nvt_av_duration(frame) += *nvt_av_duration(second);
    frame->decode_error_flags |= second->decode_error_flags;
    return 0;
}

int nvt_weave_fields(AVFrame *held, AVFrame *picture)
{
    if (!held->buf[0]) {
        av_frame_move_ref(held, picture);
        return AVERROR(EAGAIN);
    }
    AVFrame *frame = av_frame_alloc();
    bool paired = are_partners(held, picture);
    int result = frame ? weave(frame, held, paired ? picture : held) : AVERROR(ENOMEM);
    av_frame_unref(held);
    if (!paired)
        av_frame_move_ref(held, picture);
    av_frame_unref(picture);
    if (result == 0)
        av_frame_move_ref(picture, frame);
    av_frame_free(&frame);
    return result;
}
