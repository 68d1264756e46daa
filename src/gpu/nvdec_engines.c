#include "gpu/nvdec_engines.h"

#include "driver/cuda.h"
#include "driver/guard.h"

#include <ffnvcodec/dynlink_cuviddec.h>

#include <dlfcn.h>

typedef struct query {
    const nvt_gpu *gpu;
    int engines;
} query;

static nvt_status ask_driver(void *args, nvt_error *err)
{
    (void)err;
    query *q = args;
    void *library = dlopen("libnvcuvid.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return NVT_OK;
    tcuvidGetDecoderCaps *ask;
    *(void **)&ask = dlsym(library, "cuvidGetDecoderCaps");
    CUVIDDECODECAPS caps = {.eCodecType = cudaVideoCodec_H264, .eChromaFormat = cudaVideoChromaFormat_420};
    nvt_context *context = NULL;
    bool told =
        ask && nvt_context_shared(q->gpu, &context, NULL) == NVT_OK && nvt_context_push(context, NULL) == NVT_OK;
    if (told) {
        told = ask(&caps) == CUDA_SUCCESS;
        nvt_context_pop(context);
    }
    nvt_context_unref(&context);
    dlclose(library);
    q->engines = told ? caps.nNumNVDECs : 0;
    return NVT_OK;
}

int nvt_gpu_nvdec_engines(const nvt_gpu *gpu)
{
    query q = {.gpu = gpu};
    nvt_guard_call(&(nvt_call){.run = ask_driver, .args = &q, .size = sizeof q, .gpu = gpu->index}, NULL);
    return q.engines;
}
