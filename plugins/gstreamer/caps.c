#include "caps.h"

#include "cuda_memory.h"
#include "input.h"
#include "options.h"
#include "parameter_sets.h"

enum { FRAMES_ONLY = 0x08, NO_B_FRAMES = 0x04 }; /* constraint_set4_flag and constraint_set5_flag */

typedef struct Profile {
    GstNvtCodecId codec;
    const char *name;   /* in caps */
    const char *option; /* in the library; NULL where the codec has but one */
    bool deep;          /* it carries 10 bits */
    bool full_chroma;   /* it carries 4:4:4 */
    bool no_bframes;
    guint8 constraints; /* as in GstNvtFormat */
} Profile;

/* Of those that carry the input equally well, the first that downstream allows is used. */
static const Profile profiles[] = {
    {GST_NVT_H264, "high", "high", false, false, false, 0},
    {GST_NVT_H264, "progressive-high", "high", false, false, false, FRAMES_ONLY},
    {GST_NVT_H264, "main", "main", false, false, false, 0},
    {GST_NVT_H264, "constrained-high", "high", false, false, true, FRAMES_ONLY | NO_B_FRAMES},
    {GST_NVT_H264, "constrained-baseline", "baseline", false, false, true, 0},
    {GST_NVT_H264, "baseline", "baseline", false, false, true, 0},
    {GST_NVT_H264, "high-10", "high10", true, false, false, 0},
    {GST_NVT_H264, "high-4:4:4", "high444", false, true, false, 0},
    {GST_NVT_H265, "main", "main", false, false, false, 0},
    {GST_NVT_H265, "main-10", "main10", true, false, false, 0},
    {GST_NVT_H265, "main-444", "rext", false, true, false, 0},
    {GST_NVT_H265, "main-444-10", "rext", true, true, false, 0},
    {GST_NVT_AV1, "main", NULL, false, false, false, 0},
};

static void append_name(GValue *list, const char *name)
{
    GValue value = G_VALUE_INIT;
    g_value_set_static_string(g_value_init(&value, G_TYPE_STRING), name);
    gst_value_list_append_and_take_value(list, &value);
}

GstCaps *gst_nvt_sink_template(const GstNvtCodec *codec)
{
    GstStructure *raw = gst_structure_new("video/x-raw", "width", GST_TYPE_INT_RANGE, 1, NVT_MAX_SIDE, "height",
                                          GST_TYPE_INT_RANGE, 1, NVT_MAX_SIDE, NULL);
    GValue names = G_VALUE_INIT;
    g_value_init(&names, GST_TYPE_LIST);
    const GstNvtRawFormat *format;
    for (size_t i = 0; (format = gst_nvt_raw_format_at(i)); i++)
        if (format->codecs & codec->id)
            append_name(&names, gst_video_format_to_string(format->format));
    gst_structure_take_value(raw, "format", &names);

    GstCaps *caps = gst_caps_new_empty();
#ifdef NVT_WITH_CUDA
    gst_caps_append_structure_full(caps, gst_structure_copy(raw), gst_caps_features_from_string(GST_NVT_CUDA_MEMORY));
#endif
    gst_caps_append_structure(caps, gst_structure_copy(raw));
    /* Last, since mapping it is a download. */
    gst_caps_append_structure_full(caps, raw, gst_caps_features_from_string("memory:GLMemory"));
    return caps;
}

GstCaps *gst_nvt_source_template(const GstNvtCodec *codec)
{
    GValue names = G_VALUE_INIT;
    g_value_init(&names, GST_TYPE_LIST);
    for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++)
        if (profiles[i].codec == codec->id)
            append_name(&names, profiles[i].name);
    GstCaps *caps = gst_caps_from_string(codec->caps);
    gst_caps_set_value(caps, "profile",
                       gst_value_list_get_size(&names) > 1 ? &names : gst_value_list_get_value(&names, 0));
    g_value_unset(&names);
    return caps;
}

/* The part of the caps that allows this value; it may be empty. */
static GstCaps *narrow(const GstCaps *caps, const char *field, const char *value)
{
    if (gst_caps_is_empty(caps))
        return gst_caps_new_empty();
    const char *media = gst_structure_get_name(gst_caps_get_structure(caps, 0));
    g_autoptr(GstCaps) wanted = gst_caps_new_simple(media, field, G_TYPE_STRING, value, NULL);
    return gst_caps_intersect_full((GstCaps *)caps, wanted, GST_CAPS_INTERSECT_FIRST);
}

static bool allows(const GstCaps *caps, const char *field, const char *value)
{
    g_autoptr(GstCaps) part = value ? narrow(caps, field, value) : NULL;
    return part && !gst_caps_is_empty(part);
}

/* Downstream's answer is kept while the stream suits it: some muxers narrow theirs to what they were first given, and
 * that must not look like a new demand. */
static GstCaps *allowed_caps(GstNvtEnc *self)
{
    GstPad *pad = self->parent.srcpad;
    g_autoptr(GstCaps) possible = gst_pad_get_pad_template_caps(pad);
    g_autoptr(GstCaps) current = gst_pad_get_current_caps(pad);
    g_autoptr(GstCaps) allowed = gst_pad_peer_query_caps(pad, possible);
    if (self->format.allowed && current && gst_caps_can_intersect(current, allowed))
        return gst_caps_ref(self->format.allowed);
    return gst_caps_intersect_full(allowed, possible, GST_CAPS_INTERSECT_FIRST);
}

/* @p fallback unless the option is set to @p yes or @p no. */
static bool option_says(const GstNvtOptions *options, const char *name, const char *yes, const char *no, bool fallback)
{
    const char *value = gst_nvt_options_get(options, name);
    return g_strcmp0(value, yes) == 0 || (fallback && g_strcmp0(value, no) != 0);
}

static const Profile *nearest_profile(GstNvtCodecId codec, const GstCaps *allowed, bool deep, bool full_chroma)
{
    const Profile *best = NULL;
    int best_score = -1;
    for (const Profile *profile = profiles; profile < profiles + G_N_ELEMENTS(profiles); profile++) {
        int score = 2 * (profile->full_chroma == full_chroma) + (profile->deep == deep);
        if (profile->codec == codec && score > best_score && allows(allowed, "profile", profile->name)) {
            best = profile;
            best_score = score;
        }
    }
    return best;
}

static void require_unless_set(GstNvtOptions *options, const char *name, const char *value)
{
    const char *set = gst_structure_get_string(options->required, name);
    if (!set || g_str_equal(set, "auto"))
        gst_nvt_require(options, name, "%s", value);
}

/* The library converts, so any input will do for any profile. */
static const Profile *choose_profile(GstNvtEnc *self, const GstCaps *allowed, GstNvtOptions *options)
{
    const GstVideoInfo *info = &self->input->info;
    bool deep = option_says(options, "bit-depth", "10", "8", GST_VIDEO_INFO_COMP_DEPTH(info, 0) > 8);
    bool full_chroma = option_says(options, "chroma", "444", "420", gst_nvt_raw_format(info)->full_chroma);
    /* H.264 is lossless in its 4:4:4 profile only, whatever the chroma. */
    bool lossless = self->codec->id == GST_NVT_H264 && option_says(options, "tune", "lossless", "", false);
    const Profile *profile = nearest_profile(self->codec->id, allowed, deep, full_chroma || lossless);
    if (!profile || !profile->option)
        return profile;

    gst_nvt_require(options, "profile", "%s", profile->option);
    require_unless_set(options, "bit-depth", profile->deep ? "10" : "8");
    require_unless_set(options, "chroma", profile->full_chroma && (full_chroma || !lossless) ? "444" : "420");
    /* The library knows that Baseline has none, and refuses a demand for them; it takes Constrained High for High. */
    if (profile->no_bframes)
        (profile->constraints ? gst_nvt_require : gst_nvt_prefer)(options, "bframes", "0");
    if (g_str_equal(profile->option, "baseline")) {
        gst_structure_remove_field(options->preferred, "cabac");
        gst_structure_remove_field(options->preferred, "weighted-prediction");
    }
    return profile;
}

static void choose_level(const GstStructure *wanted, GstNvtOptions *options)
{
    const char *level = gst_structure_get_string(wanted, "level"), *tier = gst_structure_get_string(wanted, "tier");
    if (level && g_ascii_strtod(level, NULL) >= 1 && !g_str_equal(level, "1b"))
        gst_nvt_require(options, "level", "%s", level);
    if (g_strcmp0(tier, "high") == 0)
        gst_nvt_require(options, "tier", "high");
}

static const char *choose_stream_format(const GstStructure *wanted, GstNvtOptions *options)
{
    g_autoptr(GstStructure) fixed = gst_structure_copy(wanted);
    gst_structure_fixate_field(fixed, "stream-format");
    const char *name = g_intern_string(gst_structure_get_string(fixed, "stream-format"));
    if (!g_str_has_suffix(name, "-stream"))
        gst_nvt_require(options, "bitstream", "length-prefixed");
    /* hvc1 forbids parameter sets in the stream; avc has them there on request. */
    if (g_str_equal(name, "hvc1") ||
        (g_str_equal(name, "avc") && !option_says(options, "headers", "repeat", "", false)))
        gst_nvt_require(options, "headers", "none");
    return name;
}

/* RGB and grey become limited-range YUV. */
static GstVideoColorimetry stream_colorimetry(const GstVideoInfo *info)
{
    GstVideoColorimetry color = info->colorimetry;
    if (GST_VIDEO_INFO_IS_YUV(info))
        return color;
    color.range = GST_VIDEO_COLOR_RANGE_16_235;
    color.matrix = color.primaries == GST_VIDEO_COLOR_PRIMARIES_BT2020 ? GST_VIDEO_COLOR_MATRIX_BT2020
                                                                       : GST_VIDEO_COLOR_MATRIX_BT709;
    if (color.transfer == GST_VIDEO_TRANSFER_SRGB)
        color.transfer = GST_VIDEO_TRANSFER_BT709;
    return color;
}

static void describe_input(const GstVideoInfo *info, const GstVideoColorimetry *color, GstNvtOptions *options)
{
    gst_nvt_require(options, "input-size", "%dx%d", info->width, info->height);
    gst_nvt_require(options, "input-format", "%s", gst_nvt_raw_format(info)->option);
    gst_nvt_require(options, "time-base", "1/1000000000");
    if (info->fps_n > 0)
        gst_nvt_require(options, "frame-rate", "%d/%d", info->fps_n, info->fps_d);
    if (info->par_n > 0)
        gst_nvt_require(options, "pixel-aspect", "%d/%d", info->par_n, info->par_d);
    gst_nvt_require(options, "color-matrix", "%u", gst_video_color_matrix_to_iso(color->matrix));
    gst_nvt_require(options, "color-primaries", "%u", gst_video_color_primaries_to_iso(color->primaries));
    gst_nvt_require(options, "color-transfer", "%u", gst_video_transfer_function_to_iso(color->transfer));
    gst_nvt_require(options, "color-range", color->range == GST_VIDEO_COLOR_RANGE_0_255 ? "full" : "limited");
}

bool gst_nvt_caps_choose(GstNvtEnc *self, GstNvtOptions *options, GstNvtFormat *format)
{
    g_autoptr(GstCaps) allowed = allowed_caps(self);
    const Profile *profile = choose_profile(self, allowed, options);
    if (!profile) {
        GST_ELEMENT_ERROR(self, CORE, NEGOTIATION,
                          ("Downstream takes no profile and stream format of %s; put a parser after it, or widen the "
                           "caps filter",
                           self->codec->element),
                          (NULL));
        return false;
    }
    g_autoptr(GstCaps) wanted = narrow(allowed, "profile", profile->name);
    /* Given avc, rtph264pay insists that the receiver's profile-level-id equal the record's, bit for bit. */
    if (self->codec->id == GST_NVT_H264 && allows(wanted, "stream-format", "byte-stream")) {
        g_autoptr(GstCaps) any_format = wanted;
        wanted = narrow(any_format, "stream-format", "byte-stream");
    }
    choose_level(gst_caps_get_structure(wanted, 0), options);
    format->stream_format = choose_stream_format(gst_caps_get_structure(wanted, 0), options);
    format->profile = profile->name;
    format->constraints = profile->constraints;
    format->colorimetry = stream_colorimetry(&self->input->info);
    format->allowed = g_steal_pointer(&allowed);
    describe_input(&self->input->info, &format->colorimetry, options);
    if (self->input->info.fps_n <= 0)
        gst_nvt_require(options, "frame-rate", "%d/100", self->frame_rate.centihertz);
    return true;
}

/* A stream of one level is also one of every higher level, so it can be named as the lowest that downstream lists.
 * Caps that give a level as a number, as "level=3.1" on a command line does, match no name and get none. */
static const char *level_for_downstream(const GstCaps *allowed, const char *level)
{
    static const char *const levels[] = {"1", "1.1", "1.2", "1.3", "2",   "2.1", "2.2", "3",   "3.1", "3.2",
                                         "4", "4.1", "4.2", "5",   "5.1", "5.2", "6",   "6.1", "6.2"};
    if (!level || allows(allowed, "level", level))
        return level;
    bool named = false;
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        if (!allows(allowed, "level", levels[i]))
            continue;
        if (g_ascii_strtod(levels[i], NULL) > g_ascii_strtod(level, NULL))
            return levels[i];
        named = true;
    }
    return named ? level : NULL;
}

/* NULL, with an error posted, if the stream's level is above all that downstream takes. */
static GstCaps *stream_caps(GstNvtEnc *self, const guint8 *given, size_t size)
{
    const GstNvtFormat *format = &self->format;
    bool record = gst_nvt_has_record(format);
    g_autofree guint8 *headers = g_memdup2(given, size);
    gst_nvt_constrain_headers(format, headers, size);
    GstNvtConformance stream = gst_nvt_read_conformance(self->codec->id, headers, size, record);
    /* An encoder may use less than it was allowed, and name a smaller profile. */
    const char *profile = allows(format->allowed, "profile", stream.profile) ? stream.profile : format->profile;
    g_autoptr(GstCaps) allowed = narrow(format->allowed, "profile", profile);
    const char *level = level_for_downstream(allowed, stream.level);
    if (level && !allows(allowed, "level", level)) {
        GST_ELEMENT_ERROR(self, CORE, NEGOTIATION,
                          ("The stream needs level %s, which is more than downstream takes; lower the size, frame rate "
                           "or bitrate, or allow that level",
                           level),
                          (NULL));
        return NULL;
    }

    GstCaps *caps = gst_caps_from_string(self->codec->caps);
    gst_caps_set_simple(caps, "stream-format", G_TYPE_STRING, format->stream_format, "profile", G_TYPE_STRING, profile,
                        NULL);
    if (level)
        gst_caps_set_simple(caps, "level", G_TYPE_STRING, level, NULL);
    if (stream.tier)
        gst_caps_set_simple(caps, "tier", G_TYPE_STRING, stream.tier, NULL);
    if (record) {
        g_autoptr(GstBuffer) data = gst_buffer_new_memdup(headers, size);
        gst_caps_set_simple(caps, "codec_data", GST_TYPE_BUFFER, data, NULL);
    }
    static const char *const hdr_fields[] = {"mastering-display-info", "content-light-level"};
    for (size_t i = 0; i < G_N_ELEMENTS(hdr_fields); i++) {
        const GValue *value = gst_structure_get_value(gst_caps_get_structure(self->input_caps, 0), hdr_fields[i]);
        if (value)
            gst_caps_set_value(caps, hdr_fields[i], value);
    }
    return caps;
}

/* Leaves the numbers alone unless the option reads as two, such as 1280x720 or 4/3. */
static void get_pair(nvt_encoder *encoder, const char *name, int *first, int *second)
{
    char text[64], *end;
    if (nvt_encoder_get(encoder, name, text, sizeof text, NULL) != NVT_OK)
        return;
    int value = (int)g_ascii_strtoll(text, &end, 10);
    if (value > 0) {
        *first = value;
        *second = *end ? (int)g_ascii_strtoll(end + 1, NULL, 10) : 1;
    }
}

GstFlowReturn gst_nvt_caps_set(GstNvtEnc *self, const guint8 *headers, size_t size, int width, int height)
{
    /* A reference without the HDR fields, which may be older than those of the caps. */
    GstVideoCodecState stream = {.info = self->input->info};
    GstVideoInfo *info = &stream.info;
    get_pair(self->encoder, "size", &info->width, &info->height);
    get_pair(self->encoder, "pixel-aspect", &info->par_n, &info->par_d);
    if (width > 0) {
        info->width = width;
        info->height = height;
    }
    info->colorimetry = self->format.colorimetry;
    info->interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE; /* fields are encoded as frames */

    GstCaps *caps = stream_caps(self, headers, size);
    if (!caps)
        return GST_FLOW_NOT_NEGOTIATED;
    GST_VIDEO_ENCODER_STREAM_LOCK(self);
    gst_video_codec_state_unref(gst_video_encoder_set_output_state(&self->parent, caps, &stream));
    bool agreed = gst_video_encoder_negotiate(&self->parent);
    GST_VIDEO_ENCODER_STREAM_UNLOCK(self);
    if (agreed)
        return GST_FLOW_OK;
    return GST_PAD_IS_FLUSHING(self->parent.srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
}
