#include "encoder/dts.h"
#include "support/test.h"

/* Segments of varying rate and reorder depth, as drains and failovers make them, coded in the worst order allowed. */
TEST(dts_rises_and_never_passes_pts)
{
    uint64_t seed = 7;
    static nvt_dts_generator dts_generator;
    int64_t pts = -5000, last_dts = INT64_MIN;
    for (int segment = 0; segment < 2000; segment++) {
        int reorder = (int)(test_random(&seed) % 6), groups = 1 + (int)(test_random(&seed) % 4);
        for (int group = 0; group < groups; group++) {
            int64_t times[8];
            int count = group == 0 ? 1 : 1 + (int)(test_random(&seed) % (unsigned)(reorder + 1));
            for (int i = 0; i < count; i++) {
                times[i] = pts += 500 + test_random(&seed) % 3000;
                if (group == 0)
                    nvt_dts_begin(&dts_generator, pts, 3000, reorder);
                nvt_dts_add(&dts_generator, pts);
            }
            bool lost = group > 0 && group == groups - 1 && test_random(&seed) % 3 == 0;
            for (int i = count - 1; i >= 0 && !lost; i--) {
                int64_t dts = nvt_dts_take(&dts_generator);
                REQUIRE_MSG(dts > last_dts && dts <= times[i], "segment %d", segment);
                last_dts = dts;
            }
        }
    }
}

TEST(a_drain_does_not_change_the_timestamps)
{
    static nvt_dts_generator whole, cut;
    for (int64_t frame = 0; frame < 20; frame++) {
        if (frame == 0)
            nvt_dts_begin(&whole, 0, 10, 3);
        if (frame % 5 == 0)
            nvt_dts_begin(&cut, frame * frame, 10, 3);
        nvt_dts_add(&whole, frame * frame);
        nvt_dts_add(&cut, frame * frame);
        REQUIRE_EQ(nvt_dts_take(&cut), nvt_dts_take(&whole));
    }
}
