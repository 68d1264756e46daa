/* A caller's arrays into frames. On a GPU this is one kernel on the caller's own stream, waited for on the caller's own
 * thread, like any other CUDA work of theirs. */
#include <nvtranscode/array.h>

#include "convert/host_kernels.h"
#include "convert/view.h"
#include "core/error.h"
#include "gpu/buffer.h"
#include "gpu/context.h"
#include "gpu/frame_pool.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_FRAMES = 1024, PROBED_A_ROW = 3 * NVT_IMPORT_PROBES };
_Static_assert((int)NVT_F64 == (int)NVT_SAMPLE_FLOAT64 && (int)NVT_F16 == (int)NVT_SAMPLE_FLOAT16,
               "the two enums differ");

static const int sample_bytes[NVT_SAMPLE_TYPES] = {1, 2, 2, 4, 8, 2, 2, 4, 8};

struct nvt_importer {
    nvt_threadpool threadpool;
    nvt_frame_pool *pool;
    nvt_frame_pool_params kind; /* of the pool's frames; its context is the importer's, or NULL */
    const nvt_gpu *retained;    /* whose primary context is held, or NULL */
    CUcontext primary;
    nvt_buffer outliers; /* in host memory, which a kernel reaches if it is pinned */
};

nvt_status nvt_importer_create(nvt_importer **importer, nvt_error *err)
{
    if (!importer)
        return nvt_null_argument(err);
    *importer = calloc(1, sizeof **importer);
    if (!*importer)
        return nvt_no_memory(err);
    nvt_threadpool_init(&(*importer)->threadpool);
    return NVT_OK;
}

static void drop_pool(nvt_importer *importer)
{
    nvt_context *context = importer->kind.context;
    nvt_frame_pool_destroy(&importer->pool);
    if (!context || nvt_context_push_to_free(context)) {
        nvt_buffer_free(&importer->outliers);
        if (context)
            nvt_context_pop(context);
    }
    importer->outliers = (nvt_buffer){0};
    nvt_context_unref(&importer->kind.context);
}

static void release_primary(nvt_importer *importer)
{
    if (importer->retained)
        nvt_cu.cuDevicePrimaryCtxRelease(importer->retained->device);
    importer->retained = NULL;
}

void nvt_importer_destroy(nvt_importer **importer)
{
    if (!importer || !*importer)
        return;
    drop_pool(*importer);
    release_primary(*importer);
    nvt_threadpool_destroy(&(*importer)->threadpool);
    free(*importer);
    *importer = NULL;
}

static bool is_yuv(const nvt_array *array)
{
    return array->channels >= NVT_CHANNELS_YUYV;
}

static bool has_default_range(const nvt_array *array)
{
    return array->black == 0 && array->white == 0;
}

static nvt_status check(const nvt_array *a, nvt_error *err)
{
    if (a->size < sizeof *a || (unsigned)a->type >= NVT_SAMPLE_TYPES || (unsigned)a->channels > NVT_CHANNELS_UYVY ||
        !a->data)
        return nvt_fail(err, NVT_ERR_INVALID, "an array needs its size, data, a sample type and channels; see array.h");
    if (a->width < 1 || a->height < 1 || a->width > NVT_MAX_SIDE || a->height > NVT_MAX_SIDE)
        return nvt_fail(err, NVT_ERR_INVALID, "a picture of %dx%d: each side must be from 1 to %d", a->width, a->height,
                        NVT_MAX_SIDE);
    if (is_yuv(a) && (a->type != NVT_SAMPLE_UINT8 || !has_default_range(a)))
        return nvt_fail(err, NVT_ERR_INVALID, "YUYV and UYVY are bytes, with no black and white given");
    const int64_t far = (int64_t)1 << 40, strides[] = {a->row_stride, a->pixel_stride, a->channel_stride};
    for (size_t i = 0; i < NVT_COUNT(strides); i++)
        if (strides[i] > far || strides[i] < -far ||
            ((uintptr_t)a->data | (uint64_t)strides[i]) % (unsigned)sample_bytes[a->type])
            return nvt_fail(
                err, NVT_ERR_INVALID,
                "an array's address and strides must be multiples of its samples' %d bytes, and the strides below 2^40",
                sample_bytes[a->type]);
    if (!has_default_range(a) && !isnormal(a->white - a->black))
        return nvt_fail(err, NVT_ERR_INVALID, "black is %g and white %g; give two different numbers", a->black,
                        a->white);
    return NVT_OK;
}

static nvt_status retain_primary(nvt_importer *importer, int index, nvt_error *err)
{
    const nvt_gpu *gpus;
    int count;
    nvt_status status = nvt_gpu_list(&gpus, &count, err);
    if (status != NVT_OK)
        return status;
    if (index < 0 || index >= count)
        return nvt_fail(err, NVT_ERR_INVALID, "the array is on GPU %d, but CUDA shows %d", index, count);
    if (importer->retained == &gpus[index])
        return NVT_OK;
    drop_pool(importer);
    release_primary(importer);
    status = NVT_CU(err, cuDevicePrimaryCtxRetain, &importer->primary, gpus[index].device);
    importer->retained = status == NVT_OK ? &gpus[index] : NULL;
    return status;
}

/* Leaves the importer with a pool that suits the array. */
static nvt_status prepare_pool(nvt_importer *importer, const nvt_array *a, nvt_error *err)
{
    nvt_status status = a->cuda && !a->cuda_context ? retain_primary(importer, a->cuda_device, err) : NVT_OK;
    if (status != NVT_OK)
        return status;
    void *cuda = !a->cuda ? NULL : a->cuda_context ? a->cuda_context : importer->primary;
    nvt_format format = is_yuv(a) ? NVT_FORMAT_YUV422 : a->deep ? NVT_FORMAT_GBR_16 : NVT_FORMAT_GBR;
    nvt_frame_pool_params *kind = &importer->kind;
    if (importer->pool && kind->format == format && kind->width == a->width && kind->height == a->height &&
        cuda == (kind->context ? nvt_context_cuda(kind->context) : NULL))
        return NVT_OK;
    drop_pool(importer);
    *kind = (nvt_frame_pool_params){.memory = cuda ? NVT_MEMORY_CUDA : NVT_MEMORY_HOST,
                                    .format = format,
                                    .width = a->width,
                                    .height = a->height,
                                    .limit = MAX_FRAMES,
                                    .bulk = true};
    if (cuda)
        status = nvt_context_wrap(cuda, &kind->context, err);
    return status == NVT_OK ? nvt_frame_pool_create(kind, &importer->pool, err) : status;
}

static nvt_import_params describe(const nvt_array *a, const nvt_image *image)
{
    /* Where each of the frame's planes starts: G, B and R in channels, or Y, U and V in bytes. */
    static const int starts[][3] = {[NVT_CHANNELS_RGB] = {1, 2, 0},
                                    [NVT_CHANNELS_BGR] = {1, 0, 2},
                                    [NVT_CHANNELS_GREY] = {0, 0, 0},
                                    [NVT_CHANNELS_YUYV] = {0, 1, 3},
                                    [NVT_CHANNELS_UYVY] = {1, 0, 2}};
    nvt_view view = nvt_view_of(image, &NVT_NO_COLOR, 0);
    float max = (float)view.components[0].max;
    float white = !has_default_range(a)           ? a->white
                  : a->type >= NVT_SAMPLE_FLOAT16 ? 1
                                                  : 255,
          gain = max / (white - a->black);
    nvt_import_params params = {.levels = {gain, -a->black * gain, max}, .type = (int)a->type};
    for (int i = 0; i < 3; i++)
        params.channels[i] = (nvt_import_channel){(const uint8_t *)a->data +
                                                      starts[a->channels][i] * (is_yuv(a) ? 1 : a->channel_stride),
                                                  !is_yuv(a) ? a->pixel_stride
                                                  : i        ? 4
                                                             : 2,
                                                  a->row_stride, view.components[i].channel};
    return params;
}

/* A kernel that read beyond the array's memory would end CUDA for the whole process. */
static nvt_status check_reach(const nvt_import_params *params, nvt_error *err)
{
    for (const nvt_import_channel *c = params->channels; c < params->channels + 3; c++) {
        int64_t across = c->step_x * (c->to.width - 1), down = c->step_y * (c->to.height - 1);
        const uint8_t *first = c->from + (across < 0 ? across : 0) + (down < 0 ? down : 0);
        size_t span = (size_t)(llabs(across) + llabs(down) + sample_bytes[params->type]),
               found = nvt_cuda_reach(first, span);
        if (found < span)
            return nvt_fail(err, NVT_ERR_INVALID,
                            "a channel of the array takes %zu bytes at %p, but only %zu there are CUDA memory; check "
                            "its address, strides and size",
                            span, (const void *)first, found);
    }
    return NVT_OK;
}

/* The wait is of the kind that the caller chose for its context. One that sleeps would outlast the kernel. */
static nvt_status launch(const nvt_frame_pool_params *kind, nvt_import_params *params, CUstream stream, nvt_error *err)
{
    nvt_status status = check_reach(params, err);
    if (status == NVT_OK)
        status = nvt_module_launch(nvt_context_module(kind->context, NVT_MODULE_CONVERTER), NVT_KERNEL_nvt_import,
                                   params, kind->width, kind->height, stream, err);
    return status == NVT_OK ? NVT_CU(err, cuStreamSynchronize, stream) : status;
}

/* Leaves the rows' outliers, if @p probed, in the importer. */
static nvt_status run(nvt_importer *importer, const nvt_array *a, const nvt_image *image, bool probed, nvt_error *err)
{
    nvt_import_params params = describe(a, image);
    nvt_context *context = importer->kind.context;
    nvt_status status = context ? nvt_context_push(context, err) : NVT_OK;
    if (status != NVT_OK)
        return status;
    if (probed && !importer->outliers.data)
        status = nvt_buffer_allocate(&importer->outliers, context ? NVT_MEMORY_PINNED : NVT_MEMORY_HOST,
                                     2 * (size_t)a->height, err);
    params.outliers = probed ? importer->outliers.data : NULL;
    if (status == NVT_OK && context)
        status = launch(&importer->kind, &params, a->cuda_stream, err);
    else if (status == NVT_OK)
        nvt_run_on_host(&importer->threadpool, NVT_KERNEL_nvt_import, &params, a->width, a->height);
    if (context)
        nvt_context_pop(context);
    return status;
}

/* One sample in twenty is more than stray values. */
static nvt_status check_range(const nvt_array *a, const uint8_t *outliers, nvt_error *err)
{
    int below = 0, above = 0, many = a->height * PROBED_A_ROW / 20;
    for (size_t y = 0; y < (size_t)a->height; y++) {
        below += outliers[2 * y];
        above += outliers[2 * y + 1];
    }
    bool floats = a->type >= NVT_SAMPLE_FLOAT16;
    if (above <= many && below <= many)
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_INVALID,
                    "%s are taken to run from 0 to %d, but these go far %s; state their range, such as %s",
                    floats ? "floats" : "integers", floats ? 1 : 255, above > many ? "above" : "below",
                    above <= many ? (floats ? "-1 to 1" : "-128 to 127")
                    : floats      ? "0 to 255"
                                  : "0 to 65535");
}

nvt_status nvt_frame_import(nvt_importer *importer, const nvt_array *array, nvt_frame **frame, nvt_error *err)
{
    if (!importer || !array || !frame)
        return nvt_null_argument(err);
    *frame = NULL;
    nvt_status status = check(array, err);
    if (status == NVT_OK)
        status = prepare_pool(importer, array, err);
    if (status == NVT_OK)
        status = nvt_frame_pool_get(importer->pool, frame, err);
    if (status != NVT_OK)
        return status;
    bool probed = has_default_range(array) && array->type != NVT_SAMPLE_UINT8;
    status = run(importer, array, &(*frame)->image, probed, err);
    if (status == NVT_OK && probed)
        status = check_range(array, importer->outliers.data, err);
    if (status != NVT_OK)
        nvt_frame_unref(frame);
    return status;
}
