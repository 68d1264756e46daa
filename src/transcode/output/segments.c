/* HLS and DASH. The output of a file is built in a hidden folder; that of live input appears as it grows. */
#include "core/error.h"
#include "core/log.h"
#include "transcode/common/atomic_file.h"
#include "transcode/output/dash.h"
#include "transcode/output/hls.h"
#include "transcode/output/output.h"
#include "transcode/output/segment_folder.h"
#include "transcode/output/segmenter.h"

#include <libavutil/avstring.h>
#include <libavutil/time.h>

#include <errno.h>
#include <math.h>
#include <unistd.h>

typedef struct stream_state {
    nvt_segmenter segmenter;
    uint8_t *header; /* the first initialisation segment */
    int header_size;
    bool changed; /* since its playlist was written */
} stream_state;

typedef struct segment_output {
    bool dash;
    char *path;   /* of the playlist */
    char *folder; /* where the segments are now */
    int folders_made;
    bool published, changed;
    nvt_presentation presentation;
    stream_state *streams;
    int count;
    int error; /* the first, after which nothing more is stored */
} segment_output;

static char *folder_for(const nvt_output *output, const char *playlist)
{
    return nvt_segment_folder_name(playlist, output->container->format->name);
}

static nvt_status check_names(const nvt_output *output, const char *playlist, nvt_error *err)
{
    nvt_status status = nvt_check_output(playlist, output->settings, err);
    if (status != NVT_OK)
        return status;
    char *folder = folder_for(output, playlist);
    status = folder ? nvt_segment_folder_check(folder, output->settings, err) : nvt_no_memory(err);
    av_free(folder);
    return status;
}

static nvt_status create(nvt_output *output, nvt_error *err)
{
    segment_output *state = output->state = calloc(1, sizeof *state);
    if (!state)
        return nvt_no_memory(err);
    state->dash = strcmp(output->container->format->name, "dash") == 0;
    state->path = av_strdup(output->name);
    state->folder = nvt_temporary_name(output->name);
    if (!state->path || !state->folder)
        return nvt_no_memory(err);
    nvt_status status = check_names(output, state->path, err);
    if (status != NVT_OK)
        return status;
    int code = nvt_make_parents(state->path, &state->folders_made);
    if (code == 0 && mkdir(state->folder, ACCESSPERMS) != 0)
        code = AVERROR(errno);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static int store_file(const segment_output *state, const char *name, const void *data, size_t size)
{
    char *path = av_asprintf("%s/%s", state->folder, name);
    nvt_atomic_file file = {.fd = -1};
    int code = path ? nvt_atomic_file_fill(&file, path, data, size) : AVERROR(ENOMEM);
    if (code == 0)
        code = nvt_atomic_file_publish(&file, path, true);
    nvt_atomic_file_close(&file);
    av_free(path);
    return code;
}

static void remove_file(const segment_output *state, const char *name)
{
    char *path = av_asprintf("%s/%s", state->folder, name);
    if (path)
        unlink(path);
    av_free(path);
}

/* A DASH representation has one header. When the parameter sets change, it is made to allow them in the samples. */
static int store_header(nvt_output *output, nvt_segmenter *from, uint8_t *data, int size)
{
    segment_output *state = output->state;
    stream_state *stream = &state->streams[from->rendition->stream->index];
    char name[NVT_FILE_NAME_SIZE];
    if (state->dash && stream->header) {
        nvt_sample_entry_allow_in_band(stream->header, stream->header_size);
        nvt_header_name(from->rendition, 1, name);
        return store_file(state, name, stream->header, stream->header_size);
    }
    if (state->dash && !(stream->header = av_memdup(data, stream->header_size = size)))
        return AVERROR(ENOMEM);
    output->bytes += size;
    nvt_header_name(from->rendition, from->header, name);
    return store_file(state, name, data, size);
}

static int store(nvt_segmenter *from, const nvt_segment *segment, uint8_t *data, int size)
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
    p->target = FFMAX(p->target, (int)lround(fmin(r->longest, 1e9)));
    int old = nvt_rendition_slide(r, p);
    for (int i = 0; i < old; i++) {
        nvt_segment_name(r, i, name);
        remove_file(state, name);
    }
    nvt_rendition_forget(r, old);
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

/* The longest that a segment can get, rounded: it ends with the first picture after its time is up. */
static int live_target(const nvt_output *output)
{
    double segment = output->container->segment, longest = segment + NVT_LATEST_IDR;
    AVRational rate = output->stream_list->streams[0]->avg_frame_rate;
    if (rate.num > 0 && rate.den > 0)
        longest = fmax(longest, ceil(segment * av_q2d(rate) - 1e-6) / av_q2d(rate));
    return (int)av_clipd(round(longest), 1, 1e9);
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
        .began = av_gettime(),
    };
    state->streams = calloc(count, sizeof *state->streams);
    if (!p->renditions || !state->streams)
        return nvt_no_memory(err);
    state->count = count;
    for (int i = 0; i < count && state->error >= 0; i++) {
        p->renditions[i] = (nvt_rendition){.stream = output->stream_list->streams[i], .first = state->dash};
        state->streams[i].segmenter = (nvt_segmenter){.rendition = &p->renditions[i],
                                                      .presentation = p,
                                                      .fragments = needs_mp4(output),
                                                      .origin = (int64_t)NVT_SEGMENT_ORIGIN * AV_TIME_BASE,
                                                      .store = store,
                                                      .user = output};
        state->error = nvt_segmenter_start(&state->streams[i].segmenter);
    }
    return state->error < 0 ? nvt_output_fail(output, state->error, err) : NVT_OK;
}

static int store_media_playlists(segment_output *state)
{
    int code = 0;
    for (int i = 0; i < state->count && code == 0 && !state->dash; i++) {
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

static int stage_playlist(segment_output *state, const char *folder, nvt_atomic_file *file)
{
    nvt_presentation presentation = state->presentation;
    presentation.folder = av_basename(folder);
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    (state->dash ? nvt_dash_print : nvt_hls_print_master)(&presentation, &text);
    int code =
        av_bprint_is_complete(&text) ? nvt_atomic_file_fill(file, state->path, text.str, text.len) : AVERROR(ENOMEM);
    av_bprint_finalize(&text, NULL);
    return code;
}

/* The segments get their place first, so that the playlist never names one that is missing. */
static int show(nvt_output *output, const char *path)
{
    segment_output *state = output->state;
    bool replace = state->published || output->settings->overwrite;
    char *folder = folder_for(output, path);
    nvt_atomic_file playlist = {.fd = -1};
    int code = folder ? stage_playlist(state, folder, &playlist) : AVERROR(ENOMEM);
    if (code == 0 && !state->published) {
        code = nvt_segment_folder_move(state->folder, folder, replace);
        if (code == 0)
            FFSWAP(char *, state->folder, folder);
    }
    if (code == 0)
        code = nvt_atomic_file_publish(&playlist, path, replace);
    nvt_atomic_file_close(&playlist);
    av_free(folder);
    state->published |= code == 0;
    state->changed = false;
    return code;
}

/* Sound that has not begun is waited for, for two more segments. */
static bool is_playable(const segment_output *state)
{
    const nvt_presentation *p = &state->presentation;
    int needed = p->renditions[0].count > 2 ? p->rungs : state->count;
    for (int i = 0; i < needed; i++)
        if (p->renditions[i].count == 0)
            return false;
    return true;
}

static nvt_status write_packet(nvt_output *output, AVPacket *packet, nvt_error *err)
{
    segment_output *state = output->state;
    int code = nvt_segmenter_write(&state->streams[packet->stream_index].segmenter, packet);
    if (code >= 0 && output->live_input && state->changed && is_playable(state)) {
        code = store_media_playlists(state);
        if (code >= 0)
            code = show(output, state->path);
    }
    state->error = code;
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static int end_streams(segment_output *state)
{
    for (int i = 0; i < state->count && state->error >= 0; i++)
        state->error = nvt_segmenter_finish(&state->streams[i].segmenter);
    state->presentation.ended = true;
    return store_media_playlists(state);
}

static nvt_status complete(nvt_output *output, nvt_error *err)
{
    segment_output *state = output->state;
    int code = end_streams(state);
    code = state->error < 0 ? state->error : code;
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static nvt_status publish(nvt_output *output, bool whole, nvt_error *err)
{
    segment_output *state = output->state;
    whole |= state->published;
    char *path = whole ? av_strdup(state->path) : nvt_partial_name(state->path);
    if (!path)
        return nvt_no_memory(err);
    nvt_status status = state->published ? NVT_OK : check_names(output, path, err);
    int code = status == NVT_OK ? show(output, path) : 0;
    if (status == NVT_OK && code == 0 && !whole)
        nvt_log(NVT_LOG_NOTICE, "what was done so far is in %s", path);
    av_free(path);
    return code < 0 ? nvt_output_fail(output, code, err) : status;
}

/* What came of live input is kept, whatever ended the job. */
static void salvage(nvt_output *output)
{
    segment_output *state = output->state;
    if (!state->presentation.ended)
        end_streams(state);
    if (state->presentation.renditions[0].count > 0)
        publish(output, false, NULL);
}

static void destroy(nvt_output *output)
{
    segment_output *state = output->state;
    if (output->live_input && state->count > 0 && (!state->presentation.ended || state->changed))
        salvage(output);
    for (int i = 0; i < state->count; i++) {
        nvt_segmenter_free(&state->streams[i].segmenter);
        av_free(state->streams[i].header);
        av_free(state->presentation.renditions[i].segments);
    }
    if (state->folder && !state->published)
        nvt_segment_folder_remove(state->folder);
    nvt_remove_parents(state->path, state->folders_made);
    av_free(state->folder);
    av_free(state->path);
    free(state->streams);
    free(state->presentation.renditions);
    free(state);
}

const nvt_output_ops nvt_segment_output = {create, start, write_packet, complete, publish, NULL, destroy};
