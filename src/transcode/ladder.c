#include "transcode/ladder.h"

#include <nvtranscode/machine.h>

#include "core/error.h"
#include "encoder/capacity.h"

#include <math.h>

/* By how much the rung would enlarge the picture as it is displayed. */
static double growth(const nvt_rung *rung, const nvt_video_params *video_params)
{
    double aspect = av_q2d(video_params->pixel_aspect);
    double width = video_params->width * fmax(aspect, 1), height = video_params->height / fmin(aspect, 1);
    if (!rung->size.shorter)
        return fmax(rung->size.width / round(width), rung->size.height / round(height));
    return rung->size.shorter / round(fmin(width, height));
}

void nvt_ladder_fit(nvt_ladder *ladder, const nvt_video_params *video_params, nvt_message_list *changes)
{
    if (!ladder->named)
        return;
    int kept = 0, lowest = 0;
    for (int i = 1; i < ladder->count; i++)
        if (growth(&ladder->rungs[i], video_params) < growth(&ladder->rungs[lowest], video_params))
            lowest = i;
    nvt_rung *last_resort = &ladder->rungs[lowest];
    if (growth(last_resort, video_params) > 1) {
        nvt_message_add(changes, "kept the input's size for the rung %s", last_resort->name);
        last_resort->size = (nvt_size){0};
    }
    for (int i = 0; i < ladder->count; i++) {
        if (growth(&ladder->rungs[i], video_params) <= 1)
            ladder->rungs[kept++] = ladder->rungs[i];
        else
            nvt_message_add(changes, "left out the rung %s, which is larger than the input", ladder->rungs[i].name);
    }
    ladder->count = kept;
}

static nvt_status set_rung(const nvt_rung *rung, nvt_config *config, nvt_error *err)
{
    nvt_status status = rung->size.shorter ? nvt_config_setf(config, err, "size", "%dp", rung->size.shorter)
                        : rung->size.width
                            ? nvt_config_setf(config, err, "size", "%dx%d", rung->size.width, rung->size.height)
                            : nvt_config_set(config, "size", "auto", err);
    if (status != NVT_OK || !rung->bitrate)
        return status;
    /* The job's quality or rate is for the rungs that have no rate of their own. Its peak keeps its proportion. */
    const nvt_settings *s = nvt_config_settings(config);
    if (s->bitrate && s->max_bitrate)
        status = nvt_config_setf(config, err, "max-bitrate", "%lld",
                                 (long long)av_rescale(rung->bitrate, s->max_bitrate, s->bitrate));
    if (status == NVT_OK)
        status = nvt_config_set(config, "quality", NULL, err);
    return status == NVT_OK ? nvt_config_setf(config, err, "bitrate", "%lld", (long long)rung->bitrate) : status;
}

/* Each encoder would find scene cuts of its own, and count a GOP of its own length. */
static nvt_status align_key_frames(const nvt_video_params *video_params, double segment, nvt_config *config,
                                   nvt_error *err)
{
    const nvt_settings *s = nvt_config_settings(config);
    bool open =
        s->gop.frames == NVT_AUTO && s->gop.seconds <= 0 && !s->intra_refresh.frames && s->intra_refresh.seconds <= 0;
    nvt_status status = nvt_config_set(config, "scenecut", "off", err);
    if (status != NVT_OK || !open)
        return status;
    return nvt_config_setf(config, err, "gop", "%d",
                           (int)fmin(ceil(2 * segment * av_q2d(video_params->frame_rate)) + 1, 100000));
}

nvt_status nvt_ladder_configure(const nvt_ladder *ladder, int index, const nvt_config *job,
                                const nvt_video_params *video_params, double segment, nvt_config **config,
                                nvt_error *err)
{
    *config = nvt_config_copy(job);
    nvt_status status = *config ? nvt_video_params_configure(video_params, *config, err) : nvt_no_memory(err);
    if (status == NVT_OK && ladder->named)
        status = set_rung(&ladder->rungs[index], *config, err);
    if (status == NVT_OK && segment > 0)
        status = align_key_frames(video_params, segment, *config, err);
    return status;
}

int nvt_ladder_room(const nvt_settings *settings)
{
    const nvt_machine *machine;
    bool may_use_nvenc = settings->backend == NVT_BACKEND_AUTO || settings->backend == NVT_BACKEND_NVENC;
    if (!may_use_nvenc || nvt_machine_read(&machine, NULL) != NVT_OK)
        return NVT_MAX_RUNGS;
    const nvt_gpu *only;
    nvt_gpu_fixed(settings->gpu, &only, NULL);
    bool limited = machine->session_limit > 0;
    for (size_t i = 0; i < machine->device_count; i++) {
        const nvt_device *device = machine->devices[i];
        int supported = 0;
        nvt_device_capability(device, nvt_codec_name(settings->codec), "supported", &supported, NULL);
        limited &= device->limited || !supported || (only && only->index != device->index);
    }
    int room = limited ? FFMIN(machine->session_limit, NVT_MAX_RUNGS) : NVT_MAX_RUNGS;
    int reserved = limited ? nvt_capacity_reserved() : 0;
    if (reserved)
        room =
            FFMIN(room, reserved + FFMAX(0, machine->queue_length ? 0 : machine->session_limit - machine->slots_used));
    nvt_machine_free(&machine);
    return room;
}
