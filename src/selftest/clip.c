#include "selftest/clip.h"

#include "selftest/pattern.h"

#include <stdlib.h>

enum { TIMEOUT_MS = 120000 };

nvt_status nvt_clip_set(nvt_config *config, const char *const *options, nvt_error *err)
{
    nvt_status status = config ? NVT_OK : nvt_no_memory(err);
    for (; *options && status == NVT_OK; options += 2)
        status = nvt_config_set(config, options[0], options[1], err);
    return status;
}

nvt_status nvt_clip_config(const nvt_subject *subject, const nvt_image *like, const char *const *options,
                           nvt_config **config, nvt_error *err)
{
    const char *const always[] = {"backend",
                                  nvt_backend_name(subject->backend),
                                  "when-full",
                                  "fail",
                                  "failover",
                                  "off",
                                  "codec",
                                  nvt_codec_name(subject->codec),
                                  "gpu",
                                  subject->device->uuid,
                                  "input-format",
                                  like->format == NVT_FORMAT_P010 ? "p010" : "nv12",
                                  "bframes",
                                  "0",
                                  "lookahead",
                                  "0",
                                  NULL};
    *config = nvt_config_create();
    nvt_status status = nvt_clip_set(*config, always, err);
    if (status == NVT_OK)
        status = nvt_config_setf(*config, err, "input-size", "%dx%d", like->width, like->height);
    return status == NVT_OK ? nvt_clip_set(*config, options, err) : status;
}

nvt_status nvt_clip_open(nvt_clip *clip, const nvt_subject *subject, nvt_format format, const char *const *options,
                         nvt_error *err)
{
    clip->codec = subject->codec;
    clip->like = (nvt_image){.format = format, .width = NVT_CLIP_WIDTH, .height = NVT_CLIP_HEIGHT};
    nvt_config *config;
    nvt_status status = nvt_clip_config(subject, &clip->like, options, &config, err);
    if (status == NVT_OK)
        status = nvt_encoder_create(NULL, &clip->encoder, err);
    if (status == NVT_OK)
        status = nvt_encoder_open(clip->encoder, config, err);
    nvt_config_destroy(&config);
    return status;
}

static nvt_status receive(nvt_clip *clip, int timeout_ms, nvt_error *err)
{
    const nvt_packet *packet;
    nvt_status status = nvt_encoder_receive(clip->encoder, &packet, timeout_ms, err);
    if (status == NVT_AGAIN && timeout_ms == TIMEOUT_MS)
        return nvt_fail(err, NVT_ERR_DEVICE, "packet %d never came", clip->count);
    if (status != NVT_OK)
        return status;
    if (clip->count < clip->sent) {
        clip->packets[clip->count++] = packet;
        return NVT_OK;
    }
    nvt_packet_free(&packet);
    return nvt_fail(err, NVT_ERR_DEVICE, "%d pictures gave more packets than that", clip->sent);
}

static void release(void *frame)
{
    nvt_frame_unref(&(nvt_frame *){frame});
}

/* Up to 16 levels either way, which the pattern's luma has room for. */
static void add_noise(const nvt_image *image, unsigned seed)
{
    int step = image->format == NVT_FORMAT_P010 ? 2 : 1;
    for (ptrdiff_t y = 0; y < image->height; y++)
        for (int x = step - 1; x < image->width * step; x += step) {
            uint8_t *top_bits = &image->planes[0][y * image->strides[0] + x];
            *top_bits = (uint8_t)(*top_bits + (rand_r(&seed) >> 16) % 33 - 16);
        }
}

/* Wrapped, it reaches the encoder as a caller's own memory would. */
static nvt_status next_picture(const nvt_clip *clip, nvt_context *context, nvt_frame **frame, nvt_error *err)
{
    nvt_status status = nvt_pattern_make(context, &clip->like, clip->sent, frame, err);
    if (status == NVT_OK && clip->noisy && !context)
        add_noise(&(*frame)->image, (unsigned)clip->sent);
    if (status != NVT_OK || !context)
        return status;
    nvt_frame *made = *frame;
    *frame = NULL;
    status = nvt_frame_wrap_cuda(&made->image, nvt_context_cuda(context), NULL, release, made, frame, err);
    if (status == NVT_OK)
        nvt_frame_set_time(*frame, clip->sent, 1);
    else
        nvt_frame_unref(&made);
    return status;
}

nvt_status nvt_clip_send(nvt_clip *clip, nvt_context *context, int count, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (int i = 0; i < count && status == NVT_OK; i++) {
        nvt_frame *frame;
        status = next_picture(clip, context, &frame, err);
        /* The encoder's own hang-timeout ends this if the driver falls silent. */
        while (status >= 0 && (status = nvt_encoder_send(clip->encoder, frame, 0, err)) == NVT_AGAIN)
            status = receive(clip, 10, err);
        clip->sent += status == NVT_OK;
        nvt_frame_unref(&frame);
    }
    return status;
}

nvt_status nvt_clip_update(nvt_clip *clip, const char *const *options, nvt_error *err)
{
    nvt_config *changes = nvt_config_create();
    nvt_status status = nvt_clip_set(changes, options, err);
    while (status == NVT_OK && clip->count < clip->sent)
        status = receive(clip, TIMEOUT_MS, err);
    if (status == NVT_OK)
        status = nvt_encoder_update(clip->encoder, changes, err);
    if (status == NVT_AGAIN) /* the GPU has failed, and receive says how */
        status = receive(clip, TIMEOUT_MS, err);
    nvt_config_destroy(&changes);
    return status;
}

nvt_status nvt_clip_end(nvt_clip *clip, nvt_error *err)
{
    nvt_status status = nvt_encoder_drain(clip->encoder, err);
    while (status == NVT_OK)
        status = receive(clip, TIMEOUT_MS, err);
    nvt_encoder_close(&clip->encoder);
    if (status == NVT_END && clip->count < clip->sent)
        return nvt_fail(err, NVT_ERR_DEVICE, "%d pictures gave only %d packets", clip->sent, clip->count);
    return status == NVT_END ? NVT_OK : status;
}

void nvt_clip_free(nvt_clip *clip)
{
    nvt_encoder_close(&clip->encoder);
    while (clip->count > 0)
        nvt_packet_free(&clip->packets[--clip->count]);
}
