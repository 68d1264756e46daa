/* What an open session says of its card: codecs, profiles, formats, presets and capabilities. */
#include "api.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { CONSTRAINED_BASELINE = 0xc0 << 8, PROGRESSIVE = 0x08 << 8, CONSTRAINED = 0x0c << 8 };

static const struct {
    const GUID *guid;
    const char *name;
} codecs[] = {
    {&NV_ENC_CODEC_H264_GUID, "H264"},
    {&NV_ENC_CODEC_HEVC_GUID, "HEVC"},
#if API >= 1200
    {&NV_ENC_CODEC_AV1_GUID, "AV1"},
#endif
};

#define PROFILE(codec, name, number)                                          \
    {                                                                         \
        &NV_ENC_##codec##_PROFILE_##name##_GUID, #name, CODEC_##codec, number \
    }
static const struct {
    const GUID *guid;
    const char *name;
    int codec, number;
} profiles[] = {
    {&NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID, "AUTOSELECT", -1, 0},
    PROFILE(H264, BASELINE, 66 | CONSTRAINED_BASELINE),
    PROFILE(H264, MAIN, 77),
    PROFILE(H264, HIGH, 100),
    PROFILE(H264, PROGRESSIVE_HIGH, 100 | PROGRESSIVE),
    PROFILE(H264, CONSTRAINED_HIGH, 100 | CONSTRAINED),
    PROFILE(H264, HIGH_444, 244),
    PROFILE(HEVC, MAIN, 1),
    PROFILE(HEVC, MAIN10, 2),
    PROFILE(HEVC, FREXT, 4),
#if API >= 1200
    PROFILE(AV1, MAIN, 0),
#endif
#if API >= 1300
    PROFILE(H264, HIGH_10, 110),
#endif
};

#define PRESET(name, speed, tuning)                                             \
    {                                                                           \
        &NV_ENC_PRESET_##name##_GUID, #name, speed, NV_ENC_TUNING_INFO_##tuning \
    }
static const struct preset presets[] = {
    PRESET(P1, 1, UNDEFINED),
    PRESET(P2, 2, UNDEFINED),
    PRESET(P3, 3, UNDEFINED),
    PRESET(P4, 4, UNDEFINED),
    PRESET(P5, 5, UNDEFINED),
    PRESET(P6, 6, UNDEFINED),
    PRESET(P7, 7, UNDEFINED),
#if API < 1201
    PRESET(DEFAULT, 2, HIGH_QUALITY),
    PRESET(HP, 1, HIGH_QUALITY),
    PRESET(HQ, 4, HIGH_QUALITY),
    PRESET(BD, 5, HIGH_QUALITY),
    PRESET(LOW_LATENCY_DEFAULT, 3, LOW_LATENCY),
    PRESET(LOW_LATENCY_HQ, 4, LOW_LATENCY),
    PRESET(LOW_LATENCY_HP, 2, LOW_LATENCY),
    PRESET(LOSSLESS_DEFAULT, 2, LOSSLESS),
    PRESET(LOSSLESS_HP, 1, LOSSLESS),
#endif
};

const struct preset *find_preset(GUID guid)
{
    for (size_t i = 0; i < COUNT_OF(presets); i++)
        if (same_guid(*presets[i].guid, guid))
            return &presets[i];
    return NULL;
}

const char *guid_name(GUID guid)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (same_guid(*codecs[i].guid, guid))
            return codecs[i].name;
    for (size_t i = 0; i < COUNT_OF(profiles); i++)
        if (same_guid(*profiles[i].guid, guid))
            return profiles[i].name;
    const struct preset *preset = find_preset(guid);
    return preset ? preset->name : NULL;
}

NVENCSTATUS find_codec(struct session *s, GUID guid, enum codec *codec)
{
    for (*codec = 0; *codec < COUNT_OF(codecs); ++*codec)
        if (same_guid(*codecs[*codec].guid, guid) && features_of(s->card, *codec).present)
            return NV_ENC_SUCCESS;
    return refuse(s, NV_ENC_ERR_UNSUPPORTED_PARAM, "CALL-6", "the card does not have this codec");
}

int find_profile(GUID guid, enum codec codec)
{
    for (size_t i = 0; i < COUNT_OF(profiles); i++)
        if (same_guid(*profiles[i].guid, guid) && (profiles[i].codec < 0 || profiles[i].codec == (int)codec))
            return profiles[i].number;
    return same_guid(guid, (GUID){0}) ? 0 : -1;
}

enum list_kind { CODECS, PROFILES, PRESETS, FORMATS };

static void gather(const struct session *s, enum list_kind kind, enum codec codec, struct bits *items)
{
    static const NV_ENC_BUFFER_FORMAT formats[] = {
        NV_ENC_BUFFER_FORMAT_NV12,   NV_ENC_BUFFER_FORMAT_YV12,         NV_ENC_BUFFER_FORMAT_IYUV,
        NV_ENC_BUFFER_FORMAT_YUV444, NV_ENC_BUFFER_FORMAT_YUV420_10BIT, NV_ENC_BUFFER_FORMAT_YUV444_10BIT,
        NV_ENC_BUFFER_FORMAT_ARGB,   NV_ENC_BUFFER_FORMAT_ARGB10,       NV_ENC_BUFFER_FORMAT_AYUV,
        NV_ENC_BUFFER_FORMAT_ABGR,   NV_ENC_BUFFER_FORMAT_ABGR10};
    struct features features = features_of(s->card, codec);
    for (size_t i = 0; kind == CODECS && i < COUNT_OF(codecs); i++)
        if (features_of(s->card, i).present)
            put_bytes(items, codecs[i].guid, sizeof(GUID));
    for (size_t i = 0; kind == PROFILES && i < COUNT_OF(profiles); i++)
        if (find_profile(*profiles[i].guid, codec) >= 0 && (profiles[i].number != 110 || features.deep))
            put_bytes(items, profiles[i].guid, sizeof(GUID));
    for (size_t i = 0; kind == PRESETS && i < COUNT_OF(presets); i++)
        if (codec != CODEC_AV1 || !presets[i].tuning)
            put_bytes(items, presets[i].guid, sizeof(GUID));
    for (size_t i = 0; kind == FORMATS && i < COUNT_OF(formats); i++) {
        const struct layout *layout = layout_of(formats[i]);
        if (layout->rgb || ((features.deep || layout->depth == 8) && (features.full_chroma || !layout->full_chroma)))
            put_bytes(items, &formats[i], sizeof *formats);
    }
}

/* Counts a list, and copies as much as there is room for unless @p room is negative. */
static NVENCSTATUS answer_list(struct session *s, enum list_kind kind, GUID codec_guid, void *to, int64_t room,
                               uint32_t *count)
{
    enum codec codec = CODEC_H264;
    if (!count || (room >= 0 && !to))
        return refuse(s, NV_ENC_ERR_INVALID_PTR, "POINTER", "no room for a list or its length");
    if (kind != CODECS)
        TRY(find_codec(s, codec_guid, &codec));
    struct bits items = {0};
    size_t size = kind == FORMATS ? sizeof(NV_ENC_BUFFER_FORMAT) : sizeof(GUID);
    gather(s, kind, codec, &items);
    *count = items.size / size;
    if (room >= 0 && room < *count)
        *count = room;
    if (room >= 0 && items.data)
        memcpy(to, items.data, *count * size);
    bits_free(&items);
    return NV_ENC_SUCCESS;
}

static int capability(const struct session *s, enum codec codec, NV_ENC_CAPS cap)
{
    struct features f = features_of(s->card, codec);
    bool h264 = codec == CODEC_H264;
    switch (cap) {
    case NV_ENC_CAPS_NUM_MAX_BFRAMES:
        return f.b_frames;
    case NV_ENC_CAPS_SUPPORTED_RATECONTROL_MODES:
        return codec == CODEC_AV1 || nvsim_settings()->driver_branch >= 610 ? 3 : 63;
    case NV_ENC_CAPS_SUPPORT_FIELD_ENCODING:
        return f.fields;
    case NV_ENC_CAPS_NUM_MAX_TEMPORAL_LAYERS:
        return h264 || API >= 1300 ? f.temporal_layers : 0;
    case NV_ENC_CAPS_SUPPORT_TEMPORAL_SVC:
        return f.temporal_layers && (h264 || API >= 1300);
    case NV_ENC_CAPS_LEVEL_MAX:
        return f.max_level;
    case NV_ENC_CAPS_LEVEL_MIN:
        return h264 ? 10 : codec == CODEC_HEVC ? 30 : 0;
    case NV_ENC_CAPS_WIDTH_MAX:
    case NV_ENC_CAPS_HEIGHT_MAX:
        return f.max_size;
    case NV_ENC_CAPS_WIDTH_MIN:
        return f.min_width;
    case NV_ENC_CAPS_HEIGHT_MIN:
        return f.min_height;
    case NV_ENC_CAPS_MB_NUM_MAX:
        return f.max_size / 16 * (f.max_size / 16);
    case NV_ENC_CAPS_MB_PER_SEC_MAX:
        return 983040;
    case NV_ENC_CAPS_SUPPORT_YUV444_ENCODE:
        return f.full_chroma;
    case NV_ENC_CAPS_SUPPORT_LOSSLESS_ENCODE:
        return f.lossless;
    case NV_ENC_CAPS_SUPPORT_SAO:
        return codec == CODEC_HEVC && f.deep;
    case NV_ENC_CAPS_SUPPORT_LOOKAHEAD:
        return f.lookahead;
    case NV_ENC_CAPS_SUPPORT_MEONLY_MODE:
        return f.motion_only;
    case NV_ENC_CAPS_SUPPORT_TEMPORAL_AQ:
        return f.temporal_aq;
    case NV_ENC_CAPS_SUPPORT_10BIT_ENCODE:
        return f.deep && (!h264 || API >= 1300);
    case NV_ENC_CAPS_NUM_MAX_LTR_FRAMES:
        return f.long_terms;
    case NV_ENC_CAPS_SUPPORT_WEIGHTED_PREDICTION:
        return f.weighted;
    case NV_ENC_CAPS_DYNAMIC_QUERY_ENCODER_CAPACITY:
        return 100;
    case NV_ENC_CAPS_SUPPORT_BFRAME_REF_MODE:
        return f.b_reference_modes;
    case NV_ENC_CAPS_SUPPORT_MULTIPLE_REF_FRAMES:
        return f.many_references;
    case NV_ENC_CAPS_NUM_ENCODER_ENGINES:
        return nvsim_card(s->card)->engines[NVSIM_NVENC];
    case NV_ENC_CAPS_SINGLE_SLICE_INTRA_REFRESH:
        return f.many_references && codec != CODEC_AV1;
    case NV_ENC_CAPS_SUPPORT_BDIRECT_MODE:
    case NV_ENC_CAPS_SUPPORT_ADAPTIVE_TRANSFORM:
    case NV_ENC_CAPS_SUPPORT_EMPHASIS_LEVEL_MAP:
        return h264;
    case NV_ENC_CAPS_SUPPORT_HIERARCHICAL_PFRAMES:
    case NV_ENC_CAPS_SUPPORT_HIERARCHICAL_BFRAMES:
        return h264 && nvsim_settings()->driver_branch >= 510;
    case NV_ENC_CAPS_SUPPORT_CONSTRAINED_ENCODING:
    case NV_ENC_CAPS_SUPPORT_DYNAMIC_SLICE_MODE:
        return codec != CODEC_AV1;
    case NV_ENC_CAPS_SUPPORT_CABAC:
    case NV_ENC_CAPS_SUPPORT_QPELMV:
    case NV_ENC_CAPS_SUPPORT_DYN_RES_CHANGE:
    case NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE:
    case NV_ENC_CAPS_SUPPORT_DYN_FORCE_CONSTQP:
    case NV_ENC_CAPS_SUPPORT_INTRA_REFRESH:
    case NV_ENC_CAPS_SUPPORT_CUSTOM_VBV_BUF_SIZE:
    case NV_ENC_CAPS_SUPPORT_REF_PIC_INVALIDATION:
        return 1;
#if API >= 1202
    case NV_ENC_CAPS_SUPPORT_TEMPORAL_FILTER:
        return f.temporal_filter && (!h264 || API >= 1300);
    case NV_ENC_CAPS_SUPPORT_LOOKAHEAD_LEVEL:
        return f.temporal_filter && (codec == CODEC_HEVC || API >= 1300) &&
               !(h264 && nvsim_settings()->driver_branch >= 610);
    case NV_ENC_CAPS_SUPPORT_UNIDIRECTIONAL_B:
        return f.temporal_filter && codec == CODEC_HEVC;
#endif
    default:
        return 0;
    }
}

static NVENCSTATUS query_capability(struct session *s, GUID codec_guid, const NV_ENC_CAPS_PARAM *query, int *value)
{
    enum codec codec;
    CHECK(NV_ENC_CAPS_PARAM, query);
    if (!value)
        return refuse(s, NV_ENC_ERR_INVALID_PTR, "POINTER", "no room for the capability");
    TRY(find_codec(s, codec_guid, &codec));
    REFUSE_IF((unsigned)query->capsToQuery >= NV_ENC_CAPS_EXPOSED_COUNT, "CALL-6", "this API has no capability %d",
              query->capsToQuery);
    *value = capability(s, codec, query->capsToQuery);
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS query_preset(struct session *s, GUID codec_guid, GUID preset_guid, const NV_ENC_TUNING_INFO *tuning,
                                NV_ENC_PRESET_CONFIG *answer)
{
    enum codec codec;
    CHECK(NV_ENC_PRESET_CONFIG, answer);
    if (answer->presetCfg.version != NV_ENC_CONFIG_VER)
        return refuse(s, NV_ENC_ERR_INVALID_VERSION, "CALL-7", "presetCfg.version is %#x", answer->presetCfg.version);
    TRY(find_codec(s, codec_guid, &codec));
    const struct preset *preset = find_preset(preset_guid);
    if (!preset || (!tuning && codec == CODEC_AV1))
        return refuse(s, NV_ENC_ERR_UNSUPPORTED_PARAM, "CALL-7", "this call does not know the preset");
    REFUSE_IF(tuning && !*tuning && !preset->tuning, "CALL-7", "the preset needs a tuning");
    return preset_config(s, codec, preset, tuning ? *tuning : NV_ENC_TUNING_INFO_UNDEFINED, &answer->presetCfg);
}

static NVENCSTATUS codec_count(void *handle, uint32_t *count)
{
    ENTRY("nvEncGetEncodeGUIDCount", 0, answer_list(s, CODECS, (GUID){0}, NULL, -1, count));
}

static NVENCSTATUS codec_list(void *handle, GUID *to, uint32_t room, uint32_t *count)
{
    ENTRY("nvEncGetEncodeGUIDs", 0, answer_list(s, CODECS, (GUID){0}, to, room, count));
}

static NVENCSTATUS profile_count(void *handle, GUID codec, uint32_t *count)
{
    ENTRY("nvEncGetEncodeProfileGUIDCount", 0, answer_list(s, PROFILES, codec, NULL, -1, count));
}

static NVENCSTATUS profile_list(void *handle, GUID codec, GUID *to, uint32_t room, uint32_t *count)
{
    ENTRY("nvEncGetEncodeProfileGUIDs", 0, answer_list(s, PROFILES, codec, to, room, count));
}

static NVENCSTATUS preset_count(void *handle, GUID codec, uint32_t *count)
{
    ENTRY("nvEncGetEncodePresetCount", 0, answer_list(s, PRESETS, codec, NULL, -1, count));
}

static NVENCSTATUS preset_list(void *handle, GUID codec, GUID *to, uint32_t room, uint32_t *count)
{
    ENTRY("nvEncGetEncodePresetGUIDs", 0, answer_list(s, PRESETS, codec, to, room, count));
}

static NVENCSTATUS format_count(void *handle, GUID codec, uint32_t *count)
{
    ENTRY("nvEncGetInputFormatCount", 0, answer_list(s, FORMATS, codec, NULL, -1, count));
}

static NVENCSTATUS format_list(void *handle, GUID codec, NV_ENC_BUFFER_FORMAT *to, uint32_t room, uint32_t *count)
{
    ENTRY("nvEncGetInputFormats", 0, answer_list(s, FORMATS, codec, to, room, count));
}

static NVENCSTATUS get_capability(void *handle, GUID codec, NV_ENC_CAPS_PARAM *query, int *value)
{
    ENTRY("nvEncGetEncodeCaps", 0, query_capability(s, codec, query, value));
}

static NVENCSTATUS get_preset(void *handle, GUID codec, GUID preset, NV_ENC_PRESET_CONFIG *answer)
{
    ENTRY("nvEncGetEncodePresetConfig", 0, query_preset(s, codec, preset, NULL, answer));
}

static NVENCSTATUS get_tuned_preset(void *handle, GUID codec, GUID preset, NV_ENC_TUNING_INFO tuning,
                                    NV_ENC_PRESET_CONFIG *answer)
{
    ENTRY("nvEncGetEncodePresetConfigEx", 0, query_preset(s, codec, preset, &tuning, answer));
}

void fill_queries(NV_ENCODE_API_FUNCTION_LIST *list)
{
    list->nvEncGetEncodeGUIDCount = codec_count;
    list->nvEncGetEncodeGUIDs = codec_list;
    list->nvEncGetEncodeProfileGUIDCount = profile_count;
    list->nvEncGetEncodeProfileGUIDs = profile_list;
    list->nvEncGetEncodePresetCount = preset_count;
    list->nvEncGetEncodePresetGUIDs = preset_list;
    list->nvEncGetInputFormatCount = format_count;
    list->nvEncGetInputFormats = format_list;
    list->nvEncGetEncodeCaps = get_capability;
    list->nvEncGetEncodePresetConfig = get_preset;
    list->nvEncGetEncodePresetConfigEx = get_tuned_preset;
}
