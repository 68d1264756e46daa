#include "encoder/vbv_model.h"

#include "core/vbv.h"

static double fullness_under(const nvt_vbv_model *model, const nvt_settings *settings)
{
    return model->fullness * nvt_fullness_kept(model->peak, model->size, settings);
}

static double inflow_until(const nvt_vbv_model *model, const nvt_settings *settings, int64_t dts)
{
    double seconds = ((double)dts - (double)model->dts) * settings->time_base.num / settings->time_base.den;
    return settings->true_times ? nvt_peak(settings) * fmax(seconds, 0) : nvt_inflow(settings);
}

void nvt_vbv_model_add(nvt_vbv_model *model, const nvt_settings *settings, const nvt_packet *packet)
{
    if (nvt_peak(settings) == 0) {
        *model = (nvt_vbv_model){0};
        return;
    }
    double size = nvt_buffer_size(settings), before = NVT_FIRST_FULLNESS;
    if (model->peak > 0)
        before = fmin(fullness_under(model, settings) + inflow_until(model, settings, packet->dts) / size, 1);
    *model =
        (nvt_vbv_model){nvt_peak(settings), size, fmax(before - 8.0 * (double)packet->size / size, 0), packet->dts};
}

/* The next picture may come at once, but none can be made from nothing. */
double nvt_vbv_model_held(const nvt_vbv_model *model, const nvt_settings *settings)
{
    if (model->peak == 0 || nvt_peak(settings) == 0)
        return 0;
    return fmax(fullness_under(model, settings) * nvt_buffer_size(settings), nvt_inflow(settings));
}
