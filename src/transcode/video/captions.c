#include "transcode/video/captions.h"

#include <string.h>

enum { TRIPLET = 3, PER_FRAME = 31 * TRIPLET, VALID = 4, CEA_708 = 2 };

static bool is_padding(const uint8_t *triplet)
{
    return !(triplet[0] & VALID) || (!(triplet[0] & CEA_708) && !((triplet[1] | triplet[2]) & 0x7f));
}

static void squeeze(nvt_captions *c)
{
    size_t kept = 0;
    for (size_t i = 0; i < c->size; i += TRIPLET) {
        if (is_padding(c->waiting + i))
            continue;
        memmove(c->waiting + kept, c->waiting + i, TRIPLET);
        kept += TRIPLET;
    }
    c->size = kept;
}

void nvt_captions_collect(nvt_captions *c, const AVFrame *frame)
{
    const AVFrameSideData *data = av_frame_get_side_data(frame, AV_FRAME_DATA_A53_CC);
    if (!data)
        return;
    size_t size = FFMIN(data->size - data->size % TRIPLET, sizeof c->waiting - c->size);
    memcpy(c->waiting + c->size, data->data, size);
    c->size += size;
    if (c->size > PER_FRAME)
        squeeze(c);
}

nvt_status nvt_captions_attach(nvt_captions *c, nvt_frame *frame, nvt_error *err)
{
    size_t size = FFMIN(c->size, PER_FRAME);
    nvt_status status =
        size && frame ? nvt_frame_add_side_data(frame, NVT_SIDE_CAPTIONS, c->waiting, size, err) : NVT_OK;
    c->size -= size;
    memmove(c->waiting, c->waiting + size, c->size);
    return status;
}
