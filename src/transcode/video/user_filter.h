/** @file
 *  The option "filter": a chain of libavfilter's, which may keep any state and so runs serially, on the CPU. */
#ifndef NVT_TRANSCODE_VIDEO_USER_FILTER_H
#define NVT_TRANSCODE_VIDEO_USER_FILTER_H

#include "transcode/video/picture_feed.h"

typedef struct nvt_user_filter nvt_user_filter;

typedef struct nvt_user_filter_params {
    const char *chain; /* the user's; NULL for none */
    char before[256];  /* ours, which makes the pictures alike, progressive and upright; it ends with a comma */

    /* Of the pictures that come. */
    int width, height;
    int format;
    AVRational pixel_aspect;
    AVRational rate;
} nvt_user_filter_params;

/** What the chain makes of a picture: its size, format and colour, and the rate. @p filtered is for the caller to free,
 *  and may have no pixels. NVT_ERR_INVALID for a chain that is wrong. */
nvt_status nvt_user_filter_try(const nvt_user_filter_params *params, const AVFrame *picture, AVFrame **filtered,
                               AVRational *rate, nvt_error *err);

/** Pictures come and go in that time base. @p params must outlive it. */
nvt_status nvt_user_filter_open(const nvt_user_filter_params *params, nvt_picture_feed feed, AVRational time_base,
                                nvt_user_filter **filter, nvt_error *err);

/** An nvt_picture_feed's function. */
nvt_status nvt_user_filter_receive(void *filter, AVFrame *frame, nvt_error *err);

void nvt_user_filter_close(nvt_user_filter **filter);

#endif
