/** @file
 *  Scenes that are hard on rate control, and measures of the streams made from them. */
#ifndef TESTS_SUPPORT_BITRATES_H
#define TESTS_SUPPORT_BITRATES_H

#include "support/backends.h"

enum { WIDTH = 96, HEIGHT = 64, RATE = 30 };
typedef enum test_content { MOVING, NOISE, CUTS, BURST, CONTENTS, HALT = CONTENTS, PAGES, LATE_NOISE } test_content;

/** By which a scene's sides are longer than WIDTH and HEIGHT. */
int test_scale(void);

/** Frame @p index of @p total. */
nvt_frame *test_scene(test_content kind, int index, int total, uint64_t *seed);

/** On the CUDA back end, and decoded. */
test_stream test_encode_scene(test_content kind, int frames, const char *words);

double test_bitrate(const test_stream *stream);

/** Of a decoder that starts with its buffer nine tenths full. Gives the bits that arrived when it had no room. */
double test_require_no_underflow(const test_stream *stream, double rate, double size, const char *words);

#endif
