#include "encoder/vbv_model.h"

#include "core/vbv.h"

static double fullness_under(const nvt_vbv_model *model, const nvt_settings *settings)
{
    return model->fullness * nvt_fullness_kept(model->peak, model->size, settings);
}

static double bits_between(const nvt_settings *settings, int64_t from, int64_t to)
{
    return nvt_peak(settings) * ((double)to - (double)from) * settings->time_base.num / settings->time_base.den;
}

static double inflow_until(const nvt_vbv_model *model, const nvt_settings *settings, int64_t dts)
{
    return settings->true_times ? fmax(bits_between(settings, model->dts, dts), 0) : nvt_inflow(settings);
}

void nvt_vbv_model_add(nvt_vbv_model *model, const nvt_settings *settings, const nvt_packet *packet)
{
    if (nvt_peak(settings) == 0) {
        *model = (nvt_vbv_model){0};
        return;
    }
    double size = nvt_buffer_size(settings), before = nvt_first_fullness(settings, packet->pts);
    if (model->peak > 0)
        before = fmin(fullness_under(model, settings) + inflow_until(model, settings, packet->dts) / size, 1);
    int64_t latest = model->peak > 0 && model->latest_pts > packet->pts ? model->latest_pts : packet->pts;
    *model = (nvt_vbv_model){nvt_peak(settings), size, fmax(before - 8.0 * (double)packet->size / size, 0), packet->dts,
                             latest};
}

double nvt_vbv_model_begin(nvt_vbv_model *model, const nvt_settings *settings, int64_t pts)
{
    /* Times that go back are another stream's, and after a long gap the buffer is full again. Not so within a
     * chunk, whose encoder would mistake that for the start of the next one. */
    bool follows =
        settings->joined.shortest_chunk > 0 ||
        (pts > model->latest_pts && bits_between(settings, model->latest_pts, pts) <= 2 * nvt_buffer_size(settings));
    if (model->peak == 0 || nvt_peak(settings) == 0 || !follows) {
        *model = (nvt_vbv_model){0};
        return 0;
    }
    /* The picture may come at once, but none can be made from nothing. */
    return fmax(fullness_under(model, settings) * nvt_buffer_size(settings), nvt_inflow(settings));
}
