#include "scheduler/resource.h"

#include "driver/guard.h"

typedef struct probing {
    const nvt_resource_model *model;
    const nvt_gpu *gpu;
    nvt_caps caps;
} probing;

static nvt_status run_probe(void *args, nvt_error *err)
{
    probing *p = args;
    return p->model->probe(p->gpu, &p->caps, err);
}

nvt_status nvt_resource_probe(const nvt_resource_model *model, const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err)
{
    probing p = {model, gpu, *caps};
    nvt_status status =
        nvt_guard_call(&(nvt_call){.run = run_probe, .args = &p, .size = sizeof p, .gpu = gpu->index}, err);
    *caps = p.caps;
    return status;
}

double nvt_cost(const nvt_resource_model *model, const nvt_gpu *gpu, const nvt_settings *settings)
{
    return nvt_fps(settings) / model->speed(gpu, settings);
}

uint64_t nvt_resource_key(nvt_resource resource, const char *uuid)
{
    return resource == NVT_RESOURCE_COMPUTE ? nvt_hash(nvt_gpu_key(uuid), "cuda", 4) : nvt_gpu_key(uuid);
}

nvt_resource nvt_record_resource(const nvt_record *record)
{
    return record->flags & NVT_RECORD_COMPUTE ? NVT_RESOURCE_COMPUTE : NVT_RESOURCE_NVENC;
}

bool nvt_record_measured(const nvt_record *record)
{
    return record->flags & (NVT_RECORD_MEASURED | NVT_RECORD_COMPUTE_MEASURED);
}
