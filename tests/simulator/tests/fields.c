/* Writes a short H.264 stream of field pictures, which no encoder at hand can make. Each field after the first two
 * replaces one macroblock of the last field of its parity. Picture order is of the rare type 1. */
#include "cuvid/bits.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 4, FRAMES = 12, PCM_BYTES = 384, I_PCM = 25, FIRST_INTRA_IN_P = 5, P_SLICE = 0, I_SLICE = 2 };

static struct writer stream, unit;

static void put_sets(void)
{
    put_bits(&unit, 32, 0x674d001e); /* an SPS of Main profile, level 3 */
    put_ue(&unit, 0);                /* seq_parameter_set_id */
    put_ue(&unit, 0);                /* log2_max_frame_num_minus4 */
    put_ue(&unit, 1);                /* pic_order_cnt_type */
    put_flag(&unit, 1);              /* delta_pic_order_always_zero_flag */
    put_se(&unit, 0);                /* offset_for_non_ref_pic */
    put_se(&unit, 1);                /* offset_for_top_to_bottom_field */
    put_ue(&unit, 1);                /* num_ref_frames_in_pic_order_cnt_cycle */
    put_se(&unit, 2);
    put_ue(&unit, 2); /* max_num_ref_frames */
    put_flag(&unit, 0);
    put_ue(&unit, COLUMNS - 1);
    put_ue(&unit, 0);      /* one row of macroblocks to a field */
    put_bits(&unit, 5, 4); /* fields, no MBAFF, direct_8x8_inference_flag, no cropping, no VUI */
    end_unit(&stream, &unit);
    put_bits(&unit, 24, 0x68ce38); /* a PPS with every default */
    end_unit(&stream, &unit);
}

static void put_macroblock(int type, int seed)
{
    uint8_t samples[PCM_BYTES];
    for (int i = 0; i < PCM_BYTES; i++)
        samples[i] = (uint8_t)(16 + (seed * 37 + i) % 200);
    put_ue(&unit, type);
    put_bytes(&unit, samples, sizeof samples);
}

static void put_field(int number)
{
    bool idr = number == 0, intra = number < 2;
    put_bits(&unit, 8, idr ? 0x65 : 0x61);
    put_ue(&unit, 0); /* first_mb_in_slice */
    put_ue(&unit, intra ? I_SLICE : P_SLICE);
    put_ue(&unit, 0); /* pic_parameter_set_id */
    put_bits(&unit, 4, number / 2);
    put_bits(&unit, 2, 2 + number % 2); /* a field, top or bottom */
    if (idr)
        put_ue(&unit, 0);                        /* idr_pic_id */
    put_bits(&unit, idr ? 2 : intra ? 1 : 3, 0); /* the default references and marking */
    put_se(&unit, 0);                            /* slice_qp_delta */
    for (int column = 0; intra && column < COLUMNS; column++)
        put_macroblock(I_PCM, number * COLUMNS + column);
    if (!intra) {
        int column = number % (COLUMNS - 1);
        put_ue(&unit, column); /* mb_skip_run */
        put_macroblock(FIRST_INTRA_IN_P + I_PCM, number * COLUMNS);
        put_ue(&unit, COLUMNS - 1 - column);
    }
    end_unit(&stream, &unit);
}

int main(void)
{
    put_sets();
    for (int number = 0; number < 2 * FRAMES; number++)
        put_field(number);
    return fwrite(stream.bytes, stream.bits / 8, 1, stdout) != 1;
}
