/** @file
 *  What the rest of this layer needs of a context. */
#ifndef NVT_GPU_CONTEXT_H
#define NVT_GPU_CONTEXT_H

#include "gpu/device.h"
#include "gpu/module.h"

/** The context holds pictures, and so is worth keeping when idle. */
void nvt_context_keep(nvt_context *context);

/** Pushes the context in order to free something. False if it is beyond reach, and with it all that it held. */
bool nvt_context_push_to_free(const nvt_context *context);

nvt_module *nvt_context_module(nvt_context *context, nvt_module_id id);

#endif
