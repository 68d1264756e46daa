/** @file
 *  What a video filter is. To add one, write an nvt_filter and list it in filter_chain.c; what it needs of the job's
 *  options goes into nvt_video_params.
 *
 *  A filter is a pure function of the picture and its time. Chunks run out of order on several threads, and pictures
 *  come again after a GPU has failed, so its state may hold buffers and caches, but nothing that changes a result. */
#ifndef NVT_TRANSCODE_VIDEO_FILTER_H
#define NVT_TRANSCODE_VIDEO_FILTER_H

#include "gpu/frame_pool.h"
#include "transcode/video/video_params.h"

/** All pointers are borrowed. Times are in the video's time base. */
typedef struct nvt_source_picture {
    nvt_frame *frame;
    const nvt_frame *previous, *next; /* as decoded, for deinterlacing; or NULL */
    nvt_field field;
    bool second_field;      /* the frame has been given before, for its first */
    nvt_context *context;   /* of a frame that was decoded into CUDA memory, or NULL */
    const AVFrame *decoded; /* for its side data */
    int64_t time;
    int64_t duration; /* as the stream states it */
    int64_t until;    /* when the next picture replaces it, or the range ends; exact only at a constant rate */
    bool last;        /* of the whole job; exact only at a constant rate */
} nvt_source_picture;

/** What the encoders would like to be given. */
typedef struct nvt_filter_target {
    nvt_format surface;
    int width, height;
    int held;    /* frames that the encoders refer to at once */
    bool shared; /* there are several encoders */
} nvt_filter_target;

typedef struct nvt_filter_setup {
    const nvt_video_params *video;
    nvt_filter_target target;
    nvt_context *context; /* where to work on this picture; NULL for the CPU */
    int64_t first;        /* the PTS that segments are counted from; INT64_MIN for this picture's */
} nvt_filter_setup;

typedef struct nvt_filter {
    /** It reads the time, as an overlay does, and so runs after frame-rate conversion, once for each output frame.
     *  Other filters run before, once for each picture that is shown at all. */
    bool timed;
    size_t state_size; /* the state starts zeroed */
    /** Gives a new reference: to a frame of its own, or to the picture's if there is nothing to do. */
    nvt_status (*run)(void *state, const nvt_filter_setup *setup, const nvt_source_picture *picture, nvt_frame **result,
                      nvt_error *err);
    /** Frees what the state holds, which may be on a GPU that has failed. It may run again afterwards. */
    void (*clear)(void *state);
} nvt_filter;

/** For a filter's own frames, as the encoders would like them. */
nvt_frame_pool_params nvt_filter_pool(const nvt_filter_setup *setup);

/** nvt_conversion.target_depth for such frames. */
static inline int nvt_filter_depth(nvt_format format)
{
    return format == NVT_FORMAT_P010 || format == NVT_FORMAT_YUV444_16 ? 10 : 0;
}

/** Deinterlacing, cropping, rotation, padding, tone mapping and a ladder's one upload, in one conversion. */
extern const nvt_filter nvt_preprocess_filter;

/** The watermark and burnt subtitles. */
extern const nvt_filter nvt_overlay_filter;

/** Copies out the poster and the thumbnails. */
extern const nvt_filter nvt_stills_filter;

#endif
