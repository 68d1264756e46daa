/** @file
 *  Rate control: one QP that drifts to hold the average, and a buffer that caps each picture. */
#ifndef NVSIM_ENCODE_RATE_H
#define NVSIM_ENCODE_RATE_H

#include "setup.h"

struct rate {
    struct rate_setup setup;
    double qp;
    double usual;    /* the size of recent inter pictures, as it would be at that QP */
    double debt;     /* bits spent beyond the schedule */
    double fullness; /* of the decoder's buffer */
    bool started, settled;
};

/** Takes the settings of the next picture, which may have changed. */
void rate_follow(struct rate *rate, const struct rate_setup *setup, bool reset);
int rate_qp(const struct rate *rate, enum picture_type type);

/** Returns whether a picture of this size should be coded again, having moved the QP. */
bool rate_rejects(struct rate *rate, enum picture_type type, double bits);

/** Counts a finished picture. Returns how many bytes of filler follow it. */
size_t rate_account(struct rate *rate, enum picture_type type, double bits);

#endif
