/* A job's several outputs: what each is, and the one container that the encode is made for. */
#include "core/error.h"
#include "transcode/common/url.h"
#include "transcode/output/output.h"

#include <libavutil/avstring.h>

int nvt_output_count(const nvt_settings *settings)
{
    return 1 + settings->further[NVT_OPT_output];
}

nvt_settings nvt_output_settings(const nvt_settings *settings, int index)
{
    nvt_settings own = *settings;
    own.output = nvt_settings_item(settings, NVT_OPT_output, index);
    own.further[NVT_OPT_output] = 0;
    if (nvt_output_count(settings) > 1 && nvt_name_tells_format(own.output))
        own.format = "auto";
    return own;
}

static nvt_status choose_one(const nvt_settings *settings, int index, nvt_container *container, nvt_error *err)
{
    nvt_settings own = nvt_output_settings(settings, index);
    return nvt_container_of(&own, container, err);
}

static bool in_same_folder(const char *a, const char *b)
{
    const char *end_a = strrchr(a, '/'), *end_b = strrchr(b, '/');
    size_t length = end_a ? (size_t)(end_a - a) : 0;
    return end_a && end_b ? length == (size_t)(end_b - b) && memcmp(a, b, length) == 0 : end_a == end_b;
}

/* The first HLS and the first DASH output, if they can share their segments. */
static bool find_pair(const nvt_settings *settings, int pair[2])
{
    pair[0] = pair[1] = -1;
    for (int i = nvt_output_count(settings) - 1; i >= 0 && settings->segment_format == NVT_SEGMENTS_CMAF; i--) {
        nvt_container container;
        if (choose_one(settings, i, &container, NULL) == NVT_OK && container.segment > 0)
            pair[strcmp(container.format->name, "dash") == 0] = i;
    }
    if (pair[0] < 0 || pair[1] < 0)
        return false;
    const char *hls = nvt_settings_item(settings, NVT_OPT_output, pair[0]);
    const char *dash = nvt_settings_item(settings, NVT_OPT_output, pair[1]);
    return in_same_folder(hls, dash) && !strstr(hls, NVT_RUNG_MARK) == !strstr(dash, NVT_RUNG_MARK);
}

int nvt_output_companion(const nvt_settings *settings, int index)
{
    int pair[2];
    return !find_pair(settings, pair) ? -1 : index == pair[0] ? pair[1] : index == pair[1] ? pair[0] : -1;
}

bool nvt_output_takes_ladder(const char *name, const nvt_container *container)
{
    return container->segment > 0 || strstr(name, NVT_RUNG_MARK) || strcmp(container->format->name, "null") == 0;
}

bool nvt_output_takes_track(const nvt_settings *settings, const nvt_container *container, bool live_input,
                            const AVStream *stream, int audio_tracks)
{
    const AVCodecParameters *codec = stream->codecpar;
    if (container->segment > 0 && codec->codec_type == AVMEDIA_TYPE_SUBTITLE && (live_input || settings->append))
        return false;
    if (nvt_output_count(settings) == 1) /* the tracks were made for it */
        return true;
    if (stream->disposition & AV_DISPOSITION_ATTACHED_PIC)
        return container->cover_art;
    if (codec->codec_type == AVMEDIA_TYPE_ATTACHMENT)
        return container->attachments;
    return nvt_container_carries(container, codec->codec_id) &&
           (codec->codec_type != AVMEDIA_TYPE_AUDIO || audio_tracks < container->audio_tracks);
}

static int richness(const nvt_container *container)
{
    bool real = strcmp(container->format->name, "null") != 0;
    return 16 * real + 8 * (container->subtitles == AV_CODEC_ID_WEBVTT) +
           4 * (container->subtitles != AV_CODEC_ID_NONE) + 2 * (container->audio_tracks > 1) +
           (container->audio_tracks > 0);
}

/* Subtitles are made for the richest. The audio and the video must suit all. */
static void merge(nvt_container *all, const nvt_container *other)
{
    nvt_container before = *all;
    if (richness(other) > richness(all))
        *all = *other;
    all->sharers = before.sharers | other->sharers;
    all->header_changes = before.header_changes && other->header_changes;
    all->restartable = before.restartable && other->restartable;
    all->sets_apart = before.sets_apart && other->sets_apart;
    all->delimits = before.delimits || other->delimits;
    all->chapters = before.chapters || other->chapters;
    all->attachments = before.attachments || other->attachments;
    all->cover_art = before.cover_art || other->cover_art;
    all->live = before.live || other->live;
    all->timed = before.timed || other->timed;
    all->web_audio = before.web_audio || other->web_audio;
    all->fragments = before.fragments || other->fragments;
    all->segment = FFMAX(before.segment, other->segment);
    if (before.audio == AV_CODEC_ID_OPUS || other->audio == AV_CODEC_ID_OPUS)
        all->audio = AV_CODEC_ID_OPUS;
}

static nvt_status check_name(const nvt_settings *settings, int index, nvt_error *err)
{
    const char *name = nvt_settings_item(settings, NVT_OPT_output, index);
    if (!*name)
        return nvt_fail(err, NVT_ERR_INVALID, "an output has an empty name");
    if (nvt_url_kind_of(name) == NVT_URL_CALLER)
        return nvt_fail(err, NVT_ERR_INVALID, "the caller cannot be one of several outputs; run a job for it alone");
    for (int i = 0; i < index; i++)
        if (strcmp(name, nvt_settings_item(settings, NVT_OPT_output, i)) == 0)
            return nvt_fail(err, NVT_ERR_INVALID, "outputs %d and %d have the same name; leave one out", i + 1,
                            index + 1);
    return NVT_OK;
}

nvt_status nvt_container_choose(const nvt_settings *settings, nvt_container *container, nvt_error *err)
{
    int count = nvt_output_count(settings);
    if (count > NVT_MAX_OUTPUTS)
        return nvt_fail(err, NVT_ERR_INVALID, "a job has at most %d outputs", NVT_MAX_OUTPUTS);
    nvt_container all = {0}, one;
    bool ladder = false, hls = false;
    for (int i = 0; i < count; i++) {
        nvt_status status = count > 1 ? check_name(settings, i, err) : NVT_OK;
        if (status == NVT_OK)
            status = choose_one(settings, i, &one, err);
        if (status != NVT_OK)
            return status;
        const char *name = nvt_settings_item(settings, NVT_OPT_output, i);
        ladder |= nvt_output_takes_ladder(name, &one);
        hls |= strcmp(one.format->name, "hls") == 0;
        one.sharers = count > 1 ? nvt_container_bit(&one) : 0;
        if (i == 0)
            all = one;
        merge(&all, &one);
    }
    if (strchr(settings->ladder, ',') && !ladder)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "a ladder needs an output that ends in .m3u8 or .mpd, or has " NVT_RUNG_MARK " in its name");
    if (settings->segment_format == NVT_SEGMENTS_TS && all.segment > 0 && !hls)
        return nvt_fail(err, NVT_ERR_INVALID, "DASH has no MPEG-TS segments; leave segment-format out");
    all.restartable &= !settings->append || all.segment == 0;
    if (NVT_ASKED(settings, new_file_every) && !all.timed)
        return nvt_fail(err, NVT_ERR_INVALID, "new-file-every needs an output with " NVT_TIME_MARK " in its name");
    if (container)
        *container = all;
    return NVT_OK;
}
