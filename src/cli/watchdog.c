#include "watchdog.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void notify(const char *path)
{
    static const char message[] = "WATCHDOG=1";
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    int fd = length < sizeof address.sun_path ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (fd < 0)
        return;
    memcpy(address.sun_path, path, length + 1);
    if (path[0] == '@') /* an abstract socket */
        address.sun_path[0] = '\0';
    sendto(fd, message, sizeof message - 1, MSG_DONTWAIT | MSG_NOSIGNAL, (const struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
    close(fd);
}

void watchdog_report(const nvt_report *report)
{
    static int64_t frames;
    const char *path = getenv("NOTIFY_SOCKET");
    if (path && getenv("WATCHDOG_USEC") && report->frames != frames)
        notify(path);
    frames = report->frames;
}
