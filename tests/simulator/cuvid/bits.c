#include "cuvid/bits.h"

#include "common/nvsim.h"

#include <stdlib.h>
#include <string.h>

static void reserve(struct writer *out, size_t more)
{
    size_t needed = out->bits / 8 + more + 2;
    if (needed <= out->capacity)
        return;
    out->capacity = 2 * needed;
    uint8_t *bytes = realloc(out->bytes, out->capacity);
    if (!bytes)
        nvsim_misuse("the host is out of memory");
    out->bytes = bytes;
}

void put_bits(struct writer *out, int count, uint32_t value)
{
    reserve(out, count / 8 + 1);
    for (int i = count - 1; i >= 0; i--, out->bits++) {
        uint8_t *byte = &out->bytes[out->bits / 8];
        *byte = (out->bits % 8 ? *byte : 0) | (i < 32 ? value >> i & 1 : 0) << (7 - out->bits % 8);
    }
}

void put_flag(struct writer *out, int value)
{
    put_bits(out, 1, value != 0);
}

void put_ue(struct writer *out, uint32_t value)
{
    put_bits(out, 2 * bits_for(value + 2) - 1, value + 1);
}

void put_se(struct writer *out, int32_t value)
{
    put_ue(out, value > 0 ? 2 * (uint32_t)value - 1 : -2 * (uint32_t)value);
}

void put_bytes(struct writer *out, const uint8_t *bytes, size_t size)
{
    put_bits(out, (int)(-out->bits % 8), 0);
    reserve(out, size);
    if (size)
        memcpy(out->bytes + out->bits / 8, bytes, size);
    out->bits += 8 * size;
}

void put_until(struct writer *out, struct reader *in, size_t end)
{
    end = end < in->bits ? end : in->bits;
    while (in->position < end) {
        size_t whole = in->position % 8 || out->bits % 8 ? 0 : (end - in->position) / 8;
        if (whole)
            put_bytes(out, in->bytes + in->position / 8, whole);
        else
            put_bits(out, 1, get_bits(in, 1));
        in->position += 8 * whole;
    }
}

void put_unit(struct writer *out, struct writer *unit)
{
    size_t size = (unit->bits + 7) / 8;
    put_bytes(out, (const uint8_t[]){0, 0, 1}, 3);
    reserve(out, size + size / 2);
    uint8_t *to = out->bytes + out->bits / 8;
    for (size_t i = 0; i < size; i++) {
        if (unit->bytes[i] <= 3 && to[-1] == 0 && to[-2] == 0)
            *to++ = 3;
        *to++ = unit->bytes[i];
    }
    out->bits = 8 * (size_t)(to - out->bytes);
    unit->bits = 0;
}

void end_unit(struct writer *out, struct writer *unit)
{
    put_flag(unit, 1);
    put_unit(out, unit);
}

void put_unescaped(struct writer *out, const uint8_t *bytes, size_t size)
{
    size_t i = 0;
    while (i < size && bytes[i] == 0)
        i++;
    reserve(out, size);
    uint8_t *to = out->bytes + out->bits / 8;
    for (int zeros = 0; ++i < size; zeros = bytes[i] ? 0 : zeros + 1)
        if (zeros < 2 || bytes[i] != 3)
            *to++ = bytes[i];
    out->bits = 8 * (size_t)(to - out->bytes);
}

uint32_t get_bits(struct reader *in, int count)
{
    uint32_t value = 0;
    for (; count > 0; count--, in->position++)
        value = value << 1 | (in->position < in->bits ? in->bytes[in->position / 8] >> (7 - in->position % 8) & 1 : 0);
    return value;
}

uint32_t get_ue(struct reader *in)
{
    int zeros = 0;
    while (zeros < 30 && get_bits(in, 1) == 0)
        zeros++;
    return (1U << zeros) - 1 + get_bits(in, zeros);
}

int bits_for(unsigned values)
{
    return values > 1 ? 32 - __builtin_clz(values - 1) : 0;
}

void zigzag(uint8_t *positions, int side)
{
    for (int sum = 0; sum < 2 * side - 1; sum++) {
        for (int step = 0; step <= sum; step++) {
            int y = sum % 2 ? step : sum - step, x = sum - y;
            if (x < side && y < side)
                *positions++ = (uint8_t)(y * side + x);
        }
    }
}
