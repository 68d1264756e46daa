/* Modules and launches. PTX is read, not run: an entry that is one of the product's kernels runs as its host C body,
 * and any other loads but cannot be launched. */
#include "cuda/driver.h"
#include "cuda/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/kernels/kernels.h"

#define DEFINE_RUN(name, type)                                       \
    static void run_##name(const void *bytes, int width, int height) \
    {                                                                \
        type params;                                                 \
        memcpy(&params, bytes, sizeof params);                       \
        for (int y = 0; y < height; y++)                             \
            for (int x = 0; x < width; x++)                          \
                name##_at(&params, x, y);                            \
    }
NVT_KERNELS(DEFINE_RUN)

#define KERNEL_ROW(name, type) {#name, sizeof(type), run_##name, 0},
static const struct kernel kernels[] = {NVT_KERNELS(KERNEL_ROW){0}};

struct module {
    struct object object;
    char text[];
};

struct function {
    struct object object;
    uintptr_t module;
    const char *entry; /* in the module's text */
    const struct kernel *kernel;
};

struct launch {
    struct work work;
    const struct kernel *kernel;
    int width, height;
    uint64_t params[];
};

/* The newest PTX that the driver reads, as major * 10 + minor. */
static int newest_ptx(void)
{
    int version = nvsim_settings()->cuda_version, major = version / 1000, minor = version % 1000 / 10;
    return major <= 10 ? 63 + minor : (major - 4) * 10 + minor - (major == 12 && minor >= 6);
}

static int check_ptx(const char *text, const struct nvsim_card *card)
{
    const char *version = strstr(text, ".version "), *target = strstr(text, ".target sm_");
    if (!version || !target)
        return ERR_INVALID_IMAGE;
    if (nvsim_settings()->jit_error)
        return nvsim_settings()->jit_error;
    char *end;
    long major = strtol(version + strlen(".version "), &end, 10), minor = *end ? strtol(end + 1, NULL, 10) : 0;
    if (major * 10 + minor > newest_ptx())
        return ERR_UNSUPPORTED_PTX_VERSION;
    long capability = strtol(target + strlen(".target sm_"), &end, 10);
    bool exact = *end == 'a' || *end == 'f';
    return capability > card->compute_capability || (exact && capability != card->compute_capability) ? ERR_INVALID_PTX
                                                                                                      : 0;
}

static int load(struct context *context, CUmodule *handle, const char *text)
{
    int result = text ? check_ptx(text, nvsim_card(context->card)) : ERR_INVALID_VALUE;
    if (result)
        return result;
    size_t size = strlen(text) + 1;
    struct module *module = object_create(MODULE, sizeof *module + size, context);
    memcpy(module->text, text, size);
    *handle = (CUmodule)module->object.handle;
    return 0;
}

NVSIM_API int cuModuleLoadData(CUmodule *handle, const void *image)
{
    CALL("cuModuleLoadData", NEEDS_CONTEXT | ALLOCATES, load(call.context, handle, image));
}

NVSIM_API int cuModuleLoadDataEx(CUmodule *handle, const void *image, unsigned count, int *options, void **values)
{
    (void)count, (void)options, (void)values;
    CALL("cuModuleLoadDataEx", NEEDS_CONTEXT | ALLOCATES, load(call.context, handle, image));
}

static int unload(const struct call *call, struct module *module)
{
    if (!module)
        return ERR_INVALID_HANDLE;
    if (module->object.context != call->context)
        return refuse(ERR_INVALID_HANDLE, "CUDA-CONTEXT", "the module is of another context than the current one");
    for (struct object *object = call->context->objects, *next; object; object = next) {
        next = object->next;
        if (object->kind == FUNCTION && ((struct function *)object)->module == module->object.handle) {
            object_remove(object);
            free(object);
        }
    }
    object_remove(&module->object);
    free(module);
    return 0;
}

NVSIM_API int cuModuleUnload(CUmodule handle)
{
    CALL("cuModuleUnload", NEEDS_CONTEXT | COMPLETES, unload(&call, object_need(handle, MODULE)));
}

static const char *find_entry(const char *text, const char *name)
{
    size_t length = strlen(name);
    while ((text = strstr(text, ".entry "))) {
        text += strlen(".entry ");
        if (strncmp(text, name, length) == 0 && text[length] == '(')
            return text + length;
    }
    return NULL;
}

/* The size of an entry's only parameter, which is an array of bytes for a struct; else 0. */
static size_t parameter_size(const char *entry)
{
    size_t length = strcspn(entry, ")");
    const char *bracket = memchr(entry, '[', length);
    return bracket && !memchr(entry, ',', length) ? strtoul(bracket + 1, NULL, 10) : 0;
}

static struct function *function_for(struct module *module, const char *entry)
{
    for (struct object *object = module->object.context->objects; object; object = object->next)
        if (object->kind == FUNCTION && ((struct function *)object)->entry == entry)
            return (struct function *)object;
    struct function *function = object_create(FUNCTION, sizeof *function, module->object.context);
    function->module = module->object.handle;
    function->entry = entry;
    return function;
}

static const struct kernel *find_kernel(const struct kernel *kernel, const char *name)
{
    while (kernel->name && strcmp(kernel->name, name) != 0)
        kernel++;
    return kernel;
}

static int get_function(CUfunction *handle, struct module *module, const char *name)
{
    const char *entry = module ? find_entry(module->text, name) : NULL;
    if (!entry)
        return module ? ERR_NOT_FOUND : ERR_INVALID_HANDLE;
    const struct kernel *kernel = find_kernel(kernels, name);
    if (!kernel->name)
        kernel = find_kernel(block_kernels, name);
    if (kernel->name && parameter_size(entry) != kernel->size)
        return refuse(ERR_INVALID_PTX, "CUDA-LAUNCH", "%s takes %zu bytes in PTX, but %zu in C", name,
                      parameter_size(entry), kernel->size);
    struct function *function = function_for(module, entry);
    function->kernel = kernel->name ? kernel : NULL;
    *handle = (CUfunction)function->object.handle;
    return 0;
}

NVSIM_API int cuModuleGetFunction(CUfunction *handle, CUmodule module, const char *name)
{
    CALL("cuModuleGetFunction", 0, get_function(handle, object_need(module, MODULE), name));
}

static void run_launch(struct work *work)
{
    const struct launch *launch = (struct launch *)work;
    launch->kernel->run(launch->params, launch->width, launch->height);
}

/* Turns each device address among the parameters into the place of its bytes. */
static int translate(struct launch *launch, const struct context *context)
{
    size_t words = launch->kernel->threads ? 1 : launch->kernel->size / sizeof *launch->params;
    for (uint64_t *word = launch->params; word < launch->params + words; word++) {
        struct region *region = region_find(*word);
        if (!region && is_device_address(*word))
            return refuse(ERR_ILLEGAL_ADDRESS, "CUDA-MEMORY", "%s is given memory that is not live", launch->work.name);
        if (!region)
            continue;
        if (region->type == DEVICE && region->context != context)
            return refuse(ERR_ILLEGAL_ADDRESS, "CUDA-CONTEXT", "%s is given another context's memory",
                          launch->work.name);
        work_touches(&launch->work, region, *word, 1, READS_OR_WRITES);
        *word = (uintptr_t)region->bytes + (*word - region->address);
    }
    return 0;
}

static bool shape_fits(const unsigned grid[3], const unsigned block[3])
{
    uint64_t threads = (uint64_t)block[0] * block[1];
    return grid[0] && grid[1] && grid[1] <= 65535 && grid[2] == 1 && block[2] == 1 && threads && threads <= 1024 &&
           (uint64_t)grid[0] * block[0] <= INT32_MAX;
}

static int launch(const struct call *call, CUfunction handle, const unsigned grid[3], const unsigned block[3],
                  CUstream stream_handle, void **params)
{
    struct stream *stream;
    int result = stream_need(call, stream_handle, &stream);
    const struct function *function = result ? NULL : object_need(handle, FUNCTION);
    if (!function)
        return result ? result : ERR_INVALID_HANDLE;
    if (function->object.context != call->context || stream->object.context != call->context)
        return refuse(ERR_INVALID_HANDLE, "CUDA-CONTEXT", "the function or the stream is of another context");
    const struct kernel *kernel = function->kernel;
    if (!kernel)
        return ERR_NOT_SUPPORTED;
    bool wrong_block = kernel->threads && (block[0] != kernel->threads || block[1] != 1);
    if (!shape_fits(grid, block) || wrong_block || !params || !params[0])
        return refuse(ERR_INVALID_VALUE, "CUDA-LAUNCH", "%s cannot run as %ux%ux%u blocks of %ux%ux%u", kernel->name,
                      grid[0], grid[1], grid[2], block[0], block[1], block[2]);
    struct launch *job = allocate(sizeof *job + kernel->size);
    *job = (struct launch){
        {run_launch, .name = kernel->name}, kernel, (int)(grid[0] * block[0]), (int)(grid[1] * block[1])};
    memcpy(job->params, params[0], kernel->size);
    if ((result = translate(job, call->context))) {
        free(job);
        return result;
    }
    nvsim_add("kernel_launches", 1);
    work_queue(stream, &job->work);
    return 0;
}

NVSIM_API int cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                             unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **params,
                             void **extra)
{
    const unsigned grid[] = {grid_x, grid_y, grid_z}, block[] = {block_x, block_y, block_z};
    (void)shared_bytes;
    CALL("cuLaunchKernel", NEEDS_CONTEXT,
         extra ? ERR_NOT_SUPPORTED : launch(&call, function, grid, block, stream, params));
}
