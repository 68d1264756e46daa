/** @file
 *  libnvidia-encode, free of any header version. API versions are major * 100 + minor, such as 1202. */
#ifndef NVT_DRIVER_ENCODE_H
#define NVT_DRIVER_ENCODE_H

#include <nvtranscode/base.h>

typedef struct nvt_encode_library {
    int newest_api;                              /* that the driver speaks */
    int (*create_instance)(void *function_list); /* NvEncodeAPICreateInstance */
} nvt_encode_library;

/** Loads CUDA and the encode library on the first call. The result lasts as long as the process.
 *  @param api the oldest version that the caller can speak, or 0 for any.
 *  @return NVT_ERR_NO_DRIVER, NVT_ERR_MISSING_LIBRARY, or NVT_ERR_OLD_DRIVER naming both versions. */
nvt_status nvt_encode_load(int api, const nvt_encode_library **library, nvt_error *err);

#endif
