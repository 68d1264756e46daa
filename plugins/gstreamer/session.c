#include "session.h"

#include "caps.h"
#include "cuda_memory.h"
#include "input.h"
#include "options.h"
#include "output.h"

static nvt_stats stats_locked(GstNvtEnc *self)
{
    nvt_stats stats = {.size = sizeof stats};
    if (!self->counting || nvt_encoder_stats(self->encoder, &stats, NULL) != NVT_OK)
        return self->earlier;
    stats.frames += self->earlier.frames;
    stats.packets += self->earlier.packets;
    stats.bytes += self->earlier.bytes;
    stats.lost += self->earlier.lost;
    stats.fallbacks += self->earlier.fallbacks;
    stats.failovers += self->earlier.failovers;
    return stats;
}

int gst_nvt_session_gpu(GstNvtEnc *self)
{
    GST_OBJECT_LOCK(self);
    int gpu = self->counting ? stats_locked(self).gpu : -1;
    GST_OBJECT_UNLOCK(self);
    return gpu;
}

nvt_stats gst_nvt_session_stats(GstNvtEnc *self)
{
    GST_OBJECT_LOCK(self);
    nvt_stats stats = stats_locked(self);
    GST_OBJECT_UNLOCK(self);
    return stats;
}

/* The encoder's counts start again with each open, so they are banked before one. */
static void set_counting(GstNvtEnc *self, bool counting)
{
    GST_OBJECT_LOCK(self);
    self->earlier = stats_locked(self);
    self->counting = counting;
    GST_OBJECT_UNLOCK(self);
}

void gst_nvt_session_begin(GstNvtEnc *self)
{
    GST_OBJECT_LOCK(self);
    self->earlier = (nvt_stats){.gpu = -1};
    self->counting = false;
    GST_OBJECT_UNLOCK(self);
    self->open = self->wants_regions = false;
    self->frame_rate = (GstNvtFrameRate){0};
    g_clear_pointer(&self->fallback_reason, g_free);
    g_atomic_int_set(&self->failed, 0);
}

void gst_nvt_session_cancel(GstNvtEnc *self)
{
    GST_OBJECT_LOCK(self);
    self->cancelled = true;
    if (self->encoder)
        nvt_encoder_cancel(self->encoder);
    GST_OBJECT_UNLOCK(self);
}

void gst_nvt_session_flush(GstNvtEnc *self)
{
    gst_nvt_session_cancel(self);
    gst_nvt_output_join(self);
    GST_OBJECT_LOCK(self);
    self->cancelled = false;
    GST_OBJECT_UNLOCK(self);

    /* After an error, the next frame tries a fresh start. */
    if (self->encoder && nvt_encoder_reset(self->encoder, NULL) != NVT_OK)
        self->open = false;
    if (g_atomic_int_compare_and_exchange(&self->failed, 1, 0))
        self->open = false;
    g_atomic_int_set(&self->flow, GST_FLOW_OK);
    self->last_dts = GST_CLOCK_TIME_NONE;
}

static void destroy(GstNvtEnc *self)
{
    set_counting(self, false);
    GST_OBJECT_LOCK(self);
    nvt_encoder *encoder = g_steal_pointer(&self->encoder);
    GST_OBJECT_UNLOCK(self);
    nvt_encoder_close(&encoder);
}

void gst_nvt_session_close(GstNvtEnc *self)
{
    destroy(self);
    nvt_importer_destroy(&self->importer);
    g_ptr_array_set_size(self->used_contexts, 0);
    gst_nvt_options_clear(&self->options);
    g_clear_pointer(&self->fallback_reason, g_free);
    self->open = false;
}

void gst_nvt_session_drain(GstNvtEnc *self)
{
    if (!self->output)
        return;
    /* An encoder that refuses has been cancelled or has failed, and the output thread ends on the same answer. */
    nvt_encoder_drain(self->encoder, NULL);
    gst_nvt_output_join(self);
}

/* The one that there is stays, with its slot, unless its CUDA context ties it to a GPU that is no longer wanted. */
static nvt_status ensure_encoder(GstNvtEnc *self, GstBuffer *first, const GstNvtOptions *options, nvt_error *err)
{
    const char *gpu = gst_nvt_options_get(options, "gpu");
    void *context = gst_nvt_cuda_context_for(self, first, gpu);
    if (self->encoder && self->encoder_context && self->encoder_context != context &&
        g_strcmp0(gpu, gst_nvt_options_get(&self->options, "gpu")) != 0)
        destroy(self);
    if (self->encoder)
        return NVT_OK;

    nvt_encoder *encoder;
    nvt_status status = nvt_encoder_create(context, &encoder, err);
    if (status != NVT_OK)
        return status;
    self->encoder_context = context;
    GST_OBJECT_LOCK(self);
    self->encoder = encoder;
    if (self->cancelled)
        nvt_encoder_cancel(encoder);
    GST_OBJECT_UNLOCK(self);
    return NVT_OK;
}

static GstFlowReturn restart(GstNvtEnc *self, GstBuffer *first, const GstNvtOptions *options, const nvt_config *config)
{
    nvt_error err;
    set_counting(self, false);
    self->open = false;
    if (ensure_encoder(self, first, options, &err) != NVT_OK)
        return gst_nvt_fail(self, &err);

    GST_VIDEO_ENCODER_STREAM_UNLOCK(self);
    nvt_status status = nvt_encoder_open(self->encoder, config, &err);
    GST_VIDEO_ENCODER_STREAM_LOCK(self);
    if (status != NVT_OK)
        return gst_nvt_fail(self, &err);
    set_counting(self, true);

    char value[8];
    self->takes_regions =
        nvt_encoder_get(self->encoder, "qp-map", value, sizeof value, NULL) == NVT_OK && g_str_equal(value, "on");
    GstFlowReturn flow = gst_nvt_output_announce(self);
    self->open = flow == GST_FLOW_OK;
    return flow;
}

/* True if the running encoder now has these options, with no IDR. */
static bool update(GstNvtEnc *self, const GstNvtOptions *options)
{
    nvt_config *changes;
    if (!gst_nvt_options_live_changes(&self->options, options, &changes))
        return false;
    nvt_error err;
    bool done = !changes || nvt_encoder_update(self->encoder, changes, &err) == NVT_OK;
    if (!done)
        GST_INFO_OBJECT(self, "restarting the encoder: %s", err.message);
    nvt_config_destroy(&changes);
    return done;
}

static bool same_format(const GstNvtFormat *a, const GstNvtFormat *b)
{
    return a->allowed == b->allowed && a->profile == b->profile && a->stream_format == b->stream_format;
}

static GstFlowReturn apply(GstNvtEnc *self, GstBuffer *buffer, GstNvtOptions *options, const GstNvtFormat *format)
{
    nvt_error err;
    nvt_config *config;
    if (gst_nvt_options_to_config(options, &config, &err) != NVT_OK) {
        if (!self->open)
            return gst_nvt_fail(self, &err);
        GST_ELEMENT_WARNING(self, LIBRARY, SETTINGS, ("The stream keeps its settings: %s", err.message), (NULL));
        return GST_FLOW_OK;
    }

    GstFlowReturn flow = GST_FLOW_OK;
    if (!self->open || !same_format(&self->format, format) || !update(self, options)) {
        gst_nvt_session_drain(self);
        GstCaps *allowed = self->format.allowed;
        self->format = *format;
        gst_caps_ref(self->format.allowed);
        gst_clear_caps(&allowed);
        flow = g_atomic_int_get(&self->failed) ? GST_FLOW_ERROR : restart(self, buffer, options, config);
    }
    nvt_config_destroy(&config);
    gst_nvt_options_clear(&self->options);
    self->options = *options;
    *options = (GstNvtOptions){0};
    return flow;
}

/* Brings the encoder in line with the caps, the properties and downstream. */
static GstFlowReturn configure(GstNvtEnc *self, GstBuffer *buffer)
{
    bool stale = g_atomic_int_compare_and_exchange(&self->stale, 1, 0);
    if (!self->wants_regions && gst_nvt_input_has_regions(self, buffer))
        self->wants_regions = stale = true;
    /* In software a new frame rate may restart the encoder. */
    if (self->input->info.fps_n <= 0)
        stale |=
            gst_nvt_frame_rate_add(&self->frame_rate, buffer->pts, buffer->duration, gst_nvt_session_gpu(self) < 0);
    if (self->open && !stale)
        return GST_FLOW_OK;

    GstNvtOptions options = gst_nvt_options_from_properties(self);
    if (self->wants_regions)
        gst_nvt_prefer(&options, "qp-map", "on");
    GstNvtFormat format;
    GstFlowReturn flow = GST_FLOW_NOT_NEGOTIATED;
    if (gst_nvt_caps_choose(self, &options, &format)) {
        flow = apply(self, buffer, &options, &format);
        gst_caps_unref(format.allowed);
    }
    gst_nvt_options_clear(&options);
    return flow;
}

/* The library needs times that rise, and GStreamer promises none: a step that is missing, backward or into a new
 * segment counts as one frame. */
static int64_t next_time(GstNvtEnc *self, GstClockTime pts)
{
    bool rises =
        self->output && GST_CLOCK_TIME_IS_VALID(pts) && GST_CLOCK_TIME_IS_VALID(self->last_pts) && pts > self->last_pts;
    self->clock += rises ? pts - self->last_pts : gst_nvt_frame_duration(self);
    self->last_pts = pts;
    return self->clock;
}

static unsigned frame_flags(GstNvtEnc *self, GstVideoCodecFrame *frame)
{
    bool forced = GST_VIDEO_CODEC_FRAME_IS_FORCE_KEYFRAME(frame);
    bool in_band = g_strcmp0(gst_nvt_options_get(&self->options, "headers"), "none") != 0;
    /* Whoever asks for a key frame, or seeks, wants to start decoding there. */
    return (forced ? NVT_FRAME_IDR : 0) | (in_band && (forced || !self->output) ? NVT_FRAME_HEADERS : 0);
}

static GstFlowReturn send_frame(GstNvtEnc *self, GstVideoCodecFrame *frame)
{
    nvt_error err;
    nvt_frame *picture;
    if (gst_nvt_input_wrap(self, frame, &picture, &err) != NVT_OK)
        return gst_nvt_fail(self, &err);
    nvt_frame_set_time(picture, next_time(self, frame->pts), 0);
    nvt_frame_set_opaque(picture, GUINT_TO_POINTER(frame->system_frame_number));
    nvt_frame_set_flags(picture, frame_flags(self, frame));
    gst_nvt_output_start(self);

    GST_VIDEO_ENCODER_STREAM_UNLOCK(self);
    nvt_status status = nvt_encoder_send(self->encoder, picture, NVT_FOREVER, &err);
    nvt_frame_unref(&picture);
    GST_VIDEO_ENCODER_STREAM_LOCK(self);
    return status == NVT_OK ? gst_nvt_output_flow(self) : gst_nvt_fail(self, &err);
}

static bool too_late(GstNvtEnc *self, GstVideoCodecFrame *frame)
{
    /* GStreamer 1.22 counts the shift of 1000 hours into the deadline, so that nothing is ever late. */
    frame->deadline =
        gst_segment_to_running_time(&self->parent.input_segment, GST_FORMAT_TIME, frame->input_buffer->pts);
    return !GST_VIDEO_CODEC_FRAME_IS_FORCE_KEYFRAME(frame) &&
           gst_video_encoder_get_max_encode_time(&self->parent, frame) < 0;
}

GstFlowReturn gst_nvt_session_encode(GstNvtEnc *self, GstVideoCodecFrame *frame)
{
    GstFlowReturn flow = g_atomic_int_get(&self->failed) ? GST_FLOW_ERROR : configure(self, frame->input_buffer);
    if (flow == GST_FLOW_OK && too_late(self, frame))
        return gst_video_encoder_finish_frame(&self->parent, frame);
    if (flow == GST_FLOW_OK)
        flow = send_frame(self, frame);
    gst_video_codec_frame_unref(frame);
    return flow;
}
