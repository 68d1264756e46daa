/* Asks a card what it can do. */
#include "backend/nvenc/probe.h"

#include "backend/nvenc/codec.h"
#include "backend/nvenc/handle.h"
#include "backend/nvenc/limits.h"
#include "core/error.h"

#include <string.h>

enum {
    MAX_CODECS = 16,
    H264_LAYERS = 3,           /* cards say four, but the driver refuses that many */
    FIRST_WORKING_SPLIT = 555, /* earlier drivers tear split frames */
};

static const struct {
    nvt_cap ours;
    NV_ENC_CAPS theirs;
} questions[] = {
    {NVT_CAP_ENGINES, NV_ENC_CAPS_NUM_ENCODER_ENGINES},
    {NVT_CAP_MIN_WIDTH, NV_ENC_CAPS_WIDTH_MIN},
    {NVT_CAP_MIN_HEIGHT, NV_ENC_CAPS_HEIGHT_MIN},
    {NVT_CAP_MAX_WIDTH, NV_ENC_CAPS_WIDTH_MAX},
    {NVT_CAP_MAX_HEIGHT, NV_ENC_CAPS_HEIGHT_MAX},
    {NVT_CAP_MAX_LEVEL, NV_ENC_CAPS_LEVEL_MAX},
    {NVT_CAP_10_BIT, NV_ENC_CAPS_SUPPORT_10BIT_ENCODE},
    {NVT_CAP_444, NV_ENC_CAPS_SUPPORT_YUV444_ENCODE},
    {NVT_CAP_LOSSLESS, NV_ENC_CAPS_SUPPORT_LOSSLESS_ENCODE},
    {NVT_CAP_BFRAMES, NV_ENC_CAPS_NUM_MAX_BFRAMES},
    {NVT_CAP_B_REF, NV_ENC_CAPS_SUPPORT_BFRAME_REF_MODE},
    {NVT_CAP_LOOKAHEAD, NV_ENC_CAPS_SUPPORT_LOOKAHEAD},
    {NVT_CAP_TEMPORAL_AQ, NV_ENC_CAPS_SUPPORT_TEMPORAL_AQ},
    {NVT_CAP_WEIGHTED_PREDICTION, NV_ENC_CAPS_SUPPORT_WEIGHTED_PREDICTION},
    {NVT_CAP_MULTIPLE_REFS, NV_ENC_CAPS_SUPPORT_MULTIPLE_REF_FRAMES},
    {NVT_CAP_CABAC, NV_ENC_CAPS_SUPPORT_CABAC},
    {NVT_CAP_BUFFER_SIZE, NV_ENC_CAPS_SUPPORT_CUSTOM_VBV_BUF_SIZE},
    {NVT_CAP_CHANGE_BITRATE, NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE},
    {NVT_CAP_CHANGE_SIZE, NV_ENC_CAPS_SUPPORT_DYN_RES_CHANGE},
    {NVT_CAP_INTRA_REFRESH, NV_ENC_CAPS_SUPPORT_INTRA_REFRESH},
    {NVT_CAP_SINGLE_SLICE, NV_ENC_CAPS_SINGLE_SLICE_INTRA_REFRESH},
    {NVT_CAP_INVALIDATION, NV_ENC_CAPS_SUPPORT_REF_PIC_INVALIDATION},
    {NVT_CAP_LTR_FRAMES, NV_ENC_CAPS_NUM_MAX_LTR_FRAMES},
    {NVT_CAP_TEMPORAL_LAYERS, NV_ENC_CAPS_NUM_MAX_TEMPORAL_LAYERS},
    /* That tuning is built on the temporal filter, and has no cap of its own. */
    {NVT_CAP_ULTRA_HIGH_QUALITY, NVENC_CAPS_TEMPORAL_FILTER},
    {NVT_CAP_MOTION, NV_ENC_CAPS_SUPPORT_MEONLY_MODE},
};

/* A question that does not apply to the codec reads as 0. Any other failure fails the probe: the answers are cached,
 * and a wrong 0 would outlive it. */
static nvt_status ask(nvenc_handle *handle, GUID codec, NV_ENC_CAPS question, int32_t *answer, nvt_error *err)
{
    *answer = 0;
    if (question == NV_ENC_CAPS_EXPOSED_COUNT)
        return NVT_OK;
    NV_ENC_CAPS_PARAM params = {.version = NV_ENC_CAPS_PARAM_VER, .capsToQuery = question};
    int value = 0;
    NVENCSTATUS result = handle->api.nvEncGetEncodeCaps(handle->encoder, codec, &params, &value);
    if (nvenc_is_refusal(result))
        return NVT_OK;
    if (result == NV_ENC_SUCCESS && value > 0)
        *answer = value;
    return nvenc_check(handle, result, "nvEncGetEncodeCaps", err);
}

static nvt_status ask_codec(nvenc_handle *handle, const nvenc_codec *codec, int32_t *caps, nvt_error *err)
{
    int32_t layered;
    nvt_status status = ask(handle, *codec->guid, NV_ENC_CAPS_SUPPORT_TEMPORAL_SVC, &layered, err);
    for (size_t i = 0; i < NVT_COUNT(questions) && status == NVT_OK; i++)
        status = ask(handle, *codec->guid, questions[i].theirs, &caps[questions[i].ours], err);
    caps[NVT_CAP_SUPPORTED] = 1;
    caps[NVT_CAP_MOTION] = caps[NVT_CAP_MOTION] > 0;
    if (caps[NVT_CAP_MAX_LEVEL])
        caps[NVT_CAP_MAX_LEVEL] = codec->level_tenths(caps[NVT_CAP_MAX_LEVEL]);
    if (!caps[NVT_CAP_ENGINES])
        caps[NVT_CAP_ENGINES] = 1;
    if (!layered || !caps[NVT_CAP_TEMPORAL_LAYERS])
        caps[NVT_CAP_TEMPORAL_LAYERS] = 1;
    if (caps[NVT_CAP_TEMPORAL_LAYERS] > H264_LAYERS && codec == &nvenc_h264)
        caps[NVT_CAP_TEMPORAL_LAYERS] = H264_LAYERS;
    return status;
}

static bool listed(const GUID *guid, const GUID *list, uint32_t count)
{
    for (uint32_t i = 0; guid && i < count && i < MAX_CODECS; i++)
        if (memcmp(guid, &list[i], sizeof *guid) == 0)
            return true;
    return false;
}

/* No cap tells of split-frame encoding. It came with the generation that brought AV1. */
static int most_strips(const nvt_caps *caps, nvt_codec codec)
{
    int engines = caps->of[codec][NVT_CAP_ENGINES];
    if (codec == NVT_H264 || engines < 2 || !caps->of[NVT_AV1][NVT_CAP_SUPPORTED])
        return 0;
    if (nvenc_driver_before(FIRST_WORKING_SPLIT))
        return 0;
    return engines < 4 ? engines : 4;
}

static nvt_status ask_card(nvenc_handle *handle, nvt_caps *caps, nvt_error *err)
{
    GUID guids[MAX_CODECS];
    uint32_t count = 0;
    nvt_status status = NVENC_CALL(handle, err, nvEncGetEncodeGUIDCount, &count);
    if (status == NVT_OK)
        status = NVENC_CALL(handle, err, nvEncGetEncodeGUIDs, guids, count < MAX_CODECS ? count : MAX_CODECS, &count);
    for (nvt_codec codec = 0; codec < NVT_CODEC_COUNT && status == NVT_OK; codec++)
        if (listed(nvenc_codec_of(codec)->guid, guids, count))
            status = ask_codec(handle, nvenc_codec_of(codec), caps->of[codec], err);
    for (nvt_codec codec = 0; codec < NVT_CODEC_COUNT; codec++) {
        if (caps->of[codec][NVT_CAP_SUPPORTED]) {
            caps->of[codec][NVT_CAP_SPLIT_FRAME] = most_strips(caps, codec);
            nvenc_limit_caps(codec, caps->of[codec]);
        }
    }
    return status;
}

nvt_status nvenc_probe(const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err)
{
    *caps = (nvt_caps){0};
    nvt_context *context = NULL;
    nvt_status status = nvt_context_shared(gpu, &context, err);
    if (status == NVT_OK)
        status = nvt_context_push(context, err);
    if (status == NVT_OK) {
        nvenc_handle handle;
        status = nvenc_handle_open(&handle, context, err);
        if (status == NVT_OK)
            status = ask_card(&handle, caps, err);
        nvenc_handle_close(&handle);
        nvt_context_pop(context);
    }
    nvt_context_unref(&context);
    return status;
}
