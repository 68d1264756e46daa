/* HLS and DASH. The muxer writes each file to memory and we store it: it would parse the user's names as patterns, and
 * overlook a full disk. The output of a file is built in a hidden folder; that of live input appears as it grows. */
#include "core/error.h"
#include "core/log.h"
#include "transcode/common/atomic_file.h"
#include "transcode/common/av_compat.h"
#include "transcode/output/muxer.h"
#include "transcode/output/playlist.h"
#include "transcode/output/segment_folder.h"

#include <libavutil/avstring.h>
#include <libavutil/eval.h>

#include <errno.h>
#include <unistd.h>

/* No protocol of libavformat's, so that the muxers rename and remove nothing. */
#define ROOT "segments:/"
#define MANIFEST "manifest.mpd"

typedef struct open_file {
    struct open_file *next;
    AVIOContext *io;
    char name[64];
} open_file;

typedef struct segment_output {
    bool dash;
    char *path;   /* of the playlist */
    char *folder; /* where the segments are now */
    int folders_made;
    bool published;
    AVFormatContext *muxer;
    open_file *files;
    nvt_rendition *renditions;
    char *manifest; /* the DASH muxer's latest */
    bool changed;   /* a playlist has been written since the top one was */
    int error;      /* the first from storing a file */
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

/* How many segments a playlist lists; 0 for all. Players start three from its end. */
static int window_of(const nvt_output *output)
{
    double window = output->settings->window;
    return output->live_input && window >= 0 ? (int)av_clipd(ceil(window / output->container->segment), 3, 1e6) : 0;
}

static char *segment_path(const segment_output *state, int stream, long number, const char *extension)
{
    return av_asprintf("%s/" NVT_STREAM_PREFIX "%d-%05ld%.*s", state->folder, stream, number,
                       (int)strcspn(extension, "\n"), extension);
}

/* Measures the segments of a stream's playlist that are new, and removes as many old ones. A segment outlives its entry
 * by the playlist's length, for players that have read an earlier playlist. */
static void take_stock(const nvt_output *output, int stream, const char *playlist)
{
    const segment_output *state = output->state;
    nvt_rendition *rendition = &state->renditions[stream];
    long kept = 2L * window_of(output) + 1;
    for (const char *at = playlist; (at = strstr(at, "#EXTINF:")); at++) {
        const char *name = strstr(at, "\n" NVT_STREAM_PREFIX), *dash = name ? strchr(name, '-') : NULL;
        char *extension = NULL;
        long number = dash ? strtol(dash + 1, &extension, 10) : -1;
        if (!extension || number < rendition->next_number)
            continue;
        char *path = segment_path(state, stream, number, extension);
        struct stat about;
        bool found = path && stat(path, &about) == 0;
        av_freep(&path);
        if (!found)
            return;
        nvt_segment_size size = {about.st_size, av_strtod(at + strlen("#EXTINF:"), NULL)};
        nvt_rendition_add(rendition, size, output->container->segment);
        rendition->next_number = number + 1;
        if (kept > 1 && number >= kept && (path = segment_path(state, stream, number - kept, extension)))
            unlink(path);
        av_free(path);
    }
}

/* @p data ends in a zero byte, after @p size. */
static int store(nvt_output *output, const char *name, const uint8_t *data, int size)
{
    segment_output *state = output->state;
    if (strcmp(name, MANIFEST) == 0) {
        av_free(state->manifest);
        state->manifest = av_strdup((const char *)data);
        state->changed = true;
        return state->manifest ? 0 : AVERROR(ENOMEM);
    }
    const char *digits = name + strcspn(name, "0123456789");
    unsigned long index = strtoul(digits, NULL, 10);
    if (!*digits || index >= output->stream_list->nb_streams || av_strstart(name, "master", NULL))
        return 0;
    bool playlist = av_match_ext(name, "m3u8");
    if (playlist) {
        take_stock(output, (int)index, (const char *)data);
        state->changed = true;
    }
    if (playlist && state->dash)
        return 0;
    if (av_match_ext(name, "mp4") && (int)index < output->rungs)
        nvt_rendition_read_init(&state->renditions[index], data, size);
    output->bytes += playlist ? 0 : size;
    char *path = av_asprintf("%s/%s", state->folder, name);
    nvt_atomic_file file = {.fd = -1};
    int code = path ? nvt_atomic_file_fill(&file, path, data, size) : AVERROR(ENOMEM);
    if (code == 0)
        code = nvt_atomic_file_publish(&file, path, true);
    nvt_atomic_file_close(&file);
    av_free(path);
    return code;
}

static int open_in_memory(AVFormatContext *muxer, AVIOContext **io, const char *url, int flags, AVDictionary **options)
{
    (void)options;
    const nvt_output *output = muxer->opaque;
    segment_output *state = output->state;
    if (flags != AVIO_FLAG_WRITE)
        return AVERROR(EPERM);
    open_file *file = calloc(1, sizeof *file);
    if (!file || avio_open_dyn_buf(&file->io) < 0) {
        free(file);
        return AVERROR(ENOMEM);
    }
    av_strlcpy(file->name, av_basename(url), sizeof file->name);
    file->next = state->files;
    state->files = file;
    *io = file->io;
    return 0;
}

static void close_file(nvt_output *output, open_file **link)
{
    segment_output *state = output->state;
    open_file *file = *link;
    *link = file->next;
    avio_w8(file->io, 0);
    avio_flush(file->io);
    if (state->error == 0)
        state->error = file->io->error;
    uint8_t *data = NULL;
    int size = avio_close_dyn_buf(file->io, &data);
    if (state->error == 0)
        state->error = data && size > 0 ? store(output, file->name, data, size - 1) : AVERROR(ENOMEM);
    av_free(data);
    free(file);
}

/* A failure is kept to ourselves, since the HLS muxer would answer it by trying again. */
static void close_by_io(AVFormatContext *muxer, AVIOContext *io)
{
    nvt_output *output = muxer->opaque;
    segment_output *state = output->state;
    open_file **link = &state->files;
    while (*link && (*link)->io != io)
        link = &(*link)->next;
    if (*link)
        close_file(output, link);
}

NVT_AV_IO_CLOSE(close_in_memory, close_by_io)

static bool needs_mp4(const nvt_output *output)
{
    bool opus = false;
    for (unsigned i = 0; i < output->stream_list->nb_streams; i++)
        opus |= output->stream_list->streams[i]->codecpar->codec_id == AV_CODEC_ID_OPUS;
    return opus || output->settings->codec != NVT_H264;
}

static void set_hls_options(const nvt_output *output, AVDictionary **options)
{
    int count = (int)output->stream_list->nb_streams;
    for (int i = 0; i < count; i++) {
        char variant[24];
        bool video = i < output->rungs;
        snprintf(variant, sizeof variant, "%s%c:%d", i ? " " : "", video ? 'v' : 'a', video ? i : i - output->rungs);
        av_dict_set(options, "var_stream_map", variant, AV_DICT_APPEND);
    }
    char length[32];
    snprintf(length, sizeof length, "%" PRId64 "us", (int64_t)(output->container->segment * AV_TIME_BASE));
    av_dict_set(options, "hls_time", length, 0);
    av_dict_set_int(options, "hls_list_size", window_of(output), 0);
    if (window_of(output) == 0)
        av_dict_set(options, "hls_playlist_type", output->live_input ? "event" : "vod", 0);
    av_dict_set(options, "hls_flags", "+independent_segments", 0);
    if (!needs_mp4(output)) {
        av_dict_set(options, "hls_segment_filename", ROOT NVT_STREAM_PREFIX "%v-%05d.ts", 0);
        return;
    }
    av_dict_set(options, "hls_segment_type", "fmp4", 0);
    av_dict_set(options, "hls_segment_filename", ROOT NVT_STREAM_PREFIX "%v-%05d.m4s", 0);
    av_dict_set(options, "hls_fmp4_init_filename",
                count > 1 ? NVT_STREAM_PREFIX "%v-init.mp4" : NVT_STREAM_PREFIX "0-init.mp4", 0);
    /* Players ignore edit lists here, so the fragments' own times must keep picture and sound together. */
    av_dict_set(options, "hls_segment_options", "movflags=+frag_discont:use_editlist=0:avoid_negative_ts=disabled", 0);
}

static void set_dash_options(const nvt_output *output, AVDictionary **options)
{
    av_dict_set(options, "adaptation_sets", "id=0,streams=v", 0);
    for (int i = output->rungs; i < (int)output->stream_list->nb_streams; i++) {
        char set[48];
        snprintf(set, sizeof set, " id=%d,streams=%d", i - output->rungs + 1, i);
        av_dict_set(options, "adaptation_sets", set, AV_DICT_APPEND);
    }
    /* It measures from the last cut, so an IDR that comes a frame early must still count. */
    AVRational rate = output->stream_list->streams[0]->avg_frame_rate;
    double segment = output->container->segment, frame = rate.num > 0 ? av_q2d(av_inv_q(rate)) : 0.04;
    char length[32];
    snprintf(length, sizeof length, "%" PRId64 "us",
             (int64_t)(FFMAX(segment - 0.99 * frame, segment / 2) * AV_TIME_BASE));
    av_dict_set(options, "seg_duration", length, 0);
    av_dict_set_int(options, "window_size", window_of(output), 0);
    av_dict_set(options, "dash_segment_type", "mp4", 0);
    av_dict_set(options, "init_seg_name", NVT_STREAM_PREFIX "$RepresentationID$-init.mp4", 0);
    av_dict_set(options, "media_seg_name", NVT_STREAM_PREFIX "$RepresentationID$-$Number%05d$.m4s", 0);
    av_dict_set(options, "hls_playlist", "1", 0); /* not stored: these tell each segment's length */
}

/* The DASH muxer copies languages into its XML unescaped, and refuses rungs whose shapes differ even by rounding. */
static void prepare_dash_stream(AVStream *stream, const AVStream *first)
{
    if (!nvt_playlist_language(stream))
        av_dict_set(&stream->metadata, "language", NULL, 0);
    av_dict_set(&stream->metadata, "role", NULL, 0);
    AVCodecParameters *video = stream->codecpar;
    if (video->codec_type != AVMEDIA_TYPE_VIDEO)
        return;
    AVRational pixel = first->sample_aspect_ratio.num ? first->sample_aspect_ratio : (AVRational){1, 1};
    AVRational shape = av_mul_q(pixel, (AVRational){first->codecpar->width, first->codecpar->height});
    stream->sample_aspect_ratio = video->sample_aspect_ratio =
        av_div_q(shape, (AVRational){video->width, video->height});
}

static nvt_status start(nvt_output *output, nvt_error *err)
{
    segment_output *state = output->state;
    state->renditions = calloc(output->stream_list->nb_streams, sizeof *state->renditions);
    if (!state->renditions)
        return nvt_no_memory(err);
    int code = nvt_muxer_create(output, state->dash ? ROOT MANIFEST : ROOT NVT_STREAM_PREFIX "%v.m3u8", &state->muxer);
    if (code < 0)
        return nvt_output_fail(output, code, err);
    AVFormatContext *muxer = state->muxer;
    muxer->opaque = output;
    muxer->io_open = open_in_memory;
    muxer->NVT_AV_IO_CLOSE_FIELD = close_in_memory;
    for (unsigned i = 0; i < muxer->nb_streams; i++) {
        nvt_rendition_start(&state->renditions[i], muxer->streams[i]->codecpar);
        if (state->dash)
            prepare_dash_stream(muxer->streams[i], muxer->streams[0]);
    }
    AVDictionary *options = NULL;
    (state->dash ? set_dash_options : set_hls_options)(output, &options);
    code = nvt_muxer_start(muxer, &options);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static int stage_playlist(const nvt_output *output, const char *folder, nvt_atomic_file *file)
{
    const segment_output *state = output->state;
    nvt_presentation presentation = {output->stream_list, output->rungs, state->renditions, av_basename(folder)};
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    if (state->dash)
        nvt_print_manifest(&presentation, state->manifest ? state->manifest : "", &text);
    else
        nvt_print_master(&presentation, &text);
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
    int code = folder ? stage_playlist(output, folder, &playlist) : AVERROR(ENOMEM);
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
static bool is_playable(const nvt_output *output)
{
    const segment_output *state = output->state;
    int needed = state->renditions[0].segments > 2 ? output->rungs : (int)output->stream_list->nb_streams;
    for (int i = 0; i < needed; i++)
        if (state->renditions[i].segments == 0)
            return false;
    return true;
}

static nvt_status write_packet(nvt_output *output, AVPacket *packet, nvt_error *err)
{
    segment_output *state = output->state;
    int code = nvt_muxer_write(state->muxer, output, packet);
    if (state->error < 0)
        code = state->error;
    if (code >= 0 && output->live_input && state->changed && is_playable(output))
        code = show(output, state->path);
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static nvt_status complete(nvt_output *output, nvt_error *err)
{
    segment_output *state = output->state;
    int code = av_write_trailer(state->muxer);
    if (state->error < 0)
        code = state->error;
    return code < 0 ? nvt_output_fail(output, code, err) : NVT_OK;
}

static nvt_status publish(nvt_output *output, bool whole, nvt_error *err)
{
    segment_output *state = output->state;
    whole |= state->published;
    char *path = whole ? av_strdup(state->path) : nvt_partial_name(state->path, output->settings);
    if (!path)
        return nvt_no_memory(err);
    nvt_status status = state->published ? NVT_OK : check_names(output, path, err);
    int code = status == NVT_OK ? show(output, path) : 0;
    if (status == NVT_OK && code == 0 && !whole)
        nvt_log(NVT_LOG_NOTICE, "what was done so far is in %s", path);
    av_free(path);
    return code < 0 ? nvt_output_fail(output, code, err) : status;
}

static void destroy(nvt_output *output)
{
    segment_output *state = output->state;
    state->error = AVERROR_EXIT; /* nothing more is stored */
    avformat_free_context(state->muxer);
    while (state->files)
        close_file(output, &state->files);
    if (state->folder && !state->published)
        nvt_segment_folder_remove(state->folder);
    nvt_remove_parents(state->path, state->folders_made);
    av_free(state->manifest);
    av_free(state->folder);
    av_free(state->path);
    free(state->renditions);
    free(state);
}

const nvt_output_ops nvt_segment_output = {create, start, write_packet, complete, publish, destroy};
