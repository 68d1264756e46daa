#include "gpu/nvdec_engines.h"

#include "driver/cuda.h"

#include <ffnvcodec/dynlink_cuviddec.h>

#include <dlfcn.h>

int nvt_gpu_nvdec_engines(const nvt_gpu *gpu)
{
    void *library = dlopen("libnvcuvid.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return 0;
    tcuvidGetDecoderCaps *ask;
    *(void **)&ask = dlsym(library, "cuvidGetDecoderCaps");
    CUVIDDECODECAPS caps = {.eCodecType = cudaVideoCodec_H264, .eChromaFormat = cudaVideoChromaFormat_420};
    nvt_context *context = NULL;
    bool told = ask && nvt_context_shared(gpu, &context, NULL) == NVT_OK && nvt_context_push(context, NULL) == NVT_OK;
    if (told) {
        told = ask(&caps) == CUDA_SUCCESS;
        nvt_context_pop(context);
    }
    nvt_context_unref(&context);
    dlclose(library);
    return told ? caps.nNumNVDECs : 0;
}
