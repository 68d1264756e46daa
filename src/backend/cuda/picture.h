/** @file
 *  What the host knows of a picture, from its arrival until its bytes are collected. */
#ifndef NVT_BACKEND_CUDA_PICTURE_H
#define NVT_BACKEND_CUDA_PICTURE_H

#include "backend/backend.h"
#include "backend/cuda/kernels/layout.h"

/** Room for a delimiter, the parameter sets and a slice header. */
#define NVT_CUDA_MAX_PREFIX 192

/** Pictures that are coded alike: the B pictures with and without dependants differ. */
enum { NVT_CLASS_I, NVT_CLASS_P, NVT_CLASS_B_REFERENCE, NVT_CLASS_B, NVT_CLASSES };

typedef struct nvt_cuda_picture {
    uint64_t number; /* in display order */
    uint64_t id;     /* the encoder's */
    nvt_added_bytes added;
    nvt_picture_cost cost;

    bool idr;
    bool referenced;
    int type;         /* NVT_SLICE_ */
    int level;        /* 0 for an I or P picture, an anchor; for a B picture, one more than its references' */
    uint64_t uses[2]; /* the numbers of its references, by list */

    int base_qp;    /* rate control's, in NVT_QP_UNIT, before the offset for its type */
    double allowed; /* bits for each frame period, by the bitrate at the time */
    double periods; /* from its decoding to that of the next; 1 at a constant frame rate */
    double counted; /* those that earn bits of an average; they differ at the ends of a chunk */
    double kept;    /* bits of the surplus that filler leaves for the pictures after it */
    double floor;   /* bits that it must leave in the decoder's buffer, for its chunk's reserve */
    nvt_task task;  /* once it is being coded */
    uint64_t batch;
    uint64_t batch_end; /* the place in coding order after its last picture */
    size_t size;        /* of its packet, as rate control last saw it coded, without emulation prevention */
    size_t least_size;  /* to which filler data pads the packet */
    size_t prefix_size;
    uint8_t prefix[NVT_CUDA_MAX_PREFIX]; /* all of its access unit that comes before the slice data */
} nvt_cuda_picture;

static inline size_t nvt_added_size(const nvt_cuda_picture *picture)
{
    return picture->idr ? picture->added.key : picture->added.other;
}

static inline int nvt_class_of(const nvt_cuda_picture *picture)
{
    if (picture->type == NVT_SLICE_B)
        return picture->referenced ? NVT_CLASS_B_REFERENCE : NVT_CLASS_B;
    return picture->type == NVT_SLICE_I ? NVT_CLASS_I : NVT_CLASS_P;
}

#endif
