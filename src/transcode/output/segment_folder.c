#include "transcode/output/segment_folder.h"

#include "core/error.h"
#include "transcode/common/atomic_file.h"
#include "transcode/common/url.h"
#include "transcode/output/rendition.h"

#include <libavutil/avstring.h>
#include <libavutil/crc.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

char *nvt_segment_folder_name(const char *playlist, const char *kind)
{
    const char *slash = strrchr(playlist, '/');
    const char *stem = slash ? slash + 1 : playlist;
    size_t length = nvt_url_extension(playlist) - stem;
    char plain[100];
    av_strlcpy(plain, stem, FFMIN(length + 1, sizeof plain - 9));
    for (char *at = plain; *at; at++) {
        bool letter = av_isdigit(*at) || (av_tolower(*at) >= 'a' && av_tolower(*at) <= 'z');
        if (!letter && (at == plain || !strchr("-.", *at)))
            *at = '_';
    }
    /* Names that became alike must not share a folder. */
    if (strlen(plain) != length || memcmp(plain, stem, length) != 0)
        av_strlcatf(plain, sizeof plain, "-%08" PRIx32,
                    av_crc(av_crc_get_table(AV_CRC_32_IEEE), 0, (const uint8_t *)stem, length));
    return av_asprintf("%.*s%s-%s", (int)(stem - playlist), playlist, plain, kind);
}

static bool is_ours(const char *name)
{
    const char *rest;
    return av_strstart(name, ".nvtranscode-", NULL) || (av_strstart(name, NVT_STREAM_PREFIX, &rest) &&
                                                        av_isdigit(*rest) && av_match_ext(name, "m3u8,ts,m4s,mp4,vtt"));
}

static bool holds_only_segments(DIR *listing, const nvt_settings *settings)
{
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat about;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        if (!is_ours(entry->d_name) || fstatat(dirfd(listing), entry->d_name, &about, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(about.st_mode) || nvt_is_input(&about, settings))
            return false;
    }
    return true;
}

nvt_status nvt_segment_folder_lock(const char *folder, int *lock, nvt_error *err)
{
    *lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*lock < 0 || flock(*lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return NVT_OK;
    nvt_segment_folder_unlock(lock);
    return nvt_fail(err, NVT_ERR_OUTPUT, "another job is writing its segments to %s; stop it, or use another name",
                    folder);
}

void nvt_segment_folder_unlock(int *lock)
{
    if (*lock < 0)
        return;
    flock(*lock, LOCK_UN); /* a forked child may have it open too */
    close(*lock);
    *lock = -1;
}

nvt_status nvt_segment_folder_check(const char *folder, const nvt_settings *settings, nvt_error *err)
{
    struct stat about;
    if (lstat(folder, &about) != 0)
        return NVT_OK;
    int lock;
    nvt_status status = nvt_segment_folder_lock(folder, &lock, err);
    nvt_segment_folder_unlock(&lock);
    if (status != NVT_OK)
        return status;
    DIR *listing = S_ISDIR(about.st_mode) ? opendir(folder) : NULL;
    bool replaceable = listing && holds_only_segments(listing, settings);
    if (listing)
        closedir(listing);
    if (!replaceable)
        return nvt_fail(err, NVT_ERR_OUTPUT,
                        "the segments would go to %s, which holds the input or other files; use another name", folder);
    if (!settings->overwrite)
        return nvt_fail(err, NVT_ERR_OUTPUT, "%s exists; use another name, or --overwrite (-y) to replace it", folder);
    return NVT_OK;
}

int nvt_segment_folder_put(const char *path, const void *data, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, DEFFILEMODE);
    if (fd < 0)
        return AVERROR(errno);
    int code = nvt_write_all(fd, data, size);
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE); /* so that little is left to wait for */
    if (close(fd) != 0 && code == 0)
        code = AVERROR(errno);
    return code;
}

int nvt_segment_folder_sync(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return AVERROR(errno);
    int code = 0;
    for (const struct dirent *entry; code == 0 && (entry = readdir(listing));) {
        if (!is_ours(entry->d_name))
            continue;
        int fd = openat(dirfd(listing), entry->d_name, O_RDONLY | O_CLOEXEC);
        if (fd < 0 || (fsync(fd) != 0 && errno != EINVAL))
            code = AVERROR(errno);
        if (fd >= 0)
            close(fd);
    }
    fsync(dirfd(listing));
    closedir(listing);
    return code;
}

int nvt_segment_folder_move(const char *from, const char *to, bool replace)
{
    int code = nvt_rename_new(from, to);
    if (code != AVERROR(EEXIST) || !replace)
        return code;
    int lock;
    if (nvt_segment_folder_lock(to, &lock, NULL) != NVT_OK)
        return code;
    char *aside = nvt_temporary_name(to);
    code = aside ? nvt_rename_new(to, aside) : AVERROR(ENOMEM);
    if (code == 0) {
        code = nvt_rename_new(from, to);
        if (code == 0)
            nvt_segment_folder_remove(aside);
        else
            nvt_rename_new(aside, to);
    }
    nvt_segment_folder_unlock(&lock);
    av_free(aside);
    return code;
}

void nvt_segment_folder_remove(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_ours(entry->d_name))
            unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(folder);
}
