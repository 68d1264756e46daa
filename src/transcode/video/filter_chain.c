#include "transcode/video/filter_chain.h"

#include "core/error.h"
#include "transcode/video/frame_rate.h"

enum { SPARE_FRAMES = 16 };

const nvt_filter *const nvt_filters[] = {&nvt_preprocess_filter, &nvt_overlay_filter, &nvt_stills_filter, NULL};

struct nvt_filter_chain {
    const nvt_filter *const *filters;
    nvt_frame_consumer *consumer;
    void *user;
    size_t count;
    void *states[];
};

/* Software encoders read planes, with deep samples in the low bits. */
static nvt_format planar(nvt_format surface)
{
    return surface == NVT_FORMAT_NV12        ? NVT_FORMAT_YUV420
           : surface == NVT_FORMAT_P010      ? NVT_FORMAT_YUV420_10
           : surface == NVT_FORMAT_YUV444_16 ? NVT_FORMAT_YUV444_10
                                             : surface;
}

nvt_frame_pool_params nvt_filter_pool(const nvt_filter_setup *setup)
{
    const nvt_filter_target *target = &setup->target;
    nvt_context *context = setup->context;
    return (nvt_frame_pool_params){.context = context,
                                   .memory = context ? NVT_MEMORY_CUDA : NVT_MEMORY_HOST,
                                   .format = context ? target->surface : planar(target->surface),
                                   .width = target->width,
                                   .height = target->height,
                                   .limit = target->held + SPARE_FRAMES};
}

nvt_status nvt_filter_chain_create(const nvt_filter *const *filters, nvt_frame_consumer *consumer, void *user,
                                   nvt_filter_chain **chain, nvt_error *err)
{
    size_t count = 0;
    while (filters[count])
        count++;
    nvt_filter_chain *c = *chain = calloc(1, sizeof *c + count * sizeof *c->states);
    if (!c)
        return nvt_no_memory(err);
    *c = (nvt_filter_chain){filters, consumer, user, 0};
    while (c->count < count && (c->states[c->count] = calloc(1, filters[c->count]->state_size)))
        c->count++;
    if (c->count == count)
        return NVT_OK;
    nvt_filter_chain_destroy(chain);
    return nvt_no_memory(err);
}

/* Replaces the picture's frame with a reference to the result, which is NULL on failure. */
static nvt_status apply(nvt_filter_chain *c, bool timed, const nvt_filter_setup *setup, nvt_source_picture *picture,
                        nvt_error *err)
{
    nvt_status status = NVT_OK;
    nvt_frame_ref(picture->frame);
    for (size_t i = 0; i < c->count && status == NVT_OK; i++) {
        if (c->filters[i]->timed != timed)
            continue;
        nvt_frame *result = NULL;
        status = c->filters[i]->run(c->states[i], setup, picture, &result, err);
        nvt_frame_unref(&picture->frame);
        picture->frame = result;
    }
    return status;
}

static nvt_status emit(nvt_filter_chain *c, const nvt_filter_setup *setup, nvt_source_picture picture, nvt_error *err)
{
    nvt_status status = apply(c, true, setup, &picture, err);
    if (status == NVT_OK) {
        nvt_frame_set_time(picture.frame, picture.time, picture.duration);
        status = c->consumer(c->user, picture.frame, err);
    }
    nvt_frame_unref(&picture.frame);
    return status;
}

static nvt_status emit_with_repeats(nvt_filter_chain *c, const nvt_filter_setup *setup, nvt_source_picture picture,
                                    nvt_error *err)
{
    int64_t first = setup->first == INT64_MIN ? picture.time : setup->first;
    for (int64_t next; (next = nvt_repeat_time(setup->video, first, picture.time, picture.until)) != picture.until;) {
        picture.duration = next - picture.time;
        nvt_status status = emit(c, setup, picture, err);
        if (status != NVT_OK)
            return status;
        picture.time = next;
        picture.duration = picture.until - next;
    }
    return emit(c, setup, picture, err);
}

nvt_status nvt_filter_chain_run(nvt_filter_chain *c, const nvt_filter_setup *setup, const nvt_source_picture *picture,
                                bool at_least_one, nvt_error *err)
{
    const nvt_video_params *video = setup->video;
    int64_t number = video->constant_rate ? nvt_frame_number_at(video, picture->time) : 0;
    int64_t end = video->constant_rate ? FFMAX(nvt_frame_number_at(video, picture->until), number + at_least_one) : 1;
    if (number == end)
        return NVT_OK;
    nvt_source_picture filtered = *picture;
    nvt_status status = apply(c, false, setup, &filtered, err);
    for (; number < end && status == NVT_OK; number++) {
        if (video->constant_rate) {
            filtered.time = nvt_frame_time(video, number);
            filtered.duration = nvt_frame_time(video, number + 1) - filtered.time;
        }
        status = (video->constant_rate ? emit : emit_with_repeats)(c, setup, filtered, err);
    }
    nvt_frame_unref(&filtered.frame);
    return status;
}

void nvt_filter_chain_clear(nvt_filter_chain *c)
{
    for (size_t i = 0; i < c->count; i++)
        c->filters[i]->clear(c->states[i]);
}

void nvt_filter_chain_destroy(nvt_filter_chain **chain)
{
    nvt_filter_chain *c = *chain;
    if (!c)
        return;
    nvt_filter_chain_clear(c);
    for (size_t i = 0; i < c->count; i++)
        free(c->states[i]);
    free(c);
    *chain = NULL;
}
