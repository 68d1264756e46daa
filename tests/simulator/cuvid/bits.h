/** @file
 *  Reading and writing bitstreams. */
#ifndef NVSIM_CUVID_BITS_H
#define NVSIM_CUVID_BITS_H

#include <stddef.h>
#include <stdint.h>

/** Grows as it is written; starts zeroed, and its bytes are freed with free(). */
struct writer {
    uint8_t *bytes;
    size_t bits, capacity;
};

/** Gives zeros past its end, so that a damaged slice cannot lead it astray. */
struct reader {
    const uint8_t *bytes;
    size_t bits, position;
};

void put_bits(struct writer *out, int count, uint32_t value);
void put_flag(struct writer *out, int value);
void put_ue(struct writer *out, uint32_t value);
void put_se(struct writer *out, int32_t value);
/** Pads to a whole byte with zeros first. */
void put_bytes(struct writer *out, const uint8_t *bytes, size_t size);
/** Copies bits from the reader until it is at @p end. */
void put_until(struct writer *out, struct reader *in, size_t end);
/** Appends a start code and the unit, escaped, and empties the unit. */
void put_unit(struct writer *out, struct writer *unit);
/** As put_unit(), after adding the stop bit. */
void end_unit(struct writer *out, struct writer *unit);
/** Appends a unit's bytes without their start code and escapes. */
void put_unescaped(struct writer *out, const uint8_t *bytes, size_t size);

uint32_t get_bits(struct reader *in, int count);
uint32_t get_ue(struct reader *in);

/** The bits that it takes to tell this many values apart. */
int bits_for(unsigned values);
/** Fills in the raster position of each step of the zigzag scan of a square block. */
void zigzag(uint8_t *positions, int side);

#endif
