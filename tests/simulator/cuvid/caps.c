/* What each generation's NVDEC decodes, and how fast. */
#include "cuvid/picture.h"

#include <string.h>

static const struct codec {
    cudaVideoCodec id;
    int min_width, min_height, max_size;
    int fps[NVSIM_BLACKWELL + 1]; /* for one engine at 1080p, by generation */
} codecs[] = {
    {cudaVideoCodec_MPEG2, 48, 16, 4080, {400, 500, 700, 800, 800, 900, 800, 1000}},
    {cudaVideoCodec_H264, 48, 16, 4096, {140, 420, 690, 770, 750, 900, 455, 2170}},
    {cudaVideoCodec_HEVC, 144, 144, 8192, {0, 0, 810, 1310, 1410, 1640, 1000, 1870}},
    {cudaVideoCodec_VP8, 48, 16, 4096, {0, 400, 600, 700, 700, 800, 700, 900}},
    {cudaVideoCodec_VP9, 128, 128, 8192, {0, 0, 840, 930, 1070, 1290, 900, 1440}},
};

static const struct codec *find_codec(cudaVideoCodec id)
{
    for (size_t i = 0; i < sizeof codecs / sizeof *codecs; i++)
        if (codecs[i].id == id)
            return &codecs[i];
    return NULL;
}

static bool format_supported(const CUVIDDECODECAPS *caps, const struct nvsim_card *model)
{
    bool hevc = caps->eCodecType == cudaVideoCodec_HEVC, recent = model->generation >= NVSIM_TURING;
    bool deep = hevc || (caps->eCodecType == cudaVideoCodec_VP9 && model->decodes_deep_vp9);
    if (caps->eCodecType == cudaVideoCodec_VP8 && !model->decodes_vp8)
        return false;
    unsigned extra_bits = caps->nBitDepthMinus8;
    return (extra_bits == 0 || (deep && (extra_bits == 2 || extra_bits == 4))) &&
           (caps->eChromaFormat == cudaVideoChromaFormat_420 ||
            (caps->eChromaFormat == cudaVideoChromaFormat_444 && hevc && recent));
}

void decoder_caps(int card, CUVIDDECODECAPS *caps)
{
    const struct nvsim_card *model = nvsim_card(card);
    const struct codec *codec = find_codec(caps->eCodecType);
    memset(&caps->bIsSupported, 0, sizeof *caps - offsetof(CUVIDDECODECAPS, bIsSupported));
    if (!codec || !codec->fps[model->generation] || !model->engines[NVSIM_NVDEC] || !format_supported(caps, model))
        return;
    int format =
        caps->eChromaFormat == cudaVideoChromaFormat_444 ? cudaVideoSurfaceFormat_YUV444 : cudaVideoSurfaceFormat_NV12;
    caps->bIsSupported = 1;
    caps->nNumNVDECs = model->engines[NVSIM_NVDEC];
    caps->nOutputFormatMask = (caps->nBitDepthMinus8 ? 3 : 1) << format;
    caps->nMaxWidth = caps->nMaxHeight = codec->max_size;
    caps->nMaxMBCount = codec->max_size * codec->max_size / 256;
    caps->nMinWidth = codec->min_width;
    caps->nMinHeight = codec->min_height;
}

int64_t decode_time(int card, const CUVIDDECODECREATEINFO *info)
{
    long fps = nvsim_setting_number("NVSIM_DECODE_FPS", 0);
    if (fps == 0)
        fps = find_codec(info->CodecType)->fps[nvsim_card(card)->generation];
    return (int64_t)(1e9 * (double)(info->ulWidth * info->ulHeight) / (1920 * 1080) / (double)fps);
}
