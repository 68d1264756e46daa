#include "backend/cuda/reserve.h"

#include "backend/cuda/periods.h"

/* Shares of the inflow that go to the reserve: of the pictures before a chunk's end, and of those after its first,
 * which may have taken all of it. nvt_chunk_reserve() is small enough for the shortest chunk to repay it so. */
#define SAVED_SHARE (1 / 2.0)
#define REPAID_SHARE (1 / 3.0)

void nvt_reserve_begin(nvt_cuda_coder *coder, const nvt_picture *picture)
{
    bool begins_chunk = nvt_chunk_reserve(&coder->settings) > 0 && picture->buffer_held == 0;
    /* A stream's first chunk begins with more, and so need not borrow from the reserve. */
    coder->chunk_periods = begins_chunk && picture->pts > 0 ? 0 : INFINITY;
    if (begins_chunk)
        coder->rate.fullness = nvt_first_fullness(&coder->settings, picture->pts);
    else if (picture->buffer_held > 0)
        nvt_rate_take_buffer(&coder->rate, picture->buffer_held);
}

/* The chunk may end with any window, so a picture takes no more of the reserve than those known to follow can save. */
void nvt_reserve_set_floors(const nvt_cuda_coder *coder, const nvt_rate_window *window)
{
    double inflow = nvt_inflow(&coder->settings), before = coder->chunk_periods, after = 0;
    double reserve = window->ends && coder->rate.ends_stream ? 0 : nvt_chunk_reserve(&coder->settings);
    for (int i = window->in_flight; i < window->count - nvt_periods_guesses_step(coder); i++)
        after += window->pictures[i]->periods;
    for (int i = window->in_flight; i < window->count; i++) {
        nvt_cuda_picture *picture = window->pictures[i];
        double owed = reserve - SAVED_SHARE * inflow * fmax(after, 0);
        picture->floor = owed > 0 ? fmin(owed, REPAID_SHARE * inflow * before) : 0;
        before += picture->periods;
        /* By its turn, a picture of the lookahead will have as many after it as the batch's last has now. */
        if (window->ends || i + 1 < window->batch)
            after -= picture->periods;
    }
}
