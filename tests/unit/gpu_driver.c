/* Loading the driver's libraries, listing GPUs, and the lives of contexts. */
#include "gpu_support.h"

#include "core/wait.h"
#include "driver/cuda.h"
#include "driver/encode.h"
#include "driver/lock.h"
#include "driver/nvml.h"

#include <dlfcn.h>

static void require_refusal(int api, nvt_status expected, const char *cause, const char *remedy)
{
    require_simulator();
    for (int again = 0; again < 2; again++) {
        nvt_error err;
        const nvt_encode_library *library;
        REQUIRE_EQ(nvt_encode_load(api, &library, &err), expected);
        REQUIRE_MSG(strstr(err.message, cause) && strstr(err.message, remedy), "%s", err.message);
    }
}

static void require_absent(const char *library)
{
    if (dlopen(library, RTLD_LAZY))
        test_skip("this machine has NVIDIA's own library");
}

TEST(no_driver)
{
    require_absent("libcuda.so.1");
    require_refusal(0, NVT_ERR_NO_DRIVER, "libcuda.so.1", "install");
    const nvt_gpu *gpu;
    const nvt_nvml_gpu *gpus;
    REQUIRE_EQ(nvt_gpu_find("0", &gpu, NULL), NVT_ERR_NO_DRIVER);
    REQUIRE_EQ(nvt_nvml_gpus(&gpus), 0);
    REQUIRE_EQ(nvt_nvml_read_load(nvt_nvml_find("GPU-0")).sessions, -1);
    REQUIRE(!*nvt_nvml_driver_version());
}

TEST(no_gpu)
{
    test_use_simulator("NVSIM_CARDS=none", NULL);
    require_refusal(0, NVT_ERR_NO_DRIVER, "no GPU", "CUDA_VISIBLE_DEVICES");
}

TEST(a_container_without_the_video_capability)
{
    test_use_simulator("NVSIM_ABSENT=encode,cuvid", NULL);
    require_absent("libnvidia-encode.so.1");
    require_refusal(0, NVT_ERR_MISSING_LIBRARY, "libnvidia-encode.so.1", "NVIDIA_DRIVER_CAPABILITIES");
}

TEST(an_old_driver_names_both_versions)
{
    test_use_simulator("NVSIM_DRIVER=525.60.13", NULL);
    require_refusal(1202, NVT_ERR_OLD_DRIVER, "525.60.13 speaks NVENC API 12.0, but this build needs 12.2",
                    "550.54.14");
    const nvt_encode_library *library;
    REQUIRE_OK(nvt_encode_load(1101, &library, &err));
    REQUIRE_EQ(library->newest_api, 1200);
}

TEST(cuda_and_nvml_agree_on_each_gpu)
{
    test_use_simulator("NVSIM_CARDS=rtx4090,t4,rtx6000ada", NULL);
    const nvt_gpu *gpus, *found;
    int count;
    REQUIRE_OK(nvt_gpu_list(&gpus, &count, &err));
    for (int i = 0; i < count; i++) {
        const nvt_nvml_gpu *same = nvt_nvml_find(gpus[i].uuid);
        REQUIRE(same && strcmp(same->name, gpus[i].name) == 0 && same->video_clock > 0);
        REQUIRE(same->brand != NVT_BRAND_UNKNOWN &&
                (same->brand == NVT_BRAND_CONSUMER) == !!strstr(same->name, "GeForce"));
        REQUIRE(gpus[i].compute_major >= 5 && gpus[i].copy_engines > 0 && gpus[i].memory > 0);
        nvt_nvml_load load = nvt_nvml_read_load(same);
        REQUIRE(!load.lost && load.memory_free > 0 && load.memory_free <= load.memory_total);
        REQUIRE(!simulated() || (load.sessions == 0 && nvt_nvml_sessions(same, NULL, 0) == 0));
        REQUIRE_OK(nvt_gpu_find(gpus[i].uuid, &found, &err));
        REQUIRE(found == &gpus[i]);
        REQUIRE_OK(nvt_gpu_find((char[]){(char)('0' + i), 0}, &found, &err));
        REQUIRE(found == &gpus[i]);
    }
    const char *const wrong[] = {"63", "", "GPU-", "-1", "GPU-zz"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        nvt_error err;
        REQUIRE_EQ(nvt_gpu_find(wrong[i], &found, &err), NVT_ERR_INVALID);
        REQUIRE(strstr(err.message, gpus[0].uuid));
    }
}

static int64_t live_contexts(void)
{
    return sim_count("calls.cuCtxCreate") - sim_count("calls.cuCtxDestroy");
}

TEST(only_contexts_that_were_used_stay)
{
    test_use_simulator("NVSIM_CARDS=t4,t4,t4", NULL);
    require_simulator();
    for (int i = 0; i < 3; i++) {
        nvt_context *probed = context_on(i);
        nvt_context_unref(&probed);
        REQUIRE_EQ(live_contexts(), 1);
    }
    for (int round = 0; round < 3; round++) {
        nvt_context *used = context_on(0), *wrapped;
        nvt_frame *frame = frame_in(used, NVT_MEMORY_CUDA, NVT_FORMAT_NV12, 16, 16);
        REQUIRE_OK(nvt_context_wrap(frame->cuda_context, &wrapped, &err));
        REQUIRE(wrapped == used);
        nvt_frame_unref(&frame);
        nvt_context_unref(&wrapped);
        nvt_context_unref(&used);
        REQUIRE_EQ(live_contexts(), 1);
        REQUIRE_EQ(sim_count("calls.cuCtxCreate"), 4);
    }
}

TEST(a_sticky_error_poisons_the_process)
{
    test_use_simulator("NVSIM_FAULT=cuMemGetInfo:1:2,cuMemGetInfo:2:sticky", NULL);
    require_simulator();
    nvt_context *context = context_on(0);
    uint64_t bytes;
    nvt_error err;
    REQUIRE_EQ(nvt_context_free_memory(context, &bytes, &err), NVT_ERR_NO_MEMORY);
    REQUIRE(!nvt_gpu_poisoned());
    REQUIRE_EQ(nvt_context_free_memory(context, &bytes, &err), NVT_ERR_DEVICE);
    REQUIRE(nvt_gpu_poisoned() && strstr(err.message, "restart"));
    nvt_context_unref(&context);
}

static void *pass_through_the_lock(void *passed_at)
{
    nvt_driver_lock();
    *(int64_t *)passed_at = nvt_now();
    nvt_driver_unlock();
    return NULL;
}

TEST(a_thread_that_hangs_in_the_driver_lock_is_overtaken)
{
    int64_t start = nvt_now(), passed_at = 0;
    pthread_t other;
    nvt_driver_lock();
    nvt_driver_lock();
    nvt_driver_unlock();
    REQUIRE_OK(nvt_thread_start(&other, "other", pass_through_the_lock, &passed_at, &err));
    pthread_join(other, NULL);
    REQUIRE(passed_at - start >= 4000000);
    nvt_driver_unlock();
}
