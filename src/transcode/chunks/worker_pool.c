#include "transcode/chunks/worker_pool.h"

#include "core/error.h"
#include "core/log.h"
#include "encoder/internal.h"
#include "gpu/nvdec_engines.h"
#include "transcode/chunks/worker.h"

#include <libavutil/cpu.h>

enum {
    MAX_WORKERS = 64,
    SPARE_SLOTS = 1,        /* for a program that does not queue */
    DECODERS_TO_ENGINE = 3, /* with fewer an NVDEC engine idles between pictures */
    CORES_TO_DECODER = 4,
    WARM_UP_PACKETS = 32, /* a new encoder's queue takes frames without a wait */
    TRIAL_PACKETS = 24,
    TICK_US = 10000,
    REST_US = 250000,
    DECODER_SURFACES = 40, /* NVDEC's own, and the copies on their way to the encoders */
};

#define STARVED 0.1 /* of its time that a worker waits for its encoders, below which decoding is the limit */
#define SATURATED 0.25
#define JOB_MEMORY (8.0 * (1 << 30)) /* the most that a 1080p job takes of a GPU unasked; larger pictures get more */

typedef struct pool_member {
    nvt_worker_pool *pool;
    nvt_worker worker;
    pthread_t thread;
    bool running, cpu_decodes;
    int place;
    _Atomic enum { FREE, OPENING, WORKING, LEFT } state;
    nvt_status refusal;
    int64_t packets, busy, waited; /* when the present trial began */
} pool_member;

/* A GPU, or the software encoder. */
typedef struct place_state {
    int engines; /* 0 if it is of no use */
    int wanted, cpu_wanted;
    bool shared; /* other jobs had all its engines at the last look */
    bool trying;
} place_state;

struct nvt_worker_pool {
    nvt_chunk_queue *queue;
    const AVFormatContext *streams;
    const nvt_gpu *gpus;
    nvt_placement first; /* every worker has this back end */
    int places;
    double worker_memory, job_memory; /* bytes of a GPU's */
    bool cpu_may_decode;
    place_state place_states[NVT_MAX_GPUS];
    pool_member members[MAX_WORKERS];
    atomic_int working;
    pthread_t autoscaler;
    bool started;
    int64_t next_look;
};

/* All zeros for a GPU that the settings rule out. */
static nvt_capacity capacity_at(const nvt_settings *s, int backend, int gpu)
{
    const nvt_gpu *only;
    bool allowed = nvt_gpu_fixed(s->gpu, &only, NULL) == NVT_OK && (!only || only->index == gpu);
    return allowed ? nvt_capacity_at((nvt_placement){backend, gpu}) : (nvt_capacity){0};
}

static nvt_settings settings_of(const nvt_pipeline *pipeline, int rung)
{
    return nvt_encoder_settings(nvt_encoder_group_encoder(nvt_pipeline_encoder_group(pipeline), rung));
}

bool nvt_worker_pool_pays(const nvt_pipeline_params *serial, const nvt_pipeline *pipeline)
{
    nvt_report report;
    nvt_pipeline_report(pipeline, &report);
    const nvt_gpu *gpus;
    int count, engines = 0;
    if (report.gpu < 0 || nvt_gpu_list(&gpus, &count, NULL) != NVT_OK)
        return false; /* a software encoder's own threads fill the cores */
    for (int i = 0; i < count; i++) {
        nvt_capacity capacity = capacity_at(serial->settings, nvt_backend_named(report.backend), i);
        engines += FFMAX(capacity.engines, capacity.workers);
    }
    double pixels = 0;
    for (int i = 0; i < serial->encoders.count; i++) {
        nvt_size size = settings_of(pipeline, i).size;
        pixels += (double)size.width * size.height;
    }
    /* One decoder cannot keep up with an engine whose pictures are much smaller. */
    return engines > 1 || 2 * pixels < (double)serial->video_params->stored_width * serial->video_params->stored_height;
}

/* The last worker's sessions are the job's own. */
static bool gives_back(pool_member *m)
{
    if (m->pool->working < 2 || !nvt_capacity_contended(m->worker.backend))
        return false;
    int working = m->pool->working;
    while (working > 1 && !atomic_compare_exchange_weak(&m->pool->working, &working, working - 1))
        continue;
    return working > 1;
}

static nvt_status open_borrowed(pool_member *m)
{
    nvt_error cause;
    nvt_placement placement = {m->pool->first.backend, m->pool->first.gpu < 0 ? -1 : m->place};
    nvt_status status = nvt_worker_open(&m->worker, placement, true, m->cpu_decodes, &cause);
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
    pool_member *m = arg;
    m->refusal = m->state == OPENING ? open_borrowed(m) : NVT_OK;
    if (m->refusal == NVT_OK) {
        m->state = WORKING;
        while (nvt_worker_step(&m->worker) != NVT_END && !gives_back(m))
            continue;
    }
    nvt_worker_close(&m->worker);
    m->state = LEFT;
    return NULL;
}

static nvt_status launch(pool_member *m, nvt_error *err)
{
    nvt_status status = nvt_thread_start(&m->thread, "nvt-chunks", work, m, err);
    m->running = status == NVT_OK;
    return status;
}

static bool is_at(const pool_member *m, int place)
{
    return (m->state == OPENING || m->state == WORKING) && m->place == place;
}

static int count_at(const nvt_worker_pool *pool, int place, bool cpu_decodes)
{
    int count = 0;
    for (int i = 0; i < MAX_WORKERS; i++)
        count += is_at(&pool->members[i], place) && pool->members[i].cpu_decodes == cpu_decodes;
    return count;
}

static int count_in(const nvt_worker_pool *pool, int state)
{
    int count = 0;
    for (int i = 0; i < MAX_WORKERS; i++)
        count += (int)pool->members[i].state == state;
    return count;
}

static void reap_workers(nvt_worker_pool *pool)
{
    for (int i = 0; i < MAX_WORKERS; i++) {
        pool_member *m = &pool->members[i];
        if (m->state == WORKING && pool->first.gpu >= 0 && m->worker.gpu >= 0)
            m->place = m->worker.gpu; /* a failure may have moved it */
        if (m->state != LEFT)
            continue;
        pthread_join(m->thread, NULL);
        m->running = false;
        m->state = FREE;
        pool->next_look = nvt_now() + REST_US;
        if (m->refusal == NVT_ERR_SESSION_LIMIT)
            pool->next_look += 4 * (int64_t)REST_US;
        else if (m->refusal != NVT_OK)
            pool->place_states[m->place].engines = 0;
    }
}

/* Whether every worker at the place has had that many packets since the trial began. */
static bool all_had(const nvt_worker_pool *pool, int place, int packets)
{
    for (int i = 0; i < MAX_WORKERS; i++) {
        const pool_member *m = &pool->members[i];
        if (is_at(m, place) && (m->state == OPENING || m->worker.packets - m->packets < packets))
            return false;
    }
    return true;
}

static void begin_trial(nvt_worker_pool *pool, int place)
{
    for (int i = 0; i < MAX_WORKERS; i++) {
        pool_member *m = &pool->members[i];
        if (!is_at(m, place))
            continue;
        m->packets = m->worker.packets;
        m->busy = m->worker.busy;
        m->waited = m->worker.waited;
    }
}

/* NVDEC's workers seldom wait for their encoders, and the CPU's do not fill the other engines. */
static bool is_starved(const nvt_worker_pool *pool, int place)
{
    double busy = 0, waited = 0;
    int saturated = 0;
    for (int i = 0; i < MAX_WORKERS; i++) {
        const pool_member *m = &pool->members[i];
        if (!is_at(m, place))
            continue;
        double own_busy = (double)(m->worker.busy - m->busy), own_wait = (double)(m->worker.waited - m->waited);
        saturated += m->cpu_decodes && own_wait > SATURATED * own_busy;
        busy += m->worker.on_nvdec ? own_busy : 0;
        waited += m->worker.on_nvdec ? own_wait : 0;
    }
    return waited < STARVED * busy && saturated < FFMAX(1, pool->place_states[place].engines - 1);
}

static void add_decoders(nvt_worker_pool *pool, int place)
{
    place_state *s = &pool->place_states[place];
    int on_nvdec = DECODERS_TO_ENGINE * nvt_gpu_nvdec_engines(&pool->gpus[place]), on_cpu = 0;
    for (int i = 0; i < pool->places; i++)
        on_cpu += pool->place_states[i].cpu_wanted;
    if (s->wanted < on_nvdec)
        s->wanted = on_nvdec;
    else if (pool->cpu_may_decode && on_cpu < FFMAX(2, av_cpu_count() / CORES_TO_DECODER))
        s->cpu_wanted++;
}

/* No table says how fast a stream decodes, so the workers are watched. */
static void judge(nvt_worker_pool *pool, int place)
{
    place_state *s = &pool->place_states[place];
    if (!count_at(pool, place, false) || !all_had(pool, place, s->trying ? TRIAL_PACKETS : WARM_UP_PACKETS))
        return;
    if (s->trying && count_at(pool, place, true) >= s->cpu_wanted && is_starved(pool, place))
        add_decoders(pool, place);
    s->trying = true;
    begin_trial(pool, place);
}

/* A further worker leaves as much again free for other programs. Those that are opening may not have theirs yet. */
static bool has_memory(const nvt_worker_pool *pool, int place, bool asked)
{
    int workers = count_at(pool, place, false) + count_at(pool, place, true);
    if (!asked && (workers + 1) * pool->worker_memory > pool->job_memory)
        return false;
    int64_t unused = nvt_capacity_free_memory(place);
    return unused < 0 || (double)unused >= (count_in(pool, OPENING) + 2) * pool->worker_memory;
}

static bool has_room(nvt_worker_pool *pool, int place)
{
    if (pool->first.gpu < 0)
        return true;
    const nvt_pipeline_params *serial = &pool->queue->serial;
    bool asked = serial->settings->parallel != NVT_AUTO;
    nvt_capacity capacity = capacity_at(serial->settings, pool->first.backend, place);
    place_state *s = &pool->place_states[place];
    s->shared &= capacity.idle < 0.5;
    return (asked || !s->shared) &&
           capacity.slots >= (count_in(pool, OPENING) + 1) * serial->encoders.count + (asked ? 0 : SPARE_SLOTS) &&
           has_memory(pool, place, asked);
}

/* The place with the fewest workers for each engine, or -1. */
static int choose_place(nvt_worker_pool *pool)
{
    int best = -1, parallel = pool->queue->serial.settings->parallel;
    double least = 0;
    if (count_in(pool, OPENING) + count_in(pool, WORKING) >= (parallel == NVT_AUTO ? MAX_WORKERS : parallel))
        return -1;
    for (int place = 0; place < pool->places; place++) {
        const place_state *s = &pool->place_states[place];
        int count = count_at(pool, place, false) + count_at(pool, place, true);
        if (!s->engines || (parallel == NVT_AUTO && count >= s->wanted + s->cpu_wanted))
            continue;
        double load = (double)count / s->engines;
        if ((best < 0 || load < least) && has_room(pool, place)) {
            best = place;
            least = load;
        }
    }
    return best;
}

static bool has_work_for_one_more(nvt_worker_pool *pool)
{
    pthread_mutex_lock(&pool->queue->lock);
    int untaken = pool->queue->untaken;
    pthread_mutex_unlock(&pool->queue->lock);
    return untaken > count_in(pool, OPENING);
}

static void expect(nvt_worker_pool *pool)
{
    int parallel = pool->queue->serial.settings->parallel, workers = 0;
    for (int place = 0; place < pool->places; place++)
        workers += pool->place_states[place].engines
                       ? pool->place_states[place].wanted + pool->place_states[place].cpu_wanted
                       : 0;
    workers = parallel == NVT_AUTO ? av_clip(workers, 1, MAX_WORKERS) : parallel;
    if (atomic_exchange(&pool->queue->workers, workers) != workers) {
        pool->next_look = 0;
        nvt_chunk_queue_wake(pool->queue, &pool->queue->for_producer);
    }
}

static void add_workers(nvt_worker_pool *pool)
{
    while (nvt_now() >= pool->next_look && has_work_for_one_more(pool)) {
        int place = choose_place(pool);
        pool_member *m = pool->members;
        while (m < pool->members + MAX_WORKERS && m->state != FREE)
            m++;
        if (place < 0 || m == pool->members + MAX_WORKERS) {
            pool->next_look = nvt_now() + (count_in(pool, OPENING) ? TICK_US : REST_US);
            return;
        }
        bool cpu_decodes = count_at(pool, place, true) < pool->place_states[place].cpu_wanted;
        *m = (pool_member){
            .pool = pool, .worker.queue = pool->queue, .place = place, .cpu_decodes = cpu_decodes, .state = OPENING};
        pool->place_states[place].trying = false;
        if (launch(m, NULL) != NVT_OK) {
            m->state = FREE;
            pool->place_states[place].engines = 0;
        }
    }
}

static void *autoscale(void *arg)
{
    nvt_worker_pool *pool = arg;
    nvt_chunk_queue *q = pool->queue;
    do {
        if (nvt_cancelled(q->serial.encoders.cancel))
            nvt_chunk_queue_stop(q, NULL);
        reap_workers(pool);
        for (int place = 0; place < pool->places && pool->first.gpu >= 0 && q->serial.settings->parallel == NVT_AUTO;
             place++)
            judge(pool, place);
        expect(pool);
        add_workers(pool);
    } while (nvt_sleep(&q->stop, nvt_now() + TICK_US));
    return NULL;
}

static void init_places(nvt_worker_pool *pool)
{
    const nvt_pipeline_params *serial = &pool->queue->serial;
    if (pool->first.gpu < 0 || nvt_gpu_list(&pool->gpus, &pool->places, NULL) != NVT_OK) {
        pool->places = 1;
        pool->place_states[0] = (place_state){.engines = 1, .wanted = 1};
        return;
    }
    for (int i = 0; i < pool->places; i++) {
        nvt_capacity capacity = capacity_at(serial->settings, pool->first.backend, i);
        bool filled_by_us = i == pool->first.gpu && capacity.engines <= serial->encoders.count;
        /* One more than engines, for the moments when a worker is between two chunks. */
        int wanted = capacity.workers ? capacity.workers : capacity.engines + 1;
        pool->place_states[i] = (place_state){.engines = capacity.engines, .wanted = wanted, .shared = !filled_by_us};
    }
    /* Machines whose GPUs encode on the CUDA cores have decoders to spare, and other work for the CPU. */
    pool->cpu_may_decode = serial->settings->decoder == NVT_DECODER_AUTO && pool->first.backend == NVT_BACKEND_NVENC;
}

static void estimate_memory(nvt_worker_pool *pool, const nvt_pipeline *pipeline)
{
    const nvt_pipeline_params *serial = &pool->queue->serial;
    double pixels = (double)serial->video_params->stored_width * serial->video_params->stored_height;
    pool->job_memory = JOB_MEMORY * FFMAX(1, pixels / (1920 * 1080));
    pool->worker_memory = DECODER_SURFACES * pixels * 3 / 2;
    for (int i = 0; i < serial->encoders.count; i++) {
        nvt_settings rung = settings_of(pipeline, i);
        pool->worker_memory += (double)nvt_capacity_session_memory(pool->first.backend, &rung);
    }
}

static nvt_status describe(nvt_worker_pool *pool, const nvt_worker *w, AVFormatContext *streams, nvt_error *err)
{
    const nvt_chunk_queue *q = pool->queue;
    nvt_status status = NVT_OK;
    for (int i = 0; i < q->serial.encoders.count && status == NVT_OK; i++) {
        status = nvt_encoder_group_describe(nvt_pipeline_encoder_group(w->pipeline), i, streams->streams[i], err);
        if (status == NVT_OK && q->workdir.path)
            status = nvt_workdir_describe(&q->workdir, q->first_rung + i, true, streams->streams[i], err);
    }
    return status;
}

/* The work folder was begun by another kind of encoder than the one that the scheduler chose. */
static nvt_status find_match(nvt_worker_pool *pool, nvt_worker *w, nvt_error *err)
{
    nvt_placement allowed[NVT_MAX_PLACEMENTS], tried = {w->backend, w->gpu};
    int count = nvt_placements_allowed(pool->queue->serial.settings, allowed);
    for (int i = 0; i < count; i++) {
        if (allowed[i].backend == tried.backend && allowed[i].gpu == tried.gpu)
            continue;
        nvt_status status = nvt_worker_open(w, allowed[i], false, false, err);
        if (status == NVT_ERR_CANCELLED || (status == NVT_OK && nvt_worker_matches(w, pool->streams)))
            return status;
    }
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
    pool_member *first = pool->members;
    *first = (pool_member){.pool = pool, .worker.queue = queue, .state = WORKING};
    nvt_status status = nvt_worker_adopt(&first->worker, pipeline, err);
    if (status == NVT_OK)
        status = describe(pool, &first->worker, streams, err);
    if (status == NVT_OK && queue->workdir.path && !nvt_worker_matches(&first->worker, streams))
        status = find_match(pool, &first->worker, err);
    if (status != NVT_OK)
        return status;
    pool->first = (nvt_placement){first->worker.backend, first->worker.gpu};
    estimate_memory(pool, first->worker.pipeline);
    first->place = FFMAX(pool->first.gpu, 0);
    init_places(pool);
    expect(pool);
    status = launch(first, err);
    if (status == NVT_OK)
        status = nvt_thread_start(&pool->autoscaler, "nvt-autoscale", autoscale, pool, err);
    pool->started = status == NVT_OK;
    return status;
}

nvt_placement nvt_worker_pool_placement(const nvt_worker_pool *pool)
{
    return pool->first;
}

void nvt_worker_pool_close(nvt_worker_pool **handle)
{
    nvt_worker_pool *pool = *handle;
    if (!pool)
        return;
    if (pool->started)
        pthread_join(pool->autoscaler, NULL);
    for (int i = 0; i < MAX_WORKERS; i++) {
        if (pool->members[i].running)
            pthread_join(pool->members[i].thread, NULL);
        nvt_worker_close(&pool->members[i].worker);
    }
    free(pool);
    *handle = NULL;
}
