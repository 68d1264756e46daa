#include "gpu/device.h"

#include "core/error.h"
#include "driver/cuda.h"
#include "driver/guard.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static nvt_gpu all_gpus[NVT_MAX_GPUS];
static int gpu_count;
static nvt_error list_error;

static void spell_uuid(const CUuuid *uuid, char *text)
{
    text += sprintf(text, "GPU");
    for (int i = 0; i < 16; i++) {
        bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        text += sprintf(text, "%s%02x", dash ? "-" : "", (unsigned char)uuid->bytes[i]);
    }
}

static nvt_status read_attributes(CUdevice device, nvt_gpu *gpu, nvt_error *err)
{
    const struct {
        int attribute;
        int *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &gpu->compute_major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &gpu->compute_minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &gpu->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, &gpu->copy_engines},
    };
    nvt_status status = NVT_OK;
    for (size_t i = 0; i < NVT_COUNT(wanted) && status == NVT_OK; i++)
        status = NVT_CU(err, cuDeviceGetAttribute, wanted[i].value, wanted[i].attribute, device);
    int rdma = 0;
    gpu->gpudirect_rdma =
        nvt_cu.cuDeviceGetAttribute(&rdma, NVT_CU_ATTRIBUTE_GPUDIRECT_RDMA, device) == CUDA_SUCCESS && rdma;
    return status;
}

static nvt_status describe(int index, nvt_gpu *gpu, nvt_error *err)
{
    CUdevice device = 0;
    CUuuid uuid = {{0}};
    size_t memory = 0;
    nvt_status status = NVT_CU(err, cuDeviceGet, &device, index);
    if (status == NVT_OK)
        status = NVT_CU(err, cuDeviceGetName, gpu->name, sizeof gpu->name, device);
    if (status == NVT_OK)
        status = NVT_CU(err, cuDeviceGetUuid, &uuid, device);
    if (status == NVT_OK)
        status = NVT_CU(err, cuDeviceGetPCIBusId, gpu->bus_id, sizeof gpu->bus_id, device);
    if (status == NVT_OK)
        status = NVT_CU(err, cuDeviceTotalMem, &memory, device);
    if (status == NVT_OK)
        status = read_attributes(device, gpu, err);
    gpu->index = index;
    gpu->device = device;
    gpu->memory = memory;
    spell_uuid(&uuid, gpu->uuid);
    return status;
}

static void list(void)
{
    int count = 0;
    nvt_status status = nvt_cuda_load(&list_error);
    nvt_watch_set(NVT_IN_DRIVER);
    if (status == NVT_OK)
        status = NVT_CU(&list_error, cuDeviceGetCount, &count);
    if (status == NVT_OK && count == 0)
        nvt_set_error(&list_error, NVT_ERR_NO_DRIVER,
                      "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    for (int i = 0; status == NVT_OK && i < count && i < NVT_MAX_GPUS; i++)
        status = describe(i, &all_gpus[i], &list_error);
    if (status == NVT_OK)
        gpu_count = count < NVT_MAX_GPUS ? count : NVT_MAX_GPUS;
    else if (status != NVT_ERR_OLD_DRIVER && status != NVT_ERR_NO_MEMORY)
        list_error.status = NVT_ERR_NO_DRIVER;
}

nvt_status nvt_gpu_list(const nvt_gpu **gpus, int *count, nvt_error *err)
{
    static nvt_guarded_once once = {.load = list, .once = PTHREAD_ONCE_INIT};
    nvt_status status = nvt_guard_once(&once, err);
    *gpus = all_gpus;
    *count = status == NVT_OK ? gpu_count : 0;
    if (status != NVT_OK)
        return status;
    return gpu_count > 0 ? NVT_OK : nvt_pass_error(err, &list_error);
}

static bool is_named(const nvt_gpu *gpu, const char *text)
{
    size_t length = strlen(text);
    if (length > 0 && length <= 2 && strspn(text, "0123456789") == length)
        return strtol(text, NULL, 10) == gpu->index;
    const char *digits = strncasecmp(text, "GPU-", 4) == 0 ? text + 4 : text;
    return *digits && strncasecmp(gpu->uuid + 4, digits, strlen(digits)) == 0;
}

nvt_status nvt_gpu_fixed(const char *text, const nvt_gpu **gpu, nvt_error *err)
{
    *gpu = NULL;
    return strcasecmp(text, "auto") == 0 ? NVT_OK : nvt_gpu_find(text, gpu, err);
}

nvt_status nvt_gpu_find(const char *text, const nvt_gpu **gpu, nvt_error *err)
{
    const nvt_gpu *gpus, *found = NULL;
    int count, matches = 0;
    nvt_status status = nvt_gpu_list(&gpus, &count, err);
    if (status != NVT_OK)
        return status;
    char names[800] = "";
    for (int i = 0; i < count; i++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%d (%.95s, %.47s)", i ? ", " : "", i, gpus[i].name,
                 gpus[i].uuid);
        if (is_named(&gpus[i], text)) {
            found = &gpus[i];
            matches++;
        }
    }
    if (matches != 1)
        return nvt_fail(err, NVT_ERR_INVALID, "gpu=%.64s: %s; choose auto, or one of %s", text,
                        matches ? "the UUIDs of several GPUs start so" : "there is no such GPU", names);
    *gpu = found;
    return NVT_OK;
}

bool nvt_gpu_poisoned(void)
{
    return nvt_cuda_poisoned();
}
