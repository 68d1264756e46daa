/** @file
 *  All of an access unit but its slice data: parameter sets, the slice header, emulation prevention and padding. */
#ifndef NVT_BACKEND_CUDA_HEADERS_H
#define NVT_BACKEND_CUDA_HEADERS_H

#include "backend/cuda/picture.h"
#include "core/settings.h"

/** What a decoder knows from the slice headers so far. Starts zeroed. */
typedef struct nvt_header_state {
    uint64_t last_idr;
    unsigned idrs;
    unsigned frame_num; /* of the next picture */
    int kept;
    struct {
        uint64_t number;
        unsigned frame_num;
    } references[5];
} nvt_header_state;

/** Writes the SPS and PPS in Annex B, and gives their size, which leaves room in a prefix for a slice header. */
size_t nvt_write_parameter_sets(const nvt_settings *settings, uint8_t *data);

/** Fills the picture's prefix. Pictures come in coding order, with their tasks. */
void nvt_write_prefix(nvt_header_state *state, const nvt_settings *settings, nvt_cuda_picture *picture);

/** The most that nvt_write_access_unit() can write. */
size_t nvt_access_unit_bound(const nvt_cuda_picture *picture, const nvt_slice_result *result);

/** What it will write and the packet will gain, leaving out filler, and with or without ample room for emulation
 *  prevention. */
size_t nvt_access_unit_size(const nvt_cuda_picture *picture, const nvt_slice_result *result, int macroblocks,
                            bool ample);

size_t nvt_write_access_unit(const nvt_cuda_picture *picture, const nvt_slice_result *result, int macroblocks,
                             const uint8_t *slice_data, uint8_t *data);

#endif
