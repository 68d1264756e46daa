#include "encoder/timeline.h"

#include "core/error.h"

void nvt_timeline_add(nvt_timeline *timeline, int64_t pts)
{
    timeline->due[(timeline->first + timeline->count++) % NVT_COUNT(timeline->due)] = pts;
    timeline->last_pts = pts;
}

int64_t nvt_timeline_take(nvt_timeline *timeline)
{
    timeline->count--;
    return timeline->last_dts = timeline->due[timeline->first++ % NVT_COUNT(timeline->due)];
}

void nvt_timeline_begin(nvt_timeline *timeline, int64_t pts, int64_t duration, int reorder)
{
    bool continues = timeline->started && pts > timeline->last_pts;
    timeline->started = true;
    while (continues && timeline->count > (unsigned)reorder)
        nvt_timeline_take(timeline);
    if (continues && timeline->count == (unsigned)reorder)
        return;

    /* The times before the first frame are made up, and squeezed in after the last DTS if there is one. */
    int64_t step = duration;
    if (continues && pts - reorder * step <= timeline->last_dts)
        step = (pts - timeline->last_dts) / (reorder + 1);
    if (!continues)
        timeline->last_dts = pts - (reorder + 1) * step;
    timeline->count = 0;
    for (int ahead = reorder; ahead > 0; ahead--)
        nvt_timeline_add(timeline, pts - ahead * step);
}
