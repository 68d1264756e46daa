#include "transcode/video/encoder_group.h"

#include "core/error.h"
#include "core/frame.h"
#include "core/resolve.h"
#include "encoder/capacity.h"
#include "transcode/common/job_spec.h"
#include "transcode/common/packet_marks.h"
#include "transcode/video/restamp.h"

typedef struct group_member {
    nvt_encoder_group *group;
    nvt_encoder *encoder;
    const nvt_packet *headers;
    AVRational time_base;
    int64_t sent; /* the PTS of the last frame that the encoder has, or INT64_MIN */
    bool draining;
    bool resumed;         /* its new session has had no frame */
    int64_t failover_key; /* the PTS of that frame, unless it was to be a key frame anyway; else INT64_MIN */
    pthread_t thread;
    bool running;

    /* The thread's own, until it has been joined. */
    AVPacket *packet;
    nvt_restamper restamper;
    bool marks_qp;
    nvt_error error;

    _Atomic int64_t written; /* the latest PTS that was handed on, or INT64_MIN */
    atomic_bool replay_due;
} group_member;

struct nvt_encoder_group {
    nvt_encoder_group_params params;
    group_member members[];
};

static void free_data(void *opaque, uint8_t *data)
{
    (void)data;
    const nvt_packet *packet = opaque;
    nvt_packet_free(&packet);
}

/* Takes the packet. */
static nvt_status hand_on(group_member *m, const nvt_packet *ours)
{
    AVPacket *packet = m->packet;
    packet->buf = av_buffer_create((uint8_t *)ours->data, ours->size + AV_INPUT_BUFFER_PADDING_SIZE, free_data,
                                   (void *)ours, AV_BUFFER_FLAG_READONLY);
    if (!packet->buf) {
        nvt_packet_free(&ours);
        return nvt_no_memory(&m->error);
    }
    packet->data = packet->buf->data;
    packet->size = (int)ours->size;
    packet->stream_index = (int)(m - m->group->members);
    packet->flags = ours->flags & NVT_PACKET_KEY ? AV_PKT_FLAG_KEY : 0;
    packet->flags |= ours->pts == m->failover_key ? NVT_PKT_FLAG_FAILOVER : 0;
    packet->flags |= m->marks_qp ? (ours->qp + 1) << NVT_PKT_QP_SHIFT : 0;
    packet->duration = ours->duration;
    packet->pts = ours->pts;
    packet->dts = ours->dts;
    nvt_restamp(&m->restamper, packet, m->time_base);
    nvt_status status = m->group->params.take(m->group->params.user, packet, &m->error);
    av_packet_unref(packet);
    return status;
}

/* Ends with the stream, or with the session. */
static void *collect(void *arg)
{
    group_member *m = arg;
    nvt_status status = NVT_OK;
    while (status == NVT_OK) {
        const nvt_packet *packet;
        status = nvt_encoder_receive(m->encoder, &packet, NVT_FOREVER, &m->error);
        if (status != NVT_OK)
            break;
        int64_t pts = packet->pts;
        status = hand_on(m, packet);
        if (pts > m->written)
            m->written = pts;
    }
    m->error.status = status < 0 ? status : NVT_OK;
    if (status == NVT_REPLAY)
        m->replay_due = true;
    if (status < 0)
        nvt_encoder_cancel(m->encoder); /* the sender may be waiting for room */
    return NULL;
}

static nvt_status join(group_member *m, nvt_error *err)
{
    if (m->running)
        pthread_join(m->thread, NULL);
    m->running = false;
    return m->error.status == NVT_OK ? NVT_OK : nvt_pass_error(err, &m->error);
}

static nvt_status start_thread(group_member *m, nvt_error *err)
{
    m->replay_due = m->draining = false;
    nvt_status status = nvt_thread_start(&m->thread, "nvt-packets", collect, m, err);
    m->running = status == NVT_OK;
    return status;
}

/* For each new session. Sets @p new_headers unless its parameter sets are those of the one before. */
static nvt_status start(group_member *m, bool *new_headers, nvt_error *err)
{
    const nvt_packet *headers;
    nvt_status status = nvt_encoder_headers(m->encoder, &headers, err);
    if (status != NVT_OK)
        return status;
    *new_headers |=
        !m->headers || m->headers->size != headers->size || memcmp(m->headers->data, headers->data, headers->size) != 0;
    nvt_packet_free(&m->headers);
    m->headers = headers;
    nvt_ratio base = nvt_encoder_settings(m->encoder).time_base;
    m->time_base = (AVRational){base.num, base.den};
    nvt_restamper_switch(&m->restamper);
    nvt_stats stats = {.size = sizeof stats};
    nvt_encoder_stats(m->encoder, &stats, NULL);
    m->marks_qp = nvt_backend_calibrates(nvt_backend_named(stats.backend));
    return start_thread(m, err);
}

static nvt_status prepare(group_member *m, nvt_settings *settings, nvt_error *err)
{
    m->written = m->sent = m->failover_key = INT64_MIN;
    m->packet = av_packet_alloc();
    if (!m->packet)
        return nvt_no_memory(err);
    nvt_status status = m->group->params.resolved ? NVT_OK : nvt_settings_resolve(settings, err);
    return status == NVT_OK ? nvt_encoder_create(m->group->params.cuda_context, &m->encoder, err) : status;
}

static nvt_status open_encoders(nvt_encoder_group *group, nvt_error *err)
{
    const nvt_encoder_group_params *p = &group->params;
    nvt_encoder *encoders[NVT_MAX_RUNGS] = {0};
    nvt_settings settings[NVT_MAX_RUNGS];
    nvt_status status = NVT_OK;
    for (int i = 0; i < p->count && status == NVT_OK; i++) {
        group->members[i].group = group;
        settings[i] = p->settings[i];
        status = prepare(&group->members[i], &settings[i], err);
        encoders[i] = group->members[i].encoder;
    }
    nvt_open_params params = {.settings = settings,
                              .count = (size_t)p->count,
                              .placement = p->placement,
                              .never_wait = p->never_wait,
                              .cancel = p->cancel,
                              .replay = true};
    if (status == NVT_OK)
        status = nvt_encoders_open(encoders, &params, err);
    return status == NVT_OK && nvt_cancelled(p->cancel) ? nvt_fail(err, NVT_ERR_CANCELLED, "the job was stopped")
                                                        : status;
}

nvt_status nvt_encoder_group_open(const nvt_encoder_group_params *params, nvt_encoder_group **group, nvt_error *err)
{
    nvt_encoder_group *g = *group = calloc(1, sizeof *g + (size_t)params->count * sizeof *g->members);
    if (!g)
        return nvt_no_memory(err);
    g->params = *params;
    nvt_status status = open_encoders(g, err);
    for (int i = 0; i < params->count && status == NVT_OK; i++)
        status = start(&g->members[i], &(bool){false}, err);
    if (status != NVT_OK)
        nvt_encoder_group_close(group);
    return status;
}

/* For a send or a drain that did not succeed. If it was cancelled, the encoder's thread has the first cause. */
static nvt_status refusal(group_member *m, nvt_status status, const nvt_error *own, nvt_error *err)
{
    if (status == NVT_REPLAY) {
        m->replay_due = true;
        return status;
    }
    nvt_encoder_cancel(m->encoder);
    bool has_cause = join(m, NULL) != NVT_OK && m->error.status != NVT_ERR_CANCELLED;
    return nvt_pass_error(err, has_cause ? &m->error : own);
}

nvt_status nvt_encoder_group_send(nvt_encoder_group *group, int index, nvt_frame *frame, nvt_error *err)
{
    group_member *m = &group->members[index];
    if (frame->props.pts <= m->sent || m->draining)
        return NVT_OK;
    if (m->resumed) /* so its thread has no packet to compare with this yet */
        m->failover_key = frame->props.flags & NVT_FRAME_IDR ? INT64_MIN : frame->props.pts;
    m->resumed = false;
    nvt_error own;
    nvt_status status = nvt_encoder_send(m->encoder, frame, NVT_FOREVER, &own);
    if (status != NVT_OK)
        return refusal(m, status, &own, err);
    m->sent = frame->props.pts;
    return NVT_OK;
}

int64_t nvt_encoder_group_sent(const nvt_encoder_group *group, int index)
{
    return group->members[index].sent;
}

bool nvt_encoder_group_has_written(const nvt_encoder_group *group, uint32_t members, int64_t time)
{
    for (int i = 0; i < group->params.count; i++)
        if ((members >> i & 1) && group->members[i].written < time)
            return false;
    return true;
}

nvt_status nvt_encoder_group_finish(nvt_encoder_group *group, int64_t end, nvt_error *err)
{
    for (int i = 0; i < group->params.count; i++) {
        group_member *m = &group->members[i];
        nvt_error own;
        nvt_status status = m->draining ? NVT_OK : nvt_encoder_drain_until(m->encoder, end, &own);
        if (status != NVT_OK)
            return refusal(m, status, &own, err);
        m->draining = true;
    }
    for (int i = 0; i < group->params.count; i++) {
        nvt_status status = join(&group->members[i], err);
        if (status != NVT_OK || group->members[i].replay_due)
            return status == NVT_OK ? NVT_REPLAY : status;
    }
    return NVT_OK;
}

nvt_status nvt_encoder_group_rearm(nvt_encoder_group *group, const nvt_encoder_group_params *params, nvt_error *err)
{
    group->params = *params;
    nvt_status status = NVT_OK;
    for (int i = 0; i < params->count && status == NVT_OK; i++) {
        group_member *m = &group->members[i];
        nvt_encoder_set_cancel(m->encoder, params->cancel);
        if (m->running)
            continue;
        m->written = m->sent = m->failover_key = INT64_MIN;
        m->resumed = false;
        m->restamper = (nvt_restamper){0};
        nvt_encoder_forget_buffer(m->encoder);
        status = start_thread(m, err);
    }
    return status;
}

nvt_status nvt_encoder_group_resume(nvt_encoder_group *group, nvt_group_change *change, nvt_error *err)
{
    change->new_headers = false;
    for (int i = 0; i < group->params.count; i++) {
        group_member *m = &group->members[i];
        if (!m->replay_due)
            continue;
        nvt_resumption resumption;
        nvt_status status = join(m, err);
        if (status == NVT_OK)
            status = nvt_encoder_resume(m->encoder, &resumption, err);
        if (status == NVT_OK)
            status = start(m, &change->new_headers, err);
        if (status != NVT_OK)
            return status;
        m->sent = FFMAX(resumption.after, (int64_t)m->written); /* a predecessor may have written more */
        m->resumed = true;
        nvt_stats stats = {.size = sizeof stats};
        nvt_encoder_stats(m->encoder, &stats, NULL);
        change->cause = resumption.cause;
        change->backend = stats.backend;
    }
    return NVT_OK;
}

nvt_encoder_group_params nvt_encoder_group_successor(const nvt_encoder_group *group, nvt_settings *settings)
{
    nvt_encoder_group_params params = group->params;
    for (int i = 0; i < params.count; i++)
        settings[i] = nvt_encoder_successor_settings(group->members[i].encoder);
    params.settings = settings;
    params.resolved = true;
    return params;
}

void nvt_encoder_group_replace(nvt_encoder_group **group, nvt_encoder_group *successor)
{
    for (int i = 0; i < successor->params.count; i++) {
        const group_member *old = &(*group)->members[i];
        group_member *m = &successor->members[i];
        m->written = m->sent = old->sent;
        m->restamper = old->restamper; /* which its thread reads only with the first packet */
        nvt_restamper_switch(&m->restamper);
        nvt_encoder_hand_over(old->encoder, m->encoder);
    }
    nvt_encoder_group_close(group);
    *group = successor;
}

int64_t nvt_encoder_group_written(const nvt_encoder_group *group)
{
    int64_t written = INT64_MAX;
    for (int i = 0; i < group->params.count; i++) {
        int64_t own = group->members[i].written;
        written = FFMIN(written, own);
    }
    return written;
}

nvt_encoder *nvt_encoder_group_encoder(const nvt_encoder_group *group, int index)
{
    return group->members[index].encoder;
}

nvt_status nvt_encoder_group_describe(const nvt_encoder_group *group, int index, AVStream *stream, nvt_error *err)
{
    const group_member *m = &group->members[index];
    nvt_settings s = nvt_encoder_settings(m->encoder);
    nvt_stats stats = {.size = sizeof stats};
    nvt_encoder_stats(m->encoder, &stats, NULL);
    AVCodecParameters *p = stream->codecpar;
    p->extradata = av_mallocz(m->headers->size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!p->extradata)
        return nvt_no_memory(err);
    memcpy(p->extradata, m->headers->data, m->headers->size);
    p->extradata_size = (int)m->headers->size;
    p->codec_type = AVMEDIA_TYPE_VIDEO;
    p->codec_id = nvt_av_codec_id(s.codec);
    p->width = s.size.width;
    p->height = s.size.height;
    bool deep = s.bit_depth == NVT_DEPTH_10;
    p->format = s.chroma == NVT_CHROMA_444 ? (deep ? AV_PIX_FMT_YUV444P10 : AV_PIX_FMT_YUV444P)
                                           : (deep ? AV_PIX_FMT_YUV420P10 : AV_PIX_FMT_YUV420P);
    p->bit_rate = s.bitrate;
    p->video_delay = stats.reorder;
    p->field_order = AV_FIELD_PROGRESSIVE;
    p->color_space = s.color_matrix;
    p->color_primaries = s.color_primaries;
    p->color_trc = s.color_transfer;
    p->color_range = s.color_range;
    p->chroma_location = s.chroma_location;
    stream->sample_aspect_ratio = p->sample_aspect_ratio = (AVRational){s.pixel_aspect.num, s.pixel_aspect.den};
    stream->avg_frame_rate = (AVRational){s.frame_rate.num, s.frame_rate.den};
    stream->time_base = (AVRational){s.time_base.num, s.time_base.den};
    return NVT_OK;
}

void nvt_encoder_group_close(nvt_encoder_group **group)
{
    nvt_encoder_group *g = *group;
    if (!g)
        return;
    for (int i = 0; i < g->params.count; i++)
        nvt_encoder_cancel(g->members[i].encoder);
    for (int i = 0; i < g->params.count; i++) {
        join(&g->members[i], NULL);
        nvt_encoder_close(&g->members[i].encoder);
        nvt_packet_free(&g->members[i].headers);
        av_packet_free(&g->members[i].packet);
    }
    free(g);
    *group = NULL;
}
