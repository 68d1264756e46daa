/* What a job that has been prepared would do. No encoder is opened, so the back end is not known. */
#include "core/error.h"
#include "core/resolve.h"
#include "transcode/common/atomic_file.h"
#include "transcode/common/url.h"
#include "transcode/job_state.h"
#include "transcode/output/output.h"

#include <libavutil/avstring.h>

static nvt_status check_output(void *job, const char *name, nvt_error *err)
{
    const nvt_job_state *j = job;
    nvt_settings own = *j->settings;
    own.output = name;
    own.format = nvt_output_count(&own) > 1 && nvt_name_tells_format(name) ? "auto" : own.format;
    nvt_container container;
    nvt_status status = nvt_container_of(&own, &container, err);
    if (status != NVT_OK || nvt_url_kind_of(name) != NVT_URL_FILE || nvt_output_is_pipe(name) ||
        (container.format->flags & AVFMT_NOFILE && container.segment <= 0))
        return status;
    if (!(own.append && container.segment > 0))
        status = nvt_check_output(name, &own, err);
    bool makes_folders = j->in_folder || *own.ladder || container.segment > 0 || strstr(name, NVT_TIME_MARK);
    return status == NVT_OK ? nvt_check_folder_of(name, makes_folders, err) : status;
}

static nvt_status describe_video(const nvt_job_state *j, char *text, size_t size, nvt_error *err)
{
    nvt_status status = NVT_OK;
    if (nvt_ladder_copy(&j->ladder))
        av_strlcatf(text, size, "a copy of the video%s", j->encoded.count ? ", " : "");
    for (int i = 0; i < j->encoded.count && status == NVT_OK; i++) {
        nvt_settings rung = j->rungs[i];
        status = nvt_settings_resolve(&rung, err);
        av_strlcatf(text, size, "%s%dx%d", i ? ", " : "", rung.size.width, rung.size.height);
        if (j->encoded.rungs[i].step > 1)
            av_strlcatf(text, size, "@%.5g", (double)rung.frame_rate.num / rung.frame_rate.den);
    }
    if (j->encoded.count)
        av_strlcatf(text, size, " %s", nvt_codec_name(j->settings->codec));
    return status;
}

static nvt_status describe_tracks(nvt_job_state *j, char *text, size_t size, nvt_error *err)
{
    nvt_track_context context = nvt_job_track_context(j);
    AVFormatContext *list = context.stream_list = avformat_alloc_context();
    nvt_tracks *tracks = NULL;
    nvt_status status = list ? nvt_tracks_open(&context, &tracks, err) : nvt_no_memory(err);
    for (unsigned i = 0; status == NVT_OK && i < list->nb_streams; i++) {
        const AVCodecParameters *p = list->streams[i]->codecpar;
        const AVDictionaryEntry *language = av_dict_get(list->streams[i]->metadata, "language", NULL, 0);
        char tag[NVT_LANGUAGE_SIZE];
        if (p->codec_type != AVMEDIA_TYPE_AUDIO && p->codec_type != AVMEDIA_TYPE_SUBTITLE)
            continue;
        av_strlcatf(text, size, ", %s %s", avcodec_get_name(p->codec_id),
                    p->codec_type == AVMEDIA_TYPE_AUDIO ? "audio" : "subtitles");
        if (language && nvt_language_tag(language->value, tag))
            av_strlcatf(text, size, " (%s)", tag);
    }
    if (status == NVT_OK)
        status = nvt_job_note_left_out(j, tracks, list, err);
    nvt_tracks_close(&tracks);
    avformat_free_context(list);
    return status;
}

nvt_status nvt_job_dry_run(nvt_job_state *j, nvt_error *err)
{
    char contents[400] = "";
    nvt_status status = nvt_job_visit_outputs(j, check_output, j, err);
    if (status == NVT_OK)
        status = describe_video(j, contents, sizeof contents, err);
    if (status == NVT_OK)
        status = describe_tracks(j, contents, sizeof contents, err);
    if (status == NVT_OK)
        status = nvt_job_check_strict(j, err);
    if (status == NVT_OK)
        nvt_set_error(err, NVT_OK, "would write %s: %s%s%s%s%s", j->report.output, contents,
                      j->settings->if_larger == NVT_LARGER_ORIGINAL ? ", or if that is larger a copy" : "",
                      *j->changes.text ? " (" : "", j->changes.text, *j->changes.text ? ")" : "");
    return status;
}
