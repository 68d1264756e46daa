#include "output.h"

#include "caps.h"
#include "parameter_sets.h"
#include "properties.h"

static void warn_of_moves(GstNvtEnc *self, const nvt_stats *stats)
{
    if (stats->failovers > self->failovers) {
        GST_ELEMENT_WARNING(self, RESOURCE, FAILED,
                            ("Failed over to %s: %s", stats->gpu < 0 ? "software" : "another GPU", stats->reason),
                            (NULL));
    } else if (stats->fallbacks > self->fallbacks && g_strcmp0(stats->reason, self->fallback_reason) != 0) {
        /* New caps repeat the fallback, which is no news. */
        GST_ELEMENT_WARNING(self, RESOURCE, NOT_FOUND, ("Falling back to software: %s", stats->reason), (NULL));
    }
    self->failovers = stats->failovers;
    self->fallbacks = stats->fallbacks;
    g_free(self->fallback_reason);
    self->fallback_reason = stats->gpu < 0 ? g_strdup(stats->reason) : NULL;
}

/* Sinks and muxers go by the DTS, which trails by the reordering. */
static void report_latency(GstNvtEnc *self, const nvt_stats *stats)
{
    GstClockTime frame = gst_nvt_frame_duration(self), min = (stats->delay + stats->reorder) * frame;
    GstClockTime max = MAX(min, (stats->max_held + stats->reorder) * frame), old_min, old_max;
    gst_video_encoder_get_latency(&self->parent, &old_min, &old_max);
    if (min != old_min || max != old_max)
        gst_video_encoder_set_latency(&self->parent, min, max);
}

static void report_encoder(GstNvtEnc *self)
{
    nvt_stats stats = {.size = sizeof stats};
    if (nvt_encoder_stats(self->encoder, &stats, NULL) != NVT_OK)
        return;
    warn_of_moves(self, &stats);
    report_latency(self, &stats);
}

GstFlowReturn gst_nvt_output_announce(GstNvtEnc *self)
{
    self->fallbacks = self->failovers = 0;
    report_encoder(self);

    g_autoptr(GstTagList) tags = gst_tag_list_new(GST_TAG_ENCODER, self->codec->element, NULL);
    gst_video_encoder_merge_tags(&self->parent, tags, GST_TAG_MERGE_REPLACE);

    nvt_error err;
    const nvt_packet *headers;
    if (nvt_encoder_headers(self->encoder, &headers, &err) != NVT_OK)
        return gst_nvt_fail(self, &err);
    GstFlowReturn flow = gst_nvt_caps_set(self, headers->data, headers->size, 0, 0);
    nvt_packet_free(&headers);
    return flow;
}

/* The library's times are its own, but the gap between them is the stream's. */
static GstClockTime decoding_time(GstNvtEnc *self, const nvt_packet *packet, GstClockTime pts)
{
    if (!GST_CLOCK_TIME_IS_VALID(pts))
        return GST_CLOCK_TIME_NONE;
    GstClockTime dts = pts - MIN((GstClockTime)(packet->pts - packet->dts), pts);
    /* A restart with more B-frames than before would step back. */
    if (GST_CLOCK_TIME_IS_VALID(self->last_dts) && dts <= self->last_dts && pts > self->last_dts)
        dts = MIN(self->last_dts + GST_MSECOND, pts);
    return self->last_dts = dts;
}

static void emit_frame_stats(GstNvtEnc *self, const nvt_packet *packet)
{
    if (!gst_nvt_property_number(self, "emit-frame-stats"))
        return;
    g_autoptr(GstStructure) stats =
        gst_structure_new("application/x-nvenc-stats", "frame-idx", G_TYPE_UINT, GPOINTER_TO_UINT(packet->opaque),
                          "frame-avg-qp", G_TYPE_UINT, (guint)MAX(packet->qp, 0), NULL);
    g_signal_emit(self, GST_NVT_ENC_GET_CLASS(self)->frame_stats_signal, 0, stats);
}

static void free_packet(gpointer data)
{
    const nvt_packet *packet = data;
    nvt_packet_free(&packet);
}

/* Takes the packet. */
static GstBuffer *to_buffer(GstNvtEnc *self, const nvt_packet *packet)
{
    GstBuffer *copy = gst_nvt_constrain_packet(&self->format, packet);
    if (!copy)
        return gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, (gpointer)packet->data, packet->size, 0,
                                           packet->size, (gpointer)packet, free_packet);
    nvt_packet_free(&packet);
    return copy;
}

/* Takes the packet. That of a lost frame has no data, and is reported as a dropped frame. */
static GstFlowReturn push(GstNvtEnc *self, const nvt_packet *packet)
{
    if (packet->flags & NVT_PACKET_KEY)
        report_encoder(self); /* a failover starts with a key frame */
    GstFlowReturn flow = GST_FLOW_OK;
    if (packet->headers)
        flow = gst_nvt_caps_set(self, packet->headers, packet->headers_size, packet->width, packet->height);

    GstVideoCodecFrame *frame = gst_video_encoder_get_frame(&self->parent, GPOINTER_TO_INT(packet->opaque));
    if (!frame || flow != GST_FLOW_OK || packet->flags & NVT_PACKET_LOST) {
        nvt_packet_free(&packet);
    } else {
        if (packet->flags & NVT_PACKET_KEY)
            GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame);
        frame->dts = decoding_time(self, packet, frame->pts);
        emit_frame_stats(self, packet);
        frame->output_buffer = to_buffer(self, packet);
    }
    GstFlowReturn pushed = frame ? gst_video_encoder_finish_frame(&self->parent, frame) : GST_FLOW_OK;
    return flow != GST_FLOW_OK ? flow : pushed;
}

/* It goes on receiving whatever downstream says, so that the sender never waits for room in vain. */
static gpointer run(gpointer data)
{
    GstNvtEnc *self = data;
    for (;;) {
        nvt_error err;
        const nvt_packet *packet;
        nvt_status status = nvt_encoder_receive(self->encoder, &packet, NVT_FOREVER, &err);
        if (status == NVT_END)
            return NULL;
        GstFlowReturn flow = status == NVT_OK ? push(self, packet) : gst_nvt_fail(self, &err);
        if (flow != GST_FLOW_OK)
            g_atomic_int_set(&self->flow, flow);
        if (status != NVT_OK)
            return NULL;
    }
}

void gst_nvt_output_start(GstNvtEnc *self)
{
    if (!self->output)
        self->output = g_thread_new("nvt-output", run, self);
}

void gst_nvt_output_join(GstNvtEnc *self)
{
    if (!self->output)
        return;
    GST_VIDEO_ENCODER_STREAM_UNLOCK(self);
    g_thread_join(self->output);
    GST_VIDEO_ENCODER_STREAM_LOCK(self);
    self->output = NULL;
}

GstFlowReturn gst_nvt_output_flow(GstNvtEnc *self)
{
    return __atomic_exchange_n(&self->flow, GST_FLOW_OK, __ATOMIC_SEQ_CST);
}
