/** @file
 *  Motion-adaptive deinterlacing. The first field is kept. A missing line is known half a frame earlier and half a
 *  frame later: where nothing moves their mean is exact, and an interpolation from the kept lines may stray from that
 *  mean only as far as the motion that is seen. All of it is vertical, so a plane's components need no telling apart.
 */
#ifndef NVT_GPU_KERNELS_DEINTERLACE_H
#define NVT_GPU_KERNELS_DEINTERLACE_H

#include "sample.h"

/** One plane. */
typedef struct nvt_deinterlace_params {
    const uint8_t *previous, *current, *next; /* no previous: only the kept field is used */
    uint8_t *out;
    int previous_stride, current_stride, next_stride, out_stride;
    int samples, rows;
    int bytes, max; /* 4 bytes: three samples of ten bits */
    int kept;       /* the parity of the rows that stay */
} nvt_deinterlace_params;

/** The rows around a missing one, from top to bottom. */
typedef struct nvt_field_rows {
    const uint8_t *kept[4];                     /* at -3, -1, 1 and 3 */
    const uint8_t *earlier[3], *later[3];       /* the other field, at -2, 0 and 2 */
    const uint8_t *kept_past[2], *kept_next[2]; /* at -1 and 1, a frame away */
    int alone, max;
} nvt_field_rows;

/* Past an edge, the nearest row of the same field. */
NVT_INLINE const uint8_t *nvt_field_row(const uint8_t *plane, int stride, int rows, int y)
{
    y = y < 0 ? y & 1 : y >= rows ? rows - 2 + ((y - rows) & 1) : y;
    return plane + (ptrdiff_t)y * stride;
}

NVT_INLINE nvt_field_rows nvt_rows_around(const nvt_deinterlace_params *p, int y)
{
    const uint8_t *previous = p->previous ? p->previous : p->current;
    int previous_stride = p->previous ? p->previous_stride : p->current_stride;
#define PREVIOUS(dy) nvt_field_row(previous, previous_stride, p->rows, y + (dy))
#define CURRENT(dy) nvt_field_row(p->current, p->current_stride, p->rows, y + (dy))
#define NEXT(dy) nvt_field_row(p->next, p->next_stride, p->rows, y + (dy))
    nvt_field_rows rows = {{CURRENT(-3), CURRENT(-1), CURRENT(1), CURRENT(3)},
                           {PREVIOUS(-2), PREVIOUS(0), PREVIOUS(2)},
                           {CURRENT(-2), CURRENT(0), CURRENT(2)},
                           {PREVIOUS(-1), PREVIOUS(1)},
                           {NEXT(-1), NEXT(1)},
                           !p->previous,
                           p->max};
#undef PREVIOUS
#undef CURRENT
#undef NEXT
    return rows;
}

NVT_INLINE int nvt_distance(int a, int b)
{
    return __builtin_abs(a - b);
}

/* Free of branches, so that a host compiler can turn a row of it into vector code. */
NVT_INLINE int nvt_rebuild(const nvt_field_rows *r, ptrdiff_t at, int bytes, int shift)
{
#define AT(row) nvt_load(r->row + at, bytes, shift)
    int above = AT(kept[1]), below = AT(kept[2]), outer = AT(kept[0]) + AT(kept[3]);
    int earlier = AT(earlier[1]), later = AT(later[1]), still = (earlier + later + 1) >> 1;
    int still_above = (AT(earlier[0]) + AT(later[0]) + 1) >> 1, still_below = (AT(earlier[2]) + AT(later[2]) + 1) >> 1;
    int since = nvt_distance(AT(kept_past[0]), above) + nvt_distance(AT(kept_past[1]), below);
    int until = nvt_distance(AT(kept_next[0]), above) + nvt_distance(AT(kept_next[1]), below);
#undef AT
    int motion = nvt_max(nvt_distance(earlier, later), nvt_max(since, until)) >> 1;

    /* Fast motion can hide between the fields. It shows as a comb: the missing line lies to one side of both its
     * neighbours, and so does the next line of its field. */
    int bright = nvt_min(still - nvt_max(above, below), nvt_max(still_above - above, still_below - below));
    int dark = nvt_min(nvt_min(above, below) - still, nvt_max(above - still_above, below - still_below));
    int leeway = motion > 0 ? nvt_max(motion, nvt_max(bright, dark)) : 0;

    /* A cubic; across a vertical edge that moves little, the other field adds the detail that one field cannot hold. */
    int cubic = (9 * (above + below) - outer + 8) >> 4;
    int detail = (2 * still - still_above - still_below + 4) >> 3;
    int guess = nvt_distance(above, below) > nvt_distance(earlier, later) ? cubic + detail : cubic;
    int value = r->alone ? cubic : nvt_min(nvt_max(guess, still - leeway), still + leeway);
    return nvt_min(nvt_max(value, 0), r->max);
}

/** Writes the samples from @p x up to @p end of row @p y. */
NVT_INLINE void nvt_deinterlace_span(const nvt_deinterlace_params *p, int x, int end, int y, int bytes,
                                     uint8_t *__restrict out)
{
    if ((y & 1) == p->kept || p->rows < 2) {
        const uint8_t *in = p->current + (ptrdiff_t)y * p->current_stride;
        for (int i = x * bytes; i < end * bytes; i++)
            out[i] = in[i];
        return;
    }
    nvt_field_rows rows = nvt_rows_around(p, y);
    for (ptrdiff_t i = x; i < end; i++) {
        uint32_t word = 0;
        for (int shift = 0; shift < (bytes == 4 ? 30 : 10); shift += 10)
            word |= (uint32_t)nvt_rebuild(&rows, i * bytes, bytes, shift) << shift;
        if (bytes == 4)
            ((uint32_t *)out)[i] = word;
        else
            nvt_store(out + i * bytes, bytes, 0, (int)word);
    }
}

/** A thread writes NVT_LANES samples of a row. */
static inline void nvt_deinterlace_at(const nvt_deinterlace_params *p, int x, int y)
{
    x *= NVT_LANES;
    if (x < p->samples && y < p->rows)
        nvt_deinterlace_span(p, x, nvt_min(x + NVT_LANES, p->samples), y, p->bytes,
                             p->out + (ptrdiff_t)y * p->out_stride);
}

#endif
