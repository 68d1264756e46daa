/* The cost model, and placement's properties on seeded random machines. */
#include "scheduler/placement.h"
#include "backend/nvenc/cost.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static nvt_place_problem problem;
static int chosen[NVT_MAX_GROUP];

static nvt_settings stream(nvt_codec codec, int height, int rate, int effort)
{
    return (nvt_settings){
        .codec = codec, .size = {height * 16 / 9, height, 0}, .frame_rate = {rate, 1}, .effort = effort};
}

static void machine(int count, const int *engines)
{
    problem = (nvt_place_problem){.gpu_count = count, .session_count = 1, .slots = INT_MAX, .near = -1};
    for (int i = 0; i < count; i++)
        problem.gpus[i] = (nvt_place_gpu){.engines = engines[i], .free_memory = -1};
}

static void set_cost(int session, double cost)
{
    for (int i = 0; i < problem.gpu_count; i++)
        problem.sessions[session].cost[i] = cost;
}

static int place_one(double cost)
{
    set_cost(0, cost);
    return nvt_place(&problem, chosen) ? chosen[0] : -1;
}

TEST(cost_follows_the_published_speeds)
{
    nvt_engine ada = {NVT_ADA, 2415}, slow_ada = {NVT_ADA, 1207}, pascal = {NVT_PASCAL, 0};
    nvt_settings settings = stream(NVT_H264, 1080, 30, 1);
    CU_ASSERT_DOUBLE_EQUAL(nvt_engine_fps(&ada, &settings), 885, 1e-6);
    CU_ASSERT_DOUBLE_EQUAL(nvt_engine_fps(&slow_ada, &settings), 442.3, 0.1);
    CU_ASSERT_DOUBLE_EQUAL(nvt_engine_fps(&pascal, &settings), 692, 1e-6);
    settings.tune = NVT_TUNE_LL;
    CU_ASSERT_DOUBLE_EQUAL(nvt_engine_fps(&ada, &settings), 910, 1e-6);
    settings = stream(NVT_HEVC, 2160, 60, 7);
    CU_ASSERT_DOUBLE_EQUAL(nvt_engine_fps(&ada, &settings), 181.0 / 4, 1e-6);
    settings = stream(NVT_AV1, 1080, 30, 4);
    CU_ASSERT_DOUBLE_EQUAL(nvt_engine_fps(&ada, &settings), (549 + 440) / 2.0, 1e-6);
    REQUIRE_EQ(nvt_generation_of(5, 0), NVT_PASCAL);
    REQUIRE_EQ(nvt_generation_of(7, 0), NVT_PASCAL);
    REQUIRE_EQ(nvt_generation_of(7, 5), NVT_TURING);
    REQUIRE_EQ(nvt_generation_of(8, 6), NVT_AMPERE);
    REQUIRE_EQ(nvt_generation_of(8, 9), NVT_ADA);
    REQUIRE_EQ(nvt_generation_of(12, 0), NVT_BLACKWELL);
}

TEST(each_consideration_can_tip_the_choice)
{
    machine(2, (int[]){1, 3});
    problem.gpus[1].load = 1;
    REQUIRE_EQ(place_one(0.6), 1);
    REQUIRE_EQ(place_one(0.3), 0);

    machine(2, (int[]){2, 2});
    problem.gpus[0].decoder_load = 0.8;
    REQUIRE_EQ(place_one(0.1), 1);
    problem.near = 0;
    REQUIRE_EQ(place_one(0.1), 0);
    problem.gpus[0].load = 1;
    REQUIRE_EQ(place_one(0.1), 1);
    problem.gpus[1].free_memory = 100;
    problem.sessions[0].memory = 200;
    REQUIRE_EQ(place_one(0.1), 0);
    problem.gpus[0].limited = true;
    problem.slots = 0;
    REQUIRE_EQ(place_one(0.1), 1);
}

TEST(live_streams_give_way_only_to_live_streams)
{
    machine(2, (int[]){1, 1});
    problem.gpus[0].load = problem.gpus[0].live_load = 0.9;
    problem.gpus[1].load = 5;
    problem.realtime = NVT_REALTIME_STRICT;
    REQUIRE_EQ(place_one(0.2), 1);
    problem.gpus[1].live_load = 0.8;
    REQUIRE_EQ(place_one(0.2), -1);
    problem.realtime = NVT_REALTIME_ON;
    REQUIRE_EQ(place_one(0.2), 0);
}

TEST(a_ladder_stays_together_unless_it_is_too_heavy)
{
    machine(2, (int[]){1, 1});
    problem.session_count = 3;
    for (int i = 0; i < 3; i++)
        set_cost(i, 0.1);
    REQUIRE(nvt_place(&problem, chosen) && chosen[0] == chosen[1] && chosen[1] == chosen[2]);
    for (int i = 0; i < 3; i++)
        set_cost(i, 0.9);
    REQUIRE(nvt_place(&problem, chosen) && (chosen[0] != chosen[1] || chosen[1] != chosen[2]));
}

static void random_problem(uint64_t *seed)
{
    int engines[8];
    for (int i = 0; i < 8; i++)
        engines[i] = 1 + (int)(test_random(seed) % 4);
    machine(1 + (int)(test_random(seed) % 8), engines);
    problem.session_count = 1 + (int)(test_random(seed) % 6);
    problem.slots = (int)(test_random(seed) % 7) - 1;
    problem.near = (int)(test_random(seed) % 9) - 1;
    problem.realtime = (int)(test_random(seed) % 3);
    for (int i = 0; i < problem.gpu_count; i++) {
        nvt_place_gpu *gpu = &problem.gpus[i];
        gpu->limited = test_random(seed) % 3;
        gpu->live_load = test_random(seed) % 200 / 100.0;
        gpu->load = gpu->live_load + test_random(seed) % 3;
        gpu->free_memory = (int64_t)(test_random(seed) % 10) - 1;
        for (int j = 0; j < problem.session_count; j++) {
            problem.sessions[j].cost[i] = test_random(seed) % 4 ? test_random(seed) % 100 / 100.0 : NVT_CANNOT;
            problem.sessions[j].memory = 2;
        }
    }
}

static bool every_session_has_a_gpu(void)
{
    for (int j = 0; j < problem.session_count; j++) {
        bool found = false;
        for (int i = 0; i < problem.gpu_count; i++)
            found |= problem.sessions[j].cost[i] >= 0;
        if (!found)
            return false;
    }
    return true;
}

static void check_rules(void)
{
    double added[NVT_MAX_GPUS] = {0};
    int slots = 0;
    for (int j = 0; j < problem.session_count; j++) {
        REQUIRE(chosen[j] >= 0 && chosen[j] < problem.gpu_count && problem.sessions[j].cost[chosen[j]] >= 0);
        const nvt_place_gpu *gpu = &problem.gpus[chosen[j]];
        slots += gpu->limited;
        added[chosen[j]] += problem.sessions[j].cost[chosen[j]];
        if (problem.realtime == NVT_REALTIME_STRICT)
            REQUIRE(gpu->live_load + added[chosen[j]] <= NVT_LIVE_SHARE * gpu->engines + 1e-9);
    }
    REQUIRE(slots == 0 || slots <= problem.slots);
}

TEST(placements_obey_the_rules_and_none_is_missed)
{
    uint64_t seed = 1;
    for (int round = test_rounds(3000, 300000); round > 0; round--) {
        random_problem(&seed);
        bool placed = nvt_place(&problem, chosen);
        if (placed)
            check_rules();
        int needed = nvt_place_slots_needed(&problem), again[NVT_MAX_GROUP];
        if (problem.realtime != NVT_REALTIME_STRICT)
            REQUIRE_EQ(placed, every_session_has_a_gpu() && (needed == 0 || needed <= problem.slots));
        REQUIRE_EQ(nvt_place(&problem, again), placed);
        REQUIRE(!placed || memcmp(again, chosen, (size_t)problem.session_count * sizeof *again) == 0);
    }
}

enum { CARDS = 3, MOST_STREAMS = 48 };

typedef struct load {
    double cost[MOST_STREAMS][CARDS];
    int count;
} load;

static int larger_first(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

static load random_load(uint64_t *seed, const nvt_engine *cards)
{
    static const int heights[] = {360, 480, 720, 720, 1080, 1080, 1440, 2160};
    load streams = {.count = 24 + (int)(test_random(seed) % (MOST_STREAMS - 23))};
    for (int i = 0; i < streams.count; i++) {
        nvt_codec codec = test_random(seed) % 2;
        int height = heights[test_random(seed) % 8], rate = test_random(seed) % 4 ? 30 : 60;
        nvt_settings settings = stream(codec, height, rate, 1 + (int)(test_random(seed) % 7));
        for (int card = 0; card < CARDS; card++)
            streams.cost[i][card] = rate / nvt_engine_fps(&cards[card], &settings);
    }
    return streams;
}

/* Places them one by one on cards of one, two and three engines, and returns the highest load per engine. */
static double busiest(const load *streams)
{
    machine(CARDS, (int[]){1, 2, 3});
    double most = 0;
    for (int i = 0; i < streams->count; i++) {
        memcpy(problem.sessions[0].cost, streams->cost[i], sizeof streams->cost[i]);
        REQUIRE(nvt_place(&problem, chosen));
        nvt_place_gpu *gpu = &problem.gpus[chosen[0]];
        gpu->load += streams->cost[i][chosen[0]];
        most = fmax(most, gpu->load / gpu->engines);
    }
    return most;
}

/* No placement beats this: the largest stream on its best card, or the mean load with each card weighted by its
 * speed and each stream where it weighs least. */
static double bound_on_best(const load *streams, double *largest)
{
    double totals[CARDS] = {0}, capacity = 0, sum = 0, single = 0;
    for (int card = 0; card < CARDS; card++) {
        for (int i = 0; i < streams->count; i++)
            totals[card] += streams->cost[i][card];
        capacity += (card + 1) / totals[card];
    }
    *largest = 0;
    for (int i = 0; i < streams->count; i++) {
        double least = INFINITY, alone = INFINITY;
        for (int card = 0; card < CARDS; card++) {
            least = fmin(least, streams->cost[i][card] / totals[card]);
            alone = fmin(alone, streams->cost[i][card] / (card + 1));
        }
        sum += least;
        single = fmax(single, alone);
        *largest = fmax(*largest, streams->cost[i][CARDS - 1]);
    }
    return fmax(single, sum / capacity);
}

/* Whether any placement of the streams from @p next on keeps every card under @p most per engine. */
static bool can_stay_under(const load *streams, int next, double *loads, double most)
{
    bool found = next == streams->count;
    for (int card = CARDS - 1; card >= 0 && !found; card--) {
        double before = loads[card];
        loads[card] += streams->cost[next][card];
        found = loads[card] / (card + 1) < most && can_stay_under(streams, next + 1, loads, most);
        loads[card] = before;
    }
    return found;
}

static void check_balance(const nvt_engine *cards)
{
    uint64_t seed = 2;
    double worst_gap = 0, worst_ratio = 0;
    for (int round = test_rounds(300, 20000); round > 0; round--) {
        load streams = random_load(&seed, cards);
        double largest, best = bound_on_best(&streams, &largest);
        worst_gap = fmax(worst_gap, (busiest(&streams) - best) / largest);
        qsort(streams.cost, (size_t)streams.count, sizeof *streams.cost, larger_first);
        double ours = busiest(&streams);
        worst_ratio = fmax(worst_ratio, ours / best);
        /* The bound is loose where a few streams are very large; a search settles those. */
        REQUIRE_MSG(ours <= 1.1 * best || !can_stay_under(&streams, 0, (double[CARDS]){0}, ours / 1.1),
                    "round %d is over 10%% above the best", round);
    }
    printf("at worst %.2f of a stream above the bound; largest first, %.1f%%\n", worst_gap, 100 * (worst_ratio - 1));
    REQUIRE(worst_gap <= 1);
}

TEST(a_mixed_load_ends_near_the_best_placement)
{
    check_balance((nvt_engine[]){{NVT_ADA, 2415}, {NVT_ADA, 2415}, {NVT_ADA, 1935}});
}

TEST(and_so_it_does_on_cards_of_two_generations)
{
    check_balance((nvt_engine[]){{NVT_AMPERE, 1500}, {NVT_ADA, 1770}, {NVT_ADA, 1935}});
}
