/* Copies and fills. A pinned source is read when the copy runs; an ordinary one is staged at once. */
#include "cuda/driver.h"

#include <stdlib.h>
#include <string.h>

enum { EITHER = 4 }; /* CU_MEMORYTYPE_UNIFIED */

struct side {
    int type;
    uint64_t address;
    size_t pitch, x, y;
    struct region *region; /* NULL for ordinary host memory */
    char *bytes;
};

struct transfer {
    struct side to, from;
    size_t width, height;
    CUstream stream;
    bool async;
    unsigned fill_size; /* not 0 for a fill, which has no source */
    uint32_t fill;
};

struct copy {
    struct work work;
    struct transfer transfer;
    char staged[];
};

static void copy_rows(char *to, size_t to_pitch, const char *from, size_t from_pitch, size_t width, size_t height)
{
    if (to_pitch == width && from_pitch == width)
        width *= height, height = 1;
    for (size_t y = 0; y < height; y++)
        memmove(to + y * to_pitch, from + y * from_pitch, width);
}

static void run_copy(struct work *work)
{
    const struct transfer *t = &((struct copy *)work)->transfer;
    copy_rows(t->to.bytes, t->to.pitch, t->from.bytes, t->from.pitch, t->width, t->height);
}

static void run_fill(struct work *work)
{
    const struct transfer *t = &((struct copy *)work)->transfer;
    for (size_t x = 0; x < t->width; x++)
        t->to.bytes[x] = (char)(t->fill >> 8 * (x & (t->fill_size - 1)));
    copy_rows(t->to.bytes + t->to.pitch, t->to.pitch, t->to.bytes, 0, t->width, t->height - 1);
}

static size_t extent(const struct transfer *t, const struct side *side)
{
    return (t->height - 1) * side->pitch + t->width;
}

static bool on_device(const struct side *side)
{
    return side->region && side->region->type == DEVICE;
}

static int resolve(const struct transfer *t, struct side *side, const char *role)
{
    if (side->type != CU_MEMORYTYPE_HOST && side->type != CU_MEMORYTYPE_DEVICE && side->type != EITHER)
        return refuse(ERR_INVALID_VALUE, "CUDA-VALUE", "the %s has memory type %d", role, side->type);
    if ((t->height > 1 && side->pitch < side->x + t->width) || side->pitch > INT32_MAX)
        return refuse(ERR_INVALID_VALUE, "CUDA-VALUE", "the %s has a pitch of %zd for rows of %zu bytes", role,
                      (ptrdiff_t)side->pitch, t->width);
    side->region = region_find(side->address);
    bool device = is_device_address(side->address);
    if (!side->address || (!side->region && (device || side->type == CU_MEMORYTYPE_DEVICE)))
        return refuse(ERR_INVALID_VALUE, "CUDA-MEMORY", "the %s, %#llx, is not live memory", role,
                      (unsigned long long)side->address);
    if (device && side->type == CU_MEMORYTYPE_HOST)
        return refuse(ERR_INVALID_VALUE, "CUDA-MEMORY", "the %s is device memory, but is given as the host's", role);
    side->address += side->y * side->pitch + side->x;
    if (side->region && !region_holds(side->region, side->address, extent(t, side)))
        return refuse(ERR_INVALID_VALUE, "CUDA-MEMORY", "the %s runs past the end of its %zu bytes", role,
                      side->region->size);
    side->bytes = side->region ? side->region->bytes + (side->address - side->region->address) : (char *)side->address;
    return 0;
}

static void check_owner(const struct transfer *t, const struct context *context)
{
    bool own_to = on_device(&t->to) && t->to.region->context == context;
    bool own_from = on_device(&t->from) && t->from.region->context == context;
    if ((on_device(&t->to) || on_device(&t->from)) && !own_to && !own_from)
        refuse(0, "CUDA-CONTEXT", "none of the memory is of the current context");
}

static void count_bytes(const struct transfer *t)
{
    int64_t bytes = (int64_t)(t->width * t->height);
    if (on_device(&t->to) && on_device(&t->from)) {
        bool across = t->to.region->context->card != t->from.region->context->card;
        nvsim_add(across ? "peer_bytes" : "device_to_device_bytes", bytes);
    } else if (on_device(&t->to)) {
        nvsim_add("host_to_device_bytes", bytes);
        nvsim_add("pageable_to_device_bytes", t->from.region ? 0 : bytes);
    } else if (on_device(&t->from)) {
        nvsim_add("device_to_host_bytes", bytes);
    }
}

static struct work *make_work(const struct call *call, const struct transfer *t)
{
    size_t staged = t->fill_size || t->from.region ? 0 : t->width * t->height;
    struct copy *copy = malloc(sizeof *copy + staged);
    if (!copy)
        nvsim_misuse("the host is out of memory");
    copy->work = (struct work){.run = t->fill_size ? run_fill : run_copy, .name = call->name, .staged = staged};
    copy->transfer = *t;
    if (staged) {
        driver_unlock();
        copy_rows(copy->staged, t->width, t->from.bytes, t->from.pitch, t->width, t->height);
        driver_lock();
        copy->transfer.from.bytes = copy->staged;
        copy->transfer.from.pitch = t->width;
    }
    if (t->from.region)
        work_touches(&copy->work, t->from.region, t->from.address, extent(t, &t->from), READS);
    if (t->to.region)
        work_touches(&copy->work, t->to.region, t->to.address, extent(t, &t->to), WRITES);
    return &copy->work;
}

/* A plain call waits only when host memory is in use until the copy ends; even an Async one does for an ordinary
 * destination. */
static bool must_wait(const struct transfer *t)
{
    bool pinned_source = t->from.region && !on_device(&t->from);
    return !t->to.region || (!t->async && (!on_device(&t->to) || pinned_source));
}

static int start(const struct call *call, struct transfer *t)
{
    struct stream *stream;
    int result = stream_need(call, t->stream, &stream);
    if (result || t->width == 0 || t->height == 0)
        return result;
    if ((result = resolve(t, &t->to, "destination")) || (!t->fill_size && (result = resolve(t, &t->from, "source"))))
        return result;
    if (t->fill_size && (t->to.address | t->to.pitch) % t->fill_size)
        return refuse(ERR_INVALID_VALUE, "CUDA-VALUE", "the destination is not aligned to %u bytes", t->fill_size);
    check_owner(t, call->context);
    if (!t->fill_size && !nvsim_internal())
        count_bytes(t);
    bool wait = must_wait(t);
    if (!t->async && !t->fill_size && !t->from.region)
        stream_finish(stream);
    work_queue(stream, make_work(call, t));
    if (wait)
        stream_finish(stream);
    return 0;
}

static int transfer(const char *name, struct transfer t)
{
    CALL(name, NEEDS_CONTEXT, start(&call, &t));
}

static struct side side_2d(int type, const void *host, CUdeviceptr device, size_t pitch, size_t x, size_t y)
{
    return (struct side){type, type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device, pitch, x, .y = y};
}

static int copy_2d(const char *name, const CUDA_MEMCPY2D *c, CUstream stream, bool async)
{
    struct side to = side_2d(c->dstMemoryType, c->dstHost, c->dstDevice, c->dstPitch, c->dstXInBytes, c->dstY);
    struct side from = side_2d(c->srcMemoryType, c->srcHost, c->srcDevice, c->srcPitch, c->srcXInBytes, c->srcY);
    return transfer(name, (struct transfer){to, from, c->WidthInBytes, c->Height, stream, .async = async});
}

NVSIM_API int cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy)
{
    return copy_2d("cuMemcpy2D", copy, NULL, false);
}

NVSIM_API int cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *copy)
{
    return copy_2d("cuMemcpy2DUnaligned", copy, NULL, false);
}

NVSIM_API int cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    return copy_2d("cuMemcpy2DAsync", copy, stream, true);
}

static int copy_1d(const char *name, int to_type, uint64_t to, int from_type, uint64_t from, size_t size,
                   const CUstream *stream)
{
    return transfer(name, (struct transfer){{to_type, .address = to},
                                            {from_type, .address = from},
                                            size,
                                            1,
                                            stream ? *stream : NULL,
                                            .async = stream != NULL});
}

/* Host pointers and device addresses are passed alike. */
#define COPY_PAIR(name, version, to_type, from_type)                                             \
    NVSIM_API int name##version(uint64_t to, uint64_t from, size_t size)                         \
    {                                                                                            \
        return copy_1d(#name, to_type, to, from_type, from, size, NULL);                         \
    }                                                                                            \
    NVSIM_API int name##Async##version(uint64_t to, uint64_t from, size_t size, CUstream stream) \
    {                                                                                            \
        return copy_1d(#name "Async", to_type, to, from_type, from, size, &stream);              \
    }

COPY_PAIR(cuMemcpy, , EITHER, EITHER)
COPY_PAIR(cuMemcpyHtoD, _v2, CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST)
COPY_PAIR(cuMemcpyDtoH, _v2, CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE)
COPY_PAIR(cuMemcpyDtoD, _v2, CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE)

static bool owned_by(CUdeviceptr address, CUcontext handle)
{
    driver_lock();
    const struct region *region = region_find(address);
    bool owned = !region || region->context == object_find(handle, CONTEXT);
    driver_unlock();
    return owned;
}

static int copy_peer(const char *name, CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                     size_t size, const CUstream *stream)
{
    if (!owned_by(to, to_context) || !owned_by(from, from_context))
        return refuse(ERR_INVALID_CONTEXT, "CUDA-CONTEXT", "%s: the memory is not of the context given", name);
    return copy_1d(name, CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_DEVICE, from, size, stream);
}

NVSIM_API int cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size)
{
    return copy_peer("cuMemcpyPeer", to, to_context, from, from_context, size, NULL);
}

NVSIM_API int cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                                size_t size, CUstream stream)
{
    return copy_peer("cuMemcpyPeerAsync", to, to_context, from, from_context, size, &stream);
}

static int fill(const char *name, CUdeviceptr to, size_t pitch, uint32_t value, unsigned size, size_t width,
                size_t height, const CUstream *stream)
{
    return transfer(name, (struct transfer){.to = {CU_MEMORYTYPE_DEVICE, to, .pitch = pitch},
                                            .width = width * size,
                                            .height = height,
                                            .stream = stream ? *stream : NULL,
                                            .async = stream != NULL,
                                            .fill_size = size,
                                            .fill = value});
}

#define FILLS(bits)                                                                                           \
    NVSIM_API int cuMemsetD##bits##_v2(CUdeviceptr to, uint##bits##_t value, size_t count)                    \
    {                                                                                                         \
        return fill("cuMemsetD" #bits, to, 0, value, sizeof value, count, 1, NULL);                           \
    }                                                                                                         \
    NVSIM_API int cuMemsetD##bits##Async(CUdeviceptr to, uint##bits##_t value, size_t count, CUstream stream) \
    {                                                                                                         \
        return fill("cuMemsetD" #bits "Async", to, 0, value, sizeof value, count, 1, &stream);                \
    }                                                                                                         \
    NVSIM_API int cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, uint##bits##_t value, size_t width,    \
                                         size_t height)                                                       \
    {                                                                                                         \
        return fill("cuMemsetD2D" #bits, to, pitch, value, sizeof value, width, height, NULL);                \
    }                                                                                                         \
    NVSIM_API int cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, uint##bits##_t value, size_t width,  \
                                           size_t height, CUstream stream)                                    \
    {                                                                                                         \
        return fill("cuMemsetD2D" #bits "Async", to, pitch, value, sizeof value, width, height, &stream);     \
    }

FILLS(8)
FILLS(16)
FILLS(32)
