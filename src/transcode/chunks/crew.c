#include "transcode/chunks/crew.h"

#include "backend/backend.h"
#include "core/error.h"
#include "core/log.h"
#include "encoder/job_support.h"
#include "gpu/decoders.h"
#include "scheduler/survey.h"
#include "transcode/chunks/worker.h"

#include <libavutil/cpu.h>

enum {
    MAX_WORKERS = 64,
    SPARE_SLOTS = 1,        /* for a program that does not queue */
    DECODERS_TO_ENGINE = 3, /* with fewer an NVDEC engine idles between pictures */
    CORES_TO_DECODER = 4,
    SETTLE_PACKETS = 32, /* a new encoder's queue takes frames without a wait */
    TRIAL_PACKETS = 24,
    TICK_US = 10000,
    REST_US = 250000,
};

#define STARVED 0.1 /* of its time that a worker waits for its encoders, below which decoding is the limit */
#define SATED 0.25

typedef struct member {
    nvt_crew *crew;
    nvt_worker worker;
    pthread_t thread;
    bool running, cpu_decodes;
    int place;
    _Atomic enum { FREE, OPENING, WORKING, LEFT } state;
    nvt_status refusal;
    int64_t packets, busy, waited; /* when the present trial began */
} member;

/* A GPU, or the software encoder. */
typedef struct site {
    int engines; /* 0 if it is of no use */
    int wanted, cpu_wanted;
    bool shared; /* other jobs had all its engines at the last look */
    bool trying;
} site;

struct nvt_crew {
    nvt_board *board;
    const AVFormatContext *streams;
    const nvt_gpu *gpus;
    int api, first_gpu, places;
    site sites[NVT_MAX_GPUS];
    member members[MAX_WORKERS];
    atomic_int working;
    pthread_t foreman;
    bool started;
    int64_t next_look;
};

static int nvenc_api(void)
{
    const nvt_backend *backend;
    return nvt_nvenc_backend(&backend, NULL) == NVT_OK ? backend->api : 0;
}

static bool is_allowed(const nvt_settings *s, const nvt_gpu *gpu)
{
    const nvt_gpu *only = NULL;
    return !strcmp(s->gpu, "auto") || (nvt_gpu_find(s->gpu, &only, NULL) == NVT_OK && only == gpu);
}

bool nvt_crew_pays(const nvt_pipeline_params *serial, const nvt_pipeline *pipeline)
{
    nvt_report report;
    nvt_pipeline_report(pipeline, &report);
    const nvt_gpu *gpus;
    int count, engines = 0;
    if (report.gpu < 0 || nvt_gpu_list(&gpus, &count, NULL) != NVT_OK)
        return false; /* a software encoder's own threads fill the cores */
    for (int i = 0; i < count; i++)
        engines += is_allowed(serial->settings, &gpus[i]) ? nvt_scheduler_vacancy(nvenc_api(), &gpus[i]).engines : 0;
    double pixels = 0;
    for (int i = 0; i < serial->encoders.count; i++) {
        nvt_size size = nvt_encoder_settings(nvt_bank_encoder(nvt_pipeline_bank(pipeline), i)).size;
        pixels += (double)size.width * size.height;
    }
    /* One decoder cannot keep up with an engine whose pictures are much smaller. */
    return engines > 1 || 2 * pixels < (double)serial->recipe->stored_width * serial->recipe->stored_height;
}

/* The last worker's sessions are the job's own. */
static bool gives_back(member *m)
{
    if (m->worker.gpu < 0 || m->crew->working < 2 || !nvt_scheduler_contended())
        return false;
    int working = m->crew->working;
    while (working > 1 && !atomic_compare_exchange_weak(&m->crew->working, &working, working - 1))
        continue;
    return working > 1;
}

static nvt_status open_borrowed(member *m)
{
    nvt_error cause;
    nvt_status status =
        nvt_worker_open(&m->worker, m->crew->first_gpu < 0 ? -1 : m->place, true, m->cpu_decodes, &cause);
    if (status == NVT_OK && !nvt_worker_matches(&m->worker, m->crew->streams))
        status = nvt_fail(&cause, NVT_ERR_UNSUPPORTED, "its parameter sets differ from the first encoder's");
    if (status != NVT_OK && status != NVT_ERR_CANCELLED)
        nvt_log(NVT_LOG_INFO, "no further chunks on GPU %d: %s", m->place, cause.message);
    if (status == NVT_OK)
        m->crew->working++;
    return status;
}

static void *work(void *arg)
{
    member *m = arg;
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

static nvt_status launch(member *m, nvt_error *err)
{
    nvt_status status = nvt_thread_start(&m->thread, "nvt-chunks", work, m, err);
    m->running = status == NVT_OK;
    return status;
}

static bool is_at(const member *m, int place)
{
    return (m->state == OPENING || m->state == WORKING) && m->place == place;
}

static int count_at(const nvt_crew *c, int place, bool cpu_decodes)
{
    int count = 0;
    for (int i = 0; i < MAX_WORKERS; i++)
        count += is_at(&c->members[i], place) && c->members[i].cpu_decodes == cpu_decodes;
    return count;
}

static int count_in(const nvt_crew *c, int state)
{
    int count = 0;
    for (int i = 0; i < MAX_WORKERS; i++)
        count += (int)c->members[i].state == state;
    return count;
}

static void take_leave(nvt_crew *c)
{
    for (int i = 0; i < MAX_WORKERS; i++) {
        member *m = &c->members[i];
        if (m->state == WORKING && c->first_gpu >= 0 && m->worker.gpu >= 0)
            m->place = m->worker.gpu; /* a failure may have moved it */
        if (m->state != LEFT)
            continue;
        pthread_join(m->thread, NULL);
        m->running = false;
        m->state = FREE;
        c->next_look = nvt_now() + REST_US;
        if (m->refusal == NVT_ERR_SESSION_LIMIT)
            c->next_look += 4 * (int64_t)REST_US;
        else if (m->refusal != NVT_OK)
            c->sites[m->place].engines = 0;
    }
}

/* Whether every worker at the place has had that many packets since the trial began. */
static bool all_had(const nvt_crew *c, int place, int packets)
{
    for (int i = 0; i < MAX_WORKERS; i++) {
        const member *m = &c->members[i];
        if (is_at(m, place) && (m->state == OPENING || m->worker.packets - m->packets < packets))
            return false;
    }
    return true;
}

static void begin_trial(nvt_crew *c, int place)
{
    for (int i = 0; i < MAX_WORKERS; i++) {
        member *m = &c->members[i];
        if (!is_at(m, place))
            continue;
        m->packets = m->worker.packets;
        m->busy = m->worker.busy;
        m->waited = m->worker.waited;
    }
}

/* NVDEC's workers seldom wait for their encoders, and the CPU's do not fill the other engines. */
static bool is_starved(const nvt_crew *c, int place)
{
    double busy = 0, waited = 0;
    int sated = 0;
    for (int i = 0; i < MAX_WORKERS; i++) {
        const member *m = &c->members[i];
        if (!is_at(m, place))
            continue;
        double own_busy = (double)(m->worker.busy - m->busy), own_wait = (double)(m->worker.waited - m->waited);
        sated += m->cpu_decodes && own_wait > SATED * own_busy;
        busy += m->worker.on_nvdec ? own_busy : 0;
        waited += m->worker.on_nvdec ? own_wait : 0;
    }
    return waited < STARVED * busy && sated < FFMAX(1, c->sites[place].engines - 1);
}

static void add_decoders(nvt_crew *c, int place)
{
    site *s = &c->sites[place];
    int on_nvdec = DECODERS_TO_ENGINE * nvt_gpu_decoders(&c->gpus[place]), on_cpu = 0;
    for (int i = 0; i < c->places; i++)
        on_cpu += c->sites[i].cpu_wanted;
    if (s->wanted < on_nvdec)
        s->wanted = on_nvdec;
    else if (c->board->serial.settings->decoder == NVT_DECODER_AUTO &&
             on_cpu < FFMAX(2, av_cpu_count() / CORES_TO_DECODER))
        s->cpu_wanted++;
}

/* No table says how fast a stream decodes, so the workers are watched. */
static void judge(nvt_crew *c, int place)
{
    site *s = &c->sites[place];
    if (!count_at(c, place, false) || !all_had(c, place, s->trying ? TRIAL_PACKETS : SETTLE_PACKETS))
        return;
    if (s->trying && count_at(c, place, true) >= s->cpu_wanted && is_starved(c, place))
        add_decoders(c, place);
    s->trying = true;
    begin_trial(c, place);
}

static bool has_room(nvt_crew *c, int place)
{
    if (c->first_gpu < 0)
        return true;
    const nvt_pipeline_params *serial = &c->board->serial;
    bool asked = serial->settings->parallel != NVT_AUTO;
    nvt_vacancy vacancy = nvt_scheduler_vacancy(c->api, &c->gpus[place]);
    site *s = &c->sites[place];
    s->shared &= vacancy.idle < 0.5;
    return (asked || !s->shared) &&
           vacancy.slots >= (count_in(c, OPENING) + 1) * serial->encoders.count + (asked ? 0 : SPARE_SLOTS);
}

/* The place with the fewest workers for each engine, or -1. */
static int choose_place(nvt_crew *c)
{
    int best = -1, parallel = c->board->serial.settings->parallel;
    double least = 0;
    if (count_in(c, OPENING) + count_in(c, WORKING) >= (parallel == NVT_AUTO ? MAX_WORKERS : parallel))
        return -1;
    for (int place = 0; place < c->places; place++) {
        const site *s = &c->sites[place];
        int count = count_at(c, place, false) + count_at(c, place, true);
        if (!s->engines || (parallel == NVT_AUTO && count >= s->wanted + s->cpu_wanted))
            continue;
        double load = (double)count / s->engines;
        if ((best < 0 || load < least) && has_room(c, place)) {
            best = place;
            least = load;
        }
    }
    return best;
}

static bool has_work_for_one_more(nvt_crew *c)
{
    pthread_mutex_lock(&c->board->lock);
    int untaken = c->board->untaken;
    pthread_mutex_unlock(&c->board->lock);
    return untaken > count_in(c, OPENING);
}

static void expect(nvt_crew *c)
{
    int parallel = c->board->serial.settings->parallel, workers = 0;
    for (int place = 0; place < c->places; place++)
        workers += c->sites[place].engines ? c->sites[place].wanted + c->sites[place].cpu_wanted : 0;
    workers = parallel == NVT_AUTO ? av_clip(workers, 1, MAX_WORKERS) : parallel;
    if (atomic_exchange(&c->board->workers, workers) != workers) {
        c->next_look = 0;
        nvt_board_wake(c->board, &c->board->for_dealer);
    }
}

static void hire(nvt_crew *c)
{
    while (nvt_now() >= c->next_look && has_work_for_one_more(c)) {
        int place = choose_place(c);
        member *m = c->members;
        while (m < c->members + MAX_WORKERS && m->state != FREE)
            m++;
        if (place < 0 || m == c->members + MAX_WORKERS) {
            c->next_look = nvt_now() + (count_in(c, OPENING) ? TICK_US : REST_US);
            return;
        }
        bool cpu_decodes = count_at(c, place, true) < c->sites[place].cpu_wanted;
        *m =
            (member){.crew = c, .worker.board = c->board, .place = place, .cpu_decodes = cpu_decodes, .state = OPENING};
        c->sites[place].trying = false;
        if (launch(m, NULL) != NVT_OK) {
            m->state = FREE;
            c->sites[place].engines = 0;
        }
    }
}

static void *oversee(void *arg)
{
    nvt_crew *c = arg;
    nvt_board *b = c->board;
    do {
        if (nvt_cancelled(b->serial.encoders.cancel))
            nvt_board_stop(b, NULL);
        take_leave(c);
        for (int place = 0; place < c->places && c->first_gpu >= 0 && b->serial.settings->parallel == NVT_AUTO; place++)
            judge(c, place);
        expect(c);
        hire(c);
    } while (nvt_sleep(&b->stop, nvt_now() + TICK_US));
    return NULL;
}

static void survey_sites(nvt_crew *c)
{
    const nvt_pipeline_params *serial = &c->board->serial;
    if (c->first_gpu < 0 || nvt_gpu_list(&c->gpus, &c->places, NULL) != NVT_OK) {
        c->places = 1;
        c->sites[0] = (site){.engines = 1, .wanted = 1};
        return;
    }
    c->api = nvenc_api();
    for (int i = 0; i < c->places; i++) {
        int engines =
            is_allowed(serial->settings, &c->gpus[i]) ? nvt_scheduler_vacancy(c->api, &c->gpus[i]).engines : 0;
        bool filled_by_us = i == c->first_gpu && engines <= serial->encoders.count;
        /* One more than engines, for the moments when a worker is between two chunks. */
        c->sites[i] = (site){.engines = engines, .wanted = engines + 1, .shared = !filled_by_us};
    }
}

static nvt_status describe(nvt_crew *c, const nvt_worker *w, AVFormatContext *streams, nvt_error *err)
{
    const nvt_board *b = c->board;
    nvt_status status = NVT_OK;
    for (int i = 0; i < b->serial.encoders.count && status == NVT_OK; i++) {
        status = nvt_bank_describe(nvt_pipeline_bank(w->pipeline), i, streams->streams[i], err);
        if (status == NVT_OK && b->folder.path)
            status = nvt_folder_describe(&b->folder, b->first_rung + i, true, streams->streams[i], err);
    }
    return status;
}

/* The work folder was begun by another kind of encoder than the one that the scheduler chose. */
static nvt_status find_match(nvt_crew *c, nvt_worker *w, nvt_error *err)
{
    const nvt_settings *s = c->board->serial.settings;
    const nvt_gpu *gpus = NULL;
    int count = 0, tried = w->gpu;
    if (s->backend == NVT_BACKEND_SOFTWARE || nvt_gpu_list(&gpus, &count, NULL) != NVT_OK)
        count = 0;
    for (int place = count - 1; place >= (s->backend == NVT_BACKEND_NVENC ? 0 : -1); place--) {
        if (place == tried || (place >= 0 && !is_allowed(s, &gpus[place])))
            continue;
        nvt_status status = nvt_worker_open(w, place, false, false, err);
        if (status == NVT_ERR_CANCELLED || (status == NVT_OK && nvt_worker_matches(w, c->streams)))
            return status;
    }
    return nvt_fail(
        err, NVT_ERR_UNSUPPORTED,
        "no encoder here makes the parameter sets of the chunks in %s, so they would not join; use the same "
        "kind of GPU, driver and backend for all of a job, or an empty work-dir",
        c->board->folder.path);
}

nvt_status nvt_crew_start(nvt_board *board, nvt_pipeline **pipeline, AVFormatContext *streams, nvt_crew **crew,
                          nvt_error *err)
{
    nvt_crew *c = *crew = calloc(1, sizeof *c);
    if (!c) {
        nvt_pipeline_close(pipeline);
        return nvt_no_memory(err);
    }
    c->board = board;
    c->streams = streams;
    c->working = 1;
    member *first = c->members;
    *first = (member){.crew = c, .worker.board = board, .state = WORKING};
    nvt_status status = nvt_worker_adopt(&first->worker, pipeline, err);
    if (status == NVT_OK)
        status = describe(c, &first->worker, streams, err);
    if (status == NVT_OK && board->folder.path && !nvt_worker_matches(&first->worker, streams))
        status = find_match(c, &first->worker, err);
    if (status != NVT_OK)
        return status;
    c->first_gpu = first->worker.gpu;
    first->place = FFMAX(c->first_gpu, 0);
    survey_sites(c);
    expect(c);
    status = launch(first, err);
    if (status == NVT_OK)
        status = nvt_thread_start(&c->foreman, "nvt-crew", oversee, c, err);
    c->started = status == NVT_OK;
    return status;
}

int nvt_crew_gpu(const nvt_crew *crew)
{
    return crew->first_gpu;
}

void nvt_crew_close(nvt_crew **crew)
{
    nvt_crew *c = *crew;
    if (!c)
        return;
    if (c->started)
        pthread_join(c->foreman, NULL);
    for (int i = 0; i < MAX_WORKERS; i++) {
        if (c->members[i].running)
            pthread_join(c->members[i].thread, NULL);
        nvt_worker_close(&c->members[i].worker);
    }
    free(c);
    *crew = NULL;
}
