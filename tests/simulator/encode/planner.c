/* Picks each picture's type in display order, then gives the pictures to the outputs in coded order. */
#include "session.h"

enum { MAX_GROUP = 32, REFRESH_SLICES = 3 };

static int blocks(int pixels, int size)
{
    return (pixels + size - 1) / size;
}

static int slices_of(const struct setup *setup)
{
    int size = map_block_size(setup->format.codec), data = setup->slice_data;
    int columns = blocks(setup->format.width, size), rows = blocks(setup->format.height, size), count = 1;
    if (data > 0 && setup->slice_mode != 1)
        count = setup->slice_mode == 3 ? data : blocks(setup->slice_mode == 2 ? rows : rows * columns, data);
    return max_int(min_int(count, rows), setup->strips);
}

/* A wave makes a band of rows intra in each picture, from the top down. */
static void plan_refresh(struct planner *p, struct job *job)
{
    const struct setup *setup = &job->setup;
    struct picture_request *request = &job->request;
    if (request->type == PICTURE_IDR)
        p->since_refresh = p->wave_length = p->wave_done = 0;
    if (request->type == PICTURE_IDR || setup->p_interval > 1)
        return;
    bool due = setup->refresh && setup->refresh_period && ++p->since_refresh >= setup->refresh_period;
    if (job->refresh_length || due) {
        job->recovery_length = p->wave_length = job->refresh_length ? job->refresh_length : setup->refresh_length;
        p->wave_done = p->since_refresh = 0;
    }
    if (p->wave_done == p->wave_length)
        return;
    uint64_t rows = blocks(setup->format.height, BLOCK);
    request->refresh_from = (int)(rows * p->wave_done / p->wave_length);
    request->refresh_to = (int)(rows * ++p->wave_done / p->wave_length);
    if (!setup->single_slice_refresh)
        request->slices = max_int(request->slices, REFRESH_SLICES);
}

static void plan_references(struct planner *p, struct job *job)
{
    const struct stream_format *format = &job->setup.format;
    struct picture_request *request = &job->request;
    int top = format->temporal_layers - 1, place = request->order % (1 << top);
    request->temporal_id = place && request->type == PICTURE_P ? top - __builtin_ctz(place) : 0;
    if (request->type == PICTURE_IDR)
        p->long_terms_marked = 0;
    if (job->setup.trusts_long_terms && !request->temporal_id && p->long_terms_marked < format->long_terms)
        request->mark_long_term = ++p->long_terms_marked;
    request->is_reference = !top || request->temporal_id < top || request->mark_long_term;
}

static void decide(struct planner *p, struct job *job)
{
    const struct setup *setup = &job->setup;
    struct picture_request *request = &job->request;
    if (!p->started || job->flags & NV_ENC_PIC_FLAG_FORCEIDR || p->since_idr >= setup->idr_period)
        request->type = PICTURE_IDR;
    else if (job->flags & NV_ENC_PIC_FLAG_FORCEINTRA || p->since_intra >= setup->gop || !setup->p_interval)
        request->type = PICTURE_I;
    if (request->type == PICTURE_IDR)
        p->since_idr = 0;
    if (request->type >= PICTURE_I)
        p->since_intra = 0;
    p->started = true;
    p->since_intra++;
    request->order = (int)(p->since_idr++ & INT32_MAX);
    request->slices = slices_of(setup);
    plan_refresh(p, job);
    plan_references(p, job);
}

/* A split frame takes several engines for a part of the time each. */
static int64_t book_engines(struct session *s, const struct setup *setup)
{
    int64_t start = s->is.planner.engine_free, time = engine_time(s->card, setup) / setup->strips;
    for (int i = 0; i < setup->strips; i++) {
        int64_t end = nvsim_engine_book(s->card, NVSIM_NVENC, start, time);
        if (end > s->is.planner.engine_free)
            s->is.planner.engine_free = end;
    }
    return s->is.planner.engine_free;
}

/* The waiting jobs before @p end: the last is the anchor and is coded first, and the others are B-frames. AV1 hides
 * its anchors inside earlier packets, so its pictures stay in order. */
static bool release_group(struct session *s, const struct job *end)
{
    struct job *group[MAX_GROUP], *coded[MAX_GROUP];
    int count = 0, placed = 0;
    for (struct job *job = s->is.planner.waiting; job && job != end && count < MAX_GROUP; job = job->next)
        group[count++] = job;
    s->is.planner.waiting = NULL;
    if (!count)
        return false;
    const struct setup *setup = &group[0]->setup;
    int b_frames = setup->format.codec == CODEC_AV1 ? 0 : count - 1;
    int middle = setup->b_reference_mode == NV_ENC_BFRAME_REF_MODE_MIDDLE && b_frames > 1 ? b_frames / 2 : -1;
    for (int i = b_frames; i < count; i++)
        coded[placed++] = group[i];
    if (middle >= 0)
        coded[placed++] = group[middle];
    for (int i = 0; i < b_frames; i++) {
        group[i]->request.type = PICTURE_B;
        group[i]->request.is_reference = i == middle || setup->b_reference_mode == NV_ENC_BFRAME_REF_MODE_EACH;
        if (i != middle)
            coded[placed++] = group[i];
    }
    for (int i = 0; i < placed && i < count; i++) {
        group[i]->content = coded[i];
        group[i]->ready = book_engines(s, &coded[i]->setup);
    }
    return true;
}

bool planner_advance(struct session *s, bool flush)
{
    struct planner *p = &s->is.planner;
    bool released = false;
    for (struct job *job;
         (job = p->undecided) && (flush || s->is.submitted - job->number > (uint64_t)job->setup.lookahead);) {
        decide(p, job);
        p->undecided = job->next;
        if (job->request.type == PICTURE_IDR)
            release_group(s, job);
        if (!p->waiting)
            p->waiting = job;
        if (job->request.type != PICTURE_P || (int)(job->number - p->waiting->number) >= b_frames_of(&job->setup))
            released = release_group(s, job->next);
    }
    if (flush)
        release_group(s, NULL);
    return released;
}
