/* A name with {time}: a new file at the first key frame of each period. Each is finished on a thread of its own, since
 * that can take long. */
#include "core/error.h"
#include "core/log.h"
#include "transcode/common/atomic_file.h"
#include "transcode/common/packet_queue.h"
#include "transcode/common/stream_list.h"
#include "transcode/output/output.h"
#include "transcode/output/sample_entry.h"

#include <libavutil/avstring.h>
#include <libavutil/time.h>

#include <math.h>
#include <time.h>

#define MAX_SOUND_LAG (10 * (int64_t)AV_TIME_BASE) /* behind the picture, for which the file before is kept open */

typedef struct part {
    nvt_output output;
    nvt_settings settings;
    int64_t date; /* in its name, as microseconds from 1970 */
    bool whole;
    pthread_t thread;
    nvt_error error;
} part;

/* Times are in microseconds. */
typedef struct rotation {
    part *current;
    part *previous;  /* until its sound is complete */
    part *finishing; /* its thread runs */
    nvt_sample_entry entry;
    int64_t origin, due;        /* the first picture's time, and when the next file is to start */
    int64_t cut;                /* where the current one started */
    int64_t pictured;           /* the latest picture's time */
    int64_t *reached;           /* likewise for each stream */
    nvt_packet_queue undecided; /* sound and cues after the due time, until the picture has got there */
} rotation;

static int64_t time_of(const nvt_output *output, const AVPacket *packet)
{
    return av_rescale_q(packet->pts, output->stream_list->streams[packet->stream_index]->time_base, AV_TIME_BASE_Q);
}

/* In UTC, which never repeats an hour. No name is used twice, so nothing is ever replaced. */
static char *name_part(const char *pattern, int64_t *date)
{
    for (;; *date += AV_TIME_BASE) {
        struct tm fields = {0};
        char text[32];
        gmtime_r(&(time_t){*date / AV_TIME_BASE}, &fields);
        strftime(text, sizeof text, "%Y-%m-%dT%H-%M-%SZ", &fields);
        char *name = av_strireplace(pattern, NVT_TIME_MARK, text);
        struct stat about;
        if (!name || lstat(name, &about) != 0)
            return name;
        av_free(name);
    }
}

static void free_part(part **ending)
{
    part *p = *ending;
    if (!p)
        return;
    if (p->output.state)
        nvt_file_output.destroy(&p->output);
    avformat_free_context(p->output.stream_list);
    av_free(p->output.name);
    free(p);
    *ending = NULL;
}

static nvt_status create_part(const nvt_output *output, int64_t date, part **made, nvt_error *err)
{
    part *p = *made = calloc(1, sizeof *p);
    if (!p)
        return nvt_no_memory(err);
    p->date = date;
    p->settings = *output->settings;
    p->settings.overwrite = false;
    p->output = *output;
    p->output.settings = &p->settings;
    p->output.state = p->output.stream_list = NULL;
    p->output.makes_folders = true;
    p->output.shown = p->output.name = name_part(output->name, &p->date);
    return p->output.name ? nvt_file_output.create(&p->output, err) : nvt_no_memory(err);
}

static nvt_status start_part(const nvt_output *output, part *p, nvt_error *err)
{
    const rotation *r = output->state;
    AVFormatContext *list = p->output.stream_list = avformat_alloc_context();
    if (!list || nvt_stream_list_copy(list, output->stream_list, 0) < 0 ||
        (r->entry.changes > 0 && nvt_set_parameter_sets(list->streams[0]->codecpar, &r->entry.sets) < 0))
        return nvt_no_memory(err);
    return nvt_file_output.start(&p->output, err);
}

/* A file is made and removed, so that a folder which cannot be written is refused at once. */
static nvt_status create(nvt_output *output, nvt_error *err)
{
    output->state = calloc(1, sizeof(rotation));
    part *trial = NULL;
    nvt_status status = output->state ? create_part(output, av_gettime(), &trial, err) : nvt_no_memory(err);
    free_part(&trial);
    return status;
}

static nvt_status start(nvt_output *output, nvt_error *err)
{
    rotation *r = output->state;
    r->origin = r->pictured = INT64_MIN;
    r->due = INT64_MAX;
    r->reached = calloc(output->stream_list->nb_streams, sizeof *r->reached);
    nvt_sample_entry_start(&r->entry, output->stream_list->streams[0]->codecpar);
    nvt_status status = r->reached ? create_part(output, av_gettime(), &r->current, err) : nvt_no_memory(err);
    return status == NVT_OK ? start_part(output, r->current, err) : status;
}

static void *finish_part(void *ending)
{
    part *p = ending;
    if (nvt_file_output.complete(&p->output, &p->error) == NVT_OK)
        nvt_file_output.publish(&p->output, p->whole, &p->error);
    return NULL;
}

static nvt_status account(nvt_output *output, part **ended, nvt_error *err)
{
    output->bytes += (*ended)->output.bytes;
    nvt_status status = (*ended)->error.status == NVT_OK ? NVT_OK : nvt_pass_error(err, &(*ended)->error);
    free_part(ended);
    return status;
}

static nvt_status await_finishing(nvt_output *output, nvt_error *err)
{
    rotation *r = output->state;
    if (!r->finishing)
        return NVT_OK;
    pthread_join(r->finishing->thread, NULL);
    return account(output, &r->finishing, err);
}

static nvt_status retire_previous(nvt_output *output, nvt_error *err)
{
    rotation *r = output->state;
    nvt_status status = r->previous ? await_finishing(output, err) : NVT_OK;
    if (status != NVT_OK || !r->previous)
        return status;
    r->previous->whole = true;
    status = nvt_thread_start(&r->previous->thread, "nvt-finish", finish_part, r->previous, err);
    if (status == NVT_OK)
        FFSWAP(part *, r->finishing, r->previous);
    return status;
}

static bool sound_has_passed(const nvt_output *output)
{
    const rotation *r = output->state;
    for (unsigned i = 1; i < output->stream_list->nb_streams; i++)
        if (output->stream_list->streams[i]->codecpar->codec_type == AVMEDIA_TYPE_AUDIO && r->reached[i] < r->cut)
            return r->pictured > r->cut + MAX_SOUND_LAG;
    return true;
}

static void set_due(nvt_output *output, int64_t time)
{
    rotation *r = output->state;
    int64_t period = llround(fmin(output->settings->new_file_every, 1e9) * AV_TIME_BASE);
    r->due = r->origin + ((time - r->origin) / period + 1) * period;
}

static nvt_status rotate(nvt_output *output, int64_t time, nvt_error *err)
{
    rotation *r = output->state;
    /* A live input's own clock drifts, and leaves out the time that it was away. */
    int64_t date =
        FFMAX(r->current->date + AV_TIME_BASE, output->live_input ? av_gettime() : r->current->date + time - r->cut);
    part *next = NULL;
    nvt_status status = retire_previous(output, err);
    if (status == NVT_OK)
        status = create_part(output, date, &next, err);
    if (status == NVT_OK) {
        next->output.resumption.time = time;
        status = start_part(output, next, err);
    }
    if (status != NVT_OK) {
        free_part(&next);
        return status;
    }
    r->previous = r->current;
    r->current = next;
    r->cut = time;
    set_due(output, time);
    return NVT_OK;
}

static nvt_status write_other(nvt_output *output, AVPacket *packet, nvt_error *err)
{
    rotation *r = output->state;
    int64_t time = r->reached[packet->stream_index] = time_of(output, packet);
    return nvt_file_output.write(&(r->previous && time < r->cut ? r->previous : r->current)->output, packet, err);
}

static nvt_status release_undecided(nvt_output *output, bool all, nvt_error *err)
{
    rotation *r = output->state;
    nvt_status status = NVT_OK;
    while (status == NVT_OK && r->undecided.count > 0) {
        AVPacket *packet = nvt_packet_queue_at(&r->undecided, 0)->packet;
        int64_t time = time_of(output, packet);
        if (!all && time > r->pictured && (time >= r->due || r->origin == INT64_MIN) &&
            !nvt_packet_queue_full(&r->undecided))
            break;
        AVPacket *copy = av_packet_clone(packet);
        status = copy ? write_other(output, copy, err) : nvt_no_memory(err);
        av_packet_free(&copy);
        nvt_packet_queue_drop(&r->undecided, 1);
    }
    return status;
}

static nvt_status write_picture(nvt_output *output, AVPacket *packet, nvt_error *err)
{
    rotation *r = output->state;
    int64_t time = time_of(output, packet);
    if (r->origin == INT64_MIN) {
        r->origin = r->cut = time;
        set_due(output, time);
    }
    r->pictured = FFMAX(r->pictured, time);
    bool key = packet->flags & AV_PKT_FLAG_KEY;
    if (key)
        nvt_sample_entry_update(&r->entry, packet);
    nvt_status status = key && time >= r->due ? rotate(output, time, err) : NVT_OK;
    return status == NVT_OK ? nvt_file_output.write(&r->current->output, packet, err) : status;
}

static nvt_status write_packet(nvt_output *output, AVPacket *packet, nvt_error *err)
{
    rotation *r = output->state;
    nvt_status status = packet->stream_index == 0                     ? write_picture(output, packet, err)
                        : nvt_packet_queue_add(&r->undecided, packet) ? NVT_OK
                                                                      : nvt_no_memory(err);
    if (status == NVT_OK)
        status = release_undecided(output, false, err);
    return status == NVT_OK && r->previous && sound_has_passed(output) ? retire_previous(output, err) : status;
}

static nvt_status complete(nvt_output *output, nvt_error *err)
{
    rotation *r = output->state;
    nvt_status status = release_undecided(output, true, err);
    if (status == NVT_OK)
        status = retire_previous(output, err);
    if (status == NVT_OK)
        status = await_finishing(output, err);
    if (status == NVT_OK)
        status = nvt_file_output.complete(&r->current->output, err);
    output->bytes += r->current->output.bytes;
    return status;
}

static nvt_status publish(nvt_output *output, bool whole, nvt_error *err)
{
    rotation *r = output->state;
    return nvt_file_output.publish(&r->current->output, whole, err);
}

static void destroy(nvt_output *output)
{
    rotation *r = output->state;
    if (output->live_input && r->current && r->undecided.count > 0)
        release_undecided(output, true, NULL);
    await_finishing(output, NULL);
    free_part(&r->previous);
    free_part(&r->current);
    nvt_packet_queue_free(&r->undecided);
    free(r->reached);
    free(r);
}

const nvt_output_ops nvt_rotating_output = {create, start, write_packet, complete, publish, NULL, destroy};
