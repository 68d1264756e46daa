/** @file
 *  CABAC's arithmetic coder (clause 9.3.4), a block to each picture. It looks serial, but parts in three:
 *
 *  - The contexts' states are found first, in cabac_states.h.
 *  - After a least probable symbol the range has one of four values. So the bins are cut into pieces there, each piece
 *    is run from all four, and the true ones are then chained.
 *  - The code is a sum of shifted terms, so each piece writes its own, and their ends are added up. */
#ifndef NVT_BACKEND_CUDA_KERNELS_CABAC_H
#define NVT_BACKEND_CUDA_KERNELS_CABAC_H

#include "cabac_states.h"

enum { NVT_PIECES = NVT_CABAC_THREADS / 4 };

typedef struct nvt_cabac_shared {
    nvt_states_shared contexts;
    uint32_t lps_ranges[64]; /* a byte for each quarter of the range */
    /* By piece and starting range: bits shifted out << 11 | quarter of the range at the last bin << 9 | range after.
     * Once chained, the first two are the piece's true starting range and position.  */
    uint32_t outcomes[NVT_PIECES][4];
    int starts[NVT_PIECES + 1];
    uint32_t unfinished[2]; /* the output's last words, from the bins before */
    uint32_t range;
    uint32_t position; /* bits shifted out */
} nvt_cabac_shared;

NVT_FN void nvt_start_cabac(nvt_cabac_shared *shared)
{
    NVT_EACH_ITEM (i, 64) {
        const uint8_t *ranges = nvt_lps_ranges[i];
        shared->lps_ranges[i] = ranges[0] | ranges[1] << 8 | ranges[2] << 16 | (uint32_t)ranges[3] << 24;
        if (i > 0)
            continue;
        shared->range = 510;
        shared->position = 0;
    }
}

typedef struct nvt_coded_symbol {
    uint32_t range; /* after it */
    uint32_t term;  /* to add to the low end once that is shifted */
    int shift;
} nvt_coded_symbol;

NVT_FN nvt_coded_symbol nvt_code_symbol(const nvt_cabac_shared *shared, uint32_t range, int symbol)
{
    uint32_t lps = shared->lps_ranges[symbol / 2 % 64] >> (range >> 3 & 24) & 255,
             after = symbol & 1 ? lps : range - lps;
    int shift = __builtin_clz(after) - 23;
    nvt_coded_symbol coded = {after << shift, symbol & 1 ? (range - lps) << shift : 0, shift};
    nvt_coded_symbol bypassed = {range, symbol & 1 ? range : 0, symbol != NVT_SYMBOL_NONE};
    return symbol >= NVT_SYMBOL_BYPASS ? bypassed : coded;
}

/** Reads a piece's symbols eight at a time, a load ahead, so that the lanes of a warp wait for memory together. */
typedef struct nvt_symbol_reader {
    const nvt_long_word *words;
    uint64_t now[2], next[2];
    int at; /* of the first in now */
    int start, end;
} nvt_symbol_reader;

NVT_FN nvt_symbol_reader nvt_read_piece(const nvt_cabac_shared *shared, const uint16_t *symbols, int piece)
{
    int start = shared->starts[piece], end = shared->starts[piece + 1], at = start & ~7;
    nvt_symbol_reader reader = {(const nvt_long_word *)symbols, {0, 0}, {0, 0}, at - 8, start, end};
    if (at < end) {
        reader.next[0] = reader.words[at / 4];
        reader.next[1] = reader.words[at / 4 + 1];
    }
    return reader;
}

NVT_FN bool nvt_read_symbols(nvt_symbol_reader *reader)
{
    reader->at += 8;
    reader->now[0] = reader->next[0];
    reader->now[1] = reader->next[1];
    if (reader->at + 8 < reader->end) {
        reader->next[0] = reader->words[(reader->at >> 2) + 2];
        reader->next[1] = reader->words[(reader->at >> 2) + 3];
    }
    return reader->at < reader->end;
}

NVT_FN int nvt_symbol_at(const nvt_symbol_reader *reader, int index)
{
    bool inside = (unsigned)(reader->at + index - reader->start) < (unsigned)(reader->end - reader->start);
    uint64_t first = reader->now[0], second = reader->now[1];
    return inside ? (int)((index < 4 ? first : second) >> index % 4 * 16 & 255) : NVT_SYMBOL_NONE;
}

NVT_FN uint32_t nvt_starting_range(const nvt_cabac_shared *shared, const uint16_t *symbols, int piece, uint32_t quarter)
{
    int start = shared->starts[piece];
    return start ? nvt_code_symbol(shared, 256 + 64 * quarter, symbols[start - 1]).range : shared->range;
}

/** Leaves each piece's true start in its outcomes, and the coder's range and position after them all. */
NVT_FN void nvt_find_ranges(const uint16_t *symbols, int count, nvt_cabac_shared *shared)
{
    NVT_EACH_ITEM (piece, NVT_PIECES + 1) {
        int start = nvt_min(piece * nvt_divide_up(count, NVT_PIECES), count);
        while (start > 0 && start < count && (symbols[start - 1] & (NVT_SYMBOL_BYPASS | 1)) != 1)
            start++;
        shared->starts[piece] = start;
    }
    NVT_EACH_ITEM (i, 4 * NVT_PIECES) {
        int piece = i / 4;
        uint32_t range = nvt_starting_range(shared, symbols, piece, (uint32_t)i % 4), before = range, shifted = 0;
        for (nvt_symbol_reader reader = nvt_read_piece(shared, symbols, piece); nvt_read_symbols(&reader);) {
            NVT_UNROLL
            for (int k = 0; k < 8; k++) {
                nvt_coded_symbol coded = nvt_code_symbol(shared, range, nvt_symbol_at(&reader, k));
                before = nvt_symbol_at(&reader, k) == NVT_SYMBOL_NONE ? before : range;
                range = coded.range;
                shifted += (uint32_t)coded.shift;
            }
        }
        shared->outcomes[piece][i % 4] = shifted << 11 | (before >> 6 & 3) << 9 | range;
    }
    NVT_EACH_ITEM (alone, 1) {
        uint32_t range = shared->range, position = shared->position, quarter = 0;
        for (int piece = 0; piece < NVT_PIECES; piece++) {
            uint32_t outcome = shared->outcomes[piece][quarter];
            shared->outcomes[piece][0] = range;
            shared->outcomes[piece][1] = position;
            if (shared->starts[piece] == shared->starts[piece + 1])
                continue;
            range = outcome & 511;
            quarter = outcome >> 9 & 3;
            position += outcome >> 11;
        }
        shared->range = range;
        shared->position = position;
    }
}

/** The output is one number, its most significant word first. */
NVT_FN void nvt_add_to_code(uint32_t *word, uint64_t value)
{
    for (; value; word--)
        value = (value + nvt_atomic_add(word, (uint32_t)value)) >> 32;
}

/** Writes the words whose end the piece passes, which no other does. What it adds to the two after those is left in
 *  its outcomes, with their place. Its terms sum to less than its first range, so no carry leaves its own words. */
NVT_FN void nvt_write_piece(nvt_cabac_shared *shared, const uint16_t *symbols, int piece, uint32_t *output)
{
    uint32_t *outcomes = shared->outcomes[piece], range = outcomes[0], held = 0;
    int first = (int)(outcomes[1] / 32), word = first, bits = (int)(outcomes[1] % 32) + 9; /* from the word's top */
    uint64_t low = 0;
    for (nvt_symbol_reader reader = nvt_read_piece(shared, symbols, piece); nvt_read_symbols(&reader);) {
        NVT_UNROLL
        for (int k = 0; k < 8; k++) {
            nvt_coded_symbol coded = nvt_code_symbol(shared, range, nvt_symbol_at(&reader, k));
            range = coded.range;
            low = (low << coded.shift) + coded.term;
            bits += coded.shift;
            if (k % 2 == 0 || bits < 32 + 9)
                continue;
            bits -= 32;
            uint64_t sum = ((uint64_t)held << 32) + (low >> bits);
            for (int before = word - 2; sum < (uint64_t)held << 32 && ++output[before] == 0; before--)
                ;
            if (word > first)
                output[word - 1] = (uint32_t)(sum >> 32);
            held = (uint32_t)sum;
            low &= (1U << bits) - 1;
            word++;
        }
    }
    if (word > first)
        output[word - 1] = held;
    outcomes[0] = (uint32_t)word;
    outcomes[1] = (uint32_t)(low >> bits);
    outcomes[2] = (uint32_t)(low << (64 - bits) >> 32);
    outcomes[3] = (uint32_t)(low << (64 - bits));
}

/** @p first: the word in which these symbols start. */
NVT_FN void nvt_write_code(nvt_cabac_shared *shared, const uint16_t *symbols, uint32_t *output, uint32_t first,
                           bool continued)
{
    NVT_EACH_ITEM (i, 2)
        shared->unfinished[i] = continued ? output[first + (uint32_t)i] : 0;
    NVT_EACH_ITEM (piece, NVT_PIECES) {
        nvt_write_piece(shared, symbols, piece, output);
        if (piece < 2)
            output[shared->position / 32 + (uint32_t)piece] = 0;
    }
    NVT_EACH_ITEM (i, 3 * NVT_PIECES + 2) {
        if (i < 3 * NVT_PIECES)
            nvt_add_to_code(output + shared->outcomes[i / 3][0] + i % 3 - 1, shared->outcomes[i / 3][1 + i % 3]);
        else
            nvt_add_to_code(output + first + i % 3, shared->unfinished[i % 3]);
    }
}

NVT_FN int nvt_cabac_blocks(const nvt_launch *launch)
{
    (void)launch;
    return 1;
}

NVT_FN void nvt_cabac(const nvt_launch *launch, const nvt_task *task, int block, nvt_cabac_shared *shared)
{
    int total = launch->sequence.columns * launch->sequence.rows, sections = launch->sequence.sections, first = 0;
    uint32_t *ends = NVT_WORKSPACE(uint32_t, bin_ends), *output = NVT_AT(uint32_t, task->bytes);
    uint16_t *bins = NVT_WORKSPACE(uint16_t, bins);
    uint32_t position = 0;
    (void)block;

    nvt_start_cabac(shared);
    if (!sections || ends[total - 1] > task->bin_capacity)
        nvt_start_states(launch, task, sections, &shared->contexts);
    while (first < total) {
        uint32_t base = first ? ends[first - 1] : 0;
        int last = nvt_macroblocks_within(ends, first, total, base + task->bin_capacity);
        int count = (int)(ends[last - 1] - base);
        /* The first lot are there already. */
        NVT_EACH_ITEM (i, first ? last - first : 0)
            nvt_binarize(launch, task, first + i, bins + (i ? ends[first + i - 1] - base : 0));
        if (first || !sections)
            nvt_find_states(bins, count, &shared->contexts);
        nvt_find_ranges(bins, count, shared);
        if (shared->position / 32 + 2 > launch->sequence.slice_capacity / 4)
            break;
        nvt_write_code(shared, bins, output, position / 32, first > 0);
        position = shared->position;
        first = last;
    }
    /* The last bin shifted seven bits out, and the code's last bit is the slice's stop bit. */
    uint32_t stop = position + 1;
    NVT_EACH_ITEM (i, (int)(stop / 32 + 1)) {
        output[i] = __builtin_bswap32(output[i] | (i == (int)(stop / 32) ? 0x80000000U >> stop % 32 : 0));
        nvt_slice_result result = {stop / 8 + 1, ends[total - 1], NVT_AT(nvt_tickets, task->workspace)->stalled,
                                   first < total};
        if (i == 0)
            launch->results[task->slot] = result;
    }
}

#endif
