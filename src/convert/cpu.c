#include "convert/cpu.h"

#include "convert/copy.h"
#include "convert/passes.h"

#include <string.h>

/* Transposing goes in strips of this many columns, whose source rows stay in the cache. */
#define STRIP 32

void nvt_cpu_init(nvt_cpu *cpu)
{
    *cpu = (nvt_cpu){.space.threadpool = &cpu->threadpool};
    nvt_threadpool_init(&cpu->threadpool);
}

void nvt_cpu_destroy(nvt_cpu *cpu)
{
    nvt_swscale_destroy(&cpu->scaler);
    nvt_workspace_close(&cpu->space);
    nvt_threadpool_destroy(&cpu->threadpool);
}

NVT_INLINE void move_samples(nvt_channel to, nvt_channel from, int strip, int bytes)
{
    for (int left = 0; left < to.width; left += strip) {
        int count = nvt_min(strip, to.width - left);
        for (int y = 0; y < to.height; y++) {
            uint8_t *out = nvt_address(&to, left, y);
            const uint8_t *in = nvt_address(&from, left, y);
#pragma GCC unroll 8
            for (ptrdiff_t x = 0; x < count; x++)
                memcpy(out + x * bytes, in + x * from.step_x, bytes);
        }
    }
}

static void turn_plane(const nvt_convert_plan *plan, const nvt_image *target, const nvt_image *source, int plane)
{
    int bytes = nvt_format_describe(source->format)->bytes[plane], stride = source->strides[plane];
    nvt_channel to = {.base = target->planes[plane], .step_x = bytes, .step_y = target->strides[plane]};
    to.width = nvt_plane_bytes(target, plane) / bytes;
    to.height = nvt_plane_rows(target, plane);
    nvt_channel from = {.base = source->planes[plane]};
    from.step_x = plan->transpose ? stride : bytes;
    from.step_y = plan->transpose ? bytes : stride;
    from.base = nvt_address(&from, plan->flip_x ? to.width - 1 : 0, plan->flip_y ? to.height - 1 : 0);
    from.step_x *= plan->flip_x ? -1 : 1;
    from.step_y *= plan->flip_y ? -1 : 1;
    int strip = plan->transpose ? STRIP : to.width;
    if (bytes == 1)
        move_samples(to, from, strip, 1);
    else if (bytes == 2)
        move_samples(to, from, strip, 2);
    else
        move_samples(to, from, strip, 4);
}

/* Takes a cropped source to a target of the same format. */
static void move(nvt_cpu *cpu, const nvt_convert_plan *plan, const nvt_image *target, const nvt_image *source)
{
    if (!nvt_convert_plan_turns(plan)) {
        nvt_copy_host(&cpu->threadpool, target, source);
        return;
    }
    for (int i = 0; i < nvt_format_describe(source->format)->planes; i++)
        turn_plane(plan, target, source, i);
}

static nvt_status by_swscale(nvt_cpu *cpu, const nvt_convert_plan *plan, const nvt_image *source,
                             const nvt_image *target, nvt_error *err)
{
    nvt_image part = nvt_convert_plan_crop(plan, source), from = part;
    if (nvt_convert_plan_turns(plan) || !nvt_image_aligned(&part, NVT_SWSCALE_ALIGNMENT)) {
        from.width = plan->transpose ? part.height : part.width;
        from.height = plan->transpose ? part.width : part.height;
        nvt_status status = nvt_workspace_image(&cpu->space, NVT_SCRATCH_TURNED, &from, err);
        if (status != NVT_OK)
            return status;
        move(cpu, plan, &from, &part);
    }
    return nvt_swscale_run(&cpu->scaler, plan, cpu->threadpool.cores, &from, target, err);
}

static nvt_status convert_progressive(nvt_cpu *cpu, const nvt_convert_plan *plan, const nvt_image *source,
                                      const nvt_image *target, nvt_error *err)
{
    if (plan->only_moves) {
        nvt_image part = nvt_convert_plan_crop(plan, source);
        move(cpu, plan, target, &part);
        return NVT_OK;
    }
    bool swscale = nvt_swscale_suits(plan, target);
    bool direct = nvt_image_aligned(target, swscale ? NVT_SWSCALE_ALIGNMENT : nvt_format_word(target->format));
    nvt_image out = *target;
    nvt_status status = direct ? NVT_OK : nvt_workspace_image(&cpu->space, NVT_SCRATCH_OUTPUT, &out, err);
    if (status == NVT_OK)
        status = swscale ? by_swscale(cpu, plan, source, &out, err)
                         : nvt_passes_convert(&cpu->space, plan, source, &out, err);
    if (status == NVT_OK && !direct)
        nvt_copy_host(&cpu->threadpool, target, &out);
    return status;
}

nvt_status nvt_cpu_convert(nvt_cpu *cpu, const nvt_convert_plan *plan, const nvt_image inputs[NVT_INPUTS],
                           const nvt_image *target, nvt_error *err)
{
    nvt_image aligned[NVT_INPUTS], progressive;
    for (int i = 0; i < NVT_INPUTS; i++) {
        aligned[i] = inputs[i];
        if (!plan->inputs[i] || nvt_image_aligned(&inputs[i], nvt_format_word(inputs[i].format)))
            continue;
        nvt_status status = nvt_workspace_image(&cpu->space, NVT_SCRATCH_INPUT + i, &aligned[i], err);
        if (status != NVT_OK)
            return status;
        nvt_copy_host(&cpu->threadpool, &aligned[i], &inputs[i]);
    }
    nvt_status status = nvt_passes_deinterlace(&cpu->space, plan, aligned, &progressive, err);
    return status == NVT_OK ? convert_progressive(cpu, plan, &progressive, target, err) : status;
}
