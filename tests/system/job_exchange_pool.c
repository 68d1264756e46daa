/* How many of a program's frames a job keeps. */
#include "support/exchange.h"
#include "support/sim.h"

#include <stdatomic.h>

static atomic_int frames_held;

static void give_back(void *picture)
{
    nvt_frame_unref(&(nvt_frame *){picture});
    frames_held--;
}

static void send_from_pool(run *r, int count, int pool)
{
    for (int i = 0; i < count; i++) {
        nvt_frame *frame, *picture = test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, i);
        REQUIRE_OK(nvt_frame_wrap(nvt_frame_image(picture), give_back, picture, &frame, &err));
        REQUIRE_MSG(++frames_held <= pool, "at frame %d", i);
        REQUIRE_EQ(try_frame(r, frame), NVT_OK);
    }
}

TEST(frames_come_back_as_the_job_goes_on_and_those_that_it_leaves_out_at_once)
{
    enum { COUNT = 360, FROM = 120, STEP = 10, POOL = 100 };
    test_use_simulator("NVSIM_CARDS=l40,l40", "NVSIM_LEVEL=driver", NULL);
    run r;
    start(&r, CALLERS "effort=2 quality=18 lookahead=12 start=4 max-fps=3", sending(1));
    sim_inject("nvEncLockBitstream:6:lost");
    send_from_pool(&r, COUNT, POOL);
    finish(&r);
    require_pictures(&r.tracks[0], FROM, (COUNT - FROM) / STEP);
    REQUIRE_EQ(sim_count("faults"), 1);
    end(&r);
}

/* The slow rung's lookahead spans more frames than the pool has. */
TEST(a_slow_rung_keeps_only_its_own_frames)
{
    enum { COUNT = 450, STEP = 15, POOL = 130 };
    test_use_simulator("NVSIM_CARDS=l40,l40", "NVSIM_LEVEL=driver", NULL);
    run r;
    start(&r, CALLERS "effort=2 quality=18 lookahead=12 bframes=0 ladder=144p,108p@2", sending(1));
    sim_inject("nvEncLockBitstream:300:lost");
    send_from_pool(&r, COUNT, POOL);
    finish(&r);
    require_pictures(&r.tracks[0], 0, COUNT);
    require_pictures(&r.tracks[1], 0, COUNT / STEP);
    for (int i = 0; i < COUNT / STEP; i++)
        REQUIRE_EQ(r.tracks[1].pictures[i]->pts, i * STEP);
    REQUIRE_EQ(sim_count("faults"), 1);
    end(&r);
}
