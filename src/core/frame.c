#include "core/frame.h"

#include "core/error.h"
#include "core/watch.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_SIDE_BYTES = 4 << 20, MAX_SIDE_ENTRIES = 256, MAX_CAPTION_TRIPLETS = 31, UUID_BYTES = 16 };

static const nvt_format_info formats[] = {
    [NVT_FORMAT_NV12] = {2, {1, 2}, 1, 1, 8, false},
    [NVT_FORMAT_P010] = {2, {2, 4}, 1, 1, 10, false},
    [NVT_FORMAT_YUV420] = {3, {1, 1, 1}, 1, 1, 8, false},
    [NVT_FORMAT_YUV420_10] = {3, {2, 2, 2}, 1, 1, 10, false},
    [NVT_FORMAT_YUV422] = {3, {1, 1, 1}, 1, 0, 8, false},
    [NVT_FORMAT_YUV422_10] = {3, {2, 2, 2}, 1, 0, 10, false},
    [NVT_FORMAT_YUV444] = {3, {1, 1, 1}, 0, 0, 8, false},
    [NVT_FORMAT_YUV444_10] = {3, {2, 2, 2}, 0, 0, 10, false},
    [NVT_FORMAT_YUV444_16] = {3, {2, 2, 2}, 0, 0, 16, false},
    [NVT_FORMAT_VUYA] = {1, {4}, 0, 0, 8, false},
    [NVT_FORMAT_RGBA] = {1, {4}, 0, 0, 8, true},
    [NVT_FORMAT_BGRA] = {1, {4}, 0, 0, 8, true},
    [NVT_FORMAT_RGB10A2] = {1, {4}, 0, 0, 10, true},
    [NVT_FORMAT_GBR] = {3, {1, 1, 1}, 0, 0, 8, true},
    [NVT_FORMAT_GBR_16] = {3, {2, 2, 2}, 0, 0, 16, true},
};

const nvt_format_info *nvt_format_describe(nvt_format format)
{
    return format > 0 && (size_t)format < NVT_COUNT(formats) ? &formats[format] : NULL;
}

static int subsample(int length, int shift)
{
    return (length + (1 << shift) - 1) >> shift;
}

int nvt_plane_bytes(const nvt_image *image, int plane)
{
    const nvt_format_info *info = &formats[image->format];
    return subsample(image->width, plane ? info->shift_x : 0) * info->bytes[plane];
}

int nvt_plane_rows(const nvt_image *image, int plane)
{
    return subsample(image->height, plane ? formats[image->format].shift_y : 0);
}

static nvt_status check_image(const nvt_image *image, nvt_error *err)
{
    const nvt_format_info *info = nvt_format_describe(image->format);
    if (!info)
        return nvt_fail(err, NVT_ERR_INVALID, "%d is no pixel format; use an NVT_FORMAT_ value", (int)image->format);
    if (image->width < 1 || image->height < 1 || image->width > NVT_MAX_SIDE || image->height > NVT_MAX_SIDE)
        return nvt_fail(err, NVT_ERR_INVALID, "a frame of %dx%d: each side must be from 1 to %d", image->width,
                        image->height, NVT_MAX_SIDE);
    for (int plane = 0; plane < info->planes; plane++) {
        if (!image->planes[plane])
            return nvt_fail(err, NVT_ERR_INVALID, "plane %d is NULL, but this format has %d", plane, info->planes);
        if (image->strides[plane] < nvt_plane_bytes(image, plane))
            return nvt_fail(err, NVT_ERR_INVALID, "plane %d has a stride of %d, but its rows take %d bytes", plane,
                            image->strides[plane], nvt_plane_bytes(image, plane));
    }
    return NVT_OK;
}

void nvt_frame_init(nvt_frame *frame, const nvt_image *image, nvt_memory memory, nvt_release_fn *release, void *user)
{
    *frame = (nvt_frame){.refs = 1,
                         .image = *image,
                         .color = NVT_NO_COLOR,
                         .memory = memory,
                         .props.pts = NVT_NO_PTS,
                         .release = release,
                         .user = user,
                         .embedded = true};
}

nvt_status nvt_frame_wrap(const nvt_image *image, nvt_release_fn *release, void *user, nvt_frame **frame,
                          nvt_error *err)
{
    if (!image || !frame)
        return nvt_null_argument(err);
    *frame = NULL;
    nvt_status status = check_image(image, err);
    if (status != NVT_OK)
        return status;
    if (!(*frame = malloc(sizeof **frame)))
        return nvt_no_memory(err);
    nvt_frame_init(*frame, image, NVT_MEMORY_HOST, release, user);
    (*frame)->embedded = false;
    return NVT_OK;
}

nvt_status nvt_frame_wrap_cuda(const nvt_image *image, void *context, void *stream, nvt_release_fn *release, void *user,
                               nvt_frame **frame, nvt_error *err)
{
    if (!context)
        return nvt_null_argument(err);
    nvt_status status = nvt_frame_wrap(image, release, user, frame, err);
    if (status != NVT_OK)
        return status;
    (*frame)->memory = NVT_MEMORY_CUDA;
    (*frame)->cuda_context = context;
    (*frame)->cuda_stream = stream;
    return NVT_OK;
}

nvt_frame *nvt_frame_ref(nvt_frame *frame)
{
    if (frame)
        atomic_fetch_add(&frame->refs, 1);
    return frame;
}

void nvt_frame_unref(nvt_frame **pointer)
{
    nvt_frame *frame = pointer ? *pointer : NULL;
    if (!frame)
        return;
    *pointer = NULL;
    if (atomic_fetch_sub(&frame->refs, 1) != 1)
        return;
    nvt_side_data_unref(&frame->props.side_data);
    bool embedded = frame->embedded; /* a pool may lend the frame again during release */
    if (frame->release && frame->internal) {
        frame->release(frame->user);
    } else if (frame->release) {
        nvt_activity before = nvt_watch_set(NVT_UNTIMED);
        frame->release(frame->user);
        nvt_watch_set(before);
    }
    if (!embedded)
        free(frame);
}

const nvt_image *nvt_frame_image(const nvt_frame *frame)
{
    return frame ? &frame->image : NULL;
}

void nvt_frame_set_time(nvt_frame *frame, int64_t pts, int64_t duration)
{
    if (!frame)
        return;
    frame->props.pts = pts;
    frame->props.duration = duration;
}

void nvt_frame_set_opaque(nvt_frame *frame, void *opaque)
{
    if (frame)
        frame->props.opaque = opaque;
}

void nvt_frame_set_flags(nvt_frame *frame, unsigned flags)
{
    if (frame)
        frame->props.flags = flags;
}

/* What the type's size must be, or NULL if this one is right. */
static const char *size_rule(nvt_side_type type, size_t size)
{
    switch (type) {
    case NVT_SIDE_CAPTIONS:
        return size % 3 == 0 && size / 3 <= MAX_CAPTION_TRIPLETS ? NULL : "captions are up to 31 triplets of bytes";
    case NVT_SIDE_MASTERING_DISPLAY:
        return size == sizeof(nvt_mastering_display) ? NULL : "pass one nvt_mastering_display";
    case NVT_SIDE_LIGHT_LEVEL:
        return size == sizeof(nvt_light_level) ? NULL : "pass one nvt_light_level";
    case NVT_SIDE_USER_SEI:
        return size >= UUID_BYTES ? NULL : "user data starts with a 16-byte UUID";
    case NVT_SIDE_REGIONS:
        return size % sizeof(nvt_region) == 0 ? NULL : "pass an array of nvt_region";
    case NVT_SIDE_QP_MAP:
        return NULL;
    case NVT_SIDE_LTR_MARK:
    case NVT_SIDE_LTR_USE:
        return size == sizeof(uint32_t) ? NULL : "pass one uint32_t";
    }
    return "there is no such type; use an NVT_SIDE_ value";
}

nvt_status nvt_frame_add_side_data(nvt_frame *frame, nvt_side_type type, const void *data, size_t size, nvt_error *err)
{
    if (!frame || !data)
        return nvt_null_argument(err);
    const char *rule = size == 0 || size > MAX_SIDE_BYTES ? "it must be from 1 byte to 4 MiB" : size_rule(type, size);
    int entries = 0;
    for (const nvt_side_data *entry = frame->props.side_data; entry; entry = entry->next)
        if (++entries == MAX_SIDE_ENTRIES)
            rule = "a frame takes 256 pieces at most; wrap the pixels anew for each use";
    if (rule)
        return nvt_fail(err, NVT_ERR_INVALID, "side data of type %d and %zu bytes: %s", (int)type, size, rule);
    nvt_side_data *entry = malloc(sizeof *entry + size);
    if (!entry)
        return nvt_no_memory(err);
    *entry = (nvt_side_data){.refs = 1, .next = frame->props.side_data, .type = type, .size = size};
    memcpy(entry->data, data, size);
    frame->props.side_data = entry;
    return NVT_OK;
}

nvt_side_data *nvt_side_data_ref(nvt_side_data *list)
{
    if (list)
        atomic_fetch_add(&list->refs, 1);
    return list;
}

void nvt_side_data_unref(nvt_side_data **list)
{
    nvt_side_data *entry = *list;
    *list = NULL;
    while (entry && atomic_fetch_sub(&entry->refs, 1) == 1) {
        nvt_side_data *next = entry->next;
        free(entry);
        entry = next;
    }
}

const nvt_side_data *nvt_side_data_find(const nvt_side_data *list, nvt_side_type type)
{
    while (list && list->type != type)
        list = list->next;
    return list;
}
