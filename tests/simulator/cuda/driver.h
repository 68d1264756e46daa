/** @file
 *  The inside of the simulated libcuda. One lock guards all its books, and every function here expects it held;
 *  bytes are moved and kernels run without it. */
#ifndef NVSIM_CUDA_DRIVER_H
#define NVSIM_CUDA_DRIVER_H

#include "common/results.h"

#include <ffnvcodec/dynlink_cuda.h>

/* Objects. A handle is a number that is never reused, so a stale one is always known. */

enum kind { CONTEXT, STREAM, EVENT, MODULE, FUNCTION };

struct object {
    uintptr_t handle;
    enum kind kind;
    struct context *context;
    bool internal; /* made by another stand-in */
    struct object *next, **link;
};

struct context {
    struct object object;
    int device, card;
    unsigned flags;
    struct object *objects; /* what was made in it */
    struct region *regions;
    struct stream *default_stream;
};

/** Zeroed memory; the simulator cannot go on without it. */
void *allocate(size_t size);
void *object_create(enum kind kind, size_t size, struct context *context);
void *object_find(const void *handle, enum kind kind);
/** As object_find(), but a miss is a breach. */
void *object_need(const void *handle, enum kind kind);
/** Ends the handle; the caller frees the object. */
void object_remove(struct object *object);

/* Calls. Each entry point starts with call_begin(), which takes the lock, and returns call_end(). */

enum call_flags {
    NEEDS_CONTEXT = 1,
    ALLOCATES = 2, /* its usual failure is lack of memory */
    COMPLETES = 4, /* does its work even when a fault is injected, and fails afterwards */
    HOST_ONLY = 8, /* works on a lost card and after a sticky error */
    BEFORE_INIT = 16,
};

struct call {
    const char *name;
    struct context *context; /* the current one, or NULL */
    int error;               /* if set, the call must end at once */
    int fault;               /* what a call that COMPLETES will return */
};

struct call call_begin(const char *name, unsigned flags);
/** For a call that concerns a card other than the current context's. */
struct call call_begin_on(const char *name, unsigned flags, int card);
int call_end(const struct call *call, int result);
/** The whole of an entry point: @p work may use `call`. */
#define CALL(name, flags, work)                 \
    struct call call = call_begin(name, flags); \
    return call_end(&call, call.error ? 0 : (work))

/** Reports a breach by the running call. @return @p result. */
int refuse(int result, const char *rule, const char *format, ...) __attribute__((format(printf, 3, 4)));

void driver_lock(void);
void driver_unlock(void);
void driver_wait(void);
void driver_wake(void);
void driver_set_initialised(void);
/** While set, this thread runs a client's callback, which must not call CUDA. */
void driver_set_in_callback(bool inside);

/* Contexts */

/** The top of this thread's stack; it may have been destroyed. */
const void *context_top(void);
/** Whether an injected fault has kept this thread from pushing its context. */
bool context_push_failed(void);
void contexts_check_leaks(void);

/* Memory */

struct region {
    uint64_t address;
    size_t size;
    enum { DEVICE, PINNED, REGISTERED } type;
    char *bytes;
    void *mapping;
    size_t mapping_size;
    bool internal;
    struct context *context;
    struct access *accesses; /* by queued work */
    struct mark *marks;
    struct region *next, **link;
};

/** Whether the address was ever given out as device memory. */
bool is_device_address(uint64_t address);
/** The allocation or pinned range that holds the address, or NULL. */
struct region *region_find(uint64_t address);
bool region_holds(const struct region *region, uint64_t address, size_t size);
bool region_marked(const struct region *region, uint64_t address, size_t size, enum nvsim_mark kind);
void region_mark(uint64_t address, size_t size, enum nvsim_mark kind, int change);
/** Runs the work that uses it first, and so may drop the lock. */
void region_destroy(struct region *region);

/* Streams and their work */

enum { MAX_ACCESSES = 24 };
enum use { READS, WRITES, READS_OR_WRITES };

/** A place in a stream's queue. It holds a reference to the stream. */
struct point {
    struct stream *stream;
    uint64_t number;
    int64_t ready;
};

struct access {
    struct region *region;
    uint64_t address;
    size_t size;
    enum use use;
    struct work *work;
    struct access *next, **link;
};

/** The head of a block from allocate(), which the queue frees. */
struct work {
    void (*run)(struct work *work);
    const char *name;
    struct point after;
    int64_t ready;
    size_t staged;
    struct access accesses[MAX_ACCESSES];
    int access_count;
    struct stream *stream;
    uint64_t number;
    uint64_t searched;
    struct work *next;
};

struct stream {
    struct object object;
    bool blocking, running;
    int references;
    uint64_t queued, done, polled;
    int64_t ready;
    size_t staged;
    struct work *first, *last;
};

struct stream *stream_create(struct context *context, bool blocking);
/** Finds the stream that a call queues on, which must be of the current context. */
int stream_need(const struct call *call, CUstream handle, struct stream **stream);
/** Finds a stream that is only waited for, which may be of any context. */
int stream_find(const struct call *call, CUstream handle, struct stream **stream);
void stream_release(struct stream *stream);
void event_destroy(struct object *event);

void work_touches(struct work *work, struct region *region, uint64_t address, size_t size, enum use use);
/** Queues the work, which then runs only when something waits for it. May drop the lock. */
void work_queue(struct stream *stream, struct work *work);
/** Runs a stream's work up to that number, and whatever it is ordered behind. Drops the lock meanwhile. */
void stream_run(struct stream *stream, uint64_t number);
void stream_finish(struct stream *stream);
void context_finish(struct context *context);

/** The end of the stream's queue as it stands, with the default stream's implicit order applied. */
struct point point_at_end(struct stream *stream);
struct point point_copy(const struct point *point);
void point_release(struct point *point);
/** Whether the work up to the point is done. It never is at the first asking. */
bool point_poll(const struct point *point);

#endif
