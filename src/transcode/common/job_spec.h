/** @file
 *  A job's options, checked and typed: what to take, what to do to the pictures, what to make, and how to run.
 *
 *  It is made once, from the settings alone, and never changes, so threads share it. What depends on the input is
 *  decided later, in video/video_params.h. A new job option is a row in core/options_job.def and a field here. */
#ifndef NVT_TRANSCODE_COMMON_JOB_SPEC_H
#define NVT_TRANSCODE_COMMON_JOB_SPEC_H

#include "convert/converter.h"
#include "core/settings.h"
#include "transcode/common/ladder_spec.h"
#include "transcode/common/track_spec.h"

#include <libavcodec/avcodec.h>

/** Seconds. If the first picture of a segment would come later than this, the one before is repeated to start it. */
#define NVT_LATEST_IDR 0.4

typedef struct nvt_input_spec {
    const char *name;
    int64_t start;    /* microseconds after the input's own start */
    int64_t duration; /* microseconds; INT64_MAX for all the rest */
} nvt_input_spec;

typedef struct nvt_watermark_spec {
    const char *file; /* NULL for none */
    int place;        /* NVT_PLACE_BOTTOM_RIGHT and so on */
    double width;     /* as a share of the frame's */
} nvt_watermark_spec;

/** One of these at most is set. */
typedef struct nvt_burn_spec {
    const char *track; /* a language or a number */
    const char *file;
    bool forced;
} nvt_burn_spec;

/** In the order of the steps. */
typedef struct nvt_picture_spec {
    int deinterlace;    /* NVT_DEINTERLACE_AUTO and so on */
    const char *filter; /* NULL for none */
    int turns;          /* right angles, clockwise */
    bool crop_bars;
    nvt_rect crop; /* in displayed pixels; x and y are -1 for the centre, and all is 0 for none */
    int shape;     /* NVT_SHAPE_AUTO and so on */
    nvt_size max_resolution;
    AVRational fps;     /* a constant frame rate; 0/1 keeps every picture and its time */
    AVRational max_fps; /* 0/1 for no limit */
    nvt_watermark_spec watermark;
    nvt_burn_spec burn;
    const char *stateful; /* the option whose result depends on all earlier pictures, or NULL */
} nvt_picture_spec;

typedef struct nvt_stills_spec {
    const char *poster;     /* NULL for none */
    int64_t poster_time;    /* microseconds; -1 for any frame that is not blank */
    const char *thumbnails; /* their index; NULL for none */
    int64_t interval;       /* microseconds */
} nvt_stills_spec;

typedef struct nvt_output_spec {
    const char *name;
    double segment; /* seconds between the IDRs that a ladder's rungs share, and of an HLS or DASH segment */
} nvt_output_spec;

/** One process's share of a work folder's chunks. */
typedef struct nvt_shard {
    int index; /* from 0 */
    int count; /* 0 if the job is not a shard */
} nvt_shard;

/** None of this changes which pictures are made. */
typedef struct nvt_run_spec {
    int decoder;          /* NVT_DECODER_AUTO and so on */
    int parallel;         /* chunks at once, or NVT_AUTO */
    const char *work_dir; /* NULL for none */
    nvt_shard shard;
    bool join;
} nvt_run_spec;

/** Its texts are borrowed from the settings. */
typedef struct nvt_job_spec {
    const nvt_settings *settings; /* for the encoders' options, and those of connections and audio */
    nvt_input_spec input;
    nvt_picture_spec picture;
    nvt_stills_spec stills;
    nvt_track_spec tracks;
    nvt_ladder ladder;
    nvt_output_spec output;
    nvt_run_spec run;
} nvt_job_spec;

/** Refuses options that are malformed or contradict each other, with NVT_ERR_INVALID. It touches no file. */
nvt_status nvt_job_spec_parse(const nvt_settings *settings, nvt_job_spec *spec, nvt_error *err);

/** That part alone, for join, whose other options are still in the work folder. */
nvt_status nvt_run_spec_parse(const nvt_settings *settings, nvt_run_spec *run, nvt_error *err);

/** For opening a further file of a job, which is neither raw nor a folder of pictures. */
nvt_settings nvt_settings_for_side_input(const nvt_settings *settings, const char *name);

/** Whether "when-input-lost" puts anything in the place of a live input that is away. */
bool nvt_fills_lost_input(const nvt_settings *settings);

static inline enum AVCodecID nvt_av_codec_id(nvt_codec codec)
{
    return codec == NVT_H264 ? AV_CODEC_ID_H264 : codec == NVT_HEVC ? AV_CODEC_ID_HEVC : AV_CODEC_ID_AV1;
}

#endif
