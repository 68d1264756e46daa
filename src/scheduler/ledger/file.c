#include "scheduler/ledger/file.h"

#include "core/wait.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_TRIES = 8, OPEN_PAUSE_US = 10000 };

static const struct header {
    char magic[12];
    uint32_t version;
} current = {"nvtranscode\n", NVT_LEDGER_VERSION};

const char *nvt_ledger_folder(void)
{
    const char *folder = secure_getenv("NVT_STATE_DIR");
    return folder && *folder ? folder : "/dev/shm/nvtranscode";
}

const char *nvt_ledger_file_error(void)
{
    return errno == ELOOP ? "it holds a symbolic link" : strerror(errno);
}

static int open_folder(bool create)
{
    char path[PATH_MAX];
    size_t length = strlen(nvt_ledger_folder());
    if (length >= sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(path, nvt_ledger_folder(), length + 1);
    while (length > 1 && path[length - 1] == '/') /* a final slash would make open follow a link */
        path[--length] = '\0';
    bool made = create && mkdir(path, 0700) == 0;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder >= 0 && made)
        fchmod(folder, 01777);
    return folder;
}

static int open_in(int folder, const char *name, bool create)
{
    const int flags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    /* First without O_CREAT, which fs.protected_regular refuses on another user's file. */
    int fd = openat(folder, name, flags);
    if (fd >= 0 || errno != ENOENT || !create)
        return fd;
    fd = openat(folder, name, flags | O_CREAT | O_EXCL, 0600);
    if (fd >= 0)
        fchmod(fd, 0666);
    return fd;
}

/* Another user's process may be between making the folder or file and opening it to all, so a refusal is tried again.
 */
static int open_patiently(const char *name, bool create)
{
    for (int tries = 1;; tries++) {
        int folder = open_folder(create);
        int fd = folder < 0 ? -1 : open_in(folder, name, create);
        int cause = errno;
        if (folder >= 0)
            close(folder);
        errno = cause;
        if (fd >= 0 || (cause != EACCES && cause != EEXIST) || tries == OPEN_TRIES)
            return fd;
        nvt_sleep(NULL, nvt_now() + OPEN_PAUSE_US);
    }
}

static bool check_file(int fd, const char **trouble)
{
    struct stat info;
    if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode) || info.st_nlink > 1) {
        *trouble = "its ledger is not a plain file with one name";
        return false;
    }
    struct header found;
    ssize_t got = pread(fd, &found, sizeof found, 0);
    if (got == sizeof found && memcmp(found.magic, current.magic, sizeof found.magic) == 0) {
        if (found.version != current.version)
            *trouble = "its ledger has the format of another version of nvtranscode";
        return found.version == current.version;
    }
    if (got != 0)
        *trouble = "its ledger was corrupt";
    if (nvt_ledger_file_write(fd, &current, sizeof current, 0))
        return true;
    *trouble = nvt_ledger_file_error();
    return false;
}

int nvt_ledger_file_open(const char *name, bool create, const char **trouble)
{
    *trouble = NULL;
    int fd = open_patiently(name, create);
    if (fd < 0) {
        *trouble = nvt_ledger_file_error();
        return -1;
    }
    if (check_file(fd, trouble))
        return fd;
    close(fd);
    return -1;
}

bool nvt_ledger_file_write(int fd, const void *data, size_t size, int64_t offset)
{
    struct rlimit most;
    if (getrlimit(RLIMIT_FSIZE, &most) == 0 && most.rlim_cur < (rlim_t)offset + size) {
        errno = EFBIG;
        return false;
    }
    ssize_t written = pwrite(fd, data, size, offset);
    if (written >= 0 && (size_t)written < size)
        errno = ENOSPC;
    return written == (ssize_t)size;
}

static struct flock one_byte(short type, int64_t byte)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

bool nvt_ledger_file_lock(int fd, int64_t byte)
{
    struct flock lock = one_byte(F_WRLCK, byte);
    return fcntl(fd, F_SETLK, &lock) == 0;
}

void nvt_ledger_file_unlock(int fd, int64_t byte)
{
    struct flock lock = one_byte(F_UNLCK, byte);
    fcntl(fd, F_SETLK, &lock);
}

int nvt_ledger_file_holder(int fd, int64_t byte)
{
    /* The second command, which some sandboxes lack, also shows this process's own locks. */
    struct flock lock = one_byte(F_RDLCK, byte);
    if (fcntl(fd, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) {
        lock = one_byte(F_RDLCK, byte);
        if (fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
            return -1;
    }
    return lock.l_pid > 0 ? lock.l_pid : 0;
}
