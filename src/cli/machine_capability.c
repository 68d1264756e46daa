#include "machine_print.h"

const char *const machine_codecs[] = {"h264", "hevc", "av1", NULL};

int machine_capability(const nvt_device *device, const char *codec, const char *key)
{
    int value;
    return nvt_device_capability(device, codec, key, &value, NULL) == NVT_OK ? value : 0;
}

int machine_cuda_capability(const nvt_device *device, const char *codec, const char *key)
{
    int value;
    return nvt_device_cuda_capability(device, codec, key, &value, NULL) == NVT_OK ? value : 0;
}
