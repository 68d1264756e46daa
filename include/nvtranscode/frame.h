/** @file
 *  Frames: counted references to a picture in host or CUDA memory, with its time and side data.
 *  Threading: any thread may take or drop a reference. The setters need the frame to themselves. An encoder notes a
 *  frame's time, flags and side data when it is sent, so they may be changed afterwards; the pixels may not. */
#ifndef NVTRANSCODE_FRAME_H
#define NVTRANSCODE_FRAME_H

#include <nvtranscode/base.h>

/** The widest and tallest picture that is accepted. Encoders have lower limits of their own. */
#define NVT_MAX_SIDE 32768

/** Pixel formats. The comment starts with the name that the option "input-format" takes. Words are little-endian. */
typedef enum nvt_format {
    NVT_FORMAT_NV12 = 1,  /**< nv12: 4:2:0; Y, then U and V interleaved. */
    NVT_FORMAT_P010,      /**< p010: as NV12, in the top bits of 16; P012 and P016 fit too. */
    NVT_FORMAT_YUV420,    /**< yuv420: Y, U, V. For YV12, swap the last two pointers. */
    NVT_FORMAT_YUV420_10, /**< yuv420-10: in the low 10 bits of 16. */
    NVT_FORMAT_YUV422,    /**< yuv422 */
    NVT_FORMAT_YUV422_10, /**< yuv422-10: in the low 10 bits of 16. */
    NVT_FORMAT_YUV444,    /**< yuv444 */
    NVT_FORMAT_YUV444_10, /**< yuv444-10: in the low 10 bits of 16. */
    NVT_FORMAT_YUV444_16, /**< yuv444-16: in the top bits of 16. */
    NVT_FORMAT_VUYA,      /**< vuya: 4:4:4, four bytes in that order. Alpha is ignored, here and below. */
    NVT_FORMAT_RGBA,      /**< rgba: four bytes in that order. */
    NVT_FORMAT_BGRA,      /**< bgra */
    NVT_FORMAT_RGB10A2,   /**< rgb10a2: a 32-bit word with red in its low 10 bits. */
    NVT_FORMAT_GBR,       /**< gbr: G, B and R planes. */
    NVT_FORMAT_GBR_16,    /**< gbr-16: the same with 16 bits a sample. */
} nvt_format;

typedef struct nvt_image {
    nvt_format format;
    int width, height;
    uint8_t *planes[4]; /**< Host addresses, or CUdeviceptr values. Unused ones are ignored. */
    int strides[4];     /**< Bytes from one row to the next; at least a row's length. */
} nvt_image;

typedef struct nvt_frame nvt_frame;

/** Runs once, when the last reference goes, on whichever thread dropped it. It must not call an encoder. */
typedef void nvt_release_fn(void *user);

/** Wraps host memory, with no copy. The pixels must stay as they are until @p release (which may be NULL) runs.
 *  Ownership: the caller gets one reference. On failure @p release is not called. */
NVT_API nvt_status nvt_frame_wrap(const nvt_image *image, nvt_release_fn *release, void *user, nvt_frame **frame,
                                  nvt_error *err);

/** The same for device memory of the CUcontext @p context, whoever fills it: a kernel, a decoder, a capture card.
 *  An encoder reads it after all that was queued on the CUstream @p stream (NULL is the default stream) when the frame
 *  was sent, so the caller need not synchronise. The context must outlive every encoder that is sent the frame. */
NVT_API nvt_status nvt_frame_wrap_cuda(const nvt_image *image, void *context, void *stream, nvt_release_fn *release,
                                       void *user, nvt_frame **frame, nvt_error *err);

/** Takes another reference, and returns @p frame. */
NVT_API nvt_frame *nvt_frame_ref(nvt_frame *frame);

/** Drops a reference and sets the pointer to NULL. */
NVT_API void nvt_frame_unref(nvt_frame **frame);

/** Valid as long as the frame. */
NVT_API const nvt_image *nvt_frame_image(const nvt_frame *frame);

/** In the encoder's "time-base". A duration of 0 means one frame at "frame-rate". A frame that is given no time
 *  follows the one before it. */
NVT_API void nvt_frame_set_time(nvt_frame *frame, int64_t pts, int64_t duration);

/** Comes back in this frame's packet. */
NVT_API void nvt_frame_set_opaque(nvt_frame *frame, void *opaque);

typedef enum nvt_frame_flag {
    NVT_FRAME_IDR = 1 << 0,     /**< Encode it as an IDR picture. */
    NVT_FRAME_REFRESH = 1 << 1, /**< Start a wave of intra refresh with it. Needs "intra-refresh". */
    NVT_FRAME_HEADERS = 1 << 2, /**< Put the parameter sets in its packet. */
} nvt_frame_flag;

/** Replaces the frame's nvt_frame_flag bits. */
NVT_API void nvt_frame_set_flags(nvt_frame *frame, unsigned flags);

typedef enum nvt_side_type {
    /** CEA-708 cc_data: up to 31 triplets of bytes. */
    NVT_SIDE_CAPTIONS = 1,
    /** An nvt_mastering_display. It is repeated at each later key frame, until another replaces it. */
    NVT_SIDE_MASTERING_DISPLAY,
    /** An nvt_light_level, repeated likewise. */
    NVT_SIDE_LIGHT_LEVEL,
    /** Unregistered user data: a 16-byte UUID, then the payload. H.264 and HEVC. A frame may have several. */
    NVT_SIDE_USER_SEI,
    /** An array of nvt_region; where they overlap the first wins. Needs "qp-map". */
    NVT_SIDE_REGIONS,
    /** An int8_t to add to the QP of each 16x16 block of the encoded picture, row by row, the counts rounded up. A
     * codec with larger blocks takes the lowest value in each. Needs "qp-map". */
    NVT_SIDE_QP_MAP,
    /** A uint32_t below "ltr-frames": keep this picture as that long-term reference. */
    NVT_SIDE_LTR_MARK,
    /** A uint32_t with a bit for each long-term reference that this picture may use; it uses no others. */
    NVT_SIDE_LTR_USE,
} nvt_side_type;

/** SMPTE ST 2086. Chromaticities are x, y in units of 1/50000; luminances in 1/10000 cd/m². */
typedef struct nvt_mastering_display {
    uint16_t red[2], green[2], blue[2], white[2];
    uint32_t max_luminance, min_luminance;
} nvt_mastering_display;

/** MaxCLL and MaxFALL, in cd/m². */
typedef struct nvt_light_level {
    uint16_t max_content, max_average;
} nvt_light_level;

/** A rectangle in the frame's own pixels. A negative offset makes it sharper. */
typedef struct nvt_region {
    int32_t x, y, width, height, qp_offset;
} nvt_region;

/** Copies up to 4 MiB of side data into the frame. */
NVT_API nvt_status nvt_frame_add_side_data(nvt_frame *frame, nvt_side_type type, const void *data, size_t size,
                                           nvt_error *err);

#endif
