/** @file
 *  Samples four to a word, and 8x8 blocks of them in one thread's registers. */
#ifndef NVT_BACKEND_CUDA_KERNELS_PIXELS_H
#define NVT_BACKEND_CUDA_KERNELS_PIXELS_H

#include "block.h"

/** Memory that is read as samples and as words. */
typedef uint32_t __attribute__((may_alias)) nvt_word;
typedef uint64_t __attribute__((may_alias)) nvt_long_word;
typedef uint32_t __attribute__((vector_size(16), may_alias)) nvt_four_words;

/** The left half of row y is word 2y. */
typedef struct nvt_8x8 {
    uint32_t words[16];
} nvt_8x8;

NVT_FN int nvt_byte(uint32_t word, int index)
{
    return (int)(word >> 8 * index & 255);
}

NVT_FN uint32_t nvt_pixel(int value)
{
    return (uint32_t)nvt_clamp(value, 0, 255);
}

/** Clips four values to samples. */
NVT_FN uint32_t nvt_pack(int a, int b, int c, int d)
{
#ifdef __CUDA__
    uint32_t high, all;
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(high) : "r"(d), "r"(c));
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(all) : "r"(b), "r"(a), "r"(high));
    return all;
#else
    return nvt_pixel(a) | nvt_pixel(b) << 8 | nvt_pixel(c) << 16 | nvt_pixel(d) << 24;
#endif
}

/** The word that starts @p bits into @p low; under 32. */
NVT_FN uint32_t nvt_funnel(uint32_t low, uint32_t high, int bits)
{
#ifdef __CUDA__
    uint32_t word;
    asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(low), "r"(high), "r"(bits));
    return word;
#else
    return (uint32_t)(((uint64_t)high << 32 | low) >> bits);
#endif
}

/** Adds each sample times its signed weight to @p sum. */
NVT_FN int nvt_dot(uint32_t samples, uint32_t weights, int sum)
{
#ifdef __CUDA__
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(samples), "r"(weights));
#else
    /* GCC does not unroll a loop here, which would take a third of the kernels' time on a CPU. */
    sum += nvt_byte(samples, 0) * (int8_t)weights + nvt_byte(samples, 1) * (int8_t)(weights >> 8) +
           nvt_byte(samples, 2) * (int8_t)(weights >> 16) + nvt_byte(samples, 3) * (int8_t)(weights >> 24);
#endif
    return sum;
}

#define NVT_WEIGHTS(a, b, c, d) \
    ((uint32_t)((a)&255) | (uint32_t)((b)&255) << 8 | (uint32_t)((c)&255) << 16 | (uint32_t)((d)&255) << 24)

/** Rounds up, as the standard does. */
NVT_FN uint32_t nvt_average(uint32_t a, uint32_t b)
{
    return (a | b) - ((a ^ b) >> 1 & 0x7f7f7f7f);
}

NVT_FN void nvt_average_8x8(nvt_8x8 *block, const nvt_8x8 *other)
{
    NVT_UNROLL
    for (int i = 0; i < 16; i++)
        block->words[i] = nvt_average(block->words[i], other->words[i]);
}

/** From an address that is a multiple of 8. */
NVT_FN void nvt_load_8x8(nvt_8x8 *block, const uint8_t *from, int pitch)
{
    NVT_UNROLL
    for (int y = 0; y < 8; y++) {
        uint64_t row = *(const nvt_long_word *)(from + y * pitch);
        block->words[2 * y] = (uint32_t)row;
        block->words[2 * y + 1] = (uint32_t)(row >> 32);
    }
}

NVT_FN void nvt_store_8x8(const nvt_8x8 *block, uint8_t *to, int pitch)
{
    NVT_UNROLL
    for (int y = 0; y < 8; y++)
        *(nvt_long_word *)(to + y * pitch) = block->words[2 * y] | (uint64_t)block->words[2 * y + 1] << 32;
}

/** From any @p offset of an aligned plane. It reads up to four bytes past each row. */
NVT_FN void nvt_gather_8x8(nvt_8x8 *block, const uint8_t *plane, int offset, int pitch)
{
    const uint8_t *from = plane + (offset & ~3);
    NVT_UNROLL
    for (int y = 0; y < 8; y++, from += pitch) {
        const nvt_word *row = (const nvt_word *)from;
        block->words[2 * y] = nvt_funnel(row[0], row[1], offset % 4 * 8 & 24);
        block->words[2 * y + 1] = nvt_funnel(row[1], row[2], offset % 4 * 8 & 24);
    }
}

/** The first word of 4x4 block @p index of an nvt_8x8. */
NVT_FN int nvt_block_word(int index)
{
    return index / 2 * 8 + index % 2;
}

/** Half the sum of the magnitudes of the difference's Hadamard transform. Rows are @p step words apart. */
NVT_FN int nvt_satd_4x4(const uint32_t *a, const uint32_t *b, int step)
{
    int sum = 0;
    NVT_UNROLL
    for (int i = 0; i < 4; i++) {
        uint32_t weights = i == 0 ? 0x01010101 : i == 1 ? 0xff01ff01 : i == 2 ? 0xffff0101 : 0x01ffff01;
        int column[4];
        NVT_UNROLL
        for (int y = 0; y < 4; y++)
            column[y] = nvt_dot(a[y * step], weights, nvt_dot(b[y * step], weights ^ 0xfefefefe, 0));
        /* |p + q| + |p - q| is twice the greater magnitude. */
        sum += nvt_max(nvt_abs(column[0] + column[1]), nvt_abs(column[2] + column[3])) +
               nvt_max(nvt_abs(column[0] - column[1]), nvt_abs(column[2] - column[3]));
    }
    return sum;
}

#ifdef __CUDA__

NVT_FN int nvt_sad_8x8(const nvt_8x8 *a, const nvt_8x8 *b)
{
    int sum = 0;
    NVT_UNROLL
    for (int i = 0; i < 16; i++)
        asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a->words[i]), "r"(b->words[i]));
    return sum;
}

/** The sum of its four blocks' nvt_satd_4x4(). */
NVT_FN int nvt_satd_8x8(const nvt_8x8 *a, const nvt_8x8 *b)
{
    int sum = 0;
    NVT_UNROLL
    for (int i = 0; i < 4; i++)
        sum += nvt_satd_4x4(a->words + nvt_block_word(i), b->words + nvt_block_word(i), 2);
    return sum;
}

#else

typedef uint8_t nvt_byte_row __attribute__((vector_size(8), aligned(4), may_alias));
typedef int16_t nvt_short_row __attribute__((vector_size(16)));

NVT_FN int nvt_sad_8x8(const nvt_8x8 *a, const nvt_8x8 *b)
{
    int sum = 0;
    for (int i = 0; i < 64; i++)
        sum += __builtin_abs(((const uint8_t *)a->words)[i] - ((const uint8_t *)b->words)[i]);
    return sum;
}

NVT_FN int nvt_satd_8x8(const nvt_8x8 *a, const nvt_8x8 *b)
{
    const nvt_short_row odd = {1, -1, 1, -1, 1, -1, 1, -1}, late = {1, 1, -1, -1, 1, 1, -1, -1};
    nvt_short_row total = {0};
    for (int top = 0; top < 8; top += 4) {
        nvt_short_row d[4];
        for (int y = 0; y < 4; y++)
            d[y] = __builtin_convertvector(((const nvt_byte_row *)a->words)[top + y], nvt_short_row) -
                   __builtin_convertvector(((const nvt_byte_row *)b->words)[top + y], nvt_short_row);
        nvt_short_row p = d[0] + d[1], q = d[0] - d[1], r = d[2] + d[3], s = d[2] - d[3];
        const nvt_short_row rows[4] = {p + r, p - r, q + s, q - s};
        for (int y = 0; y < 4; y++) {
            nvt_short_row v = rows[y];
            v = v * odd + (nvt_short_row){v[1], v[0], v[3], v[2], v[5], v[4], v[7], v[6]};
            v = v * late + (nvt_short_row){v[2], v[3], v[0], v[1], v[6], v[7], v[4], v[5]};
            total += (v ^ (v >> 15)) - (v >> 15);
        }
    }
    int sum = 0;
    for (int x = 0; x < 8; x++)
        sum += total[x];
    return sum / 2;
}

#endif

enum { NVT_INTRA_VERTICAL, NVT_INTRA_HORIZONTAL, NVT_INTRA_DC };

/** A guess at intra prediction, from unfiltered source samples. @p at is the block itself; a side that is missing is
 *  taken to be like the other. */
NVT_FN void nvt_guess_intra(nvt_8x8 *block, const uint8_t *at, int pitch, int mode, bool has_left, bool has_above)
{
    uint64_t above = has_above ? *(const nvt_long_word *)(at - pitch) : (has_left ? at[-1] : 128) * 0x0101010101010101U;
    int sum = nvt_dot((uint32_t)above, 0x01010101, nvt_dot((uint32_t)(above >> 32), 0x01010101, 8));
    uint32_t left[8];
    NVT_UNROLL
    for (int y = 0; y < 8; y++) {
        left[y] = has_left ? at[y * pitch - 1] : (uint8_t)above;
        sum += (int)left[y];
    }
    NVT_UNROLL
    for (int i = 0; i < 16; i++)
        block->words[i] = mode == NVT_INTRA_VERTICAL     ? (uint32_t)(above >> i % 2 * 32)
                          : mode == NVT_INTRA_HORIZONTAL ? left[i / 2] * 0x01010101
                                                         : (uint32_t)(sum >> 4) * 0x01010101;
}

/** The SATD of the best such guess, times 4, plus its mode. */
NVT_FN int nvt_best_intra_guess(const nvt_8x8 *source, const uint8_t *at, int pitch, bool has_left, bool has_above)
{
    int best = INT32_MAX;
    for (int mode = 0; mode <= NVT_INTRA_DC; mode++) {
        nvt_8x8 guess;
        nvt_guess_intra(&guess, at, pitch, mode, has_left, has_above);
        best = nvt_min(best, nvt_satd_8x8(source, &guess) * 4 + mode);
    }
    return best;
}

#endif
