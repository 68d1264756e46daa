#include "backend/software/picture.h"

#include "backend/qp_map.h"
#include "core/pixel_format.h"

#include <libavutil/common.h>

#include <stdlib.h>

enum { BLOCK = 16 };

static void release(void *opaque, uint8_t *data)
{
    (void)data;
    nvt_frame *pixels = opaque;
    nvt_frame_unref(&pixels);
}

/* libavcodec takes rectangles, so each block becomes one; the offset is a share of the whole QP range. */
static bool add_regions(const nvt_settings *settings, const int8_t *map, int columns, int blocks, AVFrame *frame)
{
    AVFrameSideData *side =
        av_frame_new_side_data(frame, AV_FRAME_DATA_REGIONS_OF_INTEREST, (size_t)blocks * sizeof(AVRegionOfInterest));
    if (!side)
        return false;
    int range = settings->bit_depth == NVT_DEPTH_10 ? 63 : 51;
    for (int i = 0; i < blocks; i++) {
        int left = i % columns * BLOCK, top = i / columns * BLOCK;
        ((AVRegionOfInterest *)side->data)[i] =
            (AVRegionOfInterest){.self_size = sizeof(AVRegionOfInterest),
                                 .top = top,
                                 .bottom = top + BLOCK,
                                 .left = left,
                                 .right = left + BLOCK,
                                 .qoffset = {av_clip(map[i], -range, range), range}};
    }
    return true;
}

/* Every picture gets offsets, if only zeros: x265 recycles its pictures, and with them the offsets or their absence. */
static bool add_qp_offsets(const nvt_settings *settings, const nvt_picture *picture, AVFrame *frame)
{
    int columns = (frame->width + BLOCK - 1) / BLOCK, blocks = columns * ((frame->height + BLOCK - 1) / BLOCK);
    int8_t *map = calloc((size_t)blocks, 1);
    if (map)
        nvt_qp_map_fill(picture, settings->size, BLOCK, map);
    bool added = map && add_regions(settings, map, columns, blocks, frame);
    free(map);
    return added;
}

bool nvt_software_picture(const nvt_settings *settings, const nvt_picture *picture, nvt_frame *pixels, AVFrame *frame)
{
    const nvt_image *image = &pixels->image;
    /* libavcodec copies a frame that has no buffer. */
    if (!(frame->buf[0] = av_buffer_create(image->planes[0], 0, release, pixels, AV_BUFFER_FLAG_READONLY)))
        return false;
    nvt_frame_ref(pixels);
    frame->format = nvt_format_to_av(image->format);
    frame->width = image->width;
    frame->height = image->height;
    for (int plane = 0; plane < nvt_format_describe(image->format)->planes; plane++) {
        frame->data[plane] = image->planes[plane];
        frame->linesize[plane] = image->strides[plane];
    }
    frame->pts = (int64_t)picture->id;
    frame->pict_type = picture->flags & NVT_FRAME_IDR ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
    frame->color_range = settings->color_range == NVT_RANGE_FULL ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
    return !settings->qp_map || add_qp_offsets(settings, picture, frame);
}
