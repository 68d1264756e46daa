#include "core/watch.h"

static _Thread_local nvt_watch *own;

void nvt_watch_attach(nvt_watch *watch)
{
    own = watch;
}

const nvt_watch *nvt_watch_own(void)
{
    return own;
}

nvt_activity nvt_watch_set(nvt_activity activity)
{
    if (!own)
        return NVT_UNTIMED;
    uint64_t state = own->state;
    own->state = (state / NVT_ACTIVITIES + 1) * NVT_ACTIVITIES + activity;
    return (nvt_activity)(state % NVT_ACTIVITIES);
}

void nvt_watch_step(void)
{
    if (own)
        atomic_store_explicit(&own->state, own->state + NVT_ACTIVITIES, memory_order_relaxed);
}

void nvt_watch_enter_gpu(int gpu)
{
    if (!own)
        return;
    atomic_store_explicit(&own->gpu, gpu, memory_order_relaxed);
    if (own->contexts++ == 0)
        own->outside = nvt_watch_set(NVT_IN_DRIVER);
}

void nvt_watch_leave_gpu(void)
{
    if (own && --own->contexts == 0)
        nvt_watch_set(own->outside);
}

bool nvt_watch_abandoned(void)
{
    return own && own->abandoned;
}
