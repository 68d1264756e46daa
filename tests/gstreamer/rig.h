/** @file
 *  An element in a GstHarness, fed with the test pictures at 25 frames a second. Failures end the test case. */
#ifndef TESTS_GSTREAMER_RIG_H
#define TESTS_GSTREAMER_RIG_H

#include "support/sim.h"
#include "support/test.h"
#include "support/video.h"

#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#define FRAME (GST_SECOND / 25)
#define RAW "video/x-raw,format=NV12,width=192,height=128,framerate=25/1"
#define REQUIRE_TEXT(actual, expected) \
    REQUIRE_MSG(g_strcmp0(actual, expected) == 0, "%s is %s, not %s", #actual, (actual) ? (actual) : "unset", expected)

/** A buffer that came out, with what was in force for it. */
typedef struct Output {
    GstBuffer *buffer;
    GstCaps *caps;
    GstSegment segment;
    int index; /* of its picture: the stream time in frames */
    bool key;
    AVFrame *picture; /* after rig_verify() */
} Output;

typedef struct Rig {
    GstHarness *harness;
    GstElement *element;
    GstBus *bus;
    GstVideoInfo info;
    GAsyncQueue *arrivals;
    GPtrArray *outputs; /* of Output, in decoding order */
} Rig;

/** Starts GStreamer with the tests' own registry. A warning from GLib is then fatal. */
void rig_init(void);
/** While it is true, what this thread allocates is no leak to the sanitizer. */
void rig_allow_leaks(bool allowed);

/** Loads GStreamer's own nvcodec plugin; the case is skipped unless that brings this element. */
void rig_need_nvcodec(const char *element);

/** @param element a name with properties, or a chain. @param accepted the caps of downstream, or NULL for any. */
Rig *rig_new(const char *element, const char *raw, const char *accepted);
void rig_free(Rig *rig);

void rig_set_caps(Rig *rig, const char *raw);

/** Picture @p index with its time, in the format of the caps. */
GstBuffer *rig_buffer(Rig *rig, int index);

/** Draws picture @p index into any buffer of this format, minding its GstVideoMeta. */
void rig_draw(const GstVideoInfo *info, GstBuffer *buffer, int index);

void rig_push(Rig *rig, GstBuffer *buffer);
void rig_feed(Rig *rig, int first, int count);

/** Waits until @p count buffers have come out in all. */
void rig_await(Rig *rig, int count);

/** Sends EOS, and requires that exactly @p count buffers have come out in all. */
void rig_finish(Rig *rig, int count);

/** Starts a segment at picture @p first, which plays @p base frames into the running time. */
void rig_segment(Rig *rig, int first, int base);

/** A flush, and a segment that starts at picture @p first. */
void rig_seek(Rig *rig, int first);

Output *rig_output(const Rig *rig, int position);

/** Requires that every output decodes to its picture within @p min_psnr dB. */
void rig_verify(Rig *rig, double min_psnr);

/** Requires a DTS that rises in running time and never passes the PTS. */
void rig_verify_times(const Rig *rig);

/** The indices of the key frames, as "0 10"; valid for good. */
const char *rig_keys(const Rig *rig);

/** A field of an output's caps as text, or NULL; valid for good. */
const char *rig_field(const Rig *rig, int position, const char *name);

/** A field of the element's stats, likewise. */
const char *rig_stat(GstElement *element, const char *name);

/** The next error or warning on the bus, or NULL. */
GError *rig_complaint(GstBus *bus, GstMessageType type, GstClockTime timeout);

#endif
