/** @file
 *  A growing buffer that is written bit by bit, most significant first. */
#ifndef NVSIM_CODEC_BITS_H
#define NVSIM_CODEC_BITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bits {
    uint8_t *data;
    size_t size, capacity;
    uint64_t held; /* the last bits written, until they fill a byte */
    int held_count;
};

/** Zeroed memory. The simulator is a test's tool, so it ends the process when there is none. */
void *allocate(size_t size);

void bits_free(struct bits *b);
void bits_clear(struct bits *b);
void put_bits(struct bits *b, int count, uint32_t value);
void put_bytes(struct bits *b, const void *data, size_t size);
void put_repeated(struct bits *b, uint8_t byte, size_t count);
void put_ue(struct bits *b, uint32_t value);
void put_se(struct bits *b, int value);

/** A one, then zeros up to the next byte. */
void put_trailing(struct bits *b);

/** Appends a start code and the escaped bytes of @p unit to @p out, and empties @p unit. */
void put_nal(struct bits *out, struct bits *unit);

static inline void put_flag(struct bits *b, bool flag)
{
    put_bits(b, 1, flag);
}

static inline int min_int(int a, int b)
{
    return a < b ? a : b;
}

static inline int max_int(int a, int b)
{
    return a > b ? a : b;
}

static inline int clamp_int(int value, int low, int high)
{
    return min_int(max_int(value, low), high);
}

#endif
