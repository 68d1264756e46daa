/** @file
 *  Inverse telecine: film frames from video in which they were spread over fields, 3:2 or otherwise.
 *
 *  Each picture's first field is woven with the second field, of that picture or the one before, that gives less
 *  combing. A field with no partner, as an edit leaves it, comes out flagged as interlaced. A frame is dropped if its
 *  first field repeats the one before, so no cadence is assumed, and a break in it loses nothing. The frames that stay
 *  get evenly spaced times; how far those lead the input's decides where the pictures are too still to tell.
 *
 *  It keeps state over any number of pictures, which must be in host memory. One thread at a time. */
#ifndef NVT_TRANSCODE_VIDEO_TELECINE_H
#define NVT_TRANSCODE_VIDEO_TELECINE_H

#include "transcode/video/picture_feed.h"

typedef struct nvt_telecine nvt_telecine;

/** The rate of the film in video at that rate. */
AVRational nvt_film_rate(AVRational video_rate);

/** NULL if memory ran out. */
nvt_telecine *nvt_telecine_create(nvt_picture_feed feed, AVRational video_rate, AVRational time_base);

/** An nvt_picture_feed's function. */
nvt_status nvt_telecine_receive(void *telecine, AVFrame *frame, nvt_error *err);

void nvt_telecine_destroy(nvt_telecine **telecine);

#endif
