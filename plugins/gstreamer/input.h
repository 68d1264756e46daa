/** @file
 *  From a GStreamer buffer and its metas to a frame of the library, with no copy unless frames lack its format. */
#ifndef NVT_GST_INPUT_H
#define NVT_GST_INPUT_H

#include "element.h"

typedef struct GstNvtRawFormat {
    GstVideoFormat format;
    nvt_format native;
    const char *option; /* for "input-format" */
    bool full_chroma;   /* it is encoded as 4:4:4 where downstream allows */
    unsigned codecs;    /* GstNvtCodecId bits */
    int channels;       /* the nvt_channels of a format that is copied into the native one; else negative */
} GstNvtRawFormat;

/** The formats that the elements take, the best first, then NULL. */
const GstNvtRawFormat *gst_nvt_raw_format_at(size_t index);

const GstNvtRawFormat *gst_nvt_raw_format(const GstVideoInfo *info);

/** Whether the buffer has a region of interest that changes the QP. */
bool gst_nvt_input_has_regions(GstNvtEnc *self, GstBuffer *buffer);

/** The pixels pass to @p picture, and so go back upstream as soon as the encoder has read them; @p frame keeps the
 *  metas. */
nvt_status gst_nvt_input_wrap(GstNvtEnc *self, GstVideoCodecFrame *frame, nvt_frame **picture, nvt_error *err);

#endif
