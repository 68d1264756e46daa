#include "driver/cuda.h"

#include "core/error.h"
#include "driver/guard.h"
#include "driver/library.h"

#include <errno.h>
#include <stdatomic.h>

enum {
    OUT_OF_MEMORY = 2,
    STUB_LIBRARY = 34,
    INSUFFICIENT_DRIVER = 35,
    DEVICE_UNAVAILABLE = 46,
    NO_DEVICE = 100,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    CONTEXT_IS_DESTROYED = 709,
    DRIVER_MISMATCH = 803,
    COMPAT_NOT_SUPPORTED = 804,
};

nvt_cuda nvt_cu;

static nvt_error load_error;
static atomic_bool poisoned;

static const char *result_name(CUresult result)
{
    const char *name = NULL;
    return nvt_cu.cuGetErrorName(result, &name) == CUDA_SUCCESS && name ? name : "an unknown error";
}

static const char *init_remedy(int result)
{
    switch (result) {
    case NO_DEVICE:
        return "the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES, and give a container --gpus all";
    case STUB_LIBRARY:
        return "libcuda.so.1 is the toolkit's stub; take its folder out of LD_LIBRARY_PATH";
    case INSUFFICIENT_DRIVER:
    case DRIVER_MISMATCH:
    case COMPAT_NOT_SUPPORTED:
        return "the driver's libraries do not match its kernel module; restart the machine after a driver update";
    default:
        return "check that nvidia-smi works, that the nvidia-uvm module is loaded and that /dev/nvidia* can be opened";
    }
}

static void load(void)
{
    static const nvt_symbol symbols[] = {
#define X(name, suffix, parameters) {#name suffix, offsetof(nvt_cuda, name)},
        NVT_CUDA_FUNCTIONS(X)
#undef X
    };
    void *library =
        nvt_library_open("libcuda.so.1", NVT_ERR_NO_DRIVER,
                         "no NVIDIA driver: libcuda.so.1 cannot be loaded; install the driver, or give a container "
                         "--gpus all",
                         &load_error);
    if (!library)
        return;
    const char *absent = nvt_library_bind(library, symbols, NVT_COUNT(symbols), &nvt_cu);
    if (absent) {
        nvt_set_error(&load_error, NVT_ERR_OLD_DRIVER, "the NVIDIA driver lacks %s; update it to 470.57.02 or later",
                      absent);
        return;
    }
    CUresult result = nvt_cu.cuInit(0);
    if (result != CUDA_SUCCESS &&
        !nvt_shortage((int)result == OUT_OF_MEMORY ? ENOMEM : 0, "CUDA does not start", &load_error))
        nvt_set_error(&load_error, NVT_ERR_NO_DRIVER, "CUDA does not start (%s, %d): %s", result_name(result), result,
                      init_remedy(result));
}

nvt_status nvt_cuda_load(nvt_error *err)
{
    static nvt_guarded_once once = {.load = load, .once = PTHREAD_ONCE_INIT};
    nvt_status status = nvt_guard_once(&once, err);
    return status != NVT_OK || load_error.status == NVT_OK ? status : nvt_pass_error(err, &load_error);
}

/* A bad address, a timeout, an assertion or a fault in any kernel of the process. */
static bool is_sticky(int result)
{
    return result == 700 || result == 702 || result == 710 || (result >= 714 && result <= 719);
}

static const char *call_remedy(int result)
{
    if (is_sticky(result))
        return "CUDA stays unusable in this process; restart it, and look for Xid lines in the kernel log";
    if (result == DEVICE_UNAVAILABLE)
        return "the GPU is busy or reserved; check its compute mode in nvidia-smi, or pick another";
    return "check the GPU with nvidia-smi, and look for Xid lines in the kernel log";
}

nvt_status nvt_cuda_check(CUresult result, const char *call, nvt_error *err)
{
    nvt_watch_step();
    if (result == CUDA_SUCCESS)
        return NVT_OK;
    if ((int)result == NVT_CU_OUT_OF_MEMORY)
        return nvt_fail(err, NVT_ERR_NO_MEMORY,
                        "CUDA is out of memory (%s); close other programs on the GPU, or run fewer or smaller streams",
                        call);
    if (is_sticky(result))
        atomic_store(&poisoned, true);
    return nvt_fail(err, NVT_ERR_DEVICE, "%s failed with %s (%d); %s", call, result_name(result), result,
                    call_remedy(result));
}

nvt_status nvt_cuda_check_callers(CUresult result, const char *call, nvt_error *err)
{
    int code = (int)result;
    if (code != NVT_CU_INVALID_VALUE && code != INVALID_CONTEXT && code != INVALID_HANDLE &&
        code != CONTEXT_IS_DESTROYED)
        return nvt_cuda_check(result, call, err);
    return nvt_fail(err, NVT_ERR_INVALID, "%s failed with %s (%d); %s", call, result_name(result), code,
                    code == NVT_CU_INVALID_VALUE
                        ? "check the addresses, strides and context of the frames"
                        : "check that each CUDA context and stream handed to the library is alive, and that they "
                          "belong together");
}

bool nvt_cuda_poisoned(void)
{
    return atomic_load(&poisoned);
}
