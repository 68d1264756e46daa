#include "scheduler/placement.h"

#include <math.h>
#include <string.h>

/* A GPU's score is its load per engine once it has the session, adjusted by these. The lowest wins. */
#define DECODER_WEIGHT 0.25  /* a file job needs NVDEC too */
#define NEAR_BONUS 0.25      /* frames that cross to another GPU cost a copy each */
#define TOGETHER_BONUS 0.5   /* a ladder on one GPU shares its decoded frames */
#define OVERLOAD_PENALTY 1e3 /* a live stream would fall behind */
#define MEMORY_PENALTY 1e6   /* the session may not open at all */

static double score(const nvt_place_problem *problem, const nvt_place_gpu *gpus, int index, double cost, int64_t memory)
{
    const nvt_place_gpu *gpu = &gpus[index];
    if (cost < 0 || gpu->engines < 1)
        return INFINITY;
    double value = (gpu->load + cost) / gpu->engines;
    if (problem->realtime == NVT_REALTIME_OFF)
        value += DECODER_WEIGHT * gpu->decoder_load;
    else if (gpu->live_load + cost > NVT_LIVE_SHARE * gpu->engines)
        value += problem->realtime == NVT_REALTIME_STRICT ? INFINITY : OVERLOAD_PENALTY;
    if (gpu->free_memory >= 0 && gpu->free_memory < memory)
        value += MEMORY_PENALTY;
    return index == problem->near ? value - NEAR_BONUS : value;
}

/* The best GPU for work that takes @p count sessions, or -1. */
static int choose(const nvt_place_problem *problem, const nvt_place_gpu *gpus, const nvt_place_session *work, int count,
                  int slots, double *best)
{
    int chosen = -1;
    *best = INFINITY;
    for (int i = 0; i < problem->gpu_count; i++) {
        double value = score(problem, gpus, i, work->cost[i], work->memory);
        if (value < *best && (!gpus[i].limited || count <= slots)) {
            *best = value;
            chosen = i;
        }
    }
    return chosen;
}

static bool needs_slot(const nvt_place_problem *problem, const nvt_place_session *session)
{
    for (int i = 0; i < problem->gpu_count; i++)
        if (session->cost[i] >= 0 && !problem->gpus[i].limited)
            return false;
    return true;
}

int nvt_place_slots_needed(const nvt_place_problem *problem)
{
    int needed = 0;
    for (int i = 0; i < problem->session_count; i++)
        needed += needs_slot(problem, &problem->sessions[i]);
    return needed;
}

/* Those that must have a slot go first, and then the largest, which packs best. */
static int next_session(const nvt_place_problem *problem, const int *chosen)
{
    int next = 0;
    double highest = -INFINITY;
    for (int i = 0; i < problem->session_count; i++) {
        const nvt_place_session *session = &problem->sessions[i];
        double rank = 0;
        for (int gpu = 0; gpu < problem->gpu_count; gpu++)
            rank = fmax(rank, session->cost[gpu]);
        if (!needs_slot(problem, session))
            rank = -1 / (1 + rank);
        if (chosen[i] < 0 && rank > highest) {
            highest = rank;
            next = i;
        }
    }
    return next;
}

/* Returns the worst score, which is infinite if a session found no place. */
static double spread(const nvt_place_problem *problem, int *chosen)
{
    nvt_place_gpu gpus[NVT_MAX_GPUS];
    memcpy(gpus, problem->gpus, (size_t)problem->gpu_count * sizeof *gpus);
    for (int i = 0; i < problem->session_count; i++)
        chosen[i] = -1;
    int slots = problem->slots;
    double worst = -INFINITY;
    for (int placed = 0; placed < problem->session_count; placed++) {
        int next = next_session(problem, chosen);
        const nvt_place_session *session = &problem->sessions[next];
        double value;
        int index = choose(problem, gpus, session, 1, slots, &value);
        if (index < 0)
            return INFINITY;
        chosen[next] = index;
        worst = fmax(worst, value);
        slots -= gpus[index].limited;
        gpus[index].load += session->cost[index];
        gpus[index].live_load += session->cost[index];
        if (gpus[index].free_memory >= 0)
            gpus[index].free_memory -= (int64_t)fmin((double)gpus[index].free_memory, (double)session->memory);
    }
    return worst;
}

static nvt_place_session whole_group(const nvt_place_problem *problem)
{
    nvt_place_session whole = {0};
    for (int i = 0; i < problem->session_count; i++) {
        const nvt_place_session *session = &problem->sessions[i];
        whole.memory += session->memory;
        for (int gpu = 0; gpu < problem->gpu_count; gpu++) {
            bool possible = whole.cost[gpu] >= 0 && session->cost[gpu] >= 0;
            whole.cost[gpu] = possible ? whole.cost[gpu] + session->cost[gpu] : NVT_CANNOT;
        }
    }
    return whole;
}

bool nvt_place(const nvt_place_problem *problem, int chosen[NVT_MAX_GROUP])
{
    double apart = problem->one_gpu ? INFINITY : spread(problem, chosen), together;
    nvt_place_session whole = whole_group(problem);
    int index = choose(problem, problem->gpus, &whole, problem->session_count, problem->slots, &together);
    if (index < 0 || together - TOGETHER_BONUS > apart)
        return apart < INFINITY;
    for (int i = 0; i < problem->session_count; i++)
        chosen[i] = index;
    return true;
}
