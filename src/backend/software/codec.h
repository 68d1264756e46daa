/** @file
 *  What differs between the software encoders. */
#ifndef NVT_BACKEND_SOFTWARE_CODEC_H
#define NVT_BACKEND_SOFTWARE_CODEC_H

#include "backend/backend.h"

#include <libavcodec/avcodec.h>

typedef struct nvt_software_codec {
    const char *name;   /* libavcodec's */
    const char *params; /* the option that takes the library's own settings */
    int min_side, max_side;

    /** Steps down or refuses what only this encoder lacks, and settles what it must know to bound its delay. */
    nvt_status (*fit)(nvt_settings *settings, bool quiet, nvt_error *err);

    /** Adds its own to what all share: @p options are libavcodec's, and @p params the library's. */
    void (*configure)(const nvt_settings *settings, AVCodecContext *codec, AVDictionary **options,
                      AVDictionary **params);

    /** At most how many later pictures it needs before one comes out. */
    int (*delay)(const nvt_settings *settings);

    /** Changes the rate of an open encoder with no key frame, if it can; NULL if it never can. */
    bool (*change_rate)(const nvt_settings *settings, AVCodecContext *codec);
} nvt_software_codec;

extern const nvt_software_codec nvt_x264, nvt_x265, nvt_aom;

const nvt_software_codec *nvt_software_codec_for(nvt_codec codec);

nvt_status nvt_software_fit(const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err);

/** An open encoder that takes @p format and keeps its parameter sets out of the packets.
 *  @param buffer_held as nvt_picture has it. */
nvt_status nvt_software_codec_open(const nvt_settings *settings, nvt_format format, double buffer_held,
                                   AVCodecContext **codec, nvt_error *err);

/** What the three have in common. */
nvt_status nvt_software_codec_error(nvt_codec codec, int code, nvt_error *err);
bool nvt_software_codec_low_latency(const nvt_settings *settings);
void nvt_software_codec_set_real(AVDictionary **dictionary, const char *key, double value);

/** Whether its buffer is the size that core/vbv.h gives; by default it is often larger. */
bool nvt_software_codec_has_modelled_buffer(const nvt_settings *settings);

/** The bitrate, peak and buffer, for an encoder that was opened at codec->framerate. */
void nvt_software_codec_set_rates(const nvt_settings *settings, AVCodecContext *codec);

/** If the condition holds: fails when the user asked for the field, and else sets it to @p lower. Needs settings,
 *  quiet and err in scope. */
#define NVT_LACKS(condition, field, lower, ...)                                                   \
    do {                                                                                          \
        if (condition) {                                                                          \
            if (nvt_settings_lacks(settings, NVT_OPT_##field, quiet, err, __VA_ARGS__) != NVT_OK) \
                return NVT_ERR_UNSUPPORTED;                                                       \
            settings->field = (lower);                                                            \
        }                                                                                         \
    } while (0)

#endif
