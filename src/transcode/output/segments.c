/* HLS and DASH. The output of a file is built in a hidden folder; that of live input appears as it grows. */
#include "core/error.h"
#include "core/log.h"
#include "transcode/common/atomic_file.h"
#include "transcode/output/dash.h"
#include "transcode/output/earlier_run.h"
#include "transcode/output/hls.h"
#include "transcode/output/output.h"
#include "transcode/output/segment_folder.h"
#include "transcode/output/segmenter.h"
#include "transcode/output/webvtt.h"

#include <libavutil/avstring.h>
#include <libavutil/time.h>

#include <errno.h>
#include <math.h>
#include <unistd.h>

enum { HLS, DASH, KINDS };

typedef struct stream_state {
    nvt_segmenter segmenter;
    bool is_text; /* then it has cues, and its segmenter stays idle */
    AVBPrint cues;
    uint8_t *header; /* the first initialisation segment */
    int header_size;
    bool changed; /* since its playlist was written */
} stream_state;

typedef struct segment_output {
    char *playlists[KINDS]; /* the paths of those that are wanted */
    const char *path;       /* of the first, which the folder is named after */
    char *folder;           /* where the segments are now */
    int lock;               /* on that */
    int folders_made;
    bool published, changed;
    bool continues; /* what an earlier run has left */
    bool started, finished;
    nvt_presentation presentation;
    stream_state *streams;
    int count;
    nvt_copy_cuts cuts;
    int64_t keys;    /* of the first rung */
    double last_key; /* seconds */
    int error;       /* the first, after which nothing more is stored */
} segment_output;

static char *folder_for(const nvt_output *output, const char *playlist)
{
    return nvt_segment_folder_name(playlist, output->companion ? "cmaf" : output->container->format->name);
}

static const char *first_of(char *const paths[KINDS])
{
    return paths[HLS] ? paths[HLS] : paths[DASH];
}

static nvt_status check_names(const nvt_output *output, char *const paths[KINDS], nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (int kind = 0; kind < KINDS && status == NVT_OK; kind++)
        status = paths[kind] ? nvt_check_output(paths[kind], output->settings, err) : NVT_OK;
    if (status != NVT_OK)
        return status;
    char *folder = folder_for(output, first_of(paths));
    status = folder ? nvt_segment_folder_check(folder, output->settings, err) : nvt_no_memory(err);
    av_free(folder);
    return status;
}

/* Goes on in the folder that is there. */
static nvt_status reopen(nvt_output *output, nvt_error *err)
{
    segment_output *state = output->state;
    state->published = state->continues = true;
    state->folder = folder_for(output, state->path);
    if (!state->folder)
        return nvt_no_memory(err);
    return access(state->folder, W_OK) == 0
               ? nvt_segment_folder_lock(state->folder, &state->lock, err)
               : nvt_fail(err, NVT_ERR_OUTPUT,
                          "cannot go on with %s: its segments are not in %s, or cannot be written; "
                          "to start anew, use --overwrite and not --append",
                          state->path, state->folder);
}

static nvt_status create(nvt_output *output, nvt_error *err)
{
    segment_output *state = output->state = calloc(1, sizeof *state);
    if (!state)
        return nvt_no_memory(err);
    state->lock = -1;
    int own = strcmp(output->container->format->name, "dash") == 0 ? DASH : HLS;
    state->playlists[own] = output->name;
    state->playlists[!own] = output->companion;
    state->path = first_of(state->playlists);
    if ((output->settings->append || output->was_shown) && access(state->path, F_OK) == 0)
        return reopen(output, err);
    state->folder = nvt_temporary_name(state->path);
    nvt_status status = state->folder ? check_names(output, state->playlists, err) : nvt_no_memory(err);
    if (status != NVT_OK)
        return status;
    int code = nvt_make_parents(state->path, &state->folders_made);
    if (code == 0 && mkdir(state->folder, ACCESSPERMS) != 0)
        code = AVERROR(errno);
    return code < 0 ? nvt_output_fail(output, code, err) : nvt_segment_folder_lock(state->folder, &state->lock, err);
}

static int replace_file(const char *path, const void *data, size_t size)
{
    nvt_atomic_file file = {.fd = -1};
    int code = nvt_atomic_file_fill(&file, path, data, size);
    if (code == 0)
        code = nvt_atomic_file_publish(&file, path, true);
    nvt_atomic_file_close(&file);
    return code;
}

/* What came of live input is shown even after a write that failed, so none of its files may be half-written. */
static int store_file(const segment_output *state, const char *name, const void *data, size_t size)
{
    char *path = av_asprintf("%s/%s", state->folder, name);
    bool may_be_read = state->published || state->presentation.live;
    int code = path ? (may_be_read ? replace_file : nvt_segment_folder_put)(path, data, size) : AVERROR(ENOMEM);
    av_free(path);
    return code;
}

static bool remove_file(const segment_output *state, const char *name)
{
    char *path = av_asprintf("%s/%s", state->folder, name);
    bool removed = path && unlink(path) == 0;
    av_free(path);
    return removed;
}

/* A DASH representation has one header. When the parameter sets change, it is made to allow them in the samples. */
static int store_header(nvt_output *output, nvt_segmenter *from, const uint8_t *data, int size)
{
    segment_output *state = output->state;
    stream_state *stream = &state->streams[from->rendition->stream->index];
    char name[NVT_FILE_NAME_SIZE];
    int code = 0;
    if (state->playlists[DASH] && stream->header && from->entry.changes > 0) {
        nvt_sample_entry_allow_in_band(stream->header, stream->header_size);
        nvt_header_name(from->rendition, 1, name);
        code = store_file(state, name, stream->header, stream->header_size);
    }
    if (code < 0 || (stream->header && !state->playlists[HLS]))
        return code;
    if (!stream->header && !(stream->header = av_memdup(data, stream->header_size = size)))
        return AVERROR(ENOMEM);
    output->bytes += size;
    nvt_header_name(from->rendition, from->header, name);
    return store_file(state, name, data, size);
}

/* The first header stays, since DASH has no other. */
static void move_window(segment_output *state, nvt_rendition *r)
{
    int old = nvt_rendition_slide(r, &state->presentation);
    for (int i = 0; i < old; i++) {
        char name[NVT_FILE_NAME_SIZE];
        nvt_segment_name(r, i, name);
        remove_file(state, name);
        for (int header = r->segments[i + 1].header - 1; header > 1; header--) {
            nvt_header_name(r, header, name);
            if (!remove_file(state, name))
                break;
        }
    }
    nvt_rendition_forget(r, old);
}

/* A live segment is listed once all rungs have it, so that none is ahead when a later run goes on with them. */
static void list_shared_segments(segment_output *state)
{
    nvt_presentation *p = &state->presentation;
    double reached = INFINITY;
    for (int i = 0; i < p->rungs && p->live && !p->ended; i++)
        reached = fmin(reached, nvt_rendition_end(&p->renditions[i]));
    for (int i = 0; i < p->rungs; i++) {
        nvt_rendition *r = &p->renditions[i];
        int withheld = 0, most = FFMIN(state->streams[i].segmenter.written, r->count - r->unlisted);
        while (withheld < most && nvt_rendition_seconds(r, r->segments[r->count - 1 - withheld].start) >= reached)
            withheld++;
        state->streams[i].changed |= withheld != r->withheld;
        r->withheld = withheld;
        if (r->count > 0)
            move_window(state, r);
    }
}

static int store(nvt_segmenter *from, const nvt_segment *segment, const uint8_t *data, int size)
{
    nvt_output *output = from->user;
    segment_output *state = output->state;
    nvt_presentation *p = &state->presentation;
    nvt_rendition *r = from->rendition;
    if (!segment)
        return store_header(output, from, data, size);
    if (!nvt_rendition_add(r, *segment))
        return AVERROR(ENOMEM);
    char name[NVT_FILE_NAME_SIZE];
    nvt_segment_name(r, r->count - 1, name);
    int code = store_file(state, name, data, size);
    if (code < 0) {
        r->count--;
        return code;
    }
    output->bytes += size;
    nvt_rendition_measure(r, (nvt_segment_size){size, nvt_rendition_seconds(r, segment->duration)}, p->segment);
    if (!state->streams[r->stream->index].is_text)
        p->target = FFMAX(p->target, (int)lround(fmin(r->longest, 1e9)));
    if (r->stream->index < p->rungs)
        list_shared_segments(state);
    else
        move_window(state, r);
    state->changed = state->streams[r->stream->index].changed = true;
    return 0;
}

static bool needs_mp4(const nvt_output *output)
{
    bool opus = false;
    for (unsigned i = 0; i < output->stream_list->nb_streams; i++)
        opus |= output->stream_list->streams[i]->codecpar->codec_id == AV_CODEC_ID_OPUS;
    return opus || output->container->fragments;
}

/* The longest that a segment can get, rounded: it ends with the first picture of all rungs after its time is up. */
static int live_target(const nvt_output *output)
{
    double segment = output->container->segment, longest = segment + NVT_LATEST_IDR;
    AVRational rate = output->stream_list->streams[0]->avg_frame_rate;
    for (int i = 1; i < output->rungs && output->copy_rung < 0; i++)
        rate = av_gcd_q(rate, output->stream_list->streams[i]->avg_frame_rate, INT_MAX, rate);
    if (rate.num > 0 && rate.den > 0)
        longest = fmax(longest, ceil(segment * av_q2d(rate) - 1e-6) / av_q2d(rate));
    return (int)av_clipd(round(longest), 1, 1e9);
}

/* The new segments follow those of the earlier run: in DASH, at their place on the wall's clock. */
static nvt_status take_up(nvt_output *output, nvt_error *err)
{
    segment_output *state = output->state;
    nvt_presentation *p = &state->presentation;
    nvt_earlier_run earlier = {state->playlists[HLS], state->playlists[DASH], state->folder, needs_mp4(output), 0};
    nvt_status status = nvt_earlier_run_read(&earlier, p, err);
    for (int i = 0; i < state->count && status == NVT_OK; i++) {
        stream_state *stream = &state->streams[i];
        const nvt_rendition *r = &p->renditions[i];
        stream->changed = true; /* its playlist may have an end */
        if (r->count > 0 && state->playlists[DASH])
            stream->header = nvt_earlier_header(&earlier, r, &stream->header_size);
        int code = nvt_segmenter_follow(&stream->segmenter, earlier.end - output->resumption.time, stream->header,
                                        stream->header_size);
        status = code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
    }
    return status;
}

static int start_stream(stream_state *stream)
{
    stream->is_text = stream->segmenter.rendition->stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE;
    if (!stream->is_text)
        return nvt_segmenter_start(&stream->segmenter);
    nvt_webvtt_start(&stream->cues);
    return 0;
}

/* Subtitles are one file, as long as the video. */
static int finish_stream(stream_state *stream, const nvt_rendition *video)
{
    if (!stream->is_text)
        return nvt_segmenter_finish(&stream->segmenter);
    if (!av_bprint_is_complete(&stream->cues))
        return AVERROR(ENOMEM);
    if (video->count == 0)
        return 0;
    const nvt_segment *first = &video->segments[0], *last = &video->segments[video->count - 1];
    nvt_segment whole = {.start = first->start, .duration = last->start + last->duration - first->start};
    stream->segmenter.rendition->time_base = video->time_base;
    return store(&stream->segmenter, &whole, (const uint8_t *)stream->cues.str, (int)stream->cues.len);
}

static nvt_status start(nvt_output *output, nvt_error *err)
{
    segment_output *state = output->state;
    int count = (int)output->stream_list->nb_streams;
    double segment = output->container->segment, window = output->settings->window;
    nvt_presentation *p = &state->presentation;
    *p = (nvt_presentation){
        .stream_list = output->stream_list,
        .rungs = output->rungs,
        .renditions = calloc(count, sizeof *p->renditions),
        .segment = segment,
        .target = output->live_input ? live_target(output) : 1,
        .window = output->live_input && window >= 0 ? (int)av_clipd(ceil(window / segment), 3, 1e6) : 0,
        .live = output->live_input,
        .grows = output->live_input || output->settings->append,
        .began = av_gettime(),
    };
    state->streams = calloc(count, sizeof *state->streams);
    if (!p->renditions || !state->streams)
        return nvt_no_memory(err);
    state->count = count;
    for (int i = 0; i < count; i++) {
        p->renditions[i] = (nvt_rendition){.stream = output->stream_list->streams[i], .first = !state->playlists[HLS]};
        state->streams[i].segmenter =
            (nvt_segmenter){.rendition = &p->renditions[i],
                            .presentation = p,
                            .fragments = needs_mp4(output),
                            .origin = NVT_SEGMENT_ORIGIN * (int64_t)AV_TIME_BASE - output->resumption.time,
                            .grid = i < p->rungs ? output->resumption.first_pts : 0,
                            .leads = p->rungs == 1 || i == output->copy_rung,
                            .cuts = i < p->rungs && output->copy_rung >= 0 ? &state->cuts : NULL,
                            .store = store,
                            .user = output};
    }
    for (int i = 0; i < count && state->error >= 0; i++)
        state->error = start_stream(&state->streams[i]);
    if (state->error < 0)
        return nvt_output_fail(output, state->error, err);
    nvt_status status = state->continues ? take_up(output, err) : NVT_OK;
    state->started = status == NVT_OK;
    return status;
}

static int store_media_playlists(segment_output *state)
{
    int code = 0;
    for (int i = 0; i < state->count && code == 0 && state->playlists[HLS]; i++) {
        const nvt_rendition *r = &state->presentation.renditions[i];
        if (r->count == 0 || !(state->streams[i].changed || state->presentation.ended))
            continue;
        char name[NVT_FILE_NAME_SIZE];
        snprintf(name, sizeof name, NVT_STREAM_PREFIX "%d.m3u8", i);
        AVBPrint text;
        av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
        nvt_hls_print_media(&state->presentation, r, &text);
        code = av_bprint_is_complete(&text) ? store_file(state, name, text.str, text.len) : AVERROR(ENOMEM);
        av_bprint_finalize(&text, NULL);
        state->streams[i].changed = false;
    }
    return code;
}

static int stage_playlist(segment_output *state, int kind, const char *folder, nvt_atomic_file *file)
{
    nvt_presentation presentation = state->presentation;
    presentation.folder = av_basename(folder);
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    (kind == DASH ? nvt_dash_print : nvt_hls_print_master)(&presentation, &text);
    int code =
        av_bprint_is_complete(&text) ? nvt_atomic_file_fill(file, state->path, text.str, text.len) : AVERROR(ENOMEM);
    av_bprint_finalize(&text, NULL);
    return code;
}

/* The segments get their place first, so that a playlist never names one that is missing. */
static int show(nvt_output *output, char *const paths[KINDS])
{
    segment_output *state = output->state;
    bool replace = state->published || output->settings->overwrite;
    char *folder = folder_for(output, first_of(paths));
    nvt_atomic_file files[KINDS] = {{.fd = -1}, {.fd = -1}};
    int code = folder ? 0 : AVERROR(ENOMEM);
    if (code == 0 && !state->published)
        code = nvt_segment_folder_sync(state->folder);
    for (int kind = 0; kind < KINDS && code == 0; kind++)
        code = paths[kind] ? stage_playlist(state, kind, folder, &files[kind]) : 0;
    if (code == 0 && !state->published) {
        code = nvt_segment_folder_move(state->folder, folder, replace);
        if (code == 0)
            FFSWAP(char *, state->folder, folder);
    }
    for (int kind = 0; kind < KINDS; kind++) {
        if (code == 0 && paths[kind])
            code = nvt_atomic_file_publish(&files[kind], paths[kind], replace);
        nvt_atomic_file_close(&files[kind]);
    }
    av_free(folder);
    state->published |= code == 0;
    output->was_shown |= code == 0 && paths[!paths[HLS]] == state->path;
    state->changed = false;
    return code;
}

/* Until then a rung's codec may not be known, even where an earlier run has left segments. */
static bool has_all_rungs(const segment_output *state)
{
    for (int i = 0; i < state->presentation.rungs; i++)
        if (state->streams[i].segmenter.written == 0)
            return false;
    return true;
}

/* Sound that has not begun is waited for, for two more segments. */
static bool is_playable(const segment_output *state)
{
    const nvt_presentation *p = &state->presentation;
    for (int i = p->rungs; i < state->count && state->streams[0].segmenter.written <= 2; i++)
        if (state->streams[i].segmenter.written == 0)
            return false;
    return has_all_rungs(state);
}

/* A segment may run on for as long as the input's key frames lie apart, which is known before a playlist is shown. */
static void allow_for_key_frames(segment_output *state, const AVPacket *key)
{
    nvt_presentation *p = &state->presentation;
    double time = (double)key->pts * av_q2d(p->stream_list->streams[0]->time_base);
    if (state->keys++ > 0 && !state->published)
        p->target = FFMAX(p->target, (int)lround(fmin(p->segment + time - state->last_key, 1e9)));
    state->last_key = time;
}

static nvt_status write_packet(nvt_output *output, AVPacket *packet, nvt_error *err)
{
    segment_output *state = output->state;
    stream_state *stream = &state->streams[packet->stream_index];
    if (stream->is_text) {
        nvt_webvtt_add(&stream->cues, packet, stream->segmenter.rendition->stream->time_base);
        return NVT_OK;
    }
    if (output->copy_rung >= 0 && output->live_input && packet->stream_index == 0 && (packet->flags & AV_PKT_FLAG_KEY))
        allow_for_key_frames(state, packet);
    int code = nvt_segmenter_write(&stream->segmenter, packet);
    if (code >= 0 && output->live_input && state->changed && is_playable(state)) {
        code = store_media_playlists(state);
        if (code >= 0)
            code = show(output, state->playlists);
    }
    state->error = code;
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

/* A live playlist that is to go on gets no end, so that its players wait. */
static int end_streams(nvt_output *output, bool failed)
{
    segment_output *state = output->state;
    for (int i = 0; i < state->count && state->error >= 0; i++)
        state->error = finish_stream(&state->streams[i], &state->presentation.renditions[0]);
    bool interrupted = output->live_input && state->published && (failed || nvt_cancelled(output->cancel));
    state->presentation.ended = !interrupted || !(output->settings->append || (output->retried && state->error < 0));
    state->finished = true;
    list_shared_segments(state);
    return store_media_playlists(state);
}

static nvt_status complete(nvt_output *output, nvt_error *err)
{
    segment_output *state = output->state;
    int code = end_streams(output, false);
    code = state->error < 0 ? state->error : code;
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static nvt_status publish_as(nvt_output *output, char *const paths[KINDS], nvt_error *err)
{
    const segment_output *state = output->state;
    nvt_status status = state->published ? NVT_OK : check_names(output, paths, err);
    int code = status == NVT_OK ? show(output, paths) : 0;
    return code < 0 ? nvt_output_fail(output, code, err) : status;
}

static nvt_status publish(nvt_output *output, bool whole, nvt_error *err)
{
    segment_output *state = output->state;
    if (whole || state->published)
        return publish_as(output, state->playlists, err);
    char *paths[KINDS] = {0};
    nvt_status status = NVT_OK;
    for (int kind = 0; kind < KINDS; kind++)
        if (state->playlists[kind] && !(paths[kind] = nvt_partial_name(state->playlists[kind])))
            status = nvt_no_memory(err);
    if (status == NVT_OK)
        status = publish_as(output, paths, err);
    if (status == NVT_OK)
        nvt_log(NVT_LOG_NOTICE, "what was done so far is in %s", first_of(paths));
    av_free(paths[HLS]);
    av_free(paths[DASH]);
    return status;
}

/* What came of live input is kept, whatever ended the job. */
static void salvage(nvt_output *output)
{
    segment_output *state = output->state;
    if (!state->finished)
        end_streams(output, true);
    if (has_all_rungs(state))
        publish(output, false, NULL);
}

static void destroy(nvt_output *output)
{
    segment_output *state = output->state;
    if (output->live_input && state->started && (!state->finished || state->changed))
        salvage(output);
    for (int i = 0; i < state->count; i++) {
        nvt_segmenter_free(&state->streams[i].segmenter);
        av_free(state->streams[i].header);
        if (state->streams[i].is_text)
            av_bprint_finalize(&state->streams[i].cues, NULL);
        av_free(state->presentation.renditions[i].segments);
    }
    if (state->folder && !state->published)
        nvt_segment_folder_remove(state->folder);
    nvt_segment_folder_unlock(&state->lock);
    nvt_remove_parents(state->path, state->folders_made);
    av_free(state->folder);
    free(state->streams);
    free(state->presentation.renditions);
    free(state);
}

const nvt_output_ops nvt_segment_output = {create, start, write_packet, complete, publish, NULL, destroy};
