/* HEVC's parameter sets, written from a picture's parameters. */
#include "cuvid/hevc.h"

enum { VPS = 32, SPS, PPS, RANGE_EXTENSIONS = 4, LEVEL = 186, MAX_TILES = 20 };

static void put_unit_header(struct writer *out, int type)
{
    put_bits(out, 16, type << 9 | 1);
}

static void put_profile(struct writer *out)
{
    put_bits(out, 8, RANGE_EXTENSIONS);
    put_bits(out, 32, 1U << (31 - RANGE_EXTENSIONS));
    put_bits(out, 48, 0);
    put_bits(out, 8, LEVEL);
}

/* Room for every reference, and no reordering. */
static void put_buffering(struct writer *out)
{
    put_flag(out, 1);
    put_ue(out, 15);
    put_ue(out, 0);
    put_ue(out, 0);
}

static void put_vps(struct writer *vps)
{
    put_unit_header(vps, VPS);
    put_bits(vps, 32, 0x0c01ffff); /* number 0, with one layer and one sub-layer */
    put_profile(vps);
    put_buffering(vps);
    put_bits(vps, 6, 0); /* vps_max_layer_id */
    put_ue(vps, 0);      /* vps_num_layer_sets_minus1 */
    put_bits(vps, 2, 0); /* no timing, no extension */
}

static void put_sps_tools(struct writer *sps, const CUVIDHEVCPICPARAMS *p)
{
    put_ue(sps, p->log2_min_luma_coding_block_size_minus3);
    put_ue(sps, p->log2_diff_max_min_luma_coding_block_size);
    put_ue(sps, p->log2_min_transform_block_size_minus2);
    put_ue(sps, p->log2_diff_max_min_transform_block_size);
    put_ue(sps, p->max_transform_hierarchy_depth_inter);
    put_ue(sps, p->max_transform_hierarchy_depth_intra);
    put_flag(sps, p->scaling_list_enable_flag);
    if (p->scaling_list_enable_flag)
        put_flag(sps, 0); /* the lists are in the PPS */
    put_flag(sps, p->amp_enabled_flag);
    put_flag(sps, p->sample_adaptive_offset_enabled_flag);
    put_flag(sps, p->pcm_enabled_flag);
    if (!p->pcm_enabled_flag)
        return;
    put_bits(sps, 4, p->pcm_sample_bit_depth_luma_minus1);
    put_bits(sps, 4, p->pcm_sample_bit_depth_chroma_minus1);
    put_ue(sps, p->log2_min_pcm_luma_coding_block_size_minus3);
    put_ue(sps, p->log2_diff_max_min_pcm_luma_coding_block_size);
    put_flag(sps, p->pcm_loop_filter_disabled_flag);
}

static void put_sps_extension(struct writer *sps, const CUVIDHEVCPICPARAMS *p)
{
    put_bits(sps, 9, 0x180); /* the range extension and no other */
    put_flag(sps, p->transform_skip_rotation_enabled_flag);
    put_flag(sps, p->transform_skip_context_enabled_flag);
    put_flag(sps, p->implicit_rdpcm_enabled_flag);
    put_flag(sps, p->explicit_rdpcm_enabled_flag);
    put_flag(sps, p->extended_precision_processing_flag);
    put_flag(sps, p->intra_smoothing_disabled_flag);
    put_flag(sps, p->high_precision_offsets_enabled_flag);
    put_flag(sps, p->persistent_rice_adaptation_enabled_flag);
    put_flag(sps, p->cabac_bypass_alignment_enabled_flag);
}

static void put_sps(struct writer *sps, const CUVIDHEVCPICPARAMS *p, cudaVideoChromaFormat chroma)
{
    put_unit_header(sps, SPS);
    put_bits(sps, 8, 1); /* of VPS 0, with one sub-layer */
    put_profile(sps);
    put_ue(sps, 0); /* sps_seq_parameter_set_id */
    put_ue(sps, chroma);
    if (chroma == cudaVideoChromaFormat_444)
        put_flag(sps, p->separate_colour_plane_flag);
    put_ue(sps, p->pic_width_in_luma_samples);
    put_ue(sps, p->pic_height_in_luma_samples);
    put_flag(sps, 0); /* conformance_window_flag */
    put_ue(sps, p->bit_depth_luma_minus8);
    put_ue(sps, p->bit_depth_chroma_minus8);
    put_ue(sps, p->log2_max_pic_order_cnt_lsb_minus4);
    put_buffering(sps);
    put_sps_tools(sps, p);
    put_ue(sps, 0); /* num_short_term_ref_pic_sets: each slice spells its own out */
    put_flag(sps, p->long_term_ref_pics_present_flag);
    if (p->long_term_ref_pics_present_flag)
        put_ue(sps, 0); /* num_long_term_ref_pics_sps */
    put_flag(sps, p->sps_temporal_mvp_enabled_flag);
    put_flag(sps, p->strong_intra_smoothing_enabled_flag);
    put_flag(sps, 0); /* vui_parameters_present_flag */
    put_sps_extension(sps, p);
}

static void put_tiles(struct writer *pps, const CUVIDHEVCPICPARAMS *p)
{
    put_ue(pps, p->num_tile_columns_minus1);
    put_ue(pps, p->num_tile_rows_minus1);
    put_flag(pps, p->uniform_spacing_flag);
    for (int i = 0; !p->uniform_spacing_flag && i < p->num_tile_columns_minus1 && i < MAX_TILES; i++)
        put_ue(pps, p->column_width_minus1[i]);
    for (int i = 0; !p->uniform_spacing_flag && i < p->num_tile_rows_minus1 && i <= MAX_TILES; i++)
        put_ue(pps, p->row_height_minus1[i]);
    put_flag(pps, p->loop_filter_across_tiles_enabled_flag);
}

static void put_scaling_list(struct writer *pps, const unsigned char *weights, int count, const unsigned char *dc)
{
    put_flag(pps, 1); /* scaling_list_pred_mode_flag */
    if (dc)
        put_se(pps, *dc - 8);
    for (int i = 0, last = dc ? *dc : 8; i < count; last = weights[i++])
        put_se(pps, (int8_t)(weights[i] - last));
}

static void put_scaling_lists(struct writer *pps, const CUVIDHEVCPICPARAMS *p)
{
    for (int i = 0; i < 6; i++)
        put_scaling_list(pps, p->ScalingList4x4[i], 16, NULL);
    for (int i = 0; i < 6; i++)
        put_scaling_list(pps, p->ScalingList8x8[i], 64, NULL);
    for (int i = 0; i < 6; i++)
        put_scaling_list(pps, p->ScalingList16x16[i], 64, &p->ScalingListDCCoeff16x16[i]);
    for (int i = 0; i < 2; i++)
        put_scaling_list(pps, p->ScalingList32x32[i], 64, &p->ScalingListDCCoeff32x32[i]);
}

static void put_pps_extension(struct writer *pps, const CUVIDHEVCPICPARAMS *p)
{
    put_bits(pps, 9, 0x180); /* the range extension and no other */
    if (p->transform_skip_enabled_flag)
        put_ue(pps, p->pps_range_extension_flag ? p->log2_max_transform_skip_block_size_minus2 : 0);
    put_flag(pps, p->cross_component_prediction_enabled_flag);
    put_flag(pps, p->chroma_qp_offset_list_enabled_flag);
    if (p->chroma_qp_offset_list_enabled_flag) {
        put_ue(pps, p->diff_cu_chroma_qp_offset_depth);
        put_ue(pps, p->chroma_qp_offset_list_len_minus1);
        for (int i = 0; i <= p->chroma_qp_offset_list_len_minus1 && i < 6; i++) {
            put_se(pps, p->cb_qp_offset_list[i]);
            put_se(pps, p->cr_qp_offset_list[i]);
        }
    }
    put_ue(pps, p->log2_sao_offset_scale_luma);
    put_ue(pps, p->log2_sao_offset_scale_chroma);
}

static void put_pps_filters(struct writer *pps, const CUVIDHEVCPICPARAMS *p)
{
    put_flag(pps, p->loop_filter_across_slices_enabled_flag);
    put_flag(pps, 1); /* deblocking_filter_control_present_flag */
    put_flag(pps, p->deblocking_filter_override_enabled_flag);
    put_flag(pps, p->pps_deblocking_filter_disabled_flag);
    if (p->pps_deblocking_filter_disabled_flag)
        return;
    put_se(pps, p->pps_beta_offset_div2);
    put_se(pps, p->pps_tc_offset_div2);
}

static void put_pps(struct writer *pps, const CUVIDHEVCPICPARAMS *p, unsigned id, int extra_bits)
{
    put_unit_header(pps, PPS);
    put_ue(pps, id);
    put_ue(pps, 0); /* pps_seq_parameter_set_id */
    put_flag(pps, p->dependent_slice_segments_enabled_flag);
    put_flag(pps, p->output_flag_present_flag);
    put_bits(pps, 3, extra_bits);
    put_flag(pps, p->sign_data_hiding_enabled_flag);
    put_flag(pps, p->cabac_init_present_flag);
    put_ue(pps, p->num_ref_idx_l0_default_active_minus1);
    put_ue(pps, p->num_ref_idx_l1_default_active_minus1);
    put_se(pps, p->init_qp_minus26);
    put_flag(pps, p->constrained_intra_pred_flag);
    put_flag(pps, p->transform_skip_enabled_flag);
    put_flag(pps, p->cu_qp_delta_enabled_flag);
    if (p->cu_qp_delta_enabled_flag)
        put_ue(pps, p->diff_cu_qp_delta_depth);
    put_se(pps, p->pps_cb_qp_offset);
    put_se(pps, p->pps_cr_qp_offset);
    put_flag(pps, p->pps_slice_chroma_qp_offsets_present_flag);
    put_flag(pps, p->weighted_pred_flag);
    put_flag(pps, p->weighted_bipred_flag);
    put_flag(pps, p->transquant_bypass_enabled_flag);
    put_flag(pps, p->tiles_enabled_flag);
    put_flag(pps, p->entropy_coding_sync_enabled_flag);
    if (p->tiles_enabled_flag)
        put_tiles(pps, p);
    put_pps_filters(pps, p);
    put_flag(pps, p->scaling_list_enable_flag);
    if (p->scaling_list_enable_flag)
        put_scaling_lists(pps, p);
    put_flag(pps, p->lists_modification_present_flag);
    put_ue(pps, p->log2_parallel_merge_level_minus2);
    put_flag(pps, p->slice_segment_header_extension_present_flag);
    put_pps_extension(pps, p);
}

void put_hevc_sets(struct rebuild *rebuild, const CUVIDHEVCPICPARAMS *p, unsigned pps_id, int extra_bits)
{
    put_vps(&rebuild->unit);
    end_unit(&rebuild->packet, &rebuild->unit);
    put_sps(&rebuild->unit, p, rebuild->info->ChromaFormat);
    end_unit(&rebuild->packet, &rebuild->unit);
    put_pps(&rebuild->unit, p, pps_id, extra_bits);
    end_unit(&rebuild->packet, &rebuild->unit);
}
