/* A preset file: it is refused with a reason, or else every value that it sets is a valid one. */
#include "fuzz.h"

#include "core/options.h"
#include "core/preset.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("preset", 0);
    CHECK(fd >= 0 && write(fd, data, size) == (ssize_t)size);
    char path[32], *values[NVT_OPTION_COUNT] = {0};
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    nvt_error err = {0};
    bool loaded = fuzz_ok(nvt_preset_load(path, values, &err), &err);
    CHECK(loaded || strstr(err.message, path));
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT; id++) {
        if (loaded && values[id]) {
            CHECK(!(nvt_option_at(id)->flags & NVT_OPTION_STREAM));
            CHECK(nvt_settings_parse(&(nvt_settings){0}, id, values[id], NULL) == NVT_OK);
        }
        free(values[id]);
    }
    close(fd);
    return 0;
}
