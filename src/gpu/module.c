#include "gpu/module.h"

#include "core/error.h"
#include "core/watch.h"

enum { BLOCK_WIDTH = 32, BLOCK_HEIGHT = 8 };

extern const char nvt_kernels_ptx[];

static const char *const converter_entries[] = {
#define X(name, params) #name,
    NVT_KERNELS(X)
#undef X
};
static const nvt_ptx converter_ptx = {nvt_kernels_ptx, converter_entries, NVT_KERNEL_COUNT, "5.0"};

static const char *obstacle(int result)
{
    switch (result) {
    case 209:
    case 218:
        return "they need compute capability ";
    case 221:
        return "the driver's libnvidia-ptxjitcompiler is missing";
    case 222:
        return "the driver is older than their PTX";
    case 223:
        return "CUDA_DISABLE_PTX_JIT is set";
    default:
        return "the driver refuses them";
    }
}

static nvt_status check(const nvt_ptx *ptx, CUresult result, const char *call, nvt_error *err)
{
    nvt_status status = nvt_cuda_check(result, call, err);
    if (status != NVT_ERR_DEVICE || nvt_cuda_poisoned())
        return status;
    return nvt_fail(err, NVT_ERR_UNSUPPORTED, "the CUDA kernels cannot run: %s%s (%s gave %d)", obstacle(result),
                    result == 209 || result == 218 ? ptx->capability : "", call, result);
}

static nvt_status load(nvt_module *module, const nvt_ptx *ptx, nvt_error *err)
{
    nvt_status status = NVT_OK;
    if (!module->handle) {
        CUmodule handle = NULL;
        /* A new driver can compile the kernels side by side, which shortens the first start on a machine. */
        int version = 0, option = NVT_CU_JIT_SPLIT_COMPILE;
        void *threads = (void *)8;
        nvt_cu.cuDriverGetVersion(&version);
        status = check(ptx, nvt_cu.cuModuleLoadDataEx(&handle, ptx->text, version >= 13000, &option, &threads),
                       "cuModuleLoadData", err);
        module->handle = status == NVT_OK ? handle : NULL;
    }
    for (int i = 0; status == NVT_OK && i < ptx->count; i++)
        status = check(ptx, nvt_cu.cuModuleGetFunction(&module->functions[i], module->handle, ptx->entries[i]),
                       "cuModuleGetFunction", err);
    atomic_store(&module->ready, status == NVT_OK);
    return status;
}

nvt_status nvt_module_load(nvt_module *module, const nvt_ptx *ptx, nvt_error *err)
{
    if (atomic_load(&module->ready))
        return NVT_OK;
    nvt_activity before = nvt_watch_set(NVT_LOADING);
    pthread_mutex_lock(&module->loading);
    nvt_status status = atomic_load(&module->ready) ? NVT_OK : load(module, ptx, err);
    pthread_mutex_unlock(&module->loading);
    nvt_watch_set(before);
    return status;
}

nvt_status nvt_module_launch(nvt_module *module, nvt_kernel kernel, void *params, int width, int height,
                             CUstream stream, nvt_error *err)
{
    nvt_status status = nvt_module_load(module, &converter_ptx, err);
    if (status != NVT_OK)
        return status;
    unsigned across = (width + BLOCK_WIDTH - 1) / BLOCK_WIDTH, down = (height + BLOCK_HEIGHT - 1) / BLOCK_HEIGHT;
    return check(&converter_ptx,
                 nvt_cu.cuLaunchKernel(module->functions[kernel], across, down, 1, BLOCK_WIDTH, BLOCK_HEIGHT, 1, 0,
                                       stream, &params, NULL),
                 "cuLaunchKernel", err);
}

void nvt_module_unload(nvt_module *module)
{
    if (module->handle)
        nvt_cu.cuModuleUnload(module->handle);
}
