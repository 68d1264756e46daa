/** @file
 *  A short run of the pattern through the public encoder, and its packets. */
#ifndef NVT_SELFTEST_CLIP_H
#define NVT_SELFTEST_CLIP_H

#include <nvtranscode/encoder.h>

#include "selftest/checks.h"

#define NVT_CLIP_MAX 48

/** Names and values, as the functions below take them. */
#define NVT_CLIP_OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

/** No side is a multiple of a codec's largest block, and both are above every engine's least. */
#define NVT_CLIP_WIDTH 400
#define NVT_CLIP_HEIGHT 226

/** Start it zeroed, and free it whatever happens. */
typedef struct nvt_clip {
    nvt_codec codec;
    nvt_encoder *encoder;
    nvt_image like;
    bool noisy; /* host pictures get noise, so that they take any bitrate; they cannot be compared then */
    int sent, count;
    const nvt_packet *packets[NVT_CLIP_MAX];
} nvt_clip;

/** Sets each option of a list of names and values, which NULL ends. */
nvt_status nvt_clip_set(nvt_config *config, const char *const *options, nvt_error *err);

/** For the subject's back end on its GPU and no other, with no waiting and no fallback; then @p options. The caller
 * destroys it, also on failure. */
nvt_status nvt_clip_config(const nvt_subject *subject, const nvt_image *like, const char *const *options,
                           nvt_config **config, nvt_error *err);

nvt_status nvt_clip_open(nvt_clip *clip, const nvt_subject *subject, nvt_format format, const char *const *options,
                         nvt_error *err);

/** Sends the next pictures: from the memory of @p context, or if that is NULL from the host's. */
nvt_status nvt_clip_send(nvt_clip *clip, nvt_context *context, int count, nvt_error *err);

/** Changes options for the pictures that are still to be sent. The stream must have no B-frames or lookahead. */
nvt_status nvt_clip_update(nvt_clip *clip, const char *const *options, nvt_error *err);

/** Takes the last packets, and gives the session back. */
nvt_status nvt_clip_end(nvt_clip *clip, nvt_error *err);

void nvt_clip_free(nvt_clip *clip);

#endif
