/* HEVC. A slice may name its references by an index into the SPS, and NVDEC gets only the outcome, so each slice's
 * header is rewritten to spell them out. The header's reserved bits then pad the change to whole bytes, which leaves
 * the rest of the slice aligned as it was, with no need to parse it. */
#include "cuvid/hevc.h"

#include <stdlib.h>
#include <string.h>

enum { RADL_N = 6, RASL_N = 8, RASL_R = 9, FIRST_IRAP = 16, IDR_W_RADL = 19, IDR_N_LP = 20, DPB_SIZE = 16 };

/* Places in a slice, in bits. */
struct header {
    unsigned type, pps_id;
    bool dependent;
    size_t extra, references, references_end;
};

static int order_bits(const CUVIDHEVCPICPARAMS *p)
{
    return p->log2_max_pic_order_cnt_lsb_minus4 % 13 + 4;
}

static unsigned block_count(const CUVIDHEVCPICPARAMS *p)
{
    int shift = FFMIN(p->log2_min_luma_coding_block_size_minus3 + 3 + p->log2_diff_max_min_luma_coding_block_size, 6);
    return AV_CEIL_RSHIFT(p->pic_width_in_luma_samples, shift) * AV_CEIL_RSHIFT(p->pic_height_in_luma_samples, shift);
}

static void skip_references(struct reader *in, const CUVIDHEVCPICPARAMS *p)
{
    bool from_sps = get_bits(in, 1);
    in->position += from_sps ? bits_for(p->num_short_term_ref_pic_sets) : p->NumBitsForShortTermRPSInSlice;
    if (!p->long_term_ref_pics_present_flag)
        return;
    unsigned listed = p->num_long_term_ref_pics_sps ? get_ue(in) : 0, count = listed + get_ue(in);
    for (unsigned i = 0; i < count && i < 2 * DPB_SIZE; i++) {
        in->position += i < listed ? bits_for(p->num_long_term_ref_pics_sps) : order_bits(p) + 1;
        if (get_bits(in, 1))
            get_ue(in);
    }
}

static struct header parse_header(struct reader in, const CUVIDHEVCPICPARAMS *p)
{
    struct header header = {.type = get_bits(&in, 16) >> 9 & 63};
    bool first = get_bits(&in, 1);
    in.position += header.type >= FIRST_IRAP; /* no_output_of_prior_pics_flag */
    header.pps_id = get_ue(&in);
    header.dependent = !first && p->dependent_slice_segments_enabled_flag && get_bits(&in, 1);
    in.position += first ? 0 : bits_for(block_count(p));
    header.extra = in.position;
    in.position += p->num_extra_slice_header_bits;
    get_ue(&in); /* slice_type */
    in.position += p->output_flag_present_flag + 2 * p->separate_colour_plane_flag;
    bool idr = header.type == IDR_W_RADL || header.type == IDR_N_LP;
    header.references = in.position += idr ? 0 : order_bits(p);
    if (!idr)
        skip_references(&in, p);
    header.references_end = in.position;
    return header;
}

static bool listed_in(const unsigned char list[8], int count, int entry)
{
    return memchr(list, entry, av_clip(count, 0, 8));
}

static bool used(const CUVIDHEVCPICPARAMS *p, int entry)
{
    return listed_in(p->RefPicSetStCurrBefore, p->NumPocStCurrBefore, entry) ||
           listed_in(p->RefPicSetStCurrAfter, p->NumPocStCurrAfter, entry) ||
           listed_in(p->RefPicSetLtCurr, p->NumPocLtCurr, entry);
}

static int distance(const CUVIDHEVCPICPARAMS *p, int entry)
{
    return p->PicOrderCntVal[entry] - p->CurrPicOrderCntVal;
}

/* Clients may list the picture itself among its references. */
static bool is_reference(const CUVIDHEVCPICPARAMS *p, int entry)
{
    return (p->RefPicIdx[entry] >= 0 || used(p, entry)) && distance(p, entry) != 0;
}

/* The short-term references before (-1) or after (1) the picture, nearest first. */
static int short_terms(const CUVIDHEVCPICPARAMS *p, int side, int entries[DPB_SIZE])
{
    int count = 0;
    for (int entry = 0; entry < DPB_SIZE; entry++) {
        if (!is_reference(p, entry) || p->IsLongTerm[entry] || side * distance(p, entry) < 0)
            continue;
        int place = count++;
        for (; place > 0 && abs(distance(p, entries[place - 1])) > abs(distance(p, entry)); place--)
            entries[place] = entries[place - 1];
        entries[place] = entry;
    }
    return count;
}

static void put_short_terms(struct writer *out, const CUVIDHEVCPICPARAMS *p)
{
    int entries[2][DPB_SIZE], counts[2] = {short_terms(p, -1, entries[0]), short_terms(p, 1, entries[1])};
    put_flag(out, 0); /* short_term_ref_pic_set_sps_flag */
    put_ue(out, counts[0]);
    put_ue(out, counts[1]);
    for (int side = 0; side < 2; side++) {
        for (int i = 0, last = 0; i < counts[side]; last = abs(distance(p, entries[side][i++]))) {
            put_ue(out, abs(distance(p, entries[side][i])) - last - 1);
            put_flag(out, used(p, entries[side][i]));
        }
    }
}

static void put_long_terms(struct writer *out, const CUVIDHEVCPICPARAMS *p)
{
    int entries[DPB_SIZE + 8], count = 0, bits = order_bits(p);
    for (; count < p->NumPocLtCurr && count < 8; count++)
        entries[count] = p->RefPicSetLtCurr[count] % DPB_SIZE;
    for (int entry = 0; entry < DPB_SIZE; entry++)
        if (is_reference(p, entry) && p->IsLongTerm[entry] && !used(p, entry))
            entries[count++] = entry;
    put_ue(out, count);
    for (int i = 0, last = 0; i < count; i++) {
        int order = p->PicOrderCntVal[entries[i]], cycle = (p->CurrPicOrderCntVal >> bits) - (order >> bits);
        put_bits(out, bits, order);
        put_flag(out, used(p, entries[i]));
        put_flag(out, cycle >= last); /* cycles can only be written in rising order */
        if (cycle >= last) {
            put_ue(out, cycle - last);
            last = cycle;
        }
    }
}

static void put_references(struct writer *out, const struct header *header, const CUVIDHEVCPICPARAMS *p)
{
    if (header->references == header->references_end)
        return;
    put_short_terms(out, p);
    if (p->long_term_ref_pics_present_flag)
        put_long_terms(out, p);
}

static int padding(struct writer *scratch, const struct header *header, const CUVIDHEVCPICPARAMS *p)
{
    put_references(scratch, header, p);
    size_t before = p->num_extra_slice_header_bits + header->references_end - header->references, after = scratch->bits;
    scratch->bits = 0;
    return (int)((before - after) % 8);
}

static void put_slice(struct writer *out, struct reader in, const CUVIDHEVCPICPARAMS *p, int extra_bits)
{
    struct header header = parse_header(in, p);
    /* libavcodec skips RASL pictures after a restart, but the client has chosen which to decode. */
    bool skippable = header.type == RASL_N || header.type == RASL_R;
    put_bits(out, 7, skippable ? header.type - RASL_N + RADL_N : header.type);
    in.position = 7;
    if (!header.dependent) {
        put_until(out, &in, header.extra);
        put_bits(out, extra_bits, 0);
        in.position += p->num_extra_slice_header_bits;
        put_until(out, &in, header.references);
        put_references(out, &header, p);
        in.position = header.references_end;
    }
    put_until(out, &in, in.bits);
}

/* GStreamer leaves spare entries zeroed, not at -1, so one counts only if it says what its surface really holds. */
static void drop_spare_entries(CUVIDHEVCPICPARAMS *p, const int orders[MAX_SURFACES])
{
    for (int entry = 0; entry < DPB_SIZE; entry++) {
        int surface = p->RefPicIdx[entry];
        bool spare = surface < 0 || surface >= MAX_SURFACES || orders[surface] != p->PicOrderCntVal[entry];
        for (int earlier = 0; earlier < entry; earlier++)
            spare |= p->RefPicIdx[earlier] == surface;
        if (spare)
            p->RefPicIdx[entry] = -1;
    }
}

int rebuild_hevc(struct rebuild *rebuild, const CUVIDPICPARAMS *picture)
{
    CUVIDHEVCPICPARAMS params = picture->CodecSpecific.hevc, *p = &params;
    rebuild->orders[picture->CurrPicIdx] = p->CurrPicOrderCntVal;
    drop_spare_entries(p, rebuild->orders);
    rebuild->restart = p->IrapPicFlag;
    for (int entry = 0; entry < DPB_SIZE; entry++)
        if (p->RefPicIdx[entry] >= 0 && distance(p, entry) != 0)
            rebuild->restart = false;
    for (unsigned i = 0, extra_bits = 0; i < picture->nNumSlices; i++) {
        struct reader slice = read_slice(rebuild, picture, i, SIZE_MAX);
        if (i == 0) {
            struct header header = parse_header(slice, p);
            extra_bits = padding(&rebuild->unit, &header, p);
            put_hevc_sets(rebuild, p, header.pps_id, extra_bits);
        }
        put_slice(&rebuild->unit, slice, p, extra_bits);
        put_unit(&rebuild->packet, &rebuild->unit);
    }
    return 0;
}
