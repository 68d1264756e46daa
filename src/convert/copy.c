#include "convert/copy.h"

#include "core/error.h"
#include "core/watch.h"
#include "gpu/buffer.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Less than this is copied before another thread has woken. A few threads are as fast as the link. */
#define BYTES_PER_THREAD ((size_t)600 * 1024)
#define MAX_THREADS 6
/* A CPU by itself stops reading ahead at the end of each page. */
#define PREFETCH_AHEAD 4096

typedef struct host_copy {
    const nvt_image *to, *from;
    bool past_cache;
} host_copy;

/* @p to is aligned. Such stores spare reading each line of the target first, a third of the memory traffic. */
static void stream_row(uint8_t *to, const uint8_t *from, size_t size)
{
    size_t done = 0;
#ifdef __SSE2__
    for (; done + 64 <= size; done += 64) {
        const __m128i *in = (const __m128i *)(from + done);
        __m128i *out = (__m128i *)(to + done);
        __builtin_prefetch((const void *)((uintptr_t)in + PREFETCH_AHEAD), 0, 2);
        __m128i a = _mm_loadu_si128(in), b = _mm_loadu_si128(in + 1), c = _mm_loadu_si128(in + 2),
                d = _mm_loadu_si128(in + 3);
        _mm_stream_si128(out, a);
        _mm_stream_si128(out + 1, b);
        _mm_stream_si128(out + 2, c);
        _mm_stream_si128(out + 3, d);
    }
#endif
    memcpy(to + done, from + done, size - done);
}

static void copy_band(const void *job, int part, int parts)
{
    const host_copy *copy = job;
    for (int i = 0; i < nvt_format_describe(copy->to->format)->planes; i++) {
        int rows = nvt_plane_rows(copy->to, i), end = nvt_band_start(rows, part + 1, parts);
        size_t bytes = nvt_plane_bytes(copy->to, i);
        for (ptrdiff_t y = nvt_band_start(rows, part, parts); y < end; y++) {
            uint8_t *to = copy->to->planes[i] + y * copy->to->strides[i];
            const uint8_t *from = copy->from->planes[i] + y * copy->from->strides[i];
            if (copy->past_cache)
                stream_row(to, from, bytes);
            else
                memcpy(to, from, bytes);
        }
    }
#ifdef __SSE2__
    _mm_sfence();
#endif
}

static void copy_by_threadpool(nvt_threadpool *threadpool, const host_copy *copy)
{
    nvt_image measured = *copy->to;
    size_t threads = nvt_image_measure(&measured) / BYTES_PER_THREAD;
    /* Half the cores: the rest of the pipeline needs some, and memory is the limit before they are. */
    nvt_threadpool_run(threadpool, threads < MAX_THREADS ? (int)threads : MAX_THREADS, threadpool->cores / 2, copy_band,
                       copy);
}

void nvt_copy_host(nvt_threadpool *threadpool, const nvt_image *to, const nvt_image *from)
{
    copy_by_threadpool(threadpool, &(host_copy){to, from, false});
}

void nvt_copy_for_upload(nvt_threadpool *threadpool, const nvt_image *to, const nvt_image *from)
{
    copy_by_threadpool(threadpool, &(host_copy){to, from, nvt_image_aligned(to, NVT_ALIGNMENT)});
}

/* Whether a plane carries on from the one before it as if they were one. */
static bool continues(const nvt_surface *surface, const nvt_image *size, int plane)
{
    const nvt_image *image = &surface->image;
    return surface->whole && image->strides[plane] == image->strides[plane - 1] &&
           nvt_plane_bytes(size, plane) == nvt_plane_bytes(size, plane - 1) &&
           image->planes[plane] ==
               image->planes[plane - 1] + (size_t)image->strides[plane] * nvt_plane_rows(size, plane - 1);
}

static CUDA_MEMCPY2D describe_copy(const nvt_surface *to, const nvt_surface *from, int plane)
{
    CUDA_MEMCPY2D copy = {
        .srcMemoryType = from->on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
        .srcPitch = from->image.strides[plane],
        .dstMemoryType = to->on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
        .dstPitch = to->image.strides[plane],
        .WidthInBytes = nvt_plane_bytes(&to->image, plane),
        .Height = nvt_plane_rows(&to->image, plane),
    };
    if (from->on_device)
        copy.srcDevice = (uintptr_t)from->image.planes[plane];
    else
        copy.srcHost = from->image.planes[plane];
    if (to->on_device)
        copy.dstDevice = (uintptr_t)to->image.planes[plane];
    else
        copy.dstHost = to->image.planes[plane];
    return copy;
}

nvt_status nvt_copy_async(const nvt_surface *to, const nvt_surface *from, CUstream stream, nvt_error *err)
{
    int planes = nvt_format_describe(to->image.format)->planes;
    nvt_status status = NVT_OK;
    for (int i = 0; i < planes && status == NVT_OK;) {
        CUDA_MEMCPY2D copy = describe_copy(to, from, i);
        while (++i < planes && continues(to, &to->image, i) && continues(from, &to->image, i))
            copy.Height += nvt_plane_rows(&to->image, i);
        status = nvt_watch_abandoned() ? nvt_abandoned(err) : NVT_CU_CALLERS(err, cuMemcpy2DAsync, &copy, stream);
    }
    return status;
}

nvt_status nvt_copy_peer(const nvt_image *to, CUcontext to_context, const nvt_image *from, CUcontext from_context,
                         CUstream stream, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (int i = 0; i < nvt_format_describe(to->format)->planes && status == NVT_OK; i++)
        status = nvt_watch_abandoned()
                     ? nvt_abandoned(err)
                     : NVT_CU_CALLERS(err, cuMemcpyPeerAsync, (uintptr_t)to->planes[i], to_context,
                                      (uintptr_t)from->planes[i], from_context, nvt_plane_span(to, i), stream);
    return status;
}
