#include "transcode/video/black_bars.h"

#include "core/error.h"
#include "transcode/video/decoder.h"
#include "transcode/video/frame_import.h"
#include "transcode/video/luma.h"

#include <math.h>

enum {
    SAMPLES = 240,
    MAX_PACKETS_TO_A_SAMPLE = 2000,
    DIM = 3,     /* levels above black that a line's mean must reach, */
    BRIGHT = 40, /* or that one in 32 of its samples must, as in a subtitle */
};

#define WHOLE_PIXELS 1e9 /* of all pictures, up to which every one is looked at */

typedef struct bar_search {
    nvt_input *input;
    const nvt_probe *probe;
    AVPacket *packet;
    AVFrame *picture;
    nvt_luma luma;
    int left, top, right, bottom; /* of what has been used; the last two lie behind it */
} bar_search;

static bool is_lit(const uint8_t *line, int count, int step, int black)
{
    int sum = 0, bright = 0;
    for (int i = 0; i < count; i++) {
        sum += line[(size_t)i * step];
        bright += line[(size_t)i * step] >= black + BRIGHT;
    }
    return sum >= (black + DIM) * count || 32 * bright > count;
}

/* Only the lines outside what has been used are read. */
static void widen(bar_search *s)
{
    const uint8_t *samples = s->luma.samples;
    int width = s->luma.width, height = s->luma.height;
    if (width != s->probe->picture->width || height != s->probe->picture->height)
        return;
    int black = nvt_frame_importer_color(s->picture, NVT_NO_COLOR).range == NVT_RANGE_FULL ? 0 : 16;
    for (int y = 0; y < s->top; y++)
        if (is_lit(samples + (size_t)y * width, width, 1, black))
            s->top = y;
    for (int y = height; y > s->bottom; y--)
        if (is_lit(samples + (size_t)(y - 1) * width, width, 1, black))
            s->bottom = y;
    if (s->top >= s->bottom)
        return;
    samples += (size_t)s->top * width;
    for (int x = 0; x < s->left; x++)
        if (is_lit(samples + x, s->bottom - s->top, width, black))
            s->left = x;
    for (int x = width; x > s->right; x--)
        if (is_lit(samples + x - 1, s->bottom - s->top, width, black))
            s->right = x;
}

static bool is_all_used(const bar_search *s)
{
    return !s->left && !s->top && s->right == s->probe->picture->width && s->bottom == s->probe->picture->height;
}

static nvt_status send_next(bar_search *s, nvt_decoder *decoder, nvt_error *err)
{
    nvt_status status;
    do {
        av_packet_unref(s->packet);
        status = nvt_source_read(s->input->source, s->packet, &(bool){false}, err);
    } while (status == NVT_DAMAGED || (status == NVT_OK && s->packet->stream_index != s->input->video->index));
    if (status != NVT_OK && status != NVT_END && status != NVT_ERR_INPUT)
        return status;
    if (status == NVT_OK && !s->input->skipped.header_count && !s->input->skipped.palette)
        nvt_decoder_state_note(&s->input->skipped, s->packet); /* for the decoders of later samples */
    return nvt_decoder_send(decoder, status == NVT_OK ? s->packet : NULL, err);
}

/* From where the source is: one picture, or all. */
static nvt_status look(bar_search *s, bool at_all, nvt_error *err)
{
    nvt_decoder_params params = {.stream = s->input->video,
                                 .state = &s->input->skipped,
                                 .prompt = !at_all,
                                 .frame_rate = s->probe->frame_rate,
                                 .time_base = AV_TIME_BASE_Q,
                                 .earliest = INT64_MIN};
    nvt_decoder *decoder;
    nvt_status status = nvt_decoder_open(&params, &decoder, err);
    for (int packets = 0; status == NVT_OK && !is_all_used(s) && packets < MAX_PACKETS_TO_A_SAMPLE;) {
        status = nvt_decoder_receive(decoder, s->picture, err);
        if (status == NVT_AGAIN) {
            status = send_next(s, decoder, err);
            packets += !at_all;
        } else if (status == NVT_OK) {
            status = !nvt_luma_read(&s->luma, s->picture) ? nvt_no_memory(err) : at_all ? NVT_OK : NVT_END;
            if (status >= 0)
                widen(s);
            av_frame_unref(s->picture);
        }
    }
    nvt_decoder_close(&decoder);
    return status == NVT_END ? NVT_OK : status;
}

static nvt_status search(bar_search *s, nvt_error *err)
{
    const AVStream *video = s->input->video;
    int64_t duration = s->input->info.format->duration, start = video->start_time;
    double pixels = (double)duration / NVT_SECOND * av_q2d(s->probe->frame_rate) * s->left * s->top;
    bool at_all = duration <= 0 || start == AV_NOPTS_VALUE || pixels <= WHOLE_PIXELS;
    nvt_status status = look(s, at_all, err);
    for (int i = 1; !at_all && i <= SAMPLES && status == NVT_OK && !is_all_used(s); i++) {
        int64_t time = start + nvt_ticks(av_rescale(duration, i, SAMPLES + 1), video->time_base);
        status = nvt_source_seek(s->input->source, video->index, time, err);
        at_all = status == NVT_ERR_INPUT; /* it cannot seek, but may read on */
        if (status == NVT_OK || at_all)
            status = look(s, at_all, err);
    }
    return status;
}

nvt_status nvt_black_bars_find(const nvt_input *input, const nvt_probe *probe, nvt_rect *used, nvt_error *err)
{
    *used = (nvt_rect){0};
    if (!input->info.seekable)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "crop=auto needs an input that can be read twice; give the rectangle, as in 1920x800+0+140");
    int width = probe->picture->width, height = probe->picture->height;
    bar_search s = {
        .probe = probe, .packet = av_packet_alloc(), .picture = av_frame_alloc(), .left = width, .top = height};
    nvt_status status =
        s.packet && s.picture ? nvt_input_open(input->settings, input->cancel, &s.input, err) : nvt_no_memory(err);
    if (status == NVT_OK)
        status = search(&s, err);
    nvt_rect r = {s.left & ~1, s.top & ~1, 0, 0};
    r.width = FFMIN(FFALIGN(s.right, 2), width) - r.x;
    r.height = FFMIN(FFALIGN(s.bottom, 2), height) - r.y;
    /* Less than a portrait picture between wide bars is no picture's frame, but something small in the dark. */
    if (r.width > 0 && r.height > 0 && 4 * r.width * r.height >= width * height &&
        (r.width < width || r.height < height))
        *used = r;
    nvt_input_close(&s.input);
    nvt_luma_free(&s.luma);
    av_frame_free(&s.picture);
    av_packet_free(&s.packet);
    return status;
}
