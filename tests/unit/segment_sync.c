/* When segments are brought to disk. */
#include "support/exchange.h"

#include "transcode/output/segment_folder.h"

#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_int syncs, files_synced_in_time;

/* In place of the C library's. */
int fsync(int fd)
{
    struct stat about;
    syncs++;
    files_synced_in_time += fstat(fd, &about) == 0 && S_ISREG(about.st_mode) && access("film.m3u8", F_OK) != 0;
    return 0;
}

TEST(segments_are_waited_for_once_and_before_their_playlist_is_shown)
{
    enum { SEGMENTS = 20, OTHERS = 6 /* playlists and folders */ };
    char folder[] = "/tmp/nvt-XXXXXX";
    REQUIRE(mkdtemp(folder) && chdir(folder) == 0);
    run r;
    start(&r, "input=caller: output=film.m3u8 segment=0.1 backend=software effort=1", sending(1));
    send_frames(&r, 0, SEGMENTS * RATE / 10);
    finish(&r);
    end(&r);
    REQUIRE_EQ(access("film-hls/stream0-00019.ts", F_OK), 0);
    nvt_segment_folder_remove("film-hls");
    REQUIRE(unlink("film.m3u8") == 0 && rmdir(folder) == 0);
    REQUIRE_MSG(files_synced_in_time > SEGMENTS && syncs <= SEGMENTS + OTHERS, "%d in time, of %d",
                files_synced_in_time, syncs);
}
