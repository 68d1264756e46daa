#include "backend/cuda/gop.h"

#include "backend/cuda/plan.h"

#include <string.h>

/* Pictures after an IDR in which a scene cut gets no other. */
enum { SHORTEST_SCENE = 8 };
/* A decoder counts twice the pictures since an IDR, in 32 bits with a sign. */
enum { LONGEST_GOP = 1 << 29 };

/* The share of a picture that the one before it does not predict. */
static double novelty(const nvt_cuda_picture *picture)
{
    return picture->cost.inter / (picture->cost.intra + 1.0);
}

/* Noise and fast motion are new in every picture; a cut is new all at once. */
static bool is_cut(double before, double now)
{
    return now > 0.7 && now > before + 0.25;
}

static bool wants_idr(const nvt_gop *gop, const nvt_settings *settings, const nvt_cuda_picture *picture, bool cut)
{
    uint64_t age = picture->number - gop->last_idr;
    return picture->idr || age >= (uint64_t)nvt_min(settings->gop.frames, LONGEST_GOP) ||
           (cut && settings->scenecut == 1 && age >= SHORTEST_SCENE);
}

/* The longest mini-GOP is the best even for fast motion, so only a key frame or a cut ends one early. */
static int choose_length(const nvt_gop *gop, const nvt_settings *settings, nvt_cuda_picture **pictures, int count)
{
    int length = 1;
    for (; length < count && length <= settings->bframes; length++) {
        bool cut = is_cut(novelty(pictures[length - 1]), novelty(pictures[length]));
        if (wants_idr(gop, settings, pictures[length], cut) || (cut && settings->b_adapt == 1))
            break;
    }
    return length;
}

/* The B pictures between positions @p before and @p after of @p shown. */
// NOLINTNEXTLINE(misc-no-recursion): three deep
static nvt_cuda_picture **order_between(nvt_cuda_picture **shown, int before, int after, int level, bool pyramid,
                                        nvt_cuda_picture **order)
{
    int middle = pyramid ? (before + after) / 2 : before + 1;
    for (; middle > before && middle < after; middle++) {
        nvt_cuda_picture *picture = *order++ = shown[middle];
        picture->type = NVT_SLICE_B;
        picture->level = level;
        picture->referenced = pyramid && after - before > 2;
        picture->uses[0] = picture->number - (uint64_t)(middle - before);
        picture->uses[1] = picture->number + (uint64_t)(after - middle);
        if (pyramid)
            return order_between(shown, middle, after, level + 1, true,
                                 order_between(shown, before, middle, level + 1, true, order));
    }
    return order;
}

int nvt_gop_take(nvt_gop *gop, const nvt_settings *settings, nvt_cuda_picture **pictures, int count)
{
    bool idr = wants_idr(gop, settings, pictures[0], is_cut(gop->last_novelty, novelty(pictures[0])));
    int length = idr ? 1 : choose_length(gop, settings, pictures, count);
    nvt_cuda_picture *shown[NVT_CUDA_MAX_BFRAMES + 2] = {0}, *anchor = pictures[length - 1];
    for (int i = 0; i < length; i++)
        shown[i + 1] = pictures[i];
    anchor->idr = idr;
    anchor->type = idr ? NVT_SLICE_I : NVT_SLICE_P;
    anchor->level = 0;
    anchor->referenced = true;
    anchor->uses[0] = anchor->number - (uint64_t)length;
    gop->last_idr = idr ? anchor->number : gop->last_idr;
    gop->last_novelty = anchor->number ? novelty(anchor) : 0;
    pictures[0] = anchor;
    order_between(shown, 0, length, 1, settings->b_ref != NVT_BREF_OFF, pictures + 1);
    return length;
}
