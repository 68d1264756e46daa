/* Surfaces and output buffers. All are made when the session opens, so that a lack of memory shows there. */
#include "backend/nvenc/session.h"

#include "backend/nvenc/limits.h"
#include "core/error.h"
#include "core/resolve.h"

#include <stdlib.h>

static NV_ENC_BUFFER_FORMAT buffer_format(nvt_format surface)
{
    switch (surface) {
    case NVT_FORMAT_P010:
        return NV_ENC_BUFFER_FORMAT_YUV420_10BIT;
    case NVT_FORMAT_YUV444:
        return NV_ENC_BUFFER_FORMAT_YUV444;
    case NVT_FORMAT_YUV444_16:
        return NV_ENC_BUFFER_FORMAT_YUV444_10BIT;
    default:
        return NV_ENC_BUFFER_FORMAT_NV12;
    }
}

/* The driver finds chroma from the registered height, which is the allocation's whatever size is being encoded. */
static nvt_status create_surface(nvenc_session *session, nvenc_slot *slot, nvt_error *err)
{
    nvt_status status = nvt_frame_pool_get(session->pool, &slot->surface, err);
    if (status != NVT_OK)
        return status;
    const nvt_image *image = &slot->surface->image;
    NV_ENC_REGISTER_RESOURCE params = {.version = NV_ENC_REGISTER_RESOURCE_VER,
                                       .resourceType = NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR,
                                       .width = image->width,
                                       .height = image->height,
                                       .pitch = image->strides[0],
                                       .resourceToRegister = image->planes[0],
                                       .bufferFormat = session->format,
                                       .bufferUsage = NV_ENC_INPUT_IMAGE};
    status = NVENC_CALL_AS(nvenc_check_memory, &session->handle, err, nvEncRegisterResource, &params);
    if (status == NVT_OK)
        slot->registered = params.registeredResource;
    return status;
}

static nvt_status create_bitstream(nvenc_session *session, nvenc_slot *slot, nvt_error *err)
{
    NV_ENC_CREATE_BITSTREAM_BUFFER params = {.version = NV_ENC_CREATE_BITSTREAM_BUFFER_VER};
    nvt_status status = NVENC_CALL_AS(nvenc_check_memory, &session->handle, err, nvEncCreateBitstreamBuffer, &params);
    if (status != NVT_OK)
        return status;
    slot->output = params.bitstreamBuffer;
    const nvt_settings *settings = &session->settings;
    if (settings->qp_map != 1)
        return NVT_OK;
    int block = nvenc_block_size(settings->codec);
    slot->qp_map =
        calloc(nvenc_blocks(settings->max_size.width, block), nvenc_blocks(settings->max_size.height, block));
    return slot->qp_map ? NVT_OK : nvt_no_memory(err);
}

static nvt_status create_vector_buffer(nvenc_session *session, nvenc_slot *slot, nvt_error *err)
{
    NV_ENC_CREATE_MV_BUFFER params = {.version = NV_ENC_CREATE_MV_BUFFER_VER};
    nvt_status status = NVENC_CALL_AS(nvenc_check_memory, &session->handle, err, nvEncCreateMVBuffer, &params);
    if (status == NVT_OK)
        slot->output = params.mvBuffer;
    return status;
}

nvt_status nvenc_slots_create(nvenc_session *session, nvt_error *err)
{
    const nvt_settings *settings = &session->settings;
    int count = session->base.depth;
    nvt_frame_pool_params pool = {.context = session->context,
                                  .memory = NVT_MEMORY_CUDA,
                                  .format = nvt_settings_surface(settings),
                                  .width = settings->max_size.width,
                                  .height = settings->max_size.height,
                                  .limit = count};
    session->format = buffer_format(pool.format);
    session->slots = calloc(count, sizeof *session->slots);
    if (!session->slots)
        return nvt_no_memory(err);
    nvt_status status = nvt_frame_pool_create(&pool, &session->pool, err);
    for (int i = 0; i < count && status == NVT_OK; i++) {
        status = create_surface(session, &session->slots[i], err);
        if (status == NVT_OK && !settings->motion_only)
            status = create_bitstream(session, &session->slots[i], err);
    }
    if (status == NVT_OK && settings->motion_only)
        status = create_vector_buffer(session, &session->slots[0], err);
    return status;
}

nvt_status nvenc_slot_fill(nvenc_session *session, nvenc_slot *slot, const nvt_frame *frame, const nvt_fence *fence,
                           nvt_error *err)
{
    const nvt_settings *settings = &session->settings;
    slot->surface->image.width = settings->size.width;
    slot->surface->image.height = settings->size.height;
    slot->surface->color = nvt_settings_color(settings);
    nvt_conversion conversion = {.source = frame,
                                 .fence = fence,
                                 .target = slot->surface,
                                 .target_depth = settings->bit_depth == NVT_DEPTH_10 ? 10 : 0};
    return nvt_converter_start(session->converter, &conversion, err);
}

nvt_status nvenc_slot_map(nvenc_session *session, nvenc_slot *slot, nvt_error *err)
{
    NV_ENC_MAP_INPUT_RESOURCE params = {.version = NV_ENC_MAP_INPUT_RESOURCE_VER,
                                        .registeredResource = slot->registered};
    nvt_status status = NVENC_CALL(&session->handle, err, nvEncMapInputResource, &params);
    if (status == NVT_OK)
        slot->mapped = params.mappedResource;
    return status;
}

nvt_status nvenc_slot_unmap(nvenc_session *session, nvenc_slot *slot, nvt_error *err)
{
    NV_ENC_INPUT_PTR mapped = slot->mapped;
    slot->mapped = NULL;
    return mapped ? NVENC_CALL(&session->handle, err, nvEncUnmapInputResource, mapped) : NVT_OK;
}

nvt_status nvenc_slot_lock(nvenc_session *session, nvenc_slot *slot, NV_ENC_LOCK_BITSTREAM *lock, nvt_error *err)
{
    *lock = (NV_ENC_LOCK_BITSTREAM){.version = NV_ENC_LOCK_BITSTREAM_VER, .outputBitstream = slot->output};
    return NVENC_CALL(&session->handle, err, nvEncLockBitstream, lock);
}

nvt_status nvenc_slot_unlock(nvenc_session *session, nvenc_slot *slot, nvt_error *err)
{
    return NVENC_CALL(&session->handle, err, nvEncUnlockBitstream, slot->output);
}

void nvenc_slots_release(nvenc_session *session)
{
    const NV_ENCODE_API_FUNCTION_LIST *api = &session->handle.api;
    void *encoder = session->handle.encoder;
    int count = session->slots ? session->base.depth : 0;
    for (int i = 0; i < count; i++)
        nvenc_slot_unmap(session, &session->slots[i], NULL);
    for (int i = 0; i < count; i++) {
        const nvenc_slot *slot = &session->slots[i];
        if (slot->registered)
            api->nvEncUnregisterResource(encoder, slot->registered);
        if (slot->output && session->settings.motion_only)
            api->nvEncDestroyMVBuffer(encoder, slot->output);
        else if (slot->output)
            api->nvEncDestroyBitstreamBuffer(encoder, slot->output);
    }
}

void nvenc_slots_destroy(nvenc_session *session)
{
    for (int i = 0; session->slots && i < session->base.depth; i++) {
        nvt_frame_unref(&session->slots[i].surface);
        free(session->slots[i].qp_map);
    }
    free(session->slots);
    nvt_frame_pool_destroy(&session->pool);
}
