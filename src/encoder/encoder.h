/** @file
 *  The caller's handle, which outlives its instances. */
#ifndef NVT_ENCODER_ENCODER_H
#define NVT_ENCODER_ENCODER_H

#include "encoder/instance.h"

struct nvt_encoder {
    nvt_context *given_context;
    nvt_cancel cancel;   /* nvt_encoder_cancel()'s; its parent is that of nvt_open_params */
    double hang_timeout; /* of the last open, in seconds */
    int fd;
    pthread_mutex_t lock;   /* guards the pointer below, against the calls that may overlap open */
    nvt_instance *instance; /* NULL unless it is open */
};

/** The instance of an encoder that is open, and else NULL, with the reason in @p err and @p status. */
nvt_instance *nvt_encoder_instance(nvt_encoder *encoder, nvt_status *status, nvt_error *err);

#endif
