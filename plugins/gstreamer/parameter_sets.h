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

/** Whether the parameter sets go into the caps as a record, and units have a length and no start code. */
bool gst_nvt_has_record(const GstNvtFormat *format);

/* The library makes plain High, of frames, and without B-frames on request. Only flags in the SPS make that Progressive
 * or Constrained High. */

/** Sets the format's flags in the library's headers. */
void gst_nvt_constrain_headers(const GstNvtFormat *format, guint8 *headers, size_t size);

/** A copy of a packet with the format's flags set; NULL if the packet needs no change. */
GstBuffer *gst_nvt_constrain_packet(const GstNvtFormat *format, const nvt_packet *packet);

#endif
