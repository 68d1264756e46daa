#include "gpu/nvdec_engines.h"

#include "core/error.h"
#include "core/log.h"
#include "driver/cuda.h"
#include "driver/guard.h"
#include "driver/library.h"

#include <ffnvcodec/dynlink_cuviddec.h>

#include <dlfcn.h>
#include <pthread.h>

typedef struct engine_query {
    const nvt_gpu *gpu;
    int engines;
} engine_query;

static void *library;
static nvt_error load_error;

static void load(void)
{
    library = nvt_library_open("libnvcuvid.so.1", NVT_ERR_MISSING_LIBRARY,
                               "libnvcuvid.so.1 cannot be loaded; in a container set "
                               "NVIDIA_DRIVER_CAPABILITIES=compute,video,utility, and elsewhere install the driver's "
                               "libnvidia-decode package",
                               &load_error);
    if (!library)
        nvt_log(NVT_LOG_INFO, "no NVDEC: %s", load_error.message);
}

nvt_status nvt_nvdec_load(nvt_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return library ? NVT_OK : nvt_pass_error(err, &load_error);
}

static nvt_status ask_driver(void *args, nvt_error *err)
{
    (void)err;
    engine_query *q = args;
    if (nvt_nvdec_load(NULL) != NVT_OK)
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
    q->engines = told ? caps.nNumNVDECs : 0;
    return NVT_OK;
}

int nvt_gpu_nvdec_engines(const nvt_gpu *gpu)
{
    engine_query q = {.gpu = gpu};
    nvt_guard_call(&(nvt_call){.run = ask_driver, .args = &q, .size = sizeof q, .gpu = gpu->index}, NULL);
    return q.engines;
}
