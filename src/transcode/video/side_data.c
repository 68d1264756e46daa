#include "transcode/video/side_data.h"

#include <string.h>

enum { TRIPLET = 3, PER_FRAME = 31 * TRIPLET, VALID = 4, CEA_708 = 2 };

static bool is_padding(const uint8_t *triplet)
{
    return !(triplet[0] & VALID) || (!(triplet[0] & CEA_708) && !((triplet[1] | triplet[2]) & 0x7f));
}

static void squeeze(nvt_side_data_carrier *c)
{
    size_t kept = 0;
    for (size_t i = 0; i < c->caption_bytes; i += TRIPLET) {
        if (is_padding(c->captions + i))
            continue;
        memmove(c->captions + kept, c->captions + i, TRIPLET);
        kept += TRIPLET;
    }
    c->caption_bytes = kept;
}

static void collect_captions(nvt_side_data_carrier *c, const AVFrame *frame)
{
    const AVFrameSideData *data = av_frame_get_side_data(frame, AV_FRAME_DATA_A53_CC);
    if (!data)
        return;
    size_t size = FFMIN(data->size - data->size % TRIPLET, sizeof c->captions - c->caption_bytes);
    memcpy(c->captions + c->caption_bytes, data->data, size);
    c->caption_bytes += size;
    if (c->caption_bytes > PER_FRAME)
        squeeze(c);
}

static nvt_status attach_captions(nvt_side_data_carrier *c, nvt_frame *frame, nvt_error *err)
{
    size_t size = FFMIN(c->caption_bytes, PER_FRAME);
    nvt_status status = size ? nvt_frame_add_side_data(frame, NVT_SIDE_CAPTIONS, c->captions, size, err) : NVT_OK;
    c->caption_bytes -= size;
    memmove(c->captions, c->captions + size, c->caption_bytes);
    return status;
}

void nvt_side_data_reset(nvt_side_data_carrier *c, const nvt_video_params *video)
{
    c->caption_bytes = 0;
    c->hdr = video->hdr;
    c->keep_hdr = video->keep_hdr;
    c->hdr_sent = false;
}

void nvt_side_data_collect(nvt_side_data_carrier *c, const AVFrame *picture)
{
    collect_captions(c, picture);
    nvt_hdr10 before = c->hdr;
    nvt_hdr10_from_frame(&c->hdr, picture);
    c->hdr_sent &= !memcmp(&before, &c->hdr, sizeof before);
}

nvt_status nvt_side_data_attach(nvt_side_data_carrier *c, nvt_frame *frame, bool repeat_hdr, nvt_error *err)
{
    nvt_side_data_unref(&frame->props.side_data);
    nvt_status status = attach_captions(c, frame, err);
    if (status == NVT_OK && c->keep_hdr && (!c->hdr_sent || repeat_hdr))
        status = nvt_hdr10_to_frame(&c->hdr, frame, err);
    c->hdr_sent = true;
    return status;
}

void nvt_side_data_drop_captions(nvt_side_data_carrier *c)
{
    c->caption_bytes = 0;
}
