#include "transcode/ladder.h"

#include <nvtranscode/machine.h>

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
        nvt_change_add(changes, NVT_CHANGE_LADDER, NVT_MAIN_VIDEO, "kept the input's size for the rung %s",
                       last_resort->name);
        last_resort->size = (nvt_size){0};
    }
    for (int i = 0; i < ladder->count; i++) {
        if (growth(&ladder->rungs[i], video_params) <= 1)
            ladder->rungs[kept++] = ladder->rungs[i];
        else
            nvt_change_add(changes, NVT_CHANGE_LADDER, NVT_MAIN_VIDEO,
                           "left out the rung %s, which is larger than the input", ladder->rungs[i].name);
    }
    ladder->count = kept;
}

static void set_rung(const nvt_rung *rung, nvt_settings *s)
{
    NVT_DEMAND(s, size, rung->size);
    if (!rung->size.shorter && !rung->size.width)
        s->origin[NVT_OPT_size] = NVT_FROM_DEFAULT;
    if (!rung->bitrate)
        return;
    /* The job's quality or rate is for the rungs that have no rate of their own. Its peak keeps its proportion. */
    if (s->bitrate && s->max_bitrate)
        NVT_DEMAND(s, max_bitrate, FFMIN(av_rescale(rung->bitrate, s->max_bitrate, s->bitrate), NVT_MAX_BITS));
    if (NVT_ASKED(s, quality)) {
        s->quality = NVT_AUTO;
        s->origin[NVT_OPT_quality] = NVT_FROM_DEFAULT;
    }
    NVT_DEMAND(s, bitrate, rung->bitrate);
}

/* Each encoder would find scene cuts of its own, and count a GOP of its own length. */
static void align_key_frames(const nvt_video_params *video_params, double segment, nvt_settings *s)
{
    NVT_DEMAND(s, scenecut, 0);
    int frames = (int)fmin(ceil(2 * segment * av_q2d(video_params->frame_rate)) + 1, 100000);
    if (s->gop.frames == NVT_AUTO && s->gop.seconds <= 0 && !s->intra_refresh.frames && s->intra_refresh.seconds <= 0)
        NVT_DEMAND(s, gop, (nvt_span){frames, 0});
}

nvt_settings nvt_ladder_configure(const nvt_ladder *ladder, int index, const nvt_settings *job,
                                  const nvt_video_params *video_params, double segment)
{
    nvt_settings s = *job;
    nvt_video_params_configure(video_params, &s);
    if (ladder->named)
        set_rung(&ladder->rungs[index], &s);
    if (segment > 0)
        align_key_frames(video_params, segment, &s);
    return s;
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
