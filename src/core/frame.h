#ifndef NVT_CORE_FRAME_H
#define NVT_CORE_FRAME_H

#include <nvtranscode/frame.h>

#include <stdatomic.h>

#define NVT_NO_PTS INT64_MIN
/** In place of the PTS that follows a drain: no picture ever will. */
#define NVT_STREAM_END (NVT_NO_PTS + 1)

/** H.273 code points, which FFmpeg's enums equal. */
enum { NVT_COLOR_GBR = 0, NVT_COLOR_BT709 = 1, NVT_COLOR_UNSPECIFIED = 2, NVT_COLOR_BT601 = 6, NVT_COLOR_BT2020 = 9 };
enum { NVT_TRANSFER_PQ = 16, NVT_TRANSFER_HLG = 18 };
enum { NVT_RANGE_UNSPECIFIED, NVT_RANGE_LIMITED, NVT_RANGE_FULL };

typedef struct nvt_color {
    int matrix, primaries, transfer, range;
} nvt_color;

#define NVT_NO_COLOR \
    ((nvt_color){NVT_COLOR_UNSPECIFIED, NVT_COLOR_UNSPECIFIED, NVT_COLOR_UNSPECIFIED, NVT_RANGE_UNSPECIFIED})

typedef struct nvt_format_info {
    int planes;
    int bytes[3];         /* of one sample position in each plane: 2 for NV12's second */
    int shift_x, shift_y; /* the subsampling of the planes after the first */
    int depth;
    bool rgb;
} nvt_format_info;

/** NULL if there is no such format. */
const nvt_format_info *nvt_format_describe(nvt_format format);
int nvt_plane_bytes(const nvt_image *image, int plane); /* of one row */
int nvt_plane_rows(const nvt_image *image, int plane);

/** An immutable, counted list, newest first, so that noting a frame's side data is one increment. */
typedef struct nvt_side_data {
    atomic_int refs;
    struct nvt_side_data *next;
    nvt_side_type type;
    size_t size;
    _Alignas(8) uint8_t data[];
} nvt_side_data;

nvt_side_data *nvt_side_data_ref(nvt_side_data *list);
void nvt_side_data_unref(nvt_side_data **list);
const nvt_side_data *nvt_side_data_find(const nvt_side_data *list, nvt_side_type type);

/** What belongs to one use of a picture. */
typedef struct nvt_frame_props {
    int64_t pts, duration;
    void *opaque;
    unsigned flags;
    nvt_side_data *side_data;
} nvt_frame_props;

typedef enum nvt_memory {
    NVT_MEMORY_HOST, /* may still be pinned, by nvt_encoder_pin() or by the caller */
    NVT_MEMORY_PINNED,
    NVT_MEMORY_CUDA,
} nvt_memory;

struct nvt_frame {
    atomic_int refs;
    nvt_image image;
    nvt_color color; /* what is unspecified is taken to be as the target's */
    nvt_memory memory;
    void *cuda_context, *cuda_stream;
    bool complete; /* CUDA memory on which no work is pending, so that cuda_stream does not matter */
    nvt_frame_props props;
    nvt_release_fn *release;
    void *user;
    bool internal; /* its memory, stream and release function are the library's own, and not a caller's */
    bool embedded; /* the struct belongs to a pool, which gets it back through release */
};

/** Starts a frame that lives inside another struct, with one reference, no properties and no colour. */
void nvt_frame_init(nvt_frame *frame, const nvt_image *image, nvt_memory memory, nvt_release_fn *release, void *user);

#endif
