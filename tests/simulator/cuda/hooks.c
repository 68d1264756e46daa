/* What the encoder and decoder stand-ins may ask of this one. */
#include "cuda/driver.h"

struct task {
    struct work work;
    void (*run)(void *);
    void *argument;
};

static struct region *find_range(uint64_t address, size_t size)
{
    struct region *region = region_find(address);
    return region_holds(region, address, size) && region->type == DEVICE ? region : NULL;
}

static bool context_live(const void *context)
{
    driver_lock();
    bool live = object_find(context, CONTEXT);
    driver_unlock();
    return live;
}

static bool range_live(const void *context, uint64_t address, size_t size)
{
    driver_lock();
    const struct region *region = find_range(address, size);
    bool live = region && region->context == object_find(context, CONTEXT);
    driver_unlock();
    return live;
}

static bool writes_pending(uint64_t address, size_t size)
{
    driver_lock();
    const struct region *region = region_find(address);
    bool pending = false;
    for (const struct access *access = region ? region->accesses : NULL; access; access = access->next)
        pending |= access->use != READS && address < access->address + access->size && access->address < address + size;
    driver_unlock();
    return pending;
}

static void mark(uint64_t address, size_t size, enum nvsim_mark kind, int change)
{
    driver_lock();
    region_mark(address, size, kind, change);
    driver_unlock();
}

static void finish_stream(const void *context, void *handle)
{
    driver_lock();
    struct call call = {.context = object_find(context, CONTEXT)};
    struct stream *stream;
    if (call.context && stream_find(&call, handle, &stream) == 0)
        stream_finish(stream);
    driver_unlock();
}

static void run_task(struct work *work)
{
    const struct task *task = (struct task *)work;
    task->run(task->argument);
}

static int enqueue(void *handle, uint64_t address, size_t size, int64_t ready, void (*run)(void *), void *argument)
{
    driver_lock();
    struct call call = {.context = object_find(context_top(), CONTEXT)};
    struct stream *stream;
    int result = stream_need(&call, handle, &stream);
    if (result == 0) {
        struct task *task = allocate(sizeof *task);
        *task = (struct task){{run_task, "a video engine", .ready = ready}, run, argument};
        struct region *region = find_range(address, size);
        if (region)
            work_touches(&task->work, region, address, size, WRITES);
        work_queue(stream, &task->work);
    }
    driver_unlock();
    return result;
}

static void *bytes(uint64_t address, size_t size)
{
    driver_lock();
    const struct region *region = find_range(address, size);
    void *place = region ? region->bytes + (address - region->address) : NULL;
    driver_unlock();
    return place;
}

__attribute__((constructor)) static void offer_hooks(void)
{
    static const struct nvsim_cuda hooks = {context_live,  range_live, writes_pending, mark,
                                            finish_stream, enqueue,    bytes};
    nvsim_set_cuda(&hooks);
}
