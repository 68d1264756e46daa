/* MPEG-2: the slices go through unchanged, behind headers written from the picture's parameters. */
#include "cuvid/picture.h"

enum { PICTURE = 0x00, SEQUENCE = 0xb3, EXTENSION = 0xb5, GROUP = 0xb8 };
enum { SEQUENCE_EXTENSION = 1, MATRIX_EXTENSION = 3, CODING_EXTENSION = 8, INTRA = 1 };

static void put_start(struct writer *out, uint8_t code)
{
    put_bytes(out, (const uint8_t[]){0, 0, 1, code}, 4);
}

static void put_sequence(struct writer *out, const CUVIDDECODECREATEINFO *info)
{
    put_start(out, SEQUENCE);
    put_bits(out, 12, info->ulWidth);
    put_bits(out, 12, info->ulHeight);
    put_bits(out, 8, 0x13);     /* square pixels, 25 frames a second */
    put_bits(out, 19, 0x7ffff); /* no stated bitrate; a marker */
    put_bits(out, 13, 1 << 12); /* a buffer size; no matrices */
    put_start(out, EXTENSION);
    put_bits(out, 4, SEQUENCE_EXTENSION);
    put_bits(out, 8, 0x44); /* Main profile, High level */
    put_flag(out, 0);       /* progressive_sequence: this allows every kind of picture */
    put_bits(out, 2, info->ChromaFormat);
    put_bits(out, 17, 1); /* no more bits of size or bitrate; a marker */
    put_bits(out, 16, 0);
    /* A closed group, so that no B picture is skipped: the client has chosen which to decode. */
    put_start(out, GROUP);
    put_bits(out, 25, 1 << 12); /* a time code of zero, with its marker */
    put_bits(out, 2, 2);
}

static void put_picture(struct writer *out, const CUVIDPICPARAMS *picture)
{
    const CUVIDMPEG2PICPARAMS *p = &picture->CodecSpecific.mpeg2;
    put_start(out, PICTURE);
    put_bits(out, 10, 0); /* temporal_reference */
    put_bits(out, 3, p->picture_coding_type);
    put_bits(out, 16, 0xffff); /* vbv_delay */
    for (int direction = INTRA; direction < p->picture_coding_type; direction++)
        put_bits(out, 4, 7); /* MPEG-1's vector range, unused */
    put_flag(out, 0);
    put_start(out, EXTENSION);
    put_bits(out, 4, CODING_EXTENSION);
    for (int i = 0; i < 4; i++)
        put_bits(out, 4, p->f_code[i / 2][i % 2]);
    put_bits(out, 2, p->intra_dc_precision);
    put_bits(out, 2, !picture->field_pic_flag ? 3 : picture->bottom_field_flag ? 2 : 1);
    put_flag(out, p->top_field_first);
    put_flag(out, p->frame_pred_frame_dct);
    put_flag(out, p->concealment_motion_vectors);
    put_flag(out, p->q_scale_type);
    put_flag(out, p->intra_vlc_format);
    put_flag(out, p->alternate_scan);
    put_bits(out, 4, 0); /* flags for display only */
}

static void put_matrix(struct writer *out, const unsigned char *weights)
{
    uint8_t positions[64];
    zigzag(positions, 8);
    put_flag(out, 1);
    for (int i = 0; i < 64; i++)
        put_bits(out, 8, weights[positions[i]]);
}

int rebuild_mpeg2(struct rebuild *rebuild, const CUVIDPICPARAMS *picture)
{
    const CUVIDMPEG2PICPARAMS *p = &picture->CodecSpecific.mpeg2;
    struct writer *out = &rebuild->packet;
    if (!picture->second_field)
        put_sequence(out, rebuild->info);
    put_picture(out, picture);
    put_start(out, EXTENSION);
    put_bits(out, 4, MATRIX_EXTENSION);
    put_matrix(out, p->QuantMatrixIntra);
    put_matrix(out, p->QuantMatrixInter);
    put_bits(out, 2, 0); /* none for chroma */
    put_bytes(out, picture->pBitstreamData, picture->nBitstreamDataLen);
    return 0;
}
