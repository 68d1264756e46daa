/* The GstVideoEncoder: states, events and queries. */
#include "element.h"

#include "cuda_memory.h"
#include "options.h"
#include "output.h"
#include "pool.h"
#include "properties.h"
#include "session.h"

G_DEFINE_ABSTRACT_TYPE(GstNvtEnc, gst_nvt_enc, GST_TYPE_VIDEO_ENCODER)

#define PARENT GST_VIDEO_ENCODER_CLASS(gst_nvt_enc_parent_class)

GstFlowReturn gst_nvt_fail(GstNvtEnc *self, const nvt_error *err)
{
    if (err->status == NVT_ERR_CANCELLED)
        return GST_FLOW_FLUSHING;
    if (!g_atomic_int_compare_and_exchange(&self->failed, 0, 1))
        return GST_FLOW_ERROR; /* both threads meet the same error */

    GQuark domain = GST_RESOURCE_ERROR;
    int code = GST_RESOURCE_ERROR_NOT_FOUND;
    const char *lead = "";
    switch (err->status) {
    case NVT_ERR_SESSION_LIMIT:
        lead = "NVENC session limit reached: ";
        code = GST_RESOURCE_ERROR_BUSY;
        break;
    case NVT_ERR_OVERLOADED:
        code = GST_RESOURCE_ERROR_BUSY;
        break;
    case NVT_ERR_NO_MEMORY:
        code = GST_RESOURCE_ERROR_NO_SPACE_LEFT;
        break;
    case NVT_ERR_DEVICE:
        code = GST_RESOURCE_ERROR_FAILED;
        break;
    case NVT_ERR_NO_DRIVER:
    case NVT_ERR_OLD_DRIVER:
    case NVT_ERR_MISSING_LIBRARY:
    case NVT_ERR_NO_ENCODER:
        break;
    case NVT_ERR_INVALID:
    case NVT_ERR_UNSUPPORTED:
        domain = GST_LIBRARY_ERROR;
        code = GST_LIBRARY_ERROR_SETTINGS;
        break;
    default:
        domain = GST_STREAM_ERROR;
        code = GST_STREAM_ERROR_ENCODE;
    }
    gst_element_message_full_with_details(
        GST_ELEMENT(self), GST_MESSAGE_ERROR, domain, code, g_strconcat(lead, err->message, NULL), NULL, __FILE__,
        GST_FUNCTION, __LINE__,
        gst_structure_new("details", "status", G_TYPE_STRING, nvt_status_name(err->status), NULL));
    return GST_FLOW_ERROR;
}

GstClockTime gst_nvt_frame_duration(const GstNvtEnc *self)
{
    const GstVideoInfo *info = &self->input->info;
    if (info->fps_n > 0)
        return MAX(gst_util_uint64_scale_int(GST_SECOND, info->fps_d, info->fps_n), 1);
    return 100 * GST_SECOND / MAX(g_atomic_int_get(&self->frame_rate.centihertz), 1);
}

static gboolean start(GstVideoEncoder *encoder)
{
    GstNvtEnc *self = GST_NVT_ENC(encoder);
    gst_nvt_session_begin(self);
    nvt_error err;
    if (gst_nvt_options_check(self, &err) != NVT_OK) {
        gst_nvt_fail(self, &err);
        return FALSE;
    }
    /* Room for the decoding times that lie before the first picture, as the stock elements leave. */
    gst_video_encoder_set_min_pts(encoder, GST_SECOND * 60 * 60 * 1000);
    return TRUE;
}

/* The session outlasts this, so that a restart cannot lose its slot. */
static gboolean stop(GstVideoEncoder *encoder)
{
    GstNvtEnc *self = GST_NVT_ENC(encoder);
    GST_VIDEO_ENCODER_STREAM_LOCK(self);
    gst_nvt_session_flush(self);
    GST_VIDEO_ENCODER_STREAM_UNLOCK(self);
    g_clear_pointer(&self->input, gst_video_codec_state_unref);
    gst_clear_caps(&self->input_caps);
    gst_clear_caps(&self->format.allowed);
    return TRUE;
}

static gboolean release(GstVideoEncoder *encoder)
{
    GstNvtEnc *self = GST_NVT_ENC(encoder);
    gst_nvt_session_close(self);
    GST_OBJECT_LOCK(self);
    g_autoptr(GstObject) context = g_steal_pointer(&self->cuda_context);
    GST_OBJECT_UNLOCK(self);
    return TRUE;
}

/* The encoder opens with the first frame: only that tells which CUDA context to work in. */
static gboolean set_format(GstVideoEncoder *encoder, GstVideoCodecState *state)
{
    GstNvtEnc *self = GST_NVT_ENC(encoder);
    g_clear_pointer(&self->input, gst_video_codec_state_unref);
    self->input = gst_video_codec_state_ref(state);
    return TRUE;
}

static GstFlowReturn handle_frame(GstVideoEncoder *encoder, GstVideoCodecFrame *frame)
{
    return gst_nvt_session_encode(GST_NVT_ENC(encoder), frame);
}

static GstFlowReturn finish(GstVideoEncoder *encoder)
{
    GstNvtEnc *self = GST_NVT_ENC(encoder);
    gst_nvt_session_drain(self);
    GstFlowReturn flow = gst_nvt_output_flow(self);
    if (flow == GST_FLOW_NOT_NEGOTIATED)
        GST_ELEMENT_FLOW_ERROR(self, flow); /* no frame is left whose result would make upstream say so */
    return flow == GST_FLOW_EOS ? GST_FLOW_OK : flow;
}

static gboolean flush(GstVideoEncoder *encoder)
{
    gst_nvt_session_flush(GST_NVT_ENC(encoder));
    return TRUE;
}

/* Handled here and not in set_format(), which newer base classes skip when only the HDR fields change. */
static gboolean change_caps(GstNvtEnc *self, GstEvent *event)
{
    GstCaps *caps;
    gst_event_parse_caps(event, &caps);
    if (self->input_caps && gst_caps_is_equal(caps, self->input_caps)) {
        gst_event_unref(event);
        return TRUE;
    }
    GST_VIDEO_ENCODER_STREAM_LOCK(self);
    gst_nvt_session_drain(self);
    GST_VIDEO_ENCODER_STREAM_UNLOCK(self);

    gst_caps_ref(caps);
    gboolean accepted = PARENT->sink_event(&self->parent, event);
    if (accepted) {
        gst_caps_replace(&self->input_caps, caps);
        gst_clear_caps(&self->format.allowed);
        self->open = false;
    }
    gst_caps_unref(caps);
    return accepted;
}

static bool continues_segment(GstNvtEnc *self, GstEvent *event)
{
    GstSegment segment;
    gst_event_copy_segment(event, &segment);
    segment.position = self->parent.input_segment.position;
    return gst_segment_is_equal(&segment, &self->parent.input_segment);
}

/* B-frames would carry pictures across the boundary, where their times mean something else. */
static void end_segment(GstNvtEnc *self)
{
    GST_VIDEO_ENCODER_STREAM_LOCK(self);
    gst_nvt_session_drain(self);
    self->last_dts = GST_CLOCK_TIME_NONE;
    g_atomic_int_compare_and_exchange(&self->flow, GST_FLOW_EOS, GST_FLOW_OK);
    GST_VIDEO_ENCODER_STREAM_UNLOCK(self);
}

static gboolean sink_event(GstVideoEncoder *encoder, GstEvent *event)
{
    GstNvtEnc *self = GST_NVT_ENC(encoder);
    GstEventType type = GST_EVENT_TYPE(event);
    if (type == GST_EVENT_CAPS)
        return change_caps(self, event);
    if (type == GST_EVENT_FLUSH_START)
        gst_nvt_session_cancel(self);
    if (type == GST_EVENT_STREAM_START || (type == GST_EVENT_SEGMENT && !continues_segment(self, event)))
        end_segment(self);
    return PARENT->sink_event(encoder, event);
}

static gboolean src_event(GstVideoEncoder *encoder, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE)
        g_atomic_int_set(&GST_NVT_ENC(encoder)->stale, 1);
    return PARENT->src_event(encoder, event);
}

static gboolean sink_query(GstVideoEncoder *encoder, GstQuery *query)
{
    return gst_nvt_cuda_answer(GST_NVT_ENC(encoder), query) || PARENT->sink_query(encoder, query);
}

static gboolean src_query(GstVideoEncoder *encoder, GstQuery *query)
{
    return gst_nvt_cuda_answer(GST_NVT_ENC(encoder), query) || PARENT->src_query(encoder, query);
}

/* When the element scales, the size that downstream wants says nothing about the input. */
static GstCaps *getcaps(GstVideoEncoder *encoder, GstCaps *filter)
{
    g_autoptr(GstStructure) properties = gst_nvt_properties_copy(GST_NVT_ENC(encoder));
    const char *size = gst_structure_get_string(properties, "size");
    if (!size || g_str_equal(size, "auto"))
        return gst_video_encoder_proxy_getcaps(encoder, NULL, filter);
    g_autoptr(GstCaps) any = gst_pad_get_pad_template_caps(encoder->sinkpad);
    return filter ? gst_caps_intersect_full(filter, any, GST_CAPS_INTERSECT_FIRST) : gst_caps_ref(any);
}

static gboolean propose_allocation(GstVideoEncoder *encoder, GstQuery *query)
{
    return gst_nvt_propose_pool(GST_NVT_ENC(encoder), query);
}

static gboolean transform_meta(GstVideoEncoder *encoder, GstVideoCodecFrame *frame, GstMeta *meta)
{
    if (meta->info->api == GST_VIDEO_CAPTION_META_API_TYPE &&
        ((GstVideoCaptionMeta *)meta)->caption_type == GST_VIDEO_CAPTION_TYPE_CEA708_RAW &&
        gst_nvt_property_number(GST_NVT_ENC(encoder), "cc-insert") == GST_NVT_CAPTIONS_INSERT_AND_DROP)
        return FALSE;
    return PARENT->transform_meta(encoder, frame, meta);
}

static void set_context(GstElement *element, GstContext *context)
{
    gst_nvt_cuda_set_context(GST_NVT_ENC(element), context);
    GST_ELEMENT_CLASS(gst_nvt_enc_parent_class)->set_context(element, context);
}

/* Stopping the sink pad waits for the streaming thread, which may itself be waiting for a session. The pad already
 * refuses data here, so a flush that undoes the cancel cannot start another wait. */
static gboolean activate_sink(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
    (void)pad;
    GstNvtEnc *self = GST_NVT_ENC(parent);
    if (active) {
        GST_VIDEO_ENCODER_STREAM_LOCK(self);
        gst_nvt_session_flush(self);
        GST_VIDEO_ENCODER_STREAM_UNLOCK(self);
    } else {
        gst_nvt_session_cancel(self);
    }
    return mode == GST_PAD_MODE_PUSH;
}

static void finalize(GObject *object)
{
    GstNvtEnc *self = GST_NVT_ENC(object);
    release(&self->parent);
    g_ptr_array_unref(self->used_contexts);
    gst_structure_free(self->properties);
    G_OBJECT_CLASS(gst_nvt_enc_parent_class)->finalize(object);
}

static void gst_nvt_enc_init(GstNvtEnc *self)
{
    self->properties = gst_structure_new_empty("properties");
    self->used_contexts = g_ptr_array_new_with_free_func(gst_object_unref);
    self->earlier.gpu = -1;
    GST_PAD_SET_ACCEPT_INTERSECT(self->parent.sinkpad);
    gst_pad_set_activatemode_function(self->parent.sinkpad, activate_sink);
}

static void gst_nvt_enc_class_init(GstNvtEncClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    GST_ELEMENT_CLASS(class)->set_context = set_context;

    GstVideoEncoderClass *encoder = &class->parent;
    encoder->start = start;
    encoder->stop = stop;
    encoder->close = release;
    encoder->set_format = set_format;
    encoder->handle_frame = handle_frame;
    encoder->finish = finish;
    encoder->flush = flush;
    encoder->sink_event = sink_event;
    encoder->src_event = src_event;
    encoder->sink_query = sink_query;
    encoder->src_query = src_query;
    encoder->getcaps = getcaps;
    encoder->propose_allocation = propose_allocation;
    encoder->transform_meta = transform_meta;

    class->frame_stats_signal = g_signal_new("frame-stats", G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                             NULL, G_TYPE_NONE, 1, GST_TYPE_STRUCTURE | G_SIGNAL_TYPE_STATIC_SCOPE);
}
