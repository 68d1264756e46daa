#include "bits.h"

#include <stdlib.h>
#include <string.h>

void *allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        abort();
    return memory;
}

static void make_room(struct bits *b, size_t more)
{
    if (b->data && b->size + more <= b->capacity)
        return;
    b->capacity = 2 * (b->size + more) + 64;
    uint8_t *larger = realloc(b->data, b->capacity);
    if (!larger)
        abort();
    b->data = larger;
}

void bits_free(struct bits *b)
{
    free(b->data);
    *b = (struct bits){0};
}

void bits_clear(struct bits *b)
{
    b->size = 0;
    b->held_count = 0;
}

void put_bits(struct bits *b, int count, uint32_t value)
{
    make_room(b, 8);
    b->held = b->held << count | (value & ((1ULL << count) - 1));
    for (b->held_count += count; b->held_count >= 8; b->held_count -= 8)
        b->data[b->size++] = (uint8_t)(b->held >> (b->held_count - 8));
}

void put_bytes(struct bits *b, const void *data, size_t size)
{
    make_room(b, size);
    if (size)
        memcpy(b->data + b->size, data, size);
    b->size += size;
}

void put_repeated(struct bits *b, uint8_t byte, size_t count)
{
    make_room(b, count);
    memset(b->data + b->size, byte, count);
    b->size += count;
}

void put_ue(struct bits *b, uint32_t value)
{
    int zeros = 31 - __builtin_clz(value + 1);
    put_bits(b, zeros, 0);
    put_bits(b, zeros + 1, value + 1);
}

void put_se(struct bits *b, int value)
{
    put_ue(b, value > 0 ? 2 * value - 1 : -2 * value);
}

void put_trailing(struct bits *b)
{
    put_flag(b, true);
    put_bits(b, -b->held_count & 7, 0);
}

void put_nal(struct bits *out, struct bits *unit)
{
    put_bits(out, 32, 1);
    make_room(out, unit->size * 3 / 2 + 1);
    int zeros = 0;
    for (size_t i = 0; i < unit->size; i++) {
        if (zeros == 2 && unit->data[i] <= 3) {
            out->data[out->size++] = 3;
            zeros = 0;
        }
        zeros = unit->data[i] ? 0 : zeros + 1;
        out->data[out->size++] = unit->data[i];
    }
    bits_clear(unit);
}
