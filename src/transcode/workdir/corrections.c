#include "transcode/workdir/corrections.h"

#include <math.h>

#define AIM_UNIT INT64_C(1000000)
#define MAX_RATE ((int64_t)1 << 53)

static const char *key_of(char key[32], const char *name, int rung)
{
    snprintf(key, 32, "%s.%d", name, rung);
    return key;
}

int nvt_corrections_to_keyfile(const nvt_corrections *corrections, AVDictionary **keyfile)
{
    char key[32];
    bool done = true;
    for (int i = 0; i < NVT_MAX_RUNGS && done; i++) {
        const nvt_correction *rung = &corrections->rungs[i];
        done = av_dict_set_int(keyfile, key_of(key, "aim", i), llround(rung->aim * AIM_UNIT), 0) >= 0 &&
               av_dict_set_int(keyfile, key_of(key, "step", i), llround(rung->step * AIM_UNIT), 0) >= 0 &&
               av_dict_set_int(keyfile, key_of(key, "uncorrected", i), llround(rung->uncorrected), 0) >= 0;
    }
    return done ? 0 : AVERROR(ENOMEM);
}

int nvt_corrections_from_keyfile(const AVDictionary *keyfile, nvt_corrections *corrections)
{
    const int64_t furthest = NVT_FURTHEST_AIM * AIM_UNIT;
    for (int i = 0; i < NVT_MAX_RUNGS; i++) {
        char key[32];
        int64_t aim, rate;
        if (!nvt_keyfile_number(keyfile, key_of(key, "aim", i), -furthest, furthest, &aim) ||
            !nvt_keyfile_number(keyfile, key_of(key, "uncorrected", i), 0, MAX_RATE, &rate))
            return AVERROR_INVALIDDATA;
        int64_t step = aim;
        if (*nvt_keyfile_text(keyfile, key_of(key, "step", i)) &&
            !nvt_keyfile_number(keyfile, key, -2 * furthest, 2 * furthest, &step))
            return AVERROR_INVALIDDATA;
        corrections->rungs[i] = (nvt_correction){(double)aim / AIM_UNIT, (double)step / AIM_UNIT, (double)rate};
    }
    return 0;
}
