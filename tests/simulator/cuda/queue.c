/* Work is as late as the rules allow: it runs only when a thread waits for it, or for something ordered behind it,
 * and then on that thread. So whatever is still queued is something that the client cannot know to be done. */
#include "cuda/driver.h"

#include <stdlib.h>

/* Beyond these a queue is full, and its older half runs. */
enum { MAX_QUEUED = 1024, MAX_STAGED = 64 << 20 };

struct stream *stream_create(struct context *context, bool blocking)
{
    struct stream *stream = object_create(STREAM, sizeof *stream, context);
    stream->blocking = blocking;
    stream->references = 1;
    return stream;
}

void stream_release(struct stream *stream)
{
    if (stream && --stream->references == 0)
        free(stream);
}

struct point point_copy(const struct point *point)
{
    if (point->stream)
        point->stream->references++;
    return *point;
}

void point_release(struct point *point)
{
    stream_release(point->stream);
    point->stream = NULL;
}

static void append(struct stream *stream, struct work *work)
{
    work->stream = stream;
    work->number = ++stream->queued;
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    stream->staged += work->staged;
    int64_t ready = work->ready > work->after.ready ? work->ready : work->after.ready;
    stream->ready = ready > stream->ready ? ready : stream->ready;
}

static void wait_for(struct stream *stream, struct stream *other)
{
    if (other == stream || !other->first)
        return;
    if (stream->first && stream->last->after.stream == other && stream->last->after.number == other->queued)
        return;
    struct work *work = allocate(sizeof *work);
    work->after = point_copy(&(struct point){other, other->queued, other->ready});
    append(stream, work);
}

/* The default stream waits for every blocking stream of its context, and they for it. */
static void order_implicitly(struct stream *stream)
{
    struct context *context = stream->object.context;
    if (!stream->blocking || !context)
        return;
    wait_for(stream, context->default_stream);
    for (struct object *object = context->objects; stream == context->default_stream && object; object = object->next)
        if (object->kind == STREAM && ((struct stream *)object)->blocking)
            wait_for(stream, (struct stream *)object);
}

struct point point_at_end(struct stream *stream)
{
    order_implicitly(stream);
    return point_copy(&(struct point){stream, stream->queued, stream->ready});
}

/* Whether the stream, up to that number, comes behind the earlier work. A search passes each wait once. */
static bool comes_behind(const struct stream *stream, uint64_t number, const struct work *earlier, uint64_t search)
{
    if (stream == earlier->stream && number >= earlier->number)
        return true;
    for (struct work *work = stream->first; work && work->number <= number; work = work->next) {
        if (!work->after.stream || work->searched == search)
            continue;
        work->searched = search;
        if (comes_behind(work->after.stream, work->after.number, earlier, search))
            return true;
    }
    return false;
}

static void check_access(const struct stream *stream, const struct access *access)
{
    static uint64_t searches;
    if (region_marked(access->region, access->address, access->size, NVSIM_MAPPED) && access->use != READS)
        refuse(0, "CALL-16", "writes to a surface that is mapped for an encoder");
    for (const struct access *other = access->region->accesses; other; other = other->next) {
        if ((access->use == WRITES || other->use == WRITES) && access->address < other->address + other->size &&
            other->address < access->address + access->size &&
            !comes_behind(stream, stream->queued, other->work, ++searches)) {
            refuse(0, "CUDA-ORDER", "races with %s on another stream for the same memory", other->work->name);
            return;
        }
    }
}

void work_touches(struct work *work, struct region *region, uint64_t address, size_t size, enum use use)
{
    if (work->access_count == MAX_ACCESSES)
        nvsim_misuse("%s uses more than %d ranges", work->name, MAX_ACCESSES);
    work->accesses[work->access_count++] = (struct access){region, address, size, use, .work = work};
}

void work_queue(struct stream *stream, struct work *work)
{
    order_implicitly(stream);
    struct access *end = work->accesses + work->access_count;
    for (struct access *access = work->accesses; access < end && !nvsim_internal(); access++)
        check_access(stream, access);
    for (struct access *access = work->accesses; access < end; access++) {
        access->link = &access->region->accesses;
        if ((access->next = *access->link))
            access->next->link = &access->next;
        *access->link = access;
    }
    append(stream, work);
    if (stream->queued - stream->done > MAX_QUEUED || stream->staged > MAX_STAGED)
        stream_run(stream, (stream->done + stream->queued + 1) / 2);
}

static void retire(struct stream *stream, struct work *work)
{
    for (struct access *access = work->accesses; access < work->accesses + work->access_count; access++)
        if ((*access->link = access->next))
            access->next->link = access->link;
    stream->first = work->next;
    stream->done = work->number;
    stream->staged -= work->staged;
    point_release(&work->after);
    free(work);
}

/* The caller holds a reference to the stream. */
static void run_held(struct stream *stream, uint64_t number)
{
    while (stream->done < number) {
        if (stream->running) {
            driver_wait();
            continue;
        }
        struct work *work = stream->first;
        stream->running = true;
        if (work->after.stream)
            run_held(work->after.stream, work->after.number);
        if (work->run) {
            driver_unlock();
            nvsim_sleep_until(work->ready);
            work->run(work);
            driver_lock();
        }
        retire(stream, work);
        stream->running = false;
        driver_wake();
    }
}

void stream_run(struct stream *stream, uint64_t number)
{
    stream->references++;
    run_held(stream, number);
    stream_release(stream);
}

void stream_finish(struct stream *stream)
{
    order_implicitly(stream);
    stream_run(stream, stream->queued);
}

/* Through a stream of its own, because the list of streams may change whenever work runs. */
void context_finish(struct context *context)
{
    struct stream all = {0};
    for (struct object *object = context->objects; object; object = object->next)
        if (object->kind == STREAM)
            wait_for(&all, (struct stream *)object);
    run_held(&all, all.queued);
}

bool point_poll(const struct point *point)
{
    struct stream *stream = point->stream;
    if (!stream || stream->done >= point->number)
        return true;
    uint64_t asked_before = stream->polled < point->number ? stream->polled : point->number;
    if (stream->polled < point->number)
        stream->polled = point->number;
    if (point->ready > nvsim_now())
        return false;
    stream_run(stream, asked_before);
    return asked_before == point->number;
}
