#include "convert/host_kernels.h"

/* Enough work to be worth waking a thread for. */
#define CELLS_PER_THREAD 16384

typedef struct launch {
    const void *params;
    int width, height;
} launch;

/* The parameters are copied, so that the compiler knows that no write changes them. */
#define BAND(name, params_type)                                                                                       \
    static void name##_band(const void *job, int part, int parts)                                                     \
    {                                                                                                                 \
        const launch grid = *(const launch *)job;                                                                     \
        const params_type params = *(const params_type *)grid.params;                                                 \
        for (int y = nvt_band_start(grid.height, part, parts); y < nvt_band_start(grid.height, part + 1, parts); y++) \
            for (int x = 0; x < grid.width; x++)                                                                      \
                name##_at(&params, x, y);                                                                             \
    }

BAND(nvt_repack, nvt_repack_params)
BAND(nvt_scale_rows, nvt_scale_params)
BAND(nvt_scale_columns, nvt_scale_params)
BAND(nvt_blend, nvt_blend_params)

/* Whole rows spare the extra block that each thread starts with. */
static void nvt_recolor_band(const void *job, int part, int parts)
{
    const launch grid = *(const launch *)job;
    const nvt_recolor_params p = *(const nvt_recolor_params *)grid.params;
    for (int y = nvt_band_start(grid.height, part, parts); y < nvt_band_start(grid.height, part + 1, parts); y++)
        nvt_recolor_span(&p, 0, p.to[0].width, 2 * y);
}

NVT_INLINE void import_rows(const nvt_import_params *p, int type, int first, int end)
{
    for (int y = first; y < end; y++) {
        for (int i = 0; i < 3; i++) {
            const nvt_import_channel channel = p->channels[i];
            nvt_import_span(p, &channel, type, 0, channel.to.width, y);
        }
        if (p->outliers)
            nvt_import_probe(p, y);
    }
}

/* The common types get a loop of their own. */
static void nvt_import_band(const void *job, int part, int parts)
{
    const launch grid = *(const launch *)job;
    const nvt_import_params p = *(const nvt_import_params *)grid.params;
    int first = nvt_band_start(grid.height, part, parts), end = nvt_band_start(grid.height, part + 1, parts);
    if (p.type == NVT_U8)
        import_rows(&p, NVT_U8, first, end);
    else if (p.type == NVT_F32)
        import_rows(&p, NVT_F32, first, end);
    else
        import_rows(&p, p.type, first, end);
}

/* Whole rows with a constant sample size become vector code. */
NVT_INLINE void deinterlace_rows(const void *job, int part, int parts)
{
    const nvt_deinterlace_params p = *(const nvt_deinterlace_params *)((const launch *)job)->params;
    for (int y = nvt_band_start(p.rows, part, parts); y < nvt_band_start(p.rows, part + 1, parts); y++) {
        uint8_t *out = p.out + (ptrdiff_t)y * p.out_stride;
        if (p.bytes == 1)
            nvt_deinterlace_span(&p, 0, p.samples, y, 1, out);
        else if (p.bytes == 2)
            nvt_deinterlace_span(&p, 0, p.samples, y, 2, out);
        else
            nvt_deinterlace_span(&p, 0, p.samples, y, 4, out);
    }
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void deinterlace_rows_avx2(const void *job, int part, int parts)
{
    deinterlace_rows(job, part, parts);
}
#endif

static void nvt_deinterlace_band(const void *job, int part, int parts)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        deinterlace_rows_avx2(job, part, parts);
        return;
    }
#endif
    deinterlace_rows(job, part, parts);
}

void nvt_run_on_host(nvt_threadpool *threadpool, nvt_kernel kernel, const void *params, int width, int height)
{
    static nvt_threadpool_fn *const bands[] = {
#define X(name, params_type) name##_band,
        NVT_KERNELS(X)
#undef X
    };
    nvt_threadpool_run(threadpool, width * height / CELLS_PER_THREAD, threadpool->cores, bands[kernel],
                       &(launch){params, width, height});
}
