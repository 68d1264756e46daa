/* Starting up, and what can be asked about a device. */
#include "cuda/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int device_count(void)
{
    int count = 0;
    while (nvsim_card_of_device(count) >= 0)
        count++;
    return count;
}

static int initialise(unsigned flags)
{
    static bool done;
    if (flags)
        return refuse(ERR_INVALID_VALUE, "CUDA-VALUE", "the flags must be 0");
    if (device_count() == 0)
        return ERR_NO_DEVICE;
    if (!done)
        nvsim_at_exit(contexts_check_leaks);
    done = true;
    driver_set_initialised();
    return 0;
}

NVSIM_API int cuInit(unsigned flags)
{
    struct call call = call_begin_on("cuInit", BEFORE_INIT, -1);
    return call_end(&call, call.error ? 0 : initialise(flags));
}

NVSIM_API int cuDriverGetVersion(int *version)
{
    CALL("cuDriverGetVersion", BEFORE_INIT | HOST_ONLY, (*version = nvsim_settings()->cuda_version, 0));
}

NVSIM_API int cuDeviceGetCount(int *count)
{
    CALL("cuDeviceGetCount", HOST_ONLY, (*count = device_count(), 0));
}

/* A whole entry point about a device: the work may use `card`. The driver knows these things without the card. */
#define QUERY(name, device, work)                             \
    int place = nvsim_card_of_device(device);                 \
    struct call call = call_begin_on(name, HOST_ONLY, place); \
    if (call.error || place < 0)                              \
        return call_end(&call, ERR_INVALID_DEVICE);           \
    const struct nvsim_card *card = nvsim_card(place);        \
    (void)card;                                               \
    return call_end(&call, (work))

NVSIM_API int cuDeviceGet(CUdevice *device, int ordinal)
{
    QUERY("cuDeviceGet", ordinal, (*device = ordinal, 0));
}

NVSIM_API int cuDeviceGetName(char *name, int size, CUdevice device)
{
    QUERY("cuDeviceGetName", device, (snprintf(name, size, "%s", card->name), 0));
}

NVSIM_API int cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    QUERY("cuDeviceGetUuid", device, (memcpy(uuid, card->uuid, sizeof card->uuid), 0));
}

NVSIM_API int cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    return cuDeviceGetUuid_v2(uuid, device);
}

NVSIM_API int cuDeviceGetPCIBusId(char *id, int size, CUdevice device)
{
    QUERY("cuDeviceGetPCIBusId", device, (snprintf(id, size, "0000:%02X:00.0", card->pci_bus), 0));
}

NVSIM_API int cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    QUERY("cuDeviceTotalMem", device, (*bytes = (size_t)card->memory_mib << 20, 0));
}

NVSIM_API int cuDeviceComputeCapability(int *major, int *minor, CUdevice device)
{
    QUERY("cuDeviceComputeCapability", device,
          (*major = card->compute_capability / 10, *minor = card->compute_capability % 10, 0));
}

/* No two cards have a direct path, as is usual; copies between them work all the same. */
NVSIM_API int cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    QUERY("cuDeviceCanAccessPeer", device, (*can = 0, nvsim_card_of_device(peer) < 0 ? ERR_INVALID_DEVICE : 0));
}

static int get_attribute(int *value, int attribute, const struct nvsim_card *card)
{
    enum { BLOCK_THREADS = 1, BLOCK_X, BLOCK_Y, BLOCK_Z, GRID_X, GRID_Y, GRID_Z, SHARED_MEMORY };
    enum { WARP_SIZE = 10, MAX_PITCH, GPU_DIRECT_RDMA = 116, HOST_REGISTER = 99, LAST = 147 };
    const int values[LAST + 1] = {
        [BLOCK_THREADS] = 1024,
        [BLOCK_X] = 1024,
        [BLOCK_Y] = 1024,
        [BLOCK_Z] = 64,
        [GRID_X] = INT32_MAX,
        [GRID_Y] = 65535,
        [GRID_Z] = 65535,
        [SHARED_MEMORY] = 49152,
        [WARP_SIZE] = 32,
        [MAX_PITCH] = INT32_MAX,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = card->video_clock * 1100,
        [CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT] = 512,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 64,
        [CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
        [CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS] = 1,
        [CU_DEVICE_ATTRIBUTE_PCI_BUS_ID] = card->pci_bus,
        [CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT] = card->copy_engines,
        [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
        [CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT] = 32,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = card->compute_capability / 10,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = card->compute_capability % 10,
        [HOST_REGISTER] = 1,
        [GPU_DIRECT_RDMA] = !card->restricted,
    };
    if (attribute < 1 || attribute > LAST)
        return ERR_INVALID_VALUE;
    *value = values[attribute];
    return 0;
}

NVSIM_API int cuDeviceGetAttribute(int *value, int attribute, CUdevice device)
{
    QUERY("cuDeviceGetAttribute", device, get_attribute(value, attribute, card));
}

/* [domain:]bus:device[.function] */
static int find_by_bus(CUdevice *device, const char *id)
{
    const char *first = strchr(id, ':'), *bus = first && strchr(first + 1, ':') ? first + 1 : id;
    for (*device = 0; first && *device < device_count(); ++*device)
        if (nvsim_card(nvsim_card_of_device(*device))->pci_bus == strtol(bus, NULL, 16))
            return 0;
    return first ? ERR_INVALID_DEVICE : ERR_INVALID_VALUE;
}

NVSIM_API int cuDeviceGetByPCIBusId(CUdevice *device, const char *id)
{
    CALL("cuDeviceGetByPCIBusId", HOST_ONLY, find_by_bus(device, id));
}
