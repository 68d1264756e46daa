#include "transcode/video/frame_import.h"
#include "transcode/common/caller_frame.h"

#include "core/error.h"
#include "core/pixel_format.h"
#include "transcode/video/nvdec.h"

#include <libavutil/hwcontext.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include <math.h>

static enum AVPixelFormat layout_of(const AVFrame *picture)
{
    if (picture->format != AV_PIX_FMT_CUDA)
        return picture->format;
    return ((const AVHWFramesContext *)picture->hw_frames_ctx->data)->sw_format;
}

static bool is_rgb(const AVPixFmtDescriptor *format)
{
    return (format->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_FLOAT)) ||
           !strncmp(format->name, "xyz", 3);
}

bool nvt_frame_importer_is_linear(const AVFrame *picture)
{
    return (av_pix_fmt_desc_get(layout_of(picture))->flags & AV_PIX_FMT_FLAG_FLOAT) &&
           (picture->color_trc == AVCOL_TRC_LINEAR || picture->color_trc == AVCOL_TRC_UNSPECIFIED);
}

nvt_format nvt_frame_importer_format(const AVFrame *picture)
{
    const nvt_caller_frame *held = nvt_caller_frame_in(picture->buf[0]);
    if (held)
        return held->frame->image.format;
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(layout_of(picture));
    bool deep = format->comp[0].depth > 8;
    if (picture->format == AV_PIX_FMT_CUDA) /* NVDEC has these four layouts, under more names */
        return format->log2_chroma_h ? (deep ? NVT_FORMAT_P010 : NVT_FORMAT_NV12)
                                     : (deep ? NVT_FORMAT_YUV444_16 : NVT_FORMAT_YUV444);
    nvt_format same = nvt_format_from_av(picture->format);
    if (same)
        return same;
    if (is_rgb(format))
        return deep ? NVT_FORMAT_GBR_16 : NVT_FORMAT_BGRA;
    if (format->nb_components < 3 || (format->log2_chroma_w && format->log2_chroma_h))
        return deep ? NVT_FORMAT_YUV420_10 : NVT_FORMAT_YUV420;
    if (format->log2_chroma_w)
        return deep ? NVT_FORMAT_YUV422_10 : NVT_FORMAT_YUV422;
    return deep ? NVT_FORMAT_YUV444_10 : NVT_FORMAT_YUV444;
}

/* @p known has a bit for each code of H.273 that means something. */
static int choose_code(int stated, int fallback, uint32_t known)
{
    return stated >= 0 && stated < 32 && (known >> stated & 1)         ? stated
           : fallback >= 0 && fallback < 32 && (known >> fallback & 1) ? fallback
                                                                       : NVT_COLOR_UNSPECIFIED;
}

nvt_color nvt_frame_importer_color(const AVFrame *picture, nvt_color fallback)
{
    enum { MATRICES = 0x7ff2, PRIMARIES = 0x401ff2, TRANSFERS = 0x7fff2 };
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(layout_of(picture));
    nvt_color color = {choose_code(picture->colorspace, fallback.matrix, MATRICES),
                       choose_code(picture->color_primaries, fallback.primaries, PRIMARIES),
                       choose_code(picture->color_trc, fallback.transfer, TRANSFERS),
                       picture->color_range ? (int)picture->color_range : fallback.range};
    if (is_rgb(format))
        color.matrix = NVT_COLOR_GBR;
    if (nvt_frame_importer_is_linear(picture))
        color.transfer = AVCOL_TRC_IEC61966_2_1;
    if (is_rgb(format) || !strncmp(format->name, "yuvj", 4))
        color.range = NVT_RANGE_FULL;
    if (color.range != NVT_RANGE_FULL && color.range != NVT_RANGE_LIMITED)
        color.range = format->nb_components < 3 ? NVT_RANGE_FULL : NVT_RANGE_LIMITED;
    return color;
}

static bool make_scaler(nvt_frame_importer *importer, const AVFrame *from, const AVFrame *to)
{
    if (importer->scaler && importer->format == from->format && importer->width == from->width &&
        importer->height == from->height)
        return true;
    nvt_frame_importer_free(importer);
    struct SwsContext *scaler = sws_alloc_context();
    if (!scaler)
        return false;
    /* Equal ranges leave the levels alone; swscale takes grey to be full range whatever it is told. */
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(from->format);
    bool full = format->nb_components < 3 || nvt_frame_importer_color(from, NVT_NO_COLOR).range == NVT_RANGE_FULL;
    const struct {
        const char *name;
        int value;
    } options[] = {
        {"srcw", from->width},
        {"srch", from->height},
        {"dstw", from->width},
        {"dsth", from->height},
        {"src_format", from->format},
        {"dst_format", to->format},
        {"src_range", full},
        {"dst_range", full},
        {"sws_flags", SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP},
    };
    for (size_t i = 0; i < NVT_COUNT(options); i++)
        av_opt_set_int(scaler, options[i].name, options[i].value, 0);
    *importer = (nvt_frame_importer){scaler, from->format, from->width, from->height, NULL};
    if (sws_init_context(scaler, NULL, NULL) < 0)
        nvt_frame_importer_free(importer);
    return importer->scaler;
}

static nvt_status apply_srgb_curve(nvt_frame_importer *importer, AVFrame *picture, nvt_error *err)
{
    uint16_t *curve = importer->curve;
    if (!curve && !(curve = malloc((UINT16_MAX + 1) * sizeof *curve)))
        return nvt_no_memory(err);
    for (int i = 0; !importer->curve && i <= UINT16_MAX; i++) {
        double light = (double)i / UINT16_MAX;
        curve[i] =
            (uint16_t)lround(UINT16_MAX * (light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055));
    }
    importer->curve = curve;
    for (int plane = 0; plane < 3; plane++) {
        for (int y = 0; y < picture->height; y++) {
            uint16_t *row = (uint16_t *)(picture->data[plane] + (ptrdiff_t)y * picture->linesize[plane]);
            for (int x = 0; x < picture->width; x++)
                row[x] = curve[row[x]];
        }
    }
    return NVT_OK;
}

static nvt_status convert(nvt_frame_importer *importer, const AVFrame *from, AVFrame *to, nvt_error *err)
{
    bool copy = nvt_format_from_av(from->format);
    to->format = copy ? from->format : nvt_format_to_av(nvt_frame_importer_format(from));
    to->width = from->width;
    to->height = from->height;
    if (av_frame_get_buffer(to, 0) < 0)
        return nvt_no_memory(err);
    int result = copy                              ? av_frame_copy(to, from)
                 : make_scaler(importer, from, to) ? sws_scale(importer->scaler, (const uint8_t *const *)from->data,
                                                               from->linesize, 0, from->height, to->data, to->linesize)
                                                   : -1;
    if (result < 0)
        return nvt_fail(err, NVT_ERR_INPUT,
                        "pictures of %dx%d in %s cannot be converted; save the video in another format", from->width,
                        from->height, av_get_pix_fmt_name(from->format));
    return nvt_frame_importer_is_linear(from) ? apply_srgb_curve(importer, to, err) : NVT_OK;
}

/* FFmpeg cannot crop the left and top of a picture in CUDA memory, and leaves that to us. */
static nvt_image image_of(const AVFrame *picture)
{
    int left = (int)picture->crop_left, top = (int)picture->crop_top;
    nvt_image image = {
        .format = nvt_frame_importer_format(picture), .width = picture->width - left, .height = picture->height - top};
    const nvt_format_info *info = nvt_format_describe(image.format);
    for (int i = 0; i < info->planes; i++) {
        image.strides[i] = picture->linesize[i];
        image.planes[i] = picture->data[i] + (ptrdiff_t)(top >> (i ? info->shift_y : 0)) * picture->linesize[i] +
                          (ptrdiff_t)(left >> (i ? info->shift_x : 0)) * info->bytes[i];
    }
    return image;
}

static void release(void *user)
{
    AVFrame *picture = user;
    av_frame_free(&picture);
}

static nvt_status wrap(AVFrame *picture, nvt_frame **frame, nvt_error *err)
{
    nvt_image image = image_of(picture);
    nvt_context *context = nvt_nvdec_context(picture);
    if (!context)
        return nvt_frame_wrap(&image, release, picture, frame, err);
    return nvt_frame_wrap_cuda(&image, nvt_context_cuda(context), nvt_nvdec_stream(picture), release, picture, frame,
                               err);
}

nvt_status nvt_frame_importer_run(nvt_frame_importer *importer, const AVFrame *picture, nvt_color fallback,
                                  nvt_frame **frame, nvt_error *err)
{
    if (nvt_caller_frame_in(picture->buf[0])) {
        nvt_status status = nvt_caller_frame_share(picture, frame, err);
        if (status == NVT_OK)
            (*frame)->color = nvt_frame_importer_color(picture, fallback);
        return status;
    }
    AVFrame *own = av_frame_alloc();
    if (!own)
        return nvt_no_memory(err);
    bool upright = picture->linesize[0] > 0 && picture->linesize[1] >= 0;
    bool usable = picture->format == AV_PIX_FMT_CUDA || (upright && nvt_format_from_av(picture->format));
    nvt_status status = !usable                          ? convert(importer, picture, own, err)
                        : av_frame_ref(own, picture) < 0 ? nvt_no_memory(err)
                                                         : NVT_OK;
    if (status == NVT_OK)
        status = wrap(own, frame, err);
    if (status != NVT_OK) {
        av_frame_free(&own);
        return status;
    }
    (*frame)->internal = true;
    (*frame)->color = nvt_frame_importer_color(picture, fallback);
    return NVT_OK;
}

void nvt_frame_importer_free(nvt_frame_importer *importer)
{
    sws_freeContext(importer->scaler);
    free(importer->curve);
    *importer = (nvt_frame_importer){0};
}
