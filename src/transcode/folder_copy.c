#include "transcode/folder_copy.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/atomic_file.h"
#include "transcode/common/file_identity.h"
#include "transcode/common/url.h"
#include "transcode/input/input.h"

#include <libavutil/avstring.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define SEPARATORS ", "

enum { STEP = 16 << 20 /* bytes between two looks for a cancel */ };

/* Takes a name off the list; AV_CODEC_ID_NONE, and the list stays, at its end or at a name that is no video codec's. */
static enum AVCodecID next_codec(const char **list)
{
    static const char *const aliases[][2] = {
        {"avc,x264,h.264", "h264"}, {"h265,x265,h.265", "hevc"}, {"mpeg2", "mpeg2video"}, {"xvid,divx", "mpeg4"}};
    char word[32] = "";
    *list += strspn(*list, SEPARATORS);
    size_t length = strcspn(*list, SEPARATORS);
    for (size_t i = 0; i < length && length < sizeof word; i++)
        word[i] = (char)av_tolower((*list)[i]);
    const char *name = word;
    for (size_t i = 0; i < NVT_COUNT(aliases); i++)
        name = av_match_name(word, aliases[i][0]) ? aliases[i][1] : name;
    const AVCodecDescriptor *codec = avcodec_descriptor_get_by_name(name);
    if (!codec || codec->type != AVMEDIA_TYPE_VIDEO)
        return AV_CODEC_ID_NONE;
    *list += length;
    return codec->id;
}

nvt_status nvt_folder_options_check(const nvt_settings *s, bool folder, nvt_error *err)
{
    const char *option = *s->skip_codec                      ? "skip-codec"
                         : s->if_larger != NVT_LARGER_KEEP   ? "if-larger"
                         : s->other_files != NVT_OTHERS_SKIP ? "other-files"
                         : !av_strcasecmp(s->format, "same") ? "format=same"
                                                             : NULL;
    if (option && !folder)
        return nvt_fail(err, NVT_ERR_INVALID, "%s is for a folder; leave it out for one file", option);
    const char *rest = s->skip_codec;
    while (next_codec(&rest))
        continue;
    if (*rest)
        return nvt_fail(err, NVT_ERR_INVALID, "skip-codec: %.*s is no video codec; use names such as hevc,av1",
                        (int)strcspn(rest, SEPARATORS), rest);
    if (s->if_larger != NVT_LARGER_KEEP && av_match_name(s->format, "hls,m3u8,dash,mpd"))
        return nvt_fail(err, NVT_ERR_INVALID,
                        "if-larger compares one file with another; leave it out for HLS and DASH");
    return NVT_OK;
}

nvt_status nvt_find_skipped_codec(const nvt_settings *s, const nvt_cancel *cancel, const char **name, nvt_error *err)
{
    *name = NULL;
    nvt_input *input = NULL;
    nvt_status status = *s->skip_codec ? nvt_input_open(s, cancel, &input, err) : NVT_OK;
    const char *rest = s->skip_codec;
    for (enum AVCodecID codec; input && (codec = next_codec(&rest));)
        if (codec == input->video->codecpar->codec_id)
            *name = avcodec_get_name(codec);
    nvt_input_close(&input);
    return status;
}

bool nvt_is_copy(const nvt_settings *s, const char *path)
{
    struct stat about;
    nvt_file_identity input, copy;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) && !nvt_is_input(&about, s) &&
           nvt_file_identify(s->input, &input) == 0 && nvt_file_identify(path, &copy) == 0 &&
           !strcmp(input.text, copy.text);
}

static int send_all(int from, int to, const nvt_cancel *cancel, int64_t *bytes)
{
    for (ssize_t sent; (sent = TEMP_FAILURE_RETRY(sendfile(to, from, NULL, STEP))); *bytes += sent) {
        if (sent < 0)
            return AVERROR(errno);
        if (nvt_cancelled(cancel))
            return AVERROR_EXIT;
    }
    return fsync(to) == 0 || errno == EINVAL ? 0 : AVERROR(errno);
}

static bool has_changed(const char *path, const struct stat *before)
{
    struct stat now;
    return stat(path, &now) != 0 || now.st_ino != before->st_ino || now.st_size != before->st_size ||
           memcmp(&now.st_mtim, &before->st_mtim, sizeof now.st_mtim) != 0;
}

nvt_status nvt_copy_input(const nvt_settings *s, const char *path, bool replace, const nvt_cancel *cancel,
                          int64_t *bytes, nvt_error *err)
{
    struct stat before = {0};
    nvt_atomic_file file = {.fd = -1};
    int from = open(s->input, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int code = from < 0 || fstat(from, &before) != 0 ? AVERROR(errno) : nvt_atomic_file_open(&file, path);
    *bytes = 0;
    if (code == 0)
        code = send_all(from, file.fd, cancel, bytes);
    bool changed = code == 0 && has_changed(s->input, &before);
    if (code == 0 && !changed)
        code = nvt_atomic_file_publish(&file, path, replace);
    nvt_atomic_file_close(&file);
    if (from >= 0)
        close(from);
    if (changed)
        return nvt_fail(err, NVT_ERR_INPUT, "%s changed while it was copied; run this again once it is whole",
                        s->input);
    if (code == AVERROR_EXIT)
        return nvt_fail(err, NVT_ERR_CANCELLED, "the job was stopped");
    if (code < 0)
        return nvt_fail(err, from < 0 ? NVT_ERR_INPUT : NVT_ERR_OUTPUT, "cannot copy %s to %s: %s", s->input, path,
                        av_err2str(code));
    nvt_keep_date(s, path);
    return NVT_OK;
}

void nvt_keep_date(const nvt_settings *s, const char *path)
{
    struct stat input, output;
    if (!s->keep_dates || nvt_url_kind_of(s->input) != NVT_URL_FILE || nvt_url_kind_of(path) != NVT_URL_FILE ||
        stat(s->input, &input) != 0 || stat(path, &output) != 0 || !S_ISREG(output.st_mode))
        return;
    if (utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, input.st_mtim}, 0) != 0)
        nvt_log(NVT_LOG_WARNING, "cannot set the date of %s: %s", path, av_err2str(AVERROR(errno)));
}
