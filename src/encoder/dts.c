#include "encoder/dts.h"

#include "core/error.h"

void nvt_dts_add(nvt_dts_generator *dts_generator, int64_t pts)
{
    dts_generator->due[(dts_generator->first + dts_generator->count++) % NVT_COUNT(dts_generator->due)] = pts;
    dts_generator->last_pts = pts;
}

void nvt_dts_forget(nvt_dts_generator *dts_generator, unsigned count, int64_t last_pts)
{
    dts_generator->count -= count;
    dts_generator->last_pts = last_pts;
    dts_generator->started &= last_pts != NVT_NO_PTS;
}

int64_t nvt_dts_take(nvt_dts_generator *dts_generator)
{
    dts_generator->count--;
    return dts_generator->last_dts = dts_generator->due[dts_generator->first++ % NVT_COUNT(dts_generator->due)];
}

void nvt_dts_begin(nvt_dts_generator *dts_generator, int64_t pts, int64_t duration, int reorder)
{
    bool continues = dts_generator->started && pts > dts_generator->last_pts;
    dts_generator->started = true;
    while (continues && dts_generator->count > (unsigned)reorder)
        nvt_dts_take(dts_generator);
    if (continues && dts_generator->count == (unsigned)reorder)
        return;

    /* The times before the first frame are made up, and squeezed in after the last DTS if there is one. */
    int64_t step = duration;
    if (continues && pts - reorder * step <= dts_generator->last_dts)
        step = (pts - dts_generator->last_dts) / (reorder + 1);
    if (!continues)
        dts_generator->last_dts = pts - (reorder + 1) * step;
    dts_generator->count = 0;
    for (int ahead = reorder; ahead > 0; ahead--)
        nvt_dts_add(dts_generator, pts - ahead * step);
}
