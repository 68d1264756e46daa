#include "transcode/common/atomic_file.h"

#include "core/error.h"
#include "transcode/common/track_spec.h"
#include "transcode/common/url.h"

#include <libavutil/avstring.h>
#include <libavutil/error.h>
#include <libavutil/mem.h>
#include <libavutil/random_seed.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILE_MODE 0666 /* before the umask */

/* The length of the path up to and with its last slash. */
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static int open_folder_of(const char *path, int flags)
{
    char *folder = av_asprintf("%.*s.", folder_length(path), path);
    int fd = folder ? open(folder, flags | O_CLOEXEC, FILE_MODE) : -1;
    av_free(folder);
    return fd;
}

char *nvt_temporary_name(const char *path)
{
    return av_asprintf("%.*s.nvtranscode-%08" PRIx32 "%08" PRIx32, folder_length(path), path, av_get_random_seed(),
                       av_get_random_seed());
}

int nvt_atomic_file_open(nvt_atomic_file *file, const char *path)
{
    *file = (nvt_atomic_file){.fd = -1};
    if (access("/proc/self/fd", X_OK) == 0)
        file->fd = open_folder_of(path, O_TMPFILE | O_RDWR);
    if (file->fd >= 0)
        return 0;
    file->temporary = nvt_temporary_name(path);
    if (!file->temporary)
        return AVERROR(ENOMEM);
    file->fd = open(file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (file->fd >= 0)
        return 0;
    int code = AVERROR(errno);
    av_freep(&file->temporary);
    return code;
}

int nvt_rename_new(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
        return AVERROR(errno);
    /* Network file systems lack that flag, and FAT has no links either. */
    if (link(from, to) == 0) {
        unlink(from);
        return 0;
    }
    struct stat about;
    if (lstat(to, &about) == 0)
        return AVERROR(EEXIST);
    return rename(from, to) == 0 ? 0 : AVERROR(errno);
}

static int link_to(int fd, const char *path)
{
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", fd);
    return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 ? 0 : AVERROR(errno);
}

static int give_name(nvt_atomic_file *file, const char *path, bool replace)
{
    if (!replace)
        return file->temporary ? nvt_rename_new(file->temporary, path) : link_to(file->fd, path);
    struct stat earlier;
    if (stat(path, &earlier) == 0)
        fchmod(file->fd, earlier.st_mode & ACCESSPERMS); /* a private file stays private */
    if (!file->temporary) {
        file->temporary = nvt_temporary_name(path);
        int code = file->temporary ? link_to(file->fd, file->temporary) : AVERROR(ENOMEM);
        if (code < 0)
            return code;
    }
    return rename(file->temporary, path) == 0 ? 0 : AVERROR(errno);
}

int nvt_atomic_file_publish(nvt_atomic_file *file, const char *path, bool replace)
{
    int code = give_name(file, path, replace);
    if (code < 0)
        return code;
    av_freep(&file->temporary);
    /* The name too must be on disk before a script goes on to remove the original. */
    int folder = open_folder_of(path, O_RDONLY | O_DIRECTORY);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return 0;
}

int nvt_rename_file(const nvt_atomic_file *file, const char *from, const char *to, bool replace)
{
    nvt_atomic_file named = {file->fd, av_strdup(from)};
    int code = named.temporary ? nvt_atomic_file_publish(&named, to, replace) : AVERROR(ENOMEM);
    av_free(named.temporary);
    return code;
}

void nvt_atomic_file_close(nvt_atomic_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    if (file->temporary)
        unlink(file->temporary);
    av_freep(&file->temporary);
    file->fd = -1;
}

int nvt_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (count <= 0)
            return AVERROR(count ? errno : ENOSPC);
        done += (size_t)count;
    }
    return 0;
}

int nvt_atomic_file_fill(nvt_atomic_file *file, const char *path, const void *data, size_t size)
{
    int code = nvt_atomic_file_open(file, path);
    if (code == 0)
        code = nvt_write_all(file->fd, data, size);
    if (code == 0 && fsync(file->fd) != 0 && errno != EINVAL)
        code = AVERROR(errno);
    return code;
}

static bool is_added(const struct stat *file, const nvt_settings *settings, nvt_option_id option)
{
    const char *value;
    for (int i = 0; (value = nvt_settings_item(settings, option, i)); i++) {
        struct stat added;
        char language[NVT_LANGUAGE_SIZE];
        if (stat(nvt_added_file_path(value, language), &added) == 0 && added.st_dev == file->st_dev &&
            added.st_ino == file->st_ino)
            return true;
    }
    return false;
}

bool nvt_is_input(const struct stat *file, const nvt_settings *settings)
{
    if (is_added(file, settings, NVT_OPT_add_audio) || is_added(file, settings, NVT_OPT_add_subtitles) ||
        is_added(file, settings, NVT_OPT_watermark) || is_added(file, settings, NVT_OPT_burn_subtitles))
        return true;
    struct stat input;
    nvt_url_kind kind = nvt_url_kind_of(settings->input);
    bool found = kind == NVT_URL_PIPE ? fstat(STDIN_FILENO, &input) == 0
                                      : kind == NVT_URL_FILE && stat(settings->input, &input) == 0;
    return found && S_ISREG(input.st_mode) && input.st_dev == file->st_dev && input.st_ino == file->st_ino;
}

char *nvt_partial_name(const char *path)
{
    const char *extension = nvt_url_extension(path);
    int stem = (int)(extension - path);
    for (int number = 1;; number++) {
        char *name = number == 1 ? av_asprintf("%.*s.partial%s", stem, path, extension)
                                 : av_asprintf("%.*s.partial-%d%s", stem, path, number, extension);
        struct stat about;
        if (!name || lstat(name, &about) != 0)
            return name;
        av_free(name);
    }
}

char *nvt_real_name(const char *path)
{
    struct stat about;
    char *real = lstat(path, &about) == 0 && S_ISLNK(about.st_mode) ? realpath(path, NULL) : NULL;
    char *name = av_strdup(real ? real : path);
    free(real);
    return name;
}

/* The real path of the longest start of @p path that exists, from malloc(), and where the rest begins. */
static char *existing_start(const char *path, const char **rest)
{
    char *start = av_strdup(path), *real = NULL;
    while (start && !(real = realpath(*start ? start : ".", NULL)) && *start) {
        start[strlen(start) - 1] = '\0';
        start[folder_length(start)] = '\0';
    }
    *rest = start ? path + strlen(start) : path;
    av_free(start);
    return real;
}

char *nvt_absolute_name(const char *path)
{
    const char *rest;
    char *start = existing_start(path, &rest);
    char *name = av_strdup(start ? start : "");
    free(start);
    for (size_t length; name && *rest; rest += length + strspn(rest + length, "/")) {
        length = strcspn(rest, "/");
        if (length == 1 && *rest == '.')
            continue;
        char *longer = av_asprintf("%s/%.*s", name, (int)length, rest);
        av_free(name);
        name = longer;
    }
    return name;
}

nvt_status nvt_check_folder_of(const char *path, bool may_make, nvt_error *err)
{
    char *folder = av_asprintf("%.*s", folder_length(path), path);
    if (!folder)
        return nvt_no_memory(err);
    const char *rest;
    char *start = existing_start(folder, &rest);
    int code = !start || faccessat(AT_FDCWD, start, W_OK | X_OK, AT_EACCESS) != 0 ? errno
               : *rest && !may_make                                               ? ENOENT
                                                                                  : 0;
    free(start);
    av_free(folder);
    return code ? nvt_fail(err, NVT_ERR_OUTPUT, "cannot write %s: %s%s", path, av_err2str(AVERROR(code)),
                           code == ENOENT ? "; make its folder first" : "")
                : NVT_OK;
}

int nvt_make_parents(const char *path, int *made)
{
    char *folder = av_strdup(path);
    if (!folder)
        return AVERROR(ENOMEM);
    int code = 0;
    for (char *slash = strchr(folder + 1, '/'); slash && code == 0; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(folder, ACCESSPERMS) == 0)
            ++*made;
        else if (errno != EEXIST)
            code = AVERROR(errno);
        *slash = '/';
    }
    av_free(folder);
    return code;
}

void nvt_remove_parents(const char *path, int count)
{
    char *folder = count > 0 ? av_strdup(path) : NULL;
    for (char *slash; folder && count > 0 && (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (slash > folder && slash[-1] == '/')
            continue;
        if (rmdir(folder) != 0 && errno != ENOENT)
            break;
        count -= access(folder, F_OK) != 0;
    }
    av_free(folder);
}

nvt_status nvt_check_output(const char *path, const nvt_settings *settings, nvt_error *err)
{
    struct stat about;
    if (stat(path, &about) != 0 && lstat(path, &about) != 0) {
        if (errno == ENOENT)
            return NVT_OK;
        return nvt_fail(err, NVT_ERR_OUTPUT, "cannot write %s: %s", path, av_err2str(AVERROR(errno)));
    }
    if (nvt_is_input(&about, settings))
        return nvt_fail(err, NVT_ERR_OUTPUT, "%s is the input itself; give the output another name", path);
    if (!S_ISREG(about.st_mode) && !S_ISLNK(about.st_mode))
        return nvt_fail(err, NVT_ERR_OUTPUT, "%s is %s; name a file as the output", path,
                        S_ISDIR(about.st_mode) ? "a folder" : "not a plain file");
    if (!settings->overwrite)
        return nvt_fail(err, NVT_ERR_OUTPUT, "%s exists; use another name, or --overwrite (-y) to replace it", path);
    return NVT_OK;
}
