#include <nvtranscode/reservation.h>

#include "backend/registry.h"
#include "core/error.h"
#include "scheduler/reserved.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct reservation_state {
    nvt_reservation shown;
    nvt_resource_model model;
    nvt_codec codec;
    const nvt_gpu *gpu;
    nvt_claim *claims[NVT_MAX_GROUP];
    char claim_variable[NVT_CLAIM_VARIABLE_SIZE], gpu_variable[96];
    const char *environment[3];
} reservation_state;

/* Nothing is known of the program's streams, so each counts as one engine of whichever GPU. */
static double one_engine(const nvt_gpu *gpu, const nvt_settings *settings)
{
    (void)gpu;
    return nvt_fps(settings);
}

static int64_t unknown_memory(const nvt_settings *settings)
{
    (void)settings;
    return INT64_C(512) << 20; /* a CUDA context and a 1080p session */
}

static nvt_status fits(void *user, size_t member, const nvt_gpu *gpu, const nvt_caps *caps, nvt_error *err)
{
    (void)member;
    nvt_codec codec = ((const reservation_state *)user)->codec;
    if (caps->of[codec][NVT_CAP_SUPPORTED])
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_UNSUPPORTED, "codec=%s: %s is not known to encode it; use another codec or GPU",
                    nvt_codec_name(codec), gpu->name);
}

static nvt_status note_gpu(void *user, size_t member, const nvt_gpu *gpu, const nvt_caps *caps, nvt_error *err)
{
    (void)member, (void)caps, (void)err;
    ((reservation_state *)user)->gpu = gpu;
    return NVT_OK;
}

static void close_nothing(void *user, size_t member)
{
    (void)user, (void)member;
}

static nvt_status admit(reservation_state *self, const nvt_settings *asked, int sessions, const char *program,
                        nvt_error *err)
{
    static const nvt_admission_ops ops = {.fits = fits, .open = note_gpu, .close = close_nothing};
    const nvt_backend *nvenc;
    nvt_status status = nvt_backend_find(NVT_BACKEND_NVENC, &nvenc, err);
    if (status != NVT_OK)
        return status;
    self->model = nvenc->model;
    self->model.speed = one_engine;
    self->model.memory = unknown_memory;
    nvt_settings stream = {.codec = asked->codec, .frame_rate = {1, 1}, .wait_timeout = asked->wait_timeout};
    const nvt_settings *members[NVT_MAX_GROUP];
    for (int i = 0; i < sessions; i++)
        members[i] = &stream;
    nvt_admission request = {.members = members,
                             .count = (size_t)sessions,
                             .model = &self->model,
                             .when_full = asked->when_full,
                             .program = program,
                             .ops = &ops,
                             .user = self};
    status = nvt_gpu_fixed(asked->gpu, &request.only, err);
    return status == NVT_OK ? nvt_scheduler_reserve(&request, self->claims, err) : status;
}

static void describe(reservation_state *self, int sessions)
{
    nvt_claim_variable(self->claims[0], sessions, self->claim_variable);
    self->environment[0] = self->claim_variable;
    /* One GPU needs no pointing at, and may be a MIG instance, which its parent's UUID would not name. */
    const nvt_gpu *gpus;
    int count;
    if (nvt_gpu_list(&gpus, &count, NULL) == NVT_OK && count > 1) {
        snprintf(self->gpu_variable, sizeof self->gpu_variable, "CUDA_VISIBLE_DEVICES=%s", self->gpu->uuid);
        self->environment[1] = self->gpu_variable;
    }
    self->shown = (nvt_reservation){.gpu = self->gpu->index, .environment = self->environment};
}

nvt_status nvt_reservation_take(const nvt_config *config, int sessions, const char *program,
                                const nvt_reservation **reservation, nvt_error *err)
{
    if (reservation)
        *reservation = NULL;
    if (!config || !program || !reservation)
        return nvt_null_argument(err);
    const nvt_settings *asked = nvt_config_settings(config);
    if (sessions < 1 || sessions > NVT_MAX_GROUP)
        return nvt_fail(err, NVT_ERR_INVALID, "sessions=%d: ask for 1 to %d", sessions, NVT_MAX_GROUP);
    if (asked->when_full != NVT_FULL_FAIL && asked->when_full != NVT_FULL_WAIT)
        return nvt_fail(err, NVT_ERR_INVALID, "when-full: another program chooses its own encoder; use wait or fail");
    reservation_state *self = calloc(1, sizeof *self);
    if (!self)
        return nvt_no_memory(err);
    self->codec = asked->codec;
    nvt_status status = admit(self, asked, sessions, program, err);
    if (status != NVT_OK) {
        free(self);
        return status;
    }
    describe(self, sessions);
    *reservation = &self->shown;
    return NVT_OK;
}

void nvt_reservation_release(const nvt_reservation **reservation)
{
    if (!reservation || !*reservation)
        return;
    reservation_state *self = (reservation_state *)*reservation;
    for (int i = 0; i < NVT_MAX_GROUP; i++)
        nvt_claim_release(&self->claims[i]);
    free(self);
    *reservation = NULL;
}
