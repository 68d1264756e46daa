#include "transcode/video/probe.h"

#include "core/error.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/url.h"
#include "transcode/video/decoder.h"
#include "transcode/video/fields.h"

#include <math.h>

enum { SAMPLES = 24, MAX_REORDER = 6, MAX_PACKETS_TO_A_PICTURE = 5000 };

#define MAX_LIVE_LEAD (NVT_SECOND / 5)
#define MAX_PRIMING (NVT_SECOND / 10)
#define MAX_ROUNDING 2000 /* microseconds */

static bool is_sane(AVRational rate)
{
    return rate.num > 0 && rate.den > 0 && av_q2d(rate) <= 500;
}

static bool is_near(AVRational rate, double other, double slack)
{
    return is_sane(rate) && fabs(av_q2d(rate) / other - 1) <= slack;
}

static int compare_times(const void *a, const void *b)
{
    return FFDIFFSIGN(*(const int64_t *)a, *(const int64_t *)b);
}

/* The times of the first pictures, in order. */
static nvt_status sample_times(nvt_input *input, int64_t times[SAMPLES], size_t *count, nvt_error *err)
{
    size_t index = 0;
    const AVPacket *packet;
    nvt_status status = NVT_OK;
    *count = 0;
    for (int i = 0; i < SAMPLES && (status = nvt_input_peek(input, &index, &packet, err)) == NVT_OK; i++) {
        times[*count] = nvt_packet_time(packet, input->video);
        *count += times[*count] != AV_NOPTS_VALUE;
    }
    qsort(times, *count, sizeof *times, compare_times);
    return status < 0 ? status : NVT_OK;
}

/* Frames a second at the start, or 0. */
static nvt_status measure_rate(nvt_input *input, double *rate, nvt_error *err)
{
    int64_t times[SAMPLES];
    size_t count;
    nvt_status status = sample_times(input, times, &count, err);
    if (count == SAMPLES) /* pictures between the last few may be still to come */
        count -= MAX_REORDER;
    bool enough = count > 3 && times[count - 1] > times[0];
    *rate = enough ? (double)(count - 1) * NVT_SECOND / (double)(times[count - 1] - times[0]) : 0;
    return status;
}

/* Rate control goes by this, so a wrong one would miss the bitrate. */
static nvt_status find_rate(nvt_input *input, AVRational *rate, nvt_error *err)
{
    AVRational average = input->video->avg_frame_rate, base = input->video->r_frame_rate;
    if (NVT_ASKED(input->settings, input_size)) /* raw video, which ticks once a frame */
        average = base = av_inv_q(input->video->time_base);
    if (NVT_ASKED(input->settings, frame_rate) && !is_sane(average) &&
        !av_cmp_q(average, (AVRational){input->settings->frame_rate.num, input->settings->frame_rate.den})) {
        *rate = average; /* a high-speed camera's, and no mistake of a container's */
        return NVT_OK;
    }
    if (is_sane(average) && is_near(base, av_q2d(average), 0.01)) {
        *rate = base.den <= average.den ? base : average;
        return NVT_OK;
    }
    double measured = 0;
    /* Measuring would hold up the start of a stream that comes at its own pace. */
    bool trusted = is_sane(average) && (input->video->nb_frames > 0 || !input->info.seekable);
    nvt_status status = trusted ? NVT_OK : measure_rate(input, &measured, err);
    if (measured > 0.001)
        *rate = is_near(average, measured, 0.05) ? average
                : is_near(base, measured, 0.05)  ? base
                                                 : av_d2q(fmin(measured, 1000), 100000);
    else
        *rate = is_sane(average) ? average : is_sane(base) ? base : (AVRational){25, 1};
    return status;
}

/* Whether the first pictures keep to that rate, as well as the container could say. */
static bool keeps_to(const int64_t *times, size_t count, AVRational rate, int64_t rounding)
{
    nvt_time_grid grid = {av_div_q((AVRational){NVT_SECOND, 1}, rate), count ? times[0] : 0, INT64_MAX};
    for (size_t i = 1; i < count; i++)
        if (FFABS(nvt_time_grid_snap(&grid, times[i]) - times[i]) > rounding)
            return false;
    return true;
}

/* Rates are whole numbers, or 1000/1001 of one. A file that was remuxed keeps its milliseconds in any time base. */
static nvt_status find_rounded_rate(nvt_input *input, nvt_probe *probe, nvt_error *err)
{
    AVRational base = input->video->time_base;
    double stated = av_q2d(probe->frame_rate), ratio = round(stated) / stated;
    AVRational rate = {(int)round(stated), 1};
    if (ratio > 1.0005)
        rate = av_mul_q(rate, (AVRational){1000, 1001});
    probe->rounding = FFMAX(NVT_SECOND / 1000, nvt_microseconds(1, base));
    if (input->info.live || !is_near(rate, stated, 0.001) || av_inv_q(av_mul_q(rate, base)).den == 1 ||
        probe->rounding > FFMIN(MAX_ROUNDING, NVT_SECOND / stated / 4))
        return NVT_OK;
    int64_t times[SAMPLES];
    size_t count = 0;
    nvt_status status = input->info.seekable ? sample_times(input, times, &count, err) : NVT_OK;
    if (keeps_to(times, count, rate, probe->rounding))
        probe->rounded_rate = rate;
    return status;
}

/* Pictures that an edit list hides tell as much as any, and come sooner. */
static nvt_status send_unhidden(nvt_decoder *decoder, const AVPacket *packet, bool *hidden, nvt_error *err)
{
    AVPacket *copy = av_packet_clone(packet);
    if (!copy)
        return nvt_no_memory(err);
    *hidden |= (copy->flags & AV_PKT_FLAG_DISCARD) != 0;
    copy->flags &= ~AV_PKT_FLAG_DISCARD;
    nvt_status status = nvt_decoder_send(decoder, copy, err);
    av_packet_free(&copy);
    return status;
}

/* Leaves the picture's PTS at the time of the first one that is shown. NVT_END if there is none. */
static nvt_status decode_one(nvt_input *input, nvt_probe *probe, nvt_error *err)
{
    nvt_decoder_params params = {.stream = input->video,
                                 .state = &input->skipped,
                                 .prompt = true,
                                 .frame_rate = probe->frame_rate,
                                 .time_base = AV_TIME_BASE_Q,
                                 .earliest = INT64_MIN};
    nvt_decoder *decoder;
    nvt_status status = nvt_decoder_open(&params, &decoder, err);
    bool hidden = false;
    size_t index = 0;
    av_frame_unref(probe->picture);
    for (int i = 0; status == NVT_OK && (status = nvt_decoder_receive(decoder, probe->picture, err)) == NVT_AGAIN;
         i++) {
        const AVPacket *packet = NULL;
        status = i < MAX_PACKETS_TO_A_PICTURE ? nvt_input_peek(input, &index, &packet, err) : NVT_END;
        if (status >= 0)
            status =
                status == NVT_OK ? send_unhidden(decoder, packet, &hidden, err) : nvt_decoder_send(decoder, NULL, err);
    }
    if (status == NVT_OK && nvt_url_kind_of(input->settings->input) == NVT_URL_CALLER) /* no demuxer has found it */
        input->video->codecpar->video_delay = nvt_decoder_reorder(decoder);
    nvt_decoder_close(&decoder);
    int64_t shown = nvt_microseconds(input->video->start_time, input->video->time_base);
    if (status == NVT_OK && hidden && shown != AV_NOPTS_VALUE)
        probe->picture->pts = shown;
    return status;
}

/* The start of the earliest stream. Audio just before 0 is its encoder's priming, which is not meant to be heard. */
static int64_t find_origin(const nvt_input *input, int64_t video)
{
    const AVFormatContext *format = input->info.format;
    int64_t origin = video;
    for (unsigned i = 0; i < format->nb_streams && input->settings->audio != NVT_AUDIO_NONE; i++) {
        const AVStream *stream = format->streams[i];
        int64_t start = nvt_microseconds(stream->start_time, stream->time_base);
        if (stream->codecpar->codec_type != AVMEDIA_TYPE_AUDIO || start == AV_NOPTS_VALUE ||
            !nvt_input_includes(input, stream) || (input->timestamps.may_jump && start < video - 3 * NVT_MAX_PAUSE))
            continue;
        origin = FFMIN(origin, start < 0 && start > -MAX_PRIMING ? 0 : start);
    }
    /* A live stream that is joined between key frames has sound long before its first picture. */
    return input->info.live && video - origin > MAX_LIVE_LEAD ? video : origin;
}

/* To the nearest tick where ticks are fine, since times in such a container were rounded likewise. */
static int64_t on_grid(int64_t time, AVRational base)
{
    return av_q2d(base) <= 0.001 ? av_rescale_q(nvt_ticks(time, base), base, AV_TIME_BASE_Q) : time;
}

static nvt_status select_range(const nvt_input_spec *range, nvt_input *input, nvt_probe *probe, nvt_error *err)
{
    AVRational base = input->video->time_base;
    int64_t start = probe->origin + range->start, first = AV_NOPTS_VALUE;
    nvt_status status = NVT_OK;
    if (range->start > 0) {
        probe->origin = on_grid(start, base);
        bool interlaced = nvt_av_is_interlaced(probe->picture) ||
                          input->video->codecpar->field_order > AV_FIELD_PROGRESSIVE ||
                          nvt_decoder_state_allows_fields(&input->skipped);
        status = nvt_input_skip_to(input, probe->origin, interlaced, &first, err);
        /* So that the output opens with a picture. */
        if (first != AV_NOPTS_VALUE && first - probe->origin < NVT_SECOND / 5)
            probe->origin = first;
        if (status == NVT_OK)
            status = decode_one(input, probe, err);
    }
    probe->skipped = probe->origin - (start - range->start);
    probe->first = first != AV_NOPTS_VALUE ? first : probe->picture->pts;
    probe->end = range->duration != INT64_MAX ? on_grid(start + range->duration, base) - probe->origin : INT64_MAX;
    return status;
}

static double find_duration(const nvt_input_spec *range, const nvt_input *input)
{
    int64_t whole = input->info.live ? 0 : input->info.format->duration;
    int64_t left = whole > range->start ? whole - range->start : INT64_MAX, taken = FFMIN(left, range->duration);
    return taken == INT64_MAX ? 0 : (double)taken / NVT_SECOND;
}

static nvt_status check_size(const nvt_input *input, int width, int height, nvt_error *err)
{
    if (width <= NVT_MAX_INPUT_SIDE && height <= NVT_MAX_INPUT_SIDE)
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_INPUT, "%s has pictures of %dx%d, and the limit is %d a side; scale it down first",
                    input->info.name, width, height, NVT_MAX_INPUT_SIDE);
}

nvt_status nvt_probe_video(const nvt_input_spec *range, nvt_input *input, nvt_probe *probe, nvt_error *err)
{
    *probe = (nvt_probe){
        .picture = av_frame_alloc(), .base_rate = input->video->r_frame_rate, .duration = find_duration(range, input)};
    if (!probe->picture)
        return nvt_no_memory(err);
    const AVCodecParameters *stated = input->video->codecpar;
    nvt_status status = check_size(input, stated->width, stated->height, err);
    if (status == NVT_OK)
        status = find_rate(input, &probe->frame_rate, err);
    if (status == NVT_OK)
        status = find_rounded_rate(input, probe, err);
    if (status == NVT_OK)
        status = decode_one(input, probe, err);
    if (status == NVT_END)
        return nvt_fail(err, NVT_ERR_INPUT, "%s: no picture of its %s video decodes; it is empty, damaged or encrypted",
                        input->info.name, avcodec_get_name(stated->codec_id));
    if (status != NVT_OK)
        return status;
    if (nvt_is_woven(probe->picture)) { /* the packets hold fields */
        probe->frame_rate = av_div_q(probe->frame_rate, (AVRational){2, 1});
        if (probe->rounded_rate.num)
            probe->rounded_rate = av_div_q(probe->rounded_rate, (AVRational){2, 1});
    }
    probe->origin = find_origin(input, probe->picture->pts);
    status = select_range(range, input, probe, err);
    if (status == NVT_END)
        return nvt_fail(err, NVT_ERR_INPUT, "%s has no picture at or after start; give an earlier time",
                        input->info.name);
    return status == NVT_OK ? check_size(input, probe->picture->width, probe->picture->height, err) : status;
}
