/* Motion estimation. The first slot holds the frame and the vector buffer, the second the reference. */
#include "backend/nvenc/session.h"

#include "backend/nvenc/limits.h"
#include "backend/nvenc/vectors.h"
#include "core/error.h"

#include <stdlib.h>

nvt_status nvenc_field_create(nvenc_session *session, nvt_error *err)
{
    nvt_size size = session->settings.size;
    int columns = nvenc_blocks(size.width, NVENC_VECTOR_BLOCK), rows = nvenc_blocks(size.height, NVENC_VECTOR_BLOCK);
    session->vectors = calloc((size_t)columns * rows, sizeof *session->vectors);
    session->field = (nvt_motion_field){NVENC_VECTOR_BLOCK, columns, rows, session->vectors};
    return session->vectors ? NVT_OK : nvt_no_memory(err);
}

/* Whatever fails, no copy is left reading the caller's frames. */
static nvt_status upload(nvenc_session *session, const nvt_picture *frame, const nvt_picture *reference, nvt_error *err)
{
    nvt_status status = nvenc_slot_fill(session, &session->slots[0], frame->frame, frame->fence, err);
    if (status != NVT_OK)
        return status;
    status = nvenc_slot_fill(session, &session->slots[1], reference->frame, reference->fence, err);
    for (int started = status == NVT_OK ? 2 : 1; started > 0; started--) {
        nvt_status finished = nvt_converter_finish(session->converter, status == NVT_OK ? err : NULL);
        if (status == NVT_OK)
            status = finished;
    }
    return status;
}

static nvt_status search(nvenc_session *session, nvt_error *err)
{
    nvenc_slot *slot = &session->slots[0];
    NV_ENC_MEONLY_PARAMS params = {.version = NV_ENC_MEONLY_PARAMS_VER,
                                   .inputWidth = session->settings.size.width,
                                   .inputHeight = session->settings.size.height,
                                   .inputBuffer = slot->mapped,
                                   .referenceFrame = session->slots[1].mapped,
                                   .mvBuffer = slot->output,
                                   .bufferFmt = session->format};
    NV_ENC_LOCK_BITSTREAM lock;
    nvt_status status = NVENC_CALL(&session->handle, err, nvEncRunMotionEstimationOnly, &params);
    if (status == NVT_OK)
        status = nvenc_slot_lock(session, slot, &lock, err);
    if (status != NVT_OK)
        return status;
    bool whole = nvenc_read_vectors(session->settings.codec, lock.bitstreamBufferPtr, lock.bitstreamSizeInBytes,
                                    session->field.columns, session->field.rows, session->vectors);
    status = nvenc_slot_unlock(session, slot, err);
    if (status == NVT_OK && !whole)
        return nvt_fail(err, NVT_ERR_DEVICE,
                        "the driver's %u bytes of motion vectors do not cover the picture; try the "
                        "other codec, or a newer driver",
                        lock.bitstreamSizeInBytes);
    return status;
}

nvt_status nvenc_estimate(nvt_session *base, const nvt_picture *frame, const nvt_picture *reference,
                          const nvt_motion_field **field, nvt_error *err)
{
    nvenc_session *session = (nvenc_session *)base;
    nvt_status status = upload(session, frame, reference, err);
    if (status == NVT_OK)
        status = nvt_context_push(session->context, err);
    if (status != NVT_OK)
        return status;
    for (int i = 0; i < 2 && status == NVT_OK; i++)
        status = nvenc_slot_map(session, &session->slots[i], err);
    if (status == NVT_OK)
        status = search(session, err);
    for (int i = 0; i < 2 && status == NVT_OK; i++)
        status = nvenc_slot_unmap(session, &session->slots[i], err);
    nvt_context_pop(session->context);
    *field = &session->field;
    return status;
}
