#include "transcode/chunks/splitter.h"

#include "transcode/video/frame_rate.h"

#include <math.h>

enum { MAX_REORDER = 32, MAX_LEAD_BYTES = 128 << 20 };

#define NONE AV_NOPTS_VALUE /* which is below every time */

bool nvt_splitter_init(nvt_splitter *s, const nvt_pipeline_params *serial, const nvt_chunk_plan *plan,
                       const nvt_splitter_ops *ops, void *user)
{
    const AVCodecDescriptor *about = avcodec_descriptor_get(serial->stream->codecpar->codec_id);
    *s = (nvt_splitter){
        .serial = serial,
        .plan = plan,
        .ops = ops,
        .user = user,
        .moving = av_packet_alloc(),
        .may_interlace = serial->video_params->interlaced,
    };
    s->access_point = s->preroll = s->next_preroll = s->latest_key = s->earlier_key = -1;
    s->random_access.codec = serial->stream->codecpar;
    s->reach = about && !(about->props & AV_CODEC_PROP_REORDER) ? 1 : MAX_REORDER;
    s->times_unreliable = !nvt_random_access_known(serial->stream->codecpar->codec_id);
    s->latest_emitted = s->peak = s->first_key = s->first = s->from = NONE;
    nvt_decoder_state_copy(&s->decoder_state, serial->decoder_state);
    return s->moving;
}

static int64_t time_at(const nvt_splitter *s, size_t index)
{
    return nvt_packet_queue_at(&s->window, index)->time;
}

static double seconds(const nvt_splitter *s, int64_t ticks)
{
    return (double)ticks * av_q2d(s->serial->video_params->time_base);
}

static double cell_of(const nvt_splitter *s, int64_t time)
{
    const nvt_video_params *video = s->serial->video_params;
    int64_t since = video->shared_step > 1
                        ? nvt_shared_time(video, nvt_output_time(video, time) - nvt_output_time(video, s->first))
                        : time - s->first;
    return floor((seconds(s, since) + s->plan->early) / s->plan->grid);
}

/* The time of the picture that is shown before the next packet's; NONE if those around it leave any doubt. */
static int64_t predecessor(const nvt_splitter *s)
{
    int64_t own = time_at(s, s->next), before = NONE;
    size_t start = s->next - FFMIN(s->next, s->reach), end = FFMIN(s->next + s->reach + 1, s->window.count);
    for (size_t i = start; i < end; i++) {
        for (size_t k = start; k < i; k++)
            if (time_at(s, i) == time_at(s, k) && time_at(s, i) != NONE)
                return NONE;
        if (time_at(s, i) < own)
            before = FFMAX(before, time_at(s, i));
    }
    return before;
}

static bool is_boundary(const nvt_splitter *s)
{
    int64_t time = time_at(s, s->next), from = FFMAX(s->from, s->first);
    if (s->times_unreliable || s->access_point < 0 || s->first == NONE || time <= from || time >= s->serial->range.to)
        return false;
    size_t access_point = (size_t)(s->access_point - s->passed);
    int64_t key = time_at(s, access_point);
    bool on_grid = s->plan->grid > 0;
    /* Pictures between the key frame and the boundary are decoded twice. */
    if (on_grid ? key > time || key <= from || time - key > key - from : access_point != s->next)
        return false;
    if (seconds(s, time) < nvt_chunk_plan_target(s->plan, seconds(s, from), s->ops->workers(s->user)))
        return false;
    if (s->late_pictures < s->plan->late_pictures && !s->serial->video_params->constant_rate)
        return false;
    int64_t before = predecessor(s);
    return before != NONE && (!on_grid || cell_of(s, before) < cell_of(s, time));
}

static nvt_status emit(nvt_splitter *s, size_t first, size_t last, bool at_boundary)
{
    nvt_status status = NVT_OK;
    for (size_t i = first; i <= last && status == NVT_OK; i++)
        status = s->ops->emit(s->user, nvt_packet_queue_at(&s->window, i)->packet,
                              at_boundary && i == s->next ? NVT_ROLE_BOUNDARY : NVT_ROLE_PLAIN);
    return status;
}

static int64_t oldest_held(const nvt_splitter *s)
{
    return s->passed - (int64_t)s->behind.count;
}

static const AVPacket *packet_numbered(const nvt_splitter *s, int64_t number)
{
    return number < s->passed ? nvt_packet_queue_at(&s->behind, (size_t)(number - oldest_held(s)))->packet
                              : nvt_packet_queue_at(&s->window, (size_t)(number - s->passed))->packet;
}

/* Gives the new chunk its packets up to its boundary. */
static nvt_status begin_chunk(nvt_splitter *s)
{
    bool lead_in =
        s->may_interlace && s->access_point == s->passed + (int64_t)s->next && s->earlier_key >= oldest_held(s);
    int64_t needed = lead_in ? s->earlier_key : s->access_point;
    int64_t plain = s->preroll >= 0 ? s->preroll : s->access_point, start = FFMIN(needed, plain);
    nvt_decoder_state state = {0};
    nvt_decoder_state_copy(&state, &s->decoder_state);
    for (int64_t number = oldest_held(s); number < start; number++)
        nvt_decoder_state_note(&state, packet_numbered(s, number));
    nvt_status status = s->ops->begin(s->user, &(nvt_chunk_start){s->from, needed - start, lead_in, &state});
    nvt_decoder_state_free(&state);
    for (int64_t number = start; number < plain && status == NVT_OK; number++)
        status = s->ops->emit(s->user, packet_numbered(s, number), NVT_ROLE_LEAD_IN);
    return status == NVT_OK ? emit(s, (size_t)(plain - s->passed), s->next, true) : status;
}

static nvt_status cut(nvt_splitter *s)
{
    size_t last = s->next;
    s->from = time_at(s, s->next);
    s->late_pictures = 0;
    for (size_t i = s->next; i < s->window.count; i++)
        if (time_at(s, i) != NONE && time_at(s, i) < s->from)
            last = i;
    /* These push the boundary out of a decoder that is not to be drained. */
    last = FFMIN(last + s->reach / 2, s->window.count - 1);
    s->ops->limit(s->user, s->from);
    nvt_status status = emit(s, s->next, last, true);
    return status == NVT_OK ? begin_chunk(s) : status;
}

static void track_access_point(nvt_splitter *s, int64_t time)
{
    s->earlier_key = s->latest_key;
    s->latest_key = s->access_point = s->passed + (int64_t)s->next;
    s->may_interlace |= nvt_decoder_state_allows_fields(&s->decoder_state);
    if (s->plan->preroll <= 0)
        return;
    if (s->preroll < 0)
        s->preroll = s->next_preroll = s->access_point;
    if (seconds(s, time - time_at(s, (size_t)(s->next_preroll - s->passed))) >= s->plan->preroll) {
        s->preroll = s->next_preroll;
        s->next_preroll = s->access_point;
    }
}

static void track_next(nvt_splitter *s)
{
    const nvt_packet_queue_entry *entry = nvt_packet_queue_at(&s->window, s->next);
    if (nvt_is_random_access_point(&s->random_access, entry->packet) && entry->time > s->peak)
        track_access_point(s, entry->time);
    s->peak = FFMAX(s->peak, entry->time);
    if (s->first_key == NONE && (entry->packet->flags & AV_PKT_FLAG_KEY))
        s->first_key = FFMAX(entry->time, NONE + 1);
    bool shown = s->first_key != NONE && entry->time >= FFMAX(s->first_key, s->serial->range.from);
    if (shown && s->from == NONE && (s->first == NONE || entry->time < s->first))
        s->first = FFMAX(entry->time, 0);
}

/* Moves packets out of the window. False if memory ran out. */
static bool pass(nvt_splitter *s, size_t count)
{
    for (; count > 0; count--, s->passed++, s->next--) {
        nvt_packet_queue_take(&s->window, s->moving);
        if (!nvt_packet_queue_add(&s->behind, s->moving))
            return false;
    }
    bool keeps_gop = s->may_interlace && s->latest_key >= oldest_held(s) && s->behind.bytes <= MAX_LEAD_BYTES;
    while (s->behind.count && !(keeps_gop && oldest_held(s) == s->latest_key)) {
        nvt_decoder_state_note(&s->decoder_state, nvt_packet_queue_at(&s->behind, 0)->packet);
        nvt_packet_queue_drop(&s->behind, 1);
    }
    return true;
}

static bool forget_emitted(nvt_splitter *s)
{
    bool too_far = s->times_unreliable || s->window.bytes > MAX_LEAD_BYTES;
    if (s->plan->grid <= 0 || (too_far && s->preroll < 0))
        s->access_point = -1;
    if (too_far)
        s->preroll = -1;
    size_t count = s->next - FFMIN(s->next, s->reach);
    if (s->access_point >= 0)
        count = FFMIN(count, (size_t)(s->access_point - s->passed));
    if (s->preroll >= 0)
        count = FFMIN(count, (size_t)(s->preroll - s->passed));
    return pass(s, count);
}

static nvt_status emit_next(nvt_splitter *s)
{
    track_next(s);
    nvt_status status = is_boundary(s) ? cut(s) : emit(s, s->next, s->next, false);
    int64_t time = time_at(s, s->next), from = FFMAX(s->from, s->first);
    s->late_pictures += from != NONE && time > from && seconds(s, time - from) >= 0.75 * s->plan->least;
    s->latest_emitted = FFMAX(s->latest_emitted, time);
    s->next++;
    return forget_emitted(s) ? status : NVT_ERR_NO_MEMORY;
}

static bool add(nvt_splitter *s, AVPacket *packet)
{
    const nvt_video_params *video_params = s->serial->video_params;
    bool hidden = packet->flags & AV_PKT_FLAG_DISCARD;
    int64_t time = NONE;
    if (!hidden && packet->pts != NONE)
        time = nvt_video_time(packet->pts, s->serial->stream->time_base, video_params->time_base, video_params->origin,
                              &video_params->grid);
    s->times_unreliable |= !hidden && time <= s->latest_emitted;
    s->beyond = time >= s->serial->range.to ? s->beyond + 1 : 0;
    if (!nvt_packet_queue_add(&s->window, packet))
        return false;
    nvt_packet_queue_at(&s->window, s->window.count - 1)->time = time;
    return true;
}

nvt_status nvt_splitter_feed(nvt_splitter *s, AVPacket *packet)
{
    if (packet && !packet->size) { /* the decoder does not count it */
        av_packet_unref(packet);
        return NVT_OK;
    }
    nvt_status status = !packet || add(s, packet) ? NVT_OK : NVT_ERR_NO_MEMORY;
    while (status == NVT_OK && s->next + (packet ? s->reach : 0) < s->window.count)
        status = emit_next(s);
    return status == NVT_OK && packet && s->beyond > s->reach ? NVT_END : status;
}

void nvt_splitter_free(nvt_splitter *s)
{
    nvt_packet_queue_free(&s->window);
    nvt_packet_queue_free(&s->behind);
    nvt_decoder_state_free(&s->decoder_state);
    av_packet_free(&s->moving);
}
