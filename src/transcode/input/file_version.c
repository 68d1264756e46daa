#include "transcode/input/file_version.h"

#include "core/error.h"
#include "transcode/common/url.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <time.h>

#define WRITER_PAUSE 2.0 /* seconds that a recorder or a download may stay silent */

nvt_file_version nvt_file_version_of(const nvt_input *input)
{
    nvt_file_version version = {0};
    version.known = input->info.fd >= 0 && !input->info.live && fstat(input->info.fd, &version.about) == 0 &&
                    version.about.st_nlink > 0; /* a download's temporary file has no name */
    return version;
}

static nvt_status check_same_file(const struct stat *a, const struct stat *b, const nvt_input *input, nvt_error *err)
{
    if (a->st_dev == b->st_dev && a->st_ino == b->st_ino)
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_INPUT, "%s was replaced while the job ran; run it again", input->info.name);
}

nvt_status nvt_file_version_check_reopened(const nvt_file_version *version, const nvt_input *input, nvt_error *err)
{
    nvt_file_version now = nvt_file_version_of(input);
    return version->known ? check_same_file(&version->about, &now.about, input, err) : NVT_OK;
}

/* The kernel refuses a read lease on such a file. One that it grants is given back at once; were it broken in that
 * moment, the signal would be one that programs ignore. */
static bool is_open_for_writing(int fd)
{
    if (fcntl(fd, F_SETSIG, SIGURG) != 0)
        return false;
    if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return false;
}

static double seconds_since(struct timespec then)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)(now.tv_sec - then.tv_sec) + (double)(now.tv_nsec - then.tv_nsec) / 1e9;
}

static bool is_unchanged(const struct stat *before, const struct stat *now)
{
    return now->st_size == before->st_size && now->st_mtim.tv_sec == before->st_mtim.tv_sec &&
           now->st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

nvt_status nvt_file_version_check_read(const nvt_file_version *version, const nvt_input *input, bool may_grow,
                                       nvt_error *err)
{
    if (!version->known)
        return NVT_OK;
    const struct stat *before = &version->about;
    struct stat now = *before, named;
    /* A fast job can fit between two writes. Being open is no proof, as with a caller's temporary file. */
    int64_t deadline = nvt_deadline(av_clipd(WRITER_PAUSE - seconds_since(before->st_mtim), 0, WRITER_PAUSE));
    for (bool wait = !may_grow;;) {
        wait = wait && nvt_now() < deadline && is_open_for_writing(input->info.fd);
        if (fstat(input->info.fd, &now) != 0 || !wait || !is_unchanged(before, &now))
            break;
        wait = nvt_sleep(input->cancel, nvt_now() + NVT_SECOND / 20);
    }
    if (!is_unchanged(before, &now) && !(may_grow && now.st_size > before->st_size))
        return nvt_fail(err, NVT_ERR_INPUT, "%s changed while it was read; run this again once it is complete",
                        input->info.name);
    const char *name = input->settings->input;
    bool has_name = nvt_url_kind_of(name) == NVT_URL_FILE && stat(name, &named) == 0;
    return has_name ? check_same_file(before, &named, input, err) : NVT_OK;
}
