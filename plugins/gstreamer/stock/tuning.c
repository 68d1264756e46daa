#include "stock/tuning.h"

/* Pictures fall into three classes: below 1080p, below 2160p, and the rest. */
typedef struct OldPreset {
    int tune;
    int effort[3];         /* for each class */
    int full_pass_classes; /* in how many the "-hq" rate controls make a full first pass, and not a quarter */
    int rc_mode;           /* what "default" means */
} OldPreset;

/* In the order of the property: default, hp, hq, low-latency, -hq, -hp, lossless, -hp. */
static const OldPreset h264_presets[PRESET_P1] = {
    {TUNE_HIGH_QUALITY, {3, 3, 3}, 2, RC_VBR}, {TUNE_HIGH_QUALITY, {2, 2, 2}, 0, RC_VBR},
    {TUNE_HIGH_QUALITY, {4, 4, 4}, 1, RC_VBR}, {TUNE_LOW_LATENCY, {4, 3, 2}, 2, RC_CBR},
    {TUNE_LOW_LATENCY, {4, 4, 4}, 2, RC_CBR},  {TUNE_LOW_LATENCY, {2, 2, 2}, 0, RC_CBR},
    {TUNE_LOSSLESS, {3, 3, 3}, 0, RC_CONSTQP}, {TUNE_LOSSLESS, {2, 2, 2}, 0, RC_CONSTQP},
};
static const OldPreset later_presets[PRESET_P1] = {
    {TUNE_HIGH_QUALITY, {5, 5, 5}, 0, RC_VBR}, {TUNE_HIGH_QUALITY, {1, 1, 1}, 0, RC_VBR},
    {TUNE_HIGH_QUALITY, {6, 6, 5}, 0, RC_VBR}, {TUNE_LOW_LATENCY, {4, 3, 2}, 1, RC_DEFAULT},
    {TUNE_LOW_LATENCY, {5, 4, 4}, 2, RC_CBR},  {TUNE_LOW_LATENCY, {2, 2, 1}, 0, RC_DEFAULT},
    {TUNE_LOSSLESS, {5, 5, 5}, 0, RC_CONSTQP}, {TUNE_LOSSLESS, {3, 3, 3}, 0, RC_CONSTQP},
};
enum { PRESET_HQ = 2 };

static GstNvtTuning migrate(GstNvtTuning asked, GstNvtCodecId codec, gint64 pixels)
{
    const OldPreset *old = &(codec == GST_NVT_H264 ? h264_presets : later_presets)[asked.preset];
    int class = (pixels >= 1920 * 1080) + (pixels >= 3840 * 2160);
    int mode = asked.rc_mode == RC_DEFAULT ? old->rc_mode : asked.rc_mode;
    GstNvtTuning tuning = {PRESET_P1 + old->effort[class] - 1, old->tune, mode, asked.multi_pass};

    bool quality = old->tune == TUNE_HIGH_QUALITY, latency = old->tune == TUNE_LOW_LATENCY;
    if ((quality && mode == RC_VBR_HQ) || (latency && (mode == RC_CBR_HQ || mode == RC_CBR_LD_HQ)))
        tuning.multi_pass = class < old->full_pass_classes ? PASS_FULL : PASS_QUARTER;
    else if (quality ? mode == RC_VBR || mode == RC_VBR_MINQP : !latency || mode == RC_CBR)
        tuning.multi_pass = PASS_SINGLE;
    if (latency && mode == RC_CBR_HQ)
        tuning.tune = TUNE_ULTRA_LOW_LATENCY;
    if (codec == GST_NVT_H264 && asked.preset == PRESET_HQ && mode == RC_VBR_HQ && class == 2)
        tuning.preset++;
    return tuning;
}

GstNvtTuning gst_nvt_resolve_tuning(GstNvtTuning asked, GstNvtCodecId codec, gint64 pixels)
{
    GstNvtTuning tuning = asked.preset < PRESET_P1 ? migrate(asked, codec, pixels) : asked;
    if (tuning.tune == TUNE_DEFAULT)
        tuning.tune = tuning.rc_mode == RC_CBR_LD_HQ ? TUNE_LOW_LATENCY : TUNE_HIGH_QUALITY;
    if (tuning.multi_pass == PASS_DEFAULT)
        tuning.multi_pass = PASS_SINGLE;
    if (tuning.rc_mode == RC_CBR_LD_HQ || tuning.rc_mode == RC_CBR_HQ)
        tuning.rc_mode = RC_CBR;
    if (tuning.rc_mode != RC_CBR && tuning.rc_mode != RC_CONSTQP)
        tuning.rc_mode = RC_VBR;
    return tuning;
}
