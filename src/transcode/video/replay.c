#include "transcode/video/replay.h"

void nvt_replay_init(nvt_replay *r, const nvt_decoder_state *state, bool any_key)
{
    *r = (nvt_replay){.any_key = any_key, .oldest = 1, .next = 1, .release_time = INT64_MAX, .whole = true};
    nvt_decoder_state_copy(&r->state, state);
}

void nvt_replay_free(nvt_replay *r)
{
    nvt_decoder_state_free(&r->state);
    nvt_packet_queue_free(&r->packets);
}

static nvt_packet_queue_entry *entry_of(const nvt_replay *r, int64_t number)
{
    return nvt_packet_queue_at(&r->packets, (size_t)(number - r->oldest));
}

static int64_t end_of(const nvt_replay *r)
{
    return r->oldest + (int64_t)r->packets.count;
}

static bool is_key(const nvt_replay *r, const AVPacket *packet)
{
    if (!packet->size) /* it was forgotten, so nothing behind it needs anything before it */
        return true;
    return r->any_key ? packet->flags & AV_PKT_FLAG_KEY : nvt_can_start_at(&r->state, packet);
}

static void drop_before(nvt_replay *r, int64_t number)
{
    for (int64_t i = r->oldest; i < number; i++)
        nvt_decoder_state_note(&r->state, entry_of(r, i)->packet);
    nvt_packet_queue_drop(&r->packets, (size_t)(number - r->oldest));
    r->oldest = number;
}

bool nvt_replay_add(nvt_replay *r, AVPacket *packet)
{
    if (nvt_packet_queue_full(&r->packets))
        nvt_replay_cut(r);
    return nvt_packet_queue_add(&r->packets, packet);
}

AVPacket *nvt_replay_advance(nvt_replay *r)
{
    return r->next < end_of(r) ? entry_of(r, r->next++)->packet : NULL;
}

const nvt_packet_queue_entry *nvt_replay_find(const nvt_replay *r, int64_t number)
{
    return number >= r->oldest && number < r->next ? entry_of(r, number) : NULL;
}

void nvt_replay_set_time(nvt_replay *r, int64_t number, int64_t time)
{
    if (!nvt_replay_find(r, number))
        return;
    nvt_packet_queue_entry *entry = entry_of(r, number);
    entry->time = time;
    if (is_key(r, entry->packet))
        r->release_time = FFMIN(r->release_time, time);
}

void nvt_replay_release_before(nvt_replay *r, int64_t time)
{
    if (time < r->release_time) /* a search for every frame would be quadratic in the GOP's length */
        return;
    r->release_time = INT64_MAX;
    for (int64_t number = end_of(r); number-- > r->oldest;) {
        const nvt_packet_queue_entry *entry = entry_of(r, number);
        if (entry->time == AV_NOPTS_VALUE || !is_key(r, entry->packet))
            continue;
        if (number < r->next && entry->time <= time) {
            drop_before(r, number);
            r->whole = true;
            return;
        }
        r->release_time = FFMIN(r->release_time, entry->time);
    }
}

void nvt_replay_forget(nvt_replay *r, int64_t number)
{
    const nvt_packet_queue_entry *entry = nvt_replay_find(r, number);
    if (!entry)
        return;
    r->packets.bytes -= (size_t)entry->packet->size;
    av_packet_unref(entry->packet);
}

void nvt_replay_cut(nvt_replay *r)
{
    drop_before(r, r->next);
    r->whole = false;
}

void nvt_replay_jump(nvt_replay *r, const nvt_decoder_state *state)
{
    drop_before(r, end_of(r));
    nvt_decoder_state_copy(&r->state, state);
    r->next = r->oldest;
    r->release_time = INT64_MAX;
    r->whole = true;
}

void nvt_replay_rewind(nvt_replay *r)
{
    r->repeated = FFMAX(r->repeated, r->next);
    r->next = r->oldest;
}

int64_t nvt_replay_start_time(const nvt_replay *r)
{
    return r->oldest > 1 && r->packets.count ? entry_of(r, r->oldest)->time : AV_NOPTS_VALUE;
}
