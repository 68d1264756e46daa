/** @file
 *  The state of an element, and the types that its parts share. */
#ifndef NVT_GST_COMMON_TYPES_H
#define NVT_GST_COMMON_TYPES_H

#include "common/frame_rate.h"

#include <gst/video/video.h>
#include <nvtranscode/nvtranscode.h>

GST_DEBUG_CATEGORY_EXTERN(gst_nvt_debug);
#define GST_CAT_DEFAULT gst_nvt_debug

typedef enum GstNvtCodecId { GST_NVT_H264 = 1, GST_NVT_H265 = 2, GST_NVT_AV1 = 4 } GstNvtCodecId;

typedef struct GstNvtCodec {
    GstNvtCodecId id;
    const char *element, *type_name, *title;
    const char *option; /* the library's name for it */
    const char *caps;   /* of the source pad, without the profiles */
} GstNvtCodec;

/** The library's options for one stream, as strings by name. */
typedef struct GstNvtOptions {
    GstStructure *required;  /* refused where the card or back end lacks them */
    GstStructure *preferred; /* stepped down instead */
} GstNvtOptions;

/** What was agreed with downstream. */
typedef struct GstNvtFormat {
    GstCaps *allowed;          /* what downstream answered */
    const char *profile;       /* static, as caps name it */
    const char *stream_format; /* likewise */
    guint8 constraints;        /* H.264's constraint_set flags that tell this profile from High, or 0 */
    GstVideoColorimetry colorimetry;
} GstNvtFormat;

typedef struct GstNvtEnc {
    GstVideoEncoder parent;
    const GstNvtCodec *codec;

    /* Under the object lock. Only the streaming thread, or a state change while that rests, replaces the encoder. */
    GstStructure *properties; /* those that were set */
    nvt_encoder *encoder;
    GstObject *cuda_context; /* the pipeline's */
    bool cancelled;
    nvt_stats earlier; /* the counts of this stream before the encoder's last open */
    bool counting;     /* the encoder's own counts belong to this stream */

    /* Atomic. */
    int stale;  /* a property or downstream changed since the options were worked out */
    int flow;   /* what the output thread has to tell upstream */
    int failed; /* an error was posted; only a flush or a restart clears it */

    /* Written by the streaming thread, and only while no output thread runs if that reads them too. */
    GstVideoCodecState *input;
    GstCaps *input_caps;        /* newer than the state's when only the HDR fields changed */
    GstNvtOptions options;      /* in force */
    GstNvtFormat format;        /* in force */
    GstNvtFrameRate frame_rate; /* where the caps name none */
    bool open;                  /* with these options and caps */
    bool wants_regions;         /* a frame came with a region of interest */
    bool takes_regions;         /* the encoder has qp-map on */
    int64_t clock;              /* the time given to the library for the last frame, in nanoseconds */
    GstClockTime last_pts;      /* that frame's own */
    GThread *output;            /* runs from a frame until the next drain or flush */
    nvt_importer *importer;     /* made for the first buffer that needs it */
    void *encoder_context;      /* the CUcontext that the encoder was made in, or NULL */
    GPtrArray *used_contexts;   /* those that frames came from, which must outlive the encoder */

    /* The output thread's, while there is one. */
    GstClockTime last_dts;
    int fallbacks;         /* how many have been posted on the bus */
    int failovers;         /* likewise */
    char *fallback_reason; /* the last that was posted, or NULL on a GPU */
} GstNvtEnc;

typedef struct GstNvtEncClass {
    GstVideoEncoderClass parent;
    const GstNvtCodec *codec;
    guint frame_stats_signal;
} GstNvtEncClass;

#endif
