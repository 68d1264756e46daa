#include "transcode/input/router.h"

#include "core/error.h"
#include "transcode/input/audio_frames.h"
#include "transcode/input/timestamps.h"

#include <libavutil/avstring.h>

enum { MAX_LOOK_AHEAD = 4000 /* packets */ };

#define MAX_SILENCE (2 * NVT_SECOND) /* of a stream that is still running */
#define MAX_STAGGER NVT_SECOND       /* between the starts of streams that run side by side */

void nvt_router_init(nvt_router *r, nvt_source *source, nvt_late_packets_fn *fetch, void *user)
{
    const AVFormatContext *format = nvt_source_describe(source)->format;
    *r = (nvt_router){.source = source,
                      .format = format,
                      .active = av_match_name(format->iformat->name, "mpegts,mpeg"),
                      .fetch = fetch,
                      .user = user,
                      .due = -1};
    for (int i = 0; i < NVT_MAX_STREAMS; i++)
        r->routes[i] = (nvt_route){.target = -1, .left_at = -1, .feeder = -1, .program = -1, .time = AV_NOPTS_VALUE};
}

static int program_of(const nvt_router *r, int stream)
{
    const AVProgram *program = av_find_program_from_stream((AVFormatContext *)r->format, NULL, stream);
    return program ? program->id : -1;
}

static bool has_program(const nvt_router *r, int id)
{
    for (unsigned i = 0; i < r->format->nb_programs; i++)
        if (r->format->programs[i]->id == id && r->format->programs[i]->nb_stream_indexes)
            return true;
    return false;
}

static const AVCodecParameters *codec_of(const nvt_router *r, int stream)
{
    return r->format->streams[stream]->codecpar;
}

/* Streams that a transport stream's tables list at the same time are different tracks. */
static bool may_replace(const nvt_router *r, int newcomer, int target)
{
    const nvt_route *route = &r->routes[target];
    const AVCodecParameters *old = codec_of(r, target), *new = codec_of(r, newcomer);
    if (!r->wanted[target] || route->feeder < 0 || old->codec_type != new->codec_type)
        return false;
    bool decodable = old->codec_id == new->codec_id ||
                     (nvt_audio_has_headers(old->codec_id) && nvt_audio_has_headers(new->codec_id));
    if (old->codec_type == AVMEDIA_TYPE_AUDIO ? !decodable : old->codec_type != AVMEDIA_TYPE_VIDEO)
        return false;
    int own = program_of(r, newcomer), other = program_of(r, route->feeder);
    if (own >= 0 && (other >= 0 || (own != route->program && has_program(r, route->program))))
        return false;
    return own >= 0 || other >= 0 || route->length >= MAX_STAGGER;
}

/* Adds one to those ahead. */
static bool read_ahead(nvt_router *r, int64_t deadline)
{
    if (r->end.status != NVT_OK)
        return false;
    AVPacket *packet = av_packet_alloc();
    bool resumed;
    nvt_status status =
        packet ? nvt_source_read_until(r->source, deadline, packet, &resumed, &r->end) : nvt_no_memory(&r->end);
    if (status == NVT_DAMAGED)
        packet->stream_index = -1;
    if (status == NVT_OK || status == NVT_DAMAGED)
        status = nvt_packet_queue_add(&r->ahead, packet) ? NVT_OK : nvt_no_memory(&r->end);
    av_packet_free(&packet);
    r->end.status = status == NVT_AGAIN ? NVT_OK : status;
    return status == NVT_OK;
}

/* Strikes out the targets whose feeders go on beside the newcomer, whose first packet is the first ahead. Returns how
 * many are left. */
static int keep_stopped(nvt_router *r, bool *candidates, int count)
{
    const AVPacket *first = nvt_packet_queue_at(&r->ahead, 0)->packet;
    const AVStream *stream = r->format->streams[first->stream_index];
    int64_t start = nvt_packet_time(first, stream), seen[NVT_MAX_STREAMS] = {0};
    bool lasts = false;
    for (size_t i = 1; count && i < MAX_LOOK_AHEAD; i++) {
        if (i == r->ahead.count && (nvt_packet_queue_full(&r->ahead) || !read_ahead(r, NVT_NEVER)))
            break;
        const AVPacket *packet = nvt_packet_queue_at(&r->ahead, i)->packet;
        if (packet->stream_index < 0 || packet->pos <= first->pos)
            continue;
        if (packet->stream_index != stream->index) {
            seen[packet->stream_index] = seen[packet->stream_index] ? seen[packet->stream_index] : packet->pos;
            continue;
        }
        lasts = true;
        for (int target = 0; target < NVT_MAX_STREAMS; target++) {
            int64_t other = candidates[target] ? seen[r->routes[target].feeder] : 0;
            if (other && other < packet->pos) {
                candidates[target] = false;
                count--;
            }
        }
        int64_t time = nvt_packet_time(packet, stream);
        if (time != AV_NOPTS_VALUE && start != AV_NOPTS_VALUE && llabs(time - start) >= MAX_SILENCE)
            break;
    }
    return lasts ? count : 0; /* damage can make a stream of one packet appear */
}

/* Its place among the streams of its type that were declared together. */
static int rank_of(const nvt_router *r, int stream)
{
    int rank = 0;
    while (stream - rank > 0 && codec_of(r, stream - rank - 1)->codec_type == codec_of(r, stream)->codec_type)
        rank++;
    return rank;
}

static int likeness(const nvt_router *r, int newcomer, int target)
{
    const AVDictionaryEntry *a = av_dict_get(r->format->streams[newcomer]->metadata, "language", NULL, 0),
                            *b = av_dict_get(r->format->streams[target]->metadata, "language", NULL, 0);
    int language = a && b ? (strcmp(a->value, b->value) ? -1 : 1) : 0;
    return 4 * (r->routes[newcomer].target == target) + 2 * language + (rank_of(r, newcomer) == rank_of(r, target));
}

/* -1 if it replaces none. */
static int find_replaced(nvt_router *r, int newcomer)
{
    bool candidates[NVT_MAX_STREAMS] = {0};
    int count = 0, best = -1;
    for (int i = 0; i < (int)FFMIN(r->format->nb_streams, NVT_MAX_STREAMS); i++)
        count += candidates[i] = may_replace(r, newcomer, i) && likeness(r, newcomer, i) >= 0;
    if (!count || !keep_stopped(r, candidates, count))
        return -1;
    for (int i = 0; i < NVT_MAX_STREAMS; i++)
        if (candidates[i] && (best < 0 || likeness(r, newcomer, i) > likeness(r, newcomer, best)))
            best = i;
    if (codec_of(r, best)->codec_type != AVMEDIA_TYPE_VIDEO ||
        codec_of(r, best)->codec_id == codec_of(r, newcomer)->codec_id)
        return best;
    r->other_codec = codec_of(r, newcomer)->codec_id;
    return -1;
}

/* Gives a target to the stream of the first packet ahead. */
static nvt_status route_newcomer(nvt_router *r, nvt_error *err)
{
    const AVPacket *first = nvt_packet_queue_at(&r->ahead, 0)->packet;
    int newcomer = first->stream_index, target = first->pos >= 0 ? find_replaced(r, newcomer) : -1;
    if (target >= 0) {
        r->due = r->routes[r->routes[target].feeder].left_at = first->pos;
        r->routes[newcomer].moved |= target != newcomer;
        r->moves++;
    }
    /* One that comes back beside its successor takes the index which that has left free. */
    for (int free = newcomer; target < 0; free = r->routes[free].feeder)
        target = r->routes[free].feeder < 0 ? free : -1;
    r->routes[newcomer].target = target;
    r->routes[newcomer].left_at = -1;
    r->routes[target].feeder = newcomer;
    r->routes[target].program = program_of(r, newcomer);
    if (r->due < 0 || r->fetched || !r->fetch || r->collects)
        return NVT_OK;
    r->fetched = true;
    return r->fetch(r->user, &r->late, err);
}

static bool take_late_packet(nvt_router *r, AVPacket *packet)
{
    for (size_t i = 0; r->due >= 0 && r->fetched && i < r->late.count; i++) {
        nvt_packet_queue_entry *entry = nvt_packet_queue_at(&r->late, i);
        if (entry->time == r->due) {
            entry->time = AV_NOPTS_VALUE;
            av_packet_move_ref(packet, entry->packet);
            return true;
        }
    }
    r->due = -1;
    return false;
}

static nvt_status set_aside(nvt_router *r, AVPacket *packet, nvt_error *err)
{
    const nvt_route *route = &r->routes[packet->stream_index];
    r->dropped += !r->fetched;
    if (!r->collects || nvt_packet_queue_full(&r->late)) {
        av_packet_unref(packet);
        return NVT_OK;
    }
    packet->stream_index = route->target;
    packet->flags &= ~AV_PKT_FLAG_CORRUPT; /* for a counter that starts again when the stream comes back */
    if (!nvt_packet_queue_add(&r->late, packet))
        return nvt_no_memory(err);
    nvt_packet_queue_at(&r->late, r->late.count - 1)->time = route->left_at;
    return NVT_OK;
}

static void hand_on(nvt_router *r, AVPacket *packet)
{
    int64_t time = nvt_packet_time(packet, r->format->streams[packet->stream_index]);
    packet->stream_index = r->routes[packet->stream_index].target;
    nvt_route *route = &r->routes[packet->stream_index];
    if (time != AV_NOPTS_VALUE && route->time != AV_NOPTS_VALUE && llabs(time - route->time) < MAX_SILENCE)
        route->length += time - route->time;
    route->time = time != AV_NOPTS_VALUE ? time : route->time;
}

nvt_status nvt_router_read(nvt_router *r, int64_t deadline, AVPacket *packet, nvt_error *err)
{
    bool resumed;
    if (!r->active)
        return nvt_source_read_until(r->source, deadline, packet, &resumed, err);
    nvt_status status = NVT_OK;
    while (status == NVT_OK && !take_late_packet(r, packet)) {
        if (!r->ahead.count && !read_ahead(r, deadline))
            return r->end.status == NVT_OK ? NVT_AGAIN : nvt_pass_error(err, &r->end);
        const AVPacket *next = nvt_packet_queue_at(&r->ahead, 0)->packet;
        if (next->stream_index < 0) {
            nvt_packet_queue_drop(&r->ahead, 1);
            return NVT_DAMAGED;
        }
        nvt_route *route = &r->routes[next->stream_index];
        route->position = next->pos >= 0 ? next->pos : route->position;
        if (route->target < 0 || (route->left_at >= 0 && route->position > route->left_at)) {
            status = route_newcomer(r, err);
            continue;
        }
        nvt_packet_queue_take(&r->ahead, packet);
        if (route->left_at < 0) {
            hand_on(r, packet);
            return NVT_OK;
        }
        status = set_aside(r, packet, err);
    }
    return status;
}

bool nvt_router_is_merged(const nvt_router *r, int stream)
{
    return r->routes[stream].moved && r->routes[stream].feeder < 0;
}

void nvt_router_free(nvt_router *r)
{
    nvt_packet_queue_free(&r->ahead);
    nvt_packet_queue_free(&r->late);
}
