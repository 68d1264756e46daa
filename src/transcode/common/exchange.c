#include "transcode/common/exchange.h"

#include "core/error.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/avio_fd.h"
#include "transcode/common/caller_frame.h"
#include "transcode/common/job_spec.h"
#include "transcode/common/packet_queue.h"
#include "transcode/common/stream_list.h"

#include <sys/eventfd.h>
#include <unistd.h>

enum { VIDEO_PACKETS = 64, OUTPUT_PACKETS = 4096, QUEUE_BYTES = 64 << 20 };

#define AUDIO_LEAD (AV_TIME_BASE / 2)
#define CANCEL_LOOK 0.05 /* seconds; a cancel may come from a signal handler, and so wakes no condition */

/* One allocation, for nvt_packet_free(). */
typedef struct delivery {
    nvt_packet packet;
    int track;
    struct delivery *next;
    uint8_t bytes[];
} delivery;

struct nvt_exchange {
    /* Fixed: */
    nvt_job_ends ends;
    const nvt_cancel *cancel;
    AVFormatContext *input; /* NULL unless the caller sends; the job's own once it has started */
    size_t video_capacity;  /* in packets */
    bool live;
    int fd;

    atomic_bool abandoned, key_wanted;
    _Atomic int64_t bitrates[NVT_MAX_RUNGS];
    void *cuda_context; /* the job's own */
    nvt_cancel news;    /* set when the job may have something to read; its parent is the job's cancel */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    nvt_packet_queue queues[NVT_MAX_CALLER_TRACKS]; /* an entry's time is in microseconds */
    int64_t video_time;                             /* of the last picture that was read, or INT64_MIN */
    bool drained;
    uint64_t refused; /* a bit for each track whose last send gave NVT_AGAIN */
    bool fd_readable;

    nvt_exchange_output output; /* its streams are NULL until it is described */
    delivery *deliveries;       /* oldest first */
    delivery *last_delivery;
    size_t delivery_count, delivery_bytes;

    bool finished;
    nvt_error result;
};

nvt_status nvt_exchange_create(const nvt_job_ends *ends, AVFormatContext *streams, const nvt_settings *settings,
                               const nvt_cancel *cancel, nvt_exchange **exchange, nvt_error *err)
{
    nvt_exchange *x = *exchange = calloc(1, sizeof *x);
    if (!x) {
        avformat_free_context(streams);
        return nvt_no_memory(err);
    }
    x->ends = *ends;
    x->ends.tracks = NULL;
    x->cancel = cancel;
    x->input = streams;
    x->video_capacity = streams && !ends->tracks[0].codec ? (size_t)settings->queue : VIDEO_PACKETS;
    x->live = settings->realtime != NVT_REALTIME_OFF;
    x->video_time = INT64_MIN;
    pthread_mutex_init(&x->lock, NULL);
    nvt_cond_init(&x->changed);
    x->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    nvt_status status = nvt_cancel_init(&x->news, err);
    x->news.parent = cancel;
    if (status == NVT_OK && x->fd < 0)
        status = nvt_fail(err, NVT_ERR_NO_MEMORY, "cannot make a descriptor; raise the limit on files (ulimit -n)");
    if (status != NVT_OK)
        nvt_exchange_destroy(exchange);
    return status;
}

void nvt_exchange_destroy(nvt_exchange **exchange)
{
    nvt_exchange *x = *exchange;
    if (!x)
        return;
    *exchange = NULL;
    for (int i = 0; i < NVT_MAX_CALLER_TRACKS; i++)
        nvt_packet_queue_free(&x->queues[i]);
    for (delivery *next; x->deliveries; x->deliveries = next) {
        next = x->deliveries->next;
        free(x->deliveries);
    }
    avformat_free_context(x->input);
    avformat_free_context((AVFormatContext *)x->output.streams);
    nvt_cancel_destroy(&x->news);
    if (x->fd >= 0)
        close(x->fd);
    pthread_cond_destroy(&x->changed);
    pthread_mutex_destroy(&x->lock);
    free(x);
}

const nvt_job_ends *nvt_exchange_ends(const nvt_exchange *x)
{
    return &x->ends;
}

int nvt_exchange_fd(const nvt_exchange *x)
{
    return x->fd;
}

static bool is_full_locked(const nvt_exchange *x, int track)
{
    return x->queues[track].bytes >= QUEUE_BYTES || (track == 0 && x->queues[0].count >= x->video_capacity);
}

static void update_fd_locked(nvt_exchange *x)
{
    bool readable = x->deliveries || x->finished;
    for (int i = 0; i < x->ends.track_count && !readable; i++)
        readable = x->refused >> i & 1 && !is_full_locked(x, i);
    if (readable && !x->fd_readable)
        eventfd_write(x->fd, 1);
    else if (!readable && x->fd_readable)
        eventfd_read(x->fd, &(eventfd_t){0});
    x->fd_readable = readable;
}

static void announce_locked(nvt_exchange *x)
{
    update_fd_locked(x);
    pthread_cond_broadcast(&x->changed);
}

static nvt_status result_locked(const nvt_exchange *x, nvt_error *err)
{
    return x->result.status == NVT_OK ? NVT_END : nvt_pass_error(err, &x->result);
}

static int64_t deadline_in(int timeout_ms)
{
    return timeout_ms == 0 ? 0 : nvt_deadline(timeout_ms / 1000.0);
}

/* NVT_OK while the job takes input. */
static nvt_status check_open_locked(const nvt_exchange *x, nvt_error *err)
{
    if (x->finished)
        return x->result.status < 0 ? result_locked(x, err) : NVT_END;
    return x->drained ? nvt_fail(err, NVT_ERR_STATE, "the job's input has been drained; start another job") : NVT_OK;
}

nvt_status nvt_exchange_await_room(nvt_exchange *x, int track, int timeout_ms, nvt_error *err)
{
    int64_t deadline = deadline_in(timeout_ms);
    nvt_status status;
    pthread_mutex_lock(&x->lock);
    for (bool waiting = true; (status = check_open_locked(x, err)) == NVT_OK && is_full_locked(x, track);) {
        if (!waiting) {
            status = NVT_AGAIN;
            break;
        }
        waiting = nvt_cond_wait(&x->changed, &x->lock, deadline);
    }
    x->refused = (x->refused & ~(UINT64_C(1) << track)) | (uint64_t)(status == NVT_AGAIN) << track;
    update_fd_locked(x);
    pthread_mutex_unlock(&x->lock);
    return status;
}

nvt_status nvt_exchange_put(nvt_exchange *x, AVPacket *packet, int64_t time, nvt_error *err)
{
    nvt_packet_queue *queue = &x->queues[packet->stream_index];
    pthread_mutex_lock(&x->lock);
    nvt_status status = check_open_locked(x, err);
    if (status == NVT_OK && !nvt_packet_queue_add(queue, packet))
        status = nvt_no_memory(err);
    if (status == NVT_OK) {
        nvt_packet_queue_at(queue, queue->count - 1)->time = time;
        nvt_cancel_set(&x->news);
    }
    pthread_mutex_unlock(&x->lock);
    return status;
}

void nvt_exchange_drain(nvt_exchange *x)
{
    pthread_mutex_lock(&x->lock);
    x->drained = true;
    x->refused = 0;
    nvt_cancel_set(&x->news);
    announce_locked(x);
    pthread_mutex_unlock(&x->lock);
}

/* Lets go of the lock meanwhile. */
static nvt_status await_news_locked(nvt_exchange *x, nvt_error *err)
{
    nvt_cancel_clear(&x->news);
    pthread_mutex_unlock(&x->lock);
    nvt_sleep(&x->news, NVT_NEVER);
    pthread_mutex_lock(&x->lock);
    return nvt_cancelled(x->cancel) ? nvt_fail(err, NVT_ERR_CANCELLED, "the job was stopped") : NVT_OK;
}

nvt_status nvt_exchange_await_video(nvt_exchange *x, AVFormatContext **streams, const AVPacket **first, nvt_error *err)
{
    nvt_status status = NVT_OK;
    pthread_mutex_lock(&x->lock);
    while (status == NVT_OK && !x->queues[0].count)
        status = x->drained ? nvt_fail(err, NVT_ERR_INPUT, "the job was drained before it was sent any video")
                            : await_news_locked(x, err);
    for (int i = 0; i < x->ends.track_count; i++)
        first[i] = x->queues[i].count ? nvt_packet_queue_at(&x->queues[i], 0)->packet : NULL;
    pthread_mutex_unlock(&x->lock);
    const nvt_caller_frame *held = status == NVT_OK ? nvt_caller_frame_in(first[0]->buf) : NULL;
    x->cuda_context = held && held->context ? nvt_context_cuda(held->context) : NULL;
    *streams = x->input;
    return status;
}

/* The track whose packet is due, or -1. */
static int choose_track_locked(const nvt_exchange *x)
{
    int best = -1;
    int64_t earliest = INT64_MAX;
    for (int i = 0; i < x->ends.track_count; i++) {
        if (i > 0 && is_full_locked(x, i))
            return i;
        int64_t time = x->queues[i].count ? nvt_packet_queue_at(&x->queues[i], 0)->time : INT64_MAX;
        if (time < earliest) {
            best = i;
            earliest = time;
        }
    }
    bool early = best > 0 && !x->queues[0].count && !x->drained && !x->live && earliest - AUDIO_LEAD > x->video_time;
    return early ? -1 : best;
}

nvt_status nvt_exchange_read(nvt_exchange *x, AVPacket *packet, nvt_error *err)
{
    nvt_status status = NVT_OK;
    int track;
    pthread_mutex_lock(&x->lock);
    while (status == NVT_OK && (track = choose_track_locked(x)) < 0)
        status = x->drained ? NVT_END : await_news_locked(x, err);
    if (status == NVT_OK) {
        if (track == 0)
            x->video_time = nvt_packet_queue_at(&x->queues[0], 0)->time;
        nvt_packet_queue_take(&x->queues[track], packet);
        announce_locked(x);
    }
    pthread_mutex_unlock(&x->lock);
    return status;
}

nvt_status nvt_exchange_describe(nvt_exchange *x, const nvt_exchange_output *output, nvt_error *err)
{
    AVFormatContext *copy = avformat_alloc_context();
    nvt_status status = copy && nvt_stream_list_copy(copy, output->streams, 0) >= 0 ? NVT_OK : nvt_no_memory(err);
    pthread_mutex_lock(&x->lock);
    if (status == NVT_OK && !x->output.streams) {
        x->output = *output;
        x->output.streams = copy;
        copy = NULL;
    }
    pthread_mutex_unlock(&x->lock);
    avformat_free_context(copy);
    return status;
}

/* NVT_OK once the output has been described; it does not change afterwards. */
static nvt_status check_described(nvt_exchange *x, nvt_error *err)
{
    pthread_mutex_lock(&x->lock);
    nvt_status status = x->output.streams ? NVT_OK : x->finished ? result_locked(x, err) : NVT_AGAIN;
    pthread_mutex_unlock(&x->lock);
    return status;
}

nvt_status nvt_exchange_track(nvt_exchange *x, int track, nvt_track_info *info, nvt_error *err)
{
    nvt_status status = check_described(x, err);
    if (status != NVT_OK || (unsigned)track >= x->output.streams->nb_streams)
        return status == NVT_OK ? NVT_END : status;
    const AVStream *stream = x->output.streams->streams[track];
    const AVCodecParameters *codec = stream->codecpar;
    const AVDictionaryEntry *language = av_dict_get(stream->metadata, "language", NULL, 0);
    *info = (nvt_track_info){.size = info->size,
                             .codec = avcodec_get_name(codec->codec_id),
                             .time_base_num = stream->time_base.num,
                             .time_base_den = stream->time_base.den,
                             .headers = codec->extradata,
                             .headers_size = (size_t)codec->extradata_size,
                             .sample_rate = codec->sample_rate,
                             .channels = nvt_av_channels(codec),
                             .language = language ? language->value : NULL,
                             .width = codec->width,
                             .height = codec->height};
    return NVT_OK;
}

static delivery *make_delivery(const nvt_exchange *x, const AVPacket *packet, const uint8_t *headers,
                               size_t headers_size)
{
    size_t size = (size_t)packet->size, padded = size + AV_INPUT_BUFFER_PADDING_SIZE;
    delivery *made = malloc(sizeof *made + padded + headers_size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!made)
        return NULL;
    const AVStream *stream = x->output.streams->streams[packet->stream_index];
    int64_t origin = av_rescale_q(x->output.origin, AV_TIME_BASE_Q, stream->time_base);
    bool key = packet->flags & AV_PKT_FLAG_KEY;
    *made = (delivery){.track = packet->stream_index,
                       .packet = {.data = made->bytes,
                                  .size = size,
                                  .pts = packet->pts + origin,
                                  .dts = packet->dts + origin,
                                  .duration = packet->duration,
                                  .flags = key ? NVT_PACKET_KEY : 0,
                                  .qp = -1,
                                  .width = stream->codecpar->width,
                                  .height = stream->codecpar->height}};
    memset(mempcpy(made->bytes, packet->data, size), 0, AV_INPUT_BUFFER_PADDING_SIZE);
    if (headers_size) {
        memset(mempcpy(made->bytes + padded, headers, headers_size), 0, AV_INPUT_BUFFER_PADDING_SIZE);
        made->packet.headers = made->bytes + padded;
        made->packet.headers_size = headers_size;
    }
    return made;
}

/* After a cancel, a caller that has stopped receiving is waited for only briefly. Lets go of the lock meanwhile. */
static bool await_receiver_locked(nvt_exchange *x)
{
    int64_t deadline = NVT_NEVER;
    while (x->delivery_count >= OUTPUT_PACKETS || x->delivery_bytes >= QUEUE_BYTES) {
        if (deadline == NVT_NEVER && nvt_cancelled(x->cancel))
            deadline = nvt_deadline(NVT_GRACE);
        if (x->abandoned || nvt_now() >= deadline)
            return false;
        nvt_cond_wait(&x->changed, &x->lock, nvt_deadline(CANCEL_LOOK));
    }
    return true;
}

nvt_status nvt_exchange_deliver(nvt_exchange *x, const AVPacket *packet, const uint8_t *headers, size_t headers_size,
                                nvt_error *err)
{
    delivery *made = make_delivery(x, packet, headers, headers_size);
    if (!made)
        return nvt_no_memory(err);
    pthread_mutex_lock(&x->lock);
    bool has_room = await_receiver_locked(x);
    if (has_room) {
        *(x->deliveries ? &x->last_delivery->next : &x->deliveries) = made;
        x->last_delivery = made;
        x->delivery_count++;
        x->delivery_bytes += made->packet.size;
        announce_locked(x);
    }
    pthread_mutex_unlock(&x->lock);
    if (has_room)
        return NVT_OK;
    free(made);
    return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled while nothing was receiving the job's packets");
}

nvt_status nvt_exchange_receive(nvt_exchange *x, int *track, const nvt_packet **packet, int timeout_ms, nvt_error *err)
{
    int64_t deadline = deadline_in(timeout_ms);
    pthread_mutex_lock(&x->lock);
    while (!x->deliveries && !x->finished && nvt_cond_wait(&x->changed, &x->lock, deadline))
        continue;
    delivery *oldest = x->deliveries;
    nvt_status status = oldest ? NVT_OK : x->finished ? result_locked(x, err) : NVT_AGAIN;
    if (oldest && (!track || !packet)) {
        status = nvt_null_argument(err);
    } else if (oldest) {
        x->deliveries = oldest->next;
        x->delivery_count--;
        x->delivery_bytes -= oldest->packet.size;
        *track = oldest->track;
        *packet = &oldest->packet;
        announce_locked(x);
    }
    pthread_mutex_unlock(&x->lock);
    return status;
}

void nvt_exchange_request_key_frame(nvt_exchange *x)
{
    x->key_wanted = true;
}

bool nvt_exchange_take_key_request(nvt_exchange *x)
{
    return x->key_wanted && check_described(x, NULL) == NVT_OK && x->output.adjustable &&
           atomic_exchange(&x->key_wanted, false);
}

nvt_status nvt_exchange_set_bitrate(nvt_exchange *x, int rung, int64_t bitrate, nvt_error *err)
{
    nvt_status status = check_described(x, err);
    if (status != NVT_OK)
        return status;
    if (rung < 0 || rung >= x->output.rungs)
        return nvt_fail(err, NVT_ERR_INVALID, "there is no rung %d; the job has %d, counted from 0", rung,
                        x->output.rungs);
    if (bitrate < NVT_MIN_BITS || bitrate > NVT_MAX_BITS)
        return nvt_fail(err, NVT_ERR_INVALID, "a bitrate cannot be %lld; give bits a second, from 1k to 4G",
                        (long long)bitrate);
    if (!x->output.adjustable)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "a job from file to file may be made in any order, so its bitrate is fixed");
    if (x->output.streams->streams[rung]->codecpar->bit_rate <= 0)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "rung %d is made at a quality; start it with a bitrate", rung);
    x->bitrates[rung] = bitrate;
    return NVT_OK;
}

int64_t nvt_exchange_take_bitrate(nvt_exchange *x, int rung)
{
    return atomic_exchange(&x->bitrates[rung], 0);
}

void *nvt_exchange_cuda_context(const nvt_exchange *x)
{
    return x ? x->cuda_context : NULL;
}

void nvt_exchange_abandon(nvt_exchange *x)
{
    x->abandoned = true;
}

bool nvt_exchange_abandoned(const nvt_exchange *x)
{
    return x && x->abandoned;
}

void nvt_exchange_finish(nvt_exchange *x, const nvt_error *result)
{
    nvt_packet_queue unread[NVT_MAX_CALLER_TRACKS];
    pthread_mutex_lock(&x->lock);
    memcpy(unread, x->queues, sizeof unread);
    memset(x->queues, 0, sizeof x->queues);
    x->result = *result;
    x->finished = true;
    announce_locked(x);
    pthread_mutex_unlock(&x->lock);
    for (int i = 0; i < NVT_MAX_CALLER_TRACKS; i++) /* without the lock, since frames have release functions */
        nvt_packet_queue_free(&unread[i]);
}
