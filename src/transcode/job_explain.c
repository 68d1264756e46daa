/* What a job logs for a user who asks why: its input, its choices, and what limited its speed. */
#include "core/log.h"
#include "transcode/common/url.h"
#include "transcode/job_state.h"
#include "transcode/video/nvdec.h"

#include <libavutil/avstring.h>

#include <math.h>

void nvt_job_explain_input(const nvt_job_state *j)
{
    const nvt_input *input = j->input;
    const AVFormatContext *format = input->info.format;
    nvt_url_kind source = nvt_url_kind_of(j->settings->input);
    const char *kind = j->settings->images        ? "a folder of pictures"
                       : source == NVT_URL_DEMO   ? "built in"
                       : source == NVT_URL_CALLER ? "in no container"
                                                  : format->iformat->name;
    char length[32] = "";
    if (!input->info.live && format->duration > 0)
        snprintf(length, sizeof length, ", %.1f s", (double)format->duration / NVT_SECOND);
    nvt_log(NVT_LOG_INFO, "%s is %s%s%s", input->info.name, kind, input->info.live ? ", live" : "", length);
    for (unsigned i = 0; i < FFMIN(format->nb_streams, NVT_MAX_STREAMS); i++) {
        const AVStream *stream = format->streams[i];
        const AVDictionaryEntry *language = av_dict_get(stream->metadata, "language", NULL, 0);
        char text[256] = "";
        AVCodecContext *codec = avcodec_alloc_context3(NULL);
        if (codec && avcodec_parameters_to_context(codec, stream->codecpar) >= 0)
            avcodec_string(text, sizeof text, codec, 0);
        avcodec_free_context(&codec);
        if (stream == input->video)
            av_strlcatf(text, sizeof text, ", %.5g frames a second, the main video", av_q2d(j->probe.frame_rate));
        nvt_log(NVT_LOG_INFO, "stream %u: %s%s%.16s%s%s", i, text, language ? ", " : "",
                language ? language->value : "", stream->disposition & AV_DISPOSITION_DEFAULT ? ", default" : "",
                stream->disposition & AV_DISPOSITION_FORCED ? ", forced" : "");
    }
}

static const char *origin_of(const nvt_settings *s, nvt_option_id id)
{
    return s->origin[id] == NVT_FROM_USER      ? "as asked"
           : s->origin[id] == NVT_FROM_DEFAULT ? "the default"
                                               : "the preset's";
}

static void explain_decoder(const nvt_job_state *j, const nvt_pipeline *pipeline)
{
    enum AVCodecID codec = j->input->video->codecpar->codec_id;
    const char *stateful = j->spec.picture.stateful;
    bool asked = j->spec.run.decoder != NVT_DECODER_AUTO;
    if (nvt_pipeline_outcome(pipeline).on_gpu)
        nvt_log(NVT_LOG_INFO, "decoder: NVDEC, %s", asked ? "as asked" : "which has this codec");
    else if (stateful)
        nvt_log(NVT_LOG_INFO, "decoder: the CPU, where %s runs", stateful);
    else if (asked)
        nvt_log(NVT_LOG_INFO, "decoder: the CPU, as asked");
    else if (!nvt_nvdec_codec(codec) || codec == AV_CODEC_ID_MJPEG)
        nvt_log(NVT_LOG_INFO, "decoder: the CPU, since %s is not for NVDEC", avcodec_get_name(codec));
    else
        nvt_log(NVT_LOG_INFO, "decoder: the CPU, for want of a GPU whose NVDEC works");
}

static void describe_rate(const nvt_settings *job, const nvt_settings *s, const nvt_rung *rung, char *text, size_t size)
{
    nvt_option_id id = s->rate_control == NVT_RC_QP ? NVT_OPT_qp : s->bitrate ? NVT_OPT_bitrate : NVT_OPT_quality;
    char value[64] = "";
    nvt_settings_print(s, id, value, sizeof value);
    snprintf(text, size, "%s%s %s (%s)", s->rate_control == NVT_RC_CBR ? "constant " : "", nvt_option_at(id)->name,
             value, rung->bitrate ? "the rung's" : origin_of(job, id));
    if (s->max_bitrate && nvt_settings_print(s, NVT_OPT_max_bitrate, value, sizeof value))
        av_strlcatf(text, size, ", at most %s", value);
}

static void explain_encoder(const nvt_job_state *j, const nvt_rung *rung, nvt_encoder *encoder)
{
    const nvt_settings *job = j->settings;
    nvt_settings s = nvt_encoder_settings(encoder);
    nvt_stats stats = {.size = sizeof stats};
    nvt_encoder_stats(encoder, &stats, NULL);
    char rate[160], place[64] = "";
    describe_rate(job, &s, rung, rate, sizeof rate);
    if (stats.gpu >= 0)
        snprintf(place, sizeof place, " on GPU %d (%s)", stats.gpu,
                 av_strcasecmp(job->gpu, "auto") ? "as asked" : "chosen by load");
    nvt_log(NVT_LOG_INFO, "encoder%s%s: %s (%s)%s; %s (%s), %d bits, %dx%d, %.5g frames a second; %s; effort %d (%s)",
            j->ladder.named ? " of " : "", rung->name, stats.backend,
            job->backend == NVT_BACKEND_AUTO ? "the first that can do the job" : origin_of(job, NVT_OPT_backend), place,
            nvt_codec_name(s.codec), origin_of(job, NVT_OPT_codec), s.bit_depth == NVT_DEPTH_10 ? 10 : 8, s.size.width,
            s.size.height, (double)s.frame_rate.num / s.frame_rate.den, rate, s.effort, origin_of(job, NVT_OPT_effort));
}

void nvt_job_explain_pipeline(const nvt_job_state *j, const nvt_pipeline *pipeline, int first, int count)
{
    explain_decoder(j, pipeline);
    for (int i = 0; i < count; i++)
        explain_encoder(j, &j->encoded.rungs[first + i],
                        nvt_encoder_group_encoder(nvt_pipeline_encoder_group(pipeline), i));
}

/* The job's thread waits for the video as a whole, which the pipelines' own times divide. A slow output holds up the
 * encoders and the tracks, so its time comes off theirs. */
static void divide_time(const nvt_job_state *j, double spent[NVT_STAGES])
{
    for (int i = 0; i < NVT_STAGES; i++)
        spent[i] = (double)j->times.spent[i];
    double writing = fmin((double)j->output.writing, spent[NVT_STAGE_VIDEO] + spent[NVT_STAGE_TRACKS]);
    double video = fmax(0, spent[NVT_STAGE_VIDEO] - writing);
    spent[NVT_STAGE_TRACKS] -= writing - (spent[NVT_STAGE_VIDEO] - video);
    spent[NVT_STAGE_OUTPUT] += writing;
    double pipelines = spent[NVT_STAGE_DECODER] + spent[NVT_STAGE_FILTERS] + spent[NVT_STAGE_ENCODER];
    for (int i = NVT_STAGE_DECODER; i <= NVT_STAGE_ENCODER; i++)
        spent[i] *= video / fmax(pipelines, 1);
}

void nvt_job_explain_speed(const nvt_job_state *j)
{
    const char *decoder = j->spec.picture.stateful ? "the decoder and its filter" : "the decoder";
    const char *const names[NVT_STAGE_VIDEO] = {
        "the start", "the input", decoder, "the filters", "the encoder", "the audio and subtitles", "the output"};
    double spent[NVT_STAGES], total = 0;
    divide_time(j, spent);
    int longest = 0;
    for (int i = 0; i < NVT_STAGE_VIDEO; i++) {
        total += spent[i];
        longest = spent[i] > spent[longest] ? i : longest;
    }
    char shares[256] = "";
    for (int i = 0; i < NVT_STAGE_VIDEO; i++)
        av_strlcatf(shares, sizeof shares, "%s%s %.0f%%", i ? ", " : "", names[i] + strlen("the "),
                    100 * spent[i] / fmax(total, 1));
    nvt_log(NVT_LOG_INFO, "%s: the speed was limited by %s; of %.1f s, %s", j->report.input, names[longest],
            total / NVT_SECOND, shares);
}
