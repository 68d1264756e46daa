/* H.264: the slices go through unchanged, behind an SPS and a PPS written from the picture's parameters. */
#include "cuvid/picture.h"

enum { SPS_HEADER = 0x67, PPS_HEADER = 0x68, HIGH = 100, HIGH_444 = 244, LEVEL = 52, B_SLICE = 1, HEADER_BYTES = 32 };

static void put_order_count(struct writer *sps, const CUVIDH264PICPARAMS *p)
{
    put_ue(sps, p->pic_order_cnt_type);
    if (p->pic_order_cnt_type == 0)
        put_ue(sps, p->log2_max_pic_order_cnt_lsb_minus4);
    if (p->pic_order_cnt_type != 1)
        return;
    /* The true offsets are not passed. Without B slices any rising order gives the same pictures. */
    put_flag(sps, p->delta_pic_order_always_zero_flag);
    put_se(sps, 1); /* offset_for_non_ref_pic */
    put_se(sps, 0); /* offset_for_top_to_bottom_field */
    put_ue(sps, 1); /* num_ref_frames_in_pic_order_cnt_cycle */
    put_se(sps, 2);
}

static void put_sps(struct rebuild *rebuild, const CUVIDPICPARAMS *picture)
{
    const CUVIDH264PICPARAMS *p = &picture->CodecSpecific.h264;
    struct writer *sps = &rebuild->unit;
    put_bits(sps, 8, SPS_HEADER);
    put_bits(sps, 8, p->qpprime_y_zero_transform_bypass_flag ? HIGH_444 : HIGH);
    put_bits(sps, 16, LEVEL);
    put_ue(sps, 0); /* seq_parameter_set_id */
    put_ue(sps, rebuild->info->ChromaFormat);
    put_ue(sps, p->bit_depth_luma_minus8);
    put_ue(sps, p->bit_depth_chroma_minus8);
    put_flag(sps, p->qpprime_y_zero_transform_bypass_flag);
    put_flag(sps, 0); /* seq_scaling_matrix_present_flag */
    put_ue(sps, p->log2_max_frame_num_minus4);
    put_order_count(sps, p);
    put_ue(sps, p->num_ref_frames);
    put_flag(sps, 0); /* gaps_in_frame_num_value_allowed_flag: libavcodec fills gaps either way */
    put_ue(sps, picture->PicWidthInMbs - 1);
    put_ue(sps, picture->FrameHeightInMbs / (p->frame_mbs_only_flag ? 1 : 2) - 1);
    put_flag(sps, p->frame_mbs_only_flag);
    if (!p->frame_mbs_only_flag)
        put_flag(sps, rebuild->mbaff);
    put_flag(sps, p->direct_8x8_inference_flag);
    put_bits(sps, 2, 0); /* no cropping, no VUI */
    end_unit(&rebuild->packet, sps);
}

static void put_scaling_list(struct writer *pps, const unsigned char *weights, int side)
{
    uint8_t positions[64];
    zigzag(positions, side);
    put_flag(pps, 1);
    for (int i = 0, last = 8; i < side * side; last = weights[positions[i++]])
        put_se(pps, (int8_t)(weights[positions[i]] - last));
}

static void put_pps(struct rebuild *rebuild, const CUVIDH264PICPARAMS *p, unsigned id)
{
    struct writer *pps = &rebuild->unit;
    put_bits(pps, 8, PPS_HEADER);
    put_ue(pps, id);
    put_ue(pps, 0); /* seq_parameter_set_id */
    put_flag(pps, p->entropy_coding_mode_flag);
    put_flag(pps, p->pic_order_present_flag);
    put_ue(pps, 0); /* num_slice_groups_minus1 */
    put_ue(pps, p->num_ref_idx_l0_active_minus1);
    put_ue(pps, p->num_ref_idx_l1_active_minus1);
    put_flag(pps, p->weighted_pred_flag);
    put_bits(pps, 2, p->weighted_bipred_idc);
    put_se(pps, p->pic_init_qp_minus26);
    put_se(pps, p->pic_init_qs_minus26);
    put_se(pps, p->chroma_qp_index_offset);
    put_flag(pps, p->deblocking_filter_control_present_flag);
    put_flag(pps, p->constrained_intra_pred_flag);
    put_flag(pps, p->redundant_pic_cnt_present_flag);
    put_flag(pps, p->transform_8x8_mode_flag);
    put_flag(pps, 1); /* pic_scaling_matrix_present_flag */
    for (int i = 0; i < 6; i++)
        put_scaling_list(pps, p->WeightScale4x4[i], 4);
    for (int i = 0; i < 2 && p->transform_8x8_mode_flag; i++)
        put_scaling_list(pps, p->WeightScale8x8[i], 8);
    put_se(pps, p->second_chroma_qp_index_offset);
    end_unit(&rebuild->packet, pps);
}

static bool has_references(const CUVIDH264PICPARAMS *p)
{
    for (int i = 0; i < 16; i++)
        if (p->dpb[i].PicIdx >= 0)
            return true;
    return false;
}

int rebuild_h264(struct rebuild *rebuild, const CUVIDPICPARAMS *picture)
{
    const CUVIDH264PICPARAMS *p = &picture->CodecSpecific.h264;
    if (!picture->field_pic_flag)
        rebuild->mbaff = p->MbaffFrameFlag;
    rebuild->restart = !picture->second_field && !has_references(p);
    put_sps(rebuild, picture);
    for (unsigned i = 0, last_id = UINT_MAX; i < picture->nNumSlices; i++) {
        struct reader slice = read_slice(rebuild, picture, i, HEADER_BYTES);
        get_bits(&slice, 8);
        get_ue(&slice); /* first_mb_in_slice */
        if (get_ue(&slice) % 5 == B_SLICE && p->pic_order_cnt_type == 1)
            return ERR_NOT_SUPPORTED;
        unsigned id = get_ue(&slice);
        if (id != last_id)
            put_pps(rebuild, p, last_id = id);
    }
    put_bytes(&rebuild->packet, picture->pBitstreamData, picture->nBitstreamDataLen);
    return 0;
}
