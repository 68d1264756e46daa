/** @file
 *  What the stock elements make of preset, tune, rc-mode and multi-pass. The presets from before p1 to p7 depend on the
 *  codec, the picture's size and the rate control, as in NVIDIA's guide to migrating them. */
#ifndef NVT_GST_STOCK_TUNING_H
#define NVT_GST_STOCK_TUNING_H

#include "common/types.h"

/* The numbers of the properties. */
enum { RC_DEFAULT, RC_CONSTQP, RC_CBR, RC_VBR, RC_VBR_MINQP, RC_CBR_LD_HQ, RC_CBR_HQ, RC_VBR_HQ };
enum { TUNE_DEFAULT, TUNE_HIGH_QUALITY, TUNE_LOW_LATENCY, TUNE_ULTRA_LOW_LATENCY, TUNE_LOSSLESS };
enum { PASS_DEFAULT, PASS_SINGLE, PASS_QUARTER, PASS_FULL };
enum { PRESET_P1 = 8 };

typedef struct GstNvtTuning {
    int preset, tune, rc_mode, multi_pass;
} GstNvtTuning;

/** The result has one of p1 to p7, one of constqp, cbr and vbr, and no "default". */
GstNvtTuning gst_nvt_resolve_tuning(GstNvtTuning asked, GstNvtCodecId codec, gint64 pixels);

#endif
