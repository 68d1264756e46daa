#include "transcode/video/frame_source.h"
#include "transcode/common/caller_frame.h"

#include "core/error.h"
#include "transcode/common/av_compat.h"
#include "transcode/video/frame_import.h"
#include "transcode/video/frame_rate.h"
#include "transcode/video/nvdec.h"
#include "transcode/video/telecine.h"

typedef struct held_picture {
    nvt_frame *frame; /* NULL if there is none */
    AVFrame *decoded; /* blank if there is none */
    nvt_field field;
} held_picture;

struct nvt_frame_source {
    const nvt_video_params *video;
    nvt_time_range range;
    int64_t final_to; /* the end of the job's whole range, of which this may be a chunk */
    nvt_decoder *decoder;
    nvt_telecine *telecine;  /* or NULL */
    nvt_user_filter *filter; /* or NULL */
    nvt_picture_feed feed;   /* the last of those three */
    nvt_frame_importer importer;
    int64_t released; /* the time before which no picture is needed again */

    nvt_frame *previous;  /* kept only if it is interlaced; it may lie before the range */
    nvt_frame *following; /* the picture after the range, if the last within it is interlaced */
    held_picture current, next;
    bool lent;       /* the caller has had current */
    bool second_due; /* but not yet its second field */
    bool ended;      /* the stream or the range has no more pictures to decode */
    nvt_picture_mark opening, closing;

    int width, height;  /* of the latest picture */
    double widening;    /* likewise */
    bool deinterlacing; /* some picture was interlaced */
};

static void set_range(nvt_frame_source *s, nvt_time_range range)
{
    s->range = range;
    s->final_to = range.to;
    s->width = 0;
    s->deinterlacing = s->video->interlaced || s->video->telecine;
    s->opening = s->closing = (nvt_picture_mark){0};
    nvt_frame_source_release_before(s, range.from);
}

static nvt_status receive_decoded(void *decoder, AVFrame *frame, nvt_error *err)
{
    return nvt_decoder_receive(decoder, frame, err);
}

static void close_stages(nvt_frame_source *s)
{
    nvt_user_filter_close(&s->filter);
    nvt_telecine_destroy(&s->telecine);
}

static nvt_status open_stages(nvt_frame_source *s, nvt_error *err)
{
    const nvt_video_params *video = s->video;
    close_stages(s);
    s->feed = (nvt_picture_feed){receive_decoded, s->decoder};
    if (video->telecine) {
        s->telecine = nvt_telecine_create(s->feed, video->stored_rate, video->time_base);
        if (!s->telecine)
            return nvt_no_memory(err);
        s->feed = (nvt_picture_feed){nvt_telecine_receive, s->telecine};
    }
    nvt_status status =
        video->filter.chain ? nvt_user_filter_open(&video->filter, s->feed, video->time_base, &s->filter, err) : NVT_OK;
    if (s->filter)
        s->feed = (nvt_picture_feed){nvt_user_filter_receive, s->filter};
    return status;
}

nvt_status nvt_frame_source_open(const nvt_video_params *video, nvt_decoder_params decoder, nvt_time_range range,
                                 nvt_frame_source **source, nvt_error *err)
{
    nvt_frame_source *s = *source = calloc(1, sizeof *s);
    if (!s)
        return nvt_no_memory(err);
    s->video = video;
    set_range(s, range);
    s->current.decoded = av_frame_alloc();
    s->next.decoded = av_frame_alloc();
    decoder.frame_rate = video->stored_rate;
    decoder.time_base = video->time_base;
    decoder.origin = video->origin;
    decoder.grid = video->grid;
    decoder.earliest = range.from == INT64_MIN ? 0 : INT64_MIN;
    nvt_status status =
        s->current.decoded && s->next.decoded ? nvt_decoder_open(&decoder, &s->decoder, err) : nvt_no_memory(err);
    if (status == NVT_OK)
        status = open_stages(s, err);
    if (status != NVT_OK)
        nvt_frame_source_close(source);
    return status;
}

nvt_status nvt_frame_source_send(nvt_frame_source *s, AVPacket *packet, nvt_error *err)
{
    return nvt_decoder_send(s->decoder, packet, err);
}

/* A chunk tells of changes after its first picture, up to the next chunk's first. */
static void log_changes(nvt_frame_source *s, const AVFrame *picture, nvt_field field)
{
    double seconds = (double)picture->pts * av_q2d(s->video->time_base);
    double widening =
        nvt_video_params_widening(s->video, picture->width, picture->height, picture->sample_aspect_ratio);
    bool tells = s->width && picture->pts > s->range.from && picture->pts < s->final_to;
    if (tells && widening != s->widening && widening != 1)
        nvt_change_tell(s->video->changes, NVT_CHANGE_GEOMETRY, NVT_MAIN_VIDEO,
                        "the picture changes its shape at %.1f s; keeping that, with black bars", seconds);
    else if (tells && (picture->width != s->width || picture->height != s->height))
        nvt_change_tell(s->video->changes, NVT_CHANGE_GEOMETRY, NVT_MAIN_VIDEO,
                        "the picture changes to %dx%d at %.1f s; scaling it to the output's size", picture->width,
                        picture->height, seconds);
    if (tells && field != NVT_PROGRESSIVE && !s->deinterlacing)
        nvt_change_tell(s->video->changes, NVT_CHANGE_DEINTERLACED, NVT_MAIN_VIDEO,
                        "the picture is interlaced at %.1f s; deinterlacing it", seconds);
    s->width = picture->width;
    s->height = picture->height;
    s->widening = widening;
    s->deinterlacing |= field != NVT_PROGRESSIVE;
}

/* Notes where a picture lies in the range, and returns whether it is to be given. */
static bool locate(nvt_frame_source *s, const AVFrame *decoded)
{
    int64_t time = decoded->pts;
    if (time < s->range.from - s->range.preroll)
        return false;
    s->ended = time >= s->range.to;
    nvt_picture_mark *mark = s->ended ? &s->closing : &s->opening;
    if (!mark->packet && time >= s->range.from)
        *mark = (nvt_picture_mark){nvt_decoder_packet_of(s->decoder, decoded), time};
    return !s->ended;
}

/* Leaves it empty if the picture lies outside the range. */
static nvt_status decode(nvt_frame_source *s, held_picture *into, nvt_error *err)
{
    nvt_status status = s->feed.receive(s->feed.source, into->decoded, err);
    s->ended = status == NVT_END;
    if (status != NVT_OK)
        return s->ended ? NVT_OK : status;
    nvt_decoder_release_before(s->decoder, s->released);
    nvt_field field = nvt_video_params_field(s->video, into->decoded);
    log_changes(s, into->decoded, field);
    nvt_frame **frame = locate(s, into->decoded) ? &into->frame : s->ended ? &s->following : &s->previous;
    nvt_frame_unref(frame);
    bool wanted = frame == &s->previous    ? field != NVT_PROGRESSIVE
                  : frame == &s->following ? s->current.frame && s->current.field != NVT_PROGRESSIVE
                                           : true;
    if (wanted)
        status = nvt_frame_importer_run(&s->importer, into->decoded, s->video->stored_color, frame, err);
    if (!into->frame) {
        av_frame_unref(into->decoded);
        return status;
    }
    into->field = field;
    return status;
}

static void clear(held_picture *picture)
{
    nvt_frame_unref(&picture->frame);
    if (picture->decoded)
        av_frame_unref(picture->decoded);
}

static void advance(nvt_frame_source *s)
{
    nvt_frame_unref(&s->previous);
    if (s->current.field != NVT_PROGRESSIVE)
        s->previous = nvt_frame_ref(s->current.frame);
    clear(&s->current);
    FFSWAP(held_picture, s->current, s->next);
    s->lent = false;
}

static bool is_ready(const nvt_frame_source *s)
{
    bool needs_next = s->current.field != NVT_PROGRESSIVE || s->video->constant_rate || s->video->segment > 0;
    return s->current.frame && (!needs_next || s->next.frame || s->ended);
}

/* Narrows the picture to one field, each in turn. */
static void choose_field(nvt_frame_source *s, nvt_source_picture *picture, int64_t until)
{
    int64_t middle = picture->time + FFMIN(*nvt_av_duration(s->current.decoded), until - picture->time) / 2;
    picture->second_field = s->second_due;
    s->second_due = !s->second_due && middle < picture->until;
    if (picture->second_field)
        picture->time = middle;
    if (s->second_due) {
        picture->until = middle;
        picture->last = false;
    }
}

nvt_status nvt_frame_source_receive(nvt_frame_source *s, nvt_source_picture *picture, nvt_error *err)
{
    if (s->lent && !s->second_due)
        advance(s);
    while (!is_ready(s)) {
        nvt_status status = s->ended ? NVT_END : decode(s, s->current.frame ? &s->next : &s->current, err);
        if (status != NVT_OK)
            return status;
    }
    AVFrame *decoded = s->current.decoded;
    int64_t duration = *nvt_av_duration(decoded);
    int64_t until = s->next.frame                   ? s->next.decoded->pts
                    : s->ended && s->closing.packet ? s->closing.time
                                                    : decoded->pts + duration;
    const nvt_caller_frame *held = nvt_caller_frame_in(decoded->buf[0]);
    *picture =
        (nvt_source_picture){.frame = s->current.frame,
                             .previous = s->previous,
                             .next = s->next.frame ? s->next.frame : s->following,
                             .field = s->current.field,
                             .context = held ? held->context : nvt_nvdec_context(decoded),
                             .decoded = decoded,
                             .time = decoded->pts,
                             .duration = FFMIN(decoded->pts + duration, s->final_to) - decoded->pts,
                             .until = FFMIN(until, s->range.to),
                             .last = s->ended && !s->next.frame && (!s->closing.packet || s->range.to == s->final_to)};
    if (s->video->both_fields && s->current.field != NVT_PROGRESSIVE)
        choose_field(s, picture, until);
    s->lent = true;
    return NVT_OK;
}

void nvt_frame_source_end_at(nvt_frame_source *s, int64_t to)
{
    s->range.to = to;
}

int64_t nvt_frame_source_next_chunk(const nvt_frame_source *s)
{
    return s->closing.packet && s->range.to != s->final_to ? nvt_output_time(s->video, s->closing.time) : NVT_NO_PTS;
}

void nvt_frame_source_release_before(nvt_frame_source *s, int64_t time)
{
    /* The picture before the range is needed to deinterlace its first. */
    s->released = FFMAX(time, s->range.from == INT64_MIN ? INT64_MIN : s->range.from - 1);
}

void nvt_frame_source_forget(nvt_frame_source *s, int64_t tag)
{
    if (!s->deinterlacing) /* which reads a picture's neighbours */
        nvt_decoder_forget(s->decoder, tag);
}

void nvt_frame_source_drop(nvt_frame_source *s)
{
    nvt_frame_unref(&s->previous);
    nvt_frame_unref(&s->following);
    clear(&s->current);
    clear(&s->next);
    s->lent = s->second_due = s->ended = false;
}

nvt_status nvt_frame_source_rewind(nvt_frame_source *s, nvt_context *context, int held, nvt_error *err)
{
    nvt_frame_source_drop(s);
    nvt_status status = open_stages(s, err);
    return status == NVT_OK ? nvt_decoder_rewind(s->decoder, context, held, err) : status;
}

bool nvt_frame_source_jump(nvt_frame_source *s, nvt_time_range range, const nvt_decoder_state *state,
                           const AVPacket *packet)
{
    nvt_frame_source_drop(s);
    set_range(s, range);
    return nvt_decoder_jump(s->decoder, state, packet);
}

nvt_source_outcome nvt_frame_source_outcome(const nvt_frame_source *s)
{
    return (nvt_source_outcome){s->opening,
                                s->closing,
                                nvt_decoder_count_faults(s->decoder),
                                nvt_decoder_checks(s->decoder),
                                nvt_decoder_on_gpu(s->decoder),
                                nvt_decoder_can_rewind(s->decoder)};
}

void nvt_frame_source_close(nvt_frame_source **source)
{
    nvt_frame_source *s = *source;
    if (!s)
        return;
    nvt_frame_source_drop(s);
    close_stages(s);
    nvt_decoder_close(&s->decoder);
    nvt_frame_importer_free(&s->importer);
    av_frame_free(&s->current.decoded);
    av_frame_free(&s->next.decoded);
    free(s);
    *source = NULL;
}
