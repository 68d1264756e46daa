#include "transcode/chunks/worker_pool.h"

#include "core/error.h"
#include "core/log.h"
#include "driver/guard.h"
#include "transcode/chunks/autoscale.h"

enum {
    TICK_US = 10000,
    REST_US = 250000 /* before another try, when there was no room */
};

struct nvt_worker_pool {
    nvt_chunk_queue *queue;
    const AVFormatContext *streams;
    nvt_pool_member members[NVT_MAX_WORKERS];
    atomic_int working;

    /* The supervisor adds workers, joins those that have left, and passes on the job's cancel. */
    pthread_t supervisor;
    bool started;
    nvt_autoscale autoscale;
    int64_t next_look; /* no worker is added before this time */
};

/* The last worker's sessions are the job's own. */
static bool gives_back(nvt_pool_member *m)
{
    if (m->pool->working < 2 || !nvt_capacity_contended(m->worker.backend))
        return false;
    int working = m->pool->working;
    while (working > 1 && !atomic_compare_exchange_weak(&m->pool->working, &working, working - 1))
        continue;
    return working > 1;
}

static nvt_status open_borrowed(nvt_pool_member *m)
{
    nvt_error cause;
    nvt_placement placement = {m->pool->autoscale.first.backend, m->pool->autoscale.first.gpu < 0 ? -1 : m->place};
    nvt_status status = nvt_worker_open(&m->worker, placement, true, &cause);
    if (status == NVT_OK && !nvt_worker_matches(&m->worker, m->pool->streams))
        status = nvt_fail(&cause, NVT_ERR_UNSUPPORTED, "its parameter sets differ from the first encoder's");
    if (status != NVT_OK && status != NVT_ERR_CANCELLED)
        nvt_log(NVT_LOG_INFO, "no further chunks on GPU %d: %s", m->place, cause.message);
    if (status == NVT_OK)
        m->pool->working++;
    return status;
}

static void *work(void *arg)
{
    nvt_pool_member *m = arg;
    m->refusal = m->state == NVT_MEMBER_OPENING ? open_borrowed(m) : NVT_OK;
    if (m->refusal == NVT_OK) {
        m->state = NVT_MEMBER_WORKING;
        nvt_status status;
        while ((status = nvt_worker_step(&m->worker)) != NVT_END && !gives_back(m))
            continue;
        /* Freeing GPU memory would hold up the kernels of the last chunks. */
        if (status == NVT_END && m->worker.backend == NVT_BACKEND_CUDA)
            nvt_chunk_queue_wait_for_others(m->worker.queue);
    }
    nvt_worker_close(&m->worker);
    m->state = NVT_MEMBER_LEFT;
    return NULL;
}

static nvt_status launch(nvt_pool_member *m, nvt_error *err)
{
    nvt_status status = nvt_thread_start(&m->thread, "nvt-chunks", work, m, err);
    m->running = status == NVT_OK;
    return status;
}

static void reap_workers(nvt_worker_pool *pool)
{
    for (int i = 0; i < NVT_MAX_WORKERS; i++) {
        nvt_pool_member *m = &pool->members[i];
        if (m->state == NVT_MEMBER_WORKING && pool->autoscale.first.gpu >= 0 && m->worker.gpu >= 0)
            m->place = m->worker.gpu; /* a failure may have moved it */
        if (m->state != NVT_MEMBER_LEFT)
            continue;
        pthread_join(m->thread, NULL);
        m->running = false;
        m->state = NVT_MEMBER_FREE;
        pool->next_look = nvt_now() + REST_US;
        if (m->refusal == NVT_ERR_SESSION_LIMIT)
            pool->next_look += 4 * (int64_t)REST_US;
        else if (m->refusal != NVT_OK)
            nvt_autoscale_rule_out(&pool->autoscale, m->place);
    }
}

static void add_workers(nvt_worker_pool *pool)
{
    nvt_autoscale *autoscale = &pool->autoscale;
    while (nvt_now() >= pool->next_look &&
           nvt_chunk_queue_untaken(pool->queue) > nvt_autoscale_count(autoscale, NVT_MEMBER_OPENING)) {
        nvt_pool_member *m = pool->members;
        while (m < pool->members + NVT_MAX_WORKERS && m->state != NVT_MEMBER_FREE)
            m++;
        bool cpu_decodes;
        int place = m < pool->members + NVT_MAX_WORKERS ? nvt_autoscale_choose(autoscale, &cpu_decodes) : -1;
        if (place < 0) {
            pool->next_look = nvt_now() + (nvt_autoscale_count(autoscale, NVT_MEMBER_OPENING) ? TICK_US : REST_US);
            return;
        }
        *m = (nvt_pool_member){.worker = {.queue = pool->queue, .cpu_decodes = cpu_decodes},
                               .place = place,
                               .state = NVT_MEMBER_OPENING,
                               .pool = pool};
        if (launch(m, NULL) != NVT_OK) {
            m->state = NVT_MEMBER_FREE;
            nvt_autoscale_rule_out(autoscale, place);
        }
    }
}

static void *supervise(void *arg)
{
    nvt_worker_pool *pool = arg;
    nvt_chunk_queue *q = pool->queue;
    nvt_guard guard = {.timeout = q->serial.spec->settings->hang_timeout, .cancel = q->serial.encoders.cancel};
    nvt_guard_enter(&guard);
    do {
        if (nvt_cancelled(q->serial.encoders.cancel))
            nvt_chunk_queue_stop(q, NULL);
        reap_workers(pool);
        if (nvt_chunk_queue_expect_workers(q, nvt_autoscale_update(&pool->autoscale)))
            pool->next_look = 0;
        add_workers(pool);
    } while (nvt_sleep(&q->stop, nvt_now() + TICK_US));
    nvt_guard_leave(&guard);
    nvt_guard_destroy(&guard);
    return NULL;
}

static nvt_status describe(nvt_worker_pool *pool, const nvt_worker *w, AVFormatContext *streams, nvt_error *err)
{
    const nvt_chunk_queue *q = pool->queue;
    nvt_status status = NVT_OK;
    for (int i = 0; i < q->serial.encoders.count && status == NVT_OK; i++) {
        status = nvt_encoder_group_describe(nvt_pipeline_encoder_group(w->pipeline), i, streams->streams[i], err);
        if (status == NVT_OK && q->workdir.path)
            status = nvt_workdir_describe(&q->workdir, q->first_rung + i, &q->serial.encoders.settings[i],
                                          streams->streams[i], err);
    }
    return status;
}

/* The work folder was begun by another kind of encoder than the one that the scheduler chose. */
static nvt_status find_match(nvt_worker_pool *pool, nvt_worker *w, nvt_error *err)
{
    nvt_placement allowed[NVT_MAX_PLACEMENTS], tried = {w->backend, w->gpu};
    int count = nvt_placements_allowed(pool->queue->serial.spec->settings, allowed);
    /* Then NVENC once more at the driver's level, which the folders of 0.1.0 have. */
    for (int i = 0; i < 2 * count; i++) {
        nvt_placement at = allowed[i % count];
        bool again = pool->queue->drivers_level = i >= count;
        if (again ? at.backend != NVT_BACKEND_NVENC : at.backend == tried.backend && at.gpu == tried.gpu)
            continue;
        nvt_status status = nvt_worker_open(w, at, false, err);
        if (status == NVT_ERR_CANCELLED || (status == NVT_OK && nvt_worker_matches(w, pool->streams)))
            return status;
    }
    const nvt_gpu *gpus;
    for (int i = 0; i < count; i++)
        if (allowed[i].gpu >= 0 && nvt_gpu_list(&gpus, &(int){0}, NULL) == NVT_OK &&
            !nvt_gpu_in_service(&gpus[allowed[i].gpu]))
            return nvt_fail(err, NVT_ERR_DEVICE,
                            "a GPU failed, and no other encoder's chunks would join those in %s; run this again, and "
                            "it goes on from the finished chunks",
                            pool->queue->workdir.path);
    return nvt_fail(
        err, NVT_ERR_UNSUPPORTED,
        "no encoder here makes the parameter sets of the chunks in %s, so they would not join; use the same "
        "kind of GPU, driver and backend for all of a job, or an empty work-dir",
        pool->queue->workdir.path);
}

nvt_status nvt_worker_pool_start(nvt_chunk_queue *queue, nvt_pipeline **pipeline, AVFormatContext *streams,
                                 nvt_worker_pool **handle, nvt_error *err)
{
    nvt_worker_pool *pool = *handle = calloc(1, sizeof *pool);
    if (!pool) {
        nvt_pipeline_close(pipeline);
        return nvt_no_memory(err);
    }
    pool->queue = queue;
    pool->streams = streams;
    pool->working = 1;
    nvt_pool_member *first = pool->members;
    *first = (nvt_pool_member){.pool = pool, .worker.queue = queue, .state = NVT_MEMBER_WORKING};
    nvt_status status = nvt_worker_adopt(&first->worker, pipeline, err);
    if (status == NVT_OK)
        status = describe(pool, &first->worker, streams, err);
    if (status == NVT_OK && queue->workdir.path && !nvt_worker_matches(&first->worker, streams))
        status = find_match(pool, &first->worker, err);
    if (status != NVT_OK)
        return status;
    nvt_autoscale_init(&pool->autoscale, &queue->serial, pool->members);
    first->place = FFMAX(first->worker.gpu, 0);
    nvt_chunk_queue_expect_workers(queue, nvt_autoscale_update(&pool->autoscale));
    status = launch(first, err);
    if (status == NVT_OK)
        status = nvt_thread_start(&pool->supervisor, "nvt-autoscale", supervise, pool, err);
    pool->started = status == NVT_OK;
    return status;
}

nvt_placement nvt_worker_pool_placement(const nvt_worker_pool *pool)
{
    return pool->autoscale.first;
}

void nvt_worker_pool_close(nvt_worker_pool **handle)
{
    nvt_worker_pool *pool = *handle;
    if (!pool)
        return;
    if (pool->started)
        pthread_join(pool->supervisor, NULL);
    for (int i = 0; i < NVT_MAX_WORKERS; i++) {
        if (pool->members[i].running)
            pthread_join(pool->members[i].thread, NULL);
        nvt_worker_close(&pool->members[i].worker);
    }
    free(pool);
    *handle = NULL;
}
