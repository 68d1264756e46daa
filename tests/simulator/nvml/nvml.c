/* The simulated libnvidia-ml. It shows every card, in bus order, whatever CUDA is allowed to see. */
#include "common/nvsim.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    GPU_IS_LOST = 15,
    UNKNOWN = 999,
};
enum { CLOCK_VIDEO = 3, SAMPLING_PERIOD_US = 1000000 };

struct memory_info {
    unsigned long long total, free, used;
};

struct pci_info {
    char legacy_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char id[32];
};

struct session_info {
    unsigned id, pid, vgpu, codec, width, height, fps, latency_us;
};

static atomic_int users;
static const char handles[NVSIM_MAX_CARDS];

static int fault(const char *name, int card)
{
    int result = nvsim_enter(name, card);
    switch (result) {
    case NVSIM_FAULT_ERROR:
        return UNKNOWN;
    case NVSIM_FAULT_LOST:
        return GPU_IS_LOST;
    case NVSIM_FAULT_STICKY:
        return 0;
    default:
        return result;
    }
}

static int enter(const char *name, int card)
{
    int result = fault(name, card);
    if (result || users > 0)
        return result;
    nvsim_breach("NVML-INIT", "%s: nvmlInit has not succeeded", name);
    return UNINITIALIZED;
}

static int enter_device(const char *name, const char *handle, int *card)
{
    uintptr_t place = (uintptr_t)handle - (uintptr_t)handles;
    *card = place < (uintptr_t)nvsim_settings()->card_count ? (int)place : -1;
    int result = enter(name, *card);
    if (result || *card >= 0)
        return result;
    nvsim_breach("NVML-HANDLE", "%s: %p is no device", name, (const void *)handle);
    return INVALID_ARGUMENT;
}

/* A whole entry point about `device`: the work may use `card`. */
#define QUERY(name, work)                                 \
    int card, result = enter_device(name, device, &card); \
    return result ? result : (work)

static int give_text(char *buffer, unsigned size, const char *text)
{
    if (!buffer)
        return INVALID_ARGUMENT;
    if (strlen(text) >= size)
        return INSUFFICIENT_SIZE;
    memcpy(buffer, text, strlen(text) + 1);
    return 0;
}

static int give(unsigned *place, int value)
{
    if (place)
        *place = (unsigned)value;
    return place ? 0 : INVALID_ARGUMENT;
}

NVSIM_API int nvmlInit_v2(void)
{
    int result = fault("nvmlInit", -1);
    users += result == 0;
    return result;
}

NVSIM_API int nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    return nvmlInit_v2();
}

NVSIM_API int nvmlShutdown(void)
{
    int result = enter("nvmlShutdown", -1);
    users -= users > 0;
    return result;
}

NVSIM_API const char *nvmlErrorString(int result)
{
    static const char *const texts[] = {
        "Success",
        "Uninitialized",
        "Invalid Argument",
        [NOT_FOUND] = "Not Found",
        [INSUFFICIENT_SIZE] = "Insufficient Size",
        [GPU_IS_LOST] = "GPU is lost",
    };
    return result >= 0 && result <= GPU_IS_LOST && texts[result] ? texts[result] : "Unknown Error";
}

NVSIM_API int nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    int result = enter("nvmlSystemGetDriverVersion", -1);
    return result ? result : give_text(version, size, nvsim_settings()->driver);
}

NVSIM_API int nvmlSystemGetCudaDriverVersion_v2(unsigned *version)
{
    int result = fault("nvmlSystemGetCudaDriverVersion", -1);
    return result ? result : give(version, nvsim_settings()->cuda_version);
}

NVSIM_API int nvmlDeviceGetCount_v2(unsigned *count)
{
    int result = enter("nvmlDeviceGetCount", -1);
    return result ? result : give(count, nvsim_settings()->card_count);
}

static int give_handle(const char *name, int card, const char **device, int if_none)
{
    int result = enter(name, card);
    if (result || card < 0)
        return result ? result : if_none;
    *device = &handles[card];
    return 0;
}

NVSIM_API int nvmlDeviceGetHandleByIndex_v2(unsigned index, const char **device)
{
    unsigned count = (unsigned)nvsim_settings()->card_count;
    return give_handle("nvmlDeviceGetHandleByIndex", index < count ? (int)(count - 1 - index) : -1, device,
                       INVALID_ARGUMENT);
}

NVSIM_API int nvmlDeviceGetHandleByUUID(const char *uuid, const char **device)
{
    int card = nvsim_settings()->card_count - 1;
    while (card >= 0 && strcmp(uuid, nvsim_card(card)->uuid_text) != 0)
        card--;
    return give_handle("nvmlDeviceGetHandleByUUID", card, device, NOT_FOUND);
}

NVSIM_API int nvmlDeviceGetHandleByPciBusId_v2(const char *id, const char **device)
{
    const char *colon = strchr(id, ':');
    int card = colon ? nvsim_settings()->card_count - 1 : -1;
    while (card >= 0 && strtol(colon + 1, NULL, 16) != nvsim_card(card)->pci_bus)
        card--;
    return give_handle("nvmlDeviceGetHandleByPciBusId", card, device, NOT_FOUND);
}

NVSIM_API int nvmlDeviceGetUUID(const char *device, char *uuid, unsigned size)
{
    QUERY("nvmlDeviceGetUUID", give_text(uuid, size, nvsim_card(card)->uuid_text));
}

NVSIM_API int nvmlDeviceGetName(const char *device, char *name, unsigned size)
{
    QUERY("nvmlDeviceGetName", give_text(name, size, nvsim_card(card)->name));
}

NVSIM_API int nvmlDeviceGetBrand(const char *device, unsigned *brand)
{
    QUERY("nvmlDeviceGetBrand", give(brand, nvsim_card(card)->brand));
}

static int give_pci(struct pci_info *info, int bus)
{
    *info = (struct pci_info){.bus = (unsigned)bus, .device_id = 0x10de};
    snprintf(info->legacy_id, sizeof info->legacy_id, "0000:%02X:00.0", (uint8_t)bus);
    snprintf(info->id, sizeof info->id, "00000000:%02X:00.0", (uint8_t)bus);
    return 0;
}

NVSIM_API int nvmlDeviceGetPciInfo_v3(const char *device, struct pci_info *info)
{
    QUERY("nvmlDeviceGetPciInfo", give_pci(info, nvsim_card(card)->pci_bus));
}

NVSIM_API int nvmlDeviceGetCudaComputeCapability(const char *device, unsigned *major, unsigned *minor)
{
    QUERY("nvmlDeviceGetCudaComputeCapability", give(major, nvsim_card(card)->compute_capability / 10) |
                                                    give(minor, nvsim_card(card)->compute_capability % 10));
}

/* The other clocks differ from the video clock, so that asking for the wrong one shows. */
NVSIM_API int nvmlDeviceGetMaxClockInfo(const char *device, unsigned type, unsigned *megahertz)
{
    QUERY("nvmlDeviceGetMaxClockInfo",
          type > CLOCK_VIDEO ? INVALID_ARGUMENT
                             : give(megahertz, nvsim_card(card)->video_clock + (type == CLOCK_VIDEO ? 0 : 690)));
}

static int give_memory(struct memory_info *info, int card)
{
    info->total = (unsigned long long)nvsim_card(card)->memory_mib << 20;
    info->used = (unsigned long long)nvsim_memory_used(card);
    info->free = info->used < info->total ? info->total - info->used : 0;
    return 0;
}

NVSIM_API int nvmlDeviceGetMemoryInfo(const char *device, struct memory_info *info)
{
    QUERY("nvmlDeviceGetMemoryInfo", info ? give_memory(info, card) : INVALID_ARGUMENT);
}

NVSIM_API int nvmlDeviceGetEncoderUtilization(const char *device, unsigned *percent, unsigned *period)
{
    QUERY("nvmlDeviceGetEncoderUtilization",
          give(percent, nvsim_engine_load(card, NVSIM_NVENC)) | give(period, SAMPLING_PERIOD_US));
}

NVSIM_API int nvmlDeviceGetDecoderUtilization(const char *device, unsigned *percent, unsigned *period)
{
    QUERY("nvmlDeviceGetDecoderUtilization",
          give(percent, nvsim_engine_load(card, NVSIM_NVDEC)) | give(period, SAMPLING_PERIOD_US));
}

/* The real one says 100 under any load, and even with no encoder. */
NVSIM_API int nvmlDeviceGetEncoderCapacity(const char *device, unsigned codec, unsigned *percent)
{
    QUERY("nvmlDeviceGetEncoderCapacity", codec > 2 ? INVALID_ARGUMENT : give(percent, 100));
}

static int give_stats(int card, unsigned *sessions, unsigned *fps, unsigned *latency)
{
    struct nvsim_session_info list[NVSIM_MAX_SESSIONS];
    int count = nvsim_sessions(card, list), fps_sum = 0, latency_sum = 0;
    for (int i = 0; i < count; i++) {
        fps_sum += list[i].fps;
        latency_sum += list[i].latency_us;
    }
    return give(sessions, count) | give(fps, count ? fps_sum / count : 0) |
           give(latency, count ? latency_sum / count : 0);
}

NVSIM_API int nvmlDeviceGetEncoderStats(const char *device, unsigned *sessions, unsigned *fps, unsigned *latency)
{
    QUERY("nvmlDeviceGetEncoderStats", give_stats(card, sessions, fps, latency));
}

static int give_sessions(int card, unsigned *count, struct session_info *sessions)
{
    struct nvsim_session_info list[NVSIM_MAX_SESSIONS];
    unsigned room = *count;
    *count = (unsigned)nvsim_sessions(card, list);
    if (room == 0)
        return 0;
    if (room < *count || !sessions)
        return sessions ? INSUFFICIENT_SIZE : INVALID_ARGUMENT;
    /* In a container NVML gives the host's process ids, which mean nothing inside. */
    long offset = nvsim_setting_number("NVSIM_PID_OFFSET", 0);
    for (const struct nvsim_session_info *s = list; s < list + *count; s++)
        *sessions++ =
            (struct session_info){s->id, s->pid + offset, 0, s->codec, s->width, s->height, s->fps, s->latency_us};
    return 0;
}

NVSIM_API int nvmlDeviceGetEncoderSessions(const char *device, unsigned *count, struct session_info *sessions)
{
    QUERY("nvmlDeviceGetEncoderSessions", count ? give_sessions(card, count, sessions) : INVALID_ARGUMENT);
}
