/* Device and pinned memory. A device address is one that no host can dereference, and is never given out twice; the
 * bytes behind it lie between two guard pages. */
#include "cuda/driver.h"

#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST_ADDRESS UINT64_C(0x5d3a710000000000)
enum { ALIGNMENT = 512, GAP = 1 << 20, LARGEST_VECTOR = 16 };

struct mark {
    uint64_t address;
    size_t size;
    enum nvsim_mark kind;
    struct mark *next;
};

static void *regions;
static uint64_t next_address = FIRST_ADDRESS;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *a, const void *b)
{
    const struct region *x = a, *y = b;
    return x->address >= y->address + y->size ? 1 : x->address + x->size <= y->address ? -1 : 0;
}

static struct region *find_overlap(uint64_t address, size_t size)
{
    struct region **found = tfind(&(struct region){.address = address, .size = size}, &regions, compare_ranges);
    return found ? *found : NULL;
}

bool is_device_address(uint64_t address)
{
    return address >= FIRST_ADDRESS && address < next_address;
}

struct region *region_find(uint64_t address)
{
    return find_overlap(address, 1);
}

bool region_holds(const struct region *region, uint64_t address, size_t size)
{
    return region && size <= region->size && address - region->address <= region->size - size;
}

static void add_region(const struct region *model, struct context *context)
{
    struct region *region = allocate(sizeof *region);
    *region = *model;
    region->internal = nvsim_internal();
    region->context = context;
    region->link = &context->regions;
    if ((region->next = context->regions))
        region->next->link = &region->next;
    context->regions = region;
    tsearch(region, &regions, compare_ranges);
    if (region->type != DEVICE)
        nvsim_add("pinned_bytes", (int64_t)region->size);
    if (!region->internal)
        nvsim_add(region->type == DEVICE ? "allocations" : "host_allocations", 1);
}

/* The bytes end at the second guard page, as nearly as their alignment allows. */
static bool map_bytes(struct region *region, size_t alignment)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), inner = round_up(region->size, page);
    region->mapping_size = inner + 2 * page;
    region->mapping = mmap(NULL, region->mapping_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (region->mapping == MAP_FAILED)
        return false;
    char *start = (char *)region->mapping + page;
    region->bytes = start + inner - round_up(region->size, alignment);
    if (mprotect(start, inner, PROT_READ | PROT_WRITE) == 0)
        return true;
    munmap(region->mapping, region->mapping_size);
    return false;
}

void region_destroy(struct region *region)
{
    if (region->marks && !nvsim_written_off(region->context->card))
        refuse(0, "CALL-51", "frees memory that is still registered with an encoder");
    tdelete(region, &regions, compare_ranges);
    if ((*region->link = region->next))
        region->next->link = region->link;
    int card = region->context->card;
    while (region->accesses)
        stream_run(region->accesses->work->stream, region->accesses->work->number);
    for (struct mark *mark = region->marks, *next; mark; mark = next) {
        next = mark->next;
        free(mark);
    }
    if (region->type == DEVICE)
        nvsim_memory_give(card, (int64_t)region->size);
    else
        nvsim_add("pinned_bytes", -(int64_t)region->size);
    if (region->mapping)
        munmap(region->mapping, region->mapping_size);
    free(region);
}

bool region_marked(const struct region *region, uint64_t address, size_t size, enum nvsim_mark kind)
{
    for (const struct mark *mark = region->marks; mark; mark = mark->next)
        if (mark->kind == kind && address < mark->address + mark->size && mark->address < address + size)
            return true;
    return false;
}

void region_mark(uint64_t address, size_t size, enum nvsim_mark kind, int change)
{
    struct region *region = region_find(address);
    if (!region)
        return;
    struct mark **link = &region->marks, *mark;
    if (change > 0) {
        if (kind == NVSIM_REGISTERED && region->internal)
            refuse(0, "MEAS-6", "one of NVDEC's own surfaces is registered with an encoder");
        mark = allocate(sizeof *mark);
        *mark = (struct mark){address, size, kind, *link};
        *link = mark;
        return;
    }
    while ((mark = *link) && (mark->address != address || mark->kind != kind))
        link = &mark->next;
    if (mark)
        *link = mark->next;
    free(mark);
}

static int allocate_device(struct context *context, CUdeviceptr *address, size_t size)
{
    struct region region = {next_address, size, .type = DEVICE};
    if (size == 0)
        return refuse(ERR_INVALID_VALUE, "CUDA-VALUE", "the size is 0");
    if (size > (size_t)1 << 48 || !nvsim_memory_take(context->card, (int64_t)size))
        return ERR_OUT_OF_MEMORY;
    if (!map_bytes(&region, LARGEST_VECTOR)) {
        nvsim_memory_give(context->card, (int64_t)size);
        return ERR_OUT_OF_MEMORY;
    }
    *address = next_address;
    next_address += round_up(size, ALIGNMENT) + GAP;
    add_region(&region, context);
    return 0;
}

NVSIM_API int cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    CALL("cuMemAlloc", NEEDS_CONTEXT | ALLOCATES, allocate_device(call.context, address, size));
}

static int allocate_rows(struct context *context, CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                         unsigned element)
{
    if (element != 4 && element != 8 && element != 16)
        return refuse(ERR_INVALID_VALUE, "CUDA-VALUE", "the element size is %u, not 4, 8 or 16", element);
    if (width > INT32_MAX || height > INT32_MAX)
        return ERR_OUT_OF_MEMORY;
    *pitch = round_up(width, ALIGNMENT);
    return allocate_device(context, address, *pitch * height);
}

NVSIM_API int cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element)
{
    CALL("cuMemAllocPitch", NEEDS_CONTEXT | ALLOCATES,
         allocate_rows(call.context, address, pitch, width, height, element));
}

static int release(const struct call *call, uint64_t address, int type)
{
    struct region *region = region_find(address);
    if (!region || region->address != address || (int)region->type != type || region->internal != nvsim_internal())
        return refuse(type == REGISTERED ? ERR_HOST_MEMORY_NOT_REGISTERED : ERR_INVALID_VALUE, "CUDA-MEMORY",
                      "%#llx is not the start of live memory of this kind", (unsigned long long)address);
    if (type == DEVICE && region->context != call->context && !context_push_failed())
        refuse(0, "CUDA-CONTEXT", "the memory is of another context than the current one");
    region_destroy(region);
    return 0;
}

NVSIM_API int cuMemFree_v2(CUdeviceptr address)
{
    CALL("cuMemFree", NEEDS_CONTEXT | COMPLETES, address ? release(&call, address, DEVICE) : 0);
}

static int allocate_host(struct context *context, void **pointer, size_t size, unsigned flags)
{
    struct region region = {.size = size, .type = PINNED};
    if (size == 0 || flags > 7)
        return refuse(ERR_INVALID_VALUE, "CUDA-VALUE", "the size is %zu and the flags are %#x", size, flags);
    if (size > (size_t)1 << 48 || !map_bytes(&region, ALIGNMENT))
        return ERR_OUT_OF_MEMORY;
    region.address = (uintptr_t)(*pointer = region.bytes);
    if (find_overlap(region.address, size)) {
        munmap(region.mapping, region.mapping_size);
        return refuse(ERR_OUT_OF_MEMORY, "CUDA-MEMORY", "host memory was freed while it was still registered");
    }
    add_region(&region, context);
    return 0;
}

NVSIM_API int cuMemHostAlloc(void **pointer, size_t size, unsigned flags)
{
    CALL("cuMemHostAlloc", NEEDS_CONTEXT | ALLOCATES, allocate_host(call.context, pointer, size, flags));
}

NVSIM_API int cuMemAllocHost_v2(void **pointer, size_t size)
{
    CALL("cuMemAllocHost", NEEDS_CONTEXT | ALLOCATES, allocate_host(call.context, pointer, size, 0));
}

NVSIM_API int cuMemFreeHost(void *pointer)
{
    CALL("cuMemFreeHost", NEEDS_CONTEXT | COMPLETES, pointer ? release(&call, (uintptr_t)pointer, PINNED) : 0);
}

static int register_host(struct context *context, void *pointer, size_t size, unsigned flags)
{
    struct region region = {(uintptr_t)pointer, size, .type = REGISTERED, .bytes = pointer};
    if (!pointer || size == 0 || flags > 15 || is_device_address(region.address))
        return refuse(ERR_INVALID_VALUE, "CUDA-VALUE", "cannot pin %zu bytes at %p with flags %#x", size, pointer,
                      flags);
    const struct region *other = find_overlap(region.address, size);
    if (other)
        return other->type == REGISTERED ? ERR_HOST_MEMORY_ALREADY_REGISTERED : ERR_INVALID_VALUE;
    add_region(&region, context);
    return 0;
}

NVSIM_API int cuMemHostRegister_v2(void *pointer, size_t size, unsigned flags)
{
    CALL("cuMemHostRegister", NEEDS_CONTEXT | ALLOCATES, register_host(call.context, pointer, size, flags));
}

NVSIM_API int cuMemHostUnregister(void *pointer)
{
    CALL("cuMemHostUnregister", NEEDS_CONTEXT | COMPLETES, release(&call, (uintptr_t)pointer, REGISTERED));
}

NVSIM_API int cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned flags)
{
    CALL("cuMemHostGetDevicePointer", NEEDS_CONTEXT,
         flags || !region_find(*address = (uintptr_t)pointer) || is_device_address(*address) ? ERR_INVALID_VALUE : 0);
}

static int get_info(int card, size_t *room, size_t *total)
{
    size_t used = (size_t)nvsim_memory_used(card);
    *total = (size_t)nvsim_card(card)->memory_mib << 20;
    *room = used < *total ? *total - used : 0;
    return 0;
}

NVSIM_API int cuMemGetInfo_v2(size_t *room, size_t *total)
{
    CALL("cuMemGetInfo", NEEDS_CONTEXT, get_info(call.context->card, room, total));
}

static int get_range(const struct region *region, CUdeviceptr *base, size_t *size)
{
    if (region && base)
        *base = region->address;
    if (region && size)
        *size = region->size;
    return region ? 0 : ERR_NOT_FOUND;
}

NVSIM_API int cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    CALL("cuMemGetAddressRange", NEEDS_CONTEXT, get_range(region_find(address), base, size));
}

enum {
    OWNER = 1,
    MEMORY_TYPE,
    DEVICE_POINTER,
    HOST_POINTER,
    BUFFER_ID = 7,
    MANAGED,
    ORDINAL,
    START = 11,
    SIZE,
    RDMA = 15
};

/* With no region, writes the zero that cuPointerGetAttributes gives for ordinary memory. */
static int get_attribute(void *value, int attribute, const struct region *region, uint64_t address)
{
    switch (attribute) {
    case OWNER:
        return *(uintptr_t *)value = region ? region->context->object.handle : 0, 0;
    case MEMORY_TYPE:
        return *(unsigned *)value = !region ? 0 : region->type == DEVICE ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST, 0;
    case DEVICE_POINTER:
        return *(CUdeviceptr *)value = region ? address : 0, 0;
    case HOST_POINTER:
        return *(uintptr_t *)value = is_device_address(address) ? 0 : address, 0;
    case BUFFER_ID:
    case START:
        return *(CUdeviceptr *)value = region ? region->address : 0, 0;
    case SIZE:
        return *(size_t *)value = region ? region->size : 0, 0;
    case ORDINAL:
        return *(int *)value = region ? region->context->device : -2, 0;
    case MANAGED:
        return *(int *)value = 0, 0;
    case RDMA:
        return *(int *)value = region && region->type == DEVICE && !nvsim_card(region->context->card)->restricted, 0;
    default:
        return ERR_INVALID_VALUE;
    }
}

/* Clients ask about ordinary memory to learn that it is not pinned, so that refusal is no breach. */
NVSIM_API int cuPointerGetAttribute(void *value, int attribute, CUdeviceptr address)
{
    CALL("cuPointerGetAttribute", 0,
         !region_find(address) || (attribute == HOST_POINTER && is_device_address(address))
             ? ERR_INVALID_VALUE
             : get_attribute(value, attribute, region_find(address), address));
}

NVSIM_API int cuPointerGetAttributes(unsigned count, const int *attributes, void **values, CUdeviceptr address)
{
    struct call call = call_begin("cuPointerGetAttributes", 0);
    int result = call.error;
    for (unsigned i = 0; i < count && !result; i++)
        result = get_attribute(values[i], attributes[i], region_find(address), address);
    return call_end(&call, result);
}
