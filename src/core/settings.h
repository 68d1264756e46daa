/** @file
 *  A config's values as a plain struct, with a field for each row of the options table. */
#ifndef NVT_CORE_SETTINGS_H
#define NVT_CORE_SETTINGS_H

#include <nvtranscode/config.h>

#include <limits.h>

/** "auto" in an INT, SWITCH, REAL, QPS or SPAN: left to the encoder. Only rows whose range is not negative take it. */
#define NVT_AUTO (-1)
/** "infinite" in a SPAN. */
#define NVT_INFINITE INT_MAX
/** "none" in a TIME. */
#define NVT_NO_LIMIT (-1.0)
/** The range of a RATE other than 0. NVENC counts bits in 32. */
#define NVT_MIN_BITS 1000
#define NVT_MAX_BITS INT64_C(4000000000)

typedef struct nvt_ratio {
    int num, den; /* auto is 0/1 */
} nvt_ratio;

typedef struct nvt_size {
    int width, height; /* both 0 for auto, and for "720p" */
    int shorter;       /* 720 for "720p" */
} nvt_size;

typedef struct nvt_span {
    int frames;
    double seconds; /* above 0 when it was given as a time */
} nvt_span;

typedef struct nvt_qps {
    int i, p, b;
} nvt_qps;

#define NVT_TYPE_INT int
#define NVT_TYPE_SWITCH int /* 0, 1 or NVT_AUTO */
#define NVT_TYPE_CHOICE int /* the index in the row's values */
#define NVT_TYPE_REAL double
#define NVT_TYPE_TIME double  /* seconds */
#define NVT_TYPE_RATE int64_t /* bits; 0 for none */
#define NVT_TYPE_RATIO nvt_ratio
#define NVT_TYPE_SIZE nvt_size
#define NVT_TYPE_SPAN nvt_span
#define NVT_TYPE_QPS nvt_qps
#define NVT_TYPE_TEXT const char * /* owned by the config; never NULL */

typedef enum nvt_codec { NVT_H264, NVT_HEVC, NVT_AV1, NVT_CODEC_COUNT } nvt_codec;
enum { NVT_DEPTH_AUTO, NVT_DEPTH_8, NVT_DEPTH_10 };
enum { NVT_BACKEND_AUTO, NVT_BACKEND_NVENC, NVT_BACKEND_SOFTWARE, NVT_BACKEND_CUDA, NVT_BACKEND_COUNT };
enum { NVT_FULL_FAIL, NVT_FULL_WAIT, NVT_FULL_SOFTWARE, NVT_FULL_CUDA };
enum { NVT_REALTIME_OFF, NVT_REALTIME_ON, NVT_REALTIME_STRICT };
enum { NVT_TUNE_HQ, NVT_TUNE_LL, NVT_TUNE_ULL, NVT_TUNE_LOSSLESS, NVT_TUNE_UHQ };
enum { NVT_RC_AUTO, NVT_RC_QUALITY, NVT_RC_VBR, NVT_RC_CBR, NVT_RC_QP };
enum { NVT_MULTIPASS_AUTO, NVT_MULTIPASS_OFF, NVT_MULTIPASS_QUARTER, NVT_MULTIPASS_FULL };
enum { NVT_BREF_AUTO, NVT_BREF_OFF, NVT_BREF_EACH, NVT_BREF_MIDDLE };
enum { NVT_SPLIT_AUTO, NVT_SPLIT_OFF, NVT_SPLIT_ON, NVT_SPLIT_2, NVT_SPLIT_3, NVT_SPLIT_4 };
enum { NVT_CHROMA_AUTO, NVT_CHROMA_420, NVT_CHROMA_444 };
enum {
    NVT_CHROMA_LEFT = 1,
    NVT_CHROMA_TOP_LEFT = 3
}; /* "chroma-location" counts as FFmpeg does: H.273's code plus 1 */
enum {
    NVT_PROFILE_AUTO,
    NVT_PROFILE_BASELINE,
    NVT_PROFILE_MAIN,
    NVT_PROFILE_HIGH,
    NVT_PROFILE_HIGH10,
    NVT_PROFILE_HIGH444,
    NVT_PROFILE_MAIN10,
    NVT_PROFILE_REXT
};
enum { NVT_TIER_MAIN, NVT_TIER_HIGH };
enum { NVT_HEADERS_REPEAT, NVT_HEADERS_FIRST, NVT_HEADERS_NONE };
enum { NVT_ANNEX_B, NVT_LENGTH_PREFIXED };
enum { NVT_AUDIO_AUTO, NVT_AUDIO_COPY, NVT_AUDIO_AAC, NVT_AUDIO_OPUS, NVT_AUDIO_NONE };
enum { NVT_LARGER_KEEP, NVT_LARGER_ORIGINAL };
enum { NVT_OTHERS_SKIP, NVT_OTHERS_COPY };
enum { NVT_METADATA_KEEP, NVT_METADATA_NO_LOCATION, NVT_METADATA_NONE };
enum { NVT_SEGMENTS_AUTO, NVT_SEGMENTS_TS, NVT_SEGMENTS_CMAF };
enum { NVT_DECODER_AUTO, NVT_DECODER_NVDEC, NVT_DECODER_SOFTWARE };
enum { NVT_SHAPE_AUTO, NVT_SHAPE_CONTAIN, NVT_SHAPE_PAD, NVT_SHAPE_CROP, NVT_SHAPE_STRETCH };
enum {
    NVT_DEINTERLACE_AUTO,
    NVT_DEINTERLACE_OFF,
    NVT_DEINTERLACE_FRAME,
    NVT_DEINTERLACE_FIELD,
    NVT_DEINTERLACE_TELECINE
};
enum { NVT_PLACE_BOTTOM_RIGHT, NVT_PLACE_BOTTOM_LEFT, NVT_PLACE_TOP_RIGHT, NVT_PLACE_TOP_LEFT, NVT_PLACE_CENTER };
/* input_format is an nvt_format or, for a job's raw input, one of the following. The color_ fields are nvt_color's. */
enum { NVT_RAW_RGB24 = 16, NVT_RAW_BGR24, NVT_RAW_GREY, NVT_RAW_YUYV, NVT_RAW_UYVY };

typedef enum nvt_option_id {
#define OPTION(field, name, type, values, initial, flags, help) NVT_OPT_##field,
#include "core/options.def"
    NVT_OPTION_COUNT
} nvt_option_id;

/** The table's flags that are not public. They say what a work folder or an output folder makes of an option. */
enum {
    NVT_OPTION_NEUTRAL = 1 << 16, /* leaves what a job makes as it is, and so is not recorded unless MUXING too */
    NVT_OPTION_MUXING = 1 << 17,  /* leaves the chunks as they are: recorded for join, but a later run may differ */
    NVT_OPTION_PICTURE = 1 << 18, /* an encoder's option that join needs, since it decides what is done to pictures */
};

/** Whether an option has any of these flags, public or not. */
bool nvt_option_has(nvt_option_id id, unsigned flags);

/** The room that any value needs as text. */
#define NVT_MAX_VALUE 8192

typedef enum nvt_origin { NVT_FROM_DEFAULT, NVT_FROM_PRESET, NVT_FROM_USER } nvt_origin;

/** What a job asks of its chunks once they are joined, where each one's own peak and buffer are lowered for that. */
typedef struct nvt_joined_rate {
    int64_t bitrate, max_bitrate, buffer_size;
    double shortest_chunk; /* seconds; 0 if nothing is lowered */
} nvt_joined_rate;

typedef struct nvt_settings {
#define OPTION(field, name, type, values, initial, flags, help) NVT_TYPE_##type field;
#include "core/options.def"
    uint8_t origin[NVT_OPTION_COUNT];  /* nvt_origin */
    bool preferred[NVT_OPTION_COUNT];  /* someone chose it: it steps down as a preset's value does, but never up */
    uint8_t further[NVT_OPTION_COUNT]; /* how many more files of a list follow the field's text, each after a NUL */
    bool motion_only;                  /* the session estimates motion and encodes nothing */
    bool drivers_level;            /* NVENC's driver picks an automatic level, even one that holds the quality down */
    bool one_of_many;              /* it encodes chunks beside others of its job, so a deep pipeline gains nothing */
    bool true_times;               /* the PTS are a file's, so a bitrate can be shared out by them and not by frames */
    double bitrate_correction;     /* log2 of how far above a variable bitrate to aim, as an earlier pass has shown */
    double first_correction;       /* what that was in the second pass, for planning chunks */
    nvt_joined_rate joined;        /* which the CUDA encoder takes instead, since it can end a chunk with a reserve */
    int announced_backend;         /* its job has told of choosing this one and fitting to it; or NVT_BACKEND_AUTO */
    struct nvt_exchange *exchange; /* of a job that nvt_job_start() runs, or NULL */
} nvt_settings;

/** Whether the user, and not a preset or the default, chose a field. */
#define NVT_ASKED(settings, field) ((settings)->origin[NVT_OPT_##field] == NVT_FROM_USER)

/** Sets a field as the user's demand. The value must be one that the option takes. */
#define NVT_DEMAND(settings, field, ...) \
    ((settings)->origin[NVT_OPT_##field] = NVT_FROM_USER, (settings)->field = __VA_ARGS__)

static inline double nvt_fps(const nvt_settings *settings)
{
    return (double)settings->frame_rate.num / settings->frame_rate.den;
}

/** A file of a list, counted from 0; NULL past the last. */
const char *nvt_settings_item(const nvt_settings *settings, nvt_option_id id, int index);

/** Whether an option has the same value in both, wherever that came from. */
bool nvt_settings_same(const nvt_settings *a, const nvt_settings *b, nvt_option_id id);

/** Copies an option's value and origin. A text is borrowed. */
void nvt_settings_copy(nvt_settings *to, const nvt_settings *from, nvt_option_id id);

/** The values against which work folders and output folders record a job's options. They never change, so that a
 *  release whose default preset differs sees the difference. */
nvt_settings nvt_settings_baseline(void);

/** Valid until the config is changed or destroyed; so are the TEXT fields of a copy. */
const nvt_settings *nvt_config_settings(const nvt_config *config);

/** nvt_config_set() with a formatted value. */
nvt_status nvt_config_setf(nvt_config *config, nvt_error *err, const char *name, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/** Sets in @p config each option with one of these nvt_option_flag bits that the user set in @p changes. */
nvt_status nvt_config_merge(nvt_config *config, const nvt_config *changes, unsigned flags, nvt_error *err);

/** Writes a field as nvt_config_set() would take it; false if it does not fit. */
bool nvt_settings_print(const nvt_settings *settings, nvt_option_id id, char *text, size_t size);

/** nvt_config_get() on settings. */
nvt_status nvt_settings_get(const nvt_settings *settings, const char *name, char *value, size_t size, nvt_error *err);

/** The option of that name. */
nvt_status nvt_option_find(const char *name, nvt_option_id *id, nvt_error *err);

/** "h264", "hevc" or "av1". */
const char *nvt_codec_name(nvt_codec codec);

/** "nvenc" for NVT_BACKEND_NVENC, and so on; a constant. */
const char *nvt_backend_name(int backend);

/** The reverse; NVT_BACKEND_AUTO for any other name. */
int nvt_backend_named(const char *name);

#endif
