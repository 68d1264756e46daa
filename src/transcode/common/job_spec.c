#include "transcode/common/job_spec.h"

#include "core/error.h"
#include "core/resolve.h"
#include "core/values.h"
#include "transcode/common/url.h"

#include <libavutil/avstring.h>
#include <libavutil/avutil.h>

#include <math.h>

enum { MAX_SHARDS = 10000, WORK_FILE_NAME_ROOM = 80 };

static bool read_number(const char **text, const char *separators, int *value)
{
    if (separators && (!**text || !strchr(separators, *(*text)++)))
        return false;
    size_t digits = strspn(*text, "0123456789");
    *value = digits <= 5 ? (int)strtol(*text, NULL, 10) : 0;
    *text += digits;
    return digits >= 1 && digits <= 5;
}

static nvt_status parse_crop(const char *text, nvt_rect *crop, nvt_error *err)
{
    *crop = (nvt_rect){0};
    if (!*text || !av_strcasecmp(text, "auto"))
        return NVT_OK;
    const char *at = text;
    crop->x = crop->y = -1;
    bool valid = read_number(&at, NULL, &crop->width) && read_number(&at, "xX:", &crop->height) &&
                 (!*at || (read_number(&at, "+:", &crop->x) && read_number(&at, "+:", &crop->y) && !*at));
    if (!valid || crop->width < 2 || crop->height < 2)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "crop=%s is not a rectangle; write auto, WxH or WxH+X+Y, such as 1920x800+0+140", text);
    return NVT_OK;
}

static nvt_status parse_shard(const char *text, nvt_shard *shard, nvt_error *err)
{
    const char *at = text;
    if (!*text || (read_number(&at, NULL, &shard->index) && read_number(&at, "/", &shard->count) && !*at &&
                   shard->index < shard->count && shard->count <= MAX_SHARDS))
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_INVALID,
                    "shard=%.40s is not a share; write I/N, with I from 0 to N-1 and N up to %d, such as 0/4", text,
                    MAX_SHARDS);
}

nvt_status nvt_run_spec_parse(const nvt_settings *s, nvt_run_spec *run, nvt_error *err)
{
    *run = (nvt_run_spec){
        .decoder = s->decoder, .parallel = s->parallel, .work_dir = *s->work_dir ? s->work_dir : NULL, .join = s->join};
    if (!run->work_dir && (*s->shard || s->join))
        return nvt_fail(err, NVT_ERR_INVALID, "%s needs work-dir, a folder that all shards share",
                        s->join ? "join" : "shard");
    if (*s->shard && s->join)
        return nvt_fail(err, NVT_ERR_INVALID, "join takes the chunks of all shards; leave shard out");
    if (run->work_dir &&
        (strlen(run->work_dir) > PATH_MAX - WORK_FILE_NAME_ROOM || nvt_url_kind_of(run->work_dir) != NVT_URL_FILE))
        return nvt_fail(err, NVT_ERR_INVALID, "work-dir must be the path of a folder");
    return parse_shard(s->shard, &run->shard, err);
}

bool nvt_fills_lost_input(const nvt_settings *s)
{
    return *s->when_input_lost && av_strcasecmp(s->when_input_lost, "skip") != 0;
}

static nvt_status check_values(const nvt_settings *s, nvt_error *err)
{
    if (!*s->input || !*s->output)
        return nvt_fail(err, NVT_ERR_INVALID, "a job needs an input and an output; set %s",
                        *s->input ? "output" : "input");
    if (s->duration == 0)
        return nvt_fail(err, NVT_ERR_INVALID, "duration cannot be 0; leave it out to take all");
    if (s->start < 0 || s->segment <= 0)
        return nvt_fail(err, NVT_ERR_INVALID, "%s",
                        s->start < 0 ? "start must be a time, such as 90 or 1:30"
                                     : "segment must be a time above 0, such as 4");
    if (s->fps.num > 1000 * (int64_t)s->fps.den || (s->fps.num && s->fps.den > 3600 * (int64_t)s->fps.num))
        return nvt_fail(err, NVT_ERR_INVALID, "fps must lie between 1/3600 and 1000");
    if (s->audio_bitrate > 0 && (s->audio == NVT_AUDIO_COPY || s->audio == NVT_AUDIO_NONE))
        return nvt_fail(err, NVT_ERR_INVALID,
                        "audio-bitrate is for audio that is encoded; leave it out, or set audio to aac or opus");
    if (nvt_fills_lost_input(s) && s->audio == NVT_AUDIO_COPY)
        return nvt_fail(err, NVT_ERR_INVALID, "when-input-lost adds silence, which a copy cannot; set audio to auto");
    return nvt_settings_check(s, err);
}

static nvt_status parse_percent(const char *text, double *share, nvt_error *err)
{
    char number[16];
    size_t length = av_strlcpy(number, text, sizeof number);
    bool valid = length > 0 && length < sizeof number && number[length - 1] == '%';
    if (valid)
        number[length - 1] = '\0';
    if (!valid || !nvt_parse_real(number, share) || *share <= 0 || *share > 100)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "watermark-width=%.40s is not a share of the picture; write one such as 10%%", text);
    *share /= 100;
    return NVT_OK;
}

static nvt_status parse_burn(const char *text, nvt_burn_spec *burn, nvt_error *err)
{
    const char *rest = text;
    nvt_track_name name;
    if (!av_strcasecmp(text, "forced"))
        burn->forced = true;
    else if (strpbrk(text, "./"))
        burn->file = text;
    else if (*text && !strchr(text, ',') && nvt_track_list_next(&rest, &name))
        burn->track = text;
    else if (*text)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "burn-subtitles=%.80s: give one language, a track's number, a file or forced", text);
    return NVT_OK;
}

static nvt_status check_picture(const nvt_settings *s, const nvt_picture_spec *p, nvt_error *err)
{
    bool limited = NVT_ASKED(s, max_resolution);
    if (limited && (*s->ladder || (NVT_ASKED(s, size) && (s->size.width || s->size.shorter))))
        return nvt_fail(err, NVT_ERR_INVALID, "max-resolution does not go with %s; leave one out",
                        *s->ladder ? "ladder" : "size");
    if (NVT_ASKED(s, shape) && !*s->ladder && (!s->size.width || limited))
        return nvt_fail(err, NVT_ERR_INVALID, "shape needs a size with both sides, such as 1920x1080");
    if (NVT_ASKED(s, max_fps) && NVT_ASKED(s, fps))
        return nvt_fail(err, NVT_ERR_INVALID, "max-fps does not go with fps; leave one out");
    if (p->max_fps.num && av_q2d(p->max_fps) < 1.0 / 3600)
        return nvt_fail(err, NVT_ERR_INVALID, "max-fps must be 1/3600 or more");
    if (p->crop_bars && p->filter)
        return nvt_fail(err, NVT_ERR_INVALID, "crop=auto does not go with filter; give the rectangle");
    if (s->images && s->input_size.width)
        return nvt_fail(err, NVT_ERR_INVALID, "input-size is for raw frames, not for images; leave it out");
    if (p->stateful && (*s->work_dir || s->decoder == NVT_DECODER_NVDEC))
        return nvt_fail(err, NVT_ERR_INVALID, "%s runs serially on the CPU; leave out %s", p->stateful,
                        *s->work_dir ? "work-dir" : "decoder=nvdec");
    return NVT_OK;
}

static nvt_status parse_picture(const nvt_settings *s, nvt_picture_spec *p, nvt_error *err)
{
    bool sized = NVT_ASKED(s, size) || *s->ladder;
    *p = (nvt_picture_spec){.deinterlace = s->deinterlace,
                            .filter = *s->filter ? s->filter : NULL,
                            .turns = s->rotate,
                            .crop_bars = !av_strcasecmp(s->crop, "auto"),
                            .shape = s->size.width && !*s->ladder ? s->shape : NVT_SHAPE_AUTO,
                            .max_resolution = sized ? (nvt_size){0} : s->max_resolution,
                            .fps = {NVT_ASKED(s, max_fps) ? 0 : s->fps.num, s->fps.den},
                            .max_fps = {s->max_fps.num, s->max_fps.den},
                            .watermark = {*s->watermark ? s->watermark : NULL, s->watermark_place, 0},
                            .stateful = *s->filter                                   ? "filter"
                                        : s->deinterlace == NVT_DEINTERLACE_TELECINE ? "deinterlace=telecine"
                                                                                     : NULL};
    nvt_status status = check_picture(s, p, err);
    if (status == NVT_OK)
        status = parse_burn(s->burn_subtitles, &p->burn, err);
    if (status == NVT_OK)
        status = parse_percent(s->watermark_width, &p->watermark.width, err);
    return status == NVT_OK ? parse_crop(s->crop, &p->crop, err) : status;
}

/* The picture is brought into shape once, for all rungs. */
static nvt_status parse_ladder_shape(const nvt_settings *s, nvt_job_spec *spec, nvt_error *err)
{
    if (!spec->ladder.named || !NVT_ASKED(s, shape) || s->shape == NVT_SHAPE_AUTO)
        return NVT_OK;
    if (s->shape == NVT_SHAPE_CONTAIN)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "shape=contain does not go with ladder; rungs such as 720p keep the picture's shape");
    nvt_size first = spec->ladder.rungs[0].size;
    for (int i = 0; i < spec->ladder.count; i++) {
        nvt_size size = spec->ladder.rungs[i].size;
        if (!size.width || fabs((double)size.height * first.width / first.height - size.width) > 2)
            return nvt_fail(err, NVT_ERR_INVALID,
                            "shape needs rungs with both sides and of one shape, such as 1920x1080,854x480; change %s",
                            spec->ladder.rungs[i].name);
    }
    spec->picture.shape = s->shape;
    return NVT_OK;
}

nvt_settings nvt_settings_for_side_input(const nvt_settings *settings, const char *name)
{
    static const nvt_option_id own[] = {NVT_OPT_input_size, NVT_OPT_input_format,   NVT_OPT_frame_rate,
                                        NVT_OPT_images,     NVT_OPT_realtime,       NVT_OPT_start,
                                        NVT_OPT_duration,   NVT_OPT_when_input_lost};
    nvt_settings side = *settings, baseline = nvt_settings_baseline();
    for (size_t i = 0; i < NVT_COUNT(own); i++)
        nvt_settings_copy(&side, &baseline, own[i]);
    side.input = name;
    return side;
}

static int64_t microseconds(double seconds)
{
    return llround(fmin(seconds, 1e9) * AV_TIME_BASE);
}

static nvt_status parse_stills(const nvt_settings *s, nvt_stills_spec *stills, nvt_error *err)
{
    *stills = (nvt_stills_spec){*s->poster ? s->poster : NULL, s->poster_time < 0 ? -1 : microseconds(s->poster_time),
                                *s->thumbnails ? s->thumbnails : NULL, microseconds(s->thumbnail_interval)};
    if (stills->poster &&
        (!av_match_name(nvt_url_extension(s->poster), ".jpg,.jpeg,.png") || nvt_url_kind_of(s->poster) != NVT_URL_FILE))
        return nvt_fail(err, NVT_ERR_INVALID, "poster must be a file whose name ends in .jpg or .png");
    if (stills->thumbnails && (av_strcasecmp(nvt_url_extension(s->thumbnails), ".vtt") != 0 ||
                               nvt_url_kind_of(s->thumbnails) != NVT_URL_FILE))
        return nvt_fail(err, NVT_ERR_INVALID, "thumbnails must be a file whose name ends in .vtt");
    if (stills->poster_time >= 0 && !stills->poster)
        return nvt_fail(err, NVT_ERR_INVALID, "poster-time needs poster, the file to write");
    if (stills->interval < 1000)
        return nvt_fail(err, NVT_ERR_INVALID, "thumbnail-interval must be a time, such as 5s");
    if ((stills->poster || stills->thumbnails) && *s->work_dir)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "%s does not go with work-dir, whose finished chunks are not decoded again; leave one out",
                        stills->poster ? "poster" : "thumbnails");
    return NVT_OK;
}

nvt_status nvt_job_spec_parse(const nvt_settings *s, nvt_job_spec *spec, nvt_error *err)
{
    *spec = (nvt_job_spec){
        .settings = s,
        .input = {s->input, microseconds(s->start), s->duration >= 0 ? microseconds(s->duration) : INT64_MAX},
        .output = {s->output, s->segment},
    };
    nvt_status status = nvt_run_spec_parse(s, &spec->run, err);
    if (status == NVT_OK)
        status = check_values(s, err);
    if (status == NVT_OK)
        status = nvt_track_spec_parse(s, &spec->tracks, err);
    if (status == NVT_OK)
        status = parse_picture(s, &spec->picture, err);
    if (status == NVT_OK)
        status = parse_stills(s, &spec->stills, err);
    if (spec->picture.stateful)
        spec->run.decoder = NVT_DECODER_SOFTWARE;
    if (status == NVT_OK)
        status = nvt_ladder_parse(s, &spec->ladder, err);
    return status == NVT_OK ? parse_ladder_shape(s, spec, err) : status;
}
