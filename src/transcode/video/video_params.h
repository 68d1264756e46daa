/** @file
 *  What is to be done to an input's pictures. It does not change once it is made, so threads may share it. */
#ifndef NVT_TRANSCODE_VIDEO_VIDEO_PARAMS_H
#define NVT_TRANSCODE_VIDEO_VIDEO_PARAMS_H

#include "convert/converter.h"
#include "transcode/video/hdr10.h"
#include "transcode/video/probe.h"

typedef struct nvt_video_params {
    /* The first picture, as it is stored. */
    nvt_format format;
    int stored_width, stored_height;
    nvt_color stored_color;
    nvt_field field; /* of pictures that do not say */
    nvt_hdr10 hdr;

    nvt_rect crop; /* in stored pixels; all 0 for none */
    bool transpose, flip_x, flip_y;
    bool tone_map, keep_hdr;

    /* What the encoders are given. */
    int width, height;
    AVRational pixel_aspect;
    nvt_color color;
    AVRational stored_rate, frame_rate;
    bool constant_rate;
    AVRational time_base;
    int64_t origin; /* the input's time that becomes 0, in microseconds */
} nvt_video_params;

/** Notes what these parameters change or drop. */
nvt_status nvt_video_params_make(const nvt_job_spec *spec, const nvt_input *input, const nvt_probe *probe,
                                 nvt_video_params *video_params, nvt_message_list *changes, nvt_error *err);

nvt_field nvt_video_params_field(const nvt_video_params *video_params, const AVFrame *picture);

/** Describes the frames to an encoder. */
nvt_status nvt_video_params_configure(const nvt_video_params *video_params, nvt_config *config, nvt_error *err);

#endif
