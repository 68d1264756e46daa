/** @file
 *  The numbers behind colour conversion. Components come in the order Y, U, V, which for RGB is G, B, R. */
#ifndef NVT_CONVERT_COLOR_H
#define NVT_CONVERT_COLOR_H

#include "core/frame.h"
#include "gpu/kernels/recolor.h"

/** code = zero + scale * value, where a value runs from 0 to 1, or for chroma from -0.5 to 0.5. */
typedef struct nvt_coding {
    double zero, scale;
} nvt_coding;

/** What tone curves depend on. */
typedef struct nvt_tone {
    int transfer;
    float peak; /* relative to the output's white */
} nvt_tone;

bool nvt_matrix_known(int matrix);
bool nvt_matrices_equal(int a, int b);

/** Of samples with @p depth bits, which lie @p shift bits up. */
nvt_coding nvt_coding_of(const nvt_color *color, int component, int depth, int shift);

/** From codes to R, G, B between 0 and 1, and back. The matrix must be known. */
nvt_matrix nvt_matrix_to_rgb(int matrix, const nvt_coding codings[3]);
nvt_matrix nvt_matrix_to_codes(int matrix, const nvt_coding codings[3]);

/** In linear light. HDR with unknown primaries is taken to be BT.2020. */
nvt_matrix nvt_matrix_to_bt709(int primaries);

/** @p peak in cd/m², or 0 if unknown. */
nvt_tone nvt_tone_of(int transfer, float peak);

/** Fills nvt_tone_curves from an nvt_tone. */
void nvt_tone_fill(const void *tone, void *curves);

#endif
