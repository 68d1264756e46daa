/* The feeder's side of the coder: takes pictures through the lookahead, and queues their coding a batch at a time. */
#include "backend/cuda/coder.h"

#include "backend/cuda/periods.h"
#include "backend/cuda/reserve.h"
#include "core/error.h"

#include <math.h>

enum { MOST_TRIALS = 4 };

/* Until an encoder has coded this much, one batch of new content can make a clip miss its bitrate. */
#define EARLY_SECONDS 30.0

static void hand_over(nvt_cuda_coder *coder, int from, int to)
{
    if (coder->streams[from] == coder->streams[to])
        return;
    nvt_record_event(&coder->launcher, coder->handover, coder->streams[from]);
    nvt_await_event(&coder->launcher, coder->streams[to], coder->handover);
}

static int lists_of(const nvt_cuda_picture *picture)
{
    return picture->type == NVT_SLICE_I ? 0 : picture->type == NVT_SLICE_P ? 1 : 2;
}

static void search_small(nvt_cuda_coder *coder, const nvt_task *tasks, int count)
{
    nvt_launcher *launcher = &coder->launcher;
    CUstream stream = coder->streams[NVT_STREAM_LOOKAHEAD];
    nvt_launch_kernel(launcher, stream, NVT_H264_coarse_search, tasks, count);
    for (launcher->launch.scale = 1; launcher->launch.scale >= 0; launcher->launch.scale--)
        nvt_launch_kernel(launcher, stream, NVT_H264_lookahead, tasks, count);
    nvt_launch_kernel(launcher, stream, NVT_H264_estimate, tasks, count);
}

static void measure(nvt_cuda_coder *coder)
{
    const nvt_cuda_plan *plan = &coder->plan;
    nvt_launcher *launcher = &coder->launcher;
    CUstream stream = coder->streams[NVT_STREAM_LOOKAHEAD];
    nvt_task tasks[NVT_CUDA_MAX_SLOTS];
    int count = (int)(coder->received - coder->measured);
    for (int i = 0; i < count; i++) {
        uint64_t number = coder->measured + (uint64_t)i;
        tasks[i] = (nvt_task){.source = nvt_ring_at(&plan->sources, number),
                              .analysis = nvt_ring_at(&plan->analyses, number),
                              .analysis_of = {number ? nvt_ring_at(&plan->analyses, number - 1) : 0},
                              .cost = nvt_ring_at(&plan->costs, number)};
    }
    if (plan->sequence.width % 16 || plan->sequence.height % 16)
        nvt_launch_kernel(launcher, stream, NVT_H264_extend, tasks, count);
    nvt_launch_kernel(launcher, stream, NVT_H264_downscale, tasks, count);
    search_small(coder, tasks, count);
    nvt_download_ring(launcher, stream, &plan->costs, coder->measured, count, coder->costs);
    nvt_record_event(launcher, coder->handover, stream);
    nvt_finish_event(launcher, coder->handover);
    for (; coder->measured < coder->received; coder->measured++) {
        nvt_cuda_picture *picture = nvt_cuda_picture_at(coder, coder->measured);
        picture->cost = coder->costs[picture - coder->pictures];
    }
}

static void structure(nvt_cuda_coder *coder, bool ends)
{
    const nvt_cuda_plan *plan = &coder->plan;
    nvt_task tasks[NVT_CUDA_MAX_SLOTS];
    int count = 0;
    while (coder->measured - coder->structured > (ends ? 0 : (uint64_t)coder->settings.bframes)) {
        nvt_cuda_picture *pictures[NVT_CUDA_MAX_BFRAMES + 1];
        int offered = nvt_min((int)(coder->measured - coder->structured), coder->settings.bframes + 1);
        for (int i = 0; i < offered; i++)
            pictures[i] = nvt_cuda_picture_at(coder, coder->structured + (uint64_t)i);
        for (int i = 0, taken = nvt_gop_take(&coder->gop, &coder->settings, pictures, offered); i < taken; i++) {
            nvt_cuda_picture *picture = *nvt_cuda_order_at(coder, coder->structured++) = pictures[i];
            picture->task = (nvt_task){.source = nvt_ring_at(&plan->sources, picture->number),
                                       .analysis = nvt_ring_at(&plan->analyses, picture->number),
                                       .slot = (int)(picture - coder->pictures),
                                       .type = picture->type};
            for (int list = 0; list < lists_of(picture); list++) {
                picture->task.analysis_of[list] = nvt_ring_at(&plan->analyses, picture->uses[list]);
                picture->task.distance[list] = (int)(picture->number - picture->uses[list]);
            }
            /* Measuring has already searched the picture before. */
            if (picture->type == NVT_SLICE_B || picture->task.distance[0] > 1)
                tasks[count++] = picture->task;
        }
    }
    search_small(coder, tasks, count);
}

static int tasks_at_level(nvt_cuda_picture *const *pictures, int count, int level, nvt_task *tasks)
{
    int found = 0;
    for (int i = 0; i < count; i++)
        if (level < 0 || pictures[i]->level == level)
            tasks[found++] = pictures[i]->task;
    return found;
}

/* Over the batch and the lookahead, each picture after all that refer to it. */
static void propagate(nvt_cuda_coder *coder, nvt_cuda_picture **pictures, int count)
{
    nvt_launcher *launcher = &coder->launcher;
    CUstream stream = coder->streams[NVT_STREAM_LOOKAHEAD];
    nvt_task tasks[NVT_CUDA_MAX_SLOTS] = {0};
    for (int i = 0; i < count; i++)
        for (int list = 0; list < lists_of(pictures[i]); list++) {
            uint64_t used = pictures[i]->uses[list];
            /* Fading with distance keeps a batch's first pictures, which see furthest, level with its last. */
            double kept = pow(0.995, nvt_abs(pictures[i]->task.distance[list]));
            pictures[i]->task.propagation[list] = used >= coder->launched ? (int)lround(256 * kept) : 0;
        }
    nvt_launch_kernel(launcher, stream, NVT_H264_clear_propagation, tasks, tasks_at_level(pictures, count, -1, tasks));
    for (int level = coder->plan.levels; level > 0; level--)
        nvt_launch_kernel(launcher, stream, NVT_H264_propagate, tasks, tasks_at_level(pictures, count, level, tasks));
    for (int i = count - 1; i > 0; i--)
        if (pictures[i]->type == NVT_SLICE_P)
            nvt_launch_kernel(launcher, stream, NVT_H264_propagate, &pictures[i]->task, 1);
}

static int b_stream(const nvt_cuda_coder *coder)
{
    return NVT_STREAM_B + (int)(coder->batches % 2);
}

/* Gives the ring's next part to this batch, once the stream has waited for the batches that last used it. */
static nvt_offset take_next(nvt_cuda_coder *coder, int stream, const nvt_ring *ring, nvt_ring_use *use)
{
    uint64_t *free_after = &use->free_after[use->taken % (uint64_t)ring->count];
    for (uint64_t *batch = &coder->awaited[stream]; *batch < *free_after; ++*batch)
        if (coder->batches - *batch < (uint64_t)coder->plan.sources.count)
            nvt_await_event(&coder->launcher, coder->streams[stream], nvt_cuda_done(coder, *batch));
    *free_after = coder->batches + 1;
    return nvt_ring_at(ring, use->taken++);
}

static void give_memory(nvt_cuda_coder *coder, nvt_cuda_picture *picture)
{
    const nvt_cuda_plan *plan = &coder->plan;
    nvt_task *task = &picture->task;
    int kind = picture->level ? NVT_B_PICTURES : NVT_ANCHORS,
        stream = picture->level ? b_stream(coder) : NVT_STREAM_ANCHORS;
    picture->batch = coder->batches;
    task->workspace = take_next(coder, stream, &plan->workspaces[kind], &coder->workspaces[kind]);
    task->bin_capacity = (uint32_t)((plan->workspaces[kind].size - plan->sequence.bins) / sizeof(uint16_t));
    task->unfiltered = plan->verified ? task->workspace + plan->unfiltered : task->source;
    task->bytes = nvt_ring_at(&plan->slices, picture->number);
    for (int list = 0; list < lists_of(picture); list++)
        task->lists[list] = nvt_cuda_picture_at(coder, picture->uses[list])->task.reference;
    if (picture->type == NVT_SLICE_P) {
        const nvt_ring *anchors = &plan->pictures[NVT_ANCHORS];
        coder->references[NVT_ANCHORS].free_after[(task->lists[0] - anchors->first) / anchors->size] =
            coder->batches + 1;
    }
    if (picture->referenced || plan->all_filtered)
        task->reference = take_next(coder, stream, &plan->pictures[kind], &coder->references[kind]);
}

/* Of pictures of one class that do not depend on each other. */
static void reconstruct(nvt_cuda_coder *coder, int stream, int class, const nvt_task *tasks, int count)
{
    nvt_launcher *launcher = &coder->launcher;
    const nvt_tools *tools = &coder->plan.tools[class];
    launcher->launch.slice_type = tasks->type;
    launcher->launch.tools = *tools;
    for (int kernel = NVT_H264_search; kernel <= (tasks->reference ? NVT_H264_interpolate : NVT_H264_syntax); kernel++)
        if ((kernel != NVT_H264_intra || tools->intra == NVT_INTRA_FULL) &&
            (kernel != NVT_H264_quick_intra || tools->intra == NVT_INTRA_QUICK) &&
            (kernel != NVT_H264_residual || class != NVT_CLASS_I))
            nvt_launch_kernel(launcher, coder->streams[stream], (nvt_h264_kernel)kernel, tasks, count);
}

/* The references a level at a time, then all the others at once. Gives their tasks. */
static void reconstruct_b_pictures(nvt_cuda_coder *coder, nvt_cuda_picture **pictures, int count, nvt_task *tasks)
{
    int found = 0;
    for (int level = 1; level <= coder->plan.levels; level++) {
        int first = found, class = level < coder->plan.levels ? NVT_CLASS_B_REFERENCE : NVT_CLASS_B;
        for (int i = 0; i < count; i++)
            if (nvt_class_of(pictures[i]) == class && (class == NVT_CLASS_B || pictures[i]->level == level))
                tasks[found++] = pictures[i]->task;
        if (found > first)
            reconstruct(coder, b_stream(coder), class, tasks + first, found - first);
    }
}

static void code_entropy(nvt_cuda_coder *coder, int stream, const nvt_task *tasks, int count)
{
    for (int kernel = NVT_H264_count_bins; kernel <= NVT_H264_cabac; kernel++)
        if (coder->plan.sequence.sections || (kernel != NVT_H264_map_states && kernel != NVT_H264_section_states))
            nvt_launch_kernel(&coder->launcher, coder->streams[stream], (nvt_h264_kernel)kernel, tasks, count);
}

static void code(nvt_cuda_coder *coder, nvt_cuda_picture **pictures, int count)
{
    nvt_launcher *launcher = &coder->launcher;
    nvt_task tasks[NVT_MAX_TASKS];
    for (int i = 0; i < count; i++) {
        nvt_rate_set_qps(&coder->rate, pictures[i], &pictures[i]->task);
        nvt_write_prefix(&coder->headers, &coder->settings, pictures[i]);
        if (pictures[i]->level == 0)
            reconstruct(coder, NVT_STREAM_ANCHORS, nvt_class_of(pictures[i]), &pictures[i]->task, 1);
    }
    /* The anchors have most of the bits, so their entropy coding runs beside the B pictures. With no stream of its own
     * it goes with theirs, which then takes no further time. */
    int entropy = NVT_STREAM_ENTROPY + (int)(coder->batches % 2), found = tasks_at_level(pictures, count, 0, tasks);
    int apart = coder->streams[entropy] == coder->streams[b_stream(coder)] ? 0 : found;
    hand_over(coder, NVT_STREAM_ANCHORS, entropy);
    code_entropy(coder, entropy, tasks, apart);
    if (apart < count) {
        hand_over(coder, NVT_STREAM_ANCHORS, b_stream(coder));
        reconstruct_b_pictures(coder, pictures, count, tasks + found);
        code_entropy(coder, b_stream(coder), tasks + apart, count - apart);
        hand_over(coder, b_stream(coder), entropy);
    }
    nvt_record_event(launcher, nvt_cuda_done(coder, coder->batches), coder->streams[entropy]);
}

/* Of pictures of one batch. */
static void await_sizes(nvt_cuda_coder *coder, nvt_cuda_picture **pictures, int count, size_t *sizes)
{
    int macroblocks = coder->plan.sequence.columns * coder->plan.sequence.rows;
    nvt_finish_event(&coder->launcher, nvt_cuda_done(coder, pictures[0]->batch));
    for (int i = 0; i < count; i++) {
        const nvt_slice_result *result = nvt_cuda_result(coder, pictures[i]);
        pictures[i]->size = nvt_access_unit_size(pictures[i], result, macroblocks, false);
        sizes[i] = nvt_access_unit_size(pictures[i], result, macroblocks, coder->plan.verified);
    }
}

/* Tells rate control of the batch after the settled ones, which ends by @p end. False if it must be coded again. */
static bool settle(nvt_cuda_coder *coder, uint64_t end)
{
    nvt_cuda_picture *pictures[NVT_MAX_TASKS] = {*nvt_cuda_order_at(coder, coder->settled)};
    size_t sizes[NVT_MAX_TASKS];
    int count = 1;
    for (uint64_t place = coder->settled + 1;
         place < end && (*nvt_cuda_order_at(coder, place))->batch == pictures[0]->batch; place++)
        pictures[count++] = *nvt_cuda_order_at(coder, place);
    await_sizes(coder, pictures, count, sizes);
    if (coder->launcher.status == NVT_OK && !nvt_rate_settle(&coder->rate, pictures, sizes, count))
        return false;
    coder->settled += (uint64_t)count;
    return true;
}

/* Unless it needs @p all sizes, rate control does without the last batch's if it can predict them, so that the GPU has
 * work meanwhile. */
static void settle_earlier(nvt_cuda_coder *coder, bool all)
{
    if (!nvt_rate_follows_sizes(&coder->settings))
        coder->settled = coder->launched;
    while (coder->settled < coder->launched) {
        bool predictable = !all && (*nvt_cuda_order_at(coder, coder->settled))->batch + 1 == coder->batches;
        for (uint64_t place = coder->settled; place < coder->launched; place++)
            predictable &= nvt_rate_can_predict(&coder->rate, *nvt_cuda_order_at(coder, place));
        if (predictable)
            return;
        settle(coder, coder->launched);
    }
}

/* As many whole mini-GOPs as the plan has room for, and after the first no more than make @p most pictures. */
static int batch_size(const nvt_cuda_plan *plan, nvt_cuda_picture *const *pictures, int count, int most)
{
    int size = 0;
    for (int end = 1, anchors = 0; end <= nvt_min(count, plan->batch) && anchors < plan->batch_anchors; end++)
        if ((end == count || pictures[end]->level == 0) && (!size || end <= most)) {
            size = end;
            anchors++;
        }
    return size;
}

static void apply_qps(nvt_cuda_coder *coder, const nvt_rate_window *window)
{
    for (int i = window->in_flight; i < window->count; i++)
        nvt_rate_set_qps(&coder->rate, window->pictures[i], &window->pictures[i]->task);
    if (coder->plan.sequence.propagation_strength)
        propagate(coder, window->pictures + window->in_flight, window->count - window->in_flight);
    hand_over(coder, NVT_STREAM_LOOKAHEAD, NVT_STREAM_ANCHORS);
}

/* The number that follows the last whose slot is free, however far the collector lags. */
static uint64_t end_of_free_slots(const nvt_cuda_coder *coder)
{
    uint64_t held = (uint64_t)coder->plan.depth + (uint64_t)coder->plan.levels;
    return (coder->received > held ? coder->received - held : 0) + (uint64_t)coder->plan.sources.count;
}

/* In pictures. It is at least one at the first batch, and at the end, when none is being staged. */
static int room_for_trial(const nvt_cuda_coder *coder, bool ends)
{
    return coder->plan.verified ? coder->plan.batch
                                : (int)(end_of_free_slots(coder) - coder->received) - (ends ? 0 : NVT_MAX_STAGED);
}

/* Codes the batch for its sizes alone. It writes into free slots, unless the sources are kept anyway. */
static void try_batch(nvt_cuda_coder *coder, const nvt_rate_window *window, size_t *sizes)
{
    const nvt_cuda_plan *plan = &coder->plan;
    uint64_t end = end_of_free_slots(coder);
    int spare = room_for_trial(coder, window->ends);
    nvt_header_state headers = coder->headers;
    for (int first = 0; first < window->batch; first += spare) {
        nvt_cuda_picture **pictures = window->pictures + first;
        nvt_task tasks[NVT_MAX_TASKS];
        int count = nvt_min(spare, window->batch - first);
        for (int i = 0; i < count; i++) {
            tasks[i] = pictures[i]->task;
            if (!plan->verified)
                pictures[i]->task.unfiltered = pictures[i]->task.bytes =
                    nvt_ring_at(&plan->sources, end - 1 - (uint64_t)i);
        }
        code(coder, pictures, count);
        await_sizes(coder, pictures, count, sizes + first);
        for (int i = 0; i < count; i++)
            pictures[i]->task = tasks[i];
    }
    coder->headers = headers;
}

/* A short clip has no time to make up for a wrong first guess. */
static void try_first_batch(nvt_cuda_coder *coder, const nvt_rate_window *window)
{
    for (int trials = 0; trials < MOST_TRIALS; trials++) {
        size_t sizes[NVT_MAX_TASKS];
        double tried = coder->rate.last_qp;
        try_batch(coder, window, sizes);
        nvt_rate_calibrate(&coder->rate, window->pictures, sizes, window->batch);
        nvt_rate_plan(&coder->rate, window);
        apply_qps(coder, window);
        if (fabs(coder->rate.last_qp - tried) <= 0.75)
            return;
    }
}

/* Whether the next batch may have too few after it to make up for its miss. The model is also at its worst at the end:
 * the last pictures take fewer bits, since little refers to them, and what is left may call for a distant QP. */
static bool is_late(const nvt_cuda_coder *coder, bool ends)
{
    bool may_end = coder->batches > 0 && coder->rate.periods < EARLY_SECONDS * nvt_fps(&coder->settings);
    return coder->settings.rate_control == NVT_RC_VBR && !coder->plan.live &&
           (ends || (may_end && room_for_trial(coder, false) > 0));
}

static void try_late_batch(nvt_cuda_coder *coder, const nvt_rate_window *window)
{
    nvt_rate_search search;
    if (!nvt_rate_begin_search(&coder->rate, window, &search))
        return;
    for (int trials = 0; trials < MOST_TRIALS; trials++) {
        size_t sizes[NVT_MAX_TASKS];
        try_batch(coder, window, sizes);
        if (coder->launcher.status != NVT_OK || !nvt_rate_correct(&coder->rate, window, &search))
            return;
        apply_qps(coder, window);
    }
}

/* The window of the next batch, whose pictures it lists in @p all. */
static nvt_rate_window next_window(nvt_cuda_coder *coder, bool ends, nvt_cuda_picture **all)
{
    nvt_rate_window window = {all, (int)(coder->launched - coder->settled), 0,
                              (int)(coder->structured - coder->settled), ends};
    for (int i = 0; i < window.count; i++)
        all[i] = *nvt_cuda_order_at(coder, coder->settled + (uint64_t)i);
    nvt_periods_share_out(coder, &window);
    /* Batches shrink towards the end, since nothing makes up for the last one's miss. */
    int waiting = window.count - window.in_flight;
    bool tapers = ends && coder->settings.rate_control == NVT_RC_VBR && coder->batches > 0;
    /* With no B-frames, the latest picture's step is not known until the next one comes. */
    bool holds_latest = !ends && nvt_periods_may_vary(coder) && coder->plan.levels == 0;
    window.batch = window.in_flight + batch_size(&coder->plan, all + window.in_flight, waiting,
                                                 tapers ? waiting / 2 : waiting - holds_latest);
    nvt_reserve_set_floors(coder, &window);
    return window;
}

static void launch_batch(nvt_cuda_coder *coder, bool ends)
{
    nvt_cuda_picture *all[NVT_CUDA_MAX_SLOTS];
    bool late = is_late(coder, ends);
    settle_earlier(coder, ends);
    nvt_rate_window window = next_window(coder, ends, all);
    if (late && window.in_flight && !nvt_rate_is_steady(&coder->rate, &window)) {
        settle_earlier(coder, true);
        window = next_window(coder, ends, all);
    }
    nvt_cuda_picture **pictures = all + window.in_flight;
    int count = window.batch - window.in_flight;
    nvt_rate_plan(&coder->rate, &window);
    apply_qps(coder, &window);
    for (int i = 0; i < count; i++) {
        pictures[i]->batch_end = coder->launched + (uint64_t)count;
        coder->uncounted -= pictures[i]->counted;
        coder->chunk_periods += pictures[i]->periods;
        give_memory(coder, pictures[i]);
    }
    if (coder->batches == 0 && !coder->plan.live && nvt_rate_follows_sizes(&coder->settings))
        try_first_batch(coder, &window);
    if (late && !window.in_flight)
        try_late_batch(coder, &window);
    nvt_header_state headers = coder->headers;
    bool waits = coder->plan.verified || nvt_rate_pads(&coder->settings);
    do {
        coder->headers = headers;
        code(coder, pictures, count);
    } while (waits && !settle(coder, coder->launched + (uint64_t)count));
    coder->launched += (uint64_t)count;
    coder->batches++;
}

static nvt_status advance(nvt_cuda_coder *coder, bool ends, int *ready, nvt_error *err)
{
    uint64_t before = coder->launched, held = ends ? 0 : (uint64_t)(coder->plan.batch + coder->plan.lookahead - 1);
    coder->launcher.err = err;
    while (coder->received - coder->launched > held && coder->launcher.status == NVT_OK) {
        if (coder->measured < coder->received)
            measure(coder);
        structure(coder, ends);
        launch_batch(coder, ends);
    }
    *ready = (int)(coder->launched - before);
    return coder->launcher.status;
}

nvt_status nvt_cuda_coder_submit(nvt_cuda_coder *coder, const nvt_picture *picture, int *ready, nvt_error *err)
{
    uint64_t number = coder->received++;
    if (number == coder->drained)
        nvt_reserve_begin(coder, picture);
    nvt_periods_add(coder, number, picture->pts);
    *nvt_cuda_picture_at(coder, number) = (nvt_cuda_picture){.number = number,
                                                             .id = picture->id,
                                                             .added = picture->added,
                                                             .idr = picture->flags & NVT_FRAME_IDR || number == 0};
    return advance(coder, false, ready, err);
}

nvt_status nvt_cuda_coder_drain(nvt_cuda_coder *coder, int64_t end, int *ready, nvt_error *err)
{
    nvt_periods_end(coder, end);
    coder->rate.ends_stream = end == NVT_STREAM_END;
    nvt_status status = advance(coder, true, ready, err);
    coder->uncounted = 0;
    coder->drained = coder->received;
    return status;
}

nvt_status nvt_cuda_coder_take_over(nvt_cuda_coder *coder, nvt_cuda_coder *before, nvt_error *err)
{
    before->launcher.err = err;
    settle_earlier(before, true);
    coder->headers.idrs = before->headers.idrs;
    nvt_rate_take_over(&coder->rate, &before->rate);
    return before->launcher.status;
}
