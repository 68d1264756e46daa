#include "transcode/chunks/cutter.h"

#include <math.h>

enum { MAX_REORDER = 32, MAX_LEAD_BYTES = 128 << 20 };

#define NONE AV_NOPTS_VALUE /* which is below every time */

void nvt_cutter_init(nvt_cutter *c, const nvt_pipeline_params *serial, const nvt_chunk_plan *plan,
                     const nvt_cutter_ops *ops, void *user)
{
    const AVCodecDescriptor *about = avcodec_descriptor_get(serial->stream->codecpar->codec_id);
    *c = (nvt_cutter){
        .serial = serial,
        .plan = plan,
        .ops = ops,
        .user = user,
    };
    c->entrance = c->run_up = c->next_run_up = -1;
    c->entrances.codec = serial->stream->codecpar;
    c->reach = about && !(about->props & AV_CODEC_PROP_REORDER) ? 1 : MAX_REORDER;
    c->wild = !nvt_entrances_known(serial->stream->codecpar->codec_id);
    c->settled = c->peak = c->first_key = c->first = c->from = NONE;
}

static int64_t time_at(const nvt_cutter *c, size_t index)
{
    return nvt_backlog_at(&c->window, index)->time;
}

static double seconds(const nvt_cutter *c, int64_t ticks)
{
    return (double)ticks * av_q2d(c->serial->recipe->time_base);
}

static double cell_of(const nvt_cutter *c, int64_t time)
{
    return floor((seconds(c, time - c->first) + c->plan->early) / c->plan->grid);
}

/* The time of the picture that is shown before the next packet's; NONE if those around it leave any doubt. */
static int64_t predecessor(const nvt_cutter *c)
{
    int64_t own = time_at(c, c->next), before = NONE;
    size_t start = c->next - FFMIN(c->next, c->reach), end = FFMIN(c->next + c->reach + 1, c->window.count);
    for (size_t i = start; i < end; i++) {
        for (size_t k = start; k < i; k++)
            if (time_at(c, i) == time_at(c, k) && time_at(c, i) != NONE)
                return NONE;
        if (time_at(c, i) < own)
            before = FFMAX(before, time_at(c, i));
    }
    return before;
}

static bool is_seam(const nvt_cutter *c)
{
    int64_t time = time_at(c, c->next), from = FFMAX(c->from, c->first);
    if (c->wild || c->entrance < 0 || c->first == NONE || time <= from || time >= c->serial->to)
        return false;
    size_t entrance = (size_t)(c->entrance - c->passed);
    int64_t key = time_at(c, entrance);
    bool on_grid = c->plan->grid > 0;
    /* Pictures between the key frame and the seam are decoded twice. */
    if (on_grid ? key > time || key <= from || time - key > key - from : entrance != c->next)
        return false;
    if (seconds(c, time) < nvt_chunk_plan_target(c->plan, seconds(c, from), c->ops->workers(c->user)))
        return false;
    int64_t before = predecessor(c);
    return before != NONE && (!on_grid || cell_of(c, before) < cell_of(c, time));
}

static nvt_status deal(nvt_cutter *c, size_t first, size_t last, bool at_seam)
{
    nvt_status status = NVT_OK;
    for (size_t i = first; i <= last && status == NVT_OK; i++)
        status = c->ops->deal(c->user, nvt_backlog_at(&c->window, i)->packet, at_seam && i == c->next);
    return status;
}

static nvt_status cut(nvt_cutter *c)
{
    size_t last = c->next;
    c->from = time_at(c, c->next);
    for (size_t i = c->next; i < c->window.count; i++)
        if (time_at(c, i) != NONE && time_at(c, i) < c->from)
            last = i;
    /* These push the seam out of a decoder that is not to be drained. */
    last = FFMIN(last + c->reach / 2, c->window.count - 1);
    c->ops->limit(c->user, c->from);
    nvt_status status = deal(c, c->next, last, true);
    int64_t start = c->run_up >= 0 ? c->run_up : c->entrance;
    if (status == NVT_OK)
        status = c->ops->begin(c->user, c->from, c->entrance - start);
    return status == NVT_OK ? deal(c, (size_t)(start - c->passed), c->next, true) : status;
}

static void note_entrance(nvt_cutter *c, int64_t time)
{
    c->entrance = c->passed + (int64_t)c->next;
    if (c->plan->run_up <= 0)
        return;
    if (c->run_up < 0)
        c->run_up = c->next_run_up = c->entrance;
    if (seconds(c, time - time_at(c, (size_t)(c->next_run_up - c->passed))) >= c->plan->run_up) {
        c->run_up = c->next_run_up;
        c->next_run_up = c->entrance;
    }
}

static void note_next(nvt_cutter *c)
{
    const nvt_backlog_entry *entry = nvt_backlog_at(&c->window, c->next);
    if (nvt_is_entrance(&c->entrances, entry->packet) && entry->time > c->peak)
        note_entrance(c, entry->time);
    c->peak = FFMAX(c->peak, entry->time);
    if (c->first_key == NONE && (entry->packet->flags & AV_PKT_FLAG_KEY))
        c->first_key = FFMAX(entry->time, NONE + 1);
    bool shown = c->first_key != NONE && entry->time >= FFMAX(c->first_key, c->serial->from);
    if (shown && c->from == NONE && (c->first == NONE || entry->time < c->first))
        c->first = FFMAX(entry->time, 0);
}

static void forget_dealt(nvt_cutter *c)
{
    bool too_far = c->wild || c->window.bytes > MAX_LEAD_BYTES;
    if (c->plan->grid <= 0 || (too_far && c->run_up < 0))
        c->entrance = -1;
    if (too_far)
        c->run_up = -1;
    size_t count = c->next - FFMIN(c->next, c->reach);
    if (c->entrance >= 0)
        count = FFMIN(count, (size_t)(c->entrance - c->passed));
    if (c->run_up >= 0)
        count = FFMIN(count, (size_t)(c->run_up - c->passed));
    nvt_backlog_drop(&c->window, count);
    c->passed += (int64_t)count;
    c->next -= count;
}

static nvt_status deal_next(nvt_cutter *c)
{
    note_next(c);
    nvt_status status = is_seam(c) ? cut(c) : deal(c, c->next, c->next, false);
    c->settled = FFMAX(c->settled, time_at(c, c->next));
    c->next++;
    forget_dealt(c);
    return status;
}

static bool add(nvt_cutter *c, AVPacket *packet)
{
    const nvt_recipe *recipe = c->serial->recipe;
    bool hidden = packet->flags & AV_PKT_FLAG_DISCARD;
    int64_t time = NONE;
    if (!hidden && packet->pts != NONE)
        time = av_rescale_q(packet->pts, c->serial->stream->time_base, recipe->time_base) -
               nvt_ticks(recipe->origin, recipe->time_base);
    c->wild |= !hidden && time <= c->settled;
    c->beyond = time >= c->serial->to ? c->beyond + 1 : 0;
    if (!nvt_backlog_add(&c->window, packet))
        return false;
    nvt_backlog_at(&c->window, c->window.count - 1)->time = time;
    return true;
}

nvt_status nvt_cutter_feed(nvt_cutter *c, AVPacket *packet)
{
    if (packet && !packet->size) { /* the decoder does not count it */
        av_packet_unref(packet);
        return NVT_OK;
    }
    nvt_status status = !packet || add(c, packet) ? NVT_OK : NVT_ERR_NO_MEMORY;
    while (status == NVT_OK && c->next + (packet ? c->reach : 0) < c->window.count)
        status = deal_next(c);
    return status == NVT_OK && packet && c->beyond > c->reach ? NVT_END : status;
}

void nvt_cutter_free(nvt_cutter *c)
{
    nvt_backlog_free(&c->window);
}
