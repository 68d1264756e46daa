#include "input.h"

#include "cuda_memory.h"
#include "pool.h"
#include "properties.h"

#include <string.h>

enum { ALL = GST_NVT_H264 | GST_NVT_H265 | GST_NVT_AV1, DEEP = GST_NVT_H265 | GST_NVT_AV1, MAX_CAPTION_BYTES = 31 * 3 };

enum { WRAPPED = -1 };

static const GstNvtRawFormat formats[] = {
    {GST_VIDEO_FORMAT_NV12, NVT_FORMAT_NV12, "nv12", false, ALL, WRAPPED},
    {GST_VIDEO_FORMAT_I420, NVT_FORMAT_YUV420, "yuv420", false, ALL, WRAPPED},
    {GST_VIDEO_FORMAT_YV12, NVT_FORMAT_YUV420, "yuv420", false, ALL, WRAPPED},
    {GST_VIDEO_FORMAT_P010_10LE, NVT_FORMAT_P010, "p010", false, DEEP, WRAPPED},
    {GST_VIDEO_FORMAT_I420_10LE, NVT_FORMAT_YUV420_10, "yuv420-10", false, DEEP, WRAPPED},
    {GST_VIDEO_FORMAT_Y444, NVT_FORMAT_YUV444, "yuv444", true, GST_NVT_H264 | GST_NVT_H265, WRAPPED},
    {GST_VIDEO_FORMAT_Y444_16LE, NVT_FORMAT_YUV444_16, "yuv444-16", true, GST_NVT_H265, WRAPPED},
    {GST_VIDEO_FORMAT_GBR, NVT_FORMAT_GBR, "gbr", true, GST_NVT_H265, WRAPPED},
#if GST_CHECK_VERSION(1, 24, 0)
    {GST_VIDEO_FORMAT_GBR_16LE, NVT_FORMAT_GBR_16, "gbr-16", true, GST_NVT_H265, WRAPPED},
#endif
    {GST_VIDEO_FORMAT_VUYA, NVT_FORMAT_VUYA, "vuya", false, ALL, WRAPPED},
    {GST_VIDEO_FORMAT_RGBA, NVT_FORMAT_RGBA, "rgba", false, ALL, WRAPPED},
    {GST_VIDEO_FORMAT_RGBx, NVT_FORMAT_RGBA, "rgba", false, ALL, WRAPPED},
    {GST_VIDEO_FORMAT_BGRA, NVT_FORMAT_BGRA, "bgra", false, ALL, WRAPPED},
    {GST_VIDEO_FORMAT_BGRx, NVT_FORMAT_BGRA, "bgra", false, ALL, WRAPPED},
    {GST_VIDEO_FORMAT_RGB10A2_LE, NVT_FORMAT_RGB10A2, "rgb10a2", false, DEEP, WRAPPED},
    {GST_VIDEO_FORMAT_YUY2, NVT_FORMAT_YUV422, "yuv422", false, ALL, NVT_CHANNELS_YUYV},
    {GST_VIDEO_FORMAT_UYVY, NVT_FORMAT_YUV422, "yuv422", false, ALL, NVT_CHANNELS_UYVY},
    {GST_VIDEO_FORMAT_RGB, NVT_FORMAT_GBR, "gbr", false, ALL, NVT_CHANNELS_RGB},
    {GST_VIDEO_FORMAT_BGR, NVT_FORMAT_GBR, "gbr", false, ALL, NVT_CHANNELS_BGR},
    {GST_VIDEO_FORMAT_GRAY8, NVT_FORMAT_GBR, "gbr", false, ALL, NVT_CHANNELS_GREY},
};

const GstNvtRawFormat *gst_nvt_raw_format_at(size_t index)
{
    return index < G_N_ELEMENTS(formats) ? &formats[index] : NULL;
}

const GstNvtRawFormat *gst_nvt_raw_format(const GstVideoInfo *info)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i].format == GST_VIDEO_INFO_FORMAT(info))
            return &formats[i];
    return NULL;
}

/* Other encoders each read "delta-qp" from a parameter of their own name; any will do here. */
static int region_offset(GstNvtEnc *self, const GstVideoRegionOfInterestMeta *meta)
{
    int offset;
    for (const GList *parameter = meta->params; parameter; parameter = parameter->next)
        if (gst_structure_get_int(parameter->data, "delta-qp", &offset))
            return CLAMP(offset, -51, 51);
    return gst_nvt_property_number(self, "roi-delta-qp");
}

/* The nvt_region of each meta that changes the QP and lies in the picture; NULL if there is none. */
static GArray *find_regions(GstNvtEnc *self, GstBuffer *buffer)
{
    guint width = self->input->info.width, height = self->input->info.height;
    GArray *regions = NULL;
    gpointer state = NULL;
    GstMeta *any;
    while ((any = gst_buffer_iterate_meta_filtered(buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
        const GstVideoRegionOfInterestMeta *meta = (GstVideoRegionOfInterestMeta *)any;
        int offset = region_offset(self, meta);
        if (offset == 0 || meta->x >= width || meta->y >= height || meta->w == 0 || meta->h == 0)
            continue;
        nvt_region region = {meta->x, meta->y, MIN(meta->w, width - meta->x), MIN(meta->h, height - meta->y), offset};
        if (!regions)
            regions = g_array_new(FALSE, FALSE, sizeof region);
        g_array_append_val(regions, region);
    }
    return regions;
}

bool gst_nvt_input_has_regions(GstNvtEnc *self, GstBuffer *buffer)
{
    g_autoptr(GArray) regions = find_regions(self, buffer);
    return regions != NULL;
}

static nvt_status add_regions(GstNvtEnc *self, GstBuffer *buffer, nvt_frame *picture, nvt_error *err)
{
    g_autoptr(GArray) regions = self->takes_regions ? find_regions(self, buffer) : NULL;
    if (!regions)
        return NVT_OK;
    return nvt_frame_add_side_data(picture, NVT_SIDE_REGIONS, regions->data, regions->len * sizeof(nvt_region), err);
}

static nvt_status add_captions(GstNvtEnc *self, GstBuffer *buffer, nvt_frame *picture, nvt_error *err)
{
    guint8 triplets[MAX_CAPTION_BYTES];
    size_t size = 0;
    gpointer state = NULL;
    GstMeta *any;
    while ((any = gst_buffer_iterate_meta_filtered(buffer, &state, GST_VIDEO_CAPTION_META_API_TYPE))) {
        const GstVideoCaptionMeta *meta = (GstVideoCaptionMeta *)any;
        if (meta->caption_type != GST_VIDEO_CAPTION_TYPE_CEA708_RAW)
            continue;
        size_t part = MIN(meta->size / 3 * 3, sizeof triplets - size);
        if (part < meta->size)
            GST_WARNING_OBJECT(self, "a picture holds up to 31 whole caption triplets; the rest is left out");
        memcpy(triplets + size, meta->data, part);
        size += part;
    }
    if (size == 0 || gst_nvt_property_number(self, "cc-insert") == GST_NVT_CAPTIONS_DISABLED)
        return NVT_OK;
    return nvt_frame_add_side_data(picture, NVT_SIDE_CAPTIONS, triplets, size, err);
}

/* The library repeats these at each key frame. */
static nvt_status add_hdr(GstNvtEnc *self, nvt_frame *picture, nvt_error *err)
{
    nvt_status status = NVT_OK;
    GstVideoMasteringDisplayInfo info;
    if (gst_video_mastering_display_info_from_caps(&info, self->input_caps)) {
        const GstVideoMasteringDisplayInfoCoordinates *rgb = info.display_primaries;
        nvt_mastering_display display = {{rgb[0].x, rgb[0].y},
                                         {rgb[1].x, rgb[1].y},
                                         {rgb[2].x, rgb[2].y},
                                         {info.white_point.x, info.white_point.y},
                                         info.max_display_mastering_luminance,
                                         info.min_display_mastering_luminance};
        status = nvt_frame_add_side_data(picture, NVT_SIDE_MASTERING_DISPLAY, &display, sizeof display, err);
    }
    GstVideoContentLightLevel level;
    if (status == NVT_OK && gst_video_content_light_level_from_caps(&level, self->input_caps)) {
        nvt_light_level light = {level.max_content_light_level, level.max_frame_average_light_level};
        status = nvt_frame_add_side_data(picture, NVT_SIDE_LIGHT_LEVEL, &light, sizeof light, err);
    }
    return status;
}

static void unmap(void *mapped)
{
    gst_video_frame_unmap(mapped);
    g_free(mapped);
}

/* Mapping checks the size of a buffer that has no GstVideoMeta, but believes any meta. */
static bool fits_its_memory(const GstVideoFrame *mapped)
{
    for (guint i = 0; i < GST_VIDEO_FRAME_N_COMPONENTS(mapped); i++) {
        guint plane = GST_VIDEO_FRAME_COMP_PLANE(mapped, i);
        const GstMapInfo *map = &mapped->map[mapped->meta ? plane : 0];
        if (!map->memory)
            continue; /* the meta has a way of its own to map, as that of VA-API has, and tells no size */
        gint64 last = (gint64)GST_VIDEO_FRAME_COMP_STRIDE(mapped, i) * (GST_VIDEO_FRAME_COMP_HEIGHT(mapped, i) - 1);
        gint64 row = (gint64)GST_VIDEO_FRAME_COMP_PSTRIDE(mapped, i) * GST_VIDEO_FRAME_COMP_WIDTH(mapped, i);
        gint64 start = (guint8 *)mapped->data[plane] - map->data;
        if (start + MIN(last, 0) < 0 || start + MAX(last, 0) + row > (gint64)map->size)
            return false;
    }
    return true;
}

static bool is_bottom_up(const GstVideoFrame *mapped)
{
    for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES(mapped); i++)
        if (GST_VIDEO_FRAME_PLANE_STRIDE(mapped, i) < 0)
            return true;
    return false;
}

/* The library takes no negative stride. */
static bool make_top_down(GstVideoFrame *mapped, const GstVideoInfo *info)
{
    g_autoptr(GstBuffer) buffer = gst_buffer_new_allocate(NULL, info->size, NULL);
    GstVideoFrame copy;
    if (!gst_video_frame_map(&copy, info, buffer, GST_MAP_READWRITE))
        return false;
    for (guint i = 0; i < GST_VIDEO_FRAME_N_COMPONENTS(&copy); i++) {
        guint plane = GST_VIDEO_FRAME_COMP_PLANE(&copy, i);
        size_t bytes = GST_VIDEO_FRAME_COMP_PSTRIDE(&copy, i) * GST_VIDEO_FRAME_COMP_WIDTH(&copy, i);
        for (ptrdiff_t y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT(&copy, i); y++)
            memcpy((guint8 *)copy.data[plane] + y * copy.info.stride[plane],
                   (guint8 *)mapped->data[plane] + y * mapped->info.stride[plane], bytes);
    }
    gst_video_frame_unmap(mapped);
    *mapped = copy;
    return true;
}

static GstVideoFrame *map_buffer(GstNvtEnc *self, GstBuffer *buffer, GstMapFlags flags)
{
    const GstVideoInfo *info = &self->input->info;
    const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    if (meta && (meta->format != GST_VIDEO_INFO_FORMAT(info) || (int)meta->width < info->width ||
                 (int)meta->height < info->height))
        return NULL;
    GstVideoFrame mapped = {0};
    if (!gst_video_frame_map(&mapped, info, buffer, GST_MAP_READ | flags))
        return NULL;
    mapped.info.width = info->width; /* a decoder's meta may count its padding */
    mapped.info.height = info->height;
    if (fits_its_memory(&mapped) && (flags || !is_bottom_up(&mapped) || make_top_down(&mapped, info)))
        return g_memdup2(&mapped, sizeof mapped);
    gst_video_frame_unmap(&mapped);
    return NULL;
}

static nvt_image describe(const GstVideoFrame *mapped)
{
    nvt_image image = {.format = gst_nvt_raw_format(&mapped->info)->native,
                       .width = GST_VIDEO_FRAME_WIDTH(mapped),
                       .height = GST_VIDEO_FRAME_HEIGHT(mapped)};
    bool v_first = GST_VIDEO_FRAME_FORMAT(mapped) == GST_VIDEO_FORMAT_YV12;
    for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES(mapped); i++) {
        guint plane = v_first && i > 0 ? 3 - i : i;
        image.planes[i] = GST_VIDEO_FRAME_PLANE_DATA(mapped, plane);
        image.strides[i] = GST_VIDEO_FRAME_PLANE_STRIDE(mapped, plane);
    }
    return image;
}

static nvt_status import(GstNvtEnc *self, const GstVideoFrame *mapped, const GstNvtCudaSource *cuda,
                         nvt_frame **picture, nvt_error *err)
{
    nvt_array array = {.size = sizeof array,
                       .data = GST_VIDEO_FRAME_PLANE_DATA(mapped, 0),
                       .channels = gst_nvt_raw_format(&mapped->info)->channels,
                       .width = GST_VIDEO_FRAME_WIDTH(mapped),
                       .height = GST_VIDEO_FRAME_HEIGHT(mapped),
                       .row_stride = GST_VIDEO_FRAME_PLANE_STRIDE(mapped, 0),
                       .pixel_stride = GST_VIDEO_FRAME_COMP_PSTRIDE(mapped, 0),
                       .channel_stride = 1,
                       .cuda = cuda->context != NULL,
                       .cuda_context = cuda->context,
                       .cuda_stream = cuda->stream};
    nvt_status status = self->importer ? NVT_OK : nvt_importer_create(&self->importer, err);
    return status == NVT_OK ? nvt_frame_import(self->importer, &array, picture, err) : status;
}

static nvt_status wrap_pixels(GstNvtEnc *self, GstBuffer *buffer, nvt_frame **picture, nvt_error *err)
{
    GstNvtCudaSource cuda = {0};
    bool on_device = gst_nvt_cuda_source(self, buffer, &cuda);
    GstVideoFrame *mapped = map_buffer(self, buffer, cuda.map_flags);
    if (!mapped) {
        *err = (nvt_error){NVT_ERR_INVALID, "a buffer does not hold the picture that its caps and GstVideoMeta "
                                            "describe; correct the element or the application that made it"};
        return err->status;
    }
    if (gst_nvt_raw_format(&mapped->info)->channels != WRAPPED) {
        nvt_status status = import(self, mapped, &cuda, picture, err);
        unmap(mapped);
        return status;
    }
    if (!on_device)
        gst_nvt_frame_pool_pin(buffer, self->encoder);
    nvt_image image = describe(mapped);
    nvt_status status = on_device ? nvt_frame_wrap_cuda(&image, cuda.context, cuda.stream, unmap, mapped, picture, err)
                                  : nvt_frame_wrap(&image, unmap, mapped, picture, err);
    if (status != NVT_OK)
        unmap(mapped);
    return status;
}

nvt_status gst_nvt_input_wrap(GstNvtEnc *self, GstVideoCodecFrame *frame, nvt_frame **picture, nvt_error *err)
{
    g_autoptr(GstBuffer) buffer = frame->input_buffer;
    frame->input_buffer = gst_buffer_new();
    gst_buffer_copy_into(frame->input_buffer, buffer, GST_BUFFER_COPY_METADATA, 0, -1);

    *picture = NULL;
    nvt_status status = wrap_pixels(self, buffer, picture, err);
    if (status == NVT_OK)
        status = add_captions(self, buffer, *picture, err);
    if (status == NVT_OK)
        status = add_regions(self, buffer, *picture, err);
    if (status == NVT_OK && !self->output)
        status = add_hdr(self, *picture, err);
    if (status != NVT_OK)
        nvt_frame_unref(picture);
    return status;
}
