/* The settings that all software encoders share. */
#include "backend/software/codec.h"

#include "backend/fit.h"
#include "core/error.h"
#include "core/pixel_format.h"
#include "core/resolve.h"
#include "core/values.h"
#include "core/vbv.h"

#include <libavutil/cpu.h>
#include <libavutil/opt.h>

enum { DEFAULT_GOP = 250, ENDLESS_GOP = 1 << 30, MAX_THREADS = 32 };
#define BITS_PER_PIXEL 0.08 /* 5 Mbit/s at 1080p30 */
#define NEEDS_NVENC "no software encoder has it; leave it out, or use NVENC"

const nvt_software_codec *nvt_software_codec_for(nvt_codec codec)
{
    return codec == NVT_H264 ? &nvt_x264 : codec == NVT_HEVC ? &nvt_x265 : &nvt_aom;
}

nvt_status nvt_software_codec_error(nvt_codec codec, int code, nvt_error *err)
{
    /* The encoders' own libraries give one code for everything, but leave errno as their allocator set it. */
    int cause = code == AVERROR(ENOMEM) || errno == ENOMEM ? ENOMEM : errno == EAGAIN ? EAGAIN : 0;
    if (nvt_shortage(cause, nvt_software_codec_for(codec)->name, err))
        return NVT_ERR_NO_MEMORY;
    return nvt_fail(err, NVT_ERR_CODEC, "%s failed: %s; try it without a profile, level or other special setting",
                    nvt_software_codec_for(codec)->name, av_err2str(code));
}

bool nvt_software_codec_low_latency(const nvt_settings *settings)
{
    bool tuned = settings->tune == NVT_TUNE_LL || settings->tune == NVT_TUNE_ULL || settings->zero_latency;
    return tuned && settings->bframes <= 0 && settings->lookahead <= 0;
}

void nvt_software_codec_set_real(AVDictionary **dictionary, const char *key, double value)
{
    char text[32];
    nvt_print_real(value, text, sizeof text);
    av_dict_set(dictionary, key, text, 0);
}

static bool uniform(nvt_qps qps)
{
    return qps.i == qps.p && qps.p == qps.b;
}

static nvt_status fit_shared(nvt_settings *settings, bool quiet, nvt_error *err)
{
    const nvt_qps unbounded = {NVT_AUTO, NVT_AUTO, NVT_AUTO};
    NVT_LACKS(settings->tune == NVT_TUNE_UHQ, tune, NVT_TUNE_HQ, NEEDS_NVENC);
    NVT_LACKS(settings->b_ref == NVT_BREF_EACH, b_ref, NVT_BREF_MIDDLE, NEEDS_NVENC);
    NVT_LACKS(!uniform(settings->min_qp), min_qp, unbounded, "software encoders take one bound for all frame types");
    NVT_LACKS(!uniform(settings->max_qp), max_qp, unbounded, "software encoders take one bound for all frame types");
    NVT_LACKS(settings->rate_control == NVT_RC_VBR && settings->quality >= 0 && settings->bitrate > 0, quality,
              NVT_AUTO, "software encoders aim at a quality or at a bitrate; cap the quality with max-bitrate instead");
    if (settings->rate_control == NVT_RC_VBR && settings->quality >= 0)
        settings->rate_control = NVT_RC_QUALITY;
    return NVT_OK;
}

nvt_status nvt_software_fit(const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err)
{
    const nvt_software_codec *adapter = nvt_software_codec_for(settings->codec);
    if (settings->motion_only)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "no software encoder estimates motion alone; use NVENC");
    if (!avcodec_find_encoder_by_name(adapter->name))
        return nvt_fail(err, NVT_ERR_MISSING_LIBRARY,
                        "this FFmpeg was built without %s; install a build with it, or "
                        "pick another codec",
                        adapter->name);
    if (settings->threads == NVT_AUTO)
        settings->threads = FFMIN(av_cpu_count() * 3 / 2, MAX_THREADS);
    if (settings->scenecut == NVT_AUTO)
        settings->scenecut = settings->gop.frames == NVT_AUTO && !nvt_software_codec_low_latency(settings);
    if (settings->gop.frames == NVT_AUTO)
        settings->gop.frames = DEFAULT_GOP;
    nvt_fitting fit = nvt_fit_begin(&nvt_backend_software, card, settings, quiet, err);
    snprintf(fit.encoder, sizeof fit.encoder, "%s", adapter->name);
    nvt_fit_size(&fit, (nvt_size){adapter->min_side, adapter->min_side, 0},
                 (nvt_size){adapter->max_side, adapter->max_side, 0});
    nvt_status status = fit.status == NVT_OK ? fit_shared(settings, quiet, err) : fit.status;
    return status == NVT_OK ? adapter->fit(settings, quiet, err) : status;
}

bool nvt_software_codec_has_modelled_buffer(const nvt_settings *settings)
{
    return settings->buffer_size > 0 || (settings->rate_control == NVT_RC_CBR && settings->tune != NVT_TUNE_ULL);
}

void nvt_software_codec_set_rates(const nvt_settings *settings, AVCodecContext *codec)
{
    if (settings->rate_control == NVT_RC_QP)
        return;
    double fps = nvt_fps(settings);
    double average = (double)settings->bitrate, peak = (double)settings->max_bitrate;
    if (settings->rate_control != NVT_RC_QUALITY && average == 0)
        average = fmin(fmax(BITS_PER_PIXEL * codec->width * codec->height * fps, 1e6), peak > 0 ? peak : INT_MAX);
    /* A live stream must not run far over its bitrate, and only a capped rate can change while it runs. */
    bool live =
        settings->adjustable || settings->realtime != NVT_REALTIME_OFF || nvt_software_codec_low_latency(settings);
    if (settings->rate_control == NVT_RC_CBR || (peak == 0 && (live || settings->buffer_size > 0)))
        peak = average;
    double seconds = settings->rate_control != NVT_RC_CBR ? 2 : settings->tune == NVT_TUNE_ULL ? 0.25 : 1;
    /* The encoders count in frames, so a new frame rate is a new number of bits for each. */
    double scale = av_q2d(codec->framerate) / fps;
    codec->bit_rate = (int64_t)(average * scale);
    codec->rc_max_rate = (int64_t)(peak * scale);
    codec->rc_buffer_size =
        (int)fmin(settings->buffer_size > 0 && peak > 0 ? (double)settings->buffer_size : peak * seconds, INT_MAX);
}

static void describe_stream(const nvt_settings *settings, nvt_format format, AVCodecContext *codec)
{
    codec->width = settings->size.width;
    codec->height = settings->size.height;
    codec->pix_fmt = nvt_format_to_av(format);
    codec->framerate = (AVRational){settings->frame_rate.num, settings->frame_rate.den};
    codec->time_base = av_inv_q(codec->framerate);
    codec->sample_aspect_ratio = (AVRational){settings->pixel_aspect.num, settings->pixel_aspect.den};
    codec->colorspace = settings->color_matrix;
    codec->color_primaries = settings->color_primaries;
    codec->color_trc = settings->color_transfer;
    codec->color_range = settings->color_range == NVT_RANGE_FULL ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
    codec->chroma_sample_location = settings->chroma_location;
    codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER | AV_CODEC_FLAG_CLOSED_GOP;
    codec->thread_count = settings->threads;
    codec->gop_size =
        FFMIN(settings->intra_refresh.frames > 0 ? settings->intra_refresh.frames : settings->gop.frames, ENDLESS_GOP);
    codec->bit_rate = 0;
    /* Puts libavcodec's messages about this encoder below any level that is printed by default. */
    codec->log_level_offset = AV_LOG_DEBUG;
    nvt_software_codec_set_rates(settings, codec);
}

nvt_status nvt_software_codec_open(const nvt_settings *settings, nvt_format format, double buffer_held,
                                   AVCodecContext **codec, nvt_error *err)
{
    const nvt_software_codec *adapter = nvt_software_codec_for(settings->codec);
    if (!(*codec = avcodec_alloc_context3(avcodec_find_encoder_by_name(adapter->name))))
        return nvt_no_memory(err);
    AVDictionary *options = NULL, *params = NULL;
    describe_stream(settings, format, *codec);
    (*codec)->rc_initial_buffer_occupancy = (int)fmin(buffer_held, NVT_FIRST_FULLNESS * (*codec)->rc_buffer_size);
    adapter->configure(settings, *codec, &options, &params);
    int result = params ? av_opt_set_dict_val(*codec, adapter->params, params, AV_OPT_SEARCH_CHILDREN) : 0;
    errno = 0;
    if (result >= 0)
        result = avcodec_open2(*codec, NULL, &options);
    av_dict_free(&options);
    av_dict_free(&params);
    if (result >= 0)
        return NVT_OK;
    avcodec_free_context(codec);
    return nvt_software_codec_error(settings->codec, result, err);
}
