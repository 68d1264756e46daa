/** @file
 *  What a stream's parameter sets say it conforms to, in the words of GStreamer's caps. */
#ifndef NVT_GST_PARAMETER_SETS_H
#define NVT_GST_PARAMETER_SETS_H

#include "element.h"

/** Static strings; NULL where the codec has no such thing or it cannot be read. */
typedef struct GstNvtConformance {
    const char *profile, *level, *tier;
} GstNvtConformance;

/** @param record the headers are an avcC or hvcC record, not Annex B. */
GstNvtConformance gst_nvt_read_conformance(GstNvtCodecId codec, const guint8 *headers, size_t size, bool record);

#endif
