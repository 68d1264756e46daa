#include "backend/cuda/launch.h"

#include "backend/cuda/kernels/kernels.h"

#include <string.h>

extern const char nvt_encoder_ptx[];

static const char *const names[] = {
#define KERNEL(name, shared_type, blocks, threads, least_blocks) "h264_" #name,
#include "backend/cuda/kernels/kernels.def"
#undef KERNEL
};

static const struct shape {
    int (*blocks)(const nvt_launch *launch);
    int threads;
} shapes[] = {
#define KERNEL(name, shared_type, blocks, threads, least_blocks) {blocks, threads},
#include "backend/cuda/kernels/kernels.def"
#undef KERNEL
};

static const nvt_ptx ptx = {nvt_encoder_ptx, names, sizeof names / sizeof *names, "8.0"};

nvt_status nvt_h264_load(nvt_module *module, nvt_error *err)
{
    return nvt_module_load(module, &ptx, err);
}

#define CALL(function, ...) \
    (launcher->status = launcher->status == NVT_OK ? NVT_CU(launcher->err, function, __VA_ARGS__) : launcher->status)

void nvt_launch_kernel(nvt_launcher *launcher, CUstream stream, nvt_h264_kernel kernel, const nvt_task *tasks,
                       int count)
{
    nvt_launch *launch = &launcher->launch;
    void *parameter = launch;
    for (int first = 0; first < count; first += NVT_MAX_TASKS) {
        launch->count = nvt_min(count - first, NVT_MAX_TASKS);
        memcpy(launch->tasks, tasks + first, (size_t)launch->count * sizeof *tasks);
        CALL(cuLaunchKernel, launcher->module->functions[kernel], (unsigned)shapes[kernel].blocks(launch),
             (unsigned)launch->count, 1, (unsigned)shapes[kernel].threads, 1, 1, 0, stream, &parameter, NULL);
    }
}

void nvt_download_ring(nvt_launcher *launcher, CUstream stream, const nvt_ring *ring, uint64_t first, int count,
                       void *to)
{
    while (count > 0) {
        int index = (int)(first % (uint64_t)ring->count), run = nvt_min(count, ring->count - index);
        CALL(cuMemcpyDtoHAsync, (uint8_t *)to + (size_t)index * ring->size,
             (CUdeviceptr)(launcher->launch.arena + nvt_ring_at(ring, first)), (size_t)run * ring->size, stream);
        first += (uint64_t)run;
        count -= run;
    }
}

void nvt_record_event(nvt_launcher *launcher, CUevent event, CUstream stream)
{
    CALL(cuEventRecord, event, stream);
}

void nvt_await_event(nvt_launcher *launcher, CUstream stream, CUevent event)
{
    CALL(cuStreamWaitEvent, stream, event, 0);
}

void nvt_finish_event(nvt_launcher *launcher, CUevent event)
{
    CALL(cuEventSynchronize, event);
}
