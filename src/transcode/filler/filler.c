#include "transcode/filler/filler.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/packet_marks.h"
#include "transcode/filler/still_clip.h"
#include "transcode/video/watermark.h"

/* For how long a picture may be late before the input counts as away. A playlist brings whole segments at a time. */
#define PATIENCE NVT_SECOND
#define PLAYLIST_PATIENCE (20 * NVT_SECOND)

#define MAX_SOUND_LAG (2 * NVT_SECOND) /* behind the picture, before a track counts as away */
#define LEAST_WAIT 2000                /* for the input, so that it is heard even when the job falls behind */

enum { MAX_GROUP = 3000 /* packets */, MAX_RATE = 120 };

typedef struct sound_track {
    int64_t end;        /* of what has been given; AV_NOPTS_VALUE before its first packet */
    bool silent;        /* the last of that was silence */
    bool filling;       /* and more is to follow the picture */
    uint8_t *extradata; /* that came with a packet which was left out; or NULL */
    size_t extradata_size;
} sound_track;

/* Times of the streams are in microseconds, after the shift. */
struct nvt_filler {
    bool holds;
    AVFrame *image; /* until the start; NULL for black */
    nvt_input *input;
    AVRational rate;
    int64_t patience;
    nvt_packet_queue clip;
    nvt_packet_queue ready; /* what one packet or one period has led to */
    AVPacket *made;

    nvt_decoder_state state;       /* after the input's latest picture */
    nvt_packet_queue group;        /* for holding: the packets since its latest key frame */
    nvt_decoder_state group_state; /* before those */

    int64_t shift;
    int64_t end;      /* of all pictures so far */
    int64_t delay;    /* by which the next DTS lies before that */
    bool timed;       /* the input's pictures have times */
    int64_t boundary; /* of the key frame that it came back with, while pictures may lead that; else INT64_MIN */
    sound_track tracks[NVT_MAX_STREAMS];

    int64_t arrived; /* the latest picture, as nvt_now() */
    int64_t waited;  /* for the input since then */
    bool away;
    int64_t epoch;       /* nvt_now() at the streams' time 0; INT64_MIN until it was first away */
    int64_t from, count; /* where the filling began, and its pictures so far */
};

nvt_status nvt_filler_create(const nvt_job_spec *spec, const nvt_cancel *cancel, nvt_filler **filler, nvt_error *err)
{
    const char *choice = spec->settings->when_input_lost;
    if (!nvt_fills_lost_input(spec->settings))
        return NVT_OK;
    nvt_filler *f = *filler = calloc(1, sizeof *f);
    if (!f || !(f->made = av_packet_alloc()))
        return nvt_no_memory(err);
    f->holds = !strcasecmp(choice, "hold");
    nvt_error cause;
    nvt_status status = f->holds || !strcasecmp(choice, "black")
                            ? NVT_OK
                            : nvt_picture_load(spec->settings, choice, cancel, &f->image, &cause);
    return status == NVT_OK ? NVT_OK
                            : nvt_fail(err, status, "when-input-lost takes skip, hold, black or a picture's file: %s",
                                       cause.message);
}

static int64_t periods(const nvt_filler *f, int64_t count)
{
    return av_rescale_q(count, av_inv_q(f->rate), AV_TIME_BASE_Q);
}

/* Under "hold" the black clip shows at once that the codec can be encoded, and serves if no picture is whole. */
nvt_status nvt_filler_start(nvt_filler *f, nvt_input *input, const nvt_probe *probe, nvt_error *err)
{
    f->input = input;
    f->rate = av_q2d(probe->frame_rate) > MAX_RATE ? (AVRational){MAX_RATE, 1} : probe->frame_rate;
    f->patience = (strcmp(input->info.format->iformat->name, "hls") ? PATIENCE : PLAYLIST_PATIENCE) + periods(f, 2);
    f->end = probe->first;
    f->boundary = f->epoch = INT64_MIN;
    f->arrived = nvt_now();
    for (int i = 0; i < NVT_MAX_STREAMS; i++)
        f->tracks[i].end = AV_NOPTS_VALUE;
    nvt_decoder_state_copy(&f->state, &input->skipped);
    AVFrame *picture = av_frame_alloc();
    nvt_status status = picture ? nvt_still_draw(f->image, probe->picture, picture, err) : nvt_no_memory(err);
    if (status == NVT_OK)
        status = nvt_still_encode(picture, f->state.codec, f->rate, &f->clip, err);
    av_frame_free(&picture);
    av_frame_free(&f->image);
    return status;
}

static void set_times(AVPacket *packet, const AVStream *stream, int64_t start, int64_t end)
{
    packet->stream_index = stream->index;
    packet->pts = packet->dts = nvt_ticks(start, stream->time_base);
    packet->duration = nvt_ticks(end, stream->time_base) - packet->pts;
}

/* These functions return false if memory ran out. */
static bool add_silence(nvt_filler *f, int index, int64_t until)
{
    sound_track *track = &f->tracks[index];
    if (until <= track->end)
        return true;
    set_times(f->made, f->input->info.format->streams[index], FFMAX(track->end, until - NVT_MAX_PAUSE), until);
    f->made->flags = NVT_PKT_FLAG_SILENCE;
    track->end = until;
    track->silent = true;
    return nvt_packet_queue_add(&f->ready, f->made);
}

/* Also while pictures come, for an input that has come back without its sound. */
static bool fill_tracks(nvt_filler *f)
{
    bool done = true;
    for (int i = 0; done && i < (int)FFMIN(f->input->info.format->nb_streams, NVT_MAX_STREAMS); i++) {
        sound_track *track = &f->tracks[i];
        if (track->end == AV_NOPTS_VALUE)
            continue;
        track->filling |= f->away || f->end - track->end > MAX_SOUND_LAG;
        done = !track->filling || add_silence(f, i, f->end);
    }
    return done;
}

static void hold_last_picture(nvt_filler *f)
{
    AVFrame *picture = av_frame_alloc();
    nvt_packet_queue clip = {0};
    if (picture && nvt_still_decode(f->input->video->codecpar, &f->group_state, &f->group, picture) &&
        nvt_still_encode(picture, f->state.codec, f->rate, &clip, NULL) == NVT_OK)
        FFSWAP(nvt_packet_queue, f->clip, clip);
    nvt_packet_queue_free(&clip);
    av_frame_free(&picture);
}

static void begin_filling(nvt_filler *f)
{
    nvt_log(NVT_LOG_WARNING, "%s brings no picture; filling in until it does", f->input->info.name);
    if (f->holds)
        hold_last_picture(f);
    /* What an input brings at once as it comes back puts the output ahead of the clock. That is given back here. */
    int64_t epoch = f->arrived - (f->end - periods(f, 1));
    f->epoch = av_clip64(f->epoch, epoch, epoch + f->patience);
    f->away = true;
    f->from = f->end;
    f->count = 0;
}

static bool fill(nvt_filler *f)
{
    if (!f->away)
        begin_filling(f);
    const AVStream *video = f->input->video;
    if (!nvt_still_packet(nvt_packet_queue_at(&f->clip, (size_t)f->count % f->clip.count)->packet, &f->state, f->made))
        return false;
    int64_t start = f->end;
    f->end = f->from + periods(f, ++f->count);
    set_times(f->made, video, start, f->end);
    f->made->dts = nvt_ticks(start - f->delay, video->time_base);
    if (!f->timed)
        f->made->pts = f->made->dts = AV_NOPTS_VALUE;
    return nvt_packet_queue_add(&f->ready, f->made) && fill_tracks(f);
}

static void move_times(const nvt_filler *f, AVPacket *packet, const AVStream *stream)
{
    int64_t ticks = nvt_ticks(f->shift, stream->time_base);
    if (packet->pts != AV_NOPTS_VALUE)
        packet->pts += ticks;
    if (packet->dts != AV_NOPTS_VALUE)
        packet->dts += ticks;
}

/* The clip's headers have taken the place of the input's, so its key frame gets those again. */
static bool restore_headers(const nvt_filler *f, AVPacket *key)
{
    nvt_decoder_state state = {0};
    nvt_decoder_state_copy(&state, &f->state);
    state.extradata_is_new = true;
    if (state.codec == AV_CODEC_ID_MPEG4 && state.extradata && !state.header_count) /* its decoder takes no new one */
        nvt_decoder_state_note(&state, &(AVPacket){.data = state.extradata->data, .size = (int)state.extradata->size});
    bool done = nvt_decoder_state_prime(&state, key, f->made);
    nvt_decoder_state_free(&state);
    av_packet_unref(key);
    av_packet_move_ref(key, f->made);
    return done;
}

static bool end_filling(nvt_filler *f, AVPacket *key)
{
    const AVStream *video = f->input->video;
    int64_t time = nvt_packet_time(key, video), dts = nvt_microseconds(key->dts, video->time_base);
    if (time != AV_NOPTS_VALUE) {
        f->shift = FFMAX(f->end - time, dts == AV_NOPTS_VALUE ? INT64_MIN : f->end - f->delay - dts);
        f->boundary = time + f->shift;
    } else {
        f->shift += f->end - f->from;
    }
    f->away = false;
    nvt_log(NVT_LOG_NOTICE, "%s is back after %.1f s", f->input->info.name, (double)(f->end - f->from) / NVT_SECOND);
    return restore_headers(f, key);
}

static bool keep_for_holding(nvt_filler *f, const AVPacket *packet)
{
    if (packet->flags & AV_PKT_FLAG_KEY) {
        nvt_packet_queue_drop(&f->group, f->group.count);
        nvt_decoder_state_copy(&f->group_state, &f->state);
    } else if (!f->group.count || f->group.count == MAX_GROUP || nvt_packet_queue_full(&f->group)) {
        return true;
    }
    return av_packet_ref(f->made, packet) >= 0 && nvt_packet_queue_add(&f->group, f->made);
}

static void note_picture_times(nvt_filler *f, const AVPacket *packet)
{
    const AVStream *video = f->input->video;
    int64_t time = nvt_packet_time(packet, video), dts = nvt_microseconds(packet->dts, video->time_base);
    f->timed = time != AV_NOPTS_VALUE;
    f->end = FFMAX(f->end, (f->timed ? time : f->end) + periods(f, 1));
    f->delay = dts == AV_NOPTS_VALUE ? 0 : FFMAX(f->end - periods(f, 1) - dts, 0);
    f->arrived = nvt_now();
    f->waited = 0;
}

static bool take_picture(nvt_filler *f, AVPacket *packet)
{
    if (!packet->size)
        return true;
    bool returns = f->away && (packet->flags & AV_PKT_FLAG_KEY);
    if (returns && !end_filling(f, packet))
        return false;
    move_times(f, packet, f->input->video);
    int64_t time = nvt_microseconds(packet->pts, f->input->video->time_base);
    bool leads = !returns && time != AV_NOPTS_VALUE && time < f->boundary; /* and so lacks its references */
    bool used = !f->away && !leads;
    if (used && f->holds && !keep_for_holding(f, packet))
        return false;
    nvt_decoder_state_note(&f->state, packet);
    if (!used)
        return true;
    f->boundary = returns ? f->boundary : INT64_MIN;
    note_picture_times(f, packet);
    if (!nvt_packet_queue_add(&f->ready, packet))
        return false;
    for (int i = 0; returns && i < NVT_MAX_STREAMS; i++)
        f->tracks[i].filling = false;
    return fill_tracks(f);
}

static bool keep_extradata(sound_track *track, const AVPacket *packet)
{
    size_t size;
    const uint8_t *data = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
    if (!data)
        return true;
    av_free(track->extradata);
    track->extradata = av_memdup(data, track->extradata_size = size);
    return track->extradata;
}

static bool hand_on_extradata(sound_track *track, AVPacket *packet)
{
    bool due = track->extradata && !av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL);
    uint8_t *data = due ? av_packet_new_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, track->extradata_size) : NULL;
    if (data)
        memcpy(data, track->extradata, track->extradata_size);
    av_freep(&track->extradata);
    return data || !due;
}

static bool take_other(nvt_filler *f, AVPacket *packet)
{
    const AVStream *stream = f->input->info.format->streams[packet->stream_index];
    move_times(f, packet, stream);
    int64_t time = nvt_packet_time(packet, stream);
    sound_track *track = &f->tracks[stream->index];
    if (f->away)
        return keep_extradata(track, packet);
    if (stream->codecpar->codec_type != AVMEDIA_TYPE_AUDIO || time == AV_NOPTS_VALUE)
        return nvt_packet_queue_add(&f->ready, packet);
    track->filling = false;
    if (track->silent && time < track->end)
        return keep_extradata(track, packet);
    if (track->silent && !add_silence(f, stream->index, time))
        return false;
    track->silent = false;
    track->end = time + nvt_microseconds(packet->duration, stream->time_base);
    return hand_on_extradata(track, packet) && nvt_packet_queue_add(&f->ready, packet);
}

static nvt_status step(nvt_filler *f, AVPacket *packet, nvt_error *err)
{
    int64_t asked = nvt_now(), due = f->away ? f->epoch + f->end : asked + f->patience - f->waited;
    nvt_status status = nvt_input_read_until(f->input, FFMAX(due, asked + LEAST_WAIT), packet, err);
    f->waited += nvt_now() - asked;
    if (status != NVT_OK && status != NVT_AGAIN)
        return status;
    bool done = status == NVT_AGAIN                              ? fill(f)
                : packet->stream_index == f->input->video->index ? take_picture(f, packet)
                                                                 : take_other(f, packet);
    av_packet_unref(packet);
    return done ? NVT_OK : nvt_no_memory(err);
}

nvt_status nvt_filler_read(nvt_filler *f, AVPacket *packet, nvt_error *err)
{
    nvt_status status = NVT_OK;
    while (status == NVT_OK && !f->ready.count)
        status = step(f, packet, err);
    if (status == NVT_OK)
        nvt_packet_queue_take(&f->ready, packet);
    return status;
}

bool nvt_filler_drain(nvt_filler *f, AVPacket *packet)
{
    f->away = true;
    if (!fill_tracks(f) || !f->ready.count)
        return false;
    nvt_packet_queue_take(&f->ready, packet);
    return true;
}

bool nvt_filler_is_filling(const nvt_filler *f)
{
    return f && f->away;
}

void nvt_filler_close(nvt_filler **filler)
{
    nvt_filler *f = *filler;
    if (!f)
        return;
    av_frame_free(&f->image);
    av_packet_free(&f->made);
    for (int i = 0; i < NVT_MAX_STREAMS; i++)
        av_free(f->tracks[i].extradata);
    nvt_packet_queue_free(&f->clip);
    nvt_packet_queue_free(&f->ready);
    nvt_packet_queue_free(&f->group);
    nvt_decoder_state_free(&f->state);
    nvt_decoder_state_free(&f->group_state);
    free(f);
    *filler = NULL;
}
