#include "transcode/video/encoder_group.h"

#include "core/error.h"
#include "core/frame.h"
#include "encoder/internal.h"
#include "scheduler/scheduler.h"

#include <poll.h>

enum { MAX_GROUP = 64 /* packets between two points where none is missing; B-frames end at 31 */ };

typedef struct group_member {
    nvt_encoder_group *group;
    nvt_encoder *encoder;
    const nvt_gpu *gpu;
    const nvt_packet *headers;
    int64_t dts_step;
    intptr_t sent;
    pthread_t thread;
    bool running;

    /* The thread's own, until it has been joined. */
    AVPacket *packet;
    const nvt_packet *parts[MAX_GROUP];
    int grouped;
    intptr_t received, reach; /* packets so far, and the frames up to the latest that they show */
    int64_t last_dts;
    nvt_error error;
    bool refused; /* the error is the taker's */

    _Atomic int64_t written;
    atomic_int lost;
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
    packet->duration = ours->duration;
    packet->pts = ours->pts;
    /* A new encoder may reorder more than the one that it replaces, and so start its DTS too early. */
    packet->dts =
        ours->dts > m->last_dts ? ours->dts : FFMAX(m->last_dts + 1, FFMIN(m->last_dts + m->dts_step, ours->pts));
    packet->pts = FFMAX(packet->pts, packet->dts);
    m->last_dts = packet->dts;
    nvt_status status = m->group->params.take(m->group->params.user, packet, &m->error);
    av_packet_unref(packet);
    m->refused = status != NVT_OK;
    return status;
}

static nvt_status hand_on_group(group_member *m)
{
    nvt_status status = NVT_OK;
    int64_t latest = m->written;
    for (int i = 0; i < m->grouped; i++) {
        latest = FFMAX(latest, m->parts[i]->pts);
        if (status == NVT_OK)
            status = hand_on(m, m->parts[i]);
        else
            nvt_packet_free(&m->parts[i]);
    }
    m->grouped = 0;
    m->written = latest;
    return status;
}

static nvt_status collect_one(group_member *m)
{
    const nvt_packet *packet;
    nvt_status status = nvt_encoder_receive(m->encoder, &packet, NVT_FOREVER, &m->error);
    if (status != NVT_OK)
        return status;
    m->received++;
    m->reach = FFMAX(m->reach, (intptr_t)packet->opaque + 1);
    if (packet->flags & NVT_PACKET_LOST) {
        m->lost++;
        nvt_packet_free(&packet);
    } else {
        m->parts[m->grouped++] = packet;
    }
    bool complete = !m->group->params.resumable || m->received >= m->reach || m->grouped == MAX_GROUP;
    return complete ? hand_on_group(m) : NVT_OK;
}

static void *collect(void *arg)
{
    group_member *m = arg;
    nvt_status status;
    while ((status = collect_one(m)) == NVT_OK)
        continue;
    if (status == NVT_END)
        status = hand_on_group(m);
    m->error.status = status;
    if (status != NVT_OK)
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

typedef struct cancel_watch {
    const nvt_cancel *cancel;
    nvt_cancel done;
    nvt_encoder *encoder;
} cancel_watch;

static void *pass_cancel_on(void *arg)
{
    cancel_watch *w = arg;
    struct pollfd fds[] = {{w->cancel->fd, POLLIN, 0}, {w->done.fd, POLLIN, 0}};
    while (!nvt_cancelled(w->cancel) && !nvt_cancelled(&w->done))
        poll(fds, NVT_COUNT(fds), -1);
    if (nvt_cancelled(w->cancel))
        nvt_encoder_cancel(w->encoder);
    return NULL;
}

static nvt_status open_together(const nvt_encoder_group_params *p, nvt_encoder *const *encoders, nvt_error *err)
{
    cancel_watch w = {.cancel = p->cancel, .encoder = encoders[0]};
    nvt_status status = nvt_cancel_init(&w.done, err);
    if (status != NVT_OK)
        return status;
    pthread_t thread;
    status = nvt_thread_start(&thread, "nvt-cancel", pass_cancel_on, &w, err);
    if (status == NVT_OK) {
        status = nvt_encoder_open_all(encoders, p->configs, (size_t)p->count, err);
        nvt_cancel_set(&w.done);
        pthread_join(thread, NULL);
    }
    nvt_cancel_destroy(&w.done);
    return status == NVT_OK && nvt_cancelled(p->cancel) ? nvt_fail(err, NVT_ERR_CANCELLED, "the job was stopped")
                                                        : status;
}

static nvt_status start_thread(group_member *m, nvt_error *err)
{
    m->sent = m->received = m->reach = 0;
    m->error.status = NVT_OK;
    nvt_status status = nvt_thread_start(&m->thread, "nvt-packets", collect, m, err);
    m->running = status == NVT_OK;
    return status;
}

static nvt_status start(group_member *m, bool *same, nvt_error *err)
{
    const nvt_packet *headers;
    nvt_status status = nvt_encoder_headers(m->encoder, &headers, err);
    if (status != NVT_OK)
        return status;
    *same &= m->headers && m->headers->size == headers->size && !memcmp(m->headers->data, headers->data, headers->size);
    nvt_packet_free(&m->headers);
    m->headers = headers;

    nvt_context *context = nvt_encoder_context(m->encoder);
    m->gpu = context ? nvt_context_gpu(context) : NULL;
    nvt_context_unref(&context);
    nvt_ratio base = nvt_encoder_settings(m->encoder).time_base;
    m->dts_step = av_rescale_rnd(1, base.den, 1000 * (int64_t)base.num, AV_ROUND_UP);
    return start_thread(m, err);
}

nvt_status nvt_encoder_group_reopen(nvt_encoder_group *group, bool *same, nvt_error *err)
{
    nvt_encoder *encoders[NVT_MAX_GROUP] = {0};
    nvt_status status = NVT_OK;
    for (int i = 0; i < group->params.count && status == NVT_OK; i++) {
        status = nvt_encoder_create(NULL, &group->members[i].encoder, err);
        encoders[i] = group->members[i].encoder;
    }
    if (status == NVT_OK)
        status = open_together(&group->params, encoders, err);
    *same = true;
    for (int i = 0; i < group->params.count && status == NVT_OK; i++)
        status = start(&group->members[i], same, err);
    return status;
}

nvt_status nvt_encoder_group_open(const nvt_encoder_group_params *params, nvt_encoder_group **group, nvt_error *err)
{
    nvt_encoder_group *g = *group = calloc(1, sizeof *g + (size_t)params->count * sizeof *g->members);
    if (!g)
        return nvt_no_memory(err);
    g->params = *params;
    bool allocated = true, same;
    for (int i = 0; i < params->count; i++) {
        group_member *m = &g->members[i];
        m->group = g;
        m->written = m->last_dts = INT64_MIN;
        m->packet = av_packet_alloc();
        allocated &= m->packet != NULL;
    }
    nvt_status status = allocated ? nvt_encoder_group_reopen(g, &same, err) : nvt_no_memory(err);
    if (status != NVT_OK)
        nvt_encoder_group_close(group);
    return status;
}

/* A call on an encoder has failed, which ends its thread too. That has the first cause. */
static nvt_status first_cause(group_member *m, const nvt_error *own, nvt_error *err)
{
    if (own->status != NVT_ERR_CANCELLED)
        nvt_encoder_cancel(m->encoder);
    nvt_status status = join(m, NULL);
    if (own->status != NVT_ERR_CANCELLED && !m->refused && (status == NVT_OK || status == NVT_ERR_CANCELLED))
        m->error = *own;
    return nvt_pass_error(err, &m->error);
}

nvt_status nvt_encoder_group_send(nvt_encoder_group *group, nvt_frame *frame, nvt_error *err)
{
    for (int i = 0; i < group->params.count; i++) {
        group_member *m = &group->members[i];
        if (frame->props.pts <= m->written)
            continue;
        nvt_frame_set_opaque(frame, (void *)m->sent++);
        nvt_error own;
        if (nvt_encoder_send(m->encoder, frame, NVT_FOREVER, &own) != NVT_OK)
            return first_cause(m, &own, err);
    }
    return NVT_OK;
}

nvt_status nvt_encoder_group_finish(nvt_encoder_group *group, nvt_error *err)
{
    for (int i = 0; i < group->params.count; i++) {
        nvt_error own;
        if (nvt_encoder_drain(group->members[i].encoder, &own) < 0)
            return first_cause(&group->members[i], &own, err);
    }
    nvt_status status = NVT_OK;
    for (int i = 0; i < group->params.count && status == NVT_OK; i++)
        status = join(&group->members[i], err);
    return status;
}

nvt_status nvt_encoder_group_rearm(nvt_encoder_group *group, const nvt_encoder_group_params *params, nvt_error *err)
{
    group->params = *params;
    nvt_status status = NVT_OK;
    for (int i = 0; i < params->count && status == NVT_OK; i++) {
        group_member *m = &group->members[i];
        if (m->running)
            continue;
        m->written = m->last_dts = INT64_MIN;
        status = start_thread(m, err);
    }
    return status;
}

bool nvt_encoder_group_abandon(nvt_encoder_group *group)
{
    bool refused = false;
    for (int i = 0; i < group->params.count; i++)
        if (group->members[i].encoder)
            nvt_encoder_cancel(group->members[i].encoder);
    for (int i = 0; i < group->params.count; i++) {
        group_member *m = &group->members[i];
        if (join(m, NULL) == NVT_ERR_DEVICE && m->gpu && m->encoder)
            nvt_scheduler_avoid(m->gpu);
        refused |= m->refused;
        while (m->grouped > 0)
            nvt_packet_free(&m->parts[--m->grouped]);
        nvt_encoder_close(&m->encoder);
    }
    return !refused;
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

int nvt_encoder_group_lost(const nvt_encoder_group *group)
{
    int lost = 0;
    for (int i = 0; i < group->params.count; i++) {
        int own = group->members[i].lost;
        lost = FFMAX(lost, own);
    }
    return lost;
}

nvt_encoder *nvt_encoder_group_encoder(const nvt_encoder_group *group, int index)
{
    return group->members[index].encoder;
}

nvt_status nvt_encoder_group_describe(const nvt_encoder_group *group, int index, AVStream *stream, nvt_error *err)
{
    static const enum AVCodecID codecs[] = {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_AV1};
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
    p->codec_id = codecs[s.codec];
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
    nvt_encoder_group_abandon(g);
    for (int i = 0; i < g->params.count; i++) {
        nvt_packet_free(&g->members[i].headers);
        av_packet_free(&g->members[i].packet);
    }
    free(g);
    *group = NULL;
}
