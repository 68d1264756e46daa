/** @file
 *  Our pictures as libavcodec's frames. */
#ifndef NVT_BACKEND_SOFTWARE_PICTURE_H
#define NVT_BACKEND_SOFTWARE_PICTURE_H

#include "backend/backend.h"

#include <libavutil/frame.h>

/** Makes the empty @p frame refer to @p pixels, with the picture's id, type and QP offsets. False if memory ran out. */
bool nvt_software_picture(const nvt_settings *settings, const nvt_picture *picture, nvt_frame *pixels, AVFrame *frame);

#endif
