#include "bitstream/nal.h"

#include <string.h>

static nvt_nal_kind h264_kind(int type)
{
    enum { SLICE = 1, IDR = 5, SPS = 7, PPS = 8, DELIMITER = 9, SLICE_PREFIX = 14 };
    if (type == IDR)
        return NVT_NAL_IDR;
    if ((type >= SLICE && type < IDR) || type == SLICE_PREFIX)
        return NVT_NAL_PICTURE;
    return type == SPS         ? NVT_NAL_SPS
           : type == PPS       ? NVT_NAL_PPS
           : type == DELIMITER ? NVT_NAL_DELIMITER
                               : NVT_NAL_OTHER;
}

static nvt_nal_kind hevc_kind(int type)
{
    enum { IDR_W_RADL = 19, IDR_N_LP = 20, VPS = 32, DELIMITER = 35 };
    static const nvt_nal_kind others[] = {NVT_NAL_VPS, NVT_NAL_SPS, NVT_NAL_PPS, NVT_NAL_DELIMITER};
    if (type < VPS)
        return type == IDR_W_RADL || type == IDR_N_LP ? NVT_NAL_IDR : NVT_NAL_PICTURE;
    return type <= DELIMITER ? others[type - VPS] : NVT_NAL_OTHER;
}

static nvt_nal_kind av1_kind(int type)
{
    enum { SEQUENCE_HEADER = 1, DELIMITER = 2, FRAME_HEADER = 3, FRAME = 6 };
    if (type == FRAME_HEADER || type == FRAME)
        return NVT_NAL_PICTURE;
    return type == SEQUENCE_HEADER ? NVT_NAL_SPS : type == DELIMITER ? NVT_NAL_DELIMITER : NVT_NAL_OTHER;
}

static const uint8_t *find_start_code(const uint8_t *at, const uint8_t *end)
{
    for (const uint8_t *one = at; one < end && (one = memchr(one, 1, (size_t)(end - one))); one++)
        if (one - at >= 2 && one[-1] == 0 && one[-2] == 0)
            return one - 2;
    return end;
}

/* Moves past the next unit, and returns its start; NULL if there is none. */
static const uint8_t *skip_nal(nvt_nal_reader *units)
{
    const uint8_t *start = units->length_size ? units->at : find_start_code(units->at, units->end);
    size_t prefix = units->length_size ? (size_t)units->length_size : 3, size = 0;
    if ((size_t)(units->end - start) <= prefix)
        return NULL;
    for (size_t i = 0; i < prefix; i++)
        size = size << 8 | *start++;
    units->at = !units->length_size                   ? find_start_code(start, units->end)
                : size < (size_t)(units->end - start) ? start + size
                                                      : units->end;
    return start;
}

static bool next_nal(nvt_nal_reader *units, nvt_nal_unit *unit)
{
    const uint8_t *start, *stop;
    do {
        if (!(start = skip_nal(units)))
            return false;
        stop = units->at;
        while (stop > start && stop[-1] == 0)
            stop--;
    } while (stop == start);
    nvt_nal_kind kind = units->codec == NVT_H264 ? h264_kind(*start & 31) : hevc_kind(*start >> 1 & 63);
    *unit = (nvt_nal_unit){start, (size_t)(stop - start), kind};
    return true;
}

static bool next_obu(nvt_nal_reader *units, nvt_nal_unit *unit)
{
    enum { HAS_SIZE = 2, HAS_EXTENSION = 4, MAX_LEB_BITS = 56 };
    const uint8_t *start = units->at;
    size_t left = (size_t)(units->end - start);
    if (left == 0)
        return false;
    size_t header = *start & HAS_EXTENSION ? 2 : 1, payload = *start & HAS_SIZE ? 0 : left;
    for (int shift = 0, more = *start & HAS_SIZE; more && header < left && shift < MAX_LEB_BITS; shift += 7) {
        payload |= (size_t)(start[header] & 127) << shift;
        more = start[header++] & 128;
    }
    *unit = (nvt_nal_unit){start, header + payload < left ? header + payload : left, av1_kind(*start >> 3 & 15)};
    units->at += unit->size;
    return true;
}

bool nvt_nal_next(nvt_nal_reader *units, nvt_nal_unit *unit)
{
    return units->codec == NVT_AV1 ? next_obu(units, unit) : next_nal(units, unit);
}
